/* caller.h: what /proc tells about the thread that is waiting for a request's answer.
 *
 * Nothing here can make a request to the mount, or wait for a lock that the caller holds.
 */
#pragma once

#include <sys/types.h>

#include "store/base/common.h"

enum caller_signal {
    SIGNAL_NONE,    /* or only SIGSTOP, after which no program expects EINTR */
    SIGNAL_PASSING, /* a timer, a child's exit, Ctrl-Z, or a caller that cannot be seen */
    SIGNAL_ENDING,  /* Ctrl-C, kill, or any signal that is fatal to it */
};

enum caller_signal caller_pending_signal(pid_t thread);

/* The process to which the thread belongs, or 0. */
pid_t caller_process(pid_t thread);

/* Whether the thread is closing its files because a signal has killed its process. */
bool caller_was_killed(pid_t thread);

/* A descriptor for the caller's standard error if that is a terminal that `user` owns, else -1.
 * Under sudo the terminal stays the first user's, so root owns them all. */
int caller_open_terminal(pid_t thread, uid_t user);
