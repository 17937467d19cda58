#include "query/scan/selector.h"

#include "query/scan/zones.h"
#include "store/codec/runs.h"
#include "store/vector/mask_kernels.h"

struct spare_window {
    struct window window;
    struct spare_window *next;
};

int selector_init(struct selector *s, struct scan_spec *spec, const struct runtime *runtime,
                  struct error *err)
{
    size_t most_leaves = spec->leaf_count;

    for (size_t i = 0; i < spec->probe_count; i++)
        most_leaves += spec->probes[i].filter->key_count;
    *s = (struct selector){ .spec = spec, .runtime = runtime, .leaf_count = spec->leaf_count };
    arena_init(&s->arena, runtime->budget);
    arena_init(&s->group_arena, runtime->budget);
    arena_init(&s->batch_arena, runtime->budget);
    s->columns = ARENA_NEW(&s->arena, struct selector_column, spec->column_count);
    s->vectors = ARENA_NEW(&s->arena, struct vector, spec->column_count);
    s->leaves = ARENA_NEW(&s->arena, struct selector_leaf, most_leaves);
    return s->columns && s->vectors && s->leaves ? 0 : error_memory(err);
}

/* Past half of memory_limit, more pages would only displace those that the scan began with. */
static void close_reader(struct selector *s, struct column_reader *reader)
{
    if (reader->loaded) {
        size_t before =
            atomic_fetch_add(&s->spec->loaded_bytes, column_reader_loaded_bytes(reader));
        if (before > budget_limit(s->runtime->budget) / 2)
            column_reader_spend(reader);
    }
    column_reader_close(reader);
}

void selector_move(struct selector *s, const struct row_group *group)
{
    if (s->group == group)
        return;

    for (size_t i = 0; i < s->spec->column_count; i++)
        if (s->columns[i].reader.group)
            close_reader(s, &s->columns[i].reader);
    for (size_t i = 0; i < s->leaf_count; i++)
        s->leaves[i].filter = NULL;
    arena_reset(&s->group_arena);
    s->group = group;
}

void selector_fini(struct selector *s)
{
    selector_move(s, NULL);
    for (size_t i = 0; s->leaves && i < s->spec->leaf_count; i++)
        program_destroy(s->leaves[i].program);
    arena_fini(&s->batch_arena);
    arena_fini(&s->group_arena);
    arena_fini(&s->arena);
}

struct column_reader *selector_reader(struct selector *s, size_t place)
{
    struct column_reader *reader = &s->columns[place].reader;

    if (!reader->group)
        column_reader_open(reader, s->group, s->spec->columns[place].source, s->runtime->isa);
    return reader;
}

static int read_row_ids(struct selector *s, size_t place, size_t block, const uint32_t *rows,
                        size_t row_count, struct error *err)
{
    int64_t *ids = vector_create(&s->vectors[place], LANE_I64, row_count, &s->batch_arena);
    if (!ids)
        return error_memory(err);
    for (size_t i = 0; i < row_count; i++)
        ids[i] = (int64_t)(s->group->first_row_id + (rows ? rows[i] : block * BATCH_ROWS + i));
    return 0;
}

int selector_read(struct selector *s, size_t place, size_t block, const uint32_t *rows,
                  size_t row_count, struct error *err)
{
    if (s->spec->columns[place].source == COLUMN_ROW_ID)
        return read_row_ids(s, place, block, rows, row_count, err);

    struct column_reader *reader = selector_reader(s, place);
    if (rows)
        return column_gather(reader, rows, row_count, &s->batch_arena, &s->vectors[place], err);
    return column_decode(reader, block, &s->batch_arena, &s->vectors[place], err);
}

int selector_sum(struct selector *s, size_t place, const struct window *window, block_set blocks,
                 struct integer_sum *total, struct error *err)
{
    struct column_reader *reader = selector_reader(s, place);

    FOR_EACH_BIT (i, blocks) {
        TRY(column_sum(reader, window->first_block + i, window->masks[i], total, err));
        s->columns[place].values_fetched += selector_block_rows(s, window->first_block + i);
    }
    return 0;
}

size_t selector_gather_limit(const struct scan_spec *spec, const size_t *places, size_t count)
{
    double decode = 0, gather = 0;

    for (size_t i = 0; i < count; i++) {
        decode += spec->columns[places ? places[i] : i].cost.decode;
        gather += spec->columns[places ? places[i] : i].cost.gather;
    }
    return count ? (size_t)(BATCH_ROWS * decode / gather) : 0;
}

static void drop_if_empty(struct window *window, size_t i)
{
    if (!mask_any(window->masks[i]))
        window->active &= ~block_bit(i);
}

/* Drops the blocks that their zones rule out. Returns those that have to be tested, numbered within
 * the row group. */
static block_set judge_zones(const struct selector *s, const struct predicate *leaf,
                             struct window *window)
{
    block_set active = window->active << window->first_block, undecided = 0;

