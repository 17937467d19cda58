/* One thread accepts connections and watches them; each has a thread of its own.
 *
 * L1. Only the watching thread adds and removes clients, under the lock, and closes their sockets.
 */
#include "fs/serve/listener.h"

#include <netinet/tcp.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "fs/serve/backend.h"
#include "fs/serve/endpoint.h"

enum { LOGINS_MAX = 128, CLIENTS_MAX = SESSIONS_MAX + LOGINS_MAX };
enum { LOGIN_SECONDS = 10, GOODBYE_SECONDS = 1, TICK_MILLIS = 250 };

struct client {
    struct backend backend;
    int fd;
    pthread_t thread;
    int64_t login_deadline_ns;
    atomic_bool has_ended;
};

struct listener {
    struct service service;
    int fd, wake_fd;
    bool is_running;
    pthread_t thread;
    uint32_t last_id;
    pthread_mutex_t lock;
    size_t client_count;
    struct client *clients[CLIENTS_MAX]; /* the oldest first */
};

static void cancel(struct service *service, uint32_t backend_id, uint32_t secret)
{
    struct listener *listener = CONTAINER_OF(service, struct listener, service);

    pthread_mutex_lock(&listener->lock);
    for (size_t i = 0; i < listener->client_count; i++) {
        struct backend *backend = &listener->clients[i]->backend;
        if (backend->id == backend_id && !CRYPTO_memcmp(&backend->secret, &secret, sizeof secret))
            backend->job.cancelled = true;
    }
    pthread_mutex_unlock(&listener->lock);
}

static void *serve_client(void *context)
{
    struct client *client = context;

    backend_serve(&client->backend, client->fd);
    shutdown(client->fd, SHUT_RDWR);
    client->has_ended = true;
    eventfd_write(CONTAINER_OF(client->backend.service, struct listener, service)->wake_fd, 1);
    return NULL;
}

static void abandon(struct client *client, int directions)
{
    client->backend.is_abandoned = true;
    client->backend.job.cancelled = true;
    shutdown(client->fd, directions);
}

/* Its thread has been joined. */
static void remove_client(struct listener *listener, size_t index)
{
    struct client *client = listener->clients[index];

    pthread_mutex_lock(&listener->lock);
    for (listener->client_count--; index < listener->client_count; index++)
        listener->clients[index] = listener->clients[index + 1];
    pthread_mutex_unlock(&listener->lock);
    close(client->fd);
    free(client);
}

/* Drops the oldest login, so that idle sockets cannot keep out a user or a cancel request. */
static void make_room(struct listener *listener)
{
    for (size_t i = 0; listener->client_count == CLIENTS_MAX && i < CLIENTS_MAX; i++) {
        struct client *client = listener->clients[i];
        if (!client->backend.is_logged_in) {
            abandon(client, SHUT_RDWR);
            pthread_join(client->thread, NULL);
            remove_client(listener, i);
        }
    }
}

static bool start_client(struct listener *listener, struct client *client, int fd)
{
    client->backend.service = &listener->service;
    client->backend.engine = listener->service.host.engine;
    client->backend.id = ++listener->last_id;
    client->fd = fd;
    client->login_deadline_ns = runtime_clock_ns() + LOGIN_SECONDS * MICROS_PER_SECOND * 1000;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));

    pthread_mutex_lock(&listener->lock);
    bool started = listener->client_count < CLIENTS_MAX &&
                   RAND_bytes((uint8_t *)&client->backend.secret, sizeof(uint32_t)) == 1 &&
                   pthread_create(&client->thread, NULL, serve_client, client) == 0;
    if (started)
        listener->clients[listener->client_count++] = client;
    pthread_mutex_unlock(&listener->lock);
    return started;
}

static void accept_client(struct listener *listener)
{
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno != EAGAIN) /* it may be short of descriptors, and must not spin */
            poll(NULL, 0, TICK_MILLIS);
        return;
    }
    make_room(listener);
    struct client *client = calloc(1, sizeof *client);
    if (!client || !start_client(listener, client, fd)) {
        free(client);
        close(fd);
    }
}

