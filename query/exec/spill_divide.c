/* How each operator is divided, and the source that runs its parts one after another. */
#include "query/exec/join.h"
#include "query/exec/spill.h"
#include "query/exec/stash_divide.h"

/* Hashing reaches single keys long before this level; it only guards against bad luck. */
enum { HASH_MAX_LEVELS = 12 };

enum method {
    METHOD_NONE,
    METHOD_HASH,     /* equal keys meet in one part */
    METHOD_RANGE,    /* a sort */
    METHOD_SLICE,    /* each half of a join's build side meets the whole probe side */
    METHOD_SET,      /* each grouping set sees the whole input */
    METHOD_DISTINCT, /* one part, whose DISTINCT calls find their values by groupings of their own
                      */
};

struct division {
    struct source source;
    const struct plan *plan;
    struct step *next;
    enum method method;
    struct execution execution; /* of the part in hand */
    struct spill_part whole, part;
    struct stash *stashes[2];
    struct join_carry *carry;
    uint64_t one_key;      /* a bit for each part */
    uint64_t earlier_rows; /* of a sort */
    size_t part_count, next_part;
    struct plan part_plan;
    struct pipeline *pipeline; /* holds the part's sources and steps; it is never run */
};

/* A key that has one value for a row however often it is computed, and that every set has. */
static bool key_divides(const struct plan *plan, size_t k)
{
    bool divides = !plan->aggregate.keys[k]->is_volatile;

    for (size_t i = 0; i < plan->aggregate.set_count; i++)
        divides &= plan->aggregate.sets[i] >> k & 1;
    return divides;
}

static int refuse_volatile(void *context, const struct expr **expr)
{
    (void)context;
    return (*expr)->is_volatile;
}

static enum method aggregate_method(const struct plan *plan, const struct spill_part *part,
                                    bool may_hash)
{
    for (size_t k = 0; may_hash && k < plan->aggregate.key_count; k++)
        if (key_divides(plan, k))
            return METHOD_HASH;
    if (plan_visit_exprs((struct plan *)plan, refuse_volatile, NULL))
        return METHOD_NONE;
    if (plan->aggregate.set_count > 1)
        return METHOD_SET;
    for (size_t i = 0; !(part && part->distinct_apart) && i < plan->aggregate.call_count; i++)
        if (aggregate_takes_distinct_rows(&plan->aggregate.calls[i]))
            return METHOD_DISTINCT;
    return METHOD_NONE;
}

static enum method method_for(const struct execution *execution, const struct plan *plan)
{
    const struct spill_part *part = execution->part;
    bool may_hash = !part || (!part->one_key && part->level < HASH_MAX_LEVELS);

    if (part && part->whole)
        return METHOD_NONE;
    switch (plan->kind) {
    case PLAN_JOIN:
        return may_hash && plan->join.key_count ? METHOD_HASH : METHOD_SLICE;
    case PLAN_AGGREGATE:
        return aggregate_method(plan, part, may_hash);
    case PLAN_WINDOW:
        return may_hash && plan->window.partition_count ? METHOD_HASH : METHOD_NONE;
    default:
        return plan->sort.key_count ? METHOD_RANGE : METHOD_NONE;
    }
}

bool spill_can_divide(const struct execution *execution, const struct plan *plan)
{
    return method_for(execution, plan) != METHOD_NONE;
}

/* The side that the operator holds in memory. */
static size_t held_side(const struct plan *plan)
{
    return plan->kind == PLAN_JOIN;
}

static int list_keys(const struct plan *plan, size_t side, struct expr_builder *b,
                     struct hash_division *out)
{
    size_t most = plan->kind == PLAN_JOIN     ? plan->join.key_count
                  : plan->kind == PLAN_WINDOW ? plan->window.partition_count
                                              : plan->aggregate.key_count;
    const struct expr **keys = ARENA_NEW(b->arena, const struct expr *, most);
    if (!(out->keys = keys))
        return error_memory(b->err);

