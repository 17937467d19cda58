/* A numbering's texts go through a sort of their own, with their numbers. */
#include "query/exec/text_ranks.h"

struct ranking {
    struct dictionary texts;
    struct sort sort;
    uint32_t *ranks;
};

static int add_texts(void *context, struct worker *worker)
{
    struct ranking *r = context;
    size_t first = worker->morsel * BATCH_ROWS, count = MIN(r->texts.count - first, BATCH_ROWS);
    int32_t numbers[BATCH_ROWS];

    for (int32_t i = 0; i < BATCH_ROWS; i++)
        numbers[i] = (int32_t)first + i;
    struct vector columns[] = { { LANE_TEXT, FORM_FLAT, r->texts.entries + first },
                                { LANE_I32, FORM_FLAT, numbers, .max = INT32_MAX } };
    return sort_add(&r->sort, worker, &(struct batch){ count, NULL, COUNT_OF(columns), columns });
}

static int rank_range(void *context, struct worker *worker)
{
    const struct ranking *r = context;
    const size_t *starts = r->sort.range_starts + worker->morsel;
    struct sort_entry *entries;
    int rc = sort_range(&r->sort, worker->morsel, &entries, &worker->err);

    for (size_t i = 0; !rc && i < starts[1] - starts[0]; i++)
        r->ranks[cell_value(r->sort.shape.layout.cells[1], entries[i].tuple).integer] =
            starts[0] + i;
    memory_free(entries);
    return rc;
}

static int rank_texts(struct ranking *r, struct execution *execution, struct error *err)
{
    static const struct plan_column columns[] = { { .type = { TYPE_TEXT } },
                                                  { .type = { TYPE_INTEGER } } };
    static const struct sorter_key key = { .column = 0 };

    if (!(r->ranks = ARENA_NEW(&execution->arena, uint32_t, r->texts.count)))
        return error_memory(err);
    TRY(sort_init(&r->sort, execution, (struct sort_shape){ COUNT_OF(columns), columns, 1, &key },
                  err));
    TRY(pipeline_for_each(execution, divide_up(r->texts.count, BATCH_ROWS), add_texts, r, err));
    TRY(sort_close(&r->sort, err));
    return pipeline_for_each(execution, r->sort.range_count, rank_range, r, err);
}

int text_ranks_set(struct sort *sort, const struct sink_exprs *columns, struct error *err)
{
    for (size_t k = 0; k < sort->shape.key_count; k++) {
        const struct text_numbering *numbering =
            sink_exprs_numbering(columns, sort->shape.keys[k].column);
        if (!numbering)
            continue;
        struct ranking ranking = { text_numbering_texts(numbering) };
        int rc = rank_texts(&ranking, sort->execution, err);
        sort_fini(&ranking.sort);
        TRY(rc);
        sort_rank_key(sort, k, ranking.ranks, ranking.texts.count);
    }
    return 0;
}
