/* fsst_wide.h: decoding 64 FSST codes at a time, on CPUs that can shuffle and pack single bytes
 * (AVX-512 VBMI and VBMI2). The loops in fsst.c are the portable twins, and take what these leave.
 *
 * The table is kept by planes: all first bytes of the symbols, all second ones, and so on. A plane
 * fills four registers, so two shuffles look it up. Zero bytes are then squeezed out.
 */
#pragma once

#include "store/codec/fsst.h"

struct fsst_planes {
    _Alignas(MEMORY_ALIGN) uint8_t bytes[FSST_SYMBOL_BYTES][256];
    uint8_t sizes[256];
};

/* Returns false if a symbol has a zero byte. */
bool fsst_planes_init(struct fsst_planes *planes, const struct fsst_table *table);

/* These two return false if an escaped byte is 0 or FSST_ESCAPE, neither of which text has. */
bool fsst_wide_size(const struct fsst_planes *planes, struct fsst_codes codes, size_t *out);
/* Notes where the text of each code starts, and where the last ends. It may write FSST_SLACK more
 * bytes and as many more starts. */
bool fsst_wide_decode(const struct fsst_planes *planes, struct fsst_codes codes, char *out,
                      uint16_t *starts);
