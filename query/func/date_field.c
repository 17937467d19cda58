/* extract, date_part and date_trunc. */
#include <strings.h>

#include "query/func/arithmetic.h"
#include "query/func/date_kernels.h"
#include "query/func/datetime.h"
#include "query/func/function.h"
#include "query/func/numeric.h"
#include "query/func/typing.h"
#include "query/func/zone.h"

/* Those up to FIELD_MILLENNIUM are in order of length, and can be truncated to. */
enum field_id {
    FIELD_MICROSECOND,
    FIELD_MILLISECOND,
    FIELD_SECOND,
    FIELD_MINUTE,
    FIELD_HOUR,
    FIELD_DAY,
    FIELD_WEEK,
    FIELD_MONTH,
    FIELD_QUARTER,
    FIELD_YEAR,
    FIELD_DECADE,
    FIELD_CENTURY,
    FIELD_MILLENNIUM,
    FIELD_DOW,
    FIELD_ISODOW,
    FIELD_DOY,
    FIELD_ISOYEAR,
    FIELD_EPOCH,
    FIELD_ZONE,
};

struct field {
    const char *names; /* each followed by a space */
    enum field_id id;
    uint8_t scale;  /* of what is extracted */
    int64_t length; /* in microseconds up to a day, and in months from a month on */
};

static const struct field fields[] = {
    { "microsecond microseconds us usec usecs ", FIELD_MICROSECOND, 0, 1 },
    { "millisecond milliseconds ms msec msecs ", FIELD_MILLISECOND, 3, 1000 },
    { "second seconds s sec secs ", FIELD_SECOND, 6, MICROS_PER_SECOND },
    { "minute minutes m min mins ", FIELD_MINUTE, 0, 60 * MICROS_PER_SECOND },
    { "hour hours h hr hrs ", FIELD_HOUR, 0, 3600 * MICROS_PER_SECOND },
    { "day days d ", FIELD_DAY, 0, MICROS_PER_DAY },
    { "week weeks w ", FIELD_WEEK },
    { "month months mon mons ", FIELD_MONTH, 0, 1 },
    { "quarter qtr ", FIELD_QUARTER, 0, 3 },
    { "year years y yr yrs ", FIELD_YEAR, 0, 12 },
    { "decade decades dec decs ", FIELD_DECADE, 0, 120 },
    { "century centuries c cent ", FIELD_CENTURY, 0, 1200 },
    { "millennium millennia mil mils ", FIELD_MILLENNIUM, 0, 12000 },
    { "dow ", FIELD_DOW },
    { "isodow ", FIELD_ISODOW },
    { "doy ", FIELD_DOY },
    { "isoyear ", FIELD_ISOYEAR },
    { "epoch ", FIELD_EPOCH, 6 },
    { "timezone timezone_hour timezone_minute ", FIELD_ZONE },
};

/* The variants. */
enum { EXTRACTING, TRUNCATING };

static const struct field *field_named(struct text name)
{
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        for (const char *at = field->names, *end; (end = strchr(at, ' ')); at = end + 1)
            if ((size_t)(end - at) == name.size && !strncasecmp(at, name.data, name.size))
                return field;
    return NULL;
}

static bool field_applies(enum field_id id, enum type_id type, bool truncating)
{
    if (id == FIELD_EPOCH || id == FIELD_ZONE)
        return !truncating && (id == FIELD_EPOCH || type == TYPE_TIMESTAMPTZ);
    if (type == TYPE_TIME || type == TYPE_DATE)
        return (id < FIELD_DAY) == (type == TYPE_TIME);
    if (type == TYPE_INTERVAL && id == FIELD_WEEK)
        return false;
    return id <= FIELD_MILLENNIUM || (!truncating && type != TYPE_INTERVAL);
}

static int find_field(const struct expr *call, struct text name, const struct field **out,
                      struct error *err)
{
    struct type type = call->args[1]->type;

    *out = field_named(name);
    if (*out && field_applies((*out)->id, type.id, call->function->variant == TRUNCATING))
        return 0;
    return error_set(err, -EINVAL, "unit \"%.*s\" not supported for type %s",
                     (int)MIN(name.size, 80), name.data, type_name(type).text);
}

static ALWAYS_INLINE int field_of(const struct call *call, const struct value *args,
                                  const struct field **out)
{
    *out = call->expr->prepared;
    return *out ? 0 : find_field(call->expr, args[0].text, out, call->err);
}

