/* sample.h: estimates a scan's selectivities by running its predicates on a few blocks. */
#pragma once

#include "query/scan/scan.h"

/* Sets the selectivity of every node of spec->predicate, among the
 * candidate rows. What cannot be evaluated gets a guess: its error is for the run. A rough sample,
 * which is to order no join, takes fewer blocks if there are many leaves. */
void sample_selectivities(struct scan_spec *spec, bool is_rough, const struct runtime *runtime);

/* The share of a few of the table's zones that may have a column's integers between two bounds. */
double sample_zones(const struct scan_spec *spec, size_t place, double min, double max);

/* The rows that pass a predicate. */
struct survivors {
    uint64_t count;
    struct row_place {
        const struct row_group *group;
        uint32_t row;
    } first, last;
};

/* These return false on an error, which is left for the run. */
bool sample_all(struct scan_spec *spec, const struct runtime *runtime, struct survivors *out);

/* The order keys of a column without NULLs in the first and the last survivor. */
bool sample_ends(struct scan_spec *spec, const struct runtime *runtime,
                 const struct survivors *survivors, size_t place, struct zone *out);
