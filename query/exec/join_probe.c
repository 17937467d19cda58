/* Finds the pairs of rows whose keys match, a left batch at a time. */
#include "query/exec/join_mark.h"
#include "query/exec/spill.h"
#include "store/vector/vector_kernels.h"

/* With no keys, a batch with this many rows meets the build rows one by one, as constants. */
enum { WHOLE_BATCH_ROWS = 96 };

void prober_destroy(struct prober *p)
{
    if (!p)
        return;

    for (size_t k = 0; p->entry_hashes && k < p->join->key_count; k++)
        entry_cache_fini(&p->entry_hashes[k]);
    entry_cache_fini(&p->cursor.entry_ids);
    program_destroy(p->keys);
    program_destroy(p->condition);
    program_destroy(p->test);
    program_destroy(p->bounds);
    arena_fini(&p->scratch);
    arena_fini(&p->arena);
    memory_free(p);
}

static int compile(const struct prober *p, const struct expr *const *exprs, size_t count,
                   struct program **out)
{
    const struct runtime *runtime = p->join->runtime;

    if (!count)
        return 0;
    return program_create(exprs, count, p->join->slots, runtime->isa, runtime->budget, out,
                          &p->worker->err);
}

static int prober_create(struct join *join, struct worker *worker)
{
    const struct plan *plan = join->plan;
    struct prober *p = join->probers[worker->index] =
        memory_zalloc(join->runtime->budget, sizeof *p);
    if (!p)
        return error_memory(&worker->err);

    p->join = join;
    p->worker = worker;
    arena_init(&p->arena, join->runtime->budget);
    arena_init(&p->scratch, join->runtime->budget);
    p->key_vectors = ARENA_NEW(&p->arena, struct vector, join->key_count);
    p->slot_vectors =
        ARENA_NEW(&p->arena, struct vector, join->left_count + join->build.column_count);
    p->given_vectors = ARENA_NEW(&p->arena, struct vector, plan->column_count);
    p->entry_hashes = ARENA_NEW(&p->arena, struct entry_cache, join->key_count);
    if (!p->key_vectors || !p->slot_vectors || !p->given_vectors || !p->entry_hashes)
        return error_memory(&worker->err);

    p->cursor.entry_hashes = p->entry_hashes;
    TRY(compile(p, join->left_keys, join->key_count, &p->keys));
    TRY(compile(p, &plan->join.condition, plan->join.condition != NULL, &p->condition));
    if (join->band)
        TRY(compile(p, join->band->left, join->band->bound_count, &p->bounds));
    return compile(p, &plan->join.test, plan->join.test != NULL, &p->test);
}

/* Sets the left rows that more matches could tell nothing new about. */
static void find_decided(const struct prober *p, uint64_t *decided)
{
    const struct join *join = p->join;

    mask_fill(decided, 0);
    if (join_tests_left(join->plan->join.kind))
        mask_or(decided, p->matched);
    if (join->marks) /* it has found all the true marks */
        mask_or(decided, p->unknown);
}

static int take_pairs(struct prober *p, struct pairs *pairs)
{
    enum join_kind kind = p->join->plan->join.kind;

    TRY(pairs_match(p, pairs));
    return join_tests_left(kind) || join_tests_right(kind) ? 0 : pairs_emit(p, pairs, NULL);
}

static const uint32_t *rows_at(struct prober *p, const uint32_t *positions, size_t count)
{
    const struct join *join = p->join;

    if (!join->index.rows)
        return positions;
    vector_kernels_for(join->runtime->isa)
        ->take(sizeof *positions, join->index.rows, positions, count, p->right);
    return p->right;
}

static int take_listed(struct prober *p, const uint32_t *left, const uint32_t *positions,
                       size_t count)
{
    struct pairs pairs = { count, .left = left, .right = rows_at(p, positions, count) };

    mask_fill(pairs.live, count);
    return count ? take_pairs(p, &pairs) : 0;
}

