/* Where each row's partition, peers and frame begin and end. */
#include "query/exec/window_rows.h"

#include "query/func/datetime.h"
#include "query/func/numeric.h"

void window_batch_next(struct window_batch *batch, const struct window_rows *rows)
{
    struct row_place place = batch->last;
    const uint8_t *marks = rows->marks;

    batch->first += batch->count;
    size_t count = batch->count = MIN(batch->end - batch->first, BATCH_ROWS);
    for (size_t i = 0, row = batch->first; i < count; i++, row++) {
        if (marks[row] == MARK_PARTITION) {
            const uint8_t *next = memchr(marks + row + 1, MARK_PARTITION, rows->count - row);
            place = (struct row_place){ .partition = { row, next - marks } };
        }
        if (marks[row] != MARK_PEER) {
            place.peers = (struct row_span){ row, row + 1 };
            place.dense_rank++;
            while (marks[place.peers.end] == MARK_PEER)
                place.peers.end++;
        }
        batch->places[i] = place;
    }
    batch->last = place;
}

/* One end of a frame that has an offset. */
struct edge {
    const struct window_rows *rows;
    bool is_end;
    int direction; /* -1 for PRECEDING, 1 for FOLLOWING */
    struct value offset;
    /* For RANGE. */
    struct sorter_key key;
    enum type_id key_type;
};

static size_t edge_by_groups(const struct edge *edge, const struct row_place *place,
                             struct frame_cursor *cursor)
{
    int128 rank = place->dense_rank + edge->direction * edge->offset.integer + edge->is_end;

    while (cursor->row < place->partition.end && (int128)cursor->dense_rank < rank)
        cursor->dense_rank += edge->rows->marks[++cursor->row] != MARK_PEER;
    return cursor->row;
}

/* A number that orders as the key does, in the unit of the offset. */
static int128 key_position(const struct edge *edge, struct value key)
{
    if (edge->key_type == TYPE_REAL || edge->key_type == TYPE_DOUBLE)
        return real_order_key(key.real);
    if (edge->key_type == TYPE_INTERVAL)
        return interval_length(key.interval);
    return edge->key_type == TYPE_DATE ? key.integer * MICROS_PER_DAY : key.integer;
}

/* The position that lies the offset away from `key`, upwards for a `sign` of 1. */
static int128 shifted_position(const struct edge *edge, struct value key, int sign)
{
    int128 position = key_position(edge, key);

    switch (edge->key_type) {
    case TYPE_REAL:
    case TYPE_DOUBLE: {
        double shifted = key.real + sign * edge->offset.real;
        /* An infinite way back from infinity takes in every number. */
        if (isnan(shifted) && !isnan(key.real))
            shifted = edge->is_end == edge->key.descending ? -INFINITY : INFINITY;
        return real_order_key(shifted);
    }
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return timestamp_add((int64_t)position, edge->offset.interval, sign);
    case TYPE_TIME:
        return position + (int128)sign * edge->offset.interval.micros;
    case TYPE_INTERVAL:
        return position + sign * interval_length(edge->offset.interval);
    default:
        if (__builtin_add_overflow(position, sign * edge->offset.integer, &position))
            return sign * INT128_MAX;
        return position;
    }
}

static size_t edge_by_range(const struct edge *edge, const struct row_place *place,
                            struct frame_cursor *cursor)
{
    const struct tuple_layout *layout = &edge->rows->shape->layout;
    char *const *tuples = edge->rows->tuples;
    const char *current = tuples[place->peers.first];
    struct cell cell = layout->cells[edge->key.column];
    int order = edge->key.descending ? -1 : 1;

    if (tuple_is_null(layout, current, edge->key.column))
        return edge->is_end ? place->peers.end : place->peers.first;

    int128 limit =
        order * shifted_position(edge, cell_value(cell, current), order * edge->direction);
    for (; cursor->row < place->partition.end; cursor->row++) {
        const char *tuple = tuples[cursor->row];
        int128 position = order * key_position(edge, cell_value(cell, tuple));
        bool passed = edge->is_end ? position <= limit : position < limit;
        if (tuple_is_null(layout, tuple, edge->key.column) ? !edge->key.nulls_first : !passed)
            break;
    }
    return cursor->row;
}

