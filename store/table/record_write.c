#include "store/index/column_index.h"
#include "store/table/record.h"
#include "store/table/table_state.h"

void record_put_counters(struct buffer *out, const struct file_set *set, uint64_t version)
{
    wire_put(out, RECORD_COUNTERS);
    wire_put(out, version);
    wire_put(out, set->next_number);
}

static void put_schema(struct buffer *out, const struct schema *schema)
{
    wire_put(out, schema->column_count);
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        wire_put(out, column->id);
        wire_put_string(out, column->name);
        wire_put_type(out, column->type);
        wire_put(out, column->not_null);
    }
}

static void put_index(struct buffer *out, const struct table_index *index)
{
    wire_put_string(out, index->name);
    wire_put(out, index->kind);
    wire_put(out, index->has_postings);
    wire_put(out, index->column_count);
    for (size_t i = 0; i < index->column_count; i++)
        wire_put(out, index->column_ids[i]);
}

static void put_definition(struct buffer *out, const struct table_contents *contents)
{
    wire_put(out, contents->declared);
    wire_put(out, contents->last_column_id);
    put_schema(out, &contents->schema);
    wire_put(out, contents->note_count);
    for (size_t i = 0; i < contents->note_count; i++)
        wire_put_string(out, contents->notes[i]);
    wire_put(out, contents->option_count);
    for (size_t i = 0; i < contents->option_count; i++) {
        wire_put_string(out, contents->options[i].key);
        wire_put_string(out, contents->options[i].value);
    }
    wire_put(out, contents->default_count);
    for (size_t i = 0; i < contents->default_count; i++) {
        wire_put(out, contents->defaults[i].column_id);
        wire_put_string(out, contents->defaults[i].sql);
    }
    wire_put(out, contents->index_count);
    for (size_t i = 0; i < contents->index_count; i++)
        put_index(out, &contents->indexes[i]);
}

/* Writes both definitions to compare them, and keeps the new one only if it differs. */
static void put_new_definition(struct buffer *out, const struct table *before,
                               const struct table *after)
{
    size_t start = out->size;
    wire_put(out, true);
    put_definition(out, &after->contents);
    if (!before)
        return;

    size_t size = out->size - start;
    wire_put(out, true);
    put_definition(out, &before->contents);
    bool is_same = !out->failed && out->size == start + 2 * size &&
                   memcmp(out->data + start, out->data + start + size, size) == 0;
    out->size = is_same ? start : start + size;
    if (is_same)
        wire_put(out, false);
}

/* The rows whose bit differs, each as its distance from the one before. */
static void put_block_deletes(struct buffer *out, const struct deletes *before,
                              const struct deletes *after, size_t block)
{
    uint64_t flipped[MASK_WORDS], csv_bytes = after ? after->csv_bytes[block] : 0;
    for (size_t w = 0, at = block * MASK_WORDS; w < MASK_WORDS; w++, at++)
        flipped[w] = (before ? before->mask[at] : 0) ^ (after ? after->mask[at] : 0);
    if (!mask_any(flipped) && csv_bytes == (before ? before->csv_bytes[block] : 0))
        return;

    wire_put(out, block + 1);
    wire_put(out, csv_bytes);
    size_t next = 0;
    MASK_FOR_EACH (row, flipped) {
        wire_put(out, row + 1 - next);
        next = row + 1;
    }
    wire_put(out, 0);
}

static void put_body(struct buffer *out, const struct segment *segment)
{
    const struct segment_file *file = segment->body->file;
    if (segment_file_is_inline(file)) {
        wire_put(out, ENTRY_INLINE);
        wire_put(out, file->bytes.size);
        buffer_append(out, file->bytes.data, file->bytes.size);
    } else {
        wire_put(out, ENTRY_FILE);
        wire_put(out, file->number);
    }
    wire_put_extent(out, &segment->body->footer_extent);
}

/* Nothing but a 0 if they are as before. */
static void put_indexes(struct buffer *out, const struct column_index *before,
                        const struct column_index *after)
{
    wire_put(out, before != after);
    if (before == after)
        return;
    for (const struct column_index *index = after; index; index = index->next) {
        wire_put(out, index->run_count);
        wire_put(out, index->column_id);
        wire_put(out, index->part);
        put_body(out, index->segment);
        for (size_t i = 0; i < index->run_count; i++) {
            wire_put(out, index->runs[i].group_count);
            wire_put(out, index->runs[i].row_count);
            wire_put(out, index->runs[i].null_count);
        }
    }
    wire_put(out, 0);
}

static void put_view(struct buffer *out, const struct segment *before, const struct segment *after)
{
    wire_put(out, after->totals.row_count);
    wire_put(out, after->totals.block_count);
    wire_put(out, after->totals.csv_bytes);

    size_t group_count = MAX(before ? before->deletes_count : 0, after->deletes_count);
    wire_put(out, group_count);
    for (size_t group = 0; group < group_count; group++) {
        const struct deletes *old = before ? segment_deletes(before, group) : NULL;
        const struct deletes *new = segment_deletes(after, group);
        size_t block_count = old == new ? 0 : (new ? new : old)->block_count;
        wire_put(out, block_count);
        for (size_t block = 0; block < block_count; block++)
            put_block_deletes(out, old, new, block);
        if (block_count)
            wire_put(out, 0);
    }
    put_indexes(out, before ? before->indexes : NULL, after->indexes);
}

static void put_segments(struct buffer *out, const struct table_contents *before,
                         const struct table_contents *after)
{
    for (size_t i = 0, from = 0; i < after->segment_count;) {
        size_t at = from, run = 0;
        while (at < before->segment_count && before->segments[at]->body != after->segments[i]->body)
            at++;
        if (at == before->segment_count) {
            put_body(out, after->segments[i]);
            put_view(out, NULL, after->segments[i++]);
            continue;
        }
        while (at + run < before->segment_count && i + run < after->segment_count &&
               before->segments[at + run] == after->segments[i + run])
            run++;
        wire_put(out, run ? ENTRY_KEPT : ENTRY_EDITED);
        wire_put(out, at);
        if (run)
            wire_put(out, run);
        else
            put_view(out, before->segments[at], after->segments[i]);
        i += MAX(run, 1);
        from = at + MAX(run, 1);
    }
    wire_put(out, ENTRY_END);
}

void record_put_change(struct buffer *out, const struct change *change)
{
    static const struct table_contents nothing;
    const struct table *table = change->after;

    wire_put(out, table ? RECORD_TABLE : RECORD_REMOVAL);
    wire_put(out, change->shelf);
    wire_put_string(out, change->name);
    if (!table)
        return;
    put_new_definition(out, change->before, table);
    put_segments(out, change->before ? &change->before->contents : &nothing, &table->contents);
    wire_put(out, table->id);
    wire_put(out, table->version);
    wire_put(out, table->origin);
    wire_put_signed(out, table->modified.tv_sec);
    wire_put(out, table->modified.tv_nsec);
}
