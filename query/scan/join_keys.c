#include "query/scan/join_keys.h"

#include "query/scan/cost.h"
#include "store/vector/hash.h"
#include "store/vector/mask_kernels.h"

struct key_batch build_keys_slice(const struct build_keys *keys, size_t first_row, enum isa isa,
                                  struct vector *room, uint64_t *live)
{
    size_t row_count = MIN(keys->row_count - first_row, BATCH_ROWS);

    for (size_t k = 0; k < keys->count; k++)
        room[k] = vector_from(&keys->vectors[k], first_row);
    mask_fill(live, row_count);
    return (struct key_batch){ keys, room, row_count, isa };
}

/* Whether some build row has a NULL there that can match. Its digit follows those of the values. */
static bool null_is_key(const struct build_keys *keys, size_t k)
{
    return keys->nulls_match && keys->nulls_match[k] && keys->vectors[k].nulls;
}

static uint128 value_span(const struct vector *key)
{
    return (int128)key->max - key->min + 1;
}

uint64_t build_keys_range(const struct build_keys *keys)
{
    uint128 range = 1;

    for (size_t k = 0; k < keys->count; k++) {
        if (keys->vectors[k].lane > LANE_I64)
            return 0;
        range *= value_span(&keys->vectors[k]) + null_is_key(keys, k);
        if (range > INT64_MAX)
            return 0;
    }
    return (uint64_t)range;
}

static bool kernels_take(const struct vector *vector)
{
    return vector->form == FORM_FLAT && vector->lane <= LANE_I64;
}

/* Clears key `k`'s NULLs from `live` unless they can match, and says whether any such are left. */
static bool settle_nulls(const struct key_batch *batch, size_t k, uint64_t *live)
{
    const uint64_t *nulls = batch->vectors[k].nulls;

    if (nulls && !null_is_key(batch->build, k))
        mask_and_not(live, nulls);
    return nulls && null_is_key(batch->build, k);
}

static void add_any_digit(const struct vector *vector, int64_t min, uint64_t span, uint64_t weight,
                          uint64_t *live, uint64_t *words)
{
    MASK_FOR_EACH (row, live) {
        struct value value = vector_value(vector, row);
        uint128 digit = value.is_null ? span : (uint128)value.integer - (uint128)min;
        if (digit >= span && !value.is_null)
            mask_clear(live, row);
        words[row] += (uint64_t)digit * weight;
    }
}

static void add_constant_digit(const struct key_batch *batch, const struct vector *vector,
                               int64_t min, uint64_t span, uint64_t weight, uint64_t *live,
                               uint64_t *words)
{
    uint128 digit = (uint128)lane_load(vector->lane, vector->data, 0) - (uint128)min;

    if (digit >= span)
        mask_fill(live, 0);
    for (size_t row = 0; row < batch->row_count; row++)
        words[row] += (uint64_t)digit * weight;
}

void keys_pack(const struct key_batch *batch, uint64_t *live, uint64_t *words)
{
    uint64_t weight = 1;

    memset(words, 0, round_up(batch->row_count, 64) * sizeof *words);
    for (size_t k = batch->build->count; k-- > 0;) {
        const struct vector *vector = &batch->vectors[k], *built = &batch->build->vectors[k];
        uint64_t span = (uint64_t)value_span(built);
        bool has_nulls = settle_nulls(batch, k, live);
        if (!has_nulls && vector->form == FORM_CONSTANT)
            add_constant_digit(batch, vector, built->min, span, weight, live, words);
        else if (has_nulls || !kernels_take(vector))
            add_any_digit(vector, built->min, span, weight, live, words);
        else
            key_set_kernels_for(batch->isa)
                ->add_digit(vector->lane, vector->data, built->min, span, weight, live, words);
        weight *= span + null_is_key(batch->build, k);
    }
}

/* Never 0, so that a cache can hold it. */
static uint32_t hash_text(struct text text)
{
    return (uint32_t)hash_word(LANE_TEXT, &(struct value){ .text = text }) | 1;
}

static void append_texts(const struct vector *vector, struct entry_cache *cache,
                         struct budget *budget, const uint32_t *rows, size_t count,
                         uint32_t *hashes)
{
    const int32_t *codes = vector->data;
    uint32_t *known = cache ? entry_cache_get(cache, vector, budget) : NULL;

    if (known && entry_cache_serve(cache, count))
        for (size_t code = 0; code < vector->dictionary->count; code++)
            known[code] = hash_text(vector->dictionary->entries[code]);
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i], unknown = 0, *hash = known ? &known[codes[row]] : &unknown;
        if (!*hash)
            *hash = hash_text(vector_text(vector, row));
        hashes[row] = key_hash_append(hashes[row], *hash);
    }
}

static void append_values(const struct vector *vector, const uint32_t *rows, size_t count,
                          uint32_t *hashes)
{
    for (size_t i = 0; i < count; i++) {
        struct value value = vector_value(vector, rows[i]);
        uint64_t word = value.is_null               ? HASH_SEED
                        : vector->lane == LANE_TEXT ? hash_text(value.text)
                                                    : hash_word(vector->lane, &value);
        hashes[rows[i]] = key_hash_append(hashes[rows[i]], word);
    }
}

const uint32_t *keys_hash(const struct key_batch *batch, struct entry_cache *caches,
                          struct budget *budget, uint64_t *live, uint32_t *room)
{
    size_t word_count = mask_words(batch->row_count);
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];

    for (size_t k = 0; k < batch->build->count; k++) {
        const struct vector *vector = &batch->vectors[k];
        bool has_nulls = settle_nulls(batch, k, live), plain = !has_nulls && kernels_take(vector);
        if (plain && batch->build->count == 1 && vector->lane == LANE_I32)
            return vector->data;
        if (k == 0)
            memset(room, 0, 64 * word_count * sizeof *room);
        if (plain) {
            key_set_kernels_for(batch->isa)
                ->append_hash(vector->lane, vector->data, word_count, room);
            continue;
        }
        size_t count = mask_rows(batch->isa, live, 0, rows);
        if (has_nulls || vector->lane != LANE_TEXT)
            append_values(vector, rows, count, room);
        else
            append_texts(vector, caches ? &caches[k] : NULL, budget, rows, count, room);
    }
    return room;
}

