#include "store/index/totals.h"

#include "store/table/column_reader.h"
#include "store/table/widen.h"

enum { MAX_MEASURES = 32, MAX_LISTS = UINT16_MAX };

static struct type total_type(struct type measure, enum total total)
{
    if (total == TOTAL_COUNT)
        return TYPE_OF(TYPE_INTEGER);
    if (total != TOTAL_SUM)
        return measure;
    return type_lane(measure) == LANE_I32 ? TYPE_OF(TYPE_BIGINT)
                                          : (struct type){ TYPE_NUMERIC, 38 };
}

int totals_schema(struct type key, const struct schema *stored, struct arena *arena,
                  struct schema *out, struct error *err)
{
    enum { MAX_COLUMNS = TOTALS_LEADING_COLUMNS + MAX_MEASURES * TOTAL_KINDS };
    struct column *columns = ARENA_NEW(arena, struct column, MAX_COLUMNS);
    size_t count = TOTALS_LEADING_COLUMNS;
    if (!columns)
        return error_memory(err);

    columns[TOTALS_VALUE].type = key;
    columns[TOTALS_ROWS].type = TYPE_OF(TYPE_INTEGER);
    for (size_t i = 0; i < stored->column_count && count < MAX_COLUMNS; i++) {
        const struct column *measure = &stored->columns[i];
        for (enum total t = 0; type_lane(measure->type) <= LANE_I64 && t < TOTAL_KINDS; t++)
            columns[count++] =
                (struct column){ .type = total_type(measure->type, t), .id = measure->id };
    }
    bool is_exact = type_lane(key) != LANE_F64 && type_lane(key) != LANE_INTERVAL;
    *out = (struct schema){ is_exact && count > TOTALS_LEADING_COLUMNS ? count : 0, columns };
    return 0;
}

bool totals_schema_is_sound(const struct schema *schema)
{
    bool is_sound = schema->column_count % TOTAL_KINDS == TOTALS_LEADING_COLUMNS &&
                    schema->columns[TOTALS_ROWS].type.id == TYPE_INTEGER;

    for (size_t i = TOTALS_LEADING_COLUMNS; is_sound && i < schema->column_count;
         i += TOTAL_KINDS) {
        struct type measure = schema->columns[i + TOTAL_MIN].type;
        is_sound = type_lane(measure) <= LANE_I64;
        for (enum total t = 0; t < TOTAL_KINDS; t++)
            is_sound &= type_equal(schema->columns[i + t].type, total_type(measure, t));
    }
    return is_sound;
}

size_t totals_find(const struct schema *schema, const struct column *column)
{
    for (size_t i = TOTALS_LEADING_COLUMNS; i < schema->column_count; i += TOTAL_KINDS)
        if (schema->columns[i].id == column->id)
            return type_is_stored_alike(schema->columns[i + TOTAL_MIN].type, column->type) ? i : 0;
    return 0;
}

struct tally {
    int128 sum;
    int64_t min, max;
    uint32_t count;
};

struct adder {
    const struct totals_run *run;
    struct job *job;
    struct arena arena, scratch;
    size_t list_count;
    uint32_t *firsts; /* the first posting of each list, and then their end */
    uint16_t *lists;  /* of each row */
    struct tally *tallies;
    struct error *err;
};

static int put(struct adder *a, size_t column, const struct vector *values)
{
    const struct totals_run *run = a->run;

    return segment_writer_put(run->writer, run->number, column, run->schema->columns[column].type,
                              values, a->list_count, run->postings->isa, &a->scratch, a->err);
}

/* Leaves no lists if there are too many. */
static int find_lists(struct adder *a)
{
    const struct postings *p = a->run->postings;
    size_t most = MIN(p->capacity / TOTALS_MIN_ROWS_PER_VALUE, MAX_LISTS), count = 0;

    if (!(a->firsts = arena_alloc(&a->arena, (most + 2) * sizeof *a->firsts)))
        return error_memory(a->err);
    for (size_t i = 0; i < MIN(p->value_count + 1, p->capacity) && count <= most; i++)
        if (i == 0 || i == p->value_count || p->keys[i] != p->keys[i - 1])
            a->firsts[count++] = i;
    a->firsts[count] = p->capacity;
    a->list_count = count <= most ? count : 0;
    return 0;
}

