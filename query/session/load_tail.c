/* load_tail.c: the bytes of a load that do not yet fill a row group.
 *
 * A checkpoint makes a run of the new bytes, and takes in the runs before it that are not much
 * longer. So however many checkpoints there are, a byte is read a logarithmic number of times.
 */
#include "query/session/load_text.h"
#include "store/format/sparse_chunk.h"

enum {
    /* Blank lines that run on for longer are not taken for the end of the file. */
    LAST_BLANKS_MAX_BYTES = 1 << 20,
    /* A smaller run is not worth waking another thread for. */
    SHARED_RUN_BYTES = 256 << 10,
    /* A piece has at most one cell for so many of the bytes it may have. */
    BYTES_PER_CELL = 8,
    /* Rows that were not finished may cost the reading of so many bytes, and so many files. */
    REDONE_BYTES = 16 << 20,
    REDONE_FILES = 8,
};

struct text tail_text(const struct load_tail *tail)
{
    if (!tail->bytes.data)
        return text_empty;
    return (struct text){ tail->bytes.data + tail->start, tail->bytes.size - tail->start };
}

/* Without the blank lines at its end, where those would be read as rows by mistake. */
static size_t content_size(const struct text_load *load)
{
    struct text text = tail_text(&load->tail);
    size_t size = text.size;

    if (load->head.plan.declared || !load->head.dialect.keeps_empty_rows)
        return size;
    while (size && text.data[size - 1] && strchr(" \r\n", text.data[size - 1]))
        size--;
    if (!size)
        return 0;
    while (size < text.size && text.data[size] == ' ')
        size++;
    size += size < text.size && text.data[size] == '\r';
    return size + (size < text.size && text.data[size] == '\n');
}

static size_t rows_per_piece(const struct text_load *load)
{
    size_t column_count = load->head.may_be_sparse ? 1 : MAX(load->head.schema.column_count, 1);
    size_t rows = load->base.piece_bytes / BYTES_PER_CELL / column_count;

    if (load->head_window)
        return SIZE_MAX;
    if (rows < BATCH_ROWS)
        return MAX(rows, TEXT_BATCH_ROWS);
    return MIN(rows - rows % BATCH_ROWS, CHUNK_MAX_ROWS);
}

static bool is_ready(const struct text_load *load, size_t enough_rows)
{
    const struct text_split *split = &load->tail.split;
    size_t size = tail_text(&load->tail).size;

    if (load->head_window || !split->row_count ||
        (split->row_count < enough_rows && size < load->base.piece_bytes))
        return false;
    return size - split->size_bytes > LAST_BLANKS_MAX_BYTES ||
           size > load->base.piece_bytes + LAST_BLANKS_MAX_BYTES ||
           content_size(load) >= split->size_bytes;
}

/* Rather than gather more, lets the reader say what is wrong with a row that is too long. */
static int refuse_long_row(struct text_load *load, struct error *err)
{
    bool in_last_row;

    TRY(body_wait(load, 0, err));
    int rc = tail_cover(load, TAIL_ALL, true, &in_last_row, err);
    return rc ? rc : error_set(err, -EINVAL, "a line of spaces is longer than a row may be");
}

int tail_cut(struct text_load *load, bool is_pausing, struct error *err)
{
    struct load_tail *tail = &load->tail;

    for (;;) {
        struct text text = tail_text(tail);
        size_t max_rows = MAX(rows_per_piece(load), tail->split.row_count);
        load->reader->split(&load->head, text, max_rows, load->base.runtime.isa, &tail->split);
        /* Half a group is better read beside the pieces before it than after them. */
        if (!is_ready(load, is_pausing && load->body.submitted_count ? max_rows / 2 : max_rows))
            return text.size - tail->split.size_bytes > TEXT_MAX_ROW_BYTES + strlen("\r\n")
                       ? refuse_long_row(load, err)
                       : 0;

        struct text_span span = { { text.data, tail->split.size_bytes },
                                  tail->first_line,
                                  tail->split.row_count,
                                  tail->is_first };
        tail_drop_runs(tail, 0);
        if (tail->is_first)
            TRY(text_keep_head(load, err));
        TRY(body_submit(load, &tail->bytes, span, err));
        tail->start = 0;
        tail->first_line += tail->split.line_count;
        tail->split = (struct text_split){ 0 };
        /* While this thread works on one piece, the others need one each and one to follow. */
        TRY(body_wait(load, load->base.width > 1 ? load->base.width + 1 : 0, err));
    }
}

