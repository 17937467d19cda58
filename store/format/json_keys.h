/* json_keys.h: from the key of a member to a column of a piece, which is added if it is new. */
#pragma once

#include "store/format/text_piece.h"

struct json_keys {
    struct text_piece *piece;
    size_t count, capacity; /* a power of two, or 0 */
    struct json_key {
        struct text text;
        size_t column;
    } * entries;
};

int json_keys_init(struct json_keys *keys, struct text_piece *piece, struct error *err) MUST_CHECK;

/* `key` has no escapes left, and lasts as long as the piece. An error names `line`. */
int json_keys_find(struct json_keys *keys, struct text key, uint64_t line, size_t *column,
                   struct error *err) MUST_CHECK;
