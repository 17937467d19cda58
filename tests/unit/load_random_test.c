/* Seeded files whose table is known, loaded in every way that must not matter. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "store/format/cell_kernels.h"
#include "store/format/csv_scan_kernels.h"
#include "store/vector/time_text.h"
#include "tests/unit/load_support.h"
#include "tests/unit/random_rows.h"

static unsigned below(uint64_t *seed, unsigned limit)
{
    return test_random(seed) % limit;
}

/* Loads the file whole, then in small row groups and random writes at each instruction set. */
static void check_every_way(struct test_loader *loader, struct text file,
                            const struct outcome *expected, uint64_t seed)
{
    struct outcome whole = loader_run(loader, file, (struct feeding){ 0 });

    assert_same_outcome(&whole, expected);
    loader->small_pieces = true;
    for (enum isa isa = ISA_PORTABLE; isa <= isa_best(); isa++) {
        struct feeding feeding = { test_random(&seed), 1 + file.size / 50, 3 * below(&seed, 3) };
        loader->runtime.isa = isa;
        struct outcome cut = loader_run(loader, file, feeding);
        assert_same_outcome(&cut, &whole);
        outcome_fini(&cut);
    }
    outcome_fini(&whole);
}

static void check_inferred(struct buffer *file, const char *types, struct buffer *csv,
                           uint64_t seed)
{
    struct outcome expected = { (char *)types, (char *)file_end(csv).data };
    struct test_loader loader;

    loader_init(&loader);
    check_every_way(&loader, file_end(file), &expected, seed);
    loader_fini(&loader);
    buffer_fini(file);
    buffer_fini(csv);
}

enum { SPELLING_STYLES = 9 };

/* Cells that share a type with the others of their style. */
static void put_spelling(struct buffer *out, unsigned style, uint64_t *seed)
{
    static const char *const odd_numbers[] = { "+5",  "-0",   "1e3", ".5",   "7.",  "NA",
                                               "\\N", "\"\"", "",    "1.50", "-0.0" };
    static const char *const truths[] = { "true", "False", "TRUE", "fAlse", "" };
    static const char *const clocks[] = { "10:20:30",   "9:05",     "00:00:00.500",
                                          "01:02:03.5", "24:00:00", "23:59" };
    const char *clock = clocks[below(seed, COUNT_OF(clocks))];
    double real = ((double)test_random(seed) / 0x1p64 - 0.5) * 1000;

    if (style < 4 && !below(seed, 200))
        buffer_puts(out, odd_numbers[below(seed, style ? COUNT_OF(odd_numbers) : 2)]);
    else if (style == 0)
        buffer_printf(out, "%" PRId64, (int64_t)test_random(seed) >> below(seed, 64));
    else if (style <= 2)
        buffer_printf(out, "%.*f", (int)below(seed, style == 1 ? 5 : 15), real);
    else if (style == 3)
        buffer_printf(out, "%.*f", below(seed, 999) ? 2 : 20, real);
    else if (style == 4)
        buffer_puts(out, truths[below(seed, COUNT_OF(truths))]);
    else if (style == 5)
        buffer_puts(out, clock);
    if (style < 6)
        return;
    buffer_printf(out, "%04u-%02u-%02u", 2 + below(seed, 9997), 1 + below(seed, 12),
                  1 + below(seed, 28));
    if (style == 8 || (style == 7 && below(seed, 2)))
        buffer_printf(out, "%c%s%s", " T"[below(seed, 2)], clock, style == 8 ? "+01:00" : "");
}

START_TEST(late_text_keeps_every_spelling)
{
    uint64_t seed = _i;
    struct buffer file = file_begin(), csv = file_begin();
    size_t row_count = 3000 + below(&seed, 3000), late[SPELLING_STYLES];

    for (unsigned style = 0; style < SPELLING_STYLES; style++)
        late[style] = row_count - 1 - below(&seed, row_count / 2);
    buffer_puts(&file, "a,b,c,d,e,f,g,h,i\n");
    for (size_t row = 0; row < row_count; row++) {
        for (unsigned style = 0; style < SPELLING_STYLES; style++) {
            if (row == late[style])
                buffer_puts(&file, "007");
            else
                put_spelling(&file, style, &seed);
            buffer_puts(&file, style + 1 < SPELLING_STYLES ? "," : "\n");
        }
    }
    buffer_append(&csv, file.data, file.size);
    check_inferred(&file, "text|text|text|text|text|text|text|text|text", &csv, seed);
}

