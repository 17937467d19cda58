/* Queries that spill: for want of memory, and while allocations and temporary files fail. */
#include <fcntl.h>
#include <pthread.h>

#include "query/engine.h"
#include "store/vector/hash.h"
#include "tests/unit/support.h"

enum { SMALL_LIMIT_BYTES = 16 << 20, STREAM_BYTES = 4 << 10, MAX_TEMPORARIES = 64 };

enum fault { FAULT_ALLOCATION, FAULT_WRITE, FAULT_CANCEL, FAULT_DAMAGE, FAULT_COUNT };

static struct vfs *vfs;
static const struct vfs_ops *real_ops;
static struct engine *engine;
static _Thread_local struct error err;

static enum fault fault;
static atomic_long calls_left; /* the fault comes when this reaches 0 */
static struct job *faulty_job;
static _Atomic(struct vfs_file *) temporaries[MAX_TEMPORARIES];

static bool strikes(enum fault kind)
{
    return fault == kind && --calls_left == 0;
}

/* The linker sends the calls of malloc() here. */
void *real_malloc(size_t size) __asm__("__real_malloc");
void *faulty_malloc(size_t size) __asm__("__wrap_malloc");

void *faulty_malloc(size_t size)
{
    return strikes(FAULT_ALLOCATION) ? NULL : real_malloc(size);
}

static bool replace_temporary(struct vfs_file *from, struct vfs_file *to)
{
    for (size_t i = 0; i < MAX_TEMPORARIES; i++)
        if (atomic_compare_exchange_strong(&temporaries[i], &(struct vfs_file *){ from }, to))
            return true;
    return false;
}

static int faulty_open(struct vfs *in, const char *name, enum vfs_mode mode, struct vfs_file **out,
                       struct error *error)
{
    TRY(real_ops->open(in, name, mode, out, error));
    if (mode == VFS_TEMPORARY && !replace_temporary(NULL, *out))
        ck_abort_msg("too many temporary files are open");
    return 0;
}

static void faulty_close(struct vfs *in, struct vfs_file *file)
{
    replace_temporary(file, NULL);
    real_ops->close(in, file);
}

static int faulty_write(struct vfs *in, struct vfs_file *file, const void *data, size_t size,
                        uint64_t offset, struct error *error)
{
    if (replace_temporary(file, file) && strikes(FAULT_WRITE))
        return error_set(error, -ENOSPC, "the disk is full");
    if (replace_temporary(file, file) && strikes(FAULT_CANCEL))
        faulty_job->cancelled = true;
    return real_ops->write(in, file, data, size, offset, error);
}

static int faulty_read(struct vfs *in, struct vfs_file *file, void *data, size_t size,
                       uint64_t offset, struct error *error)
{
    TRY(real_ops->read(in, file, data, size, offset, error));
    if (replace_temporary(file, file) && strikes(FAULT_DAMAGE))
        ((char *)data)[size / 2] ^= 1;
    return 0;
}

static void open_engine(void)
{
    static struct vfs_ops faulty_ops;
    struct settings settings;

    settings_init(&settings);
    settings.threads = 2;
    settings.memory_limit = SMALL_LIMIT_BYTES;
    ASSERT_OK(vfs_open_directory(AT_FDCWD, test_directory(), &vfs, &err), &err);
    real_ops = vfs->ops;
    faulty_ops = *real_ops;
    faulty_ops.open = faulty_open;
    faulty_ops.close = faulty_close;
    faulty_ops.write = faulty_write;
    faulty_ops.read = faulty_read;
    vfs->ops = &faulty_ops;
    ASSERT_OK(engine_open_embedded(vfs, &settings, false, &engine, &err), &err);
}

static void close_engine(void)
{
    engine->ops->close(engine);
    vfs->ops->destroy(vfs);
}

static struct engine_status status(void)
{
    struct engine_status out;

    engine->ops->status(engine, &out);
    return out;
}

static int execute(const char *sql)
{
    struct session *session;
    struct query *query;

    TRY(engine->ops->session_open(engine, SCOPE_ENGINE, &session, &err));
    int rc = engine->ops->session_execute(session, (struct text){ sql, strlen(sql) }, 1,
                                          &(struct job){ 0 }, &query, &err);
    engine->ops->session_close(session);
    return rc;
}

