#include "query/scan/sample.h"

#include "query/scan/selector.h"
#include "query/scan/zones.h"
#include "store/vector/mask_kernels.h"

/* One block in SAMPLE_STRIDE is sampled, so planning stays a small share of the scan. */
enum { SAMPLE_MAX_BLOCKS = 8, SAMPLE_STRIDE = 64, SAMPLE_ZONES = 128 };

/* Adds to each node's selectivity the number of the block's rows that pass it, and sets `mask` to
 * those rows. Leaves are tested on all rows, and their masks then combined. */
static void count_passing(struct selector *selector, struct predicate *node, struct window *window,
                          uint64_t *mask)
{
    size_t row_count = selector_block_rows(selector, window->first_block);
    struct error ignored;

    mask_fill(mask, node->kind == PREDICATE_ANY ? 0 : row_count);
    for (size_t i = 0; i < node->child_count; i++) {
        uint64_t child[MASK_WORDS];
        count_passing(selector, node->children[i], window, child);
        if (node->kind == PREDICATE_ANY)
            mask_or(mask, child);
        else
            mask_and(mask, child);
    }
    if (!node->child_count) {
        window->active = 1;
        mask_copy(window->masks[0], mask);
        if (selector_apply(selector, node, window, &ignored))
            mask_fill(mask, (size_t)((double)row_count * SELECTIVITY_GUESS));
        else if (window->active)
            mask_copy(mask, window->masks[0]);
        else
            mask_fill(mask, 0);
    }
    node->selectivity += (double)mask_count(selector->runtime->isa, mask);
}

/* Half a row is added, so that what the sample missed is rare rather than impossible. */
static void counts_to_shares(struct predicate *node, double sampled_rows)
{
    node->selectivity =
        sampled_rows ? MIN((node->selectivity + 0.5) / sampled_rows, 1) : SELECTIVITY_GUESS;
    for (size_t i = 0; i < node->child_count; i++)
        counts_to_shares(node->children[i], sampled_rows);
}

static void clear_counts(struct predicate *node)
{
    node->selectivity = 0;
    for (size_t i = 0; i < node->child_count; i++)
        clear_counts(node->children[i]);
}

void sample_selectivities(struct scan_spec *spec, bool is_rough, const struct runtime *runtime)
{
    size_t most_blocks =
        is_rough ? divide_up(2 * SAMPLE_MAX_BLOCKS, MAX(spec->leaf_count, 2)) : SAMPLE_MAX_BLOCKS;
    size_t block_count =
        MIN(1 + spec->candidate_rows / (SAMPLE_STRIDE * BATCH_ROWS), MAX(most_blocks, 2));
    uint64_t step = divide_up(spec->candidate_rows, block_count), row = step / 2, sampled_rows = 0;
    uint64_t mask[MASK_WORDS];
    struct selector selector;
    struct window window;
    struct error ignored;

    clear_counts(spec->predicate);
    bool ready = selector_init(&selector, spec, runtime, &ignored) == 0;
    for (size_t i = 0; ready && i < spec->group_count; i++) {
        const struct row_group *group = &spec->groups[i];
        if (!scan_may_match(spec, group))
            continue;
        for (; row < group->row_count; row += step) {
            selector_move(&selector, group);
            window.first_block = row / BATCH_ROWS;
            count_passing(&selector, spec->predicate, &window, mask);
            sampled_rows += selector_block_rows(&selector, window.first_block);
        }
        row -= group->row_count;
    }
    selector_fini(&selector);
    counts_to_shares(spec->predicate, (double)sampled_rows);
}

double sample_zones(const struct scan_spec *spec, size_t place, double min, double max)
{
    size_t stride = 1 + spec->table->rows.row_count / ZONE_ROWS / SAMPLE_ZONES, zone = 0;
    double seen = 0, met = 0;

    for (size_t i = 0; i < spec->group_count; i++) {
        const struct zone *zones = spec->groups[i].chunks[spec->columns[place].source].zones;
        size_t count = divide_up(spec->groups[i].row_count, ZONE_ROWS);
        for (; zone < count; zone += stride, seen++)
            met += (double)zones[zone].min <= max && (double)zones[zone].max >= min;
        zone -= count;
    }
    return MIN((met + 1) / MAX(seen, 1), 1);
}

static void add_survivors(const struct selector *selector, const uint64_t *mask, size_t block,
                          struct survivors *survivors)
{
    size_t low = 0, high = MASK_WORDS - 1, start = block * BATCH_ROWS;

    while (!mask[low])
        low++;
    while (!mask[high])
        high--;
    if (!survivors->count)
        survivors->first =
            (struct row_place){ selector->group, start + 64 * low + __builtin_ctzll(mask[low]) };
    survivors->last =
        (struct row_place){ selector->group, start + 64 * high + 63 - __builtin_clzll(mask[high]) };
    survivors->count += mask_count(selector->runtime->isa, mask);
}

static int test_group(struct selector *selector, struct survivors *survivors, struct error *err)
{
    const struct scan_spec *spec = selector->spec;
    size_t block_count = divide_up(selector->group->row_count, BATCH_ROWS);
    struct window window;

    for (size_t first = 0; first < block_count; first += ZONE_BLOCKS) {
        size_t count = MIN(block_count - first, ZONE_BLOCKS);
        if (zones_judge(spec, spec->predicate, selector->group, first / ZONE_BLOCKS) ==
            VERDICT_NONE)
            continue;
        window.first_block = first;
        window.active = block_set_below(count);
        for (size_t i = 0; i < count; i++)
            if (!row_group_live(selector->group, first + i, window.masks[i]))
                window.active &= ~block_bit(i);
        TRY(selector_apply(selector, spec->predicate, &window, err));
        for (size_t i = 0; i < count; i++)
            if (window.active >> i & 1)
                add_survivors(selector, window.masks[i], first + i, survivors);
    }
    return 0;
}

bool sample_all(struct scan_spec *spec, const struct runtime *runtime, struct survivors *out)
{
    struct selector selector;
    struct error ignored;

    *out = (struct survivors){ 0 };
    int rc = selector_init(&selector, spec, runtime, &ignored);
    for (size_t i = 0; !rc && i < spec->group_count; i++) {
        if (scan_may_match(spec, &spec->groups[i])) {
            selector_move(&selector, &spec->groups[i]);
            rc = test_group(&selector, out, &ignored);
        }
    }
    selector_fini(&selector);
    return !rc;
}

static int read_key(struct selector *selector, struct row_place at, size_t place, int64_t *key,
                    struct error *err)
{
    uint32_t rows[1 + MASK_ROWS_SLACK] = { at.row };

    selector_move(selector, at.group);
    TRY(selector_read(selector, place, 0, rows, 1, err));
    struct value value = vector_value(&selector->vectors[place], 0);
    *key = value_order_key(selector->vectors[place].lane, &value);
    return 0;
}

bool sample_ends(struct scan_spec *spec, const struct runtime *runtime,
                 const struct survivors *survivors, size_t place, struct zone *out)
{
    struct selector selector;
    struct error ignored;
    bool found = !selector_init(&selector, spec, runtime, &ignored) &&
                 !read_key(&selector, survivors->first, place, &out->min, &ignored) &&
                 !read_key(&selector, survivors->last, place, &out->max, &ignored);

    selector_fini(&selector);
    return found;
}
