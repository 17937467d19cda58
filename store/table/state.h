/* state.h: all that the database is after some commit. A snapshot is the part that readers see.
 *
 * A state is changed only while it is one thread's draft.
 */
#pragma once

#include "store/table/store.h"

/* These numbers are stored on disk. A name is unique on its shelf: in the trash it ends with a
 * time, and a stage's starts with its number. */
enum shelf { SHELF_TABLES, SHELF_TRASH, SHELF_STAGES, SHELF_COUNT };

struct table_list {
    size_t count, capacity;
    struct table **tables; /* by name */
};

struct state {
    struct snapshot snapshot;
    atomic_size_t references;
    struct budget *budget;
    struct table_list shelves[SHELF_COUNT];
    struct state *next; /* among the store's doubtful states */
};

/* An empty state of version 0. */
int state_create(struct budget *budget, struct state **out, struct error *err) MUST_CHECK;
/* A draft with the same contents. */
int state_copy(const struct state *state, struct state **out, struct error *err) MUST_CHECK;
struct state *state_ref(struct state *state);
void state_unref(struct state *state);

/* Borrowed, or NULL. */
struct table *state_find(const struct state *state, enum shelf shelf, const char *name);
/* Replaces any table of its name. Takes over the reference, even when it fails. */
int state_put(struct state *state, enum shelf shelf, struct table *table, struct error *err)
    MUST_CHECK;
void state_remove(struct state *state, enum shelf shelf, const char *name);

/* What became of one name. */
struct change {
    enum shelf shelf;
    const char *name;
    struct table *before, *after; /* either may be NULL */
};

/* The changes that lead from one state to another, in `arena`; their tables are borrowed. */
int state_compare(const struct state *before, const struct state *after, struct arena *arena,
                  struct change **changes, size_t *count, struct error *err) MUST_CHECK;
