#include "tests/unit/load_support.h"

#include <stdlib.h>

#include "store/format/render.h"

#include "store/table/append.h"

static int skip_sync(struct vfs *vfs, struct vfs_file *file, struct error *err)
{
    (void)vfs, (void)file, (void)err;
    return 0;
}

static int skip_directory_sync(struct vfs *vfs, struct error *err)
{
    return skip_sync(vfs, NULL, err);
}

void loader_init(struct test_loader *loader)
{
    struct error err;

    *loader = (struct test_loader){ 0 };
    test_store_init(&loader->db);
    /* No power is lost here, and thousands of checkpoints would wait for the disk. */
    loader->ops = *loader->db.vfs->ops;
    loader->ops.sync = skip_sync;
    loader->ops.sync_directory = skip_directory_sync;
    loader->db.vfs->ops = &loader->ops;
    test_store_open(&loader->db);
    loader->runtime = (struct runtime){ &loader->db.budget, NULL, 3, isa_best() };
    ASSERT_OK(pool_create(&loader->runtime.pool, &err), &err);
    pool_set_threads(loader->runtime.pool, loader->runtime.threads);
}

void loader_fini(struct test_loader *loader)
{
    pool_destroy(loader->runtime.pool);
    test_store_fini(&loader->db);
}

void loader_request(struct test_loader *loader, const char *name, const char *const *options)
{
    ck_assert(input_kind_of(name ? name : "t.csv", &loader->request.kind));
    loader->request.options = options;
    for (loader->request.option_count = 0; options && *options; options++)
        loader->request.option_count++;
}

struct load *loader_open(struct test_loader *loader)
{
    struct budget *budget = &loader->db.budget;
    size_t limit = budget->limit_bytes;
    struct load *load;
    struct error err;

    loader->request.table = "t";
    /* A load sizes its pieces once, by the limit that it finds. */
    if (loader->small_pieces)
        budget->limit_bytes = 2 << 20;
    ASSERT_OK(load_create(loader->db.store, loader->db.vfs, &loader->runtime, &loader->request,
                          &loader->job, &load, &err),
              &err);
    budget->limit_bytes = limit;
    return load;
}

void loader_declare(struct test_loader *loader, const struct column *columns, size_t count)
{
    struct column *numbered = calloc(count, sizeof *numbered);
    struct table_contents contents = { "t", { count, numbered }, .declared = true };
    struct transaction *transaction;
    struct error err;

    for (size_t i = 0; i < count; i++) {
        numbered[i] = columns[i];
        numbered[i].id = i + 1;
    }
    ASSERT_OK(transaction_begin(loader->db.store, &transaction, &err), &err);
    ASSERT_OK(transaction_put(transaction, &contents, &err), &err);
    ASSERT_OK(transaction_commit(transaction, &err), &err);
    free(numbered);
}

struct buffer file_begin(void)
{
    static struct budget unlimited = { .limit_bytes = SIZE_MAX };
    struct buffer file;

    buffer_init(&file, &unlimited);
    return file;
}

struct text file_end(struct buffer *file)
{
    buffer_append(file, "", 1);
    ck_assert(!file->failed);
    return (struct text){ file->data, --file->size };
}

static char *take_string(struct buffer *buffer)
{
    char *string = strdup(file_end(buffer).data);

    buffer_fini(buffer);
    return string;
}

void outcome_fini(struct outcome *outcome)
{
    free(outcome->types);
    free(outcome->csv);
    free(outcome->notes);
    free(outcome->error);
}

/* Shows only the first difference: Check's messages must be short. */
static void assert_same_text(const char *actual, const char *expected)
{
    size_t at = 0;

    while (actual[at] && actual[at] == expected[at])
        at++;
    size_t from = at - MIN(at, 60);
    ck_assert_msg(actual[at] == expected[at], "at %zu, got\n%.200s\nbut expected\n%.200s", at,
                  actual + from, expected + from);
}

void assert_same_outcome(const struct outcome *actual, const struct outcome *expected)
{
    ck_assert_pstr_eq(actual->error, expected->error);
    if (actual->error)
        return;
    assert_same_text(actual->types, expected->types);
    assert_same_text(actual->csv, expected->csv);
    if (expected->notes)
        assert_same_text(actual->notes, expected->notes);
}

static struct outcome describe(struct test_loader *loader, struct table_view view)
{
    struct buffer types = file_begin(), notes = file_begin();
    struct rendering *rendering;
    struct text csv;
    uint64_t size;
    struct error err;

    for (size_t i = 0; i < view.rows->schema.column_count; i++)
        buffer_printf(&types, "%s%s", i ? "|" : "",
                      type_name(view.rows->schema.columns[i].type).text);
    for (size_t i = 0; i < view.note_count; i++)
        buffer_printf(&notes, "%s\n", view.notes[i]);
    ASSERT_OK(rendering_create(view.rows, format_find("csv"), WHOLE_FILE, &loader->runtime,
                               &rendering, &err),
              &err);
    ASSERT_OK(rendering_size(rendering, &(struct job){ 0 }, &size, &err), &err);
    ASSERT_OK(rendering_read(rendering, 0, size, &csv, &err), &err);
    struct outcome outcome = { take_string(&types), strndup(csv.data, csv.size),
                               take_string(&notes) };
    rendering_destroy(rendering);
    rows_unref(view.rows);
    return outcome;
}

struct outcome loader_describe(struct test_loader *loader)
{
    struct snapshot *snapshot = store_snapshot(loader->db.store);
    struct table *table = snapshot_find(snapshot, "t");
    struct outcome outcome = table ? describe(loader, table_view_of(table))
                                   : (struct outcome){ .error = strdup("no table") };

    snapshot_unref(snapshot);
    return outcome;
}

static int feed(struct load *load, struct text file, struct feeding feeding, struct error *err)
{
    for (size_t at = 0, size; at < file.size; at += size) {
        size = feeding.max_write ? 1 + test_random(&feeding.seed) % feeding.max_write : file.size;
        size = MIN(size, file.size - at);
        TRY(load_write(load, file.data + at, size, err));
        if (!feeding.checkpoint_odds || test_random(&feeding.seed) % feeding.checkpoint_odds)
            continue;
        bool unfinished;
        int rc = load_checkpoint(load, &unfinished, err);
        if (rc && !unfinished)
            return rc;
    }
    return 0;
}

struct outcome loader_run(struct test_loader *loader, struct text file, struct feeding feeding)
{
    struct load *load = loader_open(loader);
    struct table_view view;
    struct error err;

    int rc = feed(load, file, feeding, &err);
    if (!rc)
        rc = load_commit(load, &view, &err);
    load_destroy(load);
    return rc ? (struct outcome){ .error = strdup(err.message) } : describe(loader, view);
}

int loader_insert(struct test_loader *loader, const struct batch *batches, size_t count,
                  struct error *err)
{
    struct snapshot *snapshot = store_snapshot(loader->db.store);
    struct table *table = snapshot_find(snapshot, "t");
    struct append append = { table, table->contents.schema, .batch_count = count,
                             .batches = batches };

    int rc =
        store_append(loader->db.store, &append, &loader->runtime, &(struct job){ 0 }, NULL, err);
    snapshot_unref(snapshot);
    return rc;
}
