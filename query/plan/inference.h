/* inference.h: what follows from a condition's being true. */
#pragma once

#include "query/plan/edit.h"

/* Appends the conjuncts of `condition` that the list lacks. Those common to all branches of an OR
 * come out of it: (a AND b) OR (a AND c) gives a, and b OR c. */
int infer_conjuncts(struct optimizer *o, struct conjuncts *list, const struct expr *condition)
    MUST_CHECK;

/* Appends what an OR implies about the columns in `set` alone, if anything: from
 * (a AND x) OR (b AND y), a OR b. */
int infer_from_branches(struct optimizer *o, const struct expr *conjunct, const struct id_set *set,
                        struct conjuncts *list) MUST_CHECK;

/* From `a = b` among `equalities` and a comparison of `a` with constants among `facts`, appends
 * the same comparison of `b`, where `b` is in `set`. The lists may be the same one. */
int infer_across_equalities(struct optimizer *o, const struct conjuncts *equalities,
                            const struct conjuncts *facts, const struct id_set *set,
                            struct conjuncts *list) MUST_CHECK;

/* Whether one of the conjuncts is sure not to be true when all the columns in `set` are NULL. */
bool infer_rejects_nulls(const struct conjuncts *list, const struct id_set *set);
