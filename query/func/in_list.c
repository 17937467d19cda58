#include "query/func/in_list.h"

#include "query/func/compare.h"
#include "store/vector/hash.h"

/* Up to this many numbers, comparing whole registers with each beats hashing every row. */
enum { SHORT_LIST_ITEMS = 8 };

/* A bitmap may take this much room for each item. */
enum { BITS_PER_ITEM = 4096 };

struct slot {
    uint64_t key;
    const struct value *value; /* NULL if the slot is free */
};

/* Open addressing, at most a quarter full, so that most misses end at their first slot. */
struct in_list {
    enum lane lane; /* of the type; for those of up to 8 bytes, equal keys are equal values */
    unsigned shift;
    bool has_null;
    /* For integers that lie close together: a bit for each from `first` on, and then a clear one.
     */
    const uint64_t *bitmap;
    uint64_t first, span;
    struct slot slots[];
};

static ALWAYS_INLINE uint64_t key_of(enum lane lane, const struct value *value)
{
    if (lane == LANE_TEXT && value->text.size < sizeof(uint64_t))
        return text_prefix(value->text) | value->text.size;
    if (lane == LANE_TEXT)
        return XXH3_64bits(value->text.data, value->text.size);
    if (lane == LANE_F64)
        return real_order_key(value->real);
    if (lane < LANE_I128)
        return value->integer;

    int128 wide = lane == LANE_INTERVAL ? interval_length(value->interval) : value->integer;
    return XXH3_64bits(&wide, sizeof wide);
}

/* The slot that holds the value, or else the free one where it would go. */
static ALWAYS_INLINE size_t find(const struct in_list *list, enum lane lane,
                                 const struct value *value)
{
    uint64_t key = key_of(lane, value);
    size_t at = (key ^ key >> 32) * 0x9e3779b97f4a7c15 >> list->shift;

    for (;; at = (at + 1) & UINT64_MAX >> list->shift) {
        const struct slot *slot = &list->slots[at];
        if (!slot->value || (slot->key == key &&
                             (lane_size(lane) <= 8 || !value_compare(lane, slot->value, value))))
            return at;
    }
}

static int add_bitmap(struct in_list *list, const struct expr *in, struct arena *arena,
                      struct error *err)
{
    struct bounds bounds = BOUNDS_EMPTY;

    for (size_t i = 1; i < in->arg_count; i++)
        if (!in->args[i]->constant.is_null)
            bounds_add(&bounds, in->args[i]->constant.integer);
    if (bounds.min > bounds.max || bounds.max - bounds.min > (int128)in->arg_count * BITS_PER_ITEM)
        return 0;

    list->first = bounds.min;
    list->span = bounds.max - bounds.min + 1;
    uint64_t *bitmap = ARENA_NEW(arena, uint64_t, mask_words(list->span + 1));
    if (!bitmap)
        return error_memory(err);
    for (size_t i = 1; i < in->arg_count; i++)
        if (!in->args[i]->constant.is_null)
            mask_set(bitmap, in->args[i]->constant.integer - bounds.min);
    list->bitmap = bitmap;
    return 0;
}

static ALWAYS_INLINE void probe_bitmap(const struct call *call, enum lane lane, uint64_t *truth)
{
    const struct in_list list = *(const struct in_list *)call->expr->prepared;

    for (size_t w = 0; w < MASK_WORDS; w++) {
        uint64_t bits = 0;
        for (size_t i = call->rows[w] ? 64 : 0; i-- > 0;) {
            uint64_t offset =
                (uint64_t)lane_load(lane, call->args[0].data, 64 * w + i) - list.first;
            bits = 2 * bits + mask_test(list.bitmap, MIN(offset, list.span));
        }
        truth[w] = bits;
    }
}

int in_list_prepare(struct expr *in, struct arena *arena, struct error *err)
{
    unsigned shift = __builtin_clzll(4 * in->arg_count);
    size_t slot_count = (UINT64_MAX >> shift) + 1;
    struct in_list *list = arena_zalloc(arena, sizeof *list + slot_count * sizeof *list->slots);
    if (!list)
        return error_memory(err);

    list->lane = type_lane(in->args[0]->type);
    list->shift = shift;
    for (size_t i = 1; i < in->arg_count; i++) {
        const struct value *value = &in->args[i]->constant;
        if (value->is_null)
            list->has_null = true;
        else
            list->slots[find(list, list->lane, value)] =
                (struct slot){ key_of(list->lane, value), value };
    }
    in->prepared = list;
    return list->lane < LANE_I128 ? add_bitmap(list, in, arena, err) : 0;
}

static ALWAYS_INLINE void probe(const struct call *call, enum lane lane, uint64_t *truth)
{
    const struct in_list *list = call->expr->prepared;
    const struct vector vector = call->args[0];

    for (size_t w = 0; w < MASK_WORDS; w++) {
        uint64_t bits = 0;
        for (uint64_t rest = call->rows[w]; rest; rest &= rest - 1) {
            size_t row = 64 * w + __builtin_ctzll(rest);
            struct value value;
            if (lane == LANE_I64) /* a constant comes as row 0 */
                value.integer = lane_load(vector.lane, vector.data, row);
            else if (lane == LANE_TEXT)
                value.text = vector_text(&vector, row);
            else
                value = vector_value(&vector, row);
            bits |= (uint64_t)(list->slots[find(list, lane, &value)].value != NULL) << row % 64;
        }
        truth[w] = bits;
    }
}

static int compare_with_each(const struct call *call, enum lane lane, uint64_t *truth)
{
    uint64_t equal[MASK_WORDS];
    struct vector item;

    for (size_t i = 1; i < call->expr->arg_count; i++) {
        const struct value *value = &call->expr->args[i]->constant;
        if (value->is_null)
            continue;
        TRY(vector_constant(&item, lane, value, call->arena, call->err));
        TRY(compare_vectors(call, COMPARE_EQUAL, call->args[0], item, equal));
        mask_or(truth, equal);
    }
    return 0;
}

static int in_list_kernel(const struct call *call, struct result *out)
{
    const struct in_list *list = call->expr->prepared;
    bool dense = list->bitmap && call->args[0].form == FORM_FLAT;
    uint64_t *truth = call_create_truth(call, out);

    if (!truth)
        return -ENOMEM;
    if (lane_size(call->args[0].lane) <= 8 && call->expr->arg_count - 1 <= SHORT_LIST_ITEMS)
        TRY(compare_with_each(call, list->lane, truth));
    else if (dense && call->args[0].lane == LANE_I32)
        probe_bitmap(call, LANE_I32, truth);
    else if (dense)
        probe_bitmap(call, LANE_I64, truth);
    else if (list->lane < LANE_I128)
        probe(call, LANE_I64, truth);
    else if (list->lane == LANE_TEXT)
        probe(call, LANE_TEXT, truth);
    else
        probe(call, list->lane, truth);
    if (!list->has_null)
        return 0;

    /* What is not found might have equalled the NULL. */
    uint64_t *nulls = vector_create_nulls(&out->vector, call->row_count, call->arena);
    if (!nulls)
        return error_memory(call->err);
    mask_copy(nulls, call->rows);
    mask_and_not(nulls, truth);
    return 0;
}

const struct function in_list_function = { .kernel = in_list_kernel };
