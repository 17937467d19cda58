/* state.h: what the files of fs/tree share. The tree's lock guards all of it. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "fs/tree/name_map.h"
#include "fs/tree/tree.h"
#include "fs/tree/work.h"

struct tree {
    struct engine *engine;
    struct tree_host host;
    int store_fd;
    bool read_only, is_shared, stopping;
    uid_t owner;
    gid_t group;
    struct timespec mounted;

    /* For nodes, handles and the log. It is apart from memory_limit, so that the tree can still be
     * walked, and can say why, when the engine has run out. */
    struct budget budget;

    pthread_mutex_t lock;
    pthread_cond_t changed; /* see call_wait() */

    struct node *root;
    LIST_HEAD(, node) nodes;
    LIST_HEAD(, handle) handles;
    LIST_HEAD(, call) calls; /* those that have dropped the lock */

    LIST_HEAD(, late_work) late_work;
    uint64_t late_work_begun;
    struct timespec tables_modified;
    struct name_map scratch_files;
    LIST_HEAD(, unlinked) unlinked; /* see tables.c */
    struct work_list work;

    TAILQ_HEAD(, run) kept_runs; /* the least recently used first */
    LIST_HEAD(, shown) shown;
    struct query_directory *queries;
    struct buffer log;
    struct timespec log_modified;
    struct janitor *janitor;
};

static inline struct engine_status tree_engine_status(struct tree *tree)
{
    struct engine_status status;

    tree->engine->ops->status(tree->engine, &status);
    return status;
}

static inline bool tree_is_owner(const struct tree *tree, uid_t user)
{
    return user == tree->owner || user == 0;
}

static inline struct timespec time_of_day(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

#define NANOS_PER_MILLI INT64_C(1000000)
#define NANOS_PER_SECOND (1000 * NANOS_PER_MILLI)
/* A deadline that never comes. */
#define NEVER INT64_MAX
