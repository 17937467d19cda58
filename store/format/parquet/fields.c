#include "store/format/parquet/fields.h"

#include <stdlib.h>

#include "store/format/csv_scan_kernels.h"

enum { DECIMAL_MAX_SCALE = 1000, INT96_BYTES = 12, INTERVAL_BYTES = 12, UUID_BYTES = 16 };

struct element {
    struct text name;
    bool has_type;
    enum repetition repetition;
    size_t child_count;
    struct annotation stored;
};

struct tree_builder {
    struct parquet_file *file;
    struct cursor *in;
    size_t left; /* elements that no field has claimed yet */
    struct arena *arena;
};

static void read_unit(struct cursor *in, struct annotation *stored)
{
    THRIFT_FOR_EACH(unit, in)
    stored->unit = unit.id;
}

static void read_logical_member(struct thrift_field *field, struct annotation *stored)
{
    bool is_first = field->id == 1,
         is_moment = stored->logical == LOGICAL_TIME || stored->logical == LOGICAL_TIMESTAMP;

    if (field->id > 2)
        return;
    if (stored->logical == LOGICAL_DECIMAL)
        *(is_first ? &stored->scale : &stored->precision) =
            (int)thrift_get_integer(field, INT32_MIN, INT32_MAX);
    else if (stored->logical == LOGICAL_INTEGER && is_first)
        stored->bits = (int)thrift_get_integer(field, 1, 64);
    else if (stored->logical == LOGICAL_INTEGER)
        stored->is_unsigned = !thrift_get_boolean(field);
    else if (is_moment && is_first)
        stored->is_utc = thrift_get_boolean(field);
    else if (is_moment)
        read_unit(thrift_get_struct(field), stored);
}

static void read_logical_type(struct cursor *in, struct annotation *stored)
{
    THRIFT_FOR_EACH(choice, in)
    {
        stored->logical = choice.id > 0 && choice.id < LOGICAL_OTHER ? choice.id : LOGICAL_OTHER;
        THRIFT_FOR_EACH(member, thrift_get_struct(&choice))
        read_logical_member(&member, stored);
    }
}

static void apply_converted_type(enum converted_type converted, struct annotation *stored)
{
    static const struct annotation meanings[] = {
        [CONVERTED_UTF8] = { .logical = LOGICAL_STRING },
        [CONVERTED_MAP] = { .logical = LOGICAL_MAP },
        [CONVERTED_MAP_KEY_VALUE] = { .logical = LOGICAL_MAP },
        [CONVERTED_LIST] = { .logical = LOGICAL_LIST },
        [CONVERTED_ENUM] = { .logical = LOGICAL_ENUM },
        [CONVERTED_DECIMAL] = { .logical = LOGICAL_DECIMAL },
        [CONVERTED_DATE] = { .logical = LOGICAL_DATE },
        [CONVERTED_TIME_MILLIS] = { .logical = LOGICAL_TIME, .unit = UNIT_MILLIS },
        [CONVERTED_TIME_MICROS] = { .logical = LOGICAL_TIME, .unit = UNIT_MICROS },
        [CONVERTED_TIMESTAMP_MILLIS] = { .logical = LOGICAL_TIMESTAMP, .unit = UNIT_MILLIS },
        [CONVERTED_TIMESTAMP_MICROS] = { .logical = LOGICAL_TIMESTAMP, .unit = UNIT_MICROS },
        [CONVERTED_JSON] = { .logical = LOGICAL_JSON },
        [CONVERTED_BSON] = { .logical = LOGICAL_BSON },
        [CONVERTED_INTERVAL] = { .logical = LOGICAL_INTERVAL },
    };

    if (converted >= CONVERTED_UINT_8 && converted <= CONVERTED_INT_64) {
        stored->logical = LOGICAL_INTEGER;
        stored->bits = 8 << (converted - CONVERTED_UINT_8) % 4;
        stored->is_unsigned = converted <= CONVERTED_UINT_64;
    } else if (converted >= 0 && converted < (int)COUNT_OF(meanings)) {
        stored->logical = meanings[converted].logical;
        stored->unit = meanings[converted].unit;
        stored->is_utc = true;
    }
}

