#include "fs/mount/mount.h"

#include <ctype.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "fs/mount/obstacle.h"
#include "fs/mount/operations.h"
#include "fs/mount/server.h"

enum { CATCH_UP_TRIES = 1000, CATCH_UP_PAUSE_MICROS = 50 };

struct mount {
    struct fuse_session *session;
    struct server server;
    int read_only, is_shared; /* ints, for fuse_opt */
    char *group_name;
    gid_t group;
    int signal_fd;
};

static const struct fuse_opt known_options[] = {
    { "ro", offsetof(struct mount, read_only), true },
    { "rw", offsetof(struct mount, read_only), false },
    FUSE_OPT_KEY("ro", FUSE_OPT_KEY_KEEP),
    FUSE_OPT_KEY("rw", FUSE_OPT_KEY_KEEP),
    { "allow_other", offsetof(struct mount, is_shared), true },
    FUSE_OPT_KEY("allow_other", FUSE_OPT_KEY_KEEP),
    { "gid=%s", offsetof(struct mount, group_name) },
    FUSE_OPT_END,
};

static int find_group(const char *name, gid_t *out, struct error *err)
{
    char *end;
    unsigned long number = strtoul(name, &end, 10);

    *out = number;
    if (isdigit((unsigned char)*name) && !*end && number < (gid_t)-1)
        return 0;

    const struct group *group = getgrnam(name);
    if (!group)
        return error_set(err, -EINVAL, "there is no group \"%s\"", name);
    *out = group->gr_gid;
    return 0;
}

/* The subtype comes last, because a mount is known for ours by it. Once others can enter, the
 * kernel enforces the modes, as only it knows all of a caller's groups. */
static int start_session(struct mount *mount, const char *options, struct error *err)
{
    char *words[] = { "colfs", "-ofsname=colfs", "-o", (char *)options, "-osubtype=colfs" };
    struct fuse_args args = FUSE_ARGS_INIT(COUNT_OF(words), words);

    if (fuse_opt_parse(&args, mount, known_options, NULL) == 0 &&
        (!mount->is_shared || fuse_opt_add_arg(&args, "-odefault_permissions") == 0))
        mount->session = fuse_session_new(&args, &operations, sizeof operations, &mount->server);
    fuse_opt_free_args(&args);
    if (!mount->session)
        return error_set(err, -EINVAL, "bad mount options \"%s\"", options);
    mount->group = getegid();
    return mount->group_name ? find_group(mount->group_name, &mount->group, err) : 0;
}

int mount_create(const char *options, struct mount **out, struct error *err)
{
    struct mount *mount = calloc(1, sizeof *mount);
    if (!mount)
        return error_memory(err);

    mount->signal_fd = -1;
    int rc = start_session(mount, *options ? options : "rw", err);
    if (rc)
        mount_destroy(mount);
    else
        *out = mount;
    return rc;
}

void mount_destroy(struct mount *mount)
{
    if (mount->session)
        fuse_session_destroy(mount->session);
    free(mount->group_name);
    if (mount->signal_fd >= 0)
        close(mount->signal_fd);
    free(mount);
}

/* It fails if the kernel does not know the name, which is as good. */
static void forget_name(void *context, struct node *directory, const char *name)
{
    const struct mount *mount = context;

    fuse_lowlevel_notify_inval_entry(mount->session, (uintptr_t)directory, name, strlen(name));
}

void mount_describe(struct mount *mount, struct tree_options *options)
{
    options->host = (struct tree_host){ forget_name, mount };
    options->read_only = mount->read_only;
    options->is_shared = mount->is_shared;
    options->group = mount->group;
}

bool mount_is_read_only(const struct mount *mount)
{
    return mount->read_only;
}

int mount_attach(struct mount *mount, const char *path, bool foreground, struct error *err)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    mount->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (mount->signal_fd < 0)
        return error_system(err, "waiting for signals");

    if (fuse_session_mount(mount->session, path))
        return obstacle_explain(path, err);
    return fuse_daemonize(foreground) ? error_set(err, -EIO, "cannot start the daemon") : 0;
}

void mount_detach(struct mount *mount)
{
    fuse_session_unmount(mount->session);
}

int mount_serve(struct mount *mount, struct tree *tree, struct error *err)
{
    return server_run(&mount->server, mount->session, tree, mount->signal_fd, err);
}

/* A release is in the kernel's queue when close() returns. A busy queue may never be seen empty,
 * but it is read in order. */
void mount_catch_up(struct mount *mount, struct tree *tree)
{
    struct pollfd device = { fuse_session_fd(mount->session), POLLIN };

    for (int i = 0; i < CATCH_UP_TRIES && poll(&device, 1, 0) > 0 && device.revents == POLLIN; i++)
        usleep(CATCH_UP_PAUSE_MICROS);
    tree_lock(tree);
    tree_await_releases(tree);
    tree_unlock(tree);
}
