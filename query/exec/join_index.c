#include "query/exec/join_index.h"

#include "store/vector/vector_kernels.h"

#define NO_ID UINT32_MAX

/* Rows for each bucket: few enough that it is seldom full, and fewer while the cache has room. */
enum { BUCKET_ROWS = 4, CACHED_BUCKET_ROWS = 2, CACHED_ROWS = 16 << 10 };

/* An array over a whole bitmap spares the ranks, if it is nearly full or fits the cache. */
enum { ARRAY_SLOTS_PER_KEY = 2, CACHED_ARRAY_SLOTS = 24 << 10 };

/* Each thread that sorts rows by id reads all the ids, so few are of use. */
enum { MAX_ID_RANGES = 8 };

struct index_build {
    struct join_index *index;
    const struct runtime *runtime;
    struct job *job;
    struct vector *slices; /* for each worker, one for each key */
    uint32_t *ids;         /* of each row; NULL if they are not wanted */
    size_t stripe_count, range_count;
    atomic_size_t keyed_rows, distinct_keys;
};

/* Sets words[row], and clears from `live` rows that cannot match. */
static void make_words(const struct join_index *index, const struct key_batch *batch,
                       struct entry_cache *caches, struct budget *budget, uint64_t *live,
                       uint64_t *words)
{
    uint32_t room[BATCH_ROWS];

    if (index->table.exact)
        keys_pack(batch, live, words);
    else
        join_kernels_for(batch->isa)
            ->widen_hashes(keys_hash(batch, caches, budget, live, room), batch->row_count, words);
}

static void find_in_bitmap(const struct join_index *index, const struct key_batch *batch,
                           uint64_t *live, uint32_t *ids)
{
    uint32_t room[BATCH_ROWS];
    struct key_codes codes = key_bitmap_test(&index->bitmap, batch, live, room);

    if (index->has_ids)
        key_set_kernels_for(batch->isa)
            ->bitmap_rank(index->bitmap.bits, index->ranks, codes, live, ids);
}

static void insert_batch(struct index_build *build, const struct key_batch *batch, size_t first_row,
                         uint64_t *live, uint32_t *ids)
{
    const struct join_index *index = build->index;
    uint64_t words[BATCH_ROWS];

    make_words(index, batch, NULL, NULL, live, words);
    build->keyed_rows += mask_count(batch->isa, live);
    build->distinct_keys +=
        join_kernels_for(batch->isa)->insert(&index->table, batch, first_row, words, live, ids);
}

/* Finds the ids of a stripe's rows; a hash table gives them out as it is filled. */
static void identify_stripe(void *context, unsigned worker, size_t stripe)
{
    struct index_build *build = context;
    const struct build_keys *keys = &build->index->keys;
    size_t end = MIN((stripe + 1) * KEY_STRIPE_ROWS, keys->row_count);
    uint64_t live[MASK_WORDS], keyless[MASK_WORDS];
    uint32_t unwanted[BATCH_ROWS];

    for (size_t first = stripe * KEY_STRIPE_ROWS; first < end && !build->job->cancelled;
         first += BATCH_ROWS) {
        struct key_batch batch = build_keys_slice(keys, first, build->runtime->isa,
                                                  build->slices + worker * keys->count, live);
        uint32_t *ids = build->ids ? build->ids + first : unwanted;
        mask_copy(keyless, live);
        if (build->index->bitmap.bits)
            find_in_bitmap(build->index, &batch, live, ids);
        else
            insert_batch(build, &batch, first, live, ids);
        mask_and_not(keyless, live);
        MASK_FOR_EACH (row, keyless)
            ids[row] = NO_ID;
    }
}

static int identify(struct index_build *build, struct error *err)
{
    const struct join_index *index = build->index;
    size_t size_bytes = round_up(index->keys.row_count, BATCH_ROWS) * sizeof *build->ids;

    if (index->has_ids && !(build->ids = memory_alloc(build->runtime->budget, size_bytes)))
        return error_memory(err);
    runtime_spread(build->runtime, build->stripe_count, identify_stripe, build);
    return job_check(build->job, err);
}

