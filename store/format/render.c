/* A rendering keeps the text of a few spans of batches, or else a spool.
 *
 * R1. Spans never overlap. One that is busy belongs to its task, but for `first`, `end` and
 *     `last_read`, which the task does not change.
 * R2. A read renders only the batches that it touches. Rendering ahead goes no further than the
 *     reader has come in order or from the start, so a jump wastes no more work than was useful.
 * R3. A span that failed ahead of the reader is forgotten. The read that needs those rows tries
 *     again, so only that read fails.
 */
#include "store/format/render.h"

#include "store/format/text_map.h"

enum {
    SPAN_COUNT = 8,
    SPAN_BYTES = 1 << 20,        /* a span ends with the batch that reaches this size */
    AHEAD_MIN_BYTES = 256 << 10, /* less is not worth a hand-off */
    AHEAD_MAX_BYTES = 4 << 20,
};

enum span_state { SPAN_EMPTY, SPAN_BUSY, SPAN_READY };

struct span {
    struct task task;
    struct rendering *rendering;
    _Atomic enum span_state state;
    size_t first, end;  /* batches */
    uint64_t last_read; /* the number of the last read that wanted it */
    struct buffer text;
};

struct rendering {
    struct text_map map;
    struct spool spool; /* empty until it is whole */
    struct span spans[SPAN_COUNT];
    struct task_group tasks;
    struct job job;       /* cancelled to end the tasks early */
    struct buffer joined; /* the last read, if it had several pieces */
    uint64_t read_count;
    uint64_t run_start, run_end; /* the bytes last read in order */
};

#define SPAN_FOR_EACH(each, rendering)                                                             \
    for (struct span *each = (rendering)->spans; each < (rendering)->spans + SPAN_COUNT; each++)

static void render_span(struct task *task)
{
    struct span *span = CONTAINER_OF(task, struct span, task);
    struct rendering *rendering = span->rendering;
    struct error ignored;

    int rc = text_map_write(&rendering->map, span->first, span->end, &rendering->job, &span->text,
                            &ignored);
    if (rc)
        buffer_fini(&span->text);
    span->state = rc ? SPAN_EMPTY : SPAN_READY;
}

int rendering_create(struct rows *rows, const struct format *format, struct file_part part,
                     const struct runtime *runtime, struct rendering **out, struct error *err)
{
    struct rendering *rendering = memory_zalloc(runtime->budget, sizeof *rendering);
    if (!rendering)
        return error_memory(err);

    text_map_init(&rendering->map, rows, format, part, runtime);
    spool_init(&rendering->spool, runtime->vfs, runtime->budget);
    buffer_init(&rendering->joined, runtime->budget);
    SPAN_FOR_EACH (span, rendering) {
        span->task.run = render_span;
        span->rendering = rendering;
        buffer_init(&span->text, runtime->budget);
    }
    *out = rendering;
    return 0;
}

void rendering_rest(struct rendering *rendering)
{
    rendering->job.cancelled = true;
    pool_wait(rendering->map.runtime.pool, &rendering->tasks, 0);
    rendering->job.cancelled = false;
    SPAN_FOR_EACH (span, rendering) {
        buffer_fini(&span->text);
        span->state = SPAN_EMPTY;
    }
    buffer_fini(&rendering->joined);
}

void rendering_destroy(struct rendering *rendering)
{
    if (!rendering)
        return;

    rendering_rest(rendering);
    spool_fini(&rendering->spool);
    text_map_fini(&rendering->map);
    memory_free(rendering);
}

static int fill_spool(struct rendering *rendering, struct job *job, struct error *err)
{
    const struct text_map *map = &rendering->map;

    if (spool_size(&rendering->spool))
        return 0;
    int rc = map->format->write_file(map->rows, &map->runtime, job, &rendering->spool, err);
    if (rc)
        spool_fini(&rendering->spool);
    return rc;
}

int rendering_size(struct rendering *rendering, struct job *job, uint64_t *size_bytes,
                   struct error *err)
{
    if (!format_is_spooled(rendering->map.format))
        return text_map_size(&rendering->map, job, size_bytes, err);
    TRY(fill_spool(rendering, job, err));
    *size_bytes = spool_size(&rendering->spool);
    return 0;
}

