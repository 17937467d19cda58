#include "tests/unit/store_script.h"

#include "store/format/csv_write.h"
#include "store/index/index_cursor.h"
#include "store/table/append.h"
#include "store/vector/hash.h"
#include "tests/unit/store_support.h"

enum { MOST_ROWS = 9000 };

static struct job job;

void site_init(struct site *site, struct disk *disk)
{
    *site = (struct site){ disk };
    budget_init(&site->budget, NULL, SIZE_MAX);
}

int site_open(struct site *site, bool read_only, struct error *err)
{
    struct store_options options = { read_only, .trash_seconds = 3600, .log_sectors = 8 };
    return store_open_with(&site->disk->vfs, &site->budget, &options, &site->store, err);
}

void site_close(struct site *site)
{
    store_close(site->store);
    site->store = NULL;
    if (site->budget.used_bytes)
        ck_abort_msg("memory has leaked");
}

void site_fini(struct site *site)
{
    site_close(site);
    disk_destroy(site->disk);
}

static struct runtime runtime_of(struct site *site)
{
    return (struct runtime){ .budget = &site->budget, .threads = 1, .isa = isa_best() };
}

struct digest {
    const struct schema *schema;
    uint64_t hash, row_count, csv_bytes;
};

static int digest_batch(void *context, const struct batch *batch, struct error *err)
{
    (void)err;
    struct digest *digest = context;
    for (size_t row = 0; row < batch->row_count; row++) {
        for (size_t i = 0; i < batch->column_count; i++) {
            struct value value = vector_value(&batch->columns[i], row);
            digest->hash = hash_mix(digest->hash,
                                    value.is_null ? 1 : hash_word(batch->columns[i].lane, &value));
        }
    }
    for (size_t i = 0; i < batch->column_count; i++)
        digest->csv_bytes += csv_measure(digest->schema->columns[i].type, &batch->columns[i], 0,
                                         batch->row_count, isa_best());
    digest->row_count += batch->row_count;
    return 0;
}

static int check_run(struct index_cursor *cursor, struct error *err)
{
    int128 last = INT128_MIN;

    for (uint32_t i = 0; i < cursor->run->value_count; i += 97) {
        const struct vector *values;
        const uint32_t *rows;
        TRY(index_cursor_values(cursor, i, &values, err));
        TRY(index_cursor_rows(cursor, i, &rows, err));
        int128 value = vector_value(values, i % BATCH_ROWS).integer;
        if (value < last)
            ck_abort_msg("an index is out of order");
        last = value;
    }
    return 0;
}

/* Reads every page of a column's index, which may lack only a few appended rows. */
static int check_index(struct table *table, size_t column, const struct runtime *runtime,
                       struct error *err)
{
    struct index_cursor cursor;
    struct index_run *runs;
    struct arena arena;
    size_t run_count, row_count = 0;

    arena_init(&arena, runtime->budget);
    index_cursor_init(&cursor, runtime);
    int rc = table_index_runs(table, column, &arena, &runs, &run_count, err);
    for (size_t i = 0; !rc && i < run_count; row_count += runs[i++].row_count) {
        index_cursor_move(&cursor, &runs[i]);
        rc = check_run(&cursor, err);
    }
    index_cursor_fini(&cursor);
    arena_fini(&arena);
    if (!rc && row_count + BATCH_ROWS < table->rows.row_count)
        ck_abort_msg("table %s has lost its index", table->contents.name);
    return rc ? error_wrap(err, rc, "table \"%s\"", table->contents.name) : 0;
}

static int digest_table(struct site *site, struct table *table, uint64_t *hash, struct error *err)
{
    struct runtime runtime = runtime_of(site);
    struct rows *rows = &table->rows;
    struct digest digest = { &rows->schema, HASH_SEED };

    for (size_t i = 0; i < rows->schema.column_count; i++)
        digest.hash = hash_mix(digest.hash, name_hash(rows->schema.columns[i].name));
    TRY(rows->ops->read(rows, 0, rows->batch_count, &runtime, digest_batch, &digest, err));
    if (digest.row_count != rows->row_count || digest.csv_bytes != rows->csv_bytes)
        ck_abort_msg("table %s has the wrong size", table->contents.name);
    for (size_t i = 0; i < rows->schema.column_count; i++)
        if (table_lists_column(&table->contents, rows->schema.columns[i].id))
            TRY(check_index(table, i, &runtime, err));
    *hash = digest.hash;
    return 0;
}

int site_digest(struct site *site, uint64_t *out, struct error *err)
{
    struct snapshot *snapshot = store_snapshot(site->store);
    uint64_t hash = 0;
    int rc = 0;

    *out = 0;
    for (size_t i = 0; !rc && i < snapshot->table_count; i++) {
        rc = digest_table(site, snapshot->tables[i], &hash, err);
        *out += hash_mix(hash, name_hash(snapshot->tables[i]->contents.name));
    }
    for (size_t i = 0; !rc && i < snapshot->trash_count; i++) {
        rc = digest_table(site, snapshot->trash[i], &hash, err);
        *out += hash;
    }
    snapshot_unref(snapshot);
    return rc;
}

