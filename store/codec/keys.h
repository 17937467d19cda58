/* keys.h: reading the keys of blocks, whatever their encodings. */
#pragma once

#include "store/codec/encoding.h"

#define SCALE_NONE ((struct scale){ .step = 1 })

/* Whether B1 and B2 hold. The block's bytes up to its tail are known to be in the page. */
bool keys_check(const struct block *block, uint64_t top);

/* All BATCH_ROWS keys, scaled, in LANE_I32 or LANE_I64; what does not fit wraps. */
void keys_decode(const struct block *block, struct scale scale, enum lane lane, void *out);

/* Gives the keys of the listed rows, and says whether any of their blocks has a NULL. */
bool keys_gather(const struct chunk_reader *reader, struct row_list list, uint64_t *keys);

/* The sum of the keys of the rows in `mask`, each less the block's base. */
uint128 keys_sum(const struct block *block, const uint64_t *mask);

/* Whether the header leaves room for a key in the range. */
static inline bool keys_may_pass(const struct block_header *header, struct key_range range)
{
    uint64_t base = header->base, top = header_top(header, UINT64_MAX);

    return range.negated ? (range.low > base) | (range.high < top)
                         : (range.high >= base) & (range.low <= top);
}

/* Clears the rows whose keys are outside the range. */
void keys_filter(const struct block *block, const struct key_range *range, uint64_t *mask);
