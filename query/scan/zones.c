#include "query/scan/zones.h"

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
    if (leaf->expr && leaf->expr->kind == EXPR_IS_NULL && leaf->expr->args[0]->kind == EXPR_COLUMN)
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
