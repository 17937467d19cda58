/* write.c: each thread encodes whole row groups in memory, and appends them when its turn comes. */
#include "store/format/parquet/write.h"

#include "config.h"
#include "store/format/parquet/chunk_writer.h"

enum {
    GROUP_ROWS = 128 * BATCH_ROWS,
    GROUP_MAX_CSV_BYTES = 64 << 20,
    /* A thread's buffers may reach this many times a group's CSV. */
    GROUP_OVERHEAD = 4,
};

struct file_job {
    struct rows *rows;
    struct schema schema; /* with unique names */
    const struct runtime *runtime;
    struct job *job;
    struct compressor compressor;
    size_t group_count;
    size_t *first_batches; /* of each group, and then the batch count */
    atomic_size_t next_group;

    /* The rest belongs to the thread whose turn it is. */
    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    size_t turn;
    struct spool *spool;
    struct buffer descriptions; /* a RowGroup for each */
    struct error failure;
};

struct group_writer {
    struct file_job *file;
    struct chunk_output output;
    struct chunk_writer *columns;
    uint64_t row_count;
};

static int add_batch(void *context, const struct batch *batch, struct error *err)
{
    struct group_writer *writer = context;

    TRY(job_check(writer->file->job, err));
    for (size_t c = 0; c < batch->column_count; c++)
        TRY(chunk_writer_add(&writer->columns[c], &batch->columns[c], batch->row_count,
                             &writer->output, err));
    writer->row_count += batch->row_count;
    return 0;
}

static int encode_group(struct group_writer *writer, size_t group, struct error *err)
{
    const struct file_job *file = writer->file;
    struct rows *rows = file->rows;
    size_t first = file->first_batches[group], count = file->first_batches[group + 1] - first;

    if (!writer->columns)
        return error_memory(err);
    writer->row_count = writer->output.bytes.size = 0;
    for (size_t c = 0; c < file->schema.column_count; c++)
        TRY(chunk_writer_begin(&writer->columns[c], count * rows->row_count / rows->batch_count,
                               err));
    TRY(rows->ops->read(rows, first, count, file->runtime, add_batch, writer, err));
    for (size_t c = 0; c < file->schema.column_count; c++)
        TRY(chunk_writer_finish(&writer->columns[c], &writer->output, err));
    return 0;
}

static int append_group(const struct group_writer *writer, struct error *err)
{
    struct file_job *file = writer->file;
    struct thrift_struct group = { &file->descriptions };
    uint64_t offset = spool_size(file->spool), uncompressed_bytes = 0;

    thrift_put_list(&group, 1, THRIFT_STRUCT, file->schema.column_count);
    for (size_t c = 0; c < file->schema.column_count; c++) {
        chunk_writer_describe(&writer->columns[c], file->schema.columns[c].name, offset, group.out);
        uncompressed_bytes += writer->columns[c].uncompressed_bytes;
    }
    thrift_put_integer(&group, 2, THRIFT_I64, (int64_t)uncompressed_bytes);
    thrift_put_integer(&group, 3, THRIFT_I64, (int64_t)writer->row_count);
    thrift_put_integer(&group, 5, THRIFT_I64, (int64_t)offset);
    thrift_put_integer(&group, 6, THRIFT_I64, (int64_t)writer->output.bytes.size);
    thrift_end(group);
    TRY(buffer_check(group.out, err));
    return spool_append(file->spool, writer->output.bytes.data, writer->output.bytes.size, err);
}

/* Groups are claimed in order, so the one whose turn it is always has a running thread. */
static bool write_group(struct group_writer *writer, size_t group)
{
    struct file_job *file = writer->file;
    struct error err;
    int rc = encode_group(writer, group, &err);

    pthread_mutex_lock(&file->lock);
    while (file->turn != group)
        pthread_cond_wait(&file->turn_changed, &file->lock);
    if (!file->failure.code && (rc || append_group(writer, &err)))
        file->failure = err;
    bool goes_on = !file->failure.code;
    file->turn++;
    pthread_cond_broadcast(&file->turn_changed);
    pthread_mutex_unlock(&file->lock);
    return goes_on;
}

static void write_groups(void *context, unsigned worker)
{
    struct file_job *file = context;
    struct budget *budget = file->runtime->budget;
    size_t count = file->schema.column_count;
    struct group_writer writer = { file,
                                   { &file->compressor, file->runtime->isa },
                                   memory_alloc(budget, count * sizeof *writer.columns) };

    (void)worker;
    arena_init(&writer.output.scratch, budget);
    buffer_init(&writer.output.page, budget);
    buffer_init(&writer.output.frame, budget);
    buffer_init(&writer.output.bytes, budget);
    for (size_t c = 0; writer.columns && c < count; c++)
        chunk_writer_init(&writer.columns[c], file->schema.columns[c].type, budget);

    for (size_t group; (group = file->next_group++) < file->group_count;)
        if (!write_group(&writer, group))
            break;

    for (size_t c = 0; writer.columns && c < count; c++)
        chunk_writer_fini(&writer.columns[c]);
    memory_free(writer.columns);
    buffer_fini(&writer.output.bytes);
    buffer_fini(&writer.output.frame);
    buffer_fini(&writer.output.page);
    arena_fini(&writer.output.scratch);
}

