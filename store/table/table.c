#include "store/table/column_reader.h"
#include "store/table/table_state.h"
#include "store/vector/mask_kernels.h"

/* Guards something that any thread may work out, and the first keeps for the others. */
struct kept {
    atomic_bool is_claimed, is_ready;
};

/* The row groups of all of a table's segments. */
struct layout {
    size_t group_count;
    struct row_group *groups;
    size_t *first_batches; /* the number in the table of each group's first batch */
    struct column_notes {
        struct kept summary_kept, runs_kept;
        struct column_summary summary;
        struct column_runs runs;
    } * notes; /* for each column */
    struct arena arena;
};

struct stored_table {
    struct table table;
    struct arena arena;
    atomic_bool withdrawn;
    struct layout *_Atomic layout; /* NULL until it is first needed */
};

static struct stored_table *stored_table_of(struct rows *rows)
{
    return CONTAINER_OF(rows, struct stored_table, table.rows);
}

atomic_bool *table_withdrawn(struct table *table)
{
    return &stored_table_of(&table->rows)->withdrawn;
}

static int fill_layout(const struct table_contents *contents, struct layout *layout,
                       struct error *err)
{
    for (size_t i = 0; i < contents->segment_count; i++) {
        const struct footer *footer;
        TRY(segment_footer(contents->segments[i], &footer, err));
        layout->group_count += footer->group_count;
    }
    layout->groups = ARENA_NEW(&layout->arena, struct row_group, layout->group_count);
    layout->first_batches = ARENA_NEW(&layout->arena, size_t, layout->group_count);
    layout->notes = ARENA_NEW(&layout->arena, struct column_notes, contents->schema.column_count);
    if (!layout->groups || !layout->first_batches || !layout->notes)
        return error_memory(err);

    for (size_t i = 0, first = 0; i < contents->segment_count; i++) {
        struct segment *segment = contents->segments[i];
        struct row_totals totals;
        TRY(segment_view(segment, &contents->schema, &layout->arena, &layout->groups[first],
                         &totals, err));
        if (memcmp(&totals, &segment->totals, sizeof totals) != 0)
            return wire_damaged(err, segment->body->file->name,
                                "its rows are not those in the manifest");
        first += segment->body->footer->group_count;
    }
    for (size_t i = 0, batch = 0; i < layout->group_count; i++) {
        struct row_group *group = &layout->groups[i];
        group->first_row_id = (uint64_t)i * CHUNK_MAX_ROWS;
        layout->first_batches[i] = batch;
        for (size_t block = 0; block < row_group_blocks(group); block++)
            batch += group->csv_bytes[block] != 0;
    }
    return 0;
}

static void layout_destroy(struct layout *layout)
{
    if (layout)
        arena_fini(&layout->arena);
    memory_free(layout);
}

