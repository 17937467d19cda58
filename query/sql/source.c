#include "query/sql/source.h"

#include <strings.h>
#include <utf8proc.h>

#include "query/sql/nesting.h"
#include "query/sql/split.h"

static int check_encoding(struct text text, struct error *err)
{
    const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)text.data;

    for (size_t at = 0; at < text.size;) {
        utf8proc_int32_t character;
        if (!bytes[at])
            return sql_error(err, at, "SQL cannot hold a NUL byte");
        utf8proc_ssize_t size =
            bytes[at] < 0x80 ? 1 : utf8proc_iterate(bytes + at, text.size - at, &character);
        if (size < 0)
            return sql_error(err, at, "invalid UTF-8 byte 0x%02x", bytes[at]);
        at += size;
    }
    return 0;
}

/* Straight after a word or a number, `$` would become part of it; there `#` stays an operator. */
static void respell_column_number(struct source *source)
{
    size_t number = source->token_count - 1;
    const struct token *tokens = source->tokens;

    if (number < 2 || tokens[number].kind != TOKEN_NUMBER ||
        source_symbol(source, number - 1) != '#' || tokens[number - 1].end != tokens[number].start)
        return;
    struct token before = tokens[number - 2];
    if (before.kind == TOKEN_SYMBOL || before.end < tokens[number - 1].start)
        source->parser_input[tokens[number - 1].start] = '$';
}

/* The parser reads try_cast as CAST, and the binder looks at how it was written. */
static void respell_try_cast(struct source *source)
{
    static const char cast[8] = "cast    ";
    size_t last = source->token_count - 1;

    if (source_symbol(source, last) == '(' && source_is_word(source, last - 1, "try_cast"))
        memcpy(source->parser_input + source->tokens[last - 1].start, cast, sizeof cast);
}

/* The parser takes quadratic time over a run of comments. Line ends stay, as they join strings. */
static void blank_comment(char *input, struct token comment)
{
    for (size_t at = comment.start; at < comment.end; at++)
        if (input[at] != '\n')
            input[at] = ' ';
}

static int refuse_unfinished(const struct lexer *lexer, struct error *err)
{
    return sql_error(err, lexer->start, "unterminated %s",
                     lexer->open == TOKEN_BLOCK_COMMENT ? "comment"
                     : lexer->open == TOKEN_QUOTED_NAME ? "quoted name"
                                                        : "quoted string");
}

static int read_tokens(struct source *source, struct text input, struct arena *arena,
                       struct error *err)
{
    struct lexer lexer = { 0 };
    struct token token;
    struct nesting nesting;
    bool ended = false;

    nesting_init(&nesting);
    while (lexer_next(&lexer, input, &token)) {
        if (token_is_comment(token)) {
            blank_comment(source->parser_input, token);
        } else if (input.data[token.start] == ';') {
            ended = source->token_count > 0;
        } else if (ended) {
            return sql_error(err, token.start, "only one statement is allowed here");
        } else {
            if (!ARENA_PUSH(arena, source->tokens, source->token_count, token))
                return error_memory(err);
            respell_column_number(source);
            respell_try_cast(source);
            /* The last token may yet be respelled. */
            TRY(nesting_check(&nesting, source, source->token_count - 1, err));
        }
    }
    if (lexer.open != TOKEN_NONE)
        return refuse_unfinished(&lexer, err);
    return nesting_check(&nesting, source, source->token_count, err);
}

int source_scan(struct text text, struct arena *arena, struct source *out, struct error *err)
{
    if (text.size > SQL_MAX_BYTES)
        return error_set(err, -EINVAL, "the statement is longer than the limit of %d MiB",
                         SQL_MAX_BYTES >> 20);
    TRY(check_encoding(text, err));

    /* A line end lets the lexer finish the last token. */
    char *input = arena_bytes(arena, text.size + 1);
    if (!input)
        return error_memory(err);
    memcpy(input, text.data, text.size);
    input[text.size] = '\n';

    *out = (struct source){ .text = text, .parser_input = input };
    TRY(read_tokens(out, (struct text){ input, text.size + 1 }, arena, err));
    input[out->token_count ? out->tokens[out->token_count - 1].end : 0] = '\0';
    return 0;
}

size_t source_token_at(const struct source *source, int location)
{
    size_t low = 0, high = source->token_count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((int)source->tokens[middle].start < location)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int source_location(const struct source *source, size_t index)
{
    return index < source->token_count ? (int)source->tokens[index].start : -1;
}

struct text source_token_text(const struct source *source, size_t index)
{
    if (index >= source->token_count)
        return text_empty;
    struct token token = source->tokens[index];
    return (struct text){ source->text.data + token.start, token.end - token.start };
}

char source_symbol(const struct source *source, size_t index)
{
    if (index >= source->token_count || source->tokens[index].kind != TOKEN_SYMBOL)
        return 0;
    return source->text.data[source->tokens[index].start];
}

bool source_is_word(const struct source *source, size_t index, const char *words)
{
    return index < source->token_count && source->tokens[index].kind == TOKEN_WORD &&
           word_is_among(source_token_text(source, index), words);
}

size_t source_closing_bracket(const struct source *source, int location)
{
    size_t index = source_token_at(source, location);

    for (int depth = 0; index < source->token_count; index++) {
        char symbol = source_symbol(source, index);
        depth += symbol == '(';
        if (symbol == ')' && --depth == 0)
            break;
    }
    return index;
}

bool word_is_among(struct text word, const char *words)
{
    while (*words) {
        const char *end = strchrnul(words, ' ');
        if ((size_t)(end - words) == word.size && strncasecmp(words, word.data, word.size) == 0)
            return true;
        words = end + (*end == ' ');
    }
    return false;
}
