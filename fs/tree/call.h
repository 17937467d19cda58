/* call.h: one request in progress: how it drops the tree's lock, waits and is interrupted.
 *
 * C1. A request is served from start to end by one thread. While it has dropped the lock, it
 *     touches only what it holds a reference to and has claimed, and other requests go on.
 * C2. An abandoned call has been answered with EINTR. Its thread finishes what it was doing, but
 *     waits for nothing more, and nothing that it returns reaches the caller.
 */
#pragma once

#include <sys/queue.h>

#include "fs/tree/tree.h"

/* What the source of the requests needs to know. Each is called with the lock held. */
struct call_ops {
    void (*leaving)(struct call *call); /* the lock is about to be dropped */
    void (*entered)(struct call *call); /* it has been taken again */
    void (*abandon)(struct call *call); /* answer EINTR now; called on another thread */
};

/* What a signal to the caller does. Ctrl-C and its like are "ending" signals. */
enum call_purpose {
    CALL_CHANGES, /* never abandoned, since a retry would repeat it; an ending signal cancels */
    CALL_KEEPS, /* likewise, but not if the signal has killed the caller, whose exit makes the call
                 */
    CALL_READS, /* abandoned for an ending signal only, since files do not give EINTR; a job is then
                   cancelled as for CALL_AWAITS */
    CALL_STREAMS, /* abandoned for any signal; the job goes on until the file is closed */
    CALL_AWAITS,  /* abandoned for any signal; the job is cancelled once nobody wants it */
};

/* The host sets the first four members and zeroes the rest. */
struct call {
    const struct call_ops *ops; /* NULL for the tree's own work */
    struct tree *tree;
    pid_t pid; /* of the calling thread, or 0 */
    uid_t uid;

    enum call_purpose purpose;
    struct job *job; /* that it does or waits for, if any */
    bool signalled;  /* by a signal that it carries on through; the kernel tells of no later one */
    bool abandoned;
    int64_t cancel_at_ns; /* the end of the grace for an abandoned job */
    LIST_ENTRY(call) link;

    struct error err; /* the message stays empty if there is nothing more to say */
};

/* Drop the lock for slow work, and take it again. */
void call_leave(struct call *call);
void call_enter(struct call *call);
/* Likewise, around a call on the engine that is quick unless it asks a server. */
void call_leave_if_remote(struct call *call);
void call_enter_if_remote(struct call *call);

/* Drops the lock until someone calls calls_wake(). Fails with EINTR once abandoned. */
int call_wait(struct call *call) MUST_CHECK;
void calls_wake(struct tree *tree);

/* Gives the call sole use of what `busy` guards. An abandoned call no longer looks at it. */
int call_claim(struct call *call, bool *busy) MUST_CHECK;
void call_unclaim(struct call *call, bool *busy);

/* The caller has been sent a signal. The call has dropped the lock, and this thread holds it. */
void call_interrupt(struct call *call);

/* Looks again at signalled and abandoned calls. Returns when to do so next. */
int64_t calls_review(struct tree *tree);
void calls_cancel(struct tree *tree);
