#include "query/exec/relation.h"

#include <stdlib.h>

#include "query/exec/relation_shelf.h"
#include "store/vector/hash.h"
#include "store/vector/vector_kernels.h"

/* The bytes that are worth a thread's while to copy. */
enum { STRIPE_BYTES = 256 << 10 };

/* Equal entries are merged in a dictionary this short, or this much shorter than its column. */
enum { MERGE_ENTRIES = 2048, MERGE_ROWS_PER_ENTRY = 8 };

/* The shelves' pieces on their way into the columns. */
struct assembly {
    struct relation *relation;
    struct job *job;
    struct arena arena;
    size_t shelf_count, piece_count, stripe_pieces;
    struct relation_shelf **shelves;
    struct shelf_piece *pieces;
};

int relation_init(struct relation *relation, size_t column_count, const struct runtime *runtime,
                  struct error *err)
{
    *relation = (struct relation){ .runtime = runtime, .column_count = column_count };
    arena_init(&relation->arena, runtime->budget);
    relation->columns = ARENA_NEW(&relation->arena, struct vector, column_count);
    relation->shelves = ARENA_NEW(&relation->arena, struct relation_shelf *, runtime->threads);
    return relation->columns && relation->shelves ? 0 : error_memory(err);
}

void relation_fini(struct relation *relation)
{
    for (unsigned i = 0; relation->shelves && i < relation->runtime->threads; i++)
        shelf_destroy(relation->shelves[i]);
    arena_fini(&relation->arena);
    *relation = (struct relation){ 0 };
}

int relation_add(struct relation *relation, struct worker *worker, const struct batch *batch)
{
    struct relation_shelf **shelf = &relation->shelves[worker->index];

    if (!*shelf && !(*shelf = shelf_create(relation->column_count, relation->runtime->budget)))
        return error_memory(&worker->err);
    return shelf_add(*shelf, worker, batch);
}

size_t relation_added_bytes(const struct relation *relation, const struct worker *worker)
{
    const struct relation_shelf *shelf = relation->shelves[worker->index];
    size_t size = shelf->piece_arena.size_bytes + shelf->text_arena.size_bytes;

    for (size_t i = 0; i < shelf->column_count; i++)
        size += shelf->columns[i].entries.capacity;
    return size;
}

static int list_pieces(struct assembly *a, struct error *err)
{
    struct relation *relation = a->relation;

    for (unsigned i = 0; i < relation->runtime->threads; i++)
        if (relation->shelves[i] &&
            !ARENA_PUSH(&a->arena, a->shelves, a->shelf_count, relation->shelves[i]))
            return error_memory(err);
    if (!a->shelf_count)
        return 0;

    struct buffer *all = &a->shelves[0]->pieces;
    for (size_t i = 1; i < a->shelf_count; i++)
        buffer_append(all, a->shelves[i]->pieces.data, a->shelves[i]->pieces.size);
    TRY(buffer_check(all, err));
    a->pieces = (struct shelf_piece *)all->data;
    a->piece_count = all->size / sizeof *a->pieces;
    if (a->shelf_count > 1)
        qsort(a->pieces, a->piece_count, sizeof *a->pieces, batch_place_compare);
    for (size_t i = 0; i < a->piece_count; i++) {
        a->pieces[i].first_row = relation->row_count;
        relation->row_count += a->pieces[i].row_count;
    }
    if (relation->row_count > INT32_MAX)
        return error_set(err, -EFBIG, "a join's inner side or a WITH query has over %d rows",
                         INT32_MAX);
    return 0;
}

