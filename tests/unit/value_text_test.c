/* Values to and from text. What is accepted here reads and prints the same in PostgreSQL 15. */
#include <stdio.h>
#include <stdlib.h>

#include "store/vector/float_text.h"
#include "store/vector/time_text.h"
#include "store/vector/value_text.h"
#include "tests/unit/random_rows.h"
#include "tests/unit/support.h"

static struct budget budget;
static struct arena arena;
static struct error err;

static void set_up(void)
{
    budget_init(&budget, NULL, SIZE_MAX);
    arena_init(&arena, &budget);
}

static void tear_down(void)
{
    arena_fini(&arena);
}

static int parse(struct type type, const char *text, enum rounding rounding, struct value *out)
{
    return value_parse(type, (struct text){ text, strlen(text) }, rounding, &arena, out, &err);
}

static const char *format(struct type type, struct value value)
{
    struct text text;

    if (value_format(type, &value, &arena, &text, &err))
        ck_abort_msg("%s", err.message);
    return arena_strndup(&arena, text.data, text.size);
}

struct spelling { // NOLINT(clang-analyzer-optin.performance.Padding): in reading order
    struct type type;
    const char *input, *output;
    bool rounded;
};

static const struct spelling spellings[] = {
    { { TYPE_BOOLEAN }, " TRUE ", "true" },
    { { TYPE_BOOLEAN }, "y", "true" },
    { { TYPE_BOOLEAN }, "of", "false" },
    { { TYPE_BOOLEAN }, "0", "false" },
    { { TYPE_SMALLINT }, "-32768", "-32768" },
    { { TYPE_INTEGER }, "\t+0012\n", "12" },
    { { TYPE_INTEGER }, "-0", "0" },
    { { TYPE_BIGINT }, "-9223372036854775808", "-9223372036854775808" },
    { { TYPE_BIGINT }, "000000000000000000000000000000000000000007", "7" },
    { { TYPE_NUMERIC, 15, 2 }, ".5", "0.50" },
    { { TYPE_NUMERIC, 15, 2 }, "12e3", "12000.00" },
    { { TYPE_NUMERIC, 15, 2 }, "1.2000000000000000000000000", "1.20" },
    { { TYPE_NUMERIC, 15, 2 }, "-1.005", "-1.01", true },
    { { TYPE_NUMERIC, 15, 2 }, "-0.004", "0.00", true },
    { { TYPE_NUMERIC, 15, 2 }, "1e-400", "0.00", true },
    { { TYPE_NUMERIC, 38, 0 }, "1e37", "10000000000000000000000000000000000000" },
    { { TYPE_NUMERIC, 38, 38 }, "-1e-38", "-0.00000000000000000000000000000000000001" },
    { { TYPE_REAL }, "0.1", "0.1" },
    { { TYPE_REAL }, "123456", "123456" },
    { { TYPE_REAL }, "1234567", "1.234567e+06" },
    { { TYPE_REAL }, "16777217", "1.6777216e+07" },
    { { TYPE_REAL }, "1e-45", "1e-45" },
    { { TYPE_DOUBLE }, "-0", "-0" },
    { { TYPE_DOUBLE }, "100000000000000", "100000000000000" },
    { { TYPE_DOUBLE }, "1000000000000000", "1e+15" },
    { { TYPE_DOUBLE }, "0.0001", "0.0001" },
    { { TYPE_DOUBLE }, "0.000099", "9.9e-05" },
    { { TYPE_DOUBLE }, "0.30000000000000004", "0.30000000000000004" },
    { { TYPE_DOUBLE }, "1e23", "9.999999999999999e+22" },
    { { TYPE_DOUBLE }, "9007199254740993", "9.007199254740992e+15" },
    { { TYPE_DOUBLE }, "9007199254740993.00000000001", "9.007199254740994e+15" },
    { { TYPE_DOUBLE }, "4.9e-324", "5e-324" },
    { { TYPE_DOUBLE }, "1.7976931348623157E308", "1.7976931348623157e+308" },
    { { TYPE_DOUBLE }, "-inf", "-Infinity" },
    { { TYPE_DOUBLE }, "+INFINITY", "Infinity" },
    { { TYPE_DOUBLE }, "nan", "NaN" },
    { { TYPE_TEXT, .length = 3 }, " éé", " éé" },
    { { TYPE_BYTEA }, "\\x00 fF", "\\x00ff" },
    { { TYPE_BYTEA }, "a\\\\\\377 ", "\\x615cff20" },
    { { TYPE_BYTEA }, "", "\\x" },
    { { TYPE_DATE }, "0001-01-01", "0001-01-01" },
    { { TYPE_DATE }, "2000/2/29", "2000-02-29" },
    { { TYPE_DATE }, "20130102", "2013-01-02" },
    { { TYPE_DATE }, "2013-01-02 00:00:00", "2013-01-02" },
    { { TYPE_DATE }, "1969-12-31 23:00", "1969-12-31", true },
    { { TYPE_TIME }, "6:05", "06:05:00" },
    { { TYPE_TIME }, "24:00:00", "24:00:00" },
    { { TYPE_TIME }, "12:00:00.250000000", "12:00:00.25" },
    { { TYPE_TIME }, "12:00:00.0000015", "12:00:00.000002", true },
    { { TYPE_TIME }, "12:00:60", "12:01:00", true },
    { { TYPE_TIME }, "2013-01-01 06:00", "06:00:00", true },
    { { TYPE_TIMESTAMP }, "2013-01-01", "2013-01-01 00:00:00" },
    { { TYPE_TIMESTAMP }, "1969-12-31T23:59:59.999999Z", "1969-12-31 23:59:59.999999" },
    { { TYPE_TIMESTAMP }, "2013-12-31 24:00", "2014-01-01 00:00:00" },
    { { TYPE_TIMESTAMP }, "2013-01-01 06:00:00+02", "2013-01-01 06:00:00", true },
    { { TYPE_TIMESTAMPTZ }, "2013-01-01T06:00:00Z", "2013-01-01 06:00:00+00" },
    { { TYPE_TIMESTAMPTZ }, "2013-01-01 01:00 -0500", "2013-01-01 06:00:00+00" },
    { { TYPE_TIMESTAMPTZ }, "2013-01-01 00:00:00.5+05:30", "2012-12-31 18:30:00.5+00" },
    { { TYPE_TIMESTAMPTZ }, "2013-01-01 06:00:00 UTC", "2013-01-01 06:00:00+00" },
    { { TYPE_INTERVAL }, "0", "00:00:00" },
    { { TYPE_INTERVAL }, "90", "00:01:30" },
    { { TYPE_INTERVAL }, "1h30m", "01:30:00" },
    { { TYPE_INTERVAL }, "@ 1 Year 2 months ago", "-1 years -2 mons" },
    { { TYPE_INTERVAL }, "1-1 1 4:05:06", "1 year 1 mon 1 day 04:05:06" },
    { { TYPE_INTERVAL }, "-1 mon 1 day -1 s", "-1 mons +1 day -00:00:01" },
    { { TYPE_INTERVAL }, "-1 +02:03", "-1 days +02:03:00" },
    { { TYPE_INTERVAL }, "1:2.5", "00:01:02.5" },
    { { TYPE_INTERVAL }, "1.5 weeks, 100 hours", "10 days 112:00:00" },
    { { TYPE_INTERVAL }, "1.55 mons", "1 mon 16 days 12:00:00" },
    { { TYPE_INTERVAL }, "0.375 years", "4 mons", true },
    { { TYPE_INTERVAL }, "1.6 us", "00:00:00.000002", true },
    { { TYPE_INTERVAL }, "-0:00:00.0000015", "-00:00:00.000002", true },
    { { TYPE_INTERVAL }, "P1Y2M1W3DT4H5M6.5S", "1 year 2 mons 10 days 04:05:06.5" },
    { { TYPE_INTERVAL }, "PT-1M", "-00:01:00" },
};

