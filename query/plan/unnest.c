/* The general unnesting of Neumann and Kemper. The domain is the distinct values of the left
 * columns that a dependent join's right side reads. Joining the right side to the domain is pushed
 * down until nothing below depends on it; the left side then joins on the domain's columns. */
#include "query/plan/logical.h"
#include "store/base/sqlstate.h"

struct domain {
    struct optimizer *o;
    const struct id_set *outer;
    size_t count;
    struct plan_column *columns; /* as the left side names them */
    struct shared_plan *values;
    bool copies; /* it changes with each round of a recursion, so nothing can be shared */
};

/* Replaces the plan with its rows for every row of the domain, and sets `*given` to the columns in
 * which it gives that row. */
static int push_domain(struct domain *d, struct plan **link, struct plan_column **given);

static int unsupported(struct optimizer *o, const char *what)
{
    return error_of_class(o->exprs.err, STATE_NOT_SUPPORTED, "%s is not supported", what);
}

/* A reader of these `sources` of `target`, which it gives as `columns`. */
static struct plan *read_shared(struct domain *d, struct shared_plan *target,
                                const struct plan_column *sources, struct plan_column *columns,
                                size_t count)
{
    struct optimizer *o = d->o;
    struct plan *reader = edit_reader(o, target, sources, columns, count);

    return reader && d->copies && inline_reader(o, reader, true) ? NULL : reader;
}

static struct plan *read_domain(struct domain *d, struct plan_column **given)
{
    *given = edit_renumber(d->o, d->columns, d->count);
    return read_shared(d, d->values, d->values->plan->columns, *given, d->count);
}

static const struct expr **column_exprs(struct domain *d, const struct plan_column *columns)
{
    const struct expr **exprs = columns ? EDIT_NEW(d->o, const struct expr *, d->count) : NULL;

    for (size_t i = 0; exprs && i < d->count; i++)
        if (!(exprs[i] = edit_column(d->o, &columns[i])))
            return NULL;
    return exprs;
}

static int match_domains(struct domain *d, const struct plan_column *left,
                         const struct plan_column *right, struct conjuncts *out)
{
    for (size_t i = 0; i < d->count; i++) {
        const struct expr *same = conjunct_not_distinct(&d->o->exprs, edit_column(d->o, &left[i]),
                                                        edit_column(d->o, &right[i]));
        TRY(same ? conjuncts_add(&d->o->exprs, out, same) : edit_failure(d->o));
    }
    return 0;
}

static int add_domain_match(struct domain *d, struct plan *join, const struct plan_column *left,
                            const struct plan_column *right)
{
    struct conjuncts list = { 0 };

    TRY(match_domains(d, left, right, &list));
    TRY(conjuncts_add(&d->o->exprs, &list, join->join.condition));
    TRY(conjuncts_join(&d->o->exprs, &list, &join->join.condition));
    return edit_refresh(d->o, join);
}

/* Makes an operator, and the tree `below` if any, read `given` in place of the outer columns. */
static int bind_outer(struct domain *d, struct plan *plan, struct plan *below,
                      const struct plan_column *given)
{
    struct substitution s;

    TRY(substitution_init(&s, d->o));
    for (size_t i = 0; i < d->count; i++)
        TRY(substitution_rename(&s, &d->columns[i], given[i].id));
    TRY(substitute_tree(&s, below));
    return substitute_operator(&s, plan);
}

/* What an aggregate with grouping sets gives in a column, from `read`, which is NULL for a value of
 * the domain that had no rows: that value gets the one row of the empty set. */
static const struct expr *restore_set_column(struct domain *d, const struct plan *plan,
                                             size_t column, const struct expr *read)
{
    struct optimizer *o = d->o;
    size_t key_count = plan->aggregate.key_count;
    const struct expr *args[] = { read, edit_integer(o, TYPE_BIGINT, INT64_C(1) << d->count) };

    if (column == plan->column_count - 1)
        args[0] = expr_call(&o->exprs, "/", args, 2);
    else if (column < key_count || !aggregate_counts(&plan->aggregate.calls[column - key_count]))
        return read;
    args[1] = edit_integer(o, TYPE_BIGINT, 0);
    return expr_coalesce(&o->exprs, args, 2);
}

