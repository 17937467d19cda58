/* load.h: the load functions of engine.h, for a table on the server.
 *
 * The embedded engine's loader reads the file into a scratch store, which starts with an empty twin
 * of the server's table. So both engines read, infer and refuse alike. What it commits there is
 * then sent on in one transaction.
 */
#pragma once

#include "query/engine.h"

int remote_load_open(struct engine *engine, const struct load_request *request, struct job *job,
                     struct load **out, struct error *err) MUST_CHECK;
int remote_load_write(struct load *load, const void *data, size_t size, struct error *err)
    MUST_CHECK;
int remote_load_checkpoint(struct load *load, bool *unfinished, struct error *err) MUST_CHECK;
int remote_load_commit(struct load *load, struct table_view *out, struct error *err) MUST_CHECK;
struct load_report remote_load_report(struct load *load);
void remote_load_close(struct load *load);
