#include "fs/tree/janitor.h"

#include "fs/tree/append.h"
#include "fs/tree/call.h"
#include "fs/tree/query_directory.h"
#include "fs/tree/scratch.h"
#include "fs/tree/shown.h"
#include "fs/tree/state.h"

struct janitor {
    pthread_t thread;
    pthread_cond_t rescheduled;
    int64_t due_ns;
    bool stopping;
};

static void sleep_until_due(struct tree *tree, struct janitor *janitor)
{
    struct timespec due = { janitor->due_ns / NANOS_PER_SECOND,
                            janitor->due_ns % NANOS_PER_SECOND };

    if (janitor->due_ns == NEVER)
        pthread_cond_wait(&janitor->rescheduled, &tree->lock);
    else
        pthread_cond_clockwait(&janitor->rescheduled, &tree->lock, CLOCK_MONOTONIC, &due);
}

static void *janitor_main(void *context)
{
    struct tree *tree = context;

    tree_lock(tree);
    for (struct janitor *janitor = tree->janitor; !janitor->stopping;) {
        if (runtime_clock_ns() < janitor->due_ns) {
            sleep_until_due(tree, janitor);
            continue;
        }
        janitor->due_ns = NEVER;
        janitor_wake(tree, calls_review(tree));
        janitor_wake(tree, shown_expire(tree, runtime_clock_ns()));
        janitor_wake(tree, query_directory_sync_if_due(tree));
        janitor_wake(tree, scratch_expire(tree));
        janitor_wake(tree, appends_commit_if_due(tree));
    }
    tree_unlock(tree);
    return NULL;
}

int janitor_start(struct tree *tree, struct error *err)
{
    tree->janitor = memory_alloc(&tree->budget, sizeof *tree->janitor);
    if (!tree->janitor)
        return error_memory(err);
    *tree->janitor = (struct janitor){ .rescheduled = PTHREAD_COND_INITIALIZER, .due_ns = NEVER };

    int code = pthread_create(&tree->janitor->thread, NULL, janitor_main, tree);
    if (!code)
        return 0;
    memory_free(tree->janitor);
    tree->janitor = NULL;
    errno = code;
    return error_system(err, "starting a thread");
}

void janitor_stop(struct tree *tree)
{
    struct janitor *janitor = tree->janitor;

    if (!janitor)
        return;
    tree_lock(tree);
    janitor->stopping = true;
    pthread_cond_signal(&janitor->rescheduled);
    tree_unlock(tree);
    pthread_join(janitor->thread, NULL);
    pthread_cond_destroy(&janitor->rescheduled);
    memory_free(janitor);
    tree->janitor = NULL;
}

void janitor_wake(struct tree *tree, int64_t at_ns)
{
    if (tree->janitor && at_ns < tree->janitor->due_ns) {
        tree->janitor->due_ns = at_ns;
        pthread_cond_signal(&tree->janitor->rescheduled);
    }
}
