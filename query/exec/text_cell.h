/* text_cell.h: a text in two words, as groups and tuples keep it.
 *
 * A short text is in the cell itself, padded with zeros, and the last byte is its size; so a zeroed
 * cell is the empty text. Of a long one, the first word is its address, and the second has the top
 * bit set, then the size, then a hash if the cell's owner wants one.
 */
#pragma once

#include "store/base/arena.h"
#include "store/vector/hash.h"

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

/* Sixteen bytes of a text. */
typedef uint64_t text_piece __attribute__((vector_size(16), aligned(1), may_alias));

/* Texts of up to so many pieces are hashed and compared as that many, which overlap if need be. A
 * branch on each text's size would be mispredicted, and keep cache misses from overlapping. */
enum { TEXT_FEW_PIECES = 4 };

static ALWAYS_INLINE bool text_has_few_pieces(struct text text)
{
    return text.size <= TEXT_FEW_PIECES * sizeof(text_piece);
}

/* Bytes past the end of the text are zero. */
static ALWAYS_INLINE text_piece text_piece_at(struct text text, size_t number)
{
    static const uint8_t ones_then_zeros[128] = { [0 ... 63] = 0xff };
    size_t at = number * sizeof(text_piece);

    return *(const text_piece *)(text.data + at) &
           *(const text_piece *)(ones_then_zeros + 64 - text.size + at);
}

static ALWAYS_INLINE bool text_keys_equal(struct text a, struct text b)
{
    text_piece difference = { a.size ^ b.size };

#ifdef __SANITIZE_THREAD__ /* another thread may be writing the bytes that are masked out */
    return text_equal(a, b);
#endif
    if (!text_has_few_pieces(a))
        return text_equal(a, b);
    b.size = a.size;
#pragma GCC unroll 4
    for (size_t i = 0; i < TEXT_FEW_PIECES; i++)
        difference |= text_piece_at(a, i) ^ text_piece_at(b, i);
    return !(difference[0] | difference[1]);
}

static ALWAYS_INLINE uint64_t text_hash(struct text text)
{
    return XXH3_64bits(text.data, text.size);
}

static ALWAYS_INLINE void text_prefetch(struct text text)
{
    prefetch_line(text.data);
    prefetch_line(text.data + TEXT_FEW_PIECES * sizeof(text_piece) - 1);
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
