/* portal.h: one statement on its way from its text to its last message. */
#pragma once

#include "fs/serve/backend.h"
#include "fs/serve/row_sender.h"

struct portal {
    struct arena arena; /* has all that the rest points to */
    const char *name;
    struct sql_call request;
    struct verb verb;
    struct formats formats;
    bool has_run;
    uint64_t changed_rows;
    struct row_sender rows; /* has the query, if it gave one */
};

/* Copies `sql`. The portal must be finished even if this fails. */
int portal_init(struct portal *portal, struct backend *backend, struct text sql) MUST_CHECK;
void portal_fini(struct portal *portal);

/* Infers the types of the parameters that have none, and gives the columns, in the portal's arena.
 * `out->columns` is NULL if there is no result. */
int portal_describe(struct portal *portal, struct backend *backend, struct schema *out) MUST_CHECK;

/* Does what the statement says, but only plans a query. For `is_last`, see backend.h. */
int portal_run(struct portal *portal, struct backend *backend, bool is_last) MUST_CHECK;
/* Sends up to `limit` rows, and the message that ends them. */
int portal_answer(struct portal *portal, struct backend *backend, uint64_t limit) MUST_CHECK;

/* Turns the position of the backend's error in `sql`, after `offset`, from bytes to characters. */
int locate_error(struct backend *backend, struct text sql, size_t offset, int rc);

/* RowDescription, or NoData without columns. */
void send_columns(struct channel *channel, const struct schema *schema, struct formats formats);

/* In copy.c. */
int copy_out(struct portal *portal, struct backend *backend) MUST_CHECK;
