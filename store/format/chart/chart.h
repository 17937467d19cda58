/* chart.h: what a picture of some rows shows. The first column gives each row its place, and every
 * number column after it is a series. */
#pragma once

#include "store/vector/rows.h"

enum { CHART_MAX_SERIES = 10, CHART_MAX_BARS = 1000, CHART_MAX_POINTS = 100000 };

enum chart_kind {
    CHART_BARS,  /* in the order of the rows */
    CHART_LINES, /* in the order of x */
    CHART_DOTS   /* likewise, when an x repeats and a line would go back and forth */
};

/* A number that is NULL or not finite is NaN here. Dates and times are microseconds. */
struct chart_point {
    struct text label; /* of a bar; `data` is NULL for NULL */
    double x;
    double y[CHART_MAX_SERIES];
};

/* `min` is above `max` if there is no number. */
struct chart_extent {
    double min, max;
    bool has_fractions;
};

struct chart {
    enum chart_kind kind;
    const struct schema *schema;
    size_t series_count;
    size_t series_columns[CHART_MAX_SERIES];
    size_t point_count;
    struct chart_point *points;
    size_t unplaced_count; /* rows that are left out, because they have no x */
    struct chart_extent x, y;
};

/* Refuses columns that make no chart with EINVAL, and too many rows with EFBIG, before it reads
 * any. The chart borrows the schema, and the rest is in `arena`. */
int chart_read(struct rows *rows, const struct runtime *runtime, struct job *job,
               struct arena *arena, struct chart *out, struct error *err) MUST_CHECK;
