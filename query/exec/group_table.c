#include "query/exec/group_table.h"

#include "query/exec/tuple.h"

/* A hash gives the slot in its low bits, the tag in its top 16, and the partition in between. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
enum { PARTITION_SHIFT = 40 };

enum { PAGE_BYTES = 8 << 10, PAGE_MIN_GROUPS = 4, PAGE_MAX_GROUPS = PAGE_BYTES / sizeof(uint64_t) };
enum { PREFETCH_DISTANCE = 12, CACHED_SLOTS = 32 << 10, GROUP_INDEX_BYTES = 3 * sizeof(uint64_t) };
/* A table may grow past the first size while its groups have so many rows each, and new ones come
 * ever more seldom. If they come steadily, the old ones are not being used. */
enum { TABLE_BYTES = 2 << 20, MAX_TABLE_BYTES = 16 << 20, GROWING_ROWS = 3 };

/* Looking up pays if one row in so many finds its group; if not, so many times as many go without.
 * With long text each find also saves a copy, and a comparison that would miss the cache. */
enum { WORTHWHILE_ROWS = 2, WORTHWHILE_TEXT_ROWS = 8, BLIND_FACTOR = 32 };
/* Partitions of this size are merged early, if that makes them so many times smaller. */
enum { FIRST_MERGE_BYTES = 16 << 20, WORTHWHILE_SHRINKING = 3 };
/* Runs of equal keys are looked for if so many of a batch's first rows repeat the one before. */
enum { RUN_SAMPLE_ROWS = 32, RUN_SAMPLE_REPEATS = 10 };

static bool has_shape(const struct group_layout *layout, size_t exact_words, size_t text_count)
{
    struct key_shape shape = layout->keys.shape;

    return shape.exact_words == exact_words && shape.text_count == text_count &&
           shape.word_count == exact_words + 2 * text_count;
}

/* Calls an always-inline function with the keys' shape, which for the common ones is a constant. */
#define WITH_SHAPE(layout, function, ...)                                                          \
    (has_shape(layout, 1, 0)   ? function((struct key_shape){ 1, 0, 1 }, __VA_ARGS__)              \
     : has_shape(layout, 2, 0) ? function((struct key_shape){ 2, 0, 2 }, __VA_ARGS__)              \
     : has_shape(layout, 0, 1) ? function((struct key_shape){ 0, 1, 2 }, __VA_ARGS__)              \
     : has_shape(layout, 1, 1) ? function((struct key_shape){ 1, 1, 3 }, __VA_ARGS__)              \
                               : function((layout)->keys.shape, __VA_ARGS__))

int group_layout_init(struct group_layout *layout, const struct key_column *keys, size_t key_count,
                      struct group_state *states, size_t state_count, struct arena *arena,
                      struct error *err)
{
    *layout = (struct group_layout){ .state_count = state_count, .states = states };
    TRY(key_layout_init(&layout->keys, keys, key_count, arena, err));
    layout->size_bytes = layout->keys.shape.word_count * sizeof(uint64_t);
    for (size_t i = 0; i < state_count; i++) {
        states[i].offset = layout->size_bytes;
        layout->size_bytes += states[i].accumulator->state_bytes;
    }
    layout->size_bytes = MAX(layout->size_bytes, sizeof(uint64_t));
    return 0;
}

void group_table_init(struct group_table *table, const struct group_layout *layout,
                      struct budget *budget)
{
    *table = (struct group_table){ .layout = layout,
                                   .limit_bytes = TABLE_BYTES,
                                   .next_merge_bytes = FIRST_MERGE_BYTES };
    arena_init(&table->arena, budget);
    arena_init(&table->page_arena, budget);

    /* Merging such states would shrink nothing. */
    for (size_t i = 0; i < layout->state_count; i++)
        if (layout->states[i].accumulator->collects)
            table->limit_bytes = SIZE_MAX;
}

void group_table_fini(struct group_table *table)
{
    if (!table->layout)
        return;
    key_encoder_fini(&table->encoder, &table->layout->keys);
    memory_free(table->index.slots);
    arena_fini(&table->arena);
    arena_fini(&table->page_arena);
}

void group_table_close(struct group_table *table)
{
    memory_free(table->index.slots);
    table->index = (struct group_index){ 0 };
    table->limit_bytes = table->next_merge_bytes = SIZE_MAX;
}

