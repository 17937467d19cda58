#include "store/codec/sieve.h"

#include "store/codec/packed_kernels.h"

/* It passes about 0.4% of other keys at the first figure, and 3% at the second. */
enum { KEYS_PER_BANK = 270, MAX_KEYS_PER_BANK = 500, MAX_BANKS = 16 };

#define MIXING_FACTOR 0x2c1b3c6d

/* A key's entries, from the upper three bytes of its mixed hash, lowest first. The highest also
 * chooses the bank and the bit. The lowest is poor for keys with a common stride, so it never
 * stands alone. This serves numbers and registers alike, and leaves junk above an entry's number.
 */
enum { HASH_BYTES = 3 };
#define ENTRIES_OF(b) (b)[1], (b)[0] + (b)[2], (b)[0] + (b)[2] + (b)[1], (b)[0] - (b)[1]

/* How many values of the highest byte each bank has; the last may have fewer. */
static unsigned bank_width(const struct sieve *sieve)
{
    return divide_up(256, sieve->bank_count);
}

int sieve_init(struct sieve *sieve, size_t key_count, enum isa isa, struct arena *arena,
               struct error *err)
{
    *sieve = (struct sieve){ 0 };
    if (key_count > (size_t)MAX_KEYS_PER_BANK * MAX_BANKS || !isa_shuffles_bytes(isa))
        return 0;
    sieve->bank_count = MIN(key_count / KEYS_PER_BANK + 1, MAX_BANKS);
    sieve->banks = (void *)ARENA_NEW(arena, char, sizeof *sieve->banks * sieve->bank_count);
    return sieve->banks ? 0 : error_memory(err);
}

void sieve_add(const struct sieve *sieve, const uint32_t *hashes, const uint32_t *rows,
               size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t mixed = hashes[rows[i]] * MIXING_FACTOR;
        uint8_t parts[HASH_BYTES] = { mixed >> 8, mixed >> 16, mixed >> 24 };
        uint8_t entries[SIEVE_TABLES] = { ENTRIES_OF(parts) };
        unsigned bank = parts[2] / bank_width(sieve);
        for (int table = 0; table < SIEVE_TABLES; table++)
            sieve->banks[bank][table][entries[table] % SIEVE_TABLE_ENTRIES] |= 1 << parts[2] % 8;
    }
}

#ifdef __x86_64__

#include <immintrin.h>

/* Loading a table takes as long as two shuffles, so it serves several words of rows. */
enum { WORDS_AT_ONCE = 4 };

typedef uint8_t bytes __attribute__((vector_size(64)));
typedef uint32_t words __attribute__((vector_size(64), aligned(4), may_alias));

struct keys {
    bytes entries[SIEVE_TABLES];
    bytes place; /* the highest byte, less the first of the bank in hand */
    bytes bits;
};

/* Goes through an array of hashes, or packed numbers of any width, PACKED_LANES at a step. */
struct cursor {
    bool is_array;
    struct packed numbers;
    uint32_t offset;
    size_t bit;
    words shift; /* that bit, in every lane */
};

static ALWAYS_INLINE SHUFFLES_BYTES words next_hashes(struct cursor *c)
{
    const words *lines = c->numbers.words;
    if (c->is_array)
        return lines[(c->bit += 32) / 32 - 1];

    uint32_t width = c->numbers.width;
    words bits = (words)_mm512_shrdv_epi32(
        (__m512i)lines[c->bit / 32], (__m512i)lines[(c->bit + width - 1) / 32], (__m512i)c->shift);

    prefetch_line((const words *)c->numbers.ahead + c->bit / 32);
    c->bit += width;
    c->shift += width;
    __asm__("" : "+r"(c->bit), "+v"(c->shift)); /* or GCC works each step out from the first */
    return (bits & UINT32_MAX >> (32 - width)) + c->offset;
}

/* A shuffle reads two registers. The first leaves the places that the second is to read. */
static ALWAYS_INLINE SHUFFLES_BYTES bytes byte_of_each(const __m512i *four, int byte)
{
    const __mmask64 first_half = UINT32_MAX;
    bytes places;

#pragma GCC unroll 64
    for (int i = 0; i < 64; i++)
        places[i] = 4 * (i % 32) + byte;
    __m512i half = _mm512_mask2_permutex2var_epi8(four[0], (__m512i)places, first_half, four[1]);
    return (bytes)_mm512_mask2_permutex2var_epi8(four[2], half, ~first_half, four[3]);
}

static ALWAYS_INLINE SHUFFLES_BYTES struct keys split(struct cursor *cursor)
{
    __m512i mixed[4], each_bit = _mm512_set1_epi64((int64_t)0x8040201008040201);
    bytes parts[HASH_BYTES];

#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        mixed[i] = (__m512i)(next_hashes(cursor) * MIXING_FACTOR);
#pragma GCC unroll 4
    for (int part = 0; part < HASH_BYTES; part++)
        parts[part] = byte_of_each(mixed, 4 - HASH_BYTES + part);
    return (struct keys){ { ENTRIES_OF(parts) },
                          parts[2],
                          (bytes)_mm512_permutexvar_epi8((__m512i)parts[2], each_bit) };
}

