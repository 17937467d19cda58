#include "query/scan/harvest.h"
#include "query/scan/probe_stage.h"
#include "query/scan/quota.h"
#include "query/scan/zones.h"
#include "store/vector/mask_kernels.h"

enum { FIRST_WINDOW_BLOCKS = WINDOW_BLOCKS / 4 };

struct scanner {
    struct selector selector;
    struct probe_stage probes;
    struct program *condition; /* of a ProjectionScan */
    size_t harvest_limit;      /* the most survivors of a block that join those of others */
    bool *spared;              /* the outputs that nothing will read */
    const struct group_selection *selected;
    size_t next_block, end_block; /* those that no window has covered yet */
    struct window window;
    size_t window_blocks;
    uint64_t rows_out;
    struct scan_totals *totals; /* NULL unless it keeps them */
    struct harvest harvest;
};

static size_t harvest_limit(const struct scan_spec *spec)
{
    size_t limit = selector_gather_limit(spec, NULL, spec->output_count);

    return limit && !spec->thin_batches_do ? MAX(limit, (size_t)(HARVEST_MAX_SHARE * BATCH_ROWS))
                                           : limit;
}

static int find_spared(struct scanner *scanner, struct error *err)
{
    const struct scan_spec *spec = scanner->selector.spec;

    if (!(scanner->spared = ARENA_NEW(&scanner->selector.arena, bool, spec->column_count)))
        return error_memory(err);
    for (size_t i = 0; i < spec->probe_count; i++) {
        const struct join_probe *probe = &spec->probes[i];
        for (size_t k = 0; k < probe->filter->key_count; k++)
            scanner->spared[spec->places[probe->columns[k]]] |=
                probe->spares_keys && join_probe_decides(probe);
    }
    return 0;
}

int scanner_create(struct scan_spec *spec, const struct runtime *runtime, struct scanner **out,
                   struct error *err)
{
    struct scanner *scanner = memory_zalloc(runtime->budget, sizeof *scanner);
    if (!scanner)
        return error_memory(err);

    scanner->harvest_limit = harvest_limit(spec);
    int rc = selector_init(&scanner->selector, spec, runtime, err);
    if (!rc)
        rc = probe_stage_init(&scanner->probes, &scanner->selector, err);
    if (!rc)
        rc = find_spared(scanner, err);
    if (!rc && spec->condition && spec->path == SCAN_PROJECTION)
        rc = program_create(&spec->condition, 1, spec->places, runtime->isa, runtime->budget,
                            &scanner->condition, err);
    if (rc) {
        scanner_destroy(scanner);
        return rc;
    }
    *out = scanner;
    return 0;
}

void scanner_destroy(struct scanner *scanner)
{
    if (!scanner)
        return;

    struct selector *selector = &scanner->selector;
    struct scan_spec *spec = selector->spec;
    spec->rows_out += scanner->rows_out;
    for (size_t i = 0; selector->columns && i < spec->column_count; i++) {
        spec->columns[i].values_tested += selector->columns[i].values_tested;
        spec->columns[i].values_fetched += selector->columns[i].values_fetched;
    }
    program_destroy(scanner->condition);
    probe_stage_fini(&scanner->probes);
    selector_fini(selector);
    memory_free(scanner);
}

static size_t totals_bytes(const struct scan_spec *spec)
{
    return sizeof(struct scan_totals) + spec->output_count * sizeof(struct integer_sum);
}

int scanner_keep_totals(struct scanner *scanner, struct error *err)
{
    const struct scan_spec *spec = scanner->selector.spec;

    for (size_t i = 0; i < spec->output_count; i++)
        if (spec->columns[i].source == COLUMN_ROW_ID ||
            type_lane(scan_column_type(spec, i)) > LANE_I64)
            return 0;
    if (spec->path == SCAN_PROJECTION && spec->condition)
        return 0;
    scanner->harvest_limit =
        selector_gather_limit(spec, NULL, spec->output_count) / COST_DECODE_OVER_SUM;
    scanner->totals = arena_alloc(&scanner->selector.arena, totals_bytes(spec));
    return scanner->totals ? 0 : error_memory(err);
}

const struct scan_totals *scanner_totals(const struct scanner *scanner)
{
    return scanner->totals && scanner->totals->row_count ? scanner->totals : NULL;
}

