#include "query/scan/probe_stage.h"

#include "store/vector/mask_kernels.h"

/* The probe-side breaker tries a filter on about this many rows, from blocks spread over a window,
 * and skips it for the rest unless it rejects one in so many. */
enum { SAMPLE_ROWS = 4 * BATCH_ROWS, SAMPLE_STRIDE = 47, USEFUL_SHARE = 8 };

/* The weight that earlier samples keep with each new one. */
#define SAMPLE_DECAY 0.75

/* A key's bounds are tested first if they cover under one in this many of its column's values. */
enum { NARROW_SHARE = 4 };

/* A sieve is tried on stored values if the filter passes under one row in this many. */
enum { SIEVED_SHARE = 200 };

struct probe_state {
    struct probe_test test;
    struct join_probe *probe;
    struct predicate leaf, *ranges;
    bool is_range;  /* the filter has all the values between its bounds */
    bool by_runs;   /* then a test of its bounds first would save nothing */
    bool is_done;   /* with the window in hand */
    bool is_proven; /* it rejected most rows of the last window */
    uint64_t rows_in, rows_out;
    double cost;            /* for each row */
    double tried, rejected; /* rows of the samples; the older count for less */
};

static int init_probe(struct probe_state *state, struct join_probe *probe, struct selector *s,
                      struct error *err)
{
    const struct join_filter *filter = probe->filter;
    size_t count = filter->key_count, *places = ARENA_NEW(&s->arena, size_t, count);

    *state = (struct probe_state){
        { filter, ARENA_NEW(&s->arena, struct vector, count),
          ARENA_NEW(&s->arena, struct entry_cache, count) },
        probe,
        { PREDICATE_JOIN, .column_count = count, .places = places, .probe = &state->test },
        ARENA_NEW(&s->arena, struct predicate, count),
        count == 1 && filter->kind == FILTER_BITMAP && key_bitmap_is_full(&filter->bitmap),
        .tried = 1,
        .rejected = 1 - probe->selectivity,
    };
    state->cost = state->is_range ? 0 : probe->cost;
    if (!places || !state->test.keys || !state->test.caches || !state->ranges)
        return error_memory(err);

    for (size_t k = 0; k < count; k++) {
        const struct vector *built = &filter->built.vectors[k];
        places[k] = s->spec->places[probe->columns[k]];
        const struct scan_column *column = &s->spec->columns[places[k]];
        state->by_runs = count == 1 && column->run_share > 0;
        state->cost += state->is_range ? column->cost.filter : column->cost.decode;
        if (state->by_runs)
            state->cost = cost_by_runs(state->cost, column->run_share);
        state->ranges[k] = (struct predicate){
            PREDICATE_RANGE,
            .number = s->leaf_count++,
            .column_count = 1,
            .places = &places[k],
            .has_range = built->lane <= LANE_I64,
            .range = { .low.integer = built->min, .high.integer = built->max },
        };
    }
    return 0;
}

int probe_stage_init(struct probe_stage *stage, struct selector *selector, struct error *err)
{
    struct scan_spec *spec = selector->spec;
    struct probe_state *states = ARENA_NEW(&selector->arena, struct probe_state, spec->probe_count);
    stage->probes = ARENA_NEW(&selector->arena, struct probe_state *, spec->probe_count);
    if (!states || !stage->probes)
        return error_memory(err);
    for (size_t i = 0; i < spec->probe_count; i++) {
        if (!spec->probes[i].filter->ready)
            continue;
        TRY(init_probe(&states[i], &spec->probes[i], selector, err));
        stage->probes[stage->count++] = &states[i];
    }
    return 0;
}

void probe_stage_fini(struct probe_stage *stage)
{
    for (size_t i = 0; i < stage->count; i++) {
        struct probe_state *state = stage->probes[i];
        state->probe->rows_in += state->rows_in;
        state->probe->rows_out += state->rows_out;
        for (size_t k = 0; k < state->leaf.column_count; k++)
            entry_cache_fini(&state->test.caches[k]);
    }
}

static bool is_narrow(const struct probe_state *state, size_t key, const struct selector *s)
{
    const struct range *range = &state->ranges[key].range;
    struct zone bounds = s->group->chunks[s->spec->columns[state->leaf.places[key]].source].bounds;
    int128 shared = MIN(range->high.integer, bounds.max) - MAX(range->low.integer, bounds.min);

    return state->ranges[key].has_range && shared * NARROW_SHARE < (int128)bounds.max - bounds.min;
}

