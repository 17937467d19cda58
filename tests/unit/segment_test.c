/* segment_test.c: what is written to a segment is read back, with true statistics. */
#include "store/format/csv_write.h"
#include "store/table/column_reader.h"
#include "tests/unit/store_support.h"

static struct test_store db;
static struct error err;
static struct arena arena;
static struct budget arena_budget;

static void set_up(void)
{
    test_store_init(&db);
    test_store_open(&db);
    budget_init(&arena_budget, NULL, SIZE_MAX);
    arena_init(&arena, &arena_budget);
}

static void tear_down(void)
{
    arena_fini(&arena);
    test_store_fini(&db);
}

/* Commits the sample and reopens the store, so that all that is read comes from the disk. */
static struct snapshot *store_and_reopen(const struct sample *sample,
                                         const struct row_group **groups)
{
    ASSERT_OK(sample_commit(sample, db.store, "t", NULL, &err), &err);
    test_store_open(&db);
    struct snapshot *snapshot = store_snapshot(db.store);
    size_t group_count;
    ASSERT_OK(table_row_groups(snapshot->tables[0], groups, &group_count, &err), &err);
    ck_assert_uint_eq(group_count, sample->group_count);
    return snapshot;
}

static struct zone zone_of(const struct vector *vector, size_t first, size_t end)
{
    struct zone zone = ZONE_EMPTY;
    for (size_t row = first; row < end; row++) {
        struct value value = vector_value(vector, row);
        if (!value.is_null) {
            zone.min = MIN(zone.min, value_order_key(vector->lane, &value));
            zone.max = MAX(zone.max, value_order_key(vector->lane, &value));
        }
    }
    return zone;
}

static void assert_zone(struct zone zone, struct zone expected)
{
    ck_assert_int_eq(zone.min, expected.min);
    ck_assert_int_eq(zone.max, expected.max);
}

static void assert_statistics(const struct chunk *chunk, const struct vector *vector,
                              size_t row_count)
{
    size_t null_count = 0;
    int128 sum = 0;
    bool sorted = true, repeats = false;
    for (size_t row = 0; row < row_count; row++) {
        struct value value = vector_value(vector, row);
        struct value previous = vector_value(vector, row ? row - 1 : 0);
        null_count += value.is_null;
        sum += chunk->has_sum && !value.is_null ? value.integer : 0;
        sorted = sorted && !value.is_null && value_compare(vector->lane, &previous, &value) <= 0;
        repeats |= sorted && row && value_compare(vector->lane, &previous, &value) == 0;
    }
    ck_assert_uint_eq(chunk->null_count, null_count);
    ck_assert_int_eq(chunk->sorted, sorted);
    if (chunk->has_sum || chunk->rising)
        ck_assert_int_eq(chunk->rising, sorted && !repeats);
    ck_assert_int_eq(chunk->has_sum, vector->lane == LANE_I32 || vector->lane == LANE_I64);
    ck_assert(chunk->sum == sum);
    assert_zone(chunk->bounds, zone_of(vector, 0, row_count));
    for (size_t first = 0; first < row_count; first += ZONE_ROWS)
        assert_zone(chunk->zones[first / ZONE_ROWS],
                    zone_of(vector, first, MIN(row_count, first + ZONE_ROWS)));
}

static void assert_csv_sizes(const struct sample *sample, struct rows *rows)
{
    uint64_t *sizes = ARENA_NEW(&arena, uint64_t, rows->batch_count), total = 0, row_count = 0;
    ASSERT_OK(rows->ops->csv_sizes(rows, sizes, &err), &err);
    for (const struct batch *group = sample->groups; group->row_count; group++) {
        for (size_t first = 0; first < group->row_count; first += BATCH_ROWS) {
            uint64_t size = 0;
            for (size_t i = 0; i < group->column_count; i++)
                size += csv_measure(sample->schema.columns[i].type, &group->columns[i], first,
                                    MIN(BATCH_ROWS, group->row_count - first), ISA_PORTABLE);
            ck_assert_uint_eq(*sizes++, size);
            total += size;
        }
        row_count += group->row_count;
    }
    ck_assert_uint_eq(rows->csv_bytes, total);
    ck_assert_uint_eq(rows->row_count, row_count);
}

