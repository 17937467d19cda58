#include "query/func/arithmetic_kernels.h"

#include <float.h>

#include "store/base/simd.h"

/* The compiler makes a widening multiplication of two operands that it knows to have 32 bits. */
enum shape { FLAT_32, FLAT_64, CONSTANT_32, CONSTANT_64 };

static enum shape shape_of(const struct vector *vector)
{
    return (vector->form == FORM_CONSTANT ? CONSTANT_32 : FLAT_32) + (vector->lane == LANE_I64);
}

static ALWAYS_INLINE int64_t operand(enum shape shape, const void *data, size_t row)
{
    size_t at = shape >= CONSTANT_32 ? 0 : row;

    return shape % 2 ? ((const int64_t *)data)[at] : ((const int32_t *)data)[at];
}

struct integer_job {
    const void *a, *b;
    enum shape a_shape, b_shape;
    size_t word_count;
    enum lane lane;
    void *out;
};

static ALWAYS_INLINE void integer_loop(enum operation operation, enum shape a_shape,
                                       const void *restrict a, enum shape b_shape,
                                       const void *restrict b, size_t word_count, enum lane lane,
                                       void *restrict out)
{
    for (size_t row = 0; row < 64 * word_count; row++) {
        int64_t x = operand(a_shape, a, row), y = operand(b_shape, b, row);
        uint64_t result;

        if (operation == OPERATION_MULTIPLY)
            result = a_shape % 2 || b_shape % 2 ? (uint64_t)x * y : (uint64_t)(x * y);
        else
            result = operation == OPERATION_ADD ? (uint64_t)x + y : (uint64_t)x - y;
        if (lane == LANE_I32)
            ((uint32_t *)out)[row] = result;
        else
            ((uint64_t *)out)[row] = result;
    }
}

static ALWAYS_INLINE void with_shapes(enum operation operation, enum shape a, enum shape b,
                                      struct integer_job job)
{
    /* These never come, so no code is made for them. */
    if (MIN(a, b) >= CONSTANT_32 || (operation != OPERATION_SUBTRACT && a > b))
        return;
    if (job.lane == LANE_I32)
        integer_loop(operation, a, job.a, b, job.b, job.word_count, LANE_I32, job.out);
    else
        integer_loop(operation, a, job.a, b, job.b, job.word_count, LANE_I64, job.out);
}

static ALWAYS_INLINE void with_first_shape(enum operation operation, enum shape a,
                                           struct integer_job job)
{
    if (job.b_shape == FLAT_32)
        with_shapes(operation, a, FLAT_32, job);
    else if (job.b_shape == FLAT_64)
        with_shapes(operation, a, FLAT_64, job);
    else if (job.b_shape == CONSTANT_32)
        with_shapes(operation, a, CONSTANT_32, job);
    else
        with_shapes(operation, a, CONSTANT_64, job);
}

static ALWAYS_INLINE void with_operation(enum operation operation, struct integer_job job)
{
    if (job.a_shape == FLAT_32)
        with_first_shape(operation, FLAT_32, job);
    else if (job.a_shape == FLAT_64)
        with_first_shape(operation, FLAT_64, job);
    else if (job.a_shape == CONSTANT_32)
        with_first_shape(operation, CONSTANT_32, job);
    else
        with_first_shape(operation, CONSTANT_64, job);
}

static void integers(enum operation operation, const struct vector *a, const struct vector *b,
                     size_t word_count, enum lane lane, void *out)
{
    bool swap = operation != OPERATION_SUBTRACT && shape_of(a) > shape_of(b);
    const struct vector *x = swap ? b : a, *y = swap ? a : b;
    struct integer_job job = { x->data, y->data, shape_of(x), shape_of(y), word_count, lane, out };

    if (operation == OPERATION_ADD)
        with_operation(OPERATION_ADD, job);
    else if (operation == OPERATION_SUBTRACT)
        with_operation(OPERATION_SUBTRACT, job);
    else
        with_operation(OPERATION_MULTIPLY, job);
}

/* A quotient of 32-bit numbers is never so near an integer that a double would round onto it. */
static void divide_32(enum operation operation, const int32_t *restrict a, int32_t divisor,
                      size_t word_count, int32_t *restrict out)
{
    for (size_t row = 0; row < 64 * word_count; row++) {
        int32_t quotient = (int32_t)((double)a[row] / divisor);
        out[row] = operation == OPERATION_DIVIDE ? quotient : a[row] - quotient * divisor;
    }
}

