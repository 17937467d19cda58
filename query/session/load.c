/* load.c: a load from its first byte to its commit. */
#include "query/session/load_state.h"

enum {
    PIECE_MIN_BYTES = 64 << 10,
    PIECE_AMPLE_BYTES = 16 << 20,
    PIECE_MAX_BYTES = 32 << 20,
    /* With its vectors and their encodings, a piece takes about this many times its bytes. */
    PIECE_OVERHEAD = 4,
    /* Besides one for each thread: the tail, and one that waits. */
    SPARE_PIECES = 2,
};

static const struct loader *const loaders[INPUT_PARQUET + 1] = {
    [INPUT_CSV] = &text_loader,
    [INPUT_TSV] = &text_loader,
    [INPUT_PARQUET] = &parquet_loader,
};

/* A load plans to use half of the memory limit, and gives up threads before full row groups. */
static void plan_memory(struct load *load)
{
    size_t room = budget_limit(load->runtime.budget) / 2 / PIECE_OVERHEAD;
    size_t affordable = MAX(room / PIECE_AMPLE_BYTES, 2 + SPARE_PIECES) - SPARE_PIECES;
    load->width = MIN(load->runtime.threads, affordable);
    load->piece_bytes =
        MIN(MAX(room / (load->width + SPARE_PIECES), PIECE_MIN_BYTES), PIECE_MAX_BYTES);
}

static struct table *find_target(const struct load *load, const struct snapshot *snapshot)
{
    struct table *table = snapshot_find(snapshot, load->name);

    return table && (table->contents.declared || load->mode != LOAD_REPLACE) ? table : NULL;
}

static int take_request(struct load *load, const struct load_request *request, struct error *err)
{
    if (!(load->name = arena_strdup(&load->arena, request->table)))
        return error_memory(err);

    struct snapshot *snapshot = store_snapshot(load->store);
    if ((load->target = find_target(load, snapshot)))
        rows_ref(&load->target->rows);
    snapshot_unref(snapshot);
    return 0;
}

static void free_load(struct load *load)
{
    if (load->target)
        rows_unref(&load->target->rows);
    workspaces_free(load);
    arena_fini(&load->arena);
    memory_free(load);
}

int load_create(struct store *store, struct vfs *vfs, const struct runtime *runtime,
                const struct load_request *request, struct job *job, struct load **out,
                struct error *err)
{
    const struct loader *loader = loaders[request->kind.format];
    if (!loader || request->kind.compression || request->mode != LOAD_REPLACE)
        return error_set(err, -EOPNOTSUPP, "this kind of load is not supported");
    struct load *load = memory_zalloc(runtime->budget, loader->size_bytes);
    if (!load)
        return error_memory(err);

    *load = (struct load){ .loader = loader,
                           .store = store,
                           .vfs = vfs,
                           .runtime = *runtime,
                           .job = job,
                           .kind = request->kind,
                           .mode = request->mode,
                           .lock = PTHREAD_MUTEX_INITIALIZER };
    arena_init(&load->arena, runtime->budget);
    plan_memory(load);
    int rc = take_request(load, request, err);
    if (!rc && (rc = loader->init(load, err)))
        loader->fini(load);
    if (rc)
        free_load(load);
    else
        *out = load;
    return rc;
}

static int withdraw(struct load *load, struct error *err)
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

static int take_bytes(struct load *load, const char *data, size_t size, struct error *err)
{
    load->is_checked = false;
    TRY(withdraw(load, err));
    return load->loader->write(load, data, size, err);
}

/* Gives a remembered outcome again. */
static int recall(const struct error *outcome, struct error *err)
{
    if (outcome->code)
        *err = *outcome;
    return outcome->code;
}

int load_write(struct load *load, const void *data, size_t size, struct error *err)
{
    TRY(recall(&load->failure, err));
    if (size && take_bytes(load, data, size, err))
        load->failure = *err;
    return load->failure.code;
}

static bool is_same_target(const struct table *a, const struct table *b)
{
    return a && b ? schema_equal(&a->contents.schema, &b->contents.schema) : a == b;
}

static int change(struct load *load, struct transaction *transaction,
                  const struct table_contents *contents, bool publishes, struct error *err)
{
    if (!is_same_target(find_target(load, transaction_snapshot(transaction)), load->target))
        return error_set(err, -EAGAIN, "the declaration of table \"%s\" changed during the load",
                         load->name);
    if (!publishes) {
        load->is_staged = true;
        return transaction_stage(transaction, contents, &load->stage, err);
    }
    if (load->is_staged)
        transaction_unstage(transaction, load->stage);
    return transaction_put(transaction, contents, err);
}

/* Publishes the table and gives it in `*out`, or if that is NULL only stages it. */
static int record(struct load *load, const struct table_contents *contents, struct table_view *out,
                  struct error *err)
{
    struct transaction *transaction;

    TRY(job_check(load->job, err));
    TRY(transaction_begin_with(load->store, &load->name, 1, load->job, &transaction, err));
    int rc = change(load, transaction, contents, out != NULL, err);
    if (rc) {
        transaction_abort(transaction);
        return rc;
    }
    if (!out)
        return transaction_commit(transaction, err);

    struct table_view view = table_view_of(transaction_table(transaction, load->name));
    if ((rc = transaction_commit(transaction, err))) {
        rows_unref(view.rows);
        return rc;
    }
    load->is_staged = false;
    *out = view;
    return 0;
}

static int finish(struct load *load, struct table_view *out, bool *unfinished, struct error *err)
{
    struct arena scratch;
    struct table_contents contents = { 0 };

    arena_init(&scratch, load->runtime.budget);
    int rc = load->loader->seal(load, out != NULL, &scratch, &contents, unfinished, err);
    contents.name = load->name;
    contents.declared = load->target && load->target->contents.declared;
    if (!rc)
        rc = record(load, &contents, out, err);
    arena_fini(&scratch);
    return rc;
}

int load_checkpoint(struct load *load, bool *unfinished, struct error *err)
{
    *unfinished = false;
    TRY(recall(&load->failure, err));
    if (!load->is_checked) {
        load->checked.code = 0;
        if (finish(load, NULL, unfinished, err))
            *(*unfinished ? &load->checked : &load->failure) = *err;
        load->is_checked = true;
        TRY(load->failure.code);
    }
    *unfinished = load->checked.code != 0;
    return recall(&load->checked, err);
}

int load_commit(struct load *load, struct table_view *out, struct error *err)
{
    bool unfinished;

    TRY(recall(&load->failure, err));
    if ((load->is_checked && recall(&load->checked, err)) || finish(load, out, &unfinished, err))
        load->failure = *err;
    return load->failure.code;
}

void load_destroy(struct load *load)
{
    struct error ignored;

    if (!load)
        return;
    /* Should this fail, the store leaves the stage out of its next commit. */
    (void)!withdraw(load, &ignored);
    load->loader->fini(load);
    free_load(load);
}
