#include "store/format/text_map.h"

#include <inttypes.h>

void text_map_init(struct text_map *map, struct rows *rows, const struct format *format,
                   struct file_part part, const struct runtime *runtime)
{
    *map = (struct text_map){ .rows = rows_ref(rows),
                              .format = format,
                              .part = part,
                              .footer = text_empty,
                              .runtime = *runtime,
                              .layout = { .schema = &rows->schema, .isa = runtime->isa } };
    if (part.is_last && format->footer)
        map->footer = (struct text){ format->footer, strlen(format->footer) };
    buffer_init(&map->header, runtime->budget);
    arena_init(&map->layout.arena, runtime->budget);
}

void text_map_fini(struct text_map *map)
{
    memory_free(map->offsets);
    arena_fini(&map->layout.arena);
    buffer_fini(&map->header);
    rows_unref(map->rows);
}

/* One parallel run of a format's function over all the batches, whose text is not kept. */
struct pass {
    const struct text_map *map;
    struct job *job;
    batch_writer *write;
    uint64_t *sizes; /* of each batch's text, if wanted */
    atomic_size_t next_batch;
    atomic_bool failed;
    struct error *err; /* belongs to whoever sets `failed` */
};

enum { PASS_CLAIM_BATCHES = 16 };

struct pass_worker {
    struct pass *pass;
    struct writer writer;
    size_t batch;
};

static int pass_visit(void *context, const struct batch *batch, struct error *err)
{
    struct pass_worker *worker = context;
    struct pass *pass = worker->pass;
    struct writer *writer = &worker->writer;
    struct buffer *out = writer->out;

    TRY(job_check(pass->job, err));
    out->size = writer->counted_bytes = 0;
    writer->at_first_row = pass->map->part.is_first && worker->batch == 0;
    TRY(pass->write(writer, batch, err));
    if (pass->sizes)
        pass->sizes[worker->batch] = out->size + writer->counted_bytes;
    worker->batch++;
    return buffer_check(out, err);
}

static void pass_work(void *context, unsigned number)
{
    struct pass *pass = context;
    const struct text_map *map = pass->map;
    struct rows *rows = map->rows;
    struct pass_worker worker = { .pass = pass };
    struct buffer text;
    struct error err;

    (void)number;
    buffer_init(&text, map->runtime.budget);
    writer_init(&worker.writer, &map->layout, &text);
    worker.writer.only_measures = true;
    while (!atomic_load(&pass->failed) &&
           (worker.batch = atomic_fetch_add(&pass->next_batch, PASS_CLAIM_BATCHES)) <
               rows->batch_count) {
        size_t count = MIN(rows->batch_count - worker.batch, PASS_CLAIM_BATCHES);
        if (rows->ops->read(rows, worker.batch, count, &map->runtime, pass_visit, &worker, &err) &&
            !atomic_exchange(&pass->failed, true))
            *pass->err = err;
    }
    writer_fini(&worker.writer);
    buffer_fini(&text);
}

static int pass_run(const struct text_map *map, struct job *job, batch_writer *write,
                    uint64_t *sizes, struct error *err)
{
    struct pass pass = { .map = map, .job = job, .write = write, .sizes = sizes, .err = err };
    size_t claims = divide_up(map->rows->batch_count, PASS_CLAIM_BATCHES);

    pool_run(map->runtime.pool, MIN(map->runtime.threads, claims), pass_work, &pass);
    return atomic_load(&pass.failed) ? error_code(err->code) : 0;
}

static int survey(struct text_map *map, struct job *job, struct error *err)
{
    struct layout *layout = &map->layout;

    layout->widths = ARENA_NEW(&layout->arena, atomic_size_t, layout->schema->column_count);
    return layout->widths ? pass_run(map, job, map->format->survey, NULL, err) : error_memory(err);
}

