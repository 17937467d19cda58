/* store_fault_test.c: whichever call to the disk or allocation fails, the store is in the state
 * before the operation or the one after it. */
#include <fcntl.h>
#include <unistd.h>

#include "tests/unit/store_support.h"

enum fault {
    FAULT_ONCE,     /* one call fails */
    FAULT_AFTER,    /* one call does its work, and then reports a failure */
    FAULT_FOR_GOOD, /* so do all later writes, syncs and renames; removing still works */
    FAULT_COUNT
};

static struct test_store db;
static struct error err;
static struct sample *old_rows, *new_rows;

/* Passes calls on to the real directory. */
static struct {
    struct vfs_ops ops;
    const struct vfs_ops *real;
    enum fault fault;
    long calls_left; /* before the failure; negative once it has come */
    bool has_unsynced_bytes, has_unsynced_segment;
    /* A second directory, in which files appear when a power cut would no longer lose them and go
     * as soon as they are removed: the worst that a restart could find. */
    struct test_store worst;
} disk;

static bool fails(void)
{
    long left = disk.calls_left--;
    return disk.fault == FAULT_FOR_GOOD ? left <= 0 : left == 0;
}

#define FAULTY(call)                                                                               \
    (!fails()                              ? (call)                                                \
     : disk.fault == FAULT_AFTER && (call) ? error->code                                           \
                                           : error_set(error, -ENOSPC, "the disk is full"))

static int faulty_open(struct vfs *vfs, const char *name, enum vfs_mode mode, struct vfs_file **out,
                       struct error *error)
{
    if (mode != VFS_READ && fails())
        return error_set(error, -ENOSPC, "the disk is full");
    disk.has_unsynced_segment |= mode == VFS_CREATE && strncmp(name, "segment-", 8) == 0;
    return disk.real->open(vfs, name, mode, out, error);
}

static int faulty_write(struct vfs *vfs, struct vfs_file *file, const void *data, size_t size,
                        uint64_t offset, struct error *error)
{
    disk.has_unsynced_bytes = true;
    return FAULTY(disk.real->write(vfs, file, data, size, offset, error));
}

static int faulty_sync(struct vfs *vfs, struct vfs_file *file, struct error *error)
{
    TRY(FAULTY(disk.real->sync(vfs, file, error)));
    disk.has_unsynced_bytes = false;
    return 0;
}

static int faulty_rename(struct vfs *vfs, const char *from, const char *to, struct error *error)
{
    ck_assert(!disk.has_unsynced_bytes);
    ck_assert(!disk.has_unsynced_segment || disk.calls_left < 0);
    return FAULTY(disk.real->rename(vfs, from, to, error));
}

static int faulty_remove(struct vfs *vfs, const char *name, struct error *error)
{
    unlinkat(disk.worst.directory_fd, name, 0);
    return disk.real->remove(vfs, name, error);
}

static int make_durable(void *context, const char *name, struct error *error)
{
    (void)context, (void)error;
    unlinkat(disk.worst.directory_fd, name, 0);
    ck_assert_int_eq(linkat(db.directory_fd, name, disk.worst.directory_fd, name, 0), 0);
    return 0;
}

static int faulty_sync_directory(struct vfs *vfs, struct error *error)
{
    TRY(FAULTY(disk.real->list(vfs, make_durable, NULL, error)));
    disk.has_unsynced_segment = false;
    return 0;
}

static void wrap_disk(void)
{
    disk.real = db.vfs->ops;
    disk.ops = *disk.real;
    disk.ops.open = faulty_open;
    disk.ops.write = faulty_write;
    disk.ops.sync = faulty_sync;
    disk.ops.rename = faulty_rename;
    disk.ops.remove = faulty_remove;
    disk.ops.sync_directory = faulty_sync_directory;
    disk.calls_left = LONG_MAX;
    disk.has_unsynced_bytes = disk.has_unsynced_segment = false;
    db.vfs->ops = &disk.ops;
}

static void start(void)
{
    test_store_init(&db);
    test_store_init(&disk.worst);
    wrap_disk();
    test_store_open(&db);
    ASSERT_OK(sample_commit(old_rows, db.store, "t", NULL, &err), &err);
}

static void finish(void)
{
    test_store_fini(&disk.worst);
    test_store_fini(&db);
}

static void set_up(void)
{
    old_rows = sample_create(1, 2, (size_t[]){ 50, 0 });
    new_rows = sample_create(2, 2, (size_t[]){ 60, 0 });
}

static void tear_down(void)
{
    sample_destroy(old_rows);
    sample_destroy(new_rows);
}

/* Which rows table t has, after checking them all; NULL if it is not there. */
static const struct sample *rows_in(struct store *store)
{
    struct snapshot *snapshot = store_snapshot(store);
    struct table *table = snapshot_find(snapshot, "t");
    const struct sample *sample = !table ? NULL : table->rows.row_count == 50 ? old_rows : new_rows;
    snapshot_unref(snapshot);
    assert_table(store, "t", sample);
    return sample;
}

static const struct sample *rows_after_restart(struct test_store *place)
{
    test_store_open(place);
    const struct sample *sample = rows_in(place->store);
    ck_assert_uint_eq(test_store_segment_files(place), sample != NULL);
    return sample;
}

enum operation { REPLACE, DROP, STAGE, RECOVER, OPERATION_COUNT };

