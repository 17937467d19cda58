#include "store/index/index_cursor.h"

#include "store/table/footer.h"

enum { GROUP_ZONES = CHUNK_MAX_ROWS / ZONE_ROWS, PROBE_ARENA_BYTES = 1 << 20 };

void index_cursor_init(struct index_cursor *cursor, const struct runtime *runtime)
{
    cursor->run = NULL;
    cursor->isa = runtime->isa;
    for (size_t i = 0; i < COUNT_OF(cursor->columns); i++) {
        cursor->columns[i].reader.group = NULL;
        arena_init(&cursor->columns[i].arena, runtime->budget);
    }
}

void index_cursor_fini(struct index_cursor *cursor)
{
    for (size_t i = 0; i < COUNT_OF(cursor->columns); i++) {
        column_reader_close(&cursor->columns[i].reader);
        arena_fini(&cursor->columns[i].arena);
    }
}

void index_cursor_move(struct index_cursor *cursor, const struct index_run *run)
{
    cursor->run = run;
}

static int malformed(const struct row_group *group, struct error *err)
{
    return wire_damaged(err, group->chunks->pages->file->name,
                        "it is not the index in the manifest");
}

/* Opens a column on the row group that has the posting. */
static int aim(struct index_cursor *cursor, size_t index, uint32_t posting, struct error *err)
{
    struct cursor_column *column = &cursor->columns[index];
    const struct row_group *group = &cursor->run->postings[posting / CHUNK_MAX_ROWS];
    uint32_t first = posting - posting % CHUNK_MAX_ROWS;

    assert(posting < cursor->run->row_count);
    if (column->reader.group == group)
        return 0;
    if (group->row_count != MIN(cursor->run->row_count - first, CHUNK_MAX_ROWS))
        return malformed(group, err);
    column_reader_close(&column->reader);
    column_reader_open(&column->reader, group, index, cursor->isa);
    column->block = SIZE_MAX;
    return 0;
}

static bool rows_lie_in_run(const struct vector *rows, size_t count, const struct index_run *run)
{
    uint32_t end = run->group_count * CHUNK_MAX_ROWS, greatest = 0;

    if (rows->min >= 0 && rows->max < end)
        return !rows->nulls;
    for (size_t i = 0; i < count; i++)
        greatest = MAX(greatest, ((const uint32_t *)rows->data)[i]);
    return !rows->nulls && greatest < end;
}

static int decode(struct index_cursor *cursor, size_t index, uint32_t posting, struct error *err)
{
    struct cursor_column *column = &cursor->columns[index];
    struct vector *vector = &column->vector;
    size_t block = posting % CHUNK_MAX_ROWS / BATCH_ROWS;

    TRY(aim(cursor, index, posting, err));
    if (column->block == block)
        return 0;
    size_t count = row_group_block_rows(column->reader.group, block);
    column->block = SIZE_MAX;
    arena_reset(&column->arena);
    TRY(column_decode(&column->reader, block, &column->arena, vector, err));
    if (vector->form == FORM_CONSTANT)
        TRY(vector_flatten(vector, vector->lane, count, cursor->isa, &column->arena, err));
    if (index == INDEX_ROWS && !rows_lie_in_run(vector, count, cursor->run))
        return malformed(column->reader.group, err);
    column->block = block;
    return 0;
}

int index_cursor_values(struct index_cursor *cursor, uint32_t posting, const struct vector **out,
                        struct error *err)
{
    *out = &cursor->columns[INDEX_VALUES].vector;
    return decode(cursor, INDEX_VALUES, posting, err);
}

int index_cursor_rows(struct index_cursor *cursor, uint32_t posting, const uint32_t **out,
                      struct error *err)
{
    TRY(decode(cursor, INDEX_ROWS, posting, err));
    *out = cursor->columns[INDEX_ROWS].vector.data;
    return 0;
}

/* A search for the first posting whose value is not below `value`, or with `skips_equal` above. */
struct search {
    struct index_cursor *cursor;
    enum lane lane;
    const struct value *value;
    bool skips_equal;
};

static bool is_skipped(const struct search *s, const struct vector *values, size_t row)
{
    struct value value = vector_value(values, row);
    return !value.is_null && value_compare(s->lane, &value, s->value) < s->skips_equal;
}

