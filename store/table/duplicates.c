/* duplicates.c: the new rows' hashes go in a table that the old rows' are looked up in. Keys are
 * not kept: equal hashes are rare enough to read both rows again. A table too large for its share
 * of memory is built in several passes, each for some of the hashes.
 */
#include "store/table/duplicates.h"

#include "store/vector/hash.h"
#include "store/vector/mask_kernels.h"

enum { MEMORY_SHARE = 4, PREFETCH_ROWS = 16 };

struct slot {
    uint64_t hash; /* 0 while it is empty */
    uint64_t row_id;
};

struct key_column {
    size_t column;
    enum lane lane;
    struct zone bounds; /* of the new rows */
    struct column_reader reader;
};

struct search {
    const struct row_group *groups;
    size_t first_group, group_count;
    size_t column_count;
    struct key_column *columns;
    enum isa isa;
    struct job *job;
    duplicate_visitor *visit;
    void *context;

    /* The new values of the first column, which old rows are tested against while encoded. */
    bool has_range;
    struct range range;

    uint32_t pass, pass_count;
    size_t slot_count;
    struct slot *slots;
    struct arena arena, group_arena, scratch;
};

int row_fetch(struct column_reader *reader, const struct row_group *groups, uint64_t row_id,
              size_t column, enum isa isa, struct arena *arena, struct value *out,
              struct error *err)
{
    uint32_t rows[1 + MASK_ROWS_SLACK] = { row_id % CHUNK_MAX_ROWS };
    struct vector values;

    column_reader_open(reader, &groups[row_id / CHUNK_MAX_ROWS], column, isa);
    TRY(column_gather(reader, rows, 1, arena, &values, err));
    *out = vector_value(&values, 0);
    return 0;
}

static int compare_keys(struct search *search, uint64_t a, uint64_t b, bool *equal,
                        struct error *err)
{
    int rc = 0;
    *equal = true;
    for (size_t i = 0; !rc && *equal && i < search->column_count; i++) {
        const struct key_column *key = &search->columns[i];
        struct column_reader readers[2];
        struct value values[2];
        size_t opened = 0;
        for (; !rc && opened < 2; opened++)
            rc = row_fetch(&readers[opened], search->groups, opened ? b : a, key->column,
                           search->isa, &search->scratch, &values[opened], err);
        *equal = !rc && value_compare(key->lane, &values[0], &values[1]) == 0;
        while (opened)
            column_reader_close(&readers[--opened]);
    }
    return rc;
}

static ALWAYS_INLINE void mix_lane(enum lane lane, const void *data, const uint32_t *rows,
                                   size_t count, uint64_t *hashes)
{
    for (size_t i = 0; i < count; i++) {
        struct value value;
        if (lane_is_integer(lane))
            value.integer = lane_load(lane, data, rows[i]);
        else
            memcpy(&value, (const char *)data + rows[i] * lane_size(lane), lane_size(lane));
        hashes[rows[i]] = hash_mix(hashes[rows[i]], hash_word(lane, &value));
    }
}

/* Hashes the block's rows in `mask`, and takes out of it those whose key has a NULL. */
static int hash_block(struct search *search, size_t block, uint64_t *mask, uint64_t *hashes,
                      struct error *err)
{
    size_t row_count = row_group_block_rows(search->columns->reader.group, block);
    for (size_t row = 0; row < row_count; row++)
        hashes[row] = HASH_SEED;

    for (size_t i = 0; i < search->column_count; i++) {
        struct vector values;
        uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
        TRY(column_decode(&search->columns[i].reader, block, &search->scratch, &values, err));
        TRY(vector_flatten(&values, values.lane, row_count, search->isa, &search->scratch, err));
        if (values.nulls)
            mask_and_not(mask, values.nulls);
        size_t count = mask_rows(search->isa, mask, 0, rows);
        if (values.lane == LANE_I32)
            mix_lane(LANE_I32, values.data, rows, count, hashes);
        else if (values.lane == LANE_I64)
            mix_lane(LANE_I64, values.data, rows, count, hashes);
        else
            mix_lane(values.lane, values.data, rows, count, hashes);
    }
    return 0;
}

