/* wire.h: numbers and strings as bytes, for the files of the store and for Parquet.
 *
 * Both directions remember a failure, so a caller checks once, before it uses what it got.
 */
#pragma once

#include "store/base/buffer.h"

struct cursor {
    const char *at, *end;
    bool failed; /* something was missing or out of range; every field from then on is 0 */
};

/* Fails the cursor unless `condition` holds, and says whether it is still sound. */
static inline bool wire_expect(struct cursor *in, bool condition)
{
    in->failed |= !condition;
    return !in->failed;
}

static inline bool wire_has_more(const struct cursor *in)
{
    return !in->failed && in->at < in->end;
}

void wire_put(struct buffer *out, uint64_t number);
uint64_t wire_get(struct cursor *in);
uint64_t wire_get_up_to(struct cursor *in, uint64_t max);
/* The length of a list that follows, which cannot exceed the bytes that are left. */
size_t wire_get_count(struct cursor *in);

void wire_put_signed(struct buffer *out, int64_t number);
int64_t wire_get_signed(struct cursor *in);

void wire_put_fixed(struct buffer *out, uint64_t number);
uint64_t wire_get_fixed(struct cursor *in);

void wire_put_string(struct buffer *out, const char *text);
/* Borrowed from the cursor's bytes; never NULL. */
const char *wire_get_string(struct cursor *in);