static size_t page_room(const struct group_layout *layout)
{
    return MAX((PAGE_BYTES - sizeof(struct group_page)) / layout->size_bytes, PAGE_MIN_GROUPS) *
           layout->size_bytes;
}

static void seal(const struct page_list *list)
{
    if (list->last)
        list->last->end = list->next;
}

static bool add_page(struct group_table *table, struct page_list *list)
{
    struct group_page *page = table->free_pages;
    size_t room = page_room(table->layout);

    if (page)
        table->free_pages = page->next;
    else if (!(page = arena_alloc(&table->page_arena, sizeof *page + room)))
        return false;
    page->next = NULL;
    seal(list);
    *(list->last ? &list->last->next : &list->first) = page;
    *list = (struct page_list){ page->groups, page->groups + room, list->first, page };
    return true;
}

/* An uninitialised group, or NULL. */
static ALWAYS_INLINE uint64_t *append(struct group_table *table, struct page_list *list,
                                      size_t size)
{
    if (list->next == list->end && !add_page(table, list))
        return NULL;

    char *group = list->next;
    list->next += size;
    __builtin_prefetch(group + 192, 1); /* too many partitions fill at once for the hardware */
    return (uint64_t *)group;
}

static ALWAYS_INLINE char *add_group(struct key_shape shape, struct group_table *table,
                                     struct page_list *list, const uint64_t *key, size_t size)
{
    uint64_t *group = append(table, list, size);
    if (!group)
        return NULL;

    copy_words(group, key, shape.word_count);
    copy_words(group + shape.word_count, NULL, size / 8 - shape.word_count);
    return table->input_lasts || key_own(shape, group, &table->arena) ? (char *)group : NULL;
}

static struct page_list *partition_of(const struct group_table *table, uint64_t hash)
{
    return &table->partitions[(hash >> PARTITION_SHIFT) % GROUP_PARTITIONS];
}

static char *slot_group(uint64_t slot)
{
    return (char *)(uintptr_t)(slot & ADDRESS_MASK);
}

static uint64_t make_slot(const char *group, uint64_t hash)
{
    return (hash & ~ADDRESS_MASK) | (uintptr_t)group;
}

/* The slot that has the key's group, or the empty one where it belongs. */
static ALWAYS_INLINE uint64_t *find_slot(struct key_shape shape, struct group_index index,
                                         const uint64_t *key, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        uint64_t *slot = &index.slots[at & (index.capacity - 1)];
        if (!*slot || ((*slot ^ hash) <= ADDRESS_MASK &&
                       key_equal(shape, (const uint64_t *)slot_group(*slot), key)))
            return slot;
    }
}

/* Far ahead a slot is fetched, and nearer the group that it points to. */
static ALWAYS_INLINE void look_ahead(struct group_index index, const uint64_t *hashes)
{
    if (index.capacity <= CACHED_SLOTS)
        return;

    uint64_t near = hashes[PREFETCH_DISTANCE], slot = index.slots[near & (index.capacity - 1)];
    prefetch_line(&index.slots[hashes[2 * PREFETCH_DISTANCE] & (index.capacity - 1)]);
    prefetch_line(slot_group(slot));
}

/* Leaves some zeros after them for look_ahead(). */
static ALWAYS_INLINE void hash_keys(struct key_shape shape, const void *keys, size_t stride,
                                    size_t count, uint64_t *hashes)
{
    for (size_t i = 0; i < count; i++)
        hashes[i] = key_hash(shape, (const uint64_t *)((const char *)keys + i * stride));
    memset(hashes + count, 0, sizeof *hashes * 2 * PREFETCH_DISTANCE);
}

static int index_create(struct group_index *index, size_t group_count, struct budget *budget,
                        struct error *err)
{
    index->capacity = (size_t)2 << (64 - __builtin_clzll(group_count));
    /* While it fits the cache, a sparser index has fewer collisions to mispredict. */
    if (index->capacity < CACHED_SLOTS)
        index->capacity *= 2;
    index->slots = memory_zalloc(budget, index->capacity * sizeof *index->slots);
    return index->slots ? 0 : error_memory(err);
}

