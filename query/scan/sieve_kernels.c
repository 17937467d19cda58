#include "query/scan/sieve_kernels.h"

#include "store/base/simd.h"

#define MIXING_FACTOR 0x2c1b3c6d

/* Where the parts of a key lie, in the two halves of its mixed hash. These serve numbers and
 * registers alike, and leave junk above an entry's number. */
#define BANK_OF(high, bank_bits) ((high) >> 1 >> (15 - (bank_bits)))
#define BIT_OF(high) ((high) >> 9 & 15)
#define ENTRIES_OF(low, high) (high) >> 3, (low) >> 10, ((low) >> 4) + ((high) >> 1), (low) + (high)

static void add(struct sieve sieve, const uint32_t *hashes, const uint32_t *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t mixed = hashes[rows[i]] * MIXING_FACTOR, low = mixed & 0xffff, high = mixed >> 16;
        uint32_t entries[SIEVE_TABLES] = { ENTRIES_OF(low, high) };
        for (int table = 0; table < SIEVE_TABLES; table++)
            sieve.banks[BANK_OF(high, sieve.bank_bits)][table]
                       [entries[table] % SIEVE_TABLE_ENTRIES] |= 1 << BIT_OF(high);
    }
}

enum { WORD_REGISTERS = 64 / SIMD_LANES16 };

struct keys {
    simd_u16 entries[SIEVE_TABLES], banks, bits;
};

static ALWAYS_INLINE struct keys split(const simd_u32 *hashes, unsigned bank_bits)
{
    simd_u32 first = hashes[0] * MIXING_FACTOR, second = hashes[1] * MIXING_FACTOR;
    simd_u16 low = simd_halves(first, second, false), high = simd_halves(first, second, true);

    return (struct keys){ { ENTRIES_OF(low, high) },
                          BANK_OF(high, bank_bits),
                          ((simd_u16){ 0 } + 1) << BIT_OF(high) };
}

/* Loading a table takes as long as two shuffles, so it serves all the registers of a word. */
static ALWAYS_INLINE uint64_t test_word(struct sieve sieve, const uint32_t *hashes)
{
    struct keys keys[WORD_REGISTERS];
    uint64_t passed = 0;
    int bank_count = 1 << sieve.bank_bits;

#pragma GCC unroll 2
    for (int i = 0; i < WORD_REGISTERS; i++)
        keys[i] = split((const simd_u32 *)hashes + 2 * i, sieve.bank_bits);
#pragma GCC unroll 8
    for (int bank = 0; bank < bank_count; bank++) {
#pragma GCC unroll 4
        for (int table = 0; table < SIEVE_TABLES; table++) {
            struct simd_table16 held = simd_load_table16(sieve.banks[bank][table]);
#pragma GCC unroll 2
            for (struct keys *k = keys; k < keys + WORD_REGISTERS; k++)
                k->entries[table] = simd_look_up16(held, k->entries[table], k->banks, bank);
        }
    }
#pragma GCC unroll 2
    for (int i = 0; i < WORD_REGISTERS; i++) {
        const simd_u16 *found = keys[i].entries;
        passed |= simd_meet16(found[0] & found[1] & found[2], found[3] & keys[i].bits)
                  << i * SIMD_LANES16;
    }
    return passed;
}

static ALWAYS_INLINE void test_banks(struct sieve sieve, unsigned bank_bits, const uint32_t *hashes,
                                     uint64_t *mask)
{
    sieve.bank_bits = bank_bits;
    for (size_t w = 0; w < MASK_WORDS; w++)
        if (mask[w])
            mask[w] &= test_word(sieve, hashes + 64 * w);
}

static void test(struct sieve sieve, const uint32_t *hashes, uint64_t *mask)
{
    if (sieve.bank_bits == 0)
        test_banks(sieve, 0, hashes, mask);
    else if (sieve.bank_bits == 1)
        test_banks(sieve, 1, hashes, mask);
    else if (sieve.bank_bits == 2)
        test_banks(sieve, 2, hashes, mask);
    else
        test_banks(sieve, SIEVE_MAX_BANK_BITS, hashes, mask);
}

const struct sieve_kernels WITH_ISA(sieve_kernels) = { SIMD_BYTES == 64, add, test };
