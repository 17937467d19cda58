#include "store/format/csv_verdict.h"

enum {
    NUMERIC_MAX_INFERRED_SCALE = 4, /* more decimals than money has mean a measurement */
    NUMERIC_NARROW_DIGITS = 18,
};

const struct csv_ambiguity *csv_ambiguity(enum csv_kind kind)
{
    static const struct csv_ambiguity marks = { "its marks could set off decimals or thousands",
                                                "load it with --decimal point or comma" },
                                      order = { "its dates could have the day or the month first",
                                                "load it with --date-order dmy or mdy" };

    return kind == CSV_NUMBER ? &marks : &order;
}

bool csv_type_is_inferable(struct type type)
{
    switch (type.id) {
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_REAL:
    case TYPE_TEXT:
    case TYPE_BYTEA:
    case TYPE_INTERVAL:
        return false;
    default:
        return type.id != TYPE_NUMERIC || type_lane(type) != LANE_I32;
    }
}

enum csv_kind csv_type_kind(struct type type)
{
    switch (type.id) {
    case TYPE_BOOLEAN:
        return CSV_BOOLEAN;
    case TYPE_TIME:
        return CSV_TIME;
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
        return CSV_DATE;
    case TYPE_TIMESTAMPTZ:
        return CSV_ZONED;
    default:
        return CSV_NUMBER;
    }
}

/* Of at least the precision and the scale of `least`. */
static struct type exact_type(const struct csv_extent *extent, struct type least)
{
    uint64_t scale = MAX(extent->most.decimals, least.scale), digits = extent->most.whole + scale;
    bool fits_bigint =
        extent->has_exponent ? digits <= NUMERIC_NARROW_DIGITS : !extent->beyond_bigint;

    if (least.id == TYPE_BIGINT && !scale && fits_bigint)
        return least;
    if (scale == least.scale && digits <= least.precision)
        return least;
    if (digits > NUMERIC_MAX_DIGITS)
        return TYPE_OF(TYPE_TEXT);
    return TYPE_NUMERIC_OF(
        digits <= NUMERIC_NARROW_DIGITS ? NUMERIC_NARROW_DIGITS : NUMERIC_MAX_DIGITS, scale);
}

static struct type number_type(const struct csv_extent *extent)
{
    bool measured = extent->has_exponent || extent->most.decimals > NUMERIC_MAX_INFERRED_SCALE;

    if (measured && !extent->beyond_double)
        return TYPE_OF(TYPE_DOUBLE);
    return exact_type(extent, TYPE_OF(TYPE_BIGINT));
}

static struct type inferred_type(const struct csv_evidence *evidence, enum csv_kind kind)
{
    switch (kind) {
    case CSV_NUMBER:
        return number_type(&evidence->extent);
    case CSV_DATE:
        return TYPE_OF(evidence->extent.has_time ? TYPE_TIMESTAMP : TYPE_DATE);
    case CSV_ZONED:
        return TYPE_OF(TYPE_TIMESTAMPTZ);
    case CSV_TIME:
        return TYPE_OF(TYPE_TIME);
    case CSV_BOOLEAN:
        return TYPE_OF(evidence->kinds[CSV_NULL_WORD].count ? TYPE_TEXT : TYPE_BOOLEAN);
    default:
        return TYPE_OF(TYPE_TEXT);
    }
}

/* Exact numbers never become doubles, which could change those that are stored already. */
static struct type widened_type(const struct csv_extent *extent, enum csv_kind kind,
                                struct type type)
{
    if (kind == CSV_EMPTY)
        return type;
    if (kind != csv_type_kind(type) || (type.id == TYPE_DOUBLE && extent->beyond_double))
        return TYPE_OF(TYPE_TEXT);
    if (kind == CSV_NUMBER && type.id != TYPE_DOUBLE)
        return exact_type(extent, type);
    return type.id == TYPE_DATE && extent->has_time ? TYPE_OF(TYPE_TIMESTAMP) : type;
}

/* For numbers that read as they are written, but whose points could all mark thousands. */
static void judge_points(const struct csv_evidence *evidence, const struct csv_styles *styles,
                         struct csv_verdict *verdict)
{
    if (styles->ways[CSV_FIRST_STYLE].decimal == DECIMAL_COMMA)
        verdict->reading = CSV_FIRST_STYLE;
    else
        verdict->is_ambiguous = styles->doubts_points && evidence->extent.most.whole <= 3;
}

static void judge_styles(const struct csv_evidence *evidence, const struct csv_styles *styles,
                         struct csv_verdict *verdict)
{
    enum csv_kind kinds[CSV_STYLE_COUNT];

    for (size_t way = 0; way < CSV_STYLE_COUNT; way++) {
        struct csv_evidence read = csv_evidence_in_style(evidence, styles, way);
        kinds[way] = csv_evidence_kind(&read);
    }
    if (kinds[0] == CSV_TEXT && kinds[1] == CSV_TEXT)
        return;
    verdict->reading = kinds[0] == CSV_TEXT ? CSV_SECOND_STYLE : CSV_FIRST_STYLE;
    verdict->is_only_way = kinds[0] == CSV_TEXT || kinds[1] == CSV_TEXT;
    verdict->is_ambiguous =
        !verdict->is_only_way &&
        (evidence->styles_differ ||
         (evidence->has_doubtful_point && styles->ways[0].decimal != styles->ways[1].decimal));
}

struct csv_verdict csv_evidence_verdict(const struct csv_evidence *evidence, struct csv_rule rule,
                                        const struct csv_styles *styles)
{
    struct csv_verdict verdict = { rule.type, CSV_AS_WRITTEN, CSV_EMPTY };
    struct csv_evidence read;

    if (rule.typing == CSV_DECLARED)
        return verdict;
    if (evidence->kinds[CSV_TEXT].count)
        judge_styles(evidence, styles, &verdict);
    else if (evidence->has_doubtful_point && !evidence->has_sure_point &&
             csv_evidence_kind(evidence) == CSV_NUMBER)
        judge_points(evidence, styles, &verdict);
    if (verdict.reading != CSV_AS_WRITTEN) {
        read = csv_evidence_in_style(evidence, styles, verdict.reading);
        evidence = &read;
    }
    verdict.kind = csv_evidence_kind(evidence);
    verdict.type = verdict.is_ambiguous ? TYPE_OF(TYPE_TEXT)
                   : rule.typing == CSV_INFERRED
                       ? inferred_type(evidence, verdict.kind)
                       : widened_type(&evidence->extent, verdict.kind, rule.type);
    if (verdict.type.id == TYPE_TEXT)
        verdict.reading = CSV_AS_WRITTEN;
    return verdict;
}
