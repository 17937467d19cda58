#include "fs/serve/verb.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "query/sql/lexer.h"
#include "store/base/sqlstate.h"

struct words {
    struct text sql;
    struct lexer lexer;
    struct token token; /* the next one; TOKEN_NONE at the end */
    size_t taken_end;   /* of the one before it */
    struct arena *arena;
    struct error *err;
};

/* The terminator lets the lexer finish the last token. */
static void advance(struct words *w)
{
    struct text text = { w->sql.data, w->sql.size + 1 };
    bool found;

    w->taken_end = w->token.end;
    while ((found = lexer_next(&w->lexer, text, &w->token)) && token_is_comment(w->token))
        continue;
    if (!found && w->lexer.open != TOKEN_NONE && w->lexer.open != TOKEN_LINE_COMMENT) {
        w->token = (struct token){ TOKEN_SYMBOL, w->lexer.start, w->sql.size }; /* unterminated */
        w->lexer = (struct lexer){ .offset = text.size };
    } else if (!found || w->token.start == w->sql.size || text.data[w->token.start] == ';') {
        w->token = (struct token){ TOKEN_NONE, w->sql.size, w->sql.size };
    }
}

/* Passes over empty statements. */
static void start(struct words *w)
{
    do
        advance(w);
    while (w->token.kind == TOKEN_NONE && w->lexer.open == TOKEN_NONE &&
           w->lexer.offset < w->sql.size);
}

static struct text token_text(const struct words *w)
{
    return (struct text){ w->sql.data + w->token.start, w->token.end - w->token.start };
}

/* Takes all the space-separated words or symbols of `phrase`, or none. */
static bool take(struct words *w, const char *phrase)
{
    struct words after = *w;

    while (*phrase) {
        size_t size = strcspn(phrase, " ");
        struct text word = token_text(&after);
        if (word.size != size || strncasecmp(word.data, phrase, size) != 0)
            return false;
        advance(&after);
        phrase += size + (phrase[size] == ' ');
    }
    *w = after;
    return true;
}

static bool at_end(const struct words *w)
{
    return w->token.kind == TOKEN_NONE;
}

static int refuse_next(const struct words *w)
{
    struct text word = token_text(w);
    int rc = at_end(w) ? error_of_class(w->err, STATE_SYNTAX, "syntax error at end of input")
                       : error_of_class(w->err, STATE_SYNTAX, "syntax error at or near \"%.*s\"",
                                        (int)word.size, word.data);

    w->err->position = (int)w->token.start + 1;
    return rc;
}

static int expect_end(const struct words *w)
{
    return at_end(w) ? 0 : refuse_next(w);
}

static int refuse_feature(const struct words *w, const char *feature)
{
    return error_of_class(w->err, STATE_NOT_SUPPORTED, "%s is not supported", feature);
}

static bool at_atom(const struct words *w)
{
    enum token_kind kind = w->token.kind;

    return kind == TOKEN_WORD || kind == TOKEN_NUMBER || kind == TOKEN_QUOTED_NAME ||
           (kind == TOKEN_STRING && *token_text(w).data == '\'');
}

/* Takes a word in lower case, a number, or the content of quotes. */
static int take_atom(struct words *w, const char **out)
{
    struct text word = token_text(w);
    size_t quotes = w->token.kind == TOKEN_STRING || w->token.kind == TOKEN_QUOTED_NAME;

    if (!at_atom(w))
        return refuse_next(w);
    char *end = arena_bytes(w->arena, word.size + 1);
    if (!(*out = end))
        return error_memory(w->err);
    for (size_t i = quotes; i < word.size - quotes; i++) {
        *end++ = quotes ? word.data[i] : (char)tolower((unsigned char)word.data[i]);
        i += quotes && word.data[i] == *word.data;
    }
    *end = '\0';
    advance(w);
    return 0;
}

/* Passes over what follows an opening bracket, up to and with the closing one. */
static int skip_brackets(struct words *w, struct text *inside)
{
    size_t first = w->taken_end;

    for (size_t depth = 1; !at_end(w); advance(w)) {
        char symbol = *token_text(w).data;
        depth += symbol == '(';
        if (symbol == ')' && --depth == 0) {
            *inside = (struct text){ w->sql.data + first, w->token.start - first };
            advance(w);
            return 0;
        }
    }
    return refuse_next(w);
}

/* Snapshot isolation gives all that the weaker levels promise. */
static int read_modes(struct words *w, const char *setting, struct verb *out)
{
    out->name = setting;
    while (!at_end(w)) {
        if (take(w, "isolation level serializable"))
            return refuse_feature(w, "the isolation level SERIALIZABLE");
        if (take(w, "read only"))
            out->value = "on";
        else if (take(w, "read write"))
            out->value = "off";
        else if (!take(w, "isolation level repeatable read") &&
                 !take(w, "isolation level read committed") &&
                 !take(w, "isolation level read uncommitted") && !take(w, "deferrable") &&
                 !take(w, "not deferrable"))
            return refuse_next(w);
        take(w, ",");
    }
    return 0;
}

