/* convert.h: from the values that decode.h gives to those of a leaf's colfs type, without loss. */
#pragma once

#include "store/base/isa.h"
#include "store/format/parquet/file.h"

/* Fills `count` values in the type's own lane; text goes in `arena`. A value that the type cannot
 * hold is ERANGE. */
int leaf_convert(const struct leaf *leaf, const void *stored, size_t count, enum isa isa,
                 struct arena *arena, void *values, struct error *err) MUST_CHECK;

/* Why a leaf's type needs telling, to follow `column "x" `; or NULL. */
const char *leaf_note(const struct leaf *leaf);
