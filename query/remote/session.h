/* session.h: the session functions of engine.h. A session has a connection of its own. */
#pragma once

#include "query/engine.h"

int remote_session_open(struct engine *engine, enum session_scope scope, struct session **out,
                        struct error *err) MUST_CHECK;
void remote_session_close(struct session *session);
int remote_session_execute(struct session *session, struct text sql, unsigned first_line,
                           struct job *job, struct query **query, struct error *err) MUST_CHECK;
int remote_session_run(struct session *session, const struct sql_call *call, struct job *job,
                       struct sql_outcome *out, struct error *err) MUST_CHECK;
int remote_session_describe(struct session *session, const struct sql_call *call,
                            struct arena *arena, struct schema *out, struct error *err) MUST_CHECK;
