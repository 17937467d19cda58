#include "store/vector/rows.h"

struct rows *rows_ref(struct rows *rows)
{
    atomic_fetch_add_explicit(&rows->references, 1, memory_order_relaxed);
    return rows;
}

void rows_unref(struct rows *rows)
{
    if (rows && atomic_fetch_sub(&rows->references, 1) == 1)
        rows->ops->destroy(rows);
}

struct windowed_rows {
    struct rows rows;
    struct rows *whole;
    struct rows_window window;
};

struct column_visit {
    size_t column;
    rows_visitor *visit;
    void *context;
};

static int visit_column(void *context, const struct batch *batch, struct error *err)
{
    const struct column_visit *visit = context;
    struct batch narrowed = { batch->row_count, NULL, 1, &batch->columns[visit->column] };

    return visit->visit(visit->context, &narrowed, err);
}

static int window_read(struct rows *rows, size_t first, size_t count, const struct runtime *runtime,
                       rows_visitor *visit, void *context, struct error *err)
{
    const struct windowed_rows *self = CONTAINER_OF(rows, struct windowed_rows, rows);
    const struct rows_ops *ops = self->whole->ops;
    size_t column = self->window.column;

    first += self->window.first_batch;
    if (column == ALL_COLUMNS)
        return ops->read(self->whole, first, count, runtime, visit, context, err);
    if (ops->read_column)
        return ops->read_column(self->whole, column, first, count, runtime, visit, context, err);
    return ops->read(self->whole, first, count, runtime, visit_column,
                     &(struct column_visit){ column, visit, context }, err);
}

static void window_destroy(struct rows *rows)
{
    struct windowed_rows *self = CONTAINER_OF(rows, struct windowed_rows, rows);

    rows_unref(self->whole);
    memory_free(self);
}

int rows_open_window(struct rows *rows, struct rows_window window, struct budget *budget,
                     struct rows **out, struct error *err)
{
    static const struct rows_ops ops = { .read = window_read, .destroy = window_destroy };
    struct windowed_rows *self = memory_alloc(budget, sizeof *self);

    if (!self)
        return error_memory(err);
    *self = (struct windowed_rows){ { &ops, 1, rows->schema, .batch_count = window.batch_count },
                                    rows_ref(rows),
                                    window };
    if (window.column != ALL_COLUMNS)
        self->rows.schema = (struct schema){ 1, &rows->schema.columns[window.column] };
    *out = &self->rows;
    return 0;
}
