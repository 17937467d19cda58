#include "store/format/parquet/delta.h"

#include "store/base/wire.h"
#include "store/vector/number_text.h"

enum { MINIBLOCKS = 4, MINIBLOCK_VALUES = 64, BLOCK_VALUES = MINIBLOCKS * MINIBLOCK_VALUES };

static char *pack_miniblock(char *out, const uint64_t *values, unsigned width)
{
    uint64_t word = 0;

    for (unsigned i = 0, used = 0; i < MINIBLOCK_VALUES; i++) {
        word |= values[i] << used;
        if (used + width >= 64) {
            word_store(out, word);
            out += sizeof word;
            word = values[i] >> 1 >> (63 - used); /* one shift could not be by 64 */
        }
        used = (used + width) % 64;
    }
    return out;
}

/* Differences wrap in the lane's own width, as a reader's sums do. */
static ALWAYS_INLINE void put_block(struct buffer *out, enum lane lane, const void *values,
                                    size_t first, size_t count)
{
    uint64_t deltas[BLOCK_VALUES];
    int64_t min = INT64_MAX;

    for (size_t i = 0; i < count; i++) {
        uint64_t delta = (uint64_t)lane_load(lane, values, first + i) -
                         (uint64_t)lane_load(lane, values, first + i - 1);
        deltas[i] = lane == LANE_I32 ? (uint64_t)(int32_t)delta : delta;
        min = MIN(min, (int64_t)deltas[i]);
    }
    for (size_t i = count; i < BLOCK_VALUES; i++)
        deltas[i] = min;
    wire_put_signed(out, min);

    char *widths = buffer_reserve(out, MINIBLOCKS + sizeof deltas);
    if (!widths)
        return;
    char *at = widths + MINIBLOCKS;
    for (size_t m = 0; m < MINIBLOCKS; m++) {
        uint64_t *miniblock = deltas + m * MINIBLOCK_VALUES, bits = 0;
        for (size_t i = 0; i < MINIBLOCK_VALUES; i++)
            bits |= miniblock[i] -= min;
        widths[m] = (char)(bits ? 64 - __builtin_clzll(bits) : 0);
        at = pack_miniblock(at, miniblock, widths[m]);
    }
    out->size += at - widths;
}

void delta_put(struct buffer *out, enum lane lane, const void *values, size_t count)
{
    wire_put(out, BLOCK_VALUES);
    wire_put(out, MINIBLOCKS);
    wire_put(out, count);
    wire_put_signed(out, (int64_t)lane_load(lane, values, 0));
    for (size_t first = 1; first < count; first += BLOCK_VALUES) {
        if (lane == LANE_I32)
            put_block(out, LANE_I32, values, first, MIN(count - first, BLOCK_VALUES));
        else
            put_block(out, LANE_I64, values, first, MIN(count - first, BLOCK_VALUES));
    }
}
