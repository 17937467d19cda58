/* Nodes, constant folding, and the builders of logic and conditionals. */
#include "query/func/build.h"
#include "query/func/function.h"
#include "query/func/program.h"

#define BOOLEAN TYPE_OF(TYPE_BOOLEAN)

static void *checked(struct expr_builder *b, void *allocation)
{
    if (!allocation)
        error_memory(b->err);
    return allocation;
}

static bool all_built(const struct expr *const *args, size_t arg_count)
{
    for (size_t i = 0; i < arg_count; i++)
        if (!args[i])
            return false;
    return true;
}

const struct expr **build_copy(struct expr_builder *b, const struct expr *const *args,
                               size_t arg_count)
{
    if (!all_built(args, arg_count))
        return NULL;
    return checked(b, arena_copy(b->arena, args, arg_count * sizeof *args));
}

struct expr *build_node(struct expr_builder *b, enum expr_kind kind, struct type type,
                        const struct expr *const *args, size_t arg_count)
{
    const struct expr **copy = build_copy(b, args, arg_count);
    struct expr *expr = copy ? checked(b, arena_alloc(b->arena, sizeof *expr)) : NULL;

    if (expr)
        *expr = (struct expr){ .kind = kind,
                               .type = type,
                               .position = b->position,
                               .arg_count = arg_count,
                               .args = copy };
    return expr;
}

static bool copy_text(struct expr_builder *b, struct type type, struct value *value)
{
    if (type_lane(type) == LANE_TEXT && !value->is_null) {
        value->text.data = checked(b, arena_strndup(b->arena, value->text.data, value->text.size));
        return value->text.data;
    }
    return true;
}

/* Errors go to `err`, so that folding can drop them. */
static int evaluate(struct expr_builder *b, const struct expr *expr, struct value *out,
                    struct error *err)
{
    struct program *program;
    struct vector vector;

    TRY(program_create(&expr, 1, NULL, b->isa, b->arena->budget, &program, err));
    int rc = program_run(program, &(struct batch){ .row_count = 1 }, &vector, err);
    if (!rc) {
        *out = vector_value(&vector, 0);
        if (!copy_text(b, expr->type, out))
            rc = error_memory(err);
    }
    program_destroy(program);
    return rc;
}

int expr_evaluate(struct expr_builder *b, const struct expr *expr, struct value *out)
{
    if (!expr_is_constant(expr))
        return evaluate(b, expr, out, b->err);
    *out = expr->constant;
    return 0;
}

static void derive(struct expr *expr)
{
    size_t size = 1;

    expr->depth = 1;
    for (size_t i = 0; i < expr->arg_count; i++) {
        const struct expr *arg = expr->args[i];
        expr->depth = MAX(expr->depth, arg->depth + 1);
        expr->is_volatile |= arg->is_volatile;
        expr->can_fail |= arg->can_fail;
        size += arg->size;
    }
    expr->size = MIN(size, UINT32_MAX);
    expr->hash = expr_hash(expr);
}

/* Turns a node that nobody has seen yet into a constant, whose text is in the arena. */
static const struct expr *become_constant(struct expr *expr, struct value value)
{
    *expr = (struct expr){ .kind = EXPR_CONSTANT,
                           .type = expr->type,
                           .untyped = expr->untyped,
                           .position = expr->position,
                           .constant = value.is_null ? (struct value){ .is_null = true } : value };
    derive(expr);
    return expr;
}

static __attribute__((noinline)) const struct expr *fold(struct expr_builder *b, struct expr *expr)
{
    struct value value;
    struct error err;
    int rc = evaluate(b, expr, &value, &err);

    if (rc == -ENOMEM)
        return checked(b, NULL);
    return rc ? expr : become_constant(expr, value);
}

