#include "query/func/merge.h"

#include "query/func/compare_kernels.h"

struct merge_part {
    uint64_t rows[MASK_WORDS];
    struct vector vector;
    struct merge_part *next;
};

int merge_add(struct merge *merge, const struct vector *vector, const uint64_t *rows,
              const struct call *call)
{
    struct merge_part *part = arena_alloc(call->arena, sizeof *part);
    if (!part)
        return error_memory(call->err);

    mask_copy(part->rows, rows);
    part->vector = *vector;
    part->next = merge->parts;
    merge->parts = part;
    return 0;
}

/* Moves the part's NULL rows from its own mask to the result's. */
static int take_nulls(struct merge_part *part, const struct call *call, struct vector *out)
{
    uint64_t *nulls = (uint64_t *)out->nulls;

    if (!part->vector.nulls)
        return 0;
    if (!nulls && !(nulls = vector_create_nulls(out, call->row_count, call->arena)))
        return error_memory(call->err);
    for (size_t w = 0; w < MASK_WORDS; w++)
        nulls[w] |= part->rows[w] & part->vector.nulls[w];
    mask_and_not(part->rows, part->vector.nulls);
    return 0;
}

static int copy_part(const struct merge_part *part, enum lane lane, void *values,
                     const struct call *call)
{
    struct vector from = part->vector;
    struct value constant;

    if (!mask_any(part->rows))
        return 0;
    if (from.form == FORM_CONSTANT) {
        struct value value = vector_value(&from, 0);
        vector_store(lane, &constant, 0, &value);
        from.lane = lane;
        from.data = &constant;
    } else {
        TRY(vector_flatten(&from, lane, call->row_count, call->isa, call->arena, call->err));
    }
    compare_kernels_for(call->isa)->blend(&from, part->rows, values);
    return 0;
}

int merge_finish(const struct merge *merge, const struct call *call, struct vector *out)
{
    enum lane lane = merge->parts->vector.lane;
    struct bounds bounds = BOUNDS_EMPTY;

    if (!merge->parts->next) {
        *out = merge->parts->vector;
        return 0;
    }
    if (lane_is_integer(lane)) {
        for (const struct merge_part *part = merge->parts; part; part = part->next) {
            bounds_add(&bounds, vector_bounds(&part->vector).min);
            bounds_add(&bounds, vector_bounds(&part->vector).max);
        }
        lane = lane_holding(bounds.min, bounds.max);
    }

    void *values = vector_create(out, lane, call->row_count, call->arena);
    if (!values)
        return error_memory(call->err);
    if (lane == LANE_I32)
        memset(values, 0, round_up(call->row_count, 64) * sizeof(int32_t));
    out->min = (int64_t)bounds.min;
    out->max = (int64_t)bounds.max;
    for (struct merge_part *part = merge->parts; part; part = part->next) {
        TRY(take_nulls(part, call, out));
        TRY(copy_part(part, lane, values, call));
    }
    return 0;
}
