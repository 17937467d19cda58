/* The window functions that rank a row, and those that fetch a value from another. */
#include "query/exec/window_rows.h"

#define NO_ROW SIZE_MAX

/* The offset or the count that argument `arg` gives for a row; 1 if the call leaves it out. */
static ALWAYS_INLINE struct value count_at(const struct window_run *run, size_t arg, size_t row)
{
    const struct aggregate_call *call = &run->operands->call->call;
    size_t column = run->operands->args[arg];

    if (arg >= call->arg_count)
        return (struct value){ .integer = 1 };
    if (column == NO_COLUMN)
        return call->args[arg]->constant;
    return tuple_value(&run->rows->shape->layout, run->rows->tuples[row], column);
}

static int check_positive(const struct window_run *run, struct value count, struct error *err)
{
    if (count.is_null || count.integer > 0)
        return 0;
    return error_set(err, -EINVAL, "argument of %s must be greater than zero",
                     run->operands->call->function->name);
}

static void rank_rows(enum window_kind kind, const struct window_batch *batch, int64_t *out)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct row_place *place = &batch->places[i];
        size_t row = kind == WINDOW_RANK ? place->peers.first : batch->first + i;
        out[i] = (int64_t)(kind == WINDOW_DENSE_RANK ? place->dense_rank
                                                     : row - place->partition.first + 1);
    }
}

static void share_rows(enum window_kind kind, const struct window_batch *batch, double *out)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct row_span peers = batch->places[i].peers, partition = batch->places[i].partition;
        size_t size = partition.end - partition.first;
        out[i] = kind == WINDOW_CUME_DIST
                     ? (double)(peers.end - partition.first) / (double)size
                     : (double)(peers.first - partition.first) / (double)MAX(size - 1, 1);
    }
}

/* The first buckets take one row more than the others. */
static int tile_rows(const struct window_run *run, const struct window_batch *batch, int32_t *out,
                     uint64_t *nulls, struct error *err)
{
    for (size_t i = 0; i < batch->count;) {
        struct row_span partition = batch->places[i].partition;
        struct value buckets = count_at(run, 0, partition.first);
        TRY(check_positive(run, buckets, err));
        if (buckets.is_null) {
            mask_set(nulls, i++);
            continue;
        }
        size_t size = partition.end - partition.first, row = batch->first + i - partition.first;
        size_t small = size / (size_t)buckets.integer, large_count = size % (size_t)buckets.integer;
        size_t tile =
            1 + (row < large_count * (small + 1) ? row / (small + 1) : (row - large_count) / small);
        for (size_t end = MIN(i + tile * small + MIN(tile, large_count) - row, batch->count);
             i < end; i++)
            out[i] = (int32_t)tile;
    }
    return 0;
}

/* A value to give: none, or a column of some row. */
struct pick {
    size_t row, column;
};

static void pick_neighbours(const struct window_run *run, const struct window_batch *batch,
                            struct pick *restrict picks)
{
    const struct window_call *call = run->operands->call;
    const size_t *args = run->operands->args;
    uint64_t direction = call->function->kind == WINDOW_LAG ? UINT64_MAX : 1;
    bool offset_varies = args[1] != NO_COLUMN, has_default = call->call.arg_count == 3;
    struct value offset = count_at(run, 1, batch->first);

    for (size_t i = 0, row = batch->first; i < batch->count; i++, row++) {
        struct row_span partition = batch->places[i].partition;
        offset = offset_varies ? count_at(run, 1, row) : offset;
        size_t target = row + direction * (uint64_t)offset.integer; /* it may wrap, far away */
        if (!offset.is_null && target - partition.first < partition.end - partition.first)
            picks[i] = (struct pick){ target, args[0] };
        else
            picks[i] = (struct pick){ !offset.is_null && has_default ? row : NO_ROW, args[2] };
    }
}

