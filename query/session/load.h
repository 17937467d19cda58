/* load.h: the embedded engine's way into a table, for files. */
#pragma once

#include "query/engine.h"
#include "store/index/column_index.h"
#include "store/table/store.h"

/* The table option that lists the ids of the columns that were given a type, each between spaces.
 */
#define LOAD_TYPED_KEY "typed"

/* Borrows `store`, `vfs` (for temporary files) and `job`, and copies the rest. These are the
 * load functions of engine.h, which describes them. */
int load_create(struct store *store, struct vfs *vfs, const struct runtime *runtime,
                const struct load_request *request, struct job *job, struct load **out,
                struct error *err) MUST_CHECK;
int load_write(struct load *load, const void *data, size_t size, struct error *err) MUST_CHECK;
int load_checkpoint(struct load *load, bool *unfinished, struct error *err) MUST_CHECK;
int load_commit(struct load *load, struct table_view *out, struct error *err) MUST_CHECK;
struct load_report load_report(struct load *load);
void load_destroy(struct load *load);

/* From now on a checkpoint of a replace is published, not staged. For a store that nobody sees. */
void load_publish_checkpoints(struct load *load);

/* A view of `table` that holds its own reference. */
static inline struct index_view index_view_of(const struct table_view *view, size_t number)
{
    const struct table_contents *contents = &CONTAINER_OF(view->rows, struct table, rows)->contents;
    const struct table_index *index = &contents->indexes[number];

    return (struct index_view){ index->name,
                                index->kind == INDEX_PRIMARY_KEY,
                                index->kind != INDEX_PLAIN,
                                index->column_count,
                                index->column_ids,
                                table_index_bytes(contents, index) };
}

static inline struct table_view table_view_of(struct table *table)
{
    return (struct table_view){ .rows = rows_ref(&table->rows),
                                .id = table->id,
                                .version = table->version,
                                .origin = table->origin,
                                .modified = table->modified,
                                .note_count = table->contents.note_count,
                                .notes = table->contents.notes,
                                .index_count = table->contents.index_count,
                                .index = index_view_of };
}