/* Multiplies magnitudes by the reciprocal, rounded up at a place so low that the excess never adds
 * up to a whole unit. */
static void divide_64(enum operation operation, const int64_t *restrict a, uint64_t divisor,
                      size_t word_count, int64_t *restrict out)
{
    unsigned shift = 63 - __builtin_clzll(divisor - 1);
    uint64_t reciprocal = ((uint128)1 << (64 + shift)) / divisor + 1;

    for (size_t row = 0; row < 64 * word_count; row++) {
        uint64_t sign = a[row] >> 63, magnitude = (a[row] ^ sign) - sign;
        uint64_t quotient = (uint64_t)((uint128)magnitude * reciprocal >> 64) >> shift;
        uint64_t result = operation == OPERATION_DIVIDE ? quotient : magnitude - quotient * divisor;
        out[row] = (int64_t)((result ^ sign) - sign);
    }
}

static void divide(enum operation operation, const struct vector *a, int64_t divisor,
                   size_t word_count, void *out)
{
    if (a->lane == LANE_I32)
        divide_32(operation, a->data, (int32_t)divisor, word_count, out);
    else
        divide_64(operation, a->data, divisor, word_count, out);
}

typedef float half_simd_f32 __attribute__((vector_size(SIMD_BYTES / 2)));

static ALWAYS_INLINE uint64_t float_register(enum operation operation, bool single, simd_f64 x,
                                             simd_f64 y, double *out)
{
    simd_f64 result = operation == OPERATION_ADD        ? x + y
                      : operation == OPERATION_SUBTRACT ? x - y
                      : operation == OPERATION_MULTIPLY ? x * y
                                                        : x / y;
    if (single)
        result = __builtin_convertvector(__builtin_convertvector(result, half_simd_f32), simd_f64);
    *(simd_f64 *)out = result;

    simd_f64 magnitude = (simd_f64)((simd_i64)result & INT64_MAX);
    uint64_t suspect = simd_bits64(~(magnitude <= DBL_MAX));
    if (operation >= OPERATION_MULTIPLY)
        suspect |= simd_bits64(result == 0) & simd_bits64(x != 0) & simd_bits64(y != 0);
    return suspect;
}

static ALWAYS_INLINE bool float_loop(enum operation operation, bool single, const double *a,
                                     bool a_constant, const double *b, bool b_constant,
                                     size_t word_count, double *restrict out, uint64_t *suspect)
{
    simd_f64 a_repeated = *a - (simd_f64){ 0 }, b_repeated = *b - (simd_f64){ 0 };
    uint64_t any = 0;

    for (size_t w = 0; w < word_count; w++) {
        uint64_t bits = 0;
#pragma GCC unroll 2
        for (size_t i = 0, row = 64 * w; i < 64; i += SIMD_LANES64, row += SIMD_LANES64)
            bits |= float_register(
                        operation, single, a_constant ? a_repeated : *(const simd_f64 *)(a + row),
                        b_constant ? b_repeated : *(const simd_f64 *)(b + row), out + row)
                    << i;
        any |= suspect[w] = bits;
    }
    return any;
}

static ALWAYS_INLINE bool float_forms(enum operation operation, bool single, const struct vector *a,
                                      const struct vector *b, size_t word_count, double *out,
                                      uint64_t *suspect)
{
    if (a->form == FORM_CONSTANT)
        return float_loop(operation, single, a->data, true, b->data, false, word_count, out,
                          suspect);
    if (b->form == FORM_CONSTANT)
        return float_loop(operation, single, a->data, false, b->data, true, word_count, out,
                          suspect);
    return float_loop(operation, single, a->data, false, b->data, false, word_count, out, suspect);
}

static bool floats(enum operation operation, bool single, const struct vector *a,
                   const struct vector *b, size_t word_count, double *out, uint64_t *suspect)
{
    if (operation == OPERATION_ADD)
        return float_forms(OPERATION_ADD, single, a, b, word_count, out, suspect);
    if (operation == OPERATION_SUBTRACT)
        return float_forms(OPERATION_SUBTRACT, single, a, b, word_count, out, suspect);
    if (operation == OPERATION_MULTIPLY)
        return float_forms(OPERATION_MULTIPLY, single, a, b, word_count, out, suspect);
    return float_forms(OPERATION_DIVIDE, single, a, b, word_count, out, suspect);
}

