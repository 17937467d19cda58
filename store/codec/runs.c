#include "store/codec/runs.h"

#include "store/codec/scheme.h"

size_t chunk_run_count(const struct chunk_reader *reader, size_t block)
{
    const struct block_header *header = reader_block(reader, block).header;
    bool has_tails = reader->codebook->scheme->check != NULL;

    return block_has_runs(header) && !has_tails ? header->parameter : 0;
}

int chunk_decode_runs(const struct chunk_reader *reader, const uint32_t *blocks, size_t block_count,
                      struct arena *arena, struct vector *out, struct error *err)
{
    uint64_t keys[BATCH_ROWS + RUNS_SLACK] LINE_ALIGNED;
    size_t count = 0;

    for (size_t i = 0; i < block_count; i++) {
        struct block block = reader_block(reader, blocks[i]);
        runs_prefetch_next(&block);
        key_kernels_for(reader->isa)
            ->run_keys(block_runs(&block), block.header->base, keys + count);
        count += block.header->parameter;
    }
    assert(count >= 1 && count <= BATCH_ROWS);
    struct gathered gathered = { reader, { NULL, count }, keys };
    return reader->codebook->scheme->gather(reader->codebook, &gathered, arena, out)
               ? 0
               : error_memory(err);
}

void chunk_keep_runs(const struct chunk_reader *reader, size_t block, const uint64_t *passed,
                     size_t first_bit, uint64_t *mask)
{
    struct block found = reader_block(reader, block);
    const uint64_t *nulls = block_nulls(&found);

    key_kernels_for(reader->isa)->keep_runs(block_runs(&found), passed, first_bit, mask);
    if (nulls)
        mask_and_not(mask, nulls);
}
