#include "query/session/change.h"

#include "store/table/append.h"
#include "store/table/segment_builder.h"
#include "store/table/upsert.h"

enum { PART_MAX_BYTES = 16 << 20 };

/* Where the rows of a statement's plan go. */
struct intake {
    struct row_set *ids; /* if the first column is a row id; a row that comes again is left out */
    bool has_values;
    struct segment_builder builder;
};

static int take_batch(void *context, const struct batch *batch, struct error *err)
{
    struct intake *intake = context;
    struct batch values = *batch;
    uint64_t fresh[MASK_WORDS] = { 0 };

    if (intake->ids) {
        uint64_t first_count = intake->ids->row_count;
        for (size_t row = 0; row < batch->row_count; row++) {
            const struct vector *ids = batch->columns;
            uint64_t count = intake->ids->row_count;
            TRY(row_set_add(intake->ids,
                            lane_load(ids->lane, ids->data, ids->form == FORM_FLAT ? row : 0),
                            err));
            if (intake->ids->row_count > count)
                mask_set(fresh, row);
        }
        bool all_fresh = intake->ids->row_count - first_count == batch->row_count;
        values = (struct batch){ batch->row_count, all_fresh ? NULL : fresh,
                                 batch->column_count - 1, batch->columns + 1 };
    }
    return intake->has_values ? segment_builder_add(&intake->builder, &values, err) : 0;
}

/* These rows are never shown, so they are given no schema to be measured as text by. */
static int fetch_part(struct prepared *p, struct job *job, struct rows **out, struct error *err)
{
    p->execution.job = job;
    int rc = collector_fetch(&p->collector, NULL,
                             MIN(PART_MAX_BYTES, p->settings.memory_limit / 16), out, err);
    return rc ? prepared_locate(p, rc, err) : 0;
}

/* Runs the plan. With a `schema`, gives its rows as a segment, or as NULL if there are none. */
static int run_plan(struct prepared *p, const struct schema *schema, struct row_set *ids,
                    struct job *job, struct segment **out, struct error *err)
{
    const struct runtime *runtime = &p->execution.runtime;
    struct intake intake = { ids, schema != NULL };
    int rc = 0;

    segment_builder_init(&intake.builder, p->engine->store, schema, UINT64_MAX, runtime);
    for (bool is_first = true; !rc && !p->collector.done; is_first = false) {
        struct rows *rows;
        if ((rc = fetch_part(p, job, &rows, err)))
            break;
        if (is_first && p->collector.done)
            intake.builder.expected_rows = rows->row_count;
        rc = rows->ops->read(rows, 0, rows->batch_count, runtime, take_batch, &intake, err);
        rows_unref(rows);
    }
    if (!rc && schema)
        rc = segment_builder_finish(&intake.builder, out, err);
    segment_builder_fini(&intake.builder);
    return rc;
}

static int append_segments(struct transaction *transaction, struct table *table,
                           struct segment *const *segments, size_t count,
                           const struct runtime *runtime, struct job *job, struct error *err)
{
    struct append append = { table, table->contents.schema, count, segments };
    return count ? transaction_append(transaction, &append, runtime, job, err) : 0;
}

static void count_changes(const struct prepared *p, uint64_t row_count)
{
    if (p->changed_rows)
        *p->changed_rows += row_count;
}

/* An update is a delete and an append. */
static int modify(struct transaction *transaction, struct prepared *p, struct job *job,
                  struct error *err)
{
    struct table *table = p->statement.modify.table;
    const struct schema *schema = &table->contents.schema;
    struct runtime runtime = embedded_runtime(p->engine, &p->settings);
    struct segment *segment = NULL;
    struct row_set ids;

    int rc = row_set_init(&ids, table, runtime.budget, err);
    if (!rc)
        rc = run_plan(p, p->statement.kind == STATEMENT_UPDATE ? schema : NULL, &ids, job, &segment,
                      err);
    count_changes(p, ids.row_count);
    if (!rc)
        rc = transaction_delete(transaction, &ids, &runtime, err);
    if (!rc)
        rc = append_segments(transaction, table, &segment, segment != NULL, &runtime, job, err);
    segment_unref(segment);
    row_set_fini(&ids);
    return rc;
}

