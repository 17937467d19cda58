/* Prints what the tables of functions say of themselves: the page docs/functions.md, or a test file
 * that runs every example. */
#include <stdio.h>

#include "query/func/function.h"
#include "query/func/window.h"

static const char introduction[] =
    "# Functions and operators\n\n"
    "`build/tests/sql/reference page > docs/functions.md` writes this page from the tables in\n"
    "`query/func`, and the tests run each example. [sql.md](sql.md) has the keyword forms, and\n"
    "[patterns.md](patterns.md) the regular expressions, format patterns and time zones.\n\n"
    "A NULL argument gives NULL unless the row says otherwise. `exact` is any integer or "
    "`numeric`.\n"
    "Parameters in brackets may be left out from the right. A row with no description shares that\n"
    "of the row above.\n";

/* The rows that the examples of aggregates and window functions see. */
#define ROWS "(values (1), (2), (2), (7)) t (x)"

struct entry {
    const char *signature, *summary, *example, *expect;
};

static bool as_page;

static void print_title(const char *title, const char *note)
{
    if (as_page)
        printf("\n## %s\n\n%s| Call | Gives | Example | Result |\n|---|---|---|---|\n", title,
               note);
}

static void print_cell(const char *text, const char *quote)
{
    printf("| %s", quote);
    for (; text && *text; text++)
        printf("%s%c", *text == '|' ? "\\" : "", *text);
    printf("%s ", quote);
}

static void print_entry(struct entry entry, const char *before, const char *after)
{
    if (!as_page) {
        printf("query exact\nselect %s%s%s\n----\n%s\n\n", before, entry.example, after,
               entry.expect);
        return;
    }
    print_cell(entry.signature, "`");
    print_cell(entry.summary, "");
    print_cell(entry.example, "`");
    print_cell(entry.expect, "`");
    puts("|");
}

static void print_scalars(const struct function_table *table)
{
    struct budget budget;
    struct buffer signature;

    budget_init(&budget, NULL, SIZE_MAX);
    buffer_init(&signature, &budget);
    print_title(table->title, "");
    for (const struct function *f = table->rows; f->name; f++) {
        signature.size = 0;
        function_print(f, &signature);
        buffer_append(&signature, "", 1);
        print_entry((struct entry){ signature.data, f->summary, f->example, f->expect }, "", "");
    }
    buffer_fini(&signature);
}

static void print_aggregates(void)
{
    print_title("Aggregates", "In the examples, `x` is 1, 2, 2 and 7.\n\n");
    for (const struct aggregate *a = aggregates; a->name; a++)
        if (a->example)
            print_entry((struct entry){ a->signature, a->summary, a->example, a->expect }, "",
                        " from " ROWS);
}

static void print_windows(void)
{
    print_title("Window functions",
                "The examples are `OVER (ORDER BY x)`, where `x` is 1, 2, 2 and 7.\n\n");
    for (const struct window_function *w = window_functions; w->name; w++)
        print_entry((struct entry){ w->signature, w->summary, w->example, w->expect },
                    "string_agg(coalesce(v::text, 'NULL'), ', ') from (select ",
                    " over (order by x) v from " ROWS ") w");
}

int main(int argc, char **argv)
{
    as_page = argc == 2 && strcmp(argv[1], "page") == 0;
    if (!as_page && (argc != 2 || strcmp(argv[1], "examples") != 0)) {
        fputs("usage: reference page|examples\n", stderr);
        return 2;
    }
    fputs(as_page ? introduction : "", stdout);
    for (const struct function_table *table = function_tables; table->rows; table++)
        print_scalars(table);
    print_aggregates();
    print_windows();
    return fflush(stdout) != 0;
}
