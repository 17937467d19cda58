/* join_mark.h: looks up the marks whose test is equalities, as those of IN and NOT IN are.
 *
 * A mark is true if a build row has all the left row's values. Otherwise it is NULL if one differs
 * from it only where either has a NULL. So a left row is looked for in an index on the columns
 * where it has values, once with each choice of them that is NULL in some build row.
 */
#pragma once

#include "query/exec/join_pairs.h"

/* The most equalities of such a test. */
enum { MARK_MAX_KEYS = 63 };

/* Sets join->marks. */
int join_marks_create(struct join *join, const struct build_keys *keys, struct job *job,
                      struct error *err) MUST_CHECK;
void join_marks_destroy(struct join_marks *marks);

/* Sets p->matched and p->unknown. It leaves in `open` only rows that are not true, and whose NULLs
 * would take too many lookups to settle. */
int join_marks_look_up(struct prober *p, uint64_t *open) MUST_CHECK;
