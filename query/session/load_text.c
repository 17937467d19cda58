/* load_text.c: a text file from its head to its segments. */
#include "query/session/load_text.h"

enum {
    FIRST_HEAD_WINDOW = 4 << 10,
    /* A write is copied and searched for row ends in slices that stay in the cache. */
    SLICE_BYTES = 64 << 10,
    /* A tail that has come this far is given room for a whole piece. */
    SMALL_TAIL_BYTES = 256 << 10,
    /* In a stream, lines are checked as they are written while no more than this is unchecked. */
    CHECKED_BYTES = 32 << 10,
};

static struct text first_bytes(const struct buffer *bytes, size_t size)
{
    return size ? (struct text){ bytes->data, size } : text_empty;
}

static int parse_head(struct text_load *load, struct text text, struct error *err)
{
    struct read_plan plan;

    tail_drop_runs(&load->tail, 0);
    arena_reset(&load->head_arena);
    load->head = (struct text_head){ .is_settled = true };
    TRY(text_make_plan(load, &plan, err));
    TRY(load->reader->read_head(text, &plan, load->base.runtime.isa, &load->head_arena, &load->head,
                                err));
    return text_findings_init(&load->body.findings, &load->head, &load->head_arena, err);
}

/* Reads the head from the first `size` bytes. Until it is settled, all else starts over. */
static int read_head(struct text_load *load, size_t size, struct error *err)
{
    struct load_tail *tail = &load->tail;

    load->head_bytes = 0;
    tail->start = 0;
    TRY(parse_head(load, first_bytes(&tail->bytes, size), err));
    load->head_bytes = size;
    tail->start = load->head.size_bytes;
    tail->first_line = load->head.first_line;
    tail->split = (struct text_split){ 0 };
    if (load->head.is_settled)
        load->head_window = 0;
    return 0;
}

/* Tries windows of fixed sizes, so that the sizes of writes do not matter. */
static int settle_head(struct text_load *load, struct error *err)
{
    while (load->head_window && load->head_window <= load->tail.bytes.size) {
        int rc = read_head(load, load->head_window, err);
        if (load->head.is_settled)
            return rc;
        load->head_window *= 2;
    }
    return 0;
}

int text_keep_head(struct text_load *load, struct error *err)
{
    if (load->base.mode == LOAD_STREAM)
        buffer_append(&load->head_text, load->tail.bytes.data, load->head_bytes);
    load->head_window = 0;
    load->tail.is_first = false;
    return buffer_check(&load->head_text, err);
}

/* Between the commits of a stream, others may widen or replace its table. */
static int refresh(struct text_load *load, struct error *err)
{
    if (!load->is_stale)
        return 0;
    load->is_stale = false;
    TRY(load_retarget(&load->base, err));
    if (load->tail.is_first) {
        load->head_window = FIRST_HEAD_WINDOW;
        load->head_bytes = 0;
        return settle_head(load, err);
    }
    TRY(parse_head(load, first_bytes(&load->head_text, load->head_text.size), err));
    load->head.notes.count = 0;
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
    load->size_bytes += size;
    TRY(settle_head(load, err));
    return load->head_window ? 0 : tail_cut(load, false, err);
}

/* Up to the last line end, of a head that is not settled. */
static size_t whole_lines_size(const struct buffer *bytes)
{
    const char *last = bytes->size ? memrchr(bytes->data, '\n', bytes->size) : NULL;

    return last ? (size_t)(last + 1 - bytes->data) : 0;
}

/* Reads a head that is not settled as if the file ended after `size` bytes. */
static int force_head(struct text_load *load, size_t size, struct error *err)
{
    if (load->head_window && (!size || size != load->head_bytes))
        TRY(read_head(load, size, err));
    return tail_cut(load, true, err);
}

/* So that a bad line fails its own write. With a table to go by, one row settles the head. */
static int check_lines(struct text_load *load, struct error *err)
{
    struct load_tail *tail = &load->tail;

    if (load->body.submitted_count || tail_uncovered_size(tail) > CHECKED_BYTES)
        return 0;
    int rc = force_head(load, tail->bytes.size, err);
    if (rc == -EINVAL && !load->head.has_first_row)
        return 0;
    TRY(rc);
    load->head_window = 0;
    bool lines_are_rows = load->base.kind.format == INPUT_JSON_LINES && !load->head.in_array;
    return tail_check(load, lines_are_rows ? TAIL_ALL : TAIL_WHOLE_ROWS, err);
}

static int text_write(struct load *base, const char *data, size_t size, struct error *err)
{
    struct text_load *load = text_load_of(base);

    TRY(refresh(load, err));
    for (size_t at = 0; at < size; at += SLICE_BYTES) {
        TRY(job_check(base->job, err));
        TRY(take_slice(load, data + at, MIN(size - at, SLICE_BYTES), err));
    }
    TRY(body_wait(load, SIZE_MAX, err));
    if (base->mode == LOAD_STREAM && base->target && size && data[size - 1] == '\n')
        return check_lines(load, err);
    return 0;
}

