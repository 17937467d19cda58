/* statement.h: SQL text to a statement whose names and types are resolved. */
#pragma once

#include "query/plan/plan.h"
#include "query/sql/views.h"
#include "store/table/store.h"

enum statement_kind {
    STATEMENT_EMPTY, /* only spaces and comments */
    STATEMENT_SELECT,
    STATEMENT_SET,
    STATEMENT_CREATE_TABLE,
    STATEMENT_INSERT,
    STATEMENT_DROP_TABLE,
    STATEMENT_SET_VIEWS, /* CREATE VIEW and DROP VIEW */
};

struct statement {
    enum statement_kind kind;
    bool is_volatile; /* it reads the clock or random numbers */
    size_t table_count;
    struct table **tables; /* those it reads, borrowed from the snapshot */
    size_t view_count;
    struct view *views; /* those it reads: the names as it has written them, and no text */
    union {
        struct {
            struct plan *plan;
            struct schema schema; /* names the plan's columns, in order */
        } select;
        struct {
            const char *key;
            const char *value; /* NULL for RESET and DEFAULT */
        } set;
        struct {
            const char *name;
            struct schema schema; /* with ids from 1 */
            bool if_not_exists;
            struct plan *plan; /* gives its first rows, or is NULL */
        } create_table;
        struct {
            struct table *table;
            struct plan *plan; /* gives every column of the table, in its order and types */
        } insert;
        struct {
            size_t count;
            const char **names; /* exact; IF EXISTS has left out the missing ones */
        } drop_table;
        struct {
            size_t count;
            const char **names; /* likewise */
            const char *sql;    /* NULL to remove them */
        } set_views;
    };
};

struct bind_options {
    const struct snapshot *snapshot;
    bool query_file; /* refuse what changes data, pointing to ctl, before looking at its names */
    enum isa isa;
    struct views *views;
};

/* Parses and binds the one statement in `sql`, into `arena`. Bad or unsupported SQL is EINVAL,
 * with err->position. */
int sql_bind(struct text sql, const struct bind_options *options, struct arena *arena,
             struct statement *out, struct error *err) MUST_CHECK;

/* Turns err->position in `sql`, which starts on `first_line`, into words in the message. */
void sql_locate_error(struct text sql, unsigned first_line, struct error *err);
