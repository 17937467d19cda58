/* Evaluates a program's nodes over a batch. */
#include "query/func/compare.h"
#include "query/func/compare_kernels.h"
#include "query/func/entry_memo.h"
#include "query/func/merge.h"
#include "query/func/node.h"

static const uint64_t no_rows[MASK_WORDS], first_row[MASK_WORDS] = { 1 };

static struct call call_of(struct program *program, struct node *node, const uint64_t *rows)
{
    return (struct call){ .expr = node->entry.expr,
                          .args = node->arg_vectors,
                          .rows = rows,
                          .row_count = program->batch->row_count,
                          .isa = program->isa,
                          .arena = &program->scratch,
                          .err = program->err,
                          .memory = &node->memory };
}

static const uint64_t *nulls_of(const struct result *result)
{
    return result->vector.nulls ? result->vector.nulls : no_rows;
}

static int all_null(const struct call *call, struct result *out)
{
    *out = (struct result){ 0 };
    return vector_constant(&out->vector, type_lane(call->expr->type),
                           &(struct value){ .is_null = true }, call->arena, call->err);
}

/* Gives a condition its values. */
static int need_vector(const struct call *call, struct result *result)
{
    const uint64_t *nulls = result->vector.nulls;

    if (result->vector.data)
        return 0;
    int32_t *values = call_create_vector(call, LANE_I32, result);
    if (!values)
        return -ENOMEM;
    compare_kernels_for(call->isa)->spread(result->truth, mask_words(call->row_count), values);
    result->vector.nulls = nulls;
    result->vector.min = 0;
    result->vector.max = 1;
    return 0;
}

int node_vector(struct program *program, struct node *node, const uint64_t *rows,
                struct result *out)
{
    TRY(node_evaluate(program, node, rows, out));
    struct call call = call_of(program, node, rows);
    return need_vector(&call, out);
}

/* The same, but `out->truth` is always set. */
static int node_truth(struct program *program, struct node *node, const uint64_t *rows,
                      struct result *out)
{
    static const int32_t zero;
    static const struct vector false_vector = { LANE_I32, FORM_CONSTANT, &zero };

    TRY(node_evaluate(program, node, rows, out));
    if (out->truth)
        return 0;

    struct call call = call_of(program, node, rows);
    uint64_t *truth = ARENA_NEW(call.arena, uint64_t, MASK_WORDS);
    if (!truth)
        return error_memory(call.err);
    out->truth = truth;
    out->whole = false;
    return compare_vectors(&call, COMPARE_NOT_EQUAL, out->vector, false_vector, truth);
}

int node_select(struct program *program, struct node *node, uint64_t *rows)
{
    struct result result;

    /* Unlike in a value, a NULL here is as good as false, so no later term need see it. */
    if (node->entry.expr->kind == EXPR_AND && !entry_memo_applies(program, node)) {
        for (size_t i = 0; i < node->arg_count && mask_any(rows); i++)
            TRY(node_select(program, node->args[i], rows));
        return 0;
    }
    TRY(node_truth(program, node, rows, &result));
    mask_and(rows, result.truth);
    mask_and_not(rows, nulls_of(&result));
    return 0;
}

/* Masks are shared as long as only one has any bits. */
static int add_nulls(const struct call *call, const uint64_t **nulls, const uint64_t *more)
{
    if (!*nulls || !more || *nulls == more) {
        *nulls = more ? more : *nulls;
        return 0;
    }
    uint64_t *both = arena_copy(call->arena, *nulls, sizeof no_rows);
    if (!both)
        return error_memory(call->err);
    mask_or(both, more);
    *nulls = both;
    return 0;
}

static int apply(const struct function *function, const struct call *call, struct result *out)
{
    *out = (struct result){ 0 };
    int rc = function->row ? call_each_row(call, function->row, out) : function->kernel(call, out);
    if (rc)
        call->err->position = call->expr->position;
    return rc;
}

static int apply_to_constants(const struct function *function, struct call *call,
                              struct result *out)
{
    call->rows = first_row;
    call->row_count = 1;
    TRY(apply(function, call, out));
    TRY(need_vector(call, out));