START_TEST(spells_as_postgresql)
{
    for (const struct spelling *s = spellings; s < spellings + COUNT_OF(spellings); s++) {
        struct value value;
        ASSERT_OK(parse(s->type, s->input, ROUNDING_ALLOWED, &value), &err);
        ck_assert_str_eq(format(s->type, value), s->output);
        int rc = parse(s->type, s->input, ROUNDING_REFUSED, &value);
        ck_assert_msg(rc == (s->rounded ? -EINVAL : 0), "loading %s gave %d", s->input, rc);
    }
}

static const struct {
    struct type type;
    const char *problem, *inputs[12];
} misfits[] = {
    { { TYPE_BOOLEAN }, "not a valid", { "", "o", "2", "truee" } },
    { { TYPE_SMALLINT }, "out of range", { "32768", "-32769" } },
    { { TYPE_INTEGER }, "not a valid", { "", "-", "1.0", "1e3", "1 2", "0x10", "--1", "1\xb1" } },
    { { TYPE_BIGINT }, "out of range", { "9223372036854775808", "18446744073709551617" } },
    { { TYPE_NUMERIC, 4, 2 }, "out of range", { "100", "99.995", "1e99999999999999999999" } },
    { { TYPE_NUMERIC, 4, 2 }, "not a valid", { ".", "1e", "1.2.3", "NaN" } },
    { { TYPE_NUMERIC, 38 },
      "out of range",
      { "1e38", "99999999999999999999999999999999999999.5" } },
    { { TYPE_REAL }, "out of range", { "3.4028236e38", "1e-46" } },
    { { TYPE_DOUBLE }, "out of range", { "1.7976931348623159e308", "2e-324", "1e-99999999999" } },
    { { TYPE_DOUBLE }, "not a valid", { "", "infin", "1,5" } },
    { { TYPE_TEXT, .length = 3 }, "too long", { "abcd", "éééé" } },
    { { TYPE_BYTEA }, "not a valid", { "\\x0", "\\x0 0", "\\xzz", "\\400", "a\\" } },
    { { TYPE_DATE },
      "not a valid",
      { "", "1900-02-29", "0000-01-01", "2013-13-01", "03/04/2025", "2013-01/02", "10000-01-01" } },
    { { TYPE_TIME },
      "not a valid",
      { "12", "12:60", "24:00:01", "12:00 EST", "12:00+16", "2013-01-01" } },
    { { TYPE_TIMESTAMP }, "out of range", { "9999-12-31 24:00", "9999-12-31 23:59:59.9999999" } },
    { { TYPE_TIMESTAMPTZ }, "out of range", { "0001-01-01 00:00+01" } },
    { { TYPE_INTERVAL },
      "not a valid",
      { "", "ago", "day", "1 2", "1 day 1 day", "1 hour 1:00", "1:60", "1-12", "P", "P1H" } },
    { { TYPE_INTERVAL }, "out of range", { "2147483648 days", "178956971 years", "P1e30Y" } },
};

