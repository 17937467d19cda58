/* error.h: how a failure travels.
 *
 * A function that can fail returns 0 or a negative errno and fills the caller's struct error.
 * The message names the object and the reason; advice goes in the hint. Both may hold users'
 * text as it came, so whoever shows them escapes control characters.
 */
#pragma once

#include <errno.h>

#include "store/base/common.h"

struct error {
    int code;      /* the negative errno */
    int position;  /* 1 + the byte offset in the SQL text, or 0 */
    char state[6]; /* of sqlstate.h, where the errno says too little; else empty */
    char message[768];
    char hint[256];
};

/* Returns from the caller if `call` fails. Only for functions with nothing to release. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int try_rc = (call);                                                                       \
        if (try_rc)                                                                                \
            return try_rc;                                                                         \
    } while (0)

void error_format(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Tells the compiler and the static analyser that an error code is never 0. */
static inline int error_code(int code)
{
    if (code >= 0)
        __builtin_unreachable();
    return code;
}

/* Starts a new error and evaluates to its code. */
#define error_set(err, rc, ...) (error_format(err, rc, __VA_ARGS__), error_code((err)->code))

/* Puts "context: " before the message and evaluates to `rc`. */
#define error_wrap(err, rc, ...) (error_prefix(err, __VA_ARGS__), (rc))

/* The error of a failed system call: "what: strerror(errno)". */
#define error_system(err, ...)                                                                     \
    (error_from_errno(err), error_prefix(err, __VA_ARGS__), error_code((err)->code))
void error_from_errno(struct error *err);

static inline int error_memory(struct error *err)
{
    error_format(err, -ENOMEM, "out of memory");
    error_hint(err, "raise memory_limit");
    return -ENOMEM;
}
