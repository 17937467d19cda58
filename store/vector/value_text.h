/* value_text.h: values to and from text, as PostgreSQL spells them.
 *
 * SQL literals, casts, loading and every output format go through here, and what is written reads
 * back equal. Booleans are written `true` and `false`, floats in their shortest exact digits, and
 * timestamptz in UTC.
 */
#pragma once

#include "store/vector/number_text.h"
#include "store/vector/vector.h"

/* What to do with more decimals than a numeric's scale or a microsecond, or with a time of day,
 * a date or an offset from UTC that the type has no place for. */
enum rounding {
    ROUNDING_ALLOWED, /* as a cast does */
    ROUNDING_REFUSED  /* loading never changes a value */
};

/* Reads `text`, which may have spaces around it unless the type is text or bytea. A misfit is
 * EINVAL, with a message that quotes it; so is text longer than a varchar(n). Text stays borrowed
 * and is not checked for UTF-8; bytea goes in `arena`. */
int value_parse(struct type type, struct text text, enum rounding rounding, struct arena *arena,
                struct value *out, struct error *err) MUST_CHECK;

/* The spelling of a value that is not NULL. Text stays borrowed; the rest goes in `arena`. */
int value_format(struct type type, const struct value *value, struct arena *arena, struct text *out,
                 struct error *err) MUST_CHECK;

/* The same for any type but text and bytea, as a printer of number_text.h. */
char *value_print(char *out, struct type type, const struct value *value);

static inline char *boolean_print(char *out, bool value)
{
    word_store(out, value ? word_load("true    ") : word_load("false   "));
    return out + strlen("false") - value;
}

static inline size_t bytea_text_size(size_t size_bytes)
{
    return strlen("\\x") + 2 * size_bytes;
}
