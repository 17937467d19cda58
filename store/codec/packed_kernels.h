/* packed_kernels.h: BATCH_ROWS numbers of `width` bits each, from 0 to 32.
 *
 * Number i goes to lane i % 16. A lane is a stream of bits in 32-bit words, and a cache line holds
 * one word of each lane. So a register of any size takes consecutive numbers from a line with one
 * shift, and a single number costs one line or two adjacent ones. At width 32 this is a plain
 * array.
 */
#pragma once

#include "store/codec/block.h"

enum { PACKED_LANES = LINE_BYTES / 4, PACKED_MAX_WIDTH = 32 };

/* The numbers from `low` to `high`, or with `negated` all others. low <= high. */
struct key_range {
    uint64_t low, high;
    bool negated;
};

struct packed {
    const void *words;
    unsigned width;
    const void *ahead; /* as many bytes from here are prefetched while all the words are read */
};

/* It goes by address: a copy would be loaded in wider parts than were just stored, which stalls. */
#define PACKED_CODES(block)                                                                        \
    (&(struct packed){ (block)->codes, (block)->header->parameter, (block)->ahead })
#define PACKED_ARRAY(numbers) (&(struct packed){ numbers, PACKED_MAX_WIDTH, numbers })

/* Where one number is. Both words are the same one unless the number straddles two. */
struct place {
    const uint32_t *first, *last;
    uint32_t start, width;
};

static ALWAYS_INLINE struct place place_of(const void *packed, unsigned width, size_t row)
{
    size_t bit = row / PACKED_LANES * width;
    const uint32_t *word = (const uint32_t *)packed + bit / 32 * PACKED_LANES + row % PACKED_LANES;
    return (struct place){ word, word + (bit % 32 + width > 32) * PACKED_LANES, bit % 32, width };
}

static ALWAYS_INLINE uint64_t place_read(struct place place)
{
    uint64_t bits = (uint64_t)*place.last << 32 | *place.first;
    return bits >> place.start & ((UINT64_C(1) << place.width) - 1);
}

struct packed_kernels {
    void (*pack)(const uint32_t *numbers, unsigned width, void *packed);
    /* Adds `offset` to each number. */
    void (*unpack)(const struct packed *packed, uint32_t offset, uint32_t *numbers);
    /* Clears the rows outside the range, whose bounds fit the width. The width is not 0. */
    void (*filter)(const struct packed *packed, const struct key_range *range, uint64_t *mask);
    /* Of the rows in `mask`. The width is not 0. */
    uint64_t (*sum)(const struct packed *packed, const uint64_t *mask);
    /* Gives base + code for rows in constant and packed blocks, and junk for others. Returns the
     * union of the blocks' flags. */
    unsigned (*gather)(const struct page *const *pages, struct row_list list, uint64_t *keys);
    /* Gives the numbers that `mask` has, and returns how many. `steps` has a bit for each
     * PACKED_LANES rows with one. It may scribble on PACKED_LANES more. */
    size_t (*pick)(const void *packed, unsigned width, const uint64_t *mask, uint64_t steps,
                   uint32_t *numbers);
};

DECLARE_KERNELS(packed_kernels);