/* Binds the statement again, now that there are rows for `excluded` to mean. */
static int update_conflicts(struct transaction *transaction, const struct request *request,
                            const struct upsert *upsert, struct job *job, struct error *err)
{
    struct request again = *request;
    struct prepared *p;

    if (upsert->has_repeats) {
        error_format(err, -EINVAL, "ON CONFLICT DO UPDATE cannot change a row twice");
        error_hint(err, "two of the rows to insert have the same key");
        return -EINVAL;
    }
    if (!upsert->rejected->rows.row_count)
        return 0;
    again.excluded = upsert->rejected;
    TRY(prepared_create(&again, &p, err));
    int rc = modify(transaction, p, job, err);
    query_destroy(&p->query);
    return rc;
}

static int insert_segment(struct transaction *transaction, const struct request *request,
                          const struct prepared *p, struct segment *segment, struct job *job,
                          struct error *err)
{
    struct table *table = p->statement.insert.table;
    struct runtime runtime = embedded_runtime(p->engine, &p->settings);
    struct upsert upsert;

    if (!p->statement.insert.arbiters)
        return append_segments(transaction, table, &segment, 1, &runtime, job, err);

    TRY(upsert_split(table, segment, p->statement.insert.arbiters, &runtime, job, &upsert, err));
    count_changes(p, upsert.admitted->rows.row_count);
    const struct table_contents *admitted = &upsert.admitted->contents;
    int rc =
        p->statement.insert.updates ? update_conflicts(transaction, request, &upsert, job, err) : 0;
    if (!rc)
        rc = append_segments(transaction, table, admitted->segments, admitted->segment_count,
                             &runtime, job, err);
    rows_unref(&upsert.admitted->rows);
    rows_unref(&upsert.rejected->rows);
    return rc;
}

/* With no transaction it is a plain append, which claims the table only once it has its rows. */
static int insert(struct transaction *transaction, const struct request *request,
                  struct prepared *p, struct job *job, struct error *err)
{
    struct table *table = p->statement.insert.table;
    struct runtime runtime = embedded_runtime(p->engine, &p->settings);
    struct segment *segment = NULL;

    TRY(run_plan(p, &table->contents.schema, NULL, job, &segment, err));
    if (!segment)
        return 0;
    count_changes(p, p->statement.insert.arbiters ? 0 : segment_row_count(segment));
    struct append append = { table, table->contents.schema, 1, &segment };
    int rc = transaction ? insert_segment(transaction, request, p, segment, job, err)
                         : store_append(p->engine->store, &append, &runtime, job, NULL, err);
    segment_unref(segment);
    return rc;
}

/* Gives the table these contents, and for rows the segment, which may be NULL. */
static int refill(struct transaction *transaction, const struct prepared *p,
                  struct table_contents contents, struct segment *segment, struct job *job,
                  struct error *err)
{
    struct runtime runtime = embedded_runtime(p->engine, &p->settings);

    contents.segments = &segment;
    contents.segment_count = segment != NULL;
    return transaction_alter(transaction, &contents, &runtime, job, err);
}

static int alter(struct transaction *transaction, struct prepared *p, struct job *job,
                 struct error *err)
{
    const struct table_contents *contents = &p->statement.alter.contents;
    struct runtime runtime = embedded_runtime(p->engine, &p->settings);
    struct segment *segment = NULL;

    if (!p->plan)
        return transaction_alter(transaction, contents, &runtime, job, err);
    TRY(run_plan(p, &contents->schema, NULL, job, &segment, err));
    int rc = refill(transaction, p, *contents, segment, job, err);
    segment_unref(segment);
    return rc;
}

static int drop_indexes(struct transaction *transaction, struct prepared *p, struct job *job,
                        struct error *err)
{
    struct runtime runtime = embedded_runtime(p->engine, &p->settings);

