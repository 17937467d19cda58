/* quote.h: a name or a string as SQL that means just that, whatever it holds. */
#pragma once

#include "store/base/buffer.h"

void sql_quote_name(struct buffer *sql, const char *name);
/* It is read alike whatever standard_conforming_strings is. */
void sql_quote_string(struct buffer *sql, const char *string);
