/* value_text.h: values to and from text, as PostgreSQL spells them.
 *
 * SQL literals, casts, loading and every output format go through here, and what is written reads
 * back equal. Booleans are written `true` and `false`, floats in their shortest exact digits, and
 * timestamptz in UTC.
 */
#pragma once

#include "store/vector/vector.h"

/* What to do with more decimals than a numeric's scale or a microsecond, or with a time of day
 * where a date is wanted. */
enum rounding {
    ROUNDING_ALLOWED, /* as a cast does */
    ROUNDING_REFUSED  /* loading never changes a value */
};

/* Reads `text`, which may have spaces around it unless the type is text. A misfit is EINVAL, with
 * a message that quotes it; so is text longer than a varchar(n). Text stays borrowed and is not
 * checked for UTF-8; bytea goes in `arena`. */
int value_parse(struct type type, struct text text, enum rounding rounding, struct arena *arena,
                struct value *out, struct error *err) MUST_CHECK;

/* The spelling of a value that is not NULL. Text stays borrowed; the rest goes in `arena`. */
int value_format(struct type type, const struct value *value, struct arena *arena, struct text *out,
                 struct error *err) MUST_CHECK;
