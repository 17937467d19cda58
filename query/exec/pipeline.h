/* pipeline.h: batches pushed from sources, through steps such as filters and join probes, into a
 * sink.
 *
 * Q1. A source's rows come in numbered morsels. The order of a pipeline's rows is that of its
 *     sources, then of the numbers. A source starts only when the one before it has ended.
 * Q2. Workers claim morsels in order and finish what they claim, so when a run ends, the sink has
 *     seen a whole prefix of them. The next run goes on from there.
 * Q3. Of several failures, that of the earliest morsel is reported.
 *
 * Sources, steps and sinks keep what is private to a worker in an array indexed by worker->index,
 * which is below runtime.threads.
 */
#pragma once

#include "query/plan/plan.h"
#include "store/base/settings.h"

/* What the pipelines of one query share. */
struct execution {
    struct runtime runtime;
    struct job *job;
    struct arena arena; /* for the thread that drives the query */
    struct shared_rows *shared;
    struct execution *outer; /* that a recursion's round or a spilled part runs in */
    unsigned depth;          /* how many rounds it lies in */
    unsigned depth_read;     /* the greatest depth whose shared rows it has read */

    /* See spill.h. */
    enum choice spill;
    const struct spill_part *part;
    struct attempt *attempt;
    size_t too_large_count;
    const struct plan **too_large; /* the inputs of operators that have run short */
    uint64_t spilled_bytes;        /* in the outermost execution */
};

void execution_init_within(struct execution *execution, struct execution *outer);

/* Frees its arena and shared rows, once its pipelines are gone. It may be called again. */
void execution_fini(struct execution *execution);

/* Where a batch stands in the order of a pipeline's rows. */
struct batch_place {
    size_t morsel; /* counted over all its sources */
    size_t turn;
};

/* For qsort(), over elements that start with their batch_place. */
int batch_place_compare(const void *left, const void *right);

struct worker {
    struct execution *execution;
    struct pipeline *pipeline;
    unsigned index;
    size_t morsel; /* of the source in hand */
    struct batch_place place;
    bool morsel_done;          /* set by a sink that wants no more of this morsel */
    struct arena scratch;      /* the source's; reset after each of its batches */
    struct arena sink_scratch; /* the sink's; likewise */
    struct error err;
};

struct source {
    size_t morsel_count;
    /* Calls worker_emit() with each batch of worker->morsel, until worker->morsel_done. */
    int (*produce)(struct source *source, struct worker *worker);
    void (*destroy)(struct source *source); /* optional, as is a step's */
    /* If set, is called when the morsels are used up, and sets morsel_count anew; 0 is the end. */
    int (*refill)(struct source *source, struct error *err);
    void (*resume)(struct source *source); /* optional: a run begins, perhaps with a new job */
    struct step *next;                     /* the pipeline's */
};

/* A batch that is pushed has a live row and lasts for the call. */
struct step {
    /* Calls step_emit() any number of times, until worker->morsel_done. */
    int (*push)(struct step *step, struct worker *worker, const struct batch *batch);
    void (*destroy)(struct step *step);
    struct step *next; /* the pipeline's; NULL before the sink */
};

struct scan_totals;

struct sink {
    int (*push)(struct sink *sink, struct worker *worker, const struct batch *batch);
    atomic_bool full; /* set by the sink to end this run once the claimed morsels are done */
    /* Optional. A scan that feeds it directly may give some of its rows in this form. */
    int (*push_totals)(struct sink *sink, struct worker *worker, const struct scan_totals *totals);
};

/* These also check for cancellation. */
int worker_emit(struct worker *worker, const struct batch *batch) MUST_CHECK;
int step_emit(struct step *step, struct worker *worker, const struct batch *batch) MUST_CHECK;

struct pipeline {
    struct execution *execution;
    bool small_morsels;
    bool multiplies; /* a step that has been added gives many rows for each */
    size_t source_count, step_count;
    struct source **sources;
    struct step **steps;
    struct sink *sink;
    struct attempt *attempt; /* that the sink belongs to, or NULL */
    struct seat *seats;
    size_t current_source, earlier_morsels;
    atomic_size_t next_morsel;
    atomic_bool failed;
    size_t failed_morsel; /* after a failed run: the sink has seen all the morsels before it */
};

/* Makes the pipeline that gives `plan`'s rows. Operators under it that need all their input, such
 * as sorts, run now. `small_morsels` suits a sink that takes a little at a time. */
int pipeline_create(struct execution *execution, const struct plan *plan, bool small_morsels,
                    struct pipeline **out, struct error *err) MUST_CHECK;
/* The same for one that only holds the sources and steps, which feed a step of another. */
int pipeline_create_before(struct execution *execution, const struct plan *plan, struct step *next,
                           struct pipeline **out, struct error *err) MUST_CHECK;
void pipeline_destroy(struct pipeline *pipeline);

/* For operators. Each adds what feeds `next`, which is NULL for the sink. The pipeline takes a step
 * or a source even if the call fails; it destroys sources, then steps, each latest first. */
int pipeline_add(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                 struct error *err) MUST_CHECK;
int pipeline_add_step(struct pipeline *pipeline, struct step *step, struct step *next,
                      struct error *err) MUST_CHECK;
int pipeline_add_source(struct pipeline *pipeline, struct source *source, struct step *next,
                        struct error *err) MUST_CHECK;

/* Runs until the sources are used up or the sink is full. */
int pipeline_run(struct pipeline *pipeline, struct sink *sink, struct error *err) MUST_CHECK;

static inline bool pipeline_done(const struct pipeline *pipeline)
{
    return pipeline->current_source == pipeline->source_count;
}

/* Pushes all of `plan`'s rows into `sink`. */
int pipeline_drain(struct execution *execution, const struct plan *plan, struct sink *sink,
                   struct error *err) MUST_CHECK;
/* The same for a bare source, which it destroys. */
int pipeline_drain_source(struct execution *execution, struct source *source, struct sink *sink,
                          struct error *err) MUST_CHECK;

/* Calls `run` once with each worker->morsel below `morsel_count`. It emits nothing. */
typedef int morsel_runner(void *context, struct worker *worker);
int pipeline_for_each(struct execution *execution, size_t morsel_count, morsel_runner *run,
                      void *context, struct error *err) MUST_CHECK;
