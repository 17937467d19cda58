/* writers_test.c: sessions and appends that meet each other, the compactor and the trash. */
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "query/session/embedded.h"
#include "store/table/append.h"
#include "tests/unit/support.h"

static struct vfs *vfs;
static struct engine *engine;
static struct session *one, *other;
static _Thread_local struct error err;

static struct session *open_session(void)
{
    struct session *session;
    ASSERT_OK(engine->ops->session_open(engine, SCOPE_ENGINE, &session, &err), &err);
    return session;
}

static void open_engine(void)
{
    struct settings settings;
    settings_init(&settings);
    ASSERT_OK(engine_open_embedded(vfs, &settings, false, &engine, &err), &err);
    one = open_session();
    other = open_session();
}

static void close_engine(void)
{
    engine->ops->session_close(one);
    engine->ops->session_close(other);
    engine->ops->close(engine);
}

static int take_number(void *number, const struct batch *batch, struct error *error)
{
    (void)error;
    *(long *)number = (long)vector_value(batch->columns, 0).integer;
    return 0;
}

/* Gives the one number that a SELECT does, 0 for another statement, or the negative errno. */
static PRINTF_LIKE(2) long run(struct session *session, const char *format, ...)
{
    char sql[512];
    va_list args;
    va_start(args, format);
    struct text text = { sql, vsnprintf(sql, sizeof sql, format, args) };
    va_end(args);

    struct job job = { 0 };
    struct query *query;
    TRY(engine->ops->session_execute(session, text, 1, &job, &query, &err));
    if (!query)
        return 0;

    struct engine_status status;
    struct rows *rows;
    bool done;
    long number = 0;
    engine->ops->status(engine, &status);
    ASSERT_OK(engine->ops->query_fetch(query, FETCH_ALL, &job, &rows, &done, &err), &err);
    ASSERT_OK(rows->ops->read(rows, 0, 1, &status.runtime, take_number, &number, &err), &err);
    rows_unref(rows);
    engine->ops->query_close(query);
    return number;
}

#define RUN(session, ...) ck_assert_msg(run(session, __VA_ARGS__) == 0, "%s", err.message)
#define EXPECT(number, session, ...)                                                               \
    do {                                                                                           \
        long found = run(session, __VA_ARGS__);                                                    \
        ck_assert_int_eq(found, number);                                                           \
    } while (0)

static void set_up(void)
{
    ASSERT_OK(vfs_open_directory(AT_FDCWD, test_directory(), &vfs, &err), &err);
    open_engine();
    RUN(one, "create table t (k int primary key, v int)");
    RUN(one, "insert into t values (1, 10), (2, 20)");
}

static void tear_down(void)
{
    close_engine();
    vfs->ops->destroy(vfs);
}

START_TEST(a_transaction_sees_its_snapshot_and_its_own_changes)
{
    RUN(one, "begin");
    RUN(other, "insert into t values (3, 300)");
    RUN(one, "update t set v = v + 1");
    EXPECT(32, one, "select sum(v) from t");
    EXPECT(330, other, "select sum(v) from t");
    RUN(other, "vacuum");
    RUN(one, "commit");
    EXPECT(332, other, "select sum(v) from t");

    RUN(one, "begin");
    RUN(one, "insert into t values (4, 4000)");
    RUN(other, "delete from t where k = 3");
    RUN(other, "alter table t add w int");
    RUN(one, "commit");
    RUN(one, "begin");
    RUN(one, "truncate t");
    close_engine();
    open_engine();
    EXPECT(4032, one, "select sum(v) from t where w is null");
}
END_TEST

static const char *const conflicts[][2] = {
    { "update t set v = 0 where k = 1", "delete from t where k = 1" },
    { "insert into t values (3, 0)", "insert into t values (3, 1)" },
    { "update t set k = 3, v = 0 where k = 1", "insert into t values (3, 1)" },
    { "insert into t values (3, 0)", "alter table t alter k type text" },
    { "insert into t values (3, 0)", "alter table t rename v to w" },
    { "insert into t values (3, null)", "alter table t alter v set not null" },
    { "insert into t values (3, 0)", "drop table t" },
    { "drop table t", "insert into t values (3, 1)" },
    { "create table n (a int)", "create table n (b int)" },
};