void scanner_seek(struct scanner *scanner, const struct row_group *group,
                  const struct group_selection *rows, size_t first_block, size_t end_block)
{
    selector_move(&scanner->selector, group);
    scanner->selected = rows;
    scanner->next_block = group_selection_is_empty(rows) ? end_block : first_block;
    scanner->end_block = end_block;
    scanner->window.active = 0;
    if (scanner->totals)
        memset(scanner->totals, 0, totals_bytes(scanner->selector.spec));
}

bool scanner_is_cold(const struct scanner *scanner, size_t place)
{
    return column_reader_is_cold(&scanner->selector.columns[place].reader);
}

/* Whether the selected rows have yet to be tested for this part of the predicate. */
static bool is_undecided(const struct scanner *scanner, const struct predicate *predicate)
{
    enum known known = scanner->selected->known;

    return predicate && known < (predicate->is_looked_up ? KNOWN_LOOKUP : KNOWN_ALL);
}

/* Fills the window with the selected rows of the next blocks, but for those that their bounds rule
 * out. Rows that were marked count as scanned only if they are tested. */
static int open_window(struct scanner *scanner, size_t block_count, struct error *err)
{
    struct selector *selector = &scanner->selector;
    struct scan_spec *spec = selector->spec;
    const struct row_marks *marks = scanner->selected->marks;
    struct window *window = &scanner->window;
    size_t block = marks ? marks_next(marks, scanner->next_block) : scanner->next_block;
    size_t judged_zone = ZONE_WHOLE, row_count = 0;
    bool ruled_out = false, counts_marks = is_undecided(scanner, spec->predicate);

    window->first_block = block;
    window->active = 0;
    scanner->next_block = MIN(block + block_count, scanner->end_block);
    for (; block < scanner->next_block; block = marks ? marks_next(marks, block + 1) : block + 1) {
        uint64_t *mask = window->masks[block - window->first_block];
        if (judged_zone != block / ZONE_BLOCKS && (!marks || counts_marks)) {
            judged_zone = block / ZONE_BLOCKS;
            ruled_out = !zones_may_match(spec, selector->group, judged_zone);
        }
        if (ruled_out || !row_group_live(selector->group, block, mask))
            continue;
        if (marks) {
            mask_and(mask, marks->masks[block]);
            if (!mask_any(mask))
                continue;
            row_count += counts_marks ? mask_count(selector->runtime->isa, mask) : 0;
        } else {
            row_count += selector_block_rows(selector, block);
        }
        window->active |= block_bit(block - window->first_block);
    }
    return scan_charge(spec, row_count, err);
}

static int filter_window(struct scanner *scanner, struct error *err)
{
    struct selector *selector = &scanner->selector;
    struct predicate *const *root = &selector->spec->predicate;
    struct window *window = &scanner->window;

    /* They start short, for an operator above that wants few rows. */
    scanner->window_blocks =
        MIN(MAX(2 * scanner->window_blocks, FIRST_WINDOW_BLOCKS), WINDOW_BLOCKS);
    TRY(open_window(scanner, scanner->window_blocks, err));
    probe_stage_apply_by_position(&scanner->probes, selector, window);
    if (is_undecided(scanner, *root)) {
        bool is_all = (*root)->kind == PREDICATE_ALL;
        struct predicate *const *parts = is_all ? (*root)->children : root;
        for (size_t i = 0; i < (is_all ? (*root)->child_count : 1) && window->active; i++)
            if (is_undecided(scanner, parts[i]))
                TRY(selector_apply(selector, parts[i], window, err));
    }
    return probe_stage_apply(&scanner->probes, selector, window, err);
}

int scanner_filter(struct scanner *scanner, const struct window **out, struct error *err)
{
    *out = &scanner->window;
    return filter_window(scanner, err);
}

int scanner_peek(struct scanner *scanner, size_t place, size_t block, const struct vector **out,
                 struct error *err)
{
    struct selector *selector = &scanner->selector;
    size_t row_count = selector_block_rows(selector, block);

    arena_reset(&selector->batch_arena);
    selector->columns[place].values_fetched += row_count;
    *out = &selector->vectors[place];
    return selector_read(selector, place, block, NULL, row_count, err);
}

#define HARVESTED SIZE_MAX

/* Reads the first `column_count` columns, of a whole block or of the HARVESTED rows. */
static int fetch(struct scanner *scanner, size_t column_count, size_t block, struct batch *out,
                 struct error *err)
{
    struct selector *selector = &scanner->selector;
    size_t row_count = block == HARVESTED ? scanner->harvest.masks.row_count
                                          : selector_block_rows(selector, block);

