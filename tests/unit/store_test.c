/* store_test.c: snapshots, staging, recovery, and files that are damaged or from the future. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "store/table/fields.h"
#include "tests/unit/store_support.h"

#define FIRST_SEGMENT "segment-0000000000000001"

static struct test_store db;
static struct error err;
static struct sample *red, *green, *blue;

static void set_up(void)
{
    test_store_init(&db);
    test_store_open(&db);
    red = sample_create(3, 3, (size_t[]){ 70, 0 });
    green = sample_create(4, 2, (size_t[]){ 1100, 5, 0 });
    blue = sample_create(5, 4, (size_t[]){ 1, 0 });
    ASSERT_OK(sample_commit(red, db.store, "t", NULL, &err), &err);
}

static void tear_down(void)
{
    test_store_fini(&db);
    sample_destroy(red);
    sample_destroy(green);
    sample_destroy(blue);
}

static struct transaction *begin(void)
{
    struct transaction *transaction;
    ASSERT_OK(transaction_begin(db.store, &transaction, &err), &err);
    return transaction;
}

static bool exists(const char *name)
{
    return faccessat(db.directory_fd, name, F_OK, 0) == 0;
}

static int open_file(const char *name)
{
    int fd = openat(db.directory_fd, name, O_RDWR | O_CREAT, 0600);
    ck_assert_int_ge(fd, 0);
    return fd;
}

START_TEST(a_table_keeps_its_description)
{
    const char *notes[] = { "line 3 was skipped", "" };
    struct column column = { "naïve \"name\"\n", TYPE_NUMERIC_OF(15, 2), true, 7 };
    struct table_contents contents = {
        .name = "a/é", .schema = { 1, &column }, .declared = true, .note_count = 2, .notes = notes
    };
    struct transaction *transaction = begin();
    ASSERT_OK(transaction_put(transaction, &contents, &err), &err);
    ck_assert_uint_eq(transaction_snapshot(transaction)->table_count, 2);
    ASSERT_OK(transaction_commit(transaction, &err), &err);

    struct snapshot *snapshot = store_snapshot(db.store);
    struct timespec modified = snapshot->tables[0]->modified;
    uint64_t id = snapshot->tables[0]->id, version = snapshot->tables[0]->version;
    snapshot_unref(snapshot);
    test_store_open(&db);
    snapshot = store_snapshot(db.store);

    const struct table *table = snapshot->tables[0];
    const struct column *kept = table->rows.schema.columns;
    ck_assert_str_eq(table->contents.name, contents.name);
    ck_assert(table->contents.declared && table->contents.note_count == 2);
    ck_assert_str_eq(table->contents.notes[0], notes[0]);
    ck_assert_str_eq(table->contents.notes[1], notes[1]);
    ck_assert_str_eq(kept->name, column.name);
    ck_assert(type_equal(kept->type, column.type) && kept->not_null && kept->id == 7);
    ck_assert(table->id == id && table->version == version && snapshot->version > version);
    ck_assert(modified.tv_sec > 0 && table->modified.tv_sec == modified.tv_sec);
    ck_assert_int_eq(table->modified.tv_nsec, modified.tv_nsec);
    ck_assert(table->rows.row_count == 0 && table->rows.batch_count == 0);
    snapshot_unref(snapshot);
}
END_TEST

START_TEST(snapshots_outlast_replace_and_drop)
{
    struct snapshot *first = store_snapshot(db.store);
    ASSERT_OK(sample_commit(green, db.store, "t", NULL, &err), &err);
    struct snapshot *second = store_snapshot(db.store);
    ASSERT_OK(test_drop(db.store, "t", &err), &err);
    assert_table(db.store, "t", NULL);
    ck_assert_int_eq(test_drop(db.store, "t", &err), -ENOENT);

    uint64_t id = first->tables[0]->id;
    ck_assert_uint_eq(second->tables[0]->id, id);
    ck_assert_uint_gt(second->tables[0]->version, first->tables[0]->version);
    ASSERT_OK(sample_compare(red, first->tables[0], &err), &err);
    ck_assert_uint_eq(test_store_segment_files(&db), 2);
    snapshot_unref(first);
    ck_assert_uint_eq(test_store_segment_files(&db), 1);

    struct table *table = second->tables[0];
    rows_ref(&table->rows);
    snapshot_unref(second);
    ASSERT_OK(sample_compare(green, table, &err), &err);
    ck_assert_uint_gt(store_cache_bytes(db.store), 0);
    rows_unref(&table->rows);
    ck_assert_uint_eq(test_store_segment_files(&db), 0);
    ck_assert_uint_eq(store_cache_bytes(db.store), 0);

    test_store_open(&db);
    ASSERT_OK(sample_commit(blue, db.store, "t", NULL, &err), &err);
    first = store_snapshot(db.store);
    ck_assert_uint_gt(first->tables[0]->id, id);
    snapshot_unref(first);
}
END_TEST

START_TEST(an_aborted_transaction_leaves_nothing)
{
    struct segment *segment;
    ASSERT_OK(sample_seal(green, db.store, &segment, &err), &err);
    struct table_contents contents = {
        .name = "u", .schema = red->schema, .segment_count = 1, .segments = &segment
    };
    struct transaction *transaction = begin();
    ck_assert_int_eq(transaction_put(transaction, &contents, &err), -EINVAL);
    contents.schema = green->schema;
    ASSERT_OK(transaction_put(transaction, &contents, &err), &err);
    ASSERT_OK(transaction_drop(transaction, "t", &err), &err);
    segment_unref(segment);
    assert_table(db.store, "u", NULL);
    transaction_abort(transaction);

    ck_assert_uint_eq(test_store_segment_files(&db), 1);
    assert_table(db.store, "t", red);
    assert_table(db.store, "u", NULL);
}
END_TEST

START_TEST(recovery_publishes_stages)
{
    uint64_t stage = 0, other = 0, withdrawn = 0;
    ASSERT_OK(sample_commit(blue, db.store, "t", &stage, &err), &err);
    ASSERT_OK(sample_commit(blue, db.store, "t", &other, &err), &err);
    ASSERT_OK(sample_commit(blue, db.store, "u", &withdrawn, &err), &err);
    ASSERT_OK(sample_commit(green, db.store, "t", &stage, &err), &err);
    struct transaction *transaction = begin();
    transaction_unstage(transaction, withdrawn);
    ASSERT_OK(transaction_commit(transaction, &err), &err);
    assert_table(db.store, "t", red);
    ck_assert_uint_eq(test_store_segment_files(&db), 3);

    test_store_open(&db);
    assert_table(db.store, "t", green);
    assert_table(db.store, "u", NULL);
    ck_assert_uint_eq(test_store_segment_files(&db), 1);

    ASSERT_OK(test_drop(db.store, "t", &err), &err);
    test_store_open(&db);
    assert_table(db.store, "t", NULL);
}
END_TEST

START_TEST(a_stage_outlasts_commits_beside_its_publication)
{
    uint64_t stage = 0;
    ASSERT_OK(sample_commit(green, db.store, "t", &stage, &err), &err);
    struct transaction *transaction = begin();
    ASSERT_OK(transaction_supersede_stage(transaction, stage, &err), &err);
    ASSERT_OK(sample_commit(blue, db.store, "u", NULL, &err), &err);
    transaction_abort(transaction);
    test_store_open(&db);
    assert_table(db.store, "t", green);
}
END_TEST

START_TEST(a_withdrawal_outlasts_its_transaction)
{
    uint64_t stage = 0;
    ASSERT_OK(sample_commit(green, db.store, "t", &stage, &err), &err);
    struct transaction *transaction = begin();
    transaction_unstage(transaction, stage);
    transaction_abort(transaction);
    test_store_open(&db);
    assert_table(db.store, "t", red);
}
END_TEST

START_TEST(recovery_removes_only_its_own_leftovers)
{
    const char *leftovers[] = { "segment-00000000000000ff", "manifest.new" };
    const char *foreign[] = { "segment-00000000000000ff.bak", "segment-1", "lock" };
    for (size_t i = 0; i < COUNT_OF(leftovers); i++)
        close(open_file(leftovers[i]));
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        close(open_file(foreign[i]));

    test_store_open(&db);
    for (size_t i = 0; i < COUNT_OF(leftovers); i++)
        ck_assert(!exists(leftovers[i]));
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        ck_assert(exists(foreign[i]));
    assert_table(db.store, "t", red);
}
END_TEST

START_TEST(read_only_shows_stages_and_changes_nothing)
{
    uint64_t stage = 0;
    ASSERT_OK(sample_commit(green, db.store, "t", &stage, &err), &err);
    test_store_close(&db);
    close(open_file("segment-00000000000000ff"));
    struct stat before, after;
    ck_assert_int_eq(fstatat(db.directory_fd, "manifest", &before, 0), 0);

    struct transaction *transaction;
    struct segment_writer *writer;
    ASSERT_OK(store_open(db.vfs, &db.budget, true, &db.store, &err), &err);
    assert_table(db.store, "t", green);
    ck_assert_int_eq(transaction_begin(db.store, &transaction, &err), -EROFS);
    ck_assert_int_eq(segment_writer_create(db.store, 1, &writer, &err), -EROFS);
    test_store_close(&db);

    ck_assert_int_eq(fstatat(db.directory_fd, "manifest", &after, 0), 0);
    ck_assert(before.st_ino == after.st_ino && before.st_size == after.st_size);
    ck_assert_uint_eq(test_store_segment_files(&db), 3);
}
END_TEST

START_TEST(many_tables_need_few_descriptors)
{
    enum { TABLE_COUNT = 150 };
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 100, limit.rlim_max }), 0);

    for (int i = 0; i < TABLE_COUNT; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i * 7 % TABLE_COUNT);
        ASSERT_OK(sample_commit(red, db.store, name, NULL, &err), &err);
    }
    test_store_open(&db);
    struct snapshot *snapshot = store_snapshot(db.store);
    ck_assert_uint_eq(snapshot->table_count, TABLE_COUNT + 1);
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        const char *name = snapshot->tables[i]->contents.name;
        ck_assert_str_lt(name, snapshot->tables[i + 1]->contents.name);
        assert_table(db.store, name, red);
    }
    snapshot_unref(snapshot);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
}
END_TEST

/* Opens the store and reads table t, and returns the first error. */
static int try_reading(const struct sample *sample)
{
    TRY(store_open(db.vfs, &db.budget, true, &db.store, &err));
    struct snapshot *snapshot = store_snapshot(db.store);
    int rc = sample_compare(sample, snapshot_find(snapshot, "t"), &err);
    snapshot_unref(snapshot);
    test_store_close(&db);
    return rc;
}

