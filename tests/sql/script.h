/* script.h: reads the records of a test file. docs/testing.md describes the format. */
#pragma once

#include "store/base/arena.h"
#include "store/base/error.h"

struct lines {
    size_t count;
    char **items;
};

struct record {
    unsigned line;         /* of the header */
    const char *kind;      /* the header's first word */
    const char *arguments; /* the rest of the header */
    const char *sql;       /* with its repetitions written out */
    struct lines expected; /* what follows ---- */
};

struct script {
    size_t record_count;
    struct record *records; /* without those that a condition skips */
};

int script_read(const char *path, struct arena *arena, struct script *out, struct error *err)
    MUST_CHECK;

/* Adds `line`, which is NULL if there was no memory for it. */
int lines_add(struct lines *lines, struct arena *arena, char *line, struct error *err) MUST_CHECK;
