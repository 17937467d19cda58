#include "query/scan/harvest.h"

/* More rows keep memory busy by themselves, and more values would not stay in the cache. */
enum { PREFETCH_MAX_ROWS = 96, PREFETCH_MAX_COLUMNS = 32 };

int harvest_prefetch(struct harvest *h, struct selector *s, const bool *spared, struct error *err)
{
    struct column_reader *readers[PREFETCH_MAX_COLUMNS];
    size_t count = 0;

    for (size_t i = 0; i < s->spec->output_count && count < COUNT_OF(readers); i++)
        if (!spared[i] && s->spec->columns[i].source != COLUMN_ROW_ID)
            readers[count++] = selector_reader(s, i);
    if (count < 2 || h->masks.row_count > PREFETCH_MAX_ROWS)
        return 0;
    row_masks_find_steps(&h->masks);
    for (size_t i = 0; i < count; i++) /* pinning is atomic, and would wait for any prefetch */
        TRY(column_need_rows(readers[i], &h->masks, err));
    for (size_t i = 0; i < count; i++)
        chunk_prefetch_start(&readers[i]->codec, &h->masks);
    for (size_t i = 0; i < count; i++)
        chunk_prefetch_headers(&readers[i]->codec, &h->masks);
    for (size_t i = 0; i < count; i++)
        chunk_prefetch_steps(&readers[i]->codec, &h->masks);
    return 0;
}

static bool picking_pays(struct row_masks *masks)
{
    double gathering = (double)masks->row_count * COST_GATHER_ROW;
    double blocks = (double)masks->block_count * COST_PICK_BLOCK;

    return blocks < gathering &&
           blocks + (double)row_masks_find_steps(masks) * COST_PICK_STEP < gathering;
}

int harvest_fetch(struct harvest *h, struct selector *s, size_t place, struct error *err)
{
    bool is_stored = s->spec->columns[place].source != COLUMN_ROW_ID;

    if (h->state == HARVEST_OPEN && picking_pays(&h->masks))
        h->state = HARVEST_PICKED;
    if (h->state == HARVEST_PICKED && is_stored)
        return column_pick(selector_reader(s, place), &h->masks, &s->batch_arena,
                           &s->vectors[place], err);
    if (h->state != HARVEST_LISTED)
        row_masks_list(&h->masks, s->runtime->isa, h->rows);
    if (h->state == HARVEST_OPEN)
        h->state = HARVEST_LISTED;
    return selector_read(s, place, 0, h->rows, h->masks.row_count, err);
}
