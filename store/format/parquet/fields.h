/* fields.h: the schema in a Parquet footer, as a tree of fields whose leaves have colfs types. */
#pragma once

#include "store/format/parquet/file.h"
#include "store/format/parquet/thrift.h"

/* Reads a list of `count` SchemaElements into the file's root and leaves. A mere failure of the
 * cursor is left for the caller to report. */
int fields_read(struct parquet_file *file, struct cursor *in, size_t count, struct arena *arena,
                struct error *err) MUST_CHECK;

/* Heeds what PARQUET_TYPE_KEY says of a top field. */
void field_declare(struct parquet_file *file, const struct field *field, struct text declared);

/* For a file whose writer marks text as such: bytes with no annotation are not guessed at. */
void fields_trust_annotations(struct parquet_file *file);
