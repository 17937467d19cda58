#include "query/remote/spooled_rows.h"

#include "store/format/csv_write.h"
#include "store/format/spool.h"
#include "store/vector/vector_kernels.h"

/* A batch is its columns in turn. Each is a head, its NULLs if it has any, and its values, or for
 * text their sizes and then their bytes. Each of these parts starts at a multiple of PART_ALIGN. */
struct column_head {
    int64_t min, max;
    enum lane lane;
    bool has_nulls;
};

enum { PART_ALIGN = 16, NULLS_BYTES = MASK_WORDS * sizeof(uint64_t) };

/* Vectors are read up to the next multiple of 64 rows. */
enum { OVERRUN_BYTES = 64 * sizeof(int128) };

struct entry {
    uint64_t offset, size_bytes, csv_bytes;
    size_t row_count;
};

struct spooled_rows {
    struct rows rows;
    struct arena arena;
    enum isa isa;
    struct spool spool;
    struct buffer entries, staged;
};

static struct spooled_rows *spooled_of(struct rows *rows)
{
    return CONTAINER_OF(rows, struct spooled_rows, rows);
}

static void *add_part(struct buffer *out, size_t size)
{
    size_t padded = round_up(size, PART_ALIGN);
    char *part = buffer_reserve(out, padded + 1);

    if (part) {
        memset(part + size, 0, padded - size);
        out->size += padded;
    }
    return part;
}

static void add_copy(struct buffer *out, const void *data, size_t size)
{
    void *part = add_part(out, size);

    if (part)
        memcpy(part, data, size);
}

static void write_texts(struct buffer *out, const struct text *texts, size_t count)
{
    uint32_t *sizes = add_part(out, count * sizeof *sizes);
    size_t total = 0;

    for (size_t i = 0; sizes && i < count; i++)
        total += sizes[i] = texts[i].size;
    char *bytes = add_part(out, total);
    for (size_t i = 0; bytes && i < count; i++)
        bytes = mempcpy(bytes, texts[i].data, texts[i].size);
}

static void write_column(struct buffer *out, const struct vector *vector, size_t count,
                         enum isa isa)
{
    struct column_head head = { vector->min, vector->max, vector->lane, vector->nulls != NULL };

    if (head.lane == LANE_I64)
        head.lane = lane_holding(head.min, head.max);
    add_copy(out, &head, sizeof head);
    if (head.has_nulls)
        add_copy(out, vector->nulls, NULLS_BYTES);
    if (head.lane == LANE_TEXT) {
        write_texts(out, vector->data, count);
    } else if (head.lane == vector->lane) {
        add_copy(out, vector->data, count * lane_size(head.lane));
    } else {
        void *values = add_part(out, count * lane_size(head.lane));
        if (values)
            vector_kernels_for(isa)->convert(vector->lane, vector->data, head.lane, values, count);
    }
}

int spooled_rows_add(void *rows, const struct batch *batch, struct error *err)
{
    struct spooled_rows *self = spooled_of(rows);
    struct entry entry = { spool_size(&self->spool), .row_count = batch->row_count };

    self->staged.size = 0;
    for (size_t i = 0; i < batch->column_count; i++) {
        struct vector vector = batch->columns[i];
        vector_measure(&vector, batch->row_count);
        entry.csv_bytes +=
            csv_measure(self->rows.schema.columns[i].type, &vector, 0, batch->row_count, self->isa);
        write_column(&self->staged, &vector, batch->row_count, self->isa);
    }
    TRY(buffer_check(&self->staged, err));
    entry.size_bytes = self->staged.size;
    TRY(spool_append(&self->spool, self->staged.data, self->staged.size, err));
    buffer_append(&self->entries, &entry, sizeof entry);
    TRY(buffer_check(&self->entries, err));
    self->rows.batch_count++;
    self->rows.row_count += batch->row_count;
    self->rows.csv_bytes += entry.csv_bytes;
    return 0;
}

static const void *take_part(const char **at, size_t size)
{
    const char *part = *at;

    *at += round_up(size, PART_ALIGN);
    return part;
}

static int read_column(const char **at, size_t count, struct arena *arena, struct vector *out,
                       struct error *err)
{
    const struct column_head *head = take_part(at, sizeof *head);

    *out = (struct vector){ head->lane, .min = head->min, .max = head->max };
    out->nulls = head->has_nulls ? take_part(at, NULLS_BYTES) : NULL;
    if (head->lane != LANE_TEXT) {
        out->data = take_part(at, count * lane_size(head->lane));
        return 0;
    }

    const uint32_t *sizes = take_part(at, count * sizeof *sizes);
    struct text *texts = arena_alloc(arena, round_up(count, 64) * sizeof *texts);
    size_t total = 0;
    if (!(out->data = texts))
        return error_memory(err);
    for (size_t i = 0; i < count; total += sizes[i++])
        texts[i] = (struct text){ *at + total, sizes[i] };
    take_part(at, total);
    return 0;
}

static int read_batch(const struct spooled_rows *self, const struct entry *entry,
                      struct arena *arena, struct batch *out, struct error *err)
{
    size_t column_count = self->rows.schema.column_count;
    struct vector *columns = ARENA_NEW(arena, struct vector, column_count);
    char *bytes = arena_alloc(arena, entry->size_bytes + OVERRUN_BYTES);
    const char *at = bytes;

    if (!columns || !bytes)
        return error_memory(err);
    TRY(spool_read(&self->spool, bytes, entry->size_bytes, entry->offset, err));
    for (size_t i = 0; i < column_count; i++)
        TRY(read_column(&at, entry->row_count, arena, &columns[i], err));
    *out = (struct batch){ entry->row_count, NULL, column_count, columns };
    return 0;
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
    buffer_fini(&self->staged);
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
    buffer_init(&self->staged, runtime->budget);
    int rc = schema_copy(schema, &self->arena, &self->rows.schema, err);
    if (rc)
        spooled_destroy(&self->rows);
    else
        *out = &self->rows;
    return rc;
}