/* Settles the layout and writes the header, once. */
static int lay_out(struct text_map *map, struct job *job, struct error *err)
{
    const struct format *format = map->format;
    struct writer writer;

    if (map->is_laid_out)
        return 0;
    arena_reset(&map->layout.arena);
    buffer_fini(&map->header);
    if (format->survey)
        TRY(survey(map, job, err));

    writer_init(&writer, &map->layout, &map->header);
    int rc = format->write_header ? format->write_header(&writer, &map->layout, err) : 0;
    writer_fini(&writer);
    TRY(rc);
    TRY(buffer_check(&map->header, err));
    if (!map->part.is_first)
        map->header.size = 0;
    map->is_laid_out = true;
    return 0;
}

static int fill_offsets(const struct text_map *map, struct job *job, uint64_t *offsets,
                        struct error *err)
{
    struct rows *rows = map->rows;
    bool stored = map->format->has_stored_sizes;

    TRY(stored ? rows->ops->csv_sizes(rows, offsets + 1, err)
               : pass_run(map, job, map->format->write_batch, offsets + 1, err));
    offsets[0] = map->header.size;
    for (size_t i = 0; i < rows->batch_count; i++)
        offsets[i + 1] += offsets[i];
    if (stored && offsets[rows->batch_count] - offsets[0] != rows->csv_bytes)
        return error_set(err, -EIO, "the recorded sizes of the rows do not add up to their total");
    return 0;
}

int text_map_build(struct text_map *map, struct job *job, struct error *err)
{
    if (map->offsets)
        return 0;
    TRY(lay_out(map, job, err));

    uint64_t *offsets =
        memory_alloc(map->runtime.budget, (map->rows->batch_count + 1) * sizeof *offsets);
    int rc = offsets ? fill_offsets(map, job, offsets, err) : error_memory(err);
    if (rc)
        memory_free(offsets);
    else
        map->offsets = offsets;
    return rc;
}

int text_map_size(struct text_map *map, struct job *job, uint64_t *size_bytes, struct error *err)
{
    if (map->format->has_stored_sizes) {
        TRY(lay_out(map, job, err));
        *size_bytes = map->header.size + map->rows->csv_bytes;
    } else {
        TRY(text_map_build(map, job, err));
        *size_bytes = map->offsets[map->rows->batch_count] + map->footer.size;
    }
    return 0;
}

size_t text_map_find(const struct text_map *map, uint64_t offset)
{
    size_t low = 0, high = map->rows->batch_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (map->offsets[middle + 1] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct checked_writer {
    const struct text_map *map;
    struct job *job;
    struct writer writer;
    size_t batch;
};

static int write_checked(void *context, const struct batch *batch, struct error *err)
{
    struct checked_writer *checked = context;
    const uint64_t *offset = &checked->map->offsets[checked->batch++];
    struct buffer *out = checked->writer.out;
    size_t start = out->size;

    TRY(job_check(checked->job, err));
    checked->writer.at_first_row = checked->map->part.is_first && offset == checked->map->offsets;
    TRY(checked->map->format->write_batch(&checked->writer, batch, err));
    TRY(buffer_check(out, err));
    if (out->size - start != offset[1] - offset[0])
        return error_set(
            err, -EIO, "the rows at byte %" PRIu64 " take %zu bytes, but %" PRIu64 " were recorded",
            offset[0], out->size - start, offset[1] - offset[0]);
    return 0;
}

int text_map_write(const struct text_map *map, size_t first, size_t end, struct job *job,
                   struct buffer *out, struct error *err)
{
    struct checked_writer checked = { .map = map, .job = job, .batch = first };

    out->size = 0;
    if (!buffer_reserve(out, map->offsets[end] - map->offsets[first]))
        return error_memory(err);
    writer_init(&checked.writer, &map->layout, out);
    int rc = map->rows->ops->read(map->rows, first, end - first, &map->runtime, write_checked,
                                  &checked, err);
    writer_fini(&checked.writer);
    assert(rc || checked.batch == end);
    return rc;
}
