/* expr_map.h: remembers something for each expression that a walk has been to. */
#pragma once

#include "query/func/expr.h"

/* Embedded in what is remembered. */
struct expr_entry {
    const struct expr *expr;
    struct expr_entry *next;
};

struct expr_map {
    struct expr_entry **buckets;
    size_t bucket_count;
    bool merge_equal; /* equal expressions that are not volatile are one key, else only pointers */
};

/* For about `size` entries. */
int expr_map_init(struct expr_map *map, size_t size, bool merge_equal, struct arena *arena,
                  struct error *err) MUST_CHECK;
struct expr_entry *expr_map_find(const struct expr_map *map, const struct expr *expr);
void expr_map_add(struct expr_map *map, struct expr_entry *entry, const struct expr *expr);
