#include "query/exec/collector.h"

#include <stdlib.h>

#include "query/exec/operators.h"
#include "query/exec/spill.h"
#include "store/format/csv_write.h"
#include "store/vector/mask_kernels.h"

/* Rows that OFFSET skips are collected and dropped this many at a time. */
enum { SKIP_ROUND_ROWS = CHUNK_MAX_ROWS };

/* Rows stay in memory up to the first figure, and beyond it while they take less than this part of
 * the limit and half of the limit is free. So kept results always leave room for queries. */
enum { KEPT_GRANTED_BYTES = 64 << 10, KEPT_SHARE = 8 };

struct kept_batch {
    struct batch_place place;
    struct batch batch; /* if it has spilled, only the row count */
    struct spilled spilled;
    uint64_t csv_bytes;
};

/* What one worker has kept. */
struct shelf {
    _Alignas(MEMORY_ALIGN) struct arena arena;
    struct buffer batches;
    size_t morsel;
    uint64_t morsel_rows;
};

struct kept_rows {
    struct rows rows;
    struct budget budget;
    struct arena arena;
    enum isa isa;
    const struct kept_batch *batches; /* in order, once the run has ended */
    struct spill_file file;

    struct sink sink;
    uint64_t morsel_limit; /* more rows than this of one morsel are of no use */
    uint64_t full_rows, full_bytes;
    atomic_uint_fast64_t seen_rows, seen_bytes;

    unsigned shelf_count;
    struct shelf shelves[];
};

static int load(const struct kept_rows *kept, const struct kept_batch *kept_batch,
                struct arena *arena, struct batch *out, struct error *err)
{
    *out = kept_batch->batch;
    if (!kept_batch->spilled.size_bytes)
        return 0;
    return spill_file_read(&kept->file, &kept_batch->spilled, arena, out, err);
}

static int kept_read(struct rows *rows, size_t first, size_t count, const struct runtime *runtime,
                     rows_visitor *visit, void *context, struct error *err)
{
    const struct kept_rows *kept = CONTAINER_OF(rows, struct kept_rows, rows);
    struct arena arena;
    int rc = 0;

    arena_init(&arena, runtime->budget);
    for (size_t i = first; !rc && i < first + count; i++) {
        struct batch batch;
        arena_reset(&arena);
        if (!(rc = load(kept, &kept->batches[i], &arena, &batch, err)))
            rc = visit(context, &batch, err);
    }
    arena_fini(&arena);
    return rc;
}

static int kept_csv_sizes(struct rows *rows, uint64_t *sizes, struct error *err)
{
    const struct kept_rows *kept = CONTAINER_OF(rows, struct kept_rows, rows);

    (void)err;
    for (size_t i = 0; i < rows->batch_count; i++)
        sizes[i] = kept->batches[i].csv_bytes;
    return 0;
}

static void kept_destroy(struct rows *rows)
{
    struct kept_rows *kept = CONTAINER_OF(rows, struct kept_rows, rows);

    for (unsigned i = 0; i < kept->shelf_count; i++) {
        buffer_fini(&kept->shelves[i].batches);
        arena_fini(&kept->shelves[i].arena);
    }
    spill_file_fini(&kept->file);
    arena_fini(&kept->arena);
    memory_free(kept);
}

static const struct rows_ops kept_ops = { kept_read, kept_csv_sizes, kept_destroy };

static int keep_copy(const struct kept_rows *kept, const struct batch *batch, struct arena *arena,
                     struct kept_batch *out, struct error *err)
{
    const struct schema *schema = &kept->rows.schema;

    TRY(batch_copy(batch, kept->isa, arena, &out->batch, err));
    out->spilled.size_bytes = out->csv_bytes = 0;
    for (size_t i = 0; i < schema->column_count; i++)
        out->csv_bytes += csv_measure(schema->columns[i].type, &out->batch.columns[i], 0,
                                      out->batch.row_count, kept->isa);
    return 0;
}

static bool must_spill(const struct kept_rows *kept, const struct execution *execution)
{
    size_t held = kept->budget.used_bytes;

    if (execution->spill == CHOICE_OFF || held <= KEPT_GRANTED_BYTES)
        return spill_is_forced(execution);
    size_t limit = budget_limit(&kept->budget);
    return spill_is_forced(execution) || held > limit / KEPT_SHARE ||
           budget_room(kept->budget.parent) < budget_limit(kept->budget.parent) / 2;
}

