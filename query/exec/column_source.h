/* column_source.h: what is known of an operator's operand because it is a stored column. */
#pragma once

#include "query/plan/plan.h"

/* An integer's stored bounds; false if they are not known. */
bool column_source_bounds(const struct expr *expr, const struct plan *input, struct zone *out);

/* About how many distinct values a text has, if each is expected in many rows of `input`; else 0.
 */
size_t column_source_repeating(const struct expr *expr, const struct plan *input);
