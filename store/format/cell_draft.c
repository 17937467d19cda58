#include "store/format/cell_draft.h"

#include <float.h>

#include "store/vector/float_text.h"

const char *const cell_boolean_words[CELL_BOOLEAN_SHAPES][2] = {
    { "false", "true" },
    { "False", "True" },
    { "FALSE", "TRUE" },
};

/* Stands before the bytes of each literal. They are in no order. */
struct literal_header {
    uint32_t row, size;
};

void cell_draft_keep_literal(struct cell_draft *draft, size_t row, struct text cell)
{
    struct literal_header header = { row, cell.size };
    char *out = buffer_reserve(&draft->literals, sizeof header + cell.size);
    if (!out)
        return;

    memcpy(mempcpy(out, &header, sizeof header), cell.data, cell.size);
    draft->literals.size += sizeof header + cell.size;
}

struct text cell_draft_literals(const struct cell_draft *draft)
{
    return draft->literals.size ? (struct text){ draft->literals.data, draft->literals.size }
                                : text_empty;
}

/* Takes the first literal off `literals`; false if there is none. */
static bool next_literal(struct text *literals, size_t *row, struct text *cell)
{
    struct literal_header header;

    if (!literals->size)
        return false;
    memcpy(&header, literals->data, sizeof header);
    *row = header.row;
    *cell = (struct text){ literals->data + sizeof header, header.size };
    *literals =
        (struct text){ cell->data + cell->size, literals->size - sizeof header - cell->size };
    return true;
}

struct vector cell_vector(enum lane lane, const void *values, const uint64_t *nulls,
                          size_t row_count)
{
    uint64_t any = 0;

    for (size_t word = 0; word < mask_words(row_count); word++)
        any |= nulls[word];
    return (struct vector){ .lane = lane,
                            .data = values,
                            .nulls = any ? nulls : NULL,
                            .min = lane == LANE_I32 ? INT32_MIN : INT64_MIN,
                            .max = lane == LANE_I32 ? INT32_MAX : INT64_MAX };
}

/* real * 10^decimals, rounded once, for a product below 2^64. */
static int64_t real_digits(double real, unsigned decimals)
{
    const int fraction_bits = DBL_MANT_DIG - 1;
    uint64_t bits;

    if (real == 0)
        return 0;
    memcpy(&bits, &real, sizeof bits);
    uint64_t unit = UINT64_C(1) << fraction_bits;
    int shift = DBL_MAX_EXP - 1 + fraction_bits - (int)(bits >> fraction_bits & 0x7ff);
    uint128 product = (uint128)(unit | (bits & (unit - 1))) * word_powers_of_ten[decimals];
    uint64_t digits = shift <= 0 ? product << -shift : ((product >> (shift - 1)) + 1) >> 1;
    return (int64_t)(real < 0 ? -digits : digits);
}

static double nearest_real(int64_t integer, unsigned decimals)
{
    char digits[PRINT_ROOM];
    struct number number = { .digits = digits,
                             .decimals = decimals,
                             .significand = integer_magnitude(integer),
                             .negative = integer < 0 };
    double real = 0;

    /* Only so long a number may be read digit by digit. */
    if (number.significand >> DBL_MANT_DIG) {
        number.whole_digits = unsigned_print(digits, number.significand) - digits;
        number.decimals = 0;
        number.exponent = -(int32_t)decimals;
    }
    number_to_double(&number, &real);
    return real;
}

/* Returns whether any lost a digit. */
static bool convert_reals(struct cell_draft *draft, double *reals)
{
    bool rounded = false;

    for (size_t row = 0; row < draft->row_count; row++) {
        int64_t integer = draft->integers[row];
        unsigned decimals = draft->shapes[row];
        double real = nearest_real(integer, decimals);
        if (integer_magnitude(integer) >= word_powers_of_ten[DBL_DIG] &&
            real_digits(real, decimals) != integer) {
            char text[PRINT_ROOM];
            size_t size = decimal_print(text, integer, decimals) - text;
            cell_draft_keep_literal(draft, row, (struct text){ text, size });
            rounded = true;
        }
        memcpy(&reals[row], &real, sizeof real);
    }
    return rounded;
}

static void convert_scaled(const struct cell_draft *draft, struct type type, void *values)
{
    if (type_lane(type) == LANE_I128) {
        for (size_t row = 0; row < draft->row_count; row++)
            ((int128 *)values)[row] =
                draft->integers[row] * power_of_ten(type.scale - draft->shapes[row]);
        return;
    }
    for (size_t row = 0; row < draft->row_count; row++)
        ((int64_t *)values)[row] =
            draft->integers[row] * (int64_t)word_powers_of_ten[type.scale - draft->shapes[row]];
}

static void convert_literal_numbers(const struct cell_draft *draft, struct type type, void *values)
{
    struct text literals = cell_draft_literals(draft), cell;
    enum lane lane = type_lane(type);
    size_t row;

    while (next_literal(&literals, &row, &cell)) {
        struct number number;
        struct value value = { 0 };
        if (!number_scan(cell.data, cell.data + cell.size, &number))
            continue;
        if (lane == LANE_F64)
            number_to_double(&number, &value.real);
        else
            number_to_scaled(&number, type.scale, &value.integer);
        vector_store(lane, values, row, &value);
    }
}

/* Each narrow value lands on one that has been read already. */
static void narrow_in_place(const struct cell_draft *draft)
{
    for (size_t row = 0; row < draft->row_count; row++) {
        int64_t integer = draft->integers[row];
        int32_t narrow = draft->kind == CELL_DATE ? integer / MICROS_PER_DAY : integer;
        memcpy((char *)draft->integers + row * sizeof narrow, &narrow, sizeof narrow);
    }
}