/* How many zones lie wholly below the key or, with `by_min`, start at it or below. */
static uint32_t count_zones(const struct index_run *run, int64_t key, bool by_min)
{
    uint32_t low = 0, high = divide_up(run->value_count, ZONE_ROWS);

    while (low < high) {
        uint32_t middle = (low + high) / 2;
        struct zone zone =
            run->postings[middle / GROUP_ZONES].chunks[INDEX_VALUES].zones[middle % GROUP_ZONES];
        if (by_min ? zone.min <= key : zone.max < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* What the zones leave to be read. With exact keys that is at most one of them. */
static struct span narrow_by_zones(const struct search *s)
{
    const struct index_run *run = s->cursor->run;
    int64_t key = value_order_key(s->lane, s->value);
    uint32_t low = count_zones(run, key, false), high = count_zones(run, key, true);

    if (low < high && order_key_is_exact(s->lane, s->value)) {
        low = s->skips_equal ? high - 1 : low;
        high = low + 1;
    }
    return (struct span){ MIN(low * ZONE_ROWS, run->value_count),
                          MIN(high * ZONE_ROWS, run->value_count) };
}

/* Halves a span that starts a block, by the first value of a block, until one block is left. */
static int narrow_by_blocks(const struct search *s, struct span *span, struct error *err)
{
    struct cursor_column *column = &s->cursor->columns[INDEX_VALUES];

    while (span->end - span->first > BATCH_ROWS) {
        if (column->arena.size_bytes > PROBE_ARENA_BYTES) {
            arena_reset(&column->arena);
            column->block = SIZE_MAX;
        }
        uint32_t block_count = divide_up(span->end - span->first, BATCH_ROWS);
        uint32_t middle = span->first + block_count / 2 * BATCH_ROWS;
        uint32_t row = middle % CHUNK_MAX_ROWS;
        struct vector first;
        TRY(aim(s->cursor, INDEX_VALUES, middle, err));
        TRY(column_gather(&column->reader, &row, 1, &column->arena, &first, err));
        if (is_skipped(s, &first, 0))
            span->first = middle;
        else
            span->end = middle;
    }
    return 0;
}

static int search(struct index_cursor *cursor, const struct value *value, bool skips_equal,
                  uint32_t *out, struct error *err)
{
    struct search s = { cursor, type_lane(cursor->run->postings->chunks[INDEX_VALUES].type), value,
                        skips_equal };
    struct span span = narrow_by_zones(&s);
    const struct vector *values = NULL;

    TRY(narrow_by_blocks(&s, &span, err));
    if (span.first < span.end)
        TRY(index_cursor_values(cursor, span.first, &values, err));
    while (span.first < span.end) {
        uint32_t middle = (span.first + span.end) / 2;
        if (is_skipped(&s, values, middle % BATCH_ROWS))
            span.first = middle + 1;
        else
            span.end = middle;
    }
    *out = span.first;
    return 0;
}

int index_cursor_find(struct index_cursor *cursor, const struct range *range, struct span *out,
                      struct error *err)
{
    /* A column that had only NULLs may have taken another type since. */
    *out = (struct span){ 0, cursor->run->value_count };
    if (out->end && !range->low.is_null)
        TRY(search(cursor, &range->low, range->low_open, &out->first, err));
    if (out->end && !range->high.is_null)
        TRY(search(cursor, &range->high, !range->high_open, &out->end, err));
    out->end = MAX(out->end, out->first);
    return 0;
}

int index_cursor_list(struct index_cursor *cursor, uint32_t posting, struct arena *scratch,
                      struct span *out, struct error *err)
{
    const struct vector *values;

    *out = (struct span){ cursor->run->value_count, cursor->run->row_count };
    if (posting >= out->first)
        return 0;
    TRY(index_cursor_values(cursor, posting, &values, err));

    struct value value = vector_value(values, posting % BATCH_ROWS);
    if (values->lane == LANE_TEXT &&
        !(value.text.data = arena_strndup(scratch, value.text.data, value.text.size)))
        return error_memory(err);
    return index_cursor_find(cursor, &(struct range){ value, value }, out, err);
}