START_TEST(the_later_of_two_commits_loses_whole)
{
    RUN(one, "begin");
    RUN(one, "create table side (a int)");
    RUN(one, "%s", conflicts[_i][0]);
    RUN(other, "%s", conflicts[_i][1]);
    EXPECT(-EAGAIN, one, "commit");
    EXPECT(-EINVAL, one, "select count(*) from side");
}
END_TEST

static struct table_view view_of(const char *name)
{
    struct table_view view;
    ASSERT_OK(engine->ops->table_open(engine, name, &view, &err), &err);
    rows_unref(view.rows);
    return view;
}

START_TEST(only_appends_and_compaction_keep_the_origin)
{
    struct table_view first = view_of("t");
    RUN(one, "insert into t values (3, 30)");
    uint64_t version = view_of("t").version;
    RUN(one, "vacuum t");
    ck_assert(view_of("t").origin == first.origin && view_of("t").version == version);
    ck_assert_uint_gt(version, first.version);
    RUN(one, "delete from t where k = 3");
    ck_assert_uint_ne(view_of("t").origin, first.origin);
}
END_TEST

static size_t list_trash(struct arena *arena, const char ***names)
{
    size_t count;
    ASSERT_OK(engine->ops->trash_list(engine, arena, names, &count, &err), &err);
    return count;
}

START_TEST(the_trash_keeps_tables_until_their_time)
{
    struct job job = { 0 };
    struct budget budget;
    struct arena arena;
    const char **names;

    budget_init(&budget, NULL, SIZE_MAX);
    arena_init(&arena, &budget);
    RUN(one, "create table u as select 5 as k");
    ASSERT_OK(engine->ops->table_rename(engine, "u", "t", &job, &err), &err);
    ck_assert_int_eq(engine->ops->table_drop(engine, "u", &job, &err), -ENOENT);
    close_engine();
    open_engine();
    ck_assert(list_trash(&arena, &names) == 1 && strncmp(names[0], "t@2", 3) == 0);
    ASSERT_OK(engine->ops->trash_restore(engine, names[0], "t", &job, &err), &err);
    EXPECT(-EINVAL, one, "insert into t values (1, 1)");
    RUN(one, "drop table t");
    ck_assert_uint_eq(list_trash(&arena, &names), 2);
    ASSERT_OK(engine->ops->trash_purge(engine, names[0], &err), &err);
    ck_assert_int_eq(engine->ops->trash_purge(engine, names[0], &err), -ENOENT);

    struct transaction *late;
    ASSERT_OK(transaction_begin(embedded_of(engine)->store, &late, &err), &err);
    ASSERT_OK(transaction_restore(late, names[1], "twice", &err), &err);
    ASSERT_OK(engine->ops->trash_restore(engine, names[1], "t", &job, &err), &err);
    ck_assert_int_eq(transaction_commit(late, &err), -EAGAIN);
    RUN(one, "drop table t");

    RUN(one, "set trash_retention = 0");
    close_engine();
    open_engine();
    ck_assert_uint_eq(list_trash(&arena, &names), 0);
    arena_fini(&arena);
}
END_TEST

/* Appends one value to the table as it was in `snapshot`. */
static int append_value(struct snapshot *snapshot, struct column column, struct value value)
{
    struct embedded *embedded = embedded_of(engine);
    struct runtime runtime = embedded_runtime(embedded, &embedded->initial_settings);
    struct arena arena;
    struct vector vector;

    arena_init(&arena, runtime.budget);
    ASSERT_OK(vector_constant(&vector, type_lane(column.type), &value, &arena, &err), &err);
    struct append append = { snapshot_find(snapshot, "w"),
                             { 1, &column },
                             .batch_count = 1,
                             .batches = &(struct batch){ 1, NULL, 1, &vector } };
    int rc = store_append(embedded->store, &append, &runtime, &(struct job){ 0 }, NULL, &err);
    arena_fini(&arena);
    return rc;
}

