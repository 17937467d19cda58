/* pg_types.h: colfs's types by PostgreSQL's numbers, and their binary forms. */
#pragma once

#include "store/vector/vector.h"

struct pg_type {
    uint32_t oid;
    int16_t size;     /* of the binary form; -1 if it varies */
    int32_t modifier; /* the length or the digits; -1 if there are none */
};

struct pg_type pg_type_of(struct type type);

/* The type of a parameter, which is 0 if the client leaves it to be inferred. */
int pg_type_find(uint32_t oid, enum type_id *out, struct error *err) MUST_CHECK;

/* A parameter that is not NULL as the engine takes it: terminated UTF-8, in `arena`. */
int pg_type_read(enum type_id id, struct text bytes, bool is_binary, struct arena *arena,
                 const char **out, struct error *err) MUST_CHECK;

/* As spell_tile(), but in binary. The vector is flat; text and bytea are their own binary form. */
int pg_type_pack(struct type type, const struct vector *vector, size_t first, size_t count,
                 struct arena *arena, struct text *cells, struct error *err) MUST_CHECK;
