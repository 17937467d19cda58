/* codec_data.h: seeded columns of many shapes, for the codec's tests. */
#pragma once

#include "store/codec/scheme.h"

struct column_maker {
    uint64_t random;
    unsigned bits; /* 1 to 64: how widely numbers spread */
    size_t row;
    struct arena *arena;
};

struct shape {
    const char *name;
    struct value (*next)(struct column_maker *maker);
    /* What a long column with no NULLs and SHAPE_USUAL_BITS is stored as. */
    const struct scheme *scheme;
    unsigned flags; /* of its first block */
    enum lane lane;
};

enum { SHAPE_USUAL_BITS = 24 };

extern const struct shape shapes[];
extern const size_t shape_count;

enum nulls { NULLS_NONE, NULLS_FEW, NULLS_MOST, NULLS_STRETCHES, NULLS_ALL, NULLS_COUNT };

/* NULL rows hold random bytes, and so do the bits of the mask past the last row. */
struct vector make_column(const struct shape *shape, enum nulls nulls, size_t row_count,
                          struct column_maker *maker);

/* Its bounds are values of the column, their near neighbours, extremes, or missing. */
struct range make_range(const struct vector *column, size_t row_count, struct column_maker *maker);
