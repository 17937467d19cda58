/* The accumulators that keep every value: for percentiles, and for string_agg. */
#include <stdlib.h>

#include "query/func/accumulator.h"
#include "query/func/utf8.h"
#include "store/vector/mask_kernels.h"

enum { FIRST_CHUNK_WORDS = 4, MAX_CHUNK_WORDS = 8 << 10 };
enum { STACK_WORDS = 512, RADIX_BITS = 11, PREFETCHED_CHUNKS = 6 };

/* A narrow value is one word that orders as it does. A wide one is its own two words. */
struct value_chunk {
    struct value_chunk *next;
    size_t count, capacity; /* in words */
    int64_t words[];
};

static bool add_chunk(struct value_list *list, size_t word_count, struct arena *arena)
{
    size_t capacity = MAX(MIN(list->count, MAX_CHUNK_WORDS), MAX(word_count, FIRST_CHUNK_WORDS));
    struct value_chunk *chunk = arena_alloc(arena, sizeof *chunk + capacity * sizeof(int64_t));
    if (!chunk)
        return false;

    *chunk = (struct value_chunk){ .capacity = capacity };
    *(list->last ? &list->last->next : &list->first) = chunk;
    list->last = chunk;
    return true;
}

/* Room for `count` more values of `width` words, or NULL. */
static ALWAYS_INLINE int64_t *extend(struct value_list *list, size_t count, size_t width,
                                     struct arena *arena)
{
    if ((!list->last || list->last->count + count * width > list->last->capacity) &&
        !add_chunk(list, count * width, arena))
        return NULL;

    int64_t *words = list->last->words + list->last->count;
    list->count += count;
    list->last->count += count * width;
    return words;
}

static ALWAYS_INLINE int64_t narrow_word(enum lane lane, const void *data, size_t row)
{
    return lane == LANE_F64 ? real_order_key(((const double *)data)[row])
                            : (int64_t)lane_load(lane, data, row);
}

static int narrow_scatter(char *const *groups, size_t offset, const struct vector *values,
                          const uint32_t *rows, size_t count, const struct accumulation *a)
{
    for (size_t i = 0; i < count; i++) {
        int64_t *word = extend((struct value_list *)(groups[rows[i]] + offset), 1, 1, a->arena);
        if (!word)
            return error_memory(a->err);
        __builtin_prefetch(word + 16, 1);
        *word = narrow_word(values->lane, values->data, rows[i]);
    }
    return 0;
}

static int narrow_add(void *state, const struct vector *values, const uint64_t *mask, size_t count,
                      const struct accumulation *a)
{
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    int64_t *words = extend(state, count, 1, a->arena);
    if (!words)
        return error_memory(a->err);

    mask_rows(a->isa, mask, 0, rows);
    for (size_t i = 0; i < count; i++)
        words[i] = narrow_word(values->lane, values->data, rows[i]);
    return 0;
}

static int wide_scatter(char *const *groups, size_t offset, const struct vector *values,
                        const uint32_t *rows, size_t count, const struct accumulation *a)
{
    for (size_t i = 0; i < count; i++) {
        struct value value = vector_value(values, rows[i]);
        int64_t *words = extend((struct value_list *)(groups[rows[i]] + offset), 1, 2, a->arena);
        if (!words || (values->lane == LANE_TEXT &&
                       !(value.text.data = arena_copy(a->arena, value.text.data, value.text.size))))
            return error_memory(a->err);
        memcpy(words, &value, sizeof value.integer);
    }
    return 0;
}

static int list_merge(void *state, const void *other, enum lane lane, const struct accumulation *a)
{
    const struct value_list *from = other;
    struct value_list *to = state;

    (void)lane, (void)a;
    if (!from->count)
        return 0;
    *(to->last ? &to->last->next : &to->first) = from->first;
    to->last = from->last;
    to->count += from->count;
    return 0;
}

const struct accumulator narrow_list_accumulator = {
    sizeof(struct value_list), 1, narrow_scatter, list_merge, narrow_add, .collects = true
};
const struct accumulator wide_list_accumulator = { sizeof(struct value_list), 1, wide_scatter,
                                                   list_merge, .collects = true };

#define FOR_EACH_WORD(word, first)                                                                 \
    for (const struct value_chunk *chunk = (first); chunk; chunk = chunk->next)                    \
        for (const int64_t *word = chunk->words, *end = word + chunk->count; word < end; word++)

/* Quickselect. Each word is written to both ends of the other array, and only the end where it
 * belongs moves on, so no branch depends on the words. */
