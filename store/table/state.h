/* state.h: all that one manifest says, of which a snapshot is the part that readers see.
 *
 * A state is changed only while it is one thread's draft. Once it is shared, only `withdrawn` and
 * `next` change, under the commit lock.
 */
#pragma once

#include "store/table/store.h"

struct stage {
    uint64_t number;
    struct table *table;
    bool withdrawn; /* the next state leaves it out */
};

struct state {
    struct snapshot snapshot;
    atomic_size_t references;
    struct table **tables; /* the snapshot's */
    uint64_t last_table_id;
    size_t stage_count;
    struct stage *stages; /* oldest first */
    struct state *next;   /* in a list of states */
    struct arena arena;
};

/* An empty state of version 0. */
int state_create(struct budget *budget, struct state **out, struct error *err) MUST_CHECK;
/* A draft of the version after `state`. */
int state_follow(const struct state *state, struct state **out, struct error *err) MUST_CHECK;
void state_unref(struct state *state);

/* These take over the reference to `table`, even when they fail. A table replaces any of its name,
 * and a stage any of its number. */
int state_add_table(struct state *state, struct table *table, struct error *err) MUST_CHECK;
int state_add_stage(struct state *state, uint64_t number, struct table *table, struct error *err)
    MUST_CHECK;

/* Adds a table that is new in this version. */
int state_put(struct state *state, const struct table_contents *contents, struct error *err)
    MUST_CHECK;
/* ENOENT if there is no such table. */
int state_drop(struct state *state, const char *name, struct error *err) MUST_CHECK;

/* NULL if there is none. */
struct stage *state_find_stage(const struct state *state, uint64_t number);
void state_remove_stage(struct state *state, uint64_t number);
