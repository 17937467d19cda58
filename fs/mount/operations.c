/* operations.c: a node's id and a handle's number are their addresses. Operations that are left
 * out, such as those on extended attributes, give ENOSYS, after which the kernel stops asking. */
#include "fs/mount/operations.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "fs/mount/server.h"
#include "fs/tree/call.h"

enum { MAX_WRITE_BYTES = 1 << 20, LISTING_MAX_BYTES = 32 << 10 };
#define CACHE_SECONDS 86400.0

struct request {
    struct call call;
    struct server *server;
    fuse_req_t req;
};

static void request_leaving(struct call *call)
{
    server_offer_device(CONTAINER_OF(call, struct request, call)->server);
}

static void request_entered(struct call *call)
{
    server_take_device(CONTAINER_OF(call, struct request, call)->server);
}

static void request_abandon(struct call *call)
{
    fuse_reply_err(CONTAINER_OF(call, struct request, call)->req, EINTR);
}

static const struct call_ops request_ops = { request_leaving, request_entered, request_abandon };

/* Like every other request, an interrupt is served under the tree's lock. */
static void on_interrupt(fuse_req_t req, void *call)
{
    (void)req;
    call_interrupt(call);
}

static struct call *request_begin(struct request *request, fuse_req_t req)
{
    const struct fuse_ctx *caller = fuse_req_ctx(req);
    struct server *server = fuse_req_userdata(req);

    *request =
        (struct request){ { &request_ops, server->tree, caller->pid, caller->uid }, server, req };
    fuse_req_interrupt_func(req, on_interrupt, &request->call);
    return &request->call;
}

/* Answers a failure, and says whether a success is still to be answered. */
static bool request_succeeded(struct request *request, int rc)
{
    if (request->call.abandoned)
        return false;
    if (rc)
        fuse_reply_err(request->req, -rc);
    return !rc;
}

static void request_end(struct request *request, int rc)
{
    if (request_succeeded(request, rc))
        fuse_reply_err(request->req, 0);
}

static void *address_of(uint64_t number)
{
    return (void *)(uintptr_t)number;
}

static struct node *node_of(fuse_req_t req, fuse_ino_t id)
{
    const struct server *server = fuse_req_userdata(req);

    return id == FUSE_ROOT_ID ? tree_root(server->tree) : address_of(id);
}

static struct fuse_entry_param entry_of(const struct node *node,
                                        const struct attributes *attributes)
{
    return (struct fuse_entry_param){ .ino = (uintptr_t)node,
                                      .attr = attributes->stat,
                                      .attr_timeout = attributes->cache_stat ? CACHE_SECONDS : 0,
                                      .entry_timeout = attributes->cache_name ? CACHE_SECONDS : 0 };
}

static void reply_attributes(fuse_req_t req, const struct attributes *attributes)
{
    fuse_reply_attr(req, &attributes->stat, attributes->cache_stat ? CACHE_SECONDS : 0);
}

static void describe_handle(struct handle *handle, struct fuse_file_info *file)
{
    file->fh = (uintptr_t)handle;
    file->direct_io = !handle_is_cached(handle);
    file->nonseekable = !handle_is_seekable(handle);
    file->noflush = !handle_wants_flush(handle);
}

/* For a handle that the kernel has let go of, or never got. */
static void release_handle(struct server *server, struct handle *handle)
{
    struct request request = { { &request_ops, server->tree }, server };

    tree_release(&request.call, handle);
}

static void on_init(void *server, struct fuse_conn_info *connection)
{
    (void)server;
    connection->want |= FUSE_CAP_ATOMIC_O_TRUNC;
    connection->want &= ~(FUSE_CAP_ASYNC_DIO | FUSE_CAP_AUTO_INVAL_DATA);
    connection->max_write = MAX_WRITE_BYTES;
    /* A release is a background request, and one that is held back would lose its place. */
    connection->max_background = UINT16_MAX;
}