static int keep_spilled(struct kept_rows *kept, const struct batch *batch, struct worker *worker,
                        struct kept_batch *out)
{
    TRY(keep_copy(kept, batch, &worker->sink_scratch, out, &worker->err));
    TRY(spill_file_write(&kept->file, &out->batch, kept->isa, &worker->sink_scratch, &out->spilled,
                         &worker->err));
    out->batch.columns = NULL;
    return 0;
}

static int kept_push(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    struct kept_rows *kept = CONTAINER_OF(sink, struct kept_rows, sink);
    struct shelf *shelf = &kept->shelves[worker->index];
    struct kept_batch copy = { .place = worker->place };
    size_t held_bytes = shelf->arena.size_bytes;

    TRY(must_spill(kept, worker->execution)
            ? keep_spilled(kept, batch, worker, &copy)
            : keep_copy(kept, batch, &shelf->arena, &copy, &worker->err));
    buffer_append(&shelf->batches, &copy, sizeof copy);
    TRY(buffer_check(&shelf->batches, &worker->err));

    if (shelf->morsel != worker->place.morsel)
        shelf->morsel_rows = 0;
    shelf->morsel = worker->place.morsel;
    shelf->morsel_rows += copy.batch.row_count;
    worker->morsel_done = shelf->morsel_rows >= kept->morsel_limit;
    kept->seen_rows += copy.batch.row_count;
    kept->seen_bytes += shelf->arena.size_bytes - held_bytes + copy.spilled.size_bytes;
    if (kept->seen_rows >= kept->full_rows || kept->seen_bytes >= kept->full_bytes)
        sink->full = true;
    return 0;
}

static struct kept_rows *kept_create(const struct runtime *runtime, size_t size_bytes)
{
    struct budget *parent = runtime->budget->parent;
    struct kept_rows *kept =
        memory_zalloc(parent, sizeof *kept + runtime->threads * sizeof *kept->shelves);
    if (!kept)
        return NULL;

    kept->full_bytes = size_bytes;
    kept->rows.ops = &kept_ops;
    kept->rows.references = 1;
    kept->sink.push = kept_push;
    kept->isa = runtime->isa;
    spill_file_init(&kept->file, runtime->vfs);
    budget_init(&kept->budget, parent, runtime->budget->limit_bytes);
    arena_init(&kept->arena, &kept->budget);
    for (; kept->shelf_count < runtime->threads; kept->shelf_count++) {
        arena_init(&kept->shelves[kept->shelf_count].arena, &kept->budget);
        buffer_init(&kept->shelves[kept->shelf_count].batches, &kept->budget);
    }
    return kept;
}

/* Keeps only `count` rows of a batch, from row `first`. */
static int trim(struct kept_rows *kept, struct kept_batch *kept_batch, size_t first, size_t count,
                struct error *err)
{
    uint64_t live[MASK_WORDS], before[MASK_WORDS];
    struct batch batch;

    TRY(load(kept, kept_batch, &kept->arena, &batch, err));
    mask_fill(live, first + count);
    mask_fill(before, first);
    mask_and_not(live, before);
    batch.live = live;
    return keep_copy(kept, &batch, &kept->arena, kept_batch, err);
}

/* Puts the batches of the morsels up to `last_morsel` in order, and applies OFFSET and LIMIT. */
static int arrange(struct collector *collector, struct kept_rows *kept, size_t last_morsel,
                   struct error *err)
{
    struct buffer *all = &kept->shelves[0].batches;

    for (unsigned i = 1; i < kept->shelf_count; i++)
        buffer_append(all, kept->shelves[i].batches.data, kept->shelves[i].batches.size);
    TRY(buffer_check(all, err));
    struct kept_batch *batches = (struct kept_batch *)all->data;
    size_t count = all->size / sizeof *batches;
    if (count)
        qsort(batches, count, sizeof *batches, batch_place_compare);

