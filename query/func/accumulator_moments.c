/* The accumulators of variance and correlation. One row at a time is Welford's method; a batch or
 * another state is taken in by the formulas of Chan, Golub and LeVeque. */
#include "query/func/accumulator.h"
#include "query/func/accumulator_kernels.h"

/* Returns how far the other's mean was from this one's, weighted for the squares. */
static ALWAYS_INLINE double combine(struct moments *to, struct moments from)
{
    double count = to->count + from.count, distance = from.mean - to->mean;
    double share = from.count / count, weighted = distance * share * to->count;

    to->squares += from.squares + (to->count ? distance * weighted : 0);
    to->mean += distance * share;
    to->count = count;
    to->saw_infinite |= from.saw_infinite;
    return weighted;
}

static ALWAYS_INLINE void combine_pairs(struct comoments *to, struct comoments from)
{
    double y_distance = from.y.mean - to->y.mean;

    to->products += from.products + y_distance * combine(&to->x, from.x);
    combine(&to->y, from.y);
}

/* `share` is one over the new count. Returns how far the value was from the old mean. */
static ALWAYS_INLINE double add_value(struct moments *to, double value, double share)
{
    double distance = value - to->mean;

    to->count++;
    to->mean += distance * share;
    to->squares += distance * (value - to->mean);
    if (!isfinite(value))
        to->saw_infinite = true;
    return distance;
}

/* The mean is taken from the first value, so that equal values have no variance at all. */
static struct moments of_batch(const double *values, const uint64_t *mask, size_t count,
                               enum isa isa)
{
    const struct accumulator_kernels *kernels = accumulator_kernels_for(isa);
    double first = values[mask_next(mask, 0)];
    struct moments out = { (double)count,
                           first + kernels->sum_f64(values, first, mask) / (double)count };

    out.squares = kernels->sum_products(values, out.mean, values, out.mean, mask);
    if (!isfinite(out.squares))
        MASK_FOR_EACH (row, mask)
            out.saw_infinite |= !isfinite(values[row]);
    return out;
}

static int moments_scatter(char *const *groups, size_t offset, const struct vector *values,
                           const uint32_t *rows, size_t count, const struct accumulation *a)
{
    const double *x = values->data;

    (void)a;
    for (size_t i = 0; i < count; i++) {
        struct moments *to = (struct moments *)(groups[rows[i]] + offset);
        add_value(to, x[rows[i]], 1 / (to->count + 1));
    }
    return 0;
}

static int moments_merge(void *state, const void *other, enum lane lane,
                         const struct accumulation *a)
{
    const struct moments *from = other;

    (void)lane, (void)a;
    if (from->count)
        combine(state, *from);
    return 0;
}

static int moments_add(void *state, const struct vector *values, const uint64_t *mask, size_t count,
                       const struct accumulation *a)
{
    combine(state, of_batch(values->data, mask, count, a->isa));
    return 0;
}

const struct accumulator moments_accumulator = { sizeof(struct moments), 1, moments_scatter,
                                                 moments_merge, moments_add };

static int comoments_scatter(char *const *groups, size_t offset, const struct vector *values,
                             const uint32_t *rows, size_t count, const struct accumulation *a)
{
    const double *ys = values[0].data, *xs = values[1].data;

    (void)a;
    for (size_t i = 0; i < count; i++) {
        struct comoments *to = (struct comoments *)(groups[rows[i]] + offset);
        double y = ys[rows[i]], x = xs[rows[i]], share = 1 / (to->x.count + 1);
        double y_distance = add_value(&to->y, y, share);
        add_value(&to->x, x, share);
        to->products += y_distance * (x - to->x.mean);
    }
    return 0;
}

static int comoments_merge(void *state, const void *other, enum lane lane,
                           const struct accumulation *a)
{
    const struct comoments *from = other;

    (void)lane, (void)a;
    if (from->x.count)
        combine_pairs(state, *from);
    return 0;
}

static int comoments_add(void *state, const struct vector *values, const uint64_t *mask,
                         size_t count, const struct accumulation *a)
{
    const double *y = values[0].data, *x = values[1].data;
    struct comoments batch = { of_batch(y, mask, count, a->isa), of_batch(x, mask, count, a->isa) };

    batch.products =
        accumulator_kernels_for(a->isa)->sum_products(y, batch.y.mean, x, batch.x.mean, mask);
    combine_pairs(state, batch);
    return 0;
}

const struct accumulator comoments_accumulator = { sizeof(struct comoments), 2, comoments_scatter,
                                                   comoments_merge, comoments_add };
