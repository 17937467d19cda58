/* The life of a load and of an insert: checkpoints, recovery, limits, failures and conflicts. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/load_support.h"

static struct test_loader loader;
static struct error err;

static void set_up(void)
{
    loader_init(&loader);
}

static void tear_down(void)
{
    loader_fini(&loader);
}

static void put(struct load *load, const char *text)
{
    ASSERT_OK(load_write(load, text, strlen(text), &err), &err);
}

static void checkpoint(struct load *load)
{
    bool unfinished;

    ASSERT_OK(load_checkpoint(load, &unfinished, &err), &err);
}

static void commit(struct load *load)
{
    struct table_view view;

    ASSERT_OK(load_commit(load, &view, &err), &err);
    rows_unref(view.rows);
    load_destroy(load);
}

/* With NULL, that there is no table. */
static void assert_csv(struct test_loader *from, const char *csv)
{
    struct outcome outcome = loader_describe(from);

    ck_assert_msg(csv ? outcome.csv && strcmp(outcome.csv, csv) == 0 : !outcome.csv, "got %.200s",
                  outcome.csv ? outcome.csv : "no table");
    outcome_fini(&outcome);
}

/* Opens a copy of the store's files, as after a crash. */
static void assert_recovers(const char *csv)
{
    struct test_loader copy;
    char command[4 * PATH_MAX];

    loader_init(&copy);
    test_store_close(&copy.db);
    snprintf(command, sizeof command, "rm -f '%2$s'/* && cp '%1$s'/* '%2$s'", loader.db.path,
             copy.db.path);
    ck_assert_int_eq(system(command), 0);
    test_store_open(&copy.db);
    assert_csv(&copy, csv);
    loader_fini(&copy);
}

static void repeat(struct buffer *file, const char *text, size_t count)
{
    while (count--)
        buffer_puts(file, text);
}

static struct outcome load_file(struct buffer *file)
{
    struct outcome outcome = loader_run(&loader, file_end(file), (struct feeding){ 0 });

    buffer_fini(file);
    return outcome;
}

static void assert_refused(struct buffer *file, const char *error)
{
    struct outcome outcome = load_file(file);

    ck_assert_pstr_eq(outcome.error, error);
    outcome_fini(&outcome);
    assert_csv(&loader, NULL);
}

START_TEST(types_and_quotes_come_from_every_row)
{
    struct buffer file = file_begin(), csv = file_begin();

    buffer_puts(&file, "qty,note\n");
    repeat(&file, "1,a\n", 300000);
    buffer_puts(&file, "2.75,\"b,c\"\n");
    buffer_puts(&csv, "qty,note\n");
    repeat(&csv, "1.00,a\n", 300000);
    buffer_puts(&csv, "2.75,\"b,c\"\n");
    struct outcome outcome = load_file(&file);
    assert_same_outcome(&outcome,
                        &(struct outcome){ "numeric(18,2)|text", (char *)file_end(&csv).data, "" });
    ck_assert_uint_eq(loader.job.rows_done, 2 * CHUNK_MAX_ROWS);
    outcome_fini(&outcome);
    buffer_fini(&csv);
}

START_TEST(recovery_publishes_only_a_standing_checkpoint)
{
    struct load *load = loader_open(&loader);
    bool unfinished;

    put(load, "a,b\n1,2");
    checkpoint(load);
    assert_csv(&loader, NULL);
    assert_recovers("a,b\n1,2\n");
    put(load, "3\n4");
    assert_recovers(NULL);
    for (int again = 0; again < 2; again++) {
        ck_assert_int_eq(load_checkpoint(load, &unfinished, &err), -EINVAL);
        ck_assert(unfinished);
    }
    put(load, ",x\n");
    checkpoint(load);
    assert_recovers("a,b\n1,23\n4,x\n");
    load_destroy(load);
    assert_recovers(NULL);
    ck_assert_uint_eq(test_store_segment_files(&loader.db), 0);
}

/* Many closes end as one does, and each of them stands for the whole file so far. */
START_TEST(a_checkpoint_after_every_row_leaves_few_files)
{
    struct buffer file = file_begin();
    struct load *load = loader_open(&loader);

    for (int row = 0; row <= 600; row++) {
        size_t at = file.size;
        if (row)
            buffer_printf(&file, "%d,%s\n", row, row == 400 ? "x" : "7");
        else
            buffer_puts(&file, "a,b\n");
        put(load, file_end(&file).data + at);
        checkpoint(load);
        ck_assert_uint_le(test_store_segment_files(&loader.db), 10);
        if (row % 150 == 0)
            assert_recovers(file.data);
    }
    commit(load);
    assert_csv(&loader, file.data);
    ck_assert_uint_eq(test_store_segment_files(&loader.db), 1);
    buffer_fini(&file);
}

START_TEST(a_body_that_is_sealed_often_goes_on_in_new_files)
{
    struct buffer file = file_begin();

    loader.small_pieces = true;
    buffer_puts(&file, "n\n");
    repeat(&file, "1.5\n", 40 * 8192);
    buffer_puts(&file, "x\n");
    struct outcome outcome = loader_run(&loader, file_end(&file), (struct feeding){ 1, 99999, 1 });
    assert_same_outcome(&outcome, &(struct outcome){ "text", file.data });
    ck_assert_uint_eq(test_store_segment_files(&loader.db), 3);
    outcome_fini(&outcome);
    buffer_fini(&file);
}

