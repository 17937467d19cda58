#include <stdio.h>

#include "store/codec/pick.h"
#include "store/codec/screen.h"
#include "tests/unit/codec_data.h"
#include "tests/unit/support.h"

static struct budget budget;
static struct arena arena, scratch;
static struct column_maker maker;
static struct error err;
static char trial[128]; /* names the case in a failure */

/* Check's own assertions make a system call even when they hold, which is too slow for each row. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("%s: %s", trial, #condition);                                             \
    } while (0)

static void set_up(void)
{
    budget_init(&budget, NULL, SIZE_MAX);
    arena_init(&arena, &budget);
    arena_init(&scratch, &budget);
    maker = (struct column_maker){ .random = 1, .bits = SHAPE_USUAL_BITS, .arena = &arena };
}

static void tear_down(void)
{
    arena_fini(&arena);
    arena_fini(&scratch);
    ck_assert_uint_eq(budget.used_bytes, 0);
}

static size_t below(size_t limit)
{
    return test_random(&maker.random) % limit;
}

static const struct shape *shape_named(const char *name)
{
    size_t i = 0;
    while (strcmp(shapes[i].name, name) != 0)
        i++;
    return &shapes[i];
}

struct sample {
    enum lane lane;
    size_t row_count;
    struct vector column;
    struct encoded_chunk chunk;
};

static struct encoded_chunk encode(const struct sample *sample, enum isa isa)
{
    struct encoded_chunk chunk;
    REQUIRE(!chunk_encode(sample->lane, &sample->column, sample->row_count,
                          page_target_bytes(SIZE_MAX), isa, &arena, &chunk, &err));
    return chunk;
}

static struct sample make_sample(const struct shape *shape, enum nulls nulls, size_t row_count)
{
    snprintf(trial, sizeof trial, "%s, %zu rows, %u bits, NULL pattern %d", shape->name, row_count,
             maker.bits, nulls);
    struct sample sample = { shape->lane, row_count, make_column(shape, nulls, row_count, &maker) };
    sample.chunk = encode(&sample, isa_best());
    return sample;
}

static int open_chunk(enum lane lane, const struct encoded_chunk *chunk, enum isa isa,
                      struct chunk_reader *reader)
{
    *reader = (struct chunk_reader){ .isa = isa };
    TRY(codebook_open(lane, chunk->codebook, chunk->codebook_bytes, &arena, &reader->codebook,
                      &err));
    size_t block = 0;
    for (const struct page *page = chunk->pages; page < chunk->pages + chunk->page_count; page++) {
        TRY(page_check(reader->codebook, page, isa, &err));
        REQUIRE(page->first_row == block * BATCH_ROWS);
        for (size_t row = 0; row < page->row_count; row += BATCH_ROWS)
            reader->pages[block++] = page;
    }
    return 0;
}

static struct chunk_reader open_sample(const struct sample *sample, enum isa isa)
{
    struct chunk_reader reader;
    REQUIRE(!open_chunk(sample->lane, &sample->chunk, isa, &reader));
    return reader;
}

static bool identical(enum lane lane, const struct value *a, const struct value *b)
{
    if (a->is_null || b->is_null)
        return a->is_null == b->is_null;
    if (lane == LANE_TEXT)
        return text_equal(a->text, b->text);
    if (lane == LANE_F64)
        return real_bits(a->real) == real_bits(b->real);
    return a->integer == b->integer; /* an interval fills the same 16 bytes */
}

/* What vector.h promises, whatever the bytes were. */
static void check_vector(const struct vector *vector, enum lane lane, size_t row_count)
{
    REQUIRE(vector->lane == lane || (lane_is_integer(lane) && vector->lane < lane));
    REQUIRE(!vector->nulls || mask_next(vector->nulls, row_count) == BATCH_ROWS);
    if (vector->form == FORM_DICTIONARY)
        for (size_t row = 0; row < round_up(row_count, 64); row++)
            REQUIRE(((const uint32_t *)vector->data)[row] < vector->dictionary->count);

    for (size_t row = 0; row < row_count; row++) {
        struct value value = vector_value(vector, row);
        if (!value.is_null && vector->lane <= LANE_I64)
            REQUIRE(value.integer >= vector->min && value.integer <= vector->max);
        if (!value.is_null && lane == LANE_TEXT)
            (void)*(const volatile char *)(value.text.data + value.text.size + MEMORY_SLACK - 1);
    }
}

