/* input.h: the kinds of file that can be loaded, and the names that they go by. */
#pragma once

#include "store/base/error.h"

enum input_format { INPUT_CSV, INPUT_TSV, INPUT_JSON, INPUT_JSON_LINES, INPUT_PARQUET };
enum input_compression { INPUT_PLAIN, INPUT_GZIP, INPUT_ZSTD };

struct input_kind {
    enum input_format format;
    enum input_compression compression;
};

/* Reads the endings of a name such as `trips.CSV.gz`, and returns the size of what precedes them:
 * 0 if no such file can be loaded. */
size_t input_kind_of(const char *name, struct input_kind *out);

/* The EINVAL for such a name. */
int input_refuse_name(struct error *err) MUST_CHECK;
