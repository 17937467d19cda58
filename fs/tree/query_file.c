#include "fs/tree/query_file.h"

#include <fcntl.h>
#include <string.h>

#include "fs/tree/content.h"
#include "fs/tree/log.h"
#include "fs/tree/query_directory.h"
#include "fs/tree/run.h"
#include "query/sql/split.h"

struct query_handle {
    struct handle handle;
    bool is_writer; /* it has changed the file */
};

int query_file_save(struct call *call, struct query_file *file)
{
    run_forget(file->run);
    buffer_fini(&file->saved);
    buffer_append(&file->saved, file->text.data, file->text.size);
    file->has_saved = !file->saved.failed;
    file->sync_unsaved = false;
    TRY(query_directory_publish(call->tree, file->entry, &call->err));
    return buffer_check(&file->saved, &call->err);
}

/* Without a handle, as for truncate(), a change is complete in itself. */
static int note_change(struct call *call, struct query_file *file, struct handle *handle)
{
    struct query_handle *open = (struct query_handle *)handle;

    file->modified = time_of_day();
    if (open && !open->is_writer) {
        open->is_writer = true;
        file->writers++;
    }
    if (file->writers)
        return 0;
    query_directory_note_change(call->tree, file->entry);
    return query_file_save(call, file);
}

static int resize(struct call *call, struct buffer *text, uint64_t size)
{
    if (size > SQL_MAX_BYTES)
        return error_set(&call->err, -EFBIG, "a file here holds at most %d MB",
                         SQL_MAX_BYTES >> 20);
    if (size == 0)
        buffer_fini(text);
    if (size > text->size) {
        char *added = buffer_reserve(text, size - text->size);
        text->failed = false; /* the text is as it was, and a later write may fit */
        if (!added)
            return error_memory(&call->err);
        memset(added, 0, size - text->size);
    }
    text->size = size;
    return 0;
}

static int truncate_file(struct call *call, struct query_file *file, struct handle *handle,
                         uint64_t size)
{
    TRY(resize(call, &file->text, size));
    return note_change(call, file, handle);
}

static int query_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
                      struct text *out)
{
    struct query_file *file = handle->node->state;

    (void)call;
    *out = buffer_range(&file->text, offset, size);
    return 0;
}

static int query_write(struct call *call, struct handle *handle, uint64_t offset, struct text *data)
{
    struct query_file *file = handle->node->state;

    if (offset == OFFSET_APPEND)
        offset = file->text.size;
    TRY(resize(call, &file->text, MAX(file->text.size, offset + data->size)));
    memcpy(file->text.data + offset, data->data, data->size);
    return note_change(call, file, handle);
}

static int query_fsync(struct call *call, struct handle *handle)
{
    struct query_file *file = handle->node->state;

    if (file->writers) {
        file->sync_unsaved = true;
        query_directory_note_change(call->tree, file->entry);
    }
    return query_directory_sync(call);
}

static void query_release(struct call *call, struct handle *handle)
{
    struct query_file *file = handle->node->state;

    if (!((struct query_handle *)handle)->is_writer || --file->writers)
        return;
    query_directory_note_change(call->tree, file->entry);
    report_to_opener(call, handle, query_file_save(call, file));
}

static const struct handle_ops query_ops = {
    .read = query_read,
    .write = query_write,
    .fsync = query_fsync,
    .release = query_release,
};

static int query_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    *out = handle_create(call, node, &query_ops, sizeof(struct query_handle));
    if (!*out)
        return -ENOMEM;

    /* Emptying a file through a handle allocates nothing, so it cannot fail. */
    return flags & O_TRUNC ? truncate_file(call, node->state, *out, 0) : 0;
}

static int query_getattr(struct call *call, struct node *node, struct stat *stat)
{
    const struct query_file *file = node->state;

    (void)call;
    stat->st_mode = S_IFREG | file->mode;
    stat->st_uid = file->owner;
    stat->st_nlink = file->entry != NULL;
    stat->st_size = (off_t)file->text.size;
    stat->st_mtim = file->modified;
    return 0;
}

/* Owners are not stored, so a member's file is the whole group's, and stays so after unmounting. */
static void set_mode(const struct tree *tree, struct query_file *file, mode_t mode)
{
    file->mode = (mode & ACCESSPERMS) | (file->owner == tree->owner ? 0 : S_IRGRP | S_IWGRP);
}

static int query_setattr(struct call *call, struct node *node, struct handle *handle,
                         const struct attribute_change *change)
{
    struct query_file *file = node->state;

    if (change->size)
        TRY(truncate_file(call, file, handle, *change->size));
    if (change->mode)
        set_mode(call->tree, file, *change->mode);
    if (change->modified) {
        file->modified = *change->modified;
        run_forget(file->run);
    }
    query_directory_note_change(call->tree, file->entry);
    return 0;
}

static void query_destroy(struct node *node)
{
    struct query_file *file = node->state;

    if (!file)
        return;
    run_forget(file->run);
    buffer_fini(&file->text);
    buffer_fini(&file->saved);
    memory_free(file);
}

static const struct node_kind query_kind = {
    .mode = S_IFREG | 0644,
    .identity = NODE_CACHED,
    .stat_is_cached = true,
    .getattr = query_getattr,
    .setattr = query_setattr,
    .open = query_open,
    .destroy = query_destroy,
};

int query_file_create(struct call *call, struct node *directory, const char *name, mode_t mode,
                      struct query_file **out)
{
    struct budget *budget = &call->tree->budget;
    struct node *node;

    TRY(node_create(call, directory, name, (struct node_target){ &query_kind }, &node));
    struct query_file *file = memory_alloc(budget, sizeof *file);
    if (!file) {
        node_unuse(node);
        return error_memory(&call->err);
    }
    *file = (struct query_file){ .node = node, .modified = time_of_day() };
    file->owner = tree_is_owner(call->tree, call->uid) ? call->tree->owner : call->uid;
    set_mode(call->tree, file, mode);
    buffer_init(&file->text, budget);
    buffer_init(&file->saved, budget);
    node->state = file;
    *out = file;
    return 0;
}