START_TEST(refuses_misfits)
{
    for (const char *const *input = misfits[_i].inputs; *input; input++) {
        struct value value;
        ck_assert_msg(parse(misfits[_i].type, *input, ROUNDING_ALLOWED, &value) == -EINVAL,
                      "accepted %s", *input);
        ck_assert_msg(strstr(err.message, misfits[_i].problem) && strstr(err.message, *input), "%s",
                      err.message);
    }
}

START_TEST(quotes_a_short_piece)
{
    char text[4002] = "x";
    struct value value;

    for (size_t i = 1; i + 2 < sizeof text; i += 2)
        stpcpy(text + i, "é");
    ck_assert_int_eq(parse(TYPE_OF(TYPE_DATE), text, ROUNDING_ALLOWED, &value), -EINVAL);
    ck_assert_str_eq(err.message, "\"xééééééééééééééééééééééé...\" is too long for date");
}

START_TEST(reads_back_what_it_writes)
{
    struct type type = random_types[_i];
    uint64_t seed = _i;

    for (int i = 0; i < 20000; i++) {
        struct value value = random_value(type, type_lane(type), &seed, &arena), again;
        struct text text;
        if (value_format(type, &value, &arena, &text, &err) ||
            value_parse(type, text, ROUNDING_REFUSED, &arena, &again, &err))
            ck_abort_msg("%s", err.message);
        if (value_compare(type_lane(type), &value, &again) != 0)
            ck_abort_msg("%s changed", format(type, value));
    }
}

static struct number scan(const char *text)
{
    const char *copy = arena_strdup(&arena, text), *end = copy + strlen(copy);
    struct number number;

    if (number_scan(copy, end, &number) != end)
        ck_abort_msg("cannot scan %s", text);
    return number;
}

static double libc_read(const char *text, bool single)
{
    return single ? strtof(text, NULL) : strtod(text, NULL);
}

static void check_shortest(double value, bool single)
{
    struct type type = TYPE_OF(single ? TYPE_REAL : TYPE_DOUBLE);
    const char *text = format(type, (struct value){ .real = value });
    struct number number = scan(text);
    struct digit_span span = number_significant_span(&number);
    int digits = span.end - span.first;
    char shorter[40];

    if (libc_read(text, single) != value)
        ck_abort_msg("%s is not %a", text, value);
    if (strlen(text) != (single ? real_text_size(value) : double_text_size(value)))
        ck_abort_msg("%s is measured wrongly", text);
    if (digits < 2)
        return;
    /* Fewer digits may read back only as a tie between two floats, which PostgreSQL avoids. */
    snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
    long double other = strtold(shorter, NULL), mirrored = 2 * other - value;
    bool tie = other != value && (single ? (float)mirrored : (double)mirrored) == mirrored;
    if (libc_read(shorter, single) == value && !tie)
        ck_abort_msg("%s is shorter than %s", shorter, text);
}