static void place_unique_stripe(void *context, unsigned worker, size_t stripe)
{
    const struct index_build *build = context;
    size_t end = MIN((stripe + 1) * KEY_STRIPE_ROWS, build->index->keys.row_count);

    (void)worker;
    for (size_t row = stripe * KEY_STRIPE_ROWS; row < end; row++)
        if (build->ids[row] != NO_ID)
            build->index->rows[build->ids[row]] = row;
}

/* One pass of a counting sort, over the rows with one range of ids. The first counts into
 * starts[id + 2]. The second, once the index has `rows`, moves starts[id + 1] past each. */
static void sort_range(void *context, unsigned worker, size_t range)
{
    const struct index_build *build = context;
    const struct join_index *index = build->index;
    uint32_t low = index->id_count * range / build->range_count;
    uint32_t span = index->id_count * (range + 1) / build->range_count - low;
    uint32_t own[BATCH_ROWS];

    (void)worker;
    for (size_t first = 0; first < index->keys.row_count && !build->job->cancelled;
         first += BATCH_ROWS) {
        size_t count = 0, end = MIN(first + BATCH_ROWS, index->keys.row_count);
        for (size_t row = first; row < end; row++) {
            own[count] = row;
            count += build->ids[row] - low < span;
        }
        for (size_t i = 0; !index->rows && i < count; i++)
            index->starts[build->ids[own[i]] + 2]++;
        for (size_t i = 0; index->rows && i < count; i++)
            index->rows[index->starts[build->ids[own[i]] + 1]++] = own[i];
    }
}

static int place_repeated(struct index_build *build, bool in_order, struct arena *arena,
                          struct error *err)
{
    struct join_index *index = build->index;

    if (!(index->starts = ARENA_NEW(arena, uint32_t, index->id_count + 2)))
        return error_memory(err);
    build->range_count = MIN(MIN(build->runtime->threads, MAX_ID_RANGES), build->stripe_count);
    runtime_spread(build->runtime, build->range_count, sort_range, build);
    TRY(job_check(build->job, err));
    for (size_t id = 0; id < index->id_count; id++)
        index->starts[id + 2] += index->starts[id + 1];
    if (in_order) {
        index->starts++;
        return 0;
    }
    if (!(index->rows = arena_alloc(arena, index->keys.row_count * sizeof *index->rows)))
        return error_memory(err);
    runtime_spread(build->runtime, build->range_count, sort_range, build);
    return 0;
}

static bool needs_ids(const struct join_index *index, enum index_use use)
{
    return use == INDEX_ROWS || (use == INDEX_COUNTS && !index->unique);
}

static int build_dense(struct index_build *build, enum index_use use, struct arena *arena,
                       struct error *err)
{
    struct join_index *index = build->index;
    struct key_bitmap *bitmap = &index->bitmap;

    TRY(key_bitmap_build(bitmap, &index->keys, build->runtime, arena, err));
    index->unique = bitmap->key_count == bitmap->row_count;
    index->key_count = bitmap->key_count;
    index->id_count = bitmap->range;
    if (!(index->has_ids = needs_ids(index, use)))
        return 0;

    if (bitmap->range > MAX(ARRAY_SLOTS_PER_KEY * bitmap->key_count, CACHED_ARRAY_SLOTS)) {
        index->id_count = bitmap->key_count;
        size_t word_count = mask_words(bitmap->range);
        if (!(index->ranks = arena_alloc(arena, word_count * sizeof *index->ranks)))
            return error_memory(err);
        key_set_kernels_for(build->runtime->isa)
            ->bitmap_count(bitmap->bits, word_count, index->ranks);
    }
    bool in_order = bitmap->sorted && bitmap->row_count == index->keys.row_count;
    if (in_order && index->unique && index->id_count == index->key_count)
        return 0;
    TRY(identify(build, err));
    if (!index->unique)
        return place_repeated(build, in_order, arena, err);
    if (!(index->rows = ARENA_NEW(arena, uint32_t, index->id_count)))
        return error_memory(err);
    runtime_spread(build->runtime, build->stripe_count, place_unique_stripe, build);
    return 0;
}

