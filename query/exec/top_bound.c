/* top_bound.c: zones are visited best first, until the next cannot beat the rows in hand.
 *
 * A rank is lower for a row that sorts earlier. It comes from the order key, so rows that differ
 * may tie, and all that tie with the bound are kept for the sort to decide. Only where the key is
 * exact and the sort has no other does the row id break ties, as it does in a stable sort.
 */
#include "query/exec/top_bound.h"

#include <pthread.h>

#include "query/scan/selector.h"
#include "query/scan/zones.h"
#include "store/vector/mask_kernels.h"

enum {
    ROW_ID_BITS = 48,
    SPARE_CANDIDATES = 1 << 16,
    /* So many zones are visited before other threads are asked to help. */
    ZONES_ALONE = 24,
};

#define KEY_BEFORE_ALL ((int128)INT64_MIN - 1)
#define KEY_AFTER_ALL ((int128)INT64_MAX + 1)

struct ranked {
    int128 rank;
    uint64_t row_id; /* of a zone's or a group's first row */
    bool is_group;
};

/* The lowest rank is on top. */
struct heap {
    size_t count;
    struct ranked *items;
};

struct search {
    struct scan_spec *spec;
    const struct selection *selection;
    size_t column;
    bool breaks_ties;
    size_t zone_limit; /* for each worker */

    pthread_mutex_t lock; /* over the rest */
    struct arena arena;
    struct heap unvisited;
    struct heap best; /* spec->limit ranks, negated */
    size_t candidate_count, candidate_limit;
    struct ranked *candidates;
    bool has_given_up;
};

static void replace_top(struct heap *heap, struct ranked item)
{
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap->items[child + 1].rank < heap->items[child].rank;
        if (item.rank <= heap->items[child].rank)
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = item;
}

static int add_unvisited(struct search *s, struct ranked item, struct error *err)
{
    struct heap *heap = &s->unvisited;
    size_t at = heap->count;
    if (!ARENA_PUSH(&s->arena, heap->items, heap->count, item))
        return error_memory(err);

    for (; at && item.rank < heap->items[(at - 1) / 2].rank; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
    return 0;
}

static int128 bound_of(const struct search *s)
{
    return -s->best.items[0].rank;
}

/* `key` is an order key, inverted for a descending order. */
static ALWAYS_INLINE struct ranked rank_of(const struct search *s, int128 key, uint64_t row_id)
{
    return (struct ranked){ key * ((int128)1 << ROW_ID_BITS) + (s->breaks_ties ? row_id : 0),
                            row_id };
}

static int128 null_key(const struct search *s)
{
    return s->spec->order.nulls_first ? KEY_BEFORE_ALL : KEY_AFTER_ALL;
}

/* No row within these bounds ranks lower. */
static struct ranked rank_zone(const struct search *s, const struct chunk *chunk, struct zone zone,
                               uint64_t row_id)
{
    bool by_null = zone.min > zone.max || (chunk->null_count && s->spec->order.nulls_first);

    return rank_of(s,
                   by_null                     ? null_key(s)
                   : s->spec->order.descending ? ~zone.max
                                               : zone.min,
                   row_id);
}

static int add_zones(struct search *s, const struct row_group *group, struct error *err)
{
    const struct chunk *chunk = &group->chunks[s->column];

    for (size_t z = 0; z * ZONE_ROWS < group->row_count; z++) {
        struct ranked zone =
            rank_zone(s, chunk, chunk->zones[z], group->first_row_id + z * ZONE_ROWS);
        if (zone.rank <= bound_of(s))
            TRY(add_unvisited(s, zone, err));
    }
    return 0;
}

/* With the lock held. Sets `*found` if some zone may still beat the bound. */
static int take_zone(struct search *s, struct ranked *zone, bool *found, struct error *err)
{
    struct heap *heap = &s->unvisited;

    *found = false;
    while (!*found && !s->has_given_up && heap->count && heap->items->rank <= bound_of(s)) {
        *zone = heap->items[0];
        replace_top(heap, heap->items[--heap->count]);
        if (!(*found = !zone->is_group))
            TRY(add_zones(s, &s->spec->groups[zone->row_id / CHUNK_MAX_ROWS], err));
    }
    return 0;
}

static void drop_beaten(struct search *s)
{
    size_t kept = 0;

    for (size_t i = 0; i < s->candidate_count; i++)
        if (s->candidates[i].rank <= bound_of(s))
            s->candidates[kept++] = s->candidates[i];
    s->candidate_count = kept;
}

/* With the lock held. */
static int offer(struct search *s, const struct ranked *rows, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct ranked row = rows[s->spec->order.descending ? count - 1 - i : i];
        if (row.rank > bound_of(s))
            continue;
        replace_top(&s->best, (struct ranked){ -row.rank });
        if (!ARENA_PUSH(&s->arena, s->candidates, s->candidate_count, row))
            return error_memory(err);
    }
    if (s->candidate_count > s->candidate_limit) {
        drop_beaten(s);
        s->has_given_up |= s->candidate_count > s->candidate_limit / 2;
    }
    return 0;
}

