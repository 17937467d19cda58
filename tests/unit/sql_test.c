/* What the files in tests/sql cannot say: bytes that are not text, pieces, threads and memory. */
#include <pthread.h>
#include <stdio.h>

#include "query/sql/capture.h"
#include "query/sql/split.h"
#include "query/sql/statement.h"
#include "tests/unit/support.h"

#define TEXT(literal) ((struct text){ literal, sizeof(literal) - 1 })

static const struct snapshot no_tables;

static struct text text_of(const char *string)
{
    return (struct text){ string, strlen(string) };
}

/* Binds within a memory limit, and checks that all the memory comes back. */
static int bind_within(struct text sql, size_t limit_bytes, bool query_file, struct error *err)
{
    struct views no_views;
    struct bind_options options = { &no_tables, query_file, .views = &no_views };
    struct budget budget;
    struct arena arena;
    struct statement statement;

    budget_init(&budget, NULL, limit_bytes);
    arena_init(&arena, &budget);
    views_init(&no_views);
    int rc = sql_bind(sql, &options, &arena, &statement, err);
    arena_fini(&arena);
    if (budget.used_bytes)
        ck_abort_msg("%zu bytes are still held", budget.used_bytes);
    if (rc)
        sql_locate_error(sql, 1, err);
    return rc;
}

static void assert_refused(struct text sql, const char *message)
{
    struct error err;

    ck_assert_int_eq(bind_within(sql, SIZE_MAX, false, &err), -EINVAL);
    ck_assert_str_eq(err.message, message);
}

static const struct {
    const char *statement, *rest;
    bool has_tokens;
} splits[] = {
    { "select 1;", " select 2;", true },
    { ";", "", false },
    { BYTE_ORDER_MARK " -- a;\r\n/* b; /* c; */ d; */ ;", "", false },
    { "select ';', 'it''s;', '\\';", "';", true },
    { "select E'\\';', e'\\\\';", "';", true },
    { "select E'a'\n'\\';';", "", true },
    { "select type'\\';", "';", true },
    { "select \";\", \"a\"\";\";", "\";", true },
    { "select $$;$$, $a$ $$; $aa$ ; $$a$;", "", true },
    { "select a$b$, $1;", "$b$;", true },
    { "select 1-/*;*/-1/2--;\n;", "", true },
    { "/*/;*/-;", "", true },
    { "", "select 'a;", true },
    { "", "/* a;", true },
    { "", "-", true },
    { "", " -- a;", false },
    { "", BYTE_ORDER_MARK, false },
};

START_TEST(splitting_does_not_depend_on_the_pieces)
{
    char text[128];
    size_t size = snprintf(text, sizeof text, "%s%s", splits[_i].statement, splits[_i].rest);

    for (size_t step = 1; step <= size; step++) {
        struct sql_splitter splitter = { 0 };
        size_t end = 0, given = 0;

        while (!end && given < size) {
            given = MIN(given + step, size);
            end = sql_split(&splitter, (struct text){ text, given });
        }
        ck_assert_uint_eq(end, strlen(splits[_i].statement));
        ck_assert_int_eq(splitter.has_tokens, splits[_i].has_tokens);
        /* A statement is found as soon as its `;` has come. */
        ck_assert(!end || given < end + step);
    }
}
END_TEST

START_TEST(bytes_that_are_not_text_are_refused)
{
    assert_refused(TEXT("select 1\0 + 1"), "line 1, column 9: SQL cannot hold a NUL byte");
    assert_refused(TEXT("select\n'é\xe9'"), "line 2, column 3: invalid UTF-8 byte 0xe9");
    assert_refused(TEXT("select 1 -- \xc3"), "line 1, column 13: invalid UTF-8 byte 0xc3");
    assert_refused(TEXT("select '\xed\xa0\x80'"), "line 1, column 9: invalid UTF-8 byte 0xed");
}
END_TEST

START_TEST(escapes_cannot_make_bytes_that_are_not_text)
{
    struct error err;

    ck_assert_int_eq(bind_within(TEXT("select E'\\xff'"), SIZE_MAX, false, &err), -EINVAL);
    ck_assert_int_eq(bind_within(TEXT("select E'a\\000'"), SIZE_MAX, false, &err), -EINVAL);
}
END_TEST

START_TEST(a_byte_order_mark_and_crlf_take_no_column)
{
    struct error err;

    ASSERT_OK(bind_within(TEXT(BYTE_ORDER_MARK "select 1 -- a\r\n, 2;\r\n"), SIZE_MAX, true, &err),
              &err);
    assert_refused(TEXT(BYTE_ORDER_MARK "select a"),
                   "line 1, column 8: column \"a\" does not exist");
    assert_refused(TEXT(BYTE_ORDER_MARK "select 1\r\n,, 2"),
                   "line 2, column 2: syntax error at or near \",\"");
}
END_TEST

START_TEST(a_query_file_points_to_ctl)
{
    static const char *const changes[] = { "insert into missing values (1)", "drop table missing",
                                           "create table t (a int)", "delete from t",
                                           "with w as (select 1) update t set a = 1" };
    struct error err;

    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        ck_assert_int_eq(bind_within(text_of(changes[i]), SIZE_MAX, true, &err), -EINVAL);
        ck_assert_ptr_nonnull(strstr(err.message, "ctl"));
    }
}
END_TEST

