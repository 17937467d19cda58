#include "query/plan/edit.h"

void *edit_alloc(struct optimizer *o, size_t size)
{
    void *data = arena_zalloc(o->exprs.arena, size);

    if (!data)
        error_memory(o->exprs.err);
    return data;
}

void *edit_concat(struct optimizer *o, const void *first, size_t first_count, const void *second,
                  size_t second_count, size_t element_size)
{
    char *both = edit_alloc(o, (first_count + second_count) * element_size);

    if (both && first_count)
        memcpy(both, first, first_count * element_size);
    if (both && second_count)
        memcpy(both + first_count * element_size, second, second_count * element_size);
    return both;
}

struct id_set *id_set_of(struct optimizer *o, const struct plan_column *columns, size_t count)
{
    struct id_set *set = edit_alloc(o, sizeof *set + mask_words(o->id_count) * sizeof *set->bits);
    if (!set)
        return NULL;

    set->id_count = o->id_count;
    for (size_t i = 0; i < count; i++)
        mask_set(set->bits, columns[i].id);
    return set;
}

static bool reads_one(const struct expr *expr, const struct id_set *set, bool inside)
{
    if (expr->kind == EXPR_COLUMN)
        return id_set_has(set, expr->column.id) == inside;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (reads_one(expr->args[i], set, inside))
            return true;
    return false;
}

bool expr_reads_any(const struct expr *expr, const struct id_set *set)
{
    return expr && reads_one(expr, set, true);
}

bool expr_reads_only(const struct expr *expr, const struct id_set *set)
{
    return !expr || !reads_one(expr, set, false);
}

static int stop_at_reader(void *set, const struct expr **expr)
{
    return expr_reads_any(*expr, set);
}

bool operator_reads_any(struct plan *plan, const struct id_set *set)
{
    return plan_visit_exprs(plan, stop_at_reader, (void *)set) != 0;
}

static int stop_at_outsider(void *set, const struct expr **expr)
{
    return !expr_reads_only(*expr, set);
}

bool operator_reads_only(struct plan *plan, const struct id_set *set)
{
    return plan_visit_exprs(plan, stop_at_outsider, (void *)set) == 0;
}

bool tree_reads_any(struct plan *plan, const struct id_set *set)
{
    return plan_visit_tree(plan, stop_at_reader, (void *)set) != 0;
}

int substitution_init(struct substitution *s, struct optimizer *o)
{
    *s = (struct substitution){ o, o->id_count, EDIT_NEW(o, const struct expr *, o->id_count) };
    return s->by_id ? 0 : edit_failure(o);
}

int substitution_rename(struct substitution *s, const struct plan_column *from, column_id id)
{
    s->by_id[from->id] = expr_column(&s->o->exprs, id, from->name, from->type);
    return s->by_id[from->id] ? 0 : edit_failure(s->o);
}

static int replace_column(void *context, const struct expr *expr, const struct expr **with)
{
    const struct substitution *s = context;

    if (expr->kind == EXPR_COLUMN && expr->column.id < s->id_count && s->by_id[expr->column.id])
        *with = s->by_id[expr->column.id];
    return 0;
}

const struct expr *substitute(struct substitution *s, const struct expr *expr)
{
    if (expr && expr->kind == EXPR_CONSTANT)
        return expr;
    return expr_rewrite(&s->o->exprs, expr, replace_column, s);
}

static int substitute_in_place(void *context, const struct expr **expr)
{
    struct substitution *s = context;
    const struct expr *changed = substitute(s, *expr);

    if (!changed)
        return edit_failure(s->o);
    *expr = changed;
    return 0;
}

int substitute_operator(struct substitution *s, struct plan *plan)
{
    return plan_visit_exprs(plan, substitute_in_place, s);
}

int substitute_tree(struct substitution *s, struct plan *plan)
{
    return plan_visit_tree(plan, substitute_in_place, s);
}

static void follow_alias(void *context, column_id *id)
{
    const struct substitution *aliases = context;

    if (aliases->by_id[*id])
        *id = aliases->by_id[*id]->column.id;
}

void substitute_ids(struct substitution *s, struct plan *plan)
{
    plan_visit_ids(plan, follow_alias, s);
}

const struct expr *edit_column(struct optimizer *o, const struct plan_column *column)
{
    return expr_column(&o->exprs, column->id, column->name, column->type);
}

const struct expr *edit_integer(struct optimizer *o, enum type_id type, int128 number)
{
    return expr_constant(&o->exprs, TYPE_OF(type), (struct value){ .integer = number });
}

struct plan_column *edit_renumber(struct optimizer *o, const struct plan_column *columns,
                                  size_t count)
{
    struct plan_column *copy = edit_concat(o, columns, count, NULL, 0, sizeof *copy);

    for (size_t i = 0; copy && i < count; i++)
        copy[i].id = o->id_count++;
    return copy;
}

struct plan *edit_operator(struct optimizer *o, enum plan_kind kind, struct plan *input)
{
    bool is_leaf = kind == PLAN_VALUES || kind == PLAN_SHARED;
    struct plan *plan = input || is_leaf ? EDIT_NEW(o, struct plan, 1) : NULL;
    if (!plan)
        return NULL;

    plan->kind = kind;
    plan->input = input;
    if (input) {
        plan->column_count = input->column_count;
        plan->columns = input->columns;
    }
    return plan;
}

