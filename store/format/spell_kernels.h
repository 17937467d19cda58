/* spell_kernels.h: the commonest values as text, a whole tile at once.
 *
 * Each value is printed in a slot of its own, so none waits for the length of the one before. They
 * take up to TILE_ROWS values, which may be junk, and `slots` has SLOT_BYTES for each.
 */
#pragma once

#include "store/format/spell.h"

enum { SLOT_BYTES = 16, SLOT_DIGITS = 8 };

struct spell_kernels {
    /* From LANE_I32 or LANE_I64, for a scale below SLOT_DIGITS. Does nothing and is false if one
     * has more digits than that. */
    bool (*decimals)(enum lane lane, const void *values, size_t count, unsigned scale,
                     uint64_t *slots, struct text *cells);
    void (*dates)(const int32_t *days, size_t count, uint64_t *slots, struct text *cells);
};

DECLARE_KERNELS(spell_kernels);
