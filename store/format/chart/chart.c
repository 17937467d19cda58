#include "store/format/chart/chart.h"

#include <inttypes.h>
#include <stdlib.h>

#include "store/format/spell.h"
#include "store/vector/value_text.h"

/* More than a label ever shows. */
enum { LABEL_MAX_BYTES = 1024 };

struct reader {
    struct chart *chart;
    struct job *job;
    struct arena *arena;
};

static int choose_columns(struct chart *chart, struct error *err)
{
    const struct schema *schema = chart->schema;
    size_t count = 0;

    for (size_t c = 1; c < schema->column_count; c++)
        if (type_is_number(schema->columns[c].type.id) && count++ < CHART_MAX_SERIES)
            chart->series_columns[chart->series_count++] = c;
    if (!count || count > CHART_MAX_SERIES) {
        error_format(err, -EINVAL, "a chart needs 1 to %d number columns after the first, not %zu",
                     CHART_MAX_SERIES, count);
        error_hint(err, "select a label, a number or a time, and then the numbers to draw");
        return -EINVAL;
    }
    const struct column *first = &schema->columns[0];
    if (first->type.id == TYPE_BYTEA || first->type.id == TYPE_INTERVAL) {
        error_format(err, -EINVAL, "a chart's first column cannot be %s, as \"%s\" is",
                     type_name(first->type).text, first->name);
        error_hint(err, "cast it to text");
        return -EINVAL;
    }
    bool is_label = first->type.id == TYPE_TEXT || first->type.id == TYPE_BOOLEAN;
    chart->kind = is_label ? CHART_BARS : CHART_LINES;
    return 0;
}

static int check_size(const struct chart *chart, uint64_t row_count, struct error *err)
{
    bool has_bars = chart->kind == CHART_BARS;
    size_t limit = has_bars ? CHART_MAX_BARS / chart->series_count : CHART_MAX_POINTS;

    if (row_count <= limit)
        return 0;
    error_format(err, -EFBIG, "a %s chart of %zu series holds %zu rows, not %" PRIu64,
                 has_bars ? "bar" : "line", chart->series_count, limit, row_count);
    error_hint(err, "add a GROUP BY or a LIMIT");
    return -EFBIG;
}

static double read_number(const struct chart *chart, const struct batch *batch, size_t column,
                          size_t row)
{
    struct type type = chart->schema->columns[column].type;
    struct value value = vector_value(&batch->columns[column], row);

    if (value.is_null)
        return NAN;
    if (type_lane(type) == LANE_F64)
        return isfinite(value.real) ? value.real : NAN;
    if (type.id == TYPE_DATE)
        return (double)(value.integer * MICROS_PER_DAY);
    return (double)value.integer / (double)power_of_ten(type.scale);
}

static int read_label(struct reader *reader, const struct batch *batch, size_t row,
                      struct text *out, struct error *err)
{
    struct value value = vector_value(&batch->columns[0], row);

    if (value.is_null)
        return 0;
    TRY(value_format(reader->chart->schema->columns[0].type, &value, reader->arena, out, err));
    out->size = MIN(out->size, LABEL_MAX_BYTES);
    out->data = arena_copy(reader->arena, out->data, out->size);
    return out->data ? 0 : error_memory(err);
}

static void extend(struct chart_extent *extent, double number)
{
    if (isnan(number))
        return;
    extent->min = MIN(extent->min, number);
    extent->max = MAX(extent->max, number);
    extent->has_fractions |= number != floor(number);
}

static int read_batch(void *context, const struct batch *batch, struct error *err)
{
    struct reader *reader = context;
    struct chart *chart = reader->chart;

    TRY(job_check(reader->job, err));
    for (size_t row = 0; row < batch->row_count; row++) {
        struct chart_point point = { 0 };

        if (chart->kind == CHART_BARS)
            TRY(read_label(reader, batch, row, &point.label, err));
        else
            point.x = read_number(chart, batch, 0, row);
        if (isnan(point.x)) {
            chart->unplaced_count++;
            continue;
        }
        extend(&chart->x, point.x);
        for (size_t s = 0; s < chart->series_count; s++) {
            point.y[s] = read_number(chart, batch, chart->series_columns[s], row);
            extend(&chart->y, point.y[s]);
        }
        chart->points[chart->point_count++] = point;
    }
    return 0;
}

static int compare_points(const void *left, const void *right)
{
    const struct chart_point *a = left, *b = right;

    return (a->x > b->x) - (a->x < b->x);
}

static void order_points(struct chart *chart)
{
    qsort(chart->points, chart->point_count, sizeof *chart->points, compare_points);
    for (size_t i = 1; i < chart->point_count; i++)
        if (chart->points[i].x == chart->points[i - 1].x)
            chart->kind = CHART_DOTS;
}

int chart_read(struct rows *rows, const struct runtime *runtime, struct job *job,
               struct arena *arena, struct chart *out, struct error *err)
{
    const struct chart_extent empty = { INFINITY, -INFINITY };
    struct reader reader = { out, job, arena };

    *out = (struct chart){ .schema = &rows->schema, .x = empty, .y = empty };
    TRY(choose_columns(out, err));
    TRY(check_size(out, rows->row_count, err));
    if (!(out->points = ARENA_NEW(arena, struct chart_point, rows->row_count)))
        return error_memory(err);
    TRY(rows->ops->read(rows, 0, rows->batch_count, runtime, read_batch, &reader, err));
    if (out->kind == CHART_LINES)
        order_points(out);
    return 0;
}
