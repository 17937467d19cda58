/* zones.h: what the least and greatest stored values say about a predicate. */
#pragma once

#include "query/scan/scan.h"

enum verdict { VERDICT_NONE, VERDICT_SOME, VERDICT_ALL };

/* For `zone`: the whole row group. */
#define ZONE_WHOLE SIZE_MAX

/* Which of a zone's rows pass; VERDICT_SOME when it cannot be told without reading them. */
enum verdict zones_judge(const struct scan_spec *spec, const struct predicate *predicate,
                         const struct row_group *group, size_t zone);

/* Whether some row of the zone may pass both the predicate and the join filters that are built. */
bool zones_may_match(const struct scan_spec *spec, const struct row_group *group, size_t zone);

/* For a scan that filters nothing, of which the first `keep` rows by `order` are wanted. Marks as
 * beaten the row groups whose bounds lie after those of enough others. */
int zones_find_beaten(struct scan_spec *spec, struct scan_order order, uint64_t keep,
                      struct arena *arena, struct error *err) MUST_CHECK;
