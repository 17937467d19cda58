/* load_state.h: the inside of a load, and what a format gives to it.
 *
 * load.c takes the bytes and commits the table. Between the two, a loader makes segments.
 */
#pragma once

#include <pthread.h>

#include "query/session/load.h"
#include "store/format/read_options.h"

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
     * it fails only because the file stops here; unless `is_last`, more bytes may then follow.
     * A schema of no columns means that there is nothing to record this time. */
    int (*seal)(struct load *load, bool is_last, struct arena *arena, struct table_contents *out,
                bool *unfinished, struct error *err);
    void (*fini)(struct load *load);

    /* If set, the loader can stream: a seal that is not the last then takes only whole rows, and
     * this follows it. It forgets those rows if they were committed, and checks the rest. */
    int (*resume)(struct load *load, bool has_committed, struct error *err);
    /* If set, says whether the next seal can read the rows again for the table as it is now. */
    bool (*retry)(struct load *load);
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
    struct input_decoder *decoder; /* NULL for bytes that are taken as they are */

    size_t given_count;
    const char **given;
    struct arena option_arena;
    struct read_options options; /* those given, over those that the target remembers */

    struct arena seal_arena;
    struct batch last_rows; /* when appending, what a seal adds after its segments */
    struct table *result;   /* of the last commit */
    struct load_report report;

    unsigned width;     /* threads that may work on it at once */
    size_t piece_bytes; /* of the file, that each of them may hold */

    bool publishes_checkpoints;
    uint64_t stage;
    bool is_staged;       /* the store may hold `stage` */
    bool is_spent;        /* a stream has committed a file that cannot go on */
    bool is_checked;      /* nothing has come since the last checkpoint */
    struct error checked; /* its outcome */
    struct error failure; /* that ended the load */

    pthread_mutex_t lock;
    struct workspace *idle_workspaces; /* guarded */
};

/* Whether the rows go after those of the target. */
static inline bool load_appends(const struct load *load)
{
    return load->target && load->mode != LOAD_REPLACE;
}

/* load.c */

struct table *load_find_target(const struct load *load, const struct snapshot *snapshot);
/* Takes the target, and with it the options, as they are now. */
int load_retarget(struct load *load, struct error *err) MUST_CHECK;

/* load_commit.c */

/* Records a replace that only recovery would publish. */
int load_stage(struct load *load, struct table_contents *contents, struct error *err) MUST_CHECK;
int load_withdraw(struct load *load, struct error *err) MUST_CHECK;
/* Publishes the stage as it is, and sets the result and the report. */
int load_publish_stage(struct load *load, struct error *err) MUST_CHECK;
/* Replaces or appends, and brings the result and the report up to date. */
int load_publish(struct load *load, struct table_contents *contents, struct error *err) MUST_CHECK;

/* load_options.c */

int load_read_options(struct load *load, struct error *err) MUST_CHECK;
/* Whether a column of the target was declared, or given its type by an option. */
bool load_column_is_fixed(const struct load *load, const struct column *column);
/* Whether one that is not fixed is text only for want of a value. */
int load_column_is_open(const struct load *load, size_t column, bool *out, struct error *err)
    MUST_CHECK;
/* Gives `out`, which has its schema, those of the options that later appends should follow. */
int load_remember(const struct load *load, const struct read_options *found, struct arena *arena,
                  struct table_contents *out, struct error *err) MUST_CHECK;

/* load_work.c */

int workspace_take(struct load *load, struct workspace **out, struct error *err) MUST_CHECK;
void workspace_return(struct load *load, struct workspace *workspace);
void workspaces_free(struct load *load);

typedef int load_step(struct load *load, void *context, size_t index, struct workspace *workspace,
                      struct error *err);

/* Calls `step` for each index below `count`, on up to `width` threads, with a reset workspace. */
int load_for_each(struct load *load, size_t count, unsigned width, load_step *step, void *context,
                  struct error *err) MUST_CHECK;
