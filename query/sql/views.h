/* views.h: the saved queries that FROM can name. Any thread may use them. */
#pragma once

#include <pthread.h>

#include "query/func/suggest.h"
#include "store/base/arena.h"
#include "store/base/error.h"
#include "store/vector/value.h"

struct view {
    const char *name;
    struct text sql;  /* of a query file */
    uint64_t version; /* no other text of any view has had it */
};

struct views {
    struct budget budget;         /* apart from memory_limit, as the files themselves are */
    atomic_uint_fast64_t version; /* rises with each change */
    pthread_mutex_t lock;
    struct saved_view *first;
};

void views_init(struct views *views);
void views_fini(struct views *views);

/* Copies `sql`, or removes the view if that is NULL. A failure removes it too. */
int views_set(struct views *views, const char *name, const struct text *sql, struct error *err)
    MUST_CHECK;

/* The version of the view with exactly this name, else of the only one that matches it. */
enum { VIEW_MISSING, VIEW_AMBIGUOUS, VIEW_FIRST_VERSION };
uint64_t views_find(struct views *views, const char *name);
/* The same, with a copy in `arena` of the view that is found. */
int views_read(struct views *views, const char *name, struct arena *arena, struct view *out,
               struct error *err) MUST_CHECK;

/* A name that becomes the best is copied to `arena`. */
void views_offer_names(struct views *views, struct arena *arena, struct suggestion *suggestion);
