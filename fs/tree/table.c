#include "fs/tree/table.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "fs/tree/append.h"
#include "fs/tree/columns.h"
#include "fs/tree/content.h"
#include "fs/tree/directory.h"
#include "fs/tree/feed.h"
#include "fs/tree/file_name.h"
#include "fs/tree/late_work.h"
#include "fs/tree/replace.h"
#include "fs/tree/stream_file.h"
#include "store/format/render.h"

static int open_view(struct call *call, const char *name, struct table_view *out)
{
    struct engine *engine = call->tree->engine;

    TRY(late_work_await(call, name));
    int rc = engine->ops->table_open(engine, name, out, &call->err);
    if (rc == -ENOENT)
        *call->err.message = '\0';
    return rc;
}

/* For reading the rows, which an engine may first have to fetch. */
static int open_rows(struct call *call, const char *name, struct table_view *out)
{
    struct job job = { .cancelled = call->tree->stopping };

    TRY(open_view(call, name, out));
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

bool table_exists(struct tree *tree, const char *name)
{
    struct table_view view;
    struct error err;
    int rc = tree->engine->ops->table_open(tree->engine, name, &view, &err);

    if (!rc)
        rows_unref(view.rows);
    return rc != -ENOENT;
}

static int table_check_exists(struct call *call, const char *name)
{
    TRY(late_work_await(call, name));
    return table_exists(call->tree, name) ? 0 : -ENOENT;
}

static int table_getattr(struct call *call, struct node *node, struct stat *stat)
{
    struct table_view view;

    TRY(open_view(call, node->subject, &view));
    stat->st_mtim = view.modified;
    rows_unref(view.rows);
    return 0;
}

/* The files of a table's directory. */

static int data_generate(struct call *call, struct node *node, struct content *content)
{
    struct table_view view;

    TRY(open_rows(call, node->subject, &view));
    content->modified = view.modified;
    int rc = content_show_rows(call, content, node, view.rows);
    rows_unref(view.rows);
    return rc;
}

static int schema_generate(struct call *call, struct node *node, struct content *content)
{
    struct table_view view;

    TRY(open_view(call, node->subject, &view));
    content->modified = view.modified;
    int rc = content_show_schema(call, content, &view);
    rows_unref(view.rows);
    return rc;
}

static int table_stream_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    struct table_view view;

    TRY(node_check_read_only(call, flags));
    TRY(open_view(call, node->subject, &view));
    if (!view.rows->ops->fetch)
        return stream_file_open(call, node, (struct stream_source){ .rows = view.rows }, out);

    struct query *query;
    call_leave(call);
    int rc = call->tree->engine->ops->table_query(view.rows, &query, &call->err);
    call_enter(call);
    rows_unref(view.rows);
    return rc ? rc : stream_file_open(call, node, (struct stream_source){ .query = query }, out);
}

static const struct node_kind data_kind = GENERATED_FILE(data_generate);
static const struct node_kind schema_kind = GENERATED_FILE(schema_generate);
static const struct node_kind stream_kind = STREAM_FILE(table_stream_open);

static int table_columns_lookup(struct call *call, struct node *directory, const char *name,
                                struct node **out)
{
    struct table_view view;

    TRY(open_view(call, directory->subject, &view));
    int rc = columns_lookup(call, directory, name, &view.rows->schema, &data_kind, out);
    rows_unref(view.rows);
    return rc;
}

static int table_columns_list(struct call *call, struct node *directory, struct listing *listing)
{
    struct table_view view;

    TRY(open_view(call, directory->subject, &view));
    int rc = columns_list(call, directory, &view.rows->schema, listing);
    rows_unref(view.rows);
    return rc;
}

static const struct node_kind columns_kind = {
    .mode = S_IFDIR | 0755,
    .identity = NODE_SHARED,
    .lookup = table_columns_lookup,
    .list = table_columns_list,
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
    error_format(&call->err, -EOPNOTSUPP, "a file of this kind can be loaded, but not read");
    error_hint(&call->err, "read the table as NAME.csv");
    return -EOPNOTSUPP;
}

static const struct node_kind loadable_kind = {
    .mode = S_IFREG | 0644,
    .identity = NODE_FRESH,
    .getattr = loadable_getattr,
    .setattr = loadable_setattr,
    .open = loadable_open,
    .generate = data_generate,
};

/* tables/NAME/ */

static const struct member members[] = {
    { "data", &data_kind, .takes_format = true, .listed_as = "data.csv" },
    { "stream", &stream_kind, .takes_format = true },
    { "schema.yaml", &schema_kind },
    { "columns", &columns_kind },
    { "stats.yaml" },
    { NULL },
};