static int read_spool(struct rendering *rendering, uint64_t offset, size_t size, struct text *out,
                      struct error *err)
{
    TRY(fill_spool(rendering, &rendering->job, err));
    uint64_t file_size = spool_size(&rendering->spool);
    offset = MIN(offset, file_size);
    size = MIN(size, file_size - offset);

    char *data = buffer_reserve(&rendering->joined, size);
    if (!data) {
        buffer_fini(&rendering->joined);
        return error_memory(err);
    }
    *out = (struct text){ data, size };
    return spool_read(&rendering->spool, data, size, offset, err);
}

static struct span *find_span(struct rendering *rendering, size_t batch)
{
    SPAN_FOR_EACH (span, rendering)
        if (span->state != SPAN_EMPTY && span->first <= batch && batch < span->end)
            return span;
    return NULL;
}

/* An empty span, else the ready one that was wanted longest ago, else NULL. */
static struct span *spare_span(struct rendering *rendering)
{
    struct span *oldest = NULL;

    SPAN_FOR_EACH (span, rendering) {
        enum span_state state = span->state;
        if (state == SPAN_EMPTY)
            return span;
        if (state == SPAN_READY && (!oldest || span->last_read < oldest->last_read))
            oldest = span;
    }
    return oldest;
}

/* Gives `span` the batches from `first` to the one with the byte before `end_offset`, or fewer. */
static void assign_span(struct rendering *rendering, struct span *span, size_t first,
                        uint64_t end_offset)
{
    const struct text_map *map = &rendering->map;
    uint64_t last_byte = MIN(end_offset, map->offsets[first] + SPAN_BYTES) - 1;

    span->state = SPAN_EMPTY;
    span->first = first;
    span->end = MIN(text_map_find(map, last_byte) + 1, map->rows->batch_count);
    SPAN_FOR_EACH (other, rendering)
        if (other->state != SPAN_EMPTY && other->first > first)
            span->end = MIN(span->end, other->first);
}

/* Helps with this rendering's tasks until at least one ends, if any is busy. */
static void await_task(struct rendering *rendering)
{
    size_t busy = 0;

    SPAN_FOR_EACH (span, rendering)
        busy += span->state == SPAN_BUSY;
    if (busy)
        pool_wait(rendering->map.runtime.pool, &rendering->tasks, busy - 1);
}

/* A ready span with the byte at `offset`. A new one goes no further than `end` needs. */
static int fetch_span(struct rendering *rendering, uint64_t offset, uint64_t end, struct span **out,
                      struct error *err)
{
    size_t batch = text_map_find(&rendering->map, offset);
    struct span *span;

    while ((span = find_span(rendering, batch)) ? span->state != SPAN_READY
                                                : !(span = spare_span(rendering)))
        await_task(rendering);

    if (span->state == SPAN_EMPTY || batch < span->first || batch >= span->end) {
        assign_span(rendering, span, batch, end);
        TRY(text_map_write(&rendering->map, span->first, span->end, &rendering->job, &span->text,
                           err));
        span->state = SPAN_READY;
    }
    span->last_read = rendering->read_count;
    *out = span;
    return 0;
}

/* The bytes from `offset` to `end`, or as many of them as lie together. */
static int fetch_piece(struct rendering *rendering, uint64_t offset, uint64_t end, struct text *out,
                       struct error *err)
{
    const struct text_map *map = &rendering->map;
    const struct buffer *text = &map->header;
    uint64_t start = 0, footer_start = map->offsets[map->rows->batch_count];

    if (offset >= footer_start) {
        *out = (struct text){ map->footer.data + (offset - footer_start), end - offset };
        return 0;
    }
    if (offset >= text->size) {
        struct span *span;
        TRY(fetch_span(rendering, offset, end, &span, err));
        text = &span->text;
        start = map->offsets[span->first];
    }
    *out = (struct text){ text->data + (offset - start), MIN(end, start + text->size) - offset };
    return 0;
}

/* Gives the range in `*out`, or if `rest` is not NULL perhaps its end in that. */
static int fetch_range(struct rendering *rendering, uint64_t offset, uint64_t end, struct text *out,
                       struct text *rest, struct error *err)
{
    struct buffer *joined = &rendering->joined;
    size_t size = end - offset;