const struct expr *build_finish(struct expr_builder *b, struct expr *expr)
{
    if (!expr || !all_built(expr->args, expr->arg_count))
        return NULL;

    derive(expr);
    if (expr->depth > EXPR_MAX_DEPTH)
        return build_fail(b, "expression is nested more than %d deep", EXPR_MAX_DEPTH);
    if (expr->size > EXPR_MAX_SIZE)
        return build_fail(b, "expression has more than %d parts when written out", EXPR_MAX_SIZE);

    bool strict = expr->kind == EXPR_COMPARE ||
                  (expr->kind == EXPR_CALL && !(expr->function->flags & FUNCTION_SEES_NULL));
    bool constant = expr->kind != EXPR_COLUMN && !expr->is_volatile;
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (strict && expr_is_null_constant(expr->args[i]))
            return become_constant(expr, expr->args[i]->constant);
        constant &= expr_is_constant(expr->args[i]);
    }
    return constant ? fold(b, expr) : expr;
}

static const struct expr *constant(struct expr_builder *b, struct type type, struct value value,
                                   bool untyped)
{
    struct expr *expr = build_node(b, EXPR_CONSTANT, type, NULL, 0);

    if (!expr || !copy_text(b, type, &value))
        return NULL;
    expr->untyped = untyped;
    return become_constant(expr, value);
}

const struct expr *expr_constant(struct expr_builder *b, struct type type, struct value value)
{
    return constant(b, type, value, false);
}

const struct expr *expr_untyped(struct expr_builder *b, const char *text)
{
    struct value value = { .text = { text, text ? strlen(text) : 0 }, .is_null = !text };

    return constant(b, TYPE_OF(TYPE_TEXT), value, true);
}

const struct expr *expr_placeholder(struct expr_builder *b, enum type_id *settled)
{
    struct expr *expr = (struct expr *)expr_untyped(b, NULL);

    if (expr)
        expr->settled = settled;
    return expr;
}

const struct expr *build_null(struct expr_builder *b, struct type type)
{
    return expr_constant(b, type, (struct value){ .is_null = true });
}

const struct expr *build_integer(struct expr_builder *b, struct type type, int128 integer)
{
    return expr_constant(b, type, (struct value){ .integer = integer });
}

const struct expr *expr_column(struct expr_builder *b, column_id id, const char *name,
                               struct type type)
{
    struct expr *expr = build_node(b, EXPR_COLUMN, type, NULL, 0);
    if (!expr)
        return NULL;

    expr->column.id = id;
    expr->column.name = name;
    return build_finish(b, expr);
}

static const struct expr *condition(struct expr_builder *b, const char *construct,
                                    const struct expr *arg)
{
    if (!arg || arg->untyped || arg->type.id == TYPE_BOOLEAN)
        return expr_cast(b, arg, BOOLEAN, CAST_IMPLICIT);
    return build_fail(b, "argument of %s must be type boolean, not type %s", construct,
                      type_name(arg->type).text);
}

static bool is_boolean(const struct expr *expr, bool truth)
{
    return expr_is_constant(expr) && !expr->constant.is_null && expr->constant.integer == truth;
}

const struct expr *expr_logic(struct expr_builder *b, enum expr_kind kind,
                              const struct expr *const *args, size_t arg_count)
{
    const struct expr **terms = build_copy(b, args, arg_count), *deciding = NULL;
    bool neutral = kind == EXPR_AND;
    size_t room = 0, count = 0;

    if (!terms)
        return NULL;
    for (size_t i = 0; i < arg_count; i++) {
        if (!(terms[i] = condition(b, kind == EXPR_AND ? "AND" : "OR", terms[i])))
            return NULL;
        if (is_boolean(terms[i], !neutral))
            deciding = terms[i];
        room += terms[i]->kind == kind ? terms[i]->arg_count : 1;
    }
    if (deciding || arg_count == 1)
        return deciding ? deciding : terms[0];

    const struct expr **merged = checked(b, arena_alloc(b->arena, room * sizeof *merged));
    struct expr *expr = merged ? build_node(b, kind, BOOLEAN, NULL, 0) : NULL;
    if (!expr)
        return NULL;
    for (size_t i = 0; i < arg_count; i++) {
        if (terms[i]->kind == kind) {
            memcpy(merged + count, terms[i]->args, terms[i]->arg_count * sizeof *merged);
            count += terms[i]->arg_count;
        } else if (!is_boolean(terms[i], neutral)) {
            merged[count++] = terms[i];
        }
    }
    if (count < 2)
        return count ? merged[0] : terms[0];
    expr->args = merged;
    expr->arg_count = count;
    return build_finish(b, expr);
}

