/* work.h: what is running now, by the ids that status.yaml shows and CANCEL takes.
 *
 * It knows nothing of the tree and has its own lock, so any thread may call it at any time.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "store/base/runtime.h"
#include "store/base/yaml_out.h"
#include "store/vector/value.h"

struct work_list {
    pthread_mutex_t lock;
    TAILQ_HEAD(, work) running; /* the oldest first */
    uint64_t last_id;
};

/* Zero it to begin. */
struct work {
    struct work_list *list; /* NULL unless it is running */
    struct job *job;
    uint64_t id;
    uid_t user;
    int64_t started_ns;
    const char *kind;
    char subject[200];
    TAILQ_ENTRY(work) link;
};

void work_list_init(struct work_list *list);

/* Restarts the job's progress. `kind` is a constant, and `subject` is cut to fit. `list` may be
 * NULL where nobody could look. */
void work_begin(struct work *work, struct work_list *list, struct job *job, uid_t user,
                const char *kind, struct text subject);
/* Accepts work that is not running. */
void work_end(struct work *work);

/* Only the work of `*user`, unless that is NULL. */
int work_cancel(struct work_list *list, uint64_t id, const uid_t *user, struct error *err)
    MUST_CHECK;

/* Adds a mapping for each to an open list. */
void work_describe(struct work_list *list, struct yaml_out *out);
