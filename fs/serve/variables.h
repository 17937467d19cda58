/* variables.h: PostgreSQL's settings that clients set and read. The engine has its own.
 *
 * A value is accepted only if colfs behaves as it says.
 */
#pragma once

#include "fs/serve/channel.h"

enum variable {
    VARIABLE_MESSAGES,
    VARIABLE_DEFAULT_READ_ONLY,
    VARIABLE_READ_ONLY,
    VARIABLE_COUNT = 20,
    VARIABLE_NONE,
};

/* A plain value: copy it freely. */
struct variables {
    char values[VARIABLE_COUNT][64];
};

void variables_init(struct variables *variables, bool read_only);

enum variable variable_find(const char *name);
const char *variable_name(enum variable variable);

int variables_set(struct variables *variables, enum variable variable, const char *value,
                  struct error *err) MUST_CHECK;

/* Tells the client of those that it follows, where they differ from `known`, and updates that. */
void variables_report(const struct variables *variables, struct variables *known,
                      struct channel *channel);
