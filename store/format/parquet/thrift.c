#include "store/format/parquet/thrift.h"

enum { MAX_DEPTH = 32, SHORT_MAX = 15, UUID_BYTES = 16 };

static const char *take_bytes(struct cursor *in, uint64_t size)
{
    if (!wire_expect(in, size <= (uint64_t)(in->end - in->at)))
        return text_empty.data;
    in->at += size;
    return in->at - size;
}

static uint8_t take_byte(struct cursor *in)
{
    return *take_bytes(in, 1);
}

static size_t take_list_head(struct cursor *in, enum thrift_type *element)
{
    uint8_t head = take_byte(in);

    *element = head % 16;
    return head / 16 == SHORT_MAX ? wire_get_count(in) : head / 16;
}

static bool take_field_head(struct thrift_field *field)
{
    uint8_t head = take_byte(field->in);

    field->type = head % 16;
    if (field->type == THRIFT_STOP)
        return false;
    int64_t id = head / 16 ? field->id + head / 16 : wire_get_signed(field->in);
    field->id = (int)id;
    return wire_expect(field->in, id == (int16_t)id);
}

/* A boolean that is a member has its value in its type; one in a container takes a byte. */
static void skip(struct cursor *in, enum thrift_type type, bool is_member, int depth)
{
    enum thrift_type element;

    if (!wire_expect(in, depth < MAX_DEPTH && type != THRIFT_STOP && type <= THRIFT_UUID))
        return;
    if (type <= THRIFT_BYTE) {
        take_bytes(in, type == THRIFT_BYTE || !is_member);
    } else if (type <= THRIFT_I64) {
        wire_get(in);
    } else if (type == THRIFT_DOUBLE || type == THRIFT_UUID) {
        take_bytes(in, type == THRIFT_DOUBLE ? sizeof(double) : UUID_BYTES);
    } else if (type == THRIFT_BINARY) {
        take_bytes(in, wire_get(in));
    } else if (type == THRIFT_STRUCT) {
        for (struct thrift_field field = { in }; take_field_head(&field);)
            skip(in, field.type, true, depth + 1);
    } else if (type == THRIFT_MAP) {
        size_t count = wire_get_count(in);
        for (uint8_t types = count ? take_byte(in) : 0; count && !in->failed; count--) {
            skip(in, types / 16, false, depth + 1);
            skip(in, types % 16, false, depth + 1);
        }
    } else {
        for (size_t count = take_list_head(in, &element); count && !in->failed; count--)
            skip(in, element, false, depth + 1);
    }
}

bool thrift_next(struct thrift_field *field)
{
    if (field->is_unread)
        skip(field->in, field->type, true, 0);
    field->is_unread = true;
    return take_field_head(field);
}

static struct cursor *take(struct thrift_field *field, enum thrift_type first,
                           enum thrift_type last)
{
    field->is_unread = false;
    wire_expect(field->in, field->type >= first && field->type <= last);
    return field->in;
}

bool thrift_get_boolean(struct thrift_field *field)
{
    take(field, THRIFT_TRUE, THRIFT_FALSE);
    return field->type == THRIFT_TRUE;
}

int64_t thrift_get_integer(struct thrift_field *field, int64_t min, int64_t max)
{
    struct cursor *in = take(field, THRIFT_BYTE, THRIFT_I64);
    int64_t value = field->type == THRIFT_BYTE ? (int8_t)take_byte(in) : wire_get_signed(in);

    return wire_expect(in, value >= min && value <= max) ? value : 0;
}

struct text thrift_get_binary(struct thrift_field *field)
{
    struct cursor *in = take(field, THRIFT_BINARY, THRIFT_BINARY);
    uint64_t size = wire_get(in);
    const char *data = take_bytes(in, size);

    return in->failed ? text_empty : (struct text){ data, size };
}

struct cursor *thrift_get_struct(struct thrift_field *field)
{
    return take(field, THRIFT_STRUCT, THRIFT_STRUCT);
}

size_t thrift_get_structs(struct thrift_field *field)
{
    struct cursor *in = take(field, THRIFT_LIST, THRIFT_LIST);
    enum thrift_type element;
    size_t count = take_list_head(in, &element);

    return wire_expect(in, !count || element == THRIFT_STRUCT) ? count : 0;
}

static void put_byte(struct buffer *out, uint8_t byte)
{
    buffer_append(out, &byte, 1);
}

static void put_field_head(struct thrift_struct *to, int id, enum thrift_type type)
{
    assert(id > to->last_id && id - to->last_id <= SHORT_MAX);
    put_byte(to->out, (id - to->last_id) * 16 + type);
    to->last_id = id;
}

void thrift_put_boolean(struct thrift_struct *to, int id, bool value)
{
    put_field_head(to, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_integer(struct thrift_struct *to, int id, enum thrift_type type, int64_t value)
{
    put_field_head(to, id, type);
    if (type == THRIFT_BYTE)
        put_byte(to->out, value);
    else
        wire_put_signed(to->out, value);
}

void thrift_put_binary(struct thrift_struct *to, int id, const void *data, size_t size)
{
    put_field_head(to, id, THRIFT_BINARY);
    wire_put(to->out, size);
    buffer_append(to->out, data, size);
}

void thrift_put_list(struct thrift_struct *to, int id, enum thrift_type element, size_t count)
{
    put_field_head(to, id, THRIFT_LIST);
    put_byte(to->out, MIN(count, SHORT_MAX) * 16 + element);
    if (count >= SHORT_MAX)
        wire_put(to->out, count);
}

struct thrift_struct thrift_put_struct(struct thrift_struct *to, int id)
{
    put_field_head(to, id, THRIFT_STRUCT);
    return (struct thrift_struct){ to->out };
}

void thrift_end(struct thrift_struct to)
{
    put_byte(to.out, THRIFT_STOP);
}
