/* The writers, and renderings of rows that are held in memory. */
#include "store/format/csv_write.h"
#include "store/format/escape.h"
#include "store/format/render.h"
#include "store/format/txt_write.h"
#include "store/vector/number_text.h"
#include "store/vector/real_bits.h"
#include "store/vector/value_text.h"
#include "tests/unit/random_rows.h"
#include "tests/unit/support.h"

enum { MAX_BATCHES = 100, CAT_BYTES = 128 << 10 };

static struct budget budget, render_budget;
static struct arena arena;
static struct runtime runtime;
static struct error err;
static uint64_t seed;

static struct column columns[RANDOM_TYPE_COUNT];
static struct batch batches[MAX_BATCHES];
static uint64_t sizes[MAX_BATCHES];
static atomic_size_t batches_read;
static size_t damaged_batch;
static struct buffer expected;

static int read_batches(struct rows *self, size_t first, size_t count, const struct runtime *with,
                        rows_visitor *visit, void *context, struct error *error)
{
    (void)self, (void)with;
    for (size_t i = first; i < first + count; i++) {
        if (i == damaged_batch)
            return error_set(error, -EIO, "damaged");
        batches_read++;
        TRY(visit(context, &batches[i], error));
    }
    return 0;
}

static int copy_sizes(struct rows *self, uint64_t *out, struct error *error)
{
    (void)error;
    memcpy(out, sizes, self->batch_count * sizeof *out);
    return 0;
}

static const struct rows_ops memory_ops = { read_batches, copy_sizes };
static struct rows rows;

static void set_up(void)
{
    budget_init(&budget, NULL, SIZE_MAX);
    budget_init(&render_budget, NULL, SIZE_MAX);
    arena_init(&arena, &budget);
    buffer_init(&expected, &budget);
    runtime = (struct runtime){ &render_budget, .threads = 3, .isa = isa_best() };
    ASSERT_OK(pool_create(&runtime.pool, &err), &err);
    pool_set_threads(runtime.pool, runtime.threads);
    rows = (struct rows){ &memory_ops, 1, { 0, columns } };
    batches_read = 0;
    damaged_batch = SIZE_MAX;
    seed = 1;
}

static void tear_down(void)
{
    pool_destroy(runtime.pool);
    buffer_fini(&expected);
    arena_fini(&arena);
    ck_assert_uint_eq(rows.references, 1);
    ck_assert_uint_eq(render_budget.used_bytes, 0);
}

static void add_batch(size_t row_count, const struct vector *vectors)
{
    uint64_t size = 0;

    for (size_t c = 0; c < rows.schema.column_count; c++)
        size += csv_measure(columns[c].type, &vectors[c], 0, row_count, runtime.isa);
    batches[rows.batch_count] =
        (struct batch){ row_count, NULL, rows.schema.column_count, vectors };
    sizes[rows.batch_count++] = size;
    rows.row_count += row_count;
    rows.csv_bytes += size;
}

/* The plain statement of a CSV field. */
static void expect_field(struct type type, const struct vector *vector, size_t row)
{
    struct value value = vector_value(vector, row);
    struct text text;

    if (value.is_null)
        return;
    if (value_format(type, &value, &arena, &text, &err))
        ck_abort_msg("%s", err.message);
    bool quoted = text.size == 0 || strchr(" \t", text.data[0]) ||
                  strchr(" \t", text.data[text.size - 1]) ||
                  (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0);
    for (size_t i = 0; i < text.size; i++)
        quoted |= strchr("\",\r\n", text.data[i]) != NULL;
    buffer_append(&expected, "\"", quoted);
    for (size_t i = 0; i < text.size; i++)
        buffer_append(&expected, text.data[i] == '"' ? "\"\"" : &text.data[i],
                      1 + (text.data[i] == '"'));
    buffer_append(&expected, "\"", quoted);
}

/* Makes batches with a column of each type, and expects their CSV. */
static void add_random_batches(size_t count)
{
    rows.schema.column_count = RANDOM_TYPE_COUNT;
    for (size_t c = 0; c < RANDOM_TYPE_COUNT; c++) {
        columns[c] = (struct column){ "c", random_types[c] };
        buffer_puts(&expected, c + 1 < RANDOM_TYPE_COUNT ? "c," : "c\n");
    }
    for (size_t i = 0; i < count; i++) {
        size_t row_count = i % 4 ? 1 + test_random(&seed) % (BATCH_ROWS >> i % 3) : BATCH_ROWS;
        struct vector *vectors = ARENA_NEW(&arena, struct vector, RANDOM_TYPE_COUNT);
        for (size_t c = 0; c < RANDOM_TYPE_COUNT; c++)
            vectors[c] = random_vector(columns[c].type, row_count, &seed, &arena);
        add_batch(row_count, vectors);
        for (size_t cell = 0; cell < row_count * RANDOM_TYPE_COUNT; cell++) {
            size_t c = cell % RANDOM_TYPE_COUNT;
            expect_field(columns[c].type, &vectors[c], cell / RANDOM_TYPE_COUNT);
            buffer_puts(&expected, c + 1 < RANDOM_TYPE_COUNT ? "," : "\n");
        }
    }
}

