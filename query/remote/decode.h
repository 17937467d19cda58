/* decode.h: one value of a binary COPY, into its column's array. */
#pragma once

#include "query/remote/types.h"
#include "store/vector/value_text.h"

struct incoming {
    struct type type;
    enum lane lane;
    unsigned oid;
    bool is_lacking; /* colfs has no such type, so it is text */
    int128 min, max;
    void *values;
    size_t whole_digits, scale; /* the most so far, of a lacking numeric */
};

static inline int refuse_malformed(struct error *err)
{
    return error_set(err, -EPROTO, "the server sent a row that is not as it was described");
}

bool decode_is_possible(const struct incoming *column);

/* A value that the column's type cannot hold is EINVAL. Text goes in `arena`. */
int decode_binary(const struct incoming *column, struct text cell, size_t row, struct arena *arena,
                  struct error *err) MUST_CHECK;

/* Refuses text that is too long for a vector. */
int decode_plain_text(struct text cell, struct arena *arena, struct text *out, struct error *err)
    MUST_CHECK;