    kept->batches = batches;
    for (size_t i = 0; i < count && batches[i].place.morsel <= last_morsel; i++) {
        size_t skipped = MIN(collector->to_skip, batches[i].batch.row_count);
        size_t given = MIN(collector->to_give, batches[i].batch.row_count - skipped);
        collector->to_skip -= skipped;
        collector->to_give -= given;
        if (!given)
            continue;
        if (given < batches[i].batch.row_count)
            TRY(trim(kept, &batches[i], skipped, given, err));
        kept->rows.row_count += given;
        kept->rows.csv_bytes += batches[i].csv_bytes;
        batches[kept->rows.batch_count++] = batches[i];
    }
    return 0;
}

static int run_until(struct collector *collector, struct kept_rows *kept, uint64_t row_count,
                     struct error *err)
{
    kept->full_rows = row_count;
    kept->sink.full = kept->seen_rows >= row_count;
    return pipeline_run(collector->pipeline, &kept->sink, err);
}

/* Goes through most of a long OFFSET in rounds, dropping each. It may stop on a round that has rows
 * to give, and leaves that one on the shelves. */
static int skip_rounds(struct collector *collector, struct kept_rows *kept, struct error *err)
{
    while (collector->to_skip > SKIP_ROUND_ROWS && !pipeline_done(collector->pipeline)) {
        TRY(run_until(collector, kept, SKIP_ROUND_ROWS, err));
        if (kept->seen_rows > collector->to_skip)
            break;
        collector->to_skip -= kept->seen_rows;
        kept->seen_rows = kept->seen_bytes = 0;
        for (unsigned i = 0; i < kept->shelf_count; i++) {
            arena_reset(&kept->shelves[i].arena);
            kept->shelves[i].batches.size = 0;
        }
    }
    return 0;
}

static uint64_t rows_wanted(const struct collector *collector)
{
    return collector->to_give + MIN(collector->to_skip, UINT64_MAX - collector->to_give);
}

static int run(struct collector *collector, struct kept_rows *kept, struct error *err)
{
    if (!collector->to_give)
        return 0;
    if (!collector->pipeline)
        TRY(pipeline_create(collector->execution, collector->plan,
                            kept->full_bytes != SIZE_MAX || collector->to_give != LIMIT_NONE,
                            &collector->pipeline, err));

    kept->morsel_limit = rows_wanted(collector);
    int rc = skip_rounds(collector, kept, err);
    if (!rc)
        rc = run_until(collector, kept, rows_wanted(collector), err);

    /* A failure beyond the last row wanted is one that a single thread would never have met. */
    TRY(arrange(collector, kept, rc ? collector->pipeline->failed_morsel : SIZE_MAX, err));
    return collector->to_give ? rc : 0;
}

int collector_fetch(struct collector *collector, const struct schema *schema, size_t size_bytes,
                    struct rows **out, struct error *err)
{
    struct kept_rows *kept = kept_create(&collector->execution->runtime, size_bytes);
    if (!kept)
        return error_memory(err);

    int rc = schema ? schema_copy(schema, &kept->arena, &kept->rows.schema, err) : 0;
    if (!rc)
        rc = run(collector, kept, err);
    spill_count(collector->execution, kept->file.size_bytes);
    collector->done = rc || !collector->to_give || pipeline_done(collector->pipeline);
    if (collector->done)
        collector_fini(collector);
    if (rc)
        rows_unref(&kept->rows);
    else
        *out = &kept->rows;
    return rc;
}

void collector_init(struct collector *collector, struct execution *execution,
                    const struct plan *plan)
{
    *collector = (struct collector){ execution, plan, .to_give = LIMIT_NONE };
    if (plan->kind == PLAN_LIMIT) {
        collector->plan = plan->input;
        collector->to_skip = plan->limit.offset - plan->limit.skipped;
        collector->to_give = plan->limit.count;
    }
}

void collector_fini(struct collector *collector)
{
    pipeline_destroy(collector->pipeline);
    collector->pipeline = NULL;
}

size_t collected_batch_rows(const struct rows *rows, size_t number)
{
    return CONTAINER_OF(rows, struct kept_rows, rows)->batches[number].batch.row_count;
}

int collected_batch(const struct rows *rows, size_t number, struct arena *arena, struct batch *out,
                    struct error *err)
{
    const struct kept_rows *kept = CONTAINER_OF(rows, struct kept_rows, rows);

    return load(kept, &kept->batches[number], arena, out, err);
}
