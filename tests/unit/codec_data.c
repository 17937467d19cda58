#include "tests/unit/codec_data.h"

#include <float.h>
#include <stdio.h>

#include "tests/unit/support.h"

static uint64_t below(struct column_maker *maker, uint64_t limit)
{
    return test_random(&maker->random) % limit;
}

static uint64_t spread(struct column_maker *maker)
{
    return test_random(&maker->random) >> (64 - maker->bits);
}

/* Always the same number for the same `index`. */
static uint64_t scatter(uint64_t index)
{
    return test_random(&index);
}

static struct value integer(int128 number)
{
    return (struct value){ .integer = number };
}

static struct value real(double number)
{
    return (struct value){ .real = number };
}

static struct value text(struct column_maker *maker, const char *bytes, size_t size)
{
    char *copy = arena_copy(maker->arena, bytes, size);
    if (!copy)
        ck_abort_msg("out of memory");
    return (struct value){ .text = { copy, size } };
}

static struct value constant(struct column_maker *maker)
{
    return integer(-(int)maker->bits);
}

static struct value uniform_32(struct column_maker *maker)
{
    return integer((int32_t)(spread(maker) + INT32_MIN));
}

static struct value uniform_64(struct column_maker *maker)
{
    return integer((int64_t)(spread(maker) - 1000));
}

static struct value far_from_zero(struct column_maker *maker)
{
    return integer((int64_t)(INT64_MAX - spread(maker)));
}

static struct value any_64(struct column_maker *maker)
{
    if (maker->row % 100 == 7)
        return integer(below(maker, 2) ? INT64_MIN : INT64_MAX);
    return integer((int64_t)test_random(&maker->random));
}

static struct value hundreds(struct column_maker *maker)
{
    return integer(100 + 100 * below(maker, 50));
}

/* The common divisor is 1000 at first and shrinks twice. */
static struct value shrinking_step(struct column_maker *maker)
{
    int64_t odd_ones = maker->row == 1500 ? 250 : maker->row >= 2048 ? 50 : 0;
    return integer((int64_t)(spread(maker) % (UINT64_C(1) << 50)) * -1000 + odd_ones);
}

static struct value runs(struct column_maker *maker)
{
    return integer((int32_t)(scatter(maker->row / (maker->bits + 5)) >> 34));
}

static struct value ascending(struct column_maker *maker)
{
    return integer(maker->row * 1000 + spread(maker) % 4);
}

static struct value descending_wide(struct column_maker *maker)
{
    return integer(-((int128)maker->row << 36) + (uint32_t)spread(maker));
}

static struct value few_32(struct column_maker *maker)
{
    return integer((int32_t)scatter(below(maker, maker->bits)));
}

static struct value few_64(struct column_maker *maker)
{
    return integer((int64_t)scatter(below(maker, maker->bits)));
}

static struct value any_128(struct column_maker *maker)
{
    return integer((int128)((uint128)test_random(&maker->random) << 64 | spread(maker)));
}

static struct value odd_real(struct column_maker *maker)
{
    static const double odd[] = { NAN,     -NAN,         INFINITY, -INFINITY, -0.0,   0.0,
                                  DBL_MAX, DBL_TRUE_MIN, M_PI,     0x1p51,    -0x1p51 };
    return real(odd[below(maker, COUNT_OF(odd))]);
}

static struct value prices(struct column_maker *maker)
{
    return real(((double)spread(maker) - 5000) / 100);
}

static struct value odd_prices(struct column_maker *maker)
{
    return below(maker, 30) ? prices(maker) : real(below(maker, 2) ? NAN : -0.0);
}

static struct value any_real(struct column_maker *maker)
{
    return below(maker, 30) ? real(real_from_bits(test_random(&maker->random))) : odd_real(maker);
}

static struct value any_interval(struct column_maker *maker)
{
    return (struct value){ .interval = { (int64_t)spread(maker), (int32_t)below(maker, 61) - 30,
                                         (int32_t)below(maker, 3) - 1 } };
}

/* Values of up to 39 bytes that differ in their size or in one byte, which may be a NUL. */
static struct value labels(struct column_maker *maker)
{
    char bytes[40];
    uint64_t label = scatter(below(maker, 10 * maker->bits));
    memset(bytes, 'a', sizeof bytes);
    bytes[label / 40 % 40] = (char)(label >> 63 ? 0 : 0xff);
    return text(maker, bytes, label % 40);
}

