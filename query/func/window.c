#include "query/func/window.h"

#include "query/func/build.h"

const struct window_function window_functions[] = {
    { "row_number", WINDOW_ROW_NUMBER, 0, 0, "row_number()", "The row's number, from 1.",
      "row_number()", "1, 2, 3, 4" },
    { "rank", WINDOW_RANK, 0, 0, "rank()", "The row number of the row's first peer.", "rank()",
      "1, 2, 2, 4" },
    { "dense_rank", WINDOW_DENSE_RANK, 0, 0, "dense_rank()", "The rank without gaps.",
      "dense_rank()", "1, 2, 2, 3" },
    { "percent_rank", WINDOW_PERCENT_RANK, 0, 0, "percent_rank()", "(rank - 1) / (rows - 1).",
      "3 * percent_rank()", "0, 1, 1, 3" },
    { "cume_dist", WINDOW_CUME_DIST, 0, 0, "cume_dist()",
      "The share of the rows that are up to the row's last peer.", "cume_dist()",
      "0.25, 0.75, 0.75, 1" },
    { "ntile", WINDOW_NTILE, 1, 1, "ntile(n)",
      "Which of n buckets of nearly equal size has the row.", "ntile(3)", "1, 1, 2, 3" },
    { "lag", WINDOW_LAG, 1, 3, "lag(x [, n [, default]])",
      "The value n rows earlier, or one; the default if there is no such row.", "lag(x)",
      "NULL, 1, 2, 2" },
    { "lead", WINDOW_LEAD, 1, 3, "lead(x [, n [, default]])", "The same, n rows later.",
      "lead(x, 2, 0)", "2, 7, 0, 0" },
    { "first_value", WINDOW_FIRST_VALUE, 1, 1, "first_value(x)",
      "The value in the frame's first row.", "first_value(x)", "1, 1, 1, 1" },
    { "last_value", WINDOW_LAST_VALUE, 1, 1, "last_value(x)", "The value in the frame's last row.",
      "last_value(x)", "1, 2, 2, 7" },
    { "nth_value", WINDOW_NTH_VALUE, 2, 2, "nth_value(x, n)", "The value in the frame's nth row.",
      "nth_value(x, 3)", "NULL, 2, 2, 2" },
    { 0 },
};

static const struct window_function *find_function(const char *name)
{
    for (const struct window_function *function = window_functions; function->name; function++)
        if (strcasecmp(function->name, name) == 0)
            return function;
    return NULL;
}

bool window_function_exists(const char *name)
{
    return find_function(name);
}

static int convert(struct expr_builder *b, const struct expr **expr, enum type_id id,
                   enum cast_context context)
{
    *expr = expr_cast(b, *expr, TYPE_OF(id), context);
    return *expr ? 0 : error_code(b->err->code);
}

static int resolve_value_call(struct expr_builder *b, const char *name, struct aggregate_call *call)
{
    const struct expr *values[] = { call->args[0], call->args[2] };

    TRY(expr_unify(b, name, values, call->arg_count == 3 ? 2 : 1));
    call->args[0] = values[0];
    call->args[2] = values[1];
    call->type = values[0]->type;
    return call->arg_count > 1 ? convert(b, &call->args[1], TYPE_BIGINT, CAST_IMPLICIT) : 0;
}

int window_resolve(struct expr_builder *b, const char *name, const struct expr *const *args,
                   size_t arg_count, struct window_call *out)
{
    const struct window_function *function = out->function = find_function(name);
    struct aggregate_call *call = &out->call;

    *call = (struct aggregate_call){ .filter = call->filter };
    if (!function && aggregate_is_ordered_set(name))
        return build_refuse(b, "OVER is not supported for ordered-set aggregate %s", name);
    if (!function)
        return aggregate_resolve(b, name, args, arg_count, call);
    if (arg_count < function->min_args || arg_count > function->max_args)
        return build_refuse(b, "wrong number of arguments for %s", function->signature);

    call->arg_count = arg_count;
    for (size_t i = 0; i < arg_count; i++)
        call->args[i] = args[i];
    switch (function->kind) {
    case WINDOW_ROW_NUMBER:
    case WINDOW_RANK:
    case WINDOW_DENSE_RANK:
        call->type = TYPE_OF(TYPE_BIGINT);
        return 0;
    case WINDOW_PERCENT_RANK:
    case WINDOW_CUME_DIST:
        call->type = TYPE_OF(TYPE_DOUBLE);
        return 0;
    case WINDOW_NTILE:
        call->type = TYPE_OF(TYPE_INTEGER);
        return convert(b, &call->args[0], TYPE_BIGINT, CAST_IMPLICIT);
    default:
        return resolve_value_call(b, function->name, call);
    }
}