static int read_transaction_modes(struct words *w, struct verb *out)
{
    return read_modes(w, "transaction_read_only", out);
}

static int read_session_modes(struct words *w, struct verb *out)
{
    return read_modes(w, "default_transaction_read_only", out);
}

static int read_begin(struct words *w, struct verb *out)
{
    (void)(take(w, "work") || take(w, "transaction"));
    return read_transaction_modes(w, out);
}

static int refuse_savepoint(struct words *w, struct verb *out)
{
    (void)out;
    return refuse_feature(w, "a savepoint");
}

static int read_end(struct words *w, struct verb *out)
{
    (void)(take(w, "work") || take(w, "transaction"));
    if (take(w, "to"))
        return refuse_savepoint(w, out);
    if (take(w, "and chain"))
        return refuse_feature(w, "AND CHAIN");
    if (take(w, "prepared"))
        return refuse_feature(w, "a prepared transaction");
    take(w, "and no chain");
    return expect_end(w);
}

static int read_setting_name(struct words *w, struct verb *out)
{
    if (take(w, "time zone"))
        out->name = "timezone";
    else if (take(w, "transaction isolation level"))
        out->name = "transaction_isolation";
    else if (take(w, "names"))
        out->name = "client_encoding";
    else if (take(w, "schema"))
        out->name = "search_path";
    else if (at_atom(w))
        return take_atom(w, &out->name);
    return 0;
}

/* A list is joined by commas. */
static int read_setting_value(struct words *w, struct verb *out)
{
    enum { MAX_ITEMS = 8 };

    (void)(take(w, "to") || take(w, "="));
    if (take(w, "default") || take(w, "local"))
        return 0;
    for (size_t i = 0; i < MAX_ITEMS && (!i || take(w, ",")); i++) {
        const char *sign = take(w, "-") ? "-" : "", *item;
        if (!at_atom(w)) {
            out->name = NULL;
            break;
        }
        TRY(take_atom(w, &item));
        if (!(out->value = arena_printf(w->arena, "%s%s%s%s", i ? out->value : "", i ? ", " : "",
                                        sign, item)))
            return error_memory(w->err);
    }
    return 0;
}

static int read_setting(struct words *w, struct verb *out)
{
    TRY(read_setting_name(w, out));
    if (strcmp(out->tag, "SET") == 0)
        TRY(read_setting_value(w, out));
    if (!at_end(w))
        out->name = NULL;
    return 0;
}

static int read_deallocate(struct words *w, struct verb *out)
{
    take(w, "prepare");
    if (take(w, "all"))
        strcpy(out->tag, "DEALLOCATE ALL");
    else
        TRY(take_atom(w, &out->name));
    return expect_end(w);
}

static int read_nothing(struct words *w, struct verb *out)
{
    (void)out;
    return expect_end(w);
}

static int read_copy_options(struct words *w, struct copy_options *out)
{
    take(w, "with");
    bool in_brackets = take(w, "(");

    while (!at_end(w) && !(in_brackets && take(w, ")"))) {
        if (take(w, "format csv") || take(w, "format 'csv'") || take(w, "csv")) {
            out->is_csv = true;
        } else if (take(w, "header false") || take(w, "header off") || take(w, "header 0")) {
            out->has_header = false;
        } else if (take(w, "header true") || take(w, "header on") || take(w, "header 1") ||
                   take(w, "header")) {
            out->has_header = true;
        } else if (!take(w, ",")) {
            struct text word = token_text(w);
            error_format(w->err, -EINVAL, "COPY with \"%.*s\" here is not supported",
                         (int)word.size, word.data);
            error_hint(w->err, "the options are FORMAT csv and HEADER");
            return error_classify(w->err, STATE_NOT_SUPPORTED);
        }
    }
    TRY(expect_end(w));
    return out->is_csv ? 0 : refuse_feature(w, "COPY without FORMAT csv");
}

static int read_copy(struct words *w, struct verb *out)
{
    struct text inside = { "*", 1 };

    if (take(w, "(")) {
        TRY(skip_brackets(w, &inside));
        out->query = arena_strndup(w->arena, inside.data, inside.size);
    } else {
        take(w, "public .");
        struct text table = token_text(w);
        TRY(take_atom(w, &out->name));
        if (take(w, "("))
            TRY(skip_brackets(w, &inside));
        out->query = arena_printf(w->arena, "select %.*s from %.*s", (int)inside.size, inside.data,
                                  (int)table.size, table.data);
    }
    if (!out->query)
        return error_memory(w->err);

    if (take(w, "from")) {
        int rc = refuse_feature(w, "COPY FROM");
        error_hint(w->err, "append the file to tables/NAME.csv, or use colfs load --append");
        return rc;
    }
    if (!take(w, "to stdout"))
        return refuse_feature(w, "COPY other than TO STDOUT");
    return read_copy_options(w, &out->copy);
}

