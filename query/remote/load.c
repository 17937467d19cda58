#include "query/remote/load.h"

#include <inttypes.h>
#include <stdio.h>

#include "query/remote/catalogue.h"
#include "query/remote/scratch.h"
#include "query/remote/send.h"
#include "query/remote/trash.h"
#include "query/session/load.h"

enum {
    /* Each page of the scratch store is read once, so a cache would gain nothing. */
    STORE_MAX_BYTES = 128 << 20,
    LOG_SECTORS = 16,

    /* A replace is sent anew at each close. Once that has cost this many times its rows, and this
     * many more, a close only checks it here. */
    RESEND_FACTOR = 3,
    RESEND_FREE_ROWS = 100000,
};

struct remote_load {
    struct remote *remote;
    struct job *job;
    struct arena arena;
    const char *name;
    enum load_mode mode;

    struct budget store_budget;
    struct vfs *vfs;
    struct store *store;
    struct load *reader;
    bool had_table;   /* on the server when the load began, or since it made one */
    bool keeps_types; /* the server's table stays, with its columns as they are */

    struct link *link;    /* has the transaction that has sent all the rows, if there is one */
    const char *new_name; /* of the table that it has made for them, to be renamed */
    const char *home;
    uint64_t sent_rows, committed_rows;
    struct error failure;
};

static struct remote_load *remote_load_of(struct load *load)
{
    return (struct remote_load *)load;
}

static bool keeps_types(const struct remote_load *load, const struct server_table *table)
{
    return table->is_found &&
           (load->mode == LOAD_REPLACE ? !table->is_plain : table->contents.declared);
}

/* The loader lets a text column that has no value take any type, and the twin has none. */
static int pin_texts(struct link *link, const struct server_table *table,
                     struct table_contents *twin, struct error *err)
{
    struct table_option *options =
        ARENA_NEW(&link->arena, struct table_option, twin->option_count + 1);
    const char *ids = "";
    size_t count = 0;
    if (!options)
        return error_memory(err);

    for (size_t i = 0; i < twin->option_count; i++) {
        if (strcmp(twin->options[i].key, LOAD_TYPED_KEY) == 0)
            ids = twin->options[i].value;
        else
            options[count++] = twin->options[i];
    }
    for (size_t i = 0; i < twin->schema.column_count; i++) {
        const struct column *column = &twin->schema.columns[i];
        int index = schema_find(&table->contents.schema, column->name);
        bool is_open = true;

        if (column->type.id == TYPE_TEXT && index >= 0)
            TRY(server_column_is_all_null(link, table, index, &is_open, err));
        if (!is_open && !(ids = arena_printf(&link->arena, "%s %u ", ids, column->id)))
            return error_memory(err);
    }
    options[count++] = (struct table_option){ LOAD_TYPED_KEY, ids };
    twin->options = options;
    twin->option_count = count;
    return 0;
}

/* Makes the scratch store's table an empty one like the server's. */
static int make_twin(struct remote_load *load, struct link *link, const struct server_table *table,
                     struct error *err)
{
    const struct schema *schema = &table->contents.schema;
    struct column *columns = ARENA_NEW(&link->arena, struct column, schema->column_count);
    struct table_contents twin = table->contents;
    struct transaction *transaction;
    if (!columns)
        return error_memory(err);

    twin.name = load->name;
    twin.declared = load->keeps_types;
    twin.schema = (struct schema){ 0, columns };
    for (size_t i = 0; i < schema->column_count; i++)
        if (!table->is_generated[i])
            columns[twin.schema.column_count++] = schema->columns[i];
    if (!twin.declared)
        TRY(pin_texts(link, table, &twin, err));
    TRY(transaction_begin(load->store, &transaction, err));
    return transaction_end(transaction, transaction_put(transaction, &twin, err), err);
}

static int look_at_server(struct remote_load *load, struct link *link, struct error *err)
{
    struct server_table table;
    const char *checked;

    TRY(server_table_name(link, "", load->name, &checked, err));
    TRY(server_table_describe(link, SERVER_TABLES, load->name, &table, err));
    load->had_table = table.is_found;
    load->keeps_types = keeps_types(load, &table);
    if (table.kind == 'v' || table.kind == 'm')
        return error_set(err, -EPERM, "\"%s\" is a view on the server", load->name);
    if (!load->keeps_types && (!table.is_found || load->mode == LOAD_REPLACE))
        return 0;
    return make_twin(load, link, &table, err);
}

