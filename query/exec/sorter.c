#include "query/exec/sorter.h"

enum { TEXT_STEP = 7, TEXT_GOES_ON = TEXT_STEP + 2 };
enum { TWO_DIGIT_ENTRIES = 128, NARROWED_ENTRIES = 256 };
enum { INSERTION_LIMIT = 24, RADIX_BITS = 11, PREFETCH_DISTANCE = 16, BLOCK_ENTRIES = 256 };

enum field_kind {
    FIELD_NULL,
    FIELD_INTEGER,
    FIELD_RANK,
    FIELD_REAL,
    FIELD_HIGH_HALF,
    FIELD_LOW_HALF
};

/* Some bits of a word. NULL cells are all alike, so their bits tie. */
struct field {
    enum field_kind kind;
    size_t column;
    unsigned bits, shift; /* it has the value's bits from `shift` up */
    int64_t min;
    const uint32_t *ranks;
    uint64_t flip; /* ones for a descending key */
    bool is_first; /* in its word */
};

struct level {
    size_t field_count; /* 0 for text */
    struct field *fields;
    unsigned bits;
    struct sorter_key text;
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

void sorter_key_widen(struct sorter_key *key, const struct sorter_key *other)
{
    key->has_null |= other->has_null;
    key->is_wide |= other->is_wide;
    key->min = MIN(key->min, other->min);
    key->max = MAX(key->max, other->max);
    if (!key->prefix.data)
        key->prefix = other->prefix;
    else if (other->prefix.data)
        key->prefix.size = text_common_size(key->prefix, other->prefix);
}

/* What does not fit the last word goes on in a new one. */
static bool add_field(struct sorter *sorter, struct field field, bool descending,
                      struct arena *arena)
{
    for (unsigned left = field.bits; left; left -= field.bits) {
        struct level *last = sorter->level_count ? &sorter->levels[sorter->level_count - 1] : NULL;
        if (!last || !last->field_count || last->bits == 64) {
            if (!ARENA_PUSH(arena, sorter->levels, sorter->level_count, (struct level){ 0 }))
                return false;
            last = &sorter->levels[sorter->level_count - 1];
        }
        field.bits = MIN(left, 64 - last->bits);
        field.shift = left - field.bits;
        field.flip = -(uint64_t)descending;
        field.is_first = !last->bits;
        last->bits += field.bits;
        last->order_bits += last->partitions ? field.bits : 0;
        if (!ARENA_PUSH(arena, last->fields, last->field_count, field))
            return false;
    }
    return true;
}

static bool add_key(struct sorter *sorter, const struct sorter_key *key, struct arena *arena)
{
    enum lane lane = sorter->layout->cells[key->column].lane;
    size_t column = key->column;

    if (lane == LANE_TEXT)
        return ARENA_PUSH(arena, sorter->levels, sorter->level_count,
                          (struct level){ .text = *key });
    if (!add_field(sorter, (struct field){ FIELD_NULL, column, key->has_null }, key->nulls_first,
                   arena))
        return false;
    if (lane == LANE_F64)
        return add_field(sorter, (struct field){ FIELD_REAL, column, 64 }, key->descending, arena);
    if (lane_is_integer(lane) && !key->is_wide) {
        uint64_t range = key->min < key->max ? (uint64_t)key->max - (uint64_t)key->min : 0;
        struct field field = { key->ranks ? FIELD_RANK : FIELD_INTEGER, column,
                               range ? 64 - __builtin_clzll(range) : 0, .min = key->min,
                               key->ranks };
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

static ALWAYS_INLINE void append_field(enum field_kind kind, enum lane lane,
                                       const struct tuple_layout layout, const struct field field,
                                       struct sort_entry *entries, size_t count)
{
    struct cell cell = { lane, layout.cells[field.column].offset };
    uint64_t mask = low_bits(field.bits), kept = field.is_first ? 0 : UINT64_MAX;

    for (size_t i = 0; i < count; i++) {
        struct value value = cell_value(cell, entries[i].tuple);
        uint128 wide = lane == LANE_INTERVAL ? interval_length(value.interval) : value.integer;
        uint64_t bits = kind == FIELD_NULL ? tuple_is_null(&layout, entries[i].tuple, field.column)
                        : kind == FIELD_RANK      ? field.ranks[(uint32_t)wide]
                        : kind == FIELD_REAL      ? real_order_key(value.real) ^ SIGN_BIT
                        : kind == FIELD_HIGH_HALF ? (uint64_t)(wide >> 64) ^ SIGN_BIT
                                                  : (uint64_t)wide - field.min;
        entries[i].word = (entries[i].word & kept) << (field.bits % 64) |
                          ((bits ^ field.flip) >> field.shift & mask);
    }
}

static void set_fixed_words(const struct tuple_layout *layout, const struct level *level,
                            struct sort_entry *entries, size_t count)
{
    for (const struct field *f = level->fields; f < level->fields + level->field_count; f++) {
        enum lane lane = layout->cells[f->column].lane;
        if (f->kind == FIELD_NULL)
            append_field(FIELD_NULL, LANE_I32, *layout, *f, entries, count);
        else if (f->kind == FIELD_RANK)
            append_field(FIELD_RANK, LANE_I32, *layout, *f, entries, count);
        else if (lane == LANE_F64)
            append_field(FIELD_REAL, LANE_F64, *layout, *f, entries, count);
        else if (lane == LANE_I32)
            append_field(FIELD_INTEGER, LANE_I32, *layout, *f, entries, count);
        else if (lane == LANE_I64)
            append_field(FIELD_INTEGER, LANE_I64, *layout, *f, entries, count);
        else
            append_field(f->kind, lane, *layout, *f, entries, count);
    }
}

/* Seven bytes, then 1 + how many there were, so that a text precedes those that it begins, and the
 * least and the greatest word are left for NULL. */
static void set_text_words(const struct tuple_layout *layout, struct sorter_key key, size_t skip,
                           struct sort_entry *entries, size_t count)
{
    struct cell cell = { LANE_TEXT, layout->cells[key.column].offset };

    skip += key.prefix.size;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            prefetch_line(cell_value(cell, entries[i + PREFETCH_DISTANCE].tuple).text.data);
        if (key.has_null && tuple_is_null(layout, entries[i].tuple, key.column)) {
            entries[i].word = key.nulls_first ? 0 : UINT64_MAX;
            continue;
        }
        struct text text = cell_value(cell, entries[i].tuple).text;
        struct text rest = { text.data + skip, text.size - skip };
        entries[i].word =
            ((text_prefix(rest) & ~UINT64_C(0xff)) | MIN(rest.size + 1, TEXT_GOES_ON)) ^
            -(uint64_t)key.descending;
    }
}

static void set_words(const struct sorter *sorter, const struct level *level, size_t text_offset,
                      struct sort_entry *entries, size_t count)
{
    if (!level->field_count)
        set_text_words(sorter->layout, level->text, text_offset, entries, count);
    for (size_t first = 0; level->field_count && first < count; first += BLOCK_ENTRIES)
        set_fixed_words(sorter->layout, level, entries + first, MIN(count - first, BLOCK_ENTRIES));
}

/* How many more bytes texts that tie up to `skip` all have in common. */
static size_t shared_size(const struct tuple_layout *layout, struct sorter_key key, size_t skip,
                          const struct sort_entry *entries, size_t count)
{
    struct cell cell = { LANE_TEXT, layout->cells[key.column].offset };
    struct text shared = cell_value(cell, entries->tuple).text;

    skip += key.prefix.size;
    shared = (struct text){ shared.data + skip, shared.size - skip };
    for (size_t i = 1; i < count && shared.size; i++) {
        if (i + PREFETCH_DISTANCE < count)
            prefetch_line(cell_value(cell, entries[i + PREFETCH_DISTANCE].tuple).text.data + skip);
        struct text text = cell_value(cell, entries[i].tuple).text;
        struct text rest = { text.data + skip, MIN(text.size - skip, shared.size) };
        if (!text_keys_equal(shared, rest))
            shared.size = text_common_size(shared, rest);
    }
    return shared.size;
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

/* A word's digits are the top bits of its distance from the least. */
struct spread {
    uint64_t min;
    int bits; /* of the greatest distance */
    bool is_in_order;
};

static struct spread spread_of(const struct sort_entry *entries, size_t count)
{
    uint64_t min = entries[0].word, max = min;
    bool is_in_order = true;

    for (size_t i = 1; i < count; i++) {
        is_in_order &= entries[i].word >= max;
        min = MIN(min, entries[i].word);
        max = MAX(max, entries[i].word);
    }
    return (struct spread){ min, 64 - __builtin_clzll((max - min) | 1), is_in_order };
}

/* A stable sort by one digit. */
static void distribute(const struct sort_entry *from, struct sort_entry *to, size_t count,
                       uint64_t min, int shift, int bits)
{
    size_t starts[1 << RADIX_BITS], mask = ((size_t)1 << bits) - 1;

    memset(starts, 0, sizeof *starts << bits);
    for (size_t i = 0; i < count; i++)
        starts[(from[i].word - min) >> shift & mask]++;
    for (size_t digit = 0, start = 0; digit <= mask; digit++) {
        size_t size = starts[digit];
        starts[digit] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].word - min) >> shift & mask]++] = from[i];
}

