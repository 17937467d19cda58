/* Each worker stages rows in a relation until it has about a batch for each part, and then writes
 * each part's. So the batches stay long, however many parts there are. */
#include "query/exec/stash.h"

#include <stdlib.h>

#include "query/exec/relation.h"
#include "query/exec/spill.h"
#include "store/vector/mask_kernels.h"

enum { STAGE_ROWS = 29 * BATCH_ROWS, STAGE_MIN_BYTES = 64 << 10, STAGE_MAX_BYTES = 8 << 20 };
/* The workers' stages together take this part of the free memory. */
enum { STAGE_SHARE = 16 };
enum { MORSEL_MAX_ROWS = 32 * BATCH_ROWS, MORSELS_PER_THREAD = 8 };

struct stage {
    struct relation rows; /* zeroed while it has none */
    struct buffer parts;  /* a byte for each of them */
    struct batch_place place;
    size_t last_morsel;
    struct buffer written; /* of stash_batch */
    struct arena scratch;
};

struct stasher {
    struct sink sink;
    struct stash *stash;
    struct router *router;
    size_t stage_bytes;
    struct stage *stages; /* for each worker */
};

static int write_batch(struct stasher *s, struct stage *stage, size_t part, const uint32_t *rows,
                       size_t count, struct error *err)
{
    const struct relation *relation = &stage->rows;
    struct stash_batch written = { stage->place, part, count };

    arena_reset(&stage->scratch);
    struct vector *columns = ARENA_NEW(&stage->scratch, struct vector, relation->column_count);
    if (!columns)
        return error_memory(err);
    for (size_t i = 0; i < relation->column_count; i++)
        TRY(relation_read(relation, i, 0, rows, count, &stage->scratch, &columns[i], err));
    TRY(spill_file_write(&s->stash->file,
                         &(struct batch){ count, NULL, relation->column_count, columns },
                         relation->runtime->isa, &stage->scratch, &written.spilled, err));
    stage->place.turn++;
    buffer_append(&stage->written, &written, sizeof written);
    return buffer_check(&stage->written, err);
}

static int write_stage(struct stasher *s, struct stage *stage, struct worker *worker)
{
    const uint8_t *parts = (const uint8_t *)stage->parts.data;
    size_t row_count = stage->parts.size, ends[STASH_MAX_PARTS + 1] = { 0 };
    size_t least_batches = spill_is_forced(worker->execution) ? 2 : 1;
    if (!row_count)
        return 0;

    TRY(relation_finish(&stage->rows, worker->execution->job, &worker->err));
    uint32_t *rows = arena_alloc(&stage->rows.arena, row_count * sizeof *rows);
    if (!rows)
        return error_memory(&worker->err);
    for (size_t row = 0; row < row_count; row++)
        ends[parts[row] + 1]++;
    for (size_t part = 1; part < STASH_MAX_PARTS; part++)
        ends[part] += ends[part - 1];
    for (size_t row = 0; row < row_count; row++)
        rows[ends[parts[row]]++] = row;

    for (size_t part = 0, first = 0; part < STASH_MAX_PARTS; first = ends[part++]) {
        size_t count = ends[part] - first;
        size_t step = divide_up(count, MAX(divide_up(count, BATCH_ROWS), least_batches));
        for (; first < ends[part]; first += step)
            TRY(write_batch(s, stage, part, rows + first, MIN(step, ends[part] - first),
                            &worker->err));
    }
    relation_fini(&stage->rows);
    stage->parts.size = 0;
    return 0;
}

static int push(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    struct stasher *s = CONTAINER_OF(sink, struct stasher, sink);
    const struct runtime *runtime = &worker->execution->runtime;
    struct stage *stage = &s->stages[worker->index];
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    uint8_t parts[BATCH_ROWS] = { 0 };
    uint64_t live[MASK_WORDS];

    /* Another worker's rows may belong between those that are staged and these. */
    if ((!s->router || s->router->keeps_order) && worker->place.morsel > stage->last_morsel + 1)
        TRY(write_stage(s, stage, worker));
    if (!stage->parts.size) {
        stage->place.morsel = worker->place.morsel;
        TRY(relation_init(&stage->rows, batch->column_count, runtime, &worker->err));
    }
    stage->last_morsel = worker->place.morsel;

    batch_live(batch, live);
    size_t count = mask_rows(runtime->isa, live, 0, rows);
    if (s->router)
        TRY(s->router->route(s->router, worker, batch, rows, count, parts));
    buffer_append(&stage->parts, parts, count);
    TRY(buffer_check(&stage->parts, &worker->err));
    TRY(relation_add(&stage->rows, worker, batch));
    bool is_full = stage->parts.size >= STAGE_ROWS ||
                   relation_added_bytes(&stage->rows, worker) >= s->stage_bytes;
    return is_full ? write_stage(s, stage, worker) : 0;
}

static int write_last(void *context, struct worker *worker)
{
    struct stasher *s = context;

    return write_stage(s, &s->stages[worker->morsel], worker);
}

static int compare_batches(const void *left, const void *right)
{
    const struct stash_batch *a = left, *b = right;

    return a->part != b->part ? (int)a->part - (int)b->part : batch_place_compare(a, b);
}

