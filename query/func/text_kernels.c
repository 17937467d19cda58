#include "query/func/text_kernels.h"

#include "store/base/simd.h"

/* Past this, checking every candidate could be slow, and the C library's search is linear. */
enum { SHORT_NEEDLE_BYTES = 32 };

typedef uint8_t simd_u8 SIMD_TYPE;

static ALWAYS_INLINE simd_i8 bytes_at(const char *at)
{
    return *(const simd_i8 *)at;
}

static ALWAYS_INLINE uint64_t first_bits(uint64_t bits, size_t count)
{
    return count < 64 ? bits & ((UINT64_C(1) << count) - 1) : bits;
}

/* A place is a candidate if the needle's first and last bytes both match there. */
static const char *find(struct text text, struct text needle)
{
    if (needle.size > text.size)
        return NULL;
    if (needle.size > SHORT_NEEDLE_BYTES)
        return memmem(text.data, text.size, needle.data, needle.size);

    size_t last = needle.size - 1, place_count = text.size - last;
    uint64_t start = text_prefix((struct text){ needle.data, last });
    int8_t head = needle.data[0], tail = needle.data[last];
    for (size_t at = 0; at < place_count; at += SIMD_BYTES) {
        const char *from = text.data + at;
        uint64_t places = simd_bits8((bytes_at(from) == head) & (bytes_at(from + last) == tail));
        for (places = first_bits(places, place_count - at); places; places &= places - 1) {
            const char *place = from + __builtin_ctzll(places);
            if (text_prefix((struct text){ place, last }) == start &&
                (last <= sizeof start || memcmp(place, needle.data, last) == 0))
                return place;
        }
    }
    return NULL;
}

static size_t find_all(struct text text, struct text needle, uint32_t *places, size_t most)
{
    size_t count = 0;

    for (size_t at = 0; needle.size == 1 && at < text.size && count < most; at += SIMD_BYTES) {
        uint64_t bits = simd_bits8(bytes_at(text.data + at) == (int8_t)*needle.data);
        for (bits = first_bits(bits, text.size - at); bits && count < most; bits &= bits - 1)
            places[count++] = at + __builtin_ctzll(bits);
    }
    for (size_t at = 0; needle.size > 1 && count < most; at = places[count++] + needle.size) {
        const char *place = find((struct text){ text.data + at, text.size - at }, needle);
        if (!place)
            break;
        places[count] = place - text.data;
    }
    return count;
}

static size_t count_characters(struct text text)
{
    size_t count = text.size;

    for (size_t at = 0; at < text.size; at += SIMD_BYTES) {
        uint64_t continuing =
            first_bits(simd_bits8(bytes_at(text.data + at) < -64), text.size - at);
        if (continuing)
            count -= __builtin_popcountll(continuing);
    }
    return count;
}

/* The usual sizes take no branch on the size. A byte of the slack may make it say no. */
static ALWAYS_INLINE bool is_short_ascii(struct text text)
{
    const char *tail = text.data + MAX(text.size, MEMORY_SLACK) - MEMORY_SLACK;
    simd_i8 any = { 0 };

    for (size_t at = 0; at < MEMORY_SLACK; at += SIMD_BYTES)
        any |= bytes_at(text.data + at) | bytes_at(tail + at);
    return !simd_bits8(any) & (text.size <= (size_t)2 * MEMORY_SLACK);
}

static size_t count_each(const struct vector *texts, const uint32_t *rows, size_t count,
                         int32_t *restrict out)
{
    size_t most = 0;

    for (size_t i = 0; i < count; i++) {
        struct text text = vector_text(texts, rows[i]);
        size_t length = is_short_ascii(text) ? text.size : count_characters(text);
        out[rows[i]] = (int32_t)length;
        most = MAX(most, length);
    }
    return most;
}

static bool change_ascii_case(struct text text, bool upper, char *out)
{
    uint8_t first = upper ? 'a' : 'A';

    for (size_t at = 0; at < text.size; at += SIMD_BYTES) {
        simd_i8 bytes = bytes_at(text.data + at);
        if (first_bits(simd_bits8(bytes), text.size - at))
            return false;
        *(simd_i8 *)(out + at) = bytes ^ (((simd_u8)bytes - first < 26) & 0x20);
    }
    return true;
}

const struct text_kernels WITH_ISA(text_kernels) = { find, find_all, count_characters, count_each,
                                                     change_ascii_case };
