/* A bound is computed for rows that the rest of the condition might have kept it from. Where that
 * fails, the band stands aside, and the condition raises the error or does not. */
#include "query/exec/join_band.h"

#include <stdlib.h>

/* The rows of a key, on average, from which sorting pays; one bound saves only half the pairs. */
enum { MIN_RUN_TWO_BOUNDS = 48, MIN_RUN_ONE_BOUND = 1024 };

/* The conjuncts that are tried in pairs. */
enum { MAX_CANDIDATES = 16 };

struct bound {
    const struct expr *left, *right;
};

struct candidates {
    size_t counts[BAND_BOUNDS];
    struct bound bounds[BAND_BOUNDS][MAX_CANDIDATES];
};

static void find_candidates(const struct join *join, const struct expr *expr,
                            struct candidates *out)
{
    for (size_t i = 0; expr->kind == EXPR_AND && i < expr->arg_count; i++)
        find_candidates(join, expr->args[i], out);
    if (expr->kind != EXPR_COMPARE || expr->comparison < COMPARE_LESS)
        return;

    int left = join_left_argument(join, expr);
    bool is_less = expr->comparison == COMPARE_LESS || expr->comparison == COMPARE_LESS_EQUAL;
    int kind = is_less == (left == 0) ? BAND_END : BAND_START;
    if (left >= 0 && out->counts[kind] < MAX_CANDIDATES)
        out->bounds[kind][out->counts[kind]++] =
            (struct bound){ expr->args[left], expr->args[!left] };
}

/* A start and an end that hold one value between them go together best. */
static void put_best_first(struct candidates *c)
{
    struct bound *starts = c->bounds[BAND_START], *ends = c->bounds[BAND_END];

    for (size_t i = 0; i < c->counts[BAND_START]; i++) {
        for (size_t j = 0; j < c->counts[BAND_END]; j++) {
            if (expr_equal(starts[i].left, ends[j].left) ||
                expr_equal(starts[i].right, ends[j].right)) {
                starts[0] = starts[i];
                ends[0] = ends[j];
                return;
            }
        }
    }
}

static int64_t order_key(const struct vector *vector, size_t row, int64_t if_null)
{
    struct value value = vector_value(vector, row);

    return value.is_null ? if_null : value_order_key(vector->lane, &value);
}

/* A build row, under its start or else its end. */
struct band_row {
    int64_t key, end;
    uint32_t row;
};

