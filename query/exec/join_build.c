/* A join's place in a pipeline: its right side is collected and indexed, its filters are made, and
 * only then is its left side added. Build rows that depend on all the probing come last. */
#include "query/exec/join_mark.h"
#include "query/exec/operators.h"
#include "query/exec/spill.h"
#include "query/func/program.h"
#include "query/scan/join_filter.h"

#define NO_SLOT UINT32_MAX

enum { MULTIPLYING_ROWS = 16 }; /* for each key */

struct join_build {
    struct sink sink;
    struct join *join;
    struct expr_builder exprs;
    size_t id_count;
    const struct plan_column **right_columns; /* by id; NULL for the left side's */

    size_t column_count;
    const struct expr **columns; /* of the build relation */
    uint32_t *key_columns;
    bool *nulls_match;

    const uint32_t *places; /* of the right side's columns */
    struct program **programs;
    struct vector *vectors; /* for each worker */
};

static int map_columns(struct join_build *b)
{
    struct join *join = b->join;
    const struct plan *left = join->plan->input, *right = join->plan->right;

    for (size_t i = 0; i < left->column_count; i++)
        b->id_count = MAX(b->id_count, (size_t)left->columns[i].id + 1);
    for (size_t i = 0; i < right->column_count; i++)
        b->id_count = MAX(b->id_count, (size_t)right->columns[i].id + 1);
    join->slots = ARENA_NEW(&join->arena, uint32_t, b->id_count);
    b->right_columns = ARENA_NEW(&join->arena, const struct plan_column *, b->id_count);
    if (!join->slots || !b->right_columns)
        return error_memory(b->exprs.err);

    join->left_count = left->column_count;
    for (size_t i = 0; i < left->column_count; i++)
        join->slots[left->columns[i].id] = i;
    for (size_t i = 0; i < right->column_count; i++) {
        join->slots[right->columns[i].id] = NO_SLOT;
        b->right_columns[right->columns[i].id] = &right->columns[i];
    }
    return 0;
}

/* Has the build relation keep `expr`; a plain column is kept once. */
static int keep_expr(struct join_build *b, const struct expr *expr, uint32_t *column)
{
    struct join *join = b->join;
    uint32_t unshared = NO_SLOT;
    uint32_t *slot = expr->kind == EXPR_COLUMN ? &join->slots[expr->column.id] : &unshared;

    if (*slot == NO_SLOT) {
        *slot = join->left_count + b->column_count;
        if (!ARENA_PUSH(&join->arena, b->columns, b->column_count, expr))
            return error_memory(b->exprs.err);
    }
    *column = *slot - join->left_count;
    return 0;
}

static int list_slot(struct join_build *b, struct slot_list *list, column_id id)
{
    const struct plan_column *right = b->right_columns[id];
    uint32_t column;

    if (right) {
        const struct expr *expr = expr_column(&b->exprs, id, right->name, right->type);
        if (!expr)
            return error_code(b->exprs.err->code);
        TRY(keep_expr(b, expr, &column));
    }
    if (!ARENA_PUSH(&b->join->arena, list->slots, list->count, b->join->slots[id]))
        return error_memory(b->exprs.err);
    return 0;
}

static int list_slots(struct join_build *b)
{
    struct join *join = b->join;
    const struct plan *plan = join->plan;
    bool *used = ARENA_NEW(&join->arena, bool, b->id_count);
    if (!used)
        return error_memory(b->exprs.err);

    if (plan->join.condition)
        expr_mark_columns(plan->join.condition, used);
    if (plan->join.test)
        expr_mark_columns(plan->join.test, used);
    for (column_id id = 0; id < b->id_count; id++)
        if (used[id])
            TRY(list_slot(b, &join->tested, id));
    for (size_t i = 0; i < plan->column_count - (plan->join.kind == JOIN_MARK); i++)
        TRY(list_slot(b, &join->given, plan->columns[i].id));
    return 0;
}

