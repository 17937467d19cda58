/* record.h: changes to a state as bytes. A commit in the log is the changes that it made, and the
 * manifest is those that lead from nothing to a state. docs/format.md has the fields.
 */
#pragma once

#include "store/table/segment_file.h"
#include "store/table/state.h"

/* These numbers are stored on disk. */
enum record { RECORD_COUNTERS = 1, RECORD_TABLE, RECORD_REMOVAL };

/* How a table's record gives its next segments. */
enum entry {
    ENTRY_END,
    ENTRY_KEPT,   /* a run of the previous version's */
    ENTRY_EDITED, /* one of those, with other deletes or totals */
    ENTRY_FILE,
    ENTRY_INLINE,
};

/* A failure is left in `out`. */
void record_put_counters(struct buffer *out, const struct file_set *set, uint64_t version);
void record_put_change(struct buffer *out, const struct change *change);

/* Segment files by ascending number. */
struct file_list {
    size_t count;
    struct segment_file **files;
};

/* Says whether the list has this file, and where it is or would go. */
bool file_list_locate(const struct file_list *list, uint64_t number, size_t *index);

/* Builds a state from records, and raises set->next_number. Reads no segment file. */
struct replay {
    struct file_set *set;
    struct state *state;
    struct file_list files; /* holds a reference to each that a record has named */
    struct arena arena, scratch;
};

/* The replay is to be finished even if this fails. */
int replay_init(struct replay *replay, struct file_set *set, struct error *err) MUST_CHECK;
void replay_fini(struct replay *replay);

/* Malformed records are EIO, which names `file`. */
int replay_apply(struct replay *replay, struct cursor records, const char *file, struct error *err)
    MUST_CHECK;