/* For the keys of this bank, turns the numbers of their entries into the entries. */
static ALWAYS_INLINE SHUFFLES_BYTES void look_up(const __m512i *bank, unsigned width,
                                                 struct keys *keys)
{
    __m512i last_place = _mm512_set1_epi8((char)(width - 1));
    __mmask64 inside[WORDS_AT_ONCE];

#pragma GCC unroll 4
    for (int i = 0; i < WORDS_AT_ONCE; i++) {
        inside[i] = _mm512_cmple_epu8_mask((__m512i)keys[i].place, last_place);
        keys[i].place += ~(bytes)last_place;
    }
#pragma GCC unroll 4
    for (size_t table = 0; table < SIEVE_TABLES; table++) {
        __m512i low = _mm512_loadu_si512(bank + 2 * table);
        __m512i high = _mm512_loadu_si512(bank + 2 * table + 1);
        __asm__("" : "+v"(low), "+v"(high)); /* or GCC loads them again for each use */
#pragma GCC unroll 4
        for (int i = 0; i < WORDS_AT_ONCE; i++)
            keys[i].entries[table] = (bytes)_mm512_mask2_permutex2var_epi8(
                low, (__m512i)keys[i].entries[table], inside[i], high);
    }
}

static ALWAYS_INLINE SHUFFLES_BYTES void test_rows(const struct sieve *sieve, struct cursor cursor,
                                                   size_t row_count, uint64_t *mask)
{
    unsigned width = bank_width(sieve);

    for (size_t w = 0; w < mask_words(row_count); w += WORDS_AT_ONCE) {
        struct keys keys[WORDS_AT_ONCE];
#pragma GCC unroll 4
        for (size_t i = 0; i < WORDS_AT_ONCE; i++)
            keys[i] = split(&cursor);
        for (unsigned bank = 0; bank < sieve->bank_count; bank++)
            look_up((const __m512i *)sieve->banks[bank], MIN(width, 256 - bank * width), keys);
#pragma GCC unroll 4
        for (size_t i = 0; i < WORDS_AT_ONCE; i++) {
            const bytes *found = keys[i].entries;
            mask[w + i] &= _mm512_test_epi8_mask((__m512i)(found[0] & found[1] & found[2]),
                                                 (__m512i)(found[3] & keys[i].bits));
        }
    }
}

SHUFFLES_BYTES void sieve_test(const struct sieve *sieve, const uint32_t *hashes, size_t row_count,
                               uint64_t *mask)
{
    uint32_t padded[BATCH_ROWS];

    if (mask_words(row_count) % WORDS_AT_ONCE)
        hashes = memcpy(padded, hashes, row_count * sizeof *hashes);
    test_rows(sieve, (struct cursor){ true, { hashes } }, row_count, mask);
}

/* A bit for each word of the mask that has a row. */
static ALWAYS_INLINE SHUFFLES_BYTES unsigned words_in_use(const uint64_t *mask)
{
    __m512i low = _mm512_loadu_si512(mask), high = _mm512_loadu_si512(mask + MASK_WORDS / 2);

    return _mm512_kunpackb(_mm512_test_epi64_mask(high, high), _mm512_test_epi64_mask(low, low));
}

/* The numbers are still in the nearest cache. */
SHUFFLES_BYTES void sieved_settle(struct sieved *list)
{
    uint64_t used = 0, *masks = list->masks;
    size_t count = list->count;

    for (size_t i = 0; i < list->pending_count; i++)
        used |= (uint64_t)words_in_use(masks + i * MASK_WORDS) << i * MASK_WORDS;
    for (; used; count++) {
        unsigned w = __builtin_ctzll(used), row = w % MASK_WORDS * 64 + __builtin_ctzll(masks[w]);
        const struct sieved_block *block = &list->pending[w / MASK_WORDS];
        masks[w] &= masks[w] - 1;
        used ^= (uint64_t)!masks[w] << w;
        list->rows[count] = block->first_row + row;
        list->hashes[count] = place_read(place_of(block->words, block->width, row)) + block->offset;
    }
    list->count = count;
    list->pending_count = 0;
}

SHUFFLES_BYTES void sieve_list_packed(const struct sieve *sieve, const struct packed *numbers,
                                      uint32_t offset, const uint64_t *mask, uint32_t first_row,
                                      struct sieved *out)
{
    uint64_t *left = out->masks + out->pending_count * MASK_WORDS;

    out->pending[out->pending_count++] =
        (struct sieved_block){ numbers->words, numbers->width, offset, first_row };
    mask_copy(left, mask);
    test_rows(sieve, (struct cursor){ false, *numbers, offset }, BATCH_ROWS, left);
    if (out->pending_count == SIEVED_PENDING_BLOCKS)
        sieved_settle(out);
}

#else

/* No sieve has banks, so none is tested. */
void sieve_test(const struct sieve *sieve, const uint32_t *hashes, size_t row_count, uint64_t *mask)
{
    (void)sieve, (void)hashes, (void)row_count, (void)mask;
}

void sieve_list_packed(const struct sieve *sieve, const struct packed *numbers, uint32_t offset,
                       const uint64_t *mask, uint32_t first_row, struct sieved *out)
{
    (void)sieve, (void)numbers, (void)offset, (void)mask, (void)first_row, (void)out;
}

void sieved_settle(struct sieved *list)
{
    (void)list;
}

#endif
