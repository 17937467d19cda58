/* append.h: adding rows to the end of a table.
 *
 * A1. Appends never conflict with each other. Each is fitted to the table as it is at the commit,
 *     which may have gained columns or wider types since the rows were read.
 * A2. NOT NULL, PRIMARY KEY and UNIQUE are checked here, so a caller need not.
 */
#pragma once

#include "store/table/store.h"
#include "store/table/widen.h"

enum { APPEND_MAX_NOTES = 100 };

struct append {
    struct table *table; /* the version that the rows were read for */
    /* The columns of the rows, in any order; those of the table that it leaves out are NULL. One
     * whose id `table` lacks is added under its name. If the table is not declared, a column takes
     * the type that holds both its old values and the new ones; see type_widen(). */
    struct schema schema;

    /* Sealed segments with that schema, and then any batches, which need not be small or flat. */
    size_t segment_count;
    struct segment *const *segments;
    size_t batch_count;
    const struct batch *batches;

    /* Are added to the table's. An option replaces one with the same key. A note is left out if the
     * table has it already, or has APPEND_MAX_NOTES. */
    size_t note_count, option_count;
    const char *const *notes;
    const struct table_option *options;
};

/* Appends in a commit of its own. EINVAL if a constraint is broken or a type does not fit; EAGAIN
 * if the table has been dropped, renamed or altered so that the rows no longer belong. If `out` is
 * not NULL it gets the new version, whose `rows` the caller releases. */
int store_append(struct store *store, const struct append *append, const struct runtime *runtime,
                 struct job *job, struct table **out, struct error *err) MUST_CHECK;

/* The same as part of a transaction. */
int transaction_append(struct transaction *transaction, const struct append *append,
                       const struct runtime *runtime, struct job *job, struct error *err)
    MUST_CHECK;

/* What `table`, which may be NULL, becomes. It has the same id and versions, but an origin of 0 if
 * the old rows or the header now read differently. */
int table_append(struct store *store, struct table *table, const struct append *append,
                 const struct runtime *runtime, struct job *job, struct table **out,
                 struct error *err) MUST_CHECK;
