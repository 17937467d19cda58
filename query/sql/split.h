/* split.h: finds where statements end in SQL that arrives in pieces. */
#pragma once

#include "query/sql/lexer.h"

/* The longest statement or query file. */
enum { SQL_MAX_BYTES = 16 << 20 };

/* Zero it at the start of each statement. */
struct sql_splitter {
    size_t scanned;
    bool has_tokens; /* something other than spaces, comments and the `;` has been seen */
    /* The splitter's own state follows. */
    struct lexer lexer;
    bool has_whole_token;
};

/* The size of the first statement of `text` with its `;`, or 0 if that has not come yet. Call it
 * again with the same text grown longer; each byte is scanned once. Quotes, dollar quotes and
 * comments hide a `;`. */
size_t sql_split(struct sql_splitter *splitter, struct text text);

/* Whether the first token that is no comment is this keyword, in any letter case. */
bool sql_starts_with(struct text text, const char *keyword);

/* Whether the statement begins a transaction, and whether it ends one. */
bool sql_begins_transaction(struct text text);
bool sql_ends_transaction(struct text text);
