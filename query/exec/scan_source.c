/* A table's blocks as morsels. */
#include "query/exec/index_select.h"
#include "query/exec/operators.h"
#include "query/exec/top_bound.h"
#include "query/scan/quota.h"
#include "query/scan/summary.h"
#include "store/table/column_reader.h"
#include "store/vector/mask_kernels.h"

/* A morsel is a whole row group, so that a dictionary is worked on by one thread, unless that
 * leaves a thread fewer morsels than this to even out the finish with. */
enum { MORSELS_PER_THREAD = 8, MORSEL_MIN_BLOCKS = 2 * ZONE_BLOCKS };

/* How many row groups of a cold column the disk is kept ahead of the workers. */
enum { READ_AHEAD_GROUPS = 4 };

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
    struct selection selection;
    atomic_size_t *next_unasked; /* for each column, the first morsel that was not read ahead */
};

static size_t morsel_rows(const struct morsel *morsel)
{
    return MIN(morsel->end_block * BATCH_ROWS, morsel->group->row_count) -
           morsel->first_block * BATCH_ROWS;
}

/* A column that was not in the cache here will not be in the next row groups either. */
static void read_ahead(struct scan_source *scan, const struct scanner *scanner, size_t morsel)
{
    const struct morsel *morsels = scan->morsels;
    size_t end = morsel + 1, count = scan->source.morsel_count;

    for (size_t left = scan->scanner_count + READ_AHEAD_GROUPS; left && end < count; end++)
        left -= morsels[end].group != morsels[end - 1].group;
    for (size_t place = 0; place < scan->spec->column_count; place++) {
        if (!scanner_is_cold(scanner, place) || scan->next_unasked[place] >= end)
            continue;
        size_t first = atomic_exchange(&scan->next_unasked[place], end);
        for (size_t i = MAX(first, morsel + 1); i < end; i++)
            if (morsels[i].group != morsels[i - 1].group)
                chunk_read_ahead(&morsels[i].group->chunks[scan->spec->columns[place].source]);
    }
}

static int produce(struct source *source, struct worker *worker)
{
    struct scan_source *scan = CONTAINER_OF(source, struct scan_source, source);
    const struct morsel *morsel = &scan->morsels[worker->morsel];
    struct scanner **scanner = &scan->scanners[worker->index];
    struct sink *sink = worker->pipeline->sink;
    struct batch batch;

    if (!*scanner) {
        TRY(scanner_create(scan->spec, &worker->execution->runtime, scanner, &worker->err));
        if (!source->next && sink->push_totals)
            TRY(scanner_keep_totals(*scanner, &worker->err));
    }
    scanner_seek(*scanner, morsel->group,
                 &scan->selection.groups[morsel->group - scan->spec->groups], morsel->first_block,
                 morsel->end_block);
    while (!worker->morsel_done) {
        TRY(scanner_next(*scanner, &batch, &worker->err));
        if (!batch.row_count)
            break;
        TRY(worker_emit(worker, &batch));
    }
    if (sink->push_totals && scanner_totals(*scanner))
        TRY(sink->push_totals(sink, worker, scanner_totals(*scanner)));
    read_ahead(scan, *scanner, worker->morsel);
    worker->execution->job->rows_done += morsel_rows(morsel);
    return 0;
}

static void destroy(struct source *source)
{
    struct scan_source *scan = CONTAINER_OF(source, struct scan_source, source);

    for (unsigned i = 0; i < scan->scanner_count; i++)
        scanner_destroy(scan->scanners[i]);
    selection_fini(&scan->selection);
}

/* A morsel cannot be suspended, so it is short if its rows will be multiplied. */
static size_t morsel_blocks(const struct pipeline *pipeline, uint64_t row_count)
{
    size_t least = pipeline->multiplies ? 1 : MORSEL_MIN_BLOCKS;
    size_t blocks = pipeline->small_morsels ? least : CHUNK_MAX_BLOCKS;
    unsigned threads = pipeline->execution->runtime.threads;

    while (blocks > least &&
           row_count < (uint64_t)blocks * BATCH_ROWS * threads * MORSELS_PER_THREAD)
        blocks /= 2;
    return blocks;
}

