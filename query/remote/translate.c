#include "query/remote/translate.h"

#include <ctype.h>

#include "query/remote/types.h"
#include "query/sql/split.h"
#include "store/base/sqlstate.h"

enum { MAX_VIEW_DEPTH = 64, MAX_REPAIRS = 2000, EXPANDED_MAX_BYTES = 4 * SQL_MAX_BYTES };

/* The saved queries that are being expanded, innermost first. */
struct expansion {
    const struct expansion *outer;
    const char *name;
    size_t depth;
};

const char *translation_name(const struct translation *t, size_t token)
{
    struct text text = source_token_text(&t->source, token);
    enum token_kind kind = text.size ? t->source.tokens[token].kind : TOKEN_NONE;
    bool is_quoted = kind == TOKEN_QUOTED_NAME;

    if (kind != TOKEN_WORD && !is_quoted)
        return NULL;
    char *name = arena_bytes(t->arena, text.size + 1), *at = name;
    if (!name)
        return NULL;
    for (size_t i = is_quoted; i < text.size - is_quoted; i += 1 + (text.data[i] == '"'))
        *at++ = (char)(is_quoted || text.data[i] & 0x80 ? text.data[i] : tolower(text.data[i]));
    *at = '\0';
    return name;
}

static int take_words(struct translation *t, struct error *err)
{
    char *words = arena_bytes(t->arena, t->source.text.size + t->source.token_count + 1),
         *at = words;
    if (!(t->words = words))
        return error_memory(err);

    for (size_t i = 0; i < t->source.token_count; i++) {
        struct text text = source_token_text(&t->source, i);
        enum token_kind kind = t->source.tokens[i].kind;
        const char *name = text.size > SERVER_NAME_MAX_BYTES ? translation_name(t, i) : NULL;

        if (name && strlen(name) > SERVER_NAME_MAX_BYTES)
            return sql_error(err, source_location(&t->source, i),
                             "the server's names have at most %d bytes", SERVER_NAME_MAX_BYTES);
        if (kind == TOKEN_NUMBER || kind == TOKEN_SYMBOL || text.size > 2 * SERVER_NAME_MAX_BYTES)
            continue;
        for (size_t c = 0; c < text.size; c++) {
            unsigned char byte = text.data[c];
            if (byte != '"' && byte != '\'')
                *at++ = (char)(byte & 0x80 ? byte : tolower(byte));
        }
        *at++ = ' ';
    }
    *at = '\0';
    return 0;
}

/* The token before which a WITH clause can stand, or after which its items can. */
static size_t find_with_place(const struct source *source)
{
    size_t i = 0;

    if (source_is_word(source, 0, "create explain"))
        while (i < source->token_count && !source_is_word(source, i, "select values") &&
               !(source_is_word(source, i, "with") && source_symbol(source, i + 1) != '('))
            i++;
    return i;
}

/* The names of a recursive clause would be seen inside the saved queries, so it is nested. */
static void write_sql(struct translation *t, struct buffer *sql)
{
    const struct source *source = &t->source;
    size_t place = t->views ? find_with_place(source) : SIZE_MAX;
    bool has_with = source_is_word(source, place, "with");
    bool nests = has_with && source_is_word(source, place + 1, "recursive");
    struct error ignored;

    for (size_t i = 0; i < source->token_count; i++) {
        size_t gap = i ? source->tokens[i].start - source->tokens[i - 1].end : 0;
        struct text text = source_token_text(source, i);

        buffer_append(sql, text.data - gap, gap);
        if (i == place)
            buffer_printf(sql, "with %s%s", t->views,
                          nests      ? " select * from ("
                          : has_with ? ", "
                                     : " ");
        t->offsets[i] = sql->size;
        if (t->exact_names[i])
            sql->failed |= sql_append(sql, &ignored, " %I ", t->exact_names[i]) != 0;
        else if (i != place || !has_with || nests)
            buffer_append(sql, text.data, text.size);
    }
    buffer_puts(sql, nests ? ") as result" : "");
}

static int compose(struct translation *t, struct error *err)
{
    struct buffer sql;

    buffer_init(&sql, t->arena->budget);
    write_sql(t, &sql);
    t->sql = sql.failed ? NULL : arena_strndup(t->arena, sql.size ? sql.data : "", sql.size);
    buffer_fini(&sql);
    return t->sql ? 0 : error_memory(err);
}

