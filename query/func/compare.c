#include "query/func/compare.h"

#include "query/func/build.h"
#include "query/func/compare_kernels.h"
#include "query/func/merge.h"

/* Most texts differ in their first bytes, which are compared without a call. */
static ALWAYS_INLINE bool test_text(bool less, struct text a, struct text b)
{
    if (!less && a.size != b.size)
        return false;

    uint64_t a_prefix = text_prefix(a), b_prefix = text_prefix(b);
    if (a_prefix != b_prefix)
        return less && a_prefix < b_prefix;
    return less ? text_compare(a, b) < 0 : a.size <= sizeof a_prefix || text_equal(a, b);
}

static ALWAYS_INLINE bool test_row(enum lane lane, bool less, const struct vector *a,
                                   const struct vector *b, size_t row)
{
    if (lane == LANE_TEXT)
        return test_text(less, vector_text(a, row), vector_text(b, row));
    if (lane_is_integer(lane)) {
        int128 x = lane_load(a->lane, a->data, a->form == FORM_FLAT ? row : 0);
        int128 y = lane_load(b->lane, b->data, b->form == FORM_FLAT ? row : 0);
        return less ? x < y : x == y;
    }
    if (lane == LANE_INTERVAL) {
        int128 x =
            interval_length(((const struct interval *)a->data)[a->form == FORM_FLAT ? row : 0]);
        int128 y =
            interval_length(((const struct interval *)b->data)[b->form == FORM_FLAT ? row : 0]);
        return less ? x < y : x == y;
    }
    struct value x = vector_value(a, row), y = vector_value(b, row);
    int order = value_compare(a->lane, &x, &y);
    return less ? order < 0 : order == 0;
}

static ALWAYS_INLINE void compare_rows(const struct call *call, enum lane lane, bool less,
                                       struct vector a, struct vector b, uint64_t *truth)
{
    for (size_t w = 0; w < MASK_WORDS; w++) {
        uint64_t bits = 0;
        for (uint64_t rest = call->rows[w]; rest; rest &= rest - 1) {
            int bit = __builtin_ctzll(rest);
            bits |= (uint64_t)test_row(lane, less, &a, &b, 64 * w + bit) << bit;
        }
        truth[w] = bits;
    }
}

/* Brings `vector` to `lane`, which holds its values. A constant is kept in `storage`. */
static int change_lane(const struct call *call, struct vector *vector, enum lane lane,
                       int64_t *storage)
{
    if (vector->form == FORM_FLAT)
        return vector_flatten(vector, lane, call->row_count, call->isa, call->arena, call->err);

    int64_t wide = (int64_t)lane_load(vector->lane, vector->data, 0);
    memcpy(storage, &wide, sizeof wide); /* little-endian: the narrow value is there too */
    vector->data = storage;
    vector->lane = lane;
    return 0;
}

/* a < b, or else a = b. */
static int compare_basic(const struct call *call, bool less, struct vector a, struct vector b,
                         uint64_t *truth)
{
    int64_t constant;

    if (a.lane < LANE_I128 && b.lane < LANE_I128) {
        bool always = less && a.max < b.min;
        if (always || a.max < b.min || a.min > b.max || (less && a.min == b.max)) {
            memset(truth, always ? 0xff : 0, MASK_WORDS * sizeof *truth);
            return 0;
        }
        /* The bounds overlap, so a constant fits the other side's lane. */
        enum lane lane = a.form == FORM_CONSTANT   ? b.lane
                         : b.form == FORM_CONSTANT ? a.lane
                                                   : MAX(a.lane, b.lane);
        if (a.lane != b.lane)
            TRY(change_lane(call, a.lane == lane ? &b : &a, lane, &constant));
    }
    if (a.lane == b.lane && lane_size(a.lane) <= 8 && (a.form == FORM_FLAT || b.form == FORM_FLAT))
        compare_kernels_for(call->isa)->compare(less, &a, &b, call->rows, truth);
    else if (a.lane == LANE_INTERVAL)
        compare_rows(call, LANE_INTERVAL, less, a, b, truth);
    else
        compare_rows(call, a.lane, less, a, b, truth);
    return 0;
}

