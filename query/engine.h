/* engine.h: all that fs knows of a database.
 *
 * E1. Any thread may call an engine. A session, a query or a load is used by one at a time, but
 *     query_is_current() is safe beside any other call.
 * E2. Work runs on the calling thread, helped by the pool, until it ends or its job is cancelled.
 * E3. Rows, queries and loads do not depend on the session that made them. All are released before
 *     the engine is closed.
 * E4. An error about SQL already says at which line and column, unless the first line is given as
 *     0; then it keeps its position.
 */
#pragma once

#include <string.h>
#include <time.h>

#include "query/parameter.h"
#include "store/base/buffer.h"
#include "store/base/settings.h"
#include "store/base/vfs.h"
#include "store/format/input.h"
#include "store/vector/rows.h"

static inline struct text string_text(const char *string)
{
    return (struct text){ string, strlen(string) };
}

/* Whoever has the query files. CREATE VIEW and DROP VIEW ask it to write NAME.sql, or without `sql`
 * to remove that, durably; it then calls view_set(), as for any other change to the file. */
struct view_keeper {
    int (*keep)(void *context, const char *name, const struct text *sql, struct error *err);
    void *context;
};

struct engine {
    const struct engine_ops *ops;
    bool is_remote;            /* even the calls that are said to be cheap may wait for a server */
    struct view_keeper keeper; /* set before any session opens; without one, views are not kept */
};

/* The state of one connection. */
struct session;
/* The bytes of a file on their way into a table. */
struct load;

/* An append makes the table if there is none. */
enum load_mode {
    LOAD_REPLACE,
    LOAD_APPEND, /* all or nothing */
    LOAD_STREAM  /* an append whose rows may be committed as they come */
};

struct load_request {
    const char *table;
    struct input_kind kind;
    enum load_mode mode;
    /* Overrides of guesses, as `key=value` with the keys of store/format/read_options.h. */
    size_t option_count;
    const char *const *options;
};

struct load_report {
    uint64_t row_count; /* committed so far */
    size_t note_count;
    const char *const *notes; /* that no earlier report gave */
};

/* A planned SELECT over one snapshot. It runs once. */
struct query {
    struct schema schema;
    bool is_volatile; /* it reads the clock or random numbers */
};

/* One statement, with the values of its $n. */
struct sql_call {
    struct text sql;
    unsigned first_line;
    size_t parameter_count;
    struct parameter *parameters;
};

struct sql_outcome {
    struct query *query; /* as for session_execute() */
    uint64_t row_count;  /* inserted, updated or deleted */
};

/* An index, or a key that is only checked. */
struct index_view {
    const char *name;
    bool is_primary, is_unique;
    size_t column_count;
    const uint32_t *column_ids;
    uint64_t size_bytes;
};

/* One version of a table. Everything in it lasts while `rows` is held. */
struct table_view {
    struct rows *rows;
    uint64_t id, version;
    /* Versions with the same origin differ only in rows at the end, so the text of the earlier is
     * the start of the later's in every line-based format. Their batches may be cut differently.
     * A remote engine cannot know that, and gives the id. */
    uint64_t origin;
    struct timespec modified;
    size_t note_count;
    const char *const *notes;
    size_t index_count;
    struct index_view (*index)(const struct table_view *view, size_t number);
};

/* How a column is stored. */
struct column_storage {
    uint64_t size_bytes;  /* on disk, with any deleted rows */
    uint64_t distinct;    /* an estimate */
    const char *encoding; /* that of its largest row group; a constant */
};

struct engine_status {
    struct settings settings;
    struct runtime runtime; /* for work outside the engine; its budget and pool never change */
    size_t cache_bytes;
    uint64_t generation; /* rises whenever a table, a view or a setting changes */
};

/* Is told of each damaged table, or with NULL of damage that cost no data. */
typedef int engine_damage_visitor(void *context, const char *table, const struct error *damage,
                                  struct error *err);

/* How far a SET reaches. A reader's is its own too, and any change that it asks for is EACCES. */
enum session_scope { SCOPE_SESSION, SCOPE_ENGINE, SCOPE_READER };

/* A size for query_fetch() that takes the whole result. */
#define FETCH_ALL SIZE_MAX

struct engine_ops {
    void (*close)(struct engine *engine);
    void (*status)(struct engine *engine, struct engine_status *out);

    /* The names, in byte order, in `arena`. */
    int (*table_list)(struct engine *engine, struct arena *arena, const char ***names,
                      size_t *count, struct error *err);
    /* By exact name, else ENOENT; cheap. The caller releases out->rows, and fetches them before
     * reading if they have that function. */
    int (*table_open)(struct engine *engine, const char *name, struct table_view *out,
                      struct error *err);
    /* For such rows, instead of fetching them: a query that gives the table as it is by then. */
    int (*table_query)(struct rows *rows, struct query **out, struct error *err);
    /* Describes each column of a view that table_open() gave. It may be NULL. */
    int (*table_storage)(struct engine *engine, const struct table_view *view,
                         struct column_storage *out, struct error *err);
    /* These two and trash_restore() take exact names, and move to the trash whatever is dropped or
     * is called `to`. A missing table is ENOENT. */
    int (*table_drop)(struct engine *engine, const char *name, struct job *job, struct error *err);
    int (*table_rename)(struct engine *engine, const char *name, const char *to, struct job *job,
                        struct error *err);

