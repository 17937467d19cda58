/* Shared plans and recursions.
 *
 * Each round of a recursion runs in an execution of its own, nested in the one that reads it, which
 * holds its working table. A shared plan's rows belong to the innermost execution whose rows they
 * were made from, so that only those that depend on a working table are made anew each round.
 */
#include <pthread.h>

#include "query/exec/group_table.h"
#include "query/exec/operators.h"
#include "query/exec/relation.h"
#include "query/exec/spill.h"
#include "store/vector/mask_kernels.h"

struct shared_rows {
    struct shared_rows *next;
    const struct shared_plan *target;
    const struct plan *plan; /* has its columns */
    struct relation *relation;
    struct relation own;
    struct stash *stash; /* in its place, if the rows have spilled */
};

void execution_init_within(struct execution *execution, struct execution *outer)
{
    *execution = (struct execution){ outer->runtime, outer->job, .outer = outer,
                                     .depth = outer->depth, .spill = outer->spill };
    arena_init(&execution->arena, outer->runtime.budget);
}

void execution_fini(struct execution *execution)
{
    for (struct shared_rows *rows = execution->shared, *next; rows; rows = next) {
        next = rows->next;
        relation_fini(&rows->own);
        stash_destroy(rows->stash);
        memory_free(rows);
    }
    execution->shared = NULL;
    execution->too_large = NULL;
    execution->too_large_count = 0;
    arena_fini(&execution->arena);
}

static struct shared_rows *add_rows(struct execution *owner, const struct shared_plan *target,
                                    const struct plan *plan)
{
    struct shared_rows *rows = memory_alloc(owner->runtime.budget, sizeof *rows);

    if (rows) {
        *rows = (struct shared_rows){ owner->shared, target, plan, &rows->own };
        owner->shared = rows;
    }
    return rows;
}

/* The rows that a UNION recursion has given. */
struct seen_rows {
    pthread_mutex_t lock;
    struct group_layout layout;
    struct group_state is_old;
    struct group_table table;
};

struct keeper {
    struct sink sink;
    struct relation *relation;
    const uint32_t *places; /* of the columns to keep; NULL for all */
    struct seen_rows *seen; /* NULL to keep repeated rows */
};

static int init_seen(struct seen_rows *seen, const struct plan *plan, struct execution *execution,
                     struct error *err)
{
    struct key_column *keys = ARENA_NEW(&execution->arena, struct key_column, plan->column_count);
    if (!keys)
        return error_memory(err);

    for (size_t i = 0; i < plan->column_count; i++)
        keys[i] = key_column_of_type(plan->columns[i].type);
    seen->is_old.accumulator = &count_accumulator;
    TRY(group_layout_init(&seen->layout, keys, plan->column_count, &seen->is_old, 1,
                          &execution->arena, err));
    group_table_init(&seen->table, &seen->layout, execution->runtime.budget);
    return 0;
}

static int drop_seen(struct seen_rows *seen, struct worker *worker, const struct batch *batch,
                     uint64_t *live)
{
    enum isa isa = worker->execution->runtime.isa;
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    char *groups[BATCH_ROWS];
    size_t count = mask_rows(isa, live, 0, rows);

    pthread_mutex_lock(&seen->lock);
    int rc = group_table_find(&seen->table, batch, rows, count, groups, &worker->sink_scratch,
                              &worker->err);
    for (size_t i = 0; !rc && i < count; i++) {
        char *is_old = groups[rows[i]] + seen->is_old.offset;
        if (*is_old)
            mask_clear(live, rows[i]);
        *is_old = 1;
    }
    pthread_mutex_unlock(&seen->lock);
    return rc;
}

static int keep_batch(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    const struct keeper *keeper = CONTAINER_OF(sink, struct keeper, sink);
    size_t count = keeper->relation->column_count;
    struct vector *columns = ARENA_NEW(&worker->sink_scratch, struct vector, count);
    uint64_t live[MASK_WORDS];
    struct batch kept = { batch->row_count, live, count, columns };
    if (!columns)
        return error_memory(&worker->err);

    for (size_t i = 0; i < count; i++)
        columns[i] = batch->columns[keeper->places ? keeper->places[i] : i];
    batch_live(batch, live);
    if (keeper->seen)
        TRY(drop_seen(keeper->seen, worker, &kept, live));
    return mask_any(live) ? relation_add(keeper->relation, worker, &kept) : 0;
}

static int keep_plan(struct execution *execution, const struct plan *plan, struct keeper *keeper,
                     struct error *err)
{
    keeper->sink.push = keep_batch;
    TRY(pipeline_drain(execution, plan, &keeper->sink, err));
    return relation_finish(keeper->relation, execution->job, err);
}

struct computation {
    struct execution *execution;
    const struct plan *plan;
    struct relation relation;
    struct stash *stash;
};

static int keep_in_memory(void *context, struct error *err)
{
    struct computation *c = context;

    TRY(relation_init(&c->relation, c->plan->column_count, &c->execution->runtime, err));
    return keep_plan(c->execution, c->plan, &(struct keeper){ .relation = &c->relation }, err);
}

static int keep_or_spill(struct computation *c, struct error *err)
{
    struct attempt attempt = { c->plan, RELATION_PEAK_FACTOR, .can_spill = true };
    bool spills;

    TRY(spill_attempt(c->execution, attempt, keep_in_memory, c, &spills, err));
    if (!spills)
        return 0;
    relation_fini(&c->relation);
    return stash_create(c->execution, c->plan, NULL, &c->stash, err);
}

