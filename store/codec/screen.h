/* screen.h: ruling blocks out by their headers, before a filter reads any.
 *
 * A range near either end of a column's values misses most blocks even where the rows are in no
 * order, though it misses few zones. Each block that is left then prefetches the next such one.
 */
#pragma once

#include "store/codec/block.h"
#include "store/codec/block_set.h"

/* Those of the blocks that may have a row in the filter's range. */
block_set chunk_screen(struct chunk_reader *reader, const struct chunk_filter *filter,
                       block_set blocks);

/* A block that is to be filtered, and what to prefetch meanwhile. */
static inline struct block screened_block(const struct chunk_reader *reader, size_t number)
{
    if (!reader->few)
        return streamed_block(reader, number, AHEAD_OF_LOOP);

    struct block block = reader_block(reader, number);
    block_set later = reader->few & ~block_set_below(number + 1);
    if (later)
        block.ahead = reader_block(reader, block_set_first(later)).codes;
    return block;
}
