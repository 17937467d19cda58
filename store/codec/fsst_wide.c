#include "store/codec/fsst_wide.h"

bool fsst_planes_init(struct fsst_planes *planes, const struct fsst_table *table)
{
    bool has_zero = false;

    for (size_t code = 0; code < 256; code++) {
        size_t size = planes->sizes[code] = code == FSST_ESCAPE ? 0 : table->sizes[code];
        for (size_t at = 0; at < FSST_SYMBOL_BYTES; at++) {
            planes->bytes[at][code] = at < size ? table->symbols[code] >> 8 * at : 0;
            has_zero |= at < size && !planes->bytes[at][code];
        }
    }
    return !has_zero;
}

#ifdef __x86_64__

#include <immintrin.h>

enum { AHEAD_BYTES = 3 << 10 };

typedef uint8_t bytes __attribute__((vector_size(64)));
typedef uint16_t halves __attribute__((vector_size(64)));

/* Up to 64 codes. An escaped byte stands apart, and like a place past the end has FSST_ESCAPE for
 * its code, whose symbol is empty. */
struct stretch {
    __m512i codes, literals;
    uint64_t is_literal;
    uint64_t ends_in_escape; /* 0 or 1 */
    uint64_t is_odd;         /* gathers the literals that cannot be taken */
};

static ALWAYS_INLINE SHUFFLES_BYTES void read_stretch(struct stretch *s, struct fsst_codes codes,
                                                      size_t at)
{
    const __m512i escape = _mm512_set1_epi8((char)FSST_ESCAPE);
    uint64_t present = _bzhi_u64(UINT64_MAX, MIN(codes.size - at, 64));
    __m512i stored = _mm512_mask_loadu_epi8(escape, present, codes.data + at);
    uint64_t escapes = _mm512_cmpeq_epi8_mask(stored, escape) & present;

    prefetch_line(codes.data + at + AHEAD_BYTES);
    s->is_literal = escapes << 1 | s->ends_in_escape;
    s->ends_in_escape = escapes >> 63;
    s->is_odd |= s->is_literal & (escapes | _mm512_testn_epi8_mask(stored, stored));
    s->literals = _mm512_maskz_mov_epi8(s->is_literal, stored);
    s->codes = _mm512_mask_mov_epi8(stored, s->is_literal, escape);
}

static ALWAYS_INLINE SHUFFLES_BYTES __m512i look_up(const uint8_t *plane, __m512i codes)
{
    const __m512i *quarters = (const __m512i *)plane;
    __mmask64 is_high = _mm512_movepi8_mask(codes);

    codes = _mm512_mask2_permutex2var_epi8(quarters[0], codes, ~is_high, quarters[1]);
    return _mm512_mask2_permutex2var_epi8(quarters[2], codes, is_high, quarters[3]);
}

static ALWAYS_INLINE SHUFFLES_BYTES __m512i sizes_of(const struct fsst_planes *planes,
                                                     const struct stretch *s)
{
    return _mm512_mask_set1_epi8(look_up(planes->sizes, s->codes), s->is_literal, 1);
}

static ALWAYS_INLINE SHUFFLES_BYTES __m512i sum_eights(__m512i sizes)
{
    return _mm512_sad_epu8(sizes, _mm512_setzero_si512());
}

SHUFFLES_BYTES bool fsst_wide_size(const struct fsst_planes *planes, struct fsst_codes codes,
                                   size_t *out)
{
    struct stretch s = { 0 };
    __m512i sums = _mm512_setzero_si512();

    for (size_t at = 0; at < codes.size; at += 64) {
        read_stretch(&s, codes, at);
        sums += sum_eights(sizes_of(planes, &s));
    }
    *out = _mm512_reduce_add_epi64(sums);
    return !s.is_odd;
}

