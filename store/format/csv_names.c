#include "store/format/csv_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct given_name {
    const char *name;
    bool made_up;
    size_t column;
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct given_name *)a)->name, ((const struct given_name *)b)->name);
}

/* Of equal names, the first in this order keeps it. */
static int compare_claims(const void *left, const void *right)
{
    const struct given_name *a = left, *b = right;
    int order = compare_names(a, b);

    if (order || a->made_up != b->made_up)
        return order ? order : a->made_up - b->made_up;
    return a->column < b->column ? -1 : 1;
}

static int refuse_long_name(uint64_t line, size_t field, struct error *err)
{
    return error_set(err, -EINVAL,
                     "line %" PRIu64 ": the name in field %zu is longer than %d bytes", line,
                     field + 1, NAME_MAX_BYTES);
}

static int rename_repeats(struct csv_notes *notes, struct given_name *names, struct column *columns,
                          size_t count, uint64_t line, struct error *err)
{
    size_t renamed = 0, first = count, suffix = 1;

    qsort(names, count, sizeof *names, compare_claims);
    for (size_t i = 1; i < count; i++) {
        if (compare_names(&names[i - 1], &names[i])) {
            suffix = 1;
            continue;
        }
        struct given_name candidate;
        do {
            if (!(candidate.name = arena_printf(notes->arena, "%s_%zu", names[i].name, ++suffix)))
                return error_memory(err);
        } while (bsearch(&candidate, names, count, sizeof *names, compare_names));
        if (strlen(candidate.name) > NAME_MAX_BYTES)
            return refuse_long_name(line, names[i].column, err);
        columns[names[i].column].name = candidate.name;
        first = MIN(first, names[i].column);
        renamed++;
    }
    if (renamed)
        csv_note(notes, "numbered %zu repeated column name%s, first \"%s\"", renamed,
                 renamed == 1 ? "" : "s", columns[first].name);
    return 0;
}

static bool decide_header(struct csv_notes *notes, const struct csv_sample *sample)
{
    const struct csv_row *top = &sample->rows[sample->top].row;
    enum read_choice given = sample->head->plan.options->header;

    if (given)
        return given == READ_YES;
    struct csv_likeness likeness = csv_sample_likeness(sample, sample->top);
    if (sample->top + 1 == sample->row_count ? !csv_sample_holds_only_names(sample, sample->top)
                                             : likeness.alike_count == likeness.column_count &&
                                                   likeness.year_count < likeness.alike_count) {
        csv_note(notes, "line %" PRIu64 " looks like data, so the columns are c1, c2, ...",
                 top->line);
        return false;
    }
    if (likeness.word_count < likeness.column_count && likeness.alike_count)
        csv_note(notes, "line %" PRIu64 " is taken for the header, though it has numbers or dates",
                 top->line);
    return true;
}

int csv_names_infer(struct csv_head *head, const struct csv_sample *sample, bool *has_header,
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
    struct given_name *names = ARENA_NEW(arena, struct given_name, count);
    int *fields = ARENA_NEW(arena, int, count);
    if (!columns || !names || !fields)
        return error_memory(err);

    *has_header = decide_header(&head->notes, sample);
    for (size_t i = 0; i < count; i++) {
        char given[NAME_MAX_BYTES + 1];
        if (*has_header && !csv_sample_name(sample, sample->top, i, true, given))
            return refuse_long_name(top->row.line, i, err);
        bool made_up = !*has_header || !given[0];
        const char *name =
            made_up ? arena_printf(arena, "c%zu", i + 1) : arena_strdup(arena, given);
        if (!name)
            return error_memory(err);
        columns[i] = (struct column){ .name = name, .id = i + 1 };
        names[i] = (struct given_name){ name, made_up, i };
        fields[i] = (int)i;
    }
    size_t unnamed = *has_header ? top->used_count - top->filled_count : 0;
    if (unnamed)
        csv_note(&head->notes, "named %zu column%s with no name by position", unnamed,
                 unnamed == 1 ? "" : "s");
    head->schema = (struct schema){ count, columns };
    head->fields = fields;
    head->named_count = top->used_count;
    head->dialect.read_count = count;
    return rename_repeats(&head->notes, names, columns, count, top->row.line, err);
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
static int find_repeat(const struct csv_head *head, const int *fields, int column)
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

static int match_by_name(struct csv_head *head, const struct csv_sample *sample, int *fields,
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
        csv_note(&head->notes, "line %" PRIu64 " names a column, so it is no row", top->row.line);
    for (size_t column = 0; column < head->schema.column_count; column++)
        if (fields[column] == CSV_NO_FIELD)
            csv_note(&head->notes, "column \"%s\" is not in the file, so it is NULL",
                     head->schema.columns[column].name);
    return 0;
}

static int match_by_position(struct csv_head *head, const struct csv_sample *sample, int *fields,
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
        csv_note(&head->notes, "line %" PRIu64 " names no column, so fields are taken by position",
                 top->row.line);
    return 0;
}

/* One known name is enough, as a misspelt header must not load as a row. But a row that is appended
 * may hold such a word beside its numbers. */
static bool is_header(const struct csv_plan *plan, const struct csv_sample *sample)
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

int csv_names_match(struct csv_head *head, const struct csv_sample *sample, bool *has_header,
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
