/* Rows of every type, written as Parquet and loaded again. */
#include <stdlib.h>

#include "store/format/csv_write.h"
#include "store/format/parquet/hybrid.h"
#include "store/format/parquet/write.h"
#include "tests/unit/load_support.h"
#include "tests/unit/random_rows.h"

enum { MAX_BATCHES = 24, COLUMN_COUNT = RANDOM_TYPE_COUNT + 1 };

static struct budget budget;
static struct arena arena;
static struct test_loader loader;
static struct error err;

static struct column columns[COLUMN_COUNT];
static struct batch batches[MAX_BATCHES];
static uint64_t sizes[MAX_BATCHES];
static struct rows rows;

static int read_batches(struct rows *self, size_t first, size_t count, const struct runtime *with,
                        rows_visitor *visit, void *context, struct error *error)
{
    (void)self, (void)with;
    for (size_t i = first; i < first + count; i++)
        TRY(visit(context, &batches[i], error));
    return 0;
}

static int copy_sizes(struct rows *self, uint64_t *out, struct error *error)
{
    (void)error;
    memcpy(out, sizes, self->batch_count * sizeof *out);
    return 0;
}

static void set_up(void)
{
    budget_init(&budget, NULL, SIZE_MAX);
    arena_init(&arena, &budget);
    loader_init(&loader);
    loader.request.kind.format = INPUT_PARQUET;
    loader.runtime.vfs = loader.db.vfs;
}

static void tear_down(void)
{
    loader_fini(&loader);
    arena_fini(&arena);
    ck_assert_uint_eq(budget.used_bytes, 0);
}

/* A column often repeats its last vector, so that dictionaries both last and overflow. */
static void make_rows(uint64_t seed, size_t batch_count, size_t max_rows)
{
    static const struct rows_ops ops = { read_batches, copy_sizes };
    struct vector last[COLUMN_COUNT];

    rows = (struct rows){ &ops, 1, { COLUMN_COUNT, columns }, .batch_count = batch_count };
    for (size_t c = 0; c < COLUMN_COUNT; c++) {
        struct type varchar = { TYPE_TEXT, .length = 100000 };
        columns[c] = (struct column){ arena_printf(&arena, "c \"%zu\"", c),
                                      c < RANDOM_TYPE_COUNT ? random_types[c] : varchar };
    }
    for (size_t i = 0; i < batch_count; i++) {
        size_t row_count = i % 3 ? max_rows : 1 + test_random(&seed) % max_rows;
        sizes[i] = 0;
        for (size_t c = 0; c < COLUMN_COUNT; c++) {
            if (!i || test_random(&seed) % 8 == 0)
                last[c] = random_vector(columns[c].type, max_rows, &seed, &arena);
            sizes[i] += csv_measure(columns[c].type, &last[c], 0, row_count, loader.runtime.isa);
        }
        batches[i] =
            (struct batch){ row_count, NULL, COLUMN_COUNT, arena_copy(&arena, last, sizeof last) };
        rows.row_count += row_count;
        rows.csv_bytes += sizes[i];
    }
}

static int render(const char *extension, size_t limit_bytes, unsigned threads, struct text *out)
{
    struct runtime runtime = loader.runtime;
    struct rendering *rendering;
    struct budget own;

    budget_init(&own, NULL, limit_bytes);
    runtime.budget = &own;
    runtime.threads = threads;
    TRY(rendering_create(&rows, format_find(extension), WHOLE_FILE, &runtime, &rendering, &err));
    int rc = rendering_read(rendering, 0, SIZE_MAX, out, &err);
    if (!rc)
        out->data = arena_strndup(&arena, out->data, out->size);
    rendering_destroy(rendering);
    ck_assert_uint_eq(own.used_bytes, 0);
    return rc;
}

static void assert_loads_back(struct text file, struct feeding feeding)
{
    struct buffer types = file_begin();
    struct text csv;

    for (size_t c = 0; c < COLUMN_COUNT; c++)
        buffer_printf(&types, "%s%s", c ? "|" : "", type_name(columns[c].type).text);
    ASSERT_OK(render("csv", SIZE_MAX, 1, &csv), &err);
    struct outcome expected = { (char *)file_end(&types).data, (char *)csv.data, "" };
    struct outcome actual = loader_run(&loader, file, feeding);
    assert_same_outcome(&actual, &expected);
    outcome_fini(&actual);
    buffer_fini(&types);
}

START_TEST(loads_back_equal)
{
    size_t limit = _i % 2 ? 16 << 20 : SIZE_MAX; /* a low one makes several row groups */
    struct text file, again;

    make_rows(_i, _i * MAX_BATCHES / 8, _i % 3 ? BATCH_ROWS : 9);
    ASSERT_OK(render("parquet", limit, 3, &file), &err);
    ASSERT_OK(render("parquet", limit, 1, &again), &err);
    ck_assert(text_equal(file, again));
    loader.small_pieces = _i % 4 == 1;
    assert_loads_back(file, (struct feeding){ _i, 1 + file.size / 20, 3 });
}

/* Every page has a checksum, so only the footer and the headers can be damaged unnoticed. */
START_TEST(damage_is_refused_or_harmless_to_the_process)
{
    uint64_t seed = 1;
    size_t refused = 0;
    struct text file;

    make_rows(seed, 3, 20);
    ASSERT_OK(render("parquet", SIZE_MAX, 1, &file), &err);
    for (int round = 0; round < 200; round++) {
        char *damaged = arena_copy(&arena, file.data, file.size);
        damaged[test_random(&seed) % file.size] ^= (char)(1 << test_random(&seed) % 8);
        struct outcome outcome =
            loader_run(&loader, (struct text){ damaged, file.size }, (struct feeding){ 0 });
        ck_assert_msg(!outcome.error || strstr(outcome.error, "offset "), "%s", outcome.error);
        refused += outcome.error != NULL;
        outcome_fini(&outcome);
    }
    ck_assert_uint_gt(refused, 120);
}

START_TEST(the_writer_runs_out_of_memory_cleanly)
{
    struct text file;
    size_t limit = 2000;

    make_rows(1, 6, BATCH_ROWS);
    for (int rc; (rc = render("parquet", limit, 2, &file)); limit += limit / 4)
        ck_assert_int_eq(rc, -ENOMEM);
    assert_loads_back(file, (struct feeding){ 0 });
}

/* The example in Parquet's Encodings.md, and then a repeated run. */
START_TEST(reads_the_specified_bits)
{
    static const char bytes[6 + MEMORY_SLACK] = "\x03\x88\xc6\xfa\x04\x05";
    static const uint32_t expected[] = { 0, 1, 2, 3, 4, 5, 6, 7, 5, 5 };
    struct hybrid hybrid = { { bytes, bytes + 6 }, 3 }, too_great = hybrid;
    uint32_t values[COUNT_OF(expected)];

    ck_assert(hybrid_get(&hybrid, values, COUNT_OF(values), 7));
    ck_assert_mem_eq(values, expected, sizeof expected);
    ck_assert(!hybrid_get(&hybrid, values, 1, 7));
    ck_assert(!hybrid_get(&too_great, values, 8, 6));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("parquet");
    TCase *tests = tcase_create("all");

    tcase_set_timeout(tests, 120);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, loads_back_equal, 0, 9);
    tcase_add_test(tests, damage_is_refused_or_harmless_to_the_process);
    tcase_add_test(tests, the_writer_runs_out_of_memory_cleanly);
    tcase_add_test(tests, reads_the_specified_bits);
    suite_add_tcase(suite, tests);
    return suite;
}