static struct element read_element(struct cursor *in)
{
    struct element element = { .name = text_empty };
    struct annotation *stored = &element.stored;
    enum converted_type converted = CONVERTED_NONE;

    THRIFT_FOR_EACH(field, in)
    {
        element.has_type |= field.id == 1;
        if (field.id == 1)
            stored->physical = thrift_get_integer(&field, 0, PHYSICAL_FIXED_BYTES);
        else if (field.id == 2)
            stored->fixed_bytes = thrift_get_integer(&field, INT32_MIN, INT32_MAX);
        else if (field.id == 3)
            element.repetition = thrift_get_integer(&field, 0, REPETITION_REPEATED);
        else if (field.id == 4)
            element.name = thrift_get_binary(&field);
        else if (field.id == 5)
            element.child_count = thrift_get_integer(&field, 0, INT32_MAX);
        else if (field.id == 6)
            converted = thrift_get_integer(&field, INT32_MIN, INT32_MAX);
        else if (field.id == 7 || field.id == 8)
            *(field.id == 7 ? &stored->scale : &stored->precision) =
                (int)thrift_get_integer(&field, INT32_MIN, INT32_MAX);
        else if (field.id == 10)
            read_logical_type(thrift_get_struct(&field), stored);
    }
    if (stored->logical == LOGICAL_NONE || stored->logical == LOGICAL_OTHER)
        apply_converted_type(converted, stored);
    if (stored->physical == PHYSICAL_INT96)
        stored->fixed_bytes = INT96_BYTES;
    return element;
}

static bool set_type(struct leaf *leaf, enum type_id id, enum type_id fallback)
{
    leaf->type = TYPE_OF(id);
    leaf->fallback = fallback;
    return true;
}

static bool type_integer(struct leaf *leaf)
{
    const struct annotation *stored = &leaf->stored;
    int bits = stored->bits + stored->is_unsigned;

    if (bits <= 64)
        return set_type(leaf,
                        bits <= 16   ? TYPE_SMALLINT
                        : bits <= 32 ? TYPE_INTEGER
                                     : TYPE_BIGINT,
                        0);
    leaf->type = TYPE_NUMERIC_OF(20, 0);
    return true;
}

static bool type_decimal(struct leaf *leaf)
{
    int precision = leaf->stored.precision, scale = leaf->stored.scale;

    if (scale < 0 || scale > precision || precision < 1 || scale > DECIMAL_MAX_SCALE)
        return false;
    if (scale > NUMERIC_MAX_DIGITS)
        return set_type(leaf, TYPE_TEXT, 0);
    leaf->type = TYPE_NUMERIC_OF(MIN(precision, NUMERIC_MAX_DIGITS), scale);
    leaf->fallback = precision > NUMERIC_MAX_DIGITS ? TYPE_TEXT : 0;
    return true;
}

static bool type_unannotated(struct leaf *leaf)
{
    static const enum type_id types[] = {
        [PHYSICAL_BOOLEAN] = TYPE_BOOLEAN,  [PHYSICAL_INT32] = TYPE_INTEGER,
        [PHYSICAL_INT64] = TYPE_BIGINT,     [PHYSICAL_INT96] = TYPE_TIMESTAMP,
        [PHYSICAL_FLOAT] = TYPE_REAL,       [PHYSICAL_DOUBLE] = TYPE_DOUBLE,
        [PHYSICAL_BYTE_ARRAY] = TYPE_BYTEA, [PHYSICAL_FIXED_BYTES] = TYPE_BYTEA,
    };
    enum physical_type physical = leaf->stored.physical;

    if (physical == PHYSICAL_BYTE_ARRAY && leaf->stored.logical == LOGICAL_NONE)
        return set_type(leaf, TYPE_TEXT, TYPE_BYTEA);
    return set_type(leaf, types[physical], physical == PHYSICAL_INT96 ? TYPE_TEXT : 0);
}