struct answer {
    uint64_t row_count, row_hashes;
    int64_t last;      /* of the first column, if that is an integer */
    uint64_t descents; /* how often that column falls */
    bool spilled;
};

static int add_batch(void *context, const struct batch *batch, struct error *error)
{
    struct answer *answer = context;

    (void)error;
    for (size_t row = 0; row < batch->row_count; row++) {
        uint64_t hash = HASH_SEED;
        for (size_t i = 0; i < batch->column_count; i++) {
            struct value value = vector_value(&batch->columns[i], row);
            hash = hash_mix(hash, value.is_null ? 1 : hash_word(batch->columns[i].lane, &value));
        }
        int64_t first = (int64_t)vector_value(batch->columns, row).integer;
        answer->descents += answer->row_count++ && first < answer->last;
        answer->row_hashes += hash;
        answer->last = first;
    }
    return 0;
}

static int read_answer(struct query *query, size_t part_bytes, struct job *job, struct answer *out)
{
    struct runtime runtime = status().runtime;

    for (bool done = false; !done;) {
        struct rows *rows;
        TRY(engine->ops->query_fetch(query, part_bytes, job, &rows, &done, &err));
        int rc = rows->ops->read(rows, 0, rows->batch_count, &runtime, add_batch, out, &err);
        rows_unref(rows);
        TRY(rc);
    }
    return 0;
}

static bool has_spilled(struct query *query)
{
    struct buffer text;

    buffer_init(&text, status().runtime.budget);
    ASSERT_OK(engine->ops->query_profile(query, &text, &err), &err);
    buffer_append(&text, "", 1);
    bool spilled = !strstr(text.data, "spilled_bytes: 0\n");
    buffer_fini(&text);
    return spilled;
}

/* With `nth` above 0, that call of the running query meets the fault; `*struck` says if it did. */
static int run_faulty(const char *sql, size_t part_bytes, long nth, bool *struck,
                      struct answer *out)
{
    struct job job = { 0 };
    struct query *query;

    *out = (struct answer){ 0 };
    TRY(engine->ops->query_open(engine, (struct text){ sql, strlen(sql) }, &query, &err));
    if (nth)
        faulty_job = &job;
    calls_left = nth;
    int rc = read_answer(query, part_bytes, &job, out);
    *struck = atomic_exchange(&calls_left, 0) <= 0;
    out->spilled = !nth && !rc && has_spilled(query);
    engine->ops->query_close(query);
    return rc;
}

static int run(const char *sql, size_t part_bytes, struct answer *out)
{
    bool struck;

    return run_faulty(sql, part_bytes, 0, &struck, out);
}

static void assert_all_freed(size_t used_before)
{
    size_t used = status().runtime.budget->used_bytes;

    if (used != used_before)
        ck_abort_msg("%zu bytes are held, not %zu", used, used_before);
    for (size_t i = 0; i < MAX_TEMPORARIES; i++)
        if (temporaries[i])
            ck_abort_msg("a temporary file is still open");
}

#define T                                                                                          \
    "with t as materialized (select g, nullif(g % 40, 7) k, 'text number ' || g % 90 s "           \
    "from generate_series(1, 300) x(g)) "

static const char *const small_queries[] = {
    T "select a.g, b.s from t a full join t b on a.k = b.g and a.s <> b.s",
    T "select g, g not in (select k from t where g > 7) from t",
    T "select a.g, b.g from t a left join t b on a.g > b.g + 290",
    T "select k, count(distinct s), string_agg(s, ',' order by g) from t group by rollup (k)",
    T "select g, rank() over (partition by k order by s) from t",
    T "select g, s from t order by k desc, s, g limit 200 offset 30",
};