static size_t home_of(const struct search *search, uint64_t hash)
{
    return (size_t)((uint128)hash * search->slot_count >> 64);
}

static int look_up(struct search *search, uint64_t hash, uint64_t row_id, bool is_new,
                   struct error *err)
{
    size_t at = home_of(search, hash);
    for (; search->slots[at].hash; at = at + 1 < search->slot_count ? at + 1 : 0) {
        bool equal = false;
        uint64_t first_id = search->slots[at].row_id;
        if (search->slots[at].hash == hash)
            TRY(compare_keys(search, row_id, first_id, &equal, err));
        if (equal)
            return search->visit(search->context, MAX(row_id, first_id), MIN(row_id, first_id),
                                 err);
    }
    if (is_new)
        search->slots[at] = (struct slot){ hash, row_id };
    return 0;
}

static int look_up_block(struct search *search, size_t block, uint64_t *mask, bool is_new,
                         struct error *err)
{
    uint64_t hashes[BATCH_ROWS];
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    TRY(hash_block(search, block, mask, hashes, err));

    uint64_t first_id = search->columns->reader.group->first_row_id + block * BATCH_ROWS;
    size_t count = mask_rows(search->isa, mask, 0, rows);
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hashes[rows[i]];
        if (i + PREFETCH_ROWS < count)
            prefetch_line(&search->slots[home_of(search, hashes[rows[i + PREFETCH_ROWS]])]);
        if ((uint64_t)(uint32_t)hash * search->pass_count >> 32 == search->pass)
            TRY(look_up(search, hash | 1, first_id + rows[i], is_new, err));
    }
    return 0;
}

static bool may_match(const struct search *search, const struct row_group *group, int zone)
{
    for (size_t i = 0; i < search->column_count; i++) {
        const struct chunk *chunk = &group->chunks[search->columns[i].column];
        struct zone old = zone < 0 ? chunk->bounds : chunk->zones[zone];
        if (old.min > search->columns[i].bounds.max || old.max < search->columns[i].bounds.min)
            return false;
    }
    return true;
}

static int look_up_blocks(struct search *search, const struct row_group *group, bool is_new,
                          struct error *err)
{
    struct column_reader *first = &search->columns->reader;
    const struct chunk_filter *filter = NULL;
    arena_reset(&search->group_arena);
    if (!is_new && search->has_range)
        TRY(column_filter_create(first, &search->range, &search->group_arena, &filter, err));

    for (size_t block = 0; block < row_group_blocks(group); block++) {
        uint64_t mask[MASK_WORDS];
        if (!may_match(search, group, (int)(block / ZONE_BLOCKS)) ||
            !row_group_live(group, block, mask))
            continue;
        arena_reset(&search->scratch);
        if (filter)
            TRY(column_filter(first, block, filter, mask, &search->scratch, err));
        if (mask_any(mask))
            TRY(look_up_block(search, block, mask, is_new, err));
    }
    return 0;
}

static int look_up_groups(struct search *search, size_t first, size_t end, struct error *err)
{
    for (size_t g = first; g < end; g++) {
        if (!may_match(search, &search->groups[g], -1))
            continue;
        TRY(job_check(search->job, err));
        for (size_t i = 0; i < search->column_count; i++)
            column_reader_open(&search->columns[i].reader, &search->groups[g],
                               search->columns[i].column, search->isa);
        int rc = look_up_blocks(search, &search->groups[g], g >= search->first_group, err);
        for (size_t i = 0; i < search->column_count; i++)
            column_reader_close(&search->columns[i].reader);
        TRY(rc);
    }
    return 0;
}

