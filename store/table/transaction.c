/* transaction.c: the changes that a transaction makes to its draft. */
#include <inttypes.h>
#include <stdio.h>

#include "store/index/index_build.h"
#include "store/table/constraints.h"
#include "store/table/store_state.h"
#include "store/table/table_state.h"

enum { STAGE_DIGITS = 16 };

static const struct state *state_of(const struct transaction *transaction)
{
    return transaction->draft ? transaction->draft : transaction->base;
}

const struct snapshot *transaction_snapshot(const struct transaction *transaction)
{
    return &state_of(transaction)->snapshot;
}

struct table *transaction_table(const struct transaction *transaction, const char *name)
{
    return state_find(state_of(transaction), SHELF_TABLES, name);
}

static int need_draft(struct transaction *transaction, struct error *err)
{
    return transaction->draft ? 0 : state_copy(transaction->base, &transaction->draft, err);
}

static int need_table(const struct transaction *transaction, enum shelf shelf, const char *name,
                      struct table **out, struct error *err)
{
    if ((*out = state_find(state_of(transaction), shelf, name)))
        return 0;
    return error_set(err, -ENOENT, "table \"%s\" %s", name,
                     shelf == SHELF_TRASH ? "is not in the trash" : "does not exist");
}

static int shelve(struct transaction *transaction, enum shelf shelf, struct table *table,
                  struct error *err)
{
    int rc = need_draft(transaction, err);
    if (!rc)
        return state_put(transaction->draft, shelf, table, err);
    table_unref(table);
    return rc;
}

static int unshelve(struct transaction *transaction, enum shelf shelf, const char *name,
                    struct error *err)
{
    TRY(need_draft(transaction, err));
    state_remove(transaction->draft, shelf, name);
    return 0;
}

void store_stamp(struct store *store, struct table *table, bool only_extends)
{
    table->version = ++store->clock;
    if (!table->id)
        table->id = table->version;
    if (!only_extends)
        table->origin = table->version;
    clock_gettime(CLOCK_REALTIME, &table->modified);
}

int transaction_substitute(struct transaction *transaction, struct table *table, struct error *err)
{
    return shelve(transaction, SHELF_TABLES, table, err);
}

int transaction_install(struct transaction *transaction, struct table *table, bool only_extends,
                        struct error *err)
{
    store_stamp(transaction->store, table, only_extends);
    return shelve(transaction, SHELF_TABLES, table, err);
}

/* A new version of `contents` under `name`. An `id` of 0 makes it a new table. */
static int make_named(struct transaction *transaction, const struct table_contents *contents,
                      const char *name, uint64_t id, struct table **out, struct error *err)
{
    struct table_contents named = *contents;
    if (!(named.name = name))
        return error_memory(err);
    TRY(table_create(transaction->arena.budget, &named, out, err));
    (*out)->id = id;
    store_stamp(transaction->store, *out, false);
    return 0;
}

/* Copies the table of that name, if there is one, to the trash. */
static int keep_in_trash(struct transaction *transaction, const char *name, struct error *err)
{
    const struct table *table = transaction_table(transaction, name);
    if (!table || !transaction->store->trash_seconds)
        return 0;

    char when[32];
    strftime(when, sizeof when, "%Y%m%dT%H%M%SZ",
             gmtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));
    const char *stem = arena_printf(&transaction->arena, "%s@%s", name, when), *unique = stem;
    for (size_t n = 2; unique && state_find(state_of(transaction), SHELF_TRASH, unique); n++)
        unique = arena_printf(&transaction->arena, "%s.%zu", stem, n);

    struct table *kept;
    TRY(make_named(transaction, &table->contents, unique, 0, &kept, err));
    return shelve(transaction, SHELF_TRASH, kept, err);
}

/* Takes over the reference, even when it fails. */
static int replace(struct transaction *transaction, struct table *table, struct error *err)
{
    int rc = keep_in_trash(transaction, table->contents.name, err);
    if (!rc)
        return shelve(transaction, SHELF_TABLES, table, err);
    table_unref(table);
    return rc;
}

static uint64_t id_of(const struct transaction *transaction, const char *name)
{
    const struct table *table = transaction_table(transaction, name);
    return table ? table->id : 0;
}