/* NOT (a AND b) is NOT a OR NOT b in three-valued logic too, and every type is totally ordered. */
const struct expr *expr_not(struct expr_builder *b, const struct expr *arg)
{
    static const enum comparison opposite[] = {
        [COMPARE_EQUAL] = COMPARE_NOT_EQUAL,    [COMPARE_NOT_EQUAL] = COMPARE_EQUAL,
        [COMPARE_LESS] = COMPARE_GREATER_EQUAL, [COMPARE_GREATER_EQUAL] = COMPARE_LESS,
        [COMPARE_GREATER] = COMPARE_LESS_EQUAL, [COMPARE_LESS_EQUAL] = COMPARE_GREATER,
    };

    if (!(arg = condition(b, "NOT", arg)))
        return NULL;
    if (arg->kind == EXPR_NOT)
        return arg->args[0];
    if (arg->kind == EXPR_COMPARE)
        return expr_compare(b, opposite[arg->comparison], arg->args[0], arg->args[1]);
    if (arg->kind != EXPR_AND && arg->kind != EXPR_OR)
        return build_finish(b, build_node(b, EXPR_NOT, BOOLEAN, &arg, 1));

    const struct expr **terms = build_copy(b, arg->args, arg->arg_count);
    if (!terms)
        return NULL;
    for (size_t i = 0; i < arg->arg_count; i++)
        if (!(terms[i] = expr_not(b, terms[i])))
            return NULL;
    return expr_logic(b, arg->kind == EXPR_AND ? EXPR_OR : EXPR_AND, terms, arg->arg_count);
}

const struct expr *expr_is_null(struct expr_builder *b, const struct expr *arg)
{
    return build_finish(b, build_node(b, EXPR_IS_NULL, BOOLEAN, &arg, 1));
}

const struct expr *expr_case(struct expr_builder *b, const struct expr *const *args,
                             size_t arg_count)
{
    assert(arg_count % 2 == 1);
    size_t arm_count = arg_count / 2, arm, count = 0;
    struct expr *expr = build_node(b, EXPR_CASE, BOOLEAN, args, arg_count);
    const struct expr **results = expr ? build_copy(b, args, arm_count + 1) : NULL;
    if (!results)
        return NULL;

    const struct expr **kept = build_args(expr);
    for (arm = 0; arm < arm_count; arm++) {
        if (!(kept[2 * arm] = condition(b, "CASE/WHEN", args[2 * arm])))
            return NULL;
        results[arm] = args[2 * arm + 1];
    }
    results[arm_count] = args[arg_count - 1];
    if (expr_unify(b, "CASE", results, arm_count + 1))
        return NULL;

    /* An arm that is never taken goes, and one that always is becomes the ELSE. */
    for (arm = 0; arm < arm_count && !is_boolean(kept[2 * arm], true); arm++) {
        if (expr_is_constant(kept[2 * arm]))
            continue;
        kept[count++] = kept[2 * arm];
        kept[count++] = results[arm];
    }
    if (count == 0)
        return results[arm];
    kept[count++] = results[arm];
    expr->arg_count = count;
    expr->type = results[0]->type;
    return build_finish(b, expr);
}

const struct expr *expr_coalesce(struct expr_builder *b, const struct expr *const *args,
                                 size_t arg_count)
{
    struct expr *expr = build_node(b, EXPR_COALESCE, BOOLEAN, args, arg_count);
    if (!expr || expr_unify(b, "COALESCE", build_args(expr), arg_count))
        return NULL;

    const struct expr **kept = build_args(expr);
    size_t count = 0;
    for (size_t i = 0; i < arg_count && !(count && expr_is_constant(kept[count - 1])); i++)
        if (!expr_is_null_constant(kept[i]))
            kept[count++] = kept[i];
    if (count < 2)
        return kept[0];
    expr->arg_count = count;
    expr->type = kept[0]->type;
    return build_finish(b, expr);
}