/* Sorts by the top two digits, after which few entries tie: that costs less than the mispredictions
 * of sorting many small buckets. Each round takes those digits off the range. */
static void radix_sort(struct sort_entry *entries, struct sort_entry *spare, size_t count)
{
    if (count <= INSERTION_LIMIT) {
        insertion_sort(entries, count);
        return;
    }
    struct spread spread = spread_of(entries, count);
    if (spread.is_in_order)
        return;

    int bits = MIN(RADIX_BITS, 64 - __builtin_clzll(count)), shift;
    if (count < TWO_DIGIT_ENTRIES || spread.bits <= bits) {
        shift = MAX(spread.bits - bits, 0);
        distribute(entries, spare, count, spread.min, shift, MIN(bits, spread.bits));
        memcpy(entries, spare, count * sizeof *entries);
    } else {
        bits = MIN(MIN(bits - 1, RADIX_BITS), (spread.bits + 1) / 2);
        shift = MAX(spread.bits - 2 * bits, 0);
        distribute(entries, spare, count, spread.min, shift, bits);
        distribute(spare, entries, count, spread.min, shift + bits, bits);
    }
    if (!shift)
        return;

    /* Long runs of ties go another round. One pass of insertion finishes all the others. */
    for (size_t first = 0; first + INSERTION_LIMIT < count; first++) {
        uint64_t digits = (entries[first].word - spread.min) >> shift;
        size_t end = first + INSERTION_LIMIT;
        if ((entries[end].word - spread.min) >> shift != digits)
            continue;
        while (end < count && (entries[end].word - spread.min) >> shift == digits)
            end++;
        radix_sort(entries + first, spare, end - first);
        first = end - 1;
    }
    insertion_sort(entries, count);
}

struct row_span sorter_narrow(struct sort_entry *entries, struct sort_entry *spare, size_t count,
                              size_t place)
{
    struct row_span span = { 0, count };

    for (int shift = 1; shift && span.end - span.first > NARROWED_ENTRIES;) {
        size_t size = span.end - span.first;
        struct spread spread = spread_of(entries + span.first, size);
        shift = MAX(spread.bits - RADIX_BITS / 2, 0);
        distribute(entries + span.first, spare, size, spread.min, shift, spread.bits - shift);
        memcpy(entries + span.first, spare, size * sizeof *entries);

        uint64_t digit = (entries[place].word - spread.min) >> shift;
        while ((entries[span.first].word - spread.min) >> shift != digit)
            span.first++;
        while ((entries[span.end - 1].word - spread.min) >> shift != digit)
            span.end--;
    }
    return span;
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
            (uint8_t)(entries[first].word ^ -(uint64_t)level->text.descending) == TEXT_GOES_ON)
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
        if (span.text_offset)
            span.text_offset += shared_size(sorter->layout, sorter->levels[span.level].text,
                                            span.text_offset, entries + span.first, span.count);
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