/* A constant that is not the program's own may have loose bounds. */
static struct vector with_exact_bounds(struct vector vector)
{
    if (vector.form == FORM_CONSTANT && vector.lane < LANE_I128)
        vector.min = vector.max = (int64_t)lane_load(vector.lane, vector.data, 0);
    return vector;
}

int compare_vectors(const struct call *call, enum comparison comparison, struct vector a,
                    struct vector b, uint64_t *truth)
{
    bool swap = comparison == COMPARE_GREATER || comparison == COMPARE_LESS_EQUAL;
    bool negate = comparison == COMPARE_NOT_EQUAL || comparison == COMPARE_LESS_EQUAL ||
                  comparison == COMPARE_GREATER_EQUAL;

    TRY(compare_basic(call, comparison > COMPARE_NOT_EQUAL, with_exact_bounds(swap ? b : a),
                      with_exact_bounds(swap ? a : b), truth));
    for (size_t w = 0; negate && w < MASK_WORDS; w++)
        truth[w] = ~truth[w];
    return 0;
}

static int compare_kernel(const struct call *call, struct result *out)
{
    uint64_t *truth = call_create_truth(call, out);

    if (!truth)
        return -ENOMEM;
    return compare_vectors(call, call->expr->comparison, call->args[0], call->args[1], truth);
}

const struct function compare_function = { .kernel = compare_kernel };

/* Replaces the rows of `best` that are NULL or that `other` beats. */
static int keep_extreme(const struct call *call, const struct vector *other, struct vector *best)
{
    uint64_t both[MASK_WORDS], wins[MASK_WORDS];
    struct call compared = *call;
    struct merge merge = { 0 };

    for (size_t w = 0; w < MASK_WORDS; w++)
        both[w] = call->rows[w] & ~(best->nulls ? best->nulls[w] : 0) &
                  ~(other->nulls ? other->nulls[w] : 0);
    compared.rows = both;
    TRY(compare_vectors(&compared, call->expr->function->variant, *other, *best, wins));
    mask_and(wins, both);
    if (best->nulls)
        mask_or(wins, best->nulls);
    mask_and(wins, call->rows);
    TRY(merge_add(&merge, other, wins, call));

    mask_copy(both, call->rows);
    mask_and_not(both, wins);
    TRY(merge_add(&merge, best, both, call));
    return merge_finish(&merge, call, best);
}

static int extreme(const struct call *call, struct result *out)
{
    out->vector = call->args[0];
    for (size_t i = 1; i < call->expr->arg_count; i++)
        TRY(keep_extreme(call, &call->args[i], &out->vector));
    return 0;
}

static bool resolve_extreme(struct expr_builder *b, struct expr *call)
{
    if (expr_unify(b, call->function->name, build_args(call), call->arg_count))
        return false;
    call->type = call->args[0]->type;
    return true;
}

#define EXTREME(comparison)                                                                        \
    .kernel = extreme, .resolve = resolve_extreme, .variant = (comparison),                        \
    .flags = FUNCTION_VARIADIC | FUNCTION_SEES_NULL | FUNCTION_NEVER_FAILS

/* clang-format off */
const struct function extreme_functions[] = {
    { "greatest", { PARAM_ANY }, RESULT_FIRST, "The greatest argument that is not NULL.",
      "greatest(1, 2.5, null)", "2.5", EXTREME(COMPARE_GREATER) },
    { "least", { PARAM_ANY }, RESULT_FIRST, "The least argument that is not NULL.",
      "least('b', 'a', null)", "a", EXTREME(COMPARE_LESS) },
    { 0 },
};
/* clang-format on */