/* Each row that was found has one partner, so the batch can keep its shape. */
static int match_unique(struct prober *p, const uint64_t *found, uint64_t *ungiven)
{
    enum isa isa = p->join->runtime->isa;
    bool outer = join_pads_left(p->join->plan->join.kind) && !p->join->carry;
    struct pairs pairs = { p->batch->row_count };
    size_t count = mask_count(isa, found);

    if (!count || (!outer && count * SPARSE_SHARE < pairs.count)) {
        mask_rows(isa, found, 0, p->runs.rows);
        vector_kernels_for(isa)->take(sizeof *p->positions, p->cursor.ids, p->runs.rows, count,
                                      p->positions);
        return take_listed(p, p->runs.rows, p->positions, count);
    }
    pairs.right = rows_at(p, p->cursor.ids, pairs.count);
    mask_copy(pairs.live, found);
    if (!outer)
        return take_pairs(p, &pairs);

    uint64_t no_right[MASK_WORDS];
    TRY(pairs_match(p, &pairs));
    mask_copy(pairs.live, ungiven);
    mask_copy(no_right, ungiven);
    mask_and_not(no_right, p->matched);
    mask_fill(ungiven, 0);
    return pairs_emit(p, &pairs, mask_any(no_right) ? no_right : NULL);
}

/* Moves `next` past the first positions of an id, as far as their rows all have a match. */
static void skip_settled(const struct join *join, uint32_t id, uint32_t *next, uint32_t end)
{
    const struct join_index *index = &join->index;
    uint32_t start = index->starts[id];
    uint32_t known = start + atomic_load_explicit(&join->settled[id], memory_order_relaxed);
    uint32_t at = known;

    while (at < index->starts[id + 1] && join_is_matched(join, index->rows ? index->rows[at] : at))
        at++;
    if (at > known)
        atomic_store_explicit(&join->settled[id], at - start, memory_order_relaxed);
    *next = MIN(MAX(*next, at), end);
}

static void write_run(uint32_t *restrict left, uint32_t *restrict positions, uint32_t row,
                      uint32_t first, size_t count)
{
    for (size_t done = 0; done < count; done += PAIRS_SLACK) {
        for (uint32_t i = 0; i < PAIRS_SLACK; i++) {
            left[done + i] = row;
            positions[done + i] = first + (uint32_t)done + i;
        }
    }
}

/* Pairs each row of the runs with up to `quota` more of its partners. */
static int match_round(struct prober *p, size_t quota)
{
    struct runs *runs = &p->runs;
    size_t filled = 0;

    for (size_t i = 0; i < runs->count; i++) {
        if (p->join->settled)
            skip_settled(p->join, p->cursor.ids[runs->rows[i]], &runs->next[i], runs->ends[i]);
        for (size_t wanted = MIN(runs->ends[i] - runs->next[i], quota); wanted;) {
            size_t count = MIN(wanted, BATCH_ROWS - filled);
            write_run(p->left + filled, p->positions + filled, runs->rows[i], runs->next[i], count);
            runs->next[i] += count;
            wanted -= count;
            if ((filled += count) < BATCH_ROWS)
                continue;
            TRY(take_listed(p, p->left, p->positions, filled));
            if (p->worker->morsel_done)
                return 0;
            filled = 0;
        }
    }
    return take_listed(p, p->left, p->positions, filled);
}

/* Where one match decides a left row, its partners are tried in rounds of growing length, so that
 * the work is in proportion to how far the first match lies. */
static int match_repeated(struct prober *p, const uint64_t *found, uint32_t skipped)
{
    const uint32_t *starts = p->join->index.starts;
    struct runs *runs = &p->runs;
    uint64_t decided[MASK_WORDS];

    runs->count = mask_rows(p->join->runtime->isa, found, 0, runs->rows);
    for (size_t i = 0; i < runs->count; i++) {
        uint32_t id = p->cursor.ids[runs->rows[i]];
        runs->next[i] = starts[id] + skipped;
        runs->ends[i] = starts[id + 1];
    }
    if (p->bounds)
        TRY(join_band_narrow(p->join->band, p->bounds, p->batch, runs, &p->worker->err));
    if (!join_tests_left(p->join->plan->join.kind))
        return match_round(p, SIZE_MAX);

    for (size_t quota = 2; runs->count; quota *= 4) {
        size_t open = 0;
        TRY(match_round(p, quota));
        find_decided(p, decided);
        for (size_t i = 0; i < runs->count; i++) {
            bool goes_on = (runs->next[i] < runs->ends[i]) & !mask_test(decided, runs->rows[i]);
            runs->rows[open] = runs->rows[i];
            runs->next[open] = runs->next[i];
            runs->ends[open] = runs->ends[i];
            open += goes_on;
        }
        runs->count = open;
    }
    return 0;
}