    for (size_t i = 0; i < p->statement.changed_count; i++)
        TRY(transaction_alter(transaction, &p->statement.drop_index.tables[i], &runtime, job, err));
    return 0;
}

static int create(struct transaction *transaction, struct prepared *p, struct job *job,
                  struct error *err)
{
    struct table_contents contents = p->statement.create_table.contents;
    struct segment *segment = NULL;

    if (p->plan)
        TRY(run_plan(p, &contents.schema, NULL, job, &segment, err));
    count_changes(p, segment ? segment_row_count(segment) : 0);
    contents.segments = &segment;
    contents.segment_count = segment != NULL;
    int rc = transaction_put(transaction, &contents, err);
    segment_unref(segment);
    return rc;
}

int change_apply(struct transaction *transaction, const struct request *request, struct prepared *p,
                 struct job *job, struct error *err)
{
    const char *const *names = p->statement.changed;

    switch (p->statement.kind) {
    case STATEMENT_INSERT:
        return insert(transaction, request, p, job, err);
    case STATEMENT_UPDATE:
    case STATEMENT_DELETE:
        return modify(transaction, p, job, err);
    case STATEMENT_CREATE_TABLE:
        return create(transaction, p, job, err);
    case STATEMENT_CREATE_INDEX:
    case STATEMENT_ALTER_TABLE:
        return alter(transaction, p, job, err);
    case STATEMENT_DROP_INDEX:
        return drop_indexes(transaction, p, job, err);
    case STATEMENT_RENAME_TABLE:
        return transaction_rename(transaction, names[0], names[1], err);
    case STATEMENT_DROP_TABLE:
        for (size_t i = 0; i < p->statement.changed_count; i++)
            TRY(transaction_drop(transaction, names[i], err));
        return 0;
    case STATEMENT_TRUNCATE:
        for (size_t i = 0; i < p->statement.changed_count; i++)
            TRY(refill(transaction, p, transaction_table(transaction, names[i])->contents, NULL,
                       job, err));
        return 0;
    default:
        return 0;
    }
}

/* `indexed` is NULL, or has indexes that need not be built again. */
static int commit_under_claim(const struct request *request, struct prepared *p,
                              struct table *indexed, struct job *job, struct error *err)
{
    const struct statement *statement = &p->statement;
    struct transaction *transaction;

    TRY(transaction_begin_with(p->engine->store, statement->changed, statement->changed_count, job,
                               &transaction, err));

    transaction_use_indexes(transaction, indexed);

    /* Row ids, and what names mean, hold in one snapshot only. */
    struct request latest = *request;
    struct prepared *again = NULL;
    latest.snapshot = transaction_snapshot(transaction);
    int rc =
        latest.snapshot->version == p->snapshot_version ? 0 : prepared_create(&latest, &again, err);
    if (!rc)
        rc = change_apply(transaction, &latest, again ? again : p, job, err);
    if (again)
        query_destroy(&again->query);
    return transaction_end(transaction, rc, err);
}

int change_commit(const struct request *request, struct prepared *p, struct job *job,
                  struct error *err)
{
    const struct statement *statement = &p->statement;
    struct runtime runtime = embedded_runtime(p->engine, &p->settings);
    struct table *indexed = NULL;

    if (statement->kind == STATEMENT_INSERT && !statement->insert.arbiters)
        return insert(NULL, request, p, job, err);
    if (statement->kind == STATEMENT_CREATE_INDEX)
        TRY(store_build_indexes(p->engine->store, &statement->alter.contents, &runtime, job,
                                &indexed, err));
    int rc = commit_under_claim(request, p, indexed, job, err);
    if (indexed)
        rows_unref(&indexed->rows);
    return rc;
}

int change_vacuum(struct prepared *p, struct job *job, struct error *err)
{
    struct runtime runtime = embedded_runtime(p->engine, &p->settings);

    for (size_t i = 0; i < p->statement.changed_count; i++)
        TRY(store_compact(p->engine->store, p->statement.changed[i], &runtime, job, err));
    return 0;
}
