/* table_rows.h: a server's table as rows, which are fetched when someone is to read them.
 *
 * The engine keeps the last few that were opened, for as long as their stamps hold.
 */
#pragma once

#include "query/remote/table.h"

/* As table_open() of engine.h. */
int table_rows_open(struct link *link, enum server_shelf shelf, const char *name,
                    struct table_view *out, struct error *err) MUST_CHECK;

/* As table_query() of engine.h. */
int table_rows_query(struct rows *rows, struct query **out, struct error *err) MUST_CHECK;

void table_rows_forget(struct remote *remote);
