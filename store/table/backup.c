/* backup.c: verifying a store, and copying one. */
#include "store/index/column_index.h"
#include "store/table/manifest.h"
#include "store/table/store_state.h"
#include "store/table/table_state.h"

enum { COPY_BYTES = 1 << 20 };

static int check_extent(struct segment_file *file, const struct extent *extent, struct error *err)
{
    void *data = memory_alloc(file->set->budget, extent->size_bytes);
    int rc = data ? segment_file_read(file, extent, data, err) : error_memory(err);
    memory_free(data);
    return rc;
}

static int check_groups(const struct footer *footer, struct job *job, struct error *err)
{
    for (size_t g = 0; g < footer->group_count; g++) {
        TRY(job_check(job, err));
        for (size_t column = 0; column < footer->schema.column_count; column++) {
            const struct chunk_pages *pages = footer->groups[g].chunks[column].pages;
            TRY(check_extent(pages->file, &pages->codebook.extent, err));
            for (size_t i = 0; i < pages->page_count; i++)
                TRY(check_extent(pages->file, &pages->pages[i].extent, err));
        }
        job->rows_done += footer->groups[g].row_count;
    }
    return 0;
}

static int check_segment(const struct segment *segment, struct job *job, struct error *err)
{
    struct footer *footer;
    TRY(segment_read_footer(segment, &footer, err));
    int rc = check_groups(footer, job, err);
    footer_destroy(footer);
    for (const struct column_index *index = segment->indexes; !rc && index; index = index->next)
        if ((rc = check_segment(index->segment, job, err)) == -EIO)
            error_hint(err, "only an index is damaged: drop it and create it again");
    return rc;
}

/* Reports the first damage in each segment. Nothing is taken from the cache. */
static int check_table(struct table *table, struct job *job, damage_visitor *visit, void *context,
                       struct error *err)
{
    bool is_sound = true;
    for (size_t i = 0; i <= table->contents.segment_count; i++) {
        const struct row_group *groups;
        size_t group_count;
        int rc = 0;

        if (i == table->contents.segment_count)
            rc = is_sound ? table_row_groups(table, &groups, &group_count, err) : 0;
        else
            rc = check_segment(table->contents.segments[i], job, err);
        is_sound &= !rc;
        if (rc == -EIO || rc == -ENOTSUP) {
            struct error damage = *err;
            rc = visit(context, table->contents.name, &damage, err);
        }
        TRY(rc);
    }
    return 0;
}

static int report_worn(const char *file, damage_visitor *visit, void *context, struct error *err)
{
    struct error damage;
    wire_damaged(&damage, file, "a second copy was used, and nothing is lost");
    return visit(context, NULL, &damage, err);
}

int store_check(struct store *store, struct job *job, damage_visitor *visit, void *context,
                struct error *err)
{
    if (store->manifest_is_worn)
        TRY(report_worn(MANIFEST_NAME, visit, context, err));
    if (store->log_is_worn)
        TRY(report_worn(LOG_NAME, visit, context, err));

    struct snapshot *snapshot = store_snapshot(store);
    int rc = 0;
    for (size_t i = 0; !rc && i < snapshot->table_count; i++)
        rc = check_table(snapshot->tables[i], job, visit, context, err);
    for (size_t i = 0; !rc && i < snapshot->trash_count; i++)
        rc = check_table(snapshot->trash[i], job, visit, context, err);
    snapshot_unref(snapshot);
    return rc;
}

struct backup {
    struct vfs *from, *to;
    struct job *job;
    struct arena arena;
    char *bytes;
};

static int copy_bytes(struct backup *backup, struct vfs_file *in, struct vfs_file *out,
                      struct error *err)
{
    struct stat st;
    TRY(backup->from->ops->stat(backup->from, in, &st, err));
    for (uint64_t at = 0; at < (uint64_t)st.st_size; at += COPY_BYTES) {
        size_t size = MIN(st.st_size - at, COPY_BYTES);
        TRY(job_check(backup->job, err));
        TRY(backup->from->ops->read(backup->from, in, backup->bytes, size, at, err));
        TRY(backup->to->ops->write(backup->to, out, backup->bytes, size, at, err));
    }
    return backup->to->ops->sync(backup->to, out, err);
}

/* A missing file is left for the check of the copy to report. */
static int copy_file(struct backup *backup, const char *name, struct error *err)
{
    struct vfs_file *in, *out;
    int rc = backup->from->ops->open(backup->from, name, VFS_READ, &in, err);
    if (rc)
        return rc == -ENOENT ? 0 : rc;
    if (!(rc = backup->to->ops->open(backup->to, name, VFS_CREATE, &out, err))) {
        rc = copy_bytes(backup, in, out, err);
        backup->to->ops->close(backup->to, out);
    }
    backup->from->ops->close(backup->from, in);
    return rc;
}

static int refuse_file(void *context, const char *name, struct error *err)
{
    (void)context;
    return error_set(err, -EEXIST, "the backup's directory already has a file, \"%s\"", name);
}

/* The manifest comes last, so a copy that was cut short does not open. */
static int copy_state(struct backup *backup, const struct file_set *set, const struct state *state,
                      struct error *err)
{
    struct file_list list;
    bool in_doubt;

    TRY(backup->to->ops->list(backup->to, refuse_file, NULL, err));
    TRY(manifest_list_files(state, &backup->arena, &list, err));
    if (!(backup->bytes = arena_bytes(&backup->arena, COPY_BYTES)))
        return error_memory(err);
    for (size_t i = 0; i < list.count; i++)
        TRY(copy_file(backup, list.files[i]->name, err));
    TRY(backup->to->ops->sync_directory(backup->to, err));
    return manifest_write(backup->to, set, state, &(struct log_mark){ 0 }, &in_doubt, err);
}

int store_backup(struct store *store, struct vfs *to, struct job *job, struct error *err)
{
    struct backup backup = { store->files.vfs, to, job };
    struct snapshot *snapshot = store_snapshot(store);
    const struct state *state = CONTAINER_OF(snapshot, struct state, snapshot);
    struct state shown = { .snapshot = *snapshot,
                           .shelves = { state->shelves[SHELF_TABLES],
                                        state->shelves[SHELF_TRASH] } };

    arena_init(&backup.arena, store->files.budget);
    int rc = copy_state(&backup, &store->files, &shown, err);
    arena_fini(&backup.arena);
    snapshot_unref(snapshot);
    return rc;
}
