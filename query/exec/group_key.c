#include "query/exec/group_key.h"

#include "query/exec/column_source.h"

enum { NULL_TEXT_SIZE = TEXT_CELL_SHORT_BYTES + 1, CREDIT_PER_ROW = 4 };
enum { CACHED_ENTRIES = 4 << 10 };
#define WORDS_UNKNOWN UINT64_MAX

struct bit_place {
    size_t word;
    unsigned shift;
};

struct key_field {
    enum lane lane; /* an integer's is the narrowest for its bounds */
    struct bit_place value, null;
    uint64_t mask;
    int64_t min;
    size_t spelling_word; /* of an interval */
};

struct entry_words {
    uint64_t dictionary_id;
    uint64_t (*cells)[2];
    size_t capacity;
    size_t credit; /* the entries that the rows seen so far have paid for clearing */
};

struct key_column key_column_of_type(struct type type)
{
    struct key_column column = { type };

    if (lane_is_integer(type_lane(type)))
        type_limits(type, &column.min, &column.max);
    return column;
}

struct key_column key_column_of(const struct expr *expr, const struct plan *input)
{
    struct zone bounds;

    if (column_source_bounds(expr, input, &bounds))
        return (struct key_column){ expr->type, bounds.min, bounds.max };
    return key_column_of_type(expr->type);
}

/* Takes room in the first word that has it; 128 bits take two new words. */
static struct bit_place take_bits(struct key_shape *shape, unsigned *used, unsigned bits)
{
    size_t word = 0;

    while (word < shape->exact_words && used[word] + bits > 64)
        word++;
    struct bit_place place = { word, used[word] };
    for (; bits; bits -= MIN(bits, 64))
        used[word++] += MIN(bits, 64);
    shape->exact_words = MAX(shape->exact_words, word);
    return place;
}

int key_layout_init(struct key_layout *layout, const struct key_column *columns, size_t count,
                    struct arena *arena, struct error *err)
{
    struct key_field *fields = ARENA_NEW(arena, struct key_field, count);
    unsigned *used = ARENA_NEW(arena, unsigned, 3 * count);
    struct key_shape shape = { 0 };
    if (!fields || !used)
        return error_memory(err);

    for (size_t i = 0; i < count; i++) {
        struct key_field *field = &fields[i];
        enum lane lane = type_lane(columns[i].type);
        field->lane = lane_is_integer(lane) ? lane_holding(columns[i].min, columns[i].max) : lane;
        if (lane == LANE_TEXT)
            continue;
        unsigned bits = 8 * lane_size(lane);
        if (field->lane < LANE_I128) {
            field->min = (int64_t)columns[i].min;
            bits = 64 - __builtin_clzll(((uint64_t)columns[i].max - field->min) | 1);
            field->mask = UINT64_MAX >> (64 - bits);
        }
        field->value = take_bits(&shape, used, bits);
        field->null = take_bits(&shape, used, 1);
    }
    for (size_t i = 0; i < count; i++)
        if (fields[i].lane == LANE_TEXT)
            fields[i].value.word = shape.exact_words + 2 * shape.text_count++;
    shape.word_count = shape.exact_words + 2 * shape.text_count;
    for (size_t i = 0; i < count; i++) {
        fields[i].spelling_word = shape.word_count;
        shape.word_count += fields[i].lane == LANE_INTERVAL ? 2 : 0;
    }
    *layout = (struct key_layout){ shape, count, fields };
    return 0;
}

void key_encoder_fini(struct key_encoder *encoder, const struct key_layout *layout)
{
    for (size_t i = 0; encoder->columns && i < layout->column_count; i++)
        memory_free(encoder->columns[i].cells);
    memory_free(encoder->columns);
}

/* One column's listed rows, and the keys that they go into. */
struct encoding {
    struct key_field field;
    const struct vector *vector;
    const uint32_t *rows;
    size_t count;
    uint64_t *words;
    size_t stride;
};

