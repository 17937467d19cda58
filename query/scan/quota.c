#include "query/scan/quota.h"

#include <inttypes.h>

/* A statement, cut short where the hint has no more room. */
struct advice {
    char text[sizeof((struct error *)NULL)->hint];
    size_t size;
};

static void add_text(struct advice *advice, const char *text)
{
    for (; *text && advice->size + 1 < sizeof advice->text; text++)
        advice->text[advice->size++] = *text;
}

static void add_name(struct advice *advice, const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyz_0123456789";
    const char *quote = name[strspn(name, plain)] || *name <= '9' ? "\"" : "";

    add_text(advice, quote);
    for (; *name; name++)
        add_text(advice, *name == '"' ? "\"\"" : (char[]){ *name, 0 });
    add_text(advice, quote);
}

static void advise(const struct scan_spec *spec, struct error *err)
{
    struct advice advice = { 0 };
    size_t missing = 0, wanted = 0;

    add_name(&advice, spec->table->contents.name);
    for (size_t i = 0; i < spec->column_count; i++) {
        wanted += spec->columns[i].wants_index;
        if (spec->columns[i].wants_index && !scan_column_is_indexed(spec, i)) {
            add_text(&advice, missing++ ? ", " : " (");
            add_name(&advice, scan_column_name(spec, i));
        }
    }
    if (missing)
        error_hint(err, "rows found by an index are free: CREATE INDEX ON %s)", advice.text);
    else if (wanted && !spec->may_use_indexes)
        error_hint(err, "rows found by an index are free: SET multi_index = auto");
    else
        error_hint(err, "no index can answer this; filter on indexed columns, or raise scan_quota");
}

int scan_charge(struct scan_spec *spec, uint64_t row_count, struct error *err)
{
    struct scan_quota *quota = spec->quota;

    if (!row_count)
        return 0;
    spec->rows_scanned += row_count;
    if (!quota || atomic_fetch_add(&quota->used, row_count) + row_count <= quota->limit)
        return 0;
    error_format(err, -EDQUOT,
                 "the query would scan more than scan_quota, %" PRIu64 " rows, in table \"%s\"",
                 quota->limit, spec->table->contents.name);
    advise(spec, err);
    return -EDQUOT;
}

void scan_refund(struct scan_spec *spec)
{
    if (!spec->quota)
        return;
    spec->quota->used -= spec->rows_scanned - spec->rows_refunded;
    spec->rows_refunded = spec->rows_scanned;
}
