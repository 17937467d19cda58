/* send.h: rows into a server's table, by COPY. */
#pragma once

#include "query/remote/link.h"
#include "query/remote/types.h"

struct send_target {
    const char *sql_name;
    /* Of the columns that the rows name; NULL if they have just the rows' types. */
    const struct server_type *types;
    bool is_new; /* made in this transaction, so that the rows can be written frozen */
};

/* A value that the server would round is refused. */
int send_rows(struct link *link, struct rows *rows, const struct send_target *target,
              struct error *err) MUST_CHECK;
