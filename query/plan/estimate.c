#include "query/plan/estimate.h"

#include "query/func/function.h"
#include "query/scan/cost.h"

/* Bounds that are this many times wider than the domain say more about outliers than values. */
#define SPARSE_FACTOR 64.0
/* Sketches of the same values that differ by less than this cannot be told apart. */
#define SKETCH_TOLERANCE 1.2

static bool is_even(const struct column_estimate *column)
{
    return estimate_span(column) <= SPARSE_FACTOR * column->domain;
}

static double share_within(const struct column_estimate *column, double min, double max)
{
    return MAX(MIN(max, column->max) - MAX(min, column->min) + 1, 0) / estimate_span(column);
}

struct column_estimate estimate_unknown(const struct plan *origin, double rows)
{
    rows = MAX(rows, 1);
    return (struct column_estimate){ .domain = rows,
                                     .distinct = rows,
                                     .origin = origin,
                                     .origin_rows = rows,
                                     .origin_rows_left = rows };
}

struct column_estimate estimate_stored(const struct plan *scan, struct type type,
                                       const struct column_summary *summary)
{
    struct column_estimate column =
        estimate_unknown(scan, (double)scan->scan.table->rows.row_count);
    double most = MAX(column.origin_rows - (double)summary->null_count, 1);

    column.null_share = (double)summary->null_count / column.origin_rows;
    column.sorted = column.clustered = summary->sorted;
    column.min = (double)summary->bounds.min;
    column.max = (double)summary->bounds.max;
    column.bounded = lane_is_integer(type_lane(type)) && column.min <= column.max;
    if (column.bounded)
        most = MIN(most, estimate_span(&column));
    /* Keys, and the columns that refer to them, have as many values as they can. */
    column.domain = summary->distinct * SKETCH_TOLERANCE > most ? most : MAX(summary->distinct, 1);
    column.distinct = column.domain;
    return column;
}

static struct column_estimate estimate_constant(const struct expr *expr)
{
    struct column_estimate column = estimate_unknown(NULL, 1);

    column.null_share = expr->constant.is_null;
    column.bounded = !expr->constant.is_null && lane_is_integer(type_lane(expr->type));
    if (column.bounded)
        column.min = column.max = (double)expr->constant.integer;
    return column;
}

static bool is_whole(struct type type)
{
    return type.id == TYPE_SMALLINT || type.id == TYPE_INTEGER || type.id == TYPE_BIGINT;
}

/* What it adds to a whole number or a date, if that is all that it does; else NAN. */
static double constant_shift(const struct expr *expr)
{
    if (expr->kind != EXPR_CALL || expr->arg_count != 2 || expr->args[1]->kind != EXPR_CONSTANT ||
        !is_whole(expr->args[1]->type) || (!is_whole(expr->type) && expr->type.id != TYPE_DATE))
        return NAN;

    double number = (double)expr->args[1]->constant.integer;
    const char *name = expr->function->name;
    return strcmp(name, "+") == 0 ? number : strcmp(name, "-") == 0 ? -number : NAN;
}

/* A computed value is taken to be as varied as its most varied argument. */
struct column_estimate estimate_expr(const struct column_estimate *columns, const struct expr *expr)
{
    if (expr->kind == EXPR_COLUMN)
        return columns[expr->column.id];
    if (expr->kind == EXPR_CONSTANT)
        return estimate_constant(expr);
    if (expr->kind == EXPR_CAST && is_whole(expr->type) && is_whole(expr->args[0]->type))
        return estimate_expr(columns, expr->args[0]);
    if (expr->type.id == TYPE_BOOLEAN)
        return estimate_unknown(NULL, 2);

    bool chooses = expr->kind == EXPR_CASE;
    struct column_estimate result = estimate_unknown(NULL, chooses ? expr->arg_count / 2 + 1 : 1);
    for (size_t i = 0; i < expr->arg_count; i++) {
        struct column_estimate arg = estimate_expr(columns, expr->args[i]);
        if (arg.domain > result.domain)
            result = arg;
    }
    double shift = constant_shift(expr);
    result.bounded &= !isnan(shift);
    if (result.bounded) {
        result.min += shift;
        result.max += shift;
    }
    result.sorted = result.clustered = false;
    if (expr->kind == EXPR_COALESCE)
        result.null_share = 0;
    return result;
}

