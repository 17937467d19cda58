#include "store/format/sparse_chunk.h"

int sparse_chunk_spread(const struct cell_chunk *chunk, size_t row_count, struct arena *arena,
                        struct vector *out, struct error *err)
{
    const struct vector *given = &chunk->values;
    size_t size = lane_size(given->lane);

    *out = *given;
    if (!chunk->sparse.is_set)
        return 0;
    char *values = vector_create(out, given->lane, row_count, arena);
    uint64_t *nulls = values ? vector_create_nulls(out, row_count, arena) : NULL;
    if (!nulls)
        return error_memory(err);

    memset(nulls, 0xff, row_count / 64 * sizeof *nulls);
    for (size_t row = row_count / 64 * 64; row < row_count; row++)
        mask_set(nulls, row);
    for (size_t i = 0; i < chunk->sparse.count; i++) {
        size_t row = chunk->sparse.rows[i];
        if (vector_is_null(given, i))
            continue;
        mask_clear(nulls, row);
        memcpy(values + row * size, (const char *)given->data + i * size, size);
    }
    *out = cell_vector(given->lane, values, nulls, row_count);
    return 0;
}

int sparse_chunk_gather(struct cell_chunk *chunk, size_t row_count, struct arena *arena,
                        struct error *err)
{
    char *values = (char *)chunk->values.data;
    size_t size = lane_size(chunk->values.lane), count = 0;
    uint32_t *rows = arena_alloc(arena, row_count * sizeof *rows);
    if (!rows)
        return error_memory(err);

    for (size_t row = 0; row < row_count; row++) {
        if (vector_is_null(&chunk->values, row))
            continue;
        memmove(values + count * size, values + row * size, size);
        rows[count++] = row;
    }
    chunk->values.nulls = NULL;
    chunk->sparse = (struct sparse_rows){ true, count, rows };
    return 0;
}
