#include "store/base/runtime.h"

#include <time.h>

struct spread {
    size_t count;
    void (*work)(void *context, unsigned worker, size_t piece);
    void *context;
    atomic_size_t next;
};

static void claim_pieces(void *context, unsigned worker)
{
    struct spread *spread = context;

    for (size_t piece; (piece = spread->next++) < spread->count;)
        spread->work(spread->context, worker, piece);
}

void runtime_spread(const struct runtime *runtime, size_t count,
                    void (*work)(void *context, unsigned worker, size_t piece), void *context)
{
    struct spread spread = { count, work, context };

    pool_run(runtime->pool, MIN(runtime->threads, count), claim_pieces, &spread);
}

struct trial {
    int (*work)(void *context, size_t piece, struct error *err);
    void *context;
    struct error *err; /* belongs to the piece that fails first */
    atomic_int rc;
};

static void try_piece(void *context, unsigned worker, size_t piece)
{
    struct trial *trial = context;
    struct error err;
    int rc = trial->rc ? 0 : trial->work(trial->context, piece, &err);

    (void)worker;
    if (rc && atomic_compare_exchange_strong(&trial->rc, &(int){ 0 }, rc))
        *trial->err = err;
}

int runtime_try_each(const struct runtime *runtime, size_t count,
                     int (*work)(void *context, size_t piece, struct error *err), void *context,
                     struct error *err)
{
    struct trial trial = { work, context, err };

    runtime_spread(runtime, count, try_piece, &trial);
    return trial.rc;
}

int64_t runtime_clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int job_check_deadline(struct job *job, struct error *err)
{
    int64_t deadline_ns = job->deadline_ns;

    if (!deadline_ns || runtime_clock_ns() < deadline_ns)
        return 0;
    return error_set(err, -ETIMEDOUT, "the statement ran for longer than statement_timeout");
}
