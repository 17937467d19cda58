#include "fs/tree/scratch.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "fs/tree/caller.h"
#include "fs/tree/content.h"
#include "fs/tree/janitor.h"
#include "fs/tree/late_work.h"
#include "fs/tree/log.h"
#include "fs/tree/run.h"
#include "fs/tree/tables.h"

#define IDLE_NS (10 * NANOS_PER_SECOND)
enum { PIECE_BYTES = 1 << 20 };

/* A node's state. While it has a name, tree->scratch_files uses the node. */
struct scratch {
    struct tree *tree;
    struct node *node;
    struct file_name name;
    bool has_name, was_loaded;
    uint64_t size_bytes;
    struct timespec modified;
    int64_t written_ns;

    bool busy; /* guards the rest, and any change of the size */
    struct vfs *vfs;
    struct vfs_file *file; /* from the first byte */
    struct job job;
    struct load *load;         /* of all its bytes, or NULL */
    struct file_name foretold; /* the name that it is for */
};

struct scratch_handle {
    struct handle handle;
    struct buffer read;
};

/* Names. */

/* The loadable name in `.x.csv.Ab12Cd`, `x.csv.tmp` or `x.csv.part`. */
static bool foretell(const char *name, struct file_name *out)
{
    const char *ending = file_name_split(name + (*name == '.'), out);
    struct input_kind kind;
    struct file_name table;

    return ending && (*name == '.' || !strcmp(ending, "tmp") || !strcmp(ending, "part")) &&
           tables_find_loadable(out->text, &kind, &table);
}

bool scratch_takes_name(const char *name)
{
    struct file_name foretold;

    return foretell(name, &foretold) || (fnmatch("sed??????", name, 0) == 0 && !strchr(name, '.'));
}

struct node *scratch_find(struct tree *tree, const char *name)
{
    const struct scratch *scratch = name_map_get(&tree->scratch_files, name);

    return scratch ? scratch->node : NULL;
}

void scratch_list(struct tree *tree, struct listing *listing)
{
    for (size_t i = 0; i < tree->scratch_files.count; i++) {
        const struct scratch *scratch = tree->scratch_files.slots[i].value;
        listing_add(listing, scratch->name.text, scratch->node->ino, S_IFREG);
    }
}

void scratch_remove(struct tree *tree, const char *name)
{
    struct scratch *scratch = name_map_get(&tree->scratch_files, name);

    if (!scratch)
        return;
    name_map_remove(&tree->scratch_files, name);
    scratch->has_name = false;
    tree->tables_modified = time_of_day();
    node_unuse(scratch->node);
}

static int give_name(struct call *call, struct scratch *scratch, const char *name)
{
    struct tree *tree = call->tree;

    scratch_remove(tree, name);
    snprintf(scratch->name.text, sizeof scratch->name.text, "%s", name);
    if (!name_map_put(&tree->scratch_files, &tree->budget, scratch->name.text, scratch))
        return error_memory(&call->err);
    node_use(scratch->node);
    scratch->has_name = true;
    tree->tables_modified = time_of_day();
    return 0;
}

/* Bytes and loads. These are for a call that has claimed the file and dropped the lock. */

static void close_load(struct scratch *scratch)
{
    if (scratch->load)
        scratch->tree->engine->ops->load_close(scratch->load);
    scratch->load = NULL;
}

static void drop_bytes(struct scratch *scratch)
{
    close_load(scratch);
    if (scratch->file)
        scratch->vfs->ops->close(scratch->vfs, scratch->file);
    scratch->file = NULL;
}

static int open_load(struct scratch *scratch, const char *name, struct error *err)
{
    struct engine *engine = scratch->tree->engine;
    struct file_name table;
    struct load_request request = { table.text, .mode = LOAD_REPLACE };

    close_load(scratch);
    tables_find_loadable(name, &request.kind, &table);
    return engine->ops->load_open(engine, &request, &scratch->job, &scratch->load, err);
}

/* Whatever goes wrong is met again, and reported, by the rename. */
static void load_early(struct scratch *scratch, uint64_t offset, struct text data)
{
    const struct engine_ops *engine = scratch->tree->engine->ops;
    struct error ignored;

    if (offset != scratch->size_bytes ||
        (!offset && *scratch->foretold.text &&
         open_load(scratch, scratch->foretold.text, &ignored)) ||
        (scratch->load && engine->load_write(scratch->load, data.data, data.size, &ignored)))
        close_load(scratch);
}

static int store_bytes(struct scratch *scratch, uint64_t offset, struct text data,
                       struct error *err)
{
    struct vfs *vfs = scratch->vfs;