static bool reads_only(const struct join *join, const struct expr *expr, bool right)
{
    if (expr->kind == EXPR_COLUMN)
        return (join->slots[expr->column.id] >= join->left_count) == right;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!reads_only(join, expr->args[i], right))
            return false;
    return true;
}

int join_left_argument(const struct join *join, const struct expr *comparison)
{
    for (int left = 0; left < 2 && !comparison->is_volatile; left++)
        if (reads_only(join, comparison->args[left], false) &&
            reads_only(join, comparison->args[!left], true))
            return left;
    return -1;
}

/* Whether `expr` equates something of the left side with something of the right. */
static bool as_key(const struct join *join, const struct expr *expr, struct join_key *key)
{
    bool equates = expr->kind == EXPR_COMPARE && expr->comparison == COMPARE_EQUAL;
    int left = equates ? join_left_argument(join, expr) : -1;

    if (left >= 0)
        *key = (struct join_key){ expr->args[left], expr->args[!left], .nulls_match = true };
    return left >= 0;
}

static int list_keys(struct join_build *b)
{
    struct join *join = b->join;
    const struct plan *plan = join->plan;
    const struct expr *test = plan->join.condition ? NULL : plan->join.test;
    bool is_row = test && test->kind == EXPR_AND;
    size_t own = plan->join.key_count, most = own + (is_row ? test->arg_count : test != NULL);
    struct join_key *keys = ARENA_NEW(&join->arena, struct join_key, most);
    join->left_keys = ARENA_NEW(&join->arena, const struct expr *, most);
    b->key_columns = ARENA_NEW(&join->arena, uint32_t, most);
    b->nulls_match = ARENA_NEW(&join->arena, bool, most);
    if (!keys || !join->left_keys || !b->key_columns || !b->nulls_match)
        return error_memory(b->exprs.err);

    join->key_count = most - own <= MARK_MAX_KEYS ? most : own;
    for (size_t k = 0; k < most; k++) {
        if (k < own)
            keys[k] = plan->join.keys[k];
        else if (!as_key(join, is_row ? test->args[k - own] : test, &keys[k]))
            join->key_count = own;
    }
    for (size_t k = 0; k < join->key_count; k++) {
        join->left_keys[k] = keys[k].left;
        b->nulls_match[k] = keys[k].nulls_match;
        TRY(keep_expr(b, keys[k].right, &b->key_columns[k]));
    }
    return 0;
}

static int collect_batch(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    struct join_build *b = CONTAINER_OF(sink, struct join_build, sink);
    struct join *join = b->join;
    const struct plan *plan = join->plan;
    struct program **program = &b->programs[worker->index];
    struct vector *vectors = b->vectors + worker->index * b->column_count;
    uint64_t live[MASK_WORDS];

    if (!*program)
        TRY(program_create(b->columns, b->column_count, b->places, join->runtime->isa,
                           join->runtime->budget, program, &worker->err));
    TRY(program_run(*program, batch, vectors, &worker->err));
    batch_live(batch, live);
    for (size_t k = 0; k < plan->join.key_count && !join_keeps_right(plan->join.kind); k++)
        if (vectors[b->key_columns[k]].nulls && !b->nulls_match[k])
            mask_and_not(live, vectors[b->key_columns[k]].nulls);
    if (!mask_any(live))
        return 0;
    /* EXISTS that does not depend on the left row needs only one of the right's. */
    if (!b->column_count && !plan->join.condition && join_tests_left(plan->join.kind))
        sink->full = worker->morsel_done = true;
    return relation_add(&join->build, worker,
                        &(struct batch){ batch->row_count, live, b->column_count, vectors });
}