static int list_batches(struct stasher *s, const struct runtime *runtime, struct error *err)
{
    struct stash *stash = s->stash;
    size_t size = 0;

    for (unsigned i = 0; i < runtime->threads; i++)
        size += s->stages[i].written.size;
    char *next = memory_alloc(runtime->budget, size);
    if (!(stash->batches = (struct stash_batch *)next))
        return error_memory(err);
    for (unsigned i = 0; i < runtime->threads; i++)
        if (s->stages[i].written.size)
            next = mempcpy(next, s->stages[i].written.data, s->stages[i].written.size);

    size_t count = size / sizeof *stash->batches;
    qsort(stash->batches, count, sizeof *stash->batches, compare_batches);
    for (size_t i = 0; i < count; i++)
        stash->part_starts[stash->batches[i].part + 1]++;
    for (size_t part = 0; part < STASH_MAX_PARTS; part++)
        stash->part_starts[part + 1] += stash->part_starts[part];
    return 0;
}

static int fill(struct stasher *s, struct execution *execution, const struct plan *plan,
                struct error *err)
{
    const struct runtime *runtime = &execution->runtime;
    struct pipeline *pipeline;

    TRY(pipeline_create(execution, plan, false, &pipeline, err));
    s->stage_bytes = budget_room(runtime->budget) / STAGE_SHARE / runtime->threads;
    s->stage_bytes = MIN(MAX(s->stage_bytes, STAGE_MIN_BYTES), STAGE_MAX_BYTES);
    int rc = pipeline_run(pipeline, &s->sink, err);
    pipeline_destroy(pipeline);
    TRY(rc);
    TRY(pipeline_for_each(execution, runtime->threads, write_last, s, err));
    return list_batches(s, runtime, err);
}

int stash_create(struct execution *execution, const struct plan *plan, struct router *router,
                 struct stash **out, struct error *err)
{
    const struct runtime *runtime = &execution->runtime;
    struct stasher s = { { push }, .router = router };

    if (!(s.stages = ARENA_NEW(&execution->arena, struct stage, runtime->threads)) ||
        !(s.stash = memory_zalloc(runtime->budget, sizeof *s.stash)))
        return error_memory(err);
    spill_file_init(&s.stash->file, runtime->vfs);
    for (struct stage *stage = s.stages; stage < s.stages + runtime->threads; stage++) {
        buffer_init(&stage->parts, runtime->budget);
        buffer_init(&stage->written, runtime->budget);
        arena_init(&stage->scratch, runtime->budget);
    }
    int rc = fill(&s, execution, plan, err);
    for (struct stage *stage = s.stages; stage < s.stages + runtime->threads; stage++) {
        relation_fini(&stage->rows);
        buffer_fini(&stage->parts);
        buffer_fini(&stage->written);
        arena_fini(&stage->scratch);
    }
    spill_count(execution, s.stash->file.size_bytes);
    if (rc)
        stash_destroy(s.stash);
    else
        *out = s.stash;
    return rc;
}

void stash_destroy(struct stash *stash)
{
    if (!stash)
        return;

    spill_file_fini(&stash->file);
    memory_free(stash->batches);
    memory_free(stash);
}

uint64_t stash_row_count(struct stash_span span)
{
    uint64_t count = 0;

    for (size_t i = span.first; i < span.end; i++)
        count += span.stash->batches[i].row_count;
    return count;
}

struct stash_source {
    struct source source;
    const struct stash *stash;
    const uint32_t *columns;
    size_t column_count;
    size_t *morsel_starts; /* and the end */
};

static int produce(struct source *source, struct worker *worker)
{
    const struct stash_source *s = CONTAINER_OF(source, struct stash_source, source);
    const size_t *starts = s->morsel_starts + worker->morsel;

    for (size_t at = starts[0]; at < starts[1] && !worker->morsel_done; at++) {
        struct vector *chosen = ARENA_NEW(&worker->scratch, struct vector, s->column_count);
        struct batch batch;
        if (!chosen)
            return error_memory(&worker->err);
        TRY(spill_file_read(&s->stash->file, &s->stash->batches[at].spilled, &worker->scratch,
                            &batch, &worker->err));
        for (size_t i = 0; i < s->column_count; i++)
            chosen[i] = batch.columns[s->columns ? s->columns[i] : i];
        TRY(worker_emit(worker, &(struct batch){ batch.row_count, NULL, s->column_count, chosen }));
    }
    return 0;
}

int stash_source_create(struct execution *execution, struct stash_span span,
                        const uint32_t *columns, size_t column_count, bool by_batch,
                        struct source **out, struct error *err)
{
    struct stash_source *s = ARENA_NEW(&execution->arena, struct stash_source, 1);
    size_t *starts = ARENA_NEW(&execution->arena, size_t, span.end - span.first + 1);
    if (!s || !starts)
        return error_memory(err);

    uint64_t share = stash_row_count(span) / MORSELS_PER_THREAD / execution->runtime.threads;
    uint64_t morsel_rows = by_batch ? 0 : MIN(MAX(share, BATCH_ROWS), MORSEL_MAX_ROWS), rows = 0;
    *s = (struct stash_source){ { 0, produce }, span.stash, columns, column_count, starts };
    starts[0] = span.first;
    for (size_t at = span.first; at < span.end; at++) {
        rows += span.stash->batches[at].row_count;
        if (rows >= morsel_rows || at + 1 == span.end) {
            starts[++s->source.morsel_count] = at + 1;
            rows = 0;
        }
    }
    *out = &s->source;
    return 0;
}
