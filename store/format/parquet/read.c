#include "store/format/parquet/read.h"

#include "store/format/parquet/nested.h"

struct field_reader {
    const struct field *field;
    struct type type;
    uint64_t rows_left;
    struct nested_reader *nested; /* NULL for a plain column */
    struct leaf_reader leaves[];
};

struct survey {
    struct parquet_file *file;
    const struct runtime *runtime;
    struct job *job;
    atomic_bool *misfits; /* for each leaf */
    atomic_bool failed;
    struct error *err; /* belongs to whoever sets `failed` */
};

static int read_through(const struct survey *survey, struct leaf_reader *reader,
                        struct arena *arena, struct error *err)
{
    uint32_t definitions[BATCH_ROWS], repetitions[BATCH_ROWS];
    int128 values[BATCH_ROWS];
    struct leaf_run run = { 0, 0, definitions, repetitions, values };

    do {
        run.count = BATCH_ROWS;
        arena_reset(arena);
        TRY(job_check(survey->job, err));
        TRY(leaf_reader_get(reader, &run, arena, err));
    } while (run.count);
    return 0;
}

static void survey_chunk(void *context, unsigned worker, size_t chunk)
{
    struct survey *survey = context;
    struct parquet_file *file = survey->file;
    size_t group = chunk / file->leaf_count, leaf = chunk % file->leaf_count;
    struct leaf_reader reader;
    struct arena arena;
    struct error err;

    (void)worker;
    if (!file->leaves[leaf].fallback || survey->misfits[leaf] || survey->failed)
        return;
    arena_init(&arena, survey->runtime->budget);
    leaf_reader_init(&reader, file, leaf, group, group + 1, survey->runtime->isa, arena.budget);
    int rc = read_through(survey, &reader, &arena, &err);
    leaf_reader_fini(&reader);
    arena_fini(&arena);
    if (rc == -ERANGE)
        survey->misfits[leaf] = true;
    else if (rc && !atomic_exchange(&survey->failed, true))
        *survey->err = err;
}

int parquet_settle(struct parquet_file *file, const struct runtime *runtime, struct job *job,
                   struct error *err)
{
    struct survey survey = { file, runtime, job, .err = err };

    if (!(survey.misfits =
              memory_zalloc(runtime->budget, file->leaf_count * sizeof *survey.misfits)))
        return error_memory(err);
    runtime_spread(runtime, file->group_count * file->leaf_count, survey_chunk, &survey);
    for (size_t i = 0; i < file->leaf_count; i++) {
        if (survey.misfits[i]) {
            file->leaves[i].type = TYPE_OF(file->leaves[i].fallback);
            file->leaves[i].fallback = 0;
        }
    }
    memory_free(survey.misfits);
    return survey.failed ? error_code(err->code) : 0;
}

struct type parquet_field_type(const struct parquet_file *file, const struct field *field)
{
    return field_is_nested(field) ? TYPE_OF(TYPE_TEXT) : file->leaves[field->first_leaf].type;
}

int field_reader_create(struct parquet_file *file, const struct field *field, size_t first_group,
                        size_t end_group, const struct runtime *runtime, struct field_reader **out,
                        struct error *err)
{
    struct budget *budget = runtime->budget;
    struct field_reader *reader =
        memory_alloc(budget, sizeof *reader + field->leaf_count * sizeof *reader->leaves);
    if (!reader)
        return error_memory(err);

    *reader = (struct field_reader){ field, parquet_field_type(file, field) };
    for (size_t group = first_group; group < end_group; group++)
        reader->rows_left += file->groups[group].row_count;
    for (size_t i = 0; i < field->leaf_count; i++)
        leaf_reader_init(&reader->leaves[i], file, field->first_leaf + i, first_group, end_group,
                         runtime->isa, budget);
    int rc = field_is_nested(field)
                 ? nested_reader_create(field, reader->leaves, budget, &reader->nested, err)
                 : 0;
    if (rc)
        field_reader_destroy(reader);
    else
        *out = reader;
    return rc;
}

void field_reader_destroy(struct field_reader *reader)
{
    if (!reader)
        return;
    nested_reader_destroy(reader->nested);
    for (size_t i = 0; i < reader->field->leaf_count; i++)
        leaf_reader_fini(&reader->leaves[i]);
    memory_free(reader);
}

static uint64_t *need_nulls(struct vector *vector, size_t row_count, struct arena *arena)
{
    return vector->nulls ? (uint64_t *)vector->nulls
                         : vector_create_nulls(vector, row_count, arena);
}

/* Moves the values apart, from the last, to their rows. NULL rows get a copy of a neighbour. */
static ALWAYS_INLINE void spread_values(const struct leaf_run *run, size_t size, uint64_t *nulls,
                                        size_t first_row)
{
    char *values = run->values;

    for (size_t i = run->count, next = run->value_count; i--;) {
        size_t row = first_row + i;
        next -= run->definitions[i];
        nulls[row / 64] |= (uint64_t)!run->definitions[i] << row % 64;
        memmove(values + i * size, values + next * size, size);
    }
}

static int read_plain(struct field_reader *reader, size_t row_count, struct arena *arena,
                      struct vector *out, struct error *err)
{
    uint32_t definitions[BATCH_ROWS];
    size_t size = lane_size(out->lane);

    for (size_t row = 0; row < row_count;) {
        struct leaf_run run = { MIN(row_count - row, BATCH_ROWS), .definitions = definitions,
                                .values = (char *)out->data + row * size };
        TRY(leaf_reader_get(reader->leaves, &run, arena, err));
        assert(run.count); /* the footer gave each chunk as many values as rows */
        if (run.value_count < run.count) {
            uint64_t *nulls = need_nulls(out, row_count, arena);
            if (!nulls)
                return error_memory(err);
            if (size == sizeof(int32_t))
                spread_values(&run, sizeof(int32_t), nulls, row);
            else if (size == sizeof(int64_t))
                spread_values(&run, sizeof(int64_t), nulls, row);
            else
                spread_values(&run, sizeof(int128), nulls, row);
        }
        row += run.count;
    }
    return 0;
}

static int read_nested(struct field_reader *reader, size_t row_count, struct arena *arena,
                       struct vector *out, struct error *err)
{
    struct text *texts = (struct text *)out->data;

    for (size_t row = 0; row < row_count; row++) {
        TRY(nested_reader_next(reader->nested, &texts[row], err));
        if (texts[row].size
                ? !(texts[row].data = arena_copy(arena, texts[row].data, texts[row].size))
                : !need_nulls(out, row_count, arena))
            return error_memory(err);
        if (!texts[row].size)
            mask_set((uint64_t *)out->nulls, row);
    }
    return reader->rows_left ? 0 : nested_reader_finish(reader->nested, err);
}

int field_reader_get(struct field_reader *reader, size_t row_count, struct arena *arena,
                     struct vector *out, struct error *err)
{
    assert(row_count <= reader->rows_left);
    reader->rows_left -= row_count;
    if (!vector_create(out, type_lane(reader->type), row_count, arena))
        return error_memory(err);
    return (reader->nested ? read_nested : read_plain)(reader, row_count, arena, out, err);
}
