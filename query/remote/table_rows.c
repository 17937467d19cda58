#include "query/remote/table_rows.h"

#include <stdlib.h>
#include <unistd.h>
#include <utf8proc.h>

#include "query/remote/query.h"

enum { CLAIM_PAUSE_MICROS = 2000 };

struct table_rows {
    struct rows rows;
    struct remote *remote;
    struct arena arena;
    enum server_shelf shelf;
    const char *name, *sql;
    struct table_view view;
    struct stamp stamp;

    pthread_mutex_t fetching;
    struct rows *fetched;
};

static struct table_rows *table_rows_of(struct rows *rows)
{
    return CONTAINER_OF(rows, struct table_rows, rows);
}

static bool have_same_types(const struct schema *a, const struct schema *b)
{
    bool same = a->column_count == b->column_count;

    for (size_t i = 0; same && i < a->column_count; i++)
        same = strcmp(a->columns[i].name, b->columns[i].name) == 0 &&
               type_equal(a->columns[i].type, b->columns[i].type);
    return same;
}

static int plan(const struct table_rows *self, struct job *job, struct query **out,
                struct error *err)
{
    TRY(remote_query_plan(self->remote, (struct text){ self->sql, strlen(self->sql) }, 0, job, out,
                          err));
    remote_query_of(*out)->keeps_schema = true;
    return 0;
}

int table_rows_query(struct rows *rows, struct query **out, struct error *err)
{
    return plan(table_rows_of(rows), NULL, out, err);
}

static int fetch_claimed(struct table_rows *self, struct job *job, struct error *err)
{
    struct query *query;
    struct rows *rows;

    TRY(plan(self, job, &query, err));
    int rc =
        have_same_types(&query->schema, &self->rows.schema)
            ? remote_query_receive(remote_query_of(query), FETCH_ALL, job, &rows, err)
            : error_set(err, -EAGAIN, "the columns of table \"%s\" have just changed", self->name);
    if (!rc) {
        self->stamp.expires_ns = remote_query_of(query)->stamp.expires_ns;
        self->fetched = rows;
        self->rows.row_count = rows->row_count;
        self->rows.batch_count = rows->batch_count;
        self->rows.csv_bytes = rows->csv_bytes;
    }
    remote_query_close(query);
    return rc;
}

static int table_fetch(struct rows *rows, struct job *job, struct error *err)
{
    struct table_rows *self = table_rows_of(rows);

    while (pthread_mutex_trylock(&self->fetching)) {
        TRY(job_check(job, err));
        usleep(CLAIM_PAUSE_MICROS);
    }
    int rc = self->fetched ? 0 : fetch_claimed(self, job, err);
    pthread_mutex_unlock(&self->fetching);
    return rc;
}

static int table_read(struct rows *rows, size_t first, size_t count, const struct runtime *runtime,
                      rows_visitor *visit, void *context, struct error *err)
{
    struct rows *fetched = table_rows_of(rows)->fetched;

    assert(fetched);
    return fetched->ops->read(fetched, first, count, runtime, visit, context, err);
}

static int table_csv_sizes(struct rows *rows, uint64_t *sizes, struct error *err)
{
    struct rows *fetched = table_rows_of(rows)->fetched;

    assert(fetched);
    return fetched->ops->csv_sizes(fetched, sizes, err);
}

static void table_destroy(struct rows *rows)
{
    struct table_rows *self = table_rows_of(rows);

    rows_unref(self->fetched);
    arena_fini(&self->arena);
    memory_free(self);
}

static const struct rows_ops table_ops = {
    .read = table_read, .csv_sizes = table_csv_sizes, .destroy = table_destroy, .fetch = table_fetch
};

