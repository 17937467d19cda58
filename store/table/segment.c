#include "store/table/segment_state.h"

struct segment *segment_create(struct segment_file *file, const struct extent *footer_extent,
                               const struct row_totals *totals)
{
    struct segment *segment = memory_alloc(file->set->budget, sizeof *segment);
    if (!segment)
        return NULL;
    *segment = (struct segment){ .references = 1,
                                 .file = segment_file_ref(file),
                                 .footer_extent = *footer_extent,
                                 .totals = *totals };
    return segment;
}

struct segment *segment_ref(struct segment *segment)
{
    atomic_fetch_add(&segment->references, 1);
    return segment;
}

void segment_unref(struct segment *segment)
{
    if (!segment || atomic_fetch_sub(&segment->references, 1) > 1)
        return;
    footer_destroy(segment->footer);
    segment_file_unref(segment->file);
    memory_free(segment);
}

uint64_t segment_row_count(const struct segment *segment)
{
    return segment->totals.row_count;
}

static int read_footer(const struct segment *segment, struct footer **out, struct error *err)
{
    struct segment_file *file = segment->file;
    const struct extent *extent = &segment->footer_extent;
    TRY(segment_file_check_header(file, err));

    void *data = memory_alloc(file->set->budget, extent->size_bytes);
    if (!data)
        return error_memory(err);
    int rc = segment_file_read(file, extent, data, err);
    if (!rc)
        rc = segment_file_blame(file, extent,
                                footer_parse(file, data, extent->size_bytes, out, err), err);
    memory_free(data);
    return rc;
}

static int load_footer(struct segment *segment, struct error *err)
{
    struct footer *footer = NULL, *none = NULL;
    TRY(read_footer(segment, &footer, err));
    if (memcmp(&footer->totals, &segment->totals, sizeof footer->totals) != 0) {
        footer_destroy(footer);
        return wire_damaged(err, segment->file->name, "its rows are not those in the manifest");
    }
    if (!atomic_compare_exchange_strong(&segment->footer, &none, footer))
        footer_destroy(footer); /* another thread was first */
    return 0;
}

int segment_footer(struct segment *segment, const struct footer **out, struct error *err)
{
    if (!segment->footer)
        TRY(load_footer(segment, err));
    *out = segment->footer;
    return 0;
}
