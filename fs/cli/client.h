/* client.h: a connection to a database, through its mount if it has one, else in this process. */
#pragma once

#include "fs/cli/database.h"
#include "fs/cli/options.h"
#include "fs/tree/connection.h"
#include "fs/tree/query_disk.h"

struct client {
    const struct client_ops *ops;
    const char *format;

    int ctl_fd; /* when mounted */
    struct buffer output;

    struct database database; /* otherwise */
    struct query_disk queries;
    struct connection connection;
};

struct client_ops {
    /* As connection_write(), or as connection_finish() if `sql` is NULL. */
    int (*send)(struct client *client, struct text *sql, struct error *err);
    /* The next bytes of the result, borrowed until the next call; none at its end or without one.
     */
    int (*receive)(struct client *client, struct text *out, struct error *err);
    /* Of all the results that have been received to their end. */
    int (*count_rows)(struct client *client, uint64_t *out, struct error *err);
    void (*close)(struct client *client);
};

/* `format` is the extension of a known format, and is borrowed. */
int client_open(struct client *client, const struct options *options, const char *format,
                struct budget *budget, struct error *err) MUST_CHECK;