START_TEST(appends_that_widen_do_not_conflict)
{
    struct store *store = embedded_of(engine)->store;
    struct transaction *transaction;
    struct column a = { "a", { TYPE_BIGINT }, .id = 1 }, b = { "b", { TYPE_BIGINT }, .id = 2 };
    struct column c = { "c", { TYPE_BIGINT }, .id = 2 };

    ASSERT_OK(transaction_begin(store, &transaction, &err), &err);
    ASSERT_OK(transaction_put(transaction, &(struct table_contents){ "w", { 1, &a } }, &err), &err);
    ASSERT_OK(transaction_commit(transaction, &err), &err);
    struct snapshot *old = store_snapshot(store);
    ASSERT_OK(append_value(old, a, (struct value){ .integer = 1 }), &err);
    ASSERT_OK(append_value(old, b, (struct value){ .integer = (1LL << 53) + 1 }), &err);
    ASSERT_OK(append_value(old, c, (struct value){ .integer = 7 }), &err);
    a.type = TYPE_NUMERIC_OF(5, 2);
    ASSERT_OK(append_value(old, a, (struct value){ .integer = 250 }), &err);
    a.type = TYPE_OF(TYPE_INTEGER);
    ASSERT_OK(append_value(old, a, (struct value){ .integer = 3 }), &err);
    b.type = c.type = TYPE_OF(TYPE_DOUBLE);
    ASSERT_OK(append_value(old, c, (struct value){ .real = 0.5 }), &err);
    ck_assert_int_eq(append_value(old, b, (struct value){ .real = 0.5 }), -EINVAL);
    a.type = TYPE_OF(TYPE_DATE);
    ck_assert_int_eq(append_value(old, a, (struct value){ .integer = 3 }), -EINVAL);
    RUN(one, "alter table w rename to away");
    ck_assert_int_eq(append_value(old, c, (struct value){ .real = 0.5 }), -EAGAIN);
    RUN(one, "create table w (c float8)");
    ck_assert_int_eq(append_value(old, c, (struct value){ .real = 0.5 }), -EAGAIN);
    RUN(one, "drop table w");
    RUN(one, "alter table away rename to w");
    snapshot_unref(old);

    close_engine();
    open_engine();
    EXPECT(650, one, "select (sum(a) * 100)::int from w");
    EXPECT((1LL << 53) + 1, one, "select sum(b) from w");
    EXPECT(75, one, "select (sum(c) * 10)::int from w");
}
END_TEST

/* A statement on a thread of its own, which stops in its first write. */
static struct {
    const struct vfs_ops *real_ops;
    struct job job;
    pthread_t thread;
    pthread_barrier_t meeting;
    atomic_bool is_armed;
} paused;

static int pausing_write(struct vfs *in, struct vfs_file *file, const void *data, size_t size,
                         uint64_t offset, struct error *error)
{
    if (atomic_exchange(&paused.is_armed, false)) {
        pthread_barrier_wait(&paused.meeting);
        pthread_barrier_wait(&paused.meeting);
    }
    return paused.real_ops->write(in, file, data, size, offset, error);
}

static void *run_paused(void *sql)
{
    struct query *query;

    ASSERT_OK(engine->ops->session_execute(other, (struct text){ sql, strlen(sql) }, 1, &paused.job,
                                           &query, &err),
              &err);
    return NULL;
}

/* The engine is opened anew, so that no background work is under way. */
static void pause_in(const char *sql)
{
    static struct vfs_ops ops;

    close_engine();
    ops = *(paused.real_ops = vfs->ops);
    ops.write = pausing_write;
    vfs->ops = &ops;
    open_engine();
    paused.is_armed = true;
    pthread_barrier_init(&paused.meeting, NULL, 2);
    ck_assert(!pthread_create(&paused.thread, NULL, run_paused, (void *)sql));
    pthread_barrier_wait(&paused.meeting);
}

static void resume(void)
{
    pthread_barrier_wait(&paused.meeting);
    pthread_join(paused.thread, NULL);
}

#define CREATE_BIG "create table big as select i k, i %% 1000 v from generate_series(1, 200000) i"

START_TEST(rows_that_are_deleted_during_a_merge_stay_deleted)
{
    RUN(one, CREATE_BIG);
    RUN(one, "delete from big where v = 1");
    pause_in("vacuum big");
    RUN(one, "delete from big where v = 2 or k = 200000");
    RUN(one, "insert into big values (0, 2)");
    resume();
    close_engine();
    open_engine();
    EXPECT(199600, one, "select count(*) from big");
    EXPECT(0, one, "select max(k) from big where v in (1, 2) or k = 200000");
}
END_TEST

