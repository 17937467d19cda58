/* sieve_kernels.h: a Bloom filter of few keys that is tested in registers, 32 keys at a time.
 *
 * A key's hash chooses a bank and one of 16 bits. It sets that bit in one entry of each of the
 * bank's tables. A table fills two registers, so a look-up is one shuffle for each bank.
 */
#pragma once

#include "store/base/isa.h"
#include "store/vector/mask.h"

enum { SIEVE_TABLES = 4, SIEVE_TABLE_ENTRIES = 64, SIEVE_MAX_BANK_BITS = 3 };

struct sieve {
    uint16_t (*banks)[SIEVE_TABLES][SIEVE_TABLE_ENTRIES];
    unsigned bank_bits; /* log2 of their number */
};

struct sieve_kernels {
    bool are_fast; /* otherwise a filter in memory is the better */
    void (*add)(struct sieve sieve, const uint32_t *hashes, const uint32_t *rows, size_t count);
    /* Clears the rows that fail. It works in whole words of 64 rows. */
    void (*test)(struct sieve sieve, const uint32_t *hashes, uint64_t *mask);
};

DECLARE_KERNELS(sieve_kernels);