/* In memory too, since there a failed allocation starts the spilling. */
START_TEST(a_fault_gives_its_error_or_the_right_answer)
{
    static const int codes[] = { -ENOMEM, -ENOSPC, -ECANCELED, -EIO };
    const char *sql = small_queries[_i / (FAULT_COUNT + 1)];
    bool forced = _i % (FAULT_COUNT + 1) < FAULT_COUNT, struck = true;
    struct answer expected, answer;
    size_t failures = 0;

    fault = forced ? _i % (FAULT_COUNT + 1) : FAULT_ALLOCATION;
    ASSERT_OK(run(sql, FETCH_ALL, &expected), &err);
    ck_assert(expected.row_count && !expected.spilled);
    ASSERT_OK(execute(forced ? "set spill = on" : "set spill = auto"), &err);

    size_t used = status().runtime.budget->used_bytes;
    for (long nth = 1; struck; nth += 1 + nth / 64) {
        int rc = run_faulty(sql, nth % 2 ? FETCH_ALL : STREAM_BYTES, nth, &struck, &answer);
        if (rc ? rc != codes[fault] || !struck : answer.row_hashes != expected.row_hashes)
            ck_abort_msg("call %ld: %s", nth, rc ? err.message : "a wrong answer");
        assert_all_freed(used);
        failures += rc != 0;
    }
    ck_assert_uint_gt(failures, 0);
}
END_TEST

/* Several times the limit. Each text is distinct, and so is each k. */
#define BIG                                                                                        \
    "(select g, g * 7 % 200003 k, repeat('x', 100) || g s from generate_series(1, 200000) x(g))"
#define SMALL "generate_series(199991, 200010) y(n)"

static const struct {
    const char *sql;
    int64_t answer;
} large_queries[] = {
    { "select count(*) from " BIG " a join " BIG " b on a.s = b.s", 200000 },
    { "select count(*) from " BIG " a full join " BIG " b on a.s = b.s and a.g > 10", 200010 },
    { "select count(*) from " BIG " a join " BIG " b on a.s = b.s join " BIG
      " c on b.g = c.g + 1 and a.s <> c.s",
      199999 },
    { "select count(*) from " BIG " a where s not in (select s from " BIG " b where g > 5)", 5 },
    { "select count(*) from " BIG " a where s not in (select nullif(s, repeat('x', 100) || 9) "
      "from " BIG " b where g > 5)",
      0 },
    /* One key, and none. */
    { "set optimizer = off; select count(distinct s) from " SMALL " left join " BIG
      " b on n / 200010 = g / 1000000 + 1",
      200000 },
    { "set optimizer = off; select count(coalesce(s, '')) from " SMALL " left join " BIG
      " b on n < g",
      45 + 11 },
    { "select count(*) from (select s, sum(g) from " BIG " a group by s) b", 200000 },
    { "select count(*) from (select s, k from " BIG " a group by rollup (s, k)) b", 400001 },
    { "select count(distinct s) + count(*) from " BIG " a", 400000 },
    { "select sum(r) from (select s, rank() over (partition by g % 1000 order by s) r from " BIG
      " a) b",
      1000 * (200 * 201 / 2) },
    { "with t as materialized " BIG " select (select count(s) from t) + (select max(length(s)) "
      "from t)",
      200106 },
    { "select count(s) from (select s from " BIG " a limit 199000 offset 10) b", 199000 },
};

static void assert_large_answer(size_t i)
{
    struct answer answer;

    ASSERT_OK(run(large_queries[i].sql, FETCH_ALL, &answer), &err);
    ck_assert_int_eq(answer.last, large_queries[i].answer);
    ck_assert(answer.spilled);
}

START_TEST(a_query_larger_than_the_limit_finishes)
{
    size_t used = status().runtime.budget->used_bytes;

    assert_large_answer(_i);
    assert_all_freed(used);
}
END_TEST

START_TEST(a_sort_larger_than_the_limit_is_stable)
{
    struct answer answer;
    size_t part_bytes = _i ? STREAM_BYTES : FETCH_ALL;

    ASSERT_OK(run("select k, s from " BIG " a order by k", part_bytes, &answer), &err);
    ck_assert(answer.spilled && answer.row_count == 200000 && answer.descents == 0);
    ASSERT_OK(run("select g, s from " BIG " a order by g % 2", part_bytes, &answer), &err);
    ck_assert(answer.spilled && answer.row_count == 200000 && answer.descents == 1);
}
END_TEST