START_TEST(late_rows_widen_earlier_groups)
{
    uint64_t seed = _i;
    struct buffer file = file_begin(), csv = file_begin();
    size_t row_count = 3000 + below(&seed, 3000);

    buffer_puts(&file, "a,b,c,d,e,f,\n");
    buffer_puts(&csv, "a,b,c,d,e,f\n");
    for (size_t row = 0; row < row_count; row++) {
        int n = (int)below(&seed, 2000000) - 1000000, day = 1 + (int)below(&seed, 28);
        buffer_printf(&file, "%d,%d.25,%d,%d.123456,2001-02-%02d,%s,\n", n, n, n, n, day,
                      n % 2 ? "NA" : "");
        buffer_printf(&csv, "%d.000,%d.25,%d,%d.12345600000000000000,2001-02-%02d 00:00:00,\n", n,
                      n, n, n, day);
    }
    const char *last = "0.125,0.03125,123456789012345678901,0.12345678901234567891,"
                       "2001-02-03 04:05:06,2001-02-03";
    buffer_printf(&file, "%s,", last);
    buffer_printf(&csv, "%s\n", last);
    check_inferred(&file,
                   "numeric(18,3)|double precision|numeric(38,0)|numeric(38,20)|timestamp|date",
                   &csv, seed);
}

/* Writes a text field in any way that is valid, and as the table will show it. */
static void put_text(struct buffer *file, struct buffer *csv, uint64_t *seed)
{
    static const char *const atoms[] = { "\"", ",", "\n", "\r", " ", ";", "word", "é", "語", "😀" };
    char value[512] = "x", *end = value + 1;

    for (unsigned count = below(seed, below(seed, 9) ? 4 : 90); count; count--)
        end = stpcpy(end, atoms[below(seed, COUNT_OF(atoms))]);
    stpcpy(end, "y");
    struct buffer quoted = file_begin();
    buffer_puts(&quoted, "\"");
    for (const char *at = value; *at; at++)
        buffer_printf(&quoted, "%c%s", *at, *at == '"' ? "\"" : "");
    buffer_puts(&quoted, "\"");
    file_end(&quoted);

    int padding = below(seed, 20) ? 0 : (int)below(seed, 70);
    bool quotes = strpbrk(value, ",\n\r") || below(seed, 2);
    buffer_printf(file, "%*s%s%*s", padding, "", quotes ? quoted.data : value, padding, "");
    buffer_puts(csv, strpbrk(value, ",\n\r\"") ? quoted.data : value);
    buffer_fini(&quoted);
}

START_TEST(quotes_and_line_ends_fall_anywhere)
{
    static const char *const row_ends[] = { "\n", "\r\n", "\r", "\n\n", "\r\n,\r\n", "\na,b\n" };
    uint64_t seed = _i;
    struct buffer file = file_begin(), csv = file_begin();

    buffer_puts(&file, "a,b\n");
    buffer_puts(&csv, "a,b\n");
    for (size_t row = 0; row < 5000; row++) {
        put_text(&file, &csv, &seed);
        buffer_puts(&file, ",");
        buffer_puts(&csv, ",");
        put_text(&file, &csv, &seed);
        buffer_puts(&file, row_ends[below(&seed, COUNT_OF(row_ends))]);
        buffer_puts(&csv, "\n");
        /* Whole pieces with no row in them. */
        for (size_t skipped = row == 2000 ? 10000 : 0; skipped; skipped--)
            buffer_puts(&file, ",\n");
    }
    check_inferred(&file, "text|text", &csv, seed);
}

START_TEST(the_first_bad_row_is_named)
{
    static const struct {
        const char *row, *cause;
    } faults[] = { { "1,2,3", "3 fields, but 2 are expected" },
                   { "1,\"x\"y", "stray quote: text follows a closing quote" },
                   { "1,\xf4\x90\x80\x80", "not valid UTF-8" } };
    uint64_t seed = _i;
    struct buffer file = file_begin();
    size_t first_bad = 200 + below(&seed, 15000), fault = _i % COUNT_OF(faults);
    char error[100];

    buffer_puts(&file, "a,b\n");
    for (size_t row = 0; row < 20000; row++) {
        if (row >= first_bad && (row - first_bad) % 999 == 0)
            buffer_printf(&file, "%s\n", faults[fault++ % COUNT_OF(faults)].row);
        else
            buffer_puts(&file, "1,\"two\r\nlines\"\n");
    }
    snprintf(error, sizeof error, "line %zu: %s", 2 + 2 * first_bad,
             faults[_i % COUNT_OF(faults)].cause);
    struct test_loader loader;
    loader_init(&loader);
    check_every_way(&loader, file_end(&file), &(struct outcome){ .error = error }, seed);
    loader_fini(&loader);
    buffer_fini(&file);
}