/* A client that hangs up is not waited for, so its work is cancelled. */
static void watch_once(struct listener *listener)
{
    struct pollfd fds[2 + CLIENTS_MAX] = { { listener->fd, POLLIN },
                                           { listener->wake_fd, POLLIN } };
    size_t count = listener->client_count;
    bool has_logins = false;

    for (size_t i = 0; i < count; i++) {
        const struct client *client = listener->clients[i];
        bool is_watched = client->backend.is_logged_in && !client->backend.is_abandoned;
        fds[2 + i] = (struct pollfd){ is_watched ? client->fd : -1, POLLRDHUP };
        has_logins |= !client->backend.is_logged_in;
    }
    poll(fds, 2 + count, has_logins ? TICK_MILLIS : -1);
    if (fds[1].revents)
        eventfd_read(listener->wake_fd, &(eventfd_t){ 0 });

    int64_t now_ns = runtime_clock_ns();
    for (size_t i = count; i--;) {
        struct client *client = listener->clients[i];
        if (client->has_ended) {
            pthread_join(client->thread, NULL);
            remove_client(listener, i);
        } else if (fds[2 + i].revents ||
                   (!client->backend.is_logged_in && now_ns > client->login_deadline_ns)) {
            abandon(client, SHUT_RDWR);
        }
    }
    if (fds[0].revents)
        accept_client(listener);
}

/* Each client is told why, unless it has stopped reading. */
static void end_clients(struct listener *listener)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += GOODBYE_SECONDS;
    for (size_t i = 0; i < listener->client_count; i++)
        abandon(listener->clients[i], SHUT_RD);
    for (size_t i = listener->client_count; i--;) {
        struct client *client = listener->clients[i];
        if (pthread_timedjoin_np(client->thread, NULL, &deadline)) {
            abandon(client, SHUT_RDWR);
            pthread_join(client->thread, NULL);
        }
        remove_client(listener, i);
    }
}

static void *watch(void *context)
{
    struct listener *listener = context;

    while (!listener->service.is_stopping)
        watch_once(listener);
    shutdown(listener->fd, SHUT_RDWR);
    end_clients(listener);
    return NULL;
}

static int open_parts(struct listener *listener, const char *address, const char *password_path,
                      struct error *err)
{
    union endpoint endpoint;

    TRY(endpoint_parse(address, &endpoint, err));
    TRY(endpoint_read_secret(password_path, &listener->service.secret, err));
    int fd = listener->fd =
        socket(endpoint.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
        bind(fd, &endpoint.any, sizeof endpoint) || listen(fd, LOGINS_MAX) ||
        (listener->wake_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return error_system(err, "listening on %s", address);
    return 0;
}

int listener_create(const char *address, const char *password_path, struct listener **out,
                    struct error *err)
{
    struct listener *listener = calloc(1, sizeof *listener);
    if (!listener)
        return error_memory(err);

    listener->fd = listener->wake_fd = -1;
    listener->service.cancel = cancel;
    pthread_mutex_init(&listener->lock, NULL);
    int rc = open_parts(listener, address, password_path, err);
    if (rc)
        listener_destroy(listener);
    else
        *out = listener;
    return rc;
}

int listener_start(struct listener *listener, const struct listener_host *host, struct error *err)
{
    struct engine_status status;

    host->engine->ops->status(host->engine, &status);
    listener->service.host = *host;
    listener->service.budget = status.runtime.budget;
    errno = pthread_create(&listener->thread, NULL, watch, listener);
    listener->is_running = !errno;
    return listener->is_running ? 0 : error_system(err, "starting the listener");
}

void listener_stop(struct listener *listener)
{
    if (!listener || !listener->is_running)
        return;
    listener->service.is_stopping = true;
    eventfd_write(listener->wake_fd, 1);
    pthread_join(listener->thread, NULL);
    listener->is_running = false;
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    if (listener->fd >= 0)
        close(listener->fd);
    if (listener->wake_fd >= 0)
        close(listener->wake_fd);
    explicit_bzero(&listener->service.secret, sizeof listener->service.secret);
    free(listener);
}