    for (block_set rest = active; rest;) {
        size_t zone = block_set_first(rest) / ZONE_BLOCKS;
        block_set blocks = block_set_below(ZONE_BLOCKS) << zone * ZONE_BLOCKS & rest;
        enum verdict verdict = zones_judge(s->spec, leaf, s->group, zone);
        active ^= verdict == VERDICT_NONE ? blocks : 0;
        undecided |= verdict == VERDICT_SOME ? blocks : 0;
        rest ^= blocks;
    }
    window->active = active >> window->first_block;
    return undecided;
}

/* With the deleted ones. */
static size_t stored_rows(const struct selector *s, block_set blocks)
{
    size_t last = row_group_blocks(s->group) - 1;

    return block_set_count(blocks) * BATCH_ROWS -
           (blocks >> last ? BATCH_ROWS - selector_block_rows(s, last) : 0);
}

static int apply_range(struct selector *s, const struct predicate *leaf, struct window *window,
                       struct error *err)
{
    const struct chunk_filter **filter = &s->leaves[leaf->number].filter;
    struct column_reader *reader = selector_reader(s, leaf->places[0]);
    block_set undecided = judge_zones(s, leaf, window), blocks = undecided;

    if (!undecided)
        return 0;
    if (!*filter)
        TRY(column_filter_create(reader, &leaf->range, &s->group_arena, filter, err));
    if (leaf->kind == PREDICATE_RANGE)
        TRY(column_screen(reader, *filter, &blocks, err));
    window->active ^= (undecided ^ blocks) >> window->first_block;
    s->columns[leaf->places[0]].values_tested += stored_rows(s, undecided);

    FOR_EACH_BIT (block, blocks) {
        size_t i = block - window->first_block;
        arena_reset(&s->batch_arena);
        if (leaf->kind == PREDICATE_NULL) {
            uint64_t present[MASK_WORDS];
            mask_copy(present, window->masks[i]);
            TRY(column_filter(reader, block, *filter, present, &s->batch_arena, err));
            mask_and_not(window->masks[i], present);
        } else {
            TRY(column_filter(reader, block, *filter, window->masks[i], &s->batch_arena, err));
        }
        drop_if_empty(window, i);
    }
    return 0;
}

/* Tests a whole block or, given `rows`, those rows; `mask` is over whichever it is. */
static int test_expr(struct selector *s, const struct predicate *leaf, size_t block,
                     const uint32_t *rows, size_t row_count, uint64_t *mask, struct error *err)
{
    struct program **program = &s->leaves[leaf->number].program;
    struct batch batch = { row_count, mask, s->spec->column_count, s->vectors };

    arena_reset(&s->batch_arena);
    for (size_t i = 0; i < leaf->column_count; i++) {
        TRY(selector_read(s, leaf->places[i], block, rows, row_count, err));
        s->columns[leaf->places[i]].values_tested += row_count;
    }
    if (leaf->kind == PREDICATE_JOIN) {
        const struct probe_test *probe = leaf->probe;
        for (size_t i = 0; i < leaf->column_count; i++)
            probe->keys[i] = s->vectors[leaf->places[i]];
        join_filter_test(probe->filter, probe->keys, row_count, probe->caches, s->runtime, mask);
        return 0;
    }
    if (!*program)
        TRY(program_create(&leaf->expr, 1, s->spec->places, s->runtime->isa, s->runtime->budget,
                           program, err));
    return program_select(*program, &batch, mask, err);
}

/* Tests rows gathered from several blocks of the window. */
static int test_gathered(struct selector *s, const struct predicate *leaf, const uint32_t *rows,
                         size_t row_count, struct window *window, struct error *err)
{
    uint64_t passed[MASK_WORDS];

    mask_fill(passed, row_count);
    TRY(test_expr(s, leaf, 0, rows, row_count, passed, err));
    for (size_t i = 0; i < row_count; i++) {
        uint64_t *mask = window->masks[rows[i] / BATCH_ROWS - window->first_block];
        mask[rows[i] % BATCH_ROWS / 64] ^= (uint64_t)!mask_test(passed, i) << (rows[i] % 64);
    }
    return 0;
}

/* Blocks of the window whose runs fill no more than a batch. */
struct run_list {
    size_t block_count, run_count;
    uint32_t blocks[WINDOW_BLOCKS], first_runs[WINDOW_BLOCKS];
};

static int test_runs(struct selector *s, const struct predicate *leaf, struct run_list *list,
                     struct window *window, struct error *err)
{
    const struct probe_test *probe = leaf->probe;
    const struct chunk_reader *reader = &selector_reader(s, leaf->places[0])->codec;
    uint64_t passed[MASK_WORDS + 1] = { 0 };

