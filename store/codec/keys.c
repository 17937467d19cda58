#include "store/codec/keys.h"

static bool is_wide(const struct block *block)
{
    return block->header->flags & BLOCK_WIDE;
}

static void expand(const struct block *block, uint32_t offset, uint32_t *codes)
{
    encoding_of(block->header)->expand(block, offset, codes);
}

/* The width is not 0. */
static bool are_within_span(const struct block *block, const struct packed *codes)
{
    uint64_t above[MASK_WORDS];

    if ((uint64_t)block->header->span >> codes->width)
        return false;
    mask_fill(above, BATCH_ROWS);
    packed_kernels_for(block->isa)
        ->filter(codes, &(struct key_range){ 0, block->header->span, true }, above);
    return !mask_any(above);
}

bool keys_check(const struct block *block, uint64_t top)
{
    const struct block_header *header = block->header;
    const struct encoding *encoding = encoding_of(header);
    const struct key_kernels *kernels = key_kernels_for(block->isa);

    if (header->parameter > encoding->max_parameter || header->base > top)
        return false;
    if (encoding->check && !encoding->check(block))
        return false;

    if ((header->flags & (BLOCK_ENCODING | BLOCK_WIDE)) == ENCODING_PACKED)
        return header->parameter > 0 && header->span <= top - header->base &&
               are_within_span(block, PACKED_CODES(block));

    uint32_t codes[BATCH_ROWS] LINE_ALIGNED;
    expand(block, 0, codes);
    if (!are_within_span(block, PACKED_ARRAY(codes)))
        return false;
    if (!is_wide(block))
        return header->span <= top - header->base;

    uint64_t offsets[BATCH_ROWS] LINE_ALIGNED;
    kernels->join(codes, block_low_halves(block), SCALE_NONE, offsets);
    return header->span > 0 && kernels->bounds(offsets).max <= top - header->base;
}

static void decode_64(const struct block *block, struct scale scale, uint64_t *out)
{
    uint32_t codes[BATCH_ROWS] LINE_ALIGNED;
    expand(block, 0, codes);
    if (is_wide(block))
        key_kernels_for(block->isa)->join(codes, block_low_halves(block), scale, out);
    else
        key_kernels_for(block->isa)->widen(codes, scale, out);
}

void keys_decode(const struct block *block, struct scale scale, enum lane lane, void *out)
{
    scale.origin += scale.step * block->header->base;
    if (lane == LANE_I64) {
        decode_64(block, scale, out);
        return;
    }
    assert(!is_wide(block));
    expand(block, scale.step == 1 ? scale.origin : 0, out);
    if (scale.step != 1)
        key_kernels_for(block->isa)->scale_codes(out, scale);
}

/* Corrects what the gather kernel gave for rows of one block. */
static void finish_gather(const struct block *block, struct row_list list, uint64_t *keys)
{
    enum { MOST_PICKED = 16 };
    const struct encoding *encoding = encoding_of(block->header);
    uint64_t base = block->header->base;

    if (encoding->pick && block->header->parameter <= encoding->max_picked_parameter &&
        list.count <= MOST_PICKED) {
        for (size_t i = 0; i < list.count; i++)
            keys[i] = base + encoding->pick(block, list.rows[i] % BATCH_ROWS);
    } else if ((block->header->flags & BLOCK_ENCODING) > ENCODING_PACKED) {
        uint32_t codes[BATCH_ROWS] LINE_ALIGNED;
        expand(block, 0, codes);
        for (size_t i = 0; i < list.count; i++)
            keys[i] = base + codes[list.rows[i] % BATCH_ROWS];
    }
    if (is_wide(block)) {
        const uint32_t *low_halves = block_low_halves(block);
        for (size_t i = 0; i < list.count; i++)
            keys[i] = base + ((keys[i] - base) << 32 | low_halves[list.rows[i] % BATCH_ROWS]);
    }
}

/* Of an encoding that the gather kernel does not read. */
static void prefetch_codes(struct block block)
{
    if ((block.header->flags & BLOCK_ENCODING) > ENCODING_PACKED)
        block_prefetch_codes(block);
}

bool keys_gather(const struct chunk_reader *reader, struct row_list list, uint64_t *keys)
{
    unsigned flags = packed_kernels_for(reader->isa)->gather(reader->pages, list, keys);

    if ((flags & BLOCK_ENCODING) > ENCODING_PACKED || flags & BLOCK_WIDE) {
        for (size_t first = 0, end; first < list.count; first = end) {
            end = row_list_block_end(list, first);
            if (end < list.count)
                prefetch_codes(reader_block(reader, list.rows[end] / BATCH_ROWS));
            struct block block = reader_block(reader, list.rows[first] / BATCH_ROWS);
            finish_gather(&block, (struct row_list){ list.rows + first, end - first },
                          keys + first);
        }
    }
    return flags & BLOCK_NULLS;
}

static __attribute__((noinline)) uint64_t sum_expanded(const struct block *block,
                                                       const uint64_t *mask)
{
    uint32_t codes[BATCH_ROWS] LINE_ALIGNED;

    expand(block, 0, codes);
    return packed_kernels_for(block->isa)->sum(PACKED_ARRAY(codes), mask);
}

uint128 keys_sum(const struct block *block, const uint64_t *mask)
{
    const struct packed_kernels *kernels = packed_kernels_for(block->isa);
    const struct block_header *header = block->header;
    bool is_packed = (header->flags & BLOCK_ENCODING) == ENCODING_PACKED;
    uint128 codes = !header->span ? 0
                    : is_packed   ? kernels->sum(PACKED_CODES(block), mask)
                                  : sum_expanded(block, mask);

    if (!is_wide(block))
        return codes;
    return (codes << 32) + kernels->sum(PACKED_ARRAY(block_low_halves(block)), mask);
}

/* The range is of keys less the base. */
static __attribute__((noinline)) void filter_expanded(const struct block *block,
                                                      const struct key_range *range, uint64_t *mask)
{
    if (is_wide(block)) {
        uint64_t offsets[BATCH_ROWS] LINE_ALIGNED;
        decode_64(block, SCALE_NONE, offsets);
        key_kernels_for(block->isa)->filter(offsets, BATCH_ROWS, range, mask);
    } else {
        uint32_t codes[BATCH_ROWS] LINE_ALIGNED;
        expand(block, 0, codes);
        packed_kernels_for(block->isa)->filter(PACKED_ARRAY(codes), range, mask);
    }
}

void keys_filter(const struct block *block, const struct key_range *range, uint64_t *mask)
{
    const struct block_header *header = block->header;
    uint64_t base = header->base, top = header_top(header, UINT64_MAX);

    if (!keys_may_pass(header, *range)) {
        memset(mask, 0, NULLS_BYTES);
        return;
    }
    if (!keys_may_pass(header, (struct key_range){ range->low, range->high, !range->negated }))
        return;
    struct key_range offsets = { MAX(range->low, base) - base, MIN(range->high, top) - base,
                                 range->negated };
    if ((header->flags & (BLOCK_ENCODING | BLOCK_WIDE)) == ENCODING_PACKED) {
        packed_kernels_for(block->isa)->filter(PACKED_CODES(block), &offsets, mask);
    } else if (block_has_runs(header)) {
        runs_prefetch_later(block);
        key_kernels_for(block->isa)->filter_runs(block_runs(block), &offsets, mask);
    } else {
        filter_expanded(block, &offsets, mask);
    }
}
