/* decode.h: the values of a page, as the file stores them.
 *
 * They are given as an array of int32_t (booleans too), int64_t, float or double, or for every
 * other physical type of struct text.
 */
#pragma once

#include "store/format/parquet/hybrid.h"
#include "store/format/parquet/pages.h"
#include "store/vector/mask.h"

struct decoder {
    struct parquet_file *file;
    const struct annotation *stored;
    struct cursor in;         /* PLAIN values */
    struct hybrid booleans;   /* instead, for that type */
    const struct text *texts; /* instead, if set */
    size_t text_count;
};

/* Starts on the values of a page that has no dictionary codes. An encoding that cannot be read a
 * piece at a time is decoded whole, into `arena`. */
int decoder_open(struct decoder *decoder, struct parquet_file *file,
                 const struct annotation *stored, const struct parquet_page *page,
                 struct arena *arena, struct error *err) MUST_CHECK;

/* Texts are borrowed from the page or that arena. */
int decoder_get(struct decoder *decoder, void *values, size_t count, struct error *err) MUST_CHECK;

/* Splits off the bytes that a 32-bit length at the start of `in` covers. */
struct cursor take_sized_bytes(struct cursor *in);
