/* manifest.h: a whole state in one file, which holds it twice so that damage can be survived. */
#pragma once

#include "store/table/commit_log.h"

#define MANIFEST_NAME "manifest"
#define MANIFEST_DRAFT_NAME "manifest.new"

/* Lists in `arena`, and borrows from the state, the segment files that it uses. */
int manifest_list_files(const struct state *state, struct arena *arena, struct file_list *out,
                        struct error *err) MUST_CHECK;

/* ENOENT if there is no manifest. Sets `*is_worn` if one of its copies is damaged. */
int manifest_read(struct replay *replay, struct log_mark *mark, bool *is_worn, struct error *err)
    MUST_CHECK;

/* Replaces the manifest in `vfs`, atomically and durably. After a failure the old one stands,
 * unless `*in_doubt` is set: then the next opening may find either. */
int manifest_write(struct vfs *vfs, const struct file_set *set, const struct state *state,
                   const struct log_mark *mark, bool *in_doubt, struct error *err) MUST_CHECK;
