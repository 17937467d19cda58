/* plan_list.h: the operators of an optimised plan, in the order in which they are shown.
 *
 * Each comes before its inputs. The shared plans follow the main one, once each.
 */
#pragma once

#include "query/plan/plan.h"

struct listed_plan {
    const struct plan *plan;
    int depth;
    const struct shared_plan *heads; /* the shared plan of which it is the root, or NULL */
};

struct plan_list {
    struct arena arena;
    size_t count, shared_count;
    struct listed_plan *items;
    const struct shared_plan **shared; /* by number, from 1 */
};

/* The list needs plan_list_fini() even if this fails. */
int plan_list_init(struct plan_list *list, const struct plan *root, struct budget *budget,
                   struct error *err) MUST_CHECK;
void plan_list_fini(struct plan_list *list);
