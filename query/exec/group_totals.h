/* group_totals.h: counts, sums and extremes kept in arrays by group code, on their way to the
 * groups' states.
 *
 * One word holds a code's count and integer sum, so a row costs one addition to memory and its
 * group is not visited. A word falls due long before either part could overflow, and on its first
 * use if its code has no group yet. The caller then finds that group and settles the word into it.
 * The least or greatest integer takes a word too.
 */
#pragma once

#include "query/exec/group_table.h"

struct group_totals {
    const struct group_layout *layout;
    size_t code_count;   /* 0 while none are kept */
    struct total *total; /* for each state, followed by the arrays */
};

/* The rows of a batch that have a value for a state. */
struct coded_rows {
    const uint32_t *codes; /* of all the batch's rows */
    const uint32_t *rows;  /* ascending */
    size_t count;
};

/* The most codes for which it pays to keep every state here; 0 if one never can be. */
size_t group_totals_max_codes(const struct group_layout *layout);

/* Whether the values in `mask` can be added here for that state. */
bool group_totals_accept(const struct group_state *state, const struct vector *values,
                         const uint64_t *mask, enum isa isa);

/* Starts to keep totals for codes whose groups, where known, are `groups`. Returns false if there
 * is no room. */
bool group_totals_start(struct group_totals *totals, char *const *groups, size_t code_count,
                        struct budget *budget);

/* Returns how many of the rows have a word that is due, and lists them in `due`. They also count
 * for the state's row_count. */
size_t group_totals_add(struct group_totals *totals, size_t state, const struct vector *values,
                        struct coded_rows rows, uint32_t *due);
void group_totals_settle(struct group_totals *totals, size_t state, uint32_t code, char *group);

/* Settles all that is kept, if anything, and stops keeping totals. */
void group_totals_flush(struct group_totals *totals, char *const *groups);
void group_totals_fini(struct group_totals *totals);
