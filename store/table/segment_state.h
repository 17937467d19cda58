/* segment_state.h: a segment as the rest of store/table sees it.
 *
 * What was sealed is a body. A segment is a body as one table has it: less the rows that have been
 * deleted, and measured in that table's columns, which need not be the body's.
 */
#pragma once

#include "store/table/footer.h"
#include "store/table/segment.h"

struct segment_body {
    atomic_size_t references;
    struct segment_file *file;
    struct extent footer_extent;
    struct footer *_Atomic footer; /* NULL until it is first needed */
};

/* The deleted rows of one row group, shared by the segments in which they are the same. */
struct deletes {
    atomic_size_t references;
    uint32_t row_count, block_count;
    uint64_t *csv_bytes; /* of the deleted rows of each block */
    uint64_t mask[];     /* MASK_WORDS for each block */
};

struct segment {
    atomic_size_t references;
    struct segment_body *body;
    struct row_totals totals;     /* leaves out deleted rows, and blocks that have no others */
    struct column_index *indexes; /* of the columns that have one */
    size_t deletes_count;         /* the groups from this one on have none */
    struct deletes *deletes[];    /* of each group, or NULL */
};

/* These three return NULL when memory is exhausted, and do no I/O. */

/* Takes its own reference to `file`. */
struct segment *segment_create(struct segment_file *file, const struct extent *footer_extent,
                               const struct row_totals *totals) MUST_CHECK;
/* A twin for the caller to change before sharing it, with room for `group_count` deletes. */
struct segment *segment_copy(const struct segment *segment, size_t group_count) MUST_CHECK;
/* Gives such a twin a copy of one group's deletes that it shares with nobody. */
struct deletes *segment_own_deletes(struct segment *segment, size_t group, size_t block_count)
    MUST_CHECK;

static inline const struct deletes *segment_deletes(const struct segment *segment, size_t group)
{
    return group < segment->deletes_count ? segment->deletes[group] : NULL;
}

uint64_t segment_deleted_count(const struct segment *segment);

static inline bool segment_is_inline(const struct segment *segment)
{
    return segment_file_is_inline(segment->body->file);
}

/* The footer, which is read on the first call and borrowed from the segment. Thread-safe. */
int segment_footer(const struct segment *segment, const struct footer **out, struct error *err)
    MUST_CHECK;
/* Reads it from the disk again; the caller destroys it. */
int segment_read_footer(const struct segment *segment, struct footer **out, struct error *err)
    MUST_CHECK;

/* A writer whose segment stays in memory, and is made durable by the commit that holds it. One
 * thread uses it, and seals it once. */
int segment_writer_create_inline(struct file_set *set, size_t column_count,
                                 struct segment_writer **out, struct error *err) MUST_CHECK;

/* The segments of a table in the making. It holds a reference to each, until it is cut to 0. */
struct segment_list {
    struct arena *arena;
    size_t count;
    struct segment **segments;
};

/* Takes over the reference, even when it fails. Leaves out NULL, and a segment with no rows. */
int segment_list_add(struct segment_list *list, struct segment *segment, struct error *err)
    MUST_CHECK;
int segment_list_share(struct segment_list *list, struct segment *const *segments, size_t count,
                       struct error *err) MUST_CHECK;
void segment_list_cut(struct segment_list *list, size_t count);
