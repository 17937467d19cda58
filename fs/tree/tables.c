#include "fs/tree/tables.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "fs/tree/caller.h"
#include "fs/tree/directory.h"
#include "fs/tree/late_work.h"
#include "fs/tree/run.h"
#include "fs/tree/scratch.h"
#include "fs/tree/table.h"
#include "store/format/render.h"

#define UNLINK_MEMORY_NS (2 * NANOS_PER_SECOND)

struct unlinked {
    pid_t process;
    int64_t at_ns;
    struct file_name table, in_trash;
    LIST_ENTRY(unlinked) link;
};

/* Names. */

bool tables_find_loadable(const char *name, struct input_kind *kind, struct file_name *table)
{
    size_t size = *name == '.' ? 0 : input_kind_of(name, kind);

    *(char *)mempcpy(table->text, name, MIN(size, FILE_NAME_MAX_BYTES)) = '\0';
    *table = file_name_decode(table->text);
    return size > 0;
}

static struct node_target loadable_target(const char *name, const char *table)
{
    struct file_name stem, extension = { 0 };
    const char *given = file_name_split(name, &stem);

    for (size_t i = 0; given[i]; i++)
        extension.text[i] = (char)tolower(given[i]);
    const struct format *format =
        format_find(strcmp(extension.text, "ndjson") == 0 ? "jsonl" : extension.text);
    return (struct node_target){ format ? &loadable_kind : &compressed_kind, table, format };
}

/* What a name in tables/ stands for, if not a scratch file. The subject is kept in `table`. */
static int resolve(struct call *call, const char *name, struct file_name *table,
                   struct node_target *out)
{
    struct input_kind kind;
    struct file_name stem;

    if (*name == '.')
        return -ENOENT;
    *table = file_name_decode(name);
    *out = (struct node_target){ &table_kind, table->text };
    int rc = table_check_exists(call, table->text);
    if (rc != -ENOENT)
        return rc;

    if (tables_find_loadable(name, &kind, table)) {
        *out = loadable_target(name, table->text);
        return table_check_exists(call, table->text);
    }
    const char *extension = file_name_split(name, &stem);
    if (!extension)
        return -ENOENT;
    *table = file_name_decode(stem.text);
    out->kind = &table_data_kind;
    TRY(table_check_exists(call, table->text));
    return directory_find_format(call, extension, &out->format);
}

static int list_names(struct call *call, bool is_trashed, struct arena *arena, const char ***names,
                      size_t *count)
{
    struct engine *engine = call->tree->engine;

    call_leave_if_remote(call);
    int rc = (is_trashed ? engine->ops->trash_list : engine->ops->table_list)(engine, arena, names,
                                                                              count, &call->err);
    call_enter_if_remote(call);
    return rc;
}

static int list_tables(struct call *call, struct node *directory, struct listing *listing)
{
    const char **tables;
    size_t count;

    TRY(late_work_await(call, NULL));
    TRY(list_names(call, directory->kind == &trash_kind, &listing->arena, &tables, &count));
    for (size_t i = 0; i < count; i++) {
        struct file_name name;
        if (file_name_encode(tables[i], &name))
            listing_add(listing, name.text, node_ino(directory, name.text), S_IFDIR);
    }
    return 0;
}

/* Changes. */

enum change { DROP, RENAME, RESTORE, PURGE };

static int change(struct call *call, enum change change, const char *name, const char *to)
{
    struct engine *engine = call->tree->engine;
    struct job job = { 0 };

    if (to)
        TRY(late_work_await(call, to));
    call->job = &job;
    call_leave(call);
    int rc = change == DROP      ? engine->ops->table_drop(engine, name, &job, &call->err)
             : change == RENAME  ? engine->ops->table_rename(engine, name, to, &job, &call->err)
             : change == RESTORE ? engine->ops->trash_restore(engine, name, to, &job, &call->err)
                                 : engine->ops->trash_purge(engine, name, &call->err);
    call_enter(call);
    call->job = NULL;
    runs_follow_tables(call->tree);
    return rc;
}

