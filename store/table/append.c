#include "store/table/append.h"

#include "store/table/segment_builder.h"

static int write_batches(struct store *store, const struct append *append,
                         const struct runtime *runtime, struct segment **out, struct error *err)
{
    uint64_t row_count = 0;
    for (size_t i = 0; i < append->batch_count; i++)
        row_count += append->batches[i].row_count;

    struct segment_builder builder;
    segment_builder_init(&builder, store, &append->schema, row_count, runtime);
    int rc = 0;
    for (size_t i = 0; !rc && i < append->batch_count; i++)
        rc = segment_builder_add(&builder, &append->batches[i], err);
    if (!rc)
        rc = segment_builder_finish(&builder, out, err);
    segment_builder_fini(&builder);
    return rc;
}

static int extend(struct transaction *transaction, const struct append *append,
                  struct segment *last, struct budget *budget, struct error *err)
{
    const struct table *now = transaction_table(transaction, append->table->contents.name);
    if (!now || now->id != append->table->id)
        return error_set(err, -EAGAIN, "table \"%s\" was dropped during the append",
                         append->table->contents.name);

    struct table_contents contents = now->contents;
    size_t count = contents.segment_count;
    struct segment **segments =
        memory_alloc(budget, (count + append->segment_count + 1) * sizeof *segments);
    if (!segments)
        return error_memory(err);
    memcpy(segments, contents.segments, count * sizeof *segments);
    for (size_t i = 0; i < append->segment_count; i++)
        segments[count++] = append->segments[i];
    if (last)
        segments[count++] = last;
    contents.segments = segments;
    contents.segment_count = count;
    int rc = transaction_put(transaction, &contents, err);
    memory_free(segments);
    return rc;
}

int store_append(struct store *store, const struct append *append, const struct runtime *runtime,
                 struct job *job, struct table **out, struct error *err)
{
    struct segment *last;
    struct transaction *transaction;

    TRY(job_check(job, err));
    TRY(write_batches(store, append, runtime, &last, err));
    int rc = transaction_begin(store, &transaction, err);
    if (!rc && (rc = extend(transaction, append, last, runtime->budget, err)))
        transaction_abort(transaction);
    segment_unref(last);
    TRY(rc);

    struct table *table = transaction_table(transaction, append->table->contents.name);
    rows_ref(&table->rows);
    rc = transaction_commit(transaction, err);
    if (rc || !out)
        rows_unref(&table->rows);
    else
        *out = table;
    return rc;
}