static int start(struct remote_load *load, const struct load_request *request, struct error *err)
{
    struct runtime runtime = remote_runtime(load->remote);
    struct link *link;

    if (!(load->name = arena_strdup(&load->arena, request->table)))
        return error_memory(err);
    budget_init(&load->store_budget, runtime.budget,
                MIN(budget_limit(runtime.budget) / 4, STORE_MAX_BYTES));
    TRY(scratch_open(load->remote->vfs, &load->vfs, err));
    TRY(store_open_with(load->vfs, &load->store_budget,
                        &(struct store_options){ .log_sectors = LOG_SECTORS }, &load->store, err));
    TRY(link_take(load->remote, load->job, &link, err));
    int rc = look_at_server(load, link, err);
    link_return(link);
    TRY(rc);
    TRY(load_create(load->store, load->vfs, &runtime, request, load->job, &load->reader, err));
    load_publish_checkpoints(load->reader);
    return 0;
}

int remote_load_open(struct engine *engine, const struct load_request *request, struct job *job,
                     struct load **out, struct error *err)
{
    struct remote *remote = remote_of(engine);

    TRY(remote_check_writable(remote, err));
    struct remote_load *load = memory_alloc(&remote->local->budget, sizeof *load);
    if (!load)
        return error_memory(err);

    *load = (struct remote_load){ remote, job, .mode = request->mode };
    arena_init(&load->arena, &remote->local->budget);
    int rc = start(load, request, err);
    if (rc)
        remote_load_close((struct load *)load);
    else
        *out = (struct load *)load;
    return rc;
}

static void withdraw(struct remote_load *load)
{
    link_return(load->link);
    load->link = NULL;
    load->new_name = NULL;
}

static int recall(const struct remote_load *load, struct error *err)
{
    if (load->failure.code)
        *err = load->failure;
    return load->failure.code;
}

static int fail(struct remote_load *load, struct error *err)
{
    size_t size = strlen(err->message);

    if (load->mode == LOAD_STREAM)
        snprintf(err->message + size, sizeof err->message - size,
                 "; rows of this append that were kept: %" PRIu64, load->committed_rows);
    load->failure = *err;
    withdraw(load);
    return error_code(err->code);
}

int remote_load_write(struct load *base, const void *data, size_t size, struct error *err)
{
    struct remote_load *load = remote_load_of(base);

    TRY(recall(load, err));
    if (size)
        withdraw(load);
    return load_write(load->reader, data, size, err);
}

static int refuse_changed(const struct remote_load *load, struct error *err)
{
    return error_set(err, -EAGAIN, "table \"%s\" was made, dropped or altered during the load",
                     load->name);
}

/* The server's type for each of the rows' columns. */
static int match_columns(const struct remote_load *load, const struct server_table *table,
                         const struct schema *schema, struct send_target *out, struct error *err)
{
    struct server_type *types =
        ARENA_NEW(&load->link->arena, struct server_type, schema->column_count);
    if (!types)
        return error_memory(err);

    for (size_t i = 0; i < schema->column_count; i++) {
        int index = schema_find(&table->contents.schema, schema->columns[i].name);
        if (index < 0 ||
            (keeps_types(load, table) &&
             !type_equal(table->contents.schema.columns[index].type, schema->columns[i].type)))
            return refuse_changed(load, err);
        types[i] = table->types[index];
    }
    *out = (struct send_target){ table->sql_name, types };
    return 0;
}

/* The next query's plan needs some statistics at once. A small sample costs a tenth as much, and
 * the server takes a full one in its own time. */
static int analyze(struct link *link, const char *sql_name, struct error *err)
{
    return link_run(link, err, "set local default_statistics_target = 10; analyze %s", sql_name);
}

/* It gets its name at the commit, so that nobody waits for the old table until then. */
static int send_to_new(struct remote_load *load, const struct server_table *old, struct table *rows,
                       struct error *err)
{
    struct link *link = load->link;
    const char *name = arena_printf(&link->arena, "colfs_load_%d", PQbackendPID(link->conn));
    if (!name)
        return error_memory(err);

    TRY(trash_home_of(link, old, &load->home, err));
    TRY(server_table_name(link, load->home, name, &load->new_name, err));
    TRY(server_table_create(link, load->new_name, rows, err));
    TRY(send_rows(link, &rows->rows, &(struct send_target){ load->new_name, .is_new = true }, err));
    return analyze(link, load->new_name, err);
}

