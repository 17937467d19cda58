/* store_fault_test.c: whatever fails, and whenever the power does, every commit that was reported
 * is there, and no part of any other. */
#include <stdlib.h>

#include "tests/unit/store_script.h"
#include "tests/unit/store_support.h"

static struct error err;

/* Before each step and after the last: what the store shows, and what a restart would. They differ
 * while there is a stage. */
static uint64_t shown[SCRIPT_STEPS + 1], recovered[SCRIPT_STEPS + 1];
static size_t step;
static uint64_t seed = 1;

static uint64_t digest(struct site *site)
{
    uint64_t value;
    if (site_digest(site, &value, &err))
        ck_abort_msg("step %zu: %s", step, err.message);
    return value;
}

/* Takes over the disk. */
static uint64_t digest_on_restart(struct disk *disk, void (*before_call)(struct disk *disk))
{
    struct site site;
    site_init(&site, disk);
    disk->before_call = before_call;
    if (site_open(&site, false, &err))
        ck_abort_msg("restarting in step %zu: %s", step, err.message);
    disk->before_call = NULL;
    uint64_t value = digest(&site);

    /* What a restart has shown is durable. */
    if (before_call && digest_on_restart(disk_after(disk, CUT_DROPPED, 0), NULL) != value)
        ck_abort_msg("a restart in step %zu showed what was then lost", step);
    site_fini(&site);
    return value;
}

static void start(struct site *site, size_t step_count)
{
    site_init(site, disk_create());
    ASSERT_OK(site_open(site, false, &err), &err);
    for (step = 0; step < step_count; step++)
        if (script_step(site, step, &err))
            ck_abort_msg("step %zu: %s", step, err.message);
}

static void learn_states(void)
{
    struct site site;
    start(&site, 0);
    for (; step < SCRIPT_STEPS; step++) {
        ASSERT_OK(script_step(&site, step, &err), &err);
        shown[step + 1] = digest(&site);
        recovered[step + 1] = digest_on_restart(disk_after(site.disk, CUT_DROPPED, 0), NULL);
        ck_assert((shown[step + 1] == recovered[step + 1]) == (step != 23));
        ck_assert((recovered[step + 1] == recovered[step]) == (step == 14));
    }
    site_fini(&site);
}

static void assert_either(uint64_t found)
{
    if (found != recovered[step] && found != recovered[step + 1])
        ck_abort_msg("a restart in step %zu found neither the old state nor the new", step);
}

static void cut_recovery(struct disk *disk)
{
    assert_either(digest_on_restart(disk_after(disk, CUT_TORN, seed++), NULL));
}

static void cut_everything(struct disk *disk)
{
    assert_either(digest_on_restart(disk_after(disk, CUT_DROPPED, 0), NULL));
    for (int i = 0; i < 3; i++)
        cut_recovery(disk);
    assert_either(digest_on_restart(disk_after(disk, CUT_PROCESS, 0), cut_recovery));
}

START_TEST(the_power_fails_at_each_call)
{
    struct site site;
    site_init(&site, disk_create());
    site.disk->before_call = cut_everything;
    step = 0;
    ASSERT_OK(site_open(&site, false, &err), &err);
    for (; step < SCRIPT_STEPS; step++)
        ASSERT_OK(script_step(&site, step, &err), &err);
    step--;
    site_fini(&site);
    ck_assert_uint_gt(seed, 1000);
}
END_TEST

/* After a failed step: nothing shows, and trying again works. */
static void assert_undone(struct site *site, bool may_be_either)
{
    uint64_t found = digest_on_restart(disk_after(site->disk, CUT_TORN, seed++), NULL);
    if (digest(site) != shown[step] || (found != recovered[step] && !may_be_either))
        ck_abort_msg("step %zu failed, but has left a trace", step);
    assert_either(found);
}

static void assert_done(struct site *site)
{
    if (digest(site) != shown[step + 1] ||
        digest_on_restart(disk_after(site->disk, CUT_TORN, seed++), NULL) != recovered[step + 1])
        ck_abort_msg("step %zu succeeded, but is not there", step);
}