START_TEST(a_commit_keeps_the_files_of_its_checkpoint)
{
    struct load *load = loader_open(&loader);
    char command[2 * PATH_MAX];

    put(load, "a\n1\n");
    checkpoint(load);
    commit(load);
    snprintf(command, sizeof command, "ls '%s' | grep -q '^segment-0*1$'", loader.db.path);
    ck_assert_int_eq(system(command), 0);
}

static const struct vfs_ops *roomy_ops;
static int disk_failure;

static int open_on_failing_disk(struct vfs *vfs, const char *name, enum vfs_mode mode,
                                struct vfs_file **out, struct error *error)
{
    if (mode == VFS_CREATE)
        return error_set(error, disk_failure, "the disk takes no new file");
    return roomy_ops->open(vfs, name, mode, out, error);
}

/* The last close would merge what the earlier ones wrote into a new file. */
START_TEST(a_checkpoint_is_published_though_the_disk_fails)
{
    struct load *load = loader_open(&loader);
    struct vfs_ops roomy = loader.ops;
    struct buffer file = file_begin();

    buffer_puts(&file, "n\n");
    repeat(&file, "1234567\n", 20000);
    ASSERT_OK(load_write(load, file.data, file.size, &err), &err);
    checkpoint(load);
    put(load, "5\n");
    checkpoint(load);
    roomy_ops = &roomy;
    disk_failure = _i ? -EIO : -ENOSPC;
    loader.ops.open = open_on_failing_disk;
    commit(load);
    loader.ops = roomy;
    ck_assert_uint_gt(test_store_segment_files(&loader.db), 1);
    buffer_puts(&file, "5\n");
    assert_csv(&loader, file_end(&file).data);
    buffer_fini(&file);
}

START_TEST(a_bad_row_ends_the_load_and_keeps_the_old_table)
{
    struct load *load = loader_open(&loader);
    struct table_view view;
    bool unfinished;

    put(load, "old\nrow\n");
    commit(load);
    load = loader_open(&loader);
    for (int row = 0; row < 200; row++)
        put(load, row ? "1,2\n" : "a,b\n");
    put(load, "3\n");
    ck_assert_int_eq(load_checkpoint(load, &unfinished, &err), -EINVAL);
    ck_assert(!unfinished);
    ck_assert_int_eq(load_write(load, "4,5\n", 4, &err), -EINVAL);
    ck_assert_int_eq(load_commit(load, &view, &err), -EINVAL);
    ck_assert_str_eq(err.message, "line 201: 1 field, but 2 are expected");
    load_destroy(load);
    assert_csv(&loader, "old\nrow\n");
}

START_TEST(a_changed_declaration_or_a_cancellation_fails_the_commit)
{
    struct load *load = loader_open(&loader);
    struct table_view view;

    put(load, "n\n1\n");
    checkpoint(load);
    if (_i)
        loader.job.cancelled = true;
    else
        loader_declare(&loader, &(struct column){ "n", { TYPE_DATE } }, 1);
    ck_assert_int_eq(load_commit(load, &view, &err), _i ? -ECANCELED : -EAGAIN);
    load_destroy(load);
    assert_recovers(_i ? NULL : "n\n");
}

START_TEST(limits_are_refused)
{
    struct buffer file = file_begin();

    repeat(&file, "a,", SCHEMA_MAX_COLUMNS);
    buffer_puts(&file, "a\n");
    assert_refused(&file, "line 1: 16385 columns, but the limit is 16384");
    repeat(&file, "a", NAME_MAX_BYTES + 1);
    assert_refused(&file, "line 1: the name in field 1 is longer than 4096 bytes");
    buffer_append(&file, "a\nb\0c\n", 6);
    assert_refused(&file, "line 2: a NUL byte, which text cannot hold");
    repeat(&file, "a,b\n", 200);
    repeat(&file, "a,", 99999);
    assert_refused(&file, "line 201: far too many fields");
}

START_TEST(an_endless_row_is_refused_by_a_write)
{
    static char filler[1 << 20];
    struct load *load = loader_open(&loader);
    int megabytes = 0;

    for (int row = 0; row < 200; row++)
        put(load, "1,2\n");
    put(load, "1,\"");
    memset(filler, 'x', sizeof filler);
    while (megabytes < 99 && load_write(load, filler, sizeof filler, &err) == 0)
        megabytes++;
    ck_assert_int_eq(megabytes, 63);
    ck_assert_str_eq(err.message, "line 201: the row is longer than 64 MB");
    load_destroy(load);
}

