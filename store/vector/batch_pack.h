/* batch_pack.h: a batch as bytes, for a temporary file that the same process reads back. */
#pragma once

#include "store/vector/vector.h"

/* The batch has no mask. The bytes are in `scratch`, and their count is a multiple of 16. */
int batch_pack(const struct batch *batch, enum isa isa, struct arena *scratch, struct text *out,
               struct error *err) MUST_CHECK;

/* The bytes are trusted, and come from an arena. The batch borrows from them and from `arena`. */
int batch_unpack(const void *bytes, struct arena *arena, struct batch *out, struct error *err)
    MUST_CHECK;