static void check_row(const struct sample *sample, size_t row, const struct vector *got, size_t at)
{
    struct value expected = vector_value(&sample->column, row), actual = vector_value(got, at);
    REQUIRE(identical(sample->lane, &expected, &actual));
}

static size_t block_rows(const struct sample *sample, size_t block)
{
    return MIN(sample->row_count - block * BATCH_ROWS, BATCH_ROWS);
}

static void check_decode(const struct sample *sample, const struct chunk_reader *reader)
{
    for (size_t block = 0; block * BATCH_ROWS < sample->row_count; block++) {
        struct vector got;
        REQUIRE(!chunk_decode(reader, block, &scratch, &got, &err));
        check_vector(&got, sample->lane, block_rows(sample, block));
        for (size_t row = 0; row < block_rows(sample, block); row++)
            check_row(sample, block * BATCH_ROWS + row, &got, row);
    }
}

static void check_pick(const struct sample *sample, const struct chunk_reader *reader,
                       const uint32_t *rows, size_t count)
{
    struct row_masks masks = { .row_count = count };
    struct vector got;

    for (size_t i = 0; i < count; i++) {
        if (i == 0 || rows[i] / BATCH_ROWS != rows[i - 1] / BATCH_ROWS)
            masks.blocks[masks.block_count++].block = rows[i] / BATCH_ROWS;
        mask_set(masks.blocks[masks.block_count - 1].rows, rows[i] % BATCH_ROWS);
    }
    row_masks_find_steps(&masks);
    REQUIRE(!chunk_pick(reader, &masks, &scratch, &got, &err));
    check_vector(&got, sample->lane, count);
    for (size_t i = 0; i < count; i++)
        check_row(sample, rows[i], &got, i);
}

static void check_gather(const struct sample *sample, const struct chunk_reader *reader, size_t gap)
{
    uint32_t rows[BATCH_ROWS];
    size_t count = 0, row = below(MIN(sample->row_count, 50 * gap));
    for (; row < sample->row_count && count < BATCH_ROWS; row += 1 + below(gap))
        rows[count++] = row;

    struct vector got;
    REQUIRE(!chunk_gather(reader, rows, count, &scratch, &got, &err));
    check_vector(&got, sample->lane, count);
    for (size_t i = 0; i < count; i++)
        check_row(sample, rows[i], &got, i);
    check_pick(sample, reader, rows, count);
}

static void check_filter(const struct sample *sample, const struct chunk_reader *reader, size_t gap)
{
    struct range range = make_range(&sample->column, sample->row_count, &maker);
    const struct chunk_filter *filter;
    REQUIRE(!chunk_filter_create(reader->codebook, &range, &scratch, &filter, &err));
    struct chunk_reader screened = *reader;
    block_set left =
        chunk_screen(&screened, filter, block_set_below(divide_up(sample->row_count, BATCH_ROWS)));

    for (size_t block = 0; block * BATCH_ROWS < sample->row_count; block++) {
        uint64_t mask[MASK_WORDS] = { 0 }, expected[MASK_WORDS] = { 0 };
        for (size_t row = below(gap); row < block_rows(sample, block); row += 1 + below(gap)) {
            struct value value = vector_value(&sample->column, block * BATCH_ROWS + row);
            mask_set(mask, row);
            if (range_contains(&range, sample->lane, &value))
                mask_set(expected, row);
        }
        REQUIRE(left >> block & 1 || !mask_any(expected));
        REQUIRE(!chunk_filter(&screened, block, filter, mask, &scratch, &err));
        REQUIRE(memcmp(mask, expected, sizeof mask) == 0);
    }
}

static void check_sum(const struct sample *sample, const struct chunk_reader *reader, size_t gap)
{
    struct integer_sum got = { 0 }, expected = { 0 };

    for (size_t block = 0; block * BATCH_ROWS < sample->row_count; block++) {
        uint64_t mask[MASK_WORDS] = { 0 };
        for (size_t row = below(gap); row < block_rows(sample, block); row += 1 + below(gap)) {
            struct value value = vector_value(&sample->column, block * BATCH_ROWS + row);
            mask_set(mask, row);
            expected.sum += value.is_null ? 0 : value.integer;
            expected.count += !value.is_null;
        }
        chunk_sum(reader, block, mask, &got);
    }
    REQUIRE(got.sum == expected.sum && got.count == expected.count);
}