static ALWAYS_INLINE void encode_packed(enum lane lane, bool has_nulls, struct encoding e)
{
    const void *data = e.vector->data;
    const uint64_t *nulls = e.vector->nulls;

    for (size_t i = 0; i < e.count; i++, e.words += e.stride) {
        uint64_t is_null = has_nulls && mask_test(nulls, e.rows[i]);
        uint64_t bits = (uint64_t)lane_load(lane, data, e.rows[i]) - e.field.min;
        e.words[e.field.value.word] |= (bits & (is_null - 1)) << e.field.value.shift;
        if (has_nulls)
            e.words[e.field.null.word] |= is_null << e.field.null.shift;
    }
}

static void encode_unpacked(struct encoding e)
{
    for (size_t i = 0; i < e.count; i++, e.words += e.stride) {
        uint64_t *cell = e.words + e.field.value.word;
        if (vector_is_null(e.vector, e.rows[i])) {
            e.words[e.field.null.word] |= UINT64_C(1) << e.field.null.shift;
        } else if (e.field.lane == LANE_F64) {
            *cell = real_order_key(((const double *)e.vector->data)[e.rows[i]]);
        } else if (e.field.lane == LANE_I128) {
            *(packed_int128 *)cell = lane_load(e.vector->lane, e.vector->data, e.rows[i]);
        } else {
            const struct interval *interval = (const struct interval *)e.vector->data + e.rows[i];
            *(packed_int128 *)cell = interval_length(*interval);
            memcpy(e.words + e.field.spelling_word, interval, sizeof *interval);
        }
    }
}

static void encode_numbers(struct encoding e)
{
    if (e.field.lane >= LANE_I128)
        encode_unpacked(e);
    else if (e.vector->nulls)
        encode_packed(e.vector->lane, true, e);
    else if (e.vector->lane == LANE_I32)
        encode_packed(LANE_I32, false, e);
    else
        encode_packed(e.vector->lane, false, e);
}

static ALWAYS_INLINE void encode_text(struct text text, uint64_t *cell)
{
    text_cell_write(cell, text);
    if (text.size > TEXT_CELL_SHORT_BYTES)
        cell[1] |= text_hash(text) >> (64 - TEXT_CELL_HASH_BITS);
}

/* Says whether `known` serves this dictionary. Memory is no reason to fail here. */
static bool learn_dictionary(struct entry_words *known, const struct dictionary *dictionary,
                             size_t row_count, struct budget *budget)
{
    known->credit += CREDIT_PER_ROW * row_count;
    if (known->dictionary_id == dictionary->id)
        return true;
    if (known->credit < dictionary->count)
        return false;

    if (known->capacity < dictionary->count) {
        memory_free(known->cells);
        known->cells = memory_alloc(budget, dictionary->count * sizeof *known->cells);
        known->capacity = known->cells ? dictionary->count : 0;
    }
    known->credit -= dictionary->count;
    known->dictionary_id = known->cells ? dictionary->id : 0;
    return known->cells && memset(known->cells, 0xff, dictionary->count * sizeof *known->cells);
}

/* A long dictionary is met at random, and cold. With no branch in the loop, the misses overlap. */
static void prefetch_entries(struct encoding e, const struct entry_words *known)
{
    for (size_t i = 0; e.vector->dictionary->count > CACHED_ENTRIES && i < e.count; i++) {
        int32_t code = ((const int32_t *)e.vector->data)[e.rows[i]];
        prefetch_line(known->cells[code]);
        prefetch_line(e.vector->dictionary->entries[code].data);
    }
}

static void encode_texts(struct encoding e, struct entry_words *known, struct budget *budget)
{
    const struct vector vector = *e.vector;
    uint64_t *cell = e.words + e.field.value.word;
    bool remembers = vector.form == FORM_DICTIONARY &&
                     learn_dictionary(known, vector.dictionary, e.count, budget);

    if (remembers)
        prefetch_entries(e, known);
    for (size_t i = 0; i < e.count; i++, cell += e.stride) {
        size_t row = e.rows[i];
        if (vector_is_null(&vector, row)) {
            cell[1] = (uint64_t)NULL_TEXT_SIZE << 56;
        } else if (!remembers) {
            encode_text(vector_text(&vector, row), cell);
        } else {
            uint64_t *entry = known->cells[((const int32_t *)vector.data)[row]];
            if (entry[1] == WORDS_UNKNOWN)
                encode_text(vector_text(&vector, row), entry);
            /* The same entries may lie elsewhere in another batch. */
            cell[0] =
                text_cell_is_long(entry) ? (uintptr_t)vector_text(&vector, row).data : entry[0];
            cell[1] = entry[1];
        }
    }
}

