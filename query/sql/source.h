/* source.h: the text of one statement, with its tokens.
 *
 * A location is a byte offset in the text, or negative if unknown, as in the parse tree.
 */
#pragma once

#include "query/sql/lexer.h"
#include "store/base/arena.h"
#include "store/base/error.h"

struct source {
    struct text text;
    size_t token_count;
    struct token *tokens; /* without comments and the final `;` */
    /* What the parser reads. Every byte keeps its place, but comments are blanked, the column
     * number `#N` is spelled as the parameter `$N`, and try_cast as CAST. */
    char *parser_input;
};

/* Fails with EINVAL at a location, and evaluates to that code. */
#define sql_error(err, location, ...)                                                              \
    (error_format(err, -EINVAL, __VA_ARGS__), (err)->position = (int)(location) + 1, -EINVAL)

/* Refuses text that is too long or too deep, is not UTF-8, or holds more than one statement. */
int source_scan(struct text text, struct arena *arena, struct source *out, struct error *err)
    MUST_CHECK;

/* The index of the first token that starts at or after `location`. */
size_t source_token_at(const struct source *source, int location);

/* These accept any index; past the end there is an empty token. */
int source_location(const struct source *source, size_t index);
struct text source_token_text(const struct source *source, size_t index);
/* The character of a symbol; 0 for any other token. */
char source_symbol(const struct source *source, size_t index);
/* Whether it is an unquoted word among `words`. */
bool source_is_word(const struct source *source, size_t index, const char *words);

/* The index of the token that closes the first bracket at or after `location`. */
size_t source_closing_bracket(const struct source *source, int location);

/* Whether `word`, in any letter case, is one of the space-separated `words`. */
bool word_is_among(struct text word, const char *words);