/* For an OFFSET or a short LIMIT, with no condition. Under a long one, the row groups after the
 * offset stay whole. */
static int select_page(struct scan_spec *spec, enum isa isa, struct selection *selection,
                       struct error *err)
{
    bool is_short = spec->limit && spec->limit <= ZONE_ROWS;
    uint64_t skip = spec->offset, wanted = is_short ? spec->limit : UINT64_MAX, marked = 0;
    uint64_t live[MASK_WORDS];
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];

    for (size_t i = 0; (skip || is_short) && i < spec->group_count; i++) {
        const struct row_group *group = &spec->groups[i];
        selection_clear(selection, i, 1, KNOWN_ALL);
        if (skip >= group->row_count - group->deleted_count) {
            skip -= group->row_count - group->deleted_count;
            continue;
        }
        for (size_t block = 0; marked < wanted && block < row_group_blocks(group); block++) {
            row_group_live(group, block, live);
            size_t count = mask_rows(isa, live, block * BATCH_ROWS, rows), first = MIN(skip, count);
            skip -= first;
            count = MIN(count - first, wanted - marked);
            marked += count;
            TRY(selection_mark(selection, i, rows + first, count, err));
        }
    }
    return scan_charge(spec, marked, err);
}

static int select_rows(struct scan_source *scan, struct execution *execution, struct error *err)
{
    struct scan_spec *spec = scan->spec;
    struct selection *selection = &scan->selection;

    TRY(selection_init(selection, spec->group_count, execution->runtime.budget, err));
    if (scan_selects_by_index(spec))
        TRY(index_select(execution, spec, selection, err));
    if (spec->order.place != NO_PLACE)
        return spec->order.test ? 0 : top_bound_select(execution, spec, selection, err);
    if (!spec->condition && !spec->probe_count)
        return select_page(spec, execution->runtime.isa, selection, err);
    return 0;
}

static int add_morsels(struct scan_source *scan, size_t step, struct execution *execution,
                       struct error *err)
{
    const struct scan_spec *spec = scan->spec;
    uint64_t row_count = 0;

    for (size_t i = 0; i < spec->group_count; i++) {
        const struct row_group *group = &spec->groups[i];
        const struct row_marks *marks = scan->selection.groups[i].marks;
        if (group_selection_is_empty(&scan->selection.groups[i]) ||
            (spec->beaten && spec->beaten[i]) ||
            (spec->summary && spec->summary->answers[i] != ANSWER_SCAN) ||
            !scan_may_match(spec, group))
            continue;
        size_t block_count = row_group_blocks(group);
        for (size_t first = 0; (first = marks ? marks_next(marks, first) : first) < block_count;
             first += step) {
            struct morsel morsel = { group, first, MIN(first + step, block_count) };
            row_count += morsel_rows(&morsel);
            if (!ARENA_PUSH(&execution->arena, scan->morsels, scan->source.morsel_count, morsel))
                return error_memory(err);
        }
    }
    execution->job->rows_total += row_count;
    return 0;
}

int scan_source_create(const struct pipeline *pipeline, const struct plan *plan,
                       struct source **out, struct error *err)
{
    struct execution *execution = pipeline->execution;
    struct scan_spec *spec = plan->scan.access;
    unsigned threads = execution->runtime.threads;
    struct scan_source *scan = ARENA_NEW(&execution->arena, struct scan_source, 1);
    struct scanner **scanners = ARENA_NEW(&execution->arena, struct scanner *, threads);
    atomic_size_t *next_unasked = ARENA_NEW(&execution->arena, atomic_size_t, spec->column_count);
    if (!scan || !scanners || !next_unasked)
        return error_memory(err);

    *scan = (struct scan_source){ { 0, produce, destroy },     spec, NULL, threads, scanners,
                                  .next_unasked = next_unasked };
    /* Outside the rounds of a recursion, only spilling makes a scan run twice. */
    if (!execution->depth)
        scan_refund(spec);
    size_t step = morsel_blocks(pipeline, spec->candidate_rows);
    int rc = select_rows(scan, execution, err);
    return source_unless_failed(&scan->source, rc ? rc : add_morsels(scan, step, execution, err),
                                out);
}