    TRY(fetch_piece(rendering, offset, end, out, err));
    if (out->size == size)
        return 0;
    if (rest) {
        struct text second;
        TRY(fetch_piece(rendering, offset + out->size, end, &second, err));
        /* If all other spans were busy, the second piece has taken the place of the first. */
        if (out->size + second.size == size &&
            find_span(rendering, text_map_find(&rendering->map, offset))) {
            *rest = second;
            return 0;
        }
        return fetch_range(rendering, offset, end, out, NULL, err);
    }

    joined->size = 0;
    if (!buffer_reserve(joined, size))
        return error_memory(err);
    for (;;) {
        buffer_append(joined, out->data, out->size);
        if (joined->size == size)
            break;
        TRY(fetch_piece(rendering, offset + joined->size, end, out, err));
    }
    *out = (struct text){ joined->data, size };
    return 0;
}

/* Empties the spans that a reader in order has passed, so that their warm buffers are used next. */
static void retire_spans(struct rendering *rendering, uint64_t offset)
{
    SPAN_FOR_EACH (span, rendering) {
        uint64_t span_end = rendering->map.offsets[span->end];
        if (span->state == SPAN_READY && span_end > rendering->run_start && span_end <= offset)
            span->state = SPAN_EMPTY;
    }
}

static void render_ahead(struct rendering *rendering)
{
    const struct text_map *map = &rendering->map;
    uint64_t distance = MIN(rendering->run_end - rendering->run_start, AHEAD_MAX_BYTES);
    size_t batch = text_map_find(map, rendering->run_end);

    if (distance < AHEAD_MIN_BYTES)
        return;
    while (batch < map->rows->batch_count && map->offsets[batch] < rendering->run_end + distance) {
        struct span *span = find_span(rendering, batch);
        if (!span) {
            span = spare_span(rendering);
            if (!span || (span->state == SPAN_READY && span->last_read == rendering->read_count))
                return;
            assign_span(rendering, span, batch, map->offsets[batch] + distance);
            span->state = SPAN_BUSY;
            pool_submit(map->runtime.pool, &rendering->tasks, &span->task);
        }
        span->last_read = rendering->read_count;
        batch = span->end;
    }
}

static int read_bytes(struct rendering *rendering, uint64_t offset, size_t size, struct text *out,
                      struct text *rest, struct error *err)
{
    const struct text_map *map = &rendering->map;

    if (format_is_spooled(map->format))
        return read_spool(rendering, offset, size, out, err);
    TRY(text_map_build(&rendering->map, &rendering->job, err));
    uint64_t file_size = map->offsets[map->rows->batch_count] + map->footer.size;
    if (offset >= file_size || size == 0) {
        *out = text_empty;
        return 0;
    }
    uint64_t end = offset + MIN(size, file_size - offset);
    bool in_order = offset == rendering->run_end && offset > 0;

    rendering->read_count++;
    if (!in_order)
        rendering->run_start = offset;
    retire_spans(rendering, offset);
    if (offset == 0) {
        rendering->run_end = end;
        render_ahead(rendering);
    }
    int rc = fetch_range(rendering, offset, end, out, rest, err);
    if (rc == -ENOMEM) {
        /* What was kept or rendered ahead must not be the reason. */
        rendering_rest(rendering);
        rendering->run_start = offset;
        in_order = false;
        rc = fetch_range(rendering, offset, end, out, rest, err);
    }
    if (rc) {
        rendering_rest(rendering);
        return rc;
    }
    rendering->run_end = end;
    if (in_order)
        render_ahead(rendering);
    return 0;
}

int rendering_read(struct rendering *rendering, uint64_t offset, size_t size, struct text *out,
                   struct error *err)
{
    return read_bytes(rendering, offset, size, out, NULL, err);
}

int rendering_read_parts(struct rendering *rendering, uint64_t offset, size_t size,
                         struct text out[static 2], struct error *err)
{
    out[1] = text_empty;
    return read_bytes(rendering, offset, size, &out[0], &out[1], err);
}
