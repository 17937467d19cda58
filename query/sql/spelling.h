/* spelling.h: names as they were written.
 *
 * The parser folds names to lower case and cuts them at 63 bytes, and its tree does not say where
 * an alias stands. These functions find the token again. `parsed` is the tree's form of the name.
 */
#pragma once

#include "query/sql/binder.h"

struct name {
    const char *text; /* in the statement's arena */
    int location;
    bool quoted;
};

int spelling_read(struct binder *b, size_t token, const char *parsed, struct name *out) MUST_CHECK;

/* The token of an alias: of the select item, the table or the subquery at `location`. For a
 * subquery, that is any place in its own select list or VALUES. */
size_t spelling_find_label(const struct source *source, int location, const char *parsed);
size_t spelling_find_table_alias(const struct source *source, int location, const char *parsed);
size_t spelling_find_subquery_alias(const struct source *source, int location, const char *parsed);

/* The token of the first of `names` in the first USING after `location` that lists just those. */
size_t spelling_find_using(const struct source *source, int location, PgQuery__Node *const *names,
                           size_t count);
