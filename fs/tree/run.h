/* run.h: one execution of a query file or a slice, shared by its readers and kept for later ones.
 *
 * U1. Nobody is given a run that is older than the query's text or any table that it reads.
 * U2. A failure is kept until the text or the engine's generation changes; a cancelled run is not.
 * U3. A run that read the clock, or failed for a reason that may pass, also expires.
 * U4. Others may change a server unseen, so its failures expire too, however often they are read.
 */
#pragma once

#include "fs/tree/call.h"
#include "fs/tree/work.h"

struct run {
    /* For readers, to whom it is given when done. */
    struct query *_Atomic query; /* once planned; NULL after a failure */
    struct rows *rows;
    struct error failure; /* its code is 0 if there is none */
    struct timespec finished;
    pid_t told; /* the last caller whose terminal was shown the failure */

    struct tree *tree;
    struct run **place; /* where it is kept, or NULL */
    struct job job;
    uint64_t generation;
    size_t readers;
    size_t reviewers; /* readers that are asking its query, without the lock */
    bool is_done, expires;
    int64_t changed_ns; /* when it began, or failed */
    int64_t last_used_ns;
    TAILQ_ENTRY(run) link;
    char path[];
};

/* Gives the current run of the query `name`, which it starts or joins if need be. The query's own
 * failure is no failure of this; it has been logged. */
int run_open(struct call *call, const char *name, struct run **out) MUST_CHECK;
/* Likewise for any SQL, whose run is kept in `*place`. Those two must last while the lock is
 * dropped. `path` names it in messages. */
int run_share(struct call *call, struct run **place, const struct buffer *sql, const char *path,
              struct run **out) MUST_CHECK;
/* Fails as the run did. A program that looks several times is told once. */
int run_check(struct call *call, struct run *run) MUST_CHECK;
void run_close(struct run *run);

/* Plans the query afresh, for the caller alone. */
int run_plan(struct call *call, const char *name, struct query **out) MUST_CHECK;
int run_plan_sql(struct call *call, const struct buffer *sql, struct query **out) MUST_CHECK;
void run_close_plan(struct call *call, struct query *query);

/* Takes the run, which may be NULL, from where it is kept. Its readers go on. */
void run_forget(struct run *run);

/* After tables may have changed: forgets the runs that hold old versions of them. */
void runs_follow_tables(struct tree *tree);

/* Before new work: forgets the least recently used runs while memory is short. */
void runs_make_room(struct tree *tree);
