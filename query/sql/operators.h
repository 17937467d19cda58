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
/* The same, with each row's id as a last column. */
struct plan *make_scan_with_ids(struct binder *b, struct table *table);
/* These keep `cells` and `exprs`, which are in the statement's arena. */
struct plan *make_values(struct binder *b, const struct expr **cells, size_t row_count,
                         size_t column_count);
struct plan *make_project(struct binder *b, struct plan *input, const struct expr **exprs,
                          size_t count);
struct plan *make_filter(struct binder *b, struct plan *input, const struct expr *condition);
struct plan *make_distinct(struct binder *b, struct plan *input);
/* Keeps these columns of the input, under new ids. */
struct plan *make_selection(struct binder *b, struct plan *input, const struct plan_column *columns,
                            size_t count);
/* Keeps the first `count` columns. */
struct plan *make_prefix(struct binder *b, struct plan *input, size_t count);

/* Sets `out` to a column for each expression, and adds to the input's those that it lacks. */
struct plan *make_columns(struct binder *b, struct plan *input, const struct expr *const *exprs,
                          size_t count, struct plan_column *out);
/* `condition` is NULL for true. */
struct plan *make_join(struct binder *b, enum join_kind kind, struct plan *left, struct plan *right,
                       const struct expr *condition);

/* A union or a recursion of inputs that have the same types. Without `columns`, it gets new ones.
 */
struct plan *make_merge(struct binder *b, enum plan_kind kind, struct plan *input,
                        struct plan *right, struct plan_column *columns);
/* Adds a last column that numbers the rows, by the window function of this name. */
struct plan *make_ranking(struct binder *b, struct plan *input, const char *function,
                          struct sort_key *keys, size_t partition_count, size_t key_count);
struct shared_plan *make_shared(struct binder *b, struct plan *plan, const char *name);
/* `columns` are the target's. */
struct plan *make_reader(struct binder *b, struct shared_plan *target,
                         const struct plan_column *columns, size_t count);

/* A step is a node that adds columns to an input that it does not have yet. */
struct plan *make_step(struct binder *b, enum plan_kind kind, const struct plan_column *columns,
                       size_t count);
struct plan *make_join_step(struct binder *b, enum join_kind kind, struct plan *right,
                            const struct expr *condition);
struct plan *attach_step(struct binder *b, struct plan *step, struct plan *input);

struct plan_column new_column(struct binder *b, struct type type, const char *name);
const struct expr *make_integer(struct binder *b, enum type_id type, int128 number);
const struct expr *read_column(struct binder *b, const struct plan_column *column);

/* Sets `*found` to a read of a column that `rows` gives, or to NULL. It searches the operators from
 * `top` down to, but not including, `bottom`, with all that is on their right sides. */
int find_read(struct binder *b, struct plan *top, const struct plan *bottom,
              const struct plan *rows, const struct expr **found) MUST_CHECK;

/* Makes run-time errors point to `location`, in the operators made since b->last_node was `last`.
 */
void relocate_since(struct binder *b, const struct plan_node *last, int location);

/* Fails at `location` if a table or a result cannot have `count` columns. */
int check_column_count(struct binder *b, size_t count, int location) MUST_CHECK;