static void prepare(enum operation operation)
{
    start();
    if (operation == RECOVER) {
        ASSERT_OK(sample_commit(new_rows, db.store, "t", &(uint64_t){ 0 }, &err), &err);
        test_store_close(&db);
    }
}

static int perform(enum operation operation)
{
    if (operation == RECOVER)
        return store_open(db.vfs, &db.budget, false, &db.store, &err);
    if (operation == DROP)
        return test_drop(db.store, "t", &err);
    return sample_commit(new_rows, db.store, "t", operation == STAGE ? &(uint64_t){ 0 } : NULL,
                         &err);
}

/* A failed operation is undone if the disk allows it. A stage is never lost by recovering. */
static void assert_outcome(enum operation operation, int rc, bool may_be_either)
{
    const struct sample *after = operation == DROP ? NULL : new_rows;
    if (db.store)
        ck_assert_ptr_eq(rows_in(db.store), rc || operation == STAGE ? old_rows : after);
    test_store_close(&db);
    db.vfs->ops = disk.real;

    struct test_store *places[] = { &disk.worst, &db };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const struct sample *found = rows_after_restart(places[i]);
        if (!rc || operation == RECOVER)
            ck_assert_ptr_eq(found, after);
        else
            ck_assert(found == old_rows || (may_be_either && found == after));
    }
    finish();
}

START_TEST(each_call_to_the_disk_fails_in_turn)
{
    enum operation operation = _i / FAULT_COUNT;
    long call = 0;
    for (bool failed = true; failed; call++) {
        prepare(operation);
        disk.fault = _i % FAULT_COUNT;
        disk.calls_left = call;
        int rc = perform(operation);
        failed = disk.calls_left < 0;
        ck_assert_int_eq(rc, failed ? -ENOSPC : 0);
        assert_outcome(operation, rc, disk.fault == FAULT_FOR_GOOD);
    }
    ck_assert_int_gt(call, 5);
}
END_TEST

START_TEST(memory_runs_out_at_each_step)
{
    int rc = -ENOMEM;
    for (size_t room = 0; rc; room += 400) {
        prepare(_i);
        db.budget.limit_bytes = db.budget.used_bytes + room;
        rc = perform(_i);
        db.budget.limit_bytes = SIZE_MAX;
        ck_assert_msg(rc == -ENOMEM || (rc == 0 && room > 0), "%s", err.message);
        assert_outcome(_i, rc, false);
    }
}
END_TEST

/* Fails a replace after its rename, so that the manifest on show is not the durable one. */
static void start_in_doubt(void)
{
    start();
    struct segment *segment;
    struct transaction *transaction;
    ASSERT_OK(sample_seal(new_rows, db.store, &segment, &err), &err);
    struct table_contents contents = {
        .name = "t", .schema = new_rows->schema, .segment_count = 1, .segments = &segment
    };
    ASSERT_OK(transaction_begin(db.store, &transaction, &err), &err);
    ASSERT_OK(transaction_put(transaction, &contents, &err), &err);
    segment_unref(segment);

    disk.fault = FAULT_FOR_GOOD;
    disk.calls_left = 4; /* open, write, sync and rename */
    ck_assert_int_eq(transaction_commit(transaction, &err), -ENOSPC);
    ck_assert_uint_eq(test_store_segment_files(&db), 2);
}

START_TEST(recovery_syncs_before_it_removes)
{
    start_in_doubt();
    test_store_close(&db);
    disk.calls_left = LONG_MAX;
    ck_assert_ptr_eq(rows_after_restart(&db), new_rows);
    ck_assert_ptr_eq(rows_after_restart(&disk.worst), new_rows);
    finish();
}
END_TEST

START_TEST(files_in_doubt_go_with_the_next_commit)
{
    struct transaction *transaction;
    start_in_doubt();
    disk.calls_left = LONG_MAX;
    ASSERT_OK(transaction_begin(db.store, &transaction, &err), &err);
    ASSERT_OK(transaction_commit(transaction, &err), &err);
    ck_assert_uint_eq(test_store_segment_files(&db), 1);
    ck_assert_ptr_eq(rows_after_restart(&db), old_rows);
    finish();
}
END_TEST

START_TEST(a_failed_sync_is_final)
{
    start();
    struct segment_writer *writer;
    struct segment *segment;
    ASSERT_OK(segment_writer_create(db.store, 2, &writer, &err), &err);
    ASSERT_OK(sample_put_group(new_rows, 0, writer, isa_best(), &err), &err);
    disk.fault = FAULT_ONCE;
    disk.calls_left = 1; /* the footer's write */
    for (int attempt = 0; attempt < 2; attempt++)
        ck_assert_int_eq(segment_writer_seal(writer, &new_rows->schema, 1, &segment, &err),
                         -ENOSPC);
    segment_writer_destroy(writer);
    finish();
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("faults");
    tcase_set_timeout(tests, 120);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, each_call_to_the_disk_fails_in_turn, 0,
                        OPERATION_COUNT * FAULT_COUNT);
    tcase_add_loop_test(tests, memory_runs_out_at_each_step, 0, OPERATION_COUNT);
    tcase_add_test(tests, recovery_syncs_before_it_removes);
    tcase_add_test(tests, files_in_doubt_go_with_the_next_commit);
    tcase_add_test(tests, a_failed_sync_is_final);

    Suite *suite = suite_create("store faults");
    suite_add_tcase(suite, tests);
    return suite;
}