/* False if the annotation cannot stand on the physical type. */
static bool type_leaf(struct leaf *leaf)
{
    const struct annotation *stored = &leaf->stored;
    bool is_integer = stored->physical == PHYSICAL_INT32 || stored->physical == PHYSICAL_INT64;
    bool is_bytes = stored->physical >= PHYSICAL_BYTE_ARRAY;
    bool has_unit = is_integer && stored->unit >= UNIT_MILLIS && stored->unit <= UNIT_NANOS;
    uint32_t fixed_bytes = stored->physical == PHYSICAL_FIXED_BYTES ? stored->fixed_bytes : 0;

    if (fixed_bytes > TEXT_MAX_BYTES)
        return false;
    switch (stored->logical) {
    case LOGICAL_STRING:
    case LOGICAL_ENUM:
    case LOGICAL_JSON:
        return is_bytes && set_type(leaf, TYPE_TEXT, 0);
    case LOGICAL_DECIMAL:
        return (is_integer || is_bytes) && type_decimal(leaf);
    case LOGICAL_DATE:
        return is_integer && set_type(leaf, TYPE_DATE, TYPE_TEXT);
    case LOGICAL_TIME:
        return has_unit && set_type(leaf, TYPE_TIME, stored->unit == UNIT_NANOS ? TYPE_TEXT : 0);
    case LOGICAL_TIMESTAMP:
        return has_unit &&
               set_type(leaf, stored->is_utc ? TYPE_TIMESTAMPTZ : TYPE_TIMESTAMP, TYPE_TEXT);
    case LOGICAL_INTEGER:
        return is_integer && stored->bits && type_integer(leaf);
    case LOGICAL_INTERVAL:
        return fixed_bytes == INTERVAL_BYTES && set_type(leaf, TYPE_INTERVAL, 0);
    case LOGICAL_UUID:
        return fixed_bytes == UUID_BYTES && set_type(leaf, TYPE_TEXT, 0);
    case LOGICAL_FLOAT16:
        return fixed_bytes == sizeof(uint16_t) && set_type(leaf, TYPE_REAL, 0);
    default:
        return type_unannotated(leaf);
    }
}

/* Lists and maps have a repeated group around their elements, which older writers left out. */
static void unwrap(struct field *field, enum logical_type logical)
{
    struct field *inner = field->children;
    size_t name_size = strlen(field->name);

    if ((logical != LOGICAL_LIST && logical != LOGICAL_MAP) || field->child_count != 1 ||
        inner->repetition != REPETITION_REPEATED)
        return;
    field->shape = SHAPE_WRAPPER;
    if (inner->shape != SHAPE_OBJECT)
        return;

    bool is_element =
        strcmp(inner->name, "array") == 0 || (strncmp(inner->name, field->name, name_size) == 0 &&
                                              strcmp(inner->name + name_size, "_tuple") == 0);
    if (logical == LOGICAL_MAP && inner->child_count == 2)
        inner->shape = SHAPE_ENTRY;
    else if (inner->child_count == 1 && !is_element &&
             inner->children->repetition != REPETITION_REPEATED)
        inner->shape = SHAPE_WRAPPER;
}

static int take_name(struct tree_builder *builder, struct text name, struct field *field,
                     struct error *err)
{
    uint64_t offset = builder->file->footer_offset;

    if (name.size > NAME_MAX_BYTES)
        return parquet_refuse(err, offset, "a column's name is longer than %d bytes",
                              NAME_MAX_BYTES);
    if (csv_scan_kernels_portable.find_bad_byte(name) != SIZE_MAX)
        return parquet_refuse(err, offset, "a column's name is not UTF-8");
    field->name = arena_strndup(builder->arena, name.data, name.size);
    return field->name ? 0 : error_memory(err);
}

static int add_leaf(struct tree_builder *builder, const struct field *field, const char *top_name,
                    struct annotation stored, struct error *err)
{
    struct parquet_file *file = builder->file;
    struct leaf leaf = { stored, top_name, field->definition, field->repeats };