START_TEST(a_shortage_of_memory_is_an_error)
{
    struct budget budget;
    struct buffer sql;
    struct error err;
    size_t limit = 0;
    int rc;

    budget_init(&budget, NULL, SIZE_MAX);
    buffer_init(&sql, &budget);
    buffer_puts(&sql, "select distinct a + 1 as B");
    for (int i = 0; i < 50; i++)
        buffer_printf(&sql, ", sum(nullif(a, %d)) filter (where s in ('x', 'y')) c%d", i, i);
    buffer_puts(&sql, " from (values (1, 'x'), (2.5, null)) v(a, s) group by 1 order by 2 limit 1");

    while ((rc = bind_within((struct text){ sql.data, sql.size }, limit, false, &err)) == -ENOMEM)
        limit += 4096;
    ASSERT_OK(rc, &err);
    ck_assert_uint_gt(limit, 0);
    buffer_fini(&sql);
}
END_TEST

/* Whatever the tokens, the outcome is a statement or an error that says where. */
START_TEST(random_changes_to_a_query_are_handled)
{
    static const char *const tokens[] = {
        "select", "distinct", "a",     "as",   "X", ",",       "sum",   "(",   "#2",    ")",
        "*",      "-",        "1.5",   "from", "(", "values",  "(",     "1",   ",",     "'2'",
        "::",     "int",      ")",     ")",    "v", "(",       "A",     ",",   "\"b\"", ")",
        "where",  "not",      "v",     ".",    "b", "between", "null",  "and", "3",     "group",
        "by",     "1",        "order", "by",   "x", "desc",    "limit", "2",   ";",
    };
    uint64_t seed = 1;
    size_t accepted = 0;

    for (int round = 0; round < 5000; round++) {
        char sql[1024], *end = sql;
        struct error err;

        for (size_t i = 0; i < COUNT_OF(tokens); i++) {
            uint64_t dice = test_random(&seed) % 80;
            if (dice != 0)
                end = stpcpy(end, tokens[dice == 1 ? test_random(&seed) % COUNT_OF(tokens) : i]);
            end = stpcpy(end, " ");
        }
        int rc = bind_within(text_of(sql), SIZE_MAX, false, &err);
        if (rc && (rc != -EINVAL || strncmp(err.message, "line 1, ", strlen("line 1, ")) != 0))
            ck_abort_msg("%s: %s", sql, err.message);
        accepted += !rc;
    }
    ck_assert_uint_gt(accepted, 1000);
    ck_assert_uint_lt(accepted, 4000);
}
END_TEST

static void *bind_good_and_bad(void *failed)
{
    struct error err;

    *(bool *)failed |= bind_within(TEXT("select 1 + 1"), SIZE_MAX, false, &err) != 0 ||
                       bind_within(TEXT("select 1 +"), SIZE_MAX, false, &err) != -EINVAL;
    return NULL;
}

/* Version 15 of the parser's library takes a pthread key for each thread, and must go on working
 * when none is left. LeakSanitizer watches its memory. */
START_TEST(more_threads_than_keys_can_parse)
{
    bool failed = false;

    for (int i = 0; i < PTHREAD_KEYS_MAX + 10; i++) {
        pthread_t thread;
        ck_assert_int_eq(pthread_create(&thread, NULL, bind_good_and_bad, &failed), 0);
        ck_assert_int_eq(pthread_join(thread, NULL), 0);
    }
    ck_assert(!failed);
}
END_TEST

/* Each is as the library itself would print it. */
static const char *const printed[] = {
    "SELECT DISTINCT a, -1, 2.5, '', true, NULL, b'01' FROM s.t x WHERE c IN (SELECT 1) LIMIT 3",
    "WITH w AS (VALUES (1, 'a'), (2, 'b')) SELECT sum(a) OVER (ORDER BY b DESC) FROM w",
    "CREATE TABLE t (a int PRIMARY KEY, b numeric(9, 2) DEFAULT 0 NOT NULL)",
};

START_TEST(a_captured_tree_is_whole_and_outlives_later_parses)
{
    const PgQuery__ParseResult *trees[COUNT_OF(printed)];
    struct budget budget;
    struct arena arena;

    budget_init(&budget, NULL, SIZE_MAX);
    arena_init(&arena, &budget);
    for (size_t i = 0; i < COUNT_OF(printed); i++)
        pg_query_free_protobuf_parse_result(capture_parse(printed[i], &arena, &trees[i]));
    for (size_t i = 0; i < COUNT_OF(printed); i++) {
        PgQueryProtobuf packed = { protobuf_c_message_get_packed_size(&trees[i]->base) };
        packed.data = arena_bytes(&arena, packed.len);
        protobuf_c_message_pack(&trees[i]->base, (uint8_t *)packed.data);
        PgQueryDeparseResult result = pg_query_deparse_protobuf(packed);
        ck_assert_str_eq(result.query, printed[i]);
        pg_query_free_deparse_result(result);
    }
    arena_fini(&arena);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sql");
    TCase *tests = tcase_create("sql");

    tcase_add_loop_test(tests, splitting_does_not_depend_on_the_pieces, 0, COUNT_OF(splits));
    tcase_add_test(tests, bytes_that_are_not_text_are_refused);
    tcase_add_test(tests, escapes_cannot_make_bytes_that_are_not_text);
    tcase_add_test(tests, a_byte_order_mark_and_crlf_take_no_column);
    tcase_add_test(tests, a_query_file_points_to_ctl);
    tcase_add_test(tests, a_shortage_of_memory_is_an_error);
    tcase_add_test(tests, random_changes_to_a_query_are_handled);
    tcase_add_test(tests, more_threads_than_keys_can_parse);
    tcase_add_test(tests, a_captured_tree_is_whole_and_outlives_later_parses);
    suite_add_tcase(suite, tests);
    return suite;
}
