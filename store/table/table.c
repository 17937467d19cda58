#include "store/table/column_reader.h"
#include "store/table/segment_state.h"
#include "store/table/table_state.h"

/* The row groups of all of a table's segments. */
struct layout {
    size_t group_count;
    size_t *first_blocks; /* the number in the table of each group's first block */
    struct row_group groups[];
};

struct stored_table {
    struct table table;
    struct arena arena;
    struct layout *_Atomic layout; /* NULL until it is first needed */
};

static struct stored_table *stored_table_of(struct rows *rows)
{
    return CONTAINER_OF(rows, struct stored_table, table.rows);
}

static size_t block_count(const struct row_group *group)
{
    return divide_up(group->row_count, BATCH_ROWS);
}

static bool has_columns(const struct footer *footer, const struct schema *schema)
{
    if (footer->schema.column_count != schema->column_count)
        return false;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &footer->schema.columns[i];
        if (column->id != schema->columns[i].id ||
            !type_equal(column->type, schema->columns[i].type))
            return false;
    }
    return true;
}

static int load_footers(const struct table_contents *contents, size_t *group_count,
                        struct error *err)
{
    for (size_t i = 0; i < contents->segment_count; i++) {
        const struct footer *footer;
        TRY(segment_footer(contents->segments[i], &footer, err));
        if (!has_columns(footer, &contents->schema))
            return wire_damaged(err, contents->segments[i]->file->name,
                                "its columns are not those in the manifest");
        *group_count += footer->group_count;
    }
    return 0;
}

static int load_layout(struct stored_table *stored, struct error *err)
{
    const struct table_contents *contents = &stored->table.contents;
    size_t count = 0;
    int rc = load_footers(contents, &count, err);
    if (rc)
        return error_wrap(err, rc, "reading table \"%s\"", contents->name);

    struct layout *layout = memory_alloc(
        stored->arena.budget, sizeof *layout + count * (sizeof(struct row_group) + sizeof(size_t)));
    if (!layout)
        return error_memory(err);
    *layout = (struct layout){ .first_blocks = (size_t *)&layout->groups[count] };

    size_t block = 0;
    for (size_t i = 0; i < contents->segment_count; i++) {
        const struct footer *footer = contents->segments[i]->footer;
        for (size_t g = 0; g < footer->group_count; g++) {
            size_t index = layout->group_count++;
            layout->groups[index] = footer->groups[g];
            layout->groups[index].segment = contents->segments[i];
            layout->first_blocks[index] = block;
            block += block_count(&footer->groups[g]);
        }
    }
    struct layout *none = NULL;
    if (!atomic_compare_exchange_strong(&stored->layout, &none, layout))
        memory_free(layout); /* another thread was first */
    return 0;
}

static int need_layout(struct rows *rows, const struct layout **out, struct error *err)
{
    struct stored_table *stored = stored_table_of(rows);
    if (!stored->layout)
        TRY(load_layout(stored, err));
    *out = stored->layout;
    return 0;
}

int table_row_groups(struct table *table, const struct row_group **groups, size_t *group_count,
                     struct error *err)
{
    const struct layout *layout;
    TRY(need_layout(&table->rows, &layout, err));
    *groups = layout->groups;
    *group_count = layout->group_count;
    return 0;
}

int table_summarise(struct table *table, size_t column, struct column_summary *out,
                    struct error *err)
{
    const struct layout *layout;
    TRY(need_layout(&table->rows, &layout, err));

    *out = (struct column_summary){ .bounds = ZONE_EMPTY, .sorted = true, .unique = true };
    for (size_t i = 0; i < layout->group_count; i++) {
        const struct chunk *chunk = &layout->groups[i].chunks[column];
        out->null_count += chunk->null_count;
        out->sorted &= chunk->sorted && chunk->bounds.min >= out->bounds.max;
        out->unique &= chunk->rising &&
                       type_equal(chunk->type, table->contents.schema.columns[column].type) &&
                       (i == 0 || chunk->bounds.min > out->bounds.max);
        out->bounds.min = MIN(out->bounds.min, chunk->bounds.min);
        out->bounds.max = MAX(out->bounds.max, chunk->bounds.max);
    }
    struct sketch sketch = { 0 };
    for (size_t i = 0; i < table->contents.segment_count; i++) {
        const struct footer *footer = table->contents.segments[i]->footer;
        struct cursor in = footer->sketches[column];
        sketch_merge(&in, &sketch);
    }
    out->distinct = MIN(sketch_count(&sketch), (double)(table->rows.row_count - out->null_count));
    return 0;
}

