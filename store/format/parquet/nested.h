/* nested.h: the rows of a list, map or struct as JSON text, put together from its leaves' levels.
 */
#pragma once

#include "store/format/parquet/leaf_reader.h"

struct nested_reader;

/* Borrows `readers`, one for each of the field's leaves. */
int nested_reader_create(const struct field *field, struct leaf_reader *readers,
                         struct budget *budget, struct nested_reader **out, struct error *err)
    MUST_CHECK;
void nested_reader_destroy(struct nested_reader *reader);

/* The next row, borrowed until the next call; it is empty for NULL. */
int nested_reader_next(struct nested_reader *reader, struct text *out, struct error *err)
    MUST_CHECK;

/* Fails unless every leaf is at its end. */
int nested_reader_finish(struct nested_reader *reader, struct error *err) MUST_CHECK;
