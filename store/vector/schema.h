/* schema.h: the named columns of a table or a result. */
#pragma once

#include "store/base/arena.h"
#include "store/base/error.h"
#include "store/vector/type.h"

enum { SCHEMA_MAX_COLUMNS = 16384, NAME_MAX_BYTES = 4096 };

struct column {
    const char *name; /* UTF-8 */
    struct type type;
    bool not_null;
    uint32_t id; /* in a table, permanent: segments know their columns by it */
};

struct schema {
    size_t column_count;
    const struct column *columns;
};

int schema_copy(const struct schema *schema, struct arena *arena, struct schema *out,
                struct error *err) MUST_CHECK;

bool schema_equal(const struct schema *a, const struct schema *b);

/* Whether two names are the same but for letter case. */
bool name_matches(const char *a, const char *b);
/* Equal for names that match. */
uint64_t name_hash(const char *name);

enum { NAME_MISSING = -1, NAME_AMBIGUOUS = -2 };

/* The index of the column with exactly this name, else of the only one that matches it. */
int schema_find(const struct schema *schema, const char *name);
/* The index of the column with this id, else NAME_MISSING. Looks from `guess` on first. */
int schema_find_id(const struct schema *schema, uint32_t id, size_t guess);

/* Gives each repeat of a name the first free one of NAME_2, NAME_3, ... Others stay borrowed. */
int schema_with_unique_names(const struct schema *schema, struct arena *arena, struct schema *out,
                             struct error *err) MUST_CHECK;
