#include "query/sql/capture.h"

/* The library's calls pass no context of ours. */
static _Thread_local struct {
    struct arena *arena;
    const PgQuery__ParseResult *tree;
} capture;

static ProtobufCMessage *copy_message(const ProtobufCMessage *message, struct arena *arena);

/* These give a copy its own copy of what it points to, and return false if memory is exhausted. */

static bool own_value(void **value, ProtobufCType type, struct arena *arena)
{
    if (type == PROTOBUF_C_TYPE_STRING)
        return (*value = arena_strdup(arena, *value ? *value : "")) != NULL;
    return !*value || (*value = copy_message(*value, arena)) != NULL;
}

/* Only trees that the server has analysed have lists of numbers. */
static bool own_field(ProtobufCMessage *copy, const ProtobufCFieldDescriptor *field,
                      struct arena *arena)
{
    if (field->type != PROTOBUF_C_TYPE_MESSAGE && field->type != PROTOBUF_C_TYPE_STRING)
        return true;
    void **value = &MEMBER(void *, copy, field->offset);
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF &&
        MEMBER(uint32_t, copy, field->quantifier_offset) != field->id)
        return true;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return own_value(value, field->type, arena);

    size_t count = MEMBER(size_t, copy, field->quantifier_offset);
    void **items = *value = count ? arena_copy(arena, *value, count * sizeof *items) : NULL;
    for (size_t i = 0; i < count; i++)
        if (!items || !own_value(&items[i], field->type, arena))
            return false;
    return true;
}

static ProtobufCMessage *copy_message(const ProtobufCMessage *message, struct arena *arena)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    ProtobufCMessage *copy = arena_copy(arena, message, type->sizeof_message);
    const ProtobufCFieldDescriptor *fields = type->fields;
    size_t count = type->n_fields;

    if (type == &pg_query__node__descriptor) {
        fields =
            protobuf_c_message_descriptor_get_field(type, ((PgQuery__Node *)message)->node_case);
        count = fields != NULL;
    }
    for (size_t i = 0; copy && i < count; i++)
        if (!own_field(copy, &fields[i], arena))
            return NULL;
    return copy;
}

size_t capture_tree(const PgQuery__ParseResult *tree) __asm__(
    "__wrap_pg_query__parse_result__get_packed_size");
size_t capture_pack(const PgQuery__ParseResult *tree,
                    const uint8_t *out) __asm__("__wrap_pg_query__parse_result__pack");

/* The library frees its own tree before it returns. */
size_t capture_tree(const PgQuery__ParseResult *tree)
{
    capture.tree = (const PgQuery__ParseResult *)copy_message(&tree->base, capture.arena);
    return 0;
}

size_t capture_pack(const PgQuery__ParseResult *tree, const uint8_t *out)
{
    (void)tree, (void)out;
    return 0;
}

PgQueryProtobufParseResult capture_parse(const char *input, struct arena *arena,
                                         const PgQuery__ParseResult **tree)
{
    capture.arena = arena;
    capture.tree = NULL;
    PgQueryProtobufParseResult result = pg_query_parse_protobuf(input);
    *tree = result.error ? NULL : capture.tree;
    return result;
}