START_TEST(each_call_fails_in_turn)
{
    size_t failure_count = 0;
    for (size_t failing = 0; failing < SCRIPT_STEPS; failing++) {
        int rc = -ENOSPC;
        for (long call = 0; rc; call++) {
            struct site site;
            start(&site, failing);
            site.disk->fault = _i;
            site.disk->calls_left = call;
            rc = script_step(&site, step, &err);
            ck_assert_int_eq(rc, site.disk->calls_left < 0 ? -ENOSPC : 0);
            site.disk->calls_left = LONG_MAX;
            if (rc) {
                failure_count++;
                assert_undone(&site, _i == FAULT_FOR_GOOD);
                ASSERT_OK(script_step(&site, step, &err), &err);
            }
            assert_done(&site);
            site_fini(&site);
        }
    }
    ck_assert_uint_gt(failure_count, 100);
}
END_TEST

START_TEST(each_call_of_recovery_fails_in_turn)
{
    struct site crashed, site;
    start(&crashed, 24);
    bool failed = true;
    for (long call = 0; failed; call++) {
        site_init(&site, disk_after(crashed.disk, CUT_PROCESS, 0));
        site.disk->fault = _i;
        site.disk->calls_left = call;
        int rc = site_open(&site, false, &err);
        failed = site.disk->calls_left < 0;
        ck_assert(rc ? rc == -ENOSPC && failed : digest(&site) == recovered[step]);
        site_close(&site);
        ck_assert(digest_on_restart(disk_after(site.disk, CUT_TORN, seed++), NULL) ==
                  recovered[step]);
        site_fini(&site);
    }
    site_fini(&crashed);
}
END_TEST

START_TEST(memory_runs_out_at_each_step)
{
    struct site site;
    for (start(&site, 0); step < SCRIPT_STEPS; step++) {
        for (size_t room = 0;; room += 200 + room / 16) {
            site.budget.reclaim(site.budget.reclaim_context, SIZE_MAX);
            site.budget.limit_bytes = site.budget.used_bytes + room;
            int rc = script_step(&site, step, &err);
            site.budget.limit_bytes = SIZE_MAX;
            if (!rc)
                break;
            ck_assert_msg(rc == -ENOMEM, "step %zu: %s", step, err.message);
            ck_assert(digest(&site) == shown[step]);
        }
        assert_done(&site);
    }

    struct site restarted;
    site_init(&restarted, disk_after(site.disk, CUT_PROCESS, 0));
    for (restarted.budget.limit_bytes = 0; site_open(&restarted, false, &err);) {
        ck_assert(err.code == -ENOMEM && restarted.budget.used_bytes == 0);
        restarted.budget.limit_bytes += 500;
    }
    restarted.budget.limit_bytes = SIZE_MAX;
    ck_assert(digest(&restarted) == recovered[SCRIPT_STEPS]);
    site_fini(&restarted);
    site_fini(&site);
}
END_TEST

START_TEST(a_failed_sync_is_final)
{
    struct site site;
    struct sample *sample = sample_create(2, 2, (size_t[]){ 60, 0 });
    struct segment_writer *writer;
    struct segment *segment;

    start(&site, 0);
    ASSERT_OK(segment_writer_create(site.store, 2, &writer, &err), &err);
    ASSERT_OK(sample_put_group(sample, 0, writer, isa_best(), &err), &err);
    site.disk->calls_left = 1; /* the footer's write */
    for (int attempt = 0; attempt < 2; attempt++)
        ck_assert_int_eq(segment_writer_seal(writer, &sample->schema, 1, &segment, &err), -ENOSPC);
    segment_writer_destroy(writer);
    sample_destroy(sample);
    site_fini(&site);
}
END_TEST

static int note_damage(void *count, const char *table, const struct error *damage, struct error *e)
{
    (void)damage, (void)e;
    *(size_t *)count += table != NULL;
    return 0;
}

