/* server.h: the threads that read requests and serve them.
 *
 * V1. A request is read, and served until it first drops the tree's lock, under that lock. So
 *     requests begin in the order of their arrival.
 * V2. The thread that read a request also does its slow work, so a query needs no hand-off. Only
 *     while the lock is free is the device watched, by a spare thread that sleeps unless another
 *     request really comes. The only thread at work first watches it alone, for a moment.
 */
#pragma once

#include <semaphore.h>

#include "fs/mount/fuse.h"
#include "fs/tree/tree.h"

/* The tree's lock guards what changes. */
struct server {
    struct fuse_session *session;
    struct tree *tree;
    int epoll_fd;
    int stop_fd; /* readable once it is time to stop */
    bool stopping;
    int failure;
    unsigned threads, spare_threads;
    unsigned linger_misses; /* chances to wait for a request since one last came so */
    sem_t all_ended;
};

/* Serves until the connection ends or `signal_fd` is readable, and then until no call is left. */
int server_run(struct server *server, struct fuse_session *session, struct tree *tree,
               int signal_fd, struct error *err) MUST_CHECK;

/* To be called before a request drops the lock, and after it has taken it again. */
void server_offer_device(struct server *server);
void server_take_device(struct server *server);
