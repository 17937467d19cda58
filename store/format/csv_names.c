#include "store/format/csv_names.h"

#include <inttypes.h>
#include <stdio.h>

static int refuse_long_name(uint64_t line, size_t field, struct error *err)
{
    return error_set(err, -EINVAL,
                     "line %" PRIu64 ": the name in field %zu is longer than %d bytes", line,
                     field + 1, NAME_MAX_BYTES);
}

/* A name that the file gives keeps it before one that is made up, so the columns claim theirs in
 * the order of `claims`. A column's id is its number. */
static int number_repeats(struct text_notes *notes, const struct schema *claims,
                          struct column *columns, uint64_t line, struct error *err)
{
    size_t renamed = 0, first = claims->column_count;
    struct schema unique;

    TRY(schema_with_unique_names(claims, notes->arena, &unique, err));
    for (size_t i = 0; i < unique.column_count; i++) {
        size_t column = unique.columns[i].id - 1;
        if (unique.columns[i].name == columns[column].name)
            continue;
        if (strlen(unique.columns[i].name) > NAME_MAX_BYTES)
            return refuse_long_name(line, column, err);
        columns[column] = unique.columns[i];
        first = MIN(first, column);
        renamed++;
    }
    if (renamed)
        text_note(notes, "numbered %zu repeated column name%s, first \"%s\"", renamed,
                  renamed == 1 ? "" : "s", columns[first].name);
    return 0;
}

static bool decide_header(struct text_notes *notes, const struct csv_sample *sample)
{
    const struct csv_row *top = &sample->rows[sample->top].row;
    enum read_choice given = sample->head->plan.options->header;

    if (given)
        return given == READ_YES;
    struct csv_likeness likeness = csv_sample_likeness(sample, sample->top);
    if (sample->top + 1 == sample->row_count ? !csv_sample_holds_only_names(sample, sample->top)
                                             : likeness.alike_count == likeness.column_count &&
                                                   likeness.year_count < likeness.alike_count) {
        text_note(notes, "line %" PRIu64 " looks like data, so the columns are c1, c2, ...",
                  top->line);
        return false;
    }
    if (likeness.word_count < likeness.column_count && likeness.alike_count)
        text_note(notes, "line %" PRIu64 " is taken for the header, though it has numbers or dates",
                  top->line);
    return true;
}

int csv_names_infer(struct text_head *head, const struct csv_sample *sample, bool *has_header,
                    struct error *err)
{
    const struct csv_sample_row *top = &sample->rows[sample->top];
    struct arena *arena = head->notes.arena;
    size_t count = MIN(top->row.field_count, sample->field_count);

    if (top->used_count > SCHEMA_MAX_COLUMNS)
        return error_set(err, -EINVAL, "line %" PRIu64 ": %zu columns, but the limit is %d",
                         top->row.line, top->used_count, SCHEMA_MAX_COLUMNS);
    count = MIN(count, SCHEMA_MAX_COLUMNS);
    struct column *columns = ARENA_NEW(arena, struct column, count);
    struct column *claims = ARENA_NEW(arena, struct column, count);
    int *fields = ARENA_NEW(arena, int, count);
    if (!columns || !claims || !fields)
        return error_memory(err);

    *has_header = decide_header(&head->notes, sample);
    size_t claim_count = 0;
    for (size_t i = 0; i < count && *has_header; i++) {
        char given[NAME_MAX_BYTES + 1];
        if (!csv_sample_name(sample, sample->top, i, true, given))
            return refuse_long_name(top->row.line, i, err);
        if (!given[0])
            continue;
        columns[i] = (struct column){ .name = arena_strdup(arena, given), .id = i + 1 };
        claims[claim_count++] = columns[i];
    }
    for (size_t i = 0; i < count; i++) {
        if (!columns[i].id) {
            columns[i] = (struct column){ .name = arena_printf(arena, "c%zu", i + 1), .id = i + 1 };
            claims[claim_count++] = columns[i];
        }
        if (!columns[i].name)
            return error_memory(err);
        fields[i] = (int)i;
    }
    size_t unnamed = *has_header ? top->used_count - top->filled_count : 0;
    if (unnamed)
        text_note(&head->notes, "named %zu column%s with no name by position", unnamed,
                  unnamed == 1 ? "" : "s");
    head->schema = (struct schema){ count, columns };
    head->fields = fields;
    head->named_count = top->used_count;
    head->dialect.read_count = count;
    return number_repeats(&head->notes, &(struct schema){ count, claims }, columns, top->row.line,
                          err);
}

static int refuse_name(const struct csv_sample *sample, size_t field, const char *why,
                       struct error *err)
{
    char name[NAME_MAX_BYTES + 1];

