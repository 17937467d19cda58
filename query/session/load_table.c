/* load_table.c: between a text file and its table: the rules that the table sets for the columns,
 * and the contents, notes and options that the file gives to it. */
#include "query/session/load_text.h"

static int make_rule(const struct load *load, size_t index, struct cell_rule *out,
                     struct error *err)
{
    const struct column *column = &load->target->contents.schema.columns[index];
    bool is_open;

    *out = (struct cell_rule){ CELL_DECLARED, column->type, CELL_AS_WRITTEN, column->not_null };
    if (load_column_is_fixed(load, column))
        return 0;
    if (cell_type_is_inferable(column->type))
        out->typing = CELL_WIDENED;
    TRY(load_column_is_open(load, index, &is_open, err));
    if (is_open)
        out->typing = CELL_INFERRED;
    return 0;
}

int text_make_plan(struct text_load *load, struct read_plan *out, struct error *err)
{
    const struct load *base = &load->base;

    *out = (struct read_plan){ .format = base->kind.format,
                               .options = &base->options,
                               .usual_separator = base->options.usual_separator,
                               .appends = load_appends(base) };
    if (base->kind.format == INPUT_TSV || !out->usual_separator)
        out->usual_separator = base->kind.format == INPUT_TSV ? '\t' : ',';
    if (!base->target)
        return 0;

    const struct schema *schema = &base->target->contents.schema;
    struct cell_rule *rules = ARENA_NEW(&load->head_arena, struct cell_rule, schema->column_count);
    if (!rules)
        return error_memory(err);
    for (size_t i = 0; i < schema->column_count; i++)
        TRY(make_rule(base, i, &rules[i], err));
    out->target = schema;
    out->rules = rules;
    out->declared = base->target->contents.declared;
    return 0;
}

static bool is_rounded(const struct text_load *load, size_t column)
{
    for (size_t i = 0; i < load->tail.run_count; i++)
        if (load->tail.runs[i].columns[column].rounded)
            return true;
    return body_is_rounded(&load->body, column);
}

static int write_notes(const struct text_load *load, const struct tail_run *last,
                       struct text_notes *notes, struct error *err)
{
    const struct text_head *head = &load->head;
    const struct schema *schema = &last->schema;
    size_t dropped = last->findings.column_count - schema->column_count;

    if (load->base.options.encoding && !load->head_text.size)
        text_note(notes, "read as %s", load->base.options.encoding);
    if (dropped)
        text_note(notes, "ignored %zu trailing separator%s", dropped, dropped == 1 ? "" : "s");
    if (schema->column_count > head->named_count && head->dialect.header.size)
        text_note(notes, "named the last columns by position, as they have no name");
    text_note_rows(notes, &last->findings.tally);
    if (tail_ends_blank(&load->tail) && load->base.mode != LOAD_STREAM)
        text_note(notes, "skipped blank lines at the end");
    for (size_t i = 0; i < schema->column_count; i++)
        text_note_column(notes, schema->columns[i].name, &last->findings.columns[i].evidence,
                         &head->styles, text_findings_verdict(head, &last->findings, i),
                         schema->columns[i].type.id == TYPE_DOUBLE && is_rounded(load, i));
    return text_notes_finish(notes, err);
}

/* The options, with the guesses on which no two columns differ. */
static struct read_options find_options(const struct text_load *load, const struct tail_run *last)
{
    const struct text_head *head = &load->head;
    struct read_options found = load->base.options;
    bool decimals[CELL_STYLE_COUNT] = { 0 }, orders[CELL_STYLE_COUNT] = { 0 };

    for (size_t i = 0; i < last->schema.column_count; i++) {
        const struct text_finding *finding = &last->findings.columns[i];
        struct cell_verdict verdict = text_findings_verdict(head, &last->findings, i);
        bool is_number = cell_type_kind(verdict.type) == CELL_NUMBER;
        if (finding->rule.typing == CELL_DECLARED && finding->rule.reading < CELL_AS_WRITTEN)
            (is_number ? decimals : orders)[finding->rule.reading] = true;
        else if (verdict.reading < CELL_AS_WRITTEN && verdict.is_only_way)
            (is_number ? decimals : orders)[verdict.reading] = true;
        else if (verdict.type.id != TYPE_TEXT && finding->evidence.has_sure_point)
            decimals[CELL_FIRST_STYLE] = true;
    }
    if (!found.decimal && decimals[0] != decimals[1])
        found.decimal = head->styles.ways[decimals[1]].decimal;
    if (!found.date_order && orders[0] != orders[1])
        found.date_order = head->styles.ways[orders[1]].date_order;
    found.separator = head->dialect.syntax.separator;
    return found;
}

static int describe_last_rows(const struct tail_run *run, struct arena *arena, struct batch *out,
                              struct error *err)
{
    struct vector *columns = ARENA_NEW(arena, struct vector, run->schema.column_count);
    if (!columns)
        return error_memory(err);

    for (size_t i = 0; i < run->schema.column_count; i++)
        columns[i] = run->piece.chunks[i].values;
    *out = (struct batch){ run->piece.row_count, NULL, run->schema.column_count, columns };
    return 0;
}

int text_describe(struct text_load *load, struct arena *arena, struct table_contents *out,
                  struct error *err)
{
    const struct load_tail *tail = &load->tail;
    const struct tail_run *last = tail_last_run(tail);
    struct text_notes *notes = arena_copy(arena, &load->head.notes, sizeof *notes);
    struct segment **segments =
        ARENA_NEW(arena, struct segment *, load->body.part_count + tail->run_count);
    if (!notes || !segments)
        return error_memory(err);

    size_t count = 0;
    for (size_t i = 0; i < load->body.part_count; i++)
        segments[count++] = load->body.parts[i]->segment;
    for (size_t i = 0; i < tail->run_count; i++)
        if (tail->runs[i].segment)
            segments[count++] = tail->runs[i].segment;
    if (load_appends(&load->base) && !last->segment)
        TRY(describe_last_rows(last, arena, &load->base.last_rows, err));
    notes->arena = arena;
    TRY(write_notes(load, last, notes, err));
    *out = (struct table_contents){ .schema = last->schema,
                                    .note_count = notes->count,
                                    .notes = notes->sentences,
                                    .segment_count = count,
                                    .segments = segments };

    struct read_options found = find_options(load, last);
    return load_remember(&load->base, &found, arena, out, err);
}
