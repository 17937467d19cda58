/* Seeded files of many row groups, in each format and cut anywhere, against the CSV they mean. */
#include "tests/unit/load_support.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { ROW_COUNT = 12000, KEY_COUNT = 6 };

static void assert_loads_as(const char *name, struct text file, struct text csv, uint64_t seed)
{
    struct test_loader loader;

    loader_init(&loader);
    loader.small_pieces = true;
    struct outcome expected = loader_run(&loader, csv, (struct feeding){ 0 });
    ck_assert_pstr_eq(expected.error, NULL);
    loader_fini(&loader);
    loader_init(&loader);
    loader.small_pieces = true;
    loader_request(&loader, name, NULL);
    loader.runtime.isa = seed % 2 ? ISA_PORTABLE : isa_best();
    struct outcome actual = loader_run(&loader, file, (struct feeding){ seed + 1, 30000, 4 });
    assert_same_outcome(&actual, &(struct outcome){ expected.types, expected.csv });
    outcome_fini(&actual);
    outcome_fini(&expected);
    loader_fini(&loader);
}

static void write_member(int key, int row, struct buffer *json, struct buffer *csv)
{
    static const char *const texts[][2] = {
        { "\"a\\\\\"", "a\\" },
        { "\"}\\\"{\"", "\"}\"\"{\"" },
        { "\"\\u00e9\\n\"", "\"é\n\"" },
        { "{\"}\":[{}]}", "\"{\"\"}\"\":[{}]}\"" },
        { "1.50", "1.50" },
    };

    buffer_printf(json, ",\"k%d\":", key);
    if (key % 2) {
        buffer_puts(json, texts[row % COUNT_OF(texts)][0]);
        buffer_puts(csv, texts[row % COUNT_OF(texts)][1]);
        return;
    }
    const char *fraction = key && row > ROW_COUNT - 10 ? ".25" : "";
    buffer_printf(json, "%d%s", row, fraction);
    buffer_printf(csv, "%d%s", row, fraction);
}

/* Keys turn up in later and later row groups, and the last rows widen the numbers. */
START_TEST(json_is_its_csv)
{
    struct buffer json = file_begin(), csv = file_begin();
    uint64_t seed = _i + 1;
    bool in_array = _i / 2 % 2;

    buffer_puts(&csv, "id,k0,k1,k2,k3,k4,k5\n");
    for (int row = 0; row < ROW_COUNT; row++) {
        buffer_printf(&json, "%s{\"id\":%d", !in_array ? "" : row ? "," : "[", row);
        buffer_printf(&csv, "%d", row);
        for (int key = 0; key < KEY_COUNT; key++) {
            buffer_puts(&csv, ",");
            if (row >= key * (ROW_COUNT / KEY_COUNT) && test_random(&seed) % 4)
                write_member(key, row, &json, &csv);
        }
        buffer_puts(&json, in_array ? "}" : "}\n");
        buffer_puts(&csv, "\n");
    }
    buffer_puts(&json, in_array ? "]" : "");
    assert_loads_as("t.json", file_end(&json), file_end(&csv), _i);
    buffer_fini(&json);
    buffer_fini(&csv);
}

enum { RARE_KEYS = 240, RARE_ROWS = 3000 };

/* Each rare key holds numbers, dates or text, and the last of its cells changes the type. */
static void write_rare_member(int key, int row, struct buffer *json, struct buffer *csv)
{
    static const char *const cells[][3] = { { "1.5", "2", "0.125" },
                                            { "1.50", "1e3", "\"x\"" },
                                            { "\"3/4/2024\"", "\"5/6/2024\"", "\"13/6/2024\"" } };
    const char *cell = cells[key % 3][row < RARE_ROWS - RARE_KEYS ? row / RARE_KEYS % 2 : 2];

    buffer_printf(json, ",\"k%d\":%s", key, cell);
    buffer_puts(csv, cell);
}