/* The domain has become the first keys; every grouping set now gets them. */
static int widen_sets(struct domain *d, struct plan **link, struct plan_column **given)
{
    struct optimizer *o = d->o;
    struct plan *plan = *link, *rows = plan;
    const struct plan_column *columns = plan->columns;
    uint64_t *sets = EDIT_NEW(o, uint64_t, plan->aggregate.set_count);
    size_t empty_count = 0;
    if (!sets || !(plan->columns = edit_renumber(o, columns, plan->column_count)))
        return edit_failure(o);

    for (size_t i = 0; i < plan->aggregate.set_count; i++)
        empty_count += !plan->aggregate.sets[i];
    if (empty_count > 1 || plan->aggregate.key_count >= GROUPING_SET_MAX_KEYS)
        return unsupported(o, "a correlated subquery with these grouping sets");
    for (size_t i = 0; i < plan->aggregate.set_count; i++)
        sets[i] = ((plan->aggregate.sets[i] + 1) << d->count) - 1;
    plan->aggregate.sets = sets;

    *given = plan->columns;
    if (empty_count) {
        struct conjuncts same = { 0 };
        TRY(edit_place(o, &rows, read_domain(d, given)));
        TRY(match_domains(d, *given, plan->columns, &same));
        rows = edit_join(o, JOIN_LEFT, rows, plan, &same);
    }
    TRY(edit_place(o, link,
                   edit_project(o, rows, columns + d->count, plan->column_count - d->count)));
    for (size_t i = d->count; i < plan->column_count; i++)
        if (!((*link)->project.exprs[i - d->count] =
                  restore_set_column(d, plan, i, edit_column(o, &plan->columns[i]))))
            return edit_failure(o);
    return edit_hand_on(o, *link, *given, d->count);
}

static int push_into_aggregate(struct domain *d, struct plan **link, struct plan_column **given)
{
    struct plan *plan = *link;
    bool has_keys = plan->aggregate.key_count > 0;
    const struct expr **keys = column_exprs(d, *given);
    if (!keys || !(*given = edit_renumber(d->o, d->columns, d->count)))
        return edit_failure(d->o);

    TRY(aggregate_add_keys(d->o, plan, *given, keys, d->count));
    if (plan->aggregate.set_count)
        return widen_sets(d, link, given);
    if (has_keys)
        return 0;

    struct conjuncts same = { 0 };
    struct plan *domain = read_domain(d, given);
    if (!domain)
        return edit_failure(d->o);
    TRY(match_domains(d, *given, plan->columns, &same));
    return edit_place(d->o, link, aggregate_join_groups(d->o, domain, plan, &same));
}

static int partition_by_domain(struct domain *d, struct plan *window,
                               const struct plan_column *given)
{
    struct sort_key *keys = EDIT_NEW(d->o, struct sort_key, d->count);
    if (!keys)
        return edit_failure(d->o);

    for (size_t i = 0; i < d->count; i++)
        keys[i].column = given[i].id;
    window->window.keys = edit_concat(d->o, keys, d->count, window->window.keys,
                                      window->window.key_count, sizeof *keys);
    window->window.key_count += d->count;
    window->window.partition_count += d->count;
    return window->window.keys ? edit_refresh(d->o, window) : edit_failure(d->o);
}

/* A limit applies to each row of the domain, so it becomes a filter on row_number(). That takes the
 * place of the sort under it, if there is one. */
