/* The workers share one hash table, which they search and add to under a read lock. Only its growth
 * shuts the others out. */
#include "query/exec/text_numbering.h"

#include <pthread.h>

#include "query/exec/text_cell.h"
#include "store/vector/entry_cache.h"
#include "store/vector/hash.h"
#include "store/vector/mask_kernels.h"
#include "store/vector/vector_kernels.h"

enum { MIN_CAPACITY = 64, MAX_FIRST_CAPACITY = 2 << 20, MAX_CAPACITY = 1 << 30 };
enum { SLOTS_PER_ENTRY = 2, STAGE_TEXTS = 128, MAX_CLAIM = 256, UNUSED_SHARE = 16 };

/* What one worker keeps. */
struct numberer {
    _Alignas(MEMORY_ALIGN) struct arena arena; /* has the texts that it has added */
    struct entry_cache known;
    uint32_t next, end; /* the numbers that it has claimed and not used */
};

struct text_numbering {
    struct budget *budget;
    uint64_t *slots;              /* the top half of a hash over a number; 0 if free */
    struct dictionary dictionary; /* its count is the capacity, a power of two */
    _Alignas(MEMORY_ALIGN) pthread_rwlock_t lock;
    _Alignas(MEMORY_ALIGN) atomic_size_t claimed; /* number 0 is never given out */
    unsigned worker_count;
    struct numberer workers[];
};

static size_t slot_count(const struct text_numbering *n)
{
    return (size_t)SLOTS_PER_ENTRY * n->dictionary.count;
}

/* It comes from the top bits, so slots lie in the order of their hashes at any size. */
static size_t home_of(uint64_t hash, size_t slot_count)
{
    return (hash >> 32) * slot_count >> 32;
}

static bool resize(struct text_numbering *n, size_t capacity)
{
    size_t count = SLOTS_PER_ENTRY * capacity;
    uint64_t *slots = memory_zalloc(n->budget, count * sizeof *slots);
    struct text *entries =
        slots && capacity <= MAX_CAPACITY
            ? memory_resize(n->budget, (void *)n->dictionary.entries, capacity * sizeof *entries)
            : NULL;
    if (!entries) {
        memory_free(slots);
        return false;
    }
    for (size_t i = n->dictionary.count; i < capacity; i++)
        entries[i] = text_empty;
    for (size_t i = 0; i < slot_count(n); i++) {
        size_t at = home_of(n->slots[i], count);
        while (n->slots[i] && slots[at])
            at = (at + 1) & (count - 1);
        slots[at] |= n->slots[i];
    }
    memory_free(n->slots);
    n->slots = slots;
    n->dictionary.entries = entries;
    n->dictionary.count = capacity;
    return true;
}

int text_numbering_create(struct execution *execution, size_t expected_count,
                          struct text_numbering **out, struct error *err)
{
    const struct runtime *runtime = &execution->runtime;
    struct text_numbering *n = *out =
        memory_zalloc(runtime->budget, sizeof *n + runtime->threads * sizeof *n->workers);
    size_t capacity = MIN_CAPACITY;
    if (!n)
        return error_memory(err);

    n->budget = runtime->budget;
    n->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    n->dictionary.id = dictionary_new_id();
    n->claimed = 1;
    for (; n->worker_count < runtime->threads; n->worker_count++)
        arena_init(&n->workers[n->worker_count].arena, n->budget);
    while (capacity < MIN(expected_count + expected_count / 8, MAX_FIRST_CAPACITY) &&
           capacity < budget_room(n->budget) / 1024)
        capacity *= 2;
    return resize(n, capacity) ? 0 : error_memory(err);
}

void text_numbering_destroy(struct text_numbering *n)
{
    if (!n)
        return;

    for (unsigned i = 0; i < n->worker_count; i++) {
        arena_fini(&n->workers[i].arena);
        entry_cache_fini(&n->workers[i].known);
    }
    pthread_rwlock_destroy(&n->lock);
    memory_free(n->slots);
    memory_free((void *)n->dictionary.entries);
    memory_free(n);
}

/* Takes a run of numbers, so short that few stay unused. It lets go of the read lock meanwhile if
 * the table must grow. False when memory is exhausted. */
static bool claim(struct text_numbering *n, struct numberer *own)
{
    size_t count = MIN(1 + n->claimed / UNUSED_SHARE / n->worker_count, MAX_CLAIM);
    size_t end = atomic_fetch_add(&n->claimed, count) + count;
    bool has_room = true;

    if (end > n->dictionary.count) {
        pthread_rwlock_unlock(&n->lock);
        pthread_rwlock_wrlock(&n->lock);
        while (has_room && end > n->dictionary.count)
            has_room = resize(n, 2 * (size_t)n->dictionary.count);
        pthread_rwlock_unlock(&n->lock);
        pthread_rwlock_rdlock(&n->lock);
    }
    own->next = end - count;
    own->end = has_room ? end : own->next;
    return has_room;
}

static bool has_hash(uint64_t slot, uint64_t hash)
{
    return !((slot ^ hash) >> 32);
}