START_TEST(an_index_is_built_beside_readers_and_writers)
{
    RUN(one, CREATE_BIG);
    pause_in("create index on big (v)");
    ck_assert(paused.job.rows_total == 200000 && paused.job.rows_done == 0);
    EXPECT(200, one, "select count(*) from big where v = 7");
    RUN(one, "insert into big values (0, 7)");
    RUN(one, "insert into big select -i, i %% 1000 from generate_series(1, 50000) i");
    RUN(one, "delete from big where k = 7");
    resume();
    ck_assert(paused.job.rows_done == paused.job.rows_total);

    /* Under this quota, every segment must have its index. */
    for (int opening = 0; opening < 2; opening++) {
        RUN(one, "set scan_quota = 0");
        EXPECT(250, one, "select count(k) from big where v = 7");
        EXPECT(-EDQUOT, one, "create table none as select * from big where k %% 2 = 2");
        close_engine();
        open_engine();
    }
}
END_TEST

enum { ROUNDS = 120, ACCOUNTS = 3000, APPENDERS = 3 };

static void *append_rows(void *number)
{
    struct session *session = open_session();
    for (long i = 0; i < ROUNDS; i++)
        RUN(session, "insert into t values (%ld, 0)", 10000 * (1 + *(long *)number) + i);
    engine->ops->session_close(session);
    return NULL;
}

static void *transfer(void *number)
{
    struct session *session = open_session();
    uint64_t seed = *(long *)number;
    for (int done = 0; done < ROUNDS / 4;) {
        RUN(session, "begin");
        RUN(session, "update t set v = v - 5 where k = %d",
            1 + (int)(test_random(&seed) % ACCOUNTS));
        RUN(session, "update t set v = v + 5 where k = %d",
            1 + (int)(test_random(&seed) % ACCOUNTS));
        long rc = run(session, "commit");
        ck_assert_msg(rc == 0 || rc == -EAGAIN, "%s", err.message);
        done += rc == 0;
        RUN(session, "update t set v = v where k = %d", 1 + (int)(test_random(&seed) % ACCOUNTS));
        if (rc == 0)
            RUN(session,
                "insert into tally values (1, 1) on conflict (k) do update set n = tally.n + 1");
    }
    engine->ops->session_close(session);
    return NULL;
}

START_TEST(many_writers_keep_the_books_straight)
{
    pthread_t threads[APPENDERS + 2];
    long numbers[COUNT_OF(threads)], count = 0;

    RUN(one, "create table tally (k int primary key, n int)");
    RUN(one, "insert into t select i, 0 from generate_series(3, %d) i", ACCOUNTS);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        numbers[i] = (long)i;
        ck_assert(!pthread_create(&threads[i], NULL, i < APPENDERS ? append_rows : transfer,
                                  &numbers[i]));
    }
    while (count < ACCOUNTS + APPENDERS * ROUNDS ||
           run(one, "select coalesce(max(n), 0) from tally") < ROUNDS / 2) {
        long before = count;
        count = run(one, "select count(*) from t");
        ck_assert_int_ge(count, before);
        EXPECT(30, one, "select sum(v) + count(*) - count(distinct k) from t");
        RUN(one, "vacuum t");
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    close_engine();
    open_engine();
    EXPECT(30 + ACCOUNTS + APPENDERS * ROUNDS, one, "select sum(v) + count(*) from t");
    EXPECT(ROUNDS / 2, one, "select n from tally");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("writers");
    tcase_set_timeout(tests, 120);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_transaction_sees_its_snapshot_and_its_own_changes);
    tcase_add_loop_test(tests, the_later_of_two_commits_loses_whole, 0, COUNT_OF(conflicts));
    tcase_add_test(tests, only_appends_and_compaction_keep_the_origin);
    tcase_add_test(tests, the_trash_keeps_tables_until_their_time);
    tcase_add_test(tests, appends_that_widen_do_not_conflict);
    tcase_add_test(tests, rows_that_are_deleted_during_a_merge_stay_deleted);
    tcase_add_test(tests, an_index_is_built_beside_readers_and_writers);
    tcase_add_test(tests, many_writers_keep_the_books_straight);

    Suite *suite = suite_create("writers");
    suite_add_tcase(suite, tests);
    return suite;
}
