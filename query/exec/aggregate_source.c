/* GROUP BY, DISTINCT and aggregates.
 *
 * A plain GROUP BY is one grouping set. A set whose keys are all in another is rolled up from that
 * one's groups, if the states allow; only the other sets see the input.
 */
#include "query/exec/aggregation.h"
#include "query/exec/operators.h"
#include "query/exec/spill.h"
#include "query/scan/scan.h"

/* With fewer groups of one key, or of several, each dictionary's codes find them cheaply enough. */
enum { NUMBERED_MIN_GROUPS = 4 << 10, NUMBERED_MIN_COMBINATIONS = 1 << 10 };

struct key_set {
    uint64_t bits;
    size_t key_count;
    size_t *keys; /* their places among the plan's */
    bool rolls_up;
    struct aggregation aggregation;
    size_t end_morsel;
};

struct aggregate_source {
    struct source source;
    struct sink sink;
    const struct plan *plan;
    struct sink_exprs exprs; /* the keys, then what the states need */
    size_t state_count;
    struct feed *feeds;
    size_t *call_states;
    size_t set_count;
    struct key_set *sets; /* none has more keys than one before it */
};

static void keep_true_rows(const struct vector *condition, enum isa isa, uint64_t *mask)
{
    /* A range of one code, from 1, is the true rows. */
    key_set_kernels_for(isa)->bitmap_test(NULL, 1, (struct key_codes){ condition->data, 1 }, mask);
    if (condition->nulls)
        mask_and_not(mask, condition->nulls);
}

static int find_input(const struct aggregate_source *a, size_t state, const struct batch *values,
                      struct worker *worker, struct state_input *out)
{
    const struct aggregate_call *call = a->feeds[state].call;
    const struct vector *args = &values->columns[a->feeds[state].first_value];
    bool loses_rows = call->filter;

    *out = (struct state_input){ state, args };
    for (size_t i = 0; i < aggregate_input_count(call); i++)
        loses_rows |= args[i].nulls != NULL;
    if (!loses_rows)
        return 0;

    uint64_t *rows = arena_alloc(&worker->sink_scratch, sizeof mask_full);
    if (!rows)
        return error_memory(&worker->err);
    batch_live(values, rows);
    for (size_t i = 0; i < aggregate_input_count(call); i++)
        if (args[i].nulls)
            mask_and_not(rows, args[i].nulls);
    if (call->filter)
        keep_true_rows(&values->columns[a->feeds[state].filter], worker->execution->runtime.isa,
                       rows);
    out->rows = rows;
    return 0;
}

static int push(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    struct aggregate_source *a = CONTAINER_OF(sink, struct aggregate_source, sink);
    struct state_input *inputs =
        arena_alloc(&worker->sink_scratch, a->state_count * sizeof *inputs);
    struct vector *keys =
        arena_alloc(&worker->sink_scratch, a->plan->aggregate.key_count * sizeof *keys);
    struct batch values;
    if (!inputs || !keys)
        return error_memory(&worker->err);

    TRY(sink_exprs_run(&a->exprs, worker, batch, &values));
    for (size_t i = 0; i < a->state_count; i++) {
        static const uint64_t no_rows[MASK_WORDS];
        TRY(find_input(a, i, &values, worker, &inputs[i]));
        if (a->feeds[i].is_apart)
            inputs[i].rows = no_rows;
    }
    for (struct key_set *set = a->sets; set < a->sets + a->set_count; set++) {
        if (set->rolls_up)
            continue;
        for (size_t i = 0; i < set->key_count; i++)
            keys[i] = values.columns[set->keys[i]];
        TRY(aggregation_add(&set->aggregation, worker,
                            &(struct batch){ batch->row_count, batch->live, set->key_count, keys },
                            inputs));
    }
    return 0;
}

static bool takes_totals(const struct aggregate_call *call)
{
    const struct accumulator *accumulator = aggregate_accumulator(call);

    return !call->filter && !call->distinct &&
           (accumulator == &count_accumulator || accumulator == &integer_sum_accumulator) &&
           (!aggregate_input_count(call) || aggregate_operand(call, 0)->kind == EXPR_COLUMN);
}

