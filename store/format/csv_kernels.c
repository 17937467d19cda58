#include "store/format/csv_kernels.h"

#include "store/base/memory.h"
#include "store/base/simd.h"
#include "store/vector/mask.h"
#include "store/vector/number_text.h"

/* Counts digits by columns: how many values reach 10, how many reach 100, and so on. `bound` is
 * at least the greatest magnitude. */
static size_t unsigned_sizes(const uint32_t *magnitudes, size_t count, uint32_t bound,
                             unsigned scale)
{
    size_t size = count * (scale + 1 + (scale > 0));

    for (unsigned digits = scale + 1; digits < digit_count(bound); digits++) {
        uint32_t threshold = word_powers_of_ten[digits], reached = 0;
        for (size_t i = 0; i < count; i++)
            reached += magnitudes[i] >= threshold;
        size += reached;
    }
    return size;
}

static size_t decimals32(const int32_t *values, size_t count, unsigned scale)
{
    uint32_t magnitudes[BATCH_ROWS], bound = 0, negative = 0;

    for (size_t i = 0; i < count; i++) {
        magnitudes[i] = values[i] < 0 ? -(uint32_t)values[i] : (uint32_t)values[i];
        bound |= magnitudes[i];
        negative += values[i] < 0;
    }
    return negative + unsigned_sizes(magnitudes, count, bound, scale);
}

static size_t decimals64(const int64_t *values, size_t count, unsigned scale)
{
    uint32_t magnitudes[BATCH_ROWS];
    uint64_t bound = 0, size = 0;

    for (size_t i = 0; i < count; i++) {
        magnitudes[i] = integer_magnitude(values[i]);
        bound |= integer_magnitude(values[i]);
        size += values[i] < 0;
    }
    if (bound <= UINT32_MAX)
        return size + unsigned_sizes(magnitudes, count, bound, scale);
    for (size_t i = 0; i < count; i++)
        size += MAX(digit_count(integer_magnitude(values[i])), scale + 1) + (scale > 0);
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
    for (size_t i = 0; i < count; i++)
        sizes[i] = field_size(texts[i]);
}

const struct csv_kernels WITH_ISA(csv_kernels) = {
    .decimals32 = decimals32,
    .decimals64 = decimals64,
    .field_sizes = field_sizes,
};