static void write_sparse_rows(int first_row, struct buffer *json, struct buffer *csv)
{
    buffer_puts(csv, "id");
    for (int key = 0; key < RARE_KEYS; key++)
        buffer_printf(csv, ",k%d", key);
    for (int row = first_row; row < RARE_ROWS; row++) {
        buffer_printf(json, "{\"id\":%d", row);
        buffer_printf(csv, "\n%d", row);
        for (int key = 0; key < RARE_KEYS; key++) {
            buffer_puts(csv, ",");
            if (row >= 0 && row % RARE_KEYS == key)
                write_rare_member(key, row, json, csv);
        }
        buffer_puts(json, "}\n");
    }
}

START_TEST(sparse_json_is_its_csv)
{
    struct buffer json = file_begin(), csv = file_begin();

    write_sparse_rows(-5000 * _i, &json, &csv);
    assert_loads_as("t.jsonl", file_end(&json), file_end(&csv), _i);
    buffer_fini(&json);
    buffer_fini(&csv);
}

/* As dense columns, these rows would take over 200 MB. */
START_TEST(late_keys_take_little_memory)
{
    struct buffer json = file_begin();
    struct test_loader loader;
    struct table_view view;
    struct error err;

    for (int row = -30000; row < 800; row++)
        buffer_printf(&json, "{\"k%d\":1}\n", MAX(row, 0));
    loader_init(&loader);
    loader_request(&loader, "t.jsonl", NULL);
    if (_i) {
        struct outcome first = loader_run(&loader, text_of("{\"k0\":1}"), (struct feeding){ 0 });
        outcome_fini(&first);
        loader.request.mode = LOAD_APPEND;
    }
    struct load *load = loader_open(&loader);
    ASSERT_OK(load_write(load, json.data, json.size, &err), &err);
    ASSERT_OK(load_commit(load, &view, &err), &err);
    ck_assert_uint_eq(view.rows->row_count, 30800 + _i);
    ck_assert_uint_eq(view.rows->schema.column_count, 800);
    ck_assert_uint_lt(loader.db.budget.peak_bytes, 64 << 20);
    rows_unref(view.rows);
    load_destroy(load);
    loader_fini(&loader);
    buffer_fini(&json);
}

START_TEST(first_misfit_among_sparse_keys_is_named)
{
    static const char *const options[] = { "type=k70=integer", "type=k90=integer", NULL };
    struct buffer json = file_begin();
    struct test_loader loader;

    for (int row = 0; row < 2000; row++)
        buffer_printf(&json, "{\"k%d\":%s}\n", row % 100, row == 590 || row == 670 ? "0.5" : "1");
    buffer_puts(&json, "{\"k70\":true,");
    loader_init(&loader);
    loader_request(&loader, "t.jsonl", options);
    struct outcome outcome = loader_run(&loader, file_end(&json), (struct feeding){ 0 });
    ck_assert_ptr_nonnull(strstr(outcome.error, "line 591, column \"k90\""));
    outcome_fini(&outcome);
    loader_fini(&loader);
    buffer_fini(&json);
}

/* Only the last row tells how the others are to be read; in odd runs it makes them text. */
START_TEST(last_row_decides_the_reading)
{
    struct buffer file = file_begin(), csv = file_begin();
    bool is_spoilt = _i % 2;

    buffer_puts(&file, "n\td\ts\n");
    buffer_puts(&csv, "n,d,s\n");
    for (int row = 0; row < ROW_COUNT; row++) {
        int month = 1 + row % 12, day = 1 + row % (is_spoilt ? 28 : 11), n = 1 + row % 999;
        const char *cents = is_spoilt ? ",5" : "";
        buffer_printf(&file, "%d.%03d%s\t%d/%d/2024\ta\\n%d\n", n, n, cents, month, day, n);
        if (is_spoilt)
            buffer_printf(&csv, "\"%d.%03d,5\",%d/%d/2024,a\\n%d\n", n, n, month, day, n);
        else
            buffer_printf(&csv, "%d%03d,2024-%02d-%02d,\"a\n%d\"\n", n, n, month, day, n);
    }
    buffer_puts(&file, is_spoilt ? "x\ty\t\\z\n" : "0,5\t1/13/2024\tz\n");
    buffer_puts(&csv, is_spoilt ? "x,y,\\z\n" : "0.5,2024-01-13,z\n");
    assert_loads_as("t.tsv", file_end(&file), file_end(&csv), _i / 2);
    buffer_fini(&file);
    buffer_fini(&csv);
}