struct plan *edit_filter(struct optimizer *o, struct plan *input, const struct conjuncts *list)
{
    if (!list->count)
        return input;

    struct plan *filter = edit_operator(o, PLAN_FILTER, input);
    return filter && !conjuncts_join(&o->exprs, list, &filter->filter.condition) ? filter : NULL;
}

struct plan *edit_join(struct optimizer *o, enum join_kind kind, struct plan *left,
                       struct plan *right, const struct conjuncts *list)
{
    struct plan *join = right ? edit_operator(o, PLAN_JOIN, left) : NULL;
    if (!join)
        return NULL;

    join->right = right;
    join->join.kind = kind;
    if (list && conjuncts_join(&o->exprs, list, &join->join.condition))
        return NULL;
    return edit_refresh(o, join) ? NULL : join;
}

struct plan *edit_project(struct optimizer *o, struct plan *input,
                          const struct plan_column *columns, size_t count)
{
    struct plan *project = edit_operator(o, PLAN_PROJECT, input);
    if (!project)
        return NULL;

    project->column_count = 0;
    return edit_hand_on(o, project, columns, count) ? NULL : project;
}

struct plan *edit_rename(struct optimizer *o, struct plan *input, const column_id *sources,
                         const struct plan *like)
{
    struct plan *project = edit_project(o, input, like->columns, like->column_count);

    for (size_t i = 0; project && i < like->column_count; i++) {
        struct plan_column source = like->columns[i];
        source.id = sources[i];
        if (!(project->project.exprs[i] = edit_column(o, &source)))
            return NULL;
    }
    return project;
}

struct plan *edit_reader(struct optimizer *o, struct shared_plan *target,
                         const struct plan_column *sources, struct plan_column *columns,
                         size_t count)
{
    struct plan *reader = columns ? edit_operator(o, PLAN_SHARED, NULL) : NULL;
    if (!reader || !(reader->shared.sources = EDIT_NEW(o, column_id, count)))
        return NULL;

    reader->column_count = count;
    reader->columns = columns;
    reader->shared.target = target;
    for (size_t i = 0; i < count; i++)
        reader->shared.sources[i] = sources[i].id;
    return reader;
}

int edit_hand_on(struct optimizer *o, struct plan *project, const struct plan_column *columns,
                 size_t count)
{
    size_t had = project->column_count;
    const struct id_set *given = id_set_given_by(o, project);
    struct plan_column *all = edit_concat(o, project->columns, had, columns, count, sizeof *all);
    const struct expr **exprs = EDIT_NEW(o, const struct expr *, had + count);
    if (!given || !all || !exprs)
        return edit_failure(o);

    for (size_t i = 0; i < had; i++)
        exprs[i] = project->project.exprs[i];
    project->columns = all;
    project->project.exprs = exprs;
    for (size_t i = 0; i < count; i++) {
        if (id_set_has(given, columns[i].id))
            continue;
        all[project->column_count] = columns[i];
        if (!(exprs[project->column_count++] = edit_column(o, &columns[i])))
            return edit_failure(o);
    }
    return 0;
}

const struct expr *edit_add_call(struct optimizer *o, struct plan *plan,
                                 const struct aggregate_call *call)
{
    size_t count = plan->aggregate.call_count, place = plan->aggregate.key_count + count;

    for (size_t i = 0; i < count; i++)
        if (aggregate_call_equal(&plan->aggregate.calls[i], call))
            return edit_column(o, &plan->columns[plan->aggregate.key_count + i]);

    struct plan_column result = { o->id_count++, call->type, call->function->name };
    struct plan_column *columns =
        edit_concat(o, plan->columns, plan->column_count, &result, 1, sizeof result);
    plan->aggregate.calls = edit_concat(o, plan->aggregate.calls, count, call, 1, sizeof *call);
    if (!columns || !plan->aggregate.calls)
        return NULL;
    columns[plan->column_count++] = columns[place]; /* a grouping set's number stays last */
    columns[place] = result;
    plan->columns = columns;
    plan->aggregate.call_count++;
    return edit_column(o, &result);
}

int edit_refresh(struct optimizer *o, struct plan *plan)
{
    size_t more = 0; /* columns after the input's; but for a join's right side, its own last ones */

    switch (plan->kind) {
    case PLAN_FILTER:
    case PLAN_SORT:
    case PLAN_LIMIT:
        break;
    case PLAN_WINDOW:
        more = plan->window.call_count;
        break;
    case PLAN_SERIES:
        more = 1;
        break;
    case PLAN_JOIN:
        more = join_gives_right(plan->join.kind) ? plan->right->column_count
                                                 : plan->join.kind == JOIN_MARK;
        break;
    default:
        return 0;
    }
    const struct plan *input = plan->input;
    const struct plan *owner =
        plan->kind == PLAN_JOIN && join_gives_right(plan->join.kind) ? plan->right : plan;
    struct plan_column *columns = input->columns;
    if (more && !(columns = edit_concat(o, input->columns, input->column_count,
                                        owner->columns + owner->column_count - more, more,
                                        sizeof *columns)))
        return edit_failure(o);
    plan->columns = columns;
    plan->column_count = input->column_count + more;
    return 0;
}

bool plan_only_renames(const struct plan *plan)
{
    for (size_t i = 0; plan->kind == PLAN_PROJECT && i < plan->column_count; i++)
        if (plan->project.exprs[i]->kind != EXPR_COLUMN)
            return false;
    return plan->kind == PLAN_PROJECT;
}