START_TEST(every_type_comes_back)
{
    uint64_t seed = _i;
    size_t lengths[] = { _i ? 1 + test_random(&seed) % 20000 : CHUNK_MAX_ROWS,
                         1 + test_random(&seed) % 20000, 1 + _i, 0 };
    struct sample *sample = sample_create(seed, SAMPLE_TYPE_COUNT, lengths);
    const struct row_group *groups;
    struct snapshot *snapshot = store_and_reopen(sample, &groups);

    assert_csv_sizes(sample, &snapshot->tables[0]->rows);
    for (size_t g = 0; g < sample->group_count; g++) {
        ck_assert_uint_eq(groups[g].row_count, lengths[g]);
        for (size_t i = 0; i < SAMPLE_TYPE_COUNT; i++) {
            ck_assert(type_equal(groups[g].chunks[i].type, sample->schema.columns[i].type));
            assert_statistics(&groups[g].chunks[i], &sample->groups[g].columns[i], lengths[g]);
        }
    }
    ck_assert_uint_eq(store_cache_bytes(db.store), 0);
    assert_table(db.store, "t", sample);
    snapshot_unref(snapshot);
    sample_destroy(sample);
}
END_TEST

static void assert_gather(const struct row_group *group, size_t column,
                          const struct vector *expected, size_t max_step, uint64_t *seed)
{
    uint32_t rows[BATCH_ROWS];
    size_t count = 0;
    for (size_t row = test_random(seed) % group->row_count;
         row < group->row_count && count < BATCH_ROWS; row += 1 + test_random(seed) % max_step)
        rows[count++] = row;

    struct column_reader reader;
    struct vector vector;
    column_reader_open(&reader, group, column, isa_best());
    ASSERT_OK(column_gather(&reader, rows, count, &arena, &vector, &err), &err);
    for (size_t i = 0; i < count; i++)
        if (!same_row(&vector, i, expected, rows[i]))
            ck_abort_msg("column %zu, row %u differs", column, rows[i]);
    column_reader_close(&reader);
    column_reader_close(&reader);
}

static void assert_filter(const struct row_group *group, size_t column,
                          const struct vector *expected, uint64_t *seed)
{
    struct range range = { .low = vector_value(expected, test_random(seed) % group->row_count),
                           .high.is_null = true };
    size_t block = test_random(seed) % (group->row_count / BATCH_ROWS);
    uint64_t mask[MASK_WORDS];
    mask_fill(mask, BATCH_ROWS);

    struct column_reader reader;
    const struct chunk_filter *filter;
    column_reader_open(&reader, group, column, isa_best());
    ASSERT_OK(column_filter_create(&reader, &range, &arena, &filter, &err), &err);
    ASSERT_OK(column_filter(&reader, block, filter, mask, &arena, &err), &err);
    for (size_t row = 0; row < BATCH_ROWS; row++) {
        struct value value = vector_value(expected, block * BATCH_ROWS + row);
        if (mask_test(mask, row) != range_contains(&range, expected->lane, &value))
            ck_abort_msg("column %zu, block %zu, row %zu differs", column, block, row);
    }
    column_reader_close(&reader);
}

START_TEST(readers_fetch_the_pages_they_need)
{
    uint64_t seed = 40 + _i;
    struct sample *sample = sample_create(seed, 6, (size_t[]){ CHUNK_MAX_ROWS - _i, 0 });
    const struct row_group *group;
    struct snapshot *snapshot = store_and_reopen(sample, &group);

    for (size_t i = 0; i < sample->schema.column_count; i++) {
        for (size_t max_step = CHUNK_MAX_ROWS; max_step; max_step /= 4) {
            assert_filter(group, i, &sample->groups[0].columns[i], &seed);
            assert_gather(group, i, &sample->groups[0].columns[i], max_step, &seed);
        }
    }
    snapshot_unref(snapshot);
    sample_destroy(sample);
}
END_TEST

