#include "store/format/parquet/leaf_reader.h"

#include "store/format/parquet/convert.h"
#include "store/vector/vector_kernels.h"

void leaf_reader_init(struct leaf_reader *reader, struct parquet_file *file, size_t leaf,
                      size_t first_group, size_t end_group, enum isa isa, struct budget *budget)
{
    *reader = (struct leaf_reader){ &file->leaves[leaf], leaf, isa, first_group, end_group };
    page_reader_init(&reader->pages, file, budget);
    arena_init(&reader->page_arena, budget);
    arena_init(&reader->dictionary_arena, budget);
}

void leaf_reader_fini(struct leaf_reader *reader)
{
    page_reader_fini(&reader->pages);
    arena_fini(&reader->page_arena);
    arena_fini(&reader->dictionary_arena);
}

static int decode_values(struct leaf_reader *reader, size_t count, struct arena *arena,
                         void *values, struct error *err)
{
    struct text stored[BATCH_ROWS]; /* as the widest that the decoder gives */

    TRY(decoder_get(&reader->decoder, stored, count, err));
    return leaf_convert(reader->leaf, stored, count, reader->isa, arena, values, err);
}

static int open_decoder(struct leaf_reader *reader, const struct parquet_page *page,
                        struct error *err)
{
    arena_reset(&reader->page_arena);
    return decoder_open(&reader->decoder, reader->pages.file, &reader->leaf->stored, page,
                        &reader->page_arena, err);
}

static int read_dictionary(struct leaf_reader *reader, const struct parquet_page *page,
                           struct error *err)
{
    size_t size = lane_size(type_lane(reader->leaf->type)), count = page->value_count;

    if (reader->dictionary || count > 8 * (size_t)(page->values.end - page->values.at) + 1)
        return error_set(err, -EINVAL, "a dictionary is damaged or out of place");
    char *entries = arena_alloc(&reader->dictionary_arena, count * size);
    if (!entries)
        return error_memory(err);
    TRY(open_decoder(reader, page, err));
    for (size_t first = 0; first < count; first += BATCH_ROWS)
        TRY(decode_values(reader, MIN(count - first, BATCH_ROWS), &reader->dictionary_arena,
                          entries + first * size, err));
    reader->dictionary = entries;
    reader->dictionary_count = count;
    return 0;
}

/* The oldest files pack levels from the highest bit down. This turns them round, in place. */
static struct hybrid open_old_levels(struct parquet_page *page, unsigned width)
{
    struct cursor *in = &page->values;
    size_t size = divide_up((size_t)page->value_count * width, 8);
    uint8_t *bytes = (uint8_t *)in->at;

    if (!wire_expect(in, size <= (size_t)(in->end - in->at)))
        return (struct hybrid){ *in, width };
    for (size_t at = 0; at < size; at += width) {
        uint64_t group = __builtin_bswap64(word_load(in->at + at)), turned = 0;
        for (unsigned i = 0; i < 8; i++, group <<= width)
            turned |= group >> (64 - width) << i * width;
        memcpy(bytes + at, &turned, MIN(width, size - at));
    }
    in->at += size;
    return hybrid_of_bits((struct cursor){ in->at - size, in->at }, width);
}

static struct hybrid open_levels(struct parquet_page *page, struct cursor v2_bytes,
                                 enum page_encoding encoding, uint32_t max)
{
    if (!max || page->type == PAGE_DATA_V2)
        return (struct hybrid){ v2_bytes, bits_for(max) };
    if (encoding == PARQUET_BIT_PACKED)
        return open_old_levels(page, bits_for(max));
    wire_expect(&page->values, encoding == PARQUET_RLE);
    return (struct hybrid){ take_sized_bytes(&page->values), bits_for(max) };
}

static int refuse_levels(struct error *err)
{
    return error_set(err, -EINVAL, "a page's levels are damaged");
}

