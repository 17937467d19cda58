/* operators.h: how each kind of plan joins a pipeline. Operators live in the execution's arena. */
#pragma once

#include "query/exec/pipeline.h"

/* These add their input too. */
int expr_step_add(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                  struct error *err) MUST_CHECK;
int union_step_add(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                   struct error *err) MUST_CHECK;
int series_step_add(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                    struct error *err) MUST_CHECK;

/* A join is built first. Adding it then adds its left side. */
int join_step_create(struct execution *execution, const struct plan *plan, struct step **out,
                     struct error *err) MUST_CHECK;
int join_step_add(struct pipeline *pipeline, struct step *step, struct step *next,
                  struct error *err) MUST_CHECK;

/* For an aggregate whose input is a scan with a summary. */
int summary_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                          struct error *err) MUST_CHECK;

/* Ends a function that makes a source: gives it, or if `rc` is a failure destroys it. */
static inline int source_unless_failed(struct source *source, int rc, struct source **out)
{
    if (rc)
        source->destroy(source);
    else
        *out = source;
    return rc;
}

int scan_source_create(const struct pipeline *pipeline, const struct plan *plan,
                       struct source **out, struct error *err) MUST_CHECK;
int values_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                         struct error *err) MUST_CHECK;

/* These first run their input. */
int aggregate_source_create(struct execution *execution, const struct plan *plan,
                            struct source **out, struct error *err) MUST_CHECK;
int sort_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                       struct error *err) MUST_CHECK;
int window_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                         struct error *err) MUST_CHECK;
/* For a limit, or a window that it serves. */
bool replay_serves_window(const struct plan *plan);
int replay_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                         struct error *err) MUST_CHECK;
int shared_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                         struct error *err) MUST_CHECK;
int recursive_source_create(struct execution *execution, const struct plan *plan,
                            struct source **out, struct error *err) MUST_CHECK;