static int copy_description(struct table_rows *self, const struct server_table *table,
                            const char *name, struct error *err)
{
    const struct table_contents *contents = &table->contents;
    const char **notes = ARENA_NEW(&self->arena, const char *, contents->note_count);

    self->name = arena_strdup(&self->arena, name);
    self->sql = arena_printf(&self->arena, "select * from %s", table->sql_name);
    bool complete = notes && self->name && self->sql;
    for (size_t i = 0; complete && i < contents->note_count; i++)
        complete = (notes[i] = arena_strdup(&self->arena, contents->notes[i])) != NULL;
    if (!complete)
        return error_memory(err);

    self->view = (struct table_view){ &self->rows, table->oid, .origin = table->oid,
                                      .note_count = contents->note_count, .notes = notes };
    /* The server does not say when a table changed, so it may have been just now. */
    clock_gettime(CLOCK_REALTIME, &self->view.modified);
    if (self->shelf == SERVER_TRASH) {
        int64_t micros = strtoll(table->namespace + strlen("colfs_trash_"), NULL, 10);
        self->view.modified =
            (struct timespec){ micros / MICROS_PER_SECOND, micros % MICROS_PER_SECOND * 1000 };
    }
    return schema_copy(&contents->schema, &self->arena, &self->rows.schema, err);
}

/* Drops those that are no longer current, and gives the one that is asked for. */
static struct table_rows *find_kept(struct remote *remote, enum server_shelf shelf,
                                    const char *name, const struct stamp *now)
{
    struct table_rows *found = NULL;

    pthread_mutex_lock(&remote->lock);
    for (size_t i = 0; i < REMOTE_KEPT_TABLES; i++) {
        struct table_rows *kept = remote->tables[i];
        if (kept && (!now || !stamp_holds(&kept->stamp, now))) {
            remote->tables[i] = NULL;
            rows_unref(&kept->rows);
        } else if (kept && !found && kept->shelf == shelf && strcmp(kept->name, name) == 0) {
            found = table_rows_of(rows_ref(&kept->rows));
        }
    }
    pthread_mutex_unlock(&remote->lock);
    return found;
}

static void keep(struct remote *remote, struct table_rows *self)
{
    struct table_rows *moving = table_rows_of(rows_ref(&self->rows));

    pthread_mutex_lock(&remote->lock);
    self->view.version = ++remote->last_version;
    for (size_t i = 0; moving && i < REMOTE_KEPT_TABLES; i++) {
        struct table_rows *next = remote->tables[i];
        remote->tables[i] = moving;
        moving = next;
    }
    pthread_mutex_unlock(&remote->lock);
    if (moving)
        rows_unref(&moving->rows);
}

static bool is_utf8(const char *name)
{
    return utf8proc_decompose((const utf8proc_uint8_t *)name, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}

int table_rows_open(struct link *link, enum server_shelf shelf, const char *name,
                    struct table_view *out, struct error *err)
{
    struct remote *remote = link->remote;
    struct server_table table = { 0 };
    struct stamp now;

    TRY(stamp_take(link, "", &now, err));
    struct table_rows *self = find_kept(remote, shelf, name, &now);
    if (self) {
        *out = self->view;
        return 0;
    }
    if (is_utf8(name))
        TRY(server_table_describe(link, shelf, name, &table, err));
    if (!table.is_found)
        return error_set(err, -ENOENT, "table \"%s\" does not exist", name);
    if (!(self = memory_alloc(&remote->local->budget, sizeof *self)))
        return error_memory(err);

    *self = (struct table_rows){ { &table_ops, 1 },
                                 remote,
                                 .shelf = shelf,
                                 .stamp = now,
                                 .fetching = PTHREAD_MUTEX_INITIALIZER };
    arena_init(&self->arena, &remote->local->budget);
    int rc = copy_description(self, &table, name, err);
    if (rc) {
        table_destroy(&self->rows);
        return rc;
    }
    keep(remote, self);
    *out = self->view;
    return 0;
}

void table_rows_forget(struct remote *remote)
{
    find_kept(remote, SERVER_TABLES, "", NULL);
}
