/* A table's blocks as morsels. */
#include "query/exec/operators.h"
#include "query/scan/scan.h"

/* A morsel is a whole row group, so that a dictionary is worked on by one thread, unless that
 * leaves a thread fewer morsels than this to even out the finish with. */
enum { MORSELS_PER_THREAD = 8, MORSEL_MIN_BLOCKS = 2 * ZONE_BLOCKS };

struct morsel {
    const struct row_group *group;
    size_t first_block, end_block;
};

struct scan_source {
    struct source source;
    struct scan_spec *spec;
    struct morsel *morsels;
    unsigned scanner_count;
    struct scanner **scanners;
};

static int produce(struct source *source, struct worker *worker)
{
    struct scan_source *scan = CONTAINER_OF(source, struct scan_source, source);
    const struct morsel *morsel = &scan->morsels[worker->morsel];
    struct scanner **scanner = &scan->scanners[worker->index];
    struct batch batch;

    if (!*scanner)
        TRY(scanner_create(scan->spec, &worker->execution->runtime, scanner, &worker->err));
    scanner_seek(*scanner, morsel->group, morsel->first_block, morsel->end_block);
    while (!worker->morsel_done) {
        TRY(scanner_next(*scanner, &batch, &worker->err));
        if (!batch.row_count)
            break;
        TRY(worker_emit(worker, &batch));
    }
    worker->execution->job->rows_done +=
        MIN(morsel->end_block * BATCH_ROWS, morsel->group->row_count) -
        morsel->first_block * BATCH_ROWS;
    return 0;
}

static void destroy(struct source *source)
{
    struct scan_source *scan = CONTAINER_OF(source, struct scan_source, source);

    for (unsigned i = 0; i < scan->scanner_count; i++)
        scanner_destroy(scan->scanners[i]);
}

static size_t morsel_blocks(uint64_t row_count, unsigned threads)
{
    size_t blocks = CHUNK_MAX_BLOCKS;

    while (blocks > MORSEL_MIN_BLOCKS &&
           row_count < (uint64_t)blocks * BATCH_ROWS * threads * MORSELS_PER_THREAD)
        blocks /= 2;
    return blocks;
}

int scan_source_create(struct execution *execution, const struct plan *plan, bool small_morsels,
                       struct source **out, struct error *err)
{
    struct scan_spec *spec = plan->scan.access;
    unsigned threads = execution->runtime.threads;
    struct scan_source *scan = ARENA_NEW(&execution->arena, struct scan_source, 1);
    struct scanner **scanners = ARENA_NEW(&execution->arena, struct scanner *, threads);
    if (!scan || !scanners)
        return error_memory(err);

    *scan = (struct scan_source){ { 0, produce, destroy }, spec, NULL, threads, scanners };
    size_t step = small_morsels ? MORSEL_MIN_BLOCKS : morsel_blocks(spec->candidate_rows, threads);
    for (size_t i = 0; i < spec->group_count; i++) {
        const struct row_group *group = &spec->groups[i];
        size_t block_count =
            scan_may_match(spec, group) ? divide_up(group->row_count, BATCH_ROWS) : 0;
        for (size_t first = 0; first < block_count; first += step) {
            struct morsel morsel = { group, first, MIN(first + step, block_count) };
            if (!ARENA_PUSH(&execution->arena, scan->morsels, scan->source.morsel_count, morsel))
                return error_memory(err);
        }
    }
    execution->job->rows_total += spec->candidate_rows;
    *out = &scan->source;
    return 0;
}
