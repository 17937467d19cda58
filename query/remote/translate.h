/* translate.h: a statement as it was written, to one that the server understands.
 *
 * The server resolves every name that it can. Where it says that one is missing, a saved query of
 * that name is put in a WITH clause, or a table or column that differs only in letter case is named
 * exactly. So SQL that is valid there always keeps its meaning.
 */
#pragma once

#include "query/remote/link.h"
#include "query/sql/source.h"

struct translation {
    struct arena *arena;
    struct source source;
    const char **exact_names; /* for each token; NULL if it stays as it is */
    const char *views;        /* the items of the WITH clause; NULL if there are none */
    const char *words;        /* its names and strings, theirs too, in lower case between spaces */

    int parameter_count;
    Oid *parameter_types;
    const char **parameters;

    const char *sql;
    size_t *offsets; /* of each token in `sql` */
};

/* Refuses a name that the server would cut. Borrows `text`. */
int translation_init(struct translation *t, struct text text, struct arena *arena,
                     struct error *err) MUST_CHECK;

/* Takes the statements of a query file from `*offset`, up to the next SET or its one query. */
int translation_next_in_file(struct translation *t, struct text file, size_t *offset,
                             struct arena *arena, struct error *err) MUST_CHECK;

/* Copies the parameters. */
int translation_bind(struct translation *t, const struct sql_call *call, struct error *err)
    MUST_CHECK;
/* Starts it, as PQsendQuery() does. */
int translation_send(const struct translation *t, struct link *link) MUST_CHECK;

bool translation_is_query(const struct translation *t);
/* Whether it can name tables and columns as a query does. */
bool translation_is_planned(const struct translation *t);

/* The name that a token stands for on the server; NULL if it is none, or without memory. */
const char *translation_name(const struct translation *t, size_t token);

/* Completes t->sql, and leaves its description in link->result. Runs nothing. */
int translation_describe(struct translation *t, struct link *link, struct error *err) MUST_CHECK;

/* Turns the server's position in t->sql into one in the text as it was written. */
void translation_locate(const struct translation *t, struct error *err);
