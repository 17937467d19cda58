#include "store/index/column_index.h"

#include "store/index/totals.h"
#include "store/table/segment_state.h"
#include "store/table/widen.h"

struct column_index *column_index_push(struct column_index **list, uint32_t column_id,
                                       enum index_part part, struct segment *segment,
                                       size_t run_count)
{
    struct column_index *index = memory_zalloc(segment->body->file->set->budget,
                                               sizeof *index + run_count * sizeof *index->runs);
    if (!index)
        return NULL;
    *index = (struct column_index){ 1, *list, column_id, part, segment_ref(segment), run_count };
    return *list = index;
}

struct column_index *column_index_ref(struct column_index *list)
{
    if (list)
        atomic_fetch_add(&list->references, 1);
    return list;
}

void column_index_unref(struct column_index *list)
{
    while (list && atomic_fetch_sub(&list->references, 1) == 1) {
        struct column_index *next = list->next;
        segment_unref(list->segment);
        memory_free(list);
        list = next;
    }
}

const struct column_index *segment_find_index(const struct segment *segment, uint32_t column_id,
                                              enum index_part part)
{
    const struct column_index *index = segment->indexes;

    while (index && (index->column_id != column_id || index->part != part))
        index = index->next;
    return index;
}

bool table_lists_column(const struct table_contents *contents, uint32_t column_id)
{
    for (size_t i = 0; i < contents->index_count; i++)
        if (contents->indexes[i].has_postings && index_has_column(&contents->indexes[i], column_id))
            return true;
    return false;
}

uint64_t table_index_bytes(const struct table_contents *contents, const struct table_index *index)
{
    uint64_t size_bytes = 0;

    for (size_t i = 0; index->has_postings && i < contents->segment_count; i++) {
        for (const struct column_index *part = contents->segments[i]->indexes; part;
             part = part->next) {
            const struct extent *footer = &part->segment->body->footer_extent;
            if (index_has_column(index, part->column_id))
                size_bytes += footer->offset + footer->stored_bytes;
        }
    }
    return size_bytes;
}

/* Whether the index has the shape that I1 gives it, for the groups of `indexed`. */
static bool fits(const struct column_index *index, const struct footer *own,
                 const struct footer *indexed)
{
    size_t own_groups = 0, indexed_groups = 0;

    for (const struct run_size *run = index->runs; run < index->runs + index->run_count; run++) {
        own_groups += divide_up(run->row_count, CHUNK_MAX_ROWS);
        indexed_groups += run->group_count;
    }
    return own->schema.column_count == 2 &&
           own->schema.columns[INDEX_ROWS].type.id == TYPE_INTEGER &&
           own_groups == own->group_count && indexed_groups == indexed->group_count &&
           own->totals.row_count == indexed->totals.row_count;
}

static int refuse(const struct column_index *index, struct error *err)
{
    return wire_damaged(err, index->segment->body->file->name,
                        "it is not the index in the manifest");
}

/* For the runs of one segment. Its key may since have become of another type, if it is all NULL. */
static int attach_totals(const struct segment *segment, const struct column *key,
                         struct index_run *runs, size_t run_count, struct error *err)
{
    const struct column_index *totals = segment_find_index(segment, key->id, PART_TOTALS);
    const struct footer *own;
    if (!totals)
        return 0;

    TRY(segment_footer(totals->segment, &own, err));
    if (own->group_count != run_count || !totals_schema_is_sound(&own->schema))
        return refuse(totals, err);
    if (!type_is_stored_alike(own->schema.columns[TOTALS_VALUE].type, key->type))
        return 0;
    for (size_t i = 0; i < run_count; i++) {
        runs[i].totals = &own->groups[i];
        runs[i].totals_schema = &own->schema;
    }
    return 0;
}

int table_index_runs(struct table *table, size_t column, struct arena *arena,
                     struct index_run **runs, size_t *run_count, struct error *err)
{
    const struct table_contents *contents = &table->contents;
    const struct column *key = &contents->schema.columns[column];
    const struct footer *indexed, *own;

    *runs = NULL;
    *run_count = 0;
    for (size_t i = 0, first = 0; i < contents->segment_count; i++, first += indexed->group_count) {
        const struct column_index *index =
            segment_find_index(contents->segments[i], key->id, PART_POSTINGS);
        TRY(segment_footer(contents->segments[i], &indexed, err));
        if (!index)
            continue;
        TRY(segment_footer(index->segment, &own, err));
        if (!fits(index, own, indexed))
            return refuse(index, err);

        struct index_run run = { own->groups, first };
        for (const struct run_size *size = index->runs; size < index->runs + index->run_count;
             size++) {
            run.group_count = size->group_count;
            run.row_count = size->row_count;
            run.value_count = size->row_count - size->null_count;
            if (!ARENA_PUSH(arena, *runs, *run_count, run))
                return error_memory(err);
            run.postings += divide_up(run.row_count, CHUNK_MAX_ROWS);
            run.first_group += run.group_count;
        }
        TRY(attach_totals(contents->segments[i], key, *runs + *run_count - index->run_count,
                          index->run_count, err));
    }
    return 0;
}