START_TEST(notes_are_bounded_on_the_widest_table)
{
    struct buffer file = file_begin();

    for (int row = 0; row < 3; row++) {
        repeat(&file, (const char *[]){ "a,", "1,", "NA," }[row], SCHEMA_MAX_COLUMNS - 1);
        buffer_puts(&file, "z\n");
    }
    struct outcome outcome = load_file(&file);
    ck_assert_pstr_eq(outcome.error, NULL);
    ck_assert_ptr_nonnull(strstr(outcome.csv, ",a_16383,z\n1,1,"));
    ck_assert_str_eq(strrchr(outcome.notes, 'a'), "and 16321 more\n");
    outcome_fini(&outcome);
}

/* Takes memory away after the pieces are sized, a little less each time. */
START_TEST(exhausted_memory_fails_cleanly)
{
    struct buffer file = file_begin();
    struct table_view view;
    int rc = -ENOMEM, failures = -1;

    loader.small_pieces = true;
    buffer_puts(&file, "a,b,c\n");
    repeat(&file, "+1,\"x\"\"y\",1.5\n2,z,2\n", 3000);
    buffer_puts(&file, "x,y,z\n");
    file_end(&file);
    for (size_t room = 1000; rc == -ENOMEM; room += room / 8, failures++) {
        struct load *load = loader_open(&loader);
        loader.db.budget.limit_bytes = loader.db.budget.used_bytes + room;
        if (!(rc = load_write(load, file.data, file.size, &err)))
            rc = load_commit(load, &view, &err);
        load_destroy(load);
        loader.db.budget.limit_bytes = SIZE_MAX;
    }
    ASSERT_OK(rc, &err);
    ck_assert_int_gt(failures, 20);
    rows_unref(view.rows);
    assert_csv(&loader, file.data);
    buffer_fini(&file);
}

static int insert_number(int32_t number, const uint64_t *nulls, struct error *error)
{
    int32_t values[64] = { number };
    struct vector vector = { LANE_I32, FORM_FLAT, values, nulls, NULL, number, number };

    return loader_insert(&loader, &(struct batch){ 1, NULL, 1, &vector }, 1, error);
}

static void declare_numbers(void)
{
    loader_declare(&loader, &(struct column){ "n", { TYPE_BIGINT }, .not_null = true }, 1);
}

START_TEST(small_inserts_need_no_file)
{
    struct buffer csv = file_begin();

    declare_numbers();
    buffer_puts(&csv, "n\n");
    for (int i = 0; i < 300; i++) {
        ASSERT_OK(insert_number(i, NULL, &err), &err);
        buffer_printf(&csv, "%d\n", i);
    }
    ck_assert_int_eq(insert_number(0, mask_full, &err), -EINVAL);
    assert_csv(&loader, file_end(&csv).data);
    ck_assert_uint_eq(test_store_segment_files(&loader.db), 0);
    buffer_fini(&csv);
}

enum { INSERTERS = 4, INSERTS = 40 };

static void *insert_many(void *first)
{
    struct error error;

    for (int i = 0; i < INSERTS; i++)
        ASSERT_OK(insert_number(*(int *)first + i, NULL, &error), &error);
    return NULL;
}

START_TEST(concurrent_inserts_all_land)
{
    pthread_t threads[INSERTERS];
    int firsts[INSERTERS], next[INSERTERS] = { 0 };

    declare_numbers();
    for (int i = 0; i < INSERTERS; i++) {
        firsts[i] = i * INSERTS;
        ck_assert_int_eq(pthread_create(&threads[i], NULL, insert_many, &firsts[i]), 0);
    }
    for (int i = 0; i < INSERTERS; i++)
        pthread_join(threads[i], NULL);

    struct outcome outcome = loader_describe(&loader);
    for (char *at = outcome.csv + 1; at[1];) {
        long number = strtol(at, &at, 10);
        ck_assert_int_eq(number % INSERTS, next[number / INSERTS]++);
    }
    for (int i = 0; i < INSERTERS; i++)
        ck_assert_int_eq(next[i], INSERTS);
    outcome_fini(&outcome);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("load");
    TCase *cases = tcase_create("life");

    tcase_set_timeout(cases, 120);
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_add_test(cases, types_and_quotes_come_from_every_row);
    tcase_add_test(cases, recovery_publishes_only_a_standing_checkpoint);
    tcase_add_test(cases, a_checkpoint_after_every_row_leaves_few_files);
    tcase_add_test(cases, a_body_that_is_sealed_often_goes_on_in_new_files);
    tcase_add_test(cases, a_commit_keeps_the_files_of_its_checkpoint);
    tcase_add_loop_test(cases, a_checkpoint_is_published_though_the_disk_fails, 0, 2);
    tcase_add_test(cases, a_bad_row_ends_the_load_and_keeps_the_old_table);
    tcase_add_loop_test(cases, a_changed_declaration_or_a_cancellation_fails_the_commit, 0, 2);
    tcase_add_test(cases, limits_are_refused);
    tcase_add_test(cases, an_endless_row_is_refused_by_a_write);
    tcase_add_test(cases, notes_are_bounded_on_the_widest_table);
    tcase_add_test(cases, exhausted_memory_fails_cleanly);
    tcase_add_test(cases, small_inserts_need_no_file);
    tcase_add_test(cases, concurrent_inserts_all_land);
    suite_add_tcase(suite, cases);
    return suite;
}