static size_t group_of_block(const struct layout *layout, size_t block)
{
    size_t low = 0, high = layout->group_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (layout->first_blocks[middle] <= block)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* One call of read(). */
struct reading {
    const struct table_contents *contents;
    size_t first_column, column_count;
    enum isa isa;
    struct column_reader *readers;
    struct vector *columns;
    struct arena arena;
    rows_visitor *visit;
    void *context;
};

/* Opens the readers for this block alone, so that a long read of a wide table pins one page a
 * column rather than a whole row group. */
static int visit_block(struct reading *reading, const struct row_group *group, size_t block,
                       struct error *err)
{
    struct batch batch = { .row_count = MIN(BATCH_ROWS, group->row_count - block * BATCH_ROWS),
                           .columns = reading->columns };
    int rc = 0;
    while (!rc && batch.column_count < reading->column_count) {
        size_t i = batch.column_count++;
        column_reader_open(&reading->readers[i], group, reading->first_column + i, reading->isa);
        rc = column_decode(&reading->readers[i], block, &reading->arena, &reading->columns[i], err);
    }
    if (rc)
        error_prefix(err, "reading table \"%s\"", reading->contents->name);
    else
        rc = reading->visit(reading->context, &batch, err);

    for (size_t i = 0; i < batch.column_count; i++)
        column_reader_close(&reading->readers[i]);
    arena_reset(&reading->arena);
    return rc;
}

static int read_columns(struct rows *rows, size_t first_column, size_t column_count, size_t first,
                        size_t count, const struct runtime *runtime, rows_visitor *visit,
                        void *context, struct error *err)
{
    assert(first + count <= rows->batch_count);
    const struct layout *layout;
    TRY(need_layout(rows, &layout, err));

    struct reading reading = {
        .first_column = first_column,
        .column_count = column_count,
        .contents = &stored_table_of(rows)->table.contents,
        .isa = runtime->isa,
        .readers = memory_alloc(runtime->budget, column_count * sizeof(struct column_reader)),
        .columns = memory_alloc(runtime->budget, column_count * sizeof(struct vector)),
        .visit = visit,
        .context = context,
    };
    arena_init(&reading.arena, runtime->budget);

    int rc = reading.readers && reading.columns ? 0 : error_memory(err);
    for (size_t block = first; !rc && block < first + count; block++) {
        size_t group = group_of_block(layout, block);
        rc =
            visit_block(&reading, &layout->groups[group], block - layout->first_blocks[group], err);
    }
    arena_fini(&reading.arena);
    memory_free(reading.columns);
    memory_free(reading.readers);
    return rc;
}

static int table_read(struct rows *rows, size_t first, size_t count, const struct runtime *runtime,
                      rows_visitor *visit, void *context, struct error *err)
{
    return read_columns(rows, 0, rows->schema.column_count, first, count, runtime, visit, context,
                        err);
}

static int table_read_column(struct rows *rows, size_t column, size_t first, size_t count,
                             const struct runtime *runtime, rows_visitor *visit, void *context,
                             struct error *err)
{
    return read_columns(rows, column, 1, first, count, runtime, visit, context, err);
}

static int table_csv_sizes(struct rows *rows, uint64_t *sizes, struct error *err)
{
    const struct layout *layout;
    TRY(need_layout(rows, &layout, err));
    for (size_t i = 0; i < layout->group_count; i++)
        memcpy(&sizes[layout->first_blocks[i]], layout->groups[i].csv_bytes,
               block_count(&layout->groups[i]) * sizeof *sizes);
    return 0;
}

static void table_destroy(struct rows *rows)
{
    struct stored_table *stored = stored_table_of(rows);
    for (size_t i = 0; i < stored->table.contents.segment_count; i++)
        segment_unref(stored->table.contents.segments[i]);
    memory_free(stored->layout);
    arena_fini(&stored->arena);
    memory_free(stored);
}

static const struct rows_ops table_ops = {
    .read = table_read,
    .read_column = table_read_column,
    .csv_sizes = table_csv_sizes,
    .destroy = table_destroy,
};

/* On failure `out` holds no reference. */
static int copy_contents(const struct table_contents *contents, struct arena *arena,
                         struct table_contents *out, struct error *err)
{
    const char **notes = ARENA_NEW(arena, const char *, contents->note_count);
    struct segment **segments = ARENA_NEW(arena, struct segment *, contents->segment_count);
    *out = (struct table_contents){ .name = arena_strdup(arena, contents->name),
                                    .declared = contents->declared,
                                    .note_count = contents->note_count,
                                    .notes = notes,
                                    .segments = segments };
    if (!out->name || !notes || !segments)
        return error_memory(err);

    TRY(schema_copy(&contents->schema, arena, &out->schema, err));
    for (size_t i = 0; i < contents->note_count; i++)
        if (!(notes[i] = arena_strdup(arena, contents->notes[i])))
            return error_memory(err);
    struct table_option *options = ARENA_NEW(arena, struct table_option, contents->option_count);
    if (!(out->options = options))
        return error_memory(err);
    for (size_t i = 0; i < contents->option_count; i++, out->option_count++)
        if (!(options[i].key = arena_strdup(arena, contents->options[i].key)) ||
            !(options[i].value = arena_strdup(arena, contents->options[i].value)))
            return error_memory(err);
    for (size_t i = 0; i < contents->segment_count; i++)
        segments[out->segment_count++] = segment_ref(contents->segments[i]);
    return 0;
}

int table_create(struct budget *budget, const struct table_contents *contents, struct table **out,
                 struct error *err)
{
    struct rows rows = { .ops = &table_ops, .references = 1 };
    for (size_t i = 0; i < contents->segment_count; i++) {
        const struct segment *segment = contents->segments[i];
        const struct footer *footer = segment->footer;
        if (footer && !has_columns(footer, &contents->schema))
            return error_set(err, -EINVAL, "the rows do not have the columns of table \"%s\"",
                             contents->name);
        rows.row_count += segment->totals.row_count;
        rows.batch_count += segment->totals.block_count;
        rows.csv_bytes += segment->totals.csv_bytes;
    }

    struct stored_table *stored = memory_zalloc(budget, sizeof *stored);
    if (!stored)
        return error_memory(err);
    struct table *table = &stored->table;
    arena_init(&stored->arena, budget);
    int rc = copy_contents(contents, &stored->arena, &table->contents, err);
    if (rc) {
        table_destroy(&table->rows);
        return rc;
    }
    table->rows = rows;
    table->rows.schema = table->contents.schema;
    *out = table;
    return 0;
}
