/* runtime.h: what a piece of work may use, and how it is watched and stopped. */
#pragma once

#include "store/base/isa.h"
#include "store/base/memory.h"
#include "store/base/pool.h"

struct runtime {
    struct budget *budget;
    struct pool *pool;
    unsigned threads;
    enum isa isa;
    struct vfs *vfs; /* for temporary files */
};

/* Calls work(context, worker, piece) for each piece below `count`, on the runtime's threads. */
void runtime_spread(const struct runtime *runtime, size_t count,
                    void (*work)(void *context, unsigned worker, size_t piece), void *context);

/* The same for work that can fail. Gives the first failure, after which no piece is started. */
int runtime_try_each(const struct runtime *runtime, size_t count,
                     int (*work)(void *context, size_t piece, struct error *err), void *context,
                     struct error *err) MUST_CHECK;

/* Shared between the thread that does a piece of work and any that watch it. Zero it to begin. */
struct job {
    atomic_bool cancelled;
    atomic_uint_fast64_t rows_done;
    atomic_uint_fast64_t rows_total; /* 0 if unknown */
    _Atomic int64_t deadline_ns;     /* of the statement that it runs now; 0 for none */
};

/* Fails with ETIMEDOUT once the deadline has passed. */
int job_check_deadline(struct job *job, struct error *err) MUST_CHECK;

static inline int job_check(struct job *job, struct error *err)
{
    if (atomic_load_explicit(&job->cancelled, memory_order_relaxed))
        return error_set(err, -ECANCELED, "cancelled");
    if (atomic_load_explicit(&job->deadline_ns, memory_order_relaxed))
        return job_check_deadline(job, err);
    return 0;
}

/* Nanoseconds on a clock that never steps back. */
int64_t runtime_clock_ns(void);