static int64_t select_one(int64_t *from, int64_t *to, size_t count, size_t rank, int64_t *next)
{
    for (;;) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): rank < count */
        int64_t a = from[0], b = from[count / 2], c = from[count - 1];
        int64_t pivot = MAX(MIN(a, b), MIN(MAX(a, b), c)), *spent = from;
        size_t low = 0, high = count;
        for (size_t i = 0; i < count; i++) {
            int64_t word = to[low] = to[high - 1] = from[i];
            low += word < pivot;
            high -= word > pivot;
        }
        if (rank < low) {
            *next = pivot;
            count = low;
            from = to;
        } else if (rank >= high) {
            rank -= high;
            count -= high;
            from = to + high;
        } else {
            for (size_t i = high; i < count; i++)
                *next = MIN(*next, to[i]);
            *next = rank + 1 < high ? pivot : *next;
            return pivot;
        }
        to = spent;
    }
}

static void select_among_few(const struct value_chunk *first, const size_t ranks[2], int64_t out[2])
{
    int64_t words[STACK_WORDS], spare[STACK_WORDS], next = INT64_MAX;
    size_t count = 0;

    FOR_EACH_WORD (word, first)
        words[count++] = *word;
    out[0] = select_one(words, spare, count, ranks[0], &next);
    out[1] = ranks[1] > ranks[0] ? next : out[0];
}

/* Some words that are neighbours in order. */
struct bucket {
    uint64_t low, span; /* word - low <= span */
    size_t before, count;
};

/* Splits the words by the top bits of their range. */
static struct bucket find_bucket(const struct value_chunk *first, size_t count, size_t rank)
{
    int64_t min = INT64_MAX, max = INT64_MIN;
    FOR_EACH_WORD (word, first) {
        min = MIN(min, *word);
        max = MAX(max, *word);
    }
    uint64_t range = (uint64_t)max - min;
    int bits = MIN(RADIX_BITS, 64 - __builtin_clzll(count));
    int shift = MAX(64 - __builtin_clzll(range | 1) - bits, 0);
    size_t counts[1 << RADIX_BITS], at = 0, before = 0;

    memset(counts, 0, sizeof *counts << bits);
    FOR_EACH_WORD (word, first)
        counts[((uint64_t)*word - min) >> shift]++;
    for (; before + counts[at] <= rank; at++)
        before += counts[at];
    return (struct bucket){ min + ((uint64_t)at << shift),
                            MIN((UINT64_C(1) << shift) - 1, range - ((uint64_t)at << shift)),
                            before, counts[at] };
}

/* The ranks are equal or neighbours. */
static int select_words(const struct value_chunk *first, size_t count, const size_t ranks[2],
                        int64_t out[2], const struct accumulation *a)
{
    if (count <= STACK_WORDS) {
        select_among_few(first, ranks, out);
        return 0;
    }
    struct bucket bucket = find_bucket(first, count, ranks[0]);
    size_t inner[2] = { ranks[0] - bucket.before, ranks[1] - bucket.before };
    int64_t high = (int64_t)(bucket.low + bucket.span);

    if (inner[1] == bucket.count) {
        out[0] = INT64_MIN;
        out[1] = INT64_MAX;
        FOR_EACH_WORD (word, first) {
            out[0] = MAX(out[0], *word <= high ? *word : INT64_MIN);
            out[1] = MIN(out[1], *word > high ? *word : INT64_MAX);
        }
        return 0;
    }
    if (!bucket.span) {
        out[0] = out[1] = high;
        return 0;
    }

    union {
        struct value_chunk chunk;
        char bytes[sizeof(struct value_chunk) + STACK_WORDS * sizeof(int64_t)];
    } local;
    struct value_chunk *kept =
        bucket.count < STACK_WORDS
            ? &local.chunk
            : memory_alloc(a->arena->budget, sizeof *kept + (bucket.count + 1) * sizeof(int64_t));
    if (!kept)
        return error_memory(a->err);

    size_t kept_count = 0;
    FOR_EACH_WORD (word, first) {
        kept->words[kept_count] = *word;
        kept_count += (uint64_t)*word - bucket.low <= bucket.span;
    }
    kept->next = NULL;
    kept->count = kept_count;
    int rc = select_words(kept, kept_count, inner, out, a);
    if (kept != &local.chunk)
        memory_free(kept);
    return rc;
}

static int compare_wide(const void *left, const void *right, void *lane)
{
    struct value a = { .integer = *(const int128 *)left },
                 b = { .integer = *(const int128 *)right };

    return value_compare(*(const enum lane *)lane, &a, &b);
}

