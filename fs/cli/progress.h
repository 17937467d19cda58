/* progress.h: a bar on standard error, if that is a terminal, for work that takes a while. */
#pragma once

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