static int limit_to_window(struct optimizer *o, struct plan **link)
{
    const struct plan *limit = *link;
    struct plan **at = &(*link)->input;
    while ((*at)->kind == PLAN_PROJECT)
        at = &(*at)->input;

    const struct plan *sort = (*at)->kind == PLAN_SORT ? *at : NULL;
    struct plan *window = edit_operator(o, PLAN_WINDOW, sort ? sort->input : *at);
    struct plan_column number = { o->id_count++, TYPE_OF(TYPE_BIGINT), "row_number" };
    if (!window || !(window->window.calls = EDIT_NEW(o, struct window_call, 1)) ||
        !(window->columns =
              edit_concat(o, window->columns, window->column_count, &number, 1, sizeof number)))
        return edit_failure(o);
    window->column_count++;
    window->window.call_count = 1;
    window->window.key_count = sort ? sort->sort.key_count : 0;
    window->window.keys = sort ? sort->sort.keys : NULL;
    window->window.calls->frame =
        (struct frame){ FRAME_ROWS, { EDGE_UNBOUNDED_PRECEDING }, { EDGE_CURRENT_ROW } };
    TRY(window_resolve(&o->exprs, "row_number", NULL, 0, window->window.calls));

    int128 last = MIN((int128)limit->limit.offset + limit->limit.count, INT64_MAX);
    const struct expr *bounds[] = {
        expr_compare(&o->exprs, COMPARE_GREATER, edit_column(o, &number),
                     edit_integer(o, TYPE_BIGINT, limit->limit.offset)),
        expr_compare(&o->exprs, COMPARE_LESS_EQUAL, edit_column(o, &number),
                     edit_integer(o, TYPE_BIGINT, last)),
    };
    TRY(edit_place(o, at, edit_filter(o, window, &(struct conjuncts){ 2, bounds })));
    *link = limit->input;
    return 0;
}

static column_id *append_ids(struct domain *d, const column_id *ids, size_t count,
                             const struct plan_column *more)
{
    column_id *all = EDIT_NEW(d->o, column_id, count + d->count);

    for (size_t i = 0; all && i < count + d->count; i++)
        all[i] = i < count ? ids[i] : more[i - count].id;
    return all;
}

static int push_into_union(struct domain *d, struct plan *plan, struct plan_column **given)
{
    struct plan_column *left, *right;
    size_t count = plan->column_count;

    TRY(push_domain(d, &plan->input, &left));
    TRY(push_domain(d, &plan->right, &right));
    if (!(*given = edit_renumber(d->o, d->columns, d->count)) ||
        !(plan->columns =
              edit_concat(d->o, plan->columns, count, *given, d->count, sizeof *left)) ||
        !(plan->merge.from_input = append_ids(d, plan->merge.from_input, count, left)) ||
        !(plan->merge.from_right = append_ids(d, plan->merge.from_right, count, right)))
        return edit_failure(d->o);
    plan->column_count += d->count;
    return 0;
}

/* VALUES that read columns become a projection, which picks each cell by its row's number. */
static int values_to_project(struct optimizer *o, struct plan **link)
{
    const struct plan *values = *link;
    size_t row_count = values->values.row_count;
    struct plan *numbers = edit_operator(o, PLAN_VALUES, NULL);
    const struct expr **ways = EDIT_NEW(o, const struct expr *, 2 * row_count);
    if (!numbers || !ways || !(numbers->columns = EDIT_NEW(o, struct plan_column, 1)) ||
        !(numbers->values.cells = EDIT_NEW(o, const struct expr *, row_count)))
        return edit_failure(o);

    numbers->columns[numbers->column_count++] =
        (struct plan_column){ o->id_count++, TYPE_OF(TYPE_INTEGER), "row" };
    numbers->values.row_count = row_count;
    for (size_t row = 0; row < row_count; row++) {
        numbers->values.cells[row] = edit_integer(o, TYPE_INTEGER, row);
        ways[2 * row] = expr_compare(&o->exprs, COMPARE_EQUAL, edit_column(o, numbers->columns),
                                     numbers->values.cells[row]);
        if (!ways[2 * row])
            return edit_failure(o);
    }
    TRY(edit_place(o, link, edit_project(o, numbers, values->columns, values->column_count)));
    for (size_t column = 0; column < values->column_count; column++) {
        for (size_t row = 0; row < row_count; row++) /* the last row is the ELSE */
            ways[2 * row + (row + 1 < row_count)] =
                values->values.cells[row * values->column_count + column];
        if (!((*link)->project.exprs[column] =
                  row_count > 1 ? expr_case(&o->exprs, ways, 2 * row_count - 1) : ways[0]))
            return edit_failure(o);
    }
    return 0;
}

