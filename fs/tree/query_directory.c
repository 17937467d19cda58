#include "fs/tree/query_directory.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "fs/tree/content.h"
#include "fs/tree/file_name.h"
#include "fs/tree/janitor.h"
#include "fs/tree/log.h"
#include "fs/tree/query_disk.h"
#include "fs/tree/run.h"

#define SYNC_DELAY_NS (500 * NANOS_PER_MILLI)
#define SYNC_RETRY_NS (10 * NANOS_PER_SECOND)

/* A name. It stays without a file until its removal has been synced. */
struct query_entry {
    struct query_file *file; /* whose node it uses */
    bool is_changed;
    char name[];
};

struct query_directory {
    struct node *node;
    struct name_map entries;
    struct timespec modified;
    ino_t last_ino; /* a file keeps its number when renamed, so that cannot come from the name */
    struct query_disk disk;
    bool syncing; /* guards the disk */
    int64_t sync_due_ns;
};

/* The changes that one sync takes to the disk. A removal has no mode. */
struct changes {
    struct arena arena;
    struct query_record *records;
    size_t count;
};

void query_directory_note_change(struct tree *tree, struct query_entry *entry)
{
    struct query_directory *queries = tree->queries;

    if (!entry)
        return;
    entry->is_changed = true;
    queries->sync_due_ns = MIN(queries->sync_due_ns, runtime_clock_ns() + SYNC_DELAY_NS);
    janitor_wake(tree, queries->sync_due_ns);
}

int query_directory_publish(struct tree *tree, const struct query_entry *entry, struct error *err)
{
    if (!entry)
        return 0;
    const struct query_file *file = entry->file;
    if (!file || !file->has_saved)
        return query_disk_publish(tree->engine, entry->name, NULL, err);

    struct text text = buffer_range(&file->saved, 0, file->saved.size);
    return query_disk_publish(tree->engine, entry->name, &text, err);
}

/* The entry of that name, which is added if there is none. */
static int get_entry(struct call *call, const char *name, struct query_entry **out)
{
    struct tree *tree = call->tree;
    size_t name_bytes = strlen(name) + 1;

    if ((*out = name_map_get(&tree->queries->entries, name)))
        return 0;
    if (name_bytes > NAME_MAX + 1)
        return -ENAMETOOLONG;

    struct query_entry *entry = memory_zalloc(&tree->budget, sizeof *entry + name_bytes);
    if (!entry || !name_map_put(&tree->queries->entries, &tree->budget,
                                memcpy(entry->name, name, name_bytes), entry)) {
        memory_free(entry);
        return error_memory(&call->err);
    }
    *out = entry;
    return 0;
}

/* Gives the name to `file`, or to none, and lets go of the file that had it. */
static void set_file(struct tree *tree, struct query_entry *entry, struct query_file *file)
{
    struct query_file *old = entry->file;
    struct error err;

    entry->file = file;
    if (file)
        file->entry = entry;
    if (old) {
        old->entry = NULL;
        run_forget(old->run);
        node_unuse(old->node);
    }
    if (query_directory_publish(tree, entry, &err))
        log_error(tree, &err);
    tree->queries->modified = time_of_day();
    query_directory_note_change(tree, entry);
}

static struct query_file *find_file(struct tree *tree, const char *name)
{
    struct query_entry *entry = name_map_get(&tree->queries->entries, name);

    return entry ? entry->file : NULL;
}

static int add_file(struct call *call, const char *name, mode_t mode, struct query_file **out)
{
    struct query_directory *queries = call->tree->queries;
    struct query_entry *entry;

    TRY(get_entry(call, name, &entry));
    TRY(query_file_create(call, queries->node, name, mode, out));
    (*out)->node->ino = ++queries->last_ino;
    set_file(call->tree, entry, *out);
    return 0;
}

struct query_file *query_directory_find_query(struct tree *tree, const char *name)
{
    struct query_file *file = find_file(tree, query_disk_name(name).text);

    return file && file->has_saved && *name != '.' ? file : NULL;
}

void query_directory_list_queries(struct tree *tree, const struct node *parent,
                                  struct listing *listing)
{
    const struct name_map *entries = &tree->queries->entries;

    for (size_t i = 0; i < entries->count; i++) {
        struct file_name stem;
        const char *extension = file_name_split(entries->slots[i].name, &stem);
        if (extension && strcmp(extension, "sql") == 0 &&
            query_directory_find_query(tree, stem.text))
            listing_add(listing, stem.text, node_ino(parent, stem.text), S_IFDIR);
    }
}

