/* session.h: the embedded engine's connections. These are the session functions of engine.h. */
#pragma once

#include "query/engine.h"

int session_create(struct engine *engine, enum session_scope scope, struct session **out,
                   struct error *err) MUST_CHECK;
void session_destroy(struct session *session);
int session_execute(struct session *session, struct text sql, unsigned first_line, struct job *job,
                    struct query **query, struct error *err) MUST_CHECK;
int session_run(struct session *session, const struct sql_call *call, struct job *job,
                struct sql_outcome *out, struct error *err) MUST_CHECK;
int session_describe(struct session *session, const struct sql_call *call, struct arena *arena,
                     struct schema *out, struct error *err) MUST_CHECK;
