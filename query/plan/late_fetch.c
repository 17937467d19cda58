/* A table's unique key stands for its other columns. Those that are only carried, as grouping keys
 * beside that key or through a TopN, are left behind, and a left join on the key fetches them for
 * the rows that remain. Where an outer join made the key NULL, it made them NULL too. */
#include "query/plan/logical.h"
#include "query/scan/cost.h"

/* A column of a scan. */
struct origin {
    struct plan *scan; /* NULL if there is none */
    size_t place;
};

/* Makes a second scan of a table. */
struct fetch {
    struct optimizer *o;
    const struct plan *first;
    size_t count;
    struct plan_column *columns;
    size_t *sources;
};

/* The input that has a column, and its id there, if the operator hands its values on unchanged. */
static struct plan *step_down(struct plan *plan, column_id *id)
{
    if (plan->kind == PLAN_PROJECT) {
        const struct expr *expr = plan->project.exprs[plan_find_column(plan, *id)];
        if (expr->kind != EXPR_COLUMN)
            return NULL;
        *id = expr->column.id;
        return plan->input;
    }
    if (plan->kind != PLAN_JOIN && plan->kind != PLAN_FILTER)
        return NULL;
    if (plan_find_column(plan->input, *id) >= 0)
        return plan->input;
    return plan->right && plan_find_column(plan->right, *id) >= 0 ? plan->right : NULL;
}

static struct origin find_origin(struct plan *plan, const struct expr *expr)
{
    if (expr->kind != EXPR_COLUMN)
        return (struct origin){ 0 };

    column_id id = expr->column.id;
    while (plan && plan->kind != PLAN_SCAN)
        plan = step_down(plan, &id);
    return (struct origin){ plan, plan ? plan_find_column(plan, id) : 0 };
}

/* Damage is left for the scan to report. */
static bool is_unique(struct origin origin)
{
    struct column_summary summary;
    struct error ignored;

    return origin.scan &&
           !table_summarise(origin.scan->scan.table, origin.scan->scan.sources[origin.place],
                            &summary, &ignored) &&
           summary.unique;
}

/* The unique column that a conjunct of the condition makes equal to `expr`. */
static struct origin equated_key(struct plan *plan, const struct expr *condition,
                                 const struct expr *expr)
{
    for (size_t i = 0; condition && i < condition->arg_count; i++) {
        struct origin key = { 0 };
        if (condition->kind == EXPR_AND)
            key = equated_key(plan, condition->args[i], expr);
        else if (condition->kind == EXPR_COMPARE && condition->comparison == COMPARE_EQUAL &&
                 expr_equal(condition->args[!i], expr))
            key = find_origin(plan, condition->args[i]);
        if (is_unique(key))
            return key;
    }
    return (struct origin){ 0 };
}

/* A unique column of `scan` that has the value of `expr` in every row of `plan`. */
static struct origin find_key(struct plan *plan, const struct expr *expr, const struct plan *scan)
{
    struct origin key = find_origin(plan, expr);
    if (expr->kind != EXPR_COLUMN || (key.scan == scan && is_unique(key)))
        return key;

    for (column_id id = expr->column.id; plan && id == expr->column.id;
         plan = step_down(plan, &id)) {
        if (plan->kind == PLAN_JOIN && plan->join.kind == JOIN_INNER &&
            (key = equated_key(plan, plan->join.condition, expr)).scan == scan)
            return key;
    }
    return (struct origin){ 0 };
}

static int fetch_init(struct fetch *f, struct optimizer *o, const struct plan *first, size_t most)
{
    f->o = o;
    f->first = first;
    f->count = 0;
    f->columns = EDIT_NEW(o, struct plan_column, most + 1);
    f->sources = EDIT_NEW(o, size_t, most + 1);
    return f->columns && f->sources ? 0 : edit_failure(o);
}

static void fetch_add(struct fetch *f, size_t place, column_id id)
{
    f->sources[f->count] = f->first->scan.sources[place];
    f->columns[f->count] = f->first->columns[place];
    f->columns[f->count++].id = id;
}

/* Joins the rows at `*link`, where `key` has the values of the column at `place`, to the scan. */
static int fetch_join(struct fetch *f, struct plan **link, const struct plan_column *key,
                      size_t place)
{
    struct optimizer *o = f->o;
    struct plan *scan = EDIT_NEW(o, struct plan, 1);
    if (!scan)
        return edit_failure(o);

    fetch_add(f, place, o->id_count++);
    *scan = (struct plan){ PLAN_SCAN, .column_count = f->count, .columns = f->columns,
                           .scan = { f->first->scan.table, f->sources } };
    const struct expr *same = expr_compare(&o->exprs, COMPARE_EQUAL, edit_column(o, key),
                                           edit_column(o, &f->columns[f->count - 1]));
    return edit_place(o, link,
                      same ? edit_join(o, JOIN_LEFT, *link, scan, &(struct conjuncts){ 1, &same })
                           : NULL);
}

