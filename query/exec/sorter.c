#include "query/exec/sorter.h"

enum { TEXT_STEP = 7, TEXT_GOES_ON = TEXT_STEP + 1 };
enum { INSERTION_LIMIT = 24, RADIX_BITS = 8, PREFETCH_DISTANCE = 16 };

enum field_kind { FIELD_NULL, FIELD_INTEGER, FIELD_REAL, FIELD_HIGH_HALF, FIELD_LOW_HALF };

/* Some bits of a word. NULL cells are all alike, so their bits tie. */
struct field {
    enum field_kind kind;
    size_t column;
    unsigned bits;
    int64_t min;
    uint64_t flip; /* ones for a descending key */
};

struct level {
    size_t field_count; /* 0 for text, whose column and flip are in `text` */
    struct field *fields;
    unsigned bits;
    struct field text;
    bool partitions;     /* it begins with a key that does */
    unsigned order_bits; /* the low bits that come from the other keys */
};

/* Entries that tie so far, and the word to sort them by next. */
struct span {
    size_t first, count;
    size_t level, text_offset;
    bool has_words;
};

#define SIGN_BIT (UINT64_C(1) << 63)

static uint64_t low_bits(unsigned bits)
{
    return bits == 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static bool add_field(struct sorter *sorter, struct field field, bool descending,
                      struct arena *arena)
{
    struct level *last = sorter->level_count ? &sorter->levels[sorter->level_count - 1] : NULL;

    if (!field.bits)
        return true;
    if (!last || !last->field_count || last->bits + field.bits > 64) {
        if (!ARENA_PUSH(arena, sorter->levels, sorter->level_count, (struct level){ 0 }))
            return false;
        last = &sorter->levels[sorter->level_count - 1];
    }
    field.flip = descending ? low_bits(field.bits) : 0;
    last->bits += field.bits;
    last->order_bits += last->partitions ? field.bits : 0;
    return ARENA_PUSH(arena, last->fields, last->field_count, field);
}

static bool add_key(struct sorter *sorter, const struct sorter_key *key, struct arena *arena)
{
    enum lane lane = sorter->layout->cells[key->column].lane;
    size_t column = key->column;

    if (!add_field(sorter, (struct field){ FIELD_NULL, column, key->has_null }, key->nulls_first,
                   arena))
        return false;
    if (lane == LANE_TEXT)
        return ARENA_PUSH(
            arena, sorter->levels, sorter->level_count,
            (struct level){ .text = { .column = column, .flip = -(uint64_t)key->descending } });
    if (lane == LANE_F64)
        return add_field(sorter, (struct field){ FIELD_REAL, column, 64 }, key->descending, arena);
    if (lane_is_integer(lane) && !key->is_wide) {
        uint64_t range = key->min < key->max ? (uint64_t)key->max - (uint64_t)key->min : 0;
        struct field field = { FIELD_INTEGER, column, range ? 64 - __builtin_clzll(range) : 0,
                               key->min };
        return add_field(sorter, field, key->descending, arena);
    }
    return add_field(sorter, (struct field){ FIELD_HIGH_HALF, column, 64 }, key->descending,
                     arena) &&
           add_field(sorter, (struct field){ FIELD_LOW_HALF, column, 64 }, key->descending, arena);
}

int sorter_init(struct sorter *sorter, const struct tuple_layout *layout,
                const struct sorter_key *keys, size_t key_count, size_t partition_count,
                struct arena *arena, struct error *err)
{
    *sorter = (struct sorter){ .layout = layout };
    for (size_t i = 0; i < key_count; i++) {
        if (!add_key(sorter, &keys[i], arena))
            return error_memory(err);
        for (size_t l = 0; i + 1 == partition_count && l < sorter->level_count; l++)
            sorter->levels[l].partitions = true;
    }
    return 0;
}

static enum sort_mark mark_between(const struct level *level, uint64_t a, uint64_t b)
{
    return level->partitions && (a ^ b) >> level->order_bits ? MARK_PARTITION : MARK_ORDER;
}

enum sort_mark sorter_mark(const struct sorter *sorter, uint64_t first_word, uint64_t next_word)
{
    return mark_between(&sorter->levels[0], first_word, next_word);
}

static ALWAYS_INLINE uint64_t field_bits(const struct tuple_layout *layout,
                                         const struct field *field, const char *tuple)
{
    if (field->kind == FIELD_NULL)
        return tuple_is_null(layout, tuple, field->column);

    struct cell cell = layout->cells[field->column];
    struct value value = cell_value(cell, tuple);
    if (field->kind == FIELD_INTEGER)
        return ((uint64_t)value.integer - (uint64_t)field->min) & low_bits(field->bits);
    if (field->kind == FIELD_REAL)
        return (uint64_t)real_order_key(value.real) ^ SIGN_BIT;

    uint128 wide = cell.lane == LANE_INTERVAL ? interval_length(value.interval) : value.integer;
    return field->kind == FIELD_HIGH_HALF ? (uint64_t)(wide >> 64) ^ SIGN_BIT : (uint64_t)wide;
}

static struct text entry_text(const struct sort_entry *entry, size_t offset)
{
    return *(const struct text *)(entry->tuple + offset);
}

/* Seven bytes, then how many there were, so that a text precedes those that it begins. */
static void set_text_words(size_t cell_offset, uint64_t flip, size_t text_offset,
                           struct sort_entry *entries, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * PREFETCH_DISTANCE < count) {
            __builtin_prefetch(entries[i + 2 * PREFETCH_DISTANCE].tuple + cell_offset);
            __builtin_prefetch(entry_text(&entries[i + PREFETCH_DISTANCE], cell_offset).data +
                               text_offset);
        }
        struct text text = entry_text(&entries[i], cell_offset);
        struct text rest = { text.data + text_offset, text.size - text_offset };
        entries[i].word =
            ((text_prefix(rest) & ~UINT64_C(0xff)) | MIN(rest.size, TEXT_GOES_ON)) ^ flip;
    }
}