static int check_columns(const struct table_contents *contents, struct error *err)
{
    for (size_t i = 0; i < contents->segment_count; i++) {
        const struct footer *footer;
        TRY(segment_footer(contents->segments[i], &footer, err));
        if (!schema_is_laid_out_alike(&footer->schema, &contents->schema))
            return error_set(err, -EINVAL, "the rows do not have the columns of table \"%s\"",
                             contents->name);
    }
    return 0;
}

/* The table that a put of `contents` makes, with its constraints checked. */
static int make_replacement(struct transaction *transaction, const struct table_contents *contents,
                            struct table **out, struct error *err)
{
    const struct table *old = transaction_table(transaction, contents->name);
    struct table_contents heir = *contents;

    TRY(check_columns(contents, err));
    if (old)
        TRY(constraints_inherit(&old->contents, &heir, &transaction->arena, err));
    TRY(make_named(transaction, &heir, heir.name, old ? old->id : 0, out, err));
    struct indexing indexing = { transaction->store,           &transaction->store->runtime,
                                 &(struct job){ 0 },           0,
                                 transaction->indexed != NULL, &transaction->indexed };
    int rc = constraints_check(*out, 0, NULL, indexing.runtime, NULL, err);
    if (!rc)
        return table_reindex(out, &indexing, err);
    table_unref(*out);
    return rc;
}

int transaction_put(struct transaction *transaction, const struct table_contents *contents,
                    struct error *err)
{
    struct table *table;
    TRY(make_replacement(transaction, contents, &table, err));
    return replace(transaction, table, err);
}

static int refit(const struct table_contents *contents, const struct runtime *runtime,
                 struct job *job, struct segment_list *list, struct error *err)
{
    for (size_t i = 0; i < contents->segment_count; i++) {
        struct segment *segment;
        TRY(job_check(job, err));
        int rc = segment_refit(contents->segments[i], &contents->schema, runtime, &segment, err);
        if (rc)
            return error_wrap(err, rc, "reading table \"%s\"", contents->name);
        TRY(segment_list_add(list, segment, err));
    }
    return 0;
}

int store_build_indexes(struct store *store, const struct table_contents *contents,
                        const struct runtime *runtime, struct job *job, struct table **out,
                        struct error *err)
{
    TRY(store_check_writable(store, err));
    TRY(table_create(store->files.budget, contents, out, err));
    /* A load that is published has often been staged with the same segments. */
    struct snapshot *snapshot = store_snapshot(store);
    const struct table_list *stages =
        &CONTAINER_OF(snapshot, struct state, snapshot)->shelves[SHELF_STAGES];
    int rc = table_reindex(
        out, &(struct indexing){ store, runtime, job, 0, stages->count, stages->tables }, err);
    snapshot_unref(snapshot);
    return rc;
}

void transaction_use_indexes(struct transaction *transaction, struct table *indexed)
{
    transaction->indexed = indexed;
}

int transaction_alter(struct transaction *transaction, const struct table_contents *contents,
                      const struct runtime *runtime, struct job *job, struct error *err)
{
    struct table *old, *table = NULL;
    TRY(need_table(transaction, SHELF_TABLES, contents->name, &old, err));

    bool keeps_rows = contents->segments == old->contents.segments;
    struct table_contents altered = *contents;
    struct segment_list list = { &transaction->arena };
    int rc = keeps_rows ? 0 : check_columns(contents, err);
    if (keeps_rows && !schema_is_laid_out_alike(&old->contents.schema, &contents->schema)) {
        rc = refit(contents, runtime, job, &list, err);
        altered = contents_with(contents, list.segments, list.count);
    }
    if (!rc)
        rc = table_derive(old, &altered, &table, err);
    segment_list_cut(&list, 0);
    if (!rc)
        rc = constraints_check(table, 0, keeps_rows ? &old->contents : NULL, runtime, job, err);
    if (!rc)
        rc =
            table_reindex(&table,
                          &(struct indexing){ transaction->store, runtime, job, 0,
                                              transaction->indexed != NULL, &transaction->indexed },
                          err);
    if (!rc)
        return transaction_install(transaction, table, false, err);
    table_unref(table);
    return rc;
}

int transaction_delete(struct transaction *transaction, const struct row_set *rows,
                       const struct runtime *runtime, struct error *err)
{
    struct table *table;
    if (rows->row_count == 0)
        return 0;
    assert(rows->table == transaction_table(transaction, rows->table->contents.name));
    TRY(row_set_subtract(rows, runtime, &table, err));
    return transaction_install(transaction, table, false, err);
}