/* Says whether the damage was an error. The manifest and the log have all of theirs twice. */
static bool read_damaged(struct site *site, bool is_segment)
{
    uint64_t value;
    size_t damaged_count = 0;
    int rc = site_open(site, true, &err);
    if (!rc)
        rc = store_check(site->store, &(struct job){ 0 }, note_damage, &damaged_count, &err);
    if (rc)
        ck_abort_msg("%s", err.message);

    rc = site_digest(site, &value, &err);
    if (rc ? rc != -EIO || !is_segment || !strstr(err.message, "table \"")
           : value != recovered[step])
        ck_abort_msg("%s", rc ? err.message : "a wrong answer");
    if ((rc != 0) != (damaged_count > 0))
        ck_abort_msg("the check and the reader disagree");
    site_close(site);
    return rc;
}

START_TEST(a_flipped_byte_is_an_error_or_harmless)
{
    struct site live, site;
    size_t error_count = 0;

    start(&live, 14);
    site_init(&site, disk_after(live.disk, CUT_PROCESS, 0));
    for (size_t i = 0; i < DISK_MAX_NAMES; i++) {
        const char *name = site.disk->names[i].text;
        size_t size = 0;
        char *bytes = site.disk->names[i].file ? disk_bytes(site.disk, name, &size) : NULL;
        for (size_t at = 0; at < size; at += at % 2048 < 40 ? 3 : 1 + size / 200) {
            bytes[at] = (char)(bytes[at] ^ 1 << at % 8);
            error_count += read_damaged(&site, strncmp(name, "segment-", 8) == 0);
            bytes[at] = (char)(bytes[at] ^ 1 << at % 8);
        }
    }
    ck_assert_uint_gt(error_count, 100);
    site_fini(&site);
    site_fini(&live);
}
END_TEST

START_TEST(a_lost_commit_is_not_the_end_of_the_log)
{
    struct site live, site;
    size_t size;

    start(&live, 5);
    site_init(&site, disk_after(live.disk, CUT_PROCESS, 0));
    memset(disk_bytes(site.disk, "log", &size) + 8192, 0, 4096);
    ck_assert_int_eq(site_open(&site, false, &err), -EIO);
    ck_assert_uint_eq(site.disk->write_count, 0);
    ASSERT_OK(site.disk->vfs.ops->remove(&site.disk->vfs, "log", &err), &err);
    ck_assert_int_eq(site_open(&site, false, &err), -EIO);
    site_fini(&site);
    site_fini(&live);
}
END_TEST

static int put_noted(struct site *site, const char *name, size_t note_bytes)
{
    static const struct column column = { "a", { TYPE_INTEGER }, .id = 1 };
    char note[4096] = "";
    struct table_contents contents = { name,
                                       { 1, &column },
                                       .note_count = 1,
                                       .notes = (const char *[]){ memset(note, 'x', note_bytes) } };
    struct transaction *transaction;

    TRY(transaction_begin(site->store, &transaction, &err));
    return transaction_end(transaction, transaction_put(transaction, &contents, &err), &err);
}

static size_t table_count;

static size_t count_on_restart(struct disk *disk)
{
    struct site site;

    site_init(&site, disk);
    ASSERT_OK(site_open(&site, false, &err), &err);
    struct snapshot *snapshot = store_snapshot(site.store);
    size_t count = snapshot->table_count;
    snapshot_unref(snapshot);
    site_fini(&site);
    return count;
}

static void cut_put(struct disk *disk)
{
    for (int i = 0; i < 4; i++)
        ck_assert_uint_le(count_on_restart(disk_after(disk, CUT_TORN, seed++)) - table_count, 1);
}

START_TEST(a_frame_may_wrap_round_the_ring)
{
    struct site site;
    size_t wrapped_count = 0;

    start(&site, 0);
    site.disk->before_call = cut_put;
    for (table_count = 0; table_count < 60; table_count++) {
        size_t writes = site.disk->write_count, syncs = site.disk->sync_count;
        char name[] = { 'A' + table_count, 0 };
        ASSERT_OK(put_noted(&site, name, table_count % 7 ? 3000 : 1), &err);
        wrapped_count += site.disk->write_count == writes + 2 && site.disk->sync_count == syncs + 1;
        ck_assert_uint_eq(count_on_restart(disk_after(site.disk, CUT_DROPPED, 0)), table_count + 1);
    }
    ck_assert_uint_gt(wrapped_count, 0);
    site_fini(&site);
}
END_TEST

