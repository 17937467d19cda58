#include "query/exec/join_pairs.h"

#include "store/base/sqlstate.h"
#include "store/vector/vector_kernels.h"

static int load_slot(struct prober *p, const struct pairs *pairs, uint32_t slot, struct vector *out)
{
    const struct join *join = p->join;
    struct error *err = &p->worker->err;

    if (slot < join->left_count) {
        *out = p->batch->columns[slot];
        return pairs->left ? vector_take(out, pairs->left, pairs->count, join->runtime->isa,
                                         &p->scratch, err)
                           : 0;
    }
    size_t column = slot - join->left_count;
    if (pairs->right)
        return relation_read(&join->build, column, 0, pairs->right, pairs->count, &p->scratch, out,
                             err);
    struct value value = vector_value(&join->build.columns[column], pairs->right_row);
    return vector_constant(out, join->build.columns[column].lane, &value, &p->scratch, err);
}

/* Sets in `out` the left rows of the pairs in `mask`; says whether any was set already. */
static bool note_left(const struct prober *p, const struct pairs *pairs, const uint64_t *mask,
                      uint64_t *out)
{
    uint32_t listed[BATCH_ROWS + MASK_ROWS_SLACK];
    uint64_t again = 0;

    for (size_t w = 0; !pairs->left && w < MASK_WORDS; w++) {
        again |= out[w] & mask[w];
        out[w] |= mask[w];
    }
    size_t count = pairs->left ? mask_rows(p->join->runtime->isa, mask, 0, listed) : 0;
    for (size_t i = 0; i < count; i++) {
        again |= mask_test(out, pairs->left[listed[i]]);
        mask_set(out, pairs->left[listed[i]]);
    }
    return again != 0;
}

/* A flag is written only once, so that threads do not take its cache line from each other. */
static void note_right(const struct join *join, const struct pairs *pairs)
{
    uint32_t listed[BATCH_ROWS + MASK_ROWS_SLACK];
    size_t count = pairs->right ? mask_rows(join->runtime->isa, pairs->live, 0, listed) : 1;

    for (size_t i = 0; i < count; i++) {
        uint32_t row = pairs->right ? pairs->right[listed[i]] : pairs->right_row;
        if (!join_is_matched(join, row))
            atomic_store_explicit(&join->matched[row], 1, memory_order_relaxed);
    }
}

static int note_test(struct prober *p, const struct pairs *pairs, const struct batch *batch)
{
    uint64_t truth[MASK_WORDS] = { 0 }, nulls[MASK_WORDS] = { 0 };
    struct vector result;

    TRY(program_run(p->test, batch, &result, &p->worker->err));
    TRY(vector_flatten(&result, LANE_I32, pairs->count, p->join->runtime->isa, &p->scratch,
                       &p->worker->err));
    if (result.nulls)
        mask_copy(nulls, result.nulls);
    mask_and(nulls, pairs->live);
    mask_copy(truth, pairs->live);
    mask_and_not(truth, nulls);
    /* A range of one code, from 1, is the true rows. */
    key_set_kernels_for(p->join->runtime->isa)
        ->bitmap_test(NULL, 1, (struct key_codes){ result.data, 1 }, truth);
    note_left(p, pairs, truth, p->matched);
    note_left(p, pairs, nulls, p->unknown);
    return 0;
}

int pairs_match(struct prober *p, struct pairs *pairs)
{
    const struct join *join = p->join;
    enum join_kind kind = join->plan->join.kind;
    struct error *err = &p->worker->err;
    struct batch batch = { pairs->count, pairs->live, join->left_count + join->build.column_count,
                           p->slot_vectors };

    TRY(job_check(p->worker->execution->job, err));
    arena_reset(&p->scratch);
    for (size_t i = 0; i < join->tested.count; i++)
        TRY(load_slot(p, pairs, join->tested.slots[i], &p->slot_vectors[join->tested.slots[i]]));
    if (p->condition)
        TRY(program_select(p->condition, &batch, pairs->live, err));
    if (!mask_any(pairs->live))
        return 0;

    if (p->test)
        return note_test(p, pairs, &batch);
    if (join->matched)
        note_right(join, pairs);
    if ((join_tests_left(kind) || join_pads_left(kind)) &&
        note_left(p, pairs, pairs->live, p->matched) && kind == JOIN_SINGLE)
        return error_of_class(err, STATE_CARDINALITY,
                              "more than one row returned by a subquery used as an expression");
    return 0;
}

static void compact(struct prober *p, struct pairs *pairs)
{
    enum isa isa = p->join->runtime->isa;
    uint32_t *kept = p->kept_left;

    pairs->count = mask_rows(isa, pairs->live, 0, kept);
    mask_fill(pairs->live, pairs->count);
    if (pairs->right) {
        vector_kernels_for(isa)->take(sizeof *kept, pairs->right, kept, pairs->count,
                                      p->kept_right);
        pairs->right = p->kept_right;
    }
    for (size_t i = 0; pairs->left && i < pairs->count; i++)
        kept[i] = pairs->left[kept[i]];
    pairs->left = kept;
}

static int add_nulls(struct prober *p, struct vector *vector, const uint64_t *rows)
{
    uint64_t *nulls = arena_copy(&p->scratch, rows, sizeof mask_full);
    if (!nulls)
        return error_memory(&p->worker->err);

    if (vector->nulls)
        mask_or(nulls, vector->nulls);
    vector->nulls = nulls;
    return 0;
}

static int make_mark(struct prober *p, size_t row_count, struct vector *out)
{
    int32_t *values = vector_create(out, LANE_I32, row_count, &p->scratch);
    if (!values)
        return error_memory(&p->worker->err);

    for (size_t row = 0; row < row_count; row++)
        values[row] = mask_test(p->matched, row);
    mask_and_not(p->unknown, p->matched);
    out->nulls = mask_any(p->unknown) ? p->unknown : NULL;
    out->min = 0;
    out->max = 1;
    return 0;
}

int pairs_emit(struct prober *p, struct pairs *pairs, const uint64_t *no_right)
{
    struct join *join = p->join;
    const struct plan *plan = join->plan;
    size_t count = mask_count(join->runtime->isa, pairs->live);
    bool marks = plan->join.kind == JOIN_MARK;

    if (!count || p->worker->morsel_done)
        return 0;
    arena_reset(&p->scratch);
    if (count * SPARSE_SHARE < pairs->count && !no_right && !marks && join->given.count)
        compact(p, pairs);
    for (size_t i = 0; i < join->given.count; i++) {
        struct vector *vector = &p->given_vectors[i];
        bool is_right = join->given.slots[i] >= join->left_count;
        if (is_right && pairs->right_row == NO_RIGHT_ROW)
            TRY(vector_constant(vector, type_lane(plan->columns[i].type),
                                &(struct value){ .is_null = true }, &p->scratch, &p->worker->err));
        else
            TRY(load_slot(p, pairs, join->given.slots[i], vector));
        if (is_right && no_right)
            TRY(add_nulls(p, vector, no_right));
    }
    if (marks)
        TRY(make_mark(p, pairs->count, &p->given_vectors[join->given.count]));
    return step_emit(&join->step, p->worker,
                     &(struct batch){ pairs->count, count < pairs->count ? pairs->live : NULL,
                                      plan->column_count, p->given_vectors });
}
