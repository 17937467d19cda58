#include "query/exec/totals_reader.h"

#include "query/scan/summary.h"
#include "store/index/totals.h"

struct reading {
    const struct row_group *totals;
    size_t column_count; /* that are emitted; TOTALS_ROWS is read after them */
    struct column_reader *readers;
    struct span_list spans; /* those that are left */
    uint32_t posting;       /* the first of the next list */
    uint64_t row_total;
};

/* A span has whole lists. */
static void choose_lists(struct reading *r, const struct vector *row_counts, size_t count,
                         uint64_t *live)
{
    mask_fill(live, 0);
    for (size_t list = 0; list < count; list++) {
        uint32_t row_count = (uint32_t)vector_value(row_counts, list).integer;
        if (r->spans.count && r->spans.spans->end <= r->posting)
            r->spans = (struct span_list){ r->spans.count - 1, r->spans.spans + 1 };
        if (r->spans.count && r->spans.spans->first <= r->posting) {
            mask_set(live, list);
            r->row_total += row_count;
        }
        r->posting += row_count;
    }
}

static int emit_block(struct reading *r, size_t block, struct worker *worker)
{
    struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, r->column_count + 1);
    uint64_t live[MASK_WORDS];
    struct batch batch = { row_group_block_rows(r->totals, block), live, r->column_count, columns };
    if (!columns)
        return error_memory(&worker->err);

    for (size_t i = 0; i <= r->column_count; i++)
        TRY(column_decode(&r->readers[i], block, &worker->scratch, &columns[i], &worker->err));
    choose_lists(r, &columns[r->column_count], batch.row_count, live);
    return mask_any(live) ? worker_emit(worker, &batch) : 0;
}

int totals_emit(const struct scan_spec *spec, size_t run, struct worker *worker,
                uint64_t *row_total)
{
    const struct runtime *runtime = &worker->execution->runtime;
    const struct scan_summary *summary = spec->summary;
    const struct index_run *own = &summary->test->column->runs[run];
    struct reading r = { own->totals, .spans = summary->test->lists[run] };
    int rc = 0;

    if (!(r.readers = memory_alloc(runtime->budget, (summary->call_count + 2) * sizeof *r.readers)))
        return error_memory(&worker->err);
    if (summary->key != NO_PLACE)
        column_reader_open(&r.readers[r.column_count++], r.totals, TOTALS_VALUE, runtime->isa);
    for (size_t i = 0; i < summary->call_count; i++)
        column_reader_open(&r.readers[r.column_count++], r.totals,
                           summary_totals_column(spec, &summary->calls[i], own), runtime->isa);
    column_reader_open(&r.readers[r.column_count], r.totals, TOTALS_ROWS, runtime->isa);

    for (size_t block = 0; !rc && r.spans.count && block < row_group_blocks(r.totals); block++)
        rc = emit_block(&r, block, worker);
    for (size_t i = 0; i <= r.column_count; i++)
        column_reader_close(&r.readers[i]);
    memory_free(r.readers);
    *row_total += r.row_total;
    return rc;
}