/* Grouping. */

/* Takes from the aggregate the keys that come from the same scan as key number `at`, if one of the
 * others is a unique key of that scan. */
static int drop_dependent_keys(struct optimizer *o, struct plan **link, struct plan *aggregate,
                               size_t at, bool *dropped)
{
    const struct expr **keys = aggregate->aggregate.keys;
    size_t key_count = aggregate->aggregate.key_count, unique = 0, kept = 0;
    struct plan *scan = find_origin(aggregate->input, keys[at]).scan;
    struct origin key = { 0 };
    struct fetch fetch;

    while (scan && unique < key_count &&
           !(key = find_key(aggregate->input, keys[unique], scan)).scan)
        unique++;
    if (!key.scan || unique == at)
        return 0;

    const struct plan_column key_column = aggregate->columns[unique];
    struct plan_column *columns = EDIT_NEW(o, struct plan_column, aggregate->column_count);
    TRY(fetch_init(&fetch, o, scan, key_count));
    if (!columns)
        return edit_failure(o);
    for (size_t i = 0; i < aggregate->column_count; i++) {
        struct origin origin = { 0 };
        if (i < key_count && i != unique)
            origin = find_origin(aggregate->input, keys[i]);
        if (origin.scan == scan) {
            fetch_add(&fetch, origin.place, aggregate->columns[i].id);
            continue;
        }
        if (i < key_count)
            keys[kept] = keys[i];
        columns[kept++] = aggregate->columns[i];
    }
    aggregate->columns = columns;
    aggregate->column_count = kept;
    aggregate->aggregate.key_count -= fetch.count;
    *dropped = true;
    return fetch_join(&fetch, link, &key_column, key.place);
}

/* Only text is worth a join. The joins go directly over the aggregate, the latest lowest, since it
 * may fetch the key of an earlier one. */
static int fetch_after_groups(struct optimizer *o, struct plan **link, bool *changed)
{
    struct plan *aggregate = *link;
    size_t count = MIN(aggregate->aggregate.key_count, GROUPING_SET_MAX_KEYS);

    for (size_t i = 0; i < count; i++) {
        bool dropped = false;
        if (type_lane(aggregate->columns[i].type) == LANE_TEXT)
            TRY(drop_dependent_keys(o, link, aggregate, i, &dropped));
        if (dropped) {
            *changed = true;
            TRY(fetch_after_groups(o, &(*link)->input, changed));
            return edit_refresh(o, *link);
        }
    }
    return 0;
}

/* TopN. */

/* If it is a left join on a table's unique key, sets that and returns the left side's column. */
static const struct expr *lookup_key(struct plan *join, struct origin *key)
{
    const struct expr *same = join->kind == PLAN_JOIN ? join->join.condition : NULL;
    if (!same || join->join.kind != JOIN_LEFT || same->kind != EXPR_COMPARE ||
        same->comparison != COMPARE_EQUAL || join->right->kind != PLAN_SCAN)
        return NULL;

    for (size_t i = 0; i < 2; i++) {
        const struct expr *left = same->args[i], *right = same->args[!i];
        if (left->kind == EXPR_COLUMN && plan_find_column(join->input, left->column.id) >= 0 &&
            right->kind == EXPR_COLUMN && plan_find_column(join->right, right->column.id) >= 0 &&
            is_unique(find_origin(join->right, right))) {
            *key = find_origin(join->right, right);
            return left;
        }
    }
    return NULL;
}

bool join_is_lookup(struct plan *join)
{
    struct origin key;

    return lookup_key(join, &key);
}

/* Makes the operators above the scan of `key` give a column with its values, and sets `*found` to
 * that. A lookup's own left key will do, and may leave the lookup idle. */
static int carry(struct optimizer *o, struct plan *plan, struct origin *key,
                 const struct plan_column **found)
{
    if (plan == key->scan)
        *found = &plan->columns[key->place];
    if (!plan ||
        (plan->kind != PLAN_PROJECT && plan->kind != PLAN_JOIN && plan->kind != PLAN_FILTER))
        return 0;

    const struct expr *left = plan->right == key->scan ? lookup_key(plan, key) : NULL;
    if (left)
        *found = &plan->input->columns[plan_find_column(plan->input, left->column.id)];
    if (!*found)
        TRY(carry(o, plan->input, key, found));
    if (!*found)
        TRY(carry(o, plan->right, key, found));
    if (*found && plan->kind == PLAN_PROJECT)
        return edit_hand_on(o, plan, *found, 1);
    return *found ? edit_refresh(o, plan) : 0;
}