static int open_data_page(struct leaf_reader *reader, struct parquet_page *page, struct error *err)
{
    const struct leaf *leaf = reader->leaf;
    struct cursor *values = &page->values;

    if (page->value_count > reader->chunk_left)
        return error_set(err, -EINVAL, "a page has more values than the footer counts");
    reader->chunk_left -= reader->page_left = page->value_count;
    reader->repetitions =
        open_levels(page, page->repetitions, page->repetition_encoding, leaf->max_repetition);
    reader->definitions =
        open_levels(page, page->definitions, page->definition_encoding, leaf->max_definition);
    if (values->failed && page->value_count)
        return refuse_levels(err);

    reader->has_codes =
        page->encoding == PARQUET_PLAIN_DICTIONARY || page->encoding == PARQUET_RLE_DICTIONARY;
    if (!reader->has_codes)
        return open_decoder(reader, page, err);
    unsigned width = wire_has_more(values) ? (uint8_t)*values->at++ : 0;
    wire_expect(values, width <= 32);
    reader->codes = (struct hybrid){ *values, width };
    return 0;
}

/* Leaves page_left at 0 only at the end. */
static int need_page(struct leaf_reader *reader, struct error *err)
{
    while (!reader->page_left) {
        if (!reader->chunk_left) {
            if (reader->next_group == reader->end_group)
                return 0;
            const struct parquet_group *group = &reader->pages.file->groups[reader->next_group++];
            page_reader_seek(&reader->pages, &group->chunks[reader->index]);
            reader->chunk_left = group->chunks[reader->index].value_count;
            reader->dictionary = NULL;
            reader->dictionary_count = 0;
        }
        struct parquet_page page;
        TRY(page_reader_next(&reader->pages, &page, err));
        TRY(page.type == PAGE_DICTIONARY ? read_dictionary(reader, &page, err)
                                         : open_data_page(reader, &page, err));
    }
    return 0;
}

static bool read_levels(struct leaf_reader *reader, struct leaf_run *run)
{
    const struct leaf *leaf = reader->leaf;
    uint32_t present = leaf->max_definition;

    run->value_count = run->count;
    if (leaf->max_repetition &&
        !hybrid_get(&reader->repetitions, run->repetitions, run->count, leaf->max_repetition))
        return false;
    if (!present || hybrid_skip_repeats(&reader->definitions, run->count, present))
        return true;
    if (!hybrid_get(&reader->definitions, run->definitions, run->count, present))
        return false;

    size_t absent = 0;
    for (size_t i = 0; i < run->count; i++)
        absent += run->definitions[i] != present;
    run->value_count -= absent;
    return true;
}

static int look_up_values(struct leaf_reader *reader, size_t count, void *values, struct error *err)
{
    enum lane lane = type_lane(reader->leaf->type);
    uint32_t codes[BATCH_ROWS];
    uint64_t text_bytes = 0;

    if (!reader->dictionary_count ||
        !hybrid_get(&reader->codes, codes, count, reader->dictionary_count - 1))
        return error_set(err, -EINVAL, "a page's codes do not match its dictionary");
    vector_kernels_for(reader->isa)
        ->take(lane_size(lane), reader->dictionary, codes, count, values);
    if (lane != LANE_TEXT)
        return 0;
    for (size_t i = 0; i < count; i++)
        text_bytes += ((const struct text *)values)[i].size;
    return parquet_spend(reader->pages.file, text_bytes, err);
}

static int read_run(struct leaf_reader *reader, struct leaf_run *run, struct arena *arena,
                    struct error *err)
{
    TRY(need_page(reader, err));
    run->count = MIN(run->count, reader->page_left);
    reader->page_left -= run->count;
    if (!read_levels(reader, run))
        return refuse_levels(err);
    if (!run->value_count)
        return 0;
    return reader->has_codes ? look_up_values(reader, run->value_count, run->values, err)
                             : decode_values(reader, run->value_count, arena, run->values, err);
}

int leaf_reader_get(struct leaf_reader *reader, struct leaf_run *run, struct arena *arena,
                    struct error *err)
{
    assert(run->count <= BATCH_ROWS);
    if (!read_run(reader, run, arena, err))
        return 0;
    if (err->code == -ERANGE && !reader->leaf->fallback)
        err->code = -EINVAL;
    return leaf_reader_blame(reader, err);
}

int leaf_reader_blame(const struct leaf_reader *reader, struct error *err)
{
    return error_wrap(err, error_code(err->code), "offset %" PRIu64 ", column \"%s\"",
                      reader->pages.page_offset, reader->leaf->field_name);
}