/* Unlinking, which may be the first half of a replace. */

void tables_forget_unlinked(struct tree *tree, int64_t now_ns)
{
    for (struct unlinked *at = LIST_FIRST(&tree->unlinked), *next; at; at = next) {
        next = LIST_NEXT(at, link);
        if (now_ns - at->at_ns > UNLINK_MEMORY_NS) {
            LIST_REMOVE(at, link);
            memory_free(at);
        }
    }
}

static bool is_trash_name_of(const char *name, const char *table)
{
    const char *at = strrchr(name, '@');

    return at && (size_t)(at - name) == strlen(table) && strncmp(name, table, at - name) == 0;
}

/* The last table of this name to go to the trash. */
static bool find_in_trash(struct call *call, const char *table, struct file_name *out)
{
    struct timespec last = { 0 };
    const char **names;
    struct arena arena;
    size_t count;

    *out->text = '\0';
    arena_init(&arena, &call->tree->budget);
    if (list_names(call, true, &arena, &names, &count))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        struct table_view view;
        if (!is_trash_name_of(names[i], table) || strlen(names[i]) > FILE_NAME_MAX_BYTES ||
            table_find(call, names[i], true, &view))
            continue;
        if (view.modified.tv_sec != last.tv_sec ? view.modified.tv_sec > last.tv_sec
                                                : view.modified.tv_nsec >= last.tv_nsec) {
            last = view.modified;
            memcpy(out->text, names[i], strlen(names[i]) + 1);
        }
        rows_unref(view.rows);
    }
    arena_fini(&arena);
    return *out->text;
}

static int unlink_table(struct call *call, const struct file_name *table)
{
    struct tree *tree = call->tree;
    struct unlinked *unlinked = memory_alloc(&tree->budget, sizeof *unlinked);
    if (!unlinked)
        return error_memory(&call->err);

    *unlinked = (struct unlinked){ caller_process(call->pid), .table = *table };
    int rc = change(call, DROP, table->text, NULL);
    if (rc || !tree_engine_status(tree).settings.trash_seconds ||
        !find_in_trash(call, table->text, &unlinked->in_trash)) {
        memory_free(unlinked);
        return rc;
    }
    unlinked->at_ns = runtime_clock_ns();
    tables_forget_unlinked(tree, unlinked->at_ns);
    LIST_INSERT_HEAD(&tree->unlinked, unlinked, link);
    return 0;
}

static int undo_unlink(struct call *call, const char *table)
{
    struct unlinked *unlinked;

    tables_forget_unlinked(call->tree, runtime_clock_ns());
    LIST_FOREACH (unlinked, &call->tree->unlinked, link)
        if (strcmp(unlinked->table.text, table) == 0)
            break;
    if (!unlinked || unlinked->process != caller_process(call->pid))
        return 0;

    LIST_REMOVE(unlinked, link);
    int rc = table_check_exists(call, table);
    if (rc == -ENOENT)
        rc = change(call, RESTORE, unlinked->in_trash.text, table);
    memory_free(unlinked);
    return rc == -ENOENT ? 0 : rc; /* it has been purged meanwhile */
}

/* tables/ */

static int tables_lookup(struct call *call, struct node *directory, const char *name,
                         struct node **out)
{
    struct node *scratch = scratch_find(call->tree, name);
    struct node_target target;
    struct file_name table;

    if (scratch) {
        *out = node_use(scratch);
        return 0;
    }
    TRY(resolve(call, name, &table, &target));
    return node_find(call, directory, name, target, out);
}

static int tables_list(struct call *call, struct node *directory, struct listing *listing)
{
    TRY(list_tables(call, directory, listing));
    scratch_list(call->tree, listing);
    return 0;
}