int translation_init(struct translation *t, struct text text, struct arena *arena,
                     struct error *err)
{
    *t = (struct translation){ arena };
    TRY(source_scan(text, arena, &t->source, err));
    t->exact_names = ARENA_NEW(arena, const char *, t->source.token_count);
    t->offsets = ARENA_NEW(arena, size_t, t->source.token_count);
    if (!t->exact_names || !t->offsets)
        return error_memory(err);
    TRY(take_words(t, err));
    return compose(t, err);
}

int translation_bind(struct translation *t, const struct sql_call *call, struct error *err)
{
    t->parameter_count = (int)call->parameter_count;
    t->parameter_types = ARENA_NEW(t->arena, Oid, call->parameter_count);
    t->parameters = ARENA_NEW(t->arena, const char *, call->parameter_count);
    if (!t->parameter_types || !t->parameters)
        return error_memory(err);
    for (size_t i = 0; i < call->parameter_count; i++) {
        const struct parameter *given = &call->parameters[i];
        t->parameter_types[i] = pg_forms[given->type].oid;
        if (given->text && !(t->parameters[i] = arena_strdup(t->arena, given->text)))
            return error_memory(err);
    }
    return 0;
}

int translation_send(const struct translation *t, struct link *link)
{
    return PQsendQueryParams(link->conn, t->sql, t->parameter_count, t->parameter_types,
                             t->parameters, NULL, NULL, 0);
}

bool translation_is_query(const struct translation *t)
{
    return source_is_word(&t->source, 0, "select with values table") ||
           source_symbol(&t->source, 0) == '(';
}

bool translation_is_planned(const struct translation *t)
{
    return translation_is_query(t) ||
           source_is_word(&t->source, 0, "insert update delete merge create explain");
}

int translation_next_in_file(struct translation *t, struct text file, size_t *offset,
                             struct arena *arena, struct error *err)
{
    for (size_t size; *offset < file.size; *offset += size) {
        struct text rest = { file.data + *offset, file.size - *offset };

        size = sql_split(&(struct sql_splitter){ 0 }, rest);
        size = size ? size : rest.size;
        TRY(translation_init(t, (struct text){ rest.data, size }, arena, err));
        if (source_is_word(&t->source, 0, "set reset"))
            return 0;
        /* This refuses a statement after it. */
        if (translation_is_query(t))
            return size < rest.size ? translation_init(t, rest, arena, err) : 0;
        if (t->source.token_count)
            return sql_error(err, source_location(&t->source, 0),
                             "a query file holds one SELECT, and cannot change data; "
                             "write this statement to ctl");
    }
    return error_set(err, -EINVAL, "the query file has no SELECT");
}

/* The token at the server's position, which counts characters from 1. */
static size_t find_token(const struct translation *t, int position)
{
    size_t offset = 0, token = 0;

    for (int seen = 1; seen < position && t->sql[offset];)
        seen += (t->sql[++offset] & 0xC0) != 0x80;
    while (token + 1 < t->source.token_count && t->offsets[token + 1] <= offset)
        token++;
    return token;
}

void translation_locate(const struct translation *t, struct error *err)
{
    if (err->position)
        err->position = source_location(&t->source, find_token(t, err->position)) + 1;
}

static int describe(struct translation *t, struct link *link, const struct expansion *around,
                    struct error *err);

static int translate_view(struct translation *t, const struct view *view, struct link *link,
                          const struct expansion *expansion, struct arena *arena, struct error *err)
{
    size_t offset = 0;
    int rc;

    while (!(rc = translation_next_in_file(t, view->sql, &offset, arena, err)) &&
           !translation_is_query(t))
        offset += t->source.text.size;
    if (!rc)
        rc = describe(t, link, expansion, err);
    if (rc == -EINVAL) {
        err->position += err->position ? (int)offset : 0;
        sql_locate_error(view->sql, 1, err);
        error_prefix(err, "view \"%s\"", view->name);
    }
    return rc;
}

static int add_view(struct translation *t, const char *name, const struct view *view,
                    struct link *link, const struct expansion *around, struct error *err)
{
    struct expansion expansion = { around, view->name, around ? around->depth + 1 : 1 };
    struct translation inner;
    struct buffer views;

    for (const struct expansion *outer = around; outer; outer = outer->outer)
        if (strcmp(outer->name, view->name) == 0)
            return error_set(err, -EINVAL, "view \"%s\" is part of a cycle: it uses itself", name);
    if (expansion.depth > MAX_VIEW_DEPTH)
        return error_set(err, -EINVAL, "views nest more than %d deep", MAX_VIEW_DEPTH);
    TRY(translate_view(&inner, view, link, &expansion, t->arena, err));
    if (strlen(t->sql) + strlen(inner.sql) > EXPANDED_MAX_BYTES)
        return error_set(err, -EINVAL, "with its views the SQL is longer than %d MB",
                         EXPANDED_MAX_BYTES >> 20);

