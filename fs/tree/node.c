#include "fs/tree/node.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { ROOT_INO = 1 };

ino_t node_ino(const struct node *directory, const char *name)
{
    /* The sign bit is left clear for programs that read the number as signed. */
    return XXH3_64bits_withSeed(name, strlen(name), directory->ino) >> 1 | 2;
}

int node_create(struct call *call, struct node *directory, const char *name,
                struct node_target target, struct node **out)
{
    const char *subject = target.subject ? target.subject : "";
    size_t name_bytes = strlen(name) + 1, subject_bytes = strlen(subject) + 1;
    struct node *node =
        memory_alloc(&call->tree->budget, sizeof *node + name_bytes + subject_bytes);
    if (!node)
        return error_memory(&call->err);

    char *names = (char *)(node + 1);
    *node = (struct node){ .kind = target.kind,
                           .subject = memcpy(names + name_bytes, subject, subject_bytes),
                           .format = target.format,
                           .parent = directory ? node_use(directory) : NULL,
                           .name = memcpy(names, name, name_bytes),
                           .ino = directory ? node_ino(directory, name) : ROOT_INO,
                           .users = 1 };
    LIST_INSERT_HEAD(&call->tree->nodes, node, link);
    *out = node;
    return 0;
}

int node_find(struct call *call, struct node *directory, const char *name,
              struct node_target target, struct node **out)
{
    enum node_identity identity = target.kind->identity;
    struct node *node = name_map_get(&directory->children, name);

    if (node && node->kind == target.kind && (identity != NODE_WHEN_IDLE || !node->users)) {
        *out = node_use(node);
        return 0;
    }
    TRY(node_create(call, directory, name, target, &node));
    if (identity != NODE_FRESH &&
        !name_map_put(&directory->children, &call->tree->budget, node->name, node)) {
        node_unuse(node);
        return error_memory(&call->err);
    }
    *out = node;
    return 0;
}

void node_disown(struct node *directory, const char *name)
{
    if (name_map_get(&directory->children, name))
        name_map_remove(&directory->children, name);
}

const struct node *node_within(const struct node *node, const struct node_kind *kind)
{
    while (node && node->kind != kind)
        node = node->parent;
    return node;
}

struct node *node_use(struct node *node)
{
    node->users++;
    return node;
}

static void node_destroy(struct node *node)
{
    if (node->kind->destroy)
        node->kind->destroy(node);
    name_map_fini(&node->children);
    LIST_REMOVE(node, link);
    memory_free(node);
}

void node_unuse(struct node *node)
{
    while (node && --node->users == 0 && !node->lookups) {
        struct node *parent = node->parent;
        if (parent && name_map_get(&parent->children, node->name) == node)
            name_map_remove(&parent->children, node->name);
        node_destroy(node);
        node = parent;
    }
}

/* The kernel forgets nothing when it unmounts. */
void node_destroy_all(struct tree *tree)
{
    for (struct node *node = LIST_FIRST(&tree->nodes), *next; node; node = next) {
        next = LIST_NEXT(node, link);
        node_destroy(node);
    }
}

void *handle_create(struct call *call, struct node *node, const struct handle_ops *ops, size_t size)
{
    struct handle *handle = memory_zalloc(&call->tree->budget, size);

    if (!handle) {
        error_memory(&call->err);
        return NULL;
    }
    *handle = (struct handle){ .ops = ops, .node = node_use(node), .terminal = -1 };
    LIST_INSERT_HEAD(&call->tree->handles, handle, link);
    return handle;
}

void handle_destroy(struct handle *handle)
{
    if (handle->terminal >= 0)
        close(handle->terminal);
    node_unuse(handle->node);
    LIST_REMOVE(handle, link);
    memory_free(handle);
}

int node_check_read_only(struct call *call, int flags)
{
    if ((flags & O_ACCMODE) == O_RDONLY && !(flags & O_TRUNC))
        return 0;
    error_format(&call->err, -EACCES, "this file cannot be written");
    error_hint(&call->err, "write to tables/NAME.csv, queries/NAME.sql or ctl");
    return -EACCES;
}

int node_refuse_move(struct call *call)
{
    return error_set(&call->err, -EPERM, "this cannot be moved to that directory");
}

int node_ignore_change(struct call *call, struct node *node, struct handle *handle,
                       const struct attribute_change *change)
{
    (void)call, (void)node, (void)handle, (void)change;
    return 0;
}