/* The kernel that serves a call, if any does. */
static enum date_part part_for(const struct expr *call)
{
    static const enum date_part parts[FIELD_ZONE + 1][2] = {
        [FIELD_MINUTE] = { PART_MINUTE },
        [FIELD_HOUR] = { PART_HOUR, PART_HOUR_START },
        [FIELD_DAY] = { PART_DAY, PART_DAY_START },
        [FIELD_WEEK] = { PART_NONE, PART_WEEK_START },
        [FIELD_MONTH] = { PART_MONTH, PART_MONTH_START },
        [FIELD_QUARTER] = { PART_QUARTER, PART_QUARTER_START },
        [FIELD_YEAR] = { PART_YEAR, PART_YEAR_START },
        [FIELD_DOW] = { PART_WEEKDAY },
    };
    const struct field *field = call->prepared;

    if (!field || call->args[1]->type.id == TYPE_INTERVAL || call->args[1]->type.id == TYPE_TIME)
        return PART_NONE;
    return parts[field->id][call->function->variant];
}

static bool resolve_field(struct expr_builder *b, struct expr *call)
{
    const struct expr *name = call->args[0];
    const struct field *field = NULL;
    enum type_id source = call->args[1]->type.id;

    if (expr_is_constant(name) && !name->constant.is_null &&
        find_field(call, name->constant.text, &field, b->err)) {
        b->err->position = b->position;
        return false;
    }
    call->prepared = field;
    call->can_fail =
        !field || field->id == FIELD_DECADE /* which may begin in year 0 */ || call->arg_count > 2;
    if (call->arg_count == 2 && part_for(call) >= PART_DAY && call->args[1]->kind == EXPR_CAST &&
        call->args[1]->args[0]->type.id == TYPE_DATE)
        build_args(call)[1] = call->args[1]->args[0]; /* the kernel would undo the cast */
    if (call->type.id != TYPE_NUMERIC)
        return true;

    int scale = source == TYPE_DATE ? 0 : field ? field->scale : 6;
    int whole_digits = source == TYPE_INTERVAL ? 17 : !field || field->id == FIELD_EPOCH ? 12 : 8;
    call->type = type_numeric(whole_digits, scale);
    return true;
}

static int64_t field_of_date(const struct field *field, int32_t days)
{
    struct civil_date date = calendar_date(days);

    switch (field->id) {
    case FIELD_DAY:
        return date.day;
    case FIELD_WEEK:
        return iso_week(days);
    case FIELD_MONTH:
        return date.month;
    case FIELD_QUARTER:
        return (date.month + 2) / 3;
    case FIELD_YEAR:
        return date.year;
    case FIELD_DECADE:
        return date.year / 10;
    case FIELD_CENTURY:
    case FIELD_MILLENNIUM:
        return divide_up(date.year, field->length / 12);
    case FIELD_DOW:
        return days_since_sunday(days);
    case FIELD_ISODOW:
        return days_since_monday(days) + 1;
    case FIELD_DOY:
        return day_of_year(days);
    case FIELD_ISOYEAR:
        return calendar_date(thursday_of(days)).year;
    default:
        return 0; /* UTC's offset */
    }
}

static int64_t field_of_time(const struct field *field, int64_t micros)
{
    const int64_t minute = 60 * MICROS_PER_SECOND;

    if (field->id == FIELD_HOUR)
        return micros / (60 * minute);
    return field->id == FIELD_MINUTE ? micros / minute % 60 : micros % minute;
}

static int128 field_of_interval(const struct field *field, struct interval span)
{
    switch (field->id) {
    case FIELD_DAY:
        return span.days;
    case FIELD_MONTH:
        return span.months % 12;
    case FIELD_QUARTER:
        return span.months % 12 / 3 + 1;
    case FIELD_EPOCH: /* a whole year counts as 365.25 days */
        return interval_length(span) + (int128)(span.months / 12) * (21 * MICROS_PER_DAY / 4);
    default:
        return field->id < FIELD_DAY ? field_of_time(field, span.micros)
                                     : span.months / field->length;
    }
}

/* At the field's scale. */
static int128 field_value(const struct field *field, enum type_id type, const struct value *value)
{
    int64_t integer = (int64_t)value->integer;

    if (type == TYPE_INTERVAL)
        return field_of_interval(field, value->interval);
    if (field->id == FIELD_EPOCH)
        return type == TYPE_DATE ? integer * MICROS_PER_DAY : integer;
    if (field->id < FIELD_DAY)
        return field_of_time(field, type == TYPE_TIME ? integer : time_of_day(integer));
    return field_of_date(field, type == TYPE_DATE ? (int32_t)integer : timestamp_date(integer));
}

