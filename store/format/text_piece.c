#include "store/format/text_piece.h"

#include <inttypes.h>

/* The dense columns of a sparse format have a cell for so many bytes of the span, or these few. */
enum { BYTES_PER_DENSE_CELL = 8, FREE_DENSE_CELLS = 2 * SCHEMA_MAX_COLUMNS };

static const struct text null_cells[TEXT_BATCH_ROWS];
static const uint64_t no_lines[TEXT_BATCH_ROWS];

int text_findings_init(struct text_findings *findings, const struct text_head *head,
                       struct arena *arena, struct error *err)
{
    size_t count = head->schema.column_count;

    *findings = (struct text_findings){ .column_count = count, .capacity = count };
    if (!(findings->columns = ARENA_NEW(arena, struct text_finding, count)))
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        findings->columns[i].name = head->schema.columns[i].name;
        findings->columns[i].rule = head->rules[i];
    }
    return 0;
}

int text_findings_copy(const struct text_findings *from, struct arena *arena,
                       struct text_findings *out, struct error *err)
{
    *out = *from;
    out->capacity = from->column_count;
    out->columns = arena_copy(arena, from->columns, from->column_count * sizeof *from->columns);
    return out->columns ? 0 : error_memory(err);
}

int text_refuse_columns(uint64_t line, struct error *err)
{
    return error_set(err, -EINVAL, "line %" PRIu64 ": more than %d different keys", line,
                     SCHEMA_MAX_COLUMNS);
}

static int add_finding(struct text_findings *findings, const struct cell_column *column,
                       struct arena *arena, struct error *err)
{
    if (findings->column_count == findings->capacity) {
        size_t capacity = 2 * findings->capacity + 1;
        struct text_finding *columns = arena_alloc(arena, capacity * sizeof *columns);
        if (!columns)
            return error_memory(err);
        findings->columns =
            memcpy(columns, findings->columns, findings->column_count * sizeof *columns);
        findings->capacity = capacity;
    }
    const char *name = arena_strdup(arena, column->name);
    if (!name)
        return error_memory(err);
    findings->columns[findings->column_count++] = (struct text_finding){ name, column->rule };
    return 0;
}

/* Among those that other pieces have added since this one began, and that end at `end`. */
static size_t find_place(const struct text_findings *findings, const struct text_piece *piece,
                         size_t column, size_t end)
{
    const char *name = piece->columns[column].name;

    if (column < piece->known_count ||
        (column < end && strcmp(findings->columns[column].name, name) == 0))
        return column;
    for (size_t place = piece->known_count; place < end; place++)
        if (strcmp(findings->columns[place].name, name) == 0)
            return place;
    return findings->column_count;
}

static bool has_decimal_commas(const struct text_head *head, const struct cell_evidence *evidence,
                               struct cell_rule rule)
{
    if (!evidence->kinds[CELL_TEXT].count)
        return false;
    struct cell_verdict verdict = cell_evidence_verdict(evidence, rule, &head->styles);
    return verdict.kind == CELL_NUMBER && verdict.reading < CELL_AS_WRITTEN &&
           verdict.is_only_way && head->styles.ways[verdict.reading].decimal == DECIMAL_COMMA;
}

int text_findings_add(struct text_findings *findings, struct text_piece *piece, struct arena *arena,
                      struct error *err)
{
    size_t old_count = findings->column_count;

    if (!(piece->places = ARENA_NEW(piece->arena, size_t, piece->column_count)))
        return error_memory(err);
    text_tally_merge(&findings->tally, &piece->tally);
    for (size_t i = 0; i < piece->column_count; i++) {
        size_t place = piece->places[i] = find_place(findings, piece, i, old_count);
        if (place == SCHEMA_MAX_COLUMNS)
            return text_refuse_columns(piece->columns[i].first_line, err);
        if (place == findings->column_count)
            TRY(add_finding(findings, &piece->columns[i], arena, err));
        cell_evidence_merge(&findings->columns[place].evidence, &piece->columns[i].seen);
    }
    findings->has_decimal_commas = false;
    for (size_t i = 0; i < findings->column_count; i++)
        findings->has_decimal_commas |= has_decimal_commas(
            piece->head, &findings->columns[i].evidence, findings->columns[i].rule);
    return 0;
}

static struct cell_verdict judge(const struct text_head *head, const struct cell_evidence *evidence,
                                 struct cell_rule rule, bool has_stray_backslash, bool has_commas)
{
    struct cell_styles styles = head->styles;