int transaction_drop(struct transaction *transaction, const char *name, struct error *err)
{
    struct table *table;
    TRY(need_table(transaction, SHELF_TABLES, name, &table, err));
    TRY(keep_in_trash(transaction, name, err));
    return unshelve(transaction, SHELF_TABLES, name, err);
}

static int move_to_tables(struct transaction *transaction, enum shelf shelf, const char *name,
                          const char *to, struct error *err)
{
    struct table *old, *table;
    TRY(need_table(transaction, shelf, name, &old, err));
    if (shelf == SHELF_TABLES && strcmp(name, to) == 0)
        return 0;
    TRY(make_named(transaction, &old->contents, to,
                   shelf == SHELF_STAGES ? id_of(transaction, to) : old->id, &table, err));
    TRY(replace(transaction, table, err));
    return unshelve(transaction, shelf, name, err);
}

int transaction_rename(struct transaction *transaction, const char *name, const char *to,
                       struct error *err)
{
    return move_to_tables(transaction, SHELF_TABLES, name, to, err);
}

int transaction_restore(struct transaction *transaction, const char *trash_name, const char *to,
                        struct error *err)
{
    return move_to_tables(transaction, SHELF_TRASH, trash_name, to, err);
}

int transaction_purge(struct transaction *transaction, const char *trash_name, struct error *err)
{
    struct table *table;
    TRY(need_table(transaction, SHELF_TRASH, trash_name, &table, err));
    return unshelve(transaction, SHELF_TRASH, trash_name, err);
}

int transaction_stage(struct transaction *transaction, const struct table_contents *contents,
                      uint64_t *stage, struct error *err)
{
    struct table *table, *staged;
    TRY(make_replacement(transaction, contents, &table, err));
    if (*stage == 0)
        *stage = ++transaction->store->clock;
    const char *name =
        arena_printf(&transaction->arena, "%0*" PRIx64 "%s", STAGE_DIGITS, *stage, contents->name);
    int rc = make_named(transaction, &table->contents, name, *stage, &staged, err);
    table_unref(table);
    return rc ? rc : shelve(transaction, SHELF_STAGES, staged, err);
}

void transaction_unstage(struct transaction *transaction, uint64_t stage)
{
    const struct state *states[] = { transaction->base, state_of(transaction) };
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        const struct table_list *stages = &states[i]->shelves[SHELF_STAGES];
        for (size_t j = 0; j < stages->count; j++)
            if (stages->tables[j]->id == stage)
                *table_withdrawn(stages->tables[j]) = true;
    }
}

static const struct table *find_stage(const struct transaction *transaction, uint64_t stage)
{
    const struct table_list *stages = &transaction->base->shelves[SHELF_STAGES];
    for (size_t i = 0; i < stages->count; i++)
        if (stages->tables[i]->id == stage)
            return stages->tables[i];
    return NULL;
}

int transaction_supersede_stage(struct transaction *transaction, uint64_t stage, struct error *err)
{
    const struct table *staged = find_stage(transaction, stage);
    return staged ? unshelve(transaction, SHELF_STAGES, staged->contents.name, err) : 0;
}

static int publish(struct transaction *transaction, const struct table *staged, struct error *err)
{
    const char *name = staged->contents.name;
    return move_to_tables(transaction, SHELF_STAGES, name, name + strnlen(name, STAGE_DIGITS), err);
}

int transaction_publish_stage(struct transaction *transaction, uint64_t stage, struct error *err)
{
    const struct table *staged = find_stage(transaction, stage);
    return staged ? publish(transaction, staged, err)
                  : error_set(err, -ENOENT, "nothing has been staged");
}

int transaction_publish_stages(struct transaction *transaction, struct error *err)
{
    for (;;) {
        const struct table_list *stages = &state_of(transaction)->shelves[SHELF_STAGES];
        const struct table *oldest = NULL;
        for (size_t i = 0; i < stages->count; i++)
            if (!oldest || stages->tables[i]->version < oldest->version)
                oldest = stages->tables[i];
        if (!oldest)
            return 0;
        TRY(publish(transaction, oldest, err));
    }
}