static void set_words(const struct sorter *sorter, const struct level *level, size_t text_offset,
                      struct sort_entry *entries, size_t count)
{
    const struct tuple_layout *layout = sorter->layout;

    if (!level->field_count) {
        set_text_words(layout->cells[level->text.column].offset, level->text.flip, text_offset,
                       entries, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t word = 0;
        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(entries[i + PREFETCH_DISTANCE].tuple +
                               layout->cells[level->fields[0].column].offset);
        for (const struct field *f = level->fields; f < level->fields + level->field_count; f++)
            word = word << (f->bits % 64) | (field_bits(layout, f, entries[i].tuple) ^ f->flip);
        entries[i].word = word;
    }
}

void sorter_first_words(const struct sorter *sorter, struct sort_entry *entries, size_t count)
{
    if (sorter->level_count)
        set_words(sorter, &sorter->levels[0], 0, entries, count);
}

static void insertion_sort(struct sort_entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct sort_entry entry = entries[i];
        size_t at = i;
        for (; at > 0 && entries[at - 1].word > entry.word; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

/* Splits on the top bits of the words' range, so each round takes RADIX_BITS off that range. */
static void radix_sort(struct sort_entry *entries, struct sort_entry *spare, size_t count)
{
    if (count <= INSERTION_LIMIT) {
        insertion_sort(entries, count);
        return;
    }
    uint64_t min = entries[0].word, max = min;
    bool in_order = true;
    for (size_t i = 1; i < count; i++) {
        in_order &= entries[i].word >= max;
        min = MIN(min, entries[i].word);
        max = MAX(max, entries[i].word);
    }
    if (in_order)
        return;

    int bits = MIN(RADIX_BITS, 64 - __builtin_clzll(count));
    int shift = MAX(64 - __builtin_clzll(max - min) - bits, 0);
    size_t ends[1 << RADIX_BITS], bucket_count = ((max - min) >> shift) + 1;
    memset(ends, 0, bucket_count * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[(entries[i].word - min) >> shift]++;
    for (size_t b = 0, start = 0; b < bucket_count; b++) {
        size_t size = ends[b];
        ends[b] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        spare[ends[(entries[i].word - min) >> shift]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);

    /* One pass of insertion finishes all the small buckets. */
    for (size_t b = 0, start = 0; shift && b < bucket_count; start = ends[b++])
        if (ends[b] - start > INSERTION_LIMIT)
            radix_sort(entries + start, spare, ends[b] - start);
    if (shift)
        insertion_sort(entries, count);
}

/* Queues each run of ties in a sorted span that a further word could tell apart. */
static void queue_ties(const struct sorter *sorter, const struct sort_entry *entries,
                       uint8_t *marks, struct span span, struct buffer *queue)
{
    const struct level *level = &sorter->levels[span.level];

    for (size_t first = span.first, end; first < span.first + span.count; first = end) {
        for (end = first + 1; end < span.first + span.count; end++)
            if (entries[end].word != entries[first].word)
                break;
        if (marks && first > span.first)
            marks[first] = mark_between(level, entries[first - 1].word, entries[first].word);
        if (end - first < 2)
            continue;
        struct span ties = { first, end - first, span.level + 1 };
        if (!level->field_count &&
            (uint8_t)(entries[first].word ^ level->text.flip) == TEXT_GOES_ON)
            ties = (struct span){ first, end - first, span.level, span.text_offset + TEXT_STEP };
        if (ties.level < sorter->level_count)
            buffer_append(queue, &ties, sizeof ties);
    }
}

int sorter_sort(const struct sorter *sorter, struct sort_entry *entries, size_t count,
                uint8_t *marks, struct job *job, struct budget *budget, struct error *err)
{
    if (!sorter->level_count)
        return 0;

    struct sort_entry *spare = memory_alloc(budget, count * sizeof *spare);
    struct span span = { .count = count, .has_words = true };
    struct buffer queue;
    int rc = spare ? 0 : error_memory(err);

    buffer_init(&queue, budget);
    while (!rc) {
        if (!span.has_words)
            set_words(sorter, &sorter->levels[span.level], span.text_offset, entries + span.first,
                      span.count);
        radix_sort(entries + span.first, spare, span.count);
        queue_ties(sorter, entries, marks, span, &queue);
        if ((rc = buffer_check(&queue, err)) || (rc = job_check(job, err)) || !queue.size)
            break;
        queue.size -= sizeof span;
        memcpy(&span, queue.data + queue.size, sizeof span);
    }
    buffer_fini(&queue);
    memory_free(spare);
    return rc;
}
