#include "fs/cli/commands.h"

#include <signal.h>
#include <unistd.h>

#include "fs/cli/configuration.h"
#include "fs/cli/database.h"
#include "fs/mount/mount.h"
#include "fs/serve/listener.h"
#include "fs/tree/log.h"
#include "store/base/heap.h"

struct mounted {
    struct mount *mount;
    struct tree *tree;
};

static void log_for_listener(void *context, const struct error *err)
{
    struct tree *tree = ((struct mounted *)context)->tree;

    tree_lock(tree);
    log_error(tree, err);
    tree_unlock(tree);
}

static void catch_up_for_listener(void *context)
{
    const struct mounted *mounted = context;

    mount_catch_up(mounted->mount, mounted->tree);
}

/* `listener` is NULL without --listen. */
static int serve_attached(struct mount *mount, struct tree *tree, struct listener *listener,
                          struct engine *engine, struct error *err)
{
    struct listener_host host = { .engine = engine,
                                  .read_only = mount_is_read_only(mount),
                                  .log = log_for_listener,
                                  .catch_up = catch_up_for_listener,
                                  .context = &(struct mounted){ mount, tree },
                                  .work = tree_work(tree) };

    heap_start_decay();
    TRY(tree_start(tree, err));
    int rc = listener ? listener_start(listener, &host, err) : 0;
    if (!rc)
        rc = mount_serve(mount, tree, err);
    listener_stop(listener);
    int finish_rc = tree_finish(tree, err);
    return finish_rc ? finish_rc : rc;
}

/* What can fail is done before the daemon leaves the terminal, but threads start only in it. */
static int serve(struct mount *mount, struct listener *listener, const struct database *database,
                 bool foreground, struct error *err)
{
    struct tree_options options = { database->engine, database->store_fd };
    struct tree *tree;

    mount_describe(mount, &options);
    TRY(tree_create(&options, &tree, err));
    int rc = mount_attach(mount, database->path, foreground, err);
    if (!rc)
        rc = serve_attached(mount, tree, listener, database->engine, err);
    mount_detach(mount);
    tree_destroy(tree);
    return rc;
}

static int open_and_serve(struct mount *mount, struct listener *listener,
                          const struct options *options, struct database_options *opening,
                          struct error *err)
{
    struct mount_point point;
    struct database database;

    opening->read_only = mount_is_read_only(mount);
    TRY(mount_point_find(options->directory, &point, err));
    TRY(database_open(&database, &point, opening, err));
    int rc = serve(mount, listener, &database, options->foreground, err);
    database_close(&database);
    return rc;
}

int command_mount(const struct options *options, struct error *err)
{
    struct database_options opening = { .data = options->data, .engine = options->engine };
    struct listener *listener = NULL;
    struct mount *mount;

    TRY(configuration_read(options, &opening.settings, err));

    /* A daemon that kept its starter's pipes and locks open would hold up whoever waits on them. */
    if (!options->foreground)
        closefrom(STDERR_FILENO + 1);
    signal(SIGPIPE, SIG_IGN);

    TRY(mount_create(options->mount_options, &mount, err));
    int rc = options->listen
                 ? listener_create(options->listen, options->password_file, &listener, err)
                 : 0;
    if (!rc)
        rc = open_and_serve(mount, listener, options, &opening, err);
    listener_destroy(listener);
    mount_destroy(mount);
    return rc;
}

int command_unmount(const struct options *options, struct error *err)
{
    struct mount_point point;

    TRY(mount_point_find(options->directory, &point, err));
    if (point.state == MOUNT_NONE)
        return error_set(err, -EINVAL, "\"%s\" is not a mounted database", options->directory);
    TRY(mount_point_unmount(&point, err));
    return database_wait_until_closed(point.path, err);
}
