/* text_cell.h: a text in two words, as groups and tuples keep it.
 *
 * A short text is in the cell itself, padded with zeros, and the last byte is its size; so a zeroed
 * cell is the empty text. Of a long one, the first word is its address, and the second has the top
 * bit set, then the size, then a hash if the cell's owner wants one.
 */
#pragma once

#include "store/base/arena.h"
#include "store/vector/value.h"

enum { TEXT_CELL_SHORT_BYTES = 15, TEXT_CELL_HASH_BITS = 36 };

static ALWAYS_INLINE void text_cell_write(uint64_t *cell, struct text text)
{
    static const uint8_t ones_then_zeros[32] = { [0 ... 15] = 0xff };
    uint64_t bytes[2], kept[2];

    if (text.size > TEXT_CELL_SHORT_BYTES) {
        cell[0] = (uintptr_t)text.data;
        cell[1] = UINT64_C(1) << 63 | text.size << TEXT_CELL_HASH_BITS;
        return;
    }
    memcpy(bytes, text.data, sizeof bytes);
    memcpy(kept, ones_then_zeros + sizeof kept - text.size, sizeof kept);
    cell[0] = bytes[0] & kept[0];
    cell[1] = (bytes[1] & kept[1]) | text.size << 56;
}

static inline bool text_cell_is_long(const uint64_t *cell)
{
    return cell[1] >> 63;
}

/* A short text is borrowed from the cell. */
static inline struct text text_cell_read(const uint64_t *cell)
{
    if (!text_cell_is_long(cell))
        return (struct text){ (const char *)cell, cell[1] >> 56 };
    return (struct text){ (const char *)(uintptr_t)cell[0],
                          cell[1] << 1 >> (TEXT_CELL_HASH_BITS + 1) };
}

/* The bits in which the eight bytes at `at` differ. */
static inline uint64_t text_difference(struct text a, struct text b, size_t at)
{
    uint64_t words[2];

    memcpy(&words[0], a.data + at, sizeof *words);
    memcpy(&words[1], b.data + at, sizeof *words);
    return words[0] ^ words[1];
}

/* As text_equal(), but the usual sizes take no call and no loop, so that the cache misses of
 * several rows overlap. */
static ALWAYS_INLINE bool text_keys_equal(struct text a, struct text b)
{
    if (a.size != b.size || a.size < 8 || a.size > 32)
        return text_equal(a, b);

    size_t last = a.size - 8;
    return !(text_difference(a, b, 0) | text_difference(a, b, MIN(8, last)) |
             text_difference(a, b, MIN(16, last)) | text_difference(a, b, last));
}

/* Copies a long text into `arena`. False when memory is exhausted. */
static ALWAYS_INLINE bool text_cell_own(uint64_t *cell, struct arena *arena)
{
    if (!text_cell_is_long(cell))
        return true;

    struct text text = text_cell_read(cell);
    char *copy = arena_bytes(arena, text.size);
    if (copy)
        cell[0] = (uintptr_t)memcpy(copy, text.data, text.size);
    return copy;
}