/* Counts and sums are taken to be spread evenly around their mean, and extremes as the values. */
struct column_estimate estimate_call(const struct column_estimate *columns,
                                     const struct aggregate_call *call, double group_rows,
                                     struct column_estimate unknown)
{
    struct column_estimate result = unknown, arg = { .bounded = true, .min = 1, .max = 1 };
    bool adds = aggregate_is(call, "count") || aggregate_is(call, "sum");

    if (!adds && !aggregate_is(call, "min") && !aggregate_is(call, "max"))
        return unknown;
    if (!aggregate_is(call, "count"))
        arg = estimate_expr(columns, call->args[0]);
    if (!arg.bounded || call->filter || call->distinct || (adds && arg.min < 0))
        return unknown;

    result.bounded = true;
    result.min = arg.min;
    result.max = adds ? MAX(group_rows * (arg.min + arg.max) - arg.min, arg.max) : arg.max;
    result.domain = result.distinct = MIN(result.domain, estimate_span(&result));
    return result;
}

/* Branches mostly draw on the same values, unless each has a label of its own. */
struct column_estimate estimate_union(const struct plan *plan, const struct column_estimate *a,
                                      const struct column_estimate *b)
{
    struct column_estimate column = estimate_unknown(plan, a->origin_rows + b->origin_rows);
    double most = MAX(a->domain, b->domain);

    column.origin_rows_left = a->origin_rows_left + b->origin_rows_left;
    column.bounded = a->bounded && b->bounded;
    column.min = MIN(a->min, b->min);
    column.max = MAX(a->max, b->max);
    bool apart =
        MIN(a->domain, b->domain) == 1 || (column.bounded && !share_within(a, b->min, b->max));
    column.domain = apart ? a->domain + b->domain : most;
    column.distinct = MIN(column.domain, a->distinct + b->distinct);
    column.null_share = (a->null_share * plan->input->rows + b->null_share * plan->right->rows) /
                        MAX(plan->input->rows + plan->right->rows, 1);
    return column;
}

/* If the comparison confines an integer to a range, sets that. */
static bool comparison_bounds(const struct expr *expr, double *min, double *max)
{
    const struct expr *bound = expr->args[1];
    enum comparison comparison = expr->comparison;
    if (bound->kind != EXPR_CONSTANT || bound->constant.is_null ||
        !lane_is_integer(type_lane(bound->type)) || comparison == COMPARE_NOT_EQUAL)
        return false;

    double value = (double)bound->constant.integer;
    bool below = comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL;
    bool above = comparison == COMPARE_GREATER || comparison == COMPARE_GREATER_EQUAL;
    *min = below ? -INFINITY : value + (comparison == COMPARE_GREATER);
    *max = above ? INFINITY : value - (comparison == COMPARE_LESS);
    return true;
}

static double comparison_selectivity(const struct column_estimate *columns, const struct expr *expr)
{
    struct column_estimate left = estimate_expr(columns, expr->args[0]);
    struct column_estimate right = estimate_expr(columns, expr->args[1]);
    double min, max, known = (1 - left.null_share) * (1 - right.null_share);

    if (expr->comparison == COMPARE_EQUAL || expr->comparison == COMPARE_NOT_EQUAL) {
        double equal = estimate_equal((const struct column_estimate *[]){ &left, &right }, 2);
        return expr->comparison == COMPARE_EQUAL ? equal : MAX(known - equal, SELECTIVITY_FLOOR);
    }
    if (left.bounded && comparison_bounds(expr, &min, &max))
        return known * MAX(share_within(&left, min, max), SELECTIVITY_FLOOR);
    return known * SELECTIVITY_GUESS;
}

