#include "store/format/spell.h"

#include "store/format/spell_kernels.h"
#include "store/vector/float_text.h"
#include "store/vector/interval_text.h"
#include "store/vector/time_text.h"
#include "store/vector/value_text.h"

struct tile {
    const void *values; /* from its first row */
    size_t count;
    uint64_t nulls;
    unsigned scale;
    char *room;
    struct text *cells;
};

static ALWAYS_INLINE char *print_value(char *out, struct tile tile, size_t i, enum type_id id,
                                       enum lane lane)
{
    switch (id) {
    case TYPE_BOOLEAN:
        return boolean_print(out, lane_load(lane, tile.values, i));
    case TYPE_REAL:
        return real_print(out, ((const double *)tile.values)[i]);
    case TYPE_TIME:
        return time_print(out, lane_load(lane, tile.values, i));
    case TYPE_TIMESTAMP:
        return timestamp_print(out, lane_load(lane, tile.values, i));
    case TYPE_TIMESTAMPTZ:
        return timestamptz_print(out, lane_load(lane, tile.values, i));
    case TYPE_INTERVAL:
        return interval_print(out, ((const struct interval *)tile.values)[i]);
    case TYPE_BIGINT:
        return integer_print(out, lane_load(lane, tile.values, i));
    default: {
        int128 scaled = lane_load(lane, tile.values, i);
        return scaled == (int64_t)scaled ? decimal_print(out, scaled, tile.scale)
                                         : decimal_print_wide(out, scaled, tile.scale);
    }
    }
}

static ALWAYS_INLINE void print_values(struct tile tile, enum type_id id, enum lane lane)
{
    char *out = tile.room;

    for (size_t i = 0; i < tile.count; i++) {
        char *end = tile.nulls >> i & 1 ? out : print_value(out, tile, i, id, lane);
        tile.cells[i] = (struct text){ out, end - out };
        out = end;
    }
}

static ALWAYS_INLINE void print_any_lane(struct tile tile, enum type_id id, enum lane lane)
{
    if (lane == LANE_I32)
        print_values(tile, id, LANE_I32);
    else
        print_values(tile, id, LANE_I64);
}

/* Each call here has constant arguments, and so becomes a loop of its own. */
static void print_tile(struct tile tile, enum type_id id, enum lane lane)
{
    if (id == TYPE_BOOLEAN)
        print_values(tile, TYPE_BOOLEAN, lane);
    else if (id == TYPE_REAL)
        print_values(tile, TYPE_REAL, LANE_F64);
    else if (id == TYPE_TIME)
        print_values(tile, TYPE_TIME, lane);
    else if (id == TYPE_TIMESTAMP)
        print_values(tile, TYPE_TIMESTAMP, lane);
    else if (id == TYPE_TIMESTAMPTZ)
        print_values(tile, TYPE_TIMESTAMPTZ, lane);
    else if (id == TYPE_INTERVAL)
        print_values(tile, TYPE_INTERVAL, LANE_INTERVAL);
    else if (lane == LANE_I128)
        print_values(tile, TYPE_NUMERIC, LANE_I128);
    else if (tile.scale > 0)
        print_any_lane(tile, TYPE_NUMERIC, lane);
    else
        print_any_lane(tile, TYPE_BIGINT, lane);
}

static void blank_nulls(struct tile tile)
{
    for (uint64_t rest = tile.nulls; rest; rest &= rest - 1)
        tile.cells[__builtin_ctzll(rest)] = text_empty;
}

static void print_doubles(struct tile tile, const struct spell_kernels *kernels)
{
    const double *values = tile.values;
    uint64_t left = kernels->doubles(values, tile.count, (uint64_t *)tile.room, tile.cells);
    char *out = tile.room + tile.count * DOUBLE_SLOT_BYTES;

    for (left &= ~tile.nulls; left; left &= left - 1) {
        size_t i = __builtin_ctzll(left);
        tile.cells[i] = (struct text){ out, double_print(out, values[i]) - out };
        out += tile.cells[i].size;
    }
}

/* False if no kernel takes these values. */
static bool print_slots(struct tile tile, enum type_id id, enum lane lane, enum isa isa)
{
    const struct spell_kernels *kernels = spell_kernels_for(isa);
    uint64_t *slots = (uint64_t *)tile.room;

    if (id == TYPE_DATE)
        kernels->dates(tile.values, tile.count, slots, tile.cells);
    else if (id == TYPE_DOUBLE)
        print_doubles(tile, kernels);
    else if (!type_is_exact(id) || lane == LANE_I128 || tile.scale >= SLOT_DIGITS ||
             !kernels->decimals(lane, tile.values, tile.count, tile.scale, slots, tile.cells))
        return false;
    blank_nulls(tile);
    return true;
}

static void borrow_texts(struct tile tile, const struct dictionary *dictionary)
{
    if (dictionary) {
        const struct text *entries = dictionary->entries;
        for (size_t i = 0; i < tile.count; i++)
            tile.cells[i] = entries[((const int32_t *)tile.values)[i]];
    } else {
        memcpy(tile.cells, tile.values, tile.count * sizeof *tile.cells);
    }
    blank_nulls(tile);
}

static int spell_bytea(struct tile tile, struct arena *arena, struct error *err)
{
    for (size_t i = 0; i < tile.count; i++) {
        struct value value = { .text = tile.cells[i] };
        if (!(tile.nulls >> i & 1))
            TRY(value_format(TYPE_OF(TYPE_BYTEA), &value, arena, &tile.cells[i], err));
    }
    return 0;
}

static int spell_rows(struct type type, const struct vector *vector, size_t first, size_t count,
                      enum isa isa, struct arena *arena, struct text *cells, struct error *err)
{
    struct tile tile = { .values = (const char *)vector->data + first * vector_stride(vector),
                         .count = count,
                         .nulls = tile_nulls(vector, first) & tile_rows(count),
                         .scale = type.scale,
                         .cells = cells };

    if (vector->lane == LANE_TEXT) {
        borrow_texts(tile, vector->form == FORM_DICTIONARY ? vector->dictionary : NULL);
        return type.id == TYPE_BYTEA ? spell_bytea(tile, arena, err) : 0;
    }
    size_t longest =
        lane_size(vector->lane) == 16 || type.id == TYPE_DOUBLE ? PRINT_ROOM : 32 + type.scale;
    tile.room = arena_alloc(arena, (count - 1) * longest + PRINT_ROOM);
    if (!tile.room)
        return error_memory(err);
    if (!print_slots(tile, type.id, vector->lane, isa))
        print_tile(tile, type.id, vector->lane);
    return 0;
}

int spell_tile(struct type type, const struct vector *vector, size_t first, size_t count,
               enum isa isa, struct arena *arena, struct text *cells, struct error *err)
{
    assert(first % TILE_ROWS == 0 && count > 0 && count <= TILE_ROWS);
    if (vector->form != FORM_CONSTANT)
        return spell_rows(type, vector, first, count, isa, arena, cells, err);

    TRY(spell_rows(type, vector, 0, 1, isa, arena, cells, err));
    for (size_t i = 1; i < count; i++)
        cells[i] = cells[0];
    return 0;
}
