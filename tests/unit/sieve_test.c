#include "store/codec/packed_kernels.h"
#include "store/codec/sieve.h"
#include "store/vector/mask_kernels.h"
#include "tests/unit/support.h"

static struct budget budget;
static struct arena arena;
static struct error err;

static void set_up(void)
{
    budget_init(&budget, NULL, SIZE_MAX);
    arena_init(&arena, &budget);
}

static void tear_down(void)
{
    arena_fini(&arena);
}

/* Of the first `count` multiples of `stride`. Only a CPU that can test one gives it banks. */
static struct sieve sieve_of(uint32_t count, uint32_t stride)
{
    struct sieve sieve;

    ASSERT_OK(sieve_init(&sieve, count, isa_best(), &arena, &err), &err);
    ck_assert((sieve.banks != NULL) == isa_shuffles_bytes(isa_best()));
    for (uint32_t n = 0; sieve.banks && n < count; n++)
        sieve_add(&sieve, &(uint32_t){ n * stride }, &(uint32_t){ 0 }, 1);
    return sieve;
}

/* How many of the multiples from `first` to before `end` pass. */
static size_t count_passing(const struct sieve *sieve, uint32_t first, uint32_t end,
                            uint32_t stride)
{
    size_t passed = 0;

    for (; first < end; first += BATCH_ROWS) {
        size_t count = MIN(end - first, BATCH_ROWS);
        uint32_t hashes[BATCH_ROWS];
        uint64_t mask[MASK_WORDS];
        for (uint32_t i = 0; i < BATCH_ROWS; i++)
            hashes[i] = (first + i) * stride;
        mask_fill(mask, count);
        sieve_test(sieve, hashes, count, mask);
        passed += mask_count(isa_best(), mask);
    }
    return passed;
}

START_TEST(its_keys_pass_and_few_others_do)
{
    static const uint32_t strides[] = { 1, 10, 256, 1000, 4096, 4099 };
    enum { OTHERS = 50000 };

    for (uint32_t count = 1; count < 4400; count += 133) {
        struct sieve sieve = sieve_of(count, strides[_i]);
        if (!sieve.banks)
            continue;
        ck_assert_uint_eq(count_passing(&sieve, 0, count, strides[_i]), count);
        ck_assert_uint_lt(count_passing(&sieve, count, count + OTHERS, strides[_i]), OTHERS / 40);
    }
}

START_TEST(packed_numbers_fare_as_plain_ones)
{
    enum { EARLIER_ROWS = 5, FIRST_ROW = 3 * BATCH_ROWS };
    struct sieve sieve = sieve_of(8000, 3);
    uint32_t numbers[BATCH_ROWS], hashes[BATCH_ROWS], offset = 7001;
    uint64_t random = _i, expected[MASK_WORDS], mask[MASK_WORDS];
    void *words = arena_alloc(&arena, (size_t)_i * BATCH_ROWS / 8);

    for (size_t i = 0; i < BATCH_ROWS; i++) {
        numbers[i] = test_random(&random) >> (64 - _i) >> test_random(&random) % _i;
        hashes[i] = numbers[i] + offset;
    }
    for (size_t w = 0; w < MASK_WORDS; w++)
        expected[w] = mask[w] = w % 5 ? test_random(&random) : 0;
    packed_kernels_for(isa_best())->pack(numbers, _i, words);
    if (sieve.banks) {
        sieve_test(&sieve, hashes, BATCH_ROWS, expected);
        struct sieved list = { .count = EARLIER_ROWS };
        size_t at = EARLIER_ROWS;
        sieve_list_packed(&sieve, &(struct packed){ words, _i, words }, offset, mask, FIRST_ROW,
                          &list);
        sieved_settle(&list);
        ck_assert(mask_any(expected));
        MASK_FOR_EACH (row, expected) {
            ck_assert_uint_eq(list.rows[at], FIRST_ROW + row);
            ck_assert_uint_eq(list.hashes[at++], hashes[row]);
        }
        ck_assert_uint_eq(list.count, at);
    }
}

Suite *test_suite(void)
{
    TCase *cases = tcase_create("sieve");
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_add_loop_test(cases, its_keys_pass_and_few_others_do, 0, 6);
    tcase_add_loop_test(cases, packed_numbers_fare_as_plain_ones, 2, PACKED_MAX_WIDTH + 1);

    Suite *suite = suite_create("sieve");
    suite_add_tcase(suite, cases);
    return suite;
}
