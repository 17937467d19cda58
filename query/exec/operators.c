#include "query/exec/operators.h"

#include "query/exec/aggregation.h"
#include "query/exec/relation.h"
#include "query/exec/spill.h"
#include "query/scan/summary.h"

/* An operator that holds all of one input. It becomes a source, or if it is a join a step. */
struct holder {
    struct execution *execution;
    const struct plan *plan;
    struct source *source;
    struct step *step;
};

static int create_holder(void *context, struct error *err)
{
    struct holder *h = context;

    switch (h->plan->kind) {
    case PLAN_JOIN:
        return join_step_create(h->execution, h->plan, &h->step, err);
    case PLAN_AGGREGATE:
        return aggregate_source_create(h->execution, h->plan, &h->source, err);
    case PLAN_SORT:
        return sort_source_create(h->execution, h->plan, &h->source, err);
    default:
        return window_source_create(h->execution, h->plan, &h->source, err);
    }
}

static unsigned peak_factor(const struct plan *plan)
{
    enum { WINDOW_PEAK_FACTOR = 2 }; /* its calls work on a partition beside the sorted rows */

    if (plan->kind == PLAN_JOIN)
        return RELATION_PEAK_FACTOR;
    return plan->kind == PLAN_WINDOW ? WINDOW_PEAK_FACTOR : 1;
}

static const char *what_must_fit(const struct plan *plan)
{
    for (size_t i = 0; plan->kind == PLAN_AGGREGATE && i < plan->aggregate.call_count; i++)
        if (!aggregation_rolls_up(&plan->aggregate.calls[i]))
            return "the values of one group";
    return plan->kind == PLAN_WINDOW ? "the rows of one window partition" : NULL;
}

static int add_holder(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                      struct error *err)
{
    struct holder h = { pipeline->execution, plan };
    bool is_join = plan->kind == PLAN_JOIN, spills;
    struct attempt attempt = { is_join ? plan->right : plan->input, peak_factor(plan),
                               spill_can_divide(h.execution, plan), what_must_fit(plan) };

    TRY(spill_attempt(h.execution, attempt, create_holder, &h, &spills, err));
    if (spills)
        return spill_divide(pipeline, plan, next, err);
    return is_join ? join_step_add(pipeline, h.step, next, err)
                   : pipeline_add_source(pipeline, h.source, next, err);
}

/* What its scan has summarised comes once, and not again with each part that was spilled. */
static int add_aggregate(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                         struct error *err)
{
    const struct plan *input = plan->input;
    const struct scan_summary *summary =
        input->kind == PLAN_SCAN ? input->scan.access->summary : NULL;
    struct source *source;

    if (summary && !spill_stand_in(pipeline->execution, input)) {
        TRY(summary_source_create(pipeline->execution, plan, &source, err));
        TRY(pipeline_add_source(pipeline, source, next, err));
        if (!summary->group_counts[ANSWER_SCAN])
            return 0;
    }
    return add_holder(pipeline, plan, next, err);
}

int pipeline_add(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                 struct error *err)
{
    struct execution *execution = pipeline->execution;
    const struct stash_span *stand_in = spill_stand_in(execution, plan);
    struct source *source = NULL;

    if (stand_in) {
        bool by_batch = execution->part->carry && stand_in == execution->part->rows;
        TRY(stash_source_create(execution, *stand_in, NULL, plan->column_count, by_batch, &source,
                                err));
        return pipeline_add_source(pipeline, source, next, err);
    }
    switch (plan->kind) {
    case PLAN_FILTER:
    case PLAN_PROJECT:
        return expr_step_add(pipeline, plan, next, err);
    case PLAN_AGGREGATE:
        return add_aggregate(pipeline, plan, next, err);
    case PLAN_JOIN:
    case PLAN_SORT:
        return add_holder(pipeline, plan, next, err);
    case PLAN_WINDOW:
        if (!replay_serves_window(plan))
            return add_holder(pipeline, plan, next, err);
        TRY(replay_source_create(execution, plan, &source, err));
        break;
    case PLAN_UNION:
        return union_step_add(pipeline, plan, next, err);
    case PLAN_SERIES:
        return series_step_add(pipeline, plan, next, err);
    case PLAN_SHARED:
        TRY(shared_source_create(execution, plan, &source, err));
        break;
    case PLAN_RECURSIVE:
        TRY(recursive_source_create(execution, plan, &source, err));
        break;
    case PLAN_SCAN:
        TRY(scan_source_create(pipeline, plan, &source, err));
        break;
    case PLAN_VALUES:
        TRY(values_source_create(execution, plan, &source, err));
        break;
    case PLAN_LIMIT:
        TRY(replay_source_create(execution, plan, &source, err));
        break;
    default:
        return error_set(err, -EINVAL, "this operator is not supported");
    }
    return pipeline_add_source(pipeline, source, next, err);
}