static int make_room(struct group_table *table, size_t more, struct error *err)
{
    struct group_index *index = &table->index;
    size_t size = table->layout->size_bytes;
    uint64_t hashes[PAGE_MAX_GROUPS + 2 * PREFETCH_DISTANCE];

    if (2 * (table->indexed_count + more) <= index->capacity)
        return 0;
    memory_free(index->slots);
    TRY(index_create(index, table->indexed_count + more, table->arena.budget, err));
    seal(&table->indexed);
    for (struct group_page *page = table->indexed.first; page; page = page->next) {
        size_t count = (page->end - page->groups) / size, last = index->capacity - 1;
        hash_keys(table->layout->keys.shape, page->groups, size, count, hashes);
        for (size_t i = 0; i < count; i++) {
            size_t at = hashes[i];
            __builtin_prefetch(&index->slots[hashes[i + PREFETCH_DISTANCE] & last], 1);
            while (index->slots[at & last])
                at++;
            index->slots[at & last] = make_slot(page->groups + i * size, hashes[i]);
        }
    }
    return 0;
}

static ALWAYS_INLINE bool look_up(struct key_shape shape, struct group_table *table,
                                  const uint64_t *keys, const uint32_t *rows, size_t count,
                                  char **groups)
{
    const struct group_index index = table->index;
    size_t size = table->layout->size_bytes;
    uint64_t hashes[BATCH_ROWS + 2 * PREFETCH_DISTANCE];

    hash_keys(shape, keys, 8 * shape.word_count, count, hashes);
    for (size_t i = 0; i < count; i++, keys += shape.word_count) {
        look_ahead(index, hashes + i);
        uint64_t *slot = find_slot(shape, index, keys, hashes[i]);
        if (!*slot) {
            char *group = add_group(shape, table, &table->indexed, keys, size);
            if (!group)
                return false;
            *slot = make_slot(group, hashes[i]);
            table->indexed_count++;
        }
        groups[rows[i]] = slot_group(*slot);
    }
    table->lookup_count += count;
    return true;
}

static ALWAYS_INLINE bool add_blindly(struct key_shape shape, struct group_table *table,
                                      const uint64_t *keys, const uint32_t *rows, size_t count,
                                      char **groups)
{
    size_t size = table->layout->size_bytes;

    for (size_t i = 0; i < count; i++, keys += shape.word_count)
        if (!(groups[rows[i]] =
                  add_group(shape, table, partition_of(table, key_hash(shape, keys)), keys, size)))
            return false;
    table->partitioned_count += count;
    table->blind_rows -= MIN(count, table->blind_rows);
    return true;
}

static ALWAYS_INLINE bool same_words(struct key_shape shape, const uint64_t *a, const uint64_t *b)
{
    uint64_t difference = 0;

    for (size_t i = 0; i < shape.word_count; i++)
        difference |= a[i] ^ b[i];
    return !difference;
}

/* If the keys come in runs, keeps the first of each and sets every row's run. Returns how many. */
static ALWAYS_INLINE size_t find_runs(struct key_shape shape, uint64_t *keys, size_t count,
                                      uint32_t *runs)
{
    size_t width = shape.word_count, repeats = 0, last = 0;

    for (size_t i = 1; i < MIN(count, RUN_SAMPLE_ROWS); i++)
        repeats += same_words(shape, keys + i * width, keys + (i - 1) * width);
    if (repeats < RUN_SAMPLE_REPEATS)
        return count;

    runs[0] = 0;
    for (size_t i = 1; i < count; i++)
        runs[i] = last += !same_words(shape, keys + i * width, keys + (i - 1) * width);
    for (size_t i = 1; i < count; i++)
        copy_words(keys + runs[i] * width, keys + i * width, width);
    return last + 1;
}

static int find_keys(struct group_table *table, const uint64_t *keys, const uint32_t *rows,
                     size_t count, char **groups, struct error *err)
{
    if (table->blind_rows)
        return WITH_SHAPE(table->layout, add_blindly, table, keys, rows, count, groups)
                   ? 0
                   : error_memory(err);
    TRY(make_room(table, count, err));
    return WITH_SHAPE(table->layout, look_up, table, keys, rows, count, groups) ? 0
                                                                                : error_memory(err);
}

