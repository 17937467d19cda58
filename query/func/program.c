#include "query/func/program.h"

#include "query/func/cast.h"
#include "query/func/compare.h"
#include "query/func/entry_memo.h"
#include "query/func/in_list.h"
#include "query/func/node.h"

struct compiler {
    struct program *program;
    struct arena *arena;
    const uint32_t *slots;
    struct expr_map nodes;
    struct error *err;
};

static const struct function *function_of(const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_CALL:
        return expr->function;
    case EXPR_CAST:
        return cast_function(expr);
    case EXPR_COMPARE:
        return &compare_function;
    case EXPR_IN:
        return &in_list_function;
    default:
        return NULL;
    }
}

/* Entry i is the result of arm i, so that what groups by such a CASE works on codes. */
static int make_labels(struct compiler *c, const struct expr *expr, struct dictionary **out)
{
    size_t count = expr->arg_count / 2 + 1;
    struct text *entries = ARENA_NEW(c->arena, struct text, count);
    struct dictionary *labels = ARENA_NEW(c->arena, struct dictionary, 1);
    if (!entries || !labels)
        return error_memory(c->err);

    for (size_t arm = 0; arm < count; arm++) {
        const struct expr *result = expr->args[MIN(2 * arm + 1, expr->arg_count - 1)];
        if (result->kind != EXPR_CONSTANT)
            return 0;
        entries[arm] = result->constant.is_null ? text_empty : result->constant.text;
    }
    *labels = (struct dictionary){ dictionary_new_id(), count, entries };
    *out = labels;
    return 0;
}

static int compile(struct compiler *c, const struct expr *expr, struct node **out);

static int compile_args(struct compiler *c, const struct expr *expr, struct node *node)
{
    node->function = function_of(expr);
    node->memory = (struct call_memory){ .arena = c->arena, .next = c->program->memories };
    c->program->memories = &node->memory;
    node->arg_count = expr->kind == EXPR_IN ? 1 : expr->arg_count;
    node->args = arena_alloc(c->arena, node->arg_count * sizeof *node->args);
    node->arg_vectors =
        arena_alloc(c->arena, node->function ? node->arg_count * sizeof(struct vector) : 0);
    if (!node->args || !node->arg_vectors)
        return error_memory(c->err);

    for (size_t i = 0; i < node->arg_count; i++) {
        TRY(compile(c, expr->args[i], &node->args[i]));
        const struct node *arg = node->args[i];
        node->by_row |= arg->by_row;
        node->many_columns |=
            arg->many_columns || (node->column && arg->column && node->column != arg->column);
        node->column = node->many_columns ? NULL : arg->column ? arg->column : node->column;
    }
    node->by_row |= node->function && (node->function->row ||
                                       (node->function->by_row && node->function->by_row(expr)));
    if (expr->kind == EXPR_CASE && type_lane(expr->type) == LANE_TEXT)
        return make_labels(c, expr, &node->labels);
    return 0;
}

static int compile(struct compiler *c, const struct expr *expr, struct node **out)
{
    while (expr->kind == EXPR_CAST && cast_is_free(expr))
        expr = expr->args[0];

    struct expr_entry *entry = expr_map_find(&c->nodes, expr);
    if (entry) {
        *out = CONTAINER_OF(entry, struct node, entry);
        (*out)->shared = true;
        return 0;
    }

    struct node *node = *out = ARENA_NEW(c->arena, struct node, 1);
    if (!node)
        return error_memory(c->err);
    expr_map_add(&c->nodes, &node->entry, expr);
    if (expr->kind == EXPR_CONSTANT) {
        node->result.whole = true;
        return vector_constant(&node->result.vector, type_lane(expr->type), &expr->constant,
                               c->arena, c->err);
    }
    if (expr->kind != EXPR_COLUMN)
        return compile_args(c, expr, node);
    node->slot = c->slots ? c->slots[expr->column.id] : 0;
    node->column = node;
    return 0;
}

static int compile_roots(struct program *program, const struct expr *const *exprs,
                         const uint32_t *slots, struct error *err)
{
    struct compiler c = {
        .program = program, .arena = &program->arena, .slots = slots, .err = err
    };
    size_t size = 0;

    for (size_t i = 0; i < program->root_count; i++)
        size += exprs[i]->kind == EXPR_IN ? exprs[i]->args[0]->size + 1 : exprs[i]->size;
    TRY(expr_map_init(&c.nodes, size, true, c.arena, err));
    if (!(program->roots = ARENA_NEW(c.arena, struct node *, program->root_count)))
        return error_memory(err);
    for (size_t i = 0; i < program->root_count; i++)
        TRY(compile(&c, exprs[i], &program->roots[i]));
    return 0;
}

int program_create(const struct expr *const *exprs, size_t expr_count, const uint32_t *slots,
                   enum isa isa, struct budget *budget, struct program **out, struct error *err)
{
    struct arena arena;

    arena_init(&arena, budget);
    struct program *program = arena_alloc(&arena, sizeof *program);
    if (!program)
        return error_memory(err);
    *program = (struct program){ .arena = arena, .isa = isa, .root_count = expr_count };
    arena_init(&program->scratch, budget);

    int rc = compile_roots(program, exprs, slots, err);
    if (rc)
        program_destroy(program);
    else
        *out = program;
    return rc;
}

void program_destroy(struct program *program)
{
    if (!program)
        return;

    struct arena arena = program->arena;
    for (struct call_memory *memory = program->memories; memory; memory = memory->next)
        if (memory->release)
            memory->release(memory->state);
    entry_memo_fini_all(program->memos);
    arena_fini(&program->scratch);
    arena_fini(&arena);
}

static void begin_run(struct program *program, const struct batch *batch, struct error *err)
{
    arena_reset(&program->scratch);
    program->run++;
    program->batch = batch;
    program->err = err;
}

int program_run(struct program *program, const struct batch *batch, struct vector *out,
                struct error *err)
{
    uint64_t live[MASK_WORDS];

    begin_run(program, batch, err);
    batch_live(batch, live);
    for (size_t i = 0; i < program->root_count; i++) {
        struct result result;
        TRY(node_vector(program, program->roots[i], live, &result));
        out[i] = result.vector;
    }
    return 0;
}

int program_select(struct program *program, const struct batch *batch, uint64_t *mask,
                   struct error *err)
{
    assert(program->root_count == 1);
    begin_run(program, batch, err);
    if (mask != batch->live)
        batch_live(batch, mask);
    return node_select(program, program->roots[0], mask);
}
