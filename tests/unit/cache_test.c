/* cache_test.c: eviction keeps to the budget, spares what is pinned, and survives scans. */
#include "store/table/cache.h"
#include "tests/unit/store_support.h"

enum { ENTRY_BYTES = 8000, CAPACITY = 200, THREAD_COUNT = 4 };

static struct budget budget;
static struct cache cache;
static struct cache_slot slots[10 * CAPACITY];

static void set_up(void)
{
    budget_init(&budget, NULL, SIZE_MAX);
    cache_init(&cache, &budget);
    struct cache_entry *entry = cache_entry_create(&cache, ENTRY_BYTES);
    budget.limit_bytes = CAPACITY * budget.used_bytes;
    cache_entry_destroy(entry);
}

static void tear_down(void)
{
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        cache_forget(&cache, &slots[i]);
    ck_assert(cache.size_bytes == 0 && budget.used_bytes == 0);
    cache_fini(&cache);
}

/* Says whether it was a hit. */
static bool pin(size_t index)
{
    if (cache_pin(&slots[index]))
        return true;
    struct cache_entry *entry = cache_entry_create(&cache, ENTRY_BYTES);
    if (!entry)
        ck_abort_msg("nothing was evicted");
    cache_fill(&cache, &slots[index], entry, (union cache_value){ .page.data = entry->bytes });
    return false;
}

static size_t scan(size_t first, size_t count)
{
    size_t hits = 0;
    for (size_t i = first; i < first + count; i++) {
        hits += pin(i);
        cache_unpin(&slots[i]);
    }
    return hits;
}

START_TEST(a_scan_a_little_too_large_mostly_hits)
{
    size_t length = CAPACITY * 11 / 10;
    for (int pass = 0; pass < 30; pass++) {
        size_t hits = scan(0, length);
        if (pass > 0)
            ck_assert_uint_gt(hits, length / 2);
    }
}
END_TEST

START_TEST(hot_entries_outlast_a_long_scan)
{
    enum { HOT = 20 };
    scan(0, HOT);
    for (size_t first = HOT; first < COUNT_OF(slots); first += 10) {
        ck_assert_uint_eq(scan(0, HOT), HOT);
        scan(first, 10);
    }
}
END_TEST

START_TEST(new_work_displaces_old)
{
    for (int pass = 0; pass < 3; pass++)
        scan(0, CAPACITY);
    for (int pass = 0; pass < 10; pass++)
        scan(CAPACITY, CAPACITY / 2);
    ck_assert_uint_gt(scan(CAPACITY, CAPACITY / 2), CAPACITY / 2 * 9 / 10);
}
END_TEST

START_TEST(spent_entries_go_first)
{
    enum { KEPT = CAPACITY - 10 };
    scan(0, KEPT);
    for (size_t i = KEPT; i < COUNT_OF(slots); i++) {
        pin(i);
        cache_spend(&cache, &slots[i]);
        cache_unpin(&slots[i]);
    }
    ck_assert_uint_eq(scan(0, KEPT), KEPT);
}
END_TEST

START_TEST(pinned_entries_stay)
{
    for (size_t i = 0; i < CAPACITY; i++)
        pin(i);
    ck_assert_ptr_null(cache_entry_create(&cache, ENTRY_BYTES));

    cache_unpin(&slots[0]);
    ck_assert_uint_eq(scan(CAPACITY, 50), 0);
    ck_assert_uint_eq(scan(1, CAPACITY - 1), CAPACITY - 1);
    for (size_t i = 1; i < CAPACITY; i++)
        cache_unpin(&slots[i]);
}
END_TEST

START_TEST(the_first_of_two_fills_wins)
{
    ck_assert(!cache_pin(&slots[0]));
    ck_assert(!pin(0));
    const void *first = slots[0].value.page.data;
    size_t used_bytes = budget.used_bytes;

    struct cache_entry *late = cache_entry_create(&cache, ENTRY_BYTES);
    cache_fill(&cache, &slots[0], late, (union cache_value){ .page.data = late->bytes });
    ck_assert(slots[0].value.page.data == first && budget.used_bytes == used_bytes);
    cache_unpin(&slots[0]);
    cache_unpin(&slots[0]);
}
END_TEST

struct race {
    struct test_store db;
    struct sample *sample;
};

static void *read_repeatedly(void *context)
{
    struct race *race = context;
    for (int pass = 0; pass < 3; pass++)
        assert_table(race->db.store, "t", race->sample);
    return NULL;
}

START_TEST(threads_read_a_table_larger_than_memory)
{
    enum { LIMIT_BYTES = 12 * PAGE_TARGET_BYTES };
    struct error err;
    size_t lengths[] = { CHUNK_MAX_ROWS, CHUNK_MAX_ROWS, CHUNK_MAX_ROWS, CHUNK_MAX_ROWS,
                         CHUNK_MAX_ROWS, CHUNK_MAX_ROWS, CHUNK_MAX_ROWS, 0 };
    struct race race = { .sample = sample_create(7, 4, lengths) };
    test_store_init(&race.db);
    test_store_open(&race.db);
    ASSERT_OK(sample_commit(race.sample, race.db.store, "t", NULL, &err), &err);
    assert_table(race.db.store, "t", race.sample);
    ck_assert_uint_gt(store_cache_bytes(race.db.store), LIMIT_BYTES * 3 / 2);

    test_store_open(&race.db);
    race.db.budget.limit_bytes = LIMIT_BYTES;
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, read_repeatedly, &race), 0);
    ASSERT_OK(sample_commit(race.sample, race.db.store, "t", NULL, &err), &err);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);

    ck_assert_uint_le(store_cache_bytes(race.db.store), LIMIT_BYTES);
    ck_assert_uint_eq(test_store_segment_files(&race.db), 1);
    test_store_fini(&race.db);
    sample_destroy(race.sample);
}
END_TEST

Suite *test_suite(void)
{
    TCase *policy = tcase_create("policy");
    tcase_set_timeout(policy, 120);
    tcase_add_checked_fixture(policy, set_up, tear_down);
    tcase_add_test(policy, a_scan_a_little_too_large_mostly_hits);
    tcase_add_test(policy, hot_entries_outlast_a_long_scan);
    tcase_add_test(policy, new_work_displaces_old);
    tcase_add_test(policy, spent_entries_go_first);
    tcase_add_test(policy, pinned_entries_stay);
    tcase_add_test(policy, the_first_of_two_fills_wins);

    TCase *threads = tcase_create("threads");
    tcase_set_timeout(threads, 120);
    tcase_add_test(threads, threads_read_a_table_larger_than_memory);

    Suite *suite = suite_create("cache");
    suite_add_tcase(suite, policy);
    suite_add_tcase(suite, threads);
    return suite;
}
