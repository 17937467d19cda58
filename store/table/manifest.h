/* manifest.h: a state as the one file that says what the database is. */
#pragma once

#include "store/table/segment_file.h"
#include "store/table/state.h"

#define MANIFEST_NAME "manifest"
#define MANIFEST_DRAFT_NAME "manifest.new"

/* The segment files that a manifest names, by ascending number. */
struct file_list {
    size_t count;
    struct segment_file **files;
};

/* Lists in `arena`, and borrows from the state, the files of its tables and stages. */
int manifest_list_files(const struct state *state, struct arena *arena, struct file_list *out,
                        struct error *err) MUST_CHECK;
/* NULL if the list has no such file. */
struct segment_file *manifest_find_file(const struct file_list *list, uint64_t number);

/* Also sets set->next_number. ENOENT if there is no manifest; reads no other file. */
int manifest_read(struct file_set *set, struct state **out, struct error *err) MUST_CHECK;

/* Replaces the manifest, atomically and durably. After a failure the old one stands, unless
 * `*in_doubt` is set: then the next opening may find either. */
int manifest_write(struct file_set *set, const struct state *state, bool *in_doubt,
                   struct error *err) MUST_CHECK;