double estimate_selectivity(const struct column_estimate *columns, const struct expr *condition)
{
    struct column_estimate arg;
    double share = 1;

    switch (condition->kind) {
    case EXPR_CONSTANT:
        return !condition->constant.is_null && condition->constant.integer;
    case EXPR_COMPARE:
        return comparison_selectivity(columns, condition);
    case EXPR_AND:
        for (size_t i = 0; i < condition->arg_count; i++)
            share *= estimate_selectivity(columns, condition->args[i]);
        return share;
    case EXPR_OR:
        for (size_t i = 0; i < condition->arg_count; i++)
            share *= 1 - estimate_selectivity(columns, condition->args[i]);
        return 1 - share;
    case EXPR_NOT:
        return MAX(1 - estimate_selectivity(columns, condition->args[0]), SELECTIVITY_FLOOR);
    case EXPR_IS_NULL:
        return MAX(estimate_expr(columns, condition->args[0]).null_share, SELECTIVITY_FLOOR);
    case EXPR_IN:
        arg = estimate_expr(columns, condition->args[0]);
        return (1 - arg.null_share) * MIN((double)(condition->arg_count - 1) / arg.domain, 1);
    default:
        return SELECTIVITY_GUESS;
    }
}

static void limit_domain(struct column_estimate *column, double count)
{
    column->domain = MAX(MIN(column->domain, count), 1);
    column->distinct = MIN(column->distinct, column->domain);
}

void estimate_bound(struct column_estimate *column, double min, double max)
{
    double share = column->bounded ? share_within(column, min, max) : 0;
    if (share == 0)
        return;

    column->min = MAX(column->min, min);
    column->max = MIN(column->max, max);
    limit_domain(column, column->domain * share);
}

void estimate_apply(struct column_estimate *columns, const struct expr *condition)
{
    for (size_t i = 0; condition->kind == EXPR_AND && i < condition->arg_count; i++)
        estimate_apply(columns, condition->args[i]);
    if ((condition->kind != EXPR_COMPARE && condition->kind != EXPR_IN) ||
        condition->args[0]->kind != EXPR_COLUMN)
        return;

    struct column_estimate *column = &columns[condition->args[0]->column.id];
    double min, max;
    column->null_share = 0;
    if (condition->kind == EXPR_IN) {
        column->distinct = MIN(column->distinct, (double)(condition->arg_count - 1));
        return;
    }
    if (comparison_bounds(condition, &min, &max))
        estimate_bound(column, min, max);
    if (condition->comparison == COMPARE_EQUAL && condition->args[1]->kind == EXPR_CONSTANT)
        limit_domain(column, 1);
}

static void limit_rows(struct column_estimate *column, double rows)
{
    column->distinct = MIN(column->distinct, MAX(rows, 1));
    column->origin_rows_left = MIN(column->origin_rows_left, MAX(rows, 1));
}

/* A value is gone when each of the rows that had it is. The rows of a run mostly go together. */
void estimate_thin(struct column_estimate *column, const struct column_estimate *before,
                   double share)
{
    double rows_each = before->origin_rows_left / before->distinct;
    double chances = MAX(before->change_share ? rows_each * before->change_share : rows_each, 1);
    double by_others = MIN(share * before->distinct / column->distinct, 1);
    double rows = before->origin_rows_left * share;

    column->distinct = MAX(column->distinct * (1 - pow(1 - by_others, chances)), 1);
    limit_rows(column, rows);
}

void estimate_cap(struct column_estimate *column, double rows)
{
    if (rows < column->origin_rows_left)
        estimate_thin(column, column, rows / column->origin_rows_left);
}

void estimate_follow(struct column_estimate *column, const struct column_estimate *before,
                     const struct column_estimate *after)
{
    if (!column->sorted || !before->sorted || !is_even(column) || !is_even(before))
        return;

    double scale = estimate_span(column) / estimate_span(before);
    double min = column->min + floor((after->min - before->min) * scale);
    double max = column->max - floor((before->max - after->max) * scale);
    column->origin_rows_left = MAX(column->origin_rows_left * share_within(column, min, max), 1);
    estimate_bound(column, min, max);
}

