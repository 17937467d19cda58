#include "query/sql/lexer.h"

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (c & 0x80);
}

static bool open_token(struct lexer *lexer, enum token_kind kind, size_t size)
{
    lexer->open = kind;
    lexer->start = lexer->offset;
    lexer->offset += size;
    return true;
}

/* Tells the kind of the token at the offset from its first bytes, if enough of them have come. */
static bool begin_token(struct lexer *lexer, struct text text)
{
    char first = text.data[lexer->offset];
    if (first == '\'')
        return open_token(lexer, TOKEN_STRING, 1);
    if (first == '"')
        return open_token(lexer, TOKEN_QUOTED_NAME, 1);
    if (is_digit(first))
        return open_token(lexer, TOKEN_NUMBER, 1);
    if (first != '-' && first != '/' && first != '$' && !is_letter(first))
        return open_token(lexer, TOKEN_SYMBOL, 1);

    if (lexer->offset + 1 == text.size)
        return false;
    char second = text.data[lexer->offset + 1];
    if (first == '-' && second == '-')
        return open_token(lexer, TOKEN_LINE_COMMENT, 2);
    if (first == '/' && second == '*') {
        lexer->comment_depth = 1;
        return open_token(lexer, TOKEN_BLOCK_COMMENT, 2);
    }
    if (first == '$' && (second == '$' || is_letter(second))) {
        lexer->tag_size = lexer->tag_matched = 0;
        return open_token(lexer, TOKEN_DOLLAR_STRING, 1);
    }
    if ((first == 'e' || first == 'E') && second == '\'') {
        lexer->escapes = true;
        return open_token(lexer, TOKEN_STRING, 2);
    }
    return open_token(lexer, is_letter(first) ? TOKEN_WORD : TOKEN_SYMBOL, 1);
}

/* Each of these moves through the open token, and says whether it found the end. */

static bool finish_alphanumeric(struct lexer *lexer, struct text text, char also)
{
    for (; lexer->offset < text.size; lexer->offset++) {
        char c = text.data[lexer->offset];
        if (!is_letter(c) && !is_digit(c) && c != also)
            return true;
    }
    return false;
}

static bool finish_word(struct lexer *lexer, struct text text)
{
    if (lexer->start == 0 && lexer->offset <= BYTE_ORDER_MARK_BYTES &&
        memcmp(text.data, BYTE_ORDER_MARK, MIN(text.size, BYTE_ORDER_MARK_BYTES)) == 0) {
        if (text.size < BYTE_ORDER_MARK_BYTES)
            return false;
        lexer->open = TOKEN_LINE_COMMENT;
        lexer->offset = BYTE_ORDER_MARK_BYTES;
        return true;
    }
    return finish_alphanumeric(lexer, text, '$');
}

static bool finish_quoted(struct lexer *lexer, struct text text, char quote, bool escapes)
{
    while (lexer->offset + 1 < text.size) {
        char c = text.data[lexer->offset++];
        if (c == quote && text.data[lexer->offset] != quote)
            return true;
        if (c == quote || (c == '\\' && escapes))
            lexer->offset++;
    }
    return false;
}

static bool finish_dollar_string(struct lexer *lexer, struct text text)
{
    if (!lexer->tag_size) {
        if (!finish_alphanumeric(lexer, text, '_'))
            return false;
        if (text.data[lexer->offset] != '$') {
            lexer->open = TOKEN_SYMBOL;
            return true;
        }
        lexer->tag_size = ++lexer->offset - lexer->start;
    }
    /* A tag has `$` only at its ends, so a failed match can restart only at this byte. */
    while (lexer->offset < text.size && lexer->tag_matched < lexer->tag_size) {
        char c = text.data[lexer->offset++];
        bool matches = c == text.data[lexer->start + lexer->tag_matched];
        lexer->tag_matched = matches ? lexer->tag_matched + 1 : c == '$';
    }
    return lexer->tag_matched == lexer->tag_size;
}

static bool finish_line_comment(struct lexer *lexer, struct text text)
{
    for (; lexer->offset < text.size; lexer->offset++)
        if (text.data[lexer->offset] == '\n' || text.data[lexer->offset] == '\r')
            return true;
    return false;
}

static bool finish_block_comment(struct lexer *lexer, struct text text)
{
    while (lexer->comment_depth && lexer->offset + 1 < text.size) {
        const char *pair = text.data + lexer->offset;
        int step = (memcmp(pair, "/*", 2) == 0) - (memcmp(pair, "*/", 2) == 0);
        lexer->comment_depth += step;
        lexer->offset += step ? 2 : 1;
    }
    return !lexer->comment_depth;
}

static bool finish_token(struct lexer *lexer, struct text text)
{
    switch (lexer->open) {
    case TOKEN_WORD:
        return finish_word(lexer, text);
    case TOKEN_QUOTED_NAME:
        return finish_quoted(lexer, text, '"', false);
    case TOKEN_NUMBER:
        return finish_alphanumeric(lexer, text, '.');
    case TOKEN_STRING:
        return finish_quoted(lexer, text, '\'', lexer->escapes);
    case TOKEN_DOLLAR_STRING:
        return finish_dollar_string(lexer, text);
    case TOKEN_LINE_COMMENT:
        return finish_line_comment(lexer, text);
    case TOKEN_BLOCK_COMMENT:
        return finish_block_comment(lexer, text);
    default:
        return true;
    }
}

bool lexer_next(struct lexer *lexer, struct text text, struct token *out)
{
    if (lexer->open == TOKEN_NONE) {
        while (lexer->offset < text.size && is_space(text.data[lexer->offset]))
            lexer->offset++;
        if (lexer->offset == text.size || !begin_token(lexer, text))
            return false;
    }
    if (!finish_token(lexer, text))
        return false;

    *out = (struct token){ .kind = lexer->open, .start = lexer->start, .end = lexer->offset };
    lexer->open = TOKEN_NONE;
    if (out->kind != TOKEN_STRING && !token_is_comment(*out))
        lexer->escapes = false;
    return true;
}
