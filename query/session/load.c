/* load.c: a load from its first byte to its commit. */
#include "query/session/load_state.h"

enum {
    FIRST_HEAD_WINDOW = 4 << 10,
    /* A write is copied and searched for row ends in slices that stay in the cache. */
    SLICE_BYTES = 64 << 10,
    /* A tail that has come this far is given room for a whole piece. */
    SMALL_TAIL_BYTES = 256 << 10,

    PIECE_MIN_BYTES = 64 << 10,
    PIECE_AMPLE_BYTES = 16 << 20,
    PIECE_MAX_BYTES = 32 << 20,
    /* A piece has at most one cell for so many of the bytes it may have. */
    BYTES_PER_CELL = 8,
    /* With its vectors and their encodings, a piece takes about this many times its bytes. */
    PIECE_OVERHEAD = 4,
    /* Besides one for each thread: the tail, and one that waits. */
    SPARE_PIECES = 2,
};

/* A load plans to use half of the memory limit, and gives up threads before full row groups. */
static void plan_memory(struct load *load)
{
    size_t limit = SIZE_MAX;

    for (const struct budget *budget = load->runtime.budget; budget; budget = budget->parent)
        limit = MIN(limit, budget->limit_bytes);
    size_t room = limit / 2 / PIECE_OVERHEAD;
    size_t affordable = MAX(room / PIECE_AMPLE_BYTES, 2 + SPARE_PIECES) - SPARE_PIECES;
    load->width = MIN(load->runtime.threads, affordable);
    load->piece_bytes =
        MIN(MAX(room / (load->width + SPARE_PIECES), PIECE_MIN_BYTES), PIECE_MAX_BYTES);
}

static size_t rows_per_piece(const struct load *load)
{
    size_t rows = load->piece_bytes / BYTES_PER_CELL / load->head.schema.column_count;

    if (rows < BATCH_ROWS)
        return MAX(rows, CSV_BATCH_ROWS);
    return MIN(rows - rows % BATCH_ROWS, CHUNK_MAX_ROWS);
}

static const struct schema *declaration(const struct snapshot *snapshot, const char *name)
{
    static const struct schema none;
    const struct table *table = snapshot_find(snapshot, name);

    return table && table->contents.declared ? &table->contents.schema : &none;
}

int load_create(struct store *store, struct vfs *vfs, const struct runtime *runtime,
                const char *table, struct job *job, struct load **out, struct error *err)
{
    struct load *load = memory_alloc(runtime->budget, sizeof *load);
    if (!load)
        return error_memory(err);

    *load = (struct load){ .store = store,
                           .vfs = vfs,
                           .runtime = *runtime,
                           .job = job,
                           .head_window = FIRST_HEAD_WINDOW,
                           .lock = PTHREAD_MUTEX_INITIALIZER };
    arena_init(&load->arena, runtime->budget);
    arena_init(&load->head_arena, runtime->budget);
    arena_init(&load->body.arena, runtime->budget);
    buffer_init(&load->tail.bytes, runtime->budget);
    plan_memory(load);

    struct snapshot *snapshot = store_snapshot(store);
    int rc = schema_copy(declaration(snapshot, table), &load->arena, &load->declared, err);
    snapshot_unref(snapshot);
    if (!rc && !(load->name = arena_strdup(&load->arena, table)))
        rc = error_memory(err);
    if (rc)
        load_destroy(load);
    else
        *out = load;
    return rc;
}

/* Reads the head from the first `size` bytes. Until it is settled, all else starts over. */
static int read_head(struct load *load, size_t size, bool *settled, struct error *err)
{
    struct load_tail *tail = &load->tail;
    struct text text = size ? (struct text){ tail->bytes.data, size } : text_empty;

    tail_drop_runs(tail, 0);
    arena_reset(&load->head_arena);
    TRY(csv_head_read(text, load->declared.column_count ? &load->declared : NULL, load->runtime.isa,
                      &load->head_arena, &load->head, settled, err));
    TRY(csv_findings_copy(&load->head, NULL, &load->head_arena, &load->body.findings, err));
    tail->start = load->head.size_bytes;
    tail->first_line = load->head.first_line;
    tail->split = (struct csv_split){ 0 };
    load->piece_rows = rows_per_piece(load);
    if (*settled)
        load->head_window = 0;
    return 0;
}

/* Tries windows of fixed sizes, so that the sizes of writes do not matter. */
static int settle_head(struct load *load, struct error *err)
{
    while (load->head_window && load->head_window <= load->tail.bytes.size) {
        bool settled;
        int rc = read_head(load, load->head_window, &settled, err);
        if (settled)
            return rc;
        load->head_window *= 2;
    }
    return 0;
}

