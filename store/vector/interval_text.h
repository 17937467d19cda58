/* interval_text.h: intervals as text. N1 and N2 of number_text.h apply. */
#pragma once

#include "store/vector/number_text.h"
#include "store/vector/value.h"

/* Reads all of `text`: quantities with units, such as `1 year -2.5 days 04:05:06 ago`, or an ISO
 * 8601 duration, such as `P1Y2DT3H`. False if it is neither. */
bool interval_read(struct text text, struct interval *out, enum number_fit *fit);

/* In PostgreSQL's default style: `1 year 2 mons -3 days +04:05:06`. */
char *interval_print(char *out, struct interval interval);
