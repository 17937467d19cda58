#include "store/codec/runs.h"

#include "store/codec/scheme.h"

size_t chunk_run_count(const struct chunk_reader *reader, size_t block)
{
    const struct block_header *header = reader_block(reader, block).header;

    return block_has_runs(header) && !scheme_has_tails(reader->codebook->scheme) ? header->parameter
                                                                                 : 0;
}

int chunk_decode_runs(const struct chunk_reader *reader, const uint32_t *blocks, size_t block_count,
                      struct arena *arena, struct vector *out, struct error *err)
{
    uint64_t keys[BATCH_ROWS + KEYS_SLACK] LINE_ALIGNED;
    size_t count = 0;

    for (size_t i = 0; i < block_count; i++) {
        struct block block = reader_block(reader, blocks[i]);
        runs_prefetch_later(&block);
        struct code_runs runs = block_runs(&block);
        key_kernels_for(reader->isa)
            ->add_base(runs.codes, runs.count, block.header->base, keys + count);
        count += runs.count;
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
