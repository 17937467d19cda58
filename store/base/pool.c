#include "store/base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "store/base/runtime.h"
#include "store/base/settings.h"

/* Waking a thread takes some 50 us in a virtual machine, and a query's pipelines often follow each
 * other as closely. So a thread watches for this long before it sleeps. */
enum { LINGER_NS = 150000 };

struct pool_worker {
    pthread_t thread;
    struct pool *pool;
    pthread_cond_t woken;
    bool asleep;
    struct pool_worker *next_asleep;
    bool steered;   /* its affinity has been narrowed for the wake-up */
    cpu_set_t cpus; /* what it was before */
};

struct pool {
    pthread_mutex_t lock; /* guards all below, and every task_group */
    pthread_cond_t finished;
    struct task *first, **last;
    unsigned queued_count;
    atomic_uint events; /* counts the tasks submitted and finished; read without the lock */
    unsigned worker_limit, worker_count, busy_count, lingering_count;
    bool closing;
    struct pool_worker *asleep; /* the latest first, since its cache is the warmest */
    struct pool_worker *workers[SETTINGS_MAX_THREADS];
};

/* In a virtual machine Linux takes an idle CPU for a busy one, and leaves a woken thread waiting
 * behind its waker for milliseconds. So a worker is kept off that CPU until it runs. */
static void steer_away(struct pool_worker *worker)
{
    if (pthread_getaffinity_np(worker->thread, sizeof worker->cpus, &worker->cpus))
        return;

    cpu_set_t others = worker->cpus;
    CPU_CLR(sched_getcpu(), &others);
    worker->steered = pthread_setaffinity_np(worker->thread, sizeof others, &others) == 0;
}

static void wake_worker(struct pool *pool)
{
    struct pool_worker *worker = pool->asleep;

    pool->asleep = worker->next_asleep;
    worker->asleep = false;
    steer_away(worker);
    pthread_cond_signal(&worker->woken);
}

static void sleep_until_woken(struct pool *pool, struct pool_worker *worker)
{
    worker->next_asleep = pool->asleep;
    pool->asleep = worker;
    for (worker->asleep = true; worker->asleep;)
        pthread_cond_wait(&worker->woken, &pool->lock);
    if (worker->steered)
        sched_setaffinity(0, sizeof worker->cpus, &worker->cpus);
    worker->steered = false;
}

/* Drops the lock until the next event, and says whether that came before the deadline. */
static bool linger(struct pool *pool, int64_t deadline_ns)
{
    unsigned seen = pool->events;

    pthread_mutex_unlock(&pool->lock);
    while (runtime_clock_ns() < deadline_ns) {
        if (pool->events != seen && pthread_mutex_trylock(&pool->lock) == 0)
            return true;
        sched_yield();
    }
    pthread_mutex_lock(&pool->lock);
    return false;
}

int pool_create(struct pool **out, struct error *err)
{
    struct pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return error_memory(err);

    pthread_mutex_init(&pool->lock, NULL);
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
    while (pool->asleep)
        wake_worker(pool);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->worker_count; i++) {
        pthread_join(pool->workers[i]->thread, NULL);
        free(pool->workers[i]);
    }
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
    pool->events++;
    pthread_cond_broadcast(&pool->finished);
}

static void *worker_main(void *context)
{
    struct pool_worker *worker = context;
    struct pool *pool = worker->pool;
    int64_t linger_until_ns = 0;

    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        struct task *task = pool->busy_count < pool->worker_limit ? dequeue(pool, NULL) : NULL;
        if (task) {
            pool->busy_count++;
            run_unlocked(pool, task);
            pool->busy_count--;
            linger_until_ns = runtime_clock_ns() + LINGER_NS;
        } else if (linger_until_ns) {
            pool->lingering_count++;
            linger_until_ns = linger(pool, linger_until_ns) ? linger_until_ns : 0;
            pool->lingering_count--;
        } else {
            sleep_until_woken(pool, worker);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* If no thread can be made, the tasks are left to those who wait for them (P1). */
static void start_worker(struct pool *pool)
{
    pthread_attr_t attributes;
    sigset_t all;
    struct pool_worker *worker = malloc(sizeof *worker);
    if (!worker)
        return;

    *worker = (struct pool_worker){ .pool = pool, .woken = PTHREAD_COND_INITIALIZER };
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    pthread_attr_setsigmask_np(&attributes, &all);
    if (pthread_create(&worker->thread, &attributes, worker_main, worker) == 0)
        pool->workers[pool->worker_count++] = worker;
    else
        free(worker);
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
    pool->events++;
    bool is_watched = pool->queued_count <= pool->lingering_count;
    if (!is_watched && pool->asleep && pool->busy_count < pool->worker_limit)
        wake_worker(pool);
    else if (pool->worker_count < MIN(pool->worker_limit, pool->busy_count + pool->queued_count))
        start_worker(pool);
    pthread_mutex_unlock(&pool->lock);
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

    int64_t linger_until_ns = runtime_clock_ns() + LINGER_NS;
    pthread_mutex_lock(&pool->lock);
    while (team.group.unfinished) {
        if (dequeue(pool, &team.group))
            team.group.unfinished--;
        else if (linger_until_ns)
            linger_until_ns = linger(pool, linger_until_ns) ? linger_until_ns : 0;
        else
            pthread_cond_wait(&pool->finished, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}
