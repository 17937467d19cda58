/* thrift.h: Thrift's compact protocol, in which Parquet writes its footer and page headers.
 *
 * Both directions remember a failure, so a caller checks once, before it uses what it got.
 */
#pragma once

#include "store/base/wire.h"
#include "store/vector/value.h"

enum thrift_type {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
};

/* A member of a struct that is being read. Its value is next in `in`. */
struct thrift_field {
    struct cursor *in;
    int id;
    enum thrift_type type;
    bool is_unread;
};

/* Skips the value if nobody took it, and moves on. False at the end of the struct. */
bool thrift_next(struct thrift_field *field);

/* Visits the members of the struct that is next in the cursor. */
#define THRIFT_FOR_EACH(field, cursor)                                                             \
    for (struct thrift_field field = { (cursor) }; thrift_next(&(field));)

/* Each takes the field's value, and fails the cursor if it has another type. */
bool thrift_get_boolean(struct thrift_field *field);
int64_t thrift_get_integer(struct thrift_field *field, int64_t min, int64_t max);
struct text thrift_get_binary(struct thrift_field *field);
/* For THRIFT_FOR_EACH. */
struct cursor *thrift_get_struct(struct thrift_field *field);
/* The length of a list of structs, which the caller then reads. It is at most the bytes left. */
size_t thrift_get_structs(struct thrift_field *field);

/* A struct that is being written; its members come in the order of their ids. A struct that is
 * alone or in a list starts as { out }. */
struct thrift_struct {
    struct buffer *out;
    int last_id;
};

void thrift_put_boolean(struct thrift_struct *to, int id, bool value);
void thrift_put_integer(struct thrift_struct *to, int id, enum thrift_type type, int64_t value);
void thrift_put_binary(struct thrift_struct *to, int id, const void *data, size_t size);
/* The caller then writes the elements. */
void thrift_put_list(struct thrift_struct *to, int id, enum thrift_type element, size_t count);
struct thrift_struct thrift_put_struct(struct thrift_struct *to, int id);
void thrift_end(struct thrift_struct to);
