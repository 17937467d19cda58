#include "query/sql/literal.h"

#include <stdlib.h>

#include "store/vector/value_text.h"

/* The bits by which the parser lists an interval's fields. */
enum {
    FIELD_MONTH = 1 << 1,
    FIELD_YEAR = 1 << 2,
    FIELD_DAY = 1 << 3,
    FIELD_HOUR = 1 << 10,
    FIELD_MINUTE = 1 << 11,
    FIELD_SECOND = 1 << 12,
};

/* From the smallest. A value is cut to a multiple of its smallest field's step. */
static const struct interval_field {
    int bit;
    const char *unit;
    struct interval step;
} interval_fields[] = {
    { FIELD_SECOND, "seconds", { .months = 1, .days = 1, .micros = 1 } },
    { FIELD_MINUTE, "minutes", { .months = 1, .days = 1, .micros = 60 * MICROS_PER_SECOND } },
    { FIELD_HOUR, "hours", { .months = 1, .days = 1, .micros = 3600 * MICROS_PER_SECOND } },
    { FIELD_DAY, "days", { .months = 1, .days = 1 } },
    { FIELD_MONTH, "months", { .months = 1 } },
    { FIELD_YEAR, "years", { .months = 12 } },
};

const struct expr *bind_boolean(struct binder *b, bool truth)
{
    return expr_constant(&b->exprs, TYPE_OF(TYPE_BOOLEAN), (struct value){ .integer = truth });
}

const PgQuery__AConst *literal_of_kind(const PgQuery__Node *node, PgQuery__AConst__ValCase kind)
{
    bool matches = node->node_case == NODE_KIND(A_CONST) && node->a_const->val_case == kind;
    return matches ? node->a_const : NULL;
}

/* `text` is in an arena, for the slack that a value needs. */
static int parse_literal(struct binder *b, struct type type, const char *text, struct value *out)
{
    int rc = value_parse(type, (struct text){ text, strlen(text) }, ROUNDING_ALLOWED, b->scratch,
                         out, b->err);
    if (rc)
        b->err->position = b->exprs.position;
    return rc;
}

static long read_exponent(struct text text)
{
    char digits[8] = { 0 };

    memcpy(digits, text.data, MIN(text.size, sizeof digits - 1));
    return strtol(digits, NULL, 10);
}

struct type literal_numeric_type(struct text text)
{
    long digits = 0, decimals = 0;
    bool after_point = false;

    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == 'e' || c == 'E') {
            decimals -= read_exponent((struct text){ text.data + i + 1, text.size - i - 1 });
            break;
        }
        after_point |= c == '.';
        if (c >= '0' && c <= '9') {
            digits += digits || c != '0';
            decimals += after_point;
        }
    }
    long scale = MAX(decimals, 0), precision = MAX(MAX(digits - decimals, 0) + scale, 1);
    return precision > NUMERIC_MAX_DIGITS ? (struct type){ 0 } : TYPE_NUMERIC_OF(precision, scale);
}

/* Any number but a small whole one. */
static const struct expr *bind_number(struct binder *b, const char *text, int location)
{
    struct type type = literal_numeric_type((struct text){ text, strlen(text) });
    struct value value;

    if (!type.id && !strpbrk(text, "eE")) {
        (void)sql_error(b->err, location, "a number has more than the limit of %d digits",
                        NUMERIC_MAX_DIGITS);
        error_hint(b->err, "write it with an exponent to get a double precision");
        return NULL;
    }
    if (!type.id)
        type = TYPE_OF(TYPE_DOUBLE);
    if (parse_literal(b, type, text, &value))
        return NULL;

    if (!strpbrk(text, ".eE")) {
        enum lane lane = lane_holding(value.integer, value.integer);
        if (lane != LANE_I128)
            type = TYPE_OF(lane == LANE_I32 ? TYPE_INTEGER : TYPE_BIGINT);
    }
    return expr_constant(&b->exprs, type, value);
}

const struct expr *bind_literal(struct binder *b, const PgQuery__AConst *literal)
{
    if (literal->isnull)
        return expr_untyped(&b->exprs, NULL);
    switch (literal->val_case) {
    case PG_QUERY__A__CONST__VAL_IVAL:
        return expr_constant(&b->exprs, TYPE_OF(TYPE_INTEGER),
                             (struct value){ .integer = literal->ival->ival });
    case PG_QUERY__A__CONST__VAL_FVAL:
        return bind_number(b, literal->fval->fval, literal->location);
    case PG_QUERY__A__CONST__VAL_BOOLVAL:
        return bind_boolean(b, literal->boolval->boolval);
    case PG_QUERY__A__CONST__VAL_SVAL:
        return expr_untyped(&b->exprs, literal->sval->sval);
    default:
        return bind_failure(b, literal->location, "a bit string is not supported");
    }
}

bool is_interval_with_fields(const PgQuery__TypeCast *cast)
{
    const PgQuery__TypeName *type = cast->type_name;

    return type->n_typmods == 1 && type->n_names == 2 && !type->n_array_bounds && !type->setof &&
           strcmp(type->names[0]->string->sval, "pg_catalog") == 0 &&
           strcmp(type->names[1]->string->sval, "interval") == 0 &&
           literal_of_kind(type->typmods[0], PG_QUERY__A__CONST__VAL_IVAL) &&
           literal_of_kind(cast->arg, PG_QUERY__A__CONST__VAL_SVAL);
}

/* The fields say what a last number without a unit counts, and whether 1:30 starts with hours. */
static const char *spell_out_interval(struct binder *b, const char *text, int fields,
                                      const char *unit)
{
    size_t end = strlen(text), start;
    while (end && text[end - 1] == ' ')
        end--;
    for (start = end; start && text[start - 1] != ' ';)
        start--;
    start += text[start] == '-' || text[start] == '+';

    size_t number_end = start + strspn(text + start, "0123456789.");
    if (number_end == end && end > start) {
        size_t days_end = strspn(text, " +-0123456789");
        const char *gap = memchr(text + strspn(text, " "), ' ', start - strspn(text, " "));
        if (gap && days_end >= start && strcmp(unit, "hours") == 0)
            return arena_printf(b->scratch, "%.*s days%s hours", (int)(gap - text), text, gap);
        return arena_printf(b->scratch, "%s %s", text, unit);
    }
    if (fields == (FIELD_MINUTE | FIELD_SECOND) && text[number_end] == ':' &&
        !strchr(text + number_end + 1, ':'))
        return arena_printf(b->scratch, "%.*s0:%s", (int)start, text, text + start);
    return text;
}

static int64_t cut_to_step(int64_t value, int64_t step)
{
    return step ? value - value % step : 0;
}

const struct expr *bind_interval_with_fields(struct binder *b, const PgQuery__TypeCast *cast)
{
    int fields = cast->type_name->typmods[0]->a_const->ival->ival;
    const struct interval_field *field = interval_fields;
    while (!(fields & field->bit) && field->bit != FIELD_YEAR)
        field++;

    const char *text = spell_out_interval(b, cast->arg->a_const->sval->sval, fields, field->unit);
    struct value value;
    if (!text)
        return bind_no_memory(b);
    if (parse_literal(b, TYPE_OF(TYPE_INTERVAL), text, &value))
        return NULL;

    value.interval.months = cut_to_step(value.interval.months, field->step.months);
    value.interval.days = cut_to_step(value.interval.days, field->step.days);
    value.interval.micros = cut_to_step(value.interval.micros, field->step.micros);
    return expr_constant(&b->exprs, TYPE_OF(TYPE_INTERVAL), value);
}