    styles.doubts_points |= has_commas;
    struct cell_verdict verdict = cell_evidence_verdict(evidence, rule, &styles);
    if (verdict.type.id == TYPE_TEXT && evidence->escapes.count && !has_stray_backslash)
        verdict.reading = CELL_UNESCAPED;
    return verdict;
}

struct cell_verdict text_findings_verdict(const struct text_head *head,
                                          const struct text_findings *findings, size_t column)
{
    return judge(head, &findings->columns[column].evidence, findings->columns[column].rule,
                 findings->tally.stray_backslashes.count, findings->has_decimal_commas);
}

static bool is_all_null(const struct text_finding *finding)
{
    const struct cell_evidence *evidence = &finding->evidence;

    return finding->rule.typing == CELL_INFERRED && cell_evidence_kind(evidence) == CELL_EMPTY &&
           !evidence->kinds[CELL_NULL_WORD].count && !evidence->kinds[CELL_EMPTY].count;
}

static int refuse_widening(const struct text_finding *finding, struct cell_verdict verdict,
                           struct error *err)
{
    const struct cell_sighting *kinds = finding->evidence.kinds;
    struct cell_sighting cells = kinds[CELL_TEXT].count ? kinds[CELL_TEXT] : kinds[CELL_NUMBER];

    if (!verdict.is_ambiguous)
        return error_set(err, -EINVAL,
                         "line %" PRIu64 " or later, column \"%s\": a value does not fit %s, and "
                         "no wider type holds them all",
                         cells.first_line, finding->name, type_name(finding->rule.type).text);
    error_format(err, -EINVAL, "line %" PRIu64 ", column \"%s\": %s", cells.first_line,
                 finding->name, cell_ambiguity(verdict.kind)->cause);
    error_hint(err, "%s", cell_ambiguity(verdict.kind)->remedy);
    return -EINVAL;
}

/* For JSON's empty key: its position, and a number too if a key has that name. */
static const char *make_up_name(const struct text_findings *findings, size_t column,
                                struct arena *arena)
{
    const char *name = arena_printf(arena, "c%zu", column + 1);

    for (size_t i = 0, suffix = 1; name && i < findings->column_count;) {
        bool is_taken = strcmp(findings->columns[i].name, name) == 0;
        if (is_taken)
            name = arena_printf(arena, "c%zu_%zu", column + 1, ++suffix);
        i = is_taken ? 0 : i + 1;
    }
    return name;
}

int text_findings_schema(const struct text_head *head, const struct text_findings *findings,
                         struct arena *arena, struct schema *out, struct error *err)
{
    size_t count = findings->column_count;
    uint32_t last_id = 0;

    while (count > head->named_count && is_all_null(&findings->columns[count - 1]))
        count--;
    struct column *columns = ARENA_NEW(arena, struct column, count);
    if (!columns)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        const struct text_finding *finding = &findings->columns[i];
        struct cell_verdict verdict = text_findings_verdict(head, findings, i);
        if (finding->rule.typing == CELL_WIDENED && verdict.type.id == TYPE_TEXT)
            return refuse_widening(finding, verdict, err);
        columns[i] = i < head->schema.column_count
                         ? head->schema.columns[i]
                         : (struct column){ .name = finding->name, .id = last_id + 1 };
        columns[i].type = verdict.type;
        last_id = MAX(last_id, columns[i].id);
        if (!*columns[i].name && !(columns[i].name = make_up_name(findings, i, arena)))
            return error_memory(err);
    }
    *out = (struct schema){ count, columns };
    return 0;
}

static int open_column(struct text_piece *piece, const struct text_finding *known,
                       struct error *err)
{
    struct cell_column *columns =
        arena_grow(piece->arena, piece->columns, piece->column_count, sizeof *columns);
    if (!columns)
        return error_memory(err);

    piece->columns = columns;
    bool is_sparse = piece->column_count >= piece->dense_count && !known->rule.not_null;
    struct cell_column *column = &columns[piece->column_count++];
    int rc = cell_column_init(column, known->rule, &piece->head->styles, &known->evidence,
                              is_sparse ? 0 : piece->span->max_rows, piece->isa, piece->arena, err);
    column->name = known->name;
    column->sparse.is_set = is_sparse;
    piece->has_sparse |= is_sparse;
    return rc;
}

int text_piece_set_rows(struct text_piece *piece, size_t index, const uint32_t *rows, size_t count,
                        struct error *err)
{
    struct cell_column *column = &piece->columns[index], old = *column;

