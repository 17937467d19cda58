/* record.h: runs one record of a test file. */
#pragma once

#include "query/engine.h"
#include "tests/sql/script.h"

struct connection {
    struct engine *engine;
    struct session *session;
    struct arena *arena; /* the caller resets it between records */
};

/* Fails, saying why, if the outcome is not the one that the record expects. */
int record_run(const struct connection *connection, const struct record *record, struct error *err)
    MUST_CHECK;
