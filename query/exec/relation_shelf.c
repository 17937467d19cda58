#include "query/exec/relation_shelf.h"

#include "query/exec/join_kernels.h"
#include "store/vector/mask_kernels.h"

struct relation_shelf *shelf_create(size_t column_count, struct budget *budget)
{
    struct relation_shelf *shelf =
        memory_zalloc(budget, sizeof *shelf + column_count * sizeof *shelf->columns);
    if (!shelf)
        return NULL;

    arena_init(&shelf->piece_arena, budget);
    arena_init(&shelf->text_arena, budget);
    buffer_init(&shelf->pieces, budget);
    shelf->column_count = column_count;
    for (size_t i = 0; i < column_count; i++) {
        shelf->columns[i].min = INT128_MAX;
        shelf->columns[i].max = INT128_MIN;
        buffer_init(&shelf->columns[i].entries, budget);
    }
    return shelf;
}

void shelf_clear(struct relation_shelf *shelf)
{
    for (size_t i = 0; i < shelf->column_count; i++) {
        buffer_fini(&shelf->columns[i].entries);
        entry_cache_fini(&shelf->columns[i].entry_numbers);
    }
    shelf->column_count = 0;
    buffer_fini(&shelf->pieces);
    arena_fini(&shelf->piece_arena);
}

void shelf_destroy(struct relation_shelf *shelf)
{
    if (!shelf)
        return;

    shelf_clear(shelf);
    arena_fini(&shelf->text_arena);
    memory_free(shelf);
}

/* Turns text into codes. An entry of a dictionary is copied once, however many rows use it. */
static int keep_text(struct relation_shelf *shelf, struct shelf_column *column,
                     struct vector *vector, size_t count, struct error *err)
{
    const struct vector text = *vector;
    uint32_t *known = entry_cache_get(&column->entry_numbers, &text, shelf->text_arena.budget);
    uint32_t *codes = vector_create(vector, LANE_I32, count, &shelf->piece_arena);
    if (!codes || !buffer_reserve(&column->entries, count * sizeof(struct text)))
        return error_memory(err);

    struct text *entries = (struct text *)column->entries.data;
    size_t entry_count = column->entries.size / sizeof *entries;
    uint32_t own = 0; /* like those known, 1 + the code */
    for (size_t row = 0; row < count; row++) {
        uint32_t *number = known ? &known[((const int32_t *)text.data)[row]] : &own;
        if (text.form != FORM_CONSTANT)
            own = 0;
        if (!*number && !vector_is_null(&text, row)) {
            struct text entry = vector_text(&text, row);
            char *copy = arena_bytes(&shelf->text_arena, entry.size);
            if (!copy)
                return error_memory(err);
            entries[entry_count] =
                (struct text){ memcpy(copy, entry.data, entry.size), entry.size };
            *number = ++entry_count;
        }
        codes[row] = *number - (*number > 0);
    }
    column->entries.size = entry_count * sizeof *entries;
    vector->nulls = text.nulls;
    return 0;
}

/* Gives the NULL rows the value of another, so that the bounds need not tell them apart. */
static void measure(struct shelf_column *column, const struct vector *vector, const uint64_t *nulls,
                    size_t count, enum isa isa)
{
    uint64_t valid[MASK_WORDS];
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];

    if (nulls) {
        mask_fill(valid, count);
        mask_and_not(valid, nulls);
        if (!mask_any(valid))
            return;
        int128 filler = lane_load(vector->lane, vector->data, mask_next(valid, 0));
        for (size_t i = mask_rows(isa, nulls, 0, rows); i-- > 0;)
            lane_store(vector->lane, (void *)vector->data, rows[i], filler);
    }
    join_kernels_for(isa)->widen_bounds(vector->lane, vector->data, count, &column->min,
                                        &column->max);
}

/* Leaves the vector a mask of its own with only its `count` rows in it, or none. */
static int keep_nulls(struct vector *vector, size_t count, struct arena *arena, struct error *err)
{
    uint64_t nulls[MASK_WORDS];

    if (!vector->nulls)
        return 0;
    mask_fill(nulls, count);
    mask_and(nulls, vector->nulls);
    vector->nulls = NULL;
    if (mask_any(nulls) && !(vector->nulls = arena_copy(arena, nulls, sizeof nulls)))
        return error_memory(err);
    return 0;
}

/* Copies the listed rows, or the first `count` if `rows` is NULL. */
static int keep_vector(struct relation_shelf *shelf, struct shelf_column *column,
                       struct vector *vector, const uint32_t *rows, size_t count,
                       struct worker *worker)
{
    enum isa isa = worker->execution->runtime.isa;
    struct arena *arena = &shelf->piece_arena;
    struct error *err = &worker->err;

    column->lane = vector->lane;
    if (rows)
        TRY(vector_take(vector, rows, count, isa,
                        column->lane == LANE_TEXT ? &worker->sink_scratch : arena, err));
    if (column->lane == LANE_TEXT)
        TRY(keep_text(shelf, column, vector, count, err));
    else if (vector->form == FORM_CONSTANT)
        TRY(vector_flatten(vector, vector->lane, count, isa, arena, err));
    else if (!rows &&
             !(vector->data = arena_copy(arena, vector->data, count * lane_size(vector->lane))))
        return error_memory(err);

    TRY(keep_nulls(vector, count, arena, err));
    column->has_null |= vector->nulls != NULL;
    if (lane_is_integer(column->lane))
        measure(column, vector, vector->nulls, count, isa);
    return 0;
}

int shelf_add(struct relation_shelf *shelf, struct worker *worker, const struct batch *batch)
{
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    enum isa isa = worker->execution->runtime.isa;
    size_t count = batch->live ? mask_count(isa, batch->live) : batch->row_count;
    struct vector *columns =
        arena_copy(&shelf->piece_arena, batch->columns, shelf->column_count * sizeof *columns);
    if (!columns)
        return error_memory(&worker->err);

    if (count < batch->row_count)
        mask_rows(isa, batch->live, 0, rows);
    for (size_t i = 0; i < shelf->column_count; i++)
        TRY(keep_vector(shelf, &shelf->columns[i], &columns[i],
                        count < batch->row_count ? rows : NULL, count, worker));
    struct shelf_piece piece = { worker->place, shelf, columns, count };
    buffer_append(&shelf->pieces, &piece, sizeof piece);
    return buffer_check(&shelf->pieces, &worker->err);
}
