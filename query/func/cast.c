#include "query/func/cast.h"

#include <float.h>
#include <stdio.h>

#include "query/func/arithmetic.h"
#include "query/func/datetime.h"
#include "query/func/numeric.h"
#include "query/func/typing.h"
#include "query/func/utf8.h"
#include "store/base/sqlstate.h"
#include "store/vector/value_text.h"

static struct type source_type(const struct expr *cast)
{
    return cast->args[0]->type;
}

/* Whether every value of one exact type, rescaled, fits the other. */
static bool always_fits(struct type from, struct type to)
{
    struct bounds limits;

    type_limits(from, &limits.min, &limits.max);
    if (to.scale < from.scale)
        return bounds_fit((struct bounds){ numeric_drop_digits(limits.min, from.scale - to.scale),
                                           numeric_drop_digits(limits.max, from.scale - to.scale) },
                          to);
    return bounds_fit((struct bounds){ numeric_add_zeros(limits.min, to.scale - from.scale),
                                       numeric_add_zeros(limits.max, to.scale - from.scale) },
                      to);
}

bool cast_is_free(const struct expr *cast)
{
    struct type from = source_type(cast), to = cast->type;

    if (type_is_exact(from.id) && type_is_exact(to.id))
        return from.scale == to.scale && always_fits(from, to);
    if (from.id == TYPE_TEXT && to.id == TYPE_TEXT)
        return !to.length || (from.length && from.length <= to.length);
    return (from.id == TYPE_BOOLEAN && to.id == TYPE_INTEGER) ||
           (from.id == TYPE_REAL && to.id == TYPE_DOUBLE) ||
           (type_is_timestamp(from.id) && type_is_timestamp(to.id));
}

bool cast_can_fail(const struct expr *cast)
{
    struct type from = source_type(cast), to = cast->type;

    if (cast_is_free(cast))
        return false;
    if (to.id == TYPE_TEXT)
        return from.id == TYPE_BYTEA || (to.length && cast->cast != CAST_EXPLICIT);
    if (type_is_exact(from.id))
        return type_is_exact(to.id) && !always_fits(from, to);
    return from.id == TYPE_TEXT || type_is_float(from.id);
}

static int multiply(const struct call *call, int128 factor, struct result *out)
{
    struct vector constant;

    TRY(vector_constant(&constant, LANE_I128, &(struct value){ .integer = factor }, call->arena,
                        call->err));
    return arithmetic_exact(call, OPERATION_MULTIPLY, &call->args[0], &constant, out);
}

static int rescale(const struct call *call, const struct value *args, struct value *out)
{
    out->integer =
        numeric_rescale(args[0].integer, source_type(call->expr).scale, call->expr->type.scale);
    return 0;
}

static int exact_to_exact(const struct call *call, struct result *out)
{
    const struct vector *arg = &call->args[0];
    int zeros = call->expr->type.scale - source_type(call->expr).scale;

    if (zeros < 0)
        return arithmetic_drop_digits(call, -zeros, 0, TO_NEAREST, rescale, out);
    if (zeros > 0)
        return multiply(call, power_of_ten(zeros), out);

    out->vector = *arg;
    out->whole = arg->lane <= type_lane(call->expr->type) &&
                 bounds_fit(vector_bounds(arg), call->expr->type);
    return out->whole ? 0 : call_fit(call, call_measure(call, arg), &out->vector);
}

static int exact_to_float(const struct call *call, struct result *out)
{
    return arithmetic_to_float(call, &call->args[0], source_type(call->expr).scale, out);
}

static int date_to_timestamp(const struct call *call, struct result *out)
{
    return multiply(call, MICROS_PER_DAY, out);
}

static int timestamp_to_date(const struct call *call, struct result *out)
{
    return call_dates(call, TYPE_TIMESTAMP, call->args[0], out);
}

static int float_to_integer(const struct call *call, const struct value *args, struct value *out)
{
    double rounded = rint(args[0].real);

    if (!(rounded >= -0x1p63 && rounded < 0x1p63))
        return call_out_of_range(call);
    out->integer = (int64_t)rounded;
    return 0;
}

/* As in PostgreSQL, only the digits that the float is sure of count, so 0.1 stays 0.1. */
static int float_to_numeric(const struct call *call, const struct value *args, struct value *out)
{
    char text[32 + MEMORY_SLACK] = "";
    int digits = source_type(call->expr).id == TYPE_REAL ? FLT_DIG : DBL_DIG;

    if (!isfinite(args[0].real))
        return call_fail(call, "cannot convert %s to numeric",
                         isnan(args[0].real) ? "NaN" : "infinity");
    size_t size = snprintf(text, sizeof text, "%.*g", digits, args[0].real);
    return value_parse(call->expr->type, (struct text){ text, size }, ROUNDING_ALLOWED, call->arena,
                       out, call->err);
}

static int double_to_real(const struct call *call, const struct value *args, struct value *out)
{
    out->real = (float)args[0].real;
    if (isinf(out->real) && !isinf(args[0].real))
        return call_float_overflow(call);
    return out->real == 0 && args[0].real != 0 ? call_float_underflow(call) : 0;
}

