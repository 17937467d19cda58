/* Appending loads: what each does to a table, and what a stream has committed when. */
#include "tests/unit/load_support.h"

#include <stdlib.h>

struct append_case {
    const char *first, *more;
    const char *types, *csv; /* or NULL, and the start of the error */
    const char *name, *options[3];
};

#define NS "n,s\n1,a\n"

static const struct append_case cases[] = {
    { NS, "2,b\n3,s", "bigint|text", NS "2,b\n3,s\n" },
    { NS, "S;N\nb;2\n", "bigint|text", NS "2,b\n" },
    { NS, "s\nb\n", "bigint|text", NS ",b\n" },
    { NS, "2,007\nn,s\nNA,NA\n", "bigint|text", NS "2,007\n,NA\n" },
    { NS, "2.75,b\n", "numeric", "n,s\n1.00,a\n2.75,b\n" },
    { NS, "89441000300000000011,b\n", "numeric(38,0)|text", NS "89441000300000000011,b\n" },
    { "n\n9007199254740993\n", "0.00001\n", "numeric", "n\n9007199254740993.00000\n0.00001\n" },
    { "d\n2024-01-01\n", "2024-01-02 03:04\n", "timestamp",
      "d\n2024-01-01 00:00:00\n2024-01-02 03:04:00\n" },
    { "n,s\n1,\n", "2,2024-01-01\n", "bigint|date", "n,s\n1,\n2,2024-01-01\n" },
    { ",a,a\n1,x,y\n", ",a,a\n2,v,w\n", "bigint|text|text", "c1,a,a_2\n1,x,y\n2,v,w\n" },
    { NS, "{\"k\":true,\"N\":2}\n", "bigint|text|boolean", "n,s,k\n1,a,\n2,,true\n", "t.jsonl" },

    /* What the table remembers. */
    { "d;n\n25/12/2024;1,5\n", "03/04/2025;1.044\n", "date|numeric(18,1)",
      "d,n\n2024-12-25,1.5\n2025-04-03,1044.0\n" },
    { "s;n\nx;0,125\n", "y,1.044\n", "text|numeric(18,3)", "s,n\nx,0.125\ny,1.044\n" },
    { "s;t\nx;y\n", "a,b;c\n", "text|text", "s,t\nx,y\n\"a,b\",c\n" },
    { "n,s\n1,a\n", "007,-\n", "bigint|text", NS "7,\n", NULL, { "null=-", "type=n=bigint" } },

    { NS, "x,b\n", NULL, "line 1, column \"n\": \"x\" does not fit bigint" },
    { NS, "2,b\n007,c\n", NULL, "line 2, column \"n\": \"007\" does not fit bigint" },
    { NS, "2,b,c\n", NULL, "line 1: names no column of the table, and has 3 fields" },
    { NS, "n,z\n", NULL, "line 1: field 2 of the header is no column" },
    { NS, "1e99,b\n", NULL, "line 1 or later, column \"n\": a value does not fit bigint" },
    { "x\n1e3\n", "0.123456789012345678\n", NULL, "line 1 or later, column \"x\"" },
    { "d\n2024-01-01\n", "03/04/2025\n", NULL, "line 1, column \"d\": its dates could have" },
    { NS, "{\"n\":\"2\"}\n", NULL, "line 1, column \"n\": the string \"2\" does not", "t.jsonl" },
};

static void assert_starts(const char *actual, const char *start)
{
    ck_assert_msg(actual && strncmp(actual, start, strlen(start)) == 0, "%s", actual);
}

static void start_with(struct test_loader *loader, const char *file, const char *const *options)
{
    loader_init(loader);
    loader_request(loader, NULL, options);
    struct outcome outcome = loader_run(loader, text_of(file), (struct feeding){ 0 });
    ck_assert_pstr_eq(outcome.error, NULL);
    outcome_fini(&outcome);
    loader_request(loader, NULL, NULL);
    loader->request.mode = LOAD_STREAM;
}

static void assert_csv(struct test_loader *loader, const char *csv)
{
    struct outcome outcome = loader_describe(loader);

    ck_assert_pstr_eq(outcome.csv, csv);
    outcome_fini(&outcome);
}

