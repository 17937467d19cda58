#include "store/table/widen.h"

/* The digits before the point of an exact number, or -1 for any other type. */
static int whole_digits(struct type type)
{
    switch (type.id) {
    case TYPE_SMALLINT:
        return 5;
    case TYPE_INTEGER:
        return 10;
    case TYPE_BIGINT:
        return 19;
    case TYPE_NUMERIC:
        return type.precision - type.scale;
    default:
        return -1;
    }
}

static bool is_number(struct type type)
{
    return whole_digits(type) >= 0 || type.id == TYPE_REAL || type.id == TYPE_DOUBLE;
}

bool type_widen(struct type a, struct type b, struct type *out)
{
    if (a.id > b.id)
        return type_widen(b, a, out);

    *out = b;
    if (a.id == TYPE_TEXT && b.id == TYPE_TEXT)
        out->length = a.length && b.length ? MAX(a.length, b.length) : 0;
    if (is_number(a) && b.id == TYPE_NUMERIC) {
        int scale = MAX(a.scale, b.scale), digits = MAX(whole_digits(a), whole_digits(b)) + scale;
        *out = TYPE_NUMERIC_OF(MIN(digits, NUMERIC_MAX_DIGITS), scale);
    }
    if (b.id == TYPE_REAL && a.id != TYPE_REAL)
        *out = TYPE_OF(TYPE_DOUBLE);
    return a.id == b.id || (is_number(a) && is_number(b)) ||
           (a.id == TYPE_DATE && b.id == TYPE_TIMESTAMP);
}

bool type_is_stored_alike(struct type from, struct type to)
{
    struct type both;
    return type_widen(from, to, &both) && type_equal(both, to) && from.scale == to.scale &&
           (from.id == to.id || to.id <= TYPE_NUMERIC);
}
