#include "fs/tree/call.h"

#include "fs/tree/caller.h"
#include "fs/tree/janitor.h"
#include "fs/tree/state.h"

/* How long a run goes on for a caller that may retry after EINTR. */
#define GRACE_NS NANOS_PER_SECOND
#define REVIEW_INTERVAL_NS (50 * NANOS_PER_MILLI)

static void before_unlock(struct call *call)
{
    if (call->tree->stopping && call->job)
        call->job->cancelled = true;
    LIST_INSERT_HEAD(&call->tree->calls, call, link);
    if (call->signalled || call->abandoned)
        janitor_wake(call->tree, runtime_clock_ns() + REVIEW_INTERVAL_NS);
    if (call->ops)
        call->ops->leaving(call);
}

static void after_lock(struct call *call)
{
    LIST_REMOVE(call, link);
    if (call->ops)
        call->ops->entered(call);
}

void call_leave(struct call *call)
{
    before_unlock(call);
    tree_unlock(call->tree);
}

void call_enter(struct call *call)
{
    tree_lock(call->tree);
    after_lock(call);
}

void call_leave_if_remote(struct call *call)
{
    if (call->tree->engine->is_remote)
        call_leave(call);
}

void call_enter_if_remote(struct call *call)
{
    if (call->tree->engine->is_remote)
        call_enter(call);
}

int call_wait(struct call *call)
{
    if (!call->abandoned) {
        before_unlock(call);
        pthread_cond_wait(&call->tree->changed, &call->tree->lock);
        after_lock(call);
    }
    return call->abandoned ? -EINTR : 0;
}

void calls_wake(struct tree *tree)
{
    pthread_cond_broadcast(&tree->changed);
}

int call_claim(struct call *call, bool *busy)
{
    while (*busy)
        TRY(call_wait(call));
    *busy = true;
    return 0;
}

void call_unclaim(struct call *call, bool *busy)
{
    *busy = false;
    calls_wake(call->tree);
}

/* The deadline is given to every call of the job, because only the one that runs it will stay. */
static void abandon(struct call *call, int64_t grace_ns)
{
    int64_t deadline_ns = runtime_clock_ns() + grace_ns;
    struct call *other;

    LIST_FOREACH (other, &call->tree->calls, link)
        if (other->job == call->job)
            other->cancel_at_ns = MAX(other->cancel_at_ns, deadline_ns);
    call->abandoned = true;
    call->signalled = false;
    call->ops->abandon(call);
    calls_wake(call->tree);
}

static void react_to_signals(struct call *call)
{
    enum caller_signal signal = caller_pending_signal(call->pid);

    if (call->purpose == CALL_CHANGES || call->purpose == CALL_KEEPS) {
        if (signal == SIGNAL_ENDING && call->job &&
            (call->purpose == CALL_CHANGES || !caller_was_killed(call->pid)))
            call->job->cancelled = true;
    } else if (signal == SIGNAL_ENDING) {
        abandon(call, 0);
    } else if (signal == SIGNAL_PASSING && call->purpose != CALL_READS) {
        abandon(call, GRACE_NS);
    }
}

void call_interrupt(struct call *call)
{
    call->signalled = true;
    react_to_signals(call);
    janitor_wake(call->tree, calls_review(call->tree));
}

static bool job_is_wanted(struct tree *tree, const struct job *job)
{
    struct call *call;

    LIST_FOREACH (call, &tree->calls, link)
        if (call->job == job && !call->abandoned)
            return true;
    return false;
}

int64_t calls_review(struct tree *tree)
{
    int64_t now_ns = runtime_clock_ns(), next_ns = NEVER;
    struct call *call;

    LIST_FOREACH (call, &tree->calls, link) {
        if (call->signalled)
            react_to_signals(call);
        if (call->abandoned && call->purpose != CALL_STREAMS && call->job &&
            now_ns >= call->cancel_at_ns && !job_is_wanted(tree, call->job))
            call->job->cancelled = true;
        if (call->signalled || call->abandoned)
            next_ns = now_ns + REVIEW_INTERVAL_NS;
    }
    return next_ns;
}

void calls_cancel(struct tree *tree)
{
    struct call *call;

    LIST_FOREACH (call, &tree->calls, link)
        if (call->job)
            call->job->cancelled = true;
}