START_TEST(floats_are_shortest)
{
    bool single = _i;
    struct type type = TYPE_OF(single ? TYPE_REAL : TYPE_DOUBLE);
    uint64_t seed = 1;

    for (int i = 0; i < 100000; i++) {
        double value = random_value(type, LANE_F64, &seed, &arena).real;
        if (isfinite(value))
            check_shortest(value, single);
    }
    for (int power = single ? -149 : -1074; power < (single ? 128 : 1024); power++)
        check_shortest(ldexp(1, power), single);
}

static void check_reading(const char *text, bool single)
{
    struct number number = scan(text);
    double expected = libc_read(text, single), value = 0;
    bool fits = single ? number_to_real(&number, &value) : number_to_double(&number, &value);

    if (fits ? value != expected : expected != 0 && !isinf(expected))
        ck_abort_msg("%s was read as %a", text, value);
}

START_TEST(floats_are_read_as_by_libc)
{
    bool single = _i;
    int limit = single ? 60 : 350;
    uint64_t seed = 2;
    char text[1000];

    for (int i = 0; i < 100000; i++) {
        unsigned long long digits = test_random(&seed) >> i % 64;
        int exponent = (int)(test_random(&seed) % (2 * limit)) - limit;
        snprintf(text, sizeof text, "%llue%d", digits, i % 3 ? exponent : exponent % 5);
        check_reading(text, single);
    }
    /* A tie, and then a digit far behind it that decides. */
    snprintf(text, sizeof text, "%s.%0900d", single ? "16777217" : "9007199254740993", 1);
    check_reading(text, single);
}

START_TEST(calendar_counts_every_day)
{
    struct civil_date date = { 1, 1, 1 };

    for (int32_t days = DATE_MIN_DAYS; days <= DATE_MAX_DAYS; days++) {
        struct civil_date found = calendar_date(days);
        char text[PRINT_ROOM] = "";
        const char *end = date_print(text, days);
        int32_t scanned;
        if (memcmp(&found, &date, sizeof date) != 0 || calendar_days(date) != days ||
            date_scan(text, end, &scanned) != end || scanned != days)
            ck_abort_msg("day %d is not %d-%d-%d", days, date.year, date.month, date.day);
        if (++date.day > calendar_month_length(date.year, date.month))
            date = (struct civil_date){ date.year + date.month / 12, date.month % 12 + 1, 1 };
    }
    ck_assert_int_eq(date.year, 10000);
    ck_assert_int_eq(calendar_days((struct civil_date){ 1970, 1, 1 }), 0);
}

START_TEST(scanners_stop_at_the_end)
{
    const char *text = arena_strdup(&arena, "-012.50e+31");
    struct number number;
    struct moment moment;

    ck_assert_ptr_eq(number_scan(text, text + 10, &number), text + 10);
    ck_assert(number.negative && number.whole_digits == 3 && number.decimals == 2);
    ck_assert(number.significand == 1250 && number.exponent == 3);
    ck_assert_ptr_eq(number_scan(text, text + 9, &number), text + 7);
    ck_assert_ptr_eq(number_scan(text, text + 3, &number), text + 3);
    ck_assert_uint_eq(number.significand, 1);

    text = arena_strdup(&arena, "1970-01-02T00:00:01.250-01");
    ck_assert_ptr_null(timestamp_scan(text, text + 9, &moment));
    ck_assert_ptr_eq(timestamp_scan(text, text + 22, &moment), text + 22);
    ck_assert(moment.separator == 'T' && moment.decimals == 2 && !moment.has_offset);
    ck_assert_ptr_eq(timestamp_scan(text, text + 26, &moment), text + 26);
    ck_assert_int_eq(moment_utc(&moment), MICROS_PER_DAY + 3601250000);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("value_text");
    TCase *tests = tcase_create("all");

    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, spells_as_postgresql);
    tcase_add_loop_test(tests, refuses_misfits, 0, COUNT_OF(misfits));
    tcase_add_test(tests, quotes_a_short_piece);
    tcase_add_loop_test(tests, reads_back_what_it_writes, 0, RANDOM_TYPE_COUNT);
    tcase_add_loop_test(tests, floats_are_shortest, 0, 2);
    tcase_add_loop_test(tests, floats_are_read_as_by_libc, 0, 2);
    tcase_add_test(tests, calendar_counts_every_day);
    tcase_add_test(tests, scanners_stop_at_the_end);
    suite_add_tcase(suite, tests);
    return suite;
}