/* A column of the literals in `cells`, where NULL stands for itself. */
static struct vector add_column(const char *name, struct type type, const char *const *cells,
                                size_t count)
{
    struct vector vector;
    void *values = vector_create(&vector, type_lane(type), count, &arena);
    uint64_t *nulls = vector_create_nulls(&vector, count, &arena);

    columns[rows.schema.column_count++] = (struct column){ name, type };
    for (size_t row = 0; row < count; row++) {
        struct value value;
        if (!cells[row]) {
            mask_set(nulls, row);
            continue;
        }
        struct text text = { arena_strdup(&arena, cells[row]), strlen(cells[row]) };
        ASSERT_OK(value_parse(type, text, ROUNDING_REFUSED, &arena, &value, &err), &err);
        vector_store(vector.lane, values, row, &value);
    }
    return vector;
}

static struct rendering *open_rendering(const char *extension, bool with_header)
{
    struct rendering *rendering;

    ASSERT_OK(rendering_create(&rows, format_find(extension),
                               (struct file_part){ with_header, true }, &runtime, &rendering, &err),
              &err);
    return rendering;
}

static const char *render_whole(const char *extension, bool with_header)
{
    struct rendering *rendering = open_rendering(extension, with_header);
    struct text text;
    uint64_t size;

    ASSERT_OK(rendering_size(rendering, &(struct job){ 0 }, &size, &err), &err);
    ASSERT_OK(rendering_read(rendering, 0, SIZE_MAX, &text, &err), &err);
    ck_assert_uint_eq(text.size, size);
    const char *copy = arena_strndup(&arena, text.data, text.size);
    rendering_destroy(rendering);
    return copy;
}

/* Any bytes that a read gives must be the expected ones. */
static int check_read(struct rendering *rendering, uint64_t offset, size_t size)
{
    size_t start = MIN(offset, expected.size);
    struct text parts[2], wanted = { expected.data + start, MIN(size, expected.size - start) };

    TRY(rendering_read_parts(rendering, offset, size, parts, &err));
    ck_assert_uint_eq(parts[0].size + parts[1].size, wanted.size);
    ck_assert_msg(!memcmp(parts[0].data, wanted.data, parts[0].size) &&
                      !memcmp(parts[1].data, wanted.data + parts[0].size, parts[1].size),
                  "%zu bytes at %zu differ", size, start);
    return 0;
}

/* Reads in order, and returns how far that went. */
static uint64_t read_through(struct rendering *rendering, size_t size)
{
    uint64_t offset = 0;

    while (offset < expected.size && check_read(rendering, offset, size) == 0)
        offset += size;
    return MIN(offset, expected.size);
}

START_TEST(writes_small_tables)
{
    const char *const numbers[] = { "1.5", NULL, "-200", "0" };
    const char *const words[] = { "日本", "a\"b\n", "", NULL };
    const char *const flags[] = { "t", "f", NULL, "t" };
    struct vector vectors[3];

    vectors[0] = add_column("n", TYPE_NUMERIC_OF(9, 1), numbers, 4);
    vectors[1] = add_column("a,b", TYPE_OF(TYPE_TEXT), words, 4);
    vectors[2] = add_column("ok\t", TYPE_OF(TYPE_BOOLEAN), flags, 4);
    ck_assert_str_eq(render_whole("csv", true), "n,\"a,b\",\"ok\t\"\n");
    ck_assert_str_eq(render_whole("csv", false), "");
    ck_assert_str_eq(render_whole("txt", true), " n | a,b | ok\\t\n"
                                                "---+-----+------\n");
    add_batch(4, vectors);
    ck_assert_str_eq(render_whole("csv", false), "1.5,日本,true\n"
                                                 ",\"a\"\"b\n\",false\n"
                                                 "-200.0,\"\",\n"
                                                 "0.0,,true\n");
    ck_assert_str_eq(render_whole("txt", true), "   n    |  a,b  | ok\\t\n"
                                                "--------+-------+-------\n"
                                                "    1.5 | 日本  | true\n"
                                                "        | a\"b\\n | false\n"
                                                " -200.0 |       |\n"
                                                "    0.0 |       | true\n");
    ck_assert_ptr_null(format_find("exe"));
}