static int tables_create(struct call *call, struct node *directory, const char *name, mode_t mode,
                         int flags, struct node **out)
{
    struct file_name table;
    struct input_kind kind;

    (void)mode;
    if (!tables_find_loadable(name, &kind, &table))
        return scratch_takes_name(name) ? scratch_create(call, directory, name, out)
                                        : input_refuse_name(&call->err);
    if (!(flags & O_APPEND))
        TRY(undo_unlink(call, table.text));
    return node_create(call, directory, name, loadable_target(name, table.text), out);
}

static int tables_remove(struct call *call, struct node *directory, const char *name)
{
    struct node_target target;
    struct file_name table;

    (void)directory;
    if (scratch_find(call->tree, name)) {
        scratch_remove(call->tree, name);
        return 0;
    }
    TRY(resolve(call, name, &table, &target));
    return target.kind == &table_kind ? change(call, DROP, table.text, NULL)
                                      : unlink_table(call, &table);
}

/* The table that a directory called `name` in tables/ would be. */
static int name_directory(struct call *call, const char *name, struct file_name *table)
{
    *table = file_name_decode(name);
    if (*name != '.')
        return 0;
    error_format(&call->err, -EINVAL, "a table's directory cannot start with a dot");
    error_hint(&call->err, "write the dot as %%2E");
    return -EINVAL;
}

static int rename_table(struct call *call, const struct node_target *from, const char *new_name)
{
    struct input_kind kind;
    struct file_name to;

    if (from->kind == &table_kind)
        TRY(name_directory(call, new_name, &to));
    else if (!tables_find_loadable(new_name, &kind, &to))
        return input_refuse_name(&call->err);
    if (strcmp(from->subject, to.text) == 0)
        return error_set(&call->err, -EINVAL, "both names are of the same table");
    return change(call, RENAME, from->subject, to.text);
}

static int tables_rename(struct call *call, const char *name, struct node *new_directory,
                         const char *new_name)
{
    struct node_target from;
    struct file_name table;

    if (scratch_find(call->tree, name))
        return new_directory->kind == &tables_kind ? scratch_rename(call, name, new_name)
                                                   : node_refuse_move(call);
    TRY(resolve(call, name, &table, &from));
    if (new_directory->kind == &tables_kind)
        return rename_table(call, &from, new_name);
    if (new_directory->kind == &trash_kind)
        return change(call, DROP, table.text, NULL);

    int rc = node_refuse_move(call);
    if (new_directory->kind == &table_kind)
        error_hint(&call->err, "to replace that table, use mv -T");
    return rc;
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
    .remove = tables_remove,
    .rename = tables_rename,
    .getattr = tables_getattr,
    .setattr = node_ignore_change,
    .open = directory_open,
};

/* trash/ */

static int trash_lookup(struct call *call, struct node *directory, const char *name,
                        struct node **out)
{
    struct file_name table = file_name_decode(name);
    struct table_view view;

    TRY(late_work_await(call, NULL));
    TRY(table_find(call, table.text, true, &view));
    rows_unref(view.rows);
    return node_find(call, directory, name, (struct node_target){ &trashed_kind, table.text }, out);
}

static int trash_remove(struct call *call, struct node *directory, const char *name)
{
    (void)directory;
    return change(call, PURGE, file_name_decode(name).text, NULL);
}

/* Where its target is a directory that exists, mv aims inside it, under the old name. */
static int trash_rename(struct call *call, const char *name, struct node *new_directory,
                        const char *new_name)
{
    struct file_name table = file_name_decode(name), to;
    bool keeps_name = strcmp(name, new_name) == 0;

    if (new_directory->kind == &table_kind && keeps_name)
        return change(call, RESTORE, table.text, new_directory->subject);
    if (new_directory->kind != &tables_kind)
        return node_refuse_move(call);
    TRY(name_directory(call, new_name, &to));
    return change(call, RESTORE, table.text, to.text);
}

const struct node_kind trash_kind = {
    .mode = S_IFDIR | 0755,
    .identity = NODE_CACHED,
    .lookup = trash_lookup,
    .list = list_tables,
    .remove = trash_remove,
    .rename = trash_rename,
    .getattr = tables_getattr,
    .open = directory_open,
};
