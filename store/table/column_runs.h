/* column_runs.h: how often a column of integers repeats the row before, judged by one block. */
#pragma once

#include "store/table/row_group.h"

struct column_runs {
    double change_share; /* of the rows, those that differ from the row before */
    double run_share;    /* its runs over its rows, if the block is stored as runs; else 0 */
};

int column_sample_runs(const struct row_group *group, size_t column, enum isa isa,
                       struct budget *budget, struct column_runs *out, struct error *err)
    MUST_CHECK;