/* Lists the rows that do not rank above `bound`, and returns how many. */
static ALWAYS_INLINE size_t rank_rows(const struct search *s, enum lane lane,
                                      const struct vector *keys, const uint32_t *rows, size_t count,
                                      uint64_t first_row_id, int128 bound, struct ranked *out)
{
    int64_t flip = -(int64_t)s->spec->order.descending;
    int64_t worst = (int64_t)MAX(MIN(bound >> ROW_ID_BITS, INT64_MAX), INT64_MIN);
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        int128 key;
        if (lane < LANE_I128) {
            int64_t narrow = (int64_t)lane_load(lane, keys->data, rows[i]) ^ flip;
            if (narrow > worst)
                continue;
            key = narrow;
        } else {
            struct value value = vector_value(keys, rows[i]);
            key = value.is_null ? null_key(s) : value_order_key(keys->lane, &value) ^ flip;
        }
        out[kept] = rank_of(s, key, first_row_id + rows[i]);
        kept += out[kept].rank <= bound;
    }
    return kept;
}

static size_t rank_block(const struct search *s, const struct vector *keys, const uint64_t *mask,
                         uint64_t first_row_id, int128 bound, enum isa isa, struct ranked *out)
{
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    size_t count = mask_rows(isa, mask, 0, rows);
    bool is_plain = keys->form == FORM_FLAT && !keys->nulls;

    if (is_plain && keys->lane == LANE_I32)
        return rank_rows(s, LANE_I32, keys, rows, count, first_row_id, bound, out);
    if (is_plain && keys->lane == LANE_I64)
        return rank_rows(s, LANE_I64, keys, rows, count, first_row_id, bound, out);
    return rank_rows(s, LANE_I128, keys, rows, count, first_row_id, bound, out);
}

/* Values often rise with time, so a descending order takes the last blocks first. */
static int visit_zone(struct search *s, struct scanner *scanner, uint64_t row_id, int128 bound,
                      struct worker *worker)
{
    const struct row_group *group = &s->spec->groups[row_id / CHUNK_MAX_ROWS];
    size_t first = row_id % CHUNK_MAX_ROWS / BATCH_ROWS;
    const struct window *window;
    struct ranked rows[BATCH_ROWS];

