#include "store/codec/pick.h"

#include "store/codec/scheme.h"
#include "store/vector/mask_kernels.h"

/* With more steps than these, expanding the whole block costs less. */
enum { MOST_PACKED_STEPS = 40, MOST_RUN_STEPS = 8 };

enum { PREFETCH_STEPS = 24 };

size_t row_masks_find_steps(struct row_masks *masks)
{
    /* A product moves the top bits of a word's four quarters side by side. */
    const uint64_t lows = 0x7fff7fff7fff7fff, gatherer = 0x0000200040008001;
    size_t count = 0;

    for (struct block_mask *m = masks->blocks; m < masks->blocks + masks->block_count; m++) {
        m->steps = 0;
        for (size_t w = 0; w < MASK_WORDS; w++) {
            uint64_t tops = (((m->rows[w] & lows) + lows) | m->rows[w]) & ~lows;
            m->steps |= tops * gatherer >> 60 << 4 * w;
        }
        count += __builtin_popcountll(m->steps);
    }
    return count;
}

void row_masks_list(const struct row_masks *masks, enum isa isa, uint32_t *rows)
{
    for (size_t i = 0; i < masks->block_count; i++)
        rows += mask_rows(isa, masks->blocks[i].rows, masks->blocks[i].block * BATCH_ROWS, rows);
}

static bool is_packed(const struct block *block)
{
    return (block->header->flags & BLOCK_ENCODING) <= ENCODING_PACKED;
}

/* Returns the steps that it stands for. Unpacking a whole block asks for the next one itself. */
static size_t prefetch_block(const struct chunk_reader *reader, const struct block_mask *mask)
{
    struct block block = reader_block(reader, mask->block);
    const char *nulls = (const char *)block_nulls(&block);
    size_t width = block.header->parameter, step_count = __builtin_popcountll(mask->steps);

    for (size_t at = 0; nulls && at < NULLS_BYTES; at += LINE_BYTES)
        prefetch_line(nulls + at);
    if (!is_packed(&block)) {
        block_prefetch_codes(block);
    } else if (step_count <= MOST_PACKED_STEPS) {
        for (uint64_t rest = mask->steps; rest; rest &= rest - 1) {
            size_t bit = __builtin_ctzll(rest) * width;
            prefetch_line(block.codes + bit / 32 * LINE_BYTES);
            prefetch_line(block.codes + (bit + width - 1) / 32 * LINE_BYTES);
        }
    }
    return step_count;
}

void chunk_prefetch_start(const struct chunk_reader *reader, const struct row_masks *masks)
{
    size_t block = masks->blocks->block;

    prefetch_line(reader->codebook);
    prefetch_line(page_header(reader->pages[block], block * BATCH_ROWS));
}

void chunk_prefetch_headers(const struct chunk_reader *reader, const struct row_masks *masks)
{
    for (const struct block_mask *m = masks->blocks; m < masks->blocks + masks->block_count; m++)
        prefetch_line(page_header(reader->pages[m->block], m->block * BATCH_ROWS));
}

void chunk_prefetch_steps(const struct chunk_reader *reader, const struct row_masks *masks)
{
    for (size_t i = 0; i < masks->block_count; i++)
        prefetch_block(reader, &masks->blocks[i]);
}

/* Gives the codes of these steps alone, and may write a step past the last. */
static void expand_run_steps(struct code_runs runs, uint64_t steps, uint32_t *codes)
{
    for (; steps; steps &= steps - 1) {
        size_t row = (size_t)__builtin_ctzll(steps) * PACKED_LANES, end = row + PACKED_LANES;
        for (size_t run = runs_find(runs, row); row < end; row = runs.ends[run++]) {
            uint32_t code = runs.codes[run];
#pragma GCC unroll 16
            for (size_t i = 0; i < PACKED_LANES; i++)
                codes[row + i] = code;
        }
    }
}

static size_t pick_codes(const struct block *block, const struct block_mask *mask, uint32_t *out)
{
    const struct packed_kernels *kernels = packed_kernels_for(block->isa);
    int step_count = __builtin_popcountll(mask->steps);
    uint32_t codes[BATCH_ROWS + PACKED_LANES] LINE_ALIGNED;

    if (is_packed(block) && step_count <= MOST_PACKED_STEPS)
        return kernels->pick(block->codes, block->header->parameter, mask->rows, mask->steps, out);
    if (block_has_runs(block->header) && step_count <= MOST_RUN_STEPS)
        expand_run_steps(block_runs(block), mask->steps, codes);
    else
        encoding_of(block->header)->expand(block, 0, codes);
    return kernels->pick(codes, PACKED_MAX_WIDTH, mask->rows, mask->steps, out);
}

static size_t pick_keys(const struct block *block, const struct block_mask *mask, uint64_t *keys)
{
    uint32_t codes[BATCH_ROWS + PACKED_LANES];
    uint64_t base = block->header->base;
    size_t count = pick_codes(block, mask, codes);

    key_kernels_for(block->isa)->add_base(codes, count, base, keys);
    if (block->header->flags & BLOCK_WIDE) {
        packed_kernels_for(block->isa)
            ->pick(block_low_halves(block), PACKED_MAX_WIDTH, mask->rows, mask->steps, codes);
        for (size_t i = 0; i < count; i++)
            keys[i] = base + ((keys[i] - base) << 32 | codes[i]);
    }
    return count;
}

int chunk_pick(const struct chunk_reader *reader, const struct row_masks *masks,
               struct arena *arena, struct vector *out, struct error *err)
{
    const struct codebook *codebook = reader->codebook;
    const struct block_mask *ahead = masks->blocks, *end = ahead + masks->block_count;
    uint64_t keys[BATCH_ROWS + KEYS_SLACK] LINE_ALIGNED, nulls[MASK_WORDS + 1] = { 0 };
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    size_t count = 0, steps_ahead = 0;

    for (const struct block_mask *mask = masks->blocks; mask < end; mask++) {
        while (ahead < end && (ahead <= mask + 1 || steps_ahead < PREFETCH_STEPS))
            steps_ahead += prefetch_block(reader, ahead++);
        steps_ahead -= __builtin_popcountll(mask->steps);

        struct block block = reader_block(reader, mask->block);
        if (block_nulls(&block))
            key_kernels_for(reader->isa)->pick_bits(block_nulls(&block), mask->rows, nulls, count);
        count += pick_keys(&block, mask, keys + count);
    }
    if (scheme_has_tails(codebook->scheme))
        row_masks_list(masks, reader->isa, rows);
    struct gathered gathered = { reader, { rows, count }, keys };
    if (!codebook->scheme->gather(codebook, &gathered, arena, out) ||
        (mask_any(nulls) && !(out->nulls = arena_copy(arena, nulls, NULLS_BYTES))))
        return error_memory(err);
    return 0;
}
