/* generate.h: a seeded CSV file whose columns suit different encodings.
 *
 * id      bigint, counting from 1           day    date, sorted, in runs of 1,000
 * small   bigint, 0 to 99, 10% NULL         wide   bigint, random in +-2^40
 * price   numeric with two decimals         ratio  double precision; its sums are exact
 * flag    boolean, 20% NULL                 city   text, one of eight, 5% NULL
 * note    text, long and mostly distinct    seen   timestamp, nearly sorted
 * late    bigint, NULL in the first half    one    bigint, always 1
 */
#pragma once

#include "store/base/buffer.h"

void generate_csv(struct buffer *out, uint64_t row_count, unsigned seed);
