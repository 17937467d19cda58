#include "query/scan/sample.h"

#include "query/scan/selector.h"
#include "store/vector/mask_kernels.h"

/* One block in SAMPLE_STRIDE is sampled, so planning stays a small share of the scan. */
enum { SAMPLE_MAX_BLOCKS = 8, SAMPLE_STRIDE = 64 };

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

void sample_selectivities(struct scan_spec *spec, const struct runtime *runtime)
{
    size_t block_count =
        MIN(1 + spec->candidate_rows / (SAMPLE_STRIDE * BATCH_ROWS), SAMPLE_MAX_BLOCKS);
    uint64_t step = divide_up(spec->candidate_rows, block_count), row = step / 2, sampled_rows = 0;
    uint64_t mask[MASK_WORDS];
    struct selector selector;
    struct window window;
    struct error ignored;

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
