#include "query/session/catalogue.h"

#include <math.h>

#include "query/session/embedded.h"
#include "query/session/load.h"
#include "store/table/column_reader.h"

static int list(struct engine *engine, bool of_trash, struct arena *arena, const char ***names,
                size_t *count, struct error *err)
{
    struct snapshot *snapshot = store_snapshot(embedded_of(engine)->store);
    struct table *const *tables = of_trash ? snapshot->trash : snapshot->tables;

    *count = of_trash ? snapshot->trash_count : snapshot->table_count;
    bool complete = (*names = ARENA_NEW(arena, const char *, *count)) != NULL;
    for (size_t i = 0; complete && i < *count; i++)
        complete = ((*names)[i] = arena_strdup(arena, tables[i]->contents.name)) != NULL;
    snapshot_unref(snapshot);
    return complete ? 0 : error_memory(err);
}

int catalogue_list(struct engine *engine, struct arena *arena, const char ***names, size_t *count,
                   struct error *err)
{
    return list(engine, false, arena, names, count, err);
}

int catalogue_list_trash(struct engine *engine, struct arena *arena, const char ***names,
                         size_t *count, struct error *err)
{
    return list(engine, true, arena, names, count, err);
}

static int view(struct engine *engine, bool of_trash, const char *name, struct table_view *out,
                struct error *err)
{
    struct snapshot *snapshot = store_snapshot(embedded_of(engine)->store);
    struct table *table = (of_trash ? snapshot_find_in_trash : snapshot_find)(snapshot, name);

    if (table)
        *out = table_view_of(table);
    snapshot_unref(snapshot);
    return table ? 0 : error_set(err, -ENOENT, "table \"%s\" does not exist", name);
}

int catalogue_open(struct engine *engine, const char *name, struct table_view *out,
                   struct error *err)
{
    return view(engine, false, name, out, err);
}

int catalogue_open_trash(struct engine *engine, const char *name, struct table_view *out,
                         struct error *err)
{
    return view(engine, true, name, out, err);
}

static int describe_storage(struct table *table, size_t column, enum isa isa,
                            struct column_storage *out, struct error *err)
{
    const struct row_group *groups, *largest = NULL;
    struct column_summary summary;
    struct column_reader reader;
    size_t group_count;

    TRY(table_row_groups(table, &groups, &group_count, err));
    TRY(table_summarise(table, column, &summary, err));
    *out = (struct column_storage){ .distinct = llround(summary.distinct), .encoding = "none" };
    for (size_t i = 0; i < group_count; i++) {
        out->size_bytes += chunk_stored_bytes(&groups[i].chunks[column]);
        if (!largest || groups[i].row_count > largest->row_count)
            largest = &groups[i];
    }
    if (!largest)
        return 0;
    column_reader_open(&reader, largest, column, isa);
    int rc = column_encoding(&reader, &out->encoding, err);
    column_reader_close(&reader);
    return rc;
}

int catalogue_storage(struct engine *engine, const struct table_view *view,
                      struct column_storage *out, struct error *err)
{
    struct table *table = CONTAINER_OF(view->rows, struct table, rows);
    enum isa isa = embedded_settings(embedded_of(engine)).simd;

    for (size_t i = 0; i < view->rows->schema.column_count; i++)
        TRY(describe_storage(table, i, isa, &out[i], err));
    return 0;
}

int catalogue_drop(struct engine *engine, const char *name, struct job *job, struct error *err)
{
    struct transaction *transaction;

    TRY(transaction_begin_with(embedded_of(engine)->store, &name, 1, job, &transaction, err));
    return transaction_end(transaction, transaction_drop(transaction, name, err), err);
}

int catalogue_rename(struct engine *engine, const char *name, const char *to, struct job *job,
                     struct error *err)
{
    const char *names[] = { name, to };
    struct transaction *transaction;

    TRY(transaction_begin_with(embedded_of(engine)->store, names, 2, job, &transaction, err));
    return transaction_end(transaction, transaction_rename(transaction, name, to, err), err);
}

int catalogue_restore(struct engine *engine, const char *name, const char *to, struct job *job,
                      struct error *err)
{
    struct transaction *transaction;

    TRY(transaction_begin_with(embedded_of(engine)->store, &to, 1, job, &transaction, err));
    return transaction_end(transaction, transaction_restore(transaction, name, to, err), err);
}

int catalogue_purge(struct engine *engine, const char *name, struct error *err)
{
    struct transaction *transaction;

    TRY(transaction_begin(embedded_of(engine)->store, &transaction, err));
    return transaction_end(transaction, transaction_purge(transaction, name, err), err);
}
