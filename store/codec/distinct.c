#include "store/codec/distinct.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    /* The sample is runs of 64 rows, to see repeats among neighbours as well as scattered ones. */
    SAMPLE_RUNS = 48,
    /* A sample of that size from 43,000 equally likely values is about 96.5% distinct. */
    SAMPLE_MAX_DISTINCT_PERCENT = 97,
    /* The table is at most half full, so only values made to collide get this far. */
    MAX_PROBES = 128,
    PRINT_BYTES = 24,
};

/* All of a word, or of a text up to PRINT_BYTES long. */
struct print {
    uint64_t head, middle, tail;
    uint32_t size;
    uint32_t row;
};

enum shape { SHAPE_WORD, SHAPE_SHORT_TEXT, SHAPE_TEXT };

struct table {
    const struct source *source;
    uint16_t *slots; /* 1 + an id, or 0 */
    unsigned slot_bits;
    struct print *prints; /* by id */
    size_t count, limit;
    int32_t *ids;
};

static struct text text_at(const struct source *source, size_t row)
{
    return ((const struct text *)source->values->data)[row];
}

/* Three overlapping words, so that no branch depends on the size. */
static ALWAYS_INLINE struct print print_text(struct text text, size_t row)
{
    static const uint64_t kept[] = { 0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                     UINT64_MAX };
    size_t head_size = MIN(text.size, 8), last = text.size - head_size;
    uint64_t keep = kept[head_size];
    return (struct print){ word_load(text.data) & keep, word_load(text.data + last / 2) & keep,
                           word_load(text.data + last) & keep, text.size, row };
}

static ALWAYS_INLINE uint64_t hash_print(const struct source *source, const struct print *print)
{
    if (print->size > PRINT_BYTES)
        return XXH3_64bits(text_at(source, print->row).data, print->size);
    uint64_t sum = (print->head + print->size) * 0x9e3779b97f4a7c15 +
                   print->middle * 0xc2b2ae3d27d4eb4e + print->tail * 0xd6e8feb86659fd92;
    return (sum ^ sum >> 32) * 0x9e3779b97f4a7c15;
}

static ALWAYS_INLINE bool same_value(const struct source *source, const struct print *a,
                                     const struct print *b, enum shape shape)
{
    if (shape != SHAPE_TEXT)
        return a->head == b->head && a->size == b->size;
    if ((a->head ^ b->head) | (a->middle ^ b->middle) | (a->tail ^ b->tail) | (a->size ^ b->size))
        return false;
    return a->size <= PRINT_BYTES || text_equal(text_at(source, a->row), text_at(source, b->row));
}

/* Returns the id, or -1 to give up. */
static ALWAYS_INLINE int32_t add_value(struct table *table, const struct print *print, size_t slot,
                                       enum shape shape)
{
    for (size_t probes = 0; probes < MAX_PROBES; probes++, slot++) {
        if (__builtin_expect(!table->slots[slot], 0)) {
            if (table->count == table->limit)
                return -1;
            table->prints[table->count++] = *print;
            table->slots[slot] = table->count;
        }
        int32_t id = table->slots[slot] - 1;
        if (__builtin_expect(same_value(table->source, &table->prints[id], print, shape), 1))
            return id;
    }
    return -1;
}

/* Text of up to eight bytes has its word three times, and with a constant `shape` costs less. */
static ALWAYS_INLINE struct print print_row(const struct source *source, const struct text *texts,
                                            size_t row, enum shape shape)
{
    if (shape == SHAPE_WORD)
        return (struct print){ source_word(source, row), .row = row };
    if (shape == SHAPE_SHORT_TEXT && texts[row].size > sizeof(uint64_t))
        __builtin_unreachable();
    return print_text(texts[row], row);
}

static ALWAYS_INLINE bool add_shaped_rows(struct table *table, size_t word, enum shape shape)
{
    const struct source *source = table->source;
    const struct text *texts = source->values->data;
    uint64_t present = source_present_word(source, word);
    size_t last_row = source->row_count - 1, shift = 64 - table->slot_bits;
    int32_t *ids = table->ids + word * 64;
    struct print prints[64];
    uint32_t slots[64];

    if (present != UINT64_MAX)
        memset(ids, 0, 64 * sizeof *ids);
    /* Hashing apart from probing keeps both loops short enough for many rows to overlap. */
    for (uint64_t rest = present; rest; rest &= rest - 1) {
        size_t i = __builtin_ctzll(rest), row = word * 64 + i;
        if (shape == SHAPE_TEXT)
            prefetch_line(texts[MIN(row + 64, last_row)].data);
        struct print print = print_row(source, texts, row, shape);
        size_t slot = hash_print(source, &print) >> shift;
        if (shape == SHAPE_TEXT) {
            slots[i] = slot;
            prints[i] = print;
        } else if ((ids[i] = add_value(table, &print, slot, shape)) < 0) {
            return false;
        }
    }
    for (uint64_t rest = shape == SHAPE_TEXT ? present : 0; rest; rest &= rest - 1) {
        size_t i = __builtin_ctzll(rest);
        if ((ids[i] = add_value(table, &prints[i], slots[i], shape)) < 0)
            return false;
    }
    return true;
}