static int take_slice(struct load *load, const char *data, size_t size, struct error *err)
{
    struct buffer *bytes = &load->tail.bytes;
    size_t whole_piece = load->piece_bytes + SLICE_BYTES;

    if (bytes->size >= SMALL_TAIL_BYTES && bytes->capacity < whole_piece &&
        !buffer_reserve(bytes, whole_piece - bytes->size))
        return error_memory(err);
    buffer_append(bytes, data, size);
    TRY(buffer_check(bytes, err));
    TRY(settle_head(load, err));
    return load->head_window ? 0 : tail_cut(load, err);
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
    for (size_t at = 0; at < size; at += SLICE_BYTES) {
        TRY(job_check(load->job, err));
        TRY(take_slice(load, data + at, MIN(size - at, SLICE_BYTES), err));
    }
    return body_wait(load, SIZE_MAX, err);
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

/* Seals all that has come, as if the file ended here. */
static int seal(struct load *load, bool is_last, bool *unfinished, struct error *err)
{
    TRY(job_check(load->job, err));
    if (load->head_window && !load->is_checked) {
        bool settled;
        int rc = read_head(load, load->tail.bytes.size, &settled, err);
        *unfinished = rc == -EINVAL && !settled;
        TRY(rc);
        TRY(tail_cut(load, err));
    }
    TRY(body_wait(load, 0, err));
    int rc = tail_cover(load, is_last, unfinished, err);
    /* Rows that are still to come may show that the first ones were a title. */
    *unfinished |= rc == -EINVAL && load->head_window;
    TRY(rc);

    const struct tail_run *last = &load->tail.runs[load->tail.run_count - 1];
    return body_seal(load, &last->findings, &last->schema, err);
}

static bool is_rounded(const struct load *load, size_t column)
{
    for (size_t i = 0; i < load->tail.run_count; i++)
        if (load->tail.runs[i].rounded[column])
            return true;
    return body_is_rounded(&load->body, column);
}

static int write_notes(const struct load *load, const struct tail_run *last,
                       struct csv_notes *notes, struct error *err)
{
    const struct schema *schema = &last->schema;
    size_t dropped = load->head.schema.column_count - schema->column_count;

    if (dropped)
        csv_note(notes, "ignored %zu trailing separator%s", dropped, dropped == 1 ? "" : "s");
    if (schema->column_count > load->head.named_count && load->head.dialect.header.size)
        csv_note(notes, "named the last columns by position, as they have no name");
    csv_note_rows(notes, &last->findings.tally);
    if (tail_ends_blank(&load->tail))
        csv_note(notes, "skipped blank lines at the end");
    for (size_t i = 0; i < schema->column_count; i++)
        csv_note_column(notes, &schema->columns[i], &last->findings.columns[i],
                        schema->columns[i].type.id == TYPE_DOUBLE && is_rounded(load, i));
    return csv_notes_finish(notes, err);
}

static int describe(const struct load *load, struct arena *arena, struct table_contents *out,
                    struct error *err)
{
    const struct load_tail *tail = &load->tail;
    const struct tail_run *last = &tail->runs[tail->run_count - 1];
    struct csv_notes *notes = arena_copy(arena, &load->head.notes, sizeof *notes);
    struct segment **segments =
        ARENA_NEW(arena, struct segment *, load->body.part_count + tail->run_count);
    if (!notes || !segments)
        return error_memory(err);

    size_t count = 0;
    for (size_t i = 0; i < load->body.part_count; i++)
        segments[count++] = load->body.parts[i]->segment;
    for (size_t i = 0; i < tail->run_count; i++)
        if (tail->runs[i].segment)
            segments[count++] = tail->runs[i].segment;
    notes->arena = arena;
    TRY(write_notes(load, last, notes, err));
    *out = (struct table_contents){ .name = load->name,
                                    .schema = last->schema,
                                    .declared = load->head.declared,
                                    .note_count = notes->count,
                                    .notes = notes->sentences,
                                    .segment_count = count,
                                    .segments = segments };
    return 0;
}

static int change(struct load *load, struct transaction *transaction,
                  const struct table_contents *contents, bool publishes, struct error *err)
{
    if (!schema_equal(declaration(transaction_snapshot(transaction), load->name), &load->declared))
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
static int record(struct load *load, struct arena *scratch, struct table_view *out,
                  struct error *err)
{
    struct table_contents contents;
    struct transaction *transaction;

    TRY(describe(load, scratch, &contents, err));
    TRY(job_check(load->job, err));
    TRY(transaction_begin(load->store, &transaction, err));
    int rc = change(load, transaction, &contents, out != NULL, err);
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

    TRY(seal(load, out != NULL, unfinished, err));
    arena_init(&scratch, load->runtime.budget);
    int rc = record(load, &scratch, out, err);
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
    body_fini(load);
    tail_drop_runs(&load->tail, 0);
    buffer_fini(&load->tail.bytes);
    workspaces_free(load);
    arena_fini(&load->head_arena);
    arena_fini(&load->arena);
    memory_free(load);
}
