#include "query/sql/operators.h"

#include "query/sql/lookup.h"

const struct expr *read_column(struct binder *b, const struct plan_column *column)
{
    return expr_column(&b->exprs, column->id, column->name, column->type);
}

struct plan_column new_column(struct binder *b, struct type type, const char *name)
{
    return (struct plan_column){ b->next_column++, type, name };
}

const struct expr *make_integer(struct binder *b, enum type_id type, int128 number)
{
    return expr_constant(&b->exprs, TYPE_OF(type), (struct value){ .integer = number });
}

struct read_search {
    struct lookup ids; /* each is its own hash */
    const struct expr *found;
};

static int stop_at_read(void *context, const struct expr **expr)
{
    struct read_search *search = context;

    if ((*expr)->kind == EXPR_COLUMN && lookup_first(&search->ids, (*expr)->column.id) >= 0)
        search->found = *expr;
    for (size_t i = 0; !search->found && i < (*expr)->arg_count; i++)
        stop_at_read(search, (const struct expr **)&(*expr)->args[i]);
    return search->found != NULL;
}

int find_read(struct binder *b, struct plan *top, const struct plan *bottom,
              const struct plan *rows, const struct expr **found)
{
    struct read_search search = { 0 };

    for (size_t i = 0; i < rows->column_count; i++)
        if (!lookup_add(&search.ids, b->scratch, rows->columns[i].id))
            return error_memory(b->err);
    while (top != bottom && !plan_visit_exprs(top, stop_at_read, &search) &&
           !plan_visit_tree(top->right, stop_at_read, &search))
        top = top->input;
    *found = search.found;
    return 0;
}

static bool gives_column(const struct plan *plan, column_id id)
{
    for (size_t i = 0; i < plan->column_count; i++)
        if (plan->columns[i].id == id)
            return true;
    return false;
}

int check_column_count(struct binder *b, size_t count, int location)
{
    if (count > SCHEMA_MAX_COLUMNS)
        return sql_error(b->err, location, "there are more than the limit of %d columns",
                         SCHEMA_MAX_COLUMNS);
    return 0;
}

/* The most operators and columns of operators in one statement. It bounds the work of every pass,
 * however often parts of the text are expanded. */
enum { PLAN_MAX_SIZE = 1 << 22, OPERATOR_SIZE = 64 };

struct plan_node {
    struct plan plan;
    unsigned depth;
    struct plan_node *previous; /* in the order of their making */
};

static unsigned depth_of(const struct plan *plan)
{
    return plan ? CONTAINER_OF(plan, struct plan_node, plan)->depth : 0;
}

static bool add_size(struct binder *b, size_t size)
{
    if ((b->plan_size += size) <= PLAN_MAX_SIZE)
        return true;
    return bind_failure(b, b->exprs.position - 1,
                        "the query is larger than the limit of %d columns in all its steps",
                        PLAN_MAX_SIZE);
}

static struct plan *make_node(struct binder *b, enum plan_kind kind)
{
    struct plan_node *node = ARENA_NEW(b->arena, struct plan_node, 1);
    if (!node)
        return bind_no_memory(b);
    node->plan.kind = kind;
    node->depth = 1;
    node->previous = b->last_node;
    b->last_node = node;
    return add_size(b, OPERATOR_SIZE) ? &node->plan : NULL;
}

static int relocate_expr(void *position, const struct expr **expr)
{
    ((struct expr *)*expr)->position = *(int *)position;
    for (size_t i = 0; i < (*expr)->arg_count; i++)
        relocate_expr(position, (const struct expr **)&(*expr)->args[i]);
    return 0;
}

void relocate_since(struct binder *b, const struct plan_node *last, int location)
{
    int position = location + 1;

    for (struct plan_node *node = b->last_node; node != last; node = node->previous)
        if (plan_visit_exprs(&node->plan, relocate_expr, &position))
            assert(false);
}

/* Notes that `plan` stands on `below`. */
static struct plan *deepen(struct binder *b, struct plan *plan, const struct plan *below)
{
    if (!plan)
        return NULL;
    if (depth_of(below) >= PLAN_MAX_DEPTH)
        return bind_failure(b, b->exprs.position - 1,
                            "the query is nested deeper than the limit of %d steps",
                            PLAN_MAX_DEPTH);
    CONTAINER_OF(plan, struct plan_node, plan)->depth = MAX(depth_of(plan), depth_of(below) + 1);
    return plan;
}

