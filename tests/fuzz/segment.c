/* Reads the parts of a segment as if their checksums were right.
 *
 * The input is tried as a footer. It also makes a chunk with a footer, and its first bytes say how
 * to damage those: random bytes would seldom get past a codebook.
 */
#include <stdlib.h>

#include "store/format/csv_write.h"
#include "store/table/footer.h"

enum part { PART_PAGE, PART_CODEBOOK, PART_FOOTER, PART_COUNT };

struct recipe {
    uint8_t type, value_bytes, null_period, repeats;
    uint16_t row_count;
    struct {
        uint16_t at;
        uint8_t part, flips;
    } damage[4];
};

static const struct type types[] = {
    { TYPE_INTEGER }, { TYPE_BIGINT }, { TYPE_NUMERIC, 38 },
    { TYPE_DOUBLE },  { TYPE_TEXT },   { TYPE_INTERVAL },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void *need(void *block)
{
    if (!block)
        abort();
    return block;
}

static struct vector make_values(const struct recipe *recipe, enum lane lane, size_t row_count,
                                 struct text source, struct arena *arena)
{
    struct vector vector;
    void *values = need(vector_create(&vector, lane, row_count, arena));
    uint64_t *nulls =
        recipe->null_period ? need(vector_create_nulls(&vector, row_count, arena)) : NULL;
    size_t width = 1 + recipe->value_bytes % 16;

    for (size_t row = 0; row < row_count; row++) {
        size_t at = row / (1 + recipe->repeats % 32) * width % source.size;
        struct value value = { 0 };
        memcpy(&value.integer, source.data + at, MIN(width, source.size - at));
        if (lane == LANE_TEXT)
            value.text =
                (struct text){ source.data + at, MIN(value.integer & 31, source.size - at) };
        else if (lane == LANE_F64 && width < sizeof(double))
            value.real = (double)value.integer / 100;
        else if (recipe->repeats >= 128 && width < sizeof(int32_t))
            value.integer += row * 256;
        vector_store(lane, values, row, &value);
        if (nulls && row % recipe->null_period == 0)
            mask_set(nulls, row);
    }
    return vector;
}

/* In an allocation of its own, so that a read past it is seen. */
static void *damaged_copy(const struct recipe *recipe, enum part part, const void *data,
                          size_t size, struct budget *budget)
{
    uint8_t *copy = need(memory_alloc(budget, size));

    if (size)
        memcpy(copy, data, size);
    for (size_t i = 0; size && i < COUNT_OF(recipe->damage); i++)
        if (recipe->damage[i].part % PART_COUNT == part)
            copy[recipe->damage[i].at % size] ^= recipe->damage[i].flips;
    return copy;
}

static void read_page(const struct codebook *codebook, const struct page *page,
                      const struct range *range, struct arena *arena)
{
    struct chunk_reader reader = { codebook, isa_best(), .pages = { page, page } };
    const struct chunk_filter *filter;
    struct error err;

    if (chunk_filter_create(codebook, range, arena, &filter, &err))
        abort();
    for (uint32_t row = 0; row < page->row_count; row += BATCH_ROWS) {
        uint32_t count = MIN(page->row_count - row, BATCH_ROWS), last = row + count - 1;
        uint64_t mask[MASK_WORDS];
        struct vector all, one;
        mask_fill(mask, count);
        if (chunk_decode(&reader, row / BATCH_ROWS, arena, &all, &err) ||
            chunk_gather(&reader, &last, 1, arena, &one, &err) ||
            chunk_filter(&reader, row / BATCH_ROWS, filter, mask, arena, &err) ||
            vector_is_null(&all, count - 1) != vector_is_null(&one, 0))
            abort();
        if (all.lane == LANE_TEXT &&
            csv_measure(TYPE_OF(TYPE_TEXT), &all, 0, count, reader.isa) < count)
            abort();
    }
}

static void try_footer(struct text bytes, struct budget *budget)
{
    struct file_set set;
    struct segment_file file = { &set };
    struct footer *footer;
    struct error err;

    file_set_init(&set, NULL, budget);
    if (!footer_parse(&file, bytes.data, bytes.size, &footer, &err))
        footer_destroy(footer);
    file_set_fini(&set);
}

static void try_footer_of(const struct recipe *recipe, struct type type,
                          const struct vector *values, size_t row_count,
                          const struct encoded_chunk *chunk, struct budget *budget)
{
    struct extent extents[1 + CHUNK_MAX_BLOCKS];
    struct statistics statistics;
    struct buffer footer;

    for (size_t i = 0; i <= chunk->page_count; i++) {
        size_t size = i ? chunk->pages[i - 1].size_bytes : chunk->codebook_bytes;
        extents[i] = (struct extent){ .offset = i, .stored_bytes = size, .size_bytes = size };
    }
    statistics_compute(type, values, row_count, isa_best(), &statistics);
    buffer_init(&footer, budget);
    footer_put_columns(&footer, 1);
    footer_put_column(&footer, &(struct column){ "c", type, .id = 1 }, &statistics.sketch);
    footer_put_group(&footer, row_count);
    footer_put_chunk(&footer, row_count, &statistics, chunk, extents);
    char *bytes = damaged_copy(recipe, PART_FOOTER, footer.data, footer.size, budget);
    try_footer((struct text){ bytes, footer.size }, budget);
    memory_free(bytes);
    buffer_fini(&footer);
}

static void try_chunk(const struct recipe *recipe, struct text source, struct arena *arena)
{
    struct type type = types[recipe->type % COUNT_OF(types)];
    enum lane lane = type_lane(type);
    size_t row_count = 1 + recipe->row_count % (2 * BATCH_ROWS);
    struct vector values = make_values(recipe, lane, row_count, source, arena);
    struct range range = { vector_value(&values, row_count / 2),
                           vector_value(&values, row_count - 1) };
    const struct codebook *codebook;
    struct encoded_chunk chunk;
    struct error err;

    if (chunk_encode(lane, &values, row_count, page_target_bytes(SIZE_MAX), isa_best(), arena,
                     &chunk, &err))
        abort();
    try_footer_of(recipe, type, &values, row_count, &chunk, arena->budget);
    struct page page = chunk.pages[0];
    void *book_bytes =
        damaged_copy(recipe, PART_CODEBOOK, chunk.codebook, chunk.codebook_bytes, arena->budget);
    void *page_bytes = damaged_copy(recipe, PART_PAGE, page.data, page.size_bytes, arena->budget);
    page.data = page_bytes;
    if (!codebook_open(lane, book_bytes, chunk.codebook_bytes, arena, &codebook, &err) &&
        !page_check(codebook, &page, isa_best(), &err))
        read_page(codebook, &page, &range, arena);
    memory_free(page_bytes);
    memory_free(book_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recipe recipe;
    struct budget budget;
    struct arena arena;

    if (size <= sizeof recipe)
        return 0;
    memcpy(&recipe, data, sizeof recipe);
    budget_init(&budget, NULL, 256 << 20);
    arena_init(&arena, &budget);
    char *copy = need(arena_copy(&arena, data, size));
    try_footer((struct text){ copy, size }, &budget);
    try_chunk(&recipe, (struct text){ copy + sizeof recipe, size - sizeof recipe }, &arena);
    arena_fini(&arena);
    if (budget.used_bytes)
        abort();
    return 0;
}