/* Order keys are the values themselves in the narrow integer lanes. One row is its own range. */
static int find_range(struct search *search, uint64_t new_rows, struct error *err)
{
    const struct key_column *key = search->columns;
    if (key->lane == LANE_I32 || key->lane == LANE_I64) {
        search->range =
            (struct range){ .low.integer = key->bounds.min, .high.integer = key->bounds.max };
        search->has_range = true;
    }
    if (search->has_range || new_rows > 1)
        return 0;

    struct column_reader reader;
    struct value value;
    int rc = row_fetch(&reader, search->groups, search->groups[search->first_group].first_row_id,
                       key->column, search->isa, &search->arena, &value, err);
    if (!rc && !value.is_null) {
        if (key->lane == LANE_TEXT &&
            !(value.text.data = arena_copy(&search->arena, value.text.data, value.text.size)))
            rc = error_memory(err);
        search->range = (struct range){ value, value };
        search->has_range = true;
    }
    column_reader_close(&reader);
    return rc;
}

/* Whether a column of the key rises through the new rows, from above all of the old ones. */
static bool is_plainly_unique(const struct search *search, const struct key_column *key)
{
    int64_t max = INT64_MIN;
    for (size_t g = 0; g < search->group_count; g++) {
        const struct chunk *chunk = &search->groups[g].chunks[key->column];
        if (g >= search->first_group && (!chunk->rising || chunk->bounds.min <= max))
            return false;
        max = MAX(max, chunk->bounds.max);
    }
    return true;
}

static int run(struct search *search, const struct schema *schema, const struct table_index *index,
               struct error *err)
{
    uint64_t new_rows = 0;
    for (size_t g = search->first_group; g < search->group_count; g++)
        new_rows += search->groups[g].row_count;
    if (!(search->columns = ARENA_NEW(&search->arena, struct key_column, index->column_count)))
        return error_memory(err);

    for (size_t i = 0; i < index->column_count; i++) {
        struct key_column *key = &search->columns[search->column_count++];
        key->column = schema_find_id(schema, index->column_ids[i], 0);
        key->lane = type_lane(schema->columns[key->column].type);
        key->bounds = ZONE_EMPTY;
        for (size_t g = search->first_group; g < search->group_count; g++) {
            struct zone bounds = search->groups[g].chunks[key->column].bounds;
            key->bounds.min = MIN(key->bounds.min, bounds.min);
            key->bounds.max = MAX(key->bounds.max, bounds.max);
        }
        if (key->bounds.min > key->bounds.max || is_plainly_unique(search, key))
            return 0;
    }
    TRY(find_range(search, new_rows, err));

    size_t slot_count = 2 * new_rows + BATCH_ROWS / 16;
    search->pass_count = divide_up(slot_count * sizeof(struct slot),
                                   MAX(search->arena.budget->limit_bytes / MEMORY_SHARE, 1 << 20));
    search->slot_count = divide_up(slot_count, search->pass_count);
    if (!(search->slots = arena_alloc(&search->arena, search->slot_count * sizeof(struct slot))))
        return error_memory(err);
    for (; search->pass < search->pass_count; search->pass++) {
        memset(search->slots, 0, search->slot_count * sizeof(struct slot));
        TRY(look_up_groups(search, search->first_group, search->group_count, err));
        TRY(look_up_groups(search, 0, search->first_group, err));
    }
    return 0;
}

int table_find_duplicates(struct table *table, const struct table_index *index, size_t first_group,
                          const struct runtime *runtime, struct job *job, duplicate_visitor *visit,
                          void *context, struct error *err)
{
    struct search search = { .first_group = first_group,
                             .isa = runtime->isa,
                             .job = job,
                             .visit = visit,
                             .context = context };
    TRY(table_row_groups(table, &search.groups, &search.group_count, err));
    arena_init(&search.arena, runtime->budget);
    arena_init(&search.group_arena, runtime->budget);
    arena_init(&search.scratch, runtime->budget);
    int rc = run(&search, &table->contents.schema, index, err);
    arena_fini(&search.arena);
    arena_fini(&search.group_arena);
    arena_fini(&search.scratch);
    return rc == -EIO ? error_wrap(err, rc, "reading table \"%s\"", table->contents.name) : rc;
}