static size_t count_rows(const struct window *window, enum isa isa)
{
    size_t count = 0;

    FOR_EACH_BIT (i, window->active)
        count += mask_count(isa, window->masks[i]);
    return count;
}

/* Whether so few rows will pass that the sieve is to list them, straight from the stored values. */
static bool wants_listing(const struct probe_state *state, struct selector *s,
                          const struct window *window)
{
    const struct join_filter *filter = state->probe->filter;
    if (!filter->sieve.banks || filter->key_count > 1 || state->by_runs || !window->active ||
        (state->tried - state->rejected) * SIEVED_SHARE > state->tried)
        return false;

    struct zone bounds = selector_reader(s, *state->leaf.places)->chunk->bounds;
    size_t live_count = mask_count(s->runtime->isa, window->masks[block_set_first(window->active)]);
    return join_filter_wants_sieve(filter, BATCH_ROWS, live_count, bounds.min, bounds.max);
}

/* Tests listed rows against the whole filter, and empties the list. Those that pass become the
 * masks of their blocks, which join `*kept`. */
static void keep_listed(const struct probe_state *state, const struct selector *s,
                        struct sieved *list, struct window *window, block_set *kept)
{
    for (size_t first = 0; first < list->count; first += BATCH_ROWS) {
        size_t count = MIN(list->count - first, BATCH_ROWS);
        struct vector keys = { LANE_I32, FORM_FLAT, list->hashes + first, .min = INT32_MIN,
                               .max = INT32_MAX };
        uint64_t passed[MASK_WORDS];

        mask_fill(passed, count);
        join_filter_test(state->probe->filter, &keys, count, state->test.caches, s->runtime,
                         passed);
        MASK_FOR_EACH (at, passed) {
            size_t row = list->rows[first + at], i = row / BATCH_ROWS - window->first_block;
            if (!(*kept >> i & 1))
                mask_fill(window->masks[i], 0);
            *kept |= block_bit(i);
            mask_set(window->masks[i], row % BATCH_ROWS);
        }
    }
    list->count = 0;
}

/* Takes from the window the blocks that the sieve can read, and gives those with a row that passes
 * the filter. */
static int sieve_window(const struct probe_state *state, struct selector *s, struct window *window,
                        block_set *kept, struct error *err)
{
    size_t place = *state->leaf.places;
    struct column_reader *reader = selector_reader(s, place);
    struct sieved list;

    list.count = list.pending_count = 0;
    FOR_EACH_BIT (i, window->active) {
        size_t block = window->first_block + i;
        bool is_done;
        TRY(column_sieve(reader, block, &state->probe->filter->sieve, window->masks[i], &list,
                         &is_done, err));
        if (!is_done)
            continue;
        window->active &= ~block_bit(i);
        s->columns[place].values_tested += selector_block_rows(s, block);
        if (list.count > BATCH_ROWS)
            keep_listed(state, s, &list, window, kept);
    }
    sieved_settle(&list);
    keep_listed(state, s, &list, window, kept);
    return 0;
}

static int test_window(struct probe_state *state, struct selector *s, struct window *window,
                       struct error *err)
{
    block_set kept = 0;

    for (size_t k = 0; k < state->leaf.column_count; k++)
        if (state->is_range || (!state->by_runs && is_narrow(state, k, s)))
            TRY(selector_apply(s, &state->ranges[k], window, err));
    if (state->is_range)
        return 0;
    if (wants_listing(state, s, window))
        TRY(sieve_window(state, s, window, &kept, err));
    TRY(selector_apply(s, &state->leaf, window, err));
    window->active |= kept;
    return 0;
}

/* Returns the blocks to try a filter on first, and counts their rows. */
static block_set choose_sample(const struct window *window, enum isa isa, size_t *row_count)
{
    block_set sample = 0;

    *row_count = 0;
    for (size_t step = 0; step < WINDOW_BLOCKS && *row_count < SAMPLE_ROWS; step++) {
        size_t i = (step + 1) * SAMPLE_STRIDE % WINDOW_BLOCKS;
        if (window->active >> i & 1) {
            sample |= block_bit(i);
            *row_count += mask_count(isa, window->masks[i]);
        }
    }
    return sample;
}

