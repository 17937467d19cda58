#include "tests/unit/random_rows.h"

#include <stdlib.h>

#include "tests/unit/support.h"

const struct type random_types[] = {
    { TYPE_BOOLEAN },        { TYPE_SMALLINT },       { TYPE_INTEGER },
    { TYPE_BIGINT },         { TYPE_NUMERIC, 15, 2 }, { TYPE_NUMERIC, 9, 7 },
    { TYPE_NUMERIC, 38, 0 }, { TYPE_NUMERIC, 38, 9 }, { TYPE_NUMERIC, 38, 38 },
    { TYPE_REAL },           { TYPE_DOUBLE },         { TYPE_TEXT },
    { TYPE_BYTEA },          { TYPE_DATE },           { TYPE_TIME },
    { TYPE_TIMESTAMP },      { TYPE_TIMESTAMPTZ },    { TYPE_INTERVAL },
};

static void *allocated(void *block)
{
    if (!block)
        abort();
    return block;
}

/* Of any length up to `bits`, or beside a power of ten, or an extreme. */
static int128 random_integer(int bits, uint64_t *seed)
{
    uint128 pattern = (uint128)test_random(seed) << 64;
    pattern |= test_random(seed);
    uint64_t choice = test_random(seed);

    if (choice % 16 == 0)
        return (choice & 16 ? INT128_MIN : INT128_MAX) >> (128 - bits);
    if (choice % 16 == 1)
        return power_of_ten(choice / 32 % (bits * 3 / 10)) - (choice >> 4 & 1);
    return (int128)pattern >> (127 - choice / 16 % bits);
}

static double random_float(bool single, uint64_t *seed)
{
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } any = { test_random(seed) };

    if (test_random(seed) % 2)
        return single ? any.narrow : any.wide;
    double decimal = (double)random_integer(64, seed) / (double)power_of_ten(any.bits % 10);
    return single ? (float)decimal : decimal;
}

static struct text random_text(uint64_t *seed, struct arena *arena)
{
    static const char *const awkward[] = { "\"",           ",", "\n", "\r", " ", "\t",
                                           "\xef\xbb\xbf", "é", "\\" };
    size_t size = test_random(seed) % (test_random(seed) % 8 ? 12 : 200);
    char *data = allocated(arena_bytes(arena, size + 4)), *end = data;

    /* What follows the text must not count. */
    while (end < data + size) {
        uint64_t choice = test_random(seed) % (4 * COUNT_OF(awkward) + 4 * size);
        end = stpcpy(end, choice < COUNT_OF(awkward) ? awkward[choice] : "a");
    }
    *end = '"';
    return (struct text){ data, end - data };
}

struct value random_value(struct type type, enum lane lane, uint64_t *seed, struct arena *arena)
{
    struct value value = { 0 };

    if (lane == LANE_TEXT) {
        value.text = random_text(seed, arena);
    } else if (lane == LANE_F64) {
        value.real = random_float(type.id == TYPE_REAL, seed);
    } else if (lane == LANE_INTERVAL) {
        value.interval.micros = random_integer(64, seed);
        value.interval.days = random_integer(32, seed);
        value.interval.months = random_integer(32, seed);
    } else {
        int128 min, max, integer = random_integer(8 * lane_size(lane), seed);
        type_limits(type, &min, &max);
        value.integer = MIN(MAX(integer, min), max);
    }
    return value;
}

static struct vector random_flat(struct type type, size_t row_count, uint64_t *seed,
                                 struct arena *arena)
{
    enum lane lane = type_lane(type), content = lane;
    struct vector vector;

    if (lane_is_integer(lane)) {
        lane = test_random(seed) % (lane + 1);
        content = test_random(seed) % (lane + 1);
    }
    void *values = allocated(vector_create(&vector, lane, row_count, arena));
    for (size_t row = 0; row < row_count; row++) {
        struct value value = random_value(type, content, seed, arena);
        vector_store(lane, values, row, &value);
    }
    return vector;
}

static struct vector random_coded(struct type type, size_t row_count, uint64_t *seed,
                                  struct arena *arena)
{
    struct dictionary *dictionary = allocated(ARENA_NEW(arena, struct dictionary, 1));
    struct vector vector;

    dictionary->id = dictionary_new_id();
    dictionary->count = 1 + test_random(seed) % (2 * row_count);
    dictionary->entries = random_flat(type, dictionary->count, seed, arena).data;
    int32_t *codes = allocated(vector_create(&vector, LANE_I32, row_count, arena));
    for (size_t row = 0; row < round_up(row_count, 64); row++)
        codes[row] = test_random(seed) % dictionary->count;
    return (struct vector){ LANE_TEXT, FORM_DICTIONARY, codes, .dictionary = dictionary };
}

static void add_nulls(struct vector *vector, size_t row_count, uint64_t *seed, struct arena *arena)
{
    uint64_t *nulls = allocated(vector_create_nulls(vector, row_count, arena));
    size_t stride = vector_stride(vector);

    for (size_t row = 0; row < row_count; row++) {
        if (test_random(seed) % 4)
            continue;
        mask_set(nulls, row);
        if (vector->form == FORM_FLAT)
            memset((char *)vector->data + row * stride, 0x7f, stride);
    }
}

struct vector random_vector(struct type type, size_t row_count, uint64_t *seed, struct arena *arena)
{
    uint64_t choice = test_random(seed) % 8;
    bool nullable = test_random(seed) % 2;
    struct vector vector;

    if (choice == 0) {
        vector = random_flat(type, 1, seed, arena);
        vector.form = FORM_CONSTANT;
        vector.nulls = nullable ? mask_full : NULL;
        return vector;
    }
    bool coded = type_lane(type) == LANE_TEXT && choice < 5;
    vector = (coded ? random_coded : random_flat)(type, row_count, seed, arena);
    if (nullable)
        add_nulls(&vector, row_count, seed, arena);
    return vector;
}