    for (size_t k = 0; k < most; k++) {
        if (plan->kind == PLAN_JOIN) {
            keys[out->key_count++] = side ? plan->join.keys[k].right : plan->join.keys[k].left;
        } else if (plan->kind == PLAN_WINDOW) {
            const struct plan_column *column =
                &plan->columns[plan_find_column(plan, plan->window.keys[k].column)];
            if (!(keys[out->key_count++] = expr_column(b, column->id, column->name, column->type)))
                return error_code(b->err->code);
        } else if (key_divides(plan, k)) {
            keys[out->key_count++] = plan->aggregate.keys[k];
        }
    }
    return 0;
}

/* Makes d->stashes[side]; an input that is not to be divided may have a stash already. */
static int stash_side(struct division *d, size_t side, struct error *err)
{
    struct execution *outer = d->execution.outer;
    const struct plan *input = d->whole.plans[side];

    if (d->method == METHOD_HASH) {
        struct expr_builder builder = { &outer->arena, err, outer->runtime.isa };
        struct hash_division keys = { .level = d->whole.level };
        TRY(list_keys(d->plan, side, &builder, &keys));
        return stash_by_hash(outer, input, &keys, &d->stashes[side],
                             side == held_side(d->plan) ? &d->one_key : NULL, err);
    }
    if (outer->part)
        return 0;
    TRY(stash_create(outer, input, NULL, &d->stashes[side], err));
    d->whole.rows[side] = stash_part(d->stashes[side], 0);
    return 0;
}

static int stash_ranges(struct division *d, struct error *err)
{
    struct stash *ranges;

    d->part = d->whole;
    TRY(stash_by_range(&d->execution, d->plan, d->whole.rows[0], &ranges, err));
    stash_destroy(d->stashes[0]);
    d->stashes[0] = ranges;
    return 0;
}

static int start_carry(struct division *d, struct error *err)
{
    enum join_kind kind = d->plan->join.kind;
    size_t batch_count = d->whole.rows[0].end - d->whole.rows[0].first;

    if (d->whole.carry || !(join_tests_left(kind) || join_pads_left(kind)))
        return 0;
    d->whole.carry = d->carry =
        memory_zalloc(d->execution.runtime.budget, batch_count * sizeof *d->carry);
    return d->carry ? 0 : error_memory(err);
}

static int stash_inputs(struct division *d, struct error *err)
{
    const struct plan *plan = d->plan;

    if (plan->kind == PLAN_JOIN) {
        TRY(stash_side(d, 1, err));
        if (d->stashes[1] && !d->stashes[1]->file.size_bytes && !join_keeps_left(plan->join.kind))
            return 0;
    }
    TRY(stash_side(d, 0, err));
    switch (d->method) {
    case METHOD_RANGE:
        d->part_count = RANGE_PARTS;
        return stash_ranges(d, err);
    case METHOD_SLICE:
        d->part_count = 2;
        return start_carry(d, err);
    case METHOD_HASH:
        d->part_count = HASH_PARTS;
        return 0;
    default:
        d->part_count = d->method == METHOD_SET ? plan->aggregate.set_count : 1;
        return 0;
    }
}

/* Each of these narrows d->part to one part, and returns the plan to run on it, or NULL for none.
 */

static const struct plan *choose_hashed(struct division *d, size_t number)
{
    struct spill_part *part = &d->part;
    bool has_rows = false;

    for (size_t side = 0; side <= held_side(d->plan); side++) {
        part->rows[side] = stash_part(d->stashes[side], number);
        has_rows |= part->rows[side].first < part->rows[side].end;
    }
    part->one_key = d->one_key >> number & 1;
    return has_rows ? d->plan : NULL;
}

static const struct plan *choose_range(struct division *d, size_t number)
{
    const struct plan *sort = d->plan;
    uint64_t earlier = d->earlier_rows;

    d->part.rows[0] = stash_part(d->stashes[0], number);
    d->earlier_rows += stash_row_count(d->part.rows[0]);
    if (d->earlier_rows == earlier || (sort->sort.keep && earlier >= sort->sort.keep))
        return NULL;
    d->part_plan.sort.keep = sort->sort.keep ? sort->sort.keep - earlier : 0;
    d->part_plan.sort.skip = sort->sort.skip - MIN(sort->sort.skip, earlier);
    return number % 2 || d->earlier_rows <= sort->sort.skip ? sort->input : &d->part_plan;
}

