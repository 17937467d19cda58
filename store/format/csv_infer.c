#include "store/format/csv_infer.h"

#include <float.h>
#include <strings.h>

#include "store/vector/float_text.h"

enum {
    NUMERIC_MAX_INFERRED_SCALE = 4, /* more decimals than money has mean a measurement */
    NUMERIC_NARROW_DIGITS = 18,
};

static enum csv_kind classify_timestamp(const struct moment *moment)
{
    if (moment->rounded || !timestamp_in_range(moment_utc(moment)))
        return CSV_TEXT;
    return moment->has_offset ? CSV_ZONED : CSV_DATE;
}

static enum csv_kind classify(struct text cell, struct csv_value *out)
{
    const char *at = cell.data, *end = at + cell.size;

    if (!cell.size)
        return CSV_EMPTY;
    if (timestamp_scan(at, end, &out->moment) == end)
        return classify_timestamp(&out->moment);
    if (number_scan(at, end, &out->number) == end)
        return out->number.whole_digits > 1 && out->number.digits[0] == '0' ? CSV_TEXT : CSV_NUMBER;
    if (time_scan(at, end, &out->moment) == end)
        return out->moment.rounded || out->moment.has_offset ? CSV_TEXT : CSV_TIME;
    if (csv_is_null_word(cell))
        return CSV_NULL_WORD;

    out->truth = cell.size == strlen("true");
    const char *word = out->truth ? "true" : "false";
    return cell.size == strlen(word) && !strncasecmp(at, word, cell.size) ? CSV_BOOLEAN : CSV_TEXT;
}

void csv_classify(struct text cell, struct csv_value *out)
{
    out->kind = classify(cell, out);
}

static bool fits_bigint(const struct number *number)
{
    return number_is_short(number) && number->significand <= (uint64_t)INT64_MAX + number->negative;
}

static bool fits_double(const struct number *number, size_t significant_digits, int64_t magnitude)
{
    double real;

    if (significant_digits > DBL_DECIMAL_DIG)
        return false;
    if (magnitude >= DBL_MAX_10_EXP || magnitude <= DBL_MIN_10_EXP)
        return number_to_double(number, &real);
    /* A long whole number is more likely a count or a key than a measurement. */
    return number->decimals || number->has_exponent || !number_is_short(number) ||
           (uint64_t)(double)number->significand == number->significand;
}

static void add_number(struct csv_evidence *evidence, const struct number *number)
{
    struct digit_span span = number_significant_span(number);
    int64_t decimals = (int64_t)number->decimals - number->exponent;
    int64_t magnitude = (int64_t)number->whole_digits - (int64_t)span.first + number->exponent;

    if (span.first < span.end)
        evidence->most.whole = MAX(evidence->most.whole, MAX(magnitude, 0));
    evidence->most.decimals = MAX(evidence->most.decimals, MAX(decimals, 0));
    evidence->has_exponent |= number->has_exponent;
    evidence->beyond_bigint |= !fits_bigint(number);
    evidence->beyond_double |= !fits_double(number, span.end - span.first, magnitude);
}

void csv_evidence_add(struct csv_evidence *evidence, const struct csv_value *value, uint64_t line)
{
    csv_sight(&evidence->kinds[value->kind], line);
    if (value->kind == CSV_DATE)
        evidence->has_time |= value->moment.separator != 0;
    if (value->kind != CSV_NUMBER)
        return;
    add_number(evidence, &value->number);
    if (value->number.has_plus)
        csv_sight(&evidence->plus_signs, line);
}

void csv_evidence_merge(struct csv_evidence *evidence, const struct csv_evidence *other)
{
    for (int kind = 0; kind < CSV_KIND_COUNT; kind++)
        csv_sighting_merge(&evidence->kinds[kind], other->kinds[kind]);
    csv_sighting_merge(&evidence->plus_signs, other->plus_signs);
    evidence->most.whole = MAX(evidence->most.whole, other->most.whole);
    evidence->most.decimals = MAX(evidence->most.decimals, other->most.decimals);
    evidence->has_exponent |= other->has_exponent;
    evidence->beyond_bigint |= other->beyond_bigint;
    evidence->beyond_double |= other->beyond_double;
    evidence->has_doubtful_point |= other->has_doubtful_point;
    evidence->has_sure_point |= other->has_sure_point;
    evidence->has_time |= other->has_time;
}

enum csv_kind csv_evidence_kind(const struct csv_evidence *evidence)
{
    enum csv_kind found = CSV_EMPTY;

    for (enum csv_kind kind = 0; kind <= CSV_TEXT; kind++)
        if (evidence->kinds[kind].count)
            found = found == CSV_EMPTY ? kind : CSV_TEXT;
    return found;
}

struct csv_sighting csv_evidence_misfits(const struct csv_evidence *evidence, enum csv_kind kind)
{
    struct csv_sighting misfits = { 0 };

    for (enum csv_kind other = 0; other <= CSV_TEXT; other++)
        if (other != kind)
            csv_sighting_merge(&misfits, evidence->kinds[other]);
    return misfits;
}

bool csv_evidence_is_plain_text(const struct csv_evidence *evidence)
{
    for (enum csv_kind kind = 0; kind < CSV_TEXT; kind++)
        if (csv_evidence_misfits(evidence, kind).count <= CSV_FEW_CELLS)
            return false;
    return true;
}

bool csv_evidence_is_ambiguous(const struct csv_evidence *evidence)
{
    return evidence->has_doubtful_point && !evidence->has_sure_point && !evidence->has_exponent &&
           evidence->most.whole <= 3 && evidence->most.decimals == 3;
}

static struct type number_type(const struct csv_evidence *evidence)
{
    bool measured = evidence->has_exponent || evidence->most.decimals > NUMERIC_MAX_INFERRED_SCALE;
    uint64_t digits = (uint64_t)evidence->most.whole + evidence->most.decimals;

    if (measured && !evidence->beyond_double)
        return TYPE_OF(TYPE_DOUBLE);
    if (!measured && !evidence->most.decimals && !evidence->beyond_bigint)
        return TYPE_OF(TYPE_BIGINT);
    if (digits > NUMERIC_MAX_DIGITS || csv_evidence_is_ambiguous(evidence))
        return TYPE_OF(TYPE_TEXT);
    return TYPE_NUMERIC_OF(digits <= NUMERIC_NARROW_DIGITS ? NUMERIC_NARROW_DIGITS
                                                           : NUMERIC_MAX_DIGITS,
                           evidence->most.decimals);
}

struct type csv_evidence_type(const struct csv_evidence *evidence)
{
    switch (csv_evidence_kind(evidence)) {
    case CSV_NUMBER:
        return number_type(evidence);
    case CSV_DATE:
        return TYPE_OF(evidence->has_time ? TYPE_TIMESTAMP : TYPE_DATE);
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
