/* client.h: a connection to a database, through its mount if it has one, else in this process. */
#pragma once

#include "fs/cli/database.h"
#include "fs/cli/options.h"
#include "fs/cli/progress.h"
#include "fs/tree/connection.h"
#include "fs/tree/query_disk.h"

struct client {
    const struct client_ops *ops;
    const char *format, *directory;
    struct progress_watch watch;

    int ctl_fd; /* when mounted */
    struct buffer output;

    struct database database; /* otherwise */
    struct query_disk queries;
    struct connection connection; /* cancelling its job also stops a mounted client */
};

typedef void name_visitor(void *context, const char *name);

struct client_ops {
    /* As connection_write(), or as connection_finish() if `sql` is NULL. */
    int (*send)(struct client *client, struct text *sql, struct error *err);
    /* The next bytes of the result, borrowed until the next call; none at its end or without one.
     */
    int (*receive)(struct client *client, struct text *out, struct error *err);
    /* Of all the results that have been received to their end. */
    int (*count_rows)(struct client *client, uint64_t *out, struct error *err);
    progress_reader *progress; /* takes the client, and is called on another thread */
    void (*close)(struct client *client);
    /* Of the tables and their columns, as far as they can be had. */
    void (*list_names)(struct client *client, name_visitor *visit, void *context);

    /* As connection_load() and connection_feed(). */
    int (*load)(struct client *client, const struct load_request *request, struct error *err);
    int (*feed)(struct client *client, struct text bytes, struct error *err);
    /* The report lasts until the next load, or in `arena`. */
    int (*commit)(struct client *client, struct arena *arena, struct load_report *out,
                  struct error *err);
};

/* `format` is the extension of a known format, and is borrowed. */
int client_open(struct client *client, const struct options *options, const char *format,
                struct budget *budget, struct error *err) MUST_CHECK;

void client_close(struct client *client);

/* As its send(), and a terminal is shown the progress. */
int client_send(struct client *client, struct text *sql, struct error *err) MUST_CHECK;

/* After a call on ctl_fd has failed: the daemon's sentence, or else the errno. */
int client_fetch_failure(struct client *client, struct error *err) MUST_CHECK;

/* Copies the result, if there is one, to standard output. */
int client_print_result(struct client *client, struct error *err) MUST_CHECK;

/* Sends the text, and prints the result of each statement that it completes. */
int client_run(struct client *client, struct text sql, struct error *err) MUST_CHECK;
