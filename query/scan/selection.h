/* selection.h: the rows of a table that a scan is to visit, found before it starts. */
#pragma once

#include "store/table/row_group.h"

/* How much of the scan's predicate the selected rows are known to pass. */
enum known { KNOWN_NOTHING, KNOWN_LOOKUP, KNOWN_ALL };

struct row_marks {
    uint64_t blocks[CHUNK_MAX_BLOCKS / 64]; /* bit i: masks[i] is valid */
    uint64_t masks[CHUNK_MAX_BLOCKS][MASK_WORDS];
};

/* The first block from `block` on that has a mask, or CHUNK_MAX_BLOCKS. */
static inline size_t marks_next(const struct row_marks *marks, size_t block)
{
    return mask_next_below(marks->blocks, block, CHUNK_MAX_BLOCKS);
}

/* Zeroed, it is the whole row group. Deleted rows may be marked. */
struct group_selection {
    struct row_marks *marks;
    bool is_partial; /* only the marked rows, if any */
    enum known known;
};

struct selection {
    struct budget *budget;
    size_t group_count;
    struct group_selection *groups;
};

static inline bool group_selection_is_empty(const struct group_selection *group)
{
    return group->is_partial && (!group->marks || marks_next(group->marks, 0) == CHUNK_MAX_BLOCKS);
}

/* Selects every row. It is to be finished even if this fails. */
int selection_init(struct selection *selection, size_t group_count, struct budget *budget,
                   struct error *err) MUST_CHECK;
/* Accepts a zeroed selection. */
void selection_fini(struct selection *selection);

/* Leaves some row groups with no row, ready to be marked. */
void selection_clear(struct selection *selection, size_t first_group, size_t group_count,
                     enum known known);

/* Marks rows of cleared groups, numbered as row ids are but from `first_group`. Threads may mark
 * different groups at once. */
int selection_mark(struct selection *selection, size_t first_group, const uint32_t *rows,
                   size_t count, struct error *err) MUST_CHECK;

/* Keeps the rows that are in both or, with `unites`, in either. Takes marks from `other`. */
void selection_combine(struct selection *selection, struct selection *other, bool unites);