/* Adds the rows of one word of a mask. */
static bool add_rows(struct table *table, size_t word)
{
    const struct source *source = table->source;

    if (source->lane != LANE_TEXT)
        return add_shaped_rows(table, word, SHAPE_WORD);
    return source->longest <= sizeof(uint64_t) ? add_shaped_rows(table, word, SHAPE_SHORT_TEXT)
                                               : add_shaped_rows(table, word, SHAPE_TEXT);
}

static bool sample_repeats(struct table *table)
{
    size_t stretch = mask_words(table->source->row_count) / SAMPLE_RUNS, sampled = 0;
    if (stretch < 2)
        return true;

    for (size_t run = 0; run < SAMPLE_RUNS; run++) {
        /* Evenly spaced runs could keep missing the repeats of a cycle. */
        size_t word = run * stretch + XXH3_64bits(&run, sizeof run) % stretch;
        if (!add_rows(table, word))
            return false;
        sampled += __builtin_popcountll(source_present_word(table->source, word));
    }
    return sampled < BATCH_ROWS || table->count * 100 <= sampled * SAMPLE_MAX_DISTINCT_PERCENT;
}

static bool add_all(struct table *table)
{
    for (size_t word = 0; word < table->source->block_count * MASK_WORDS; word++)
        if (!add_rows(table, word))
            return false;
    return true;
}

static int compare_words(const void *left, const void *right)
{
    const struct distinct_value *a = left, *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->word > b->word) - (a->word < b->word);
}

static int compare_texts(const void *left, const void *right)
{
    const struct distinct_value *a = left, *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return text_compare(a->text, b->text);
}

static struct distinct_value value_of(const struct table *table, uint32_t id)
{
    const struct print *print = &table->prints[id];
    if (table->source->lane == LANE_TEXT) {
        struct text text = text_at(table->source, print->row);
        return (struct distinct_value){ .order = text_prefix(text), .text = text, .id = id };
    }
    uint64_t word = print->head;
    uint64_t order =
        table->source->lane == LANE_F64 ? (uint64_t)real_order_key(real_from_bits(word)) : word;
    return (struct distinct_value){ .order = order + KEY_SIGN, .word = word, .id = id };
}

int distinct_find(const struct source *source, size_t limit, const struct distinct **out,
                  struct error *err)
{
    assert(limit >= 1 && limit <= DISTINCT_MAX_COUNT);
    struct arena *arena = source->arena;
    struct table table = { .source = source, .slot_bits = bit_width(limit) + 1, .limit = limit };

    *out = NULL;
    table.slots = ARENA_NEW(arena, uint16_t, ((size_t)1 << table.slot_bits) + MAX_PROBES);
    table.prints = arena_alloc(arena, limit * sizeof *table.prints);
    table.ids = arena_alloc(arena, source->block_count * BATCH_ROWS * sizeof *table.ids);
    if (!table.slots || !table.prints || !table.ids)
        return error_memory(err);
    if (!sample_repeats(&table) || !add_all(&table))
        return 0;

    struct distinct *distinct = arena_alloc(arena, sizeof *distinct);
    struct distinct_value *values = arena_alloc(arena, table.count * sizeof *values);
    if (!distinct || !values)
        return error_memory(err);
    for (size_t id = 0; id < table.count; id++)
        values[id] = value_of(&table, id);
    qsort(values, table.count, sizeof *values,
          source->lane == LANE_TEXT ? compare_texts : compare_words);
    *distinct = (struct distinct){ table.count, values, table.ids };
    *out = distinct;
    return 0;
}

int distinct_write_blocks(const struct distinct *distinct, struct page_writer *writer,
                          struct error *err)
{
    const struct source *source = writer->source;
    uint16_t *ranks = ARENA_NEW(source->arena, uint16_t, MAX(distinct->count, 1));
    if (!ranks)
        return error_memory(err);
    for (size_t rank = 0; rank < distinct->count; rank++)
        ranks[distinct->values[rank].id] = rank;

    uint64_t keys[BATCH_ROWS] LINE_ALIGNED, present[MASK_WORDS];
    for (size_t block = 0; block < source->block_count; block++) {
        int32_t *ids = distinct->ids + block * BATCH_ROWS;
        for (size_t row = 0; row < BATCH_ROWS; row++)
            keys[row] = ids[row] = ranks[ids[row]];
        source_present(source, block, present);
        fill_gaps(keys, present);
        if (!page_writer_add_block(writer, keys, 0, 0))
            return error_memory(err);
    }
    return 0;
}
