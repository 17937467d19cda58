#include "store/table/rewrite.h"

#include "store/table/segment_builder.h"
#include "store/table/table_state.h"
#include "store/vector/value_text.h"

struct rewriter {
    const struct rewrite *rewrite;
    struct job *job;
    struct segment_builder builder;
    struct arena scratch;
};

/* Goes through the value's spelling. A double is exact enough if it is spelled as the same number.
 */
static int widen_value(struct type from, struct type to, struct value *value, struct arena *arena,
                       struct error *err)
{
    struct value old = *value, back;
    struct text text, again;

    if (from.id == TYPE_REAL || from.id == TYPE_TEXT)
        return 0;
    TRY(value_format(from, &old, arena, &text, err));
    TRY(value_parse(to, text, ROUNDING_REFUSED, arena, value, err));
    if (to.id != TYPE_DOUBLE)
        return 0;

    TRY(value_format(to, value, arena, &again, err));
    if (value_parse(TYPE_NUMERIC_OF(NUMERIC_MAX_DIGITS, from.scale), again, ROUNDING_REFUSED, arena,
                    &back, err) == 0 &&
        back.integer == old.integer)
        return 0;
    return error_set(err, -EINVAL, "%.*s would lose digits", (int)text.size, text.data);
}

static int widen_vector(struct type from, const struct column *to, struct vector *vector,
                        size_t row_count, struct arena *arena, struct error *err)
{
    const struct vector old = *vector;
    void *values = vector_create(vector, type_lane(to->type), row_count, arena);
    if (!values)
        return error_memory(err);
    vector->nulls = old.nulls;

    for (size_t row = 0; row < row_count; row++) {
        struct value value = vector_value(&old, row);
        if (value.is_null)
            continue;
        int rc = widen_value(from, to->type, &value, arena, err);
        if (rc)
            return error_wrap(err, rc, "widening column \"%s\" from %s to %s", to->name,
                              type_name(from).text, type_name(to->type).text);
        vector_store(vector->lane, values, row, &value);
    }
    return 0;
}

static int add_batch(void *context, const struct batch *batch, struct error *err)
{
    struct rewriter *rewriter = context;
    const struct rewrite *rewrite = rewriter->rewrite;
    struct arena *scratch = &rewriter->scratch;

    TRY(job_check(rewriter->job, err));
    arena_reset(scratch);
    struct vector *columns = ARENA_NEW(scratch, struct vector, rewrite->to->column_count);
    if (!columns)
        return error_memory(err);
    for (size_t i = 0; i < rewrite->to->column_count; i++) {
        const struct column *to = &rewrite->to->columns[i];
        int source = rewrite->sources ? rewrite->sources[i] : (int)i;
        if (source < 0) {
            TRY(vector_constant(&columns[i], type_lane(to->type),
                                &(struct value){ .is_null = true }, scratch, err));
            continue;
        }
        struct type from = rewrite->from.schema.columns[source].type;
        columns[i] = batch->columns[source];
        if (!type_is_stored_alike(from, to->type))
            TRY(widen_vector(from, to, &columns[i], batch->row_count, scratch, err));
    }
    struct batch converted = { batch->row_count, NULL, rewrite->to->column_count, columns };
    return segment_builder_add(&rewriter->builder, &converted, err);
}

int rewrite_segments(struct store *store, const struct rewrite *rewrite,
                     const struct runtime *runtime, struct job *job, struct segment **out,
                     struct error *err)
{
    struct table_contents bare = { rewrite->from.name, rewrite->from.schema };
    struct table *table;
    bare = contents_with(&bare, rewrite->from.segments, rewrite->from.segment_count);
    TRY(table_create(runtime->budget, &bare, &table, err));

    struct rows *rows = &table->rows;
    struct rewriter rewriter = { rewrite, job };
    segment_builder_init(&rewriter.builder, store, rewrite->to, rows->row_count, runtime);
    arena_init(&rewriter.scratch, runtime->budget);
    int rc = rows->ops->read(rows, 0, rows->batch_count, runtime, add_batch, &rewriter, err);
    if (!rc)
        rc = segment_builder_finish(&rewriter.builder, out, err);
    arena_fini(&rewriter.scratch);
    segment_builder_fini(&rewriter.builder);
    table_unref(table);
    return rc;
}