bool key_bitmap_suits(const struct build_keys *keys)
{
    uint64_t range = build_keys_range(keys);

    return range && range <= INT32_MAX && keys_are_dense((double)keys->row_count, (double)range);
}

/* A row that is left in `live` may yet have a code beyond the range. */
static struct key_codes encode(const struct key_batch *batch, uint64_t *live, uint32_t *room)
{
    const struct vector *vector = batch->vectors, *built = batch->build->vectors;
    uint64_t words[BATCH_ROWS];

    if (batch->build->count == 1 && built->lane == LANE_I32 && vector->lane == LANE_I32 &&
        vector->form == FORM_FLAT && !null_is_key(batch->build, 0)) {
        settle_nulls(batch, 0, live);
        int64_t least = MIN(MAX(vector->min, built->min), built->max);
        int64_t greatest = MAX(MIN(vector->max, built->max), least);
        return (struct key_codes){ vector->data, (uint32_t)built->min, least - built->min,
                                   greatest - built->min };
    }
    keys_pack(batch, live, words);
    for (size_t w = 0; w < mask_words(batch->row_count); w++)
        for (size_t i = 0; i < 64; i++)
            room[64 * w + i] = (uint32_t)words[64 * w + i];
    return (struct key_codes){ room, .greatest = build_keys_range(batch->build) - 1 };
}

struct key_codes key_bitmap_test(const struct key_bitmap *bitmap, const struct key_batch *batch,
                                 uint64_t *live, uint32_t *room)
{
    struct key_codes codes = encode(batch, live, room);

    key_set_kernels_for(batch->isa)
        ->bitmap_test(key_bitmap_is_full(bitmap) ? NULL : bitmap->bits, bitmap->range, codes, live);
    return codes;
}

/* The bitmap of one run of the rows. Threads that shared one would fight over its cache lines. */
struct bitmap_part {
    const struct build_keys *keys;
    enum isa isa;
    size_t first_row, end_row, word_count;
    struct vector *room;
    struct key_bitmap bitmap;
    uint32_t first_code, last_code;
};

static void build_part(void *context, unsigned worker, size_t number)
{
    struct bitmap_part *part = (struct bitmap_part *)context + number;
    struct key_bitmap *bitmap = &part->bitmap;
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK], room[BATCH_ROWS];
    uint64_t live[MASK_WORDS];

    (void)worker;
    memset(bitmap->bits, 0, part->word_count * sizeof *bitmap->bits);
    for (size_t first = part->first_row; first < part->end_row; first += BATCH_ROWS) {
        struct key_batch batch = build_keys_slice(part->keys, first, part->isa, part->room, live);
        struct key_codes codes = encode(&batch, live, room);
        size_t count = mask_rows(part->isa, live, 0, rows);
        if (!count)
            continue;
        if (!bitmap->row_count)
            part->first_code = codes.values[rows[0]] - codes.base;
        bitmap->sorted &=
            key_set_kernels_for(part->isa)->bitmap_add(bitmap->bits, codes, rows, count);
        bitmap->sorted &= part->last_code <= codes.values[rows[0]] - codes.base;
        part->last_code = codes.values[rows[count - 1]] - codes.base;
        bitmap->row_count += count;
    }
}

static void merge_part(struct bitmap_part *into, const struct bitmap_part *part)
{
    if (!part->bitmap.row_count)
        return;

    for (size_t w = 0; w < into->word_count; w += MASK_WORDS)
        mask_or(into->bitmap.bits + w, part->bitmap.bits + w);
    into->bitmap.sorted &= part->bitmap.sorted && into->last_code <= part->first_code;
    into->last_code = part->last_code;
    into->bitmap.row_count += part->bitmap.row_count;
}

int key_bitmap_build(struct key_bitmap *bitmap, const struct build_keys *keys,
                     const struct runtime *runtime, struct arena *arena, struct error *err)
{
    uint32_t range = build_keys_range(keys);
    size_t word_count = round_up(mask_words((size_t)range + 1), MASK_WORDS);
    size_t part_count =
        MIN(runtime->threads, 1 + keys->row_count / MAX(2 * KEY_STRIPE_ROWS, 2 * word_count));
    size_t part_rows = round_up(divide_up(keys->row_count, part_count), BATCH_ROWS);
    struct bitmap_part *parts = ARENA_NEW(arena, struct bitmap_part, part_count);
    if (!parts)
        return error_memory(err);

    for (size_t i = 0; i < part_count; i++) {
        parts[i] = (struct bitmap_part){
            keys,
            runtime->isa,
            i * part_rows,
            MIN((i + 1) * part_rows, keys->row_count),
            word_count,
            ARENA_NEW(arena, struct vector, keys->count),
            { arena_alloc(arena, word_count * sizeof(uint64_t)), range, .sorted = true },
        };
        if (!parts[i].room || !parts[i].bitmap.bits)
            return error_memory(err);
    }
    runtime_spread(runtime, part_count, build_part, parts);
    for (size_t i = 1; i < part_count; i++)
        merge_part(parts, &parts[i]);
    *bitmap = parts->bitmap;
    bitmap->key_count =
        key_set_kernels_for(runtime->isa)->bitmap_count(bitmap->bits, word_count, NULL);
    return 0;
}
