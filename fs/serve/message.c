#include "fs/serve/message.h"

enum {
    MAJOR_VERSION = 3,
    CODE_CANCEL = 1234 << 16 | 5678,
    CODE_SSL,
    CODE_GSS,
};

/* Reading past the end gives zeros and empty texts, and is reported once, by reader_finish(). */
struct reader {
    struct text rest;
    bool is_bad;
};

static struct text read_bytes(struct reader *reader, size_t size)
{
    if (size > reader->rest.size) {
        reader->is_bad = true;
        return text_empty;
    }
    struct text bytes = { reader->rest.data, size };
    reader->rest = (struct text){ bytes.data + size, reader->rest.size - size };
    return bytes;
}

static uint32_t read_number(struct reader *reader, size_t size)
{
    struct text bytes = read_bytes(reader, size);

    return bytes.size ? (uint32_t)big_endian_load(bytes.data, size) : 0;
}

static struct text read_string(struct reader *reader)
{
    size_t size = strnlen(reader->rest.data, reader->rest.size);
    struct text string = read_bytes(reader, size + 1);

    return string.size ? (struct text){ string.data, size } : string;
}

static struct text read_value(struct reader *reader)
{
    uint32_t size = read_number(reader, 4);

    return size == UINT32_MAX ? (struct text){ 0 } : read_bytes(reader, size);
}

static struct formats read_formats(struct reader *reader)
{
    struct text codes = read_bytes(reader, 2 * (size_t)read_number(reader, 2));

    for (size_t at = 0; at < codes.size; at += 2)
        reader->is_bad |= big_endian_load(codes.data + at, 2) > 1;
    return (struct formats){ codes.size / 2, codes.data };
}

static int reader_finish(const struct reader *reader, const char *what, struct error *err)
{
    return reader->is_bad || reader->rest.size ? error_protocol(err, "malformed %s message", what)
                                               : 0;
}

int startup_parse(struct text body, struct arena *arena, struct startup *out, struct error *err)
{
    struct reader reader = { body };
    uint32_t code = read_number(&reader, 4);

    *out = (struct startup){ .minor_version = code & UINT16_MAX };
    if (code == CODE_SSL || code == CODE_GSS) {
        out->kind = STARTUP_ENCRYPTION;
    } else if (code == CODE_CANCEL) {
        out->kind = STARTUP_CANCEL;
        out->backend_id = read_number(&reader, 4);
        out->secret = read_number(&reader, 4);
    } else if (code >> 16 != MAJOR_VERSION) {
        return error_protocol(err, "only version %d of the protocol is supported", MAJOR_VERSION);
    } else {
        for (struct text name; (name = read_string(&reader)).size;)
            if (!ARENA_PUSH(arena, out->options, out->option_count,
                            (struct startup_option){ name.data, read_string(&reader).data }))
                return error_memory(err);
    }
    return reader_finish(&reader, "startup", err);
}

int sasl_parse(struct text body, const char **mechanism, struct text *data, struct error *err)
{
    struct reader reader = { body };

    *mechanism = read_string(&reader).data;
    *data = read_bytes(&reader, read_number(&reader, 4));
    return reader_finish(&reader, "SASL", err);
}

static int parse_bind(struct reader *reader, struct arena *arena, struct message *out,
                      struct error *err)
{
    out->portal = read_string(reader).data;
    out->statement = read_string(reader).data;
    out->value_formats = read_formats(reader);
    for (size_t count = read_number(reader, 2); count && !reader->is_bad; count--)
        if (!ARENA_PUSH(arena, out->values, out->parameter_count, read_value(reader)))
            return error_memory(err);
    out->result_formats = read_formats(reader);
    reader->is_bad |=
        out->value_formats.count > 1 && out->value_formats.count != out->parameter_count;
    return reader_finish(reader, "Bind", err);
}

int message_parse(char type, struct text body, struct arena *arena, struct message *out,
                  struct error *err)
{
    struct reader reader = { body };

    *out = (struct message){ type };
    switch (type) {
    case 'Q':
    case 'f':
        out->text = read_string(&reader);
        return reader_finish(&reader, type == 'Q' ? "Query" : "CopyFail", err);
    case 'P':
        out->statement = read_string(&reader).data;
        out->text = read_string(&reader);
        out->parameter_count = read_number(&reader, 2);
        out->oids = read_bytes(&reader, 4 * out->parameter_count).data;
        return reader_finish(&reader, "Parse", err);
    case 'B':
        return parse_bind(&reader, arena, out, err);
    case 'D':
    case 'C': {
        uint32_t target = read_number(&reader, 1);
        reader.is_bad |= target != 'S' && target != 'P';
        *(target == 'S' ? &out->statement : &out->portal) = read_string(&reader).data;
        return reader_finish(&reader, type == 'D' ? "Describe" : "Close", err);
    }
    case 'E': {
        out->portal = read_string(&reader).data;
        int32_t limit = (int32_t)read_number(&reader, 4);
        out->row_limit = limit > 0 ? (uint64_t)limit : NO_ROW_LIMIT;
        return reader_finish(&reader, "Execute", err);
    }
    case 'd':
    case 'F':
        out->text = body;
        return 0;
    case 'S':
    case 'H':
    case 'X':
    case 'c':
        return reader_finish(&reader, "Sync, Flush, Terminate or CopyDone", err);
    default:
        return error_protocol(err, "unknown message type %u", (uint8_t)type);
    }
}
