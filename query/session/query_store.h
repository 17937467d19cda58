/* query_store.h: a query's rows into a table, a part at a time, so that memory does not grow with
 * their number. Threads share the query's work, and then the encoding of each row group. */
#pragma once

#include "query/session/query.h"

/* Runs the rest of the query, and writes `first`, if there are such rows, and then the query's
 * into a segment with the query's schema. Gives NULL if there is no row. */
int query_write_segment(struct prepared *prepared, struct rows *first, struct job *job,
                        struct segment **out, struct error *err) MUST_CHECK;

/* Runs an INSERT, in one commit. */
int query_insert(struct prepared *prepared, struct job *job, struct error *err) MUST_CHECK;
