#include "query/sql/bind_window.h"

#include "query/func/suggest.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"

/* The bits of frame_options, as in PostgreSQL's parsenodes.h. The bit for an edge at a frame's end
 * follows that for the same edge at its start. */
enum {
    OPTION_WRITTEN = 0x1,
    OPTION_ROWS = 0x4,
    OPTION_GROUPS = 0x8,
    OPTION_UNBOUNDED_PRECEDING = 0x20,
    OPTION_UNBOUNDED_FOLLOWING = 0x80,
    OPTION_PRECEDING = 0x800,
    OPTION_FOLLOWING = 0x2000,
    OPTION_EXCLUDE_CURRENT_ROW = 0x8000,
    OPTION_EXCLUDE_GROUP = 0x10000,
    OPTION_EXCLUDE_TIES = 0x20000,
};

struct window {
    size_t partition_count, key_count;
    struct order_term *keys;
    size_t call_count;
    struct window_call *calls;
    struct plan_column *columns; /* one for each call */
};

static const PgQuery__WindowDef *find_definition(struct binder *b, const struct windows *windows,
                                                 const char *name, int location)
{
    int found = name_list_find(&windows->names, name, NULL, NULL);
    if (found >= 0)
        return &windows->definitions[found];

    struct suggestion suggestion = { name };
    for (size_t i = 0; i < windows->names.count; i++)
        suggestion_offer(&suggestion, windows->names.names[i]);
    report_missing(b, "window", (struct name){ name, location }, suggestion.best);
    return NULL;
}

/* Copies into a definition the clauses of the window that it starts from. */
static int inherit(struct binder *b, const struct windows *windows, PgQuery__WindowDef *window)
{
    if (!*window->refname)
        return 0;
    const PgQuery__WindowDef *base = find_definition(b, windows, window->refname, window->location);
    TRY(bind_status(b, base));

    if (window->n_partition_clause || (window->n_order_clause && base->n_order_clause))
        return sql_error(b->err, window->location, "cannot override %s of window \"%s\"",
                         window->n_partition_clause ? "PARTITION BY" : "ORDER BY", base->name);
    if (base->frame_options & OPTION_WRITTEN)
        return sql_error(b->err, window->location,
                         "cannot copy window \"%s\" because it has a frame clause", base->name);
    window->n_partition_clause = base->n_partition_clause;
    window->partition_clause = base->partition_clause;
    if (base->n_order_clause) {
        window->n_order_clause = base->n_order_clause;
        window->order_clause = base->order_clause;
    }
    return 0;
}

int windows_define(struct binder *b, const PgQuery__SelectStmt *select, struct windows *windows)
{
    windows->definitions = ARENA_NEW(b->scratch, PgQuery__WindowDef, select->n_window_clause);
    if (!windows->definitions)
        return error_memory(b->err);

    for (size_t i = 0; i < select->n_window_clause; i++) {
        PgQuery__WindowDef *window = &windows->definitions[i];
        *window = *select->window_clause[i]->window_def;
        if (name_list_has_exactly(&windows->names, window->name))
            return sql_error(b->err, window->location, "window \"%s\" is already defined",
                             window->name);
        TRY(inherit(b, windows, window));
        if (!name_list_add(&windows->names, b->scratch, window->name))
            return error_memory(b->err);
    }
    return 0;
}

static int read_over(struct binder *b, const struct windows *windows,
                     const PgQuery__WindowDef *over, PgQuery__WindowDef *out)
{
    if (*over->name)
        TRY(bind_status(b, over = find_definition(b, windows, over->name, over->location)));
    *out = *over;
    return *over->name ? 0 : inherit(b, windows, out);
}

static int bind_keys(const struct clause *clause, const PgQuery__WindowDef *over,
                     struct window *out)
{
    struct binder *b = clause->binder;

    out->partition_count = over->n_partition_clause;
    out->key_count = over->n_partition_clause + over->n_order_clause;
    TRY(check_column_count(b, out->key_count, over->location));
    if (!(out->keys = ARENA_NEW(b->scratch, struct order_term, out->key_count)))
        return error_memory(b->err);
    for (size_t i = 0; i < out->partition_count; i++)
        TRY(bind_status(b, out->keys[i].expr =
                               settle_type(b, bind_expr(clause, over->partition_clause[i]))));
    return bind_order_terms(clause, over->order_clause, over->n_order_clause,
                            out->keys + out->partition_count);
}

