#include "query/scan/zones.h"

#include <stdlib.h>

/* Where values with order keys `near` to `far` lie against one bound of a range; `near` is the end
 * that faces outward. `side` is 1 for a lower bound and -1 for an upper one. */
static enum verdict judge_bound(enum lane lane, const struct value *bound, bool open, int side,
                                int64_t near, int64_t far)
{
    if (bound->is_null)
        return VERDICT_ALL;

    int64_t key = value_order_key(lane, bound);
    bool exact = order_key_is_exact(lane, bound);
    int128 near_inside = side * ((int128)near - key), far_inside = side * ((int128)far - key);

    if (near_inside > 0 || (near_inside == 0 && exact && !open))
        return VERDICT_ALL;
    if (far_inside < 0 || (far_inside == 0 && exact && open))
        return VERDICT_NONE;
    return VERDICT_SOME;
}

static enum verdict judge_range(const struct range *range, const struct chunk *chunk,
                                struct zone zone)
{
    if (zone.min > zone.max)
        return VERDICT_NONE;

    enum lane lane = type_lane(chunk->type);
    enum verdict low = judge_bound(lane, &range->low, range->low_open, 1, zone.min, zone.max);
    enum verdict high = judge_bound(lane, &range->high, range->high_open, -1, zone.max, zone.min);
    enum verdict verdict = MIN(low, high);
    if (range->negated)
        verdict = VERDICT_ALL - verdict;
    return chunk->null_count ? MIN(verdict, VERDICT_SOME) : verdict;
}

static enum verdict judge_leaf(const struct scan_spec *spec, const struct predicate *leaf,
                               const struct row_group *group, size_t zone)
{
    if (leaf->column_count != 1)
        return VERDICT_SOME;

    const struct chunk *chunk = &group->chunks[spec->columns[leaf->places[0]].source];
    if (leaf->kind == PREDICATE_NULL)
        return chunk->null_count ? VERDICT_SOME : VERDICT_NONE;
    if (!leaf->has_range)
        return VERDICT_SOME;

    enum verdict verdict =
        judge_range(&leaf->range, chunk, zone == ZONE_WHOLE ? chunk->bounds : chunk->zones[zone]);
    return leaf->kind == PREDICATE_RANGE ? verdict : MIN(verdict, VERDICT_SOME);
}

enum verdict zones_judge(const struct scan_spec *spec, const struct predicate *predicate,
                         const struct row_group *group, size_t zone)
{
    if (!spec->skip_blocks)
        return VERDICT_SOME;
    if (!predicate->child_count)
        return judge_leaf(spec, predicate, group, zone);

    bool all = predicate->kind == PREDICATE_ALL;
    enum verdict decisive = all ? VERDICT_NONE : VERDICT_ALL, verdict = VERDICT_ALL - decisive;
    for (size_t i = 0; i < predicate->child_count && verdict != decisive; i++) {
        enum verdict child = zones_judge(spec, predicate->children[i], group, zone);
        verdict = all ? MIN(verdict, child) : MAX(verdict, child);
    }
    return verdict;
}

static bool probes_may_match(const struct scan_spec *spec, const struct row_group *group,
                             size_t zone)
{
    for (size_t i = 0; spec->skip_blocks && i < spec->probe_count; i++) {
        const struct join_probe *probe = &spec->probes[i];
        for (size_t k = 0; probe->filter->ready && k < probe->filter->key_count; k++) {
            const struct chunk *chunk =
                &group->chunks[spec->columns[spec->places[probe->columns[k]]].source];
            struct zone bounds = zone == ZONE_WHOLE ? chunk->bounds : chunk->zones[zone];
            if (!join_filter_may_match(probe->filter, k, bounds.min, bounds.max))
                return false;
        }
    }
    return true;
}

bool zones_may_match(const struct scan_spec *spec, const struct row_group *group, size_t zone)
{
    return (!spec->predicate || zones_judge(spec, spec->predicate, group, zone) != VERDICT_NONE) &&
           probes_may_match(spec, group, zone);
}

bool scan_may_match(const struct scan_spec *spec, const struct row_group *group)
{
    return zones_may_match(spec, group, ZONE_WHOLE);
}

/* A row group's rows rank from `best` to `worst`, and a lower rank sorts earlier. */
struct ranks {
    int128 best, worst;
    uint32_t row_count;
};

static struct ranks rank_group(const struct scan_spec *spec, struct scan_order order, size_t index)
{
    const struct row_group *group = &spec->groups[index];
    const struct chunk *chunk = &group->chunks[spec->columns[order.place].source];
    struct zone bounds = chunk->bounds;
    struct ranks ranks = { order.descending ? ~bounds.max : bounds.min,
                           order.descending ? ~bounds.min : bounds.max,
                           group->row_count - group->deleted_count };
    int128 null = order.nulls_first ? INT128_MIN : INT128_MAX;

    if (bounds.min > bounds.max)
        ranks.best = ranks.worst = null;
    if (chunk->null_count)
        ranks = (struct ranks){ MIN(ranks.best, null), MAX(ranks.worst, null), ranks.row_count };
    return ranks;
}

static int compare_worst(const void *left, const void *right)
{
    const struct ranks *a = left, *b = right;

    return (a->worst > b->worst) - (a->worst < b->worst);
}

int zones_find_beaten(struct scan_spec *spec, struct scan_order order, uint64_t keep,
                      struct arena *arena, struct error *err)
{
    struct ranks *ranks = ARENA_NEW(arena, struct ranks, spec->group_count);
    bool *beaten = ARENA_NEW(arena, bool, spec->group_count);
    int128 bound = INT128_MAX;
    if (!ranks || !beaten)
        return error_memory(err);

    for (size_t i = 0; i < spec->group_count; i++)
        ranks[i] = rank_group(spec, order, i);
    qsort(ranks, spec->group_count, sizeof *ranks, compare_worst);
    for (size_t i = 0; i < spec->group_count && keep; i++) {
        keep -= MIN(keep, ranks[i].row_count);
        bound = ranks[i].worst;
    }
    for (size_t i = 0; i < spec->group_count; i++) {
        if ((beaten[i] = rank_group(spec, order, i).best > bound)) {
            spec->beaten = beaten;
            spec->candidate_rows -= spec->groups[i].row_count - spec->groups[i].deleted_count;
        }
    }
    if (spec->beaten)
        spec->not_pushed = NULL;
    return 0;
}
