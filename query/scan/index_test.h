/* index_test.h: a condition on one column, as the postings that pass it. */
#pragma once

#include "query/scan/scan.h"
#include "store/index/index_cursor.h"

/* Ascending and apart, once they have been tidied. */
struct span_list {
    size_t count;
    struct span *spans;
};

struct index_test {
    size_t place;
    const struct scan_column *column;
    struct span_list *lists; /* for each of the column's runs */
    bool is_one_value;       /* so the rows of each run's postings ascend */
};

/* What a leaf of a predicate asks of an index: the values in some ranges, or NULL. */
struct index_request {
    size_t range_count;
    const struct range *ranges;
    bool is_negated; /* the other values instead, but never NULL */
    bool wants_null;
    bool is_exact; /* or else rows that fail the leaf are among those asked for */
};

/* Whether the leaf has a form that an index can answer. */
bool index_can_answer(const struct predicate *leaf);
/* For such a leaf. */
int index_request_of(const struct predicate *leaf, struct arena *arena, struct index_request *out,
                     struct error *err) MUST_CHECK;

/* Finds the runs of a scan's column, unless that is done. It may have none. */
int scan_open_index(struct scan_spec *spec, size_t place, struct arena *arena, struct error *err)
    MUST_CHECK;

/* Searches each run of an opened column. With no `request`, every row passes. */
int index_test_create(const struct scan_spec *spec, size_t place,
                      const struct index_request *request, const struct runtime *runtime,
                      struct arena *arena, struct index_test **out, struct error *err) MUST_CHECK;

/* Makes `test` the AND or the OR of itself and another on its column. It is then to be tidied. */
int index_test_merge(struct index_test *test, struct index_test *other, bool unites,
                     struct arena *arena, struct error *err) MUST_CHECK;
void index_test_tidy(struct index_test *test);

uint64_t index_test_postings(const struct index_test *test);

static inline bool run_row_is_live(const struct scan_spec *spec, const struct index_run *run,
                                   uint32_t row)
{
    const struct row_group *group = &spec->groups[run->first_group + row / CHUNK_MAX_ROWS];

    row %= CHUNK_MAX_ROWS;
    return row < group->row_count && !(group->deleted && mask_test(group->deleted, row));
}

bool run_has_deletes(const struct scan_spec *spec, const struct index_run *run);