static struct value noise(struct column_maker *maker)
{
    char bytes[20];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)below(maker, 256);
    return text(maker, bytes, below(maker, sizeof bytes + 1));
}

static struct value sentence(struct column_maker *maker, size_t word_count)
{
    static const char *const words[] = { "river ", "stone ", "a ",    "beneath ", "the ",  "café ",
                                         "mill ",  "runs ",  "quiet", ", ",       "north", "\xff" };
    char *bytes = arena_bytes(maker->arena, word_count * 8);
    if (!bytes)
        ck_abort_msg("out of memory");

    size_t size = 0;
    for (size_t i = 0; i < word_count; i++) {
        const char *word = words[below(maker, COUNT_OF(words))];
        while (*word)
            bytes[size++] = *word++;
        if (below(maker, 50) == 0)
            bytes[size - 1] = (char)below(maker, 256);
    }
    return (struct value){ .text = { bytes, size } };
}

static struct value prose(struct column_maker *maker)
{
    return sentence(maker, maker->row % 1500 == 9 ? 4000 : below(maker, 12));
}

static struct value prose_then_noise(struct column_maker *maker)
{
    return maker->row / BATCH_ROWS == 1 ? noise(maker) : prose(maker);
}

static struct value addresses(struct column_maker *maker)
{
    char bytes[64];
    return text(maker, bytes, snprintf(bytes, sizeof bytes, "depot/shelf/%zu", maker->row));
}

/* The bytes that FSST's decoders treat apart: now and then escaped, and maybe within symbols. */
static struct value odd_bytes(struct column_maker *maker, bool in_symbols)
{
    char bytes[64];
    int size = snprintf(bytes, sizeof bytes, "depot/shelf/%zu", maker->row);

    bytes[5] = in_symbols ? '\0' : '/';
    if (below(maker, 300) == 0)
        bytes[below(maker, size)] = "\0\xff\xfe"[below(maker, 3)];
    return text(maker, bytes, size);
}

static struct value odd_escapes(struct column_maker *maker)
{
    return odd_bytes(maker, false);
}

static struct value odd_symbols(struct column_maker *maker)
{
    return odd_bytes(maker, true);
}

const struct shape shapes[] = {
    { "constant", constant, &scheme_scaled, ENCODING_CONSTANT, LANE_I32 },
    { "uniform 32", uniform_32, &scheme_scaled, ENCODING_PACKED, LANE_I32 },
    { "uniform 64", uniform_64, &scheme_scaled, ENCODING_PACKED, LANE_I64 },
    { "far from zero", far_from_zero, &scheme_scaled, ENCODING_PACKED, LANE_I64 },
    { "any 64", any_64, &scheme_scaled, ENCODING_PACKED | BLOCK_WIDE, LANE_I64 },
    { "hundreds", hundreds, &scheme_scaled, ENCODING_PACKED, LANE_I64 },
    { "shrinking step", shrinking_step, &scheme_scaled, ENCODING_PACKED, LANE_I64 },
    { "runs", runs, &scheme_scaled, ENCODING_RUNS, LANE_I32 },
    { "ascending", ascending, &scheme_scaled, ENCODING_DELTA, LANE_I32 },
    { "descending wide", descending_wide, &scheme_scaled, ENCODING_DELTA | BLOCK_WIDE, LANE_I64 },
    { "few 32", few_32, &scheme_number_dictionary, ENCODING_PACKED, LANE_I32 },
    { "few 64", few_64, &scheme_number_dictionary, ENCODING_PACKED, LANE_I64 },
    { "few 128", few_64, &scheme_number_dictionary, ENCODING_PACKED, LANE_I128 },
    { "narrow 128", uniform_64, &scheme_scaled, ENCODING_PACKED, LANE_I128 },
    { "any 128", any_128, &scheme_plain, 0, LANE_I128 },
    { "prices", prices, &scheme_alp, ENCODING_PACKED, LANE_F64 },
    { "odd prices", odd_prices, &scheme_alp, ENCODING_PACKED | BLOCK_EXCEPTIONS, LANE_F64 },
    { "odd reals", odd_real, &scheme_number_dictionary, ENCODING_PACKED, LANE_F64 },
    { "any real", any_real, &scheme_plain, 0, LANE_F64 },
    { "intervals", any_interval, &scheme_plain, 0, LANE_INTERVAL },
    { "labels", labels, &scheme_text_dictionary, ENCODING_PACKED, LANE_TEXT },
    { "noise", noise, &scheme_text, ENCODING_PACKED, LANE_TEXT },
    { "prose", prose, &scheme_text, ENCODING_PACKED | BLOCK_FSST, LANE_TEXT },
    { "prose then noise", prose_then_noise, &scheme_text, ENCODING_PACKED | BLOCK_FSST, LANE_TEXT },
    { "odd escapes", odd_escapes, &scheme_text, ENCODING_PACKED | BLOCK_FSST, LANE_TEXT },
    { "odd symbols", odd_symbols, &scheme_text, ENCODING_PACKED | BLOCK_FSST, LANE_TEXT },
    { "addresses", addresses, &scheme_text, ENCODING_PACKED | BLOCK_FSST, LANE_TEXT },
};
const size_t shape_count = COUNT_OF(shapes);