    csv_sample_name(sample, sample->top, field, true, name);
    return error_set(err, -EINVAL, "line %" PRIu64 ": field %zu of the header %s: \"%s\"",
                     sample->rows[sample->top].row.line, field + 1, why, name);
}

/* The column that loading would have made of a name that comes again. */
static int find_repeat(const struct text_head *head, const int *fields, int column)
{
    const char *first = head->schema.columns[column].name;
    char name[NAME_MAX_BYTES + PRINT_ROOM];

    for (size_t suffix = 2; !head->plan.declared && fields[column] != CSV_NO_FIELD; suffix++) {
        snprintf(name, sizeof name, "%s_%zu", first, suffix);
        int next = schema_find(&head->schema, name);
        if (next < 0)
            break;
        column = next;
    }
    return column;
}

static int match_by_name(struct text_head *head, const struct csv_sample *sample, int *fields,
                         struct error *err)
{
    const struct csv_sample_row *top = &sample->rows[sample->top];
    size_t count = top->used_count;

    while (count < MIN(top->row.field_count, sample->field_count) &&
           csv_sample_find_column(sample, sample->top, count) >= 0)
        count++;
    head->dialect.read_count = count;
    for (size_t field = 0; field < count; field++) {
        int column = csv_sample_find_column(sample, sample->top, field);
        if (column == NAME_MISSING)
            return refuse_name(sample, field, "is no column of the table", err);
        if (column == NAME_AMBIGUOUS)
            return refuse_name(sample, field, "could be more than one column", err);
        column = find_repeat(head, fields, column);
        if (fields[column] != CSV_NO_FIELD)
            return refuse_name(sample, field, "names a column again", err);
        fields[column] = (int)field;
    }
    if (head->plan.appends && sample->row_count == 1 && count == 1)
        text_note(&head->notes, "line %" PRIu64 " names a column, so it is no row", top->row.line);
    for (size_t column = 0; column < head->schema.column_count; column++)
        if (fields[column] == CSV_NO_FIELD)
            text_note(&head->notes, "column \"%s\" is not in the file, so it is NULL",
                      head->schema.columns[column].name);
    return 0;
}

static int match_by_position(struct text_head *head, const struct csv_sample *sample, int *fields,
                             struct error *err)
{
    const struct csv_sample_row *top = &sample->rows[sample->top];
    size_t count = head->schema.column_count;

    if (top->used_count > count || top->row.field_count < count)
        return error_set(err, -EINVAL,
                         "line %" PRIu64 ": names no column of the table, and has %zu "
                         "field%s for its %zu column%s",
                         top->row.line, top->row.field_count, top->row.field_count == 1 ? "" : "s",
                         count, count == 1 ? "" : "s");
    for (size_t column = 0; column < count; column++)
        fields[column] = (int)column;
    head->dialect.read_count = count;
    /* That is how rows are usually appended, unless they start with what could be other names. */
    if (!head->plan.options->header &&
        (!head->plan.appends ||
         (sample->row_count > 1 && csv_sample_holds_only_names(sample, sample->top))))
        text_note(&head->notes, "line %" PRIu64 " names no column, so fields are taken by position",
                  top->row.line);
    return 0;
}

/* One known name is enough, as a misspelt header must not load as a row. But a row that is appended
 * may hold such a word beside its numbers. */
static bool is_header(const struct read_plan *plan, const struct csv_sample *sample)
{
    const struct csv_sample_row *top = &sample->rows[sample->top];

    if (plan->options->header)
        return plan->options->header == READ_YES;
    if (sample->names_columns)
        return true;
    if (plan->appends && !csv_sample_holds_only_names(sample, sample->top))
        return false;
    for (size_t field = 0; field < MIN(top->used_count, SCHEMA_MAX_COLUMNS); field++)
        if (csv_row_cell(&sample->lexer, &top->row, field, true).text.size &&
            csv_sample_find_column(sample, sample->top, field) != NAME_MISSING)
            return true;
    return false;
}

int csv_names_match(struct text_head *head, const struct csv_sample *sample, bool *has_header,
                    struct error *err)
{
    size_t count = head->plan.target->column_count;
    int *fields = ARENA_NEW(head->notes.arena, int, count);
    if (!fields)
        return error_memory(err);

    for (size_t column = 0; column < count; column++)
        fields[column] = CSV_NO_FIELD;
    head->schema = *head->plan.target;
    head->fields = fields;
    head->named_count = count;
    *has_header = is_header(&head->plan, sample);
    return *has_header ? match_by_name(head, sample, fields, err)
                       : match_by_position(head, sample, fields, err);
}
