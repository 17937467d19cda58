/* tree.c: hands each request to its node's kind, and reports the failure once. */
#include "fs/tree/tree.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "fs/tree/directory.h"
#include "fs/tree/file_name.h"
#include "fs/tree/janitor.h"
#include "fs/tree/late_work.h"
#include "fs/tree/log.h"
#include "fs/tree/query_directory.h"
#include "fs/tree/root.h"
#include "fs/tree/shown.h"
#include "fs/tree/tables.h"

enum { SMALL_BLOCK_BYTES = 4096, STAT_BLOCK_BYTES = 512 };

static int add_first_nodes(struct tree *tree, struct error *err)
{
    struct call call = { .tree = tree };
    int rc = node_create(&call, NULL, "", (struct node_target){ &root_kind }, &tree->root);

    if (!rc)
        rc = query_directory_open(&call);
    *err = call.err;
    return rc;
}

int tree_create(const struct tree_options *options, struct tree **out, struct error *err)
{
    struct engine_status status;

    options->engine->ops->status(options->engine, &status);
    struct tree *tree = memory_alloc(status.runtime.budget, sizeof *tree);
    if (!tree)
        return error_memory(err);

    struct timespec now = time_of_day();
    *tree = (struct tree){ .engine = options->engine,
                           .host = options->host,
                           .store_fd = options->store_fd,
                           .read_only = options->read_only,
                           .owner = geteuid(),
                           .is_shared = options->is_shared,
                           .group = options->group,
                           .mounted = now,
                           .tables_modified = now,
                           .log_modified = now,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER };
    TAILQ_INIT(&tree->kept_runs);
    work_list_init(&tree->work);
    budget_init(&tree->budget, NULL, SIZE_MAX);
    buffer_init(&tree->log, &tree->budget);

    int rc = add_first_nodes(tree, err);
    if (rc) {
        tree_destroy(tree);
        return rc;
    }
    *out = tree;
    return 0;
}

int tree_start(struct tree *tree, struct error *err)
{
    return janitor_start(tree, err);
}

void tree_stop(struct tree *tree)
{
    tree->stopping = true;
    calls_cancel(tree);
}

/* An unmount may overtake a release, and a signal may come while files are open. */
static void release_all(struct tree *tree)
{
    while (!LIST_EMPTY(&tree->handles)) {
        struct call call = { .tree = tree };
        tree_release(&call, LIST_FIRST(&tree->handles));
    }
}

int tree_finish(struct tree *tree, struct error *err)
{
    struct call call = { .tree = tree };

    janitor_stop(tree);
    tree_lock(tree);
    tree_stop(tree);
    release_all(tree);
    int rc = query_directory_sync(&call);
    tree_unlock(tree);
    if (rc)
        *err = call.err;
    return rc;
}

void tree_destroy(struct tree *tree)
{
    shown_expire(tree, NEVER);
    node_destroy_all(tree);
    name_map_fini(&tree->scratch_files);
    tables_forget_unlinked(tree, NEVER);
    query_directory_close(tree);
    buffer_fini(&tree->log);
    pthread_cond_destroy(&tree->changed);
    pthread_mutex_destroy(&tree->lock);
    memory_free(tree);
}

void tree_lock(struct tree *tree)
{
    pthread_mutex_lock(&tree->lock);
}

void tree_unlock(struct tree *tree)
{
    pthread_mutex_unlock(&tree->lock);
}

void tree_await_releases(struct tree *tree)
{
    int rc = late_work_await(&(struct call){ .tree = tree }, NULL);

    assert(rc == 0); /* nobody can interrupt it */
    (void)rc;
}

struct node *tree_root(struct tree *tree)
{
    return tree->root;
}

struct work_list *tree_work(struct tree *tree)
{
    return &tree->work;
}

static int refuse_change(struct call *call)
{
    return error_set(&call->err, -EACCES, "this cannot be changed");
}

/* With `exact` unset, it leaves out what might take time. */
static int describe(struct call *call, struct node *node, bool exact, struct attributes *out)
{
    const struct node_kind *kind = node->kind;

    /* One link for a directory tells find(1) that its subdirectories are not counted. */
    *out = (struct attributes){ .stat = { .st_ino = node->ino,
                                          .st_mode = kind->mode,
                                          .st_nlink = 1,
                                          .st_uid = call->tree->owner,
                                          .st_gid = call->tree->group,
                                          .st_blksize = SMALL_BLOCK_BYTES,
                                          .st_mtim = call->tree->mounted },
                                .cache_name = kind->identity == NODE_CACHED,
                                .cache_stat = kind->stat_is_cached };
    if (call->tree->is_shared)
        out->stat.st_mode |= kind->shared_mode;
    if (kind->getattr && (exact || kind->stat_is_cached))
        TRY(kind->getattr(call, node, &out->stat));

    /* With fewer blocks than its size needs, cp and tar would take a file for sparse. */
    out->stat.st_blocks = (blkcnt_t)divide_up(out->stat.st_size, STAT_BLOCK_BYTES);
    out->stat.st_atim = out->stat.st_ctim = out->stat.st_mtim;
    return 0;
}

/* Turns the use of a node into a lookup that the kernel will forget. */
static int hand_to_kernel(struct call *call, struct node *node, struct attributes *attributes)
{
    int rc = describe(call, node, false, attributes);

    node->lookups += !rc;
    node_unuse(node);
    return rc;
}

int tree_lookup(struct call *call, struct node *directory, const char *name, struct node **out,
                struct attributes *attributes)
{
    if (strlen(name) > FILE_NAME_MAX_BYTES)
        return -ENAMETOOLONG;

