#include "store/format/cell_verdict.h"

enum {
    NUMERIC_MAX_INFERRED_SCALE = 4, /* more decimals than money has mean a measurement */
    NUMERIC_NARROW_DIGITS = 18,
};

const struct cell_ambiguity *cell_ambiguity(enum cell_kind kind)
{
    static const struct cell_ambiguity marks = { "its marks could set off decimals or thousands",
                                                 "load it with --decimal point or comma" },
                                       order = { "its dates could have the day or the month first",
                                                 "load it with --date-order dmy or mdy" };

    return kind == CELL_NUMBER ? &marks : &order;
}

bool cell_type_is_inferable(struct type type)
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

enum cell_kind cell_type_kind(struct type type)
{
    switch (type.id) {
    case TYPE_BOOLEAN:
        return CELL_BOOLEAN;
    case TYPE_TIME:
        return CELL_TIME;
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
        return CELL_DATE;
    case TYPE_TIMESTAMPTZ:
        return CELL_ZONED;
    default:
        return CELL_NUMBER;
    }
}

/* Of at least the precision and the scale of `least`. */
static struct type exact_type(const struct cell_extent *extent, struct type least)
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

static struct type number_type(const struct cell_extent *extent)
{
    bool measured = extent->has_exponent || extent->most.decimals > NUMERIC_MAX_INFERRED_SCALE;

    if (measured && !extent->beyond_double)
        return TYPE_OF(TYPE_DOUBLE);
    return exact_type(extent, TYPE_OF(TYPE_BIGINT));
}

static struct type inferred_type(const struct cell_evidence *evidence, enum cell_kind kind)
{
    switch (kind) {
    case CELL_NUMBER:
        return number_type(&evidence->extent);
    case CELL_DATE:
        return TYPE_OF(evidence->extent.has_time ? TYPE_TIMESTAMP : TYPE_DATE);
    case CELL_ZONED:
        return TYPE_OF(TYPE_TIMESTAMPTZ);
    case CELL_TIME:
        return TYPE_OF(TYPE_TIME);
    case CELL_BOOLEAN:
        return TYPE_OF(evidence->kinds[CELL_NULL_WORD].count ? TYPE_TEXT : TYPE_BOOLEAN);
    default:
        return TYPE_OF(TYPE_TEXT);
    }
}

/* Exact numbers never become doubles, which could change those that are stored already. */
static struct type widened_type(const struct cell_extent *extent, enum cell_kind kind,
                                struct type type)
{
    if (kind == CELL_EMPTY)
        return type;
    if (kind != cell_type_kind(type) || (type.id == TYPE_DOUBLE && extent->beyond_double))
        return TYPE_OF(TYPE_TEXT);
    if (kind == CELL_NUMBER && type.id != TYPE_DOUBLE)
        return exact_type(extent, type);
    return type.id == TYPE_DATE && extent->has_time ? TYPE_OF(TYPE_TIMESTAMP) : type;
}

/* For numbers that read as they are written, but whose points could all mark thousands. */
static void judge_points(const struct cell_evidence *evidence, const struct cell_styles *styles,
                         struct cell_verdict *verdict)
{
    if (styles->ways[CELL_FIRST_STYLE].decimal == DECIMAL_COMMA)
        verdict->reading = CELL_FIRST_STYLE;
    else
        verdict->is_ambiguous = styles->doubts_points && evidence->extent.most.whole <= 3;
}

static void judge_styles(const struct cell_evidence *evidence, const struct cell_styles *styles,
                         struct cell_verdict *verdict)
{
    enum cell_kind kinds[CELL_STYLE_COUNT];

    for (size_t way = 0; way < CELL_STYLE_COUNT; way++) {
        struct cell_evidence read = cell_evidence_in_style(evidence, styles, way);
        kinds[way] = cell_evidence_kind(&read);
    }
    if (kinds[0] == CELL_TEXT && kinds[1] == CELL_TEXT)
        return;
    verdict->reading = kinds[0] == CELL_TEXT ? CELL_SECOND_STYLE : CELL_FIRST_STYLE;
    verdict->is_only_way = kinds[0] == CELL_TEXT || kinds[1] == CELL_TEXT;
    verdict->is_ambiguous =
        !verdict->is_only_way &&
        (evidence->styles_differ ||
         (evidence->has_doubtful_point && styles->ways[0].decimal != styles->ways[1].decimal));
}

struct cell_verdict cell_evidence_verdict(const struct cell_evidence *evidence,
                                          struct cell_rule rule, const struct cell_styles *styles)
{
    struct cell_verdict verdict = { rule.type, CELL_AS_WRITTEN, CELL_EMPTY };
    struct cell_evidence read;

    if (rule.typing == CELL_DECLARED)
        return verdict;
    if (evidence->kinds[CELL_TEXT].count)
        judge_styles(evidence, styles, &verdict);
    else if (evidence->has_doubtful_point && !evidence->has_sure_point &&
             cell_evidence_kind(evidence) == CELL_NUMBER)
        judge_points(evidence, styles, &verdict);
    if (verdict.reading != CELL_AS_WRITTEN) {
        read = cell_evidence_in_style(evidence, styles, verdict.reading);
        evidence = &read;
    }
    verdict.kind = cell_evidence_kind(evidence);
    verdict.type = verdict.is_ambiguous ? TYPE_OF(TYPE_TEXT)
                   : rule.typing == CELL_INFERRED
                       ? inferred_type(evidence, verdict.kind)
                       : widened_type(&evidence->extent, verdict.kind, rule.type);
    if (verdict.type.id == TYPE_TEXT)
        verdict.reading = CELL_AS_WRITTEN;
    return verdict;
}
