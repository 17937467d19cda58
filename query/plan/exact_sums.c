/* sum(x / c) is sum(x) / c for a numeric x and a constant c, but for the rounding of each term. */
#include "query/func/function.h"
#include "query/plan/logical.h"

/* No table has rows enough for a sum of so few digits to overflow. */
enum { MAX_SUMMED_DIGITS = 24 };

static bool sums_quotients(const struct aggregate_call *call)
{
    if (!aggregate_is(call, "sum") || call->distinct || call->order_count)
        return false;

    const struct expr *quotient = call->args[0];
    if (quotient->kind != EXPR_CALL || strcmp(quotient->function->name, "/") != 0)
        return false;

    const struct expr *dividend = quotient->args[0], *divisor = quotient->args[1];
    return dividend->type.id == TYPE_NUMERIC && dividend->type.precision <= MAX_SUMMED_DIGITS &&
           divisor->kind == EXPR_CONSTANT && !divisor->constant.is_null &&
           divisor->constant.integer;
}

static int divide_after(struct optimizer *o, struct plan *project, size_t place)
{
    struct plan *aggregate = project->input;
    struct aggregate_call *call =
        &aggregate->aggregate.calls[place - aggregate->aggregate.key_count];
    const struct expr *quotient = call->args[0];

    TRY(aggregate_resolve(&o->exprs, "sum", quotient->args, 1, call));
    struct plan_column *sum = &aggregate->columns[place];
    *sum = (struct plan_column){ o->id_count++, call->type, sum->name };
    project->project.exprs[place] = expr_call(
        &o->exprs, "/", (const struct expr *[]){ edit_column(o, sum), quotient->args[1] }, 2);
    return project->project.exprs[place] ? 0 : edit_failure(o);
}

int divide_after_sums(struct optimizer *o, struct plan **link)
{
    struct plan *plan = *link;
    if (!plan)
        return 0;

    TRY(divide_after_sums(o, &plan->input));
    TRY(divide_after_sums(o, &plan->right));
    for (size_t i = 0; plan->kind == PLAN_AGGREGATE && i < plan->aggregate.call_count; i++) {
        if (!sums_quotients(&plan->aggregate.calls[i]))
            continue;
        if (*link == plan) {
            TRY(edit_place(o, link, edit_project(o, plan, plan->columns, plan->column_count)));
            plan->columns =
                edit_concat(o, plan->columns, plan->column_count, NULL, 0, sizeof *plan->columns);
        }
        TRY(plan->columns ? divide_after(o, *link, plan->aggregate.key_count + i)
                          : edit_failure(o));
    }
    return 0;
}
