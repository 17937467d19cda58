#include "query/sql/quote.h"

#include <string.h>

/* Doubles each of the bytes in `special`, of which the first is the quote. */
static void append_quoted(struct buffer *sql, const char *text, const char *special)
{
    buffer_append(sql, special, 1);
    for (; *text; text++) {
        if (strchr(special, *text))
            buffer_append(sql, text, 1);
        buffer_append(sql, text, 1);
    }
    buffer_append(sql, special, 1);
}

void sql_quote_name(struct buffer *sql, const char *name)
{
    append_quoted(sql, name, "\"");
}

void sql_quote_string(struct buffer *sql, const char *string)
{
    buffer_puts(sql, "E");
    append_quoted(sql, string, "'\\");
}
