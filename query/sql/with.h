/* with.h: the queries that WITH names.
 *
 * Each is bound once, to a shared plan, which the optimiser may copy unless it is MATERIALIZED. One
 * that reads an outer query's columns cannot be shared, and is bound again for each further use.
 */
#pragma once

#include "query/sql/scope.h"

/* Adds the clause's queries, if there is one, to b->with. The caller restores that. */
int bind_with(struct binder *b, const PgQuery__WithClause *with) MUST_CHECK;

/* The query that a name in FROM means, or NULL; and its rows. */
struct with_query *with_find(const struct binder *b, const char *name);
struct plan *with_read(struct binder *b, struct with_query *query, int location);

void with_offer_names(const struct binder *b, struct suggestion *suggestion);
