/* chunk_writer.c: gathers a chunk's values. chunk_pages.c writes them. */
#include "store/format/parquet/chunk_writer.h"

#include "store/format/lines.h"
#include "store/vector/hash.h"
#include "store/vector/mask_kernels.h"
#include "store/vector/number_text.h"

enum {
    DICTIONARY_MAX_ENTRIES = 1 << 14,
    DICTIONARY_MAX_BYTES = 1 << 20,
    DICTIONARY_MIN_REPEATS = 4,
    KNOWN_MAX_ENTRIES = 8 * BATCH_ROWS, /* clearing more may cost more than it saves */
    NO_CODE = -1,
};

enum physical_type physical_type_of(struct type type)
{
    static const enum physical_type by_lane[] = {
        [LANE_I32] = PHYSICAL_INT32,        [LANE_I64] = PHYSICAL_INT64,
        [LANE_I128] = PHYSICAL_FIXED_BYTES, [LANE_F64] = PHYSICAL_DOUBLE,
        [LANE_TEXT] = PHYSICAL_BYTE_ARRAY,  [LANE_INTERVAL] = PHYSICAL_BYTE_ARRAY,
    };

    if (type.id == TYPE_BOOLEAN)
        return PHYSICAL_BOOLEAN;
    return type.id == TYPE_REAL ? PHYSICAL_FLOAT : by_lane[type_lane(type)];
}

size_t chunk_value_size(const struct chunk_writer *writer)
{
    static const size_t sizes[] = {
        [PHYSICAL_BOOLEAN] = sizeof(uint16_t), [PHYSICAL_INT32] = sizeof(int32_t),
        [PHYSICAL_INT64] = sizeof(int64_t),    [PHYSICAL_FLOAT] = sizeof(float),
        [PHYSICAL_DOUBLE] = sizeof(double),    [PHYSICAL_FIXED_BYTES] = WIDE_DECIMAL_BYTES,
    };

    return sizes[writer->physical];
}

#define BUFFERS_OF(writer)                                                                         \
    {                                                                                              \
        &(writer)->levels, &(writer)->plain, &(writer)->codes, &(writer)->entries,                 \
            &(writer)->slots, &(writer)->known                                                     \
    }

void chunk_writer_init(struct chunk_writer *writer, struct type type, struct budget *budget)
{
    struct buffer *buffers[] = BUFFERS_OF(writer);

    *writer = (struct chunk_writer){ type, physical_type_of(type) };
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_init(buffers[i], budget);
}

void chunk_writer_fini(struct chunk_writer *writer)
{
    struct buffer *buffers[] = BUFFERS_OF(writer);

    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_fini(buffers[i]);
}

/* Appends room for `size` bytes and returns it, or NULL. */
static void *extend(struct buffer *buffer, size_t size)
{
    void *room = buffer_reserve(buffer, size);

    buffer->size += room ? size : 0;
    return room;
}

static int refill_with_zeros(struct buffer *buffer, size_t size, struct error *err)
{
    buffer->size = 0;
    if (!extend(buffer, size))
        return error_memory(err);
    memset(buffer->data, 0, size);
    return 0;
}

int chunk_writer_begin(struct chunk_writer *writer, size_t row_count, struct error *err)
{
    writer->row_count = writer->value_count = writer->entry_count = writer->known_id = 0;
    writer->levels.size = writer->plain.size = writer->codes.size = writer->entries.size = 0;
    writer->expected_rows = row_count;
    writer->entry_limit = MIN(row_count / DICTIONARY_MIN_REPEATS, DICTIONARY_MAX_ENTRIES);
    writer->has_dictionary = writer->entry_limit && writer->physical != PHYSICAL_BOOLEAN &&
                             writer->physical != PHYSICAL_FIXED_BYTES;
    if (!writer->has_dictionary)
        return 0;

    size_t slot_count = 4;
    while (slot_count < 2 * writer->entry_limit)
        slot_count *= 2;
    return refill_with_zeros(&writer->slots, slot_count * sizeof(uint16_t), err);
}

static void append_texts(struct buffer *out, const struct text *texts, size_t count)
{
    size_t size = count * sizeof(uint32_t);

    for (size_t i = 0; i < count; i++)
        size += texts[i].size;
    char *at = extend(out, size);
    for (size_t i = 0; at && i < count; i++) {
        uint32_t length = texts[i].size;
        at = copy_cell(mempcpy(at, &length, sizeof length), texts[i]);
    }
}