/* An exact offset of an exact key keeps its own scale, so that no digit of it is lost. */
static int convert_range_offset(struct expr_builder *b, struct type key, const struct expr **offset)
{
    enum type_id given = (*offset)->type.id;
    bool untyped = (*offset)->untyped;
    bool exact = given >= TYPE_SMALLINT && given <= TYPE_NUMERIC;

    if (key.id == TYPE_BOOLEAN || key.id == TYPE_TEXT || key.id == TYPE_BYTEA)
        return build_refuse(
            b, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s",
            type_name(key).text);
    if (key.id >= TYPE_DATE) {
        if (untyped || given == TYPE_INTERVAL)
            return convert(b, offset, TYPE_INTERVAL, CAST_IMPLICIT);
    } else if (key.id >= TYPE_REAL) {
        if (untyped || exact || given == TYPE_REAL || given == TYPE_DOUBLE)
            return convert(b, offset, TYPE_DOUBLE, CAST_IMPLICIT);
    } else if (untyped) {
        *offset = expr_cast(b, *offset, key, CAST_IMPLICIT);
        return *offset ? 0 : error_code(b->err->code);
    } else if (exact) {
        return 0;
    }
    return build_refuse(
        b,
        "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and "
        "offset type %s",
        type_name(key).text, type_name((*offset)->type).text);
}

static bool is_negative(struct type type, const struct value *value)
{
    if (type.id == TYPE_INTERVAL)
        return interval_length(value->interval) < 0;
    return type.id == TYPE_DOUBLE ? !(value->real >= 0) : value->integer < 0;
}

static int resolve_bound(struct expr_builder *b, enum frame_unit unit,
                         const struct type *order_types, size_t order_count, const char *side,
                         struct frame_bound *bound)
{
    struct value value;

    if (bound->edge != EDGE_PRECEDING && bound->edge != EDGE_FOLLOWING)
        return 0;
    if (unit != FRAME_RANGE)
        TRY(convert(b, &bound->offset, TYPE_BIGINT, CAST_ASSIGNMENT));
    else if (order_count == 1)
        TRY(convert_range_offset(b, order_types[0], &bound->offset));
    else
        return build_refuse(
            b, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column");
    TRY(expr_evaluate(b, bound->offset, &value));
    if (value.is_null)
        return build_refuse(b, "frame %s offset must not be null", side);
    if (is_negative(bound->offset->type, &value))
        return build_refuse(b, "frame %s offset must not be negative", side);
    bound->offset = expr_constant(b, bound->offset->type, value);
    return bound->offset ? 0 : error_code(b->err->code);
}

int frame_resolve(struct expr_builder *b, const struct type *order_types, size_t order_count,
                  struct frame *frame)
{
    if (frame->unit == FRAME_GROUPS && !order_count)
        return build_refuse(b, "GROUPS mode requires an ORDER BY clause");
    TRY(resolve_bound(b, frame->unit, order_types, order_count, "starting", &frame->start));
    return resolve_bound(b, frame->unit, order_types, order_count, "ending", &frame->end);
}

bool frame_is_partition(const struct frame *frame, bool ordered)
{
    bool all_peers = !ordered && frame->unit == FRAME_RANGE;

    return frame->exclusion == EXCLUDE_NOTHING &&
           (all_peers || (frame->start.edge == EDGE_UNBOUNDED_PRECEDING &&
                          frame->end.edge == EDGE_UNBOUNDED_FOLLOWING));
}

static void print_bound(const struct frame_bound *bound, struct buffer *out)
{
    static const char *const edges[] = { "UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW",
                                         " FOLLOWING", "UNBOUNDED FOLLOWING" };

    if (bound->edge == EDGE_PRECEDING || bound->edge == EDGE_FOLLOWING)
        expr_print(bound->offset, out);
    buffer_puts(out, edges[bound->edge]);
}

void window_print(const struct window_call *call, struct buffer *out)
{
    static const char *const units[] = { "ROWS", "RANGE", "GROUPS" };
    static const char *const exclusions[] = { "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP",
                                              " EXCLUDE TIES" };
    const struct frame *frame = &call->frame;

    if (call->function) {
        buffer_printf(out, "%s(", call->function->name);
        for (size_t i = 0; i < call->call.arg_count; i++) {
            buffer_puts(out, i ? ", " : "");
            expr_print(call->call.args[i], out);
        }
        buffer_puts(out, ")");
    } else {
        aggregate_print(&call->call, out);
    }
    if (frame->unit == FRAME_RANGE && frame->start.edge == EDGE_UNBOUNDED_PRECEDING &&
        frame->end.edge == EDGE_CURRENT_ROW && frame->exclusion == EXCLUDE_NOTHING)
        return;
    buffer_printf(out, " %s BETWEEN ", units[frame->unit]);
    print_bound(&frame->start, out);
    buffer_puts(out, " AND ");
    print_bound(&frame->end, out);
    buffer_puts(out, exclusions[frame->exclusion]);
}
