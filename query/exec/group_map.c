#include "query/exec/group_map.h"

#include "query/exec/group_kernels.h"

enum { MAX_CODES = 1 << 20, CREDIT_PER_ROW = 4 };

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

int group_map_init(struct group_map *map, size_t key_count, struct arena *arena, struct error *err)
{
    *map = (struct group_map){ .budget = arena->budget,
                               .domains = ARENA_NEW(arena, struct key_domain, key_count),
                               .proposed = ARENA_NEW(arena, struct key_domain, key_count) };
    return map->domains && map->proposed ? 0 : error_memory(err);
}

void group_map_fini(struct group_map *map)
{
    memory_free(map->groups);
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

/* Memory is no reason to fail here: the table does without the map. */
static bool restart(struct group_map *map, size_t code_count)
{
    if (code_count > map->capacity) {
        memory_free(map->groups);
        map->groups = memory_alloc(map->budget, code_count * sizeof *map->groups);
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
    bool covered = map->code_count > 0;
    uint128 code_count = 1;

    map->credit = MIN(map->credit + CREDIT_PER_ROW * keys->row_count, MAX_CODES);
    for (size_t i = 0; i < keys->column_count; i++) {
        if (!batch_domain(&keys->columns[i], &map->proposed[i]))
            return false;
        if (map->code_count)
            covered &= extend_domain(&map->proposed[i], map->domains[i]);
        code_count *= domain_span(map->proposed[i]);
        if (code_count > MAX_CODES)
            return false;
    }
    return covered || (code_count <= map->credit && restart(map, (size_t)code_count));
}

bool group_map_encode(struct group_map *map, const struct batch *keys, enum isa isa,
                      uint32_t *codes)
{
    size_t word_count = mask_words(keys->row_count);
    if (!cover(map, keys))
        return false;

    memset(codes, 0, 64 * word_count * sizeof *codes);
    for (size_t i = 0; i < keys->column_count; i++) {
        const struct vector *key = &keys->columns[i];
        enum lane lane = key->form == FORM_DICTIONARY ? LANE_I32 : key->lane;
        uint32_t low = (uint32_t)map->domains[i].low, span = (uint32_t)domain_span(map->domains[i]);
        group_kernels_for(isa)->append_digit(lane, key->data, low, span, word_count, codes);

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