/* Turns the codes into the values that they stand for. */
static int drop_dictionary(struct chunk_writer *writer, struct error *err)
{
    const uint64_t *entries = (const uint64_t *)writer->entries.data;
    const uint16_t *codes = (const uint16_t *)writer->codes.data;
    size_t size = chunk_value_size(writer);
    struct buffer dictionary = writer->plain;

    TRY(buffer_check(&writer->plain, err));
    TRY(buffer_check(&writer->entries, err));
    buffer_init(&writer->plain, dictionary.budget);
    buffer_fini(&writer->slots);
    (void)!buffer_reserve(&writer->plain, MAX(dictionary.capacity, writer->expected_rows * size));
    for (size_t i = 0; i < writer->value_count; i++) {
        if (size) {
            buffer_append(&writer->plain, &entries[codes[i]], size);
        } else {
            struct text text = plain_text_at(dictionary.data + entries[codes[i]]);
            append_texts(&writer->plain, &text, 1);
        }
    }
    buffer_fini(&dictionary);
    writer->has_dictionary = false;
    return 0;
}

/* Gives the slot the next code, unless the dictionary is full. */
static bool add_entry(struct chunk_writer *writer, uint16_t *slot, uint64_t word,
                      const struct text *text)
{
    if (writer->entry_count == writer->entry_limit || writer->plain.size > DICTIONARY_MAX_BYTES)
        return false;
    buffer_append(&writer->entries, &word, sizeof word);
    if (text)
        append_texts(&writer->plain, text, 1);
    else
        buffer_append(&writer->plain, &word, chunk_value_size(writer));
    *slot = ++writer->entry_count;
    return !writer->entries.failed && !writer->plain.failed;
}

static ALWAYS_INLINE bool code_words(struct chunk_writer *writer, const char *values, size_t size,
                                     size_t count, uint16_t *codes)
{
    uint16_t *slots = (uint16_t *)writer->slots.data;
    size_t mask = writer->slots.size / sizeof *slots - 1;
    unsigned shift = __builtin_clzll(mask);

    for (size_t i = 0; i < count; i++) {
        const uint64_t *entries = (const uint64_t *)writer->entries.data;
        uint64_t word = 0;
        memcpy(&word, values + i * size, size);
        size_t at = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> shift;
        while (slots[at] && entries[slots[at] - 1] != word)
            at = (at + 1) & mask;
        if (!slots[at] && !add_entry(writer, &slots[at], word, NULL))
            return false;
        codes[i] = slots[at] - 1;
    }
    return true;
}

static int code_text(struct chunk_writer *writer, struct text text)
{
    const uint64_t *entries = (const uint64_t *)writer->entries.data;
    uint16_t *slots = (uint16_t *)writer->slots.data;
    size_t mask = writer->slots.size / sizeof *slots - 1;
    size_t at = XXH3_64bits(text.data, text.size) & mask;

    while (slots[at] &&
           !text_equal(plain_text_at(writer->plain.data + entries[slots[at] - 1]), text))
        at = (at + 1) & mask;
    if (!slots[at] && !add_entry(writer, &slots[at], writer->plain.size, &text))
        return NO_CODE;
    return slots[at] - 1;
}

static bool code_texts(struct chunk_writer *writer, const struct vector *vector, size_t count,
                       uint16_t *codes)
{
    for (size_t i = 0; i < count; i++) {
        int code = code_text(writer, vector_text(vector, i));
        if (code == NO_CODE)
            return false;
        codes[i] = code;
    }
    return true;
}

/* Looks each entry of the vector's own dictionary up once. */
static bool translate_codes(struct chunk_writer *writer, const struct vector *vector, size_t count,
                            uint16_t *codes)
{
    uint16_t *known = (uint16_t *)writer->known.data;
    const int32_t *given = vector->data;

    for (size_t i = 0; i < count; i++) {
        if (!known[given[i]] &&
            !(known[given[i]] = 1 + code_text(writer, vector->dictionary->entries[given[i]])))
            return false;
        codes[i] = known[given[i]] - 1;
    }
    return true;
}

static int add_codes(struct chunk_writer *writer, const struct vector *vector, size_t count,
                     struct error *err)
{
    uint16_t *codes = extend(&writer->codes, count * sizeof *codes);
    size_t size = chunk_value_size(writer);
    bool fits;

