/* spooled_rows.h: batches that are kept in a spool, so that any number of them take little memory.
 */
#pragma once

#include "store/vector/rows.h"

/* Copies the schema. They have no batches yet. */
int spooled_rows_create(const struct schema *schema, const struct runtime *runtime,
                        struct rows **out, struct error *err) MUST_CHECK;

/* A rows_visitor that appends a batch of flat vectors, in which NULL is 0 or the empty text. Only
 * before the rows are shared. */
int spooled_rows_add(void *rows, const struct batch *batch, struct error *err) MUST_CHECK;