int group_table_find(struct group_table *table, const struct batch *keys, const uint32_t *rows,
                     size_t count, char **groups, struct arena *scratch, struct error *err)
{
    const struct key_layout *layout = &table->layout->keys;
    uint64_t *words = arena_alloc(scratch, count * layout->shape.word_count * sizeof *words);
    uint32_t runs[BATCH_ROWS];
    if (!words)
        return error_memory(err);

    TRY(group_keys_encode(&table->encoder, layout, keys, rows, count, words, table->arena.budget,
                          err));
    size_t run_count = WITH_SHAPE(table->layout, find_runs, words, count, runs);
    TRY(find_keys(table, words, rows, run_count, groups, err));

    /* Each run's group stands where that of an earlier row belongs. */
    for (size_t i = count; run_count < count && i-- > 0;)
        groups[rows[i]] = groups[rows[runs[i]]];
    return 0;
}

static ALWAYS_INLINE bool partition_page(struct key_shape shape, struct group_table *table,
                                         const struct group_page *page)
{
    size_t size = table->layout->size_bytes;

    for (const char *group = page->groups; group < page->end; group += size) {
        const uint64_t *words = (const uint64_t *)group;
        uint64_t *copy = append(table, partition_of(table, key_hash(shape, words)), size);
        if (!copy)
            return false;
        copy_words(copy, words, size / 8);
    }
    return true;
}

int group_table_partition(struct group_table *table, struct error *err)
{
    if (!table->partitions &&
        !(table->partitions = ARENA_NEW(&table->page_arena, struct page_list, GROUP_PARTITIONS)))
        return error_memory(err);

    seal(&table->indexed);
    for (struct group_page *page = table->indexed.first, *next; page; page = next) {
        if (!WITH_SHAPE(table->layout, partition_page, table, page))
            return error_memory(err);
        next = page->next;
        page->next = table->free_pages;
        table->free_pages = page;
    }
    table->partitioned_count += table->indexed_count;
    table->indexed = (struct page_list){ 0 };
    table->indexed_count = table->lookup_count = table->row_count = 0;
    return 0;
}

void page_list_join(struct page_list *to, struct page_list *from)
{
    if (!from->first)
        return;
    seal(to);
    seal(from);
    *(to->last ? &to->last->next : &to->first) = from->first;
    *to = (struct page_list){ from->next, from->end, to->first, from->last };
    *from = (struct page_list){ 0 };
}

static size_t count_groups(const struct page_list *list, const struct group_layout *layout)
{
    size_t bytes = 0;

    seal(list);
    for (const struct group_page *page = list->first; page; page = page->next)
        bytes += page->end - page->groups;
    return bytes / layout->size_bytes;
}

/* The groups that stay are written over the pages that have been read. */
struct merger {
    const struct group_layout *layout;
    struct group_index index;
    struct page_list kept;
    const struct accumulation *accumulation;
};

static ALWAYS_INLINE int merge_page(struct key_shape shape, struct merger *m,
                                    struct group_page *page)
{
    const struct group_layout layout = *m->layout;
    const struct group_index index = m->index;
    size_t size = layout.size_bytes, count = (page->end - page->groups) / size;
    uint64_t hashes[PAGE_MAX_GROUPS + 2 * PREFETCH_DISTANCE];
    const char *group = page->groups, *coming = (const char *)(page->next ? page->next : page);

    hash_keys(shape, group, size, count, hashes);
    for (size_t i = 0; shape.text_count && i < count; i++)
        key_prefetch(shape, (const uint64_t *)(group + i * size));
    for (const struct group_state *s = layout.states; s < layout.states + layout.state_count; s++)
        for (size_t i = 0; s->lane == LANE_TEXT && i < count; i++)
            state_prefetch_text(group + i * size + s->offset);
    for (size_t i = 0; i < count; i++, group += size) {
        prefetch_line(coming + i * size);
        look_ahead(index, hashes + i);
        uint64_t *slot = find_slot(shape, index, (const uint64_t *)group, hashes[i]);
        if (*slot) {
            for (const struct group_state *s = layout.states;
                 s < layout.states + layout.state_count; s++)
                TRY(s->accumulator->merge(slot_group(*slot) + s->offset, group + s->offset, s->lane,
                                          m->accumulation));
            continue;
        }
        if (m->kept.next == m->kept.end) {
            struct group_page *next = m->kept.last->next;
            m->kept.last->end = m->kept.next;
            m->kept = (struct page_list){ next->groups, next->groups + page_room(&layout),
                                          m->kept.first, next };
        }
        copy_words((uint64_t *)m->kept.next, (const uint64_t *)group, size / 8);
        *slot = make_slot(m->kept.next, hashes[i]);
        m->kept.next += size;
    }
    return 0;
}