/* It has seen a commit that was then undone, or may have. */
START_TEST(a_transaction_fails_with_the_commit_that_it_builds_on)
{
    struct transaction *transaction;
    struct site site;

    start(&site, 1);
    ASSERT_OK(
        transaction_begin_with(site.store, (const char *[]){ "t" }, 1, NULL, &transaction, &err),
        &err);
    ASSERT_OK(transaction_drop(transaction, "t", &err), &err);
    site.disk->fault = FAULT_ONCE;
    site.disk->calls_left = 0;
    int rc = put_noted(&site, "u", 1);
    ck_assert_int_lt(rc, 0);
    ck_assert_int_eq(transaction_commit(transaction, &err), rc);
    ck_assert(digest(&site) == shown[step]);
    site_fini(&site);
}
END_TEST

START_TEST(a_backup_is_one_snapshot)
{
    struct site site;
    struct job job = { 0 };

    start(&site, 24);
    struct disk *copy = disk_create();
    ASSERT_OK(store_backup(site.store, &copy->vfs, &job, &err), &err);
    ck_assert(digest_on_restart(disk_after(copy, CUT_DROPPED, 0), NULL) == shown[step]);
    ck_assert_int_eq(store_backup(site.store, &copy->vfs, &job, &err), -EEXIST);
    disk_destroy(copy);

    site_fini(&site);
}
END_TEST

START_TEST(a_small_commit_is_one_write_and_one_sync)
{
    enum { COUNT = 3000 };
    struct site site;
    size_t cheap_count = 0, most_segments = 0;

    site_init(&site, disk_create());
    ASSERT_OK(store_open(&site.disk->vfs, &site.budget, false, &site.store, &err), &err);
    ASSERT_OK(script_step(&site, 0, &err), &err);
    for (int i = 0; i < COUNT; i++) {
        size_t calls = site.disk->write_count + site.disk->sync_count;
        if (site_append(&site, 2 * i, 2, &err))
            ck_abort_msg("%s", err.message);
        cheap_count += site.disk->write_count + site.disk->sync_count == calls + 2;
        struct snapshot *snapshot = store_snapshot(site.store);
        most_segments = MAX(most_segments, snapshot->tables[0]->contents.segment_count);
        snapshot_unref(snapshot);
    }
    ck_assert_uint_gt(cheap_count, COUNT * 99 / 100);
    ck_assert_uint_lt(most_segments, 16);
    ck_assert_int_eq(site_append(&site, 1234, 2, &err), -EINVAL);
    site_fini(&site);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("faults");
    tcase_set_timeout(tests, 300);
    tcase_add_checked_fixture(tests, learn_states, NULL);
    tcase_add_test(tests, the_power_fails_at_each_call);
    tcase_add_loop_test(tests, each_call_fails_in_turn, 0, FAULT_COUNT);
    tcase_add_loop_test(tests, each_call_of_recovery_fails_in_turn, 0, FAULT_COUNT);
    tcase_add_test(tests, memory_runs_out_at_each_step);
    tcase_add_test(tests, a_failed_sync_is_final);
    tcase_add_test(tests, a_flipped_byte_is_an_error_or_harmless);
    tcase_add_test(tests, a_lost_commit_is_not_the_end_of_the_log);
    tcase_add_test(tests, a_frame_may_wrap_round_the_ring);
    tcase_add_test(tests, a_transaction_fails_with_the_commit_that_it_builds_on);
    tcase_add_test(tests, a_backup_is_one_snapshot);
    tcase_add_test(tests, a_small_commit_is_one_write_and_one_sync);

    Suite *suite = suite_create("store faults");
    suite_add_tcase(suite, tests);
    return suite;
}
