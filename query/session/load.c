/* load.c: a load from its first byte to its commit. */
#include <inttypes.h>
#include <stdio.h>

#include "query/session/load_state.h"
#include "store/format/input_decoder.h"

enum {
    PIECE_MIN_BYTES = 64 << 10,
    PIECE_AMPLE_BYTES = 16 << 20,
    PIECE_MAX_BYTES = 32 << 20,
    /* With its vectors and their encodings, a piece takes about this many times its bytes. */
    PIECE_OVERHEAD = 4,
    /* Besides one for each thread: the tail, and one that waits. */
    SPARE_PIECES = 2,

    /* Of an append whose table others keep making or replacing. */
    MAX_ATTEMPTS = 8,
};

static const struct loader *const loaders[INPUT_PARQUET + 1] = {
    [INPUT_CSV] = &text_loader,        [INPUT_TSV] = &text_loader,
    [INPUT_PARQUET] = &parquet_loader, [INPUT_JSON] = &text_loader,
    [INPUT_JSON_LINES] = &text_loader,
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

struct table *load_find_target(const struct load *load, const struct snapshot *snapshot)
{
    struct table *table = snapshot_find(snapshot, load->name);

    return table && (table->contents.declared || load->mode != LOAD_REPLACE) ? table : NULL;
}

static void release(struct table *table)
{
    if (table)
        rows_unref(&table->rows);
}

int load_retarget(struct load *load, struct error *err)
{
    struct snapshot *snapshot = store_snapshot(load->store);

    release(load->target);
    if ((load->target = load_find_target(load, snapshot)))
        rows_ref(&load->target->rows);
    snapshot_unref(snapshot);
    return load_read_options(load, err);
}

static int take_decoded(void *context, const char *data, size_t size, struct error *err)
{
    struct load *load = context;

    return load->loader->write(load, data, size, err);
}

static int take_request(struct load *load, const struct load_request *request, struct error *err)
{
    load->name = arena_strdup(&load->arena, request->table);
    load->given = ARENA_NEW(&load->arena, const char *, request->option_count);
    if (!load->name || !load->given)
        return error_memory(err);
    for (; load->given_count < request->option_count; load->given_count++)
        if (!(load->given[load->given_count] =
                  arena_strdup(&load->arena, request->options[load->given_count])))
            return error_memory(err);
    TRY(load_retarget(load, err));
    if (load->kind.compression == INPUT_PLAIN && !load->options.encoding)
        return 0;
    return input_decoder_create(load->kind.compression, load->options.encoding, take_decoded, load,
                                load->runtime.budget, &load->decoder, err);
}

static void free_load(struct load *load)
{
    release(load->target);
    release(load->result);
    input_decoder_destroy(load->decoder);
    workspaces_free(load);
    arena_fini(&load->seal_arena);
    arena_fini(&load->option_arena);
    arena_fini(&load->arena);
    memory_free(load);
}

int load_create(struct store *store, struct vfs *vfs, const struct runtime *runtime,
                const struct load_request *request, struct job *job, struct load **out,
                struct error *err)
{
    const struct loader *loader = loaders[request->kind.format];
    if (!loader)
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
    arena_init(&load->option_arena, runtime->budget);
    arena_init(&load->seal_arena, runtime->budget);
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

void load_publish_checkpoints(struct load *load)
{
    load->publishes_checkpoints = true;
}

static int take_bytes(struct load *load, const char *data, size_t size, struct error *err)
{
    if (load->is_spent)
        return error_set(err, -EINVAL, "more bytes follow the end of the file");
    load->is_checked = false;
    TRY(load_withdraw(load, err));
    return load->decoder ? input_decoder_write(load->decoder, data, size, err)
                         : take_decoded(load, data, size, err);
}

/* Gives a remembered outcome again. */
static int recall(const struct error *outcome, struct error *err)
{
    if (outcome->code)
        *err = *outcome;
    return outcome->code;
}

/* Adds to a stream's error what it leaves in the table. */
static void count_kept(const struct load *load, struct error *err)
{
    uint64_t count = load->report.row_count;
    size_t size = strlen(err->message);

    if (load->mode == LOAD_STREAM)
        snprintf(err->message + size, sizeof err->message - size,
                 "; %" PRIu64 " row%s of this append %s kept", count, count == 1 ? "" : "s",
                 count == 1 ? "was" : "were");
}

static int fail(struct load *load, struct error *err)
{
    count_kept(load, err);
    load->failure = *err;
    return error_code(err->code);
}

int load_write(struct load *load, const void *data, size_t size, struct error *err)
{
    TRY(recall(&load->failure, err));
    return size && take_bytes(load, data, size, err) ? fail(load, err) : 0;
}

/* Seals what has come, and stages or publishes it. Says whether there was anything. */
static int record(struct load *load, bool is_last, bool *recorded, bool *unfinished,
                  struct error *err)
{
    struct table_contents contents = { 0 };

    load->last_rows = (struct batch){ 0 };
    load->report.note_count = 0;
    arena_reset(&load->seal_arena);
    TRY(load->loader->seal(load, is_last, &load->seal_arena, &contents, unfinished, err));
    *unfinished = false;
    if (!(*recorded = contents.schema.column_count))
        return 0;
    if (load->mode == LOAD_REPLACE && !is_last && !load->publishes_checkpoints)
        return load_stage(load, &contents, err);
    return load_publish(load, &contents, err);
}

static int finish(struct load *load, bool is_last, bool *unfinished, struct error *err)
{
    const struct loader *loader = load->loader;
    bool recorded = false;
    int rc;

    TRY(job_check(load->job, err));
    if (load->is_spent)
        return 0;
    /* Rows are not committed before the checksum that covers them. */
    *unfinished = true;
    if (load->decoder)
        TRY(input_decoder_check_end(load->decoder, err));
    *unfinished = false;
    if (load->decoder && is_last)
        TRY(input_decoder_flush(load->decoder, err));
    for (int attempt = 1; (rc = record(load, is_last, &recorded, unfinished, err)); attempt++)
        if (rc != -EAGAIN || load->mode == LOAD_REPLACE || attempt == MAX_ATTEMPTS ||
            !loader->retry || !loader->retry(load))
            return rc;
    if (load->mode != LOAD_STREAM || is_last)
        return 0;
    load->is_spent = !loader->resume;
    rc = loader->resume ? loader->resume(load, recorded, err) : 0;
    *unfinished = rc == -EINVAL;
    return rc;
}

int load_checkpoint(struct load *load, bool *unfinished, struct error *err)
{
    assert(load->mode != LOAD_APPEND);
    *unfinished = false;
    TRY(recall(&load->failure, err));
    if (!load->is_checked) {
        int rc = finish(load, false, unfinished, err);
        if (rc && !*unfinished)
            return fail(load, err);
        load->checked.code = 0;
        if (rc) {
            count_kept(load, err);
            load->checked = *err;
        }
        load->is_checked = true;
    }
    *unfinished = load->checked.code != 0;
    return recall(&load->checked, err);
}

static bool is_machine_failure(int rc)
{
    return rc == -ENOMEM || rc == -ENOSPC || rc == -EDQUOT || rc == -EIO;
}

int load_commit(struct load *load, struct table_view *out, struct error *err)
{
    bool unfinished;

    TRY(recall(&load->failure, err));
    if (load->is_checked && recall(&load->checked, err)) {
        load->failure = *err;
        return load->failure.code;
    }
    /* A close has acknowledged what is staged, so a failure to tidy it must not lose it. */
    int rc = finish(load, true, &unfinished, err);
    if (load->is_staged && load->is_checked && is_machine_failure(rc))
        rc = load_publish_stage(load, err);
    if (rc)
        return fail(load, err);
    if (out)
        *out = table_view_of(load->result ? load->result : load->target);
    return 0;
}

struct load_report load_report(struct load *load)
{
    struct load_report report = load->report;

    load->report.note_count = 0;
    return report;
}

void load_destroy(struct load *load)
{
    struct error ignored;

    if (!load)
        return;
    /* Should this fail, the store leaves the stage out of its next commit. */
    (void)!load_withdraw(load, &ignored);
    load->loader->fini(load);
    free_load(load);
}
