/* pipeline.h: batches pushed from a source, through filters and projections, into a sink.
 *
 * Q1. A source's rows come in numbered morsels, and their order is that of the numbers.
 * Q2. Workers claim morsels in order and finish what they claim, so when a run ends, the sink has
 *     seen a whole prefix of them. The next run goes on from there.
 * Q3. Of several failures, that of the earliest morsel is reported.
 *
 * Sources and sinks keep what is private to a worker in an array indexed by worker->index, which is
 * below runtime.threads.
 */
#pragma once

#include "query/plan/plan.h"

/* What the pipelines of one query share. */
struct execution {
    struct runtime runtime;
    struct job *job;
    struct arena arena; /* for the thread that drives the query */
};

struct worker {
    struct execution *execution;
    unsigned index;
    size_t morsel;
    size_t turn;      /* rises with each batch */
    bool morsel_done; /* set by a sink that wants no more of this morsel */
    struct stage *first_stage;
    struct arena scratch; /* for the batch in hand */
    struct error err;
};

/* Where a batch stands in the order of a pipeline's rows. */
struct batch_place {
    size_t morsel, turn;
};

/* For qsort(), over elements that start with their batch_place. */
int batch_place_compare(const void *left, const void *right);

struct source {
    size_t morsel_count;
    /* Calls worker_emit() with each batch of worker->morsel, until worker->morsel_done. */
    int (*produce)(struct source *source, struct worker *worker);
    void (*destroy)(struct source *source);
};

struct sink {
    /* The batch has a live row and lasts for the call. */
    int (*push)(struct sink *sink, struct worker *worker, const struct batch *batch);
    atomic_bool full; /* set by the sink to end this run once the claimed morsels are done */
};

int worker_emit(struct worker *worker, const struct batch *batch) MUST_CHECK;

struct pipeline;

/* Makes the pipeline that gives `plan`'s rows. Operators under it that need all their input, such
 * as sorts, run now. `small_morsels` suits a sink that takes a little at a time. */
int pipeline_create(struct execution *execution, const struct plan *plan, bool small_morsels,
                    struct pipeline **out, struct error *err) MUST_CHECK;
void pipeline_destroy(struct pipeline *pipeline);

/* Runs until the source is used up or the sink is full. */
int pipeline_run(struct pipeline *pipeline, struct sink *sink, struct error *err) MUST_CHECK;
bool pipeline_done(const struct pipeline *pipeline);
/* After a failed run: the sink has seen all of the morsels before this one. */
size_t pipeline_failed_morsel(const struct pipeline *pipeline);

/* Pushes all of `plan`'s rows into `sink`. */
int pipeline_drain(struct execution *execution, const struct plan *plan, struct sink *sink,
                   struct error *err) MUST_CHECK;
/* The same for a bare source, which it destroys. */
int pipeline_drain_source(struct execution *execution, struct source *source, struct sink *sink,
                          struct error *err) MUST_CHECK;
