/* node.h: files and directories, what each kind of them does, and their open handles.
 *
 * N1. A node lasts while the kernel knows it or something uses it: a child, a handle or a call.
 * N2. A generated file's node holds one content while it is open, because the kernel keeps one
 *     size and one write lock for each node. So a later lookup of the name makes another node.
 */
#pragma once

#include "fs/tree/call.h"
#include "fs/tree/name_map.h"
#include "fs/tree/state.h"

struct content;
struct format;
struct listing;
struct member;

/* Which lookups of one name give the same node. */
enum node_identity {
    NODE_FRESH,     /* none */
    NODE_WHEN_IDLE, /* those that find it unused; this spares a second lookup and two forgets */
    NODE_SHARED,    /* all, but the name may go away unasked */
    NODE_CACHED,    /* all, and the kernel need not ask again */
};

/* A missing function refuses the operation, or leaves the default attributes. */
struct node_kind {
    mode_t mode;
    mode_t shared_mode; /* what the group gains in a shared mount */
    enum node_identity identity;
    bool stat_is_cached; /* getattr() is quick, and its answer changes only through the kernel */

    /* Of a directory. `*out` is a node that the caller has the use of. */
    const struct member *members; /* see directory.h */
    int (*lookup)(struct call *call, struct node *directory, const char *name, struct node **out);
    int (*list)(struct call *call, struct node *directory, struct listing *listing);
    int (*create)(struct call *call, struct node *directory, const char *name, mode_t mode,
                  int flags, struct node **out);
    int (*remove)(struct call *call, struct node *directory, const char *name);
    int (*rename)(struct call *call, const char *name, struct node *new_directory,
                  const char *new_name);
    int (*sync)(struct call *call);

    int (*getattr)(struct call *call, struct node *node, struct stat *stat);
    int (*setattr)(struct call *call, struct node *node, struct handle *handle,
                   const struct attribute_change *change);
    int (*open)(struct call *call, struct node *node, int flags, struct handle **out);
    /* Of a generated file; see content.h. */
    int (*generate)(struct call *call, struct node *node, struct content *content);
    void (*destroy)(struct node *node);
};

/* What a lookup has found. */
struct node_target {
    const struct node_kind *kind;
    const char *subject;         /* the table or query that it shows, or NULL */
    const struct format *format; /* in which it shows rows */
};

struct node {
    const struct node_kind *kind;
    const char *subject;
    const struct format *format;
    struct node *parent;
    const char *name; /* by which it was found */
    ino_t ino;
    uint64_t lookups;
    size_t users;
    struct name_map children; /* those that a lookup may give again */
    struct content *content;  /* while a generated file is open for reading */
    void *state;              /* the kind's own */
    LIST_ENTRY(node) link;
};

/* The same for all the nodes of one path. */
ino_t node_ino(const struct node *directory, const char *name);

/* A node that no lookup shares, in use by the caller. `directory` is NULL for the root. */
int node_create(struct call *call, struct node *directory, const char *name,
                struct node_target target, struct node **out) MUST_CHECK;
/* Likewise, but an earlier node where the kind's identity says so. */
int node_find(struct call *call, struct node *directory, const char *name,
              struct node_target target, struct node **out) MUST_CHECK;

/* The kernel has buried or moved the node of this name, so no lookup may give it again. */
void node_disown(struct node *directory, const char *name);

/* The nearest of this kind, from the node itself upwards, or NULL. */
const struct node *node_within(const struct node *node, const struct node_kind *kind);

struct node *node_use(struct node *node);
void node_unuse(struct node *node);
void node_destroy_all(struct tree *tree);

struct handle_ops {
    bool is_stream;
    bool is_cached; /* by the kernel, until the file is next opened */
    /* Sets out[0], and may go on in out[1]. */
    int (*read)(struct call *call, struct handle *handle, uint64_t offset, size_t size,
                struct text *out);
    int (*write)(struct call *call, struct handle *handle, uint64_t offset, struct text *data);
    int (*ioctl)(struct call *call, struct handle *handle, unsigned command, void *argument);
    int (*flush)(struct call *call, struct handle *handle);
    int (*fsync)(struct call *call, struct handle *handle);
    /* Ends what the handle holds. Its memory is freed afterwards. */
    void (*release)(struct call *call, struct handle *handle);
};

/* The first member of each kind's own handle. */
struct handle {
    const struct handle_ops *ops;
    struct node *node;
    int terminal; /* the opener's, for what is found out at a close; or -1 */
    LIST_ENTRY(handle) link;
};

/* A zeroed handle of `size` bytes, or NULL with the call's error set. */
void *handle_create(struct call *call, struct node *node, const struct handle_ops *ops, size_t size)
    MUST_CHECK;
void handle_destroy(struct handle *handle);

/* Fails with EACCES unless `flags` ask only to read. */
int node_check_read_only(struct call *call, int flags) MUST_CHECK;

/* The EPERM for a rename to a directory that takes no such thing. */
int node_refuse_move(struct call *call) MUST_CHECK;

/* The setattr() of a node that keeps no attributes, but on which `rsync -a` or `dd` sets some. */
int node_ignore_change(struct call *call, struct node *node, struct handle *handle,
                       const struct attribute_change *change) MUST_CHECK;
