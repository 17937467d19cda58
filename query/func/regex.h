/* regex.h: matching as PostgreSQL does, on PCRE2. One thread uses a regex.
 *
 * PCRE2 takes the first match that backtracking finds. PostgreSQL takes the longest, or for a lazy
 * pattern the shortest, and then gives each group in turn as much, or as little, as it can. The two
 * agree on whether and where a match starts. Where they may differ on the rest, every match from
 * that start is visited and the best is kept.
 */
#pragma once

#include "query/func/regex_syntax.h"
#include "store/vector/vector.h"

struct regex;

#define REGEX_UNSET SIZE_MAX

/* Byte offsets; both are REGEX_UNSET for a group that took no part. */
struct span {
    size_t start, end;
};

/* `jit` pays if it will be used for many rows. */
int regex_create(struct text pattern, struct text flags, bool jit, struct budget *budget,
                 struct regex **out, struct error *err) MUST_CHECK;
void regex_destroy(struct regex *regex);

const struct regex_shape *regex_shape(const struct regex *regex);

/* Sets in `truth` those of the listed rows that have a match. */
int regex_test(struct regex *regex, const struct vector *texts, const uint32_t *rows, size_t count,
               uint64_t *truth, struct error *err) MUST_CHECK;

/* For each listed row, the first match and one group of it; both are unset where there is none. */
struct capture {
    struct span match, group;
};
int regex_capture(struct regex *regex, const struct vector *texts, const uint32_t *rows,
                  size_t count, size_t group, struct capture *out, struct error *err) MUST_CHECK;

/* The first match from byte `from` on: the whole and then, if `with_groups`, each group. They last
 * until the next search. NULL if there is no match. */
int regex_find(struct regex *regex, struct text text, size_t from, bool with_groups,
               const struct span **out, struct error *err) MUST_CHECK;
