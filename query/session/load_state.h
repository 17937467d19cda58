/* load_state.h: the inside of a load, and what a format gives to it.
 *
 * load.c takes the bytes and commits the table. Between the two, a loader makes segments.
 */
#pragma once

#include <pthread.h>

#include "query/session/load.h"

/* Memory that one thread works in, kept for the next so that its pages stay mapped. */
struct workspace {
    struct workspace *next;
    struct arena arena, scratch;
};

struct loader {
    size_t size_bytes; /* of its state, which starts with a struct load and is otherwise zeroed */
    /* After any outcome, fini() is due. */
    int (*init)(struct load *load, struct error *err);
    /* Takes the next bytes of the file, already decompressed. */
    int (*write)(struct load *load, const char *data, size_t size, struct error *err);
    /* Makes durable segments of all that has come, as if the file ended here, and fills in the
     * schema, notes and segments of `out`. They are borrowed until the next call, or in `arena`.
     * If the load has a target, the schema is the target's, perhaps widened. Sets `*unfinished` if
     * it fails only because the file stops here; unless `is_last`, more bytes may then follow. */
    int (*seal)(struct load *load, bool is_last, struct arena *arena, struct table_contents *out,
                bool *unfinished, struct error *err);
    void (*fini)(struct load *load);
};

extern const struct loader text_loader;
extern const struct loader parquet_loader;

struct load {
    const struct loader *loader;
    struct store *store;
    struct vfs *vfs; /* for temporary files */
    struct runtime runtime;
    struct job *job;
    struct arena arena;
    const char *name;
    struct input_kind kind;
    enum load_mode mode;
    /* The table whose columns the rows must fit: one that is declared or is appended to. */
    struct table *target;

    unsigned width;     /* threads that may work on it at once */
    size_t piece_bytes; /* of the file, that each of them may hold */

    uint64_t stage;
    bool is_staged;       /* the store may hold `stage` */
    bool is_checked;      /* nothing has come since the last checkpoint */
    struct error checked; /* its outcome */
    struct error failure; /* that ended the load */

    pthread_mutex_t lock;
    struct workspace *idle_workspaces; /* guarded */
};

/* load_work.c */

int workspace_take(struct load *load, struct workspace **out, struct error *err) MUST_CHECK;
void workspace_return(struct load *load, struct workspace *workspace);
void workspaces_free(struct load *load);

typedef int load_step(struct load *load, void *context, size_t index, struct workspace *workspace,
                      struct error *err);

/* Calls `step` for each index below `count`, on up to `width` threads, with a reset workspace. */
int load_for_each(struct load *load, size_t count, unsigned width, load_step *step, void *context,
                  struct error *err) MUST_CHECK;
