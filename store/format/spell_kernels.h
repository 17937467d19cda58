/* spell_kernels.h: the commonest values as text, a whole tile at once.
 *
 * Each value is printed in a slot of its own, so none waits for the length of the one before. They
 * take up to TILE_ROWS values, which may be junk, and `slots` has SLOT_BYTES for each.
 */
#pragma once

#include "store/format/spell.h"

enum { SLOT_BYTES = 16, SLOT_DIGITS = 8, DOUBLE_SLOT_BYTES = 24 };

struct spell_kernels {
    /* From LANE_I32 or LANE_I64, for a scale below SLOT_DIGITS. Does nothing and is false if one
     * has more digits than that. */
    bool (*decimals)(enum lane lane, const void *values, size_t count, unsigned scale,
                     uint64_t *slots, struct text *cells);
    void (*dates)(const int32_t *days, size_t count, uint64_t *slots, struct text *cells);
    /* These two return the values that they leave to the caller, such as those with an exponent.
     * The first takes slots of DOUBLE_SLOT_BYTES; the second adds to `*size` for those `wanted`. */
    uint64_t (*doubles)(const double *values, size_t count, uint64_t *slots, struct text *cells);
    uint64_t (*double_sizes)(const double *values, size_t count, uint64_t wanted, size_t *size);
};

DECLARE_KERNELS(spell_kernels);
