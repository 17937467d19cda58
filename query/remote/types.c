#include "query/remote/types.h"

enum { ANY_PRECISION = 0xFFFF };

/* It has eleven bits, with a sign. */
static int numeric_scale(int modifier)
{
    return (((modifier - PG_MODIFIER_BIAS) & 0x7FF) ^ 0x400) - 0x400;
}

bool type_from_server(struct server_type server, struct type *out)
{
    *out = TYPE_OF(TYPE_TEXT);
    if (server.oid == OID_VARCHAR) {
        out->length = MAX(server.modifier - PG_MODIFIER_BIAS, 0);
        return true;
    }
    if (server.oid == OID_NUMERIC && server.modifier >= 0) {
        int digits = (server.modifier - PG_MODIFIER_BIAS) >> 16;
        int scale = numeric_scale(server.modifier);
        if (digits > NUMERIC_MAX_DIGITS || scale < 0 || scale > digits)
            return false;
        *out = TYPE_NUMERIC_OF(digits, scale);
        return true;
    }
    enum type_id id = server.oid == OID_NUMERIC ? 0 : pg_type_id(server.oid);
    if (id)
        *out = TYPE_OF(id);
    return id;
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
