/* answer.h: a query's result as the lines of a test file. */
#pragma once

#include "query/engine.h"
#include "tests/sql/script.h"

/* Runs the query to its end. `arguments` are those of its record: the form, then the order. */
int answer_read(struct engine *engine, struct query *query, const char *arguments,
                struct arena *arena, struct lines *out, struct error *err) MUST_CHECK;

/* Fails, saying where they differ. `expected` may be the one line "N values hashing to MD5". */
int answer_check(struct lines answer, struct lines expected, struct arena *arena, struct error *err)
    MUST_CHECK;
