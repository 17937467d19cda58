/* catalogue.h: the table and trash functions of engine.h, which describes them. */
#pragma once

#include "query/engine.h"

int catalogue_list(struct engine *engine, struct arena *arena, const char ***names, size_t *count,
                   struct error *err) MUST_CHECK;
int catalogue_open(struct engine *engine, const char *name, struct table_view *out,
                   struct error *err) MUST_CHECK;
int catalogue_storage(struct engine *engine, const struct table_view *view,
                      struct column_storage *out, struct error *err) MUST_CHECK;
int catalogue_drop(struct engine *engine, const char *name, struct job *job, struct error *err)
    MUST_CHECK;
int catalogue_rename(struct engine *engine, const char *name, const char *to, struct job *job,
                     struct error *err) MUST_CHECK;

int catalogue_list_trash(struct engine *engine, struct arena *arena, const char ***names,
                         size_t *count, struct error *err) MUST_CHECK;
int catalogue_open_trash(struct engine *engine, const char *name, struct table_view *out,
                         struct error *err) MUST_CHECK;
int catalogue_restore(struct engine *engine, const char *name, const char *to, struct job *job,
                      struct error *err) MUST_CHECK;
int catalogue_purge(struct engine *engine, const char *name, struct error *err) MUST_CHECK;
