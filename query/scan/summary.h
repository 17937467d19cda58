/* summary.h: the row groups of a scan whose share of an aggregate is known without their rows.
 *
 * The aggregate is split in two stages. The first has at most one key, and the calls listed here.
 * It is computed as usual for the groups that are scanned, and read off for the others.
 */
#pragma once

#include "query/scan/index_test.h"

enum summary_function { SUMMARY_ROWS, SUMMARY_COUNT, SUMMARY_SUM, SUMMARY_MIN, SUMMARY_MAX };

struct summary_call {
    enum summary_function function;
    size_t place; /* of its argument, or NO_PLACE */
};

/* An index answers for whole runs, and its two answers come last. */
enum group_answer {
    ANSWER_SCAN,
    ANSWER_STATISTICS,
    ANSWER_DICTIONARY,
    ANSWER_INDEX,
    ANSWER_TOTALS,
    ANSWER_COUNT
};

struct scan_summary {
    size_t key; /* its place, or NO_PLACE */
    size_t call_count;
    struct summary_call *calls;

    size_t place;                  /* of the column whose dictionaries or index answer */
    const struct index_test *test; /* the postings that count; NULL if no index is used */
    uint8_t *answers;              /* an enum group_answer for each row group */
    size_t group_counts[ANSWER_COUNT];
    uint64_t rows_to_scan;
};

/* Whether its calls take just the ends of a stretch of postings, and its length. */
bool summary_skips_postings(const struct scan_summary *summary);

/* Decides how each row group is answered, given the key and the calls. `cost` is that of scanning
 * and aggregating all the rows. */
int summary_plan(struct scan_spec *spec, struct scan_summary *summary, double cost,
                 const struct runtime *runtime, struct arena *arena, struct error *err) MUST_CHECK;

/* The column of a run's totals that has the call's results; 0 if there is none. */
size_t summary_totals_column(const struct scan_spec *spec, const struct summary_call *call,
                             const struct index_run *run);

/* The key and the result of a call, for a group that its statistics answer. */
struct value summary_group_key(const struct scan_spec *spec, const struct scan_summary *summary,
                               const struct row_group *group);
struct value summary_group_result(const struct scan_spec *spec, const struct summary_call *call,
                                  const struct row_group *group);