    if (!type_leaf(&leaf))
        return parquet_refuse(err, file->footer_offset,
                              "column \"%s\" has a type that Parquet does not allow", top_name);
    return ARENA_PUSH(builder->arena, file->leaves, file->leaf_count, leaf) ? 0 : error_memory(err);
}

/* `field` comes with the levels of its parent. */
static int read_field(struct tree_builder *builder, struct field *field, const char *top_name,
                      int depth, struct error *err)
{
    struct parquet_file *file = builder->file;
    struct element element = read_element(builder->in);

    if (!wire_expect(builder->in, element.child_count <= builder->left))
        return 0;
    TRY(take_name(builder, element.name, field, err));
    top_name = depth > 1 ? top_name : field->name;
    if (depth > PARQUET_MAX_DEPTH)
        return parquet_refuse(err, file->footer_offset, "column \"%s\" is nested over %d deep",
                              top_name, PARQUET_MAX_DEPTH);
    if (!element.child_count && (!element.has_type || !depth))
        return parquet_refuse(err, file->footer_offset, "\"%s\" has no columns", field->name);

    field->repetition = depth ? element.repetition : REPETITION_REQUIRED;
    field->definition += field->repetition != REPETITION_REQUIRED;
    field->repeats += field->repetition == REPETITION_REPEATED;
    field->first_leaf = file->leaf_count;
    field->leaf_count = 1;
    if (!element.child_count)
        return add_leaf(builder, field, top_name, element.stored, err);

    builder->left -= element.child_count;
    field->shape = SHAPE_OBJECT;
    field->child_count = element.child_count;
    if (!(field->children = ARENA_NEW(builder->arena, struct field, field->child_count)))
        return error_memory(err);
    for (size_t i = 0; i < field->child_count && !builder->in->failed; i++) {
        field->children[i] =
            (struct field){ .definition = field->definition, .repeats = field->repeats };
        TRY(read_field(builder, &field->children[i], top_name, depth + 1, err));
    }
    field->leaf_count = file->leaf_count - field->first_leaf;
    if (depth && !builder->in->failed)
        unwrap(field, element.stored.logical);
    return 0;
}

int fields_read(struct parquet_file *file, struct cursor *in, size_t count, struct arena *arena,
                struct error *err)
{
    struct tree_builder builder = { file, in, count - 1, arena };

    if (!wire_expect(in, count && !file->root.name))
        return 0;
    TRY(read_field(&builder, &file->root, NULL, 0, err));
    if (wire_expect(in, !builder.left) && file->root.child_count > SCHEMA_MAX_COLUMNS)
        return parquet_refuse(err, file->footer_offset, "the file has over %d columns",
                              SCHEMA_MAX_COLUMNS);
    return 0;
}

void field_declare(struct parquet_file *file, const struct field *field, struct text declared)
{
    struct leaf *leaf = &file->leaves[field->first_leaf];
    struct type_name name = { 0 };

    if (field_is_nested(field) || declared.size >= sizeof name.text)
        return;
    memcpy(name.text, declared.data, declared.size);

    struct type varchar = { TYPE_TEXT,
                            .length = strtoul(name.text + strlen("varchar("), NULL, 10) };
    const struct type types[] = { TYPE_OF(TYPE_BYTEA), TYPE_OF(TYPE_INTERVAL), varchar };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        bool is_bytea = types[i].id == TYPE_BYTEA;
        if (strcmp(name.text, type_name(types[i]).text) != 0 ||
            (is_bytea ? leaf->fallback != TYPE_BYTEA : leaf->stored.logical != LOGICAL_STRING))
            continue;
        /* Another program may have changed the values and kept the key. */
        leaf->type = types[i];
        leaf->fallback = is_bytea ? 0 : TYPE_TEXT;
    }
}

void fields_trust_annotations(struct parquet_file *file)
{
    for (size_t i = 0; i < file->leaf_count; i++)
        if (file->leaves[i].fallback == TYPE_BYTEA)
            set_type(&file->leaves[i], TYPE_BYTEA, 0);
}