static int push_totals(struct sink *sink, struct worker *worker, const struct scan_totals *totals)
{
    struct aggregate_source *a = CONTAINER_OF(sink, struct aggregate_source, sink);
    struct grouping *grouping = &a->sets->aggregation.grouping;
    struct accumulation merging = { worker->execution->runtime.isa, &worker->sink_scratch,
                                    &worker->err };
    char *group;

    TRY(grouping_only_group(grouping, worker, &group));
    for (size_t i = 0; i < a->state_count; i++) {
        const struct aggregate_call *call = a->feeds[i].call;
        const struct group_state *state = &grouping->layout.states[i];
        struct integer_sum total = { .count = totals->row_count };
        if (aggregate_input_count(call))
            total = totals->columns[a->exprs.places[aggregate_operand(call, 0)->column.id]];
        TRY(state->accumulator->merge(
            group + state->offset,
            state->accumulator == &count_accumulator ? (void *)&total.count : &total, state->lane,
            &merging));
    }
    return 0;
}

/* Merges one set's groups into those of a smaller set. */
struct rollup {
    struct key_set *from, *to;
};

static int roll_up_groups(void *context, struct worker *worker, char *const *groups, size_t count,
                          struct vector *columns)
{
    const struct rollup *rollup = context;
    size_t kept = 0;

    for (size_t i = 0; i < rollup->from->key_count; i++)
        if (rollup->to->bits >> rollup->from->keys[i] & 1)
            columns[kept++] = columns[i];
    TRY(grouping_merge(&rollup->to->aggregation.grouping, worker,
                       &(struct batch){ count, NULL, kept, columns },
                       &rollup->from->aggregation.grouping, groups));
    arena_reset(&worker->scratch);
    return 0;
}

static int roll_up_morsel(void *context, struct worker *worker)
{
    struct rollup *rollup = context;

    return grouping_visit(&rollup->from->aggregation.grouping, worker, worker->morsel, 0,
                          roll_up_groups, rollup);
}

/* Of the earlier sets that have all its keys, the one with the fewest groups; or NULL. */
static struct key_set *smallest_superset(const struct aggregate_source *a,
                                         const struct key_set *set)
{
    struct key_set *best = NULL;

    for (struct key_set *other = a->sets; other < set; other++)
        if (!(set->bits & ~other->bits) && (!best || other->aggregation.grouping.group_count <=
                                                         best->aggregation.grouping.group_count))
            best = other;
    return best;
}

static int close_set(struct aggregate_source *a, struct key_set *set, struct execution *execution,
                     struct error *err)
{
    struct rollup rollup = { set->rolls_up ? smallest_superset(a, set) : NULL, set };

    if (rollup.from) {
        struct grouping *from = &rollup.from->aggregation.grouping;
        TRY(pipeline_for_each(execution, from->morsel_count, roll_up_morsel, &rollup, err));
    }
    TRY(aggregation_close(&set->aggregation, execution, err));
    a->source.morsel_count += set->key_count ? set->aggregation.grouping.morsel_count : 1;
    set->end_morsel = a->source.morsel_count;
    return 0;
}

struct output {
    const struct aggregate_source *aggregate;
    const struct key_set *set;
};

/* Moves the set's keys to their places, and fills in the others and the set's own column. */
static int spread_keys(const struct plan *plan, const struct key_set *set, struct vector *columns,
                       struct worker *worker)
{
    for (size_t i = plan->aggregate.key_count, next = set->key_count; i-- > 0;) {
        if (set->bits >> i & 1)
            columns[i] = columns[--next];
        else
            TRY(vector_constant(&columns[i], type_lane(plan->columns[i].type),
                                &(struct value){ .is_null = true }, &worker->scratch,
                                &worker->err));
    }
    return vector_constant(&columns[plan->column_count - 1], LANE_I64,
                           &(struct value){ .integer = set->bits }, &worker->scratch, &worker->err);
}

static int emit_groups(void *context, struct worker *worker, char *const *groups, size_t count,
                       struct vector *columns)
{
    const struct output *output = context;
    const struct aggregate_source *a = output->aggregate;
    const struct plan *plan = a->plan;
    const struct group_state *states = output->set->aggregation.grouping.layout.states;
    struct accumulation finishing = { worker->execution->runtime.isa, &worker->scratch,
                                      &worker->err };

    for (size_t i = 0; i < output->set->key_count; i++)
        sink_exprs_restore(&a->exprs, output->set->keys[i], &columns[i], count);
    if (plan->aggregate.set_count)
        TRY(spread_keys(plan, output->set, columns, worker));
    for (size_t i = 0; i < plan->aggregate.call_count; i++)
        TRY(aggregate_finish(&plan->aggregate.calls[i], groups, states[a->call_states[i]].offset,
                             count, &finishing, &columns[plan->aggregate.key_count + i]));
    return worker_emit(worker, &(struct batch){ count, NULL, plan->column_count, columns });
}