/* Before AVX-512 no instruction converts 64 bits. Added to the bits of 1.5 * 2^52, whose last place
 * is worth 1, the integer moves that double by its own value. */
static ALWAYS_INLINE double small_to_double(int64_t integer)
{
    uint64_t bits = 0x4338000000000000 + (uint64_t)integer;
    double moved;

    memcpy(&moved, &bits, sizeof moved);
    return moved - 0x1.8p52;
}

static void to_double(const struct vector *a, double divisor, size_t word_count,
                      double *restrict out)
{
    const void *data = a->data;
    bool narrow = a->lane == LANE_I32;

    for (size_t row = 0; row < 64 * word_count; row++)
        out[row] =
            narrow ? ((const int32_t *)data)[row] : small_to_double(operand(FLAT_64, data, row));
    for (size_t row = 0; divisor != 1 && row < 64 * word_count; row++)
        out[row] /= divisor;
}

/* Rows that are left out stand in as one that is not, which changes neither bound. */
#define MEASURE(type, simd_type, lanes, spread_bits)                                               \
    do {                                                                                           \
        const type *values = a->data;                                                              \
        type low = values[mask_next(rows, 0)], high = low, group[64];                              \
        simd_type filler = low - (simd_type){ 0 };                                                 \
        for (size_t w = 0; w < MASK_WORDS; w++) {                                                  \
            if (!rows[w])                                                                          \
                continue;                                                                          \
            for (size_t i = 0; i < 64; i += (lanes)) {                                             \
                simd_type keep = spread_bits(rows[w] >> i);                                        \
                *(simd_type *)(group + i) =                                                        \
                    (*(const simd_type *)(values + 64 * w + i) & keep) | (filler & ~keep);         \
            }                                                                                      \
            for (size_t i = 0; i < 64; i++) {                                                      \
                low = MIN(low, group[i]);                                                          \
                high = MAX(high, group[i]);                                                        \
            }                                                                                      \
        }                                                                                          \
        *min = low;                                                                                \
        *max = high;                                                                               \
    } while (0)

static void measure(const struct vector *a, const uint64_t *rows, int64_t *min, int64_t *max)
{
    if (a->lane == LANE_I32)
        MEASURE(int32_t, simd_i32, SIMD_LANES32, simd_lanes32);
    else
        MEASURE(int64_t, simd_i64, SIMD_LANES64, simd_lanes64);
}

/* Half is added to the dividend and taken from the quotient, which then rounds to the right whole
 * number by a margin greater than the error of multiplying by a reciprocal. */
static void shrink(const int64_t *restrict a, struct shrinking how, size_t word_count,
                   int64_t *restrict out)
{
    double reciprocal = 1 / (double)how.divisor;

    for (size_t row = 0; row < 64 * word_count; row++) {
        uint64_t sign = a[row] >> 63, bits;
        uint64_t raised = (a[row] ^ sign) - sign +
                          ((how.added_if_negative & sign) | (how.added_if_positive & ~sign));
        double moved = (small_to_double((int64_t)raised) + 0.5) * reciprocal - 0.5 + 0x1.8p52;

        memcpy(&bits, &moved, sizeof bits);
        out[row] = (int64_t)(((bits - 0x4338000000000000) ^ sign) - sign);
    }
}

static void magnitudes(const struct vector *a, size_t word_count, void *restrict out)
{
    const int32_t *narrow = a->data;
    const int64_t *wide = a->data;

    if (a->lane == LANE_I32)
        for (size_t row = 0; row < 64 * word_count; row++)
            ((uint32_t *)out)[row] =
                narrow[row] < 0 ? -(uint32_t)narrow[row] : (uint32_t)narrow[row];
    else
        for (size_t row = 0; row < 64 * word_count; row++)
            ((uint64_t *)out)[row] = wide[row] < 0 ? -(uint64_t)wide[row] : (uint64_t)wide[row];
}