static size_t nth_row(const struct frame_rows *frame, size_t piece_count, size_t skip)
{
    for (const struct row_span *piece = frame->pieces; piece < frame->pieces + piece_count;
         piece++) {
        if (skip < piece->end - piece->first)
            return piece->first + skip;
        skip -= piece->end - piece->first;
    }
    return NO_ROW;
}

static size_t last_row(const struct frame_rows *frame, size_t piece_count)
{
    while (piece_count--)
        if (frame->pieces[piece_count].first < frame->pieces[piece_count].end)
            return frame->pieces[piece_count].end - 1;
    return NO_ROW;
}

static int pick_in_frames(struct window_run *run, const struct window_batch *batch,
                          struct pick *picks, struct error *err)
{
    const struct window_call *call = run->operands->call;
    size_t piece_count = frame_piece_count(&call->frame);
    struct frame_rows frames[BATCH_ROWS];

    frames_find(&call->frame, run->rows, batch, run->cursors, frames);
    for (size_t i = 0; i < batch->count; i++) {
        struct value n = count_at(run, 1, batch->first + i);
        TRY(check_positive(run, n, err));
        picks[i].column = run->operands->args[0];
        if (call->function->kind == WINDOW_LAST_VALUE)
            picks[i].row = last_row(&frames[i], piece_count);
        else
            picks[i].row =
                n.is_null ? NO_ROW : nth_row(&frames[i], piece_count, (size_t)n.integer - 1);
    }
    return 0;
}

static ALWAYS_INLINE void fetch(enum lane lane, const struct window_rows *rows,
                                const struct pick *picks, size_t count, char *restrict out,
                                uint64_t *restrict nulls)
{
    const struct tuple_layout *layout = &rows->shape->layout;

    for (size_t i = 0; i < count; i++) {
        const char *tuple = picks[i].row == NO_ROW ? NULL : rows->tuples[picks[i].row];
        if (!tuple || tuple_is_null(layout, tuple, picks[i].column)) {
            mask_set(nulls, i);
            memset(out + i * lane_size(lane), 0, lane_size(lane));
            continue;
        }
        struct value value =
            cell_value((struct cell){ lane, layout->cells[picks[i].column].offset }, tuple);
        memcpy(out + i * lane_size(lane), &value, lane_size(lane));
    }
}

int window_function_next(struct window_run *run, const struct window_batch *batch,
                         struct worker *worker, struct vector *out)
{
    const struct window_call *call = run->operands->call;
    enum window_kind kind = call->function->kind;
    enum lane lane = kind >= WINDOW_LAG
                         ? run->rows->shape->layout.cells[run->operands->args[0]].lane
                         : type_lane(call->call.type);
    void *values = vector_create(out, lane, batch->count, &worker->scratch);
    uint64_t *nulls = vector_create_nulls(out, batch->count, &worker->scratch);
    struct pick picks[BATCH_ROWS];
    if (!values || !nulls)
        return error_memory(&worker->err);

    if (kind <= WINDOW_DENSE_RANK) {
        rank_rows(kind, batch, values);
        out->min = 1;
        out->max = (int64_t)run->rows->count;
    } else if (kind <= WINDOW_CUME_DIST) {
        share_rows(kind, batch, values);
    } else if (kind == WINDOW_NTILE) {
        TRY(tile_rows(run, batch, values, nulls, &worker->err));
        vector_measure(out, batch->count);
    } else {
        if (kind <= WINDOW_LEAD)
            pick_neighbours(run, batch, picks);
        else
            TRY(pick_in_frames(run, batch, picks, &worker->err));
        if (lane == LANE_I32)
            fetch(LANE_I32, run->rows, picks, batch->count, values, nulls);
        else if (lane_size(lane) == sizeof(int64_t))
            fetch(LANE_I64, run->rows, picks, batch->count, values, nulls);
        else
            fetch(out->lane, run->rows, picks, batch->count, values, nulls);
    }
    if (!mask_any(nulls))
        out->nulls = NULL;
    return 0;
}