START_TEST(a_huge_value_widens_only_its_line)
{
    const char *const cells[] = { arena_printf(&arena, "%05000d", 1), "x" };
    struct vector vector = add_column("t", TYPE_OF(TYPE_TEXT), cells, 2);

    add_batch(2, &vector);
    const char *rule = strchr(render_whole("txt", true), '-');
    ck_assert_uint_eq(strspn(rule, "-"), TXT_MAX_WIDTH + 2);
    ck_assert_ptr_nonnull(strstr(rule, cells[0]));
}

START_TEST(escapes_controls)
{
    static const char text[] = "a\0\x1b[m\r\x7f\xc2\x9b\xff\xe2\x80\xa8"
                               "e\xcc\x81\\\xe2\x82";

    ck_assert_uint_eq(escape_controls(&expected, text, sizeof text - 1), 43);
    buffer_append(&expected, "", 1);
    ck_assert_str_eq(expected.data,
                     "a\\x00\\x1B[m\\r\\x7F\\u009B\\xFF\\u2028e\xcc\x81\\\\xE2\\x82");
}

START_TEST(measures_what_it_writes)
{
    runtime.isa = _i;
    seed = _i;
    add_random_batches(60);
    struct rendering *rendering = open_rendering("csv", true);
    ASSERT_OK(check_read(rendering, 0, SIZE_MAX), &err);
    rendering_destroy(rendering);
}

/* Of any bits, near a power of two or ten, with few digits, or halfway between two decimals. */
static double awkward_double(void)
{
    uint64_t bits = test_random(&seed), small = test_random(&seed);
    int twos = (int)(small % 80) - 22, step = (int)(small >> 8 & 3) - 1;
    double ten_power = (double)word_powers_of_ten[(small >> 16) % 20];

    switch ((small >> 32) % 7) {
    case 0:
        return real_from_bits(bits);
    case 1:
        return real_from_bits(real_bits(ldexp(1, twos)) + step);
    case 2:
        return real_from_bits(real_bits(ten_power / 1e4) + step);
    case 3:
        return (double)(bits >> bits % 64) / ten_power;
    case 4:
        return ldexp((double)(bits >> 11 >> bits % 54), twos % 20 - 19);
    default:
        return ldexp((double)(int64_t)bits, twos - 63);
    }
}

START_TEST(writes_doubles_as_the_scalar_printer_does)
{
    runtime.isa = _i;
    columns[rows.schema.column_count++] = (struct column){ "d", TYPE_OF(TYPE_DOUBLE) };
    buffer_puts(&expected, "d\n");
    for (size_t i = 0; i < MAX_BATCHES; i++) {
        size_t count = BATCH_ROWS - i;
        struct vector *vector = ARENA_NEW(&arena, struct vector, 1);
        double *values = vector_create(vector, LANE_F64, count, &arena);
        for (size_t row = 0; row < count; row++) {
            values[row] = test_random(&seed) % 2 ? awkward_double() : -awkward_double();
            expect_field(columns->type, vector, row);
            buffer_puts(&expected, "\n");
        }
        add_batch(count, vector);
    }
    struct rendering *rendering = open_rendering("csv", true);
    ASSERT_OK(check_read(rendering, 0, SIZE_MAX), &err);
    rendering_destroy(rendering);
}

START_TEST(measures_part_of_a_long_vector)
{
    const size_t row_count = 3 * BATCH_ROWS + 5;

    for (size_t i = 0; i < 4 * RANDOM_TYPE_COUNT; i++) {
        struct type type = random_types[i % RANDOM_TYPE_COUNT];
        struct vector vector = random_vector(type, row_count, &seed, &arena);
        if (vector.form != FORM_FLAT)
            continue;
        expected.size = 0;
        for (size_t row = BATCH_ROWS; row < row_count; row++)
            expect_field(type, &vector, row);
        size_t count = row_count - BATCH_ROWS;
        ck_assert_uint_eq(csv_measure(type, &vector, BATCH_ROWS, count, runtime.isa),
                          expected.size + count);
    }
}