/* The first try reads most of the table, and is dropped. A TopN fetches `s` after its sort. */
START_TEST(a_table_that_is_read_again_is_charged_once)
{
    static const char *const queries[] = {
        "select count(*) from (select s, sum(g) from big group by s) b",
        "select k, s from big order by k limit 150000",
        "select k, s from big where g % 10 > 0 order by k, s limit 120000 offset 30000",
    };
    struct answer expected, answer;

    ASSERT_OK(execute("set memory_limit = '512MB'"), &err);
    ASSERT_OK(execute("create table big as " BIG), &err);
    ASSERT_OK(execute("set scan_quota = 200000"), &err);
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        ASSERT_OK(execute("set memory_limit = '512MB'"), &err);
        ASSERT_OK(run(queries[i], FETCH_ALL, &expected), &err);
        ASSERT_OK(execute("reset memory_limit"), &err);
        ASSERT_OK(run(queries[i], FETCH_ALL, &answer), &err);
        ck_assert(answer.spilled && !expected.spilled && answer.descents == 0);
        ck_assert(answer.row_count == expected.row_count);
        ck_assert(answer.row_hashes == expected.row_hashes);
    }
    ASSERT_OK(execute("set scan_quota = 199999"), &err);
    ck_assert_int_eq(run(queries[0], FETCH_ALL, &answer), -EDQUOT);
}
END_TEST

static void *run_beside(void *query)
{
    assert_large_answer(*(size_t *)query);
    return NULL;
}

START_TEST(queries_share_the_limit)
{
    size_t queries[] = { 0, 7, 10 };
    pthread_t threads[COUNT_OF(queries)];

    ASSERT_OK(execute("set memory_limit = '32MB'"), &err);
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_beside, &queries[i]), 0);
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        pthread_join(threads[i], NULL);
}
END_TEST

START_TEST(what_cannot_be_divided_is_named)
{
    struct answer answer;

    ck_assert_int_eq(run("select s, rank() over (partition by g / 999999 order by s) from " BIG
                         " a",
                         FETCH_ALL, &answer),
                     -ENOMEM);
    ck_assert_str_eq(err.message, "keeping the rows of one window partition: out of memory");
    ck_assert_int_eq(run("select string_agg(s, '' order by k) from " BIG " a", FETCH_ALL, &answer),
                     -ENOMEM);
    ck_assert_str_eq(err.message, "keeping the values of one group: out of memory");
    ck_assert_int_eq(run("set spill = off; select s from " BIG " a order by k", FETCH_ALL, &answer),
                     -ENOMEM);
}
END_TEST

START_TEST(a_full_budget_can_be_raised)
{
    struct budget *budget = status().runtime.budget;
    size_t taken = SMALL_LIMIT_BYTES - budget->used_bytes;

    budget->used_bytes += taken;
    ck_assert_int_eq(execute("select 1"), -ENOMEM);
    ASSERT_OK(execute("/* more */ set memory_limit = '32MB'"), &err);
    ck_assert_uint_eq(budget->limit_bytes, 32 << 20);
    budget->used_bytes -= taken;
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("spill");
    TCase *all = tcase_create("all");

    tcase_set_timeout(all, 120);
    tcase_add_checked_fixture(all, open_engine, close_engine);
    tcase_add_loop_test(all, a_fault_gives_its_error_or_the_right_answer, 0,
                        COUNT_OF(small_queries) * (FAULT_COUNT + 1));
    tcase_add_loop_test(all, a_query_larger_than_the_limit_finishes, 0, COUNT_OF(large_queries));
    tcase_add_loop_test(all, a_sort_larger_than_the_limit_is_stable, 0, 2);
    tcase_add_test(all, a_table_that_is_read_again_is_charged_once);
    tcase_add_test(all, queries_share_the_limit);
    tcase_add_test(all, what_cannot_be_divided_is_named);
    tcase_add_test(all, a_full_budget_can_be_raised);
    suite_add_tcase(suite, all);
    return suite;
}