static int bind_bound(struct binder *b, int options, const PgQuery__Node *offset,
                      struct frame_bound *out)
{
    struct clause clause = { b, "a frame's offset", &(struct scope){ 0 } };

    out->edge = options & OPTION_UNBOUNDED_PRECEDING   ? EDGE_UNBOUNDED_PRECEDING
                : options & OPTION_UNBOUNDED_FOLLOWING ? EDGE_UNBOUNDED_FOLLOWING
                : options & OPTION_PRECEDING           ? EDGE_PRECEDING
                : options & OPTION_FOLLOWING           ? EDGE_FOLLOWING
                                                       : EDGE_CURRENT_ROW;
    if (offset && !(out->offset = bind_expr(&clause, offset)))
        return error_wrap(b->err, error_code(b->err->code), "%s", clause.name);
    return 0;
}

static int bind_frame(struct binder *b, const PgQuery__WindowDef *over, const struct window *window,
                      struct frame *out)
{
    int options = over->frame_options;
    struct type *types = ARENA_NEW(b->scratch, struct type, over->n_order_clause);
    if (!types)
        return error_memory(b->err);

    for (size_t i = 0; i < over->n_order_clause; i++)
        types[i] = window->keys[window->partition_count + i].expr->type;
    out->unit = options & OPTION_ROWS     ? FRAME_ROWS
                : options & OPTION_GROUPS ? FRAME_GROUPS
                                          : FRAME_RANGE;
    out->exclusion = options & OPTION_EXCLUDE_CURRENT_ROW ? EXCLUDE_CURRENT_ROW
                     : options & OPTION_EXCLUDE_GROUP     ? EXCLUDE_GROUP
                     : options & OPTION_EXCLUDE_TIES      ? EXCLUDE_TIES
                                                          : EXCLUDE_NOTHING;
    TRY(bind_bound(b, options, over->start_offset, &out->start));
    TRY(bind_bound(b, options >> 1, over->end_offset, &out->end));
    return frame_resolve(&b->exprs, types, over->n_order_clause, out);
}

static bool same_keys(const struct window *a, const struct window *b)
{
    if (a->partition_count != b->partition_count || a->key_count != b->key_count)
        return false;
    for (size_t i = 0; i < a->key_count; i++)
        if (a->keys[i].descending != b->keys[i].descending ||
            a->keys[i].nulls_first != b->keys[i].nulls_first ||
            !expr_equal(a->keys[i].expr, b->keys[i].expr))
            return false;
    return true;
}

static bool same_expr(const struct expr *a, const struct expr *b)
{
    return a && b ? !a->is_volatile && expr_equal(a, b) : a == b;
}

static bool same_bound(struct frame_bound a, struct frame_bound b)
{
    return a.edge == b.edge && same_expr(a.offset, b.offset);
}

static bool same_call(const struct window_call *a, const struct window_call *b)
{
    if (a->function != b->function || a->frame.unit != b->frame.unit ||
        a->frame.exclusion != b->frame.exclusion || !same_bound(a->frame.start, b->frame.start) ||
        !same_bound(a->frame.end, b->frame.end))
        return false;
    if (!a->function)
        return aggregate_call_equal(&a->call, &b->call);
    for (size_t i = 0; i < CALL_MAX_ARGS; i++)
        if (!same_expr(a->call.args[i], b->call.args[i]))
            return false;
    return true;
}

/* Equal calls share a column, and windows with the same keys share an operator. */
static const struct expr *add_call(struct binder *b, struct windows *windows,
                                   const struct window *keys, const struct window_call *call,
                                   const char *name)
{
    size_t w = 0, c = 0;

    while (w < windows->count && !same_keys(&windows->items[w], keys))
        w++;
    if (w == windows->count && !ARENA_PUSH(b->scratch, windows->items, windows->count, *keys))
        return bind_no_memory(b);

    struct window *window = &windows->items[w];
    while (c < window->call_count && !same_call(&window->calls[c], call))
        c++;
    if (check_column_count(b, MAX(w, c) + 1, b->exprs.position - 1))
        return NULL;
    size_t column_count = window->call_count;
    if (c == window->call_count &&
        (!ARENA_PUSH(b->arena, window->calls, window->call_count, *call) ||
         !ARENA_PUSH(b->scratch, window->columns, column_count,
                     new_column(b, call->call.type, name))))
        return bind_no_memory(b);
    return read_column(b, &window->columns[c]);
}