static int match_keyless(struct prober *p, uint64_t *open)
{
    const struct join *join = p->join;
    uint64_t decided[MASK_WORDS];

    for (uint32_t row = 0; row < join->build.row_count && !p->worker->morsel_done; row++) {
        if (join->band ||
            (!join->index.unique && mask_count(join->runtime->isa, open) < WHOLE_BATCH_ROWS)) {
            join_index_find(&join->index, NULL, 0, join->runtime, open, &p->cursor);
            return match_repeated(p, open, row);
        }
        if (join_tests_right(join->plan->join.kind) && join_is_matched(join, row))
            continue;
        struct pairs pairs = { p->batch->row_count, .right_row = row };
        mask_copy(pairs.live, open);
        TRY(take_pairs(p, &pairs));
        find_decided(p, decided);
        mask_and_not(open, decided);
    }
    return 0;
}

/* Clears from `ungiven` any rows without a match that it gives along with the others. */
static int match(struct prober *p, uint64_t *ungiven)
{
    const struct join *join = p->join;
    const struct join_index *index = &join->index;
    uint64_t open[MASK_WORDS];

    /* An outer join to unique keys that adds no column changes nothing. */
    if (!index->has_ids && join_pads_left(join->plan->join.kind))
        return 0;
    if (join->is_decided) {
        mask_copy(p->matched, ungiven);
        return 0;
    }
    mask_copy(open, ungiven);
    if (p->keys)
        TRY(program_run(p->keys, p->batch, p->key_vectors, &p->worker->err));
    if (join->marks)
        TRY(join_marks_look_up(p, open));
    if (!mask_any(open))
        return 0;
    if (index->keys.count)
        join_index_find(index, p->key_vectors, p->batch->row_count, join->runtime, open,
                        &p->cursor);
    if (!index->has_ids) {
        mask_copy(p->matched, open);
        return 0;
    }
    if (!index->keys.count)
        return match_keyless(p, open);
    return index->unique ? match_unique(p, open, ungiven) : match_repeated(p, open, 0);
}

/* Adds what this slice has found to what the earlier ones did, and leaves the sum in both. */
static void carry_over(struct prober *p, struct join_carry *carry)
{
    mask_or(carry->matched, p->matched);
    mask_or(carry->unknown, p->unknown);
    mask_copy(p->matched, carry->matched);
    mask_copy(p->unknown, carry->unknown);
}

int join_probe(struct step *step, struct worker *worker, const struct batch *batch)
{
    struct join *join = CONTAINER_OF(step, struct join, step);
    enum join_kind kind = join->plan->join.kind;
    struct pairs rest = { batch->row_count, .right_row = NO_RIGHT_ROW };

    if (!join->probers[worker->index])
        TRY(prober_create(join, worker));
    struct prober *p = join->probers[worker->index];
    p->batch = batch;
    mask_fill(p->matched, 0);
    mask_fill(p->unknown, 0);
    batch_live(batch, rest.live);
    if (join->carry && kind == JOIN_SINGLE) /* to notice a second match */
        mask_copy(p->matched, join->carry[worker->morsel].matched);
    if (join->build.row_count)
        TRY(match(p, rest.live));
    if (join->carry) {
        carry_over(p, &join->carry[worker->morsel]);
        if (join->more_slices)
            return 0;
    }

    /* What is left to give are left rows on their own. */
    if (kind == JOIN_ANTI || join_pads_left(kind))
        mask_and_not(rest.live, p->matched);
    else if (kind != JOIN_MARK)
        mask_and(rest.live, p->matched);
    return pairs_emit(p, &rest, NULL);
}