/* One full row group of integers that repeat after `period` rows. */
static struct sample *periodic_sample(size_t period)
{
    struct sample *sample = sample_create(0, 1, (size_t[]){ CHUNK_MAX_ROWS, 0 });
    struct vector *vector = ARENA_NEW(&arena, struct vector, 1);
    int32_t *values = vector_create(vector, LANE_I32, CHUNK_MAX_ROWS, &arena);
    uint64_t seed = 1;
    for (size_t row = 0; row < CHUNK_MAX_ROWS; row++)
        values[row] = row < period ? (int32_t)test_random(&seed) : values[row - period];
    sample->groups[0].columns = vector;
    return sample;
}

START_TEST(one_row_costs_one_page)
{
    struct sample *sample = periodic_sample(CHUNK_MAX_ROWS);
    const struct row_group *group;
    struct snapshot *snapshot = store_and_reopen(sample, &group);

    struct column_reader reader;
    struct vector vector;
    column_reader_open(&reader, group, 0, isa_best());
    ASSERT_OK(column_gather(&reader, &(uint32_t){ 70000 }, 1, &arena, &vector, &err), &err);
    ck_assert(same_row(&vector, 0, sample->groups[0].columns, 70000));
    ck_assert_uint_lt(store_cache_bytes(db.store), PAGE_TARGET_BYTES + (8 << 10));
    ck_assert_uint_gt(group->chunks[0].encoded_bytes, PAGE_TARGET_BYTES + (64 << 10));
    column_reader_close(&reader);
    snapshot_unref(snapshot);
    sample_destroy(sample);
}
END_TEST

START_TEST(zstd_wraps_pages_that_shrink)
{
    struct sample *sample = periodic_sample(_i ? 2 * BATCH_ROWS : CHUNK_MAX_ROWS);
    const struct row_group *group;
    struct snapshot *snapshot = store_and_reopen(sample, &group);

    struct stat st;
    ck_assert_int_eq(fstatat(db.directory_fd, "segment-0000000000000001", &st, 0), 0);
    if (_i)
        ck_assert_uint_lt(st.st_size, group->chunks[0].encoded_bytes / 2);
    else
        ck_assert_uint_gt(st.st_size, group->chunks[0].encoded_bytes);
    assert_table(db.store, "t", sample);
    snapshot_unref(snapshot);
    sample_destroy(sample);
}
END_TEST

START_TEST(integers_may_come_in_a_narrower_lane)
{
    struct sample *sample = periodic_sample(CHUNK_MAX_ROWS);
    struct column column = { "n", _i ? TYPE_NUMERIC_OF(38, 0) : TYPE_OF(TYPE_BIGINT) };
    sample->schema.columns = &column;
    const struct row_group *group;
    struct snapshot *snapshot = store_and_reopen(sample, &group);

    struct vector wide = sample->groups[0].columns[0];
    ASSERT_OK(
        vector_flatten(&wide, type_lane(column.type), CHUNK_MAX_ROWS, isa_best(), &arena, &err),
        &err);
    sample->groups[0].columns = &wide;
    assert_statistics(&group->chunks[0], &wide, CHUNK_MAX_ROWS);
    assert_csv_sizes(sample, &snapshot->tables[0]->rows);
    assert_table(db.store, "t", sample);
    snapshot_unref(snapshot);
    sample_destroy(sample);
}
END_TEST

