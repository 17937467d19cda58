/* message.h: what a client sends in PostgreSQL's protocol 3.0, taken apart.
 *
 * A malformed message is EPROTO. Texts are borrowed from the body, and no error quotes them.
 */
#pragma once

#include "store/base/arena.h"
#include "store/base/error.h"
#include "store/format/pg_binary.h"

#define error_protocol(err, ...) error_set(err, -EPROTO, __VA_ARGS__)

/* A message is its type, a length that counts itself, and its body. The first has no type. */
enum { LENGTH_BYTES = 4, HEADER_BYTES = 1 + LENGTH_BYTES };

enum startup_kind { STARTUP_SESSION, STARTUP_ENCRYPTION, STARTUP_CANCEL };

struct startup {
    enum startup_kind kind;
    unsigned minor_version;
    size_t option_count;
    struct startup_option {
        const char *name, *value;
    } * options;
    uint32_t backend_id, secret; /* of a cancel request */
};

int startup_parse(struct text body, struct arena *arena, struct startup *out, struct error *err)
    MUST_CHECK;

/* The first answer to a request for SASL. */
int sasl_parse(struct text body, const char **mechanism, struct text *data, struct error *err)
    MUST_CHECK;

/* Which values are binary: none, one code for all, or a code for each. */
struct formats {
    size_t count;
    const char *codes;
};

static inline bool formats_is_binary(struct formats formats, size_t i)
{
    return formats.count && big_endian_load(formats.codes + (formats.count > 1 ? 2 * i : 0), 2);
}

struct message {
    char type;
    const char *statement, *portal; /* Describe and Close have one of the two */
    struct text text;               /* SQL, terminated; data to copy; why a copy failed */
    size_t parameter_count;
    const char *oids;    /* Parse: four bytes for each parameter */
    struct text *values; /* Bind: `data` is NULL for NULL */
    struct formats value_formats, result_formats;
    uint64_t row_limit; /* Execute */
};

#define NO_ROW_LIMIT UINT64_MAX

/* Any message that may follow the login. */
int message_parse(char type, struct text body, struct arena *arena, struct message *out,
                  struct error *err) MUST_CHECK;