/* Each type alone, where a NULL is a blank line, and then all together. */
START_TEST(own_csv_loads_back_into_a_declared_table)
{
    uint64_t seed = _i;
    size_t count = _i < RANDOM_TYPE_COUNT ? 1 : RANDOM_TYPE_COUNT;
    struct column columns[RANDOM_TYPE_COUNT];
    struct vector vectors[2][RANDOM_TYPE_COUNT];
    struct batch batches[] = { { BATCH_ROWS, NULL, count, vectors[0] },
                               { 77, NULL, count, vectors[1] } };
    struct test_loader loader;
    struct arena arena;
    struct error err;

    loader_init(&loader);
    arena_init(&arena, file_begin().budget);
    for (size_t i = 0; i < count; i++) {
        columns[i] = (struct column){ arena_printf(&arena, " \"%zu\";", i),
                                      random_types[(_i + i) % RANDOM_TYPE_COUNT] };
        for (size_t batch = 0; batch < COUNT_OF(batches); batch++)
            vectors[batch][i] =
                random_vector(columns[i].type, batches[batch].row_count, &seed, &arena);
    }
    loader_declare(&loader, columns, count);
    ASSERT_OK(loader_insert(&loader, batches, COUNT_OF(batches), &err), &err);
    struct outcome inserted = loader_describe(&loader);
    check_every_way(&loader, text_of(inserted.csv), &inserted, seed);
    outcome_fini(&inserted);
    arena_fini(&arena);
    loader_fini(&loader);
}

START_TEST(bad_bytes_are_those_that_utf8proc_refuses)
{
    static const uint8_t edges[] = { 'a',  0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1,
                                     0xc2, 0xe0, 0xe1, 0xed, 0xf0, 0xf4, 0xf5 };
    uint64_t seed = 1;
    uint8_t bytes[1100 + MEMORY_SLACK];

    for (int round = 0; round < 20000; round++) {
        size_t at = round % 2 ? below(&seed, 40) : 1010 + below(&seed, 30);
        size_t size = at + 4 + below(&seed, 40), count = 2 + below(&seed, 3), good = at;
        memset(bytes, 'a', sizeof bytes);
        for (size_t i = 0; i < count; i++)
            bytes[at + i] = edges[i ? below(&seed, 7) : below(&seed, COUNT_OF(edges))];
        utf8proc_int32_t character;
        for (utf8proc_ssize_t step; good < size; good += step)
            if ((step = utf8proc_iterate(bytes + good, size - good, &character)) < 0)
                break;
        size_t found = csv_scan_kernels_for(round % (isa_best() + 1))
                           ->find_bad_byte((struct text){ (char *)bytes, size });
        if (good == size ? found != SIZE_MAX : found < good || found > good + 3)
            ck_abort_msg("round %d: good up to %zu, but found %zu", round, good, found);
    }
}

/* Cells that are a byte away from a number or a date, among plain ones. */
START_TEST(kernels_take_only_what_the_scanners_would)
{
    static const char *const samples[] = { "0",        "-7",       "10.5",       "-0.04",
                                           "12345678", "-1234.56", "2023-02-28", "1990-10-30" };
    const struct cell_kernels *kernels = cell_kernels_for(_i % (isa_best() + 1));
    uint64_t seed = _i;
    size_t taken = 0;

    for (int round = 0; round < 30000; round++) {
        char bytes[PRINT_ROOM], printed[PRINT_ROOM];
        struct text cells[32], cell = { bytes, stpcpy(bytes, samples[below(&seed, 8)]) - bytes };
        for (unsigned edits = below(&seed, 3); edits; edits--)
            bytes[below(&seed, cell.size)] = "00123459-.+e/: \xb0"[below(&seed, 16)];
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            cells[i] = cell;

        int64_t integers[COUNT_OF(cells)];
        uint8_t decimals[COUNT_OF(cells)];
        int32_t days[COUNT_OF(cells)];
        struct cell_digits most = { 0 };
        char *end = NULL;
        if (kernels->numbers(cells, COUNT_OF(cells), integers, decimals, &most))
            end = decimal_print(printed, integers[round % 32], most.decimals);
        else if (kernels->dates(cells, COUNT_OF(cells), days))
            end = date_print(printed, days[round % 32]);
        if (end && !text_equal(cell, (struct text){ printed, end - printed }))
            ck_abort_msg("%s was read as %.*s", bytes, (int)(end - printed), printed);
        taken += end != NULL;
    }
    ck_assert_uint_gt(taken, 10000);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("load properties");
    TCase *cases = tcase_create("seeded");

    tcase_set_timeout(cases, 120);
    tcase_add_loop_test(cases, late_text_keeps_every_spelling, 0, 4);
    tcase_add_loop_test(cases, late_rows_widen_earlier_groups, 0, 4);
    tcase_add_loop_test(cases, quotes_and_line_ends_fall_anywhere, 0, 4);
    tcase_add_loop_test(cases, the_first_bad_row_is_named, 0, 6);
    tcase_add_loop_test(cases, own_csv_loads_back_into_a_declared_table, 0, RANDOM_TYPE_COUNT + 2);
    tcase_add_test(cases, bad_bytes_are_those_that_utf8proc_refuses);
    tcase_add_loop_test(cases, kernels_take_only_what_the_scanners_would, 0, 3);
    suite_add_tcase(suite, cases);
    return suite;
}
