/* verb.h: what a statement's first words say about it.
 *
 * The listener keeps the state of a connection itself, so it reads the statements that concern
 * that state. All others go to the engine as they are.
 */
#pragma once

#include "store/base/arena.h"
#include "store/base/error.h"
#include "store/vector/value.h"

enum verb_kind {
    VERB_EMPTY,
    VERB_QUERY,
    VERB_CHANGE, /* whatever is none of the others */
    VERB_BEGIN,
    VERB_COMMIT,
    VERB_ROLLBACK,
    VERB_SET_TRANSACTION,
    VERB_SET, /* also RESET */
    VERB_SHOW,
    VERB_DEALLOCATE,
    VERB_DISCARD,
    VERB_COPY_OUT,
};

struct copy_options {
    bool is_csv, has_header;
};

struct verb {
    enum verb_kind kind;
    char tag[32]; /* for CommandComplete, without a count */
    /* Of a setting, or NULL if only the engine can read it; of a prepared statement, or NULL for
     * all. */
    const char *name;
    const char *value; /* of a setting; NULL for its default */
    const char *query; /* of COPY: the rows to give */
    struct copy_options copy;
};

/* `sql` is terminated. A mode of a transaction is given as the setting that it stands for. */
int verb_read(struct text sql, struct arena *arena, struct verb *out, struct error *err) MUST_CHECK;

enum { PARAMETERS_MAX = UINT16_MAX };

/* The highest n of any $n in terminated `sql`, up to PARAMETERS_MAX. */
size_t verb_count_parameters(struct text sql);
