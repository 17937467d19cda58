#include "query/sql/spelling.h"

/* The parser cuts a name between characters, so a cut name has at least this many bytes. */
enum { CUT_NAME_MIN_BYTES = 60 };

static bool is_quoted(const struct source *source, size_t token)
{
    return token < source->token_count && source->tokens[token].kind == TOKEN_QUOTED_NAME;
}

static bool spells(const struct source *source, size_t token, const char *parsed)
{
    struct text text = source_token_text(source, token);
    bool quoted = is_quoted(source, token);
    size_t at = quoted, end = text.size - quoted, size = 0;

    for (; at < end && parsed[size]; size++) {
        char c = text.data[at];
        if ((!quoted && c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != parsed[size])
            return false;
        at += c == '"' ? 2 : 1;
    }
    return !parsed[size] && (at == end || size >= CUT_NAME_MIN_BYTES);
}

static void unquote(char *name)
{
    char *to = name;

    for (const char *from = name + 1; from[1]; from += *from == '"' ? 2 : 1)
        *to++ = *from;
    *to = '\0';
}

int spelling_read(struct binder *b, size_t token, const char *parsed, struct name *out)
{
    struct text written = source_token_text(&b->source, token);

    out->location = source_location(&b->source, token);
    out->quoted = is_quoted(&b->source, token);
    if (!spells(&b->source, token, parsed))
        return sql_error(b->err, out->location, "the name \"%s\" is not supported here", parsed);

    char *text = arena_strndup(b->arena, written.data, written.size);
    if (!text)
        return error_memory(b->err);
    if (out->quoted)
        unquote(text);
    if (strlen(text) > NAME_MAX_BYTES)
        return sql_error(b->err, out->location, "a name is longer than the limit of %d bytes",
                         NAME_MAX_BYTES);
    out->text = text;
    return 0;
}

static int bracket_step(const struct source *source, size_t token)
{
    char symbol = source_symbol(source, token);
    return (symbol == '(' || symbol == '[') - (symbol == ')' || symbol == ']');
}

static bool ends_select_item(const struct source *source, size_t token)
{
    char symbol = source_symbol(source, token);
    return token == source->token_count || symbol == ',' || symbol == ')' ||
           source_is_word(source, token,
                          "from where group having window order limit offset fetch for into "
                          "union intersect except on returning with");
}

size_t spelling_find_label(const struct source *source, int location, const char *parsed)
{
    size_t token = source_token_at(source, location);

    for (int depth = 0; token < source->token_count; token++) {
        depth += bracket_step(source, token);
        if (depth == 0 && spells(source, token, parsed) && ends_select_item(source, token + 1))
            break;
    }
    return token;
}

size_t spelling_find_table_alias(const struct source *source, int location, const char *parsed)
{
    size_t token = source_token_at(source, location) + 1;

    while (token < source->token_count &&
           (source_is_word(source, token, "as") || !spells(source, token, parsed)))
        token++;
    return token;
}

size_t spelling_find_subquery_alias(const struct source *source, int location, const char *parsed)
{
    size_t token = source_token_at(source, location);

    for (int depth = 0; token < source->token_count; token++) {
        depth += bracket_step(source, token);
        if (depth >= 0)
            continue;
        size_t alias = token + 1 + source_is_word(source, token + 1, "as");
        if (spells(source, alias, parsed))
            return alias;
        depth = 0;
    }
    return token;
}

size_t spelling_find_using(const struct source *source, int location, PgQuery__Node *const *names,
                           size_t count)
{
    size_t token = source_token_at(source, location);

    for (; token < source->token_count; token++) {
        if (!source_is_word(source, token, "using"))
            continue;
        size_t same = 0;
        while (same < count && spells(source, token + 2 + 2 * same, names[same]->string->sval))
            same++;
        if (same == count && source_symbol(source, token + 1 + 2 * count) == ')')
            break;
    }
    return token + 2;
}
