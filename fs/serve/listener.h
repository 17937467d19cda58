/* listener.h: an engine served over PostgreSQL's protocol, on a loopback address. */
#pragma once

#include "query/engine.h"

struct listener;
struct work_list;

struct listener_host {
    struct engine *engine; /* borrowed until the listener is stopped */
    bool read_only;
    /* Is told why a connection was refused or closed, on any thread. */
    void (*log)(void *context, const struct error *err);
    /* Returns once the writes that others have finished can be seen in the engine. */
    void (*catch_up)(void *context);
    void *context;
    struct work_list *work; /* in which statements show and can be cancelled; may be NULL */
};

/* Checks the address, then reads the password, and only then binds. It starts no thread. */
int listener_create(const char *address, const char *password_path, struct listener **out,
                    struct error *err) MUST_CHECK;
/* Clients wait until this is called, which must come after any fork. */
int listener_start(struct listener *listener, const struct listener_host *host, struct error *err)
    MUST_CHECK;
/* Cancels what runs, rolls back and ends every connection. These two accept NULL. */
void listener_stop(struct listener *listener);
void listener_destroy(struct listener *listener);