/* Each case all or nothing, and as a stream that is committed after every few bytes. */
START_TEST(file_is_appended)
{
    const struct append_case *c = &cases[_i / 2];
    bool streams = _i % 2;
    struct test_loader loader;

    start_with(&loader, c->first, c->options);
    loader_request(&loader, c->name, NULL);
    loader.request.mode = streams ? LOAD_STREAM : LOAD_APPEND;
    struct outcome outcome =
        loader_run(&loader, text_of(c->more), (struct feeding){ _i + 1, 3, streams });
    if (c->types) {
        ck_assert_pstr_eq(outcome.error, NULL);
        assert_starts(outcome.types, c->types);
        ck_assert_str_eq(outcome.csv, c->csv);
    } else {
        assert_starts(outcome.error, c->csv);
    }
    outcome_fini(&outcome);
    loader_fini(&loader);
}

static int write_text(struct load *load, const char *text, struct error *err)
{
    return load_write(load, text, strlen(text), err);
}

START_TEST(stream_commits_whole_rows)
{
    struct test_loader loader;
    struct error err;
    bool unfinished;

    start_with(&loader, NS, NULL);
    struct load *load = loader_open(&loader);
    ASSERT_OK(write_text(load, "2,b\n3", &err), &err);
    ck_assert_int_eq(load_checkpoint(load, &unfinished, &err), -EINVAL);
    ck_assert(unfinished);
    assert_csv(&loader, NS "2,b\n");
    ASSERT_OK(write_text(load, ",c", &err), &err);
    ASSERT_OK(load_checkpoint(load, &unfinished, &err), &err);
    assert_csv(&loader, NS "2,b\n");
    ASSERT_OK(write_text(load, "d\n", &err), &err);
    ck_assert_int_eq(write_text(load, "x,e\n", &err), -EINVAL);
    ck_assert_str_eq(err.message, "line 3, column \"n\": \"x\" does not fit bigint; 1 row of this "
                                  "append was kept");
    load_destroy(load);
    assert_csv(&loader, NS "2,b\n");
    loader_fini(&loader);
}

START_TEST(two_streams_make_one_table)
{
    struct test_loader loader;
    struct error err;

    loader_init(&loader);
    loader.request.mode = LOAD_STREAM;
    struct load *one = loader_open(&loader), *other = loader_open(&loader);
    ASSERT_OK(write_text(one, NS, &err), &err);
    ASSERT_OK(write_text(other, "s,n\nb,2\n", &err), &err);
    ASSERT_OK(load_commit(one, NULL, &err), &err);
    ASSERT_OK(load_commit(other, NULL, &err), &err);
    load_destroy(one);
    load_destroy(other);
    assert_csv(&loader, NS "2,b\n");
    loader_fini(&loader);
}

START_TEST(long_append_is_all_or_nothing)
{
    struct test_loader loader;
    struct buffer file = file_begin();

    start_with(&loader, NS, NULL);
    loader.request.mode = LOAD_APPEND;
    loader.small_pieces = true;
    buffer_puts(&file, NS);
    for (int i = 0; i < 40000; i++)
        buffer_printf(&file, "%d,row %d\n", i, i);
    size_t good_size = file.size;
    buffer_puts(&file, "x,y\n");
    struct text more = file_end(&file);
    more = (struct text){ more.data + strlen(NS), more.size - strlen(NS) };

    struct outcome outcome = loader_run(&loader, more, (struct feeding){ 1, 50000 });
    assert_starts(outcome.error, "line 40001, column \"n\"");
    outcome_fini(&outcome);
    assert_csv(&loader, NS);

    file.data[good_size] = '\0';
    loader.request.mode = LOAD_STREAM;
    outcome = loader_run(&loader, text_of(more.data), (struct feeding){ 1, 50000, 5 });
    ck_assert(outcome.csv && strcmp(outcome.csv, file.data) == 0);
    outcome_fini(&outcome);
    buffer_fini(&file);
    loader_fini(&loader);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("appending loads");
    TCase *tests = tcase_create("appends");

    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, file_is_appended, 0, 2 * COUNT_OF(cases));
    tcase_add_test(tests, stream_commits_whole_rows);
    tcase_add_test(tests, two_streams_make_one_table);
    tcase_add_test(tests, long_append_is_all_or_nothing);
    suite_add_tcase(suite, tests);
    return suite;
}
