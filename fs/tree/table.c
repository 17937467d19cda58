#include "fs/tree/table.h"

#include <fcntl.h>
#include <string.h>

#include "fs/tree/append.h"
#include "fs/tree/columns.h"
#include "fs/tree/content.h"
#include "fs/tree/directory.h"
#include "fs/tree/feed.h"
#include "fs/tree/late_work.h"
#include "fs/tree/replace.h"
#include "fs/tree/slice.h"
#include "fs/tree/stats.h"
#include "fs/tree/stream_file.h"
#include "store/format/render.h"

int table_find(struct call *call, const char *name, bool is_trashed, struct table_view *out)
{
    struct engine *engine = call->tree->engine;
    struct error err;

    call_leave_if_remote(call);
    int rc =
        (is_trashed ? engine->ops->trash_open : engine->ops->table_open)(engine, name, out, &err);
    call_enter_if_remote(call);
    if (rc && rc != -ENOENT)
        call->err = err;
    return rc;
}

int table_open_view(struct call *call, const struct node *node, struct table_view *out)
{
    TRY(late_work_await(call, node->subject));
    return table_find(call, node->subject, node_within(node, &trashed_kind), out);
}

int table_check_exists(struct call *call, const char *name)
{
    struct table_view view;

    TRY(late_work_await(call, name));
    TRY(table_find(call, name, false, &view));
    rows_unref(view.rows);
    return 0;
}

/* For reading the rows, which an engine may first have to fetch. */
static int open_rows(struct call *call, const struct node *node, struct table_view *out)
{
    struct job job = { .cancelled = call->tree->stopping };

    TRY(table_open_view(call, node, out));
    if (!out->rows->ops->fetch)
        return 0;
    call->job = &job;
    call_leave(call);
    int rc = out->rows->ops->fetch(out->rows, &job, &call->err);
    call_enter(call);
    call->job = NULL;
    if (rc)
        rows_unref(out->rows);
    return rc;
}

static int table_getattr(struct call *call, struct node *node, struct stat *stat)
{
    struct table_view view;

    TRY(table_open_view(call, node, &view));
    stat->st_mtim = view.modified;
    rows_unref(view.rows);
    return 0;
}

/* The files of a table's directory. */

static int show_view(struct call *call, const struct node *node, struct content *content,
                     const struct table_view *view)
{
    TRY(content_show_rows(call, content, node, view->rows));
    content->modified = view->modified;
    content->table_id = view->id;
    content->origin = view->origin;
    content->version = view->version;
    return 0;
}

/* After any other change, or a drop, the open file keeps what it has. */
static int follow_appends(struct call *call, const struct node *node, struct content *content)
{
    struct table_view view;
    int rc = table_find(call, node->subject, false, &view);

    if (rc)
        return rc == -ENOENT ? 0 : rc;
    bool has_grown = view.id == content->table_id && view.origin == content->origin &&
                     view.version > content->version;
    rc = has_grown ? show_view(call, node, content, &view) : 0;
    rows_unref(view.rows);
    return rc;
}

static int data_generate(struct call *call, struct node *node, struct content *content)
{
    struct table_view view;

    if (node_within(node, &slice_kind)) {
        TRY(table_open_view(call, node, &view));
        content->modified = view.modified;
        rows_unref(view.rows);
        return slice_generate(call, node, content);
    }
    TRY(open_rows(call, node, &view));
    bool can_follow = !view.rows->ops->fetch && !node_within(node, &trashed_kind);
    int rc = show_view(call, node, content, &view);
    rows_unref(view.rows);
    if (can_follow && format_is_line_based(node->format))
        content->follow = follow_appends;
    return rc;
}

static int schema_generate(struct call *call, struct node *node, struct content *content)
{
    struct table_view view;

    TRY(table_open_view(call, node, &view));
    content->modified = view.modified;
    int rc = content_show_schema(call, content, &view);
    rows_unref(view.rows);
    return rc;
}

static int table_stream_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    struct table_view view;

    TRY(node_check_read_only(call, flags));
    if (node_within(node, &slice_kind))
        return slice_open_stream(call, node, out);
    TRY(table_open_view(call, node, &view));
    if (!view.rows->ops->fetch)
        return stream_file_open(call, node, (struct stream_source){ .rows = view.rows }, out);

    struct query *query;
    call_leave(call);
    int rc = call->tree->engine->ops->table_query(view.rows, &query, &call->err);
    call_enter(call);
    rows_unref(view.rows);
    return rc ? rc : stream_file_open(call, node, (struct stream_source){ .query = query }, out);
}

const struct node_kind table_data_kind = GENERATED_FILE(data_generate);
static const struct node_kind schema_kind = GENERATED_FILE(schema_generate);
static const struct node_kind stream_kind = STREAM_FILE(table_stream_open);

