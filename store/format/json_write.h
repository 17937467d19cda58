/* json_write.h: batches as JSON objects, one a line, alone or in an array.
 *
 * Numbers keep every digit. NaN, the infinities and all but numbers and booleans are strings.
 */
#pragma once

#include "store/format/format.h"

#define JSON_FOOTER "\n]\n"

int json_write_header(struct writer *writer, struct layout *layout, struct error *err) MUST_CHECK;
int json_write_batch(struct writer *writer, const struct batch *batch, struct error *err)
    MUST_CHECK;

int jsonl_write_header(struct writer *writer, struct layout *layout, struct error *err) MUST_CHECK;
int jsonl_write_batch(struct writer *writer, const struct batch *batch, struct error *err)
    MUST_CHECK;

/* Appends the text as a JSON string. */
void json_append_string(struct buffer *out, struct text text);

/* Appends a value that is not NULL as the writers above would. `arena` is for its spelling. */
int json_append_value(struct buffer *out, struct type type, const struct value *value,
                      struct arena *arena, struct error *err) MUST_CHECK;