static void assert_damaged(const struct sample *sample, const char *name)
{
    ck_assert_int_eq(try_reading(sample), -EIO);
    ck_assert_msg(strstr(err.message, name), "%s", err.message);
}

static void flip(int fd, off_t offset)
{
    char byte;
    ck_assert_int_eq(pread(fd, &byte, 1, offset), 1);
    byte ^= 1 << offset % 8;
    ck_assert_int_eq(pwrite(fd, &byte, 1, offset), 1);
}

START_TEST(every_flipped_or_missing_byte_is_found)
{
    const char *name = "segment-0000000000000002";
    ASSERT_OK(sample_commit(green, db.store, "t", NULL, &err), &err);
    test_store_close(&db);
    int fd = open_file(name);
    off_t size = lseek(fd, 0, SEEK_END);

    for (off_t offset = 0; offset < size; offset += offset < 200 || size - offset < 400 ? 1 : 37) {
        flip(fd, offset);
        assert_damaged(green, name);
        flip(fd, offset);
    }
    ASSERT_OK(try_reading(green), &err);
    for (; size > 0; size = size * 7 / 8) {
        ck_assert_int_eq(ftruncate(fd, size - 1), 0);
        assert_damaged(green, name);
    }
    close(fd);
}
END_TEST

/* A checksum does not vouch for the program that wrote it. */
START_TEST(a_wrong_manifest_with_a_right_checksum_does_no_harm)
{
    test_store_close(&db);
    int fd = open_file("manifest");
    char original[512], bytes[sizeof original];
    ssize_t size = pread(fd, original, sizeof original, 0);
    ck_assert(size > 0 && size < (ssize_t)sizeof original);

    size /= 2; /* the first copy */
    size_t refused = 0, body_end = size - sizeof(uint64_t);
    for (size_t bit = 8 * sizeof(struct file_header); bit < 8 * body_end; bit++) {
        memcpy(bytes, original, size);
        bytes[bit / 8] ^= 1 << bit % 8;
        uint64_t checksum = wire_checksum(bytes, body_end);
        memcpy(bytes + body_end, &checksum, sizeof checksum);
        ck_assert_int_eq(pwrite(fd, bytes, size, 0), size);

        int rc = store_open(db.vfs, &db.budget, true, &db.store, &err);
        if (!rc) {
            struct snapshot *snapshot = store_snapshot(db.store);
            rc = snapshot->table_count ? sample_compare(red, snapshot->tables[0], &err) : 0;
            snapshot_unref(snapshot);
        }
        ck_assert_msg(rc == 0 || rc == -EIO, "%s", err.message);
        refused += rc != 0;
        test_store_close(&db);
    }
    ck_assert_uint_gt(refused, 0);
    close(fd);
}
END_TEST

