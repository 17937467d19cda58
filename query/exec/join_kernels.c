#include "query/exec/join_kernels.h"

#include "query/exec/text_cell.h"
#include "store/base/simd.h"

enum { PREFETCH_DISTANCE = 16 };

static ALWAYS_INLINE bool cells_equal(const struct vector *a, size_t i, const struct vector *b,
                                      size_t j)
{
    if (vector_is_null(a, i) || vector_is_null(b, j))
        return vector_is_null(a, i) == vector_is_null(b, j);
    if (a->lane == LANE_TEXT)
        return text_keys_equal(vector_text(a, i), vector_text(b, j));

    i = a->form == FORM_CONSTANT ? 0 : i;
    if (a->lane == LANE_F64)
        return real_order_key(((const double *)a->data)[i]) ==
               real_order_key(((const double *)b->data)[j]);
    if (a->lane == LANE_INTERVAL)
        return interval_length(((const struct interval *)a->data)[i]) ==
               interval_length(((const struct interval *)b->data)[j]);
    return lane_load(a->lane, a->data, i) == lane_load(b->lane, b->data, j);
}

static bool keys_equal(const struct key_batch *batch, size_t row, size_t build_row)
{
    for (size_t k = 0; k < batch->build->count; k++)
        if (!cells_equal(&batch->vectors[k], row, &batch->build->vectors[k], build_row))
            return false;
    return true;
}

/* The live rows of a batch, side by side. */
struct lookups {
    size_t count;
    uint32_t rows[BATCH_ROWS + SIMD_COMPRESS_SLACK];
    uint64_t tags[BATCH_ROWS];
    uint32_t buckets[BATCH_ROWS + PREFETCH_DISTANCE];
};

static ALWAYS_INLINE uint64_t *bucket_at(const struct join_table *table, size_t bucket)
{
    return table->slots + bucket * BUCKET_SLOTS;
}

static void locate(const struct join_table *table, const uint64_t *words, const uint64_t *live,
                   struct lookups *restrict out)
{
    uint32_t bucket_count = table->bucket_count;
    unsigned row_bits = table->row_bits;
    size_t count = 0;

    for (size_t w = 0; w < MASK_WORDS; w++)
        count += simd_list_word(live[w], 64 * w, out->rows + count);
    if (count && out->rows[count - 1] >= count) {
        for (size_t i = 0; i < count; i++)
            out->tags[i] = words[out->rows[i]];
    } else {
        memcpy(out->tags, words, count * sizeof *words);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = out->tags[i] * UINT64_C(0x9e3779b97f4a7c15);
        hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
        out->buckets[i] = (hash >> 32) * bucket_count >> 32;
        out->tags[i] = (out->tags[i] + 1) << row_bits;
    }
    out->count = count;
    memset(out->buckets + count, 0, PREFETCH_DISTANCE * sizeof *out->buckets);
    for (size_t i = 0; i < PREFETCH_DISTANCE; i++)
        prefetch_line(bucket_at(table, out->buckets[i]));
}

static size_t insert(const struct join_table *shared, const struct key_batch *batch,
                     uint32_t first_row, const uint64_t *words, const uint64_t *live, uint32_t *ids)
{
    const struct join_table table = *shared;
    uint64_t row_mask = (UINT64_C(1) << table.row_bits) - 1;
    uint64_t *end = bucket_at(&table, table.bucket_count);
    struct lookups l;
    size_t added = 0;

    locate(&table, words, live, &l);
    for (size_t i = 0; i < l.count; i++) {
        uint64_t own = l.tags[i] | (first_row + l.rows[i]), slot;
        __builtin_prefetch(bucket_at(&table, l.buckets[i + PREFETCH_DISTANCE]), 1);
        for (uint64_t *at = bucket_at(&table, l.buckets[i]);;
             at = at + 1 < end ? at + 1 : table.slots) {
            slot = __atomic_load_n(at, __ATOMIC_RELAXED);
            if (!slot && __atomic_compare_exchange_n(at, &slot, own, false, __ATOMIC_RELAXED,
                                                     __ATOMIC_RELAXED)) {
                slot = own;
                added++;
                break;
            }
            if ((slot & ~row_mask) == l.tags[i] &&
                (table.exact || keys_equal(batch, l.rows[i], slot & row_mask)))
                break;
        }
        ids[l.rows[i]] = slot & row_mask;
    }
    return added;
}

/* A bit for each slot of the bucket that has the tag. */
static ALWAYS_INLINE unsigned match_tags(const uint64_t *bucket, uint64_t tag, uint64_t row_mask)
{
    unsigned bits = 0;

    for (int i = 0; i < BUCKET_SLOTS / SIMD_LANES64; i++)
        bits |= simd_bits64((((const simd_u64 *)bucket)[i] & ~row_mask) == tag) << i * SIMD_LANES64;
    return bits;
}

/* The build row of the first slot that has the tag and, given the batch, the row's keys; or -1.
 * With no batch, the one branch is on a full bucket, which is rare. */
