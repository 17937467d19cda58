/* options.h: the command line. */
#pragma once

#include "store/base/arena.h"
#include "store/base/error.h"

enum command {
    COMMAND_MOUNT,
    COMMAND_UNMOUNT,
    COMMAND_SQL,
    COMMAND_LOAD,
    COMMAND_BACKUP,
    COMMAND_CHECK,
    COMMAND_HELP,
    COMMAND_VERSION
};

/* Its texts are in the arena or on the command line. Those that were not given are NULL. */
struct options {
    enum command command;
    const char *directory;
    const char *destination; /* of a backup */
    const char *data;
    const char *engine;
    const char *config;
    char **assignments; /* key=value */
    size_t assignment_count;

    bool foreground;
    const char *mount_options; /* joined by commas */
    const char *listen, *password_file;

    const char *sql;
    const char *format;
    bool exit_status;

    const char **files;
    size_t file_count;
    const char *table;
    bool append;
    const char **overrides; /* key=value */
    size_t override_count;
};

extern const char options_help[];

int options_parse(int argc, char **argv, struct arena *arena, struct options *out,
                  struct error *err) MUST_CHECK;
