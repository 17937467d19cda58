/* conjunct.h: conditions taken apart at their ANDs. Only a conjunct's truth matters, never whether
 * it is false or NULL. */
#pragma once

#include "query/func/expr.h"

struct conjuncts {
    size_t count;
    const struct expr **items;
};

/* Appends the conjuncts of `condition`, which may be NULL for true. */
int conjuncts_add(struct expr_builder *b, struct conjuncts *list, const struct expr *condition)
    MUST_CHECK;

/* Their AND, or NULL for none. */
int conjuncts_join(struct expr_builder *b, const struct conjuncts *list, const struct expr **out)
    MUST_CHECK;

/* A conjunct that is true when the two are equal or both NULL; a builder, as in expr.h. */
const struct expr *conjunct_not_distinct(struct expr_builder *b, const struct expr *left,
                                         const struct expr *right);

/* If the conjunct is an equality, or is such a conjunct, the EXPR_COMPARE in it; else NULL. */
const struct expr *conjunct_equality(const struct expr *conjunct, bool *nulls_match);
