/* statement.h: SQL text to a statement whose names and types are resolved. */
#pragma once

#include "query/parameter.h"
#include "query/plan/plan.h"
#include "query/sql/views.h"
#include "store/base/settings.h"
#include "store/table/store.h"

enum statement_kind {
    STATEMENT_EMPTY, /* only spaces and comments, or one that IF [NOT] EXISTS has made void */
    STATEMENT_SELECT,
    STATEMENT_SET,
    STATEMENT_CREATE_TABLE,
    STATEMENT_INSERT,
    STATEMENT_UPDATE,
    STATEMENT_DELETE,
    STATEMENT_ALTER_TABLE,
    STATEMENT_CREATE_INDEX, /* an alteration too */
    STATEMENT_DROP_INDEX,
    STATEMENT_RENAME_TABLE, /* from the first of `changed` to the second */
    STATEMENT_DROP_TABLE,   /* these three act on each of `changed` */
    STATEMENT_TRUNCATE,
    STATEMENT_VACUUM,
    STATEMENT_BEGIN,
    STATEMENT_COMMIT,
    STATEMENT_ROLLBACK,
    STATEMENT_SET_VIEWS, /* CREATE VIEW and DROP VIEW */
};

struct statement {
    enum statement_kind kind;
    bool is_volatile;     /* it reads the clock or random numbers */
    bool reads_catalogue; /* information_schema */
    size_t table_count;
    struct table **tables; /* those it reads or changes, borrowed from the snapshot */
    size_t view_count;
    struct view *views; /* those it reads: the names as it has written them, and no text */
    size_t changed_count;
    const char **changed; /* the exact names of those it changes, each once */

    /* The rows of a SELECT, or all the columns of those that go into a table, in its order and
     * types; NULL if there are none. In UPDATE and DELETE a row id comes first. */
    struct plan *plan;
    struct schema schema; /* names the plan's columns, in order */
    union {
        struct {
            const char *key;
            const char *value; /* NULL for RESET and DEFAULT */
        } set;
        struct {
            struct table_contents contents; /* with a plan, the segments are to be replaced */
        } create_table, alter;
        struct {
            struct table_contents *tables; /* what each of `changed` becomes */
        } drop_index;
        struct {
            struct table *table;
            const bool *arbiters; /* with ON CONFLICT, whether each of its indexes is meant */
            bool updates;         /* DO UPDATE */
        } insert;
        struct {
            struct table *table;
        } modify;
        struct {
            size_t count;
            const char **names; /* exact; IF EXISTS has left out the missing ones */
            const char *sql;    /* NULL to remove them */
        } set_views;
    };
};

struct bind_options {
    const struct snapshot *snapshot;
    bool query_file; /* refuse what changes data, pointing to ctl, before looking at its names */
    enum isa isa;
    struct views *views;
    /* If set, an INSERT is bound as the UPDATE that its ON CONFLICT makes for these rows. */
    struct table *excluded;
    const struct settings *settings; /* for SHOW; may be NULL */
    size_t parameter_count;
    struct parameter *parameters; /* those with no type and no value are given a type */
};

/* Parses and binds the one statement in `sql`, into `arena`. Bad or unsupported SQL is EINVAL,
 * with err->position. */
int sql_bind(struct text sql, const struct bind_options *options, struct arena *arena,
             struct statement *out, struct error *err) MUST_CHECK;

/* Turns err->position in `sql`, which starts on `first_line`, into words in the message. */
void sql_locate_error(struct text sql, unsigned first_line, struct error *err);
