/* types.h: the server's types beside colfs's, and what the two forms of COPY have in common. */
#pragma once

#include "store/vector/type.h"

enum {
    OID_NAME = 19,
    OID_JSON = 114,
    OID_CHAR_N = 1042,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

struct server_type {
    unsigned oid;
    int modifier; /* -1 if there is none */
};

/* The type with the same values. If colfs has none, gives text and returns false. */
bool type_from_server(struct server_type server, struct type *out);

/* 0 for 0. */
unsigned type_server_oid(enum type_id id);

/* The decimals to which the server rounds a number or seconds, or -1 if it does not. */
int server_type_decimals(struct server_type server);

/* The binary form. Dates count from 2000, and a numeric has digits of base 10,000. */
#define COPY_HEADER "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"
enum { COPY_HEADER_BYTES = sizeof COPY_HEADER - 1, SERVER_EPOCH_DAYS = 10957 };
enum { NUMERIC_BASE = 10000, NUMERIC_BASE_DIGITS = 4, NUMERIC_HEAD_BYTES = 8 };
enum { NUMERIC_NEGATIVE = 0x4000, NUMERIC_NAN = 0xC000, NUMERIC_INFINITY = 0xD000 };

/* The bytes of a value in that form; 0 if they vary. */
size_t type_wire_bytes(enum type_id id);