static void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct request request;
    struct attributes attributes;
    struct node *node;
    int rc =
        tree_lookup(request_begin(&request, req), node_of(req, parent), name, &node, &attributes);

    if (request_succeeded(&request, rc)) {
        struct fuse_entry_param entry = entry_of(node, &attributes);
        if (fuse_reply_entry(req, &entry) == 0)
            return;
    }
    if (!rc)
        tree_forget(node, 1);
}

static void on_forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups)
{
    tree_forget(node_of(req, id), lookups);
    fuse_reply_none(req);
}

static void on_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    struct request request;
    struct attributes attributes;
    int rc = tree_getattr(request_begin(&request, req), node_of(req, id), &attributes);

    (void)file;
    if (request_succeeded(&request, rc))
        reply_attributes(req, &attributes);
}

/* The kernel fills in the time for FUSE_SET_ATTR_MTIME_NOW too. Owners are not kept. */
static void on_setattr(fuse_req_t req, fuse_ino_t id, struct stat *stat, int to_set,
                       struct fuse_file_info *file)
{
    struct request request;
    struct attributes attributes;
    struct attribute_change change = {
        .size = to_set & FUSE_SET_ATTR_SIZE ? &stat->st_size : NULL,
        .mode = to_set & FUSE_SET_ATTR_MODE ? &stat->st_mode : NULL,
        .modified = to_set & FUSE_SET_ATTR_MTIME ? &stat->st_mtim : NULL,
    };
    int rc = tree_setattr(request_begin(&request, req), node_of(req, id),
                          file ? address_of(file->fh) : NULL, &change, &attributes);

    if (request_succeeded(&request, rc))
        reply_attributes(req, &attributes);
}

static void on_statfs(fuse_req_t req, fuse_ino_t id)
{
    struct request request;
    struct statvfs disk;

    (void)id;
    if (request_succeeded(&request, tree_statfs(request_begin(&request, req), &disk)))
        fuse_reply_statfs(req, &disk);
}

static void on_access(fuse_req_t req, fuse_ino_t id, int mask)
{
    fuse_reply_err(req, -tree_access(node_of(req, id), mask));
}

static void refuse_entry(fuse_req_t req, fuse_ino_t parent, const char *name, const char *what)
{
    struct request request;

    request_end(&request,
                tree_refuse_entry(request_begin(&request, req), node_of(req, parent), name, what));
}

static void on_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
    (void)mode;
    refuse_entry(req, parent, name, "a directory");
}

static void on_mknod(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
    (void)mode, (void)device;
    refuse_entry(req, parent, name, "a special file");
}

static void on_symlink(fuse_req_t req, const char *target, fuse_ino_t parent, const char *name)
{
    (void)target;
    refuse_entry(req, parent, name, "a link");
}

static void on_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t parent, const char *name)
{
    (void)id;
    refuse_entry(req, parent, name, "a link");
}

static void on_remove(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct request request;

    request_end(&request, tree_remove(request_begin(&request, req), node_of(req, parent), name));
}

/* The kernel has checked RENAME_NOREPLACE. */
static void on_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                      const char *new_name, unsigned flags)
{
    struct request request;
    struct call *call = request_begin(&request, req);
    int rc = -EINVAL;

    if (!(flags & ~RENAME_NOREPLACE))
        rc = tree_rename(call, node_of(req, parent), name, node_of(req, new_parent), new_name);
    request_end(&request, rc);
}

static void on_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    struct request request;
    struct attributes attributes;
    struct node *node;
    struct handle *handle;
    int rc = tree_create_file(request_begin(&request, req), node_of(req, parent), name, mode,
                              file->flags, &node, &attributes, &handle);
    if (!request_succeeded(&request, rc))
        return;

    struct fuse_entry_param entry = entry_of(node, &attributes);
    describe_handle(handle, file);
    if (fuse_reply_create(req, &entry, file)) {
        tree_forget(node, 1);
        release_handle(request.server, handle);
    }
}