void tail_drop_runs(struct load_tail *tail, size_t kept_count)
{
    while (tail->run_count > kept_count) {
        struct tail_run *run = &tail->runs[--tail->run_count];
        segment_unref(run->segment);
        text_piece_fini(&run->piece);
        arena_fini(&run->arena);
    }
}

static size_t run_start(const struct load_tail *tail, size_t index)
{
    return index ? tail->runs[index - 1].end : 0;
}

struct run_writing {
    struct segment_writer *writer;
    const struct text_piece *piece;
};

static int put_column(struct load *base, void *context, size_t column, struct workspace *workspace,
                      struct error *err)
{
    struct text_load *load = text_load_of(base);
    const struct run_writing *writing = context;
    const struct cell_chunk *chunk = &writing->piece->chunks[column];
    struct vector values;

    TRY(sparse_chunk_spread(chunk, writing->piece->row_count, &workspace->arena, &values, err));
    return segment_writer_put(writing->writer, 0, column, chunk->type, &values,
                              writing->piece->row_count, load->base.runtime.isa,
                              &workspace->scratch, err);
}

static int write_run(struct text_load *load, struct tail_run *run, const struct text_piece *piece,
                     unsigned width, struct error *err)
{
    struct run_writing writing = { .piece = piece };
    size_t column_count = run->schema.column_count;

    TRY(segment_writer_create(load->base.store, column_count, &writing.writer, err));
    int rc = load_for_each(&load->base, column_count, width, put_column, &writing, err);
    if (!rc)
        rc = segment_writer_seal(writing.writer, &run->schema, 1, &run->segment, err);
    segment_writer_destroy(writing.writer);
    return rc;
}

int tail_store_sparse(struct text_load *load, struct error *err)
{
    struct tail_run *run = &load->tail.runs[load->tail.run_count - 1];

    if (!load_appends(&load->base) || !run->piece.has_sparse || !run->piece.row_count ||
        run->segment)
        return 0;
    return write_run(load, run, &run->piece, load->base.width, err);
}

static int judge_run(struct text_load *load, struct tail_run *run,
                     const struct text_findings *known, struct error *err)
{
    const struct text_piece *piece = &run->piece;

    TRY(text_findings_copy(known, &run->arena, &run->findings, err));
    TRY(text_findings_add(&run->findings, &run->piece, &run->arena, err));
    TRY(text_findings_schema(&load->head, &run->findings, &run->arena, &run->schema, err));
    if (!(run->columns = ARENA_NEW(&run->arena, struct run_column, piece->column_count)))
        return error_memory(err);
    for (size_t i = 0; i < piece->column_count; i++)
        run->columns[i] = (struct run_column){ piece->chunks[i].reading, piece->chunks[i].rounded };
    return 0;
}

static int fill_run(struct text_load *load, struct tail_run *run, const struct text_span *span,
                    struct arena *arena, bool *in_last_row, struct error *err)
{
    const struct load_tail *tail = &load->tail;
    const struct text_findings *known =
        run == tail->runs ? &load->body.findings : &run[-1].findings;
    struct text_piece *piece = &run->piece;

    int rc = text_piece_read(load->reader->read_rows, &load->head, span, known,
                             load->base.runtime.isa, arena, piece, err);
    run->end_line = piece->end_line;
    if (!rc)
        rc = judge_run(load, run, known, err);
    *in_last_row = rc == -EINVAL && run->is_open && !piece->is_beyond_repair &&
                   run->end_line >= tail->first_line + tail->split.line_count;
    if (rc || !piece->row_count || !run->schema.column_count || load_appends(&load->base))
        return rc;
    return write_run(load, run, piece, span->text.size < SHARED_RUN_BYTES ? 1 : load->base.width,
                     err);
}

/* Adds a run up to `end`. */
static int add_run(struct text_load *load, size_t end, bool *in_last_row, struct error *err)
{
    struct load_tail *tail = &load->tail;
    size_t index = tail->run_count, start = run_start(tail, index);
    struct text_span span = { { tail_text(tail).data + start, end - start },
                              index ? tail->runs[index - 1].end_line : tail->first_line,
                              MIN(tail->split.row_count + 1, end - start),
                              tail->is_first && !start };
    struct workspace *workspace = NULL;

    assert(index < TAIL_MAX_RUNS);
    if (!load_appends(&load->base))
        TRY(workspace_take(&load->base, &workspace, err));
    struct tail_run *run = &tail->runs[tail->run_count++];
    *run = (struct tail_run){ .end = end,
                              .is_open = end > tail->split.size_bytes,
                              .bytes = tail->bytes.data };
    arena_init(&run->arena, load->base.runtime.budget);
    int rc =
        fill_run(load, run, &span, workspace ? &workspace->arena : &run->arena, in_last_row, err);
    if (workspace) {
        text_piece_fini(&run->piece);
        workspace_return(&load->base, workspace);
    }
    if (rc)
        tail_drop_runs(tail, index);
    return rc;
}