static const struct column first_columns[] = { { "k", { TYPE_INTEGER }, true, 1 },
                                               { "v", { TYPE_BIGINT }, false, 2 } };
static const struct column wider_columns[] = { { "k", { TYPE_INTEGER }, true, 1 },
                                               { "v", { TYPE_NUMERIC, 12, 2 }, false, 2 },
                                               { "w", { TYPE_BIGINT }, false, 3 } };

static int append_rows(struct site *site, struct schema schema, int first, size_t count,
                       struct error *err)
{
    static int32_t keys[MOST_ROWS + BATCH_ROWS];
    struct vector vector = { LANE_I32, FORM_FLAT, keys, .max = INT32_MAX };
    struct vector vectors[] = { vector, vector, vector };
    struct batch batch = { count, NULL, schema.column_count, vectors };
    struct runtime runtime = runtime_of(site);

    for (size_t i = 0; i < count; i++)
        keys[i] = first + (int)(i ^ 1);
    struct snapshot *snapshot = store_snapshot(site->store);
    struct append append = { snapshot_find(snapshot, "t"), schema, .batch_count = 1,
                             .batches = &batch };
    int rc = store_append(site->store, &append, &runtime, &job, NULL, err);
    snapshot_unref(snapshot);
    return rc;
}

int site_append(struct site *site, int first, size_t count, struct error *err)
{
    return append_rows(site, (struct schema){ 2, first_columns }, first, count, err);
}

static int delete_rows(struct site *site, struct transaction *transaction, size_t stride,
                       struct error *err)
{
    struct runtime runtime = runtime_of(site);
    struct row_set set;
    int rc = row_set_init(&set, transaction_table(transaction, "t"), &site->budget, err);

    for (size_t g = 0, live_count = 0; g < set.group_count; g++) {
        const struct row_group *group = &set.groups[g];
        for (size_t row = 0; !rc && row < group->row_count; row++)
            if ((!group->deleted || !mask_test(group->deleted, row)) && live_count++ % stride == 1)
                rc = row_set_add(&set, group->first_row_id + row, err);
    }
    if (!rc)
        rc = transaction_delete(transaction, &set, &runtime, err);
    row_set_fini(&set);
    return rc;
}

static int change(struct site *site, struct transaction *transaction, size_t step,
                  struct error *err)
{
    struct runtime runtime = runtime_of(site);
    struct table_index indexes[] = { { "t_pkey", INDEX_PRIMARY_KEY, 1, &first_columns[0].id },
                                     { "t_v_idx", INDEX_PLAIN, 1, &first_columns[1].id, true } };
    struct table_contents contents = {
        "t", { 2, first_columns }, .index_count = 2, .indexes = indexes
    };
    const struct snapshot *snapshot = transaction_snapshot(transaction);

    switch (step) {
    case 0:
        return transaction_put(transaction, &contents, err);
    case 12:
        return delete_rows(site, transaction, 3, err);
    case 13:
        TRY(delete_rows(site, transaction, 100, err));
        return transaction_rename(transaction, "u", "renamed", err);
    case 17:
        contents = transaction_table(transaction, "t")->contents;
        contents.schema.column_count--;
        return transaction_alter(transaction, &contents, &runtime, &job, err);
    case 19:
        return transaction_drop(transaction, "t", err);
    case 20:
        return transaction_restore(transaction, snapshot->trash[0]->contents.name, "t", err);
    case 22:
        return transaction_purge(transaction, snapshot->trash[0]->contents.name, err);
    case 24:
        transaction_unstage(transaction, site->stage);
        return 0;
    default:
        return delete_rows(site, transaction, 7, err);
    }
}

static int load(struct site *site, size_t step, const char *name, uint64_t *stage,
                struct error *err)
{
    struct sample *sample = sample_create(step, 3, (size_t[]){ 40, 30, 0 });
    int rc = sample_commit(sample, site->store, name, stage, err);
    sample_destroy(sample);
    return rc;
}

int script_step(struct site *site, size_t step, struct error *err)
{
    struct runtime runtime = runtime_of(site);
    struct transaction *transaction;

    if (step == 1)
        return load(site, step, "u", NULL, err);
    if (step == 2)
        return site_append(site, 1000, 6000, err);
    if (step >= 3 && step < 12)
        return site_append(site, 10 * (int)step, 2, err);
    if (step == 14)
        return store_compact(site->store, "t", &runtime, &job, err);
    if (step == 15)
        return append_rows(site, (struct schema){ 3, wider_columns }, 500, 4, err);
    if (step == 18)
        return site_append(site, 600, 20, err);
    if (step == 21 || step == 23)
        return load(site, step, "renamed", step == 23 ? &site->stage : NULL, err);
    TRY(transaction_begin(site->store, &transaction, err));
    return transaction_end(transaction, change(site, transaction, step, err), err);
}