static ALWAYS_INLINE int32_t search(const struct join_table *table, const uint64_t *bucket,
                                    uint64_t tag, const struct key_batch *batch, size_t row)
{
    uint64_t row_mask = (UINT64_C(1) << table->row_bits) - 1;

    for (;;) {
        unsigned bits = match_tags(bucket, tag, row_mask);
        while (batch && bits && !keys_equal(batch, row, bucket[__builtin_ctz(bits)] & row_mask))
            bits &= bits - 1;
        uint64_t absent = -(uint64_t)!bits;
        if (__builtin_expect(!(bucket[BUCKET_SLOTS - 1] & absent), true))
            return (int32_t)((bucket[__builtin_ctz(bits | 1 << (BUCKET_SLOTS - 1))] & row_mask) |
                             absent);
        if ((bucket += BUCKET_SLOTS) == bucket_at(table, table->bucket_count))
            bucket = table->slots;
    }
}

static ALWAYS_INLINE bool integers_equal(enum lane lane, const struct vector *a,
                                         const struct vector *b, const uint32_t *rows,
                                         const uint32_t *ids, size_t count)
{
    bool equal = true;

    for (size_t i = 0; i < count; i++)
        equal &= lane_load(lane, a->data, rows[i]) == lane_load(lane, b->data, ids[rows[i]]);
    return equal;
}

/* Whether each listed row has the keys of the build row that it found. A column at a time, the
 * misses of many rows overlap. */
static bool all_equal(const struct key_batch *batch, const uint32_t *rows, const uint32_t *ids,
                      size_t count)
{
    bool equal = true;

    for (size_t k = 0; k < batch->build->count; k++) {
        const struct vector *a = &batch->vectors[k], *b = &batch->build->vectors[k];
        bool alike = a->form == FORM_FLAT && a->lane == b->lane &&
                     !(batch->build->nulls_match[k] && b->nulls);
        for (size_t i = 0; b->form == FORM_DICTIONARY && i < count; i++)
            prefetch_line(vector_text(b, ids[rows[i]]).data);
        if (alike && a->lane == LANE_I32)
            equal &= integers_equal(LANE_I32, a, b, rows, ids, count);
        else if (alike && a->lane == LANE_I64)
            equal &= integers_equal(LANE_I64, a, b, rows, ids, count);
        else
            for (size_t i = 0; i < count; i++)
                equal &= cells_equal(a, rows[i], b, ids[rows[i]]);
    }
    return equal;
}

/* Keeps in `mask` the rows whose ids were found, and zeroes the other ids. */
static void keep_found(uint32_t *ids, size_t word_count, uint64_t *mask)
{
    for (size_t w = 0; w < word_count; w++) {
        simd_i32 *word = (simd_i32 *)(ids + 64 * w);
        uint64_t absent = 0;
        for (int i = 0; i < 64 / SIMD_LANES32; i++) {
            absent |= simd_bits32(word[i]) << (i * SIMD_LANES32);
            word[i] &= word[i] > 0;
        }
        mask[w] &= ~absent;
    }
}

static void find(const struct join_table *shared, const struct key_batch *batch,
                 const uint64_t *words, uint64_t *live, uint32_t *restrict ids)
{
    const struct join_table table = *shared;
    size_t word_count = mask_words(batch->row_count), count = 0;
    uint32_t found[BATCH_ROWS + SIMD_COMPRESS_SLACK];
    struct lookups l;

    locate(&table, words, live, &l);
    memset(ids, 0, 64 * word_count * sizeof *ids);
    for (size_t i = 0; i < l.count; i++) {
        prefetch_line(bucket_at(&table, l.buckets[i + PREFETCH_DISTANCE]));
        ids[l.rows[i]] = search(&table, bucket_at(&table, l.buckets[i]), l.tags[i], NULL, 0);
    }
    keep_found(ids, word_count, live);
    if (table.exact)
        return;

    for (size_t w = 0; w < word_count; w++)
        count += simd_list_word(live[w], 64 * w, found + count);
    if (all_equal(batch, found, ids, count))
        return;
    /* Two keys have one hash. */
    for (size_t i = 0; i < l.count; i++)
        ids[l.rows[i]] =
            search(&table, bucket_at(&table, l.buckets[i]), l.tags[i], batch, l.rows[i]);
    keep_found(ids, word_count, live);
}

static void widen_hashes(const uint32_t *hashes, size_t count, uint64_t *restrict words)
{
    for (size_t i = 0; i < count; i++)
        words[i] = hashes[i];
}

/* In the lane's own type, so that the loop is vectorised at that width. */
#define WIDEN_BOUNDS(type)                                                                         \
    do {                                                                                           \
        const type *in = values;                                                                   \
        type low = in[0], high = in[0];                                                            \
        for (size_t i = 0; i < count; i++) {                                                       \
            low = MIN(low, in[i]);                                                                 \
            high = MAX(high, in[i]);                                                               \
        }                                                                                          \
        *min = MIN(*min, low);                                                                     \
        *max = MAX(*max, high);                                                                    \
    } while (0)

static void widen_bounds(enum lane lane, const void *values, size_t count, int128 *min, int128 *max)
{
    if (lane == LANE_I32)
        WIDEN_BOUNDS(int32_t);
    else if (lane == LANE_I64)
        WIDEN_BOUNDS(int64_t);
    else
        WIDEN_BOUNDS(int128);
}

const struct join_kernels WITH_ISA(join_kernels) = { insert, find, widen_hashes, widen_bounds };
