/* index_lookup.h: the part of a scan's predicate that its indexes answer.
 *
 * It is searched for while planning, so its counts are exact and its postings ready to be read. It
 * never lacks a row that passes. An AND may leave children out; an OR needs them all.
 */
#pragma once

#include "query/scan/index_test.h"

struct index_lookup {
    struct index_test *test; /* of a leaf */
    bool unites;             /* its children, rather than intersects them */
    size_t child_count;
    struct index_lookup **children;

    size_t predicate_count;
    struct predicate **predicates; /* what it stands for; a leaf may stand for several */
    bool is_exact;                 /* each of its rows passes those */
    double postings, rows;         /* to be read, and estimated to be left */
};

/* Sets spec->lookup, which may be NULL, and marks the predicates that it answers. Unless the
 * indexes are forced, it spends no more on searching than a scan would cost. */
int index_lookup_plan(struct scan_spec *spec, const struct runtime *runtime, struct arena *arena,
                      struct error *err) MUST_CHECK;

/* The test on this column that is all of the scan's condition, or NULL. */
const struct index_test *index_lookup_sole_test(const struct scan_spec *spec, size_t place);

/* Whether a LIMIT needs only the first postings of the one value that is looked up. */
static inline bool scan_takes_first_postings(const struct scan_spec *spec)
{
    return spec->uses_lookup && spec->limit && spec->order.place == NO_PLACE &&
           spec->predicate->is_looked_up && spec->lookup->test && spec->lookup->test->is_one_value;
}