/* 0 when memory is exhausted. */
static uint32_t find_or_add(struct text_numbering *n, struct numberer *own, struct text text,
                            uint64_t hash)
{
    if (own->next == own->end && !claim(n, own))
        return 0;

    struct text *entries = (struct text *)n->dictionary.entries;
    size_t count = slot_count(n);
    for (size_t at = home_of(hash, count);; at = (at + 1) & (count - 1)) {
        uint64_t slot = __atomic_load_n(&n->slots[at], __ATOMIC_ACQUIRE);
        if (!slot) {
            char *copy = arena_bytes(&own->arena, text.size);
            if (!copy)
                return 0;
            entries[own->next] = (struct text){ memcpy(copy, text.data, text.size), text.size };
            if (__atomic_compare_exchange_n(&n->slots[at], &slot, hash >> 32 << 32 | own->next,
                                            false, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
                return own->next++;
        }
        if (has_hash(slot, hash) && text_keys_equal(entries[(uint32_t)slot], text))
            return (uint32_t)slot;
    }
}

/* The number of the first text with the same top half of a hash, or 0. */
static ALWAYS_INLINE uint32_t guess(const uint64_t *slots, size_t count, uint64_t hash)
{
    for (size_t at = home_of(hash, count);; at = (at + 1) & (count - 1)) {
        uint64_t slot = __atomic_load_n(&slots[at], __ATOMIC_ACQUIRE);
        if (!slot | has_hash(slot, hash))
            return (uint32_t)slot;
    }
}

/* A lookup reads a slot, an entry and its bytes. Each is fetched for all the texts before any of
 * them is used, so that the cache misses overlap. */
static bool number_stage(struct text_numbering *n, struct numberer *own, const struct text *texts,
                         size_t count, uint32_t *numbers)
{
    const struct text *entries = n->dictionary.entries;
    const uint64_t *slots = n->slots;
    size_t size = slot_count(n), missing_count = 0;
    uint64_t hashes[STAGE_TEXTS];
    uint8_t missing[STAGE_TEXTS];

    for (size_t i = 0; i < count; i++) {
        hashes[i] = text_hash(texts[i]);
        prefetch_line(&slots[home_of(hashes[i], size)]);
    }
    for (size_t i = 0; i < count; i++)
        prefetch_line(&entries[numbers[i] = guess(slots, size, hashes[i])]);
    for (size_t i = 0; i < count; i++)
        text_prefetch(entries[numbers[i]]);
    for (size_t i = 0; i < count; i++) {
        missing[missing_count] = i;
        missing_count += !numbers[i] | !text_keys_equal(entries[numbers[i]], texts[i]);
    }
    for (const uint8_t *i = missing; i < missing + missing_count; i++)
        if (!(numbers[*i] = find_or_add(n, own, texts[*i], hashes[*i])))
            return false;
    return true;
}

static int number_texts(struct text_numbering *n, struct worker *worker, const struct text *texts,
                        size_t count, uint32_t *numbers)
{
    bool has_room = true;

    pthread_rwlock_rdlock(&n->lock);
    for (size_t first = 0; has_room && first < count; first += STAGE_TEXTS)
        has_room = number_stage(n, &n->workers[worker->index], texts + first,
                                MIN(count - first, STAGE_TEXTS), numbers + first);
    pthread_rwlock_unlock(&n->lock);
    return has_room ? 0 : error_memory(&worker->err);
}

/* Looks up those rows of `wanted` whose numbers are still 0. */
static int number_rows(struct text_numbering *n, struct worker *worker, const struct vector *column,
                       const uint64_t *wanted, uint32_t *known, uint32_t *numbers)
{
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK], found[BATCH_ROWS];
    size_t wanted_count = mask_rows(worker->execution->runtime.isa, wanted, 0, rows), count = 0;
    struct text texts[BATCH_ROWS];

    for (size_t i = 0; i < wanted_count; i++) {
        rows[count] = rows[i];
        count += !numbers[rows[i]];
    }
    if (!count)
        return 0;
    for (size_t i = 0; i < count; i++)
        prefetch_line((texts[i] = vector_text(column, rows[i])).data);
    TRY(number_texts(n, worker, texts, count, found));
    for (size_t i = 0; i < count; i++) {
        numbers[rows[i]] = found[i];
        if (known)
            known[((const int32_t *)column->data)[rows[i]]] = found[i];
    }
    return 0;
}

int text_numbering_encode(struct text_numbering *n, struct worker *worker,
                          const struct batch *batch, struct vector *column)
{
    enum isa isa = worker->execution->runtime.isa;
    struct entry_cache *cache = &n->workers[worker->index].known;
    const struct vector texts = *column;
    uint32_t *numbers = vector_create(column, LANE_I32, batch->row_count, &worker->sink_scratch);
    uint32_t *known = entry_cache_get(cache, &texts, n->budget);
    uint64_t wanted[MASK_WORDS];
    if (!numbers)
        return error_memory(&worker->err);

    batch_live(batch, wanted);
    if (texts.nulls)
        mask_and_not(wanted, texts.nulls);
    if (known && entry_cache_serve(cache, mask_count(isa, wanted)))
        TRY(number_texts(n, worker, texts.dictionary->entries, texts.dictionary->count, known));
    if (known)
        vector_kernels_for(isa)->take(sizeof *known, known, texts.data, batch->row_count, numbers);
    else
        memset(numbers, 0, batch->row_count * sizeof *numbers);
    if (!known || !cache->is_whole)
        TRY(number_rows(n, worker, &texts, wanted, known, numbers));

    /* Bounds that seldom change suit those who keep an array over them. */
    column->nulls = texts.nulls;
    column->min = 0;
    column->max = (INT64_C(1) << (64 - __builtin_clzll(n->claimed))) - 1;
    column->max = MIN(column->max, INT32_MAX);
    return 0;
}

void text_numbering_decode(const struct text_numbering *n, struct vector *column, size_t row_count)
{
    memset((int32_t *)column->data + row_count, 0,
           (round_up(row_count, 64) - row_count) * sizeof(int32_t));
    column->lane = LANE_TEXT;
    column->form = FORM_DICTIONARY;
    column->dictionary = &n->dictionary;
}

struct dictionary text_numbering_texts(const struct text_numbering *n)
{
    return (struct dictionary){ .count = n->claimed, .entries = n->dictionary.entries };
}