/* Gives the node its input's columns, then `more`. */
static struct plan *with_more_columns(struct binder *b, struct plan *plan,
                                      const struct plan_column *more, size_t count)
{
    if (!plan || !add_size(b, plan->input->column_count + count))
        return NULL;

    size_t had = plan->input->column_count;
    if (!(plan->columns = ARENA_NEW(b->arena, struct plan_column, had + count)))
        return bind_no_memory(b);
    plan->column_count = had + count;
    for (size_t i = 0; i < had + count; i++)
        plan->columns[i] = i < had ? plan->input->columns[i] : more[i - had];
    return plan;
}

/* Gives the node columns of its own, for the caller to name and type. */
static struct plan *with_new_columns(struct binder *b, struct plan *plan, size_t count)
{
    if (!plan || !add_size(b, count))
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
    struct plan *plan = input ? deepen(b, make_node(b, kind), input) : NULL;

    if (plan) {
        plan->input = input;
        plan->column_count = input->column_count;
        plan->columns = input->columns;
    }
    return plan;
}

static struct plan *scan_of(struct binder *b, struct table *table, bool with_ids)
{
    const struct schema *schema = &table->contents.schema;
    struct plan *plan =
        with_new_columns(b, make_node(b, PLAN_SCAN), schema->column_count + with_ids);
    if (!plan)
        return NULL;

    plan->scan.table = table;
    plan->scan.sources = ARENA_NEW(b->arena, size_t, plan->column_count);
    if (!plan->scan.sources ||
        !ARENA_PUSH(b->arena, b->statement->tables, b->statement->table_count, table))
        return bind_no_memory(b);
    for (size_t i = 0; i < schema->column_count; i++) {
        plan->scan.sources[i] = i;
        plan->columns[i].name = schema->columns[i].name;
        plan->columns[i].type = schema->columns[i].type;
    }
    if (with_ids) {
        plan->scan.sources[schema->column_count] = COLUMN_ROW_ID;
        plan->columns[schema->column_count].name = "row id";
        plan->columns[schema->column_count].type = TYPE_OF(TYPE_BIGINT);
    }
    return plan;
}

struct plan *make_scan(struct binder *b, struct table *table)
{
    return scan_of(b, table, false);
}

struct plan *make_scan_with_ids(struct binder *b, struct table *table)
{
    return scan_of(b, table, true);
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

/* Gives the node new columns like `columns`. */
static struct plan *with_columns_like(struct binder *b, struct plan *plan,
                                      const struct plan_column *columns, size_t count)
{
    plan = with_new_columns(b, plan, count);
    for (size_t i = 0; plan && i < count; i++) {
        plan->columns[i].type = columns[i].type;
        plan->columns[i].name = columns[i].name;
    }
    return plan;
}

static const struct expr **read_columns(struct binder *b, const struct plan_column *columns,
                                        size_t count)
{
    const struct expr **exprs = ARENA_NEW(b->arena, const struct expr *, count);
    if (!exprs)
        return bind_no_memory(b);

    for (size_t i = 0; i < count; i++)
        if (!(exprs[i] = read_column(b, &columns[i])))
            return NULL;
    return exprs;
}

static column_id *column_ids(struct binder *b, const struct plan_column *columns, size_t count)
{
    column_id *ids = ARENA_NEW(b->arena, column_id, count);
    if (!ids)
        return bind_no_memory(b);

    for (size_t i = 0; i < count; i++)
        ids[i] = columns[i].id;
    return ids;
}

struct plan *make_distinct(struct binder *b, struct plan *input)
{
    struct plan *plan = make_operator(b, PLAN_AGGREGATE, input);
    if (!plan || !with_columns_like(b, plan, input->columns, input->column_count))
        return NULL;
    plan->aggregate.key_count = input->column_count;
    plan->aggregate.keys = read_columns(b, input->columns, input->column_count);
    return plan->aggregate.keys ? plan : NULL;
}

struct plan *make_selection(struct binder *b, struct plan *input, const struct plan_column *columns,
                            size_t count)
{
    const struct expr **exprs = read_columns(b, columns, count);
    return exprs ? make_project(b, input, exprs, count) : NULL;
}

struct plan *make_prefix(struct binder *b, struct plan *input, size_t count)
{
    if (!input || input->column_count == count)
        return input;
    return make_selection(b, input, input->columns, count);
}

struct plan *make_merge(struct binder *b, enum plan_kind kind, struct plan *input,
                        struct plan *right, struct plan_column *columns)
{
    size_t count = input->column_count;
    struct plan *plan = deepen(b, make_operator(b, kind, input), right);
    if (!plan || !(plan->merge.from_input = column_ids(b, input->columns, count)) ||
        !(plan->merge.from_right = column_ids(b, right->columns, count)))
        return NULL;

