/* A batch is a head, then each column's head and sections, each padded to SECTION_ALIGN: its NULLs
 * if it has any, its values or codes, and for text the sizes and bytes of its rows or entries.
 * Integers, codes and sizes are offsets from their least bound, in as few whole bytes as that
 * takes. Only the process that packed a batch reads it, so the heads are plain structs.
 */
#include "store/vector/batch_pack.h"

enum { SECTION_ALIGN = 16, SHORT_TEXT_BYTES = 32 };

struct batch_head {
    uint64_t row_count, column_count;
};

struct column_head {
    int64_t min, max;
    uint64_t text_bytes;
    uint32_t entry_count; /* 0 without a dictionary */
    uint16_t lane, has_nulls;
};

/* A column on its way out. */
struct column {
    struct column_head head;
    struct vector vector;
    size_t text_count;
    const struct text *texts;
};

/* Returns the section at `*cursor`, and moves past it. */
static void *next_section(char **cursor, size_t size)
{
    char *section = *cursor;

    *cursor += round_up(size, SECTION_ALIGN);
    return section;
}

/* The same for writing: its padding is zeroed. */
static void *add_section(char **cursor, size_t size)
{
    memset(*cursor + size, 0, SECTION_ALIGN);
    return next_section(cursor, size);
}

static size_t offset_width(enum lane lane, int64_t min, int64_t max)
{
    uint64_t range = (uint64_t)max - (uint64_t)min;

    if (lane > LANE_I64 || range > UINT32_MAX)
        return lane_size(lane);
    return range > UINT16_MAX ? 4 : range > UINT8_MAX ? 2 : 1;
}

static ALWAYS_INLINE void pack_as(enum lane lane, size_t width, const void *restrict values,
                                  size_t count, uint32_t min, char *restrict out)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t offset = (uint32_t)lane_load(lane, values, i) - min;
        memcpy(out + i * width, &offset, width);
    }
}

static ALWAYS_INLINE void unpack_as(enum lane lane, size_t width, const char *restrict in,
                                    size_t count, uint64_t min, void *restrict values)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t offset = 0;
        memcpy(&offset, in + i * width, width);
        lane_store(lane, values, i, (int64_t)(min + offset));
    }
}

/* Calls `loop` with a constant lane and a constant width that is less than the lane's. */
#define WITH_WIDTH(loop, lane, width, ...)                                                         \
    ((lane) == LANE_I32                                                                            \
         ? ((width) == 1 ? loop(LANE_I32, 1, __VA_ARGS__) : loop(LANE_I32, 2, __VA_ARGS__))        \
     : (width) == 1 ? loop(LANE_I64, 1, __VA_ARGS__)                                               \
     : (width) == 2 ? loop(LANE_I64, 2, __VA_ARGS__)                                               \
                    : loop(LANE_I64, 4, __VA_ARGS__))

static void put_values(char **cursor, enum lane lane, const void *values, size_t count, int64_t min,
                       int64_t max)
{
    size_t width = offset_width(lane, min, max);
    char *out = add_section(cursor, count * width);

    if (width == lane_size(lane))
        memcpy(out, values, count * width);
    else
        WITH_WIDTH(pack_as, lane, width, values, count, min, out);
}

static void get_values(char **cursor, enum lane lane, void *values, size_t count, int64_t min,
                       int64_t max)
{
    size_t width = offset_width(lane, min, max);
    const char *in = next_section(cursor, count * width);

    if (width == lane_size(lane))
        memcpy(values, in, count * width);
    else
        WITH_WIDTH(unpack_as, lane, width, in, count, min, values);
}

/* A short dictionary stays, and a constant becomes one. For text, `max` is the greatest size. */
static int prepare_text(struct column *column, size_t row_count, enum isa isa,
                        struct arena *scratch, struct error *err)
{
    static const int32_t zero_codes[BATCH_ROWS];
    struct column_head *head = &column->head;
    struct vector *vector = &column->vector;

    if (vector->form == FORM_CONSTANT && !vector->nulls) {
        column->texts = vector->data;
        column->text_count = head->entry_count = 1;
        vector->data = zero_codes;
    } else if (vector->form == FORM_DICTIONARY && vector->dictionary->count <= row_count / 2) {
        column->texts = vector->dictionary->entries;
        column->text_count = head->entry_count = vector->dictionary->count;
    } else {
        TRY(vector_flatten(vector, LANE_TEXT, row_count, isa, scratch, err));
        struct text *texts = arena_copy(scratch, vector->data, row_count * sizeof *texts);
        if (!texts)
            return error_memory(err);
        for (size_t row = 0; vector->nulls && row < row_count; row++)
            if (mask_test(vector->nulls, row))
                texts[row] = text_empty;
        column->texts = texts;
        column->text_count = row_count;
    }
    head->min = head->max = 0;
    for (size_t i = 0; i < column->text_count; i++) {
        head->text_bytes += column->texts[i].size;
        head->max = MAX(head->max, (int64_t)column->texts[i].size);
    }
    return 0;
}

static int prepare(struct column *column, const struct vector *vector, size_t row_count,
                   enum isa isa, struct arena *scratch, struct error *err)
{
    *column = (struct column){ { vector->min, vector->max, .lane = vector->lane,
                                 .has_nulls = vector->nulls != NULL },
                               *vector };
    if (vector->lane == LANE_TEXT)
        return prepare_text(column, row_count, isa, scratch, err);
    return vector_flatten(&column->vector, vector->lane, row_count, isa, scratch, err);
}