static int from_text(const struct call *call, const struct value *args, struct value *out)
{
    enum { SAFE_DIGITS = 9 }; /* that any integer holds */
    struct text text = args[0].text;
    enum type_id to = call->expr->type.id;
    uint64_t number = 0;

    if ((to == TYPE_INTEGER || to == TYPE_BIGINT) && text.size && text.size <= SAFE_DIGITS &&
        digits_scan(text.data, text.data + text.size, &number) == text.data + text.size) {
        out->integer = number;
        return 0;
    }
    return value_parse(call->expr->type, args[0].text, ROUNDING_ALLOWED, call->arena, out,
                       call->err);
}

static int bytes_to_text(const struct call *call, const struct value *args, struct value *out)
{
    TRY(value_format(source_type(call->expr), &args[0], call->arena, &out->text, call->err));
    return call_check_text_size(call, out->text.size);
}

/* Every row is printed straight into one block. */
static int to_text(const struct call *call, struct result *out)
{
    struct type type = source_type(call->expr);
    const struct vector *arg = &call->args[0];
    bool plain = type_is_exact(type.id) && arg->lane < LANE_I128 && !type.scale;
    struct text *texts = call_create_vector(call, LANE_TEXT, out);
    struct row_list list;

    call_list_rows(call, &list);
    char *at = arena_bytes(call->arena, list.count * PRINT_ROOM);
    if (!texts || !at)
        return error_memory(call->err);
    for (size_t i = 0; i < list.count; i++) {
        size_t row = list.rows[i];
        char *end;

        if (plain) {
            end = integer_print(at, (int64_t)lane_load(arg->lane, arg->data, row));
        } else {
            struct value value = vector_value(arg, row);
            end = value_print(at, type, &value);
        }
        texts[row] = (struct text){ at, end - at };
        at = end;
    }
    return 0;
}

static bool is_slow_to_print(const struct expr *cast)
{
    return source_type(cast).id >= TYPE_NUMERIC;
}

static const struct function printing = { .kernel = to_text, .by_row = is_slow_to_print };

/* An explicit cast cuts anything; the others, as the standard asks, only spaces. */
static int to_varchar(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text;

    out->text = (struct text){ text.data, utf8_offset(text, call->expr->type.length) };
    for (size_t i = out->text.size; call->expr->cast != CAST_EXPLICIT && i < text.size; i++)
        if (text.data[i] != ' ')
            return error_of_class(call->err, STATE_TOO_LONG, "value too long for type %s: \"%.*s\"",
                                  type_name(call->expr->type).text, (int)utf8_offset(text, 80),
                                  text.data);
    return 0;
}

/* The casts that are left cannot fail. */
static int convert(const struct call *call, const struct value *args, struct value *out)
{
    switch (call->expr->type.id) {
    case TYPE_BOOLEAN:
        out->integer = args[0].integer != 0;
        break;
    case TYPE_TIME:
        out->integer =
            time_of_day(source_type(call->expr).id == TYPE_INTERVAL ? args[0].interval.micros
                                                                    : (int64_t)args[0].integer);
        break;
    default:
        out->interval = (struct interval){ .micros = (int64_t)args[0].integer };
    }
    return 0;
}

#define ROUTINE(member, callback)                                                                  \
    ({                                                                                             \
        static const struct function routine = { .member = (callback) };                           \
        &routine;                                                                                  \
    })

static const struct function *plain_function(const struct expr *cast)
{
    enum type_id from = source_type(cast).id, to = cast->type.id;

    if (from == TYPE_TEXT)
        return to == TYPE_TEXT ? ROUTINE(row, to_varchar) : ROUTINE(row, from_text);
    if (to == TYPE_TEXT)
        return from == TYPE_BYTEA ? ROUTINE(row, bytes_to_text) : &printing;
    if (type_is_exact(from) && type_is_number(to))
        return type_is_exact(to) ? ROUTINE(kernel, exact_to_exact)
                                 : ROUTINE(kernel, exact_to_float);
    if (type_is_float(from) && type_is_exact(to))
        return to == TYPE_NUMERIC ? ROUTINE(row, float_to_numeric) : ROUTINE(row, float_to_integer);
    if (from == TYPE_DOUBLE)
        return ROUTINE(row, double_to_real);
    if (to == TYPE_DATE)
        return ROUTINE(kernel, timestamp_to_date);
    return from == TYPE_DATE ? ROUTINE(kernel, date_to_timestamp) : ROUTINE(row, convert);
}

/* Of the casts that can fail, only that between exact types has a kernel. */
static int try_convert(const struct call *call, const struct value *args, struct value *out)
{
    row_function *row = plain_function(call->expr)->row;
    struct type type = call->expr->type;
    int rc = (row ? row : rescale)(call, args, out);

    out->is_null = rc || (type_is_exact(type.id) &&
                          !bounds_fit((struct bounds){ out->integer, out->integer }, type));
    return rc == -EINVAL ? 0 : rc;
}

const struct function *cast_function(const struct expr *cast)
{
    return cast->cast == CAST_TRY ? ROUTINE(row, try_convert) : plain_function(cast);
}
