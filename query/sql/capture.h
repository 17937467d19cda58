/* capture.h: takes libpg_query's tree before the library serialises it.
 *
 * The library builds protobuf-c messages, and gives only their packed bytes. Sizing, packing and
 * unpacking each go through all 240 alternatives of every node, and together take several times as
 * long as parsing. So the linker sends its two calls for packing here instead (see local.mk).
 */
#pragma once

#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>

#include "store/base/arena.h"

/* A member of a message, at an offset from its field's descriptor. */
#define MEMBER(type, message, offset) (*(type *)((char *)(message) + (offset)))

/* pg_query_parse_protobuf(), but with no bytes in the result. `*tree` is in `arena`; it is NULL
 * if the result has an error or memory is exhausted. */
PgQueryProtobufParseResult capture_parse(const char *input, struct arena *arena,
                                         const PgQuery__ParseResult **tree);
