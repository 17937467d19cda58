#include "fs/tree/stream.h"

/* The first part is whatever is ready, so that it comes at once. Later ones grow until there is
 * work for every thread. */
enum { FETCH_FIRST_BYTES = 1, FETCH_SECOND_BYTES = 64 << 10, FETCH_GROWTH = 4 };
enum { FETCH_MAX_BYTES = 8 << 20, FETCH_MAX_SHARE_OF_MEMORY = 16 };

size_t stream_pace(size_t *next_bytes, struct budget *budget)
{
    size_t size_bytes = MIN(*next_bytes, budget_limit(budget) / FETCH_MAX_SHARE_OF_MEMORY);

    *next_bytes = MIN(MAX(size_bytes * FETCH_GROWTH, FETCH_SECOND_BYTES), FETCH_MAX_BYTES);
    return size_bytes;
}

void stream_init(struct stream *stream, struct engine *engine, struct stream_source source,
                 const struct format *format)
{
    /* Columns line up only within a part. */
    bool is_aligned = format == format_find("txt");

    *stream = (struct stream){ .engine = engine,
                               .format = format,
                               .source = source,
                               .fetch_bytes = is_aligned ? FETCH_MAX_BYTES : FETCH_FIRST_BYTES };
}

static void drop_part(struct stream *stream)
{
    if (stream->part)
        rendering_destroy(stream->part);
    stream->part = NULL;
    stream->offset = 0;
}

void stream_fini(struct stream *stream)
{
    drop_part(stream);
    if (stream->source.query)
        stream->engine->ops->query_close(stream->source.query);
    if (stream->source.rows)
        rows_unref(stream->source.rows);
    stream->source = (struct stream_source){ 0 };
}

/* Unless sizes are stored, no byte of a part comes before all of it is measured. */
static int take_rows(struct stream *stream, size_t size_bytes, struct budget *budget,
                     struct rows **out, struct error *err)
{
    struct rows *rows = stream->source.rows;
    size_t rest = rows->batch_count - stream->next_batch;

    if (format_has_stored_sizes(stream->format) || size_bytes == FETCH_ALL) {
        *out = rows_ref(rows);
        stream->is_last_part = true;
        return 0;
    }
    size_t count = MIN(rest, divide_up(size_bytes, FETCH_SECOND_BYTES));
    struct rows_window window = { ALL_COLUMNS, stream->next_batch, count };
    stream->next_batch += count;
    stream->is_last_part = count == rest;
    return rows_open_window(rows, window, budget, out, err);
}

static int fetch_rows(struct stream *stream, const struct engine_status *status, struct job *job,
                      struct rows **out, struct error *err)
{
    size_t size_bytes = stream_pace(&stream->fetch_bytes, status->runtime.budget);

    if (format_is_spooled(stream->format))
        size_bytes = FETCH_ALL;
    if (stream->source.rows)
        return take_rows(stream, size_bytes, status->runtime.budget, out, err);
    return stream->engine->ops->query_fetch(stream->source.query, size_bytes, job, out,
                                            &stream->is_last_part, err);
}

static int next_part(struct stream *stream, struct job *job, struct error *err)
{
    struct engine_status status;
    struct rows *rows;
    int rc = 0;

    drop_part(stream);
    stream->engine->ops->status(stream->engine, &status);
    TRY(fetch_rows(stream, &status, job, &rows, err));
    if (rows->batch_count || stream->is_last_part) {
        struct file_part part = { !stream->has_begun, stream->is_last_part };
        rc = rendering_create(rows, stream->format, part, &status.runtime, &stream->part, err);
        stream->has_begun = true;
        stream->row_count += rows->row_count;
    }
    rows_unref(rows);
    if (rc || !stream->part)
        return rc;

    uint64_t size_bytes;
    return rendering_size(stream->part, job, &size_bytes, err); /* where the job can stop it */
}

int stream_peek(struct stream *stream, size_t size, struct job *job, struct text *out,
                struct error *err)
{
    for (*out = text_empty;;) {
        if (stream->part)
            TRY(rendering_read(stream->part, stream->offset, size, out, err));
        if (out->size || stream->is_last_part)
            return 0;
        TRY(next_part(stream, job, err));
    }
}

void stream_advance(struct stream *stream, size_t size)
{
    stream->offset += size;
}
