/* load_tail.c: the bytes of a load that do not yet fill a row group.
 *
 * A checkpoint makes a run of the new bytes, and takes in the runs before it that are not much
 * longer. So however many checkpoints there are, a byte is read a logarithmic number of times.
 */
#include "query/session/load_text.h"

enum {
    /* Blank lines that run on for longer are not taken for the end of the file. */
    LAST_BLANKS_MAX_BYTES = 1 << 20,
    /* A smaller run is not worth waking another thread for. */
    SHARED_RUN_BYTES = 256 << 10,
};

static struct text tail_text(const struct load_tail *tail)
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

    if (load->head.declared || !load->head.dialect.keeps_empty_rows)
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

static bool is_ready(const struct text_load *load)
{
    const struct csv_split *split = &load->tail.split;
    size_t size = tail_text(&load->tail).size;

    if (load->head_window || !split->row_count ||
        (split->row_count < load->piece_rows && size < load->base.piece_bytes))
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
    int rc = tail_cover(load, true, &in_last_row, err);
    return rc ? rc : error_set(err, -EINVAL, "a line of spaces is longer than a row may be");
}

int tail_cut(struct text_load *load, struct error *err)
{
    struct load_tail *tail = &load->tail;

    for (;;) {
        struct text text = tail_text(tail);
        csv_scan_kernels_for(load->base.runtime.isa)
            ->split(text, load->head.dialect.separator, load->piece_rows, &tail->split);
        if (!is_ready(load))
            return text.size - tail->split.size_bytes > CSV_MAX_ROW_BYTES + strlen("\r\n")
                       ? refuse_long_row(load, err)
                       : 0;

        struct csv_span span = { { text.data, tail->split.size_bytes },
                                 tail->first_line,
                                 tail->split.row_count };
        tail_drop_runs(tail, 0);
        TRY(body_submit(load, &tail->bytes, span, err));
        tail->start = 0;
        tail->first_line += tail->split.line_count;
        tail->split = (struct csv_split){ 0 };
        /* While this thread works on one piece, the others need one each and one to follow. */
        TRY(body_wait(load, load->base.width > 1 ? load->base.width + 1 : 0, err));
    }
}

void tail_drop_runs(struct load_tail *tail, size_t kept_count)
{
    while (tail->run_count > kept_count) {
        struct tail_run *run = &tail->runs[--tail->run_count];
        segment_unref(run->segment);
        arena_fini(&run->arena);
    }
}

static size_t run_start(const struct load_tail *tail, size_t index)
{
    return index ? tail->runs[index - 1].end : 0;
}

struct run_writing {
    struct segment_writer *writer;
    const struct csv_piece *piece;
};

static int put_column(struct load *base, void *context, size_t column, struct workspace *workspace,
                      struct error *err)
{
    struct text_load *load = text_load_of(base);
    const struct run_writing *writing = context;
    const struct csv_chunk *chunk = &writing->piece->chunks[column];

    return segment_writer_put(writing->writer, 0, column, chunk->type, &chunk->values,
                              writing->piece->row_count, load->base.runtime.isa,
                              &workspace->scratch, err);
}

static int write_run(struct text_load *load, struct tail_run *run, const struct csv_piece *piece,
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

static int fill_run(struct text_load *load, struct tail_run *run, const struct csv_span *span,
                    struct arena *arena, struct csv_piece *piece, struct error *err)
{
    const struct csv_head *head = &load->head;
    const struct csv_findings *known =
        run == load->tail.runs ? &load->body.findings : &run[-1].findings;

    TRY(csv_piece_read(head, span, known, load->base.runtime.isa, arena, piece, err));
    TRY(csv_findings_copy(head, known, &run->arena, &run->findings, err));
    csv_findings_add(&run->findings, piece);
    TRY(csv_findings_schema(head, &run->findings, &run->arena, &run->schema, err));
    if (!(run->rounded = ARENA_NEW(&run->arena, bool, piece->column_count)))
        return error_memory(err);
    for (size_t i = 0; i < piece->column_count; i++)
        run->rounded[i] = piece->chunks[i].rounded;
    if (!piece->row_count)
        return 0;
    return write_run(load, run, piece, span->text.size < SHARED_RUN_BYTES ? 1 : load->base.width,
                     err);
}

/* Adds a run up to `end`. Leaves in `*line` that of the bad row, if there is one. */
static int add_run(struct text_load *load, size_t end, uint64_t *line, struct error *err)
{
    struct load_tail *tail = &load->tail;
    size_t index = tail->run_count, start = run_start(tail, index);
    struct csv_span span = { { tail_text(tail).data + start, end - start },
                             index ? tail->runs[index - 1].end_line : tail->first_line,
                             MIN(tail->split.row_count + 1, end - start) };
    struct workspace *workspace;

    assert(index < TAIL_MAX_RUNS);
    TRY(workspace_take(&load->base, &workspace, err));
    struct tail_run *run = &tail->runs[tail->run_count++];
    struct csv_piece piece = { 0 };
    *run = (struct tail_run){ .end = end, .is_open = end > tail->split.size_bytes };
    arena_init(&run->arena, load->base.runtime.budget);
    int rc = fill_run(load, run, &span, &workspace->arena, &piece, err);
    *line = run->end_line = piece.end_line;
    csv_piece_fini(&piece);
    workspace_return(&load->base, workspace);
    if (rc)
        tail_drop_runs(tail, index);
    return rc;
}

/* Covers what has come since the last run. */
static int extend_runs(struct text_load *load, size_t end, uint64_t *line, struct error *err)
{
    struct load_tail *tail = &load->tail;
    size_t closed = MIN(tail->split.size_bytes, end), kept = tail->run_count;

    kept -= tail->runs[kept - 1].is_open;
    if (run_start(tail, kept) < closed) {
        while (kept && run_start(tail, kept) - run_start(tail, kept - 1) <=
                           2 * (closed - run_start(tail, kept)))
            kept--;
    }
    tail_drop_runs(tail, kept);
    if (run_start(tail, kept) < closed)
        TRY(add_run(load, closed, line, err));
    /* A row that may grow is a run of its own, which is cheap to make again. */
    return closed < end ? add_run(load, end, line, err) : 0;
}

static bool runs_agree(const struct load_tail *tail)
{
    for (size_t i = 1; i < tail->run_count; i++)
        if (!schema_equal(&tail->runs[i].schema, &tail->runs[0].schema))
            return false;
    return true;
}

int tail_cover(struct text_load *load, bool in_one, bool *in_last_row, struct error *err)
{
    struct load_tail *tail = &load->tail;
    size_t end = content_size(load);
    uint64_t line = 0;
    int rc = 0;

    if (tail->run_count && !in_one && tail->runs[tail->run_count - 1].end != end)
        rc = extend_runs(load, end, &line, err);
    bool is_covered = tail->run_count && tail->runs[tail->run_count - 1].end == end &&
                      (in_one ? tail->run_count == 1 : runs_agree(tail));
    if (!rc && !is_covered) {
        tail_drop_runs(tail, 0);
        rc = add_run(load, end, &line, err);
    }
    *in_last_row = rc == -EINVAL && line >= tail->first_line + tail->split.line_count;
    return rc;
}

bool tail_ends_blank(const struct load_tail *tail)
{
    return run_start(tail, tail->run_count) < tail_text(tail).size;
}