START_TEST(a_writer_gives_chunks_back)
{
    struct sample *sample = sample_create(_i, SAMPLE_TYPE_COUNT, (size_t[]){ 9001, 0 });
    struct segment_writer *writer;
    struct vector vectors[SAMPLE_TYPE_COUNT];
    ASSERT_OK(segment_writer_create(db.store, SAMPLE_TYPE_COUNT, &writer, &err), &err);
    ASSERT_OK(sample_put_group(sample, 0, writer, isa_best(), &err), &err);
    for (size_t i = 0; i < SAMPLE_TYPE_COUNT; i++)
        ASSERT_OK(segment_writer_get(writer, 0, i, isa_best(), &arena, &vectors[i], &err), &err);
    ck_assert_uint_eq(store_cache_bytes(db.store), 0);
    segment_writer_destroy(writer);
    ck_assert_uint_eq(test_store_segment_files(&db), 0);

    for (size_t i = 0; i < SAMPLE_TYPE_COUNT; i++) {
        const struct vector *expected = &sample->groups[0].columns[i];
        ck_assert(vectors[i].form == FORM_FLAT && vectors[i].lane == expected->lane);
        for (size_t row = 0; row < sample->groups[0].row_count; row++)
            if (!same_row(&vectors[i], row, expected, row))
                ck_abort_msg("column %zu, row %zu differs", i, row);
    }
    sample_destroy(sample);
}
END_TEST

static void commit_segments(const char *name, const struct schema *schema, size_t count,
                            struct segment *const *segments)
{
    struct table_contents contents = {
        .name = name, .schema = *schema, .segment_count = count, .segments = segments
    };
    struct transaction *transaction;
    ASSERT_OK(transaction_begin(db.store, &transaction, &err), &err);
    ASSERT_OK(transaction_put(transaction, &contents, &err), &err);
    ASSERT_OK(transaction_commit(transaction, &err), &err);
}

START_TEST(sealing_again_leaves_the_first_segment)
{
    struct sample *early = sample_create(1, 4, (size_t[]){ 1500, 0 });
    struct sample *late = sample_create(2, 4, (size_t[]){ 3000, 10, 0 });
    struct sample both = { .schema = early->schema,
                           .group_count = 3,
                           .groups = { early->groups[0], late->groups[0], late->groups[1] },
                           .arena.budget = &arena_budget };
    struct segment_writer *writer;
    struct segment *segments[2];
    ASSERT_OK(segment_writer_create(db.store, 4, &writer, &err), &err);
    ASSERT_OK(sample_put_group(early, 0, writer, isa_best(), &err), &err);
    ASSERT_OK(segment_writer_seal(writer, &early->schema, 1, &segments[0], &err), &err);
    commit_segments("early", &early->schema, 1, segments);

    ASSERT_OK(sample_put_group(late, 0, writer, isa_best(), &err), &err);
    ASSERT_OK(sample_put_group(late, 1, writer, isa_best(), &err), &err);
    ASSERT_OK(segment_writer_seal(writer, &late->schema, 2, &segments[1], &err), &err);
    ck_assert_uint_eq(segment_row_count(segments[1]), 3010);
    commit_segments("both", &both.schema, 2, segments);
    segment_writer_destroy(writer);
    segment_unref(segments[0]);
    segment_unref(segments[1]);

    test_store_open(&db);
    assert_table(db.store, "early", early);
    ASSERT_OK(test_drop(db.store, "early", &err), &err);
    ck_assert_uint_eq(test_store_segment_files(&db), 1);
    assert_table(db.store, "both", &both);
    ASSERT_OK(test_drop(db.store, "both", &err), &err);
    ck_assert_uint_eq(test_store_segment_files(&db), 0);
    sample_destroy(early);
    sample_destroy(late);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("segment");
    tcase_set_timeout(tests, 120);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, every_type_comes_back, 0, 8);
    tcase_add_loop_test(tests, readers_fetch_the_pages_they_need, 0, 4);
    tcase_add_test(tests, one_row_costs_one_page);
    tcase_add_loop_test(tests, zstd_wraps_pages_that_shrink, 0, 2);
    tcase_add_loop_test(tests, integers_may_come_in_a_narrower_lane, 0, 2);
    tcase_add_loop_test(tests, a_writer_gives_chunks_back, 0, 4);
    tcase_add_test(tests, sealing_again_leaves_the_first_segment);

    Suite *suite = suite_create("segment");
    suite_add_tcase(suite, tests);
    return suite;
}