static int produce(struct source *source, struct worker *worker)
{
    struct aggregate_source *a = CONTAINER_OF(source, struct aggregate_source, source);
    struct key_set *set = a->sets;
    size_t first_morsel = 0, column_count = a->plan->column_count;

    for (; worker->morsel >= set->end_morsel; set++)
        first_morsel = set->end_morsel;

    struct grouping *grouping = &set->aggregation.grouping;
    struct output output = { a, set };
    if (grouping->morsel_count)
        return grouping_visit(grouping, worker, worker->morsel - first_morsel,
                              column_count - set->key_count, emit_groups, &output);

    /* With no keys there is one group, even of no rows. */
    char *group = arena_zalloc(&worker->scratch, grouping->layout.size_bytes);
    struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, column_count);
    return group && columns ? emit_groups(&output, worker, &group, 1, columns)
                            : error_memory(&worker->err);
}

static void destroy(struct source *source)
{
    struct aggregate_source *a = CONTAINER_OF(source, struct aggregate_source, source);

    sink_exprs_fini(&a->exprs);
    for (size_t i = 0; i < a->set_count; i++)
        aggregation_fini(&a->sets[i].aggregation);
}

static int add_state(struct aggregate_source *a, const struct aggregate_call *call,
                     struct error *err)
{
    struct feed *feed = &a->feeds[a->state_count];

    a->state_count++;
    feed->call = call;
    feed->first_value = a->exprs.count;
    for (size_t i = 0; i < aggregate_input_count(call) + call->order_count; i++)
        TRY(sink_exprs_add(&a->exprs, aggregate_operand(call, i), call->filter, err));
    feed->filter = a->exprs.count;
    return call->filter ? sink_exprs_add(&a->exprs, call->filter, NULL, err) : 0;
}

static int assign_states(struct aggregate_source *a, struct arena *arena, struct error *err)
{
    size_t call_count = a->plan->aggregate.call_count;

    a->feeds = ARENA_NEW(arena, struct feed, call_count);
    a->call_states = ARENA_NEW(arena, size_t, call_count);
    if (!a->feeds || !a->call_states)
        return error_memory(err);

    for (size_t i = 0; i < call_count; i++) {
        const struct aggregate_call *call = &a->plan->aggregate.calls[i];
        size_t state = 0;
        while (state < a->state_count && !aggregate_shares_state(call, a->feeds[state].call))
            state++;
        a->call_states[i] = state;
        if (state == a->state_count)
            TRY(add_state(a, call, err));
    }
    return 0;
}

static int add_set(struct aggregate_source *a, uint64_t bits, struct execution *execution,
                   struct error *err)
{
    const struct plan *plan = a->plan;
    struct key_set *set = &a->sets[a->set_count++];
    if (!(set->keys = ARENA_NEW(&execution->arena, size_t, plan->aggregate.key_count)))
        return error_memory(err);

    for (size_t i = 0; i < plan->aggregate.key_count; i++)
        if (!plan->aggregate.set_count || bits >> i & 1)
            set->keys[set->key_count++] = i;
    set->bits = bits;
    set->rolls_up = smallest_superset(a, set);
    for (size_t i = 0; i < a->state_count; i++)
        set->rolls_up &= aggregation_rolls_up(a->feeds[i].call);
    return aggregation_init(&set->aggregation, &a->exprs, set->keys, set->key_count, a->feeds,
                            a->state_count, err);
}

static int add_sets(struct aggregate_source *a, struct execution *execution, struct error *err)
{
    const struct plan *plan = a->plan;

    if (!(a->sets =
              ARENA_NEW(&execution->arena, struct key_set, MAX(plan->aggregate.set_count, 1))))
        return error_memory(err);
    if (!plan->aggregate.set_count)
        return add_set(a, 0, execution, err);
    for (int size = (int)plan->aggregate.key_count; size >= 0; size--)
        for (size_t i = 0; i < plan->aggregate.set_count; i++)
            if (__builtin_popcountll(plan->aggregate.sets[i]) == size)
                TRY(add_set(a, plan->aggregate.sets[i], execution, err));
    return 0;
}

/* Where the keys cannot divide an input that has spilled, the values of a DISTINCT call still can:
 * they are found by a SELECT DISTINCT of the keys and arguments, which spills in its turn. */
struct distinct_feed {
    struct sink sink;
    struct aggregate_source *aggregate;
    size_t state;
};