int query_directory_visit(struct tree *tree, query_visitor *visit, void *context)
{
    const struct name_map *entries = &tree->queries->entries;

    for (size_t i = 0; i < entries->count; i++) {
        const struct query_entry *entry = entries->slots[i].value;
        const struct query_file *file = entry->file;
        if (file && file->has_saved)
            TRY(visit(context,
                      &(struct query_record){ entry->name, buffer_range(&file->saved, 0, SIZE_MAX),
                                              S_IFREG | file->mode, file->modified }));
    }
    return 0;
}

/* Syncing. */

static bool add_change(struct changes *changes, const struct query_entry *entry)
{
    const struct query_file *file = entry->file;
    struct query_record record = { .name = arena_strdup(&changes->arena, entry->name) };

    if (file && !file->has_saved && !file->sync_unsaved)
        return true; /* it is noted again when it is saved */
    if (file) {
        const struct buffer *text = file->sync_unsaved ? &file->text : &file->saved;
        record.text = buffer_range(text, 0, text->size);
        record.text.data = arena_copy(&changes->arena, record.text.data, record.text.size);
        record.mode = S_IFREG | file->mode;
        record.modified = file->modified;
    }
    return record.name && (!file || record.text.data) &&
           ARENA_PUSH(&changes->arena, changes->records, changes->count, record);
}

static int take_changes(struct query_directory *queries, struct changes *changes, struct error *err)
{
    queries->sync_due_ns = NEVER;
    for (size_t i = 0; i < queries->entries.count; i++) {
        struct query_entry *entry = queries->entries.slots[i].value;
        if (entry->is_changed && !add_change(changes, entry))
            return error_memory(err);
        entry->is_changed = false;
    }
    return 0;
}

/* Removals come last, so that a crash in the middle of a rename leaves both names, not neither. */
static int write_changes(struct query_disk *disk, const struct changes *changes, struct error *err)
{
    for (size_t i = 0; i < changes->count; i++)
        if (changes->records[i].mode)
            TRY(query_disk_write(disk, &changes->records[i], err));
    TRY(query_disk_sync(disk, err));

    bool has_removed = false;
    for (size_t i = 0; i < changes->count; i++) {
        if (!changes->records[i].mode) {
            TRY(query_disk_remove(disk, changes->records[i].name, err));
            has_removed = true;
        }
    }
    return has_removed ? query_disk_sync(disk, err) : 0;
}

static void settle_changes(struct tree *tree, const struct changes *changes, bool failed)
{
    struct query_directory *queries = tree->queries;

    for (size_t i = 0; i < changes->count; i++) {
        struct query_entry *entry = name_map_get(&queries->entries, changes->records[i].name);
        entry->is_changed |= failed;
        if (!entry->file && !entry->is_changed) {
            name_map_remove(&queries->entries, entry->name);
            memory_free(entry);
        }
    }
    if (failed) {
        queries->sync_due_ns = MIN(queries->sync_due_ns, runtime_clock_ns() + SYNC_RETRY_NS);
        janitor_wake(tree, queries->sync_due_ns);
    }
}

int query_directory_sync(struct call *call)
{
    struct query_directory *queries = call->tree->queries;
    struct changes changes = { 0 };

    TRY(call_claim(call, &queries->syncing));
    arena_init(&changes.arena, &call->tree->budget);
    int rc = take_changes(queries, &changes, &call->err);
    if (!rc && changes.count) {
        call_leave(call);
        rc = write_changes(&queries->disk, &changes, &call->err);
        call_enter(call);
    }
    settle_changes(call->tree, &changes, rc);
    arena_fini(&changes.arena);
    call_unclaim(call, &queries->syncing);
    return rc;
}

int64_t query_directory_sync_if_due(struct tree *tree)
{
    if (runtime_clock_ns() >= tree->queries->sync_due_ns) {
        struct call call = { .tree = tree };
        report(&call, tree->queries->node, NULL, query_directory_sync(&call));
    }
    return tree->queries->sync_due_ns;
}

/* Opening and closing. */

static int restore_file(void *context, const struct query_record *record)
{
    struct call *call = context;
    struct query_file *file;

    TRY(add_file(call, record->name, record->mode, &file));
    file->entry->is_changed = false;
    file->modified = record->modified;
    buffer_append(&file->text, record->text.data, record->text.size);
    TRY(buffer_check(&file->text, &call->err));
    return query_file_save(call, file);
}

static int replace_file(struct call *call, const char *name, const struct text *text)
{
    struct query_file *file = find_file(call->tree, name);

    if (call->tree->read_only)
        return error_set(&call->err, -EROFS, "the database is read-only");
    if (text)
        TRY(restore_file(call,
                         &(struct query_record){ name, *text, VIEW_FILE_MODE, time_of_day() }));
    else if (file)
        set_file(call->tree, file->entry, NULL);
    query_directory_note_change(call->tree, name_map_get(&call->tree->queries->entries, name));
    return query_directory_sync(call);
}