static int extract(const struct call *call, const struct value *args, struct value *out)
{
    struct type type = call->expr->type;
    const struct field *field;

    TRY(field_of(call, args, &field));
    int128 value = field_value(field, call->expr->args[1]->type.id, &args[1]);
    if (type.id == TYPE_DOUBLE)
        out->real = numeric_to_double(value, field->scale);
    else
        out->integer = numeric_rescale(value, field->scale, type.scale);
    return 0;
}

static int truncate_timestamp(const struct call *call, const struct value *args, struct value *out)
{
    int64_t micros = (int64_t)args[1].integer;
    int32_t days = timestamp_date(micros);
    const struct field *field;

    TRY(field_of(call, args, &field));
    if (field->id <= FIELD_DAY) {
        out->integer = micros - time_of_day(micros) % field->length;
        return 0;
    }
    if (field->id == FIELD_WEEK) {
        days -= days_since_monday(days);
    } else {
        struct civil_date date = calendar_date(days);
        int first_year = field->id >= FIELD_CENTURY; /* those start in years that end in 1 */
        int month = (date.year - first_year) * 12 + date.month - 1;
        month -= month % (int)field->length;
        days = calendar_days((struct civil_date){ month / 12 + first_year, month % 12 + 1, 1 });
    }
    out->integer = days * MICROS_PER_DAY;
    return 0;
}

/* A day starts at the offset that its midnight has; a smaller unit keeps that of the moment. */
static int truncate_in_zone(const struct call *call, const struct value *args, struct value *out)
{
    struct value local[] = { args[0], args[1] };
    const struct field *field;
    const struct zone *zone;

    TRY(field_of(call, args, &field));
    TRY(call_zone(call, args[2].text, &zone));
    int32_t offset = zone_offset(zone, whole_seconds((int64_t)args[1].integer));
    local[1].integer += offset * MICROS_PER_SECOND;
    TRY(truncate_timestamp(call, local, out));
    if (field->id >= FIELD_DAY)
        offset = zone_local_offset(zone, whole_seconds((int64_t)out->integer));
    out->integer -= offset * MICROS_PER_SECOND;
    return 0;
}

static int truncate_interval(const struct call *call, const struct value *args, struct value *out)
{
    struct interval span = args[1].interval;
    const struct field *field;

    TRY(field_of(call, args, &field));
    out->interval = (struct interval){
        .micros = field->id < FIELD_DAY ? span.micros - span.micros % field->length : 0,
        .days = field->id <= FIELD_DAY ? span.days : 0,
        .months = span.months - (field->id > FIELD_DAY ? span.months % field->length : 0),
    };
    return 0;
}

static int compute_part(const struct call *call, enum date_part part, struct result *out)
{
    static const int32_t greatest[] = {
        [PART_MINUTE] = 59, [PART_HOUR] = 23,   [PART_DAY] = 31,
        [PART_MONTH] = 12,  [PART_QUARTER] = 4, [PART_WEEKDAY] = 6
    };
    const struct date_kernels *kernels = date_kernels_for(call->isa);

    TRY(call_dates(call, call->expr->args[1]->type.id, call->args[1], out));
    struct vector dates = out->vector;
    int32_t *parts = call_create_vector(call, LANE_I32, out);
    if (!parts)
        return -ENOMEM;
    if (part < PART_DAY) {
        struct vector source = call->args[1];
        TRY(vector_flatten(&source, LANE_I64, call->row_count, call->isa, call->arena, call->err));
        kernels->clock_part(part, source.data, dates.data, mask_words(call->row_count), parts);
    } else {
        kernels->part(part, dates.data, mask_words(call->row_count), parts);
    }

    if (part == PART_HOUR_START) {
        out->vector.min = 24 * dates.min;
        out->vector.max = 24 * dates.max + 23;
        return 0;
    }
    int32_t ends[64] = { (int32_t)dates.min, (int32_t)dates.max }, bounds[64];
    kernels->part(part, ends, 1, bounds);
    out->vector.min = part < PART_YEAR ? 0 : bounds[0];
    out->vector.max = part < PART_YEAR ? greatest[part] : bounds[1];
    return 0;
}

static bool has_no_kernel(const struct expr *call)
{
    return !part_for(call);
}