static bool next_is_null(enum nulls nulls, struct column_maker *maker)
{
    switch (nulls) {
    case NULLS_FEW:
        return below(maker, 20) == 0;
    case NULLS_MOST:
        return below(maker, 20) != 0;
    case NULLS_STRETCHES:
        return maker->row / 1100 % 2 == 0;
    default:
        return nulls == NULLS_ALL;
    }
}

struct vector make_column(const struct shape *shape, enum nulls nulls, size_t row_count,
                          struct column_maker *maker)
{
    struct vector column;
    char *values = vector_create(&column, shape->lane, row_count, maker->arena);
    uint64_t *mask = vector_create_nulls(&column, row_count, maker->arena);
    if (!values || !mask)
        ck_abort_msg("out of memory");
    column.min = column.max = 0;

    for (maker->row = 0; maker->row < round_up(row_count, 64); maker->row++) {
        if (maker->row >= row_count || next_is_null(nulls, maker)) {
            uint64_t junk[] = { test_random(&maker->random), test_random(&maker->random) };
            memcpy(values + maker->row * lane_size(shape->lane), junk, lane_size(shape->lane));
            if (maker->row < row_count || junk[0] % 2)
                mask_set(mask, maker->row);
        } else {
            struct value value = shape->next(maker);
            vector_store(shape->lane, values, maker->row, &value);
        }
    }
    if (nulls == NULLS_NONE)
        column.nulls = NULL;
    return column;
}

static struct value extreme(enum lane lane, struct column_maker *maker)
{
    static const int128 integers[] = { INT128_MIN, INT128_MAX,      INT64_MIN,       INT64_MAX,
                                       0,          (int128)1 << 64, INT64_C(1) << 32 };
    if (lane_is_integer(lane))
        return integer(integers[below(maker, COUNT_OF(integers))]);
    if (lane == LANE_TEXT)
        return text(maker, "\xff\xff", below(maker, 3));
    return lane == LANE_F64 ? odd_real(maker) : any_interval(maker);
}

static struct value neighbour(enum lane lane, struct value value, struct column_maker *maker)
{
    bool up = below(maker, 2);
    if (lane_is_integer(lane))
        value.integer = (int128)((uint128)value.integer + (up ? 1 : -1));
    else if (lane == LANE_F64)
        value.real = nextafter(value.real, up ? INFINITY : -INFINITY);
    else if (lane == LANE_TEXT)
        value.text.size = below(maker, value.text.size + 1);
    else
        value.interval = (struct interval){ value.interval.micros, value.interval.days - 30,
                                            value.interval.months + 1 };
    return value;
}

static struct value make_bound(const struct vector *column, size_t row_count,
                               struct column_maker *maker)
{
    struct value value = vector_value(column, below(maker, row_count));
    uint64_t kind = below(maker, 8);
    if (kind == 0)
        return (struct value){ .is_null = true };
    if (kind == 1 || value.is_null)
        return extreme(column->lane, maker);
    return kind < 4 ? neighbour(column->lane, value, maker) : value;
}

struct range make_range(const struct vector *column, size_t row_count, struct column_maker *maker)
{
    struct range range = { .low = make_bound(column, row_count, maker) };
    range.high = below(maker, 3) ? make_bound(column, row_count, maker) : range.low;
    range.low_open = below(maker, 4) == 0;
    range.high_open = below(maker, 4) == 0;
    range.negated = below(maker, 4) == 0;
    return range;
}
