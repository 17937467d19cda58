/* lookup.h: hashed lists, which keep the binding of wide statements linear.
 *
 * Items are numbered from 0 in the order of their adding. Zero a list to begin; the functions that
 * add return false when memory is exhausted.
 */
#pragma once

#include "query/func/expr.h"
#include "store/vector/schema.h"

/* The hashes of items that the caller keeps. */
struct lookup {
    size_t count;
    struct lookup_entry *entries;
    size_t bucket_count;
    int *buckets;
};

bool lookup_add(struct lookup *lookup, struct arena *arena, uint64_t hash) MUST_CHECK;
/* The latest item with this hash, and the one before `item` with the same; else -1. */
int lookup_first(const struct lookup *lookup, uint64_t hash);
int lookup_next(const struct lookup *lookup, int item);

struct name_list {
    size_t count;
    const char **names; /* borrowed */
    struct lookup lookup;
};

bool name_list_add(struct name_list *list, struct arena *arena, const char *name) MUST_CHECK;

/* Says whether two items of one name stand for the same thing. */
typedef bool item_equality(const void *context, int a, int b);

/* The item with exactly this name, else the one that matches in any letter case, else NAME_MISSING
 * or NAME_AMBIGUOUS. `same` may be NULL. */
int name_list_find(const struct name_list *list, const char *name, item_equality *same,
                   const void *context);
bool name_list_has_exactly(const struct name_list *list, const char *name);

struct expr_list {
    size_t count;
    const struct expr **exprs;
    struct lookup lookup;
};

bool expr_list_add(struct expr_list *list, struct arena *arena, const struct expr *expr) MUST_CHECK;
/* An item that equals `expr`, or -1. */
int expr_list_find(const struct expr_list *list, const struct expr *expr);