static int plan_groups(struct file_job *file, size_t max_bytes, struct arena *arena,
                       struct error *err)
{
    struct rows *rows = file->rows;
    uint64_t *sizes = ARENA_NEW(arena, uint64_t, rows->batch_count);

    if (!sizes || !(file->first_batches = ARENA_NEW(arena, size_t, rows->batch_count + 1)))
        return error_memory(err);
    if (!rows->row_count)
        return 0;
    TRY(rows->ops->csv_sizes(rows, sizes, err));

    size_t max_batches = GROUP_ROWS * rows->batch_count / rows->row_count;
    for (size_t end = 0; end < rows->batch_count;) {
        size_t last = MIN(end + max_batches, rows->batch_count);
        for (uint64_t size = 0; end < last && size < max_bytes;)
            size += sizes[end++];
        file->first_batches[++file->group_count] = end;
    }
    return 0;
}

static void put_logical_type(struct thrift_struct *element, struct type type,
                             enum logical_type kind)
{
    struct thrift_struct choice = thrift_put_struct(element, 10);
    struct thrift_struct logical = thrift_put_struct(&choice, kind);

    if (kind == LOGICAL_DECIMAL) {
        thrift_put_integer(&logical, 1, THRIFT_I32, type.scale);
        thrift_put_integer(&logical, 2, THRIFT_I32, type.precision);
    } else if (kind == LOGICAL_INTEGER) {
        thrift_put_integer(&logical, 1, THRIFT_BYTE, 16);
        thrift_put_boolean(&logical, 2, true); /* signed */
    } else if (kind == LOGICAL_TIME || kind == LOGICAL_TIMESTAMP) {
        thrift_put_boolean(&logical, 1, type.id == TYPE_TIMESTAMPTZ);
        struct thrift_struct unit = thrift_put_struct(&logical, 2);
        thrift_end(thrift_put_struct(&unit, UNIT_MICROS));
        thrift_end(unit);
    }
    thrift_end(logical);
    thrift_end(choice);
}

static void put_element(struct buffer *out, const struct column *column)
{
    static const struct {
        enum logical_type logical;
        enum converted_type converted;
    } annotations[TYPE_INTERVAL + 1] = {
        [TYPE_SMALLINT] = { LOGICAL_INTEGER, CONVERTED_INT_16 },
        [TYPE_NUMERIC] = { LOGICAL_DECIMAL, CONVERTED_DECIMAL },
        [TYPE_TEXT] = { LOGICAL_STRING, CONVERTED_UTF8 },
        [TYPE_DATE] = { LOGICAL_DATE, CONVERTED_DATE },
        [TYPE_TIME] = { LOGICAL_TIME, CONVERTED_TIME_MICROS },
        [TYPE_TIMESTAMP] = { LOGICAL_TIMESTAMP, CONVERTED_TIMESTAMP_MICROS },
        [TYPE_TIMESTAMPTZ] = { LOGICAL_TIMESTAMP, CONVERTED_TIMESTAMP_MICROS },
        /* Parquet's INTERVAL has no sign and no microseconds. */
        [TYPE_INTERVAL] = { LOGICAL_STRING, CONVERTED_UTF8 },
    };
    struct type type = column->type;
    enum logical_type logical = annotations[type.id].logical;
    struct thrift_struct element = { out };

    thrift_put_integer(&element, 1, THRIFT_I32, physical_type_of(type));
    if (physical_type_of(type) == PHYSICAL_FIXED_BYTES)
        thrift_put_integer(&element, 2, THRIFT_I32, WIDE_DECIMAL_BYTES);
    thrift_put_integer(&element, 3, THRIFT_I32, REPETITION_OPTIONAL);
    thrift_put_binary(&element, 4, column->name, strlen(column->name));
    if (logical)
        thrift_put_integer(&element, 6, THRIFT_I32, annotations[type.id].converted);
    if (logical == LOGICAL_DECIMAL) {
        thrift_put_integer(&element, 7, THRIFT_I32, type.scale);
        thrift_put_integer(&element, 8, THRIFT_I32, type.precision);
    }
    if (logical)
        put_logical_type(&element, type, logical);
    thrift_end(element);
}