/* Keeps the first of equal entries, and returns each entry's new code; NULL without memory. */
static uint32_t *merge_entries(struct text *entries, uint32_t *count, struct arena *arena)
{
    size_t capacity = (size_t)2 << (64 - __builtin_clzll(*count));
    uint32_t *slots = ARENA_NEW(arena, uint32_t, capacity), distinct = 0;
    uint32_t *codes = arena_alloc(arena, *count * sizeof *codes);
    if (!slots || !codes)
        return NULL;

    for (uint32_t i = 0; i < *count; i++) {
        size_t at = hash_word(LANE_TEXT, &(struct value){ .text = entries[i] }) & (capacity - 1);
        while (slots[at] && !text_equal(entries[slots[at] - 1], entries[i]))
            at = (at + 1) & (capacity - 1);
        if (!slots[at]) {
            entries[distinct] = entries[i];
            slots[at] = ++distinct;
        }
        codes[i] = slots[at] - 1;
    }
    *count = distinct;
    return codes;
}

static int make_dictionary(struct assembly *a, size_t column, struct vector *out, struct error *err)
{
    struct arena *arena = &a->relation->arena;
    uint32_t count = 0;

    for (size_t i = 0; i < a->shelf_count; i++) {
        struct shelf_column *part = &a->shelves[i]->columns[column];
        part->first_code = part->entries.size ? count : 0; /* NULL rows need a code too */
        count += part->entries.size / sizeof(struct text);
    }
    count = MAX(count, 1);
    struct dictionary *dictionary = ARENA_NEW(arena, struct dictionary, 1);
    struct text *entries = arena_alloc(arena, count * sizeof *entries);
    if (!dictionary || !entries)
        return error_memory(err);

    entries[0] = text_empty;
    for (size_t i = 0; i < a->shelf_count; i++) {
        const struct shelf_column *part = &a->shelves[i]->columns[column];
        if (part->entries.size)
            memcpy(entries + part->first_code, part->entries.data, part->entries.size);
    }
    if (count <= MAX(MERGE_ENTRIES, a->relation->row_count / MERGE_ROWS_PER_ENTRY)) {
        const uint32_t *codes = merge_entries(entries, &count, &a->arena);
        if (!codes)
            return error_memory(err);
        for (size_t i = 0; i < a->shelf_count; i++) {
            struct shelf_column *part = &a->shelves[i]->columns[column];
            part->final_codes = codes + part->first_code;
        }
    }
    *dictionary = (struct dictionary){ dictionary_new_id(), count, entries };
    out->form = FORM_DICTIONARY;
    out->dictionary = dictionary;
    return 0;
}

static int make_column(struct assembly *a, size_t column, struct error *err)
{
    struct relation *relation = a->relation;
    struct vector *out = &relation->columns[column];
    size_t row_count = relation->row_count, padded = round_up(row_count, 64);
    int128 min = INT128_MAX, max = INT128_MIN;
    bool has_null = false;

    for (size_t i = 0; i < a->shelf_count; i++) {
        const struct shelf_column *part = &a->shelves[i]->columns[column];
        min = MIN(min, part->min);
        max = MAX(max, part->max);
        has_null |= part->has_null;
    }
    if (min > max)
        min = max = 0;
    *out = (struct vector){ a->shelves[0]->columns[column].lane, .min = (int64_t)min,
                            .max = (int64_t)max };
    if (lane_is_integer(out->lane))
        out->lane = lane_holding(min, max);
    else if (out->lane == LANE_TEXT)
        TRY(make_dictionary(a, column, out, err));

    size_t stride = vector_stride(out);
    char *data = arena_alloc(&relation->arena, padded * stride);
    if (!data ||
        (has_null && !vector_create_nulls(out, round_up(row_count, BATCH_ROWS), &relation->arena)))
        return error_memory(err);
    memset(data + row_count * stride, 0, (padded - row_count) * stride);
    out->data = data;
    return 0;
}

/* Neighbouring pieces share a word, and may be copied by different threads. */
static void copy_nulls(const uint64_t *from, size_t first_row, uint64_t *to)
{
    for (size_t w = 0; w < MASK_WORDS; w++) {
        uint128 bits = (uint128)from[w] << first_row % 64;
        for (size_t at = first_row / 64 + w; bits; at++, bits >>= 64)
            __atomic_fetch_or(&to[at], (uint64_t)bits, __ATOMIC_RELAXED);
    }
}