static void clear_stripe(void *context, unsigned worker, size_t stripe)
{
    const struct index_build *build = context;
    const struct join_table *table = &build->index->table;
    size_t first = table->bucket_count * stripe / build->stripe_count;
    size_t end = table->bucket_count * (stripe + 1) / build->stripe_count;

    (void)worker;
    memset(table->slots + first * BUCKET_SLOTS, 0, (end - first) * BUCKET_SLOTS * sizeof(uint64_t));
}

static int build_hashed(struct index_build *build, enum index_use use, struct arena *arena,
                        struct error *err)
{
    struct join_index *index = build->index;
    struct join_table *table = &index->table;
    size_t row_count = index->keys.row_count;
    uint64_t range = build_keys_range(&index->keys);

    table->row_bits = 64 - __builtin_clzll(row_count);
    table->exact = range && range <= UINT64_MAX >> table->row_bits;
    table->bucket_count =
        4 + row_count / (row_count <= CACHED_ROWS ? CACHED_BUCKET_ROWS : BUCKET_ROWS);
    if (!(table->slots = arena_alloc(arena, table->bucket_count * BUCKET_SLOTS * sizeof(uint64_t))))
        return error_memory(err);
    runtime_spread(build->runtime, build->stripe_count, clear_stripe, build);

    index->has_ids = use != INDEX_PRESENCE;
    TRY(identify(build, err));
    index->unique = build->distinct_keys == build->keyed_rows;
    index->key_count = build->distinct_keys;
    index->id_count = row_count;
    index->has_ids = needs_ids(index, use);
    return index->has_ids && !index->unique ? place_repeated(build, false, arena, err) : 0;
}

static int build_keyless(struct join_index *index, enum index_use use, struct arena *arena,
                         struct error *err)
{
    index->unique = index->keys.row_count == 1;
    index->has_ids = needs_ids(index, use);
    index->key_count = index->id_count = 1;
    if (index->unique)
        return 0;
    index->starts =
        arena_copy(arena, (uint32_t[]){ 0, index->keys.row_count }, 2 * sizeof(uint32_t));
    return index->starts ? 0 : error_memory(err);
}

int join_index_build(struct join_index *index, const struct build_keys *keys, enum index_use use,
                     const struct runtime *runtime, struct job *job, struct arena *arena,
                     struct error *err)
{
    *index = (struct join_index){ *keys };
    if (!keys->count)
        return build_keyless(index, use, arena, err);

    struct index_build build = { index, runtime, job,
                                 ARENA_NEW(arena, struct vector, runtime->threads * keys->count),
                                 .stripe_count = divide_up(keys->row_count, KEY_STRIPE_ROWS) };
    if (!build.slices)
        return error_memory(err);

    int rc = key_bitmap_suits(keys) ? build_dense(&build, use, arena, err)
                                    : build_hashed(&build, use, arena, err);
    memory_free(build.ids);
    return rc ? rc : job_check(job, err);
}

static void find_in_table(const struct join_index *index, const struct key_batch *batch,
                          struct budget *budget, uint64_t *live, struct index_cursor *cursor)
{
    uint64_t words[BATCH_ROWS];

    make_words(index, batch, cursor->entry_hashes, budget, live, words);
    join_kernels_for(batch->isa)->find(&index->table, batch, words, live, cursor->ids);
}

/* What is known of a dictionary's entry. */
enum { UNKNOWN, ABSENT, FIRST_ID };

