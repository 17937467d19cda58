#include "store/index/column_index.h"

#include "store/table/segment_state.h"

struct column_index *column_index_push(struct column_index **list, uint32_t column_id,
                                       struct segment *postings, size_t run_count)
{
    struct column_index *index = memory_zalloc(postings->body->file->set->budget,
                                               sizeof *index + run_count * sizeof *index->runs);
    if (!index)
        return NULL;
    *index = (struct column_index){ 1, *list, column_id, segment_ref(postings), run_count };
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
        segment_unref(list->postings);
        memory_free(list);
        list = next;
    }
}

const struct column_index *segment_find_index(const struct segment *segment, uint32_t column_id)
{
    const struct column_index *index = segment->indexes;

    while (index && index->column_id != column_id)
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
        for (size_t c = 0; c < index->column_count; c++) {
            const struct column_index *found =
                segment_find_index(contents->segments[i], index->column_ids[c]);
            const struct extent *footer = found ? &found->postings->body->footer_extent : NULL;
            size_bytes += footer ? footer->offset + footer->stored_bytes : 0;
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

int table_index_runs(struct table *table, size_t column, struct arena *arena,
                     struct index_run **runs, size_t *run_count, struct error *err)
{
    const struct table_contents *contents = &table->contents;
    const struct footer *indexed, *own;

    *runs = NULL;
    *run_count = 0;
    for (size_t i = 0, first = 0; i < contents->segment_count; i++, first += indexed->group_count) {
        const struct column_index *index =
            segment_find_index(contents->segments[i], contents->schema.columns[column].id);
        TRY(segment_footer(contents->segments[i], &indexed, err));
        if (!index)
            continue;
        TRY(segment_footer(index->postings, &own, err));
        if (!fits(index, own, indexed))
            return wire_damaged(err, index->postings->body->file->name,
                                "it is not the index in the manifest");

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
    }
    return 0;
}
