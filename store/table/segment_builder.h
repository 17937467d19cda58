/* segment_builder.h: a segment from batches of any size and form. */
#pragma once

#include "store/table/segment.h"
#include "store/vector/rows.h"

struct segment_builder {
    struct store *store;
    const struct schema *schema;
    const struct runtime *runtime;
    struct segment_writer *writer; /* NULL until a group is full */
    bool is_inline;
    uint64_t expected_rows;
    size_t group_count, row_count, max_rows;
    size_t text_bytes;
    struct arena arena;
    struct vector *columns; /* NULL between groups */
};

/* Borrows all three. At most `row_count` rows will come; UINT64_MAX if that is not known. */
void segment_builder_init(struct segment_builder *builder, struct store *store,
                          const struct schema *schema, uint64_t row_count,
                          const struct runtime *runtime);
void segment_builder_fini(struct segment_builder *builder);

/* Copies the live rows. A rows_visitor. */
int segment_builder_add(void *builder, const struct batch *batch, struct error *err) MUST_CHECK;

/* Gives NULL if no row came. A few rows make an inline segment, which costs no I/O. */
int segment_builder_finish(struct segment_builder *builder, struct segment **out, struct error *err)
    MUST_CHECK;
