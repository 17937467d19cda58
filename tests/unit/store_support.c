#include "tests/unit/store_support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void test_store_init(struct test_store *db)
{
    struct error err;
    *db = (struct test_store){ 0 };
    snprintf(db->path, sizeof db->path, "%s/store", test_directory());
    budget_init(&db->budget, NULL, SIZE_MAX);
    ASSERT_OK(vfs_open_directory(AT_FDCWD, db->path, &db->vfs, &err), &err);
    db->directory_fd = open(db->path, O_RDONLY | O_DIRECTORY);
    ck_assert_int_ge(db->directory_fd, 0);
}

void test_store_fini(struct test_store *db)
{
    test_store_close(db);
    db->vfs->ops->destroy(db->vfs);
    close(db->directory_fd);
}

void test_store_open(struct test_store *db)
{
    struct error err;
    test_store_close(db);
    ASSERT_OK(store_open(db->vfs, &db->budget, false, &db->store, &err), &err);
}

void test_store_close(struct test_store *db)
{
    store_close(db->store);
    db->store = NULL;
    size_t used_bytes = db->budget.used_bytes;
    ck_assert_uint_eq(used_bytes, 0);
}

static int count_segment(void *count, const char *name, struct error *err)
{
    (void)err;
    *(size_t *)count += strncmp(name, "segment-", 8) == 0;
    return 0;
}

size_t test_store_segment_files(struct test_store *db)
{
    struct error err;
    size_t count = 0;
    ASSERT_OK(db->vfs->ops->list(db->vfs, count_segment, &count, &err), &err);
    return count;
}

static const struct type sample_types[SAMPLE_TYPE_COUNT] = {
    { TYPE_INTEGER },        { TYPE_TEXT, .length = 99 },
    { TYPE_BIGINT },         { TYPE_DOUBLE },
    { TYPE_BOOLEAN },        { TYPE_SMALLINT },
    { TYPE_NUMERIC, 9, 2 },  { TYPE_NUMERIC, 18, 0 },
    { TYPE_NUMERIC, 38, 9 }, { TYPE_REAL },
    { TYPE_BYTEA },          { TYPE_DATE },
    { TYPE_TIME },           { TYPE_TIMESTAMP },
    { TYPE_TIMESTAMPTZ },    { TYPE_INTERVAL },
};

static double real_for(struct type type, uint64_t number)
{
    static const double special[] = { NAN, INFINITY, -INFINITY, -0.0 };
    if (number % 1000 == 999)
        return special[number / 1000 % COUNT_OF(special)];
    double real = (double)(int64_t)number / 100;
    return type.id == TYPE_REAL ? (float)real : real;
}

/* Small numbers give values in their own order. */
static struct value value_for(struct type type, uint64_t number, struct arena *arena)
{
    enum lane lane = type_lane(type);
    struct value value = { 0 };
    if (lane == LANE_F64) {
        value.real = real_for(type, number);
    } else if (lane == LANE_INTERVAL) {
        value.interval =
            (struct interval){ (int64_t)number, (int32_t)(number >> 20), (int8_t)(number >> 56) };
    } else if (lane == LANE_TEXT) {
        char *text = arena_printf(arena, "%07llx, \"x\"", (unsigned long long)number);
        value.text = (struct text){ text, number ? strlen(text) - number % 7 : 0 };
    } else {
        int128 min, max;
        type_limits(type, &min, &max);
        uint128 wide = (uint128)(number >> 32) << 96 | number;
        value.integer = (int128)((uint128)min + wide % ((uint128)max - (uint128)min + 1));
    }
    return value;
}

static bool pick_null(uint64_t spread, size_t row, uint64_t *seed)
{
    switch (spread % 8) {
    case 0:
        return true;
    case 1:
        return row < ZONE_ROWS + 70;
    case 2:
    case 3:
        return test_random(seed) % 5 == 0;
    default:
        return false;
    }
}

static uint64_t pick_number(uint64_t spread, size_t row, uint64_t *seed)
{
    switch (spread % 5) {
    case 0:
        return spread;
    case 1:
        return row / 150;
    case 2:
        return test_random(seed) % 40;
    default:
        return test_random(seed);
    }
}

static void fill_vector(struct type type, size_t row_count, uint64_t *seed, struct arena *arena,
                        struct vector *out)
{
    enum lane lane = type_lane(type);
    uint64_t null_spread = test_random(seed), spread = test_random(seed);
    char *values = vector_create(out, lane, row_count, arena);
    uint64_t *nulls = vector_create_nulls(out, row_count, arena);
    ck_assert(values && nulls);

    memset(values, 0x7b, round_up(row_count, 64) * lane_size(lane)); /* junk under the NULLs */
    for (size_t row = 0; row < row_count; row++) {
        struct value value = value_for(type, pick_number(spread, row, seed), arena);
        if (pick_null(null_spread, row, seed))
            mask_set(nulls, row);
        else
            vector_store(lane, values, row, &value);
    }
    if (null_spread % 8 > 4)
        out->nulls = NULL;
}

struct sample *sample_create(uint64_t seed, size_t column_count, const size_t *row_counts)
{
    struct sample *sample = calloc(1, sizeof *sample);
    ck_assert_ptr_nonnull(sample);
    struct arena *arena = &sample->arena;
    budget_init(&sample->budget, NULL, SIZE_MAX);
    arena_init(arena, &sample->budget);