static int refuse_window_name(struct binder *b, const char *name, int location)
{
    struct suggestion suggestion = { name };

    for (const struct window_function *function = window_functions; function->name; function++)
        suggestion_offer(&suggestion, function->name);
    int rc = sql_error(b->err, location,
                       "OVER needs a window function or an aggregate, and %s is neither", name);
    if (suggestion.best)
        error_hint(b->err, "did you mean \"%s\"?", suggestion.best);
    return rc;
}

static int check_call(const struct clause *clause, const PgQuery__FuncCall *node, const char *name)
{
    struct binder *b = clause->binder;
    bool is_aggregate = aggregate_exists(name);

    if (!clause->windows)
        return sql_error(b->err, node->location, "a window function is not allowed in %s",
                         clause->name);
    if (!is_aggregate && !window_function_exists(name))
        return refuse_window_name(b, name, node->location);
    if (node->agg_distinct || node->n_agg_order)
        return refuse_feature(b, node->location,
                              node->agg_distinct ? "DISTINCT in a window function"
                              : node->agg_within_group
                                  ? "WITHIN GROUP in a window function"
                                  : "ORDER BY in a window function's arguments");
    if (!is_aggregate && node->agg_filter)
        return sql_error(b->err, node->location, "FILTER needs an aggregate, and %s is not one",
                         name);
    if (is_aggregate && !node->n_args && !node->agg_star)
        return sql_error(b->err, node->location, "%s needs an argument", name);
    return 0;
}

const struct expr *bind_window_call(const struct clause *clause, const PgQuery__FuncCall *node,
                                    const char *name)
{
    struct binder *b = clause->binder;
    struct window_call call = { 0 };
    struct window keys = { 0 };
    PgQuery__WindowDef over;

    if (check_call(clause, node, name) || read_over(b, clause->windows, node->over, &over))
        return NULL;
    struct clause inside = { b, "a window function", clause->scope, clause->grouping,
                             &clause->windows->subqueries };
    const struct expr **args = bind_exprs(&inside, node->args, node->n_args);
    if (!args || (node->agg_filter &&
                  !(call.call.filter = bind_condition(&inside, node->agg_filter, "FILTER"))))
        return NULL;
    if (window_resolve(&b->exprs, name, args, node->n_args, &call) ||
        bind_keys(&inside, &over, &keys) || bind_frame(b, &over, &keys, &call.frame))
        return NULL;
    return add_call(b, clause->windows, &keys, &call, name);
}

static struct plan *attach_window(struct binder *b, const struct window *window, struct plan *input)
{
    size_t count = window->key_count;
    const struct expr **exprs = ARENA_NEW(b->scratch, const struct expr *, count);
    struct plan_column *columns = ARENA_NEW(b->scratch, struct plan_column, count);
    struct sort_key *keys = ARENA_NEW(b->arena, struct sort_key, count);
    if (!exprs || !columns || !keys)
        return bind_no_memory(b);

    for (size_t i = 0; i < count; i++)
        exprs[i] = window->keys[i].expr;
    if (!(input = make_columns(b, input, exprs, count, columns)))
        return NULL;
    for (size_t i = 0; i < count; i++)
        keys[i] = (struct sort_key){ columns[i].id, window->keys[i].descending,
                                     window->keys[i].nulls_first };

    struct plan *step = make_step(b, PLAN_WINDOW, window->columns, window->call_count);
    if (!step)
        return NULL;
    step->window.partition_count = window->partition_count;
    step->window.key_count = count;
    step->window.keys = keys;
    step->window.call_count = window->call_count;
    step->window.calls = window->calls;
    return attach_step(b, step, input);
}

struct plan *windows_attach(struct binder *b, const struct windows *windows, struct plan *input)
{
    input = subqueries_attach(b, &windows->subqueries, input);
    for (size_t i = 0; input && i < windows->count; i++)
        input = attach_window(b, &windows->items[i], input);
    return input;
}