static int collect(struct join_build *b, struct execution *execution, struct error *err)
{
    struct join *join = b->join;
    unsigned threads = join->runtime->threads;

    b->sink.push = collect_batch;
    b->places = plan_places(join->plan->right, &join->arena);
    b->programs = ARENA_NEW(&join->arena, struct program *, threads);
    b->vectors = ARENA_NEW(&join->arena, struct vector, threads * b->column_count);
    if (!b->places || !b->programs || !b->vectors)
        return error_memory(err);

    TRY(relation_init(&join->build, b->column_count, join->runtime, err));
    int rc = pipeline_drain(execution, join->plan->right, &b->sink, err);
    for (unsigned i = 0; i < threads; i++)
        program_destroy(b->programs[i]);
    return rc ? rc : relation_finish(&join->build, execution->job, err);
}

static bool asks_about_right(enum join_kind kind)
{
    return join_keeps_right(kind) || join_tests_right(kind);
}

static enum index_use index_use(const struct join *join)
{
    const struct plan *plan = join->plan;

    if (plan->join.condition || plan->join.test || asks_about_right(plan->join.kind) ||
        (join->carry && join_pads_left(plan->join.kind)))
        return INDEX_ROWS;
    for (size_t i = 0; i < join->given.count; i++)
        if (join->given.slots[i] >= join->left_count)
            return INDEX_ROWS;
    return join_tests_left(plan->join.kind) ? INDEX_PRESENCE : INDEX_COUNTS;
}

static int index_rows(struct join_build *b, const struct execution *execution, struct error *err)
{
    struct job *job = execution->job;
    struct join *join = b->join;
    const struct plan *plan = join->plan;
    struct arena *arena = &join->arena;
    struct vector *vectors = ARENA_NEW(arena, struct vector, join->key_count);
    struct build_keys keys = { join->key_count, join->build.row_count, vectors, b->nulls_match };
    if (!vectors)
        return error_memory(err);

    for (size_t k = 0; k < join->key_count; k++)
        vectors[k] = join->build.columns[b->key_columns[k]];
    if (join->key_count > plan->join.key_count)
        TRY(join_marks_create(join, &keys, job, err));
    keys.count = plan->join.key_count;
    TRY(join_index_build(&join->index, &keys, index_use(join), join->runtime, job, arena, err));

    const struct key_bitmap *bitmap = join->index.bitmap.bits ? &join->index.bitmap : NULL;
    /* The scans under a spilled join have run already. */
    for (size_t i = 0; !execution->part && i < plan->join.filter_count; i++) {
        struct join_filter *filter = plan->join.filters[i];
        TRY(join_filter_build(filter, &keys, bitmap, join->runtime, job, arena, err));
        filter->decides =
            filter->may_decide && filter->kind == FILTER_BITMAP && !join->index.has_ids;
        join->is_decided |= filter->decides;
    }

    if (asks_about_right(plan->join.kind) &&
        !(join->matched = ARENA_NEW(arena, atomic_uchar, keys.row_count)))
        return error_memory(err);
    if (join_tests_right(plan->join.kind) && !join->index.unique &&
        !(join->settled = ARENA_NEW(arena, atomic_uint, join->index.id_count)))
        return error_memory(err);
    return 0;
}

/* The build rows that turned out to have no match, or for a JOIN_RIGHT_SEMI to have one. */
struct right_rows {
    struct source source;
    const struct join *join;
};

static int emit_right_rows(const struct join *join, size_t first_row, const uint32_t *rows,
                           size_t count, struct worker *worker)
{
    const struct plan *plan = join->plan;
    struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, plan->column_count);
    if (!columns)
        return error_memory(&worker->err);

    for (size_t i = 0; i < plan->column_count; i++) {
        uint32_t slot = join->given.slots[i];
        if (slot < join->left_count)
            TRY(vector_constant(&columns[i], type_lane(plan->columns[i].type),
                                &(struct value){ .is_null = true }, &worker->scratch,
                                &worker->err));
        else
            TRY(relation_read(&join->build, slot - join->left_count, first_row, rows, count,
                              &worker->scratch, &columns[i], &worker->err));
    }
    return worker_emit(worker, &(struct batch){ count, NULL, plan->column_count, columns });
}