START_TEST(a_lost_segment_spares_other_tables)
{
    ASSERT_OK(sample_commit(green, db.store, "u", NULL, &err), &err);
    test_store_close(&db);
    ck_assert_int_eq(unlinkat(db.directory_fd, FIRST_SEGMENT, 0), 0);
    assert_damaged(red, FIRST_SEGMENT);
    ck_assert_ptr_nonnull(strstr(err.message, "table \"t\""));

    test_store_open(&db);
    assert_table(db.store, "u", green);
    ASSERT_OK(test_drop(db.store, "t", &err), &err);
}
END_TEST

START_TEST(a_lost_manifest_is_not_an_empty_store)
{
    test_store_close(&db);
    ck_assert_int_eq(unlinkat(db.directory_fd, "manifest", 0), 0);
    ck_assert_int_eq(store_open(db.vfs, &db.budget, false, &db.store, &err), -EIO);
    ck_assert_ptr_nonnull(strstr(err.message, "manifest"));
    ck_assert(exists(FIRST_SEGMENT) && !exists("manifest"));
}
END_TEST

START_TEST(an_emptied_manifest_is_not_an_empty_store)
{
    test_store_close(&db);
    close(openat(db.directory_fd, "manifest", O_WRONLY | O_TRUNC));
    ck_assert_int_eq(store_open(db.vfs, &db.budget, false, &db.store, &err), -EIO);
    ck_assert(exists(FIRST_SEGMENT));
}
END_TEST

