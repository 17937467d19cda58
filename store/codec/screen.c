#include "store/codec/screen.h"

#include "store/codec/scheme.h"

/* Blocks are few if under one in so many is left. */
enum { SPARSE_SHARE = 3 };

block_set chunk_screen(struct chunk_reader *reader, const struct chunk_filter *filter,
                       block_set blocks)
{
    struct key_range range = filter->keys;
    block_set left = 0;

    if (reader->codebook->scheme->filter || range_is_whole(filter->range))
        return blocks;
    for (size_t first = 0; first < CHUNK_MAX_BLOCKS; first += 64) {
        uint64_t word = 0;
        for (uint64_t rest = blocks >> first; rest; rest &= rest - 1) {
            size_t i = __builtin_ctzll(rest), block = first + i;
            const struct block_header *header =
                page_header(reader->pages[block], block * BATCH_ROWS);
            word |= (uint64_t)keys_may_pass(header, range) << i;
        }
        left |= (block_set)word << first;
    }
    reader->few = block_set_count(left) * SPARSE_SHARE < block_set_count(blocks) ? left : 0;
    FOR_EACH_BIT (i, reader->few) /* so that their addresses are translated side by side */
        prefetch_line(reader_block(reader, i).codes);
    return left;
}