static void check_reads(const struct sample *sample, const struct chunk_reader *reader)
{
    static const size_t gaps[] = { 1, 1, 3, 40, 700 };

    check_decode(sample, reader);
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        check_gather(sample, reader, gaps[i]);
        check_filter(sample, reader, gaps[i]);
        if (sample->lane <= LANE_I64)
            check_sum(sample, reader, gaps[i]);
    }
    arena_reset(&scratch);
}

static void check_same_bytes(const struct encoded_chunk *a, const struct encoded_chunk *b)
{
    REQUIRE(a->codebook_bytes == b->codebook_bytes && a->page_count == b->page_count);
    REQUIRE(memcmp(a->codebook, b->codebook, a->codebook_bytes) == 0);
    for (size_t i = 0; i < a->page_count; i++) {
        REQUIRE(a->pages[i].size_bytes == b->pages[i].size_bytes);
        REQUIRE(memcmp(a->pages[i].data, b->pages[i].data, a->pages[i].size_bytes) == 0);
    }
}

static void check_round_trip(const struct sample *sample)
{
    for (enum isa isa = ISA_PORTABLE; isa <= isa_best(); isa++) {
        struct encoded_chunk again = encode(sample, isa);
        check_same_bytes(&sample->chunk, &again);
        struct chunk_reader reader = open_sample(sample, isa);
        check_reads(sample, &reader);
    }
    arena_reset(&arena);
}

START_TEST(every_shape_comes_back)
{
    static const size_t lengths[] = { 1, 2, 63, 65, 1023, 1024, 1025, 3000 };

    maker.random = _i;
    for (enum nulls nulls = 0; nulls < NULLS_COUNT; nulls++) {
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            maker.bits = 1 + below(64);
            struct sample sample = make_sample(&shapes[_i], nulls, lengths[i]);
            check_round_trip(&sample);
        }
    }
}

START_TEST(every_shape_gets_its_encoding)
{
    struct sample sample = make_sample(&shapes[_i], NULLS_NONE, 9000);
    struct chunk_reader reader = open_sample(&sample, isa_best());
    REQUIRE(reader.codebook->scheme == shapes[_i].scheme);
    ck_assert_uint_eq(reader_block(&reader, 0).header->flags, shapes[_i].flags);
    check_round_trip(&sample);
}

START_TEST(every_width_comes_back)
{
    for (maker.bits = 1; maker.bits <= 64; maker.bits++) {
        struct sample sample = make_sample(shape_named("uniform 64"), NULLS_NONE, 2 * BATCH_ROWS);
        const struct block_header *header = sample.chunk.pages[0].data;
        REQUIRE(header->parameter == (maker.bits - 1) % 32 + 1);
        check_round_trip(&sample);
    }
}

START_TEST(a_full_chunk_comes_back)
{
    static const char *const names[] = { "any 64", "labels", "prose" };

    struct sample sample = make_sample(shape_named(names[_i]), NULLS_FEW, CHUNK_MAX_ROWS);
    struct chunk_reader reader = open_sample(&sample, isa_best());
    REQUIRE(reader.codebook->scheme == shape_named(names[_i])->scheme);
    REQUIRE(sample.chunk.page_count > 1);
    check_reads(&sample, &reader);
}

START_TEST(a_sample_finds_scattered_and_clustered_repeats)
{
    struct sample sample = make_sample(shape_named("addresses"), NULLS_NONE, CHUNK_MAX_ROWS);
    struct chunk_reader reader = open_sample(&sample, isa_best());
    REQUIRE(reader.codebook->scheme == &scheme_text);

    struct text *texts = (struct text *)sample.column.data;
    for (size_t row = _i ? 0 : 20000; row < CHUNK_MAX_ROWS; row++)
        texts[row] = texts[_i ? row - row % 4 : below(20000)];
    sample.chunk = encode(&sample, isa_best());
    reader = open_sample(&sample, isa_best());
    REQUIRE(reader.codebook->scheme == &scheme_text_dictionary);
    ck_assert_uint_eq(reader.codebook->dictionary.count, _i ? CHUNK_MAX_ROWS / 4 : 20000);
    check_reads(&sample, &reader);
}