    scanner_seek(scanner, group, &s->selection->groups[row_id / CHUNK_MAX_ROWS], first,
                 MIN(first + ZONE_BLOCKS, row_group_blocks(group)));
    TRY(scanner_filter(scanner, &window, &worker->err));
    for (size_t step = 0; step < ZONE_BLOCKS; step++) {
        size_t i = s->spec->order.descending ? ZONE_BLOCKS - 1 - step : step;
        size_t block = window->first_block + i;
        const struct vector *keys;
        if (!(window->active >> i & 1))
            continue;
        TRY(scanner_peek(scanner, s->spec->order.place, block, &keys, &worker->err));
        size_t count =
            rank_block(s, keys, window->masks[i], group->first_row_id + block * BATCH_ROWS, bound,
                       worker->execution->runtime.isa, rows);
        if (!count)
            continue;
        pthread_mutex_lock(&s->lock);
        int rc = offer(s, rows, count, &worker->err);
        bound = bound_of(s);
        pthread_mutex_unlock(&s->lock);
        TRY(rc);
    }
    return 0;
}

static int visit_zones(void *context, struct worker *worker)
{
    struct search *s = context;
    struct scanner *scanner;
    bool found = true;
    int rc = 0;

    TRY(scanner_create(s->spec, &worker->execution->runtime, &scanner, &worker->err));
    for (size_t i = 0; !rc && found && i < s->zone_limit; i++) {
        struct ranked zone;
        pthread_mutex_lock(&s->lock);
        rc = take_zone(s, &zone, &found, &worker->err);
        int128 bound = bound_of(s);
        pthread_mutex_unlock(&s->lock);
        if (!rc && found && !(rc = job_check(worker->execution->job, &worker->err)))
            rc = visit_zone(s, scanner, zone.row_id, bound, worker);
    }
    scanner_destroy(scanner);
    return rc;
}

static int start(struct search *s, struct error *err)
{
    const struct scan_spec *spec = s->spec;

    s->best = (struct heap){ spec->limit, ARENA_NEW(&s->arena, struct ranked, spec->limit) };
    if (!s->best.items)
        return error_memory(err);
    for (size_t i = 0; i < s->best.count; i++)
        s->best.items[i].rank = -INT128_MAX;
    for (size_t i = 0; i < spec->group_count; i++) {
        const struct row_group *group = &spec->groups[i];
        if (group_selection_is_empty(&s->selection->groups[i]) || !scan_may_match(spec, group))
            continue;
        const struct chunk *chunk = &group->chunks[s->column];
        struct ranked whole = rank_zone(s, chunk, chunk->bounds, group->first_row_id);
        whole.is_group = true;
        TRY(add_unvisited(s, whole, err));
    }
    return 0;
}

static int run(struct search *s, struct execution *execution, struct selection *selection,
               struct error *err)
{
    TRY(start(s, err));
    TRY(pipeline_for_each(execution, 1, visit_zones, s, err));
    s->zone_limit = SIZE_MAX;
    if (s->unvisited.count && s->unvisited.items->rank <= bound_of(s))
        TRY(pipeline_for_each(execution, execution->runtime.threads, visit_zones, s, err));
    if (s->has_given_up)
        return 0;

    drop_beaten(s);
    selection_clear(selection, 0, selection->group_count, KNOWN_ALL);
    for (size_t i = 0; i < s->candidate_count; i++) {
        uint32_t row = s->candidates[i].row_id % CHUNK_MAX_ROWS;
        TRY(selection_mark(selection, s->candidates[i].row_id / CHUNK_MAX_ROWS, &row, 1, err));
    }
    return 0;
}

int top_bound_select(struct execution *execution, struct scan_spec *spec,
                     struct selection *selection, struct error *err)
{
    enum lane lane = type_lane(scan_column_type(spec, spec->order.place));
    struct search s = {
        spec,
        selection,
        spec->columns[spec->order.place].source,
        !spec->order.has_more_keys && (lane < LANE_I128 || lane == LANE_F64),
        ZONES_ALONE,
        PTHREAD_MUTEX_INITIALIZER,
        .candidate_limit = 4 * spec->limit + SPARE_CANDIDATES,
    };

    arena_init(&s.arena, execution->runtime.budget);
    int rc = run(&s, execution, selection, err);
    arena_fini(&s.arena);
    return rc;
}