    call->purpose = CALL_READS;
    node_use(directory);
    int rc = directory->kind->lookup(call, directory, name, out);
    if (!rc)
        rc = hand_to_kernel(call, *out, attributes);
    report(call, directory, name, rc);
    node_unuse(directory);
    return rc;
}

void tree_forget(struct node *node, uint64_t lookups)
{
    if (!node->parent)
        return;
    node_use(node)->lookups -= lookups;
    node_unuse(node);
}

int tree_getattr(struct call *call, struct node *node, struct attributes *out)
{
    call->purpose = CALL_READS;
    int rc = report(call, node, NULL, describe(call, node_use(node), true, out));
    node_unuse(node);
    return rc;
}

int tree_statfs(struct call *call, struct statvfs *out)
{
    call_leave(call);
    int rc = fstatvfs(call->tree->store_fd, out) ? -errno : 0;
    call_enter(call);
    return rc;
}

int tree_access(struct node *node, int mask)
{
    mode_t wanted = (mode_t)mask << 6; /* R_OK, W_OK and X_OK as the owner's bits */

    return (node->kind->mode & wanted) == wanted ? 0 : -EACCES;
}

int tree_setattr(struct call *call, struct node *node, struct handle *handle,
                 const struct attribute_change *change, struct attributes *out)
{
    const struct node_kind *kind = node->kind;
    int rc = kind->setattr ? kind->setattr(call, node, handle, change) : refuse_change(call);

    /* No program sees these attributes, and a size may cost a pass over a table. */
    bool exact = !kind->generate || node->content || change->size;
    return report(call, node, NULL, rc ? rc : describe(call, node, exact, out));
}

int tree_create_file(struct call *call, struct node *directory, const char *name, mode_t mode,
                     int flags, struct node **node, struct attributes *attributes,
                     struct handle **handle)
{
    if (!directory->kind->create)
        return tree_refuse_entry(call, directory, name, "a file");
    TRY(report(call, directory, name,
               directory->kind->create(call, directory, name, mode, flags, node)));

    int rc = (*node)->kind->open(call, *node, flags | O_CREAT | O_TRUNC, handle);
    if (rc) {
        node_unuse(*node);
        return report(call, directory, name, rc);
    }
    rc = hand_to_kernel(call, *node, attributes);
    assert(rc == 0); /* what is described without being exact cannot fail */
    return rc;
}

int tree_refuse_entry(struct call *call, struct node *directory, const char *name, const char *what)
{
    error_format(&call->err, -EPERM, "%s cannot be made here", what);
    error_hint(&call->err, "write to tables/NAME.csv, queries/NAME.sql or ctl");
    return report(call, directory, name, -EPERM);
}

int tree_remove(struct call *call, struct node *directory, const char *name)
{
    const struct node_kind *kind = directory->kind;
    int rc = kind->remove ? kind->remove(call, directory, name) : refuse_change(call);

    if (!rc)
        node_disown(directory, name);
    return report(call, directory, name, rc);
}

int tree_rename(struct call *call, struct node *directory, const char *name,
                struct node *new_directory, const char *new_name)
{
    int rc;

    if (!directory->kind->rename)
        rc = refuse_change(call);
    else
        rc = directory->kind->rename(call, name, new_directory, new_name);
    if (!rc) {
        node_disown(directory, name);
        node_disown(new_directory, new_name);
    }
    return report(call, directory, name, rc);
}

int tree_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    call->purpose = CALL_READS;
    int rc = report(call, node, NULL, node->kind->open(call, node_use(node), flags, out));
    node_unuse(node);
    return rc;
}

bool handle_is_seekable(const struct handle *handle)
{
    return !handle->ops->is_stream;
}

bool handle_is_cached(const struct handle *handle)
{
    return handle->ops->is_cached;
}

bool handle_wants_flush(const struct handle *handle)
{
    return handle->ops->flush;
}

int tree_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
              struct text out[static 2])
{
    struct node *node = node_use(handle->node); /* an abandoned read may outlast its handle */

    call->purpose = CALL_READS;
    out[1] = text_empty;
    int rc = report(call, node, NULL, handle->ops->read(call, handle, offset, size, out));
    node_unuse(node);
    return rc;
}

int tree_write(struct call *call, struct handle *handle, uint64_t offset, struct text *data)
{
    return report(call, handle->node, NULL, handle->ops->write(call, handle, offset, data));
}

int tree_ioctl(struct call *call, struct handle *handle, unsigned command, void *argument)
{
    if (!handle->ops->ioctl)
        return -ENOTTY;
    return report(call, handle->node, NULL, handle->ops->ioctl(call, handle, command, argument));
}

int tree_flush(struct call *call, struct handle *handle)
{
    return handle->ops->flush ? report_to_opener(call, handle, handle->ops->flush(call, handle))
                              : 0;
}

int tree_fsync(struct call *call, struct handle *handle)
{
    if (!handle->ops->fsync)
        return 0;
    return report(call, handle->node, NULL, handle->ops->fsync(call, handle));
}

void tree_release(struct call *call, struct handle *handle)
{
    if (handle->ops->release)
        handle->ops->release(call, handle);
    handle_destroy(handle);
}

int tree_list(struct call *call, struct handle *handle, size_t first,
              const struct directory_entry **entries, size_t *count)
{
    struct node *node = node_use(handle->node);

    call->purpose = CALL_READS;
    int rc = report(call, node, NULL, directory_list(call, handle, first, entries, count));
    node_unuse(node);
    return rc;
}