/* A full join's row may come from either side, and so may its row of the domain. */
static int push_into_full_join(struct domain *d, struct plan **link, struct plan_column **given)
{
    struct plan *join = *link;
    struct plan_column *left, *right;

    TRY(push_domain(d, &join->input, &left));
    TRY(push_domain(d, &join->right, &right));
    TRY(bind_outer(d, join, NULL, left));
    TRY(add_domain_match(d, join, left, right));
    if (!(*given = edit_renumber(d->o, d->columns, d->count)))
        return edit_failure(d->o);
    TRY(edit_place(d->o, link, edit_project(d->o, join, *given, d->count)));
    for (size_t i = 0; i < d->count; i++) {
        const struct expr *sides[] = { edit_column(d->o, &left[i]), edit_column(d->o, &right[i]) };
        if (!((*link)->project.exprs[i] = expr_coalesce(&d->o->exprs, sides, 2)))
            return edit_failure(d->o);
    }
    return edit_hand_on(d->o, *link, join->columns, join->column_count);
}

/* The domain goes to the left side. A right side that needs it too now depends on the left, and is
 * unnested in its turn. */
static int push_into_join(struct domain *d, struct plan *join, struct plan_column **given)
{
    bool right_reads = tree_reads_any(join->right, d->outer);

    if (right_reads && join->join.kind == JOIN_INNER && !join->join.dependent &&
        !tree_reads_any(join->input, d->outer)) {
        struct plan *left = join->input;
        join->input = join->right;
        join->right = left;
        right_reads = false;
    }
    TRY(push_domain(d, &join->input, given));
    TRY(bind_outer(d, join, join->right, *given));
    join->join.dependent |= right_reads;
    return edit_refresh(d->o, join);
}

static int push_through(struct domain *d, struct plan **link, struct plan_column **given)
{
    struct plan *plan = *link;

    TRY(push_domain(d, &plan->input, given));
    TRY(bind_outer(d, plan, NULL, *given));
    if (plan->kind == PLAN_PROJECT)
        return edit_hand_on(d->o, plan, *given, d->count);
    if (plan->kind == PLAN_AGGREGATE)
        return push_into_aggregate(d, link, given);
    return plan->kind == PLAN_WINDOW ? partition_by_domain(d, plan, *given)
                                     : edit_refresh(d->o, plan);
}

static int push_domain(struct domain *d, struct plan **link, struct plan_column **given)
{
    struct plan *plan = *link;

    *given = d->columns;
    if (!tree_reads_any(plan, d->outer))
        return edit_place(d->o, link,
                          edit_join(d->o, JOIN_INNER, plan, read_domain(d, given), NULL));
    switch (plan->kind) {
    case PLAN_JOIN:
        return plan->join.kind == JOIN_FULL ? push_into_full_join(d, link, given)
                                            : push_into_join(d, plan, given);
    case PLAN_UNION:
        return push_into_union(d, plan, given);
    case PLAN_RECURSIVE:
        return unsupported(d->o, "a recursive query that reads the columns of an outer query");
    case PLAN_VALUES:
        TRY(values_to_project(d->o, link));
        return push_domain(d, link, given);
    case PLAN_LIMIT:
        TRY(limit_to_window(d->o, link));
        return push_domain(d, link, given);
    default:
        return push_through(d, link, given);
    }
}

static bool reads_working_table(const struct plan *plan)
{
    if (!plan || plan->kind == PLAN_RECURSIVE)
        return plan && reads_working_table(plan->input);
    if (plan->kind == PLAN_SHARED)
        return !plan->shared.target->plan;
    return reads_working_table(plan->input) || reads_working_table(plan->right);
}

/* Each subquery may copy those before it, so copies have to stay small. */
enum { COPY_MAX_OPERATORS = 200 };

static size_t count_operators(const struct plan *plan)
{
    return plan ? 1 + count_operators(plan->input) + count_operators(plan->right) : 0;
}

static struct shared_plan *share(struct optimizer *o, struct plan *plan, const char *name)
{
    struct shared_plan *shared = plan ? EDIT_NEW(o, struct shared_plan, 1) : NULL;

    if (shared)
        *shared = (struct shared_plan){ .plan = plan, .name = name };
    return shared;
}

static int mark_read(void *read, const struct expr **expr)
{
    expr_mark_columns(*expr, read);
    return 0;
}

/* The right side need not be evaluated for a row that the join's condition rules out by itself, and
 * must not be if the condition guards it against errors. `again` gives d->columns under new ids. */