static int table_columns_lookup(struct call *call, struct node *directory, const char *name,
                                struct node **out)
{
    struct table_view view;

    TRY(table_open_view(call, directory, &view));
    int rc = columns_lookup(call, directory, name, &view.rows->schema, &table_data_kind, out);
    rows_unref(view.rows);
    return rc;
}

static int table_columns_list(struct call *call, struct node *directory, struct listing *listing)
{
    struct table_view view;

    TRY(table_open_view(call, directory, &view));
    int rc = columns_list(call, directory, &view.rows->schema, listing);
    rows_unref(view.rows);
    return rc;
}

/* So that `rm -r` gets as far as the table's own directory. */
static int ignore_remove(struct call *call, struct node *directory, const char *name)
{
    (void)call, (void)directory, (void)name;
    return 0;
}

static const struct node_kind columns_kind = {
    .mode = S_IFDIR | 0755,
    .identity = NODE_SHARED,
    .lookup = table_columns_lookup,
    .list = table_columns_list,
    .remove = ignore_remove,
    .open = directory_open,
};

/* tables/NAME.EXT, for the formats that can be written too. */

static int loadable_getattr(struct call *call, struct node *node, struct stat *stat)
{
    if (feed_describe(node, stat))
        return 0;
    return node->format ? content_getattr(call, node, stat) : table_getattr(call, node, stat);
}

/* A table has no owner, mode or time of its own to set, but `cp -p` should succeed. */
static int loadable_setattr(struct call *call, struct node *node, struct handle *handle,
                            const struct attribute_change *change)
{
    (void)node;
    if (!change->size)
        return 0;
    if (handle)
        return feed_truncate(call, handle, *change->size);
    return error_set(&call->err, -EPERM, "a table cannot be truncated");
}

static int loadable_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    if ((flags & O_ACCMODE) != O_RDONLY)
        return flags & O_APPEND ? append_open(call, node, out)
                                : replace_open(call, node, flags, out);
    if (node->format)
        return content_open(call, node, flags, out);
    error_format(&call->err, -EACCES, "a compressed file can be loaded, but not read");
    error_hint(&call->err, "read the table as NAME.csv");
    return -EACCES;
}

const struct node_kind loadable_kind = {
    .mode = S_IFREG | 0644,
    .identity = NODE_FRESH,
    .getattr = loadable_getattr,
    .setattr = loadable_setattr,
    .open = loadable_open,
    .generate = data_generate,
};

/* It has no bytes to read, and its mode says so. Were it readable, tar would believe the size of 0
 * and archive an empty file without opening it. */
const struct node_kind compressed_kind = {
    .mode = S_IFREG | 0200,
    .identity = NODE_FRESH,
    .getattr = loadable_getattr,
    .setattr = loadable_setattr,
    .open = loadable_open,
};

/* tables/NAME/, its slices, and trash/NAME@TIME/ */

static const struct member members[] = {
    { "data", &table_data_kind, .takes_format = true, .listed_as = "data.csv" },
    { "stream", &stream_kind, .takes_format = true },
    { "schema.yaml", &schema_kind },
    { "columns", &columns_kind },
    { "stats.yaml", &stats_kind },
    { NULL },
};

/* SQL cannot name what is in the trash, so there it has no statistics and no slices. */
static const struct member trashed_members[] = {
    { "data", &table_data_kind, .takes_format = true, .listed_as = "data.csv" },
    { "stream", &stream_kind, .takes_format = true },
    { "schema.yaml", &schema_kind },
    { "columns", &columns_kind },
    { NULL },
};

static int table_lookup(struct call *call, struct node *directory, const char *name,
                        struct node **out)
{
    struct table_view view;

    if (!strchr(name, '='))
        return members_lookup(call, directory, name, out);
    TRY(table_open_view(call, directory, &view));
    int rc = slice_lookup(call, directory, name, &view.rows->schema, out);
    rows_unref(view.rows);
    return rc;
}

const struct node_kind table_kind = {
    .mode = S_IFDIR | 0755,
    .identity = NODE_SHARED,
    .members = members,
    .lookup = table_lookup,
    .list = members_list,
    .remove = ignore_remove,
    .getattr = table_getattr,
    .open = directory_open,
};

const struct node_kind slice_kind = {
    .mode = S_IFDIR | 0555,
    .identity = NODE_SHARED,
    .members = members,
    .lookup = table_lookup,
    .list = members_list,
    .getattr = table_getattr,
    .open = directory_open,
    .destroy = slice_destroy,
};

const struct node_kind trashed_kind = {
    .mode = S_IFDIR | 0755,
    .identity = NODE_SHARED,
    .members = trashed_members,
    .lookup = members_lookup,
    .list = members_list,
    .remove = ignore_remove,
    .getattr = table_getattr,
    .open = directory_open,
};
