#include "query/exec/join_kernels.h"

#include "store/base/simd.h"
#include "store/vector/hash.h"

enum { PREFETCH_DISTANCE = 16 };

static ALWAYS_INLINE bool cells_equal(const struct vector *a, size_t i, const struct vector *b,
                                      size_t j)
{
    if (vector_is_null(a, i) || vector_is_null(b, j))
        return vector_is_null(a, i) == vector_is_null(b, j);
    if (a->lane == LANE_TEXT)
        return text_equal(vector_text(a, i), vector_text(b, j));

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

/* Sets the first slot of each word's bucket, with enough to spare for looking ahead. */
static void locate(const struct join_table *table, const uint64_t *words, size_t count,
                   size_t *restrict homes)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hash_mix(HASH_SEED, words[i]) * UINT64_C(0xd6e8feb86659fd93);
        homes[i] = ((hash >> 32) * table->bucket_count >> 32) * BUCKET_SLOTS;
    }
    memset(homes + count, 0, PREFETCH_DISTANCE * sizeof *homes);
    for (size_t i = 0; i < PREFETCH_DISTANCE; i++)
        __builtin_prefetch(table->slots + homes[i]);
}

static size_t insert(const struct join_table *shared, const struct key_batch *batch,
                     uint32_t first_row, const uint64_t *words, const uint32_t *rows, size_t count,
                     uint32_t *ids)
{
    const struct join_table table = *shared;
    uint64_t row_mask = (UINT64_C(1) << table.row_bits) - 1;
    size_t homes[BATCH_ROWS + PREFETCH_DISTANCE], added = 0;

    locate(&table, words, count, homes);
    for (size_t i = 0; i < count; i++) {
        uint64_t tag = (words[i] + 1) << table.row_bits, own = tag | (first_row + rows[i]), slot;
        __builtin_prefetch(table.slots + homes[i + PREFETCH_DISTANCE], 1);
        for (size_t at = homes[i];; at = at + 1 < table.bucket_count * BUCKET_SLOTS ? at + 1 : 0) {
            slot = __atomic_load_n(&table.slots[at], __ATOMIC_RELAXED);
            if (!slot && __atomic_compare_exchange_n(&table.slots[at], &slot, own, false,
                                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
                slot = own;
                added++;
                break;
            }
            if ((slot & ~row_mask) == tag &&
                (table.exact || keys_equal(batch, rows[i], slot & row_mask)))
                break;
        }
        ids[i] = slot & row_mask;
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

static ALWAYS_INLINE size_t find_rows(struct join_table table, bool exact,
                                      const struct key_batch *batch, const uint64_t *words,
                                      uint32_t *rows, size_t count, uint32_t *ids)
{
    const uint64_t *end = table.slots + table.bucket_count * BUCKET_SLOTS;
    uint64_t row_mask = (UINT64_C(1) << table.row_bits) - 1;
    size_t homes[BATCH_ROWS + PREFETCH_DISTANCE], found = 0;

    locate(&table, words, count, homes);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *bucket = table.slots + homes[i];
        unsigned bits;
        __builtin_prefetch(table.slots + homes[i + PREFETCH_DISTANCE]);
        /* With exact words, the one branch is on a full bucket, which is rare. */
        for (;; bucket = bucket + BUCKET_SLOTS < end ? bucket + BUCKET_SLOTS : table.slots) {
            bits = match_tags(bucket, (words[i] + 1) << table.row_bits, row_mask);
            while (!exact && bits &&
                   !keys_equal(batch, rows[i], bucket[__builtin_ctz(bits)] & row_mask))
                bits &= bits - 1;
            if (!(bucket[BUCKET_SLOTS - 1] & -(uint64_t)!bits))
                break;
        }
        ids[found] = bucket[__builtin_ctz(bits | 1 << (BUCKET_SLOTS - 1))] & row_mask;
        rows[found] = rows[i];
        found += bits != 0;
    }
    return found;
}

static size_t find(const struct join_table *table, const struct key_batch *batch,
                   const uint64_t *words, uint32_t *rows, size_t count, uint32_t *ids)
{
    if (table->exact)
        return find_rows(*table, true, batch, words, rows, count, ids);
    return find_rows(*table, false, batch, words, rows, count, ids);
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

const struct join_kernels WITH_ISA(join_kernels) = { insert, find, widen_bounds };