START_TEST(a_common_divisor_narrows_codes_and_lanes)
{
    struct sample sample = make_sample(shape_named("hundreds"), NULLS_FEW, BATCH_ROWS);
    struct chunk_reader reader = open_sample(&sample, isa_best());
    struct vector got;
    ASSERT_OK(chunk_decode(&reader, 0, &scratch, &got, &err), &err);
    ck_assert_uint_eq(reader_block(&reader, 0).header->parameter, 6);
    ck_assert_int_eq(got.lane, LANE_I32);
    ck_assert_int_eq(got.min, 100);
    ck_assert_int_eq(got.max, 5000);
}

START_TEST(integers_may_come_in_a_narrower_lane)
{
    struct sample sample = make_sample(shape_named(_i ? "few 32" : "uniform 32"), NULLS_FEW, 2000);
    sample.lane = LANE_I128;
    sample.chunk = encode(&sample, isa_best());
    check_round_trip(&sample);
}

/* Zero bytes that cost no memory until they are read. */
static struct text huge_text(size_t size)
{
    static char bytes[TEXT_MAX_BYTES + 1 + MEMORY_SLACK];
    return (struct text){ bytes, size };
}

START_TEST(a_block_may_be_far_larger_than_a_page)
{
    struct sample sample = make_sample(shape_named(_i ? "prose" : "labels"), NULLS_NONE, 3000);
    ((struct text *)sample.column.data)[1500] = huge_text(5 << 20);
    sample.chunk = encode(&sample, isa_best());
    struct chunk_reader reader = open_sample(&sample, isa_best());
    check_reads(&sample, &reader);
}

START_TEST(too_much_text_is_refused)
{
    struct text texts[64];
    struct vector column = { .lane = LANE_TEXT, .data = texts };
    struct encoded_chunk chunk;

    for (size_t row = 0; row < COUNT_OF(texts); row++)
        texts[row] = huge_text(TEXT_MAX_BYTES);
    ck_assert_int_eq(chunk_encode(LANE_TEXT, &column, 32, page_target_bytes(SIZE_MAX), isa_best(),
                                  &arena, &chunk, &err),
                     -EINVAL);
    ck_assert_ptr_nonnull(strstr(err.message, "2 GB"));

    texts[0].size++;
    ck_assert_int_eq(chunk_encode(LANE_TEXT, &column, 1, page_target_bytes(SIZE_MAX), isa_best(),
                                  &arena, &chunk, &err),
                     -EINVAL);
    ck_assert_ptr_nonnull(strstr(err.message, "64 MB"));
}

START_TEST(encoding_survives_a_shortage_of_memory)
{
    struct sample sample = make_sample(&shapes[_i], NULLS_FEW, 3000);
    int rc = -ENOMEM;

    for (size_t limit = 0; rc == -ENOMEM; limit += 1000 + limit / 8) {
        struct budget small;
        struct arena tight;
        struct encoded_chunk chunk;
        budget_init(&small, NULL, limit);
        arena_init(&tight, &small);
        rc = chunk_encode(sample.lane, &sample.column, 3000, page_target_bytes(SIZE_MAX),
                          isa_best(), &tight, &chunk, &err);
        if (rc == 0)
            check_same_bytes(&sample.chunk, &chunk);
        arena_fini(&tight);
        REQUIRE(small.used_bytes == 0);
    }
    ck_assert_int_eq(rc, 0);
}

/* A copy in an allocation of its own, so that ASan sees a read past it: cut short, or with a few
 * bytes changed, most often near the start. */
static void *damage(const void *data, size_t *size_bytes)
{
    bool cut = below(6) == 0;
    if (cut)
        *size_bytes =
            below(2) ? below(*size_bytes) : *size_bytes - 1 - below(MIN(*size_bytes, 200));

    unsigned char *copy = memory_alloc(&budget, *size_bytes);
    REQUIRE(copy);
    memcpy(copy, data, *size_bytes);
    for (size_t left = cut ? 0 : 1 + below(3); left > 0; left--) {
        size_t reach = (size_t)32 << 3 * below(5), at = below(MIN(*size_bytes, reach));
        copy[at] = below(2) ? copy[at] ^ 1U << below(8) : below(2) ? 0xff : below(256);
    }
    return copy;
}