static void find_all_entries(const struct join_index *index, const struct key_batch *batch,
                             uint32_t *known, struct budget *budget, struct index_cursor *cursor)
{
    const struct dictionary *dictionary = batch->vectors->dictionary;
    uint64_t found[MASK_WORDS];

    for (size_t first = 0; first < dictionary->count; first += BATCH_ROWS) {
        struct vector texts = { LANE_TEXT, FORM_FLAT, dictionary->entries + first };
        struct key_batch entries = { batch->build, &texts,
                                     MIN(dictionary->count - first, BATCH_ROWS), batch->isa };
        mask_fill(found, entries.row_count);
        find_in_table(index, &entries, budget, found, cursor);
        for (size_t i = 0; i < entries.row_count; i++)
            known[first + i] = ABSENT + mask_test(found, i) + cursor->ids[i];
    }
}

/* For one key of dictionary codes. The first NULL row stands for the others. */
static void find_by_entry(const struct join_index *index, const struct key_batch *batch,
                          uint32_t *known, struct budget *budget, uint64_t *live,
                          struct index_cursor *cursor)
{
    const int32_t *codes = batch->vectors->data;
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK], numbers[BATCH_ROWS], null_number = ABSENT;
    uint64_t fresh[MASK_WORDS] = { 0 }, nulls[MASK_WORDS] = { 0 };

    if (entry_cache_serve(&cursor->entry_ids, mask_count(batch->isa, live)))
        find_all_entries(index, batch, known, budget, cursor);
    if (batch->vectors->nulls) {
        mask_copy(nulls, live);
        mask_and(nulls, batch->vectors->nulls);
    }
    uint32_t null_row = mask_next(nulls, 0);
    if (null_row < BATCH_ROWS && index->keys.nulls_match[0])
        mask_set(fresh, null_row);
    mask_and_not(live, nulls);
    size_t count = cursor->entry_ids.is_whole ? 0 : mask_rows(batch->isa, live, 0, rows);
    for (size_t i = 0; i < count; i++) {
        if (known[codes[rows[i]]] == UNKNOWN) {
            known[codes[rows[i]]] = ABSENT;
            mask_set(fresh, rows[i]);
            prefetch_line(vector_text(batch->vectors, rows[i]).data);
        }
    }
    if (mask_any(fresh)) {
        find_in_table(index, batch, budget, fresh, cursor);
        MASK_FOR_EACH (row, fresh)
            *(row == null_row ? &null_number : &known[codes[row]]) = FIRST_ID + cursor->ids[row];
    }
    const struct key_set_kernels *kernels = key_set_kernels_for(batch->isa);
    struct key_codes ids = { numbers, FIRST_ID };
    vector_kernels_for(batch->isa)
        ->take(sizeof *known, known, batch->vectors->data, batch->row_count, numbers);
    if (null_number != ABSENT) {
        MASK_FOR_EACH (row, nulls)
            numbers[row] = null_number;
        mask_or(live, nulls);
    }
    kernels->bitmap_test(NULL, INT32_MAX, ids, live);
    kernels->bitmap_rank(NULL, NULL, ids, live, cursor->ids);
}

void join_index_find(const struct join_index *index, const struct vector *keys, size_t row_count,
                     const struct runtime *runtime, uint64_t *live, struct index_cursor *cursor)
{
    struct key_batch batch = { &index->keys, keys, row_count, runtime->isa };
    uint32_t *known = NULL;

    if (!index->keys.count) {
        memset(cursor->ids, 0, sizeof cursor->ids);
        return;
    }
    if (index->bitmap.bits) {
        find_in_bitmap(index, &batch, live, cursor->ids);
        return;
    }
    if (cursor->entry_hashes && index->keys.count == 1)
        known = entry_cache_get(&cursor->entry_ids, keys, runtime->budget);
    if (known)
        find_by_entry(index, &batch, known, runtime->budget, live, cursor);
    else
        find_in_table(index, &batch, runtime->budget, live, cursor);
}