int group_keys_encode(struct key_encoder *encoder, const struct key_layout *layout,
                      const struct batch *keys, const uint32_t *rows, size_t count, uint64_t *words,
                      struct budget *budget, struct error *err)
{
    static const uint32_t first_row[BATCH_ROWS];

    if (!encoder->columns && !(encoder->columns = memory_zalloc(
                                   budget, layout->column_count * sizeof *encoder->columns)))
        return error_memory(err);

    memset(words, 0, count * layout->shape.word_count * sizeof *words);
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct vector *vector = &keys->columns[i];
        struct encoding e = { layout->fields[i],
                              vector,
                              vector->form == FORM_CONSTANT ? first_row : rows,
                              count,
                              words,
                              layout->shape.word_count };
        if (e.field.lane != LANE_TEXT)
            encode_numbers(e);
        else
            encode_texts(e, &encoder->columns[i], budget);
    }
    return 0;
}

/* Says whether any is NULL. */
static ALWAYS_INLINE bool decode_packed(enum lane lane, struct key_field field, char *const *keys,
                                        size_t count, struct vector *out)
{
    uint64_t least = UINT64_MAX, greatest = 0, flags = 0;
    void *values = (void *)out->data;

    for (size_t i = 0; i < count; i++) {
        const uint64_t *key = (const uint64_t *)keys[i];
        uint64_t bits = key[field.value.word] >> field.value.shift & field.mask;
        flags |= key[field.null.word];
        least = MIN(least, bits);
        greatest = MAX(greatest, bits);
        lane_store(lane, values, i, (int64_t)(bits + field.min));
    }
    out->min = (int64_t)(least + field.min);
    out->max = (int64_t)(greatest + field.min);
    return flags >> field.null.shift & 1;
}

static void decode_texts(size_t word, char *const *keys, size_t count, struct text *texts,
                         uint64_t *nulls)
{
    for (size_t i = 0; i < count; i++) {
        const uint64_t *cell = (const uint64_t *)keys[i] + word;
        texts[i] = text_cell_read(cell);
        prefetch_line(texts[i].data);
        if (cell[1] >> 56 == NULL_TEXT_SIZE)
            mask_set(nulls, i);
    }
}

static void decode_field(struct key_field field, char *const *keys, size_t count,
                         struct vector *out, uint64_t *nulls)
{
    void *values = (void *)out->data;

    if (field.lane == LANE_TEXT) {
        decode_texts(field.value.word, keys, count, values, nulls);
        return;
    }
    if ((field.lane == LANE_I32 && !decode_packed(LANE_I32, field, keys, count, out)) ||
        (field.lane == LANE_I64 && !decode_packed(LANE_I64, field, keys, count, out)))
        return;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *key = (const uint64_t *)keys[i];
        if (key[field.null.word] >> field.null.shift & 1)
            mask_set(nulls, i);
        if (field.lane == LANE_F64)
            ((double *)values)[i] = real_of_order_key((int64_t)key[field.value.word]);
        else if (field.lane >= LANE_I128)
            memcpy((int128 *)values + i,
                   key + (field.lane == LANE_I128 ? field.value.word : field.spelling_word),
                   sizeof(int128));
    }
}

int group_keys_decode(const struct key_layout *layout, char *const *keys, size_t count,
                      struct arena *arena, struct vector *out, struct error *err)
{
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct key_field *field = &layout->fields[i];
        void *values = vector_create(&out[i], field->lane, count, arena);
        uint64_t *nulls = vector_create_nulls(&out[i], count, arena);
        if (!values || !nulls)
            return error_memory(err);

        decode_field(*field, keys, count, &out[i], nulls);
        if (!mask_any(nulls))
            out[i].nulls = NULL;
    }
    return 0;
}
