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
