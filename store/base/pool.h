/* pool.h: the worker threads that queries, loads and renderings share.
 *
 * P1. Whoever waits for tasks runs them too. So work advances when every worker is busy with
 *     someone else's, and a pool for N threads has N - 1 workers.
 * P2. A task never waits for a client.
 */
#pragma once

#include "store/base/error.h"

struct pool;

struct task {
    void (*run)(struct task *task); /* may free the task */
    struct task_group *group;       /* the rest is the pool's */
    struct task *next;
};

/* Tasks that one owner submits and waits for. Zero it to begin; drain it before it goes away. */
struct task_group {
    size_t unfinished;
};

int pool_create(struct pool **out, struct error *err) MUST_CHECK;
void pool_destroy(struct pool *pool);

/* Lets `threads` threads work at once, counting one caller. Workers start when first needed. */
void pool_set_threads(struct pool *pool, unsigned threads);

/* Queues a task. Tasks start in the order of submission. */
void pool_submit(struct pool *pool, struct task_group *group, struct task *task);

/* Returns once at most `unfinished` of the group's tasks are queued or running. */
void pool_wait(struct pool *pool, struct task_group *group, size_t unfinished);

/* Calls work(context, 0) here, and work(context, n) for 0 < n < width on as many workers as come
 * free before that call returns; then waits for those. Each call should claim pieces of a common
 * job until none is left. */
void pool_run(struct pool *pool, unsigned width, void (*work)(void *context, unsigned worker),
              void *context);