static int set_distinct_apart(struct aggregate_source *a, struct arena *arena, struct error *err)
{
    for (size_t i = 0; i < a->state_count; i++) {
        if (!aggregate_takes_distinct_rows(a->feeds[i].call))
            continue;
        struct aggregate_call *plain = arena_copy(arena, a->feeds[i].call, sizeof *plain);
        if (!plain)
            return error_memory(err);
        plain->distinct = false;
        a->feeds[i].call = plain;
        a->feeds[i].is_apart = true;
    }
    return 0;
}

static int push_distinct(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    const struct distinct_feed *feed = CONTAINER_OF(sink, struct distinct_feed, sink);
    struct key_set *set = feed->aggregate->sets;
    struct batch keys = { batch->row_count, batch->live, set->key_count, batch->columns };
    struct state_input input;

    TRY(find_input(feed->aggregate, feed->state, batch, worker, &input));
    return grouping_add(&set->aggregation.grouping, worker, &keys, &input, 1);
}

static int feed_distinct(struct aggregate_source *a, size_t state, struct execution *execution,
                         struct error *err)
{
    struct feed *feed = &a->feeds[state];
    size_t key_count = a->sets->key_count, filter = key_count + feed->filter - feed->first_value;
    size_t count = filter + (a->feeds[state].call->filter != NULL);
    struct plan *plan = ARENA_NEW(&execution->arena, struct plan, 1);
    struct plan_column *columns = ARENA_NEW(&execution->arena, struct plan_column, count);
    const struct expr **exprs = ARENA_NEW(&execution->arena, const struct expr *, count);
    if (!plan || !columns || !exprs)
        return error_memory(err);

    for (size_t i = 0; i < count; i++) {
        size_t place = i < key_count ? a->sets->keys[i] : feed->first_value + i - key_count;
        exprs[i] = a->exprs.exprs[place];
        columns[i] = a->exprs.columns[place];
    }
    *plan = (struct plan){ PLAN_AGGREGATE, a->plan->input, .column_count = count,
                           .columns = columns, .aggregate = { count, .keys = exprs } };
    *feed = (struct feed){ feed->call, key_count, filter };
    struct distinct_feed sink = { { push_distinct }, a, state };
    return pipeline_drain(execution, plan, &sink.sink, err);
}

static int number_texts(struct aggregate_source *a, struct error *err)
{
    bool has_many_groups =
        a->plan->rows >=
        (a->plan->aggregate.key_count > 1 ? NUMBERED_MIN_COMBINATIONS : NUMBERED_MIN_GROUPS);

    for (size_t i = 0; i < a->state_count; i++) {
        TRY(aggregation_number_operands(&a->feeds[i], &a->exprs, err));
        has_many_groups |= a->feeds[i].call->distinct;
    }
    for (size_t i = 0; has_many_groups && i < a->plan->aggregate.key_count; i++)
        TRY(sink_exprs_number(&a->exprs, i, err));
    return 0;
}

static int accumulate(struct aggregate_source *a, struct execution *execution, struct error *err)
{
    const struct plan *plan = a->plan;

    TRY(sink_exprs_init(&a->exprs, execution, plan->input, err));
    for (size_t i = 0; i < plan->aggregate.key_count; i++)
        TRY(sink_exprs_add(&a->exprs, plan->aggregate.keys[i], NULL, err));
    TRY(assign_states(a, &execution->arena, err));
    bool only_totals =
        !plan->aggregate.key_count && !plan->aggregate.set_count && plan->input->kind == PLAN_SCAN;
    for (size_t i = 0; i < a->state_count; i++)
        only_totals &= takes_totals(a->feeds[i].call);
    a->sink.push_totals = only_totals ? push_totals : NULL;
    if (execution->part && execution->part->distinct_apart)
        TRY(set_distinct_apart(a, &execution->arena, err));
    else
        TRY(number_texts(a, err));
    TRY(add_sets(a, execution, err));
    TRY(pipeline_drain(execution, plan->input, &a->sink, err));
    for (size_t i = 0; i < a->state_count; i++)
        if (a->feeds[i].is_apart)
            TRY(feed_distinct(a, i, execution, err));
    for (size_t i = 0; i < a->set_count; i++)
        TRY(close_set(a, &a->sets[i], execution, err));
    return 0;
}

int aggregate_source_create(struct execution *execution, const struct plan *plan,
                            struct source **out, struct error *err)
{
    struct aggregate_source *a = ARENA_NEW(&execution->arena, struct aggregate_source, 1);
    if (!a)
        return error_memory(err);

    a->source = (struct source){ 0, produce, destroy };
    a->sink.push = push;
    a->plan = plan;
    return source_unless_failed(&a->source, accumulate(a, execution, err), out);
}