static struct plan *keep_matchable(struct domain *d, const struct plan *join, struct plan *again)
{
    struct conjuncts all = { 0 }, own = { 0 };
    struct substitution s;

    if (!again || conjuncts_add(&d->o->exprs, &all, join->join.condition) ||
        substitution_init(&s, d->o))
        return NULL;
    for (size_t i = 0; i < again->column_count; i++)
        if (substitution_rename(&s, &d->columns[i], again->columns[i].id))
            return NULL;
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i]->is_volatile || !expr_reads_only(all.items[i], d->outer))
            continue;
        const struct expr *conjunct = substitute(&s, all.items[i]);
        if (!conjunct || conjuncts_add(&d->o->exprs, &own, conjunct))
            return NULL;
    }
    return edit_filter(d->o, again, &own);
}

/* The columns of a join's left side that its right side reads, and then any others that its
 * condition does. Sets d->count to the number of the first. */
static struct plan_column *find_read_columns(struct domain *d, struct plan *join, size_t *count)
{
    const struct plan *left = join->input;
    bool *by_right = EDIT_NEW(d->o, bool, d->o->id_count);
    bool *by_condition = EDIT_NEW(d->o, bool, d->o->id_count);
    struct plan_column *columns = EDIT_NEW(d->o, struct plan_column, left->column_count);
    if (!by_right || !by_condition || !columns || plan_visit_tree(join->right, mark_read, by_right))
        return NULL;

    if (join->join.condition)
        expr_mark_columns(join->join.condition, by_condition);
    for (size_t i = 0; i < left->column_count; i++)
        if (by_right[left->columns[i].id])
            columns[d->count++] = left->columns[i];
    *count = d->count;
    for (size_t i = 0; i < left->column_count; i++)
        if (!by_right[left->columns[i].id] && by_condition[left->columns[i].id])
            columns[(*count)++] = left->columns[i];
    return columns;
}

/* Shares the join's left side, and groups a second reader of it into the domain. */
static int make_domain(struct domain *d, struct plan *join)
{
    struct optimizer *o = d->o;
    struct plan *left = join->input;
    struct shared_plan *rows = share(o, left, "outer rows");
    size_t count;
    if (!rows || !(d->columns = find_read_columns(d, join, &count)))
        return edit_failure(o);

    struct plan *again =
        read_shared(d, rows, d->columns, edit_renumber(o, d->columns, count), count);
    struct plan *distinct = edit_operator(o, PLAN_AGGREGATE, keep_matchable(d, join, again));
    if (!distinct || !(d->values = share(o, distinct, "outer values")))
        return edit_failure(o);

    distinct->column_count = distinct->aggregate.key_count = d->count;
    if (!(distinct->aggregate.keys = column_exprs(d, again->columns)) ||
        !(distinct->columns = edit_renumber(o, d->columns, d->count)))
        return edit_failure(o);
    return edit_place(o, &join->input,
                      read_shared(d, rows, left->columns, left->columns, left->column_count));
}

static int unnest_join(struct optimizer *o, struct plan *join, bool *changed)
{
    struct domain d = { o, id_set_given_by(o, join->input) };
    struct plan_column *given;
    if (!d.outer)
        return edit_failure(o);

    join->join.dependent = false;
    if (!tree_reads_any(join->right, d.outer))
        return 0;
    *changed = true;
    TRY(unnest(o, &join->input, changed));
    d.copies = reads_working_table(join->input);
    if (d.copies &&
        (plan_is_volatile(join->input) || count_operators(join->input) > COPY_MAX_OPERATORS))
        return unsupported(o, "this kind of correlated subquery in the recursive part of a query");
    TRY(make_domain(&d, join));
    TRY(push_domain(&d, &join->right, &given));
    return add_domain_match(&d, join, d.columns, given);
}

/* From the top down, so that a side that is shared reads no outside column any more. */
int unnest(struct optimizer *o, struct plan **link, bool *changed)
{
    struct plan *plan = *link;
    if (!plan)
        return 0;

    if (plan->kind == PLAN_JOIN && plan->join.dependent)
        TRY(unnest_join(o, plan, changed));
    TRY(unnest(o, &plan->input, changed));
    TRY(unnest(o, &plan->right, changed));
    return edit_refresh(o, plan);
}