/* Once the job is cancelled all rows tie, which ends the sort at the speed of copying. */
static int compare_rows(const void *left, const void *right, void *job)
{
    const struct band_row *a = left, *b = right;

    if (atomic_load_explicit(&((struct job *)job)->cancelled, memory_order_relaxed))
        return 0;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

struct band_build {
    struct join *join;
    struct join_band *band;
    struct job *job;
    struct program *program;
    struct arena arena;
    struct band_row *rows; /* in the relation's order */
};

static int compute_bounds(struct band_build *b, bool has_start, struct error *err)
{
    const struct join *join = b->join;
    const struct relation *build = &join->build;
    size_t slot_count = join->left_count + build->column_count, last = b->band->bound_count - 1;
    struct vector *slots = ARENA_NEW(&b->arena, struct vector, slot_count), bounds[BAND_BOUNDS];
    if (!slots || !(b->rows = arena_alloc(&b->arena, build->row_count * sizeof *b->rows)))
        return error_memory(err);

    TRY(program_create(b->band->right, b->band->bound_count, join->slots, join->runtime->isa,
                       join->runtime->budget, &b->program, err));
    for (size_t first = 0; first < build->row_count; first += BATCH_ROWS) {
        size_t count = MIN(build->row_count - first, BATCH_ROWS);
        for (size_t i = 0; i < build->column_count; i++)
            slots[join->left_count + i] = vector_from(&build->columns[i], first);
        TRY(job_check(b->job, err));
        TRY(program_run(b->program, &(struct batch){ count, NULL, slot_count, slots }, bounds,
                        err));
        for (size_t i = 0; i < count; i++)
            b->rows[first + i] =
                (struct band_row){ order_key(&bounds[0], i, has_start ? INT64_MAX : INT64_MIN),
                                   order_key(&bounds[last], i, INT64_MIN), first + i };
    }
    return 0;
}

static void sort_run(struct band_row *run, size_t count, struct job *job)
{
    for (size_t i = 1; i < count; i++) {
        if (run[i - 1].key > run[i].key) {
            qsort_r(run, count, sizeof *run, compare_rows, job);
            return;
        }
    }
}

static int sort_positions(struct band_build *b, const struct candidates *c, struct error *err)
{
    struct join_index *index = &b->join->index;
    struct arena *arena = &b->join->arena;
    size_t count = index->starts[index->id_count];
    struct band_row *sorted = arena_alloc(&b->arena, count * sizeof *sorted);
    int64_t *starts = arena_alloc(arena, count * sizeof *starts);
    int64_t *reaches = arena_alloc(arena, count * sizeof *reaches);
    uint32_t *rows = index->rows ? index->rows : arena_alloc(arena, count * sizeof *rows);
    if (!sorted || !starts || !reaches || !rows)
        return error_memory(err);

    for (size_t at = 0; at < count; at++)
        sorted[at] = b->rows[index->rows ? index->rows[at] : at];
    for (size_t id = 0; id < index->id_count; id++) {
        int64_t reach = INT64_MIN;
        sort_run(sorted + index->starts[id], index->starts[id + 1] - index->starts[id], b->job);
        TRY(job_check(b->job, err));
        for (size_t at = index->starts[id]; at < index->starts[id + 1]; at++) {
            rows[at] = sorted[at].row;
            starts[at] = sorted[at].key;
            reaches[at] = reach = MAX(reach, sorted[at].end);
        }
    }
    index->rows = rows;
    b->band->starts = c->counts[BAND_START] ? starts : NULL;
    b->band->reaches = c->counts[BAND_END] ? reaches : NULL;
    b->join->band = b->band;
    return 0;
}

int join_band_build(struct join *join, struct job *job, struct error *err)
{
    struct band_build b = { join, ARENA_NEW(&join->arena, struct join_band, 1), job };
    struct candidates c = { 0 };
    if (!b.band)
        return error_memory(err);

    find_candidates(join, join->plan->join.condition, &c);
    put_best_first(&c);
    for (int kind = 0; kind < BAND_BOUNDS; kind++) {
        if (c.counts[kind]) {
            b.band->left[b.band->bound_count] = c.bounds[kind][0].left;
            b.band->right[b.band->bound_count++] = c.bounds[kind][0].right;
        }
    }
    size_t least_run = b.band->bound_count == BAND_BOUNDS ? MIN_RUN_TWO_BOUNDS : MIN_RUN_ONE_BOUND;
    if (!b.band->bound_count || join->index.unique ||
        join->build.row_count < least_run * join->index.key_count)
        return 0;

    arena_init(&b.arena, join->runtime->budget);
    int rc = compute_bounds(&b, c.counts[BAND_START], err);
    if (!rc)
        rc = sort_positions(&b, &c, err);
    program_destroy(b.program);
    arena_fini(&b.arena);
    return rc == -EINVAL ? 0 : rc;
}

/* The first position from `first` whose key is above `key`, or with `or_equal` not below it. */
static uint32_t search(const int64_t *keys, uint32_t first, uint32_t end, int64_t key,
                       bool or_equal)
{
    if (or_equal && key-- == INT64_MIN)
        return first;
    for (uint32_t count = end - first; count;) {
        uint32_t half = count / 2;
        first += (count - half) & -(uint32_t)(keys[first + half] <= key);
        count = half;
    }
    return first;
}

int join_band_narrow(const struct join_band *band, struct program *bounds,
                     const struct batch *batch, struct runs *runs, struct error *err)
{
    struct vector values[BAND_BOUNDS];
    int rc = program_run(bounds, batch, values, err);
    if (rc)
        return rc == -EINVAL ? 0 : rc;

    for (size_t i = 0; i < runs->count; i++) {
        uint32_t row = runs->rows[i], *next = &runs->next[i], *end = &runs->ends[i];
        if (band->starts)
            *end = search(band->starts, *next, *end, order_key(values, row, INT64_MIN), false);
        if (band->reaches)
            *next = search(band->reaches, *next, *end,
                           order_key(&values[band->bound_count - 1], row, INT64_MAX), true);
    }
    return 0;
}