    if (!scratch->file)
        TRY(vfs->ops->open(vfs, "a scratch file", VFS_TEMPORARY, &scratch->file, err));
    int rc = vfs->ops->write(vfs, scratch->file, data.data, data.size, offset, err);
    if (rc)
        close_load(scratch);
    else
        load_early(scratch, offset, data);
    return rc;
}

static int fetch_bytes(struct scratch *scratch, uint64_t offset, size_t size, struct buffer *out,
                       struct error *err)
{
    out->size = 0;
    if (offset >= scratch->size_bytes)
        return 0;
    size = MIN(size, scratch->size_bytes - offset);
    if (!buffer_reserve(out, size))
        return error_memory(err);
    TRY(scratch->vfs->ops->read(scratch->vfs, scratch->file, out->data, size, offset, err));
    out->size = size;
    return 0;
}

static int load_stored(struct scratch *scratch, const char *name, struct error *err)
{
    const struct engine_ops *engine = scratch->tree->engine->ops;
    struct buffer piece;
    int rc = open_load(scratch, name, err);

    buffer_init(&piece, &scratch->tree->budget);
    for (uint64_t at = 0; !rc && at < scratch->size_bytes; at += PIECE_BYTES)
        if (!(rc = fetch_bytes(scratch, at, PIECE_BYTES, &piece, err)))
            rc = engine->load_write(scratch->load, piece.data, piece.size, err);
    buffer_fini(&piece);
    return rc ? rc : engine->load_commit(scratch->load, NULL, err);
}

/* The table may have been declared anew since an early load began, which that finds as EAGAIN. */
static int commit(struct scratch *scratch, const char *name, struct error *err)
{
    if (!scratch->size_bytes)
        return error_set(err, -EINVAL, "the file is empty, so nothing was loaded");
    if (scratch->load && strcmp(name, scratch->foretold.text) == 0) {
        int rc = scratch->tree->engine->ops->load_commit(scratch->load, NULL, err);
        if (rc != -EAGAIN)
            return rc;
    }
    return load_stored(scratch, name, err);
}

/* Renaming. */

static void tell_notes(struct call *call, const struct scratch *scratch, const char *name)
{
    struct load_report report = call->tree->engine->ops->load_report(scratch->load);
    int terminal = caller_open_terminal(call->pid, call->uid);

    log_notes(call->tree, &report, scratch->node->parent, name, terminal);
    if (terminal >= 0)
        close(terminal);
}

static int load_as(struct call *call, struct scratch *scratch, const char *name, const char *table)
{
    struct work work = { 0 };

    TRY(late_work_await(call, table));
    TRY(call_claim(call, &scratch->busy));
    runs_make_room(call->tree);
    call->job = &scratch->job;
    call_leave(call);
    work_begin(&work, &call->tree->work, &scratch->job, call->uid, "load", string_text(table));
    int rc = commit(scratch, name, &call->err);
    work_end(&work);
    call_enter(call);
    call->job = NULL;
    scratch->job.cancelled = false;
    scratch->was_loaded = !rc;
    if (!rc) {
        tell_notes(call, scratch, name);
        runs_follow_tables(call->tree);
    }
    call_leave(call);
    close_load(scratch);
    call_enter(call);
    call_unclaim(call, &scratch->busy);
    return rc;
}

int scratch_rename(struct call *call, const char *name, const char *new_name)
{
    struct scratch *scratch = name_map_get(&call->tree->scratch_files, name);
    struct input_kind kind;
    struct file_name table;
    bool loads = tables_find_loadable(new_name, &kind, &table);

    if (!loads && !scratch_takes_name(new_name))
        return input_refuse_name(&call->err);

    struct node *node = node_use(scratch->node);
    int rc = loads ? load_as(call, scratch, new_name, table.text) : 0;
    if (!rc)
        scratch_remove(call->tree, name);
    if (!rc && !loads)
        rc = give_name(call, scratch, new_name);
    node_unuse(node);
    return rc;
}

int64_t scratch_expire(struct tree *tree)
{
    int64_t now_ns = runtime_clock_ns(), next_ns = NEVER;

    for (size_t i = 0; i < tree->scratch_files.count; i++) {
        struct scratch *scratch = tree->scratch_files.slots[i].value;
        if (scratch->busy)
            next_ns = MIN(next_ns, now_ns + IDLE_NS);
        else if (now_ns - scratch->written_ns >= IDLE_NS)
            close_load(scratch);
        else if (scratch->load)
            next_ns = MIN(next_ns, scratch->written_ns + IDLE_NS);
    }
    return next_ns;
}

/* The file's operations. */

static int begin_change(struct call *call, struct scratch *scratch)
{
    TRY(call_claim(call, &scratch->busy));
    if (!scratch->was_loaded)
        return 0;
    call_unclaim(call, &scratch->busy);
    return error_set(&call->err, -EPERM,
                     "the file was loaded when it was renamed, and takes no more");
}