    buffer_init(&views, t->arena->budget);
    int rc = sql_append(&views, err, "%s%s%I as (%s)", t->views ? t->views : "",
                        t->views ? ", " : "", name, inner.sql);
    if (!rc && (!(t->views = arena_strdup(t->arena, views.data)) ||
                !(t->words = arena_printf(t->arena, "%s%s", t->words, inner.words))))
        rc = error_memory(err);
    buffer_fini(&views);
    return rc;
}

/* Gives a token the one spelling that the tables of the statement have for it. */
static int respell(struct translation *t, size_t token, bool is_table, struct link *link,
                   bool *is_repaired, struct error *err)
{
    const char *name = translation_name(t, token);

    if (!name || t->exact_names[token])
        return 0;
    if (is_table)
        TRY(link_run(link, err,
                     "select relname from pg_class where lower(relname) = lower(%L) "
                     "and pg_table_is_visible(oid)",
                     name));
    else
        TRY(link_run(link, err,
                     "select distinct attname from pg_attribute join pg_class c on c.oid = attrelid"
                     " where lower(attname) = lower(%L) and strpos(' ' || %L, ' ' || "
                     "lower(translate(relname, '\"''', '')) || ' ') > 0",
                     name, t->words));
    if (PQntuples(link->result) != 1 || strcmp(link_value(link, 0, 0), name) == 0)
        return 0;
    *is_repaired = true;
    t->exact_names[token] = arena_strdup(t->arena, link_value(link, 0, 0));
    return t->exact_names[token] ? 0 : error_memory(err);
}

static int repair(struct translation *t, size_t token, bool is_table, struct link *link,
                  const struct expansion *around, bool *is_repaired, struct error *err)
{
    const char *name = translation_name(t, token);
    struct view view;

    while (!is_table && source_symbol(&t->source, token + 1) == '.')
        token += 2;
    TRY(respell(t, token, is_table, link, is_repaired, err));
    /* The server is given a name in this way only once, which ends the search. */
    if (*is_repaired || !is_table || !name || t->exact_names[token] ||
        source_symbol(&t->source, token + 1) == '.')
        return 0;
    TRY(views_read(&link->remote->local->views, name, t->arena, &view, err));
    if (!view.name)
        return 0;
    *is_repaired = true;
    t->exact_names[token] = name;
    return add_view(t, name, &view, link, around, err);
}

static int describe(struct translation *t, struct link *link, const struct expansion *around,
                    struct error *err)
{
    for (int repairs = 0;; repairs++) {
        int rc = link_finish(
            link, PQsendPrepare(link->conn, "", t->sql, t->parameter_count, t->parameter_types),
            err);
        if (!rc)
            return link_finish(link, PQsendDescribePrepared(link->conn, ""), err);

        bool is_table = strcmp(err->state, STATE_UNDEFINED_TABLE) == 0, is_repaired = false;
        size_t token = find_token(t, err->position);
        translation_locate(t, err);
        if (!err->position || repairs == MAX_REPAIRS || !translation_is_planned(t) ||
            (!is_table && strcmp(err->state, STATE_UNDEFINED_COLUMN) != 0))
            return rc;

        struct error first = *err;
        if (link_in_transaction(link))
            TRY(link_run(link, err, "rollback to colfs_names"));
        rc = repair(t, token, is_table, link, around, &is_repaired, err);
        if (!rc && !is_repaired)
            *err = first;
        err->position = first.position;
        if (rc || !is_repaired)
            return error_code(err->code);
        TRY(compose(t, err));
    }
}

int translation_describe(struct translation *t, struct link *link, struct error *err)
{
    struct error ignored;

    if (PQtransactionStatus(link->conn) != PQTRANS_INTRANS || !translation_is_planned(t))
        return describe(t, link, NULL, err);

    TRY(link_run(link, err, "savepoint colfs_names"));
    int rc = describe(t, link, NULL, err);
    if (rc) {
        /* A failure spoils the transaction, as it would have without the savepoint. */
        (void)!link_run(link, &ignored, "select 1 / 0");
        return rc;
    }
    PGresult *description = link->result;
    link->result = NULL;
    rc = link_run(link, err, "release colfs_names");
    PQclear(link->result);
    link->result = description;
    return rc;
}