static int select_wide(const struct value_list *list, enum lane lane, const size_t ranks[2],
                       struct value out[2], const struct accumulation *a)
{
    int128 *values = memory_alloc(a->arena->budget, list->count * sizeof *values);
    if (!values)
        return error_memory(a->err);

    char *next = (char *)values;
    for (const struct value_chunk *chunk = list->first; chunk; chunk = chunk->next)
        next = mempcpy(next, chunk->words, chunk->count * sizeof *chunk->words);
    qsort_r(values, list->count, sizeof *values, compare_wide, &lane);
    for (size_t i = 0; i < 2; i++)
        out[i] = (struct value){ .integer = values[ranks[i]] };
    memory_free(values);
    return 0;
}

void value_lists_prefetch(char *const *states, size_t offset, size_t count)
{
    const struct value_chunk *chunks[VALUE_LISTS_AT_ONCE];

    for (size_t i = 0; i < count; i++)
        chunks[i] = ((const struct value_list *)(states[i] + offset))->first;
    for (size_t depth = 0; count && depth < PREFETCHED_CHUNKS; depth++) {
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            if (!chunks[i])
                continue;
            prefetch_line(chunks[i]->words + chunks[i]->count - 1);
            chunks[left++] = chunks[i]->next;
        }
        count = left;
    }
}

int value_list_select(const struct value_list *list, enum lane lane, uint64_t rank,
                      struct value out[2], const struct accumulation *a)
{
    size_t ranks[2] = { rank, MIN(rank + 1, list->count - 1) };
    int64_t words[2];

    if (lane_size(lane) > sizeof *words)
        return select_wide(list, lane, ranks, out, a);
    TRY(select_words(list->first, list->count, ranks, words, a));
    for (size_t i = 0; i < 2; i++)
        out[i] = lane == LANE_F64 ? (struct value){ .real = real_of_order_key(words[i]) }
                                  : (struct value){ .integer = words[i] };
    return 0;
}

/* Makes room for `more` bytes and counts them. A state that grows again gets room to spare. */
static char *join_extend(struct joined_text *state, size_t delimiter_size, size_t more,
                         const struct accumulation *a)
{
    size_t size = state->size + more;

    if (!state->data)
        state->first_delimiter_size = delimiter_size;
    if (size - state->first_delimiter_size > TEXT_MAX_BYTES) {
        error_format(a->err, -EINVAL, "string_agg() would give more than %d MB",
                     TEXT_MAX_BYTES >> 20);
        return NULL;
    }
    if (!state->data || size > state->capacity) {
        size_t capacity = state->data ? 2 * size : size;
        char *data = arena_bytes(a->arena, capacity);
        if (!data) {
            error_memory(a->err);
            return NULL;
        }
        state->data = state->data ? memcpy(data, state->data, state->size) : data;
        state->capacity = capacity;
    }
    state->size = size;
    return state->data + size - more;
}

/* A state's rows come together, so each run of them is measured first. */
static int join_scatter(char *const *groups, size_t offset, const struct vector *values,
                        const uint32_t *rows, size_t count, const struct accumulation *a)
{
    struct text parts[2 * BATCH_ROWS];

    for (size_t i = 0; i < count; i++) {
        parts[2 * i] = vector_text(&values[1], rows[i]);
        prefetch_line((parts[2 * i + 1] = vector_text(&values[0], rows[i])).data);
    }
    for (size_t first = 0, end; first < count; first = end) {
        struct joined_text *state = (struct joined_text *)(groups[rows[first]] + offset);
        size_t size = 0;
        for (end = first; end < count && groups[rows[end]] == groups[rows[first]]; end++)
            size += parts[2 * end].size + parts[2 * end + 1].size;
        char *next = join_extend(state, parts[2 * first].size, size, a);
        if (!next)
            return error_code(a->err->code);

        /* Nothing follows what was allocated last, so it may be scribbled after. */
        bool is_last = next + size == a->arena->next;
        for (const struct text *part = parts + 2 * first; part < parts + 2 * end; part++)
            next = is_last ? text_put(next, *part) : mempcpy(next, part->data, part->size);
    }
    return 0;
}

static int join_merge(void *state, const void *other, enum lane lane, const struct accumulation *a)
{
    const struct joined_text *from = other;
    struct joined_text *to = state;

    (void)lane;
    if (!to->data)
        *to = *from;
    else if (from->data && !join_extend(to, 0, from->size, a))
        return error_code(a->err->code);
    else if (from->data)
        memcpy(to->data + to->size - from->size, from->data, from->size);
    return 0;
}

const struct accumulator join_accumulator = {
    sizeof(struct joined_text), 2, join_scatter, join_merge, .collects = true,
    .input = INPUT_ORDERED
};
