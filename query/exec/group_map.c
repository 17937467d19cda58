#include "query/exec/group_map.h"

#include "query/exec/group_kernels.h"
#include "query/func/arithmetic_kernels.h"

enum { MAX_CODES = 1 << 20, CREDIT_PER_ROW = 16 };
/* A batch's keys are scattered if their bounds cover one in so many codes. A dictionary lasts for
 * one row group, in which only so many codes can come often. */
enum { SCATTERED_SHARE = 4, SCATTERED_DICTIONARY_CODES = 8 << 10 };

/* A key's digit is its value or dictionary code less `low`; the digit after those is NULL. */
struct key_domain {
    uint64_t dictionary_id; /* 0 for integers */
    int64_t low, high;
    bool has_null;
};

static uint128 domain_span(struct key_domain domain)
{
    return (uint128)((int128)domain.high - domain.low) + 1 + domain.has_null;
}

int group_map_init(struct group_map *map, const struct group_layout *layout, struct arena *arena,
                   struct error *err)
{
    size_t key_count = layout->keys.column_count;

    *map = (struct group_map){ arena,
                               key_count,
                               ARENA_NEW(arena, struct key_domain, key_count),
                               ARENA_NEW(arena, struct key_domain, key_count),
                               .max_codes = MAX_CODES,
                               .totals.layout = layout };
    return map->domains && map->proposed ? 0 : error_memory(err);
}

void group_map_fini(struct group_map *map)
{
    group_totals_fini(&map->totals);
    memory_free(map->groups);
}

void group_map_reset(struct group_map *map, size_t max_codes)
{
    group_totals_flush(&map->totals, map->groups);
    map->max_codes = MIN(max_codes, MAX_CODES);
    map->code_count = 0;
}

static bool batch_domain(const struct vector *key, struct key_domain *out)
{
    if (key->form == FORM_DICTIONARY)
        *out = (struct key_domain){ key->dictionary->id, 0, key->dictionary->count - 1 };
    else if (key->form == FORM_FLAT && key->lane < LANE_I128 && key->min <= key->max)
        *out = (struct key_domain){ 0, key->min, key->max };
    else
        return false;
    out->has_null = key->nulls != NULL;
    return true;
}

/* Extends `domain` over `old`, and says whether `old` covered it already. Where it did not, some
 * room is left for the next batches, whose bounds are likely to be a little wider again. */
static bool extend_domain(struct key_domain *domain, struct key_domain old)
{
    if (domain->dictionary_id != old.dictionary_id)
        return false;

    bool covered =
        domain->low >= old.low && domain->high <= old.high && domain->has_null <= old.has_null;
    int64_t room = (old.high - old.low) / 8;
    int128 low = domain->low < old.low ? (int128)domain->low - room : old.low;
    int128 high = domain->high > old.high ? (int128)domain->high + room : old.high;
    domain->low = (int64_t)MAX(low, INT64_MIN);
    domain->high = (int64_t)MIN(high, INT64_MAX);
    domain->has_null |= old.has_null;
    return covered;
}

/* Memory is no reason to fail: the table does without the map. */
static bool restart(struct group_map *map, size_t code_count)
{
    group_totals_flush(&map->totals, map->groups);
    map->row_count = 0;
    if (code_count > map->capacity) {
        memory_free(map->groups);
        map->groups = memory_alloc(map->arena->budget, code_count * sizeof *map->groups);
        map->capacity = map->groups ? code_count : 0;
    }
    map->code_count = map->groups ? code_count : 0;
    if (!map->groups)
        return false;

    struct key_domain *old = map->domains;
    map->domains = map->proposed;
    map->proposed = old;
    map->credit -= code_count;
    memset(map->groups, 0, code_count * sizeof *map->groups);
    return true;
}

static bool cover(struct group_map *map, const struct batch *keys)
{
    bool covered = map->code_count > 0, has_dictionary = false;
    uint128 code_count = 1, batch_codes = 1;

    map->credit = MIN(map->credit + CREDIT_PER_ROW * keys->row_count, MAX_CODES);
    for (size_t i = 0; i < keys->column_count; i++) {
        if (!batch_domain(&keys->columns[i], &map->proposed[i]))
            return false;
        has_dictionary |= map->proposed[i].dictionary_id != 0;
        batch_codes *= domain_span(map->proposed[i]);
        if (map->code_count)
            covered &= extend_domain(&map->proposed[i], map->domains[i]);
        code_count *= domain_span(map->proposed[i]);
        if (code_count > MAX_CODES)
            return false;
    }
    map->is_scattered = batch_codes * SCATTERED_SHARE >= code_count &&
                        (!has_dictionary || code_count <= SCATTERED_DICTIONARY_CODES);
    if (code_count > map->max_codes &&
        (!map->is_scattered || code_count > group_totals_max_codes(map->totals.layout)))
        return false;
    return covered || (code_count <= map->credit && restart(map, (size_t)code_count));
}

static bool number_reals(struct vector *key, const struct batch *keys, enum isa isa,
                         struct arena *scratch)
{
    struct vector reals = *key;
    uint64_t rows[MASK_WORDS];
    int64_t *numbers = vector_create(key, LANE_I64, keys->row_count, scratch);

    batch_live(keys, rows);
    if ((key->nulls = reals.nulls))
        mask_and_not(rows, reals.nulls);
    if (!numbers || !mask_any(rows) ||
        !group_kernels_for(isa)->number_reals(reals.data, rows, mask_words(keys->row_count),
                                              numbers))
        return false;
    arithmetic_kernels_for(isa)->measure(key, rows, &key->min, &key->max);
    return true;
}

/* Puts integers in the place of doubles, if those are whole, as the bins of a histogram are. */
static bool replace_reals(struct batch *keys, enum isa isa, struct arena *scratch)
{
    struct vector *columns = NULL;

    for (size_t i = 0; i < keys->column_count; i++) {
        if (keys->columns[i].lane != LANE_F64 || keys->columns[i].form != FORM_FLAT)
            continue;
        if (!columns && !(keys->columns = columns = arena_copy(
                              scratch, keys->columns, keys->column_count * sizeof *columns)))
            return false;
        if (!number_reals(&columns[i], keys, isa, scratch))
            return false;
    }
    return true;
}

bool group_map_encode(struct group_map *map, const struct batch *keys, enum isa isa,
                      struct arena *scratch, uint32_t *codes)
{
    struct batch numbered = *keys;
    size_t word_count = mask_words(keys->row_count);
    if (!replace_reals(&numbered, isa, scratch) || !cover(map, &numbered))
        return false;

    map->row_count += keys->row_count;
    for (size_t i = 0; i < keys->column_count; i++) {
        const struct vector *key = &numbered.columns[i];
        enum lane lane = key->form == FORM_DICTIONARY ? LANE_I32 : key->lane;
        uint32_t low = (uint32_t)map->domains[i].low, span = (uint32_t)domain_span(map->domains[i]);
        group_kernels_for(isa)->append_digit(lane, key->data, low, i ? span : 0, word_count, codes);

        /* A NULL row got the digit of its junk, which is now exchanged for the last one. */
        for (size_t w = 0; key->nulls && w < word_count; w++) {
            for (uint64_t bits = key->nulls[w]; bits; bits &= bits - 1) {
                size_t row = 64 * w + __builtin_ctzll(bits);
                codes[row] += span - 1 - ((uint32_t)lane_load(lane, key->data, row) - low);
            }
        }
    }
    return true;
}
