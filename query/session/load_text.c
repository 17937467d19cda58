/* load_text.c: a text file from its head to its segments and notes. */
#include "query/session/load_text.h"

enum {
    FIRST_HEAD_WINDOW = 4 << 10,
    /* A write is copied and searched for row ends in slices that stay in the cache. */
    SLICE_BYTES = 64 << 10,
    /* A tail that has come this far is given room for a whole piece. */
    SMALL_TAIL_BYTES = 256 << 10,
    /* A piece has at most one cell for so many of the bytes it may have. */
    BYTES_PER_CELL = 8,
};

static size_t rows_per_piece(const struct text_load *load)
{
    size_t rows = load->base.piece_bytes / BYTES_PER_CELL / load->head.schema.column_count;

    if (rows < BATCH_ROWS)
        return MAX(rows, CSV_BATCH_ROWS);
    return MIN(rows - rows % BATCH_ROWS, CHUNK_MAX_ROWS);
}

/* Reads the head from the first `size` bytes. Until it is settled, all else starts over. */
static int read_head(struct text_load *load, size_t size, bool *settled, struct error *err)
{
    struct load_tail *tail = &load->tail;
    struct text text = size ? (struct text){ tail->bytes.data, size } : text_empty;

    tail_drop_runs(tail, 0);
    arena_reset(&load->head_arena);
    TRY(csv_head_read(text, load->base.target ? &load->base.target->contents.schema : NULL,
                      load->base.runtime.isa, &load->head_arena, &load->head, settled, err));
    TRY(csv_findings_copy(&load->head, NULL, &load->head_arena, &load->body.findings, err));
    tail->start = load->head.size_bytes;
    tail->first_line = load->head.first_line;
    tail->split = (struct csv_split){ 0 };
    load->piece_rows = rows_per_piece(load);
    if (*settled)
        load->head_window = 0;
    return 0;
}

/* Tries windows of fixed sizes, so that the sizes of writes do not matter. */
static int settle_head(struct text_load *load, struct error *err)
{
    while (load->head_window && load->head_window <= load->tail.bytes.size) {
        bool settled;
        int rc = read_head(load, load->head_window, &settled, err);
        if (settled)
            return rc;
        load->head_window *= 2;
    }
    return 0;
}

static int take_slice(struct text_load *load, const char *data, size_t size, struct error *err)
{
    struct buffer *bytes = &load->tail.bytes;
    size_t whole_piece = load->base.piece_bytes + SLICE_BYTES;

    if (bytes->size >= SMALL_TAIL_BYTES && bytes->capacity < whole_piece &&
        !buffer_reserve(bytes, whole_piece - bytes->size))
        return error_memory(err);
    buffer_append(bytes, data, size);
    TRY(buffer_check(bytes, err));
    TRY(settle_head(load, err));
    return load->head_window ? 0 : tail_cut(load, err);
}

/* Seals all that has come, as if the file ended here. */
static int seal(struct text_load *load, bool is_last, bool *unfinished, struct error *err)
{
    TRY(job_check(load->base.job, err));
    if (load->head_window && !load->base.is_checked) {
        bool settled;
        int rc = read_head(load, load->tail.bytes.size, &settled, err);
        *unfinished = rc == -EINVAL && !settled;
        TRY(rc);
        TRY(tail_cut(load, err));
    }
    TRY(body_wait(load, 0, err));
    int rc = tail_cover(load, is_last, unfinished, err);
    /* Rows that are still to come may show that the first ones were a title. */
    *unfinished |= rc == -EINVAL && load->head_window;
    TRY(rc);

    const struct tail_run *last = &load->tail.runs[load->tail.run_count - 1];
    return body_seal(load, &last->findings, &last->schema, err);
}

static bool is_rounded(const struct text_load *load, size_t column)
{
    for (size_t i = 0; i < load->tail.run_count; i++)
        if (load->tail.runs[i].rounded[column])
            return true;
    return body_is_rounded(&load->body, column);
}

static int write_notes(const struct text_load *load, const struct tail_run *last,
                       struct csv_notes *notes, struct error *err)
{
    const struct schema *schema = &last->schema;
    size_t dropped = load->head.schema.column_count - schema->column_count;

    if (dropped)
        csv_note(notes, "ignored %zu trailing separator%s", dropped, dropped == 1 ? "" : "s");
    if (schema->column_count > load->head.named_count && load->head.dialect.header.size)
        csv_note(notes, "named the last columns by position, as they have no name");
    csv_note_rows(notes, &last->findings.tally);
    if (tail_ends_blank(&load->tail))
        csv_note(notes, "skipped blank lines at the end");
    for (size_t i = 0; i < schema->column_count; i++)
        csv_note_column(notes, &schema->columns[i], &last->findings.columns[i],
                        schema->columns[i].type.id == TYPE_DOUBLE && is_rounded(load, i));
    return csv_notes_finish(notes, err);
}

static int describe(const struct text_load *load, struct arena *arena, struct table_contents *out,
                    struct error *err)
{
    const struct load_tail *tail = &load->tail;
    const struct tail_run *last = &tail->runs[tail->run_count - 1];
    struct csv_notes *notes = arena_copy(arena, &load->head.notes, sizeof *notes);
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
    notes->arena = arena;
    TRY(write_notes(load, last, notes, err));
    *out = (struct table_contents){ .schema = last->schema,
                                    .note_count = notes->count,
                                    .notes = notes->sentences,
                                    .segment_count = count,
                                    .segments = segments };
    return 0;
}

static int text_init(struct load *base, struct error *err)
{
    struct text_load *load = text_load_of(base);

    (void)err;
    load->head_window = FIRST_HEAD_WINDOW;
    arena_init(&load->head_arena, base->runtime.budget);
    arena_init(&load->body.arena, base->runtime.budget);
    buffer_init(&load->tail.bytes, base->runtime.budget);
    return 0;
}

static int text_write(struct load *base, const char *data, size_t size, struct error *err)
{
    struct text_load *load = text_load_of(base);

    for (size_t at = 0; at < size; at += SLICE_BYTES) {
        TRY(job_check(base->job, err));
        TRY(take_slice(load, data + at, MIN(size - at, SLICE_BYTES), err));
    }
    return body_wait(load, SIZE_MAX, err);
}

static int text_seal(struct load *base, bool is_last, struct arena *arena,
                     struct table_contents *out, bool *unfinished, struct error *err)
{
    TRY(seal(text_load_of(base), is_last, unfinished, err));
    return describe(text_load_of(base), arena, out, err);
}

static void text_fini(struct load *base)
{
    struct text_load *load = text_load_of(base);

    body_fini(load);
    tail_drop_runs(&load->tail, 0);
    buffer_fini(&load->tail.bytes);
    arena_fini(&load->head_arena);
}

const struct loader text_loader = { sizeof(struct text_load), text_init, text_write, text_seal,
                                    text_fini };