static void end_change(struct call *call, struct scratch *scratch, uint64_t size_bytes)
{
    scratch->size_bytes = size_bytes;
    scratch->modified = time_of_day();
    scratch->written_ns = runtime_clock_ns();
    janitor_wake(call->tree, scratch->written_ns + IDLE_NS);
    call_unclaim(call, &scratch->busy);
}

static int scratch_write(struct call *call, struct handle *handle, uint64_t offset,
                         struct text *data)
{
    struct scratch *scratch = handle->node->state;

    TRY(begin_change(call, scratch));
    if (offset == OFFSET_APPEND)
        offset = scratch->size_bytes;
    call_leave(call);
    int rc = store_bytes(scratch, offset, *data, &call->err);
    call_enter(call);
    end_change(call, scratch, MAX(scratch->size_bytes, rc ? 0 : offset + data->size));
    return rc;
}

static int resize(struct call *call, struct scratch *scratch, uint64_t size_bytes)
{
    int rc = 0;

    TRY(begin_change(call, scratch));
    call_leave(call);
    if (!size_bytes)
        drop_bytes(scratch);
    else if (size_bytes > scratch->size_bytes)
        rc = store_bytes(scratch, size_bytes - 1, (struct text){ "", 1 }, &call->err);
    else if (size_bytes < scratch->size_bytes)
        rc = error_set(&call->err, -EINVAL, "a scratch file can be emptied, but not cut short");
    call_enter(call);
    end_change(call, scratch, rc ? scratch->size_bytes : size_bytes);
    return rc;
}

static int scratch_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
                        struct text *out)
{
    struct buffer *read = &((struct scratch_handle *)handle)->read;
    struct scratch *scratch = handle->node->state;

    call->purpose = CALL_CHANGES; /* so that it cannot outlast its handle */
    TRY(call_claim(call, &scratch->busy));
    call_leave(call);
    int rc = fetch_bytes(scratch, offset, size, read, &call->err);
    call_enter(call);
    call_unclaim(call, &scratch->busy);
    *out = buffer_range(read, 0, size);
    return rc;
}

static void scratch_release(struct call *call, struct handle *handle)
{
    (void)call;
    buffer_fini(&((struct scratch_handle *)handle)->read);
}

static const struct handle_ops scratch_ops = {
    .read = scratch_read,
    .write = scratch_write,
    .release = scratch_release,
};

static int scratch_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    call->purpose = CALL_CHANGES;
    if (flags & O_TRUNC)
        TRY(resize(call, node->state, 0));

    struct scratch_handle *open = handle_create(call, node, &scratch_ops, sizeof *open);
    if (!open)
        return -ENOMEM;
    buffer_init(&open->read, &call->tree->budget);
    *out = &open->handle;
    return 0;
}

static int scratch_getattr(struct call *call, struct node *node, struct stat *stat)
{
    const struct scratch *scratch = node->state;

    (void)call;
    stat->st_size = (off_t)scratch->size_bytes;
    stat->st_nlink = scratch->has_name || scratch->was_loaded;
    stat->st_blksize = LARGE_BLOCK_BYTES;
    stat->st_mtim = scratch->modified;
    return 0;
}

static int scratch_setattr(struct call *call, struct node *node, struct handle *handle,
                           const struct attribute_change *change)
{
    (void)handle;
    return change->size ? resize(call, node->state, *change->size) : 0;
}

static void scratch_destroy(struct node *node)
{
    if (node->state)
        drop_bytes(node->state);
    memory_free(node->state);
}

static const struct node_kind scratch_kind = {
    .mode = S_IFREG | 0644,
    .identity = NODE_SHARED,
    .stat_is_cached = true,
    .getattr = scratch_getattr,
    .setattr = scratch_setattr,
    .open = scratch_open,
    .destroy = scratch_destroy,
};

int scratch_create(struct call *call, struct node *directory, const char *name, struct node **out)
{
    struct tree *tree = call->tree;
    struct node *node;

    TRY(node_create(call, directory, name, (struct node_target){ &scratch_kind }, &node));
    struct scratch *scratch = node->state = memory_alloc(&tree->budget, sizeof *scratch);
    if (!scratch) {
        node_unuse(node);
        return error_memory(&call->err);
    }
    *scratch = (struct scratch){ tree, node, .modified = time_of_day(),
                                 .vfs = tree_engine_status(tree).runtime.vfs };
    node->ino ^= (ino_t)runtime_clock_ns() << 2; /* it may outlast its name, and meet the next */
    if (!foretell(name, &scratch->foretold))
        *scratch->foretold.text = '\0';

    int rc = give_name(call, scratch, name);
    if (rc)
        node_unuse(node);
    else
        *out = node;
    return rc;
}