/* Covers what has come since the last run. */
static int extend_runs(struct text_load *load, size_t end, bool *in_last_row, struct error *err)
{
    struct load_tail *tail = &load->tail;
    size_t closed = MIN(tail->split.size_bytes, end), kept = tail->run_count;

    kept -= kept && tail->runs[kept - 1].is_open;
    if (run_start(tail, kept) < closed) {
        while (kept && run_start(tail, kept) - run_start(tail, kept - 1) <=
                           2 * (closed - run_start(tail, kept)))
            kept--;
    }
    tail_drop_runs(tail, kept);
    if (run_start(tail, kept) < closed)
        TRY(add_run(load, closed, in_last_row, err));
    /* A row that may grow is a run of its own, which is cheap to make again. */
    return closed < end || !tail->run_count ? add_run(load, end, in_last_row, err) : 0;
}

static bool runs_agree(const struct load_tail *tail)
{
    const struct tail_run *first = tail->runs;

    for (const struct tail_run *run = first + 1; run < first + tail->run_count; run++) {
        if (!schema_equal(&run->schema, &first->schema))
            return false;
        for (size_t i = 0; i < run->schema.column_count; i++)
            if (run->columns[i].reading != first->columns[i].reading)
                return false;
    }
    return true;
}

static size_t reach_end(const struct text_load *load, enum tail_reach reach)
{
    size_t end = content_size(load);

    return reach == TAIL_ALL ? end : MIN(end, load->tail.split.size_bytes);
}

static bool is_covered(const struct load_tail *tail, size_t end)
{
    return tail->run_count && tail_last_run(tail)->end == end;
}

/* Bounds the work that is lost when an unfinished row goes on, so that it stays linear. */
static bool afford(struct text_load *load, uint64_t size_bytes)
{
    if (load->redone_bytes + size_bytes > REDONE_BYTES + REDONE_FILES * load->size_bytes)
        return false;
    load->redone_bytes += size_bytes;
    return true;
}

bool tail_affords_open_row(struct text_load *load)
{
    const struct load_tail *tail = &load->tail;
    size_t size = tail->bytes.size;

    if (!load->head_window)
        return afford(load, tail_text(tail).size - tail->split.size_bytes);
    return !size || tail->bytes.data[size - 1] == '\n' || afford(load, size);
}

int tail_cover(struct text_load *load, enum tail_reach reach, bool in_one, bool *in_last_row,
               struct error *err)
{
    struct load_tail *tail = &load->tail;
    size_t end = reach_end(load, reach);

    *in_last_row = false;
    if (tail->run_count && !in_one && !is_covered(tail, end))
        TRY(extend_runs(load, end, in_last_row, err));
    if (is_covered(tail, end) && (in_one ? tail->run_count == 1 : runs_agree(tail)) &&
        (tail->runs->bytes == tail->bytes.data || !load_appends(&load->base)))
        return 0;

    /* Half a date makes its column text, and the other half makes it dates again. */
    bool may_change_back = !in_one && tail->run_count && tail_last_run(tail)->is_open;
    if (may_change_back && !afford(load, load->size_bytes)) {
        tail_drop_runs(tail, tail->run_count - 1);
        return 0;
    }
    tail_drop_runs(tail, 0);
    return add_run(load, end, in_last_row, err);
}

bool tail_is_covered(const struct text_load *load, enum tail_reach reach)
{
    return is_covered(&load->tail, reach_end(load, reach));
}

int tail_check(struct text_load *load, enum tail_reach reach, struct error *err)
{
    size_t end = reach_end(load, reach);
    bool in_last_row;

    return is_covered(&load->tail, end) ? 0 : extend_runs(load, end, &in_last_row, err);
}

size_t tail_uncovered_size(const struct load_tail *tail)
{
    return tail_text(tail).size - run_start(tail, tail->run_count);
}

void tail_consume(struct load_tail *tail)
{
    size_t size = tail->start + tail_last_run(tail)->end;

    tail->first_line = tail_last_run(tail)->end_line;
    tail_drop_runs(tail, 0);
    buffer_consume(&tail->bytes, size);
    tail->start = 0;
    tail->split = (struct text_split){ 0 };
}

bool tail_ends_blank(const struct load_tail *tail)
{
    return tail_uncovered_size(tail) > 0;
}