static int send_table(struct remote_load *load, struct table *rows, struct error *err)
{
    const struct schema *schema = &rows->contents.schema;
    bool replaces = load->mode == LOAD_REPLACE;
    struct server_table table;
    struct send_target target;

    TRY(link_take(load->remote, load->job, &load->link, err));
    struct link *link = load->link;
    TRY(link_run(link, err, "begin isolation level read committed"));
    if (replaces && !load->keeps_types) {
        TRY(server_table_describe(link, SERVER_TABLES, load->name, &table, err));
        return send_to_new(load, &table, rows, err);
    }

    TRY(server_table_lock(link, load->name, &table, err));
    if (!table.is_found)
        return load->had_table ? refuse_changed(load, err) : send_to_new(load, &table, rows, err);
    if (replaces) {
        TRY(trash_move_rows(link, &table, err));
    } else if (!table.contents.declared) {
        TRY(server_table_widen(link, &table, schema, err));
        TRY(server_table_describe(link, SERVER_TABLES, load->name, &table, err));
    }
    TRY(match_columns(load, &table, schema, &target, err));
    TRY(send_rows(link, &rows->rows, &target, err));
    return replaces && table.kind == 'r' ? analyze(link, table.sql_name, err) : 0;
}

static int publish(struct remote_load *load, uint64_t row_count, struct error *err)
{
    struct link *link = load->link;
    struct server_table old;

    if (load->new_name) {
        TRY(server_table_lock(link, load->name, &old, err));
        if (old.is_found && (load->mode != LOAD_REPLACE || !old.is_plain))
            return refuse_changed(load, err);
        if (old.is_found)
            TRY(trash_move(link, &old, err));
        TRY(link_run(link, err, "alter table %s rename to %I", load->new_name, load->name));
    }
    TRY(load->mode == LOAD_REPLACE ? trash_commit(link, err) : link_commit(link, err));
    load->committed_rows += row_count;
    load->had_table = true;
    return 0;
}

/* A stream goes on, with a twin that has no rows again. */
static int renew_twin(struct remote_load *load, const struct table *rows, struct error *err)
{
    struct runtime runtime = remote_runtime(load->remote);
    struct table_contents twin = rows->contents;
    struct transaction *transaction;
    struct server_table table;

    twin.segment_count = 0;
    twin.segments = NULL;
    if (!twin.declared) {
        TRY(server_table_describe(load->link, SERVER_TABLES, load->name, &table, err));
        TRY(pin_texts(load->link, &table, &twin, err));
    }
    TRY(transaction_begin(load->store, &transaction, err));
    return transaction_end(transaction,
                           transaction_alter(transaction, &twin, &runtime, load->job, err), err);
}

static int forward_table(struct remote_load *load, struct table *rows, bool is_last,
                         struct error *err)
{
    uint64_t row_count = rows->rows.row_count;
    bool only_checks = load->mode == LOAD_REPLACE && !is_last;

    if (load->mode != LOAD_REPLACE && !row_count && load->had_table)
        return 0;
    if (only_checks && load->sent_rows > RESEND_FACTOR * row_count + RESEND_FREE_ROWS)
        return 0;
    if (!load->link) {
        TRY(send_table(load, rows, err));
        load->sent_rows += row_count;
    }
    if (only_checks)
        return 0;
    TRY(publish(load, row_count, err));
    if (!is_last)
        TRY(renew_twin(load, rows, err));
    withdraw(load);
    return 0;
}

/* Passes on what the reader has committed. */
static int forward(struct remote_load *load, bool is_last, struct error *err)
{
    struct snapshot *snapshot = store_snapshot(load->store);
    struct table *rows = snapshot_find(snapshot, load->name);
    int rc = rows ? forward_table(load, rows, is_last, err) : 0;

    snapshot_unref(snapshot);
    return rc ? fail(load, err) : 0;
}

int remote_load_checkpoint(struct load *base, bool *unfinished, struct error *err)
{
    struct remote_load *load = remote_load_of(base);
    struct error later;

    *unfinished = false;
    TRY(recall(load, err));
    int rc = load_checkpoint(load->reader, unfinished, err);
    /* A stream has committed its whole rows even if the rest is bad. */
    if ((!rc || load->mode == LOAD_STREAM) && forward(load, false, &later)) {
        *unfinished = false;
        return recall(load, err);
    }
    return rc;
}

int remote_load_commit(struct load *base, struct table_view *out, struct error *err)
{
    struct remote_load *load = remote_load_of(base);

    TRY(recall(load, err));
    TRY(load_commit(load->reader, NULL, err));
    TRY(forward(load, true, err));
    return out ? remote_table_open(&load->remote->engine, load->name, out, err) : 0;
}

struct load_report remote_load_report(struct load *base)
{
    struct remote_load *load = remote_load_of(base);
    struct load_report report = load_report(load->reader);

    report.row_count = load->committed_rows;
    report.note_count = load->failure.code ? 0 : report.note_count;
    return report;
}

void remote_load_close(struct load *base)
{
    struct remote_load *load = remote_load_of(base);

    if (!load)
        return;
    withdraw(load);
    load_destroy(load->reader);
    if (load->store)
        store_close(load->store);
    if (load->vfs)
        load->vfs->ops->destroy(load->vfs);
    arena_fini(&load->arena);
    memory_free(load);
}
