/* stream.h: the text of a query's rows as they are produced, in constant memory.
 *
 * It knows nothing of the tree. One thread at a time uses a stream.
 */
#pragma once

#include "query/engine.h"
#include "store/format/render.h"

/* One of the two. */
struct stream_source {
    struct query *query;
    struct rows *rows;
};

struct stream {
    struct engine *engine;
    const struct format *format;
    struct stream_source source;
    struct rendering *part; /* of the rows last fetched */
    uint64_t offset;        /* in that part */
    size_t fetch_bytes;
    size_t next_batch;  /* of source.rows */
    uint64_t row_count; /* so far */
    bool has_begun, is_last_part;
};

/* How much of a query to fetch now. Leaves in `*next_bytes` what to ask for the next time. */
size_t stream_pace(size_t *next_bytes, struct budget *budget);

/* Takes over the source. */
void stream_init(struct stream *stream, struct engine *engine, struct stream_source source,
                 const struct format *format);
void stream_fini(struct stream *stream);

/* Gives at most `size` of the next bytes, borrowed until the next call, and none only at the end.
 * After a failure the stream can only be ended. */
int stream_peek(struct stream *stream, size_t size, struct job *job, struct text *out,
                struct error *err) MUST_CHECK;
/* Passes over bytes that have reached the reader. */
void stream_advance(struct stream *stream, size_t size);
