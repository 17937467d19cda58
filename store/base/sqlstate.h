/* sqlstate.h: the classes of error that drivers act on, by PostgreSQL's codes. */
#pragma once

#include <string.h>

#include "store/base/error.h"

#define STATE_PROTOCOL_VIOLATION "08P01"
#define STATE_NOT_SUPPORTED "0A000"
#define STATE_CARDINALITY "21000"
#define STATE_DATA "22000"
#define STATE_TOO_LONG "22001"
#define STATE_OUT_OF_RANGE "22003"
#define STATE_INVALID_DATETIME "22007"
#define STATE_DATETIME_OVERFLOW "22008"
#define STATE_DIVISION_BY_ZERO "22012"
#define STATE_INVALID_ENCODING "22021"
#define STATE_INVALID_TEXT "22P02"
#define STATE_INVALID_BINARY "22P03"
#define STATE_NOT_NULL "23502"
#define STATE_UNIQUE "23505"
#define STATE_ACTIVE_TRANSACTION "25001"
#define STATE_READ_ONLY "25006"
#define STATE_NO_TRANSACTION "25P01"
#define STATE_FAILED_TRANSACTION "25P02"
#define STATE_UNDEFINED_STATEMENT "26000"
#define STATE_INVALID_PASSWORD "28P01"
#define STATE_UNDEFINED_PORTAL "34000"
#define STATE_SERIALIZATION "40001"
#define STATE_INVALID_STATEMENT "42000"
#define STATE_SYNTAX "42601"
#define STATE_UNDEFINED_COLUMN "42703"
#define STATE_UNDEFINED_OBJECT "42704"
#define STATE_UNDEFINED_FUNCTION "42883"
#define STATE_UNDEFINED_TABLE "42P01"
#define STATE_UNDEFINED_PARAMETER "42P02"
#define STATE_DUPLICATE_PORTAL "42P03"
#define STATE_DUPLICATE_STATEMENT "42P05"
#define STATE_DUPLICATE_TABLE "42P07"
#define STATE_DISK_FULL "53100"
#define STATE_OUT_OF_MEMORY "53200"
#define STATE_TOO_MANY_CONNECTIONS "53300"
#define STATE_QUOTA "53400"
#define STATE_LIMIT "54000"
#define STATE_PORTAL_HAS_RUN "55000"
#define STATE_CANCELLED "57014"
#define STATE_SHUTDOWN "57P01"
#define STATE_INTERNAL "XX000"
#define STATE_DAMAGED "XX001"

/* Gives the error its class, unless it has one, and returns its errno. */
static inline int error_classify(struct error *err, const char *state)
{
    if (!*err->state)
        memcpy(err->state, state, sizeof err->state);
    return error_code(err->code);
}

/* Starts an EINVAL of this class and evaluates to that. */
#define error_of_class(err, state, ...)                                                            \
    (error_format(err, -EINVAL, __VA_ARGS__), error_classify(err, state))
