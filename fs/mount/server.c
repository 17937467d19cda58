#include "fs/mount/server.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { STACK_BYTES = 8 << 20 }; /* the engine recurses over SQL */
enum { MAX_SPARE_THREADS = 4 };
/* What has arrived before a signal is still served, but a busy client cannot put off the end. */
enum { MAX_REQUESTS_WHILE_STOPPING = 1024 };

/* A program's next request often comes sooner than a sleeping CPU can be woken for it. After so
 * many waits in vain, as when the program needs this very CPU, only one chance in several is taken.
 */
enum { LINGER_NS = 80000, LINGER_MAX_MISSES = 3, LINGER_RETRY_INTERVAL = 32 };

static void *serve(void *context);

static int start_thread(struct server *server)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int code = pthread_create(&thread, &attributes, serve, server);
    pthread_attr_destroy(&attributes);
    server->threads += !code;
    server->spare_threads += !code;
    return -code;
}

/* With EPOLLONESHOT a request wakes one thread, and ends the watch. */
static void watch_device(struct server *server, uint32_t events)
{
    struct epoll_event event = { .events = events | EPOLLONESHOT };

    epoll_ctl(server->epoll_fd, EPOLL_CTL_MOD, fuse_session_fd(server->session), &event);
}

/* If no thread can be started, other requests wait until one that is at work has finished. */
void server_offer_device(struct server *server)
{
    if (!server->spare_threads && !server->stopping)
        start_thread(server);
    watch_device(server, EPOLLIN);
}

void server_take_device(struct server *server)
{
    watch_device(server, 0);
}

static void stop(struct server *server)
{
    server->stopping = true;
    eventfd_write(server->stop_fd, 1);
}

/* Drops the lock for a moment, and says whether a request has come meanwhile. It does not yield the
 * CPU, which on a busy machine would come back only milliseconds later. */
static bool linger(struct server *server)
{
    struct pollfd device = { fuse_session_fd(server->session), POLLIN };
    unsigned misses = server->linger_misses++;

    if (server->stopping || server->threads > server->spare_threads + 1 ||
        (misses >= LINGER_MAX_MISSES && misses % LINGER_RETRY_INTERVAL))
        return false;
    tree_unlock(server->tree);
    int64_t deadline_ns = runtime_clock_ns() + LINGER_NS;
    while (!poll(&device, 1, 0) && runtime_clock_ns() < deadline_ns)
        continue;
    tree_lock(server->tree);
    if (device.revents)
        server->linger_misses = 0;
    return device.revents || server->stopping;
}

static void serve_what_has_arrived(struct server *server, struct fuse_buf *buffer)
{
    for (unsigned late = 0; late < MAX_REQUESTS_WHILE_STOPPING; late += server->stopping) {
        int size = fuse_session_receive_buf(server->session, buffer);
        if (size == -EAGAIN || size == -EINTR)
            return;
        if (size <= 0) {
            server->failure = size;
            stop(server);
            return;
        }
        fuse_session_process_buf(server->session, buffer);
    }
}

static void *serve(void *context)
{
    struct server *server = context;
    struct fuse_buf buffer = { 0 };
    struct epoll_event event;

    for (;;) {
        epoll_wait(server->epoll_fd, &event, 1, -1);
        tree_lock(server->tree);
        server->spare_threads--;
        do
            serve_what_has_arrived(server, &buffer);
        while (linger(server));
        watch_device(server, EPOLLIN);
        if (server->stopping || server->spare_threads >= MAX_SPARE_THREADS)
            break;
        server->spare_threads++;
        tree_unlock(server->tree);
    }
    free(buffer.mem);
    if (--server->threads == 0)
        sem_post(&server->all_ended);
    tree_unlock(server->tree);
    return NULL;
}

static int prepare(struct server *server, struct error *err)
{
    int device = fuse_session_fd(server->session);
    struct epoll_event once = { .events = EPOLLIN | EPOLLONESHOT }, always = { .events = EPOLLIN };

    if ((server->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (server->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0 || fcntl(device, F_SETFL, O_NONBLOCK) ||
        epoll_ctl(server->epoll_fd, EPOLL_CTL_ADD, device, &once) ||
        epoll_ctl(server->epoll_fd, EPOLL_CTL_ADD, server->stop_fd, &always))
        return error_system(err, "watching the FUSE device");

    tree_lock(server->tree);
    errno = -start_thread(server);
    tree_unlock(server->tree);
    return errno ? error_system(err, "starting a thread") : 0;
}

static int wait_for_end(struct server *server, int signal_fd, struct error *err)
{
    struct pollfd ends[] = { { signal_fd, POLLIN }, { server->stop_fd, POLLIN } };

    TEMP_FAILURE_RETRY(poll(ends, COUNT_OF(ends), -1));
    tree_lock(server->tree);
    stop(server);
    tree_stop(server->tree);
    tree_unlock(server->tree);
    TEMP_FAILURE_RETRY(sem_wait(&server->all_ended));

    tree_lock(server->tree); /* the last thread is done with the server once it has let go */
    errno = -server->failure;
    tree_unlock(server->tree);
    return errno ? error_system(err, "reading the FUSE device") : 0;
}

int server_run(struct server *server, struct fuse_session *session, struct tree *tree,
               int signal_fd, struct error *err)
{
    *server = (struct server){ .session = session, .tree = tree, .stop_fd = -1 };
    sem_init(&server->all_ended, 0, 0);

    int rc = prepare(server, err);
    if (!rc)
        rc = wait_for_end(server, signal_fd, err);
    if (server->stop_fd >= 0)
        close(server->stop_fd);
    if (server->epoll_fd >= 0)
        close(server->epoll_fd);
    sem_destroy(&server->all_ended);
    return rc;
}
