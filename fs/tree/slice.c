#include "fs/tree/slice.h"

#include <string.h>

#include "fs/tree/columns.h"
#include "fs/tree/content.h"
#include "fs/tree/file_name.h"
#include "fs/tree/log.h"
#include "fs/tree/run.h"
#include "fs/tree/stream_file.h"
#include "fs/tree/table.h"
#include "query/sql/quote.h"
#include "store/vector/value_text.h"

/* A node's state. */
struct slice {
    struct buffer condition;
    struct run *run;
};

static void append_condition(struct buffer *sql, const struct column *column, const char *value)
{
    sql_quote_name(sql, column->name);
    if (*value) {
        buffer_puts(sql, " = ");
        sql_quote_string(sql, value);
        return;
    }
    buffer_puts(sql, " is null");
    if (column->type.id == TYPE_TEXT) {
        buffer_puts(sql, " or ");
        sql_quote_name(sql, column->name);
        buffer_puts(sql, " = ''");
    }
}

void slice_append_source(struct buffer *sql, const struct node *directory)
{
    buffer_puts(sql, " from ");
    sql_quote_name(sql, directory->subject);
    for (const struct node *at = directory; at->kind == &slice_kind; at = at->parent) {
        const struct slice *slice = at->state;
        buffer_puts(sql, at == directory ? " where (" : " and (");
        buffer_append(sql, slice->condition.data, slice->condition.size);
        buffer_puts(sql, ")");
    }
}

/* The column's name may have `=` in it too. */
static int find_column(struct call *call, const struct schema *schema, const char *name,
                       const struct column **column, struct file_name *value)
{
    for (const char *equals = name; (equals = strchr(equals, '=')); equals++) {
        struct file_name before;
        size_t index;

        *(char *)mempcpy(before.text, name, equals - name) = '\0';
        int rc = columns_find(call, schema, before.text, &index);
        if (rc == -ENOENT)
            continue;
        TRY(rc);
        *column = &schema->columns[index];
        *value = file_name_decode(equals + 1);
        return 0;
    }
    return error_set(&call->err, -ENOENT, "the table has no such column");
}

static int check_value(struct call *call, struct type type, const char *text)
{
    struct value value;
    struct arena arena;

    if (!*text)
        return 0;
    arena_init(&arena, &call->tree->budget);
    int rc = value_parse(type, string_text(text), ROUNDING_REFUSED, &arena, &value, &call->err);
    arena_fini(&arena);
    return rc == -EINVAL ? -ENOENT : rc;
}

/* The condition is made again at each lookup, as the column may have changed its type. */
static int set_condition(struct call *call, struct node *node, const struct column *column,
                         const char *value)
{
    struct budget *budget = &call->tree->budget;
    struct buffer condition;

    if (!node->state && !(node->state = memory_zalloc(budget, sizeof(struct slice))))
        return error_memory(&call->err);
    buffer_init(&condition, budget);
    append_condition(&condition, column, value);
    if (condition.failed) {
        buffer_fini(&condition);
        return error_memory(&call->err);
    }
    struct slice *slice = node->state;
    buffer_fini(&slice->condition);
    slice->condition = condition;
    return 0;
}

int slice_lookup(struct call *call, struct node *directory, const char *name,
                 const struct schema *schema, struct node **out)
{
    const struct column *column;
    struct file_name value;

    TRY(find_column(call, schema, name, &column, &value));
    TRY(check_value(call, column->type, value.text));
    TRY(node_find(call, directory, name, (struct node_target){ &slice_kind, directory->subject },
                  out));
    int rc = set_condition(call, *out, column, value.text);
    if (rc)
        node_unuse(*out);
    return rc;
}

void slice_destroy(struct node *node)
{
    struct slice *slice = node->state;

    if (!slice)
        return;
    run_forget(slice->run);
    buffer_fini(&slice->condition);
    memory_free(slice);
}

/* The caller ends `sql`, whatever the outcome. SQL would take another table for a missing one if
 * their names differ only in letter case. */
static int make_query(struct call *call, const struct node *directory, struct buffer *sql)
{
    buffer_init(sql, &call->tree->budget);
    TRY(table_check_exists(call, directory->subject));
    buffer_puts(sql, "select *");
    slice_append_source(sql, directory);
    return buffer_check(sql, &call->err);
}

int slice_generate(struct call *call, struct node *node, struct content *content)
{
    const struct node *directory = node_within(node, &slice_kind);
    struct slice *slice = directory->state;
    char path[sizeof call->err.message];
    struct buffer sql;

    node_path(directory, path, sizeof path);
    int rc = make_query(call, directory, &sql);
    if (!rc)
        rc = run_share(call, &slice->run, &sql, path, &content->run);
    buffer_fini(&sql);
    TRY(rc);
    content->run->expires = true; /* there is no end to the slices that may be asked for */
    TRY(run_check(call, content->run));
    return content_show_rows(call, content, node, content->run->rows);
}

int slice_open_stream(struct call *call, struct node *node, struct handle **out)
{
    struct query *query;
    struct buffer sql;

    runs_make_room(call->tree);
    int rc = make_query(call, node->parent, &sql);
    if (!rc)
        rc = run_plan_sql(call, &sql, &query);
    buffer_fini(&sql);
    return rc ? rc : stream_file_open(call, node, (struct stream_source){ .query = query }, out);
}