static ALWAYS_INLINE void bitwise_loop(char sign, unsigned width, const int64_t *restrict a,
                                       const int64_t *restrict b, size_t word_count,
                                       int64_t *restrict out)
{
    for (size_t row = 0; row < 64 * word_count; row++) {
        unsigned shift = b[row] & (width - 1);
        out[row] = sign == '&'   ? a[row] & b[row]
                   : sign == '|' ? a[row] | b[row]
                   : sign == '#' ? a[row] ^ b[row]
                   : sign == '~' ? ~a[row]
                   : sign == '>'
                       ? a[row] >> shift
                       : (int64_t)((uint64_t)a[row] << shift << (64 - width)) >> (64 - width);
    }
}

static void bitwise(char sign, unsigned width, const int64_t *a, const int64_t *b,
                    size_t word_count, int64_t *out)
{
#pragma GCC unroll 6
    for (int i = 0; i < 6; i++)
        if (sign == "&|#~><"[i])
            bitwise_loop("&|#~><"[i], width, a, b, word_count, out);
}

static void round_floats(const double *restrict a, double factor, size_t word_count,
                         double *restrict out, uint64_t *doubtful)
{
    for (size_t w = 0; w < word_count; w++) {
        uint64_t sure = 0;
        for (size_t i = 0, row = 64 * w; i < 64; i += SIMD_LANES64, row += SIMD_LANES64) {
            simd_f64 scaled = *(const simd_f64 *)(a + row) * factor;
            simd_f64 whole = scaled + 0x1.8p52 - 0x1.8p52, rest = scaled - whole;
            *(simd_f64 *)(out + row) = whole / factor;
            sure |= (simd_bits64(rest * rest < 0.249) & simd_bits64(scaled * scaled < 0x1p80)) << i;
        }
        doubtful[w] = ~sure;
    }
}

static ALWAYS_INLINE double sign_of(double x)
{
    return (x > 0) - (x < 0);
}

/* Adding 0 drops the sign of a zero, which a numeric does not have. */
static ALWAYS_INLINE double decimal_floor(double x)
{
    return floor(x + decimal_slack(fabs(x))) + 0.0;
}

static ALWAYS_INLINE double decimal_ceil(double x)
{
    return ceil(x - decimal_slack(fabs(x))) + 0.0;
}

static ALWAYS_INLINE double decimal_trunc(double x)
{
    return copysign(decimal_floor(fabs(x)), x) + 0.0;
}

/* With a half itself, a sum that is rounded could reach the next whole number. */
static ALWAYS_INLINE double decimal_round(double x)
{
    const double under_half = 0x1.fffffffffffffp-2;

    return copysign(floor(fabs(x) + decimal_slack(fabs(x)) + under_half), x) + 0.0;
}

static ALWAYS_INLINE bool map_with(double (*function)(double), const double *restrict a,
                                   size_t word_count, double *restrict out)
{
    int64_t negative = 0;

    for (size_t row = 0; row < 64 * word_count; row++) {
        out[row] = function(a[row]);
        negative |= a[row] < 0;
    }
    return negative;
}

static bool map_floats(enum float_map map, const double *a, size_t word_count, double *out)
{
    switch (map) {
    case FLOAT_ABS:
        return map_with(fabs, a, word_count, out);
    case FLOAT_ROUND:
        return map_with(rint, a, word_count, out);
    case FLOAT_FLOOR:
        return map_with(floor, a, word_count, out);
    case FLOAT_CEIL:
        return map_with(ceil, a, word_count, out);
    case FLOAT_TRUNC:
        return map_with(trunc, a, word_count, out);
    case FLOAT_SIGN:
        return map_with(sign_of, a, word_count, out);
    case DECIMAL_ROUND:
        return map_with(decimal_round, a, word_count, out);
    case DECIMAL_FLOOR:
        return map_with(decimal_floor, a, word_count, out);
    case DECIMAL_CEIL:
        return map_with(decimal_ceil, a, word_count, out);
    case DECIMAL_TRUNC:
        return map_with(decimal_trunc, a, word_count, out);
    default:
        return map_with(sqrt, a, word_count, out);
    }
}

const struct arithmetic_kernels WITH_ISA(arithmetic_kernels) = { integers,   divide,  floats,
                                                                 to_double,  measure, shrink,
                                                                 magnitudes, bitwise, round_floats,
                                                                 map_floats };
