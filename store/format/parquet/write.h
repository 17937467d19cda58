/* write.h: rows as a Parquet file. docs/formats.md gives the type that each column has there. */
#pragma once

#include "store/format/format.h"

int parquet_write(struct rows *rows, const struct runtime *runtime, struct job *job,
                  struct spool *spool, struct error *err) MUST_CHECK;
