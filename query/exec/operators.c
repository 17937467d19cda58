#include "query/exec/operators.h"

int pipeline_add(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                 struct error *err)
{
    struct execution *execution = pipeline->execution;
    struct source *source = NULL;

    switch (plan->kind) {
    case PLAN_FILTER:
    case PLAN_PROJECT:
        return expr_step_add(pipeline, plan, next, err);
    case PLAN_JOIN:
        return join_step_add(pipeline, plan, next, err);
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
        TRY(scan_source_create(execution, plan, pipeline->small_morsels, &source, err));
        break;
    case PLAN_VALUES:
        TRY(values_source_create(execution, plan, &source, err));
        break;
    case PLAN_AGGREGATE:
        TRY(aggregate_source_create(execution, plan, &source, err));
        break;
    case PLAN_SORT:
        TRY(sort_source_create(execution, plan, &source, err));
        break;
    case PLAN_WINDOW:
        TRY(window_source_create(execution, plan, &source, err));
        break;
    case PLAN_LIMIT:
        TRY(limit_source_create(execution, plan, &source, err));
        break;
    default:
        return error_set(err, -EINVAL, "this operator is not supported");
    }
    return pipeline_add_source(pipeline, source, next, err);
}
