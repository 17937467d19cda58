#include "query/exec/stash_divide.h"

#include <stdlib.h>

#include "query/exec/sink_exprs.h"
#include "query/exec/sort.h"
#include "query/exec/spill.h"
#include "store/vector/hash.h"

enum { SAMPLES_PER_RANGE = 16, FORCED_HASH_PARTS = 2, FORCED_SPLITTERS = 1 };

/* The bits that are set, and clear, in any hash of a part. */
struct hash_bits {
    uint64_t set[HASH_PARTS], clear[HASH_PARTS];
};

struct hash_router {
    struct router router;
    struct sink_exprs keys;
    uint64_t seed, part_count;
    struct hash_bits *seen; /* for each worker */
};

static ALWAYS_INLINE void mix_as(enum lane lane, const struct vector *key, const uint32_t *rows,
                                 size_t count, uint64_t *hashes)
{
    for (size_t i = 0; i < count; i++) {
        struct value value = { .is_null = vector_is_null(key, rows[i]) };
        if (lane <= LANE_I64)
            value.integer = lane_load(lane, key->data, rows[i]);
        else
            value = vector_value(key, rows[i]);
        hashes[i] = hash_mix(hashes[i], value.is_null ? HASH_SEED : hash_word(lane, &value));
    }
}

static int route_by_hash(struct router *router, struct worker *worker, const struct batch *batch,
                         const uint32_t *rows, size_t count, uint8_t *parts)
{
    struct hash_router *h = CONTAINER_OF(router, struct hash_router, router);
    struct hash_bits *seen = &h->seen[worker->index];
    uint64_t hashes[BATCH_ROWS];
    struct batch keys;

    TRY(sink_exprs_run(&h->keys, worker, batch, &keys));
    for (size_t i = 0; i < count; i++)
        hashes[i] = h->seed;
    for (const struct vector *key = keys.columns; key < keys.columns + keys.column_count; key++) {
        if (key->lane == LANE_I32)
            mix_as(LANE_I32, key, rows, count, hashes);
        else if (key->lane == LANE_I64)
            mix_as(LANE_I64, key, rows, count, hashes);
        else
            mix_as(key->lane, key, rows, count, hashes);
    }
    for (size_t i = 0; i < count; i++) {
        parts[i] = hash_mix(hashes[i], 0) & (h->part_count - 1);
        seen->set[parts[i]] |= hashes[i];
        seen->clear[parts[i]] |= ~hashes[i];
    }
    return 0;
}

static uint64_t parts_of_one_hash(const struct hash_bits *seen, unsigned worker_count)
{
    uint64_t parts = 0;

    for (size_t part = 0; part < HASH_PARTS; part++) {
        uint64_t set = 0, clear = 0;
        for (unsigned i = 0; i < worker_count; i++) {
            set |= seen[i].set[part];
            clear |= seen[i].clear[part];
        }
        parts |= (uint64_t) !(set & clear) << part;
    }
    return parts;
}

int stash_by_hash(struct execution *execution, const struct plan *plan,
                  const struct hash_division *division, struct stash **out, uint64_t *one_key,
                  struct error *err)
{
    unsigned threads = execution->runtime.threads;
    struct hash_router h = { { route_by_hash },
                             .seed = hash_mix(HASH_SEED, division->level),
                             spill_is_forced(execution) ? FORCED_HASH_PARTS : HASH_PARTS,
                             ARENA_NEW(&execution->arena, struct hash_bits, threads) };
    if (!h.seen)
        return error_memory(err);

    int rc = sink_exprs_init(&h.keys, execution, plan, err);
    for (size_t i = 0; !rc && i < division->key_count; i++)
        rc = sink_exprs_add(&h.keys, division->keys[i], NULL, err);
    if (!rc)
        rc = stash_create(execution, plan, &h.router, out, err);
    sink_exprs_fini(&h.keys);
    if (one_key)
        *one_key = parts_of_one_hash(h.seen, threads);
    return rc;
}

/* The keys of a row. */
struct point {
    int64_t word; /* orders as the first key does, but may tie where that does not */
    struct value *values;
};

struct range_router {
    struct router router;
    const struct plan *sort;
    const struct sorter_key *keys;
    struct arena arena;
    size_t point_count;
    struct point *points; /* a sample, and then the splitters */
};

static enum lane key_lane(const struct range_router *r, size_t k)
{
    return type_lane(r->sort->columns[r->keys[k].column].type);
}

static int64_t first_word(const struct range_router *r, enum lane lane, const struct value *value)
{
    if (value->is_null)
        return r->keys->nulls_first ? INT64_MIN : INT64_MAX;
    return value_order_key(lane, value) ^ -(int64_t)r->keys->descending;
}