    cell_column_fini(column);
    int rc = cell_column_init(column, old.rule, old.styles, &old.known, count, piece->isa,
                              piece->arena, err);
    column->name = old.name;
    column->first_line = old.first_line;
    column->sparse = (struct sparse_rows){ true, count, rows };
    return rc;
}

/* `cells` may be NULL, for so many NULLs. */
static int add_all(struct cell_column *column, const struct text *cells, size_t row_count,
                   struct error *err)
{
    for (size_t row = 0; row < row_count; row += TEXT_BATCH_ROWS) {
        size_t count = MIN(TEXT_BATCH_ROWS, row_count - row);
        TRY(cell_column_add(column, cells ? cells + row : null_cells, no_lines, &count, err));
    }
    return 0;
}

int text_piece_add_column(struct text_piece *piece, const char *name, struct error *err)
{
    TRY(open_column(piece, &(struct text_finding){ name, text_head_new_rule(piece->head, name) },
                    err));
    struct cell_column *column = &piece->columns[piece->column_count - 1];
    return column->sparse.is_set ? 0 : add_all(column, NULL, piece->row_count, err);
}

int text_piece_add_cells(struct text_piece *piece, size_t column, const struct text *cells,
                         const uint64_t *lines, size_t *count, struct error *err)
{
    int rc =
        cell_column_add(&piece->columns[column], cells ? cells : null_cells, lines, count, err);

    if (rc != -EINVAL)
        return rc;
    piece->end_line = lines[*count];
    return error_wrap(err, rc, "line %" PRIu64 ", column \"%s\"", piece->end_line,
                      piece->columns[column].name);
}

int text_piece_read(text_row_reader *read_rows, const struct text_head *head,
                    const struct text_span *span, const struct text_findings *known, enum isa isa,
                    struct arena *arena, struct text_piece *out, struct error *err)
{
    *out = (struct text_piece){
        head, span, isa, arena, .end_line = span->first_line, .known_count = known->column_count
    };
    size_t dense_cells = MAX(span->text.size / BYTES_PER_DENSE_CELL, FREE_DENSE_CELLS);
    out->dense_count = head->may_be_sparse ? dense_cells / MAX(span->max_rows, 1) : SIZE_MAX;
    for (size_t i = 0; i < known->column_count; i++)
        TRY(open_column(out, &known->columns[i], err));
    TRY(read_rows(out, err));

    bool has_stray = known->tally.stray_backslashes.count || out->tally.stray_backslashes.count;
    bool has_commas = false;
    for (size_t i = 0; i < out->column_count; i++) {
        struct cell_evidence all = cell_column_evidence(&out->columns[i]);
        has_commas |= has_decimal_commas(head, &all, out->columns[i].rule);
    }
    if (!(out->chunks = arena_alloc(arena, out->column_count * sizeof *out->chunks)))
        return error_memory(err);
    for (size_t i = 0; i < out->column_count; i++) {
        struct cell_column *column = &out->columns[i];
        struct cell_evidence all = cell_column_evidence(column);
        TRY(cell_column_finish(column, judge(head, &all, column->rule, has_stray, has_commas),
                               &out->chunks[i], err));
        out->chunks[i].sparse = column->sparse;
    }
    return 0;
}

void text_piece_fini(struct text_piece *piece)
{
    for (size_t i = 0; i < piece->column_count; i++)
        cell_column_fini(&piece->columns[i]);
    piece->column_count = 0;
}

int cell_chunk_retype(struct cell_chunk *chunk, size_t row_count, const struct text_head *head,
                      const struct text_findings *findings, size_t index, enum isa isa,
                      struct arena *arena, struct cell_column *column, struct error *err)
{
    const struct text_finding *finding = &findings->columns[index];
    struct sparse_rows sparse = chunk->type.id ? chunk->sparse : (struct sparse_rows){ true };
    struct text *cells = NULL;

    row_count = sparse.is_set ? sparse.count : row_count;
    TRY(cell_column_init(column, finding->rule, &head->styles, &finding->evidence, row_count, isa,
                         arena, err));
    column->is_judged = true;
    if (chunk->type.id) {
        if (!(cells = arena_alloc(arena, row_count * sizeof *cells)))
            return error_memory(err);
        TRY(cell_chunk_cells(chunk, row_count, arena, cells, err));
    }
    TRY(add_all(column, cells, row_count, err));
    TRY(cell_column_finish(column, text_findings_verdict(head, findings, index), chunk, err));
    chunk->sparse = sparse;
    return 0;
}