    arena_reset(&selector->batch_arena);
    if (block == HARVESTED && column_count)
        TRY(harvest_prefetch(&scanner->harvest, selector, scanner->spared, err));
    for (size_t i = 0; i < column_count; i++) {
        if (scanner->spared[i]) {
            TRY(vector_constant(&selector->vectors[i],
                                type_lane(scan_column_type(selector->spec, i)),
                                &(struct value){ .is_null = true }, &selector->batch_arena, err));
            continue;
        }
        TRY(block == HARVESTED ? harvest_fetch(&scanner->harvest, selector, i, err)
                               : selector_read(selector, i, block, NULL, row_count, err));
        selector->columns[i].values_fetched += row_count;
    }
    *out = (struct batch){ row_count, NULL, column_count, selector->vectors };
    return 0;
}

/* Takes the window's first active block and decodes it whole. */
static int fetch_block(struct scanner *scanner, size_t column_count, struct batch *out,
                       struct error *err)
{
    struct window *window = &scanner->window;
    size_t block = window->first_block + block_set_first(window->active);

    window->active &= window->active - 1;
    return fetch(scanner, column_count, block, out, err);
}

static void keep_rows(struct scanner *scanner, const uint64_t *mask, size_t count,
                      struct batch *out)
{
    out->live = count < out->row_count ? mask : NULL;
    scanner->rows_out += count;
}

static int next_projected(struct scanner *scanner, struct batch *out, struct error *err)
{
    const struct scan_spec *spec = scanner->selector.spec;
    struct window *window = &scanner->window;

    while (window->active || scanner->next_block < scanner->end_block) {
        if (!window->active) {
            TRY(open_window(scanner, ZONE_BLOCKS, err));
            continue;
        }
        uint64_t *mask = window->masks[block_set_first(window->active)];
        TRY(fetch_block(scanner, spec->column_count, out, err));
        out->live = scanner->selector.group->deleted ? mask : NULL;
        if (scanner->condition)
            TRY(program_select(scanner->condition, out, mask, err));
        size_t count = mask_count(scanner->selector.runtime->isa, mask);
        if (count) {
            out->column_count = spec->output_count;
            keep_rows(scanner, mask, count, out);
            return 0;
        }
    }
    *out = (struct batch){ 0 };
    return 0;
}

static int add_up_window(struct scanner *scanner, struct error *err)
{
    struct selector *selector = &scanner->selector;
    struct window *window = &scanner->window;
    block_set dense = 0;

    FOR_EACH_BIT (i, window->active) {
        size_t count = mask_count(selector->runtime->isa, window->masks[i]);
        if (count > scanner->harvest_limit) {
            dense |= block_bit(i);
            scanner->totals->row_count += count;
            scanner->rows_out += count;
        }
    }
    window->active &= ~dense;
    for (size_t i = 0; dense && i < selector->spec->output_count; i++)
        TRY(selector_sum(selector, i, window, dense, &scanner->totals->columns[i], err));
    return 0;
}

/* A block with many survivors is decoded and handed on with its mask. Those of the others are
 * harvested. */
static int next_implied(struct scanner *scanner, struct batch *out, struct error *err)
{
    struct selector *selector = &scanner->selector;
    const struct scan_spec *spec = selector->spec;
    struct window *window = &scanner->window;
    struct harvest *harvest = &scanner->harvest;

    harvest_clear(harvest);
    while (window->active || scanner->next_block < scanner->end_block) {
        if (!window->active) {
            TRY(filter_window(scanner, err));
            if (scanner->totals)
                TRY(add_up_window(scanner, err));
            continue;
        }
        size_t i = block_set_first(window->active);
        size_t count = mask_count(selector->runtime->isa, window->masks[i]);
        if (count <= scanner->harvest_limit && harvest->masks.row_count + count <= BATCH_ROWS) {
            harvest_add(harvest, window->first_block + i, window->masks[i], count);
            window->active &= window->active - 1;
            continue;
        }
        if (harvest->masks.row_count)
            break;
        TRY(fetch_block(scanner, spec->output_count, out, err));
        keep_rows(scanner, window->masks[i], count, out);
        return 0;
    }
    scanner->rows_out += harvest->masks.row_count;
    return fetch(scanner, harvest->masks.row_count ? spec->output_count : 0, HARVESTED, out, err);
}

int scanner_next(struct scanner *scanner, struct batch *out, struct error *err)
{
    if (scanner->selector.spec->path == SCAN_PROJECTION && !scanner->selected->is_partial &&
        !scanner->totals)
        return next_projected(scanner, out, err);
    return next_implied(scanner, out, err);
}
