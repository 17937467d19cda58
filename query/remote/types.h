/* types.h: the server's types beside colfs's. */
#pragma once

#include "store/format/pg_binary.h"

struct server_type {
    unsigned oid;
    int modifier; /* -1 if there is none */
};

/* The type with the same values. If colfs has none, gives text and returns false. */
bool type_from_server(struct server_type server, struct type *out);

/* The decimals to which the server rounds a number or seconds, or -1 if it does not. */
int server_type_decimals(struct server_type server);

/* Of the binary form of COPY. */
#define COPY_HEADER "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"
enum { COPY_HEADER_BYTES = sizeof COPY_HEADER - 1 };
