#include "query/func/call.h"

#include "query/func/arithmetic_kernels.h"
#include "query/func/function.h"
#include "store/base/sqlstate.h"

void *call_create_vector(const struct call *call, enum lane lane, struct result *out)
{
    void *values = vector_create(&out->vector, lane, call->row_count, call->arena);

    if (!values)
        error_memory(call->err);
    return values;
}

uint64_t *call_create_truth(const struct call *call, struct result *out)
{
    uint64_t *truth = ARENA_NEW(call->arena, uint64_t, MASK_WORDS);

    if (!truth)
        error_memory(call->err);
    *out = (struct result){ .truth = truth };
    return truth;
}

int call_check_text_size(const struct call *call, size_t size)
{
    if (size > TEXT_MAX_BYTES)
        return call_fail(call, "text would be longer than %d MB", TEXT_MAX_BYTES >> 20);
    return 0;
}

int call_create_text(const struct call *call, size_t size, char **data, struct value *out)
{
    TRY(call_check_text_size(call, size));
    if (!(*data = arena_bytes(call->arena, size)))
        return error_memory(call->err);
    out->text = (struct text){ *data, size };
    return 0;
}

int call_out_of_range(const struct call *call)
{
    return error_of_class(
        call->err, call->expr->type.id >= TYPE_DATE ? STATE_DATETIME_OVERFLOW : STATE_OUT_OF_RANGE,
        "%s out of range", type_name(call->expr->type).text);
}

int call_division_by_zero(const struct call *call)
{
    return error_of_class(call->err, STATE_DIVISION_BY_ZERO, "division by zero");
}

bool bounds_fit(struct bounds bounds, struct type type)
{
    struct bounds limits;

    type_limits(type, &limits.min, &limits.max);
    return bounds.min >= limits.min && bounds.max <= limits.max;
}

struct bounds vector_bounds(const struct vector *vector)
{
    if (vector->lane == LANE_I128)
        return (struct bounds){ INT128_MIN, INT128_MAX };
    return (struct bounds){ vector->min, vector->max };
}

struct bounds call_measure(const struct call *call, const struct vector *vector)
{
    struct bounds bounds = BOUNDS_EMPTY;

    if (vector->form == FORM_CONSTANT) {
        bounds_add(&bounds, lane_load(vector->lane, vector->data, 0));
    } else if (vector->lane == LANE_I128) {
        MASK_FOR_EACH (row, call->rows)
            bounds_add(&bounds, lane_load(LANE_I128, vector->data, row));
    } else {
        int64_t min, max;
        arithmetic_kernels_for(call->isa)->measure(vector, call->rows, &min, &max);
        bounds = (struct bounds){ min, max };
    }
    return bounds;
}

int call_fit(const struct call *call, struct bounds bounds, struct vector *vector)
{
    if (bounds.min > bounds.max)
        bounds = (struct bounds){ 0, 0 }; /* every row is NULL */
    if (!bounds_fit(bounds, call->expr->type))
        return call_out_of_range(call);

    TRY(vector_flatten(vector, lane_holding(bounds.min, bounds.max), call->row_count, call->isa,
                       call->arena, call->err));
    vector->min = (int64_t)bounds.min;
    vector->max = (int64_t)bounds.max;
    return 0;
}

static ALWAYS_INLINE void load(const struct vector *vector, size_t row, struct value *out)
{
    if (lane_is_integer(vector->lane))
        out->integer = lane_load(vector->lane, vector->data, row);
    else if (vector->lane == LANE_F64)
        out->real = ((const double *)vector->data)[row];
    else if (vector->lane == LANE_TEXT)
        out->text = vector_text(vector, row);
    else
        out->interval = ((const struct interval *)vector->data)[row];
}

/* A word at a time, as the callback wrote them: one wide load would wait for those stores. */
static ALWAYS_INLINE void store_words(uint64_t *out, const struct value *value, size_t count)
{
    typedef const volatile uint64_t __attribute__((may_alias)) word;

    for (size_t i = 0; i < count; i++) {
        uint64_t bits = ((word *)value)[i];
        memcpy(out + i, &bits, sizeof bits);
    }
}

static ALWAYS_INLINE int each_row(const struct call *call, row_function *function, enum lane lane,
                                  bool of_one_text, void *values, struct vector *out)
{
    struct value args[FUNCTION_MAX_PARAMS];
    size_t varying[FUNCTION_MAX_PARAMS], varying_count = 0;
    struct bounds bounds = BOUNDS_EMPTY;
    uint64_t *nulls = NULL;
    const struct text *texts = of_one_text ? call->args[0].data : NULL;
    struct row_list list;

    assert(call->expr->arg_count <= FUNCTION_MAX_PARAMS);
    for (size_t a = 0; a < call->expr->arg_count; a++) {
        args[a] = (struct value){ 0 };
        if (call->args[a].form == FORM_CONSTANT)
            load(&call->args[a], 0, &args[a]);
        else
            varying[varying_count++] = a;
    }

    call_list_rows(call, &list);
    for (size_t i = 0; i < list.count; i++) {
        size_t row = list.rows[i];
        struct value value = { 0 };

        if (of_one_text)
            args[0].text = texts[row];
        for (size_t v = 0; !of_one_text && v < varying_count; v++)
            load(&call->args[varying[v]], row, &args[varying[v]]);
        TRY(function(call, args, &value));
        if (value.is_null) {
            if (!nulls && !(nulls = vector_create_nulls(out, call->row_count, call->arena)))
                return error_memory(call->err);
            mask_set(nulls, row);
        } else if (lane_is_integer(lane)) {
            bounds_add(&bounds, value.integer);
            lane_store(lane, values, row, value.integer);
        } else {
            store_words((uint64_t *)values + row * (lane_size(lane) / 8), &value,
                        lane_size(lane) / 8);
        }
    }
    return lane_is_integer(lane) ? call_fit(call, bounds, out) : 0;
}

/* The usual call of a text function: the first argument is flat text, and the others constant. */
static bool is_of_one_text(const struct call *call)
{
    for (size_t a = 1; a < call->expr->arg_count; a++)
        if (call->args[a].form != FORM_CONSTANT)
            return false;
    return call->expr->arg_count && call->args[0].lane == LANE_TEXT &&
           call->args[0].form == FORM_FLAT;
}

int call_each_row(const struct call *call, row_function *function, struct result *out)
{
    enum lane lane = type_lane(call->expr->type);
    void *values = call_create_vector(call, lane, out);

    if (!values)
        return -ENOMEM;
    if (lane == LANE_I32 && is_of_one_text(call))
        return each_row(call, function, LANE_I32, true, values, &out->vector);
    if (lane == LANE_TEXT && is_of_one_text(call))
        return each_row(call, function, LANE_TEXT, true, values, &out->vector);
    if (lane_is_integer(lane))
        return each_row(call, function, lane, false, values, &out->vector);
    if (lane == LANE_F64)
        return each_row(call, function, LANE_F64, false, values, &out->vector);
    return each_row(call, function, LANE_TEXT, false, values, &out->vector); /* any 16 bytes */
}
