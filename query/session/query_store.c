#include "query/session/query_store.h"

#include "query/session/load.h"
#include "store/table/append.h"
#include "store/table/segment_builder.h"

enum { PART_MAX_BYTES = 16 << 20 };

/* These rows are never shown, so they are given no schema to be measured as text by. */
static int fetch_part(struct prepared *p, struct job *job, struct rows **out, struct error *err)
{
    p->execution.job = job;
    int rc = collector_fetch(&p->collector, NULL,
                             MIN(PART_MAX_BYTES, p->settings.memory_limit / 16), out, err);
    return rc ? prepared_locate(p, rc, err) : 0;
}

static int add_batch(void *context, const struct batch *batch, struct error *err)
{
    struct segment_builder *builder = context;

    for (size_t i = 0; i < batch->column_count; i++) {
        const struct column *column = &builder->schema->columns[i];
        for (size_t row = 0; column->not_null && row < batch->row_count; row++)
            if (vector_is_null(&batch->columns[i], row))
                return error_set(err, -EINVAL,
                                 "a row has no value for column \"%s\", which is NOT NULL",
                                 column->name);
    }
    return segment_builder_add(builder, batch, err);
}

static int add_rows(struct segment_builder *builder, struct rows *rows, struct error *err)
{
    return rows->ops->read(rows, 0, rows->batch_count, builder->runtime, add_batch, builder, err);
}

int query_write_segment(struct prepared *p, struct rows *first, struct job *job,
                        struct segment **out, struct error *err)
{
    struct runtime runtime = embedded_runtime(p->engine, &p->settings);
    struct segment_builder builder;

    segment_builder_init(&builder, p->engine->store, &p->query.schema, UINT64_MAX, &runtime);
    int rc = first ? add_rows(&builder, first, err) : 0;
    for (struct rows *part; !rc && !p->collector.done && !(rc = fetch_part(p, job, &part, err));) {
        rc = add_rows(&builder, part, err);
        rows_unref(part);
    }
    if (!rc)
        rc = segment_builder_finish(&builder, out, err);
    segment_builder_fini(&builder);
    return rc;
}

static int insert_stream(struct prepared *p, struct rows *first, const struct runtime *runtime,
                         struct job *job, struct error *err)
{
    struct segment *segment;

    TRY(query_write_segment(p, first, job, &segment, err));
    if (!segment)
        return 0;
    struct append append = { p->statement.insert.table, p->query.schema, 1, &segment };
    int rc = store_append(p->engine->store, &append, runtime, job, NULL, err);
    segment_unref(segment);
    return rc;
}

int query_insert(struct prepared *p, struct job *job, struct error *err)
{
    struct runtime runtime = embedded_runtime(p->engine, &p->settings);
    struct rows *first;

    TRY(fetch_part(p, job, &first, err));
    int rc = p->collector.done
                 ? load_insert(p->engine->store, &runtime, p->statement.insert.table, first, err)
                 : insert_stream(p, first, &runtime, job, err);
    rows_unref(first);
    return rc;
}
