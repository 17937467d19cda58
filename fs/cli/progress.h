/* progress.h: a bar on standard error, if that is a terminal, for work that takes a while. */
#pragma once

#include <pthread.h>

#include "store/base/common.h"

struct progress {
    uint64_t total_bytes; /* 0 if unknown */
    int64_t started_ns, next_ns;
    bool is_wanted, is_shown;
};

void progress_begin(struct progress *progress, uint64_t total_bytes);
void progress_show(struct progress *progress, uint64_t done_bytes);
/* Leaves the line empty. */
void progress_end(struct progress *progress);

typedef void progress_reader(void *context, uint64_t *rows_done, uint64_t *rows_total);

/* A thread that shows the rows of work for which its starter is waiting. Zero it to begin. */
struct progress_watch {
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    bool has_tried, has_thread, is_waiting, is_ending;
    struct progress progress;
    progress_reader *read;
    void *context;
};

/* Around each wait. A pause leaves the line empty. */
void progress_watch_resume(struct progress_watch *watch, progress_reader *read, void *context);
void progress_watch_pause(struct progress_watch *watch);
void progress_watch_end(struct progress_watch *watch);
