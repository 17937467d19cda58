/* catalogue.h: the table and trash functions of engine.h, over the server's catalogue. */
#pragma once

#include "query/remote/remote.h"

int remote_table_list(struct engine *engine, struct arena *arena, const char ***names,
                      size_t *count, struct error *err) MUST_CHECK;
int remote_table_open(struct engine *engine, const char *name, struct table_view *out,
                      struct error *err) MUST_CHECK;
int remote_table_drop(struct engine *engine, const char *name, struct job *job, struct error *err)
    MUST_CHECK;
int remote_table_rename(struct engine *engine, const char *name, const char *to, struct job *job,
                        struct error *err) MUST_CHECK;

int remote_trash_list(struct engine *engine, struct arena *arena, const char ***names,
                      size_t *count, struct error *err) MUST_CHECK;
int remote_trash_open(struct engine *engine, const char *name, struct table_view *out,
                      struct error *err) MUST_CHECK;
int remote_trash_restore(struct engine *engine, const char *name, const char *to, struct job *job,
                         struct error *err) MUST_CHECK;
int remote_trash_purge(struct engine *engine, const char *name, struct error *err) MUST_CHECK;
