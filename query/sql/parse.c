#include "query/sql/parse.h"

#include "query/sql/capture.h"
#include "store/base/sqlstate.h"

/* Upper bounds on what the library allocates while it parses. */
enum { LIBRARY_BYTES_PER_TOKEN = 512, LIBRARY_COPIES_OF_TEXT = 8 };

/* The library counts characters from 1. */
static int byte_location(const char *input, int cursor)
{
    int at = 0;

    for (; input[at]; at++)
        if ((input[at] & 0xC0) != 0x80 && --cursor == 0)
            break;
    return at;
}

static int report_syntax_error(const struct source *source, const PgQueryError *error,
                               struct error *err)
{
    int location = error->cursorpos > 0 ? byte_location(source->parser_input, error->cursorpos)
                                        : source_location(source, 0);
    (void)sql_error(err, location, "%s", error->message);

    char *respelled = strstr(err->message, "\"$");
    if (respelled && source_symbol(source, source_token_at(source, location)) == '#')
        respelled[1] = '#';
    return error_classify(err, STATE_SYNTAX);
}

/* This would be misread: its written case cannot be recovered. */
static int refuse_foreign_syntax(const struct source *source, struct error *err)
{
    for (size_t i = 0; i + 2 < source->token_count; i++) {
        char next = source_symbol(source, i + 1);
        if (next == '&' && source_is_word(source, i, "u") &&
            source->tokens[i + 2].kind == TOKEN_QUOTED_NAME &&
            source->tokens[i + 2].start == source->tokens[i].end + 1)
            return sql_error(err, source_location(source, i), "a U&\"...\" name is not supported");
    }
    return 0;
}

int parse_statement(const struct source *source, struct arena *arena, const PgQuery__Node **out,
                    struct error *err)
{
    TRY(refuse_foreign_syntax(source, err));

    /* The library calls malloc(). A block that is never touched holds its share of the budget. */
    void *share = memory_alloc(arena->budget, source->token_count * LIBRARY_BYTES_PER_TOKEN +
                                                  source->text.size * LIBRARY_COPIES_OF_TEXT);
    if (!share)
        return error_memory(err);
    const PgQuery__ParseResult *tree;
    PgQueryProtobufParseResult result = capture_parse(source->parser_input, arena, &tree);
    memory_free(share);

    int rc = 0;
    if (tree)
        *out = tree->stmts[0]->stmt;
    else
        rc = result.error ? report_syntax_error(source, result.error, err) : error_memory(err);
    pg_query_free_protobuf_parse_result(result);
    return rc;
}

/* A field of an enumeration counts as set beyond its first real value, which is "no clause". */
static bool field_is_set(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return MEMBER(size_t, message, field->quantifier_offset) > 0;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return MEMBER(uint32_t, message, field->quantifier_offset) == field->id;
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return MEMBER(void *, message, field->offset) != NULL;
    case PROTOBUF_C_TYPE_STRING:
        return *MEMBER(char *, message, field->offset) != '\0';
    case PROTOBUF_C_TYPE_ENUM:
        return MEMBER(int, message, field->offset) > 1;
    default:
        return MEMBER(int, message, field->offset) != 0;
    }
}

static int field_location(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    if (field->type != PROTOBUF_C_TYPE_MESSAGE || !field_is_set(message, field))
        return -1;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return tree_location(MEMBER(ProtobufCMessage **, message, field->offset)[0]);
    return tree_location(MEMBER(ProtobufCMessage *, message, field->offset));
}

int tree_location(const ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    const ProtobufCFieldDescriptor *field;

    if (type == &pg_query__node__descriptor) {
        const PgQuery__Node *node = (const PgQuery__Node *)message;
        field = protobuf_c_message_descriptor_get_field(type, node->node_case);
        return field ? field_location(message, field) : -1;
    }

    field = protobuf_c_message_descriptor_get_field_by_name(type, "location");
    int location = field ? MEMBER(int, message, field->offset) : -1;
    for (unsigned i = 0; location < 0 && i < type->n_fields; i++)
        location = field_location(message, &type->fields[i]);
    return location;
}

const char *tree_kind_name(const PgQuery__Node *node)
{
    return protobuf_c_message_descriptor_get_field(node->base.descriptor, node->node_case)->name;
}

const char *tree_other_field(const ProtobufCMessage *message, const char *known, int *location)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (!field_is_set(message, field) || strcmp(field->name, "location") == 0 ||
            word_is_among((struct text){ field->name, strlen(field->name) }, known))
            continue;
        *location = field_location(message, field);
        return field->name;
    }
    return NULL;
}
