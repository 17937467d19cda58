#include "store/format/cell_evidence.h"

#include <float.h>
#include <strings.h>

#include "store/vector/float_text.h"

static enum cell_kind classify_timestamp(const struct moment *moment)
{
    if (moment->rounded || !timestamp_in_range(moment_utc(moment)))
        return CELL_TEXT;
    return moment->has_offset ? CELL_ZONED : CELL_DATE;
}

static enum cell_kind classify(struct text cell, struct cell_content *out)
{
    const char *at = cell.data, *end = at + cell.size;

    if (!cell.size)
        return CELL_EMPTY;
    if (timestamp_scan(at, end, &out->moment) == end)
        return classify_timestamp(&out->moment);
    if (number_scan(at, end, &out->number) == end)
        return out->number.whole_digits > 1 && out->number.digits[0] == '0' ? CELL_TEXT
                                                                            : CELL_NUMBER;
    if (time_scan(at, end, &out->moment) == end)
        return out->moment.rounded || out->moment.has_offset ? CELL_TEXT : CELL_TIME;
    if (cell_is_null_word(cell))
        return CELL_NULL_WORD;

    out->truth = cell.size == strlen("true");
    const char *word = out->truth ? "true" : "false";
    return cell.size == strlen(word) && !strncasecmp(at, word, cell.size) ? CELL_BOOLEAN
                                                                          : CELL_TEXT;
}

void cell_classify(struct text cell, struct cell_content *out)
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

static void extend_by_number(struct cell_extent *extent, const struct number *number)
{
    struct digit_span span = number_significant_span(number);
    int64_t decimals = (int64_t)number->decimals - number->exponent;
    int64_t magnitude = (int64_t)number->whole_digits - (int64_t)span.first + number->exponent;

    if (span.first < span.end)
        extent->most.whole = MAX(extent->most.whole, MAX(magnitude, 0));
    extent->most.decimals = MAX(extent->most.decimals, MAX(decimals, 0));
    extent->has_exponent |= number->has_exponent;
    extent->beyond_bigint |= !fits_bigint(number);
    extent->beyond_double |= !fits_double(number, span.end - span.first, magnitude);
}

static void extend(struct cell_extent *extent, const struct cell_content *value)
{
    if (value->kind == CELL_DATE)
        extent->has_time |= value->moment.separator != 0;
    else if (value->kind == CELL_NUMBER)
        extend_by_number(extent, &value->number);
}

void cell_evidence_add(struct cell_evidence *evidence, const struct cell_content *value,
                       uint64_t line)
{
    const struct number *number = &value->number;

    cell_sight(&evidence->kinds[value->kind], line);
    extend(&evidence->extent, value);
    if (value->kind != CELL_NUMBER)
        return;
    if (number->has_plus)
        cell_sight(&evidence->plus_signs, line);
    if (!number->has_point)
        return;
    bool is_doubtful = number_is_short(number) && !number->has_exponent &&
                       cell_point_is_doubtful(number->significand, number->decimals);
    evidence->has_doubtful_point |= is_doubtful;
    evidence->has_sure_point |= !is_doubtful;
}

void cell_evidence_add_text(struct cell_evidence *evidence, struct text cell, bool is_string,
                            const struct cell_styles *styles, uint64_t line)
{
    struct cell_respelling respellings[CELL_STYLE_COUNT];
    size_t value_count = 0;

    cell_sight(&evidence->kinds[CELL_TEXT], line);
    for (size_t way = 0; way < CELL_STYLE_COUNT; way++) {
        struct cell_content value = { CELL_TEXT };
        if (cell_respell(cell, styles->ways[way], &respellings[way]))
            cell_classify(cell_respelled(&respellings[way]), &value);
        if (is_string && value.kind == CELL_NUMBER)
            value.kind = CELL_TEXT;
        cell_sight(&evidence->ways[way].kinds[value.kind], line);
        extend(&evidence->ways[way].extent, &value);
        evidence->has_short_year |= value.kind != CELL_TEXT && respellings[way].has_short_year;
        value_count += value.kind != CELL_TEXT;
    }
    evidence->styles_differ |=
        value_count == CELL_STYLE_COUNT &&
        !text_equal(cell_respelled(&respellings[0]), cell_respelled(&respellings[1]));
}