static void put_schema(struct thrift_struct *footer, const struct schema *schema)
{
    struct thrift_struct root = { footer->out };

    thrift_put_list(footer, 2, THRIFT_STRUCT, 1 + schema->column_count);
    thrift_put_binary(&root, 4, "schema", strlen("schema"));
    thrift_put_integer(&root, 5, THRIFT_I32, (int64_t)schema->column_count);
    thrift_end(root);
    for (size_t c = 0; c < schema->column_count; c++)
        put_element(footer->out, &schema->columns[c]);
}

static bool needs_type_key(struct type type)
{
    return type.id == TYPE_BYTEA || type.id == TYPE_INTERVAL || type.length;
}

static int put_type_keys(struct thrift_struct *footer, const struct schema *schema,
                         struct arena *arena, struct error *err)
{
    size_t count = 0;

    for (size_t c = 0; c < schema->column_count; c++)
        count += needs_type_key(schema->columns[c].type);
    if (count)
        thrift_put_list(footer, 5, THRIFT_STRUCT, count);
    for (size_t c = 0; c < schema->column_count; c++) {
        if (!needs_type_key(schema->columns[c].type))
            continue;
        const char *key = arena_printf(arena, PARQUET_TYPE_KEY "%s", schema->columns[c].name);
        struct type_name name = type_name(schema->columns[c].type);
        struct thrift_struct pair = { footer->out };
        if (!key)
            return error_memory(err);
        thrift_put_binary(&pair, 1, key, strlen(key));
        thrift_put_binary(&pair, 2, name.text, strlen(name.text));
        thrift_end(pair);
    }
    return 0;
}

static int put_footer(const struct file_job *file, struct arena *arena, struct buffer *out,
                      struct error *err)
{
    static const char writer[] = "colfs version " PACKAGE_VERSION;
    struct thrift_struct footer = { out };

    thrift_put_integer(&footer, 1, THRIFT_I32, 1); /* version */
    put_schema(&footer, &file->schema);
    thrift_put_integer(&footer, 3, THRIFT_I64, (int64_t)file->rows->row_count);
    thrift_put_list(&footer, 4, THRIFT_STRUCT, file->group_count);
    buffer_append(out, file->descriptions.data, file->descriptions.size);
    TRY(put_type_keys(&footer, &file->schema, arena, err));
    thrift_put_binary(&footer, 6, writer, strlen(writer));

    /* Bounds count only in a file that says they are in each type's own order. */
    thrift_put_list(&footer, 7, THRIFT_STRUCT, file->schema.column_count);
    for (size_t c = 0; c < file->schema.column_count; c++) {
        struct thrift_struct order = { out };
        thrift_end(thrift_put_struct(&order, 1));
        thrift_end(order);
    }
    thrift_end(footer);
    if (out->size > INT32_MAX)
        return error_set(err, -EFBIG, "the Parquet footer would be over 2 GB");
    buffer_append(out, &(uint32_t){ out->size }, sizeof(uint32_t));
    buffer_puts(out, PARQUET_MAGIC);
    return buffer_check(out, err);
}

static int write_file(struct file_job *file, struct arena *arena, struct buffer *footer,
                      struct error *err)
{
    /* The file must not depend on the number of threads, so they yield to the size of a group. */
    size_t room = budget_limit(file->runtime->budget) / 2 / GROUP_OVERHEAD;
    size_t group_bytes = MIN(room / 2 + 1, GROUP_MAX_CSV_BYTES);
    size_t width = MIN(file->runtime->threads, room / group_bytes + 1);

    if (!file->rows->schema.column_count)
        return error_set(err, -EINVAL, "Parquet needs at least one column");
    TRY(schema_with_unique_names(&file->rows->schema, arena, &file->schema, err));
    TRY(plan_groups(file, group_bytes, arena, err));
    TRY(spool_append(file->spool, PARQUET_MAGIC, PARQUET_MAGIC_BYTES, err));
    pool_run(file->runtime->pool, MIN(width, file->group_count), write_groups, file);
    if (file->failure.code) {
        *err = file->failure;
        return err->code;
    }
    TRY(put_footer(file, arena, footer, err));
    return spool_append(file->spool, footer->data, footer->size, err);
}

int parquet_write(struct rows *rows, const struct runtime *runtime, struct job *job,
                  struct spool *spool, struct error *err)
{
    struct file_job file = { .rows = rows,
                             .runtime = runtime,
                             .job = job,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .turn_changed = PTHREAD_COND_INITIALIZER,
                             .spool = spool };
    struct buffer footer;
    struct arena arena;

    compressor_init(&file.compressor, runtime->budget);
    buffer_init(&file.descriptions, runtime->budget);
    buffer_init(&footer, runtime->budget);
    arena_init(&arena, runtime->budget);
    int rc = write_file(&file, &arena, &footer, err);
    arena_fini(&arena);
    buffer_fini(&footer);
    buffer_fini(&file.descriptions);
    compressor_fini(&file.compressor);
    return rc;
}