static void add_member(struct buffer *out, struct text text, bool is_gzip)
{
    size_t room = ZSTD_compressBound(text.size) + 64;
    char *end = buffer_reserve(out, room);
    z_stream gzip = { .next_in = (const uint8_t *)text.data,
                      .avail_in = text.size,
                      .next_out = (uint8_t *)end,
                      .avail_out = room };

    if (!is_gzip) {
        out->size += ZSTD_compress(end, room, text.data, text.size, 1);
        return;
    }
    ck_assert_int_eq(deflateInit2(&gzip, 1, Z_DEFLATED, MAX_WBITS + 16, 8, 0), Z_OK);
    ck_assert_int_eq(deflate(&gzip, Z_FINISH), Z_STREAM_END);
    out->size += gzip.total_out;
    deflateEnd(&gzip);
}

static void assert_refused(const char *name, struct text file, const char *words)
{
    struct test_loader loader;

    loader_init(&loader);
    loader_request(&loader, name, NULL);
    struct outcome outcome = loader_run(&loader, file, (struct feeding){ 0 });
    ck_assert_msg(outcome.error && strstr(outcome.error, words), "%s", outcome.error);
    outcome_fini(&outcome);
    loader_fini(&loader);
}

START_TEST(members_join_and_truncation_is_refused)
{
    struct buffer csv = file_begin(), file = file_begin();
    const char *name = _i % 2 ? "t.csv.gz" : "t.CSV.zst";
    uint64_t seed = _i + 1;

    buffer_puts(&csv, "n,s\n");
    for (int row = 0; row < ROW_COUNT; row++)
        buffer_printf(&csv, "%d,row %u\n", row, (unsigned)test_random(&seed));
    struct text text = file_end(&csv);
    for (size_t at = 0, size; at < text.size; at += size) {
        size = 1 + test_random(&seed) % 200000;
        size = MIN(size, text.size - at);
        add_member(&file, (struct text){ text.data + at, size }, _i % 2);
    }
    assert_loads_as(name, file_end(&file), text, _i);
    assert_refused(name, (struct text){ file.data, file.size - 1 - _i }, "cut short");
    buffer_puts(&file, "more bytes");
    assert_refused(name, file_end(&file), "damaged");
    buffer_fini(&file);
    buffer_fini(&csv);
}

START_TEST(json_limits_are_enforced)
{
    struct buffer file = file_begin();

    buffer_puts(&file, "{\"a\":");
    for (int i = 0; i < 100000; i++)
        buffer_puts(&file, "[");
    assert_refused("t.json", file_end(&file), "nested more than 1000 deep");
    file.size = 0;
    for (int i = 0; i <= SCHEMA_MAX_COLUMNS; i++)
        buffer_printf(&file, "%c\"%d\":1", i ? ',' : '{', i);
    assert_refused("t.json", file_end(&file), "more than 16384 different keys");
    buffer_fini(&file);
}

/* A bad row is no unfinished one just because the file is still short. */
START_TEST(early_bad_row_is_final)
{
    const char *file = "id,city\n1,Oslo\n2,Rome\n3,Paris,TX\n";
    struct test_loader loader;
    struct error err;
    bool unfinished;

    loader_init(&loader);
    struct load *load = loader_open(&loader);
    ASSERT_OK(load_write(load, file, strlen(file), &err), &err);
    ck_assert_int_eq(load_checkpoint(load, &unfinished, &err), -EINVAL);
    ck_assert(!unfinished);
    load_destroy(load);
    loader_fini(&loader);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("load formats");
    TCase *tests = tcase_create("formats");

    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, json_is_its_csv, 0, 4);
    tcase_add_loop_test(tests, sparse_json_is_its_csv, 0, 2);
    tcase_add_loop_test(tests, late_keys_take_little_memory, 0, 2);
    tcase_add_test(tests, first_misfit_among_sparse_keys_is_named);
    tcase_add_loop_test(tests, last_row_decides_the_reading, 0, 4);
    tcase_add_loop_test(tests, members_join_and_truncation_is_refused, 0, 4);
    tcase_add_test(tests, json_limits_are_enforced);
    tcase_add_test(tests, early_bad_row_is_final);
    suite_add_tcase(suite, tests);
    return suite;
}
