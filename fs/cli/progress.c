#include "fs/cli/progress.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "store/base/runtime.h"

enum { INTERVAL_NS = 200000000 };

#define CLEAR_LINE "\r\033[K"

void progress_begin(struct progress *progress, uint64_t total_bytes)
{
    int64_t now_ns = runtime_clock_ns();

    *progress =
        (struct progress){ total_bytes, now_ns, now_ns + INTERVAL_NS, isatty(STDERR_FILENO) };
}

/* Starts the line again, with a bar if the total is known. */
static void draw(struct progress *progress, uint64_t done, uint64_t total, int64_t now_ns)
{
    static const char bar[] = "##############################";
    const int width = sizeof bar - 1;

    fputs(CLEAR_LINE, stderr);
    if (total >= done && done) {
        double part = (double)done / (double)total;
        fprintf(stderr, "[%-*.*s] %3d%%  ", width, (int)(part * width), bar, (int)(part * 100));
    }
    progress->next_ns = now_ns + INTERVAL_NS;
    progress->is_shown = true;
}

void progress_show(struct progress *progress, uint64_t done_bytes)
{
    int64_t now_ns = runtime_clock_ns();

    if (!progress->is_wanted || now_ns < progress->next_ns)
        return;
    double megabytes = (double)done_bytes / 1e6;
    draw(progress, done_bytes, progress->total_bytes, now_ns);
    fprintf(stderr, "%.0f MB, %.0f MB/s", megabytes,
            megabytes * 1e9 / (double)(now_ns - progress->started_ns));
}

void progress_end(struct progress *progress)
{
    if (progress->is_shown)
        fputs(CLEAR_LINE, stderr);
    progress->is_shown = false;
}

static void show_rows(struct progress_watch *watch, int64_t now_ns)
{
    uint64_t done, total;

    watch->read(watch->context, &done, &total);
    draw(&watch->progress, done, total, now_ns);
    fprintf(stderr, "%" PRIu64 " rows, %.1f s", done,
            (double)(now_ns - watch->progress.started_ns) / 1e9);
}

static void *watch_main(void *context)
{
    struct progress_watch *watch = context;

    pthread_mutex_lock(&watch->lock);
    while (!watch->is_ending) {
        int64_t now_ns = runtime_clock_ns(), next_ns = watch->progress.next_ns;
        struct timespec next = { next_ns / 1000000000, next_ns % 1000000000 };

        if (!watch->is_waiting)
            pthread_cond_wait(&watch->changed, &watch->lock);
        else if (now_ns < next_ns)
            pthread_cond_clockwait(&watch->changed, &watch->lock, CLOCK_MONOTONIC, &next);
        else
            show_rows(watch, now_ns);
    }
    pthread_mutex_unlock(&watch->lock);
    return NULL;
}

/* Ctrl-C must interrupt the thread that waits. Without a thread, nothing is shown. */
static void start_watch(struct progress_watch *watch)
{
    sigset_t all, before;

    *watch = (struct progress_watch){ .lock = PTHREAD_MUTEX_INITIALIZER,
                                      .changed = PTHREAD_COND_INITIALIZER,
                                      .has_tried = true };
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    watch->has_thread =
        isatty(STDERR_FILENO) && pthread_create(&watch->thread, NULL, watch_main, watch) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_watch_resume(struct progress_watch *watch, progress_reader *read, void *context)
{
    if (!watch->has_tried)
        start_watch(watch);
    if (!watch->has_thread)
        return;
    pthread_mutex_lock(&watch->lock);
    progress_begin(&watch->progress, 0);
    watch->read = read;
    watch->context = context;
    watch->is_waiting = true;
    pthread_cond_signal(&watch->changed);
    pthread_mutex_unlock(&watch->lock);
}

void progress_watch_pause(struct progress_watch *watch)
{
    if (!watch->has_thread)
        return;
    pthread_mutex_lock(&watch->lock);
    watch->is_waiting = false;
    progress_end(&watch->progress);
    pthread_mutex_unlock(&watch->lock);
}

void progress_watch_end(struct progress_watch *watch)
{
    if (!watch->has_thread)
        return;
    pthread_mutex_lock(&watch->lock);
    watch->is_ending = true;
    pthread_cond_signal(&watch->changed);
    pthread_mutex_unlock(&watch->lock);
    pthread_join(watch->thread, NULL);
    watch->has_thread = false;
}
