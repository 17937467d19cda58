#include "query/sql/split.h"

/* An unclosed block comment counts, so that it is reported and does not hide what follows. */
static bool stopped_in_token(const struct lexer *lexer, struct text text)
{
    return lexer->open == TOKEN_NONE ? lexer->offset < text.size
                                     : lexer->open != TOKEN_LINE_COMMENT;
}

size_t sql_split(struct sql_splitter *splitter, struct text text)
{
    struct token token;

    while (lexer_next(&splitter->lexer, text, &token)) {
        if (text.data[token.start] == ';') {
            splitter->has_tokens = splitter->has_whole_token;
            return splitter->scanned = token.end;
        }
        splitter->has_whole_token |= !token_is_comment(token);
    }
    splitter->has_tokens = splitter->has_whole_token || stopped_in_token(&splitter->lexer, text);
    splitter->scanned = text.size;
    return 0;
}

bool sql_starts_with(struct text text, const char *keyword)
{
    struct lexer lexer = { 0 };
    struct token token;

    while (lexer_next(&lexer, text, &token))
        if (!token_is_comment(token))
            return token.end - token.start == strlen(keyword) &&
                   strncasecmp(text.data + token.start, keyword, strlen(keyword)) == 0;
    return false;
}

bool sql_begins_transaction(struct text text)
{
    return sql_starts_with(text, "begin") || sql_starts_with(text, "start");
}

bool sql_ends_transaction(struct text text)
{
    return sql_starts_with(text, "commit") || sql_starts_with(text, "end") ||
           sql_starts_with(text, "rollback") || sql_starts_with(text, "abort");
}