    struct value value = vector_value(&out->vector, 0);
    *out = (struct result){ .whole = true };
    return vector_constant(&out->vector, type_lane(call->expr->type), &value, call->arena,
                           call->err);
}

static int evaluate_function(struct program *program, struct node *node, const uint64_t *rows,
                             struct result *out)
{
    const struct function *function = node->function;
    bool whole = true, constant = !(function->flags & FUNCTION_VOLATILE);
    uint64_t wanted[MASK_WORDS];
    struct call call = call_of(program, node, rows);
    const uint64_t *nulls = NULL;

    for (size_t i = 0; i < node->arg_count; i++) {
        TRY(node_vector(program, node->args[i], rows, out));
        node->arg_vectors[i] = out->vector;
        whole &= out->whole;
        constant &= out->vector.form == FORM_CONSTANT;
        if (!(function->flags & FUNCTION_SEES_NULL))
            TRY(add_nulls(&call, &nulls, out->vector.nulls));
    }
    if (nulls) {
        mask_copy(wanted, rows);
        mask_and_not(wanted, nulls);
        if (!mask_any(wanted))
            return all_null(&call, out);
        call.rows = wanted;
    }

    TRY(constant ? apply_to_constants(function, &call, out) : apply(function, &call, out));
    out->whole &= whole;
    return add_nulls(&call, &out->vector.nulls, nulls);
}

/* A row is open until a term decides it: a false one for AND, a true one for OR. */
static int evaluate_logic(struct program *program, struct node *node, const struct call *call,
                          struct result *out)
{
    uint64_t flip = call->expr->kind == EXPR_AND ? UINT64_MAX : 0;
    uint64_t *open = call_create_truth(call, out), *unknown = NULL;

    if (!open)
        return -ENOMEM;
    mask_copy(open, call->rows);
    for (size_t i = 0; i < node->arg_count && mask_any(open); i++) {
        struct result term;
        TRY(node_truth(program, node->args[i], open, &term));
        const uint64_t *nulls = nulls_of(&term);
        for (size_t w = 0; w < MASK_WORDS; w++)
            open[w] &= ~(term.truth[w] ^ flip) | nulls[w];
        if (!term.vector.nulls)
            continue;
        if (!unknown && !(unknown = vector_create_nulls(&out->vector, 1, call->arena)))
            return error_memory(call->err);
        mask_or(unknown, nulls);
    }
    if (unknown)
        mask_and(unknown, open);
    for (size_t w = 0; w < MASK_WORDS; w++)
        open[w] ^= ~flip;
    return 0;
}

static int evaluate_not(struct program *program, struct node *node, const struct call *call,
                        struct result *out)
{
    struct result arg;

    TRY(node_truth(program, node->args[0], call->rows, &arg));
    uint64_t *truth = call_create_truth(call, out);
    if (!truth)
        return -ENOMEM;
    for (size_t w = 0; w < MASK_WORDS; w++)
        truth[w] = ~arg.truth[w];
    out->vector.nulls = arg.vector.nulls;
    return 0;
}

static int evaluate_is_null(struct program *program, struct node *node, const struct call *call,
                            struct result *out)
{
    TRY(node_evaluate(program, node->args[0], call->rows, out));
    *out = (struct result){ .truth = nulls_of(out), .whole = out->whole };
    return 0;
}

static int add_arm(struct program *program, struct node *node, size_t arm, const uint64_t *rows,
                   struct merge *merge)
{
    struct call call = call_of(program, node, rows);
    struct result result;

    if (!mask_any(rows))
        return 0;
    TRY(node_vector(program, node->args[MIN(2 * arm + 1, node->arg_count - 1)], rows, &result));
    if (node->labels) {
        struct value code = { .integer = arm, .is_null = result.vector.nulls };
        TRY(vector_constant(&result.vector, LANE_I32, &code, call.arena, call.err));
    }
    return merge_add(merge, &result.vector, rows, &call);
}

static int evaluate_case(struct program *program, struct node *node, const struct call *call,
                         struct result *out)
{
    uint64_t open[MASK_WORDS], taken[MASK_WORDS];
    size_t arm_count = node->arg_count / 2;
    struct merge merge = { 0 };

