/* Reads any bytes as a Parquet file. Only a refusal or a lack of memory may come of it. */
#include <stdlib.h>

#include "store/format/csv_write.h"
#include "store/format/parquet/read.h"

/* A spool of this size needs no disk, and more values find nothing new. */
enum { MAX_BYTES = 256 << 10, MAX_VALUES = 20000, CHUNK_ROWS = 1500 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int read_field(struct parquet_file *file, const struct field *field,
                      const struct runtime *runtime, struct arena *arena, struct error *err)
{
    struct field_reader *reader;
    int rc = 0;

    TRY(field_reader_create(file, field, 0, file->group_count, runtime, &reader, err));
    for (uint64_t row = 0; !rc && row < file->row_count; row += CHUNK_ROWS) {
        size_t count = MIN(file->row_count - row, CHUNK_ROWS);
        struct vector vector;
        /* Measuring looks at every byte. */
        if (!(rc = field_reader_get(reader, count, arena, &vector, err)) &&
            csv_measure(parquet_field_type(file, field), &vector, 0, count, runtime->isa) < count)
            abort();
    }
    field_reader_destroy(reader);
    return rc;
}

static int read_file(struct parquet_file *file, const struct runtime *runtime, struct arena *arena,
                     struct error *err)
{
    uint64_t value_count = 0;

    for (size_t group = 0; group < file->group_count; group++)
        for (size_t leaf = 0; leaf < file->leaf_count; leaf++)
            value_count += file->groups[group].chunks[leaf].value_count;
    if (value_count > MAX_VALUES)
        return 0;
    TRY(parquet_settle(file, runtime, &(struct job){ 0 }, err));
    for (size_t i = 0; i < file->root.child_count; i++)
        TRY(read_field(file, &file->root.children[i], runtime, arena, err));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct budget budget;
    struct runtime runtime = { &budget, .threads = 1, .isa = isa_best() };
    struct parquet_file file;
    struct spool spool;
    struct arena arena;
    struct error err;
    bool is_cut_short;

    budget_init(&budget, NULL, 32 << 20);
    arena_init(&arena, &budget);
    spool_init(&spool, NULL, &budget);
    if (pool_create(&runtime.pool, &err) || spool_append(&spool, data, MIN(size, MAX_BYTES), &err))
        abort();
    int rc = parquet_open(&file, &spool, &arena, &is_cut_short, &err);
    if (!rc)
        rc = read_file(&file, &runtime, &arena, &err);
    parquet_close(&file);
    pool_destroy(runtime.pool);
    spool_fini(&spool);
    arena_fini(&arena);
    if ((rc && rc != -EINVAL && rc != -ENOMEM) || budget.used_bytes)
        abort();
    return 0;
}