/* A whole window counts for no more than a sample. */
static void note_trial(struct probe_state *state, size_t tried, size_t rejected)
{
    double weight = MIN(SAMPLE_ROWS / (double)tried, 1);

    state->tried = state->tried * SAMPLE_DECAY + weight * (double)tried;
    state->rejected = state->rejected * SAMPLE_DECAY + weight * (double)rejected;
}

static int test_sample_first(struct probe_state *state, struct selector *s, struct window *window,
                             struct error *err)
{
    size_t tried;
    block_set sample = choose_sample(window, s->runtime->isa, &tried);
    block_set rest = window->active & ~sample;

    window->active = sample;
    TRY(test_window(state, s, window, err));
    size_t rejected = tried - count_rows(window, s->runtime->isa);
    note_trial(state, tried, rejected);
    sample = window->active;
    window->active = rest;
    if (rejected * USEFUL_SHARE >= tried || join_probe_decides(state->probe))
        TRY(test_window(state, s, window, err));
    else if (rest)
        state->probe->paused = true;
    window->active |= sample;
    return 0;
}

/* A sample's blocks are read out of turn, so a proven filter goes without. Updates the count of the
 * window's rows. */
static int apply_probe(struct probe_state *state, struct selector *s, struct window *window,
                       size_t *row_count, struct error *err)
{
    size_t before = *row_count;

    TRY(state->is_proven ? test_window(state, s, window, err)
                         : test_sample_first(state, s, window, err));
    size_t after = *row_count = count_rows(window, s->runtime->isa);
    if (state->is_proven)
        note_trial(state, before, before - after);
    state->is_proven = 2 * after < before;
    state->rows_in += before;
    state->rows_out += after;
    return 0;
}

/* The rows that it rejects for a unit of cost. */
static double merit(const struct probe_state *state)
{
    return state->rejected / (state->tried * state->cost);
}

/* One pass a window is enough to keep the probes in order. */
static void reorder(struct probe_stage *stage)
{
    for (size_t i = stage->count; i-- > 1;) {
        struct probe_state *later = stage->probes[i];
        if (merit(later) > merit(stage->probes[i - 1])) {
            stage->probes[i] = stage->probes[i - 1];
            stage->probes[i - 1] = later;
        }
    }
}

void probe_stage_apply_by_position(struct probe_stage *stage, const struct selector *s,
                                   struct window *window)
{
    for (size_t p = 0; p < stage->count; p++) {
        struct probe_state *state = stage->probes[p];
        const struct join_filter *filter = state->probe->filter;
        const struct chunk *chunk = &s->group->chunks[s->spec->columns[*state->leaf.places].source];
        bool counts_up = s->spec->skip_blocks && chunk->rising &&
                         (int128)chunk->bounds.max - chunk->bounds.min + 1 == s->group->row_count;
        state->is_done = counts_up && filter->key_count == 1 && filter->kind == FILTER_BITMAP;
        if (!counts_up)
            continue;

        state->rows_in += state->is_done ? count_rows(window, s->runtime->isa) : 0;
        FOR_EACH_BIT (i, window->active) {
            size_t block = window->first_block + i;
            int64_t first = chunk->bounds.min + (int64_t)(block * BATCH_ROWS);
            int64_t last = first + (int64_t)(selector_block_rows(s, block) - 1);
            bool may_match = join_filter_may_match(filter, 0, first, last);
            if (may_match && state->is_done)
                join_filter_test_sequence(filter, first, window->masks[i]);
            if (!may_match || !mask_any(window->masks[i]))
                window->active &= ~block_bit(i);
        }
        state->rows_out += state->is_done ? count_rows(window, s->runtime->isa) : 0;
    }
}

int probe_stage_apply(struct probe_stage *stage, struct selector *selector, struct window *window,
                      struct error *err)
{
    size_t row_count = stage->count ? count_rows(window, selector->runtime->isa) : 0;

    for (size_t i = 0; i < stage->count && row_count; i++)
        if (!stage->probes[i]->is_done)
            TRY(apply_probe(stage->probes[i], selector, window, &row_count, err));
    reorder(stage);
    return 0;
}