static void set_version(const char *name, uint32_t version)
{
    int fd = open_file(name);
    struct file_header header;
    ck_assert_int_eq(pread(fd, &header, sizeof header, 0), sizeof header);
    header.version = version;
    header.checksum = wire_checksum(&header, offsetof(struct file_header, checksum));
    ck_assert_int_eq(pwrite(fd, &header, sizeof header, 0), sizeof header);
    close(fd);
}

START_TEST(another_format_is_refused_untouched)
{
    test_store_close(&db);
    close(open_file("segment-00000000000000ff"));
    set_version("manifest", _i ? FORMAT_VERSION + 1 : 0);
    ck_assert_int_eq(store_open(db.vfs, &db.budget, false, &db.store, &err), -ENOTSUP);
    ck_assert_uint_eq(test_store_segment_files(&db), 2);

    set_version("manifest", FORMAT_VERSION);
    ASSERT_OK(try_reading(red), &err);
    set_version(FIRST_SEGMENT, FORMAT_VERSION + 1);
    ck_assert_int_eq(try_reading(red), -ENOTSUP);
}
END_TEST

START_TEST(temporary_files_have_no_name)
{
    const struct vfs_ops *ops = db.vfs->ops;
    struct vfs_file *file;
    char bytes[4] = "";
    ASSERT_OK(ops->open(db.vfs, "manifest", VFS_TEMPORARY, &file, &err), &err);
    ASSERT_OK(ops->write(db.vfs, file, "abc", 3, 5, &err), &err);
    ASSERT_OK(ops->read(db.vfs, file, bytes, 3, 5, &err), &err);
    ck_assert_str_eq(bytes, "abc");
    ck_assert_int_eq(ops->read(db.vfs, file, bytes, 4, 5, &err), -EIO);

    struct stat st;
    ASSERT_OK(ops->stat(db.vfs, file, &st, &err), &err);
    ck_assert(st.st_nlink == 0 && st.st_size == 8);
    ops->close(db.vfs, file);
    test_store_open(&db);
    assert_table(db.store, "t", red);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("store");
    tcase_set_timeout(tests, 120);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_table_keeps_its_description);
    tcase_add_test(tests, snapshots_outlast_replace_and_drop);
    tcase_add_test(tests, an_aborted_transaction_leaves_nothing);
    tcase_add_test(tests, recovery_publishes_stages);
    tcase_add_test(tests, a_withdrawal_outlasts_its_transaction);
    tcase_add_test(tests, a_stage_outlasts_commits_beside_its_publication);
    tcase_add_test(tests, recovery_removes_only_its_own_leftovers);
    tcase_add_test(tests, read_only_shows_stages_and_changes_nothing);
    tcase_add_test(tests, many_tables_need_few_descriptors);
    tcase_add_test(tests, every_flipped_or_missing_byte_is_found);
    tcase_add_test(tests, a_wrong_manifest_with_a_right_checksum_does_no_harm);
    tcase_add_test(tests, a_lost_segment_spares_other_tables);
    tcase_add_test(tests, a_lost_manifest_is_not_an_empty_store);
    tcase_add_test(tests, an_emptied_manifest_is_not_an_empty_store);
    tcase_add_loop_test(tests, another_format_is_refused_untouched, 0, 2);
    tcase_add_test(tests, temporary_files_have_no_name);

    Suite *suite = suite_create("store");
    suite_add_tcase(suite, tests);
    return suite;
}
