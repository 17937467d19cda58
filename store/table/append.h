/* append.h: adding rows to the end of a table.
 *
 * A1. Appends never conflict with each other. Each is fitted to the table as it is at the commit,
 *     which may have gained columns or wider types since the rows were read.
 * A2. NOT NULL, PRIMARY KEY and UNIQUE are checked here, so a caller need not.
 */
#pragma once

#include "store/table/store.h"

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

    /* Are added to the table's. An option replaces one with the same key. */
    size_t note_count, option_count;
    const char *const *notes;
    const struct table_option *options;
};

/* The narrowest type that holds the values of both: more digits, a number as a double, or a date as
 * a timestamp. False if there is none. A column that is all NULL takes any type besides. */
bool type_widen(struct type a, struct type b, struct type *out);

/* Appends in a commit of its own. EINVAL if a constraint is broken or a type does not fit; EAGAIN
 * if the table has been dropped, renamed or altered so that the rows no longer belong. If `out` is
 * not NULL it gets the new version, whose `rows` the caller releases. */
int store_append(struct store *store, const struct append *append, const struct runtime *runtime,
                 struct job *job, struct table **out, struct error *err) MUST_CHECK;