static int compute(struct execution *execution, const struct shared_plan *target,
                   struct shared_rows **out, struct error *err)
{
    struct execution *owner = execution;
    unsigned depth_before = execution->depth_read;
    struct computation c = { execution, target->plan };

    execution->depth_read = 0;
    int rc = keep_or_spill(&c, err);
    while (owner->outer && owner->depth > execution->depth_read)
        owner = owner->outer;
    execution->depth_read = MAX(execution->depth_read, depth_before);
    if (rc || !(*out = add_rows(owner, target, target->plan))) {
        relation_fini(&c.relation);
        stash_destroy(c.stash);
        return rc ? rc : error_memory(err);
    }
    c.relation.runtime = &owner->runtime;
    (*out)->own = c.relation;
    (*out)->stash = c.stash;
    return 0;
}

static int find_rows(struct execution *execution, const struct shared_plan *target,
                     struct shared_rows **out, struct error *err)
{
    const struct execution *owner = execution;

    do {
        for (*out = owner->shared; *out; *out = (*out)->next) {
            if ((*out)->target == target) {
                execution->depth_read = MAX(execution->depth_read, owner->depth);
                return 0;
            }
        }
    } while ((owner = owner->outer));
    return compute(execution, target, out, err);
}

struct shared_source {
    struct source source;
    const struct relation *relation;
    size_t column_count;
    const uint32_t *places;
};

static int produce_shared(struct source *source, struct worker *worker)
{
    const struct shared_source *shared = CONTAINER_OF(source, struct shared_source, source);

    return relation_produce(shared->relation, shared->places, shared->column_count, worker);
}

int shared_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                         struct error *err)
{
    struct shared_rows *rows;

    TRY(find_rows(execution, plan->shared.target, &rows, err));
    struct shared_source *shared = ARENA_NEW(&execution->arena, struct shared_source, 1);
    const uint32_t *places =
        plan_places_of(rows->plan, plan->shared.sources, plan->column_count, &execution->arena);
    if (!shared || !places)
        return error_memory(err);

    if (rows->stash)
        return stash_source_create(execution, stash_part(rows->stash, 0), places,
                                   plan->column_count, false, out, err);
    *shared = (struct shared_source){ { relation_morsels(rows->relation), produce_shared },
                                      rows->relation,
                                      plan->column_count,
                                      places };
    *out = &shared->source;
    return 0;
}

/* A round's rows are given before the next round runs, so a LIMIT ends an endless recursion. */
struct recursion {
    struct source source;
    struct execution *execution;
    const struct plan *plan;
    struct relation rows; /* of the last round */
    struct seen_rows seen;
};

static int run_round(struct recursion *r, struct execution *round, const struct plan *input,
                     const column_id *ids, struct relation *out, struct error *err)
{
    const struct plan *plan = r->plan;
    struct shared_rows *working = add_rows(round, plan->merge.working_table, plan);
    struct keeper keeper = { .relation = out,
                             .places =
                                 plan_places_of(input, ids, plan->column_count, &round->arena),
                             .seen = plan->merge.distinct ? &r->seen : NULL };
    if (!working || !keeper.places)
        return error_memory(err);

    working->relation = &r->rows;
    TRY(job_check(round->job, err));
    TRY(relation_init(out, plan->column_count, &r->execution->runtime, err));
    return keep_plan(round, input, &keeper, err);
}

static int replace_rows(struct recursion *r, const struct plan *input, const column_id *ids,
                        struct error *err)
{
    struct execution *outer = r->execution;
    struct execution round;
    struct relation rows = { 0 };

    execution_init_within(&round, outer);
    round.depth++;
    int rc = run_round(r, &round, input, ids, &rows, err);
    outer->depth_read = MAX(outer->depth_read, MIN(round.depth_read, outer->depth));
    execution_fini(&round);
    relation_fini(&r->rows);
    r->rows = rows;
    r->source.morsel_count = relation_morsels(&rows);
    return rc;
}

static int refill(struct source *source, struct error *err)
{
    struct recursion *r = CONTAINER_OF(source, struct recursion, source);

    return replace_rows(r, r->plan->right, r->plan->merge.from_right, err);
}

static int produce_round(struct source *source, struct worker *worker)
{
    const struct recursion *r = CONTAINER_OF(source, struct recursion, source);

    return relation_produce(&r->rows, NULL, r->rows.column_count, worker);
}

static void destroy_recursion(struct source *source)
{
    struct recursion *r = CONTAINER_OF(source, struct recursion, source);

    relation_fini(&r->rows);
    group_table_fini(&r->seen.table);
    pthread_mutex_destroy(&r->seen.lock);
}

int recursive_source_create(struct execution *execution, const struct plan *plan,
                            struct source **out, struct error *err)
{
    struct recursion *r = ARENA_NEW(&execution->arena, struct recursion, 1);
    if (!r)
        return error_memory(err);

    *r = (struct recursion){ { 0, produce_round, destroy_recursion, .refill = refill },
                             execution,
                             plan,
                             .seen.lock = PTHREAD_MUTEX_INITIALIZER };
    TRY(init_seen(&r->seen, plan, execution, err));

    int rc = replace_rows(r, plan->input, plan->merge.from_input, err);
    if (rc)
        destroy_recursion(&r->source);
    else
        *out = &r->source;
    return rc;
}
