#include "store/vector/time_text.h"

#include <math.h>
#include <strings.h>

#include "store/vector/float_text.h"

/* Reads one or two digits, or exactly two. */
static const char *scan_field(const char *at, const char *end, bool padded, int *out)
{
    if (at == end || !is_digit(*at))
        return NULL;
    *out = *at++ - '0';
    if (at == end || !is_digit(*at))
        return padded ? NULL : at;
    *out = *out * 10 + (*at - '0');
    return at + 1;
}

/* Reads a colon and two digits, or leaves `*at` alone. */
static bool scan_sixtieths(const char **at, const char *end, int *out)
{
    const char *after = *at < end && **at == ':' ? scan_field(*at + 1, end, true, out) : NULL;
    if (after)
        *at = after;
    else
        *out = 0;
    return after != NULL;
}

const char *offset_scan(const char *at, const char *end, int32_t *out)
{
    at += at < end && *at == ' ';
    if (at == end)
        return NULL;
    if (*at == 'Z' || *at == 'z')
        return at + 1;
    if (*at != '+' && *at != '-') {
        bool named = end - at >= 3 && (!strncasecmp(at, "UTC", 3) || !strncasecmp(at, "GMT", 3));
        return named ? at + 3 : NULL;
    }

    int sign = *at == '-' ? -1 : 1, hours, minutes, seconds = 0;
    at = scan_field(at + 1, end, false, &hours);
    if (!at)
        return NULL;
    if (scan_sixtieths(&at, end, &minutes))
        scan_sixtieths(&at, end, &seconds);
    else if (at < end && is_digit(*at))
        at = scan_field(at, end, true, &minutes);
    if (!at || hours > 15 || minutes > 59 || seconds > 59)
        return NULL;
    *out = sign * (hours * 3600 + minutes * 60 + seconds);
    return at;
}

/* Rounds through a double, as PostgreSQL does. */
static int64_t fraction_micros(const struct number *fraction, bool *rounded)
{
    if (fraction->decimals <= 6)
        return fraction->significand * word_powers_of_ten[6 - fraction->decimals];
    double seconds = 0; /* stays so if it is too small for a double */
    number_to_double(fraction, &seconds);
    *rounded |= number_significant_span(fraction).end > 6;
    return llrint(seconds * MICROS_PER_SECOND);
}

const char *fraction_scan(const char *point, const char *end, struct moment *out)
{
    struct number fraction = { .digits = point, .has_point = true };
    const char *after = digits_scan(point + 1, end, &fraction.significand);

    out->decimals = fraction.decimals = after - (point + 1);
    out->micros += fraction_micros(&fraction, &out->rounded);
    return fraction.decimals ? after : point;
}

const char *time_scan(const char *at, const char *end, struct moment *out)
{
    int hour, minute, second;

    at = scan_field(at, end, false, &hour);
    if (!at || !scan_sixtieths(&at, end, &minute))
        return NULL;
    bool has_seconds = scan_sixtieths(&at, end, &second);
    *out = (struct moment){ .micros = (hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND,
                            .has_seconds = has_seconds,
                            .rounded = second == 60 };
    if (has_seconds && at < end && *at == '.')
        at = fraction_scan(at, end, out);
    if (minute > 59 || second > 60 || out->micros > MICROS_PER_DAY)
        return NULL;

    const char *after = offset_scan(at, end, &out->offset_seconds);
    out->has_offset = after != NULL;
    return after ? after : at;
}

const char *timestamp_scan_time(const char *at, const char *end, int32_t days, struct moment *out)
{
    const char *after = NULL;

    if (at < end && (*at == ' ' || *at == 'T' || *at == 't'))
        after = time_scan(at + 1, end, out);
    if (after)
        out->separator = *at;
    else
        *out = (struct moment){ 0 };
    out->micros += days * MICROS_PER_DAY;
    return after ? after : at;
}

const char *timestamp_scan(const char *at, const char *end, struct moment *out)
{
    int32_t days;

    at = date_scan(at, end, &days);
    return at ? timestamp_scan_time(at, end, days, out) : NULL;
}