static int load_layout(struct stored_table *stored, struct error *err)
{
    struct layout *layout = memory_zalloc(stored->arena.budget, sizeof *layout), *none = NULL;
    if (!layout)
        return error_memory(err);
    arena_init(&layout->arena, stored->arena.budget);

    int rc = fill_layout(&stored->table.contents, layout, err);
    if (rc || !atomic_compare_exchange_strong(&stored->layout, &none, layout))
        layout_destroy(layout);
    return rc ? error_wrap(err, rc, "reading table \"%s\"", stored->table.contents.name) : 0;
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

static void keep(struct kept *kept, void *place, const void *value, size_t size)
{
    if (!atomic_exchange(&kept->is_claimed, true)) {
        memcpy(place, value, size);
        kept->is_ready = true;
    }
}

static void summarise(const struct table *table, const struct layout *layout, size_t column,
                      struct column_summary *out)
{
    *out = (struct column_summary){ .bounds = ZONE_EMPTY, .sorted = true, .unique = true };
    for (size_t i = 0; i < layout->group_count; i++) {
        const struct row_group *group = &layout->groups[i];
        const struct chunk *chunk = &group->chunks[column];
        out->null_count +=
            divide_up((size_t)chunk->null_count * (group->row_count - group->deleted_count),
                      group->row_count);
        out->sorted &= chunk->sorted && chunk->bounds.min >= out->bounds.max;
        out->unique &= chunk->rising &&
                       type_equal(chunk->type, table->contents.schema.columns[column].type) &&
                       (i == 0 || chunk->bounds.min > out->bounds.max);
        out->bounds.min = MIN(out->bounds.min, chunk->bounds.min);
        out->bounds.max = MAX(out->bounds.max, chunk->bounds.max);
    }
    struct sketch sketch = { 0 };
    for (size_t i = 0; i < table->contents.segment_count; i++) {
        const struct footer *footer = table->contents.segments[i]->body->footer;
        int at = schema_find_id(&footer->schema, table->contents.schema.columns[column].id, column);
        if (at < 0)
            continue;
        struct cursor in = footer->sketches[at];
        sketch_merge(&in, &sketch);
    }
    out->distinct = MIN(sketch_count(&sketch), (double)(table->rows.row_count - out->null_count));
}

int table_summarise(struct table *table, size_t column, struct column_summary *out,
                    struct error *err)
{
    const struct layout *layout;
    TRY(need_layout(&table->rows, &layout, err));

    if (column == COLUMN_ROW_ID) {
        *out = (struct column_summary){ .distinct = (double)table->rows.row_count,
                                        .bounds = { 0, INT64_MAX } };
        return 0;
    }
    struct column_notes *notes = &layout->notes[column];
    if (notes->summary_kept.is_ready) {
        *out = notes->summary;
        return 0;
    }
    summarise(table, layout, column, out);
    keep(&notes->summary_kept, &notes->summary, out, sizeof *out);
    return 0;
}

int table_sample_runs(struct table *table, size_t column, enum isa isa, struct column_runs *out,
                      struct error *err)
{
    const struct layout *layout;
    TRY(need_layout(&table->rows, &layout, err));

    struct column_notes *notes = &layout->notes[column];
    if (notes->runs_kept.is_ready) {
        *out = notes->runs;
        return 0;
    }
    TRY(column_sample_runs(&layout->groups[layout->group_count / 2], column, isa,
                           layout->arena.budget, out, err));
    keep(&notes->runs_kept, &notes->runs, out, sizeof *out);
    return 0;
}

static size_t group_of_batch(const struct layout *layout, size_t batch)
{
    size_t low = 0, high = layout->group_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (layout->first_batches[middle] <= batch)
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
    struct batch batch = { .row_count = row_group_block_rows(group, block),
                           .columns = reading->columns };
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    if (group->deleted) {
        uint64_t live[MASK_WORDS];
        row_group_live(group, block, live);
        batch.row_count = mask_rows(reading->isa, live, 0, rows);
    }
    int rc = batch.row_count ? 0
                             : wire_damaged(err, group->segment->body->file->name,
                                            "its rows are not those in the manifest");
    while (!rc && batch.column_count < reading->column_count) {
        size_t i = batch.column_count++;
        struct vector *values = &reading->columns[i];
        column_reader_open(&reading->readers[i], group, reading->first_column + i, reading->isa);
        rc = column_decode(&reading->readers[i], block, &reading->arena, values, err);
        if (!rc && batch.row_count < row_group_block_rows(group, block))
            rc = vector_take(values, rows, batch.row_count, reading->isa, &reading->arena, err);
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

/* A block with no live row is not a batch. */
static int visit_batches(struct reading *reading, const struct layout *layout, size_t first,
                         size_t end, struct error *err)
{
    for (size_t i = group_of_batch(layout, first); i < layout->group_count; i++) {
        const struct row_group *group = &layout->groups[i];
        size_t batch = layout->first_batches[i];
        if (batch >= end)
            break;
        for (size_t block = 0; block < row_group_blocks(group) && batch < end; block++)
            if (group->csv_bytes[block] && batch++ >= first)
                TRY(visit_block(reading, group, block, err));
    }
    return 0;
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

    int rc = reading.readers && reading.columns
                 ? visit_batches(&reading, layout, first, first + count, err)
                 : error_memory(err);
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
        for (size_t block = 0; block < row_group_blocks(&layout->groups[i]); block++)
            if (layout->groups[i].csv_bytes[block])
                *sizes++ = layout->groups[i].csv_bytes[block];
    return 0;
}

static void table_destroy(struct rows *rows)
{
    struct stored_table *stored = stored_table_of(rows);
    for (size_t i = 0; i < stored->table.contents.segment_count; i++)
        segment_unref(stored->table.contents.segments[i]);
    layout_destroy(stored->layout);
    arena_fini(&stored->arena);
    memory_free(stored);
}

static const struct rows_ops table_ops = {
    .read = table_read,
    .read_column = table_read_column,
    .csv_sizes = table_csv_sizes,
    .destroy = table_destroy,
};

/* Points `*text` at a copy, and says whether there was room for it. */
static bool own_string(struct arena *arena, const char **text)
{
    return (*text = arena_strdup(arena, *text)) != NULL;
}

#define COPY_OF(arena, array, count)                                                               \
    arena_copy(arena, (count) ? (const void *)(array) : "", (count) * sizeof *(array))

/* Copies all that `contents` points to but its schema and segments. */
static bool own_lists(struct table_contents *contents, struct arena *arena)
{
    const char **notes = COPY_OF(arena, contents->notes, contents->note_count);
    struct table_option *options = COPY_OF(arena, contents->options, contents->option_count);
    struct table_default *defaults = COPY_OF(arena, contents->defaults, contents->default_count);
    struct table_index *indexes = COPY_OF(arena, contents->indexes, contents->index_count);
    bool ok = notes && options && defaults && indexes && own_string(arena, &contents->name);

    for (size_t i = 0; ok && i < contents->note_count; i++)
        ok = own_string(arena, &notes[i]);
    for (size_t i = 0; ok && i < contents->option_count; i++)
        ok = own_string(arena, &options[i].key) && own_string(arena, &options[i].value);
    for (size_t i = 0; ok && i < contents->default_count; i++)
        ok = own_string(arena, &defaults[i].sql);
    for (size_t i = 0; ok && i < contents->index_count; i++) {
        indexes[i].column_ids = COPY_OF(arena, indexes[i].column_ids, indexes[i].column_count);
        ok = indexes[i].column_ids && own_string(arena, &indexes[i].name);
    }
    contents->notes = notes;
    contents->options = options;
    contents->defaults = defaults;
    contents->indexes = indexes;
    return ok;
}

/* On failure `out` holds no reference. */
static int copy_contents(const struct table_contents *contents, struct arena *arena,
                         struct table_contents *out, struct error *err)
{
    struct segment **segments = ARENA_NEW(arena, struct segment *, contents->segment_count);
    *out = contents_with(contents, segments, 0);
    if (!segments || !own_lists(out, arena))
        return error_memory(err);

    TRY(schema_copy(&contents->schema, arena, &out->schema, err));
    for (size_t i = 0; i < out->schema.column_count; i++)
        out->last_column_id = MAX(out->last_column_id, out->schema.columns[i].id);
    for (size_t i = 0; i < contents->segment_count; i++)
        segments[out->segment_count++] = segment_ref(contents->segments[i]);
    return 0;
}

int table_create(struct budget *budget, const struct table_contents *contents, struct table **out,
                 struct error *err)
{
    struct rows rows = { .ops = &table_ops, .references = 1 };
    for (size_t i = 0; i < contents->segment_count; i++) {
        const struct row_totals *totals = &contents->segments[i]->totals;
        rows.row_count += totals->row_count;
        rows.batch_count += totals->block_count;
        rows.csv_bytes += totals->csv_bytes;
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

int table_derive(const struct table *like, const struct table_contents *contents,
                 struct table **out, struct error *err)
{
    TRY(table_create(CONTAINER_OF(like, struct stored_table, table)->arena.budget, contents, out,
                     err));
    (*out)->id = like->id;
    (*out)->version = like->version;
    (*out)->origin = like->origin;
    (*out)->modified = like->modified;
    return 0;
}
