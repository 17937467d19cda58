#include "store/table/segment_builder.h"

#include "store/table/segment_state.h"
#include "store/table/store_state.h"

enum {
    GROUP_MAX_BYTES = 32 << 20,
    /* Rows that take no more than this as vectors make an inline segment. */
    INLINE_MAX_BYTES = 64 << 10,
    CHUNK_OVERHEAD_BYTES = 48,
};

void segment_builder_init(struct segment_builder *builder, struct store *store,
                          const struct schema *schema, uint64_t row_count,
                          const struct runtime *runtime)
{
    *builder = (struct segment_builder){
        .store = store, .schema = schema, .runtime = runtime, .expected_rows = row_count
    };
    arena_init(&builder->arena, runtime->budget);
}

void segment_builder_fini(struct segment_builder *builder)
{
    segment_writer_destroy(builder->writer);
    arena_fini(&builder->arena);
}

/* A group may take a sixteenth of the memory limit for its vectors, and as much for its text. */
static size_t group_bytes(const struct segment_builder *builder)
{
    return MIN(GROUP_MAX_BYTES, builder->runtime->budget->limit_bytes / 16);
}

static size_t row_bytes(const struct schema *schema)
{
    size_t size_bytes = 0;
    for (size_t i = 0; i < schema->column_count; i++)
        size_bytes += lane_size(type_lane(schema->columns[i].type));
    return MAX(size_bytes, 1);
}

static int open_group(struct segment_builder *builder, struct error *err)
{
    const struct schema *schema = builder->schema;
    size_t affordable = round_up(group_bytes(builder) / row_bytes(schema) + 1, BATCH_ROWS);

    assert(builder->expected_rows > 0);
    arena_reset(&builder->arena);
    builder->row_count = builder->text_bytes = 0;
    builder->max_rows = MIN(MIN(builder->expected_rows, CHUNK_MAX_ROWS), affordable);
    if (!(builder->columns = ARENA_NEW(&builder->arena, struct vector, schema->column_count)))
        return error_memory(err);
    for (size_t i = 0; i < schema->column_count; i++)
        if (!vector_create(&builder->columns[i], type_lane(schema->columns[i].type),
                           builder->max_rows, &builder->arena))
            return error_memory(err);
    return 0;
}

static int encode_column(void *context, size_t column, struct error *err)
{
    const struct segment_builder *builder = context;
    struct arena scratch;

    arena_init(&scratch, builder->runtime->budget);
    int rc = segment_writer_put(builder->writer, builder->group_count, column,
                                builder->schema->columns[column].type, &builder->columns[column],
                                builder->row_count, builder->runtime->isa, &scratch, err);
    arena_fini(&scratch);
    return rc;
}

static int close_group(struct segment_builder *builder, struct error *err)
{
    struct runtime runtime = *builder->runtime;
    size_t column_count = builder->schema->column_count;
    if (!builder->writer)
        TRY(segment_writer_create(builder->store, column_count, &builder->writer, err));

    if (builder->row_count < ZONE_ROWS || builder->is_inline)
        runtime.threads = 1;
    int rc = runtime_try_each(&runtime, column_count, encode_column, builder, err);
    builder->group_count++;
    builder->expected_rows -= builder->row_count;
    builder->columns = NULL;
    return rc;
}

static int own_text(struct segment_builder *builder, struct text *texts, const struct vector *from,
                    size_t first, size_t count, struct error *err)
{
    size_t size_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (vector_is_null(from, first + i))
            texts[i] = text_empty;
        size_bytes += texts[i].size;
    }
    char *bytes = arena_bytes(&builder->arena, size_bytes);
    if (!bytes)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        struct text text = texts[i];
        texts[i].data = bytes;
        bytes = text_put(bytes, text);
    }
    builder->text_bytes += size_bytes;
    return 0;
}

/* `from` is flat, in the lane of `to`. */
static int copy_values(struct segment_builder *builder, struct vector *to,
                       const struct vector *from, size_t first, size_t count, struct error *err)
{
    size_t size = lane_size(to->lane);
    void *values = memcpy((char *)to->data + builder->row_count * size,
                          (const char *)from->data + first * size, count * size);

    for (size_t i = 0; from->nulls && i < count; i++) {
        if (!mask_test(from->nulls, first + i))
            continue;
        if (!to->nulls && !vector_create_nulls(to, builder->max_rows, &builder->arena))
            return error_memory(err);
        mask_set((uint64_t *)to->nulls, builder->row_count + i);
    }
    return to->lane == LANE_TEXT ? own_text(builder, values, from, first, count, err) : 0;
}

static int add_flat(struct segment_builder *builder, const struct vector *columns, size_t row_count,
                    struct error *err)
{
    for (size_t first = 0, count; first < row_count; first += count) {
        if (builder->columns &&
            (builder->row_count == builder->max_rows || builder->text_bytes > group_bytes(builder)))
            TRY(close_group(builder, err));
        if (!builder->columns)
            TRY(open_group(builder, err));
        count = MIN(row_count - first, builder->max_rows - builder->row_count);
        for (size_t i = 0; i < builder->schema->column_count; i++)
            TRY(copy_values(builder, &builder->columns[i], &columns[i], first, count, err));
        builder->row_count += count;
    }
    return 0;
}

static int add_batch(struct segment_builder *builder, const struct batch *batch,
                     struct arena *scratch, struct error *err)
{
    enum isa isa = builder->runtime->isa;
    struct batch dense = *batch;
    if (batch->live)
        TRY(batch_copy(batch, isa, scratch, &dense, err));
    if (dense.row_count == 0)
        return 0;

    size_t column_count = builder->schema->column_count;
    struct vector *columns = arena_copy(scratch, dense.columns, column_count * sizeof *columns);
    if (!columns)
        return error_memory(err);
    for (size_t i = 0; i < column_count; i++)
        TRY(vector_flatten(&columns[i], type_lane(builder->schema->columns[i].type),
                           dense.row_count, isa, scratch, err));
    return add_flat(builder, columns, dense.row_count, err);
}

int segment_builder_add(void *context, const struct batch *batch, struct error *err)
{
    struct segment_builder *builder = context;
    struct arena scratch;

    arena_init(&scratch, builder->runtime->budget);
    int rc = add_batch(builder, batch, &scratch, err);
    arena_fini(&scratch);
    return rc;
}

int segment_builder_finish(struct segment_builder *builder, struct segment **out, struct error *err)
{
    const struct schema *schema = builder->schema;
    size_t size_bytes = builder->row_count * row_bytes(schema) + builder->text_bytes +
                        schema->column_count * CHUNK_OVERHEAD_BYTES;

    *out = NULL;
    builder->is_inline = builder->columns && !builder->writer && size_bytes <= INLINE_MAX_BYTES;
    if (builder->is_inline)
        TRY(segment_writer_create_inline(&builder->store->files, schema->column_count,
                                         &builder->writer, err));
    if (builder->columns)
        TRY(close_group(builder, err));
    if (!builder->writer)
        return 0;
    return segment_writer_seal(builder->writer, builder->schema, builder->group_count, out, err);
}
