/* sieve.h: a Bloom filter of few keys that is tested in registers, 64 keys at a time.
 *
 * A key's hash chooses a bank and one of 8 bits. It sets that bit in one entry of each of the
 * bank's tables. A table fills two registers, so a look-up is one shuffle of bytes for each bank.
 */
#pragma once

#include "store/base/arena.h"
#include "store/base/error.h"
#include "store/base/isa.h"
#include "store/vector/mask.h"

enum { SIEVE_TABLES = 4, SIEVE_TABLE_ENTRIES = 128 };

struct sieve {
    uint8_t (*banks)[SIEVE_TABLES][SIEVE_TABLE_ENTRIES];
    unsigned bank_count;
};

/* Leaves it without banks if the keys are too many, or the CPU cannot shuffle bytes. */
int sieve_init(struct sieve *sieve, size_t key_count, enum isa isa, struct arena *arena,
               struct error *err) MUST_CHECK;
void sieve_add(const struct sieve *sieve, const uint32_t *hashes, const uint32_t *rows,
               size_t count);

/* Clears the rows of a batch that fail. The hashes are readable in whole words of 64 rows. */
void sieve_test(const struct sieve *sieve, const uint32_t *hashes, size_t row_count,
                uint64_t *mask);

enum { SIEVED_PENDING_BLOCKS = 4, SIEVED_ROOM = (SIEVED_PENDING_BLOCKS + 1) * BATCH_ROWS };

/* Rows that have passed a sieve, each with its hash. Zero both counts to begin. */
struct sieved {
    size_t count, pending_count;
    uint32_t rows[SIEVED_ROOM], hashes[SIEVED_ROOM];
    /* Blocks whose rows are not listed yet. A loop for each would be mispredicted each time. */
    struct sieved_block {
        const void *words;
        uint32_t width, offset, first_row;
    } pending[SIEVED_PENDING_BLOCKS];
    uint64_t masks[SIEVED_PENDING_BLOCKS * MASK_WORDS];
};

/* Adds the rows of `mask` that pass, numbered from `first_row`, to a list of at most BATCH_ROWS. A
 * row's hash is its number plus `offset`. The width is not 0. */
struct packed;
void sieve_list_packed(const struct sieve *sieve, const struct packed *numbers, uint32_t offset,
                       const uint64_t *mask, uint32_t first_row, struct sieved *out);
/* Lists the rows that are pending. */
void sieved_settle(struct sieved *list);
