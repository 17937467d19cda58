/* query.h: one statement's life in the embedded engine, from its text to its last row. */
#pragma once

#include "query/exec/collector.h"
#include "query/session/embedded.h"

struct prepared {
    struct query query;
    struct embedded *engine;
    struct settings settings;
    struct budget budget;
    struct arena arena; /* has the text, the statement and its plan */
    struct text sql;
    unsigned first_line;
    size_t offset;              /* of the statement in `sql` */
    struct statement statement; /* a reference is held on each table that it names */
    uint64_t snapshot_version;
    struct plan *plan;
    struct execution execution;
    struct collector collector;
    uint64_t row_count;
    uint64_t *changed_rows; /* the request's */
    int64_t elapsed_ns;
};

/* A statement to prepare. */
struct request {
    struct embedded *engine;
    const struct settings *settings;
    struct text sql;
    unsigned first_line;
    const struct snapshot *snapshot; /* NULL for the latest */
    struct table *excluded;          /* see struct bind_options */
    size_t parameter_count;
    struct parameter *parameters;
    bool only_binds;
    uint64_t *changed_rows; /* if set, is added to */
};

/* Binds one statement, and plans it if it has rows to compute. Errors say where in `sql`. */
int prepared_create(const struct request *request, struct prepared **out, struct error *err)
    MUST_CHECK;

/* Says where in the SQL an error stands, if it has a position, and returns `rc`. */
int prepared_locate(const struct prepared *prepared, int rc, struct error *err);

/* The query functions of engine.h. */
int query_open_file(struct engine *engine, struct text sql, struct query **out, struct error *err)
    MUST_CHECK;
void query_destroy(struct query *query);
int query_fetch(struct query *query, size_t size_bytes, struct job *job, struct rows **out,
                bool *done, struct error *err) MUST_CHECK;
bool query_is_current(struct query *query);
int query_explain(struct query *query, struct buffer *out, struct error *err) MUST_CHECK;
int query_profile(struct query *query, struct buffer *out, struct error *err) MUST_CHECK;
