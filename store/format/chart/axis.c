#include "store/format/chart/axis.h"

#include <float.h>
#include <stdio.h>

#include "store/vector/calendar.h"

/* A step is the least round one that crosses the extent in so many. */
enum { MOST_STEPS = 8 };

#define MILLISECOND (MICROS_PER_SECOND / 1000)
#define MINUTE (60 * MICROS_PER_SECOND)
#define HOUR (60 * MINUTE)
#define MEAN_MONTH (CALENDAR_CYCLE_DAYS / (400.0 * 12) * MICROS_PER_DAY)

/* The least of 1, 2 and 5 times a power of ten that is at least `least`. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));

    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static double clamp_finite(double number)
{
    return MAX(-DBL_MAX, MIN(number, DBL_MAX));
}

static void group_thousands(char *label)
{
    char *first = label + (*label == '-');

    for (size_t digits = strspn(first, "0123456789"); digits > 3;) {
        digits -= 3;
        memmove(first + digits + 1, first + digits, strlen(first + digits) + 1);
        first[digits] = ',';
    }
}

/* All labels of an axis have the digits that tell one step. Years are left ungrouped. */
static void label_number(struct tick *tick, double step, double magnitude)
{
    int step_place = (int)floor(log10(step * 1.5));

    if (magnitude >= 1e15 || step_place < -6) {
        int digits = (int)floor(log10(magnitude)) - step_place + 1;
        snprintf(tick->label, sizeof tick->label, "%.*g", MIN(digits, DBL_DIG), tick->at);
        return;
    }
    snprintf(tick->label, sizeof tick->label, "%.*f", MAX(0, -step_place), tick->at);
    if (magnitude >= 10000)
        group_thousands(tick->label);
}

struct axis axis_of_numbers(struct chart_extent extent)
{
    if (extent.min > extent.max || (extent.min == 0 && extent.max == 0))
        extent = (struct chart_extent){ 0, 1 };

    /* A step that doubles cannot tell would put all ticks in one place. */
    double magnitude = MAX(MAX(fabs(extent.min), fabs(extent.max)), DBL_MIN / DBL_EPSILON);
    double least = extent.max / MOST_STEPS - extent.min / MOST_STEPS;
    if (extent.min == extent.max)
        least = extent.has_fractions ? magnitude / MOST_STEPS : 1;
    double step = round_step(MAX(MAX(least, magnitude * 1e-13), !extent.has_fractions));

    /* Without the slack, 0.3 / 0.1 would reach for one more tick. */
    const double slack = 1e-9;
    int64_t first = (int64_t)floor(extent.min / step + slack);
    int64_t last = (int64_t)ceil(extent.max / step - slack);
    if (first >= last) {
        first--;
        last++;
    }
    struct axis axis = { clamp_finite((double)first * step), clamp_finite((double)last * step) };
    for (int64_t i = first; i <= last && axis.tick_count < AXIS_MAX_TICKS; i++) {
        struct tick tick = { (double)i * step };
        if (!isfinite(tick.at))
            continue;
        label_number(&tick, step, MAX(-axis.low, axis.high));
        axis.ticks[axis.tick_count++] = tick;
    }
    return axis;
}

/* The step for less than a month, or 0. */
static int64_t clock_step(double least)
{
    static const struct {
        int64_t unit;
        int counts[10]; /* ended by 0 */
    } steps[] = {
        { MILLISECOND, { 1, 2, 5, 10, 20, 50, 100, 200, 500 } },
        { MICROS_PER_SECOND, { 1, 2, 5, 10, 15, 30 } },
        { MINUTE, { 1, 2, 5, 10, 15, 30 } },
        { HOUR, { 1, 2, 3, 6, 12 } },
        { MICROS_PER_DAY, { 1, 2, 4, 7, 14 } },
    };

    for (size_t i = 0; i < COUNT_OF(steps); i++)
        for (const int *count = steps[i].counts; *count; count++)
            if ((double)(*count * steps[i].unit) >= least)
                return *count * steps[i].unit;
    return 0;
}

static struct civil_date date_at(double micros)
{
    return calendar_date((int32_t)floor(micros / MICROS_PER_DAY));
}

static void label_moment(struct tick *tick, int64_t at, int64_t step, bool shows_day,
                         enum type_id type)
{
    struct civil_date date = date_at((double)at);
    int64_t time = type == TYPE_TIME ? at : at - calendar_days(date) * MICROS_PER_DAY;
    bool is_daily = step >= MICROS_PER_DAY;

    if (is_daily || (shows_day && type != TYPE_TIME))
        snprintf(is_daily ? tick->label : tick->day, sizeof tick->day, "%04d-%02d-%02d", date.year,
                 date.month, date.day);
    if (is_daily)
        return;
    snprintf(tick->label, sizeof tick->label, "%02d:%02d:%06.3f", (int)(time / HOUR),
             (int)(time % HOUR / MINUTE), (double)(time % MINUTE) / MICROS_PER_SECOND);
    if (step >= MICROS_PER_SECOND)
        tick->label[step >= MINUTE ? strlen("00:00") : strlen("00:00:00")] = '\0';
}

/* Counted from a Monday, so that weeks start on one. */
static void add_clock_ticks(struct axis *axis, int64_t step, enum type_id type)
{
    const int64_t monday = 4 * MICROS_PER_DAY;
    int64_t at = monday + step * (int64_t)ceil((axis->low - (double)monday) / (double)step);

    for (; (double)at <= axis->high && axis->tick_count < AXIS_MAX_TICKS; at += step) {
        bool shows_day = !axis->tick_count || at % MICROS_PER_DAY == 0;
        struct tick *tick = &axis->ticks[axis->tick_count++];
        tick->at = (double)at;
        label_moment(tick, at, step, shows_day, type);
    }
}

static void add_month_ticks(struct axis *axis, double least)
{
    int step = least <= 3 ? (int)ceil(least) : least <= 6 ? 6 : 0;
    struct civil_date first = date_at(axis->low);

    if (!step)
        step = 12 * (int)round_step(MAX(least / 12, 1));
    for (int month = (first.year * 12 + first.month - 1) / step * step;; month += step) {
        struct civil_date date = { month / 12, month % 12 + 1, 1 };
        struct tick tick = { (double)(calendar_days(date) * MICROS_PER_DAY) };
        if (tick.at > axis->high || axis->tick_count == AXIS_MAX_TICKS)
            return;
        snprintf(tick.label, sizeof tick.label, step < 12 ? "%04d-%02d" : "%04d", date.year,
                 date.month);
        if (tick.at >= axis->low)
            axis->ticks[axis->tick_count++] = tick;
    }
}

struct axis axis_of_times(struct chart_extent extent, enum type_id type)
{
    double finest = type == TYPE_DATE ? MICROS_PER_DAY : MILLISECOND;

    if (extent.min > extent.max)
        return (struct axis){ 0, 1 };

    struct axis axis = { floor(extent.min / finest) * finest, ceil(extent.max / finest) * finest };
    if (axis.low == axis.high) {
        axis.low -= finest / 2;
        axis.high += finest / 2;
    }
    double least = MAX((axis.high - axis.low) / MOST_STEPS, finest);
    int64_t step = clock_step(least);
    if (step)
        add_clock_ticks(&axis, step, type);
    else
        add_month_ticks(&axis, least / MEAN_MONTH);
    return axis;
}
