/* random_rows.h: seeded values and vectors of every type, rich in what is hard to write as text. */
#pragma once

#include "store/vector/vector.h"

enum { RANDOM_TYPE_COUNT = 18 };
extern const struct type random_types[RANDOM_TYPE_COUNT];

/* A value that is not NULL, and fits `lane`. */
struct value random_value(struct type type, enum lane lane, uint64_t *seed, struct arena *arena);

/* A vector in any form and lane, with or without NULLs. Its NULL rows hold junk. */
struct vector random_vector(struct type type, size_t row_count, uint64_t *seed,
                            struct arena *arena);