static void on_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    struct request request;
    struct handle *handle;
    int rc = tree_open(request_begin(&request, req), node_of(req, id), file->flags, &handle);

    if (request_succeeded(&request, rc)) {
        describe_handle(handle, file);
        if (fuse_reply_open(req, file) == 0)
            return;
    }
    if (!rc)
        release_handle(request.server, handle);
}

static void on_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    struct request request;
    struct text parts[2];
    int rc = tree_read(request_begin(&request, req), address_of(file->fh), offset, size, parts);

    (void)id;
    if (request_succeeded(&request, rc))
        fuse_reply_iov(req,
                       (struct iovec[]){ { (void *)parts[0].data, parts[0].size },
                                         { (void *)parts[1].data, parts[1].size } },
                       2);
}

static void on_write(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t size, off_t offset,
                     struct fuse_file_info *file)
{
    struct request request;
    struct text data = { bytes, size };
    int rc = tree_write(request_begin(&request, req), address_of(file->fh),
                        file->flags & O_APPEND ? OFFSET_APPEND : (uint64_t)offset, &data);

    (void)id;
    if (request_succeeded(&request, rc))
        fuse_reply_write(req, data.size);
}

/* The kernel takes both sizes from the command, so that they fit. */
static void on_ioctl(fuse_req_t req, fuse_ino_t id, unsigned command, void *address,
                     struct fuse_file_info *file, unsigned flags, const void *input,
                     size_t input_size, size_t output_size)
{
    _Alignas(max_align_t) char argument[_IOC_SIZEMASK];
    struct request request;

    (void)id, (void)address, (void)flags;
    memset(argument, 0, output_size);
    if (input_size)
        memcpy(argument, input, input_size);
    int rc = tree_ioctl(request_begin(&request, req), address_of(file->fh), command, argument);
    if (request_succeeded(&request, rc))
        fuse_reply_ioctl(req, 0, argument, output_size);
}

static void on_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    struct request request;

    (void)id;
    request_end(&request, tree_flush(request_begin(&request, req), address_of(file->fh)));
}

static void on_fsync(fuse_req_t req, fuse_ino_t id, int only_data, struct fuse_file_info *file)
{
    struct request request;

    (void)id, (void)only_data;
    request_end(&request, tree_fsync(request_begin(&request, req), address_of(file->fh)));
}

/* Nobody waits for the answer, so it goes first and frees the kernel's slot. */
static void on_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    struct server *server = fuse_req_userdata(req);

    (void)id;
    fuse_reply_err(req, 0);
    release_handle(server, address_of(file->fh));
}

static void on_readdir(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
    struct request request;
    const struct directory_entry *entries;
    size_t count, used = 0;
    char listing[LISTING_MAX_BYTES];
    int rc =
        tree_list(request_begin(&request, req), address_of(file->fh), offset, &entries, &count);

    (void)id;
    if (!request_succeeded(&request, rc))
        return;
    size = MIN(size, sizeof listing);
    for (size_t i = 0; i < count; i++) {
        struct stat stat = { .st_ino = entries[i].ino, .st_mode = entries[i].mode };
        size_t added =
            fuse_add_direntry(req, listing + used, size - used, entries[i].name, &stat, ++offset);
        if (added > size - used)
            break;
        used += added;
    }
    fuse_reply_buf(req, listing, used);
}

const struct fuse_lowlevel_ops operations = {
    .init = on_init,
    .lookup = on_lookup,
    .forget = on_forget,
    .getattr = on_getattr,
    .setattr = on_setattr,
    .statfs = on_statfs,
    .access = on_access,
    .mkdir = on_mkdir,
    .mknod = on_mknod,
    .symlink = on_symlink,
    .link = on_link,
    .unlink = on_remove,
    .rmdir = on_remove,
    .rename = on_rename,
    .create = on_create,
    .open = on_open,
    .read = on_read,
    .write = on_write,
    .ioctl = on_ioctl,
    .flush = on_flush,
    .fsync = on_fsync,
    .release = on_release,
    .opendir = on_open,
    .readdir = on_readdir,
    .fsyncdir = on_fsync,
    .releasedir = on_release,
};
