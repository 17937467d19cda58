/* table.h: what the server's catalogue says of a table, and the statements that shape one.
 *
 * What loading remembers is kept in the table's comment: a mark that its types were inferred, then
 * its options and notes, one a line.
 */
#pragma once

#include "query/remote/link.h"
#include "query/remote/types.h"

enum server_shelf { SERVER_TABLES, SERVER_TRASH };

/* In the arena of the link that described it. */
struct server_table {
    bool is_found;
    uint64_t oid;
    char kind; /* pg_class.relkind */
    const char *namespace, *relation;
    const char *sql_name; /* both of those, quoted */
    bool is_copy;         /* in the trash, and only the rows of a table that stayed */
    bool has_dependents;  /* a view or a foreign key names it */
    /* It was inferred and has nothing but rows, so that a new table can take its place. */
    bool is_plain;
    struct table_contents contents; /* the schema, `declared`, options and notes */
    struct server_type *types;
    bool *is_generated;
};

/* The comment of a table with `is_copy`. */
#define COPY_MARK "colfs: copied rows"

/* A condition on pg_namespace n: it is one of this user's in the trash. */
#define IS_TRASH_SQL                                                                               \
    "n.nspname ~ '^colfs_trash_[0-9]+_[0-9]+$' and pg_has_role(n.nspowner, 'usage')"

int server_table_list(struct link *link, enum server_shelf shelf, struct arena *arena,
                      const char ***names, size_t *count, struct error *err) MUST_CHECK;
/* By exact name. It is no failure if there is none. */
int server_table_describe(struct link *link, enum server_shelf shelf, const char *name,
                          struct server_table *out, struct error *err) MUST_CHECK;
/* First waits for other colfs writers of that name, and keeps them off until the transaction ends.
 */
int server_table_lock(struct link *link, const char *name, struct server_table *out,
                      struct error *err) MUST_CHECK;

/* Whether it is neither a view nor a foreign table. */
static inline bool server_table_is_stored(const struct server_table *table)
{
    return table->kind == 'r' || table->kind == 'p';
}

/* "namespace"."relation", in the link's arena. */
int server_table_name(struct link *link, const char *namespace, const char *relation,
                      const char **out, struct error *err) MUST_CHECK;

/* Makes an empty table for these rows, laid out as suits the server. */
int server_table_create(struct link *link, const char *sql_name, struct table *rows,
                        struct error *err) MUST_CHECK;

/* Adds and widens columns, without changing a value, until the table can take such rows. */
int server_table_widen(struct link *link, const struct server_table *table,
                       const struct schema *schema, struct error *err) MUST_CHECK;

int server_column_is_all_null(struct link *link, const struct server_table *table, size_t column,
                              bool *out, struct error *err) MUST_CHECK;
