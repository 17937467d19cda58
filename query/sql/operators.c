#include "query/sql/operators.h"

const struct expr *read_column(struct binder *b, const struct plan_column *column)
{
    return expr_column(&b->exprs, column->id, column->name, column->type);
}

int check_column_count(struct binder *b, size_t count, int location)
{
    if (count > SCHEMA_MAX_COLUMNS)
        return sql_error(b->err, location, "there are more than the limit of %d columns",
                         SCHEMA_MAX_COLUMNS);
    return 0;
}

static struct plan *make_node(struct binder *b, enum plan_kind kind)
{
    struct plan *plan = ARENA_NEW(b->arena, struct plan, 1);
    if (!plan)
        return bind_no_memory(b);
    plan->kind = kind;
    return plan;
}

/* Gives the node columns of its own, for the caller to name and type. */
static struct plan *with_new_columns(struct binder *b, struct plan *plan, size_t count)
{
    if (!plan)
        return NULL;
    plan->column_count = count;
    plan->columns = ARENA_NEW(b->arena, struct plan_column, count);
    if (!plan->columns)
        return bind_no_memory(b);
    for (size_t i = 0; i < count; i++)
        plan->columns[i].id = b->next_column++;
    return plan;
}

struct plan *make_operator(struct binder *b, enum plan_kind kind, struct plan *input)
{
    if (!input)
        return NULL;

    unsigned depth = 1;
    for (const struct plan *below = input; below; below = below->input)
        depth++;
    if (depth > PLAN_MAX_DEPTH)
        return bind_failure(b, b->exprs.position - 1,
                            "the query is nested deeper than the limit of %d steps",
                            PLAN_MAX_DEPTH);

    struct plan *plan = make_node(b, kind);
    if (plan) {
        plan->input = input;
        plan->column_count = input->column_count;
        plan->columns = input->columns;
    }
    return plan;
}

struct plan *make_scan(struct binder *b, struct table *table)
{
    const struct schema *schema = &table->contents.schema;
    struct plan *plan = with_new_columns(b, make_node(b, PLAN_SCAN), schema->column_count);
    if (!plan)
        return NULL;

    plan->scan.table = table;
    plan->scan.sources = ARENA_NEW(b->arena, size_t, schema->column_count);
    if (!plan->scan.sources ||
        !ARENA_PUSH(b->arena, b->statement->tables, b->statement->table_count, table))
        return bind_no_memory(b);
    for (size_t i = 0; i < schema->column_count; i++) {
        plan->scan.sources[i] = i;
        plan->columns[i].name = schema->columns[i].name;
        plan->columns[i].type = schema->columns[i].type;
    }
    return plan;
}

struct plan *make_values(struct binder *b, const struct expr **cells, size_t row_count,
                         size_t column_count)
{
    struct plan *plan = with_new_columns(b, make_node(b, PLAN_VALUES), column_count);
    if (!plan)
        return NULL;

    plan->values.row_count = row_count;
    plan->values.cells = cells;
    for (size_t i = 0; i < column_count; i++) {
        plan->columns[i].type = cells[i]->type;
        if (!(plan->columns[i].name = arena_printf(b->arena, "column%zu", i + 1)))
            return bind_no_memory(b);
    }
    return plan;
}

struct plan *make_project(struct binder *b, struct plan *input, const struct expr **exprs,
                          size_t count)
{
    struct plan *plan = with_new_columns(b, make_operator(b, PLAN_PROJECT, input), count);
    if (!plan)
        return NULL;

    plan->project.exprs = exprs;
    for (size_t i = 0; i < count; i++) {
        plan->columns[i].type = exprs[i]->type;
        plan->columns[i].name = exprs[i]->kind == EXPR_COLUMN ? exprs[i]->column.name : "?column?";
    }
    return plan;
}

struct plan *make_filter(struct binder *b, struct plan *input, const struct expr *condition)
{
    struct plan *plan = condition ? make_operator(b, PLAN_FILTER, input) : NULL;
    if (plan)
        plan->filter.condition = condition;
    return plan;
}

/* Gives the node new columns like the first `count` of its input, and returns the expressions that
 * read those. */
static const struct expr **mirror_input(struct binder *b, struct plan *plan, size_t count)
{
    if (!with_new_columns(b, plan, count))
        return NULL;
    const struct expr **exprs = ARENA_NEW(b->arena, const struct expr *, count);
    if (!exprs)
        return bind_no_memory(b);

    for (size_t i = 0; i < count; i++) {
        const struct plan_column *column = &plan->input->columns[i];
        plan->columns[i].type = column->type;
        plan->columns[i].name = column->name;
        if (!(exprs[i] = read_column(b, column)))
            return NULL;
    }
    return exprs;
}

struct plan *make_distinct(struct binder *b, struct plan *input)
{
    struct plan *plan = make_operator(b, PLAN_AGGREGATE, input);
    if (!plan)
        return NULL;
    plan->aggregate.key_count = input->column_count;
    plan->aggregate.keys = mirror_input(b, plan, input->column_count);
    return plan->aggregate.keys ? plan : NULL;
}

struct plan *make_prefix(struct binder *b, struct plan *input, size_t count)
{
    if (!input || input->column_count == count)
        return input;
    struct plan *plan = make_operator(b, PLAN_PROJECT, input);
    return plan && (plan->project.exprs = mirror_input(b, plan, count)) ? plan : NULL;
}
