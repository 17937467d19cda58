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

/* Sets `out` to a column for each expression, and adds to the input's those that it lacks. */
struct plan *make_columns(struct binder *b, struct plan *input, const struct expr *const *exprs,
                          size_t count, struct plan_column *out);
/* `condition` is NULL for true. */
struct plan *make_join(struct binder *b, enum join_kind kind, struct plan *left, struct plan *right,
                       const struct expr *condition);

/* A step is a node that adds columns to an input that it does not have yet. */
struct plan *make_step(struct binder *b, enum plan_kind kind, const struct plan_column *columns,
                       size_t count);
struct plan *make_join_step(struct binder *b, enum join_kind kind, struct plan *right,
                            const struct expr *condition);
struct plan *attach_step(struct binder *b, struct plan *step, struct plan *input);

struct plan_column new_column(struct binder *b, struct type type, const char *name);
bool gives_column(const struct plan *plan, column_id id);
const struct expr *read_column(struct binder *b, const struct plan_column *column);

/* Fails at `location` if a table or a result cannot have `count` columns. */
int check_column_count(struct binder *b, size_t count, int location) MUST_CHECK;