    arena_reset(&s->batch_arena);
    TRY(chunk_decode_runs(reader, list->blocks, list->block_count, &s->batch_arena, probe->keys,
                          err));
    mask_fill(passed, list->run_count);
    join_filter_test(probe->filter, probe->keys, list->run_count, probe->caches, s->runtime,
                     passed);
    for (size_t i = 0; i < list->block_count; i++) {
        size_t block = list->blocks[i];
        chunk_keep_runs(reader, block, passed, list->first_runs[i],
                        window->masks[block - window->first_block]);
        s->columns[leaf->places[0]].values_tested += selector_block_rows(s, block);
    }
    list->block_count = list->run_count = 0;
    return 0;
}

/* Tests a join filter on those of `*blocks` whose key is stored as runs, and leaves the others. */
static int apply_by_runs(struct selector *s, const struct predicate *leaf, struct window *window,
                         block_set *blocks, struct error *err)
{
    struct column_reader *reader = selector_reader(s, leaf->places[0]);
    struct run_list list = { 0 };

    FOR_EACH_BIT (i, *blocks) {
        size_t count;
        TRY(column_run_count(reader, window->first_block + i, &count, err));
        if (!count || mask_count(s->runtime->isa, window->masks[i]) * RUNS_PER_GATHERED_ROW < count)
            continue;
        if (list.run_count + count > BATCH_ROWS)
            TRY(test_runs(s, leaf, &list, window, err));
        list.blocks[list.block_count] = window->first_block + i;
        list.first_runs[list.block_count++] = list.run_count;
        list.run_count += count;
        *blocks &= ~block_bit(i);
    }
    return list.block_count ? test_runs(s, leaf, &list, window, err) : 0;
}

static int apply_expr(struct selector *s, const struct predicate *leaf, struct window *window,
                      struct error *err)
{
    size_t gather_limit = selector_gather_limit(s->spec, leaf->places, leaf->column_count);
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    block_set blocks = window->active;
    size_t row_count = 0;

    if (leaf->kind == PREDICATE_JOIN && leaf->column_count == 1)
        TRY(apply_by_runs(s, leaf, window, &blocks, err));
    FOR_EACH_BIT (i, blocks) {
        size_t block = window->first_block + i;
        size_t count = mask_count(s->runtime->isa, window->masks[i]);
        if (count > gather_limit) {
            TRY(test_expr(s, leaf, block, NULL, selector_block_rows(s, block), window->masks[i],
                          err));
            continue;
        }
        if (row_count + count > BATCH_ROWS) {
            TRY(test_gathered(s, leaf, rows, row_count, window, err));
            row_count = 0;
        }
        row_count +=
            mask_rows(s->runtime->isa, window->masks[i], block * BATCH_ROWS, rows + row_count);
    }
    if (row_count)
        TRY(test_gathered(s, leaf, rows, row_count, window, err));
    FOR_EACH_BIT (i, window->active)
        drop_if_empty(window, i);
    return 0;
}

static void window_copy(struct window *to, const struct window *from)
{
    to->first_block = from->first_block;
    to->active = from->active;
    FOR_EACH_BIT (i, from->active)
        mask_copy(to->masks[i], from->masks[i]);
}

static void window_subtract(struct window *window, const struct window *other)
{
    FOR_EACH_BIT (i, window->active & other->active) {
        mask_and_not(window->masks[i], other->masks[i]);
        drop_if_empty(window, i);
    }
}

/* Windows are too large for the stack of a deeply nested condition. */
static struct spare_window *borrow_window(struct selector *s)
{
    struct spare_window *spare = s->spare_windows;

    if (!spare)
        return arena_alloc(&s->arena, sizeof *spare);
    s->spare_windows = spare->next;
    return spare;
}

static int apply_any(struct selector *s, const struct predicate *any, struct window *window,
                     struct error *err)
{
    struct spare_window *undecided = borrow_window(s), *trial = borrow_window(s);
    if (!undecided || !trial)
        return error_memory(err);

    window_copy(&undecided->window, window);
    for (size_t i = 0; i < any->child_count && undecided->window.active; i++) {
        window_copy(&trial->window, &undecided->window);
        TRY(selector_apply(s, any->children[i], &trial->window, err));
        window_subtract(&undecided->window, &trial->window);
    }
    window_subtract(window, &undecided->window);

    trial->next = s->spare_windows;
    undecided->next = trial;
    s->spare_windows = undecided;
    return 0;
}

int selector_apply(struct selector *s, const struct predicate *predicate, struct window *window,
                   struct error *err)
{
    switch (predicate->kind) {
    case PREDICATE_RANGE:
    case PREDICATE_NULL:
        return apply_range(s, predicate, window, err);
    case PREDICATE_EXPR:
    case PREDICATE_JOIN:
        return apply_expr(s, predicate, window, err);
    case PREDICATE_ANY:
        return apply_any(s, predicate, window, err);
    default:
        for (size_t i = 0; i < predicate->child_count && window->active; i++)
            TRY(selector_apply(s, predicate->children[i], window, err));
        return 0;
    }
}
