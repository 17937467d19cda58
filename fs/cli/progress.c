#include "fs/cli/progress.h"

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

void progress_show(struct progress *progress, uint64_t done_bytes)
{
    static const char bar[] = "##############################";
    const int width = sizeof bar - 1;
    int64_t now_ns = runtime_clock_ns();

    if (!progress->is_wanted || now_ns < progress->next_ns)
        return;
    double megabytes = (double)done_bytes / 1e6;
    double speed = megabytes * 1e9 / (double)(now_ns - progress->started_ns);
    if (progress->total_bytes >= done_bytes && done_bytes) {
        double part = (double)done_bytes / (double)progress->total_bytes;
        fprintf(stderr, CLEAR_LINE "[%-*.*s] %3d%%  %.0f MB, %.0f MB/s", width, (int)(part * width),
                bar, (int)(part * 100), megabytes, speed);
    } else {
        fprintf(stderr, CLEAR_LINE "%.0f MB, %.0f MB/s", megabytes, speed);
    }
    progress->next_ns = now_ns + INTERVAL_NS;
    progress->is_shown = true;
}

void progress_end(struct progress *progress)
{
    if (progress->is_shown)
        fputs(CLEAR_LINE, stderr);
    progress->is_shown = false;
}