int page_list_merge(struct page_list *list, const struct group_layout *layout,
                    struct group_page **free_pages, const struct accumulation *a)
{
    struct group_page *first = list->first;
    if (!first || !list->last)
        return 0;

    struct merger m = { layout,
                        .kept = { first->groups, first->groups + page_room(layout), first, first },
                        a };
    int rc = index_create(&m.index, count_groups(list, layout), a->arena->budget, a->err);
    for (struct group_page *page = first; !rc && page; page = page->next)
        rc = WITH_SHAPE(layout, merge_page, &m, page);
    memory_free(m.index.slots);
    if (free_pages && m.kept.last != list->last) {
        list->last->next = *free_pages;
        *free_pages = m.kept.last->next;
    }
    m.kept.last->next = NULL;
    *list = m.kept;
    seal(list);
    return rc;
}

static size_t indexed_bytes(const struct group_table *table)
{
    return table->indexed_count * (table->layout->size_bytes + GROUP_INDEX_BYTES);
}

static bool is_full(const struct group_table *table)
{
    return indexed_bytes(table) > table->limit_bytes;
}

static bool may_have_repeats(const struct group_table *table)
{
    return table->partitioned_count * table->layout->size_bytes > table->next_merge_bytes;
}

bool group_table_expect(struct group_table *table, size_t row_count)
{
    if (2 * indexed_bytes(table) <= table->limit_bytes)
        table->rows_at_half = table->row_count;
    if (is_full(table) && table->limit_bytes < MAX_TABLE_BYTES &&
        table->row_count >= GROWING_ROWS * table->indexed_count &&
        4 * table->row_count >= 9 * table->rows_at_half) {
        table->limit_bytes *= 2;
        table->rows_at_half = table->row_count;
    }
    table->row_count += table->blind_rows ? 0 : row_count;
    return is_full(table) || may_have_repeats(table);
}

/* Keeps memory in proportion to the groups. The first partitions show whether it is worth it. */
static int merge_early(struct group_table *table, const struct accumulation *a)
{
    size_t before = 0, after = 0, size = table->layout->size_bytes;

    for (size_t p = 0; p < GROUP_PARTITIONS && after * WORTHWHILE_SHRINKING <= before; p++) {
        before += count_groups(&table->partitions[p], table->layout);
        TRY(page_list_merge(&table->partitions[p], table->layout, &table->free_pages, a));
        after += count_groups(&table->partitions[p], table->layout);
    }
    table->partitioned_count -= before - after;
    bool shrank = after * WORTHWHILE_SHRINKING <= before;
    table->next_merge_bytes =
        MAX(table->partitioned_count * size * (shrank ? 2 * WORTHWHILE_SHRINKING : 2),
            FIRST_MERGE_BYTES);

    /* The text of merged groups is not reclaimed, so these are better all kept in the index. */
    if (shrank && table->arena.size_bytes > before * size / 4) {
        table->limit_bytes = MAX(table->limit_bytes, 2 * after * (size + GROUP_INDEX_BYTES));
        table->blind_rows = 0;
    }
    return 0;
}

int group_table_tidy(struct group_table *table, const struct accumulation *a)
{
    if (is_full(table)) {
        bool keeps_text = table->layout->keys.shape.text_count &&
                          table->arena.size_bytes > TEXT_CELL_SHORT_BYTES * table->indexed_count;
        size_t found = table->lookup_count - table->indexed_count;
        if (found * (keeps_text ? WORTHWHILE_TEXT_ROWS : WORTHWHILE_ROWS) < table->lookup_count)
            table->blind_rows = BLIND_FACTOR * table->lookup_count;
        TRY(group_table_partition(table, a->err));
        memset(table->index.slots, 0, table->index.capacity * sizeof *table->index.slots);
    }
    return may_have_repeats(table) ? merge_early(table, a) : 0;
}