static int field_kernel(const struct call *call, struct result *out)
{
    bool truncating = call->expr->function->variant == TRUNCATING;
    enum date_part part = part_for(call->expr);

    const struct field *field = call->expr->prepared;
    if (!part && truncating && field && field->id < FIELD_DAY)
        return call_bins(call, call->args[1], 0, field->length, truncate_timestamp, out);
    if (!part)
        return call_each_row(call, truncating ? truncate_timestamp : extract, out);
    TRY(compute_part(call, part, out));

    struct vector parts = out->vector;
    int64_t unit = part == PART_HOUR_START ? MICROS_PER_DAY / 24 : MICROS_PER_DAY;
    if (truncating)
        return arithmetic_exact(
            call, OPERATION_MULTIPLY, &parts,
            &(struct vector){ LANE_I64, FORM_CONSTANT, &unit, .min = unit, .max = unit }, out);
    return call->expr->type.id == TYPE_DOUBLE ? arithmetic_to_float(call, &parts, 0, out) : 0;
}

#define NUMERIC_OF(type) { TYPE_TEXT, type }, TYPE_NUMERIC
#define DOUBLE_OF(type) { TYPE_TEXT, type }, TYPE_DOUBLE
#define SAME_AS(type) { TYPE_TEXT, type }, type
#define EXTRACT                                                                                    \
    .kernel = field_kernel, .by_row = has_no_kernel, .resolve = resolve_field, .variant = EXTRACTING
#define TRUNCATE_STAMP                                                                             \
    .kernel = field_kernel, .by_row = has_no_kernel, .resolve = resolve_field, .variant = TRUNCATING
#define TRUNCATE(callback) .row = (callback), .resolve = resolve_field, .variant = TRUNCATING

/* clang-format off */
const struct function date_field_functions[] = {
    { "extract", NUMERIC_OF(TYPE_DATE), "A field, as a numeric.",
      "extract(year from date '2024-05-06')", "2024", EXTRACT },
    { "extract", NUMERIC_OF(TYPE_TIME), NULL,
      "extract(second from time '07:08:09.5')", "9.500000", EXTRACT },
    { "extract", NUMERIC_OF(TYPE_TIMESTAMPTZ), NULL,
      "extract(hour from timestamptz '2024-05-06 07:00+02')", "5", EXTRACT },
    { "extract", NUMERIC_OF(TYPE_TIMESTAMP), NULL,
      "extract(week from timestamp '2021-01-03')", "53", EXTRACT },
    { "extract", NUMERIC_OF(TYPE_INTERVAL), NULL,
      "extract(epoch from interval '2 minutes')", "120.000000", EXTRACT },
    { "date_part", DOUBLE_OF(TYPE_TIMESTAMP), "A field, as a double precision.",
      "date_part('dow', date '2024-05-06')", "1", EXTRACT },
    { "date_part", DOUBLE_OF(TYPE_TIMESTAMPTZ), NULL,
      "date_part('epoch', timestamptz '1970-01-02')", "86400", EXTRACT },
    { "date_part", DOUBLE_OF(TYPE_TIME), NULL, "date_part('minute', time '07:08')", "8", EXTRACT },
    { "date_part", DOUBLE_OF(TYPE_INTERVAL), NULL,
      "date_part('month', interval '14 months')", "2", EXTRACT },
    { "date_trunc", SAME_AS(TYPE_TIMESTAMPTZ), "With every smaller field at its first value.",
      "date_trunc('month', date '2024-05-06')", "2024-05-01 00:00:00+00",
      TRUNCATE_STAMP },
    { "date_trunc", SAME_AS(TYPE_TIMESTAMP), NULL,
      "date_trunc('hour', timestamp '2024-05-06 07:08')", "2024-05-06 07:00:00",
      TRUNCATE_STAMP },
    { "date_trunc", SAME_AS(TYPE_INTERVAL), NULL,
      "date_trunc('hour', interval '2 days 03:40')", "2 days 03:00:00",
      TRUNCATE(truncate_interval) },
    { "date_trunc", { TYPE_TEXT, TYPE_TIMESTAMPTZ, TYPE_TEXT }, TYPE_TIMESTAMPTZ,
      "The same, by the clocks of that zone.",
      "date_trunc('day', timestamptz '2024-05-06 20:00Z', 'Asia/Tokyo')", "2024-05-06 15:00:00+00",
      TRUNCATE(truncate_in_zone) },
    { 0 },
};
/* clang-format on */