START_TEST(reads_at_any_offset)
{
    const char *extension = _i == 2 ? "txt" : "csv";

    pool_set_threads(runtime.pool, _i ? runtime.threads : 1);
    add_random_batches(_i == 2 ? 20 : MAX_BATCHES);
    if (_i == 2) {
        expected.size = 0;
        buffer_puts(&expected, render_whole("txt", true));
    }
    struct rendering *rendering = open_rendering(extension, true);
    for (int jump = 0; jump < 40; jump++) {
        uint64_t offset = test_random(&seed) % (expected.size + 1000);
        for (uint64_t reads = 1 + test_random(&seed) % 8; reads > 0; reads--) {
            size_t size = test_random(&seed) % (2 << 20) >> test_random(&seed) % 12;
            ASSERT_OK(check_read(rendering, offset, size), &err);
            offset += size;
        }
    }
    rendering_destroy(rendering);
}

START_TEST(renders_only_what_is_read)
{
    add_random_batches(MAX_BATCHES);
    struct rendering *rendering = open_rendering("csv", true);
    uint64_t size;

    ASSERT_OK(rendering_size(rendering, &(struct job){ 0 }, &size, &err), &err);
    ck_assert_uint_eq(size, expected.size);
    ck_assert_uint_eq(batches_read, 0);
    for (uint64_t back = 1; back <= sizes[MAX_BATCHES - 1] + 1000; back += 500)
        ASSERT_OK(check_read(rendering, size - back, 500), &err);
    ck_assert_uint_eq(batches_read, 2);
    rendering_destroy(rendering);

    for (size_t step = CAT_BYTES / 16; step <= 8 * CAT_BYTES; step *= 2) {
        batches_read = 0;
        rendering = open_rendering("csv", true);
        ck_assert_uint_eq(read_through(rendering, step), size);
        ck_assert_uint_eq(batches_read, MAX_BATCHES);
        rendering_destroy(rendering);
    }
}

START_TEST(damage_fails_only_the_reads_that_touch_it)
{
    add_random_batches(30);
    uint64_t start = expected.size - sizes[29] - sizes[28];

    damaged_batch = 28;
    struct rendering *rendering = open_rendering("csv", true);
    ck_assert_uint_eq(read_through(rendering, CAT_BYTES), start / CAT_BYTES * CAT_BYTES);
    ck_assert_str_eq(err.message, "damaged");
    ASSERT_OK(check_read(rendering, start + sizes[28], CAT_BYTES), &err);
    rendering_destroy(rendering);

    rendering = open_rendering("txt", true);
    ck_assert_int_eq(check_read(rendering, 0, 1), -EIO);
    rendering_destroy(rendering);
}

START_TEST(a_wrong_recorded_size_is_damage)
{
    add_random_batches(2);
    sizes[0] += _i ? 1 : -1;
    struct rendering *rendering = open_rendering("csv", true);

    ck_assert_int_eq(check_read(rendering, 0, 1), -EIO);
    rows.csv_bytes = sizes[0] + sizes[1];
    ASSERT_OK(check_read(rendering, 0, 1), &err);
    ck_assert_int_eq(check_read(rendering, 0, 1000), -EIO);
    rendering_destroy(rendering);
}

START_TEST(runs_out_of_memory_cleanly)
{
    const char *extension = _i ? "txt" : "csv";
    bool completed = false;

    add_random_batches(_i ? 3 : 40);
    expected.size = 0;
    buffer_puts(&expected, render_whole(extension, true));
    for (size_t limit = 2000; !completed; limit += limit / 4) {
        ck_assert_uint_lt(limit, 4 << 20);
        render_budget.limit_bytes = limit;
        struct rendering *rendering = open_rendering(extension, true);
        uint64_t reached = read_through(rendering, CAT_BYTES);
        completed = reached == expected.size;
        ck_assert(completed || err.code == -ENOMEM);
        render_budget.limit_bytes = SIZE_MAX;
        ASSERT_OK(check_read(rendering, reached, CAT_BYTES), &err);
        rendering_destroy(rendering);
    }
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("render");
    TCase *tests = tcase_create("all");

    tcase_set_timeout(tests, 120);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, writes_small_tables);
    tcase_add_test(tests, a_huge_value_widens_only_its_line);
    tcase_add_test(tests, escapes_controls);
    tcase_add_loop_test(tests, measures_what_it_writes, ISA_PORTABLE, isa_best() + 1);
    tcase_add_loop_test(tests, writes_doubles_as_the_scalar_printer_does, ISA_PORTABLE,
                        isa_best() + 1);
    tcase_add_test(tests, measures_part_of_a_long_vector);
    tcase_add_loop_test(tests, reads_at_any_offset, 0, 3);
    tcase_add_test(tests, renders_only_what_is_read);
    tcase_add_test(tests, damage_fails_only_the_reads_that_touch_it);
    tcase_add_loop_test(tests, a_wrong_recorded_size_is_damage, 0, 2);
    tcase_add_loop_test(tests, runs_out_of_memory_cleanly, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