/* Damage that passes the checks gives other values, but vectors stay sound. */
static void check_damaged_reads(const struct sample *sample, const struct chunk_reader *reader)
{
    struct range range = make_range(&sample->column, sample->row_count, &maker);
    const struct chunk_filter *filter;
    REQUIRE(!chunk_filter_create(reader->codebook, &range, &scratch, &filter, &err));

    for (size_t block = 0; block * BATCH_ROWS < sample->row_count; block++) {
        size_t row_count = block_rows(sample, block);
        uint32_t rows[] = { block * BATCH_ROWS, block * BATCH_ROWS + row_count - 1 };
        struct vector all, some;
        uint64_t mask[MASK_WORDS];

        /* A new arena ends where a large allocation does, so ASan sees a write past that too. */
        struct arena fresh;
        arena_init(&fresh, &budget);
        REQUIRE(!chunk_decode(reader, block, &fresh, &all, &err));
        check_vector(&all, sample->lane, row_count);
        REQUIRE(!chunk_gather(reader, rows, COUNT_OF(rows), &fresh, &some, &err));
        check_vector(&some, sample->lane, COUNT_OF(rows));
        struct value decoded = vector_value(&all, row_count - 1), gathered = vector_value(&some, 1);
        REQUIRE(identical(sample->lane, &decoded, &gathered));
        mask_fill(mask, row_count);
        REQUIRE(!chunk_filter(reader, block, filter, mask, &fresh, &err));
        arena_fini(&fresh);
    }
    arena_reset(&scratch);
}

START_TEST(damaged_bytes_are_refused_or_read_safely)
{
    enum { TRIES = 300, ROWS = 1900 };
    struct sample samples[] = { make_sample(&shapes[_i], NULLS_NONE, ROWS),
                                make_sample(&shapes[_i], NULLS_FEW, ROWS) };
    size_t refused = 0;

    for (size_t i = 0; i < TRIES; i++) {
        const struct sample *sample = &samples[i % 2];
        struct encoded_chunk chunk = sample->chunk;
        struct page pages[2];
        chunk.pages = memcpy(pages, chunk.pages, chunk.page_count * sizeof *pages);

        void *copy;
        if (below(4) == 0)
            chunk.codebook = copy = damage(chunk.codebook, &chunk.codebook_bytes);
        else
            pages[0].data = copy = damage(pages[0].data, &pages[0].size_bytes);

        struct chunk_reader reader;
        int rc = open_chunk(sample->lane, &chunk, below(isa_best() + 1), &reader);
        REQUIRE(rc == 0 || rc == -EIO);
        if (rc == 0)
            check_damaged_reads(sample, &reader);
        refused += rc != 0;
        memory_free(copy);
    }
    REQUIRE(refused > 0 && refused < TRIES);
}

Suite *test_suite(void)
{
    TCase *cases = tcase_create("codec");
    tcase_set_timeout(cases, 120);
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_add_loop_test(cases, every_shape_comes_back, 0, shape_count);
    tcase_add_loop_test(cases, every_shape_gets_its_encoding, 0, shape_count);
    tcase_add_test(cases, every_width_comes_back);
    tcase_add_loop_test(cases, a_full_chunk_comes_back, 0, 3);
    tcase_add_loop_test(cases, a_sample_finds_scattered_and_clustered_repeats, 0, 2);
    tcase_add_test(cases, a_common_divisor_narrows_codes_and_lanes);
    tcase_add_loop_test(cases, integers_may_come_in_a_narrower_lane, 0, 2);
    tcase_add_loop_test(cases, a_block_may_be_far_larger_than_a_page, 0, 2);
    tcase_add_test(cases, too_much_text_is_refused);
    tcase_add_loop_test(cases, encoding_survives_a_shortage_of_memory, 0, shape_count);
    tcase_add_loop_test(cases, damaged_bytes_are_refused_or_read_safely, 0, shape_count);

    Suite *suite = suite_create("codec");
    suite_add_tcase(suite, cases);
    return suite;
}
