#include "query/remote/spooled_rows.h"

#include "store/format/csv_write.h"
#include "store/format/spool.h"
#include "store/vector/batch_pack.h"

struct entry {
    uint64_t offset, size_bytes, csv_bytes;
};

struct spooled_rows {
    struct rows rows;
    struct arena arena, scratch;
    enum isa isa;
    struct spool spool;
    struct buffer entries;
};

static struct spooled_rows *spooled_of(struct rows *rows)
{
    return CONTAINER_OF(rows, struct spooled_rows, rows);
}

int spooled_rows_add(void *rows, const struct batch *batch, struct error *err)
{
    struct spooled_rows *self = spooled_of(rows);
    struct entry entry = { spool_size(&self->spool) };
    struct text bytes;

    arena_reset(&self->scratch);
    struct vector *columns =
        arena_copy(&self->scratch, batch->columns, batch->column_count * sizeof *columns);
    if (!columns)
        return error_memory(err);
    for (size_t i = 0; i < batch->column_count; i++) {
        vector_measure(&columns[i], batch->row_count);
        entry.csv_bytes += csv_measure(self->rows.schema.columns[i].type, &columns[i], 0,
                                       batch->row_count, self->isa);
    }
    TRY(batch_pack(&(struct batch){ batch->row_count, NULL, batch->column_count, columns },
                   self->isa, &self->scratch, &bytes, err));
    entry.size_bytes = bytes.size;
    TRY(spool_append(&self->spool, bytes.data, bytes.size, err));
    buffer_append(&self->entries, &entry, sizeof entry);
    TRY(buffer_check(&self->entries, err));
    self->rows.batch_count++;
    self->rows.row_count += batch->row_count;
    self->rows.csv_bytes += entry.csv_bytes;
    return 0;
}

static int read_batch(const struct spooled_rows *self, const struct entry *entry,
                      struct arena *arena, struct batch *out, struct error *err)
{
    char *bytes = arena_alloc(arena, entry->size_bytes);
    if (!bytes)
        return error_memory(err);

    TRY(spool_read(&self->spool, bytes, entry->size_bytes, entry->offset, err));
    return batch_unpack(bytes, arena, out, err);
}

static int spooled_read(struct rows *rows, size_t first, size_t count,
                        const struct runtime *runtime, rows_visitor *visit, void *context,
                        struct error *err)
{
    const struct spooled_rows *self = spooled_of(rows);
    const struct entry *entries = (const struct entry *)self->entries.data;
    struct arena arena;
    struct batch batch;
    int rc = 0;

    arena_init(&arena, runtime->budget);
    for (size_t i = first; !rc && i < first + count; i++) {
        arena_reset(&arena);
        if (!(rc = read_batch(self, &entries[i], &arena, &batch, err)))
            rc = visit(context, &batch, err);
    }
    arena_fini(&arena);
    return rc;
}

static int spooled_csv_sizes(struct rows *rows, uint64_t *sizes, struct error *err)
{
    const struct entry *entries = (const struct entry *)spooled_of(rows)->entries.data;

    (void)err;
    for (size_t i = 0; i < rows->batch_count; i++)
        sizes[i] = entries[i].csv_bytes;
    return 0;
}

static void spooled_destroy(struct rows *rows)
{
    struct spooled_rows *self = spooled_of(rows);

    spool_fini(&self->spool);
    buffer_fini(&self->entries);
    arena_fini(&self->scratch);
    arena_fini(&self->arena);
    memory_free(self);
}

int spooled_rows_create(const struct schema *schema, const struct runtime *runtime,
                        struct rows **out, struct error *err)
{
    static const struct rows_ops ops = { spooled_read, spooled_csv_sizes, spooled_destroy };
    struct spooled_rows *self = memory_alloc(runtime->budget, sizeof *self);
    if (!self)
        return error_memory(err);

    *self = (struct spooled_rows){ { &ops, 1 }, .isa = runtime->isa };
    arena_init(&self->arena, runtime->budget);
    spool_init(&self->spool, runtime->vfs, runtime->budget);
    buffer_init(&self->entries, runtime->budget);
    arena_init(&self->scratch, runtime->budget);
    int rc = schema_copy(schema, &self->arena, &self->rows.schema, err);
    if (rc)
        spooled_destroy(&self->rows);
    else
        *out = &self->rows;
    return rc;
}
