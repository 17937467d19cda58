#include "store/base/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "store/base/settings.h"

struct pool {
    pthread_mutex_t lock; /* guards all below, and every task_group */
    pthread_cond_t queued, finished;
    struct task *first, **last;
    unsigned queued_count;
    unsigned worker_limit, worker_count, busy_count;
    bool closing;
    pthread_t workers[SETTINGS_MAX_THREADS];
};

int pool_create(struct pool **out, struct error *err)
{
    struct pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return error_memory(err);

    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->queued, NULL);
    pthread_cond_init(&pool->finished, NULL);
    pool->last = &pool->first;
    *out = pool;
    return 0;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;

    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->queued);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i], NULL);
    free(pool);
}

void pool_set_threads(struct pool *pool, unsigned threads)
{
    assert(threads >= 1 && threads <= SETTINGS_MAX_THREADS);
    pthread_mutex_lock(&pool->lock);
    pool->worker_limit = threads - 1;
    pthread_mutex_unlock(&pool->lock);
}

/* Takes the oldest queued task of `group`, or of any group if that is NULL. */
static struct task *dequeue(struct pool *pool, const struct task_group *group)
{
    struct task **link = &pool->first;
    while (*link && group && (*link)->group != group)
        link = &(*link)->next;

    struct task *task = *link;
    if (!task)
        return NULL;
    if (!(*link = task->next))
        pool->last = link;
    pool->queued_count--;
    return task;
}

static void run_unlocked(struct pool *pool, struct task *task)
{
    struct task_group *group = task->group;

    pthread_mutex_unlock(&pool->lock);
    task->run(task);
    pthread_mutex_lock(&pool->lock);
    group->unfinished--;
    pthread_cond_broadcast(&pool->finished);
}

static void *worker_main(void *context)
{
    struct pool *pool = context;

    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        struct task *task = pool->busy_count < pool->worker_limit ? dequeue(pool, NULL) : NULL;
        if (!task) {
            pthread_cond_wait(&pool->queued, &pool->lock);
            continue;
        }
        pool->busy_count++;
        run_unlocked(pool, task);
        pool->busy_count--;
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* If no thread can be made, the tasks are left to those who wait for them (P1). */
static void start_worker(struct pool *pool)
{
    pthread_attr_t attributes;
    sigset_t all;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    pthread_attr_setsigmask_np(&attributes, &all);
    if (pthread_create(&pool->workers[pool->worker_count], &attributes, worker_main, pool) == 0)
        pool->worker_count++;
    pthread_attr_destroy(&attributes);
}

void pool_submit(struct pool *pool, struct task_group *group, struct task *task)
{
    task->group = group;
    task->next = NULL;

    pthread_mutex_lock(&pool->lock);
    group->unfinished++;
    *pool->last = task;
    pool->last = &task->next;
    pool->queued_count++;
    if (pool->worker_count < MIN(pool->worker_limit, pool->busy_count + pool->queued_count))
        start_worker(pool);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->queued);
}

void pool_wait(struct pool *pool, struct task_group *group, size_t unfinished)
{
    pthread_mutex_lock(&pool->lock);
    while (group->unfinished > unfinished) {
        struct task *task = dequeue(pool, group);
        if (task)
            run_unlocked(pool, task);
        else
            pthread_cond_wait(&pool->finished, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}

/* The calls of one pool_run(). Each that starts queues the next, so one task serves them all. */
struct team {
    struct task task;
    struct task_group group;
    struct pool *pool;
    unsigned width, started;
    void (*work)(void *context, unsigned worker);
    void *context;
};

static void join_team(struct task *task)
{
    struct team *team = CONTAINER_OF(task, struct team, task);
    unsigned worker = team->started++;

    if (worker + 1 < team->width)
        pool_submit(team->pool, &team->group, task);
    team->work(team->context, worker);
}

void pool_run(struct pool *pool, unsigned width, void (*work)(void *context, unsigned worker),
              void *context)
{
    struct team team = {
        .task.run = join_team, .pool = pool, .width = width, .work = work, .context = context
    };

    join_team(&team.task);
    if (width <= 1)
        return;

    pthread_mutex_lock(&pool->lock);
    while (team.group.unfinished) {
        if (dequeue(pool, &team.group))
            team.group.unfinished--;
        else
            pthread_cond_wait(&pool->finished, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}