static void put_texts(char **cursor, const struct column *column)
{
    int32_t sizes[BATCH_ROWS];

    for (size_t i = 0; i < column->text_count; i++)
        sizes[i] = (int32_t)column->texts[i].size;
    put_values(cursor, LANE_I32, sizes, column->text_count, 0, column->head.max);

    char *next = *cursor;
    for (const struct text *text = column->texts; text < column->texts + column->text_count;
         next += text++->size) {
        if (text->size <= SHORT_TEXT_BYTES)
            memmove(next, text->data, SHORT_TEXT_BYTES);
        else
            memcpy(next, text->data, text->size);
    }
    add_section(cursor, column->head.text_bytes);
}

static void put_column(char **cursor, const struct column *column, size_t row_count)
{
    const struct column_head *head = &column->head;
    const struct vector *vector = &column->vector;

    *(struct column_head *)add_section(cursor, sizeof *head) = *head;
    if (vector->nulls)
        mask_copy(add_section(cursor, sizeof mask_full), vector->nulls);
    if (head->entry_count)
        put_values(cursor, LANE_I32, vector->data, row_count, 0, head->entry_count - 1);
    if (vector->lane == LANE_TEXT)
        put_texts(cursor, column);
    else
        put_values(cursor, vector->lane, vector->data, row_count, head->min, head->max);
}

int batch_pack(const struct batch *batch, enum isa isa, struct arena *scratch, struct text *out,
               struct error *err)
{
    struct column *columns = arena_alloc(scratch, batch->column_count * sizeof *columns);
    struct batch_head head = { batch->row_count, batch->column_count };
    size_t most_bytes = sizeof head + SHORT_TEXT_BYTES;
    if (!columns)
        return error_memory(err);

    for (size_t i = 0; i < batch->column_count; i++) {
        TRY(prepare(&columns[i], &batch->columns[i], batch->row_count, isa, scratch, err));
        most_bytes += sizeof columns[i].head + sizeof mask_full + (size_t)3 * SECTION_ALIGN +
                      batch->row_count * lane_size(columns[i].vector.lane) +
                      columns[i].head.text_bytes;
    }
    char *bytes = arena_alloc(scratch, most_bytes), *cursor = bytes;
    if (!bytes)
        return error_memory(err);

    *(struct batch_head *)add_section(&cursor, sizeof head) = head;
    for (size_t i = 0; i < batch->column_count; i++)
        put_column(&cursor, &columns[i], batch->row_count);
    *out = (struct text){ bytes, cursor - bytes };
    return 0;
}

static void get_texts(char **cursor, const struct column_head *head, struct text *texts,
                      size_t count)
{
    int32_t sizes[BATCH_ROWS];

    get_values(cursor, LANE_I32, sizes, count, 0, head->max);
    const char *next = next_section(cursor, head->text_bytes);
    for (size_t i = 0; i < count; next += sizes[i++])
        texts[i] = (struct text){ next, sizes[i] };
}

static int get_dictionary(char **cursor, const struct column_head *head, size_t row_count,
                          struct arena *arena, struct vector *out, struct error *err)
{
    struct dictionary *dictionary = arena_alloc(arena, sizeof *dictionary);
    struct text *entries = arena_alloc(arena, head->entry_count * sizeof *entries);
    int32_t *codes = ARENA_NEW(arena, int32_t, round_up(row_count, 64));
    if (!dictionary || !entries || !codes)
        return error_memory(err);

    get_values(cursor, LANE_I32, codes, row_count, 0, head->entry_count - 1);
    get_texts(cursor, head, entries, head->entry_count);
    *dictionary = (struct dictionary){ dictionary_new_id(), head->entry_count, entries };
    *out = (struct vector){ LANE_TEXT, FORM_DICTIONARY, codes, .dictionary = dictionary };
    return 0;
}

static int get_column(char **cursor, size_t row_count, struct arena *arena, struct vector *out,
                      struct error *err)
{
    const struct column_head *head = next_section(cursor, sizeof *head);
    const uint64_t *nulls = head->has_nulls ? next_section(cursor, sizeof mask_full) : NULL;
    void *values;

    if (head->entry_count)
        TRY(get_dictionary(cursor, head, row_count, arena, out, err));
    else if (!(values = vector_create(out, head->lane, row_count, arena)))
        return error_memory(err);
    else if (head->lane == LANE_TEXT)
        get_texts(cursor, head, values, row_count);
    else
        get_values(cursor, head->lane, values, row_count, head->min, head->max);
    out->nulls = nulls;
    out->min = head->min;
    out->max = head->max;
    return 0;
}

int batch_unpack(const void *bytes, struct arena *arena, struct batch *out, struct error *err)
{
    char *cursor = (char *)bytes;
    const struct batch_head *head = next_section(&cursor, sizeof *head);
    struct vector *columns = arena_alloc(arena, head->column_count * sizeof *columns);
    if (!columns)
        return error_memory(err);
    for (size_t i = 0; i < head->column_count; i++)
        TRY(get_column(&cursor, head->row_count, arena, &columns[i], err));
    *out = (struct batch){ head->row_count, NULL, head->column_count, columns };
    return 0;
}