void estimate_equate(struct column_estimate *a, struct column_estimate *b)
{
    if (a->bounded && b->bounded) {
        estimate_bound(a, b->min, b->max);
        estimate_bound(b, a->min, a->max);
    }
    a->distinct = b->distinct = MIN(a->distinct, b->distinct);
    a->null_share = b->null_share = 0;
}

/* Where the bounds overlap, each smaller domain is taken to lie within the larger ones. */
double estimate_equal(const struct column_estimate *const *members, size_t count)
{
    double min = -INFINITY, max = INFINITY, chance = 1, least = INFINITY;

    for (size_t i = 0; i < count; i++) {
        if (is_even(members[i])) {
            min = MAX(min, members[i]->min);
            max = MIN(max, members[i]->max);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const struct column_estimate *member = members[i];
        double share = is_even(member) ? share_within(member, min, max) : 1;
        double domain = MAX(member->domain * share, 1);
        chance *= (1 - member->null_share) * MAX(share, 1 / member->domain) / domain;
        least = MIN(least, domain);
    }
    return chance * least;
}

double estimate_overlap(const struct column_estimate *column, const struct column_estimate *other)
{
    return is_even(column) && is_even(other) ? share_within(column, other->min, other->max) : 1;
}

/* Columns of one origin have no more combinations than it has rows, or runs of rows. */
static double combinations(const struct key_estimate *key, bool present)
{
    double total = 1;
    uint32_t counted = 0;

    for (size_t i = 0; i < key->count; i++) {
        double product = 1, most = 1, widest = 1, change_share = 0;
        for (size_t j = i; j < key->count; j++) {
            const struct column_estimate *column = key->columns[j];
            if (counted >> j & 1 ||
                (j > i && (!column->origin || column->origin != key->columns[i]->origin)))
                continue;
            counted |= 1U << j;
            product *= present ? column->distinct : column->domain;
            most = MAX(most, present ? column->origin_rows_left : column->origin_rows);
            widest = MAX(widest, column->distinct);
            change_share = MAX(change_share, column->change_share ? column->change_share : 1);
        }
        if (present && change_share > 0)
            most = MIN(most, MAX(most * change_share, widest));
        total *= MIN(product, most);
    }
    return total;
}

double estimate_distinct(const struct key_estimate *key, double rows)
{
    return MIN(combinations(key, true), MAX(rows, 1));
}

double estimate_groups(const struct key_estimate *key, double rows)
{
    double possible = combinations(key, true), most = 1;

    for (size_t i = 0; i < key->count; i++)
        most = MAX(most, key->columns[i]->distinct);
    return MAX(MIN(most, MAX(rows, 1)), possible * -expm1(-rows / possible));
}

/* One side of a composite key usually refers to the other, whose combinations are then the key's
 * domain. The side referred to has more values in its columns or, failing that, repeats them less.
 * Tables that are so related are mostly stored by a part of the key; with no sign of that, the
 * estimate is halfway to independence. */
double estimate_dependence(const struct key_estimate *a, const struct key_estimate *b)
{
    double values_a = 1, values_b = 1;
    bool clustered = false;

    for (size_t i = 0; i < a->count; i++) {
        values_a *= a->columns[i]->domain;
        values_b *= b->columns[i]->domain;
        clustered |= a->columns[i]->clustered || b->columns[i]->clustered;
    }
    double domain_a = combinations(a, false), domain_b = combinations(b, false);
    double domain = values_a > values_b * SKETCH_TOLERANCE   ? domain_a
                    : values_b > values_a * SKETCH_TOLERANCE ? domain_b
                                                             : MIN(domain_a, domain_b);
    double dependence = MAX(MAX(values_a, values_b) / domain, 1);
    return clustered ? dependence : sqrt(dependence);
}

double estimate_match(const struct key_estimate *a, const struct key_estimate *b)
{
    double chance = a->count > 1 ? estimate_dependence(a, b) : 1;

    for (size_t i = 0; i < a->count; i++)
        chance *=
            estimate_equal((const struct column_estimate *[]){ a->columns[i], b->columns[i] }, 2);
    return MIN(chance, 1);
}
