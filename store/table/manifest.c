#include "store/table/manifest.h"

#include <stdlib.h>

#include "store/index/column_index.h"
#include "store/table/table_state.h"

#define MANIFEST_MAGIC "colfsMAN"

enum { LOG_MAX_SECTORS = 1 << 18 };

static int compare_files(const void *a, const void *b)
{
    uint64_t x = (*(struct segment_file *const *)a)->number;
    uint64_t y = (*(struct segment_file *const *)b)->number;
    return (x > y) - (x < y);
}

static int list_segment_files(const struct segment *segment, struct arena *arena,
                              struct file_list *list, struct error *err)
{
    if (!segment_is_inline(segment) &&
        !ARENA_PUSH(arena, list->files, list->count, segment->body->file))
        return error_memory(err);
    for (const struct column_index *index = segment->indexes; index; index = index->next)
        TRY(list_segment_files(index->segment, arena, list, err));
    return 0;
}

static int list_table_files(const struct table *table, struct arena *arena, struct file_list *list,
                            struct error *err)
{
    for (size_t i = 0; i < table->contents.segment_count; i++)
        TRY(list_segment_files(table->contents.segments[i], arena, list, err));
    return 0;
}

int manifest_list_files(const struct state *state, struct arena *arena, struct file_list *out,
                        struct error *err)
{
    struct file_list all = { 0 };
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        for (size_t i = 0; i < state->shelves[shelf].count; i++)
            TRY(list_table_files(state->shelves[shelf].tables[i], arena, &all, err));
    if (all.count)
        qsort(all.files, all.count, sizeof *all.files, compare_files);

    *out = (struct file_list){ .files = all.files };
    for (size_t i = 0; i < all.count; i++)
        if (i == 0 || all.files[i] != out->files[out->count - 1])
            out->files[out->count++] = all.files[i];
    return 0;
}

static int check_copy(const char *data, size_t size, struct error *err)
{
    struct file_header header;
    uint64_t checksum;
    if (size < sizeof header + sizeof checksum)
        return wire_damaged(err, MANIFEST_NAME, "it is too short");
    memcpy(&header, data, sizeof header);
    TRY(wire_check_header(&header, MANIFEST_MAGIC, MANIFEST_NAME, err));

    memcpy(&checksum, data + size - sizeof checksum, sizeof checksum);
    if (checksum != wire_checksum(data, size - sizeof checksum))
        return wire_damaged(err, MANIFEST_NAME, "its checksum does not match");
    return 0;
}

static int read_file(struct replay *replay, struct vfs_file *file, struct log_mark *mark,
                     bool *is_worn, struct error *err)
{
    struct vfs *vfs = replay->set->vfs;
    struct stat st;
    TRY(vfs->ops->stat(vfs, file, &st, err));
    char *data = arena_bytes(&replay->arena, st.st_size);
    if (!data)
        return error_memory(err);
    TRY(vfs->ops->read(vfs, file, data, st.st_size, 0, err));

    size_t size = st.st_size / 2;
    struct error second_error;
    int first = check_copy(data, size, err), second = check_copy(data + size, size, &second_error);
    if (first == -ENOTSUP || (first && second))
        return first;
    *is_worn = first || second;
    data += first ? size : 0;

    struct cursor in = { data + sizeof(struct file_header), data + size - sizeof(uint64_t) };
    mark->sector_count = wire_get_up_to(&in, LOG_MAX_SECTORS);
    mark->salt = wire_get_fixed(&in);
    mark->start = wire_get(&in);
    return replay_apply(replay, in, MANIFEST_NAME, err);
}

int manifest_read(struct replay *replay, struct log_mark *mark, bool *is_worn, struct error *err)
{
    struct vfs *vfs = replay->set->vfs;
    struct vfs_file *file;
    TRY(vfs->ops->open(vfs, MANIFEST_NAME, VFS_READ, &file, err));
    int rc = read_file(replay, file, mark, is_worn, err);
    vfs->ops->close(vfs, file);
    return rc;
}

static int put_copy(struct buffer *out, const struct file_set *set, const struct state *state,
                    const struct log_mark *mark, struct error *err)
{
    struct file_header header = wire_header(MANIFEST_MAGIC);
    buffer_append(out, &header, sizeof header);
    wire_put(out, mark->sector_count);
    wire_put_fixed(out, mark->salt);
    wire_put(out, mark->start);
    record_put_counters(out, set, state->snapshot.version);
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
        for (size_t i = 0; i < state->shelves[shelf].count; i++) {
            struct table *table = state->shelves[shelf].tables[i];
            record_put_change(out, &(struct change){ shelf, table->contents.name, NULL, table });
        }
    }
    wire_put_fixed(out, wire_checksum(out->data, out->size));
    return buffer_check(out, err);
}

static int write_draft(struct vfs *vfs, const struct buffer *copy, struct error *err)
{
    struct vfs_file *file;
    TRY(vfs->ops->open(vfs, MANIFEST_DRAFT_NAME, VFS_CREATE, &file, err));
    int rc = vfs->ops->write(vfs, file, copy->data, copy->size, 0, err);
    if (!rc)
        rc = vfs->ops->write(vfs, file, copy->data, copy->size, copy->size, err);
    if (!rc)
        rc = vfs->ops->sync(vfs, file, err);
    vfs->ops->close(vfs, file);
    return rc;
}

int manifest_write(struct vfs *vfs, const struct file_set *set, const struct state *state,
                   const struct log_mark *mark, bool *in_doubt, struct error *err)
{
    struct buffer copy;
    buffer_init(&copy, set->budget);
    int rc = put_copy(&copy, set, state, mark, err);
    if (!rc)
        rc = write_draft(vfs, &copy, err);
    buffer_fini(&copy);

    /* Even a rename that reports a failure may have happened. */
    *in_doubt = !rc;
    if (!rc)
        rc = vfs->ops->rename(vfs, MANIFEST_DRAFT_NAME, MANIFEST_NAME, err);
    return rc ? rc : vfs->ops->sync_directory(vfs, err);
}
