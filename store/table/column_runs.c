#include "store/table/column_runs.h"

#include "store/codec/runs.h"
#include "store/table/column_reader.h"

enum { SAMPLE_ROWS = 256 };

static double share_changing(const struct vector *vector, size_t row_count)
{
    size_t changes = 1;
    int128 last = 0;

    for (size_t row = 0; row < row_count; row++) {
        if (vector_is_null(vector, row))
            continue;
        int128 value = vector_value(vector, row).integer;
        changes += value != last;
        last = value;
    }
    return MIN((double)changes / (double)row_count, 1);
}

int column_sample_runs(const struct row_group *group, size_t column, enum isa isa,
                       struct budget *budget, struct column_runs *out, struct error *err)
{
    struct column_reader reader;
    struct arena arena;
    struct vector values;

    arena_init(&arena, budget);
    column_reader_open(&reader, group, column, isa);
    int rc = column_decode(&reader, 0, &arena, &values, err);
    if (!rc)
        *out = (struct column_runs){ share_changing(&values, MIN(group->row_count, SAMPLE_ROWS)),
                                     (double)chunk_run_count(&reader.codec, 0) / BATCH_ROWS };
    column_reader_close(&reader);
    arena_fini(&arena);
    return rc;
}