static struct origin first_unique(struct plan *scan)
{
    for (size_t i = 0; i < scan->column_count; i++)
        if (is_unique((struct origin){ scan, i }))
            return (struct origin){ scan, i };
    return (struct origin){ 0 };
}

/* The rows of a TopN, and the joins so far that fetch their columns. */
struct top {
    struct optimizer *o;
    struct plan *sort, *fetched;
    size_t count;
    struct origin *origins; /* of the sort's columns, but for its keys and those judged already */
    const struct plan_column *columns;
    struct substitution renames;
};

static int fetch_for_top(struct top *t, struct plan *scan)
{
    struct optimizer *o = t->o;
    struct origin key = first_unique(scan);
    struct fetch fetch;
    double width = 0;
    const struct plan_column *found = NULL;

    for (size_t i = 0; i < t->count; i++)
        if (t->origins[i].scan == scan)
            width += cost_width(t->columns[i].type);
    bool pays = key.scan && width >= LATE_FETCH_MIN_WIDTH &&
                scan->scan.table->rows.row_count >= LATE_FETCH_MIN_ROWS;
    TRY(fetch_init(&fetch, o, scan, t->count));
    for (size_t i = 0; i < t->count; i++) {
        if (t->origins[i].scan != scan)
            continue;
        t->origins[i].scan = NULL;
        if (!pays)
            continue;
        TRY(substitution_rename(&t->renames, &t->columns[i], o->id_count));
        fetch_add(&fetch, t->origins[i].place, o->id_count++);
    }
    if (!pays)
        return 0;
    TRY(carry(o, t->sort->input, &key, &found));
    return fetch_join(&fetch, &t->fetched, found, key.place);
}

/* Limit, Project, Sort become Limit, Project, Sort, the joins, Limit, Sort. */
static int fetch_after_top(struct optimizer *o, struct plan *limit, bool *changed)
{
    struct plan *project = limit->input, *sort = project->input;
    struct top t = { o,
                     sort,
                     edit_operator(o, PLAN_LIMIT, sort),
                     .count = sort->column_count,
                     .origins = EDIT_NEW(o, struct origin, sort->column_count),
                     .columns = sort->columns };
    struct plan *again = edit_concat(o, sort, 1, NULL, 0, sizeof *sort);
    if (!t.fetched || !t.origins || !again)
        return edit_failure(o);

    t.fetched->limit = limit->limit;
    TRY(substitution_init(&t.renames, o));
    for (size_t i = 0; i < t.count; i++) {
        const struct expr *column = edit_column(o, &t.columns[i]);
        if (!column)
            return edit_failure(o);
        t.origins[i] = find_origin(sort->input, column);
    }
    for (size_t i = 0; i < sort->sort.key_count; i++)
        t.origins[plan_find_column(sort, sort->sort.keys[i].column)].scan = NULL;
    for (size_t i = 0; i < t.count; i++)
        if (t.origins[i].scan)
            TRY(fetch_for_top(&t, t.origins[i].scan));
    if (t.fetched->kind == PLAN_LIMIT)
        return 0;

    *changed = true;
    limit->limit.offset = 0;
    again->input = t.fetched;
    again->sort.keys =
        edit_concat(o, sort->sort.keys, sort->sort.key_count, NULL, 0, sizeof *sort->sort.keys);
    project->input = again;
    return again->sort.keys ? substitute_operator(&t.renames, project) : edit_failure(o);
}

static bool has_join(const struct plan *plan)
{
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER)
        plan = plan->input;
    return plan->kind == PLAN_JOIN;
}

/* Over a bare scan, a TopN of few rows is pushed down instead. */
static bool is_short_page(const struct plan *plan)
{
    return plan->kind == PLAN_LIMIT && plan->limit.count <= LATE_FETCH_MAX_KEPT &&
           plan->input->kind == PLAN_PROJECT && plan->input->input->kind == PLAN_SORT &&
           (plan->limit.offset >= LATE_FETCH_MIN_ROWS || has_join(plan->input->input->input));
}

int fetch_late(struct optimizer *o, struct plan **link, bool *changed)
{
    struct plan *plan = *link;
    if (!plan || plan->kind == PLAN_RECURSIVE)
        return 0;

    TRY(fetch_late(o, &plan->input, changed));
    TRY(fetch_late(o, &plan->right, changed));
    TRY(edit_refresh(o, plan));
    if (plan->kind == PLAN_AGGREGATE && !plan->aggregate.set_count)
        return fetch_after_groups(o, link, changed);
    return is_short_page(plan) ? fetch_after_top(o, plan, changed) : 0;
}
