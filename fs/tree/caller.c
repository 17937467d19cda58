#include "fs/tree/caller.h"

#include <fcntl.h>
#include <linux/major.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* From proc(5), and the kernel's PF_SIGNALED. */
enum { STAT_FLAGS = 9, STAT_EXIT_CODE = 52, FLAG_SIGNALED = 0x400 };

struct proc_file {
    char text[8192];
};

static int proc_open(pid_t thread, const char *name, int flags)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", (int)thread, name);
    return open(path, flags | O_CLOEXEC);
}

static bool proc_read(pid_t thread, const char *name, struct proc_file *out)
{
    int fd = proc_open(thread, name, O_RDONLY);
    if (fd < 0)
        return false;

    ssize_t size = read(fd, out->text, sizeof out->text - 1);
    close(fd);
    out->text[MAX(size, 0)] = '\0';
    return size > 0;
}

/* `label` starts with a line end, which the kernel escapes in the program's name. */
static uint64_t status_field(const struct proc_file *status, const char *label, int base)
{
    const char *line = strstr(status->text, label);

    return line ? strtoull(line + strlen(label), NULL, base) : 0;
}

/* Field 2, the program's name, may hold spaces and parentheses. */
static uint64_t stat_field(const struct proc_file *stat, unsigned number)
{
    const char *at = strrchr(stat->text, ')');

    for (unsigned field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

enum caller_signal caller_pending_signal(pid_t thread)
{
    /* The kernel adds SIGKILL for any signal that will be fatal without a core dump. */
    const uint64_t ending = SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM) |
                            SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGQUIT);
    struct proc_file status;

    if (!proc_read(thread, "status", &status))
        return SIGNAL_PASSING;

    uint64_t pending =
        status_field(&status, "\nSigPnd:", 16) | status_field(&status, "\nShdPnd:", 16);
    pending &= ~status_field(&status, "\nSigBlk:", 16) & ~SIGNAL_BIT(SIGSTOP);
    if (pending & ending)
        return SIGNAL_ENDING;
    return pending ? SIGNAL_PASSING : SIGNAL_NONE;
}

pid_t caller_process(pid_t thread)
{
    struct proc_file status;

    /* Signal 0 only asks whether the thread leads a process, which costs less than that file. */
    if (tgkill(thread, thread, 0) == 0)
        return thread;
    return proc_read(thread, "status", &status) ? (pid_t)status_field(&status, "\nTgid:", 10) : 0;
}

bool caller_was_killed(pid_t thread)
{
    struct proc_file status, stat;

    /* exec() closes files under a lock that reading `stat` takes. Unlike a process that is
     * exiting, it still has its memory, and `status` shows that without the lock. */
    if (!proc_read(thread, "status", &status) || strstr(status.text, "\nVmSize:"))
        return false;
    if (!proc_read(thread, "stat", &stat) || !(stat_field(&stat, STAT_FLAGS) & FLAG_SIGNALED))
        return false;

    /* exit() ends the other threads by a signal too. Only the exit code tells the two apart, and
     * that of another user's process reads as 0. */
    bool code_is_shown = geteuid() == 0 || geteuid() == status_field(&status, "\nUid:", 10);
    return !code_is_shown || WIFSIGNALED((int)stat_field(&stat, STAT_EXIT_CODE));
}

/* Opening any other device could have effects of its own. */
static bool is_terminal_device(const struct statx *file)
{
    unsigned major = file->stx_rdev_major;

    return S_ISCHR(file->stx_mode) &&
           (major == TTY_MAJOR || (major >= UNIX98_PTY_SLAVE_MAJOR &&
                                   major < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT));
}

int caller_open_terminal(pid_t thread, uid_t user)
{
    /* Standard error may be a file of this mount: O_PATH and DONT_SYNC leave it alone. */
    int place = proc_open(thread, "fd/2", O_PATH);
    if (place < 0)
        return -1;

    struct statx file;
    char name[32];
    int terminal = -1;
    snprintf(name, sizeof name, "fd/%d", place);
    if (statx(place, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_UID, &file) == 0 &&
        is_terminal_device(&file) && (file.stx_uid == user || user == 0))
        terminal = proc_open(getpid(), name, O_WRONLY | O_NOCTTY | O_NONBLOCK);
    close(place);
    return terminal;
}