int cell_draft_convert(struct cell_draft *draft, struct type type, struct arena *arena,
                       struct cell_chunk *out, struct error *err)
{
    enum lane lane = type_lane(type);
    size_t row_count = draft->row_count;
    void *values = draft->integers;
    struct vector wide;

    if (lane == LANE_I128 && !(values = vector_create(&wide, lane, row_count, arena)))
        return error_memory(err);
    bool uniform = !row_count || memcmp(draft->shapes, draft->shapes + 1, row_count - 1) == 0;
    *out = (struct cell_chunk){
        .type = type,
        .reading = CELL_AS_WRITTEN,
        .values = cell_vector(lane, values, draft->nulls, row_count),
        .spellings = { .shape = row_count ? draft->shapes[0] : 0,
                       .shapes = { (const char *)draft->shapes, uniform ? 0 : row_count } },
    };
    if (lane == LANE_I32)
        narrow_in_place(draft);
    else if (lane == LANE_F64)
        out->rounded = convert_reals(draft, values);
    else if (type.id == TYPE_NUMERIC &&
             (lane == LANE_I128 || !uniform || out->spellings.shape != type.scale))
        convert_scaled(draft, type, values);
    if (draft->kind == CELL_NUMBER)
        convert_literal_numbers(draft, type, values);
    out->spellings.literals = cell_draft_literals(draft);
    return buffer_check(&draft->literals, err);
}

static char *print_cell(char *out, enum cell_kind kind, int64_t integer, uint8_t shape)
{
    switch (kind) {
    case CELL_NUMBER:
        return decimal_print(out, integer, shape);
    case CELL_BOOLEAN:
        return stpcpy(out, cell_boolean_words[shape][integer]);
    case CELL_TIME:
        return time_print(out, integer);
    default:
        return shape == CELL_SHAPE_DATE ? date_print(out, (int32_t)(integer / MICROS_PER_DAY))
                                        : timestamp_print(out, integer);
    }
}

static int copy_cell(struct text text, struct arena *arena, struct text *cell, struct error *err)
{
    char *copy = arena_bytes(arena, text.size);
    if (!copy)
        return error_memory(err);

    *cell = (struct text){ memcpy(copy, text.data, text.size), text.size };
    return 0;
}

static int print_cells(const struct cell_draft *draft, struct text literals, struct arena *arena,
                       struct text *cells, struct error *err)
{
    struct text literal;
    size_t row;

    memset(cells, 0, draft->row_count * sizeof *cells);
    while (next_literal(&literals, &row, &literal))
        TRY(copy_cell(literal, arena, &cells[row], err));
    for (row = 0; row < draft->row_count; row++) {
        char text[PRINT_ROOM];
        if (cells[row].data || mask_test(draft->nulls, row))
            continue;
        char *end = print_cell(text, draft->kind, draft->integers[row], draft->shapes[row]);
        TRY(copy_cell((struct text){ text, end - text }, arena, &cells[row], err));
    }
    return 0;
}

int cell_draft_cells(const struct cell_draft *draft, struct arena *arena, struct text *cells,
                     struct error *err)
{
    TRY(buffer_check(&draft->literals, err));
    return print_cells(draft, cell_draft_literals(draft), arena, cells, err);
}

/* Undoes cell_draft_convert() for a row that is neither NULL nor a literal. */
static int64_t draft_integer(const struct cell_chunk *chunk, size_t row, uint8_t shape)
{
    struct value value = vector_value(&chunk->values, row);

    switch (chunk->type.id) {
    case TYPE_DOUBLE:
        return real_digits(value.real, shape);
    case TYPE_NUMERIC:
        return (int64_t)(value.integer / power_of_ten(chunk->type.scale - shape));
    case TYPE_DATE:
        return (int64_t)value.integer * MICROS_PER_DAY;
    default:
        return (int64_t)value.integer;
    }
}

int cell_chunk_cells(const struct cell_chunk *chunk, size_t row_count, struct arena *arena,
                     struct text *cells, struct error *err)
{
    const struct cell_spellings *spellings = &chunk->spellings;
    const struct vector *values = &chunk->values;
    struct text literals = spellings->literals, literal;

    if (chunk->type.id == TYPE_TEXT) {
        for (size_t row = 0; row < row_count; row++)
            cells[row] =
                vector_is_null(values, row) ? (struct text){ 0 } : vector_text(values, row);
        for (size_t row; next_literal(&literals, &row, &literal);)
            cells[row] = literal;
        return 0;
    }

    struct cell_draft draft = { .kind = cell_type_kind(chunk->type),
                                .row_count = row_count,
                                .integers = ARENA_NEW(arena, int64_t, row_count),
                                .shapes = ARENA_NEW(arena, uint8_t, row_count),
                                .nulls = ARENA_NEW(arena, uint64_t, mask_words(row_count)) };
    if (!draft.integers || !draft.shapes || !draft.nulls)
        return error_memory(err);
    for (size_t row; next_literal(&literals, &row, &literal);)
        mask_set(draft.nulls, row);
    for (size_t row = 0; row < row_count; row++) {
        draft.shapes[row] = spellings->shapes.size ? spellings->shapes.data[row] : spellings->shape;
        if (vector_is_null(values, row) || mask_test(draft.nulls, row))
            mask_set(draft.nulls, row);
        else
            draft.integers[row] = draft_integer(chunk, row, draft.shapes[row]);
    }
    return print_cells(&draft, spellings->literals, arena, cells, err);
}
