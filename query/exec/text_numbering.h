/* text_numbering.h: one number for each distinct text, the same on every worker.
 *
 * An operator that keeps a column whose texts repeat keeps their numbers instead, and gives them
 * back as the codes of one dictionary. The numbers say nothing about the texts' order.
 */
#pragma once

#include "query/exec/pipeline.h"

struct text_numbering;

/* `expected_count` is only a hint. */
int text_numbering_create(struct execution *execution, size_t expected_count,
                          struct text_numbering **out, struct error *err) MUST_CHECK;
/* Accepts NULL. */
void text_numbering_destroy(struct text_numbering *numbering);

/* Replaces a column of the batch, which is not constant, by integers in the worker's sink_scratch.
 */
int text_numbering_encode(struct text_numbering *numbering, struct worker *worker,
                          const struct batch *batch, struct vector *column) MUST_CHECK;

/* Once all has been encoded: turns such numbers back into text. Every row has one, or 0, and the
 * vector's memory is the caller's to write. */
void text_numbering_decode(const struct text_numbering *numbering, struct vector *column,
                           size_t row_count);

/* Likewise: the text of each number so far. Those that were not given out have any text. */
struct dictionary text_numbering_texts(const struct text_numbering *numbering);
