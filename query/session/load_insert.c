/* load_insert.c: appends rows to a table.
 *
 * The table's last segments are written again with the new rows if they are small, or no longer
 * than what follows them. So n small inserts leave O(log n) files besides the full groups.
 */
#include "query/session/load.h"

enum {
    GROUP_MAX_BYTES = 32 << 20,
    FOLD_MAX_BYTES = 4 << 20,
    FOLD_ALWAYS_ROWS = BATCH_ROWS,
    FOLD_ALWAYS_BYTES = 64 << 10,
};

/* The last segments of a table, which the new one replaces. */
struct fold {
    size_t segment_count, batch_count;
    uint64_t row_count;
};

/* Gathers batches into row groups. */
struct appender {
    const struct schema *schema;
    const struct runtime *runtime;
    struct segment_writer *writer;
    uint64_t rows_left;
    size_t group_count, row_count, max_rows;
    struct arena arena, scratch;
    struct vector *columns; /* NULL between groups */
};

static int open_group(struct appender *appender, struct error *err)
{
    size_t column_count = appender->schema->column_count;
    size_t affordable = GROUP_MAX_BYTES / sizeof(struct text) / column_count;

    arena_reset(&appender->arena);
    appender->row_count = 0;
    appender->max_rows = MIN(MIN(appender->rows_left, CHUNK_MAX_ROWS), MAX(affordable, BATCH_ROWS));
    if (!(appender->columns = ARENA_NEW(&appender->arena, struct vector, column_count)))
        return error_memory(err);
    for (size_t i = 0; i < column_count; i++) {
        struct vector *vector = &appender->columns[i];
        enum lane lane = type_lane(appender->schema->columns[i].type);
        if (!vector_create(vector, lane, appender->max_rows, &appender->arena))
            return error_memory(err);
    }
    return 0;
}

static int close_group(struct appender *appender, struct error *err)
{
    for (size_t i = 0; i < appender->schema->column_count; i++) {
        arena_reset(&appender->scratch);
        TRY(segment_writer_put(appender->writer, appender->group_count, i,
                               appender->schema->columns[i].type, &appender->columns[i],
                               appender->row_count, appender->runtime->isa, &appender->scratch,
                               err));
    }
    appender->group_count++;
    appender->columns = NULL;
    return 0;
}

static int append_values(struct appender *appender, size_t index, const struct vector *values,
                         size_t row_count, struct error *err)
{
    const struct column *column = &appender->schema->columns[index];
    struct vector *vector = &appender->columns[index];

    for (size_t i = 0, row = appender->row_count; i < row_count; i++, row++) {
        struct value value = vector_value(values, i);
        if (value.is_null && column->not_null)
            return error_set(err, -EINVAL,
                             "a row has no value for column \"%s\", which is NOT NULL",
                             column->name);
        if (value.is_null) {
            if (!vector->nulls &&
                !vector_create_nulls(vector, appender->max_rows, &appender->arena))
                return error_memory(err);
            mask_set((uint64_t *)vector->nulls, row);
            continue;
        }
        if (vector->lane == LANE_TEXT &&
            !(value.text.data = arena_copy(&appender->arena, value.text.data, value.text.size)))
            return error_memory(err);
        vector_store(vector->lane, (void *)vector->data, row, &value);
    }
    return 0;
}

static int append_batch(void *context, const struct batch *batch, struct error *err)
{
    struct appender *appender = context;

    if (appender->columns && (appender->row_count + batch->row_count > appender->max_rows ||
                              appender->arena.size_bytes > 2 * (size_t)GROUP_MAX_BYTES)) {
        TRY(close_group(appender, err));
        arena_fini(&appender->arena);
    }
    if (!appender->columns)
        TRY(open_group(appender, err));
    for (size_t i = 0; i < batch->column_count; i++)
        TRY(append_values(appender, i, &batch->columns[i], batch->row_count, err));
    appender->row_count += batch->row_count;
    appender->rows_left -= batch->row_count;
    return 0;
}

static int write_segment(struct store *store, const struct runtime *runtime, struct table *table,
                         struct fold fold, struct rows *rows, struct segment **out,
                         struct error *err)
{
    struct rows *old = &table->rows;
    struct appender appender = { .schema = &table->contents.schema,
                                 .runtime = runtime,
                                 .rows_left = fold.row_count + rows->row_count };