static void merge_extent(struct cell_extent *extent, const struct cell_extent *other)
{
    extent->most.whole = MAX(extent->most.whole, other->most.whole);
    extent->most.decimals = MAX(extent->most.decimals, other->most.decimals);
    extent->has_exponent |= other->has_exponent;
    extent->beyond_bigint |= other->beyond_bigint;
    extent->beyond_double |= other->beyond_double;
    extent->has_time |= other->has_time;
}

static void merge_sightings(struct cell_sighting *sightings, const struct cell_sighting *others,
                            size_t count)
{
    for (size_t i = 0; i < count; i++)
        cell_sighting_merge(&sightings[i], others[i]);
}

void cell_evidence_merge(struct cell_evidence *evidence, const struct cell_evidence *other)
{
    merge_sightings(evidence->kinds, other->kinds, CELL_KIND_COUNT);
    merge_extent(&evidence->extent, &other->extent);
    cell_sighting_merge(&evidence->plus_signs, other->plus_signs);
    cell_sighting_merge(&evidence->escapes, other->escapes);
    evidence->has_doubtful_point |= other->has_doubtful_point;
    evidence->has_sure_point |= other->has_sure_point;
    for (size_t way = 0; way < CELL_STYLE_COUNT; way++) {
        merge_sightings(evidence->ways[way].kinds, other->ways[way].kinds, CELL_TEXT + 1);
        merge_extent(&evidence->ways[way].extent, &other->ways[way].extent);
    }
    evidence->styles_differ |= other->styles_differ;
    evidence->has_short_year |= other->has_short_year;
}

struct cell_evidence cell_evidence_in_style(const struct cell_evidence *evidence,
                                            const struct cell_styles *styles, size_t way)
{
    const uint32_t doubtful_digits = 6;
    struct cell_evidence read = *evidence;

    read.kinds[CELL_TEXT] = (struct cell_sighting){ 0 };
    if (styles->ways[way].decimal == DECIMAL_COMMA && read.has_sure_point) {
        read.kinds[CELL_TEXT] = read.kinds[CELL_NUMBER];
        read.kinds[CELL_NUMBER] = (struct cell_sighting){ 0 };
    } else if (styles->ways[way].decimal == DECIMAL_COMMA && read.has_doubtful_point) {
        read.extent.most.whole = MAX(read.extent.most.whole, doubtful_digits);
        read.extent.most.decimals *= read.extent.has_exponent;
    }
    merge_sightings(read.kinds, evidence->ways[way].kinds, CELL_TEXT + 1);
    merge_extent(&read.extent, &evidence->ways[way].extent);
    return read;
}

enum cell_kind cell_evidence_kind(const struct cell_evidence *evidence)
{
    enum cell_kind found = CELL_EMPTY;

    for (enum cell_kind kind = 0; kind <= CELL_TEXT; kind++)
        if (evidence->kinds[kind].count)
            found = found == CELL_EMPTY ? kind : CELL_TEXT;
    return found;
}

static struct cell_sighting count_others(const struct cell_sighting *kinds, enum cell_kind end,
                                         enum cell_kind kind)
{
    struct cell_sighting others = { 0 };

    for (enum cell_kind other = 0; other < end; other++)
        if (other != kind)
            cell_sighting_merge(&others, kinds[other]);
    return others;
}

struct cell_sighting cell_evidence_misfits(const struct cell_evidence *evidence,
                                           const struct cell_styles *styles, enum cell_kind kind)
{
    struct cell_sighting fewest = count_others(evidence->kinds, CELL_TEXT + 1, kind);

    for (size_t way = 0; way < CELL_STYLE_COUNT; way++) {
        struct cell_evidence read = cell_evidence_in_style(evidence, styles, way);
        struct cell_sighting misfits = count_others(read.kinds, CELL_TEXT + 1, kind);
        if (misfits.count < fewest.count)
            fewest = misfits;
    }
    return fewest;
}

bool cell_evidence_is_plain_text(const struct cell_evidence *evidence)
{
    for (enum cell_kind kind = 0; kind < CELL_TEXT; kind++)
        for (size_t way = 0; way < CELL_STYLE_COUNT; way++)
            if (count_others(evidence->kinds, CELL_TEXT, kind).count +
                    count_others(evidence->ways[way].kinds, CELL_TEXT + 1, kind).count <=
                FEW_CELLS)
                return false;
    return true;
}
