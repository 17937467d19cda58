/* parameter.h: what $1, $2, ... stand for. A value is never part of the SQL text. */
#pragma once

#include "store/vector/type.h"

struct parameter {
    enum type_id type; /* 0 to take it from the context, as a quoted literal does */
    const char *text;  /* the value as value_parse() reads it, in UTF-8; NULL for NULL */
};
