#include "store/format/csv_kernels.h"

#include <stdlib.h>

#include "store/base/memory.h"
#include "store/base/simd.h"
#include "store/vector/mask.h"
#include "store/vector/number_text.h"

/* Counts digits by comparisons alone, which every instruction set can do in lanes. */
static size_t decimals32(const int32_t *values, size_t count, unsigned scale)
{
    uint32_t size = count * (scale > 0);

    for (size_t i = 0; i < count; i++) {
        int32_t magnitude = abs(MAX(values[i], -INT32_MAX)), digits = 1;
#pragma GCC unroll 9
        for (int power = 1; power <= 9; power++)
            digits += magnitude >= (int32_t)word_powers_of_ten[power];
        size += (values[i] < 0) + MAX(digits, (int32_t)scale + 1);
    }
    return size;
}

static size_t decimals64(const int64_t *values, size_t count, unsigned scale)
{
    int32_t narrowed[BATCH_ROWS];
    uint64_t lost = 0;

    for (size_t i = 0; i < count; i++) {
        narrowed[i] = (int32_t)values[i];
        lost |= (uint64_t)values[i] - INT32_MIN;
    }
    if (lost <= UINT32_MAX)
        return decimals32(narrowed, count, scale);

    size_t size = count * (scale > 0);
    for (size_t i = 0; i < count; i++)
        size += (values[i] < 0) + MAX(digit_count(integer_magnitude(values[i])), scale + 1);
    return size;
}

/* A reader would trim these, take them for NULL, or drop their start as a byte-order mark. */
static ALWAYS_INLINE bool has_fragile_edge(struct text text)
{
    static const bool blank[256] = { [' '] = true, ['\t'] = true };

    if (text.size == 0)
        return true;
    uint64_t start = word_load(text.data);
    if ((start & 0xffffff) == 0xbfbbef && text.size >= 3)
        return true;
    return blank[(uint8_t)start] | blank[(uint8_t)text.data[text.size - 1]];
}

/* Most texts take one step, whatever their length, so no branch depends on it. */
enum { STEP_BYTES = 64 };
_Static_assert((int)STEP_BYTES <= (int)MEMORY_SLACK, "a step reads the slack");

static ALWAYS_INLINE uint32_t field_size(struct text text)
{
    uint64_t specials = has_fragile_edge(text);
    uint32_t size = text.size;

    for (size_t at = 0; at < text.size; at += STEP_BYTES) {
        uint64_t quotes = 0, breaks = 0;
        for (int i = 0; i < STEP_BYTES; i += SIMD_BYTES) {
            simd_i8 bytes = *(const simd_i8 *)(text.data + at + i);
            quotes |= simd_bits8(bytes == '"') << i;
            breaks |= simd_bits8((bytes == ',') | (bytes == '\n') | (bytes == '\r')) << i;
        }
        uint64_t inside = UINT64_MAX >> (STEP_BYTES - MIN(text.size - at, STEP_BYTES));
        specials |= (quotes | breaks) & inside;
        if (quotes & inside)
            size += __builtin_popcountll(quotes & inside);
    }
    return size + 2 * (specials != 0);
}

static void field_sizes(const struct text *texts, size_t count, uint32_t *sizes)
{
    for (size_t i = 0; i < count; i++) {
        prefetch_line(texts[MIN(i + 16, count - 1)].data);
        sizes[i] = field_size(texts[i]);
    }
}

static uint64_t find_escapes(const struct text *texts, size_t count, char special)
{
    uint64_t found = 0;

    for (size_t t = 0; t < count; t++) {
        struct text text = texts[t];
        for (size_t at = 0; at < text.size; at += STEP_BYTES) {
            uint64_t hits = 0;
            for (int i = 0; i < STEP_BYTES; i += SIMD_BYTES) {
                simd_i8 bytes = *(const simd_i8 *)(text.data + at + i);
                hits |=
                    simd_bits8((bytes == (int8_t)special) | (bytes == '\\') | ((bytes & -32) == 0))
                    << i;
            }
            found |= (uint64_t)(hits << (STEP_BYTES - MIN(text.size - at, STEP_BYTES)) != 0) << t;
        }
    }
    return found;
}

const struct csv_kernels WITH_ISA(csv_kernels) = {
    .decimals32 = decimals32,
    .decimals64 = decimals64,
    .field_sizes = field_sizes,
    .find_escapes = find_escapes,
};
