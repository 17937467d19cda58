/* load_commit.c: what a loader has sealed, into the store. */
#include "query/session/load_state.h"
#include "store/table/append.h"
#include "store/table/constraints.h"

int load_withdraw(struct load *load, struct error *err)
{
    struct transaction *transaction;

    if (!load->is_staged)
        return 0;
    TRY(transaction_begin(load->store, &transaction, err));
    transaction_unstage(transaction, load->stage);
    TRY(transaction_commit(transaction, err));
    load->is_staged = false;
    return 0;
}

static int check_target(const struct load *load, const struct transaction *transaction,
                        struct error *err)
{
    const struct table *a = load_find_target(load, transaction_snapshot(transaction));
    const struct table *b = load->target;

    if (a && b ? schema_equal(&a->contents.schema, &b->contents.schema) : a == b)
        return 0;
    return error_set(err, -EAGAIN,
                     load->mode == LOAD_REPLACE
                         ? "the declaration of table \"%s\" changed during the load"
                         : "table \"%s\" was made by another writer during the load",
                     load->name);
}

/* Commits a transaction that has made the load's table, and gives that table. */
static int commit_table(struct load *load, struct transaction *transaction, struct table **out,
                        struct error *err)
{
    struct table *table = transaction_table(transaction, load->name);

    rows_ref(&table->rows);
    int rc = transaction_commit(transaction, err);
    if (rc) {
        rows_unref(&table->rows);
        return rc;
    }
    load->is_staged = false;
    *out = table;
    return 0;
}

int load_publish_stage(struct load *load, struct error *err)
{
    struct transaction *transaction;

    TRY(transaction_begin_with(load->store, &load->name, 1, load->job, &transaction, err));
    int rc = check_target(load, transaction, err);
    if (rc || (rc = transaction_publish_stage(transaction, load->stage, err)))
        return transaction_end(transaction, rc, err);
    TRY(commit_table(load, transaction, &load->result, err));

    const struct table *table = load->result;
    load->report = (struct load_report){ table->rows.row_count, table->contents.note_count,
                                         table->contents.notes };
    return 0;
}

static int change(struct load *load, struct transaction *transaction,
                  const struct table_contents *contents, bool publishes, struct error *err)
{
    TRY(check_target(load, transaction, err));
    if (!publishes) {
        load->is_staged = true;
        return transaction_stage(transaction, contents, &load->stage, err);
    }
    if (load->is_staged)
        TRY(transaction_supersede_stage(transaction, load->stage, err));
    return transaction_put(transaction, contents, err);
}

/* Builds, in parallel and under no claim, the indexes that the new table will inherit. */
static int build_indexes(struct load *load, const struct table_contents *contents,
                         struct table **out, struct error *err)
{
    struct snapshot *snapshot = store_snapshot(load->store);
    const struct table *old = snapshot_find(snapshot, load->name);
    struct table_contents heir = *contents;
    int rc = old ? constraints_inherit(&old->contents, &heir, &load->seal_arena, err) : 0;

    if (!rc && heir.index_count)
        rc = store_build_indexes(load->store, &heir, &load->runtime, load->job, out, err);
    snapshot_unref(snapshot);
    return rc;
}

static int commit_put(struct load *load, const struct table_contents *contents,
                      struct table *indexed, struct table **out, struct error *err)
{
    struct transaction *transaction;

    TRY(transaction_begin_with(load->store, &load->name, 1, load->job, &transaction, err));
    transaction_use_indexes(transaction, indexed);
    int rc = change(load, transaction, contents, out != NULL, err);
    if (rc || !out)
        return transaction_end(transaction, rc, err);
    return commit_table(load, transaction, out, err);
}

/* Publishes the table and gives it in `*out`, or if that is NULL only stages it. */
static int put(struct load *load, struct table_contents *contents, struct table **out,
               struct error *err)
{
    struct table *indexed = NULL;

    contents->name = load->name;
    contents->declared = load->target && load->target->contents.declared;
    TRY(build_indexes(load, contents, &indexed, err));
    int rc = commit_put(load, contents, indexed, out, err);
    if (indexed)
        rows_unref(&indexed->rows);
    return rc;
}

static int append(struct load *load, const struct table_contents *contents, struct table **out,
                  struct error *err)
{
    const char **notes = ARENA_NEW(&load->seal_arena, const char *, contents->note_count);
    struct append append = { .table = load->target,
                             .schema = contents->schema,
                             .segment_count = contents->segment_count,
                             .segments = contents->segments,
                             .batch_count = load->last_rows.row_count > 0,
                             .batches = &load->last_rows,
                             .option_count = contents->option_count,
                             .options = contents->options,
                             .note_count = contents->note_count,
                             .notes = notes };
    if (!notes)
        return error_memory(err);

    for (size_t i = 0; i < contents->note_count; i++)
        if (!(notes[i] = arena_printf(&load->seal_arena, "an append: %s", contents->notes[i])))
            return error_memory(err);
    return store_append(load->store, &append, &load->runtime, load->job, out, err);
}

int load_stage(struct load *load, struct table_contents *contents, struct error *err)
{
    TRY(job_check(load->job, err));
    return put(load, contents, NULL, err);
}

int load_publish(struct load *load, struct table_contents *contents, struct error *err)
{
    uint64_t row_count = load->last_rows.row_count;
    struct table *table = NULL;

    for (size_t i = 0; i < contents->segment_count; i++)
        row_count += segment_row_count(contents->segments[i]);
    const char **notes = ARENA_NEW(&load->seal_arena, const char *, contents->note_count);
    if (!notes)
        return error_memory(err);
    for (size_t i = 0; i < contents->note_count; i++)
        if (!(notes[i] = arena_strdup(&load->seal_arena, contents->notes[i])))
            return error_memory(err);

    TRY(job_check(load->job, err));
    if (!load_appends(load))
        TRY(put(load, contents, &table, err));
    else if (row_count)
        TRY(append(load, contents, &table, err));
    if (table) {
        if (load->result)
            rows_unref(&load->result->rows);
        load->result = table;
    }
    load->report =
        (struct load_report){ load->report.row_count + row_count, contents->note_count, notes };
    return 0;
}
