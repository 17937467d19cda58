#include "store/codec/page_writer.h"

static bool has_words(const struct source *source)
{
    const struct vector *values = source->values;
    if (values->lane != LANE_I128)
        return lane_size(values->lane) <= sizeof(uint64_t);

    const int128 *integers = values->data;
    for (size_t row = 0; row < source->row_count; row++)
        if (!vector_is_null(values, row) && integers[row] != (int64_t)integers[row])
            return false;
    return true;
}

static void measure_text(struct source *source)
{
    const struct text *texts = source->values->data;
    size_t longest = 0;

    for (size_t block = 0; block < source->block_count; block++) {
        size_t first = block * BATCH_ROWS, end = first + source_block_rows(source, block);
        size_t size_bytes = 0;
        for (size_t row = first; row < end; row++) {
            size_t size = vector_is_null(source->values, row) ? 0 : texts[row].size;
            size_bytes += size;
            longest = MAX(longest, size);
        }
        source->text_bytes[block] = size_bytes;
    }
    source->longest = longest;
}

void source_init(struct source *source, enum lane lane, const struct vector *values,
                 size_t row_count, enum isa isa, struct arena *arena)
{
    *source = (struct source){ .lane = lane,
                               .values = values,
                               .row_count = row_count,
                               .block_count = divide_up(row_count, BATCH_ROWS),
                               .isa = isa,
                               .arena = arena };
    source->has_words = has_words(source);
    if (lane == LANE_TEXT)
        measure_text(source);
}

void source_present(const struct source *source, size_t block, uint64_t *mask)
{
    for (size_t w = 0; w < MASK_WORDS; w++)
        mask[w] = source_present_word(source, block * MASK_WORDS + w);
}

void fill_gaps(uint64_t *keys, const uint64_t *present)
{
    size_t first = mask_next(present, 0);
    keys[0] = first < BATCH_ROWS ? keys[first] : 0;
    for (size_t w = 0; w < MASK_WORDS; w++) {
        if (w && !present[w]) {
            uint64_t last = keys[w * 64 - 1];
            for (size_t i = 0; i < 64; i++)
                keys[w * 64 + i] = last;
            continue;
        }
        for (uint64_t gaps = ~(present[w] | (w == 0)); gaps; gaps &= gaps - 1) {
            size_t row = w * 64 + __builtin_ctzll(gaps);
            keys[row] = keys[row - 1];
        }
    }
}

void page_writer_init(struct page_writer *writer, const struct source *source, size_t page_bytes)
{
    *writer = (struct page_writer){ source, *source->values, page_bytes };
    buffer_init(&writer->body, source->arena->budget);
}

void page_writer_fini(struct page_writer *writer)
{
    buffer_fini(&writer->body);
}

void *page_writer_add_codebook(struct page_writer *writer, uint64_t top, size_t size_bytes)
{
    writer->codebook_bytes = sizeof *writer->codebook + size_bytes;
    writer->codebook = arena_alloc(writer->source->arena, writer->codebook_bytes);
    if (!writer->codebook)
        return NULL;
    writer->codebook->top = top;
    return writer->codebook + 1;
}

static bool close_page(struct page_writer *writer)
{
    const struct source *source = writer->source;
    size_t block_count = writer->block_count - writer->first_block;
    size_t header_lines = divide_up(block_count * sizeof(struct block_header), LINE_BYTES);
    size_t header_bytes = header_lines * LINE_BYTES;

    struct block_header *headers = arena_alloc(source->arena, header_bytes + writer->body.size);
    if (!headers)
        return false;
    memset(headers, 0, header_bytes);
    for (size_t i = 0; i < block_count; i++) {
        headers[i] = writer->headers[writer->first_block + i];
        headers[i].codes_line += header_lines;
    }
    memcpy((char *)headers + header_bytes, writer->body.data, writer->body.size);

    size_t first_row = writer->first_block * BATCH_ROWS;
    size_t end_row = MIN(writer->block_count * BATCH_ROWS, source->row_count);
    struct page page = { headers, header_bytes + writer->body.size, first_row,
                         end_row - first_row };
    writer->first_block = writer->block_count;
    writer->body.size = 0;
    return ARENA_PUSH(source->arena, writer->pages, writer->page_count, page);
}

/* Returns BLOCK_NULLS if the block has any. */
static unsigned find_nulls(const struct source *source, size_t block, uint64_t *nulls)
{
    uint64_t present[MASK_WORDS];
    source_present(source, block, present);
    mask_fill(nulls, source_block_rows(source, block));
    mask_and_not(nulls, present);
    return mask_any(nulls) ? BLOCK_NULLS : 0;
}

/* Whether one more block like the others would take the page past its target. */
static bool page_is_full(const struct page_writer *writer)
{
    size_t count = writer->block_count - writer->first_block;
    size_t size_bytes = writer->body.size + count * sizeof(struct block_header);

    return count && size_bytes + size_bytes / count > writer->page_bytes;
}

void *page_writer_add_block(struct page_writer *writer, const uint64_t *keys, unsigned flags,
                            size_t tail_bytes)
{
    if (page_is_full(writer) && !close_page(writer))
        return NULL;

    enum isa isa = writer->source->isa;
    const struct key_kernels *kernels = key_kernels_for(isa);
    struct key_bounds bounds = kernels->bounds(keys);
    bool wide = bounds.max - bounds.min > UINT32_MAX;
    uint32_t codes[BATCH_ROWS] LINE_ALIGNED;
    kernels->narrow(keys, bounds.min, wide ? 32 : 0, codes);
    struct code_survey survey = kernels->survey(codes);

    uint64_t nulls[MASK_WORDS];
    flags |= find_nulls(writer->source, writer->block_count, nulls) | (wide ? BLOCK_WIDE : 0);
    size_t lead_bytes = block_lead_bytes(flags);
    struct block_header *header = &writer->headers[writer->block_count++];
    *header = (struct block_header){ .base = bounds.min,
                                     .codes_line = (writer->body.size + lead_bytes) / LINE_BYTES,
                                     .flags = flags };
    encoding_choose(&survey, header);

    size_t code_bytes = encoding_bytes(header), padded_tail = round_up(tail_bytes, LINE_BYTES);
    char *start = buffer_reserve(&writer->body, lead_bytes + code_bytes + padded_tail);
    if (!start)
        return NULL;
    writer->body.size += lead_bytes + code_bytes + padded_tail;

    char *out = start + lead_bytes, *tail = out + code_bytes;
    if (flags & BLOCK_NULLS)
        memcpy(start, nulls, sizeof nulls);
    if (wide)
        kernels->narrow(keys, bounds.min, 0, (uint32_t *)(out - LOW_HALVES_BYTES));
    memset(out, 0, code_bytes);
    if (encoding_of(header)->write)
        encoding_of(header)->write(codes, &survey, isa, out);
    memset(tail + tail_bytes, 0, padded_tail - tail_bytes);
    return tail;
}

int page_writer_finish(struct page_writer *writer, unsigned scheme, struct encoded_chunk *out,
                       struct error *err)
{
    if (!close_page(writer))
        return error_memory(err);
    writer->codebook->scheme = scheme;
    *out = (struct encoded_chunk){ writer->codebook, writer->codebook_bytes, writer->page_count,
                                   writer->pages, writer->values };
    return 0;
}
