#include "query/exec/group_table.h"

#include "store/vector/hash.h"

/* A hash gives the slot in its low bits, the tag in its top 16, and the partition in between. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
enum { PARTITION_SHIFT = 40 };

enum { PAGE_FIRST_GROUPS = 2, PAGE_MAX_BYTES = 32 << 10 };
enum { PREFETCH_DISTANCE = 12, CACHED_SLOTS = 16 << 10 };

struct group_page {
    struct group_page *next;
    uint32_t count, capacity;
    char groups[];
};

static size_t group_stride(const struct group_layout *layout)
{
    return layout->size_bytes + sizeof(uint64_t);
}

static uint64_t *group_hash(const struct group_layout *layout, char *group)
{
    return (uint64_t *)(group + layout->size_bytes);
}

static char *slot_group(uint64_t slot)
{
    return (char *)(uintptr_t)(slot & ADDRESS_MASK);
}

static uint64_t make_slot(const char *group, uint64_t hash)
{
    return (hash & ~ADDRESS_MASK) | (uintptr_t)group;
}

static void hash_tuples(const struct tuple_layout *keys, const char *tuples, size_t count,
                        uint64_t *hashes)
{
    size_t stride = keys->size_bytes;

    for (size_t i = 0; i < count; i++)
        hashes[i] = HASH_SEED;
    for (size_t offset = 0; offset < keys->plain_bytes; offset += 8)
        for (size_t i = 0; i < count; i++)
            hashes[i] = hash_mix(hashes[i], *(const uint64_t *)(tuples + i * stride + offset));
    for (size_t k = 0; k < keys->other_count; k++)
        for (size_t i = 0; i < count; i++) {
            struct value value = cell_value(keys->others[k], tuples + i * stride);
            hashes[i] = hash_mix(hashes[i], hash_word(keys->others[k].lane, &value));
        }
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_mix(hashes[i], 0);
}

static ALWAYS_INLINE bool keys_equal(const struct tuple_layout *keys, const char *a, const char *b)
{
    for (size_t i = 0; i < keys->plain_bytes / 8; i++)
        if (((const uint64_t *)a)[i] != ((const uint64_t *)b)[i])
            return false;
    for (size_t i = 0; i < keys->other_count; i++) {
        struct cell cell = keys->others[i];
        struct value x = cell_value(cell, a), y = cell_value(cell, b);
        if (cell.lane == LANE_TEXT ? !text_equal(x.text, y.text) : value_compare(cell.lane, &x, &y))
            return false;
    }
    return true;
}

/* The slot that has the tuple's group, or the empty one where it belongs. */
static ALWAYS_INLINE uint64_t *find_slot(struct group_index index, const struct tuple_layout *keys,
                                         const char *tuple, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        uint64_t *slot = &index.slots[at & (index.capacity - 1)];
        if (!*slot ||
            ((*slot ^ hash) <= ADDRESS_MASK && keys_equal(keys, slot_group(*slot), tuple)))
            return slot;
    }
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

static void index_page(struct group_index index, const struct group_layout *layout,
                       struct group_page *page)
{
    size_t stride = group_stride(layout), last = index.capacity - 1;

    for (size_t i = 0; i < page->count; i++) {
        char *group = page->groups + i * stride;
        uint64_t hash = *group_hash(layout, group), at = hash;
        if (i + PREFETCH_DISTANCE < page->count)
            __builtin_prefetch(
                &index.slots[*group_hash(layout, group + PREFETCH_DISTANCE * stride) & last], 1);
        while (index.slots[at & last])
            at++;
        index.slots[at & last] = make_slot(group, hash);
    }
}

static int make_room(struct group_table *table, size_t more, struct error *err)
{
    if (2 * (table->count + more) <= table->index.capacity)
        return 0;

    memory_free(table->index.slots);
    TRY(index_create(&table->index, table->count + more, table->arena.budget, err));
    for (size_t i = 0; i < GROUP_PARTITIONS; i++)
        for (struct group_page *page = table->pages[i]; page; page = page->next)
            index_page(table->index, table->layout, page);
    return 0;
}

static struct group_page *add_page(struct group_table *table, struct group_page **pages)
{
    size_t stride = group_stride(table->layout);
    size_t capacity = *pages ? (*pages)->capacity : PAGE_FIRST_GROUPS;
    if (*pages && capacity * stride <= PAGE_MAX_BYTES / 2)
        capacity *= 2;

    struct group_page *page = arena_alloc(&table->arena, sizeof *page + capacity * stride);
    if (page) {
        *page = (struct group_page){ .next = *pages, .capacity = capacity };
        *pages = page;
    }
    return page;
}

