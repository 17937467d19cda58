#include "query/remote/types.h"

enum { OID_VARCHAR = 1043, OID_TIME_WITH_ZONE = 1266, MODIFIER_BIAS = 4, ANY_PRECISION = 0xFFFF };

static const struct {
    unsigned oid;
    size_t wire_bytes;
} types[] = {
    [TYPE_BOOLEAN] = { 16, 1 },     [TYPE_SMALLINT] = { 21, 2 },
    [TYPE_INTEGER] = { 23, 4 },     [TYPE_BIGINT] = { 20, 8 },
    [TYPE_REAL] = { 700, 4 },       [TYPE_DOUBLE] = { 701, 8 },
    [TYPE_TEXT] = { 25 },           [TYPE_BYTEA] = { 17 },
    [TYPE_DATE] = { 1082, 4 },      [TYPE_TIME] = { 1083, 8 },
    [TYPE_TIMESTAMP] = { 1114, 8 }, [TYPE_TIMESTAMPTZ] = { 1184, 8 },
    [TYPE_INTERVAL] = { 1186, 16 },
};

size_t type_wire_bytes(enum type_id id)
{
    return types[id].wire_bytes;
}

unsigned type_server_oid(enum type_id id)
{
    return id == TYPE_NUMERIC ? OID_NUMERIC : types[id].oid;
}

/* It has eleven bits, with a sign. */
static int numeric_scale(int modifier)
{
    return (((modifier - MODIFIER_BIAS) & 0x7FF) ^ 0x400) - 0x400;
}

bool type_from_server(struct server_type server, struct type *out)
{
    *out = TYPE_OF(TYPE_TEXT);
    if (server.oid == OID_VARCHAR) {
        out->length = MAX(server.modifier - MODIFIER_BIAS, 0);
        return true;
    }
    if (server.oid == OID_NUMERIC && server.modifier >= 0) {
        int digits = (server.modifier - MODIFIER_BIAS) >> 16;
        int scale = numeric_scale(server.modifier);
        if (digits > NUMERIC_MAX_DIGITS || scale < 0 || scale > digits)
            return false;
        *out = TYPE_NUMERIC_OF(digits, scale);
        return true;
    }
    for (size_t id = TYPE_BOOLEAN; id < COUNT_OF(types); id++) {
        if (types[id].oid == server.oid) {
            *out = TYPE_OF(id);
            return true;
        }
    }
    return false;
}

int server_type_decimals(struct server_type server)
{
    struct type type;

    if (server.modifier < 0)
        return -1;
    if (server.oid == OID_NUMERIC)
        return MAX(numeric_scale(server.modifier), 0);
    type_from_server(server, &type);
    int precision = server.modifier & ANY_PRECISION;
    bool has_seconds = type.id >= TYPE_TIME || server.oid == OID_TIME_WITH_ZONE;
    return has_seconds && precision != ANY_PRECISION ? precision : -1;
}
