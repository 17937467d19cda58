#include "store/index/column_index.h"
#include "store/table/segment_state.h"

static struct segment *allocate(struct segment_body *body, const struct row_totals *totals,
                                size_t group_count)
{
    struct segment *segment = memory_zalloc(
        body->file->set->budget, sizeof *segment + group_count * sizeof(struct deletes *));
    if (!segment)
        return NULL;
    *segment = (struct segment){
        .references = 1, .body = body, .totals = *totals, .deletes_count = group_count
    };
    atomic_fetch_add(&body->references, 1);
    return segment;
}

static void body_unref(struct segment_body *body)
{
    if (atomic_fetch_sub(&body->references, 1) > 1)
        return;
    footer_destroy(body->footer);
    segment_file_unref(body->file);
    memory_free(body);
}

struct segment *segment_create(struct segment_file *file, const struct extent *footer_extent,
                               const struct row_totals *totals)
{
    struct segment_body *body = memory_alloc(file->set->budget, sizeof *body);
    if (!body)
        return NULL;
    *body = (struct segment_body){ .references = 1,
                                   .file = segment_file_ref(file),
                                   .footer_extent = *footer_extent };
    struct segment *segment = allocate(body, totals, 0);
    body_unref(body);
    return segment;
}

struct segment *segment_copy(const struct segment *segment, size_t group_count)
{
    struct segment *copy =
        allocate(segment->body, &segment->totals, MAX(group_count, segment->deletes_count));
    for (size_t i = 0; copy && i < segment->deletes_count; i++)
        if ((copy->deletes[i] = segment->deletes[i]))
            atomic_fetch_add(&copy->deletes[i]->references, 1);
    if (copy)
        copy->indexes = column_index_ref(segment->indexes);
    return copy;
}

static void deletes_unref(struct deletes *deletes)
{
    if (deletes && atomic_fetch_sub(&deletes->references, 1) == 1)
        memory_free(deletes);
}

struct deletes *segment_own_deletes(struct segment *segment, size_t group, size_t block_count)
{
    struct deletes *old = segment->deletes[group];
    assert(!old || old->block_count == block_count);
    size_t size_bytes = block_count * (MASK_WORDS + 1) * sizeof(uint64_t);
    struct deletes *own = memory_zalloc(segment->body->file->set->budget, sizeof *own + size_bytes);
    if (!own)
        return NULL;

    *own = (struct deletes){ .references = 1,
                             .row_count = old ? old->row_count : 0,
                             .block_count = block_count,
                             .csv_bytes = own->mask + block_count * MASK_WORDS };
    if (old)
        memcpy(own->mask, old->mask, size_bytes);
    deletes_unref(old);
    return segment->deletes[group] = own;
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
    for (size_t i = 0; i < segment->deletes_count; i++)
        deletes_unref(segment->deletes[i]);
    column_index_unref(segment->indexes);
    body_unref(segment->body);
    memory_free(segment);
}

uint64_t segment_row_count(const struct segment *segment)
{
    return segment->totals.row_count;
}

uint64_t segment_deleted_count(const struct segment *segment)
{
    uint64_t count = 0;
    for (size_t i = 0; i < segment->deletes_count; i++)
        count += segment->deletes[i] ? segment->deletes[i]->row_count : 0;
    return count;
}

int segment_read_footer(const struct segment *segment, struct footer **out, struct error *err)
{
    struct segment_file *file = segment->body->file;
    const struct extent *extent = &segment->body->footer_extent;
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

int segment_footer(const struct segment *segment, const struct footer **out, struct error *err)
{
    struct segment_body *body = segment->body;
    if (!body->footer) {
        struct footer *footer = NULL, *none = NULL;
        TRY(segment_read_footer(segment, &footer, err));
        if (!atomic_compare_exchange_strong(&body->footer, &none, footer))
            footer_destroy(footer); /* another thread was first */
    }
    *out = body->footer;
    return 0;
}

int segment_list_add(struct segment_list *list, struct segment *segment, struct error *err)
{
    if (segment && segment->totals.row_count == 0) {
        segment_unref(segment);
    } else if (segment && !ARENA_PUSH(list->arena, list->segments, list->count, segment)) {
        segment_unref(segment);
        return error_memory(err);
    }
    return 0;
}

int segment_list_share(struct segment_list *list, struct segment *const *segments, size_t count,
                       struct error *err)
{
    for (size_t i = 0; i < count; i++)
        TRY(segment_list_add(list, segment_ref(segments[i]), err));
    return 0;
}

void segment_list_cut(struct segment_list *list, size_t count)
{
    while (list->count > count)
        segment_unref(list->segments[--list->count]);
}