static int table_lookup(struct call *call, struct node *directory, const char *name,
                        struct node **out)
{
    if (strchr(name, '='))
        return error_set(&call->err, -ENOENT, "slices are not supported");
    return members_lookup(call, directory, name, out);
}

static int refuse_remove(struct call *call, struct node *directory, const char *name)
{
    (void)directory, (void)name;
    error_format(&call->err, -EOPNOTSUPP, "removing a table's files is not supported");
    error_hint(&call->err, "write DROP TABLE to ctl, or replace it with cp");
    return -EOPNOTSUPP;
}

static const struct node_kind table_kind = {
    .mode = S_IFDIR | 0755,
    .identity = NODE_SHARED,
    .members = members,
    .lookup = table_lookup,
    .list = members_list,
    .remove = refuse_remove,
    .getattr = table_getattr,
    .open = directory_open,
};

/* tables/ */

/* The table that a file of this name would be loaded into; false if it cannot be. */
static bool loadable_table(const char *name, struct input_kind *kind, struct file_name *table)
{
    size_t size = *name == '.' ? 0 : input_kind_of(name, kind);

    *(char *)mempcpy(table->text, name, MIN(size, FILE_NAME_MAX_BYTES)) = '\0';
    *table = file_name_decode(table->text);
    return size > 0;
}

/* It has no format, and so cannot be read, if colfs does not write such a file. */
static struct node_target loadable_target(const char *name, const char *table)
{
    struct file_name stem, extension = { 0 };
    const char *given = file_name_split(name, &stem);

    for (size_t i = 0; given[i]; i++)
        extension.text[i] = (char)tolower(given[i]);
    return (struct node_target){ &loadable_kind, table, format_find(extension.text) };
}

static int lookup_with_format(struct call *call, struct node *directory, const char *name,
                              struct node **out)
{
    struct file_name stem, table;
    struct input_kind kind;

    if (loadable_table(name, &kind, &table)) {
        TRY(table_check_exists(call, table.text));
        return node_find(call, directory, name, loadable_target(name, table.text), out);
    }
    const char *extension = file_name_split(name, &stem);
    if (!extension)
        return -ENOENT;

    table = file_name_decode(stem.text);
    struct node_target target = { &data_kind, table.text };
    TRY(table_check_exists(call, table.text));
    TRY(directory_find_format(call, extension, &target.format));
    return node_find(call, directory, name, target, out);
}

static int tables_lookup(struct call *call, struct node *directory, const char *name,
                         struct node **out)
{
    if (*name == '.')
        return -ENOENT;

    struct file_name table = file_name_decode(name);
    int rc = table_check_exists(call, table.text);
    if (rc == -ENOENT)
        return lookup_with_format(call, directory, name, out);
    TRY(rc);
    return node_find(call, directory, name, (struct node_target){ &table_kind, table.text }, out);
}

static int tables_list(struct call *call, struct node *directory, struct listing *listing)
{
    struct engine *engine = call->tree->engine;
    const char **tables;
    size_t count;

    TRY(late_work_await(call, NULL));
    TRY(engine->ops->table_list(engine, &listing->arena, &tables, &count, &call->err));
    for (size_t i = 0; i < count; i++) {
        struct file_name name;
        if (file_name_encode(tables[i], &name))
            listing_add(listing, name.text, node_ino(directory, name.text), S_IFDIR);
    }
    return 0;
}

static int tables_create(struct call *call, struct node *directory, const char *name, mode_t mode,
                         struct node **out)
{
    struct file_name table;
    struct input_kind kind;

    (void)mode;
    if (!loadable_table(name, &kind, &table))
        return input_refuse_name(&call->err);
    return node_create(call, directory, name, loadable_target(name, table.text), out);
}

static int tables_rename(struct call *call, struct node *directory, const char *name,
                         const char *new_name)
{
    (void)directory, (void)name, (void)new_name;
    return error_set(&call->err, -EOPNOTSUPP, "renaming a table is not supported");
}

static int tables_getattr(struct call *call, struct node *node, struct stat *stat)
{
    (void)node;
    stat->st_mtim = call->tree->tables_modified;
    return 0;
}

const struct node_kind tables_kind = {
    .mode = S_IFDIR | 0755,
    .identity = NODE_CACHED,
    .lookup = tables_lookup,
    .list = tables_list,
    .create = tables_create,
    .remove = refuse_remove,
    .rename = tables_rename,
    .getattr = tables_getattr,
    .setattr = node_ignore_change,
    .open = directory_open,
};