static void append_to_tag(const struct words *w, struct verb *out)
{
    struct text word = token_text(w);
    size_t size = strlen(out->tag);

    snprintf(out->tag + size, sizeof out->tag - size, "%s%.*s", size ? " " : "", (int)word.size,
             word.data);
    for (char *at = out->tag; *at; at++)
        *at = (char)toupper((unsigned char)*at);
}

static int read_object(struct words *w, struct verb *out)
{
    (void)(take(w, "or replace") || take(w, "unique"));
    append_to_tag(w, out);
    return 0;
}

static int read_with(struct words *w, struct verb *out);

static const struct opening {
    const char *words;
    enum verb_kind kind;
    const char *tag;
    int (*read_rest)(struct words *w, struct verb *out);
} openings[] = {
    { "select", VERB_QUERY, "SELECT" },
    { "values", VERB_QUERY, "SELECT" },
    { "table", VERB_QUERY, "SELECT" },
    { "(", VERB_QUERY, "SELECT" },
    { "with", VERB_QUERY, "SELECT", read_with },
    { "explain", VERB_QUERY, "EXPLAIN" },
    { "insert", VERB_CHANGE, "INSERT" },
    { "truncate", VERB_CHANGE, "TRUNCATE TABLE" },
    { "create", VERB_CHANGE, "CREATE", read_object },
    { "alter", VERB_CHANGE, "ALTER", read_object },
    { "drop", VERB_CHANGE, "DROP", read_object },
    { "begin", VERB_BEGIN, "BEGIN", read_begin },
    { "start transaction", VERB_BEGIN, "START TRANSACTION", read_transaction_modes },
    { "commit", VERB_COMMIT, "COMMIT", read_end },
    { "end", VERB_COMMIT, "COMMIT", read_end },
    { "rollback", VERB_ROLLBACK, "ROLLBACK", read_end },
    { "abort", VERB_ROLLBACK, "ROLLBACK", read_end },
    { "savepoint", VERB_CHANGE, "", refuse_savepoint },
    { "release", VERB_CHANGE, "", refuse_savepoint },
    { "set transaction", VERB_SET_TRANSACTION, "SET", read_transaction_modes },
    { "set session characteristics as transaction", VERB_SET_TRANSACTION, "SET",
      read_session_modes },
    { "set session", VERB_SET, "SET", read_setting },
    { "set", VERB_SET, "SET", read_setting },
    { "reset", VERB_SET, "RESET", read_setting },
    { "show", VERB_SHOW, "SHOW", read_setting },
    { "deallocate", VERB_DEALLOCATE, "DEALLOCATE", read_deallocate },
    { "discard all", VERB_DISCARD, "DISCARD ALL", read_nothing },
    { "copy", VERB_COPY_OUT, "COPY", read_copy },
};

/* The statement proper follows the bracket that ends the last named query. */
static int read_with(struct words *w, struct verb *out)
{
    struct text inside;

    while (!at_end(w) && !take(w, "select")) {
        if (!take(w, "(")) {
            advance(w);
            continue;
        }
        TRY(skip_brackets(w, &inside));
        struct words at = *w;
        if (take(w, "insert") || take(w, "update") || take(w, "delete") || take(w, "merge")) {
            *out = (struct verb){ VERB_CHANGE };
            append_to_tag(&at, out);
            break;
        }
    }
    return 0;
}

int verb_read(struct text sql, struct arena *arena, struct verb *out, struct error *err)
{
    struct words w = { .sql = sql, .arena = arena, .err = err };

    start(&w);
    for (const struct opening *opening = openings; opening < openings + COUNT_OF(openings);
         opening++) {
        if (take(&w, opening->words)) {
            *out = (struct verb){ opening->kind };
            snprintf(out->tag, sizeof out->tag, "%s", opening->tag);
            return opening->read_rest ? opening->read_rest(&w, out) : 0;
        }
    }
    *out = (struct verb){ at_end(&w) ? VERB_EMPTY : VERB_CHANGE };
    append_to_tag(&w, out);
    return 0;
}

size_t verb_count_parameters(struct text sql)
{
    struct words w = { .sql = sql };
    size_t count = 0;

    for (start(&w); !at_end(&w); advance(&w)) {
        const char *text = token_text(&w).data;
        if (text[0] == '$' && isdigit((unsigned char)text[1]))
            count = MAX(count, MIN(strtoul(text + 1, NULL, 10), PARAMETERS_MAX));
    }
    return count;
}