static ALWAYS_INLINE int add_group(struct group_table *table, const char *tuple, uint64_t hash,
                                   uint64_t *slot, struct error *err)
{
    const struct group_layout *layout = table->layout;
    struct group_page **pages = &table->pages[(hash >> PARTITION_SHIFT) % GROUP_PARTITIONS];
    if ((!*pages || (*pages)->count == (*pages)->capacity) && !add_page(table, pages))
        return error_memory(err);

    char *group = (*pages)->groups + (*pages)->count++ * group_stride(layout);
    __builtin_prefetch(group + 192, 1); /* too many partitions fill at once for the hardware */
    for (size_t i = 0; i < layout->size_bytes / 8; i++)
        ((uint64_t *)group)[i] = i < layout->keys.size_bytes / 8 ? ((const uint64_t *)tuple)[i] : 0;
    *group_hash(layout, group) = hash;
    *slot = make_slot(group, hash);
    table->count++;
    return layout->keys.other_count ? tuple_own(&layout->keys, group, &table->arena, err) : 0;
}

int group_table_find(struct group_table *table, const struct batch *keys, const uint32_t *rows,
                     size_t count, char **groups, enum isa isa, struct arena *scratch,
                     struct error *err)
{
    const struct tuple_layout layout = table->layout->keys;
    char *tuples = arena_alloc(scratch, count * layout.size_bytes);
    uint64_t hashes[BATCH_ROWS + 2 * PREFETCH_DISTANCE];
    if (!tuples)
        return error_memory(err);

    TRY(tuples_write(&layout, keys->columns, keys->row_count, rows, count, tuples, isa, scratch,
                     err));
    hash_tuples(&layout, tuples, count, hashes);
    memset(hashes + count, 0, sizeof *hashes * 2 * PREFETCH_DISTANCE);
    TRY(make_room(table, count, err));

    const struct group_index index = table->index;
    for (size_t i = 0; i < count; i++) {
        /* Far ahead the slot is fetched, and nearer the group that it points to. */
        if (index.capacity > CACHED_SLOTS) {
            uint64_t near = hashes[i + PREFETCH_DISTANCE], far = hashes[i + 2 * PREFETCH_DISTANCE];
            uint64_t slot = index.slots[near & (index.capacity - 1)];
            __builtin_prefetch(&index.slots[far & (index.capacity - 1)]);
            __builtin_prefetch((slot ^ near) <= ADDRESS_MASK ? slot_group(slot) : tuples);
        }
        const char *tuple = tuples + i * layout.size_bytes;
        uint64_t *slot = find_slot(index, &layout, tuple, hashes[i]);
        if (!*slot)
            TRY(add_group(table, tuple, hashes[i], slot, err));
        groups[rows[i]] = slot_group(*slot);
    }
    return 0;
}

void group_table_init(struct group_table *table, const struct group_layout *layout,
                      struct budget *budget)
{
    *table = (struct group_table){ .layout = layout };
    arena_init(&table->arena, budget);
}

void group_table_close(struct group_table *table)
{
    memory_free(table->index.slots);
    table->index = (struct group_index){ 0 };
}

void group_table_fini(struct group_table *table)
{
    group_table_close(table);
    arena_fini(&table->arena);
}

static int merge_duplicates(const struct group_layout *layout, char **groups, size_t *count,
                            group_merger *merge, void *context, struct budget *budget,
                            struct error *err)
{
    struct group_index index;
    size_t distinct = 0;
    int rc = index_create(&index, *count, budget, err);

    for (size_t i = 0; !rc && i < *count; i++) {
        if (i + 2 * PREFETCH_DISTANCE < *count) {
            uint64_t ahead = *group_hash(layout, groups[i + PREFETCH_DISTANCE]);
            __builtin_prefetch(group_hash(layout, groups[i + 2 * PREFETCH_DISTANCE]));
            __builtin_prefetch(&index.slots[ahead & (index.capacity - 1)]);
        }
        uint64_t hash = *group_hash(layout, groups[i]);
        uint64_t *slot = find_slot(index, &layout->keys, groups[i], hash);
        if (*slot) {
            rc = merge(context, slot_group(*slot), groups[i], err);
        } else {
            *slot = make_slot(groups[i], hash);
            groups[distinct++] = groups[i];
        }
    }
    memory_free(index.slots);
    *count = distinct;
    return rc;
}

int group_tables_merge(struct group_table *const *tables, size_t table_count, size_t partition,
                       group_merger *merge, void *context, struct buffer *out, struct error *err)
{
    size_t start = out->size, contributors = 0;

    for (size_t t = 0; t < table_count; t++) {
        size_t stride = group_stride(tables[t]->layout);
        contributors += tables[t]->pages[partition] != NULL;
        for (struct group_page *page = tables[t]->pages[partition]; page; page = page->next) {
            char **groups = (char **)buffer_reserve(out, page->count * sizeof *groups);
            if (!groups)
                return error_memory(err);
            for (size_t i = 0; i < page->count; i++)
                groups[i] = page->groups + i * stride;
            out->size += page->count * sizeof *groups;
        }
    }
    if (contributors < 2)
        return 0;

    size_t count = (out->size - start) / sizeof(char *);
    TRY(merge_duplicates(tables[0]->layout, (char **)(out->data + start), &count, merge, context,
                         out->budget, err));
    out->size = start + count * sizeof(char *);
    return 0;
}