    mask_copy(open, call->rows);
    for (size_t arm = 0; arm < arm_count && mask_any(open); arm++) {
        mask_copy(taken, open);
        TRY(node_select(program, node->args[2 * arm], taken));
        TRY(add_arm(program, node, arm, taken, &merge));
        mask_and_not(open, taken);
    }
    TRY(add_arm(program, node, arm_count, open, &merge));

    *out = (struct result){ 0 };
    TRY(merge_finish(&merge, call, &out->vector));
    if (!node->labels)
        return 0;
    TRY(vector_flatten(&out->vector, LANE_I32, round_up(call->row_count, 64), call->isa,
                       call->arena, call->err));
    out->vector.lane = LANE_TEXT;
    out->vector.form = FORM_DICTIONARY;
    out->vector.dictionary = node->labels;
    return 0;
}

static int evaluate_coalesce(struct program *program, struct node *node, const struct call *call,
                             struct result *out)
{
    uint64_t open[MASK_WORDS], taken[MASK_WORDS];
    struct merge merge = { 0 };

    mask_copy(open, call->rows);
    for (size_t i = 0; i < node->arg_count && mask_any(open); i++) {
        TRY(node_vector(program, node->args[i], open, out));
        mask_copy(taken, open);
        if (i + 1 < node->arg_count) {
            mask_and_not(taken, nulls_of(out));
            out->vector.nulls = NULL;
        }
        if (mask_any(taken))
            TRY(merge_add(&merge, &out->vector, taken, call));
        mask_and_not(open, taken);
    }
    *out = (struct result){ 0 };
    return merge_finish(&merge, call, &out->vector);
}

static int compute(struct program *program, struct node *node, const uint64_t *rows,
                   struct result *out)
{
    struct call call = call_of(program, node, rows);

    if (entry_memo_applies(program, node))
        return entry_memo_evaluate(program, node, &call, out);
    switch (call.expr->kind) {
    case EXPR_AND:
    case EXPR_OR:
        return evaluate_logic(program, node, &call, out);
    case EXPR_NOT:
        return evaluate_not(program, node, &call, out);
    case EXPR_IS_NULL:
        return evaluate_is_null(program, node, &call, out);
    case EXPR_CASE:
        return evaluate_case(program, node, &call, out);
    case EXPR_COALESCE:
        return evaluate_coalesce(program, node, &call, out);
    default:
        return evaluate_function(program, node, rows, out);
    }
}

/* Adds to a shared node's result those of the call's rows that it lacks. */
static int extend(struct program *program, struct node *node, const struct call *call)
{
    uint64_t missing[MASK_WORDS];
    struct merge merge = { 0 };
    struct result more;

    mask_copy(missing, call->rows);
    mask_and_not(missing, node->done);
    if (!mask_any(missing))
        return 0;

    TRY(compute(program, node, missing, &more));
    TRY(need_vector(call, &more));
    TRY(need_vector(call, &node->result));
    TRY(merge_add(&merge, &node->result.vector, node->done, call));
    TRY(merge_add(&merge, &more.vector, missing, call));
    mask_or(node->done, missing);
    node->result.truth = NULL;
    return merge_finish(&merge, call, &node->result.vector);
}

static int update_shared(struct program *program, struct node *node, const struct call *call)
{
    if (node->run == program->run)
        return node->result.whole ? 0 : extend(program, node, call);

    TRY(compute(program, node, call->rows, &node->result));
    if (!(node->done = arena_copy(call->arena, call->rows, sizeof no_rows)))
        return error_memory(call->err);
    node->run = program->run;
    return 0;
}

int node_evaluate(struct program *program, struct node *node, const uint64_t *rows,
                  struct result *out)
{
    struct call call = call_of(program, node, rows);

    if (call.expr->kind == EXPR_COLUMN) {
        *out = (struct result){ .vector = program->batch->columns[node->slot], .whole = true };
        return 0;
    }
    if (call.expr->kind != EXPR_CONSTANT) {
        if (!mask_any(rows))
            return all_null(&call, out);
        if (!node->shared)
            return compute(program, node, rows, out);
        TRY(update_shared(program, node, &call));
    }
    *out = node->result;
    return 0;
}