    if (!codes)
        return error_memory(err);
    if (vector->form == FORM_DICTIONARY && vector->dictionary->count <= KNOWN_MAX_ENTRIES) {
        if (writer->known_id != vector->dictionary->id || !writer->known_id)
            TRY(refill_with_zeros(&writer->known, vector->dictionary->count * sizeof *codes, err));
        writer->known_id = vector->dictionary->id;
        fits = translate_codes(writer, vector, count, codes);
    } else if (size == sizeof(uint32_t)) {
        fits = code_words(writer, vector->data, sizeof(uint32_t), count, codes);
    } else if (size == sizeof(uint64_t)) {
        fits = code_words(writer, vector->data, sizeof(uint64_t), count, codes);
    } else {
        fits = code_texts(writer, vector, count, codes);
    }
    return fits ? 0 : drop_dictionary(writer, err);
}

/* Replaces the data of a flat vector with no NULLs by what `plain` holds for its type. */
static int make_physical(const struct chunk_writer *writer, struct vector *vector, size_t count,
                         enum isa isa, struct arena *arena, struct error *err)
{
    void *values = arena_alloc(arena, count * sizeof(int128));

    if (!values)
        return error_memory(err);
    if (writer->physical == PHYSICAL_BOOLEAN) {
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)values)[i] = ((const int32_t *)vector->data)[i];
    } else if (writer->physical == PHYSICAL_FLOAT) {
        for (size_t i = 0; i < count; i++)
            ((float *)values)[i] = (float)((const double *)vector->data)[i];
    } else if (writer->physical == PHYSICAL_FIXED_BYTES) {
        for (size_t i = 0; i < 2 * count; i++)
            ((uint64_t *)values)[i] = __builtin_bswap64(
                word_load((const char *)vector->data + (i ^ 1) * sizeof(uint64_t)));
    } else if (writer->type.id == TYPE_INTERVAL) {
        for (size_t first = 0; first < count; first += TILE_ROWS)
            TRY(spell_tile(writer->type, vector, first, MIN(count - first, TILE_ROWS), isa, arena,
                           (struct text *)values + first, err));
        vector->lane = LANE_TEXT;
    } else {
        return 0;
    }
    vector->data = values;
    return 0;
}

/* Notes which rows are NULL, and narrows the vector and `*count` to the others. */
static int drop_nulls(struct chunk_writer *writer, struct vector *vector, size_t *count,
                      struct chunk_output *output, struct error *err)
{
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    uint64_t present[MASK_WORDS];
    size_t known = writer->levels.size / sizeof(uint16_t), earlier = writer->row_count - known;

    mask_fill(present, *count);
    if (vector->nulls)
        mask_and_not(present, vector->nulls);
    size_t value_count = mask_count(output->isa, present);
    vector->nulls = NULL;
    if (value_count == *count && !known)
        return 0;

    uint16_t *levels = extend(&writer->levels, (earlier + *count) * sizeof *levels);
    if (!levels)
        return error_memory(err);
    for (size_t i = 0; i < earlier; i++)
        *levels++ = 1;
    for (size_t i = 0; i < *count; i++)
        levels[i] = mask_test(present, i);
    *count = mask_rows(output->isa, present, 0, rows);
    return *count ? vector_take(vector, rows, *count, output->isa, &output->scratch, err) : 0;
}

int chunk_writer_add(struct chunk_writer *writer, const struct vector *vector, size_t row_count,
                     struct chunk_output *output, struct error *err)
{
    struct arena *scratch = &output->scratch;
    size_t count = row_count, size = chunk_value_size(writer);
    struct vector values = *vector;

    arena_reset(scratch);
    TRY(drop_nulls(writer, &values, &count, output, err));
    writer->row_count += row_count;
    if (!count)
        return 0;
    if (values.form != FORM_DICTIONARY) {
        TRY(vector_flatten(&values, type_lane(writer->type), count, output->isa, scratch, err));
        TRY(make_physical(writer, &values, count, output->isa, scratch, err));
    }
    if (writer->has_dictionary)
        TRY(add_codes(writer, &values, count, err));
    writer->value_count += count;
    if (writer->has_dictionary)
        return 0;

    if (size) {
        buffer_append(&writer->plain, values.data, count * size);
    } else {
        TRY(vector_flatten(&values, LANE_TEXT, count, output->isa, scratch, err));
        append_texts(&writer->plain, values.data, count);
    }
    return buffer_check(&writer->plain, err);
}