    TRY(segment_writer_create(store, appender.schema->column_count, &appender.writer, err));
    arena_init(&appender.arena, runtime->budget);
    arena_init(&appender.scratch, runtime->budget);
    int rc = old->ops->read(old, old->batch_count - fold.batch_count, fold.batch_count, runtime,
                            append_batch, &appender, err);
    if (!rc)
        rc = rows->ops->read(rows, 0, rows->batch_count, runtime, append_batch, &appender, err);
    if (!rc)
        rc = close_group(&appender, err);
    if (!rc)
        rc = segment_writer_seal(appender.writer, appender.schema, appender.group_count, out, err);
    arena_fini(&appender.arena);
    arena_fini(&appender.scratch);
    segment_writer_destroy(appender.writer);
    return rc;
}

static int plan_fold(struct table *table, uint64_t new_rows, struct fold *fold, struct error *err)
{
    const struct row_group *groups;
    size_t count;
    uint64_t total_bytes = 0;

    TRY(table_row_groups(table, &groups, &count, err));
    for (; count; count--) {
        const struct row_group *group = &groups[count - 1];
        uint64_t size_bytes = 0, later_rows = fold->row_count + new_rows;
        for (size_t i = 0; i < table->contents.schema.column_count; i++)
            size_bytes += group->chunks[i].encoded_bytes;
        total_bytes += size_bytes;
        bool is_small = group->row_count <= FOLD_ALWAYS_ROWS && size_bytes <= FOLD_ALWAYS_BYTES;
        if (group->row_count != segment_row_count(group->segment) || total_bytes > FOLD_MAX_BYTES ||
            group->row_count + later_rows > CHUNK_MAX_ROWS ||
            (!is_small && group->row_count > later_rows))
            break;
        fold->segment_count++;
        fold->batch_count += divide_up(group->row_count, BATCH_ROWS);
        fold->row_count += group->row_count;
    }
    return 0;
}

static bool ends_alike(const struct table_contents *a, const struct table_contents *b, size_t count)
{
    for (size_t i = 1; i <= count; i++)
        if (i > b->segment_count ||
            a->segments[a->segment_count - i] != b->segments[b->segment_count - i])
            return false;
    return true;
}

/* Sets `*overtaken`, and changes nothing, if the folded segments are no longer the last. */
static int replace_end(struct transaction *transaction, const struct table *table, struct fold fold,
                       struct segment *segment, struct budget *budget, bool *overtaken,
                       struct error *err)
{
    const struct table *now =
        snapshot_find(transaction_snapshot(transaction), table->contents.name);

    if (!now || now->id != table->id ||
        !schema_equal(&now->contents.schema, &table->contents.schema))
        return error_set(err, -EAGAIN, "table \"%s\" was dropped or changed during the insert",
                         table->contents.name);
    if ((*overtaken = !ends_alike(&table->contents, &now->contents, fold.segment_count)))
        return 0;

    struct table_contents contents = now->contents;
    size_t kept = contents.segment_count - fold.segment_count;
    struct segment **segments = memory_alloc(budget, (kept + 1) * sizeof *segments);
    if (!segments)
        return error_memory(err);
    for (size_t i = 0; i < kept; i++)
        segments[i] = contents.segments[i];
    segments[kept] = segment;
    contents.segments = segments;
    contents.segment_count = kept + 1;
    int rc = transaction_put(transaction, &contents, err);
    memory_free(segments);
    return rc;
}

static int try_insert(struct store *store, const struct runtime *runtime, struct table *table,
                      struct fold fold, struct rows *rows, bool *overtaken, struct error *err)
{
    struct segment *segment;
    struct transaction *transaction;

    TRY(write_segment(store, runtime, table, fold, rows, &segment, err));
    int rc = transaction_begin(store, &transaction, err);
    if (!rc) {
        rc = replace_end(transaction, table, fold, segment, runtime->budget, overtaken, err);
        if (rc || *overtaken)
            transaction_abort(transaction);
        else
            rc = transaction_commit(transaction, err);
    }
    segment_unref(segment);
    return rc;
}

int load_insert(struct store *store, const struct runtime *runtime, struct table *table,
                struct rows *rows, struct error *err)
{
    struct fold fold = { 0 };
    bool overtaken = false;

    if (!rows->row_count)
        return 0;
    TRY(plan_fold(table, rows->row_count, &fold, err));
    TRY(try_insert(store, runtime, table, fold, rows, &overtaken, err));
    /* Without a fold there is nothing to conflict over, and the next insert will tidy up. */
    return overtaken ? try_insert(store, runtime, table, (struct fold){ 0 }, rows, &overtaken, err)
                     : 0;
}
