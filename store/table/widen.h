/* widen.h: the types that a column may grow into. */
#pragma once

#include "store/vector/type.h"

/* The narrowest type for the values of both: more digits, a number as a double, or a date as a
 * timestamp. False if there is none. A column that is all NULL takes any type besides. */
bool type_widen(struct type a, struct type b, struct type *out);

/* Whether every value of `from` is stored and written as it would be in `to`. */
bool type_is_stored_alike(struct type from, struct type to);