static void copy_column(const struct shelf_piece *piece, size_t column, const struct vector *to,
                        enum isa isa)
{
    const struct shelf_column *part = &piece->shelf->columns[column];
    const struct vector *from = &piece->columns[column];
    const struct vector_kernels *kernels = vector_kernels_for(isa);
    void *out = (char *)to->data + piece->first_row * vector_stride(to);

    if (from->nulls)
        copy_nulls(from->nulls, piece->first_row, (uint64_t *)to->nulls);
    if (part->final_codes)
        kernels->take(sizeof(uint32_t), part->final_codes, from->data, piece->row_count, out);
    else if (to->lane == LANE_TEXT)
        for (size_t i = 0; i < piece->row_count; i++)
            ((uint32_t *)out)[i] = ((const uint32_t *)from->data)[i] + part->first_code;
    else if (from->lane == to->lane)
        memcpy(out, from->data, piece->row_count * lane_size(to->lane));
    else
        kernels->convert(from->lane, from->data, to->lane, out, piece->row_count);
}

static void copy_stripe(void *context, unsigned worker, size_t stripe)
{
    const struct assembly *a = context;
    const struct relation *relation = a->relation;
    size_t first = stripe * a->stripe_pieces, end = MIN(first + a->stripe_pieces, a->piece_count);

    (void)worker;
    for (size_t i = first; i < end && !a->job->cancelled; i++)
        for (size_t column = 0; column < relation->column_count; column++)
            copy_column(&a->pieces[i], column, &relation->columns[column], relation->runtime->isa);
}

static int assemble(struct assembly *a, struct error *err)
{
    struct relation *relation = a->relation;

    TRY(list_pieces(a, err));
    if (!relation->row_count)
        return 0;
    for (size_t column = 0; column < relation->column_count; column++) {
        TRY(job_check(a->job, err));
        TRY(make_column(a, column, err));
    }
    a->stripe_pieces = divide_up(a->piece_count, 1 + relation->arena.size_bytes / STRIPE_BYTES);
    runtime_spread(relation->runtime, divide_up(a->piece_count, a->stripe_pieces), copy_stripe, a);
    for (size_t i = 0; i < a->shelf_count; i++)
        shelf_clear(a->shelves[i]);
    return job_check(a->job, err);
}

int relation_finish(struct relation *relation, struct job *job, struct error *err)
{
    struct assembly assembly = { relation, job };

    arena_init(&assembly.arena, relation->runtime->budget);
    int rc = assemble(&assembly, err);
    arena_fini(&assembly.arena);
    return rc;
}

int relation_read(const struct relation *relation, size_t column, size_t first_row,
                  const uint32_t *rows, size_t count, struct arena *arena, struct vector *out,
                  struct error *err)
{
    enum isa isa = relation->runtime->isa;

    *out = vector_from(&relation->columns[column], first_row);
    if (rows)
        TRY(vector_take(out, rows, count, isa, arena, err));
    else if (out->nulls && !mask_any(out->nulls))
        out->nulls = NULL;
    if (out->form == FORM_DICTIONARY && out->dictionary->count > ENTRY_CACHE_MAX_ENTRIES)
        return vector_flatten(out, LANE_TEXT, count, isa, arena, err);
    return 0;
}

int relation_produce(const struct relation *relation, const uint32_t *columns, size_t count,
                     struct worker *worker)
{
    size_t first = worker->morsel * RELATION_MORSEL_ROWS;
    size_t end = MIN(first + RELATION_MORSEL_ROWS, relation->row_count);

    for (; first < end && !worker->morsel_done; first += BATCH_ROWS) {
        size_t row_count = MIN(end - first, BATCH_ROWS);
        struct vector *vectors = ARENA_NEW(&worker->scratch, struct vector, count);
        if (!vectors)
            return error_memory(&worker->err);
        for (size_t i = 0; i < count; i++)
            TRY(relation_read(relation, columns ? columns[i] : i, first, NULL, row_count,
                              &worker->scratch, &vectors[i], &worker->err));
        TRY(worker_emit(worker, &(struct batch){ row_count, NULL, count, vectors }));
    }
    return 0;
}