static int check_end(struct text_load *load, struct error *err)
{
    const struct load_tail *tail = &load->tail;

    if (!load->reader->check_end)
        return 0;
    return load->reader->check_end(&load->head, tail_text(tail), tail_last_run(tail)->end_line,
                                   err);
}

/* Leaves the tail uncovered if there is nothing to seal yet. */
static int cover(struct text_load *load, enum tail_reach reach, bool is_last, bool *unfinished,
                 struct error *err)
{
    const struct buffer *bytes = &load->tail.bytes;
    const struct text_head *head = &load->head;

    int rc = force_head(
        load, reach == TAIL_ALL || !load->head_window ? bytes->size : whole_lines_size(bytes), err);
    if (rc == -EINVAL && load->head_window && !head->is_settled) {
        *unfinished =
            head->may_change || !head->has_first_row || whole_lines_size(bytes) < bytes->size;
        return reach == TAIL_WHOLE_ROWS && !head->has_first_row ? 0 : rc;
    }
    TRY(rc);
    TRY(body_wait(load, 0, err));
    rc = tail_cover(load, reach, is_last || load->base.mode != LOAD_REPLACE, unfinished, err);
    *unfinished |= rc == -EINVAL && load->head_window && head->may_change;
    if (rc || reach == TAIL_WHOLE_ROWS || !tail_is_covered(load, reach))
        return rc;
    *unfinished = true;
    TRY(check_end(load, err));
    if (!tail_last_run(&load->tail)->schema.column_count)
        return error_set(err, -EINVAL, "no object has a key, so there are no columns");
    *unfinished = false;
    return 0;
}

static int text_seal(struct load *base, bool is_last, struct arena *arena,
                     struct table_contents *out, bool *unfinished, struct error *err)
{
    struct text_load *load = text_load_of(base);
    enum tail_reach reach = base->mode == LOAD_STREAM && !is_last ? TAIL_WHOLE_ROWS : TAIL_ALL;

    if (base->mode == LOAD_STREAM && load->is_stale && !load->tail.is_first &&
        !load->tail.bytes.size && !load->head.in_array)
        return 0;
    if (!is_last && reach == TAIL_ALL && !tail_affords_open_row(load))
        return 0;
    TRY(refresh(load, err));
    TRY(cover(load, reach, is_last, unfinished, err));
    if (!load->tail.run_count || !tail_is_covered(load, reach) ||
        !tail_last_run(&load->tail)->schema.column_count)
        return 0;

    const struct tail_run *last = tail_last_run(&load->tail);
    TRY(body_seal(load, &last->findings, &last->schema, err));
    TRY(tail_store_sparse(load, err));
    int rc = text_describe(load, arena, out, err);
    *unfinished = rc == -EINVAL; /* a column that --type names may yet come */
    return rc;
}

static int text_resume(struct load *base, bool has_committed, struct error *err)
{
    struct text_load *load = text_load_of(base);

    if (has_committed) {
        if (load->tail.is_first)
            TRY(text_keep_head(load, err));
        tail_consume(&load->tail);
        body_fini(load);
        body_init(load);
        load->is_stale = true;
    }
    if ((load->is_stale && !load->tail.bytes.size && !load->head.in_array) ||
        !tail_affords_open_row(load))
        return 0;
    TRY(refresh(load, err));
    TRY(force_head(load, load->tail.bytes.size, err));
    TRY(body_wait(load, 0, err));
    TRY(tail_check(load, TAIL_ALL, err));
    return check_end(load, err);
}

static bool text_retry(struct load *base)
{
    struct text_load *load = text_load_of(base);

    load->is_stale = !load->body.submitted_count;
    return load->is_stale;
}

static int text_init(struct load *base, struct error *err)
{
    struct text_load *load = text_load_of(base);
    bool is_json = base->kind.format == INPUT_JSON || base->kind.format == INPUT_JSON_LINES;

    (void)err;
    load->reader = is_json ? &json_text_reader : &csv_text_reader;
    load->head_window = FIRST_HEAD_WINDOW;
    load->tail.is_first = true;
    arena_init(&load->head_arena, base->runtime.budget);
    buffer_init(&load->head_text, base->runtime.budget);
    buffer_init(&load->tail.bytes, base->runtime.budget);
    body_init(load);
    return 0;
}

static void text_fini(struct load *base)
{
    struct text_load *load = text_load_of(base);

    body_fini(load);
    tail_drop_runs(&load->tail, 0);
    buffer_fini(&load->tail.bytes);
    buffer_fini(&load->head_text);
    arena_fini(&load->head_arena);
}

const struct loader text_loader = { .size_bytes = sizeof(struct text_load),
                                    .init = text_init,
                                    .write = text_write,
                                    .seal = text_seal,
                                    .fini = text_fini,
                                    .resume = text_resume,
                                    .retry = text_retry };