    plan->right = right;
    plan->columns = columns;
    return columns ? plan : with_columns_like(b, plan, input->columns, count);
}

struct shared_plan *make_shared(struct binder *b, struct plan *plan, const char *name)
{
    if (!plan)
        return NULL;
    struct shared_plan *shared = ARENA_NEW(b->arena, struct shared_plan, 1);
    if (!shared)
        return bind_no_memory(b);
    *shared = (struct shared_plan){ .plan = plan, .name = name };
    return shared;
}

struct plan *make_reader(struct binder *b, struct shared_plan *target,
                         const struct plan_column *columns, size_t count)
{
    struct plan *plan =
        with_columns_like(b, deepen(b, make_node(b, PLAN_SHARED), target->plan), columns, count);
    if (!plan || !(plan->shared.sources = column_ids(b, columns, count)))
        return NULL;
    plan->shared.target = target;
    return plan;
}

struct plan *make_ranking(struct binder *b, struct plan *input, const char *function,
                          struct sort_key *keys, size_t partition_count, size_t key_count)
{
    struct plan_column rank = new_column(b, TYPE_OF(TYPE_BIGINT), function);
    struct plan *step = keys ? make_step(b, PLAN_WINDOW, &rank, 1) : NULL;
    if (!step)
        return NULL;

    struct window_call *call = step->window.calls = ARENA_NEW(b->arena, struct window_call, 1);
    if (!call)
        return bind_no_memory(b);
    step->window.call_count = 1;
    step->window.partition_count = partition_count;
    step->window.key_count = key_count;
    step->window.keys = keys;
    call->frame = (struct frame){ FRAME_RANGE, { EDGE_UNBOUNDED_PRECEDING }, { EDGE_CURRENT_ROW } };
    return window_resolve(&b->exprs, function, NULL, 0, call) ? NULL : attach_step(b, step, input);
}

struct plan *make_columns(struct binder *b, struct plan *input, const struct expr *const *exprs,
                          size_t count, struct plan_column *out)
{
    struct plan_column *more = NULL;
    size_t more_count = 0;
    if (!input)
        return NULL;

    const struct expr **all = ARENA_NEW(b->arena, const struct expr *, input->column_count + count);
    if (!all)
        return bind_no_memory(b);
    for (size_t i = 0; i < count; i++) {
        const struct expr *expr = exprs[i];
        if (expr->kind == EXPR_COLUMN && gives_column(input, expr->column.id)) {
            out[i] = (struct plan_column){ expr->column.id, expr->type, expr->column.name };
            continue;
        }
        out[i] = new_column(b, expr->type, "key");
        all[input->column_count + more_count] = expr;
        if (!ARENA_PUSH(b->scratch, more, more_count, out[i]))
            return bind_no_memory(b);
    }
    if (!more_count)
        return input;

    struct plan *plan =
        with_more_columns(b, make_operator(b, PLAN_PROJECT, input), more, more_count);
    for (size_t i = 0; plan && i < input->column_count; i++)
        if (!(all[i] = read_column(b, &input->columns[i])))
            return NULL;
    if (plan)
        plan->project.exprs = all;
    return plan;
}

struct plan *make_step(struct binder *b, enum plan_kind kind, const struct plan_column *columns,
                       size_t count)
{
    struct plan *step = make_node(b, kind);
    if (!step)
        return NULL;

    step->column_count = count;
    step->columns = ARENA_NEW(b->arena, struct plan_column, count);
    for (size_t i = 0; step->columns && i < count; i++)
        step->columns[i] = columns[i];
    return step->columns ? step : bind_no_memory(b);
}

struct plan *attach_step(struct binder *b, struct plan *step, struct plan *input)
{
    if (!input || !deepen(b, deepen(b, step, input), step ? step->right : NULL))
        return NULL;
    step->input = input;
    return with_more_columns(b, step, step->columns, step->column_count);
}

struct plan *make_join_step(struct binder *b, enum join_kind kind, struct plan *right,
                            const struct expr *condition)
{
    if (!right)
        return NULL;

    struct plan *join =
        kind == JOIN_MARK
            ? make_step(b, PLAN_JOIN,
                        (struct plan_column[]){ new_column(b, TYPE_OF(TYPE_BOOLEAN), "mark") }, 1)
            : make_step(b, PLAN_JOIN, right->columns,
                        join_gives_right(kind) ? right->column_count : 0);
    if (join) {
        join->right = right;
        join->join.kind = kind;
        join->join.condition = condition;
    }
    return join;
}

struct plan *make_join(struct binder *b, enum join_kind kind, struct plan *left, struct plan *right,
                       const struct expr *condition)
{
    return left ? attach_step(b, make_join_step(b, kind, right, condition), left) : NULL;
}
