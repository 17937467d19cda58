/* program.h: expressions made ready for one thread to evaluate over batches.
 *
 * R1. Only live rows can raise an error, and within CASE, COALESCE, AND and OR only those that
 *     reach the failing part.
 * R2. Integer results take the narrowest lane that their arguments' bounds prove safe, and are
 *     checked for overflow only where the bounds cannot rule it out.
 * R3. Work on a dictionary is done at most once for each entry, and remembered while the
 *     dictionary's id stays the same. Slow work on dates and narrow integers is remembered too.
 * R4. A subexpression that occurs twice is computed once.
 */
#pragma once

#include "query/func/expr.h"

struct program;

/* Column `id` will be batch->columns[slots[id]], or the first if `slots` is NULL. Borrows the
 * expressions, but neither array. */
int program_create(const struct expr *const *exprs, size_t expr_count, const uint32_t *slots,
                   enum isa isa, struct budget *budget, struct program **out, struct error *err)
    MUST_CHECK;
void program_destroy(struct program *program);

/* Gives a vector for each expression, row for row with the batch. They last until the program runs
 * again, and may borrow from the batch. */
int program_run(struct program *program, const struct batch *batch, struct vector *out,
                struct error *err) MUST_CHECK;

/* For a program of one condition: sets `mask` to the live rows where it is true. `mask` may be
 * batch->live. */
int program_select(struct program *program, const struct batch *batch, uint64_t *mask,
                   struct error *err) MUST_CHECK;