    struct column *columns = ARENA_NEW(arena, struct column, column_count);
    for (size_t i = 0; i < column_count; i++)
        columns[i] = (struct column){ .name = arena_printf(arena, "c%zu", i),
                                      .type = sample_types[i],
                                      .id = i + 1 };
    sample->schema = (struct schema){ column_count, columns };

    for (; *row_counts; row_counts++) {
        struct vector *vectors = ARENA_NEW(arena, struct vector, column_count);
        for (size_t i = 0; i < column_count; i++)
            fill_vector(columns[i].type, *row_counts, &seed, arena, &vectors[i]);
        sample->groups[sample->group_count++] = (struct batch){ .row_count = *row_counts,
                                                                .column_count = column_count,
                                                                .columns = vectors };
    }
    return sample;
}

void sample_destroy(struct sample *sample)
{
    arena_fini(&sample->arena);
    free(sample);
}

int sample_put_group(const struct sample *sample, size_t group, struct segment_writer *writer,
                     enum isa isa, struct error *err)
{
    const struct batch *rows = &sample->groups[group];
    struct arena scratch;
    arena_init(&scratch, sample->arena.budget);
    int rc = 0;
    for (size_t i = rows->column_count; !rc && i-- > 0; arena_reset(&scratch))
        rc = segment_writer_put(writer, group, i, sample->schema.columns[i].type, &rows->columns[i],
                                rows->row_count, isa, &scratch, err);
    arena_fini(&scratch);
    return rc;
}

int sample_seal(const struct sample *sample, struct store *store, struct segment **out,
                struct error *err)
{
    struct segment_writer *writer;
    TRY(segment_writer_create(store, sample->schema.column_count, &writer, err));
    int rc = 0;
    for (size_t group = sample->group_count; !rc && group-- > 0;)
        rc = sample_put_group(sample, group, writer, (enum isa)(group % (isa_best() + 1)), err);
    if (!rc)
        rc = segment_writer_seal(writer, &sample->schema, sample->group_count, out, err);
    segment_writer_destroy(writer);
    return rc;
}

static int finish(struct transaction *transaction, int rc, struct error *err)
{
    if (!rc)
        return transaction_commit(transaction, err);
    transaction_abort(transaction);
    return rc;
}

int sample_commit(const struct sample *sample, struct store *store, const char *name,
                  uint64_t *stage, struct error *err)
{
    struct segment *segment = NULL;
    TRY(sample_seal(sample, store, &segment, err));
    struct table_contents contents = {
        .name = name, .schema = sample->schema, .segment_count = 1, .segments = &segment
    };

    struct transaction *transaction;
    ASSERT_OK(transaction_begin(store, &transaction, err), err);
    int rc = stage ? transaction_stage(transaction, &contents, stage, err)
                   : transaction_put(transaction, &contents, err);
    segment_unref(segment);
    return finish(transaction, rc, err);
}

int test_drop(struct store *store, const char *name, struct error *err)
{
    struct transaction *transaction;
    TRY(transaction_begin(store, &transaction, err));
    return finish(transaction, transaction_drop(transaction, name, err), err);
}

bool same_row(const struct vector *a, size_t a_row, const struct vector *b, size_t b_row)
{
    struct value x = vector_value(a, a_row), y = vector_value(b, b_row);
    if (x.is_null || y.is_null)
        return x.is_null == y.is_null;
    if (a->lane == LANE_TEXT)
        return text_equal(x.text, y.text);
    return a->lane == LANE_F64 ? (uint64_t)x.integer == (uint64_t)y.integer
                               : x.integer == y.integer;
}

struct comparison {
    const struct sample *sample;
    size_t group, row;
};

static int compare_batch(void *context, const struct batch *batch, struct error *err)
{
    (void)err;
    struct comparison *at = context;
    if (at->group == at->sample->group_count)
        ck_abort_msg("too many rows");
    const struct batch *expected = &at->sample->groups[at->group];
    if (batch->row_count != MIN(BATCH_ROWS, expected->row_count - at->row) ||
        batch->column_count != expected->column_count)
        ck_abort_msg("a batch has the wrong shape");

    for (size_t i = 0; i < batch->column_count; i++)
        for (size_t row = 0; row < batch->row_count; row++)
            if (!same_row(&batch->columns[i], row, &expected->columns[i], at->row + row))
                ck_abort_msg("group %zu, column %zu, row %zu differs", at->group, i, at->row + row);

    at->row += batch->row_count;
    if (at->row == expected->row_count)
        at->group++, at->row = 0;
    return 0;
}

int sample_compare(const struct sample *sample, struct table *table, struct error *err)
{
    struct runtime runtime = { .budget = sample->arena.budget, .threads = 1, .isa = isa_best() };
    struct comparison at = { .sample = sample };
    struct rows *rows = &table->rows;
    size_t half = rows->batch_count / 2;
    TRY(rows->ops->read(rows, 0, half, &runtime, compare_batch, &at, err));
    TRY(rows->ops->read(rows, half, rows->batch_count - half, &runtime, compare_batch, &at, err));
    ck_assert_uint_eq(at.group, sample->group_count);
    return 0;
}

void assert_table(struct store *store, const char *name, const struct sample *sample)
{
    struct error err;
    struct snapshot *snapshot = store_snapshot(store);
    struct table *table = snapshot_find(snapshot, name);
    ck_assert_msg(!table == !sample, "table %s is %s", name, table ? "there" : "missing");
    if (table && sample)
        ASSERT_OK(sample_compare(sample, table, &err), &err);
    snapshot_unref(snapshot);
}
