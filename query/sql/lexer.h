/* lexer.h: cuts SQL into tokens at the places where PostgreSQL's scanner does.
 *
 * It serves what must be known before the parser runs: where a statement ends, how deeply it nests
 * and how its names are written. It can stop in the middle of a token and go on when the text has
 * grown. It validates nothing, and gives an operator as one symbol for each character.
 */
#pragma once

#include "store/vector/value.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
enum { BYTE_ORDER_MARK_BYTES = 3 };

enum token_kind {
    TOKEN_NONE,
    TOKEN_WORD, /* a keyword or a name without quotes */
    TOKEN_QUOTED_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_DOLLAR_STRING,
    TOKEN_SYMBOL,
    TOKEN_LINE_COMMENT, /* also a leading byte-order mark */
    TOKEN_BLOCK_COMMENT,
};

struct token {
    enum token_kind kind;
    size_t start, end;
};

/* Zero it to begin. */
struct lexer {
    size_t offset;
    enum token_kind open; /* the token that `offset` is inside, if any */
    size_t start;         /* of that token */
    bool escapes;         /* the last token is an E'' string, which the next string continues */
    size_t comment_depth;
    size_t tag_size, tag_matched; /* of a dollar quote; the size is 0 until the tag is whole */
};

/* Gives the next token, or returns false if more text is needed to tell where it ends. */
bool lexer_next(struct lexer *lexer, struct text text, struct token *out);

static inline bool token_is_comment(struct token token)
{
    return token.kind == TOKEN_LINE_COMMENT || token.kind == TOKEN_BLOCK_COMMENT;
}