/* Keys differ by whole units of their scale, so rounding the offset inwards loses no row. */
static int128 offset_in_scale(const struct expr *offset, unsigned scale, bool round_up)
{
    int128 number = offset->constant.integer;
    if (offset->type.scale <= scale)
        return numeric_add_zeros(number, scale - offset->type.scale);

    int128 unit = power_of_ten(offset->type.scale - scale);
    return number / unit + (round_up && number % unit);
}

static struct edge edge_of(const struct frame *frame, bool is_end, const struct window_rows *rows)
{
    const struct frame_bound *bound = is_end ? &frame->end : &frame->start;
    const struct sort_shape *shape = rows->shape;
    struct edge edge = { rows, is_end, bound->edge == EDGE_PRECEDING ? -1 : 1,
                         bound->offset->constant };

    if (frame->unit == FRAME_RANGE) {
        edge.key = shape->keys[shape->key_count - 1];
        struct type type = shape->columns[edge.key.column].type;
        edge.key_type = type.id;
        if (type.id <= TYPE_NUMERIC)
            edge.offset.integer =
                offset_in_scale(bound->offset, type.scale, is_end == (edge.direction < 0));
    }
    return edge;
}

static void find_edges(const struct frame *frame, bool is_end, const struct window_rows *rows,
                       const struct window_batch *batch, struct frame_cursor *cursor,
                       size_t *restrict out)
{
    enum frame_edge kind = is_end ? frame->end.edge : frame->start.edge;
    const struct row_place *places = batch->places;
    size_t first = batch->first, count = batch->count;

    if (kind == EDGE_CURRENT_ROW && frame->unit == FRAME_ROWS) {
        for (size_t i = 0; i < count; i++)
            out[i] = first + i + is_end;
        return;
    }
    if (kind != EDGE_PRECEDING && kind != EDGE_FOLLOWING) {
        for (size_t i = 0; i < count; i++) {
            const struct row_span *span =
                kind == EDGE_CURRENT_ROW ? &places[i].peers : &places[i].partition;
            out[i] = is_end ? span->end : span->first;
        }
        return;
    }
    struct edge edge = edge_of(frame, is_end, rows);
    if (frame->unit == FRAME_ROWS) {
        int64_t row = (int64_t)first + is_end +
                      edge.direction * (int64_t)MIN(edge.offset.integer, rows->count);
        for (size_t i = 0; i < count; i++, row++)
            out[i] =
                MIN(MAX(row, (int64_t)places[i].partition.first), (int64_t)places[i].partition.end);
        return;
    }
    for (size_t i = 0, row = first; i < count; i++, row++) {
        if (row == places[i].partition.first)
            *cursor = (struct frame_cursor){ row, 1 };
        if (i && row != places[i].peers.first)
            out[i] = out[i - 1];
        else if (frame->unit == FRAME_GROUPS)
            out[i] = edge_by_groups(&edge, &places[i], cursor);
        else
            out[i] = edge_by_range(&edge, &places[i], cursor);
    }
}

static struct row_span within(struct row_span span, struct row_span bounds)
{
    return (struct row_span){ MIN(MAX(span.first, bounds.first), bounds.end),
                              MIN(MAX(span.end, bounds.first), bounds.end) };
}

void frames_find(const struct frame *frame, const struct window_rows *rows,
                 const struct window_batch *batch, struct frame_cursor cursors[2],
                 struct frame_rows *restrict out)
{
    size_t firsts[BATCH_ROWS], ends[BATCH_ROWS];

    find_edges(frame, false, rows, batch, &cursors[0], firsts);
    find_edges(frame, true, rows, batch, &cursors[1], ends);
    for (size_t i = 0, row = batch->first; i < batch->count; i++, row++) {
        struct row_span whole = { firsts[i], MAX(firsts[i], ends[i]) }, self = { row, row + 1 };
        if (frame->exclusion == EXCLUDE_NOTHING) {
            out[i].pieces[0] = whole;
            continue;
        }
        struct row_span gap =
            within(frame->exclusion == EXCLUDE_CURRENT_ROW ? self : batch->places[i].peers, whole);
        out[i] =
            (struct frame_rows){ { { whole.first, gap.first }, { 0, 0 }, { gap.end, whole.end } } };
        if (frame->exclusion == EXCLUDE_TIES)
            out[i].pieces[1] = within(self, whole);
    }
}