/* Each byte of a product is the sum of the sizes before it in its word. */
static ALWAYS_INLINE SHUFFLES_BYTES void note_starts(__m512i sizes, size_t first, uint16_t *starts)
{
    const __m512i zero = _mm512_setzero_si512();
    __m512i within = _mm512_mullo_epi64(sizes, _mm512_set1_epi64(0x0101010101010100));
    __m512i sums = sum_eights(sizes), before = _mm512_alignr_epi64(sums, zero, 7);

    before += _mm512_alignr_epi64(before, zero, 7);
    before += _mm512_alignr_epi64(before, zero, 6);
    before += _mm512_alignr_epi64(before, zero, 4);
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        halves word_of = { 0 };
#pragma GCC unroll 32
        for (int i = 0; i < 32; i++)
            word_of[i] = (32 * half + i) / 8 * 4;
        __m256i own = half ? _mm512_extracti64x4_epi64(within, 1) : _mm512_castsi512_si256(within);
        halves found = (halves)_mm512_permutexvar_epi16((__m512i)word_of, before) +
                       (halves)_mm512_cvtepu8_epi16(own) + (uint16_t)first;
        _mm512_storeu_si512(starts + 32 * half, (__m512i)found);
    }
}

/* From eight planes of 64 codes to eight registers of whole symbols. Register r gets the codes
 * 2r and 2r + 1 of each quarter. */
static ALWAYS_INLINE SHUFFLES_BYTES void transpose(__m512i *r)
{
    __m512i pairs[8], fours[8];

#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        pairs[i] = _mm512_unpacklo_epi8(r[2 * i], r[2 * i + 1]);
        pairs[4 + i] = _mm512_unpackhi_epi8(r[2 * i], r[2 * i + 1]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        int to = i / 2 * 4 + i % 2;
        fours[to] = _mm512_unpacklo_epi16(pairs[2 * i], pairs[2 * i + 1]);
        fours[to + 2] = _mm512_unpackhi_epi16(pairs[2 * i], pairs[2 * i + 1]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        r[2 * i] = _mm512_unpacklo_epi32(fours[2 * i], fours[2 * i + 1]);
        r[2 * i + 1] = _mm512_unpackhi_epi32(fours[2 * i], fours[2 * i + 1]);
    }
}

/* Puts codes where transpose() will take them from in order. */
static ALWAYS_INLINE SHUFFLES_BYTES __m512i deal(__m512i codes)
{
    bytes from = { 0 };

#pragma GCC unroll 64
    for (int i = 0; i < 64; i++)
        from[i] = i % 16 / 2 * 8 + i / 16 * 2 + i % 2;
    return _mm512_permutexvar_epi8((__m512i)from, codes);
}

SHUFFLES_BYTES bool fsst_wide_decode(const struct fsst_planes *planes, struct fsst_codes codes,
                                     char *out, uint16_t *starts)
{
    struct stretch s = { 0 };
    size_t size = 0;

    for (size_t at = 0; at < codes.size; at += 64) {
        __m512i symbols[FSST_SYMBOL_BYTES];
        read_stretch(&s, codes, at);
        if (s.is_odd)
            return false;
        note_starts(sizes_of(planes, &s), size, starts + at);
#pragma GCC unroll 8
        for (int i = 0; i < FSST_SYMBOL_BYTES; i++)
            symbols[i] = look_up(planes->bytes[i], deal(s.codes));
        symbols[0] |= deal(s.literals);
        transpose(symbols);
#pragma GCC unroll 8
        for (int i = 0; i < FSST_SYMBOL_BYTES; i++) {
            __mmask64 used = _mm512_test_epi8_mask(symbols[i], symbols[i]);
            _mm512_storeu_si512(out + size,
                                _mm512_mask_compress_epi8(symbols[i], used, symbols[i]));
            size += __builtin_popcountll(used);
        }
    }
    starts[codes.size] = size;
    return true;
}

#else

bool fsst_wide_size(const struct fsst_planes *planes, struct fsst_codes codes, size_t *out)
{
    (void)planes, (void)codes, (void)out;
    return false;
}

bool fsst_wide_decode(const struct fsst_planes *planes, struct fsst_codes codes, char *out,
                      uint16_t *starts)
{
    (void)planes, (void)codes, (void)out, (void)starts;
    return false;
}

#endif