static const struct plan *choose_slice(struct division *d, size_t number)
{
    struct stash_span *slice = &d->part.rows[1];
    size_t middle = (slice->first + slice->end) / 2;

    *(number ? &slice->first : &slice->end) = middle;
    d->part.one_key = true;
    d->part.more_slices |= !number;
    return number || slice->first < slice->end ? d->plan : NULL;
}

static const struct plan *choose_part(struct division *d, size_t number)
{
    d->part = d->whole;
    d->part_plan = *d->plan;
    switch (d->method) {
    case METHOD_HASH:
        return choose_hashed(d, number);
    case METHOD_RANGE:
        return choose_range(d, number);
    case METHOD_SLICE:
        return choose_slice(d, number);
    case METHOD_SET:
        d->part_plan.aggregate.sets += number;
        d->part_plan.aggregate.set_count = 1;
        d->part.one_key = false;
        return &d->part_plan;
    default:
        d->part.distinct_apart = true;
        d->part.one_key = false;
        return d->plan;
    }
}

static void close_part(struct division *d)
{
    pipeline_destroy(d->pipeline);
    d->pipeline = NULL;
    execution_fini(&d->execution);
}

static int open_part(struct division *d, struct error *err)
{
    const struct plan *plan = choose_part(d, d->next_part++);
    const struct stash_span *held = &d->part.rows[held_side(d->plan)];
    if (!plan)
        return 0;

    d->part.whole = held->end - held->first <= 1;
    TRY(job_check(d->execution.job, err));
    return pipeline_create_before(&d->execution, plan, d->next, &d->pipeline, err);
}

static struct source *source_in_hand(const struct division *d)
{
    return d->pipeline ? d->pipeline->sources[d->pipeline->current_source] : NULL;
}

static int produce(struct source *source, struct worker *worker)
{
    struct source *inner = source_in_hand(CONTAINER_OF(source, struct division, source));

    return inner ? inner->produce(inner, worker) : 0;
}

/* Takes on the morsels of the next source that has any, of this part or a later one. */
static int refill(struct source *source, struct error *err)
{
    struct division *d = CONTAINER_OF(source, struct division, source);
    struct source *spent = source_in_hand(d);

    if (spent && spent->refill)
        TRY(spent->refill(spent, err));
    else if (spent)
        d->pipeline->current_source++;
    for (;;) {
        for (struct pipeline *p = d->pipeline; p && !pipeline_done(p); p->current_source++) {
            source->next = p->sources[p->current_source]->next;
            if ((source->morsel_count = p->sources[p->current_source]->morsel_count))
                return 0;
        }
        close_part(d);
        source->morsel_count = 0;
        if (d->next_part == d->part_count)
            return 0;
        TRY(open_part(d, err));
    }
}

static void resume(struct source *source)
{
    struct division *d = CONTAINER_OF(source, struct division, source);
    struct source *inner = source_in_hand(d);

    d->execution.job = d->execution.outer->job;
    if (inner && inner->resume)
        inner->resume(inner);
}

static void destroy(struct source *source)
{
    struct division *d = CONTAINER_OF(source, struct division, source);

    close_part(d);
    memory_free(d->carry);
    for (size_t side = 0; side < COUNT_OF(d->stashes); side++)
        stash_destroy(d->stashes[side]);
}

/* It starts with one empty morsel, so that no part takes memory before its turn. */
int spill_divide(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                 struct error *err)
{
    struct execution *outer = pipeline->execution;
    struct division *d = ARENA_NEW(&outer->arena, struct division, 1);
    if (!d)
        return error_memory(err);

    *d = (struct division){
        { 1, produce, destroy, refill, resume }, plan, next, method_for(outer, plan)
    };
    execution_init_within(&d->execution, outer);
    d->execution.part = &d->part;
    d->whole = outer->part ? *outer->part : (struct spill_part){ { plan->input, plan->right } };
    d->whole.level++;
    TRY(pipeline_add_source(pipeline, &d->source, next, err));
    return stash_inputs(d, err);
}