    /* As for tables. A name is NAME@TIME, and `modified` is when it was thrown away. */
    int (*trash_list)(struct engine *engine, struct arena *arena, const char ***names,
                      size_t *count, struct error *err);
    int (*trash_open)(struct engine *engine, const char *name, struct table_view *out,
                      struct error *err);
    int (*trash_restore)(struct engine *engine, const char *name, const char *to, struct job *job,
                         struct error *err);
    int (*trash_purge)(struct engine *engine, const char *name, struct error *err);

    /* Copies one moment's tables and trash to `to`, which has no files. It writes one file at a
     * time and reads none back, so the caller checks the copy. */
    int (*backup)(struct engine *engine, struct vfs *to, struct job *job, struct error *err);
    /* Verifies every checksum. Damage is not a failure of the call. An engine that is not read-only
     * has mended what it could on opening. */
    int (*check)(struct engine *engine, struct job *job, engine_damage_visitor *visit,
                 void *context, struct error *err);

    /* Gives the text of the query file NAME.sql, for use in FROM; NULL if it has none. */
    int (*view_set)(struct engine *engine, const char *name, const struct text *sql,
                    struct error *err);

    int (*session_open)(struct engine *engine, enum session_scope scope, struct session **out,
                        struct error *err);
    /* Rolls back a transaction that is still open. */
    void (*session_close)(struct session *session);
    /* Runs one statement, atomically. A SELECT is only planned, and is handed over in `*query`;
     * otherwise that is NULL. `first_line` is the line on which `sql` starts, for messages. */
    int (*session_execute)(struct session *session, struct text sql, unsigned first_line,
                           struct job *job, struct query **query, struct error *err);
    /* The same, with parameters. */
    int (*session_run)(struct session *session, const struct sql_call *call, struct job *job,
                       struct sql_outcome *out, struct error *err);
    /* Runs nothing, and takes no values. Fills in the types of parameters that their context
     * settles, and gives the result's columns, in `arena`; `out->columns` is NULL without one. */
    int (*session_describe)(struct session *session, const struct sql_call *call,
                            struct arena *arena, struct schema *out, struct error *err);

    /* Plans the text of a query file: SET statements for this query alone, then one SELECT. */
    int (*query_open)(struct engine *engine, struct text sql, struct query **out,
                      struct error *err);
    void (*query_close)(struct query *query);
    /* Runs until about `size_bytes` of the result are ready, and hands over those rows, which may
     * be none. Sets `*done` with the last part. After a failure the query can only be closed. */
    int (*query_fetch)(struct query *query, size_t size_bytes, struct job *job, struct rows **out,
                       bool *done, struct error *err);
    /* Whether every table and view that it reads is still as it was. Cheap. */
    bool (*query_is_current)(struct query *query);
    /* Append the text of `plan`, and of `profile.yaml` once the query is done. */
    int (*query_explain)(struct query *query, struct buffer *out, struct error *err);
    int (*query_profile)(struct query *query, struct buffer *out, struct error *err);

    /* Copies the request. `job` outlives the load. */
    int (*load_open)(struct engine *engine, const struct load_request *request, struct job *job,
                     struct load **out, struct error *err);
    /* Takes the next bytes, cut anywhere, and withdraws any checkpoint. It may report an earlier
     * write's bad row. After a failure every later call fails in the same way. */
    int (*load_write)(struct load *load, const void *data, size_t size, struct error *err);
    /* Checks and syncs what has come, as if the file ended here, so that recovery would publish
     * it; free if nothing came since the last time. If the bytes are bad only because they stop
     * here, as in the middle of a row, it fails and sets `*unfinished`, and the load may go on.
     * A stream instead commits its whole rows, and only checks the rest. Not for LOAD_APPEND. */
    int (*load_checkpoint)(struct load *load, bool *unfinished, struct error *err);
    /* Ends the file and publishes its rows. If `out` is not NULL, the caller releases out->rows. */
    int (*load_commit)(struct load *load, struct table_view *out, struct error *err);
    /* The notes are borrowed until the next call on the load. */
    struct load_report (*load_report)(struct load *load);
    /* Without a commit, withdraws any checkpoint and leaves the old table. */
    void (*load_close)(struct load *load);
};

/* The embedded engine, over the store in `vfs`, which it borrows. The caller keeps other processes
 * out. No thread is started until there is work for one. */
int engine_open_embedded(struct vfs *vfs, const struct settings *settings, bool read_only,
                         struct engine **out, struct error *err) MUST_CHECK;

/* The engine of the PostgreSQL server at `address`, a URI. `vfs` is borrowed for temporary files.
 */
int engine_open_remote(const char *address, struct vfs *vfs, const struct settings *settings,
                       bool read_only, struct engine **out, struct error *err) MUST_CHECK;
