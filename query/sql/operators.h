/* operators.h: makes the nodes of a plan, and numbers the columns that they give.
 *
 * Given a NULL input or expression, each returns NULL and leaves the error alone.
 */
#pragma once

#include "query/sql/binder.h"

/* A node that passes on its input's columns; the caller fills in what belongs to its kind. */
struct plan *make_operator(struct binder *b, enum plan_kind kind, struct plan *input);

/* Lists every column, and notes that the statement reads the table. */
struct plan *make_scan(struct binder *b, struct table *table);
/* These keep `cells` and `exprs`, which are in the statement's arena. */
struct plan *make_values(struct binder *b, const struct expr **cells, size_t row_count,
                         size_t column_count);
struct plan *make_project(struct binder *b, struct plan *input, const struct expr **exprs,
                          size_t count);
struct plan *make_filter(struct binder *b, struct plan *input, const struct expr *condition);
struct plan *make_distinct(struct binder *b, struct plan *input);
/* Keeps the first `count` columns. */
struct plan *make_prefix(struct binder *b, struct plan *input, size_t count);

const struct expr *read_column(struct binder *b, const struct plan_column *column);

/* Fails at `location` if a table or a result cannot have `count` columns. */
int check_column_count(struct binder *b, size_t count, int location) MUST_CHECK;