/* Called by a statement, which has dropped the lock. */
static int keep_view(void *context, const char *view, const struct text *sql, struct error *err)
{
    struct tree *tree = context;
    struct call call = { .tree = tree };
    struct file_name name = query_disk_name(view);

    tree_lock(tree);
    int rc = replace_file(&call, name.text, sql);
    tree_unlock(tree);
    if (tree->host.forget_name)
        tree->host.forget_name(tree->host.context, tree->queries->node, name.text);
    if (rc)
        *err = call.err;
    return rc;
}

int query_directory_open(struct call *call)
{
    struct tree *tree = call->tree;
    struct query_directory *queries = memory_alloc(&tree->budget, sizeof *queries);
    if (!queries)
        return error_memory(&call->err);

    *queries = (struct query_directory){ .modified = tree->mounted,
                                         .last_ino = tree->root->ino,
                                         .sync_due_ns = NEVER };
    tree->queries = queries;
    TRY(query_disk_open(&queries->disk, tree->store_fd, tree->read_only, &call->err));
    TRY(members_lookup(call, tree->root, "queries", &queries->node));
    TRY(query_disk_read(&queries->disk, &tree->budget, restore_file, call, &call->err));
    queries->sync_due_ns = NEVER;
    tree->engine->keeper = (struct view_keeper){ keep_view, tree };
    return 0;
}

void query_directory_close(struct tree *tree)
{
    struct query_directory *queries = tree->queries;

    if (!queries)
        return;
    for (size_t i = 0; i < queries->entries.count; i++)
        memory_free(queries->entries.slots[i].value);
    name_map_fini(&queries->entries);
    query_disk_close(&queries->disk);
    memory_free(queries);
}

/* The directory's operations. */

static int queries_lookup(struct call *call, struct node *directory, const char *name,
                          struct node **out)
{
    struct query_file *file = find_file(call->tree, name);

    (void)directory;
    if (!file)
        return -ENOENT;
    *out = node_use(file->node);
    return 0;
}

static int queries_list(struct call *call, struct node *directory, struct listing *listing)
{
    const struct name_map *entries = &call->tree->queries->entries;

    (void)directory;
    for (size_t i = 0; i < entries->count; i++) {
        const struct query_entry *entry = entries->slots[i].value;
        if (entry->file)
            listing_add(listing, entry->name, entry->file->node->ino, S_IFREG);
    }
    return 0;
}

static int queries_create(struct call *call, struct node *directory, const char *name, mode_t mode,
                          int flags, struct node **out)
{
    struct query_file *file;

    (void)directory, (void)flags;
    TRY(add_file(call, name, mode, &file));
    *out = node_use(file->node);
    return 0;
}

/* A member of the group may take away only a file that it could empty. */
static int check_may_remove(struct call *call, const struct query_file *file)
{
    if (!file || tree_is_owner(call->tree, call->uid) || file->mode & S_IWGRP)
        return 0;
    return error_set(&call->err, -EACCES, "only the database's owner can change this file");
}

static int queries_remove(struct call *call, struct node *directory, const char *name)
{
    struct query_file *file = find_file(call->tree, name);

    (void)directory;
    if (!file)
        return -ENOENT;
    TRY(check_may_remove(call, file));
    set_file(call->tree, file->entry, NULL);
    return 0;
}

static int queries_rename(struct call *call, const char *name, struct node *new_directory,
                          const char *new_name)
{
    struct query_file *file = find_file(call->tree, name);
    struct query_entry *target;

    if (new_directory != call->tree->queries->node)
        return node_refuse_move(call);
    if (!file)
        return -ENOENT;
    TRY(check_may_remove(call, file));
    TRY(check_may_remove(call, find_file(call->tree, new_name)));
    TRY(get_entry(call, new_name, &target));
    node_use(file->node);
    set_file(call->tree, file->entry, NULL);
    set_file(call->tree, target, file);
    return 0;
}

int query_directory_getattr(struct call *call, struct node *node, struct stat *stat)
{
    (void)node;
    stat->st_mtim = call->tree->queries->modified;
    return 0;
}

const struct node_kind query_directory_kind = {
    .mode = S_IFDIR | 0755,
    .shared_mode = S_IWGRP,
    .identity = NODE_CACHED,
    .stat_is_cached = true,
    .lookup = queries_lookup,
    .list = queries_list,
    .create = queries_create,
    .remove = queries_remove,
    .rename = queries_rename,
    .sync = query_directory_sync,
    .getattr = query_directory_getattr,
    .setattr = node_ignore_change,
    .open = directory_open,
};