static int put_lists(struct adder *a)
{
    const struct postings *p = a->run->postings;
    struct vector values, sizes;
    uint32_t *row_counts = vector_create(&sizes, LANE_I32, a->list_count, &a->scratch);

    a->lists = arena_alloc(&a->arena, a->run->group_count * CHUNK_MAX_ROWS * sizeof *a->lists);
    a->tallies = arena_alloc(&a->arena, a->list_count * sizeof *a->tallies);
    if (!row_counts || !a->lists || !a->tallies)
        return error_memory(a->err);
    for (size_t list = 0; list < a->list_count; list++) {
        row_counts[list] = a->firsts[list + 1] - a->firsts[list];
        for (size_t i = a->firsts[list]; i < a->firsts[list + 1]; i++)
            a->lists[p->rows[i]] = list;
    }
    TRY(postings_read_values(p, a->firsts, 0, a->list_count, &a->scratch, &values, a->err));
    TRY(put(a, TOTALS_VALUE, &values));
    return put(a, TOTALS_ROWS, &sizes);
}

static int add_block(struct adder *a, struct column_reader *reader, size_t block,
                     const uint16_t *lists)
{
    size_t row_count = row_group_block_rows(reader->group, block);
    struct vector vector;

    arena_reset(&a->scratch);
    TRY(column_decode(reader, block, &a->scratch, &vector, a->err));
    TRY(vector_flatten(&vector, LANE_I64, row_count, reader->codec.isa, &a->scratch, a->err));
    for (size_t row = 0; row < row_count; row++) {
        if (vector_is_null(&vector, row))
            continue;
        struct tally *tally = &a->tallies[lists[row]];
        int64_t value = ((const int64_t *)vector.data)[row];
        *tally = (struct tally){ tally->sum + value, MIN(tally->min, value), MAX(tally->max, value),
                                 tally->count + 1 };
    }
    return 0;
}

static int add_group(struct adder *a, size_t number, size_t column)
{
    const struct row_group *group = &a->run->indexed->groups[a->run->first_group + number];
    struct column_reader reader;
    int rc = job_check(a->job, a->err);

    column_reader_open(&reader, group, column, a->run->postings->isa);
    for (size_t block = 0; !rc && block < row_group_blocks(group); block++)
        rc = add_block(a, &reader, block, a->lists + number * CHUNK_MAX_ROWS + block * BATCH_ROWS);
    column_reader_close(&reader);
    return rc;
}

static int put_total(struct adder *a, size_t column, enum total total)
{
    enum lane lane = type_lane(a->run->schema->columns[column].type);
    struct vector vector;

    arena_reset(&a->scratch);
    void *values = vector_create(&vector, lane, a->list_count, &a->scratch);
    uint64_t *nulls = values ? vector_create_nulls(&vector, a->list_count, &a->scratch) : NULL;
    if (!nulls)
        return error_memory(a->err);
    for (size_t list = 0; list < a->list_count; list++) {
        const struct tally *t = &a->tallies[list];
        const int128 results[TOTAL_KINDS] = { t->count, t->sum, t->min, t->max };
        lane_store(lane, values, list, t->count ? results[total] : 0);
        if (!t->count && total != TOTAL_COUNT)
            mask_set(nulls, list);
    }
    return put(a, column, &vector);
}

static int add_measure(struct adder *a, size_t first_column)
{
    const struct totals_run *run = a->run;
    int column = schema_find_id(&run->indexed->schema, run->schema->columns[first_column].id, 0);

    for (size_t list = 0; list < a->list_count; list++)
        a->tallies[list] = (struct tally){ .min = INT64_MAX, .max = INT64_MIN };
    for (size_t i = 0; i < run->group_count; i++)
        TRY(add_group(a, i, column));
    for (enum total total = 0; total < TOTAL_KINDS; total++)
        TRY(put_total(a, first_column + total, total));
    return 0;
}

static int add_up(struct adder *a)
{
    TRY(find_lists(a));
    if (!a->list_count)
        return 0;
    TRY(put_lists(a));
    for (size_t i = TOTALS_LEADING_COLUMNS; i < a->run->schema->column_count; i += TOTAL_KINDS)
        TRY(add_measure(a, i));
    return 0;
}

int totals_write(const struct totals_run *run, struct job *job, struct budget *budget,
                 uint32_t *list_count, struct error *err)
{
    struct adder adder = { run, job, .err = err };

    arena_init(&adder.arena, budget);
    arena_init(&adder.scratch, budget);
    int rc = add_up(&adder);
    arena_fini(&adder.scratch);
    arena_fini(&adder.arena);
    *list_count = adder.list_count;
    return rc;
}
