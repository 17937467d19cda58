#include "query/scan/harvest.h"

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
