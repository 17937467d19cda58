#include "fs/tree/work.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <utf8proc.h>

void work_list_init(struct work_list *list)
{
    *list = (struct work_list){ .lock = PTHREAD_MUTEX_INITIALIZER };
    TAILQ_INIT(&list->running);
}

/* Whole characters only, with `?` for a byte that is not UTF-8, and with single spaces. */
static void copy_subject(struct work *work, struct text subject)
{
    size_t size = 0;

    for (size_t at = 0; at < subject.size && size + 4 < sizeof work->subject;) {
        const uint8_t *next = (const uint8_t *)subject.data + at;
        int32_t code;
        ssize_t bytes = utf8proc_iterate(next, (ssize_t)(subject.size - at), &code);

        if (bytes < 0 || !code)
            work->subject[size++] = '?';
        else if (!isspace(*next))
            size = (char *)mempcpy(work->subject + size, next, bytes) - work->subject;
        else if (size && work->subject[size - 1] != ' ')
            work->subject[size++] = ' ';
        at += MAX(bytes, 1);
    }
    work->subject[size] = '\0';
}

void work_begin(struct work *work, struct work_list *list, struct job *job, uid_t user,
                const char *kind, struct text subject)
{
    work_end(work);
    job->rows_done = job->rows_total = 0;
    if (!list)
        return;
    *work =
        (struct work){ list, job, .user = user, .started_ns = runtime_clock_ns(), .kind = kind };
    copy_subject(work, subject);

    pthread_mutex_lock(&list->lock);
    work->id = ++list->last_id;
    TAILQ_INSERT_TAIL(&list->running, work, link);
    pthread_mutex_unlock(&list->lock);
}

void work_end(struct work *work)
{
    struct work_list *list = work->list;

    if (!list)
        return;
    pthread_mutex_lock(&list->lock);
    TAILQ_REMOVE(&list->running, work, link);
    pthread_mutex_unlock(&list->lock);
    work->list = NULL;
}

int work_cancel(struct work_list *list, uint64_t id, const uid_t *user, struct error *err)
{
    struct work *work = NULL;
    int rc = 0;

    pthread_mutex_lock(&list->lock);
    for (work = TAILQ_FIRST(&list->running); work && work->id != id;)
        work = TAILQ_NEXT(work, link);
    if (!work) {
        rc = error_set(err, -EINVAL, "nothing is running with the id %" PRIu64, id);
        error_hint(err, "see status.yaml");
    } else if (user && work->user != *user) {
        rc = error_set(err, -EACCES, "only the database's owner can cancel another user's work");
    } else {
        work->job->cancelled = true;
    }
    pthread_mutex_unlock(&list->lock);
    return rc;
}

void work_describe(struct work_list *list, struct yaml_out *out)
{
    struct work *work;

    pthread_mutex_lock(&list->lock);
    int64_t now_ns = runtime_clock_ns();
    TAILQ_FOREACH(work, &list->running, link)
    {
        uint64_t done = work->job->rows_done, total = work->job->rows_total;

        yaml_out_open(out, NULL, YAML_OUT_MAP);
        yaml_out_integer(out, "id", work->id);
        yaml_out_text(out, "kind", work->kind);
        yaml_out_text(out, "what", work->subject);
        yaml_out_integer(out, "uid", work->user);
        yaml_out_integer(out, "elapsed_ms", (now_ns - work->started_ns) / 1000000);
        yaml_out_integer(out, "rows_done", done);
        if (total) {
            yaml_out_integer(out, "rows_total", total);
            yaml_out_real(out, "progress", (double)MIN(done, total) / (double)total);
        }
        yaml_out_close(out);
    }
    pthread_mutex_unlock(&list->lock);
}
