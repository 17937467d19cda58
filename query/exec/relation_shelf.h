/* relation_shelf.h: the batches that one worker has brought to a relation. */
#pragma once

#include "query/exec/pipeline.h"
#include "store/vector/entry_cache.h"

/* A batch with no mask. Its vectors are flat, but text is LANE_I32 codes of the shelf's entries. */
struct shelf_piece {
    struct batch_place place;
    const struct relation_shelf *shelf;
    const struct vector *columns;
    size_t row_count;
    size_t first_row; /* in the finished relation */
};

struct shelf_column {
    enum lane lane; /* any one of its kind */
    bool has_null;
    int128 min, max;       /* of its integers; min > max if it has none */
    struct buffer entries; /* of its text */
    struct entry_cache entry_numbers;
    const uint32_t *final_codes; /* of each entry, in the finished relation; or NULL, and */
    uint32_t first_code;         /* they are consecutive from this */
};

struct relation_shelf {
    struct arena piece_arena, text_arena;
    struct buffer pieces;
    size_t column_count;
    struct shelf_column columns[];
};

/* NULL when memory is exhausted. */
struct relation_shelf *shelf_create(size_t column_count, struct budget *budget);
int shelf_add(struct relation_shelf *shelf, struct worker *worker, const struct batch *batch)
    MUST_CHECK;
/* Frees all but the bytes of its text. */
void shelf_clear(struct relation_shelf *shelf);
void shelf_destroy(struct relation_shelf *shelf);