static int compare_key(const struct range_router *r, size_t k, const struct value *a,
                       const struct value *b)
{
    if (a->is_null || b->is_null)
        return r->keys[k].nulls_first ? b->is_null - a->is_null : a->is_null - b->is_null;
    return r->keys[k].descending ? value_compare(key_lane(r, k), b, a)
                                 : value_compare(key_lane(r, k), a, b);
}

static int compare_points(const void *left, const void *right, void *context)
{
    const struct range_router *r = context;
    const struct point *a = left, *b = right;
    int order = 0;

    for (size_t k = 0; !order && k < r->sort->sort.key_count; k++)
        order = compare_key(r, k, &a->values[k], &b->values[k]);
    return order;
}

/* Searches the splitters from `low` to `high`, whose words tie with the row's. */
static size_t part_among_ties(const struct range_router *r, const struct batch *batch, size_t row,
                              size_t low, size_t high)
{
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = 0;
        for (size_t k = 0; !order && k < r->sort->sort.key_count; k++) {
            struct value value = vector_value(&batch->columns[r->keys[k].column], row);
            order = compare_key(r, k, &value, &r->points[middle].values[k]);
        }
        if (!order)
            return 2 * middle + 1;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return 2 * low;
}

static int route_by_range(struct router *router, struct worker *worker, const struct batch *batch,
                          const uint32_t *rows, size_t count, uint8_t *parts)
{
    const struct range_router *r = CONTAINER_OF(router, struct range_router, router);
    enum lane lane = key_lane(r, 0);

    (void)worker;
    for (size_t i = 0; i < count; i++) {
        struct value value = vector_value(&batch->columns[r->keys->column], rows[i]);
        int64_t word = first_word(r, lane, &value);
        size_t low = 0;
        for (size_t left = r->point_count; left; left /= 2)
            low += (left - left / 2) & -(size_t)(r->points[low + left / 2].word < word);
        size_t high = low;
        while (high < r->point_count && r->points[high].word == word)
            high++;
        parts[i] = part_among_ties(r, batch, rows[i], low, high);
    }
    return 0;
}

static int add_point(struct range_router *r, const struct batch *batch, size_t row,
                     struct error *err)
{
    struct value *values = ARENA_NEW(&r->arena, struct value, r->sort->sort.key_count);
    if (!values)
        return error_memory(err);

    for (size_t k = 0; k < r->sort->sort.key_count; k++) {
        struct value *value = &values[k];
        *value = vector_value(&batch->columns[r->keys[k].column], row);
        if (key_lane(r, k) == LANE_TEXT && !value->is_null &&
            !(value->text.data = arena_copy(&r->arena, value->text.data, value->text.size)))
            return error_memory(err);
    }
    struct point point = { first_word(r, key_lane(r, 0), values), values };
    return ARENA_PUSH(&r->arena, r->points, r->point_count, point) ? 0 : error_memory(err);
}

static int take_sample(struct range_router *r, struct stash_span rows, size_t count,
                       struct arena *scratch, struct error *err)
{
    uint64_t step = divide_up(stash_row_count(rows), count), row = step / 2;

    for (size_t at = rows.first; at < rows.end; row -= rows.stash->batches[at++].row_count) {
        struct batch batch;
        if (row >= rows.stash->batches[at].row_count)
            continue;
        arena_reset(scratch);
        TRY(spill_file_read(&rows.stash->file, &rows.stash->batches[at].spilled, scratch, &batch,
                            err));
        for (; row < batch.row_count; row += step)
            TRY(add_point(r, &batch, row, err));
    }
    return 0;
}

static void keep_splitters(struct range_router *r, size_t most)
{
    size_t step = divide_up(r->point_count + 1, most + 1), count = 0;

    if (r->point_count)
        qsort_r(r->points, r->point_count, sizeof *r->points, compare_points, r);
    for (size_t i = step - 1; i < r->point_count; i += step)
        r->points[count++] = r->points[i];
    r->point_count = count;
}

int stash_by_range(struct execution *execution, const struct plan *sort, struct stash_span rows,
                   struct stash **out, struct error *err)
{
    struct range_router r = { { route_by_range, .keeps_order = true },
                              sort,
                              sort_keys_of(sort->sort.keys, sort->sort.key_count, sort,
                                           &execution->arena) };
    size_t most = spill_is_forced(execution) ? FORCED_SPLITTERS : SPLITTERS;
    struct arena scratch;
    if (!r.keys)
        return error_memory(err);

    arena_init(&r.arena, execution->runtime.budget);
    arena_init(&scratch, execution->runtime.budget);
    int rc = take_sample(&r, rows, (most + 1) * SAMPLES_PER_RANGE, &scratch, err);
    arena_fini(&scratch);
    if (!rc) {
        keep_splitters(&r, most);
        rc = stash_create(execution, sort->input, &r.router, out, err);
    }
    arena_fini(&r.arena);
    return rc;
}