static int produce_right_rows(struct source *source, struct worker *worker)
{
    const struct join *join = CONTAINER_OF(source, struct right_rows, source)->join;
    bool wanted = join->plan->join.kind == JOIN_RIGHT_SEMI;
    size_t first = worker->morsel * RELATION_MORSEL_ROWS;
    size_t length = MIN(join->build.row_count - first, RELATION_MORSEL_ROWS);
    uint32_t rows[BATCH_ROWS];

    for (size_t i = 0; i < length && !worker->morsel_done;) {
        size_t count = 0;
        for (; i < length && count < BATCH_ROWS; i++) {
            rows[count] = i;
            count += join_is_matched(join, first + i) == wanted;
        }
        if (count)
            TRY(emit_right_rows(join, first, rows, count, worker));
    }
    return 0;
}

static void destroy(struct step *step)
{
    struct join *join = CONTAINER_OF(step, struct join, step);

    for (size_t i = 0; i < join->plan->join.filter_count; i++)
        join_filter_release(join->plan->join.filters[i]);
    for (unsigned i = 0; i < join->runtime->threads; i++)
        prober_destroy(join->probers[i]);
    join_marks_destroy(join->marks);
    relation_fini(&join->build);
    arena_fini(&join->arena);
}

static int build(struct join *join, struct execution *execution, struct error *err)
{
    struct join_build b = { .join = join, .exprs = { &join->arena, err, join->runtime->isa } };

    TRY(map_columns(&b));
    TRY(list_keys(&b));
    TRY(list_slots(&b));
    TRY(collect(&b, execution, err));
    if (!join->build.row_count)
        return 0;
    TRY(index_rows(&b, execution, err));
    if (join->plan->join.condition)
        TRY(join_band_build(join, execution->job, err));
    /* The index of narrow rows is several times their size. */
    return attempt_crowds_out(execution->attempt, join->runtime->budget) ? error_memory(err) : 0;
}

int join_step_create(struct execution *execution, const struct plan *plan, struct step **out,
                     struct error *err)
{
    struct join *join = ARENA_NEW(&execution->arena, struct join, 1);
    struct prober **probers =
        ARENA_NEW(&execution->arena, struct prober *, execution->runtime.threads);
    if (!join || !probers)
        return error_memory(err);

    assert(!plan->join.dependent);
    *join = (struct join){ { join_probe, destroy }, plan, &execution->runtime, .probers = probers };
    if (execution->part) {
        join->carry = execution->part->carry;
        join->more_slices = execution->part->more_slices;
    }
    arena_init(&join->arena, execution->runtime.budget);
    int rc = build(join, execution, err);
    if (rc)
        destroy(&join->step);
    else
        *out = &join->step;
    return rc;
}

int join_step_add(struct pipeline *pipeline, struct step *step, struct step *next,
                  struct error *err)
{
    const struct join *join = CONTAINER_OF(step, struct join, step);

    TRY(pipeline_add_step(pipeline, step, next, err));
    if (!join->build.row_count && !join_keeps_left(join->plan->join.kind) && !join->carry)
        return 0;

    pipeline->multiplies |= join->index.has_ids && join_gives_right(join->plan->join.kind) &&
                            join->build.row_count >= MULTIPLYING_ROWS * join->index.key_count;
    TRY(pipeline_add(pipeline, join->plan->input, step, err));
    if (!join->matched)
        return 0;
    struct right_rows *right_rows = ARENA_NEW(&pipeline->execution->arena, struct right_rows, 1);
    if (!right_rows)
        return error_memory(err);
    *right_rows =
        (struct right_rows){ { relation_morsels(&join->build), produce_right_rows }, join };
    return pipeline_add_source(pipeline, &right_rows->source, next, err);
}
