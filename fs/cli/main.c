#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "config.h"
#include "fs/cli/commands.h"
#include "fs/tree/sentence.h"

enum { STATUS_OK, STATUS_FAILED, STATUS_NO_ROWS = 1, STATUS_ERROR };

static int run_command(const struct options *options, struct budget *budget, uint64_t *row_count,
                       struct error *err)
{
    switch (options->command) {
    case COMMAND_MOUNT:
        return command_mount(options, err);
    case COMMAND_UNMOUNT:
        return command_unmount(options, err);
    case COMMAND_SQL:
        return command_sql(options, budget, row_count, err);
    case COMMAND_LOAD:
        return command_load(options, budget, err);
    case COMMAND_BACKUP:
        return command_backup(options, budget, err);
    case COMMAND_CHECK:
        return command_check(options, budget, err);
    case COMMAND_HELP:
        fputs(options_help, stdout);
        break;
    case COMMAND_VERSION:
        puts(PACKAGE_STRING);
        break;
    }
    return fflush(stdout) ? error_system(err, "writing") : 0;
}

/* Returns the exit status; a failure is left in `err`. */
static int run(int argc, char **argv, struct arena *arena, struct error *err)
{
    struct options options;
    uint64_t row_count = 0;

    if (options_parse(argc, argv, arena, &options, err))
        return STATUS_ERROR;
    if (run_command(&options, arena->budget, &row_count, err))
        return options.exit_status ? STATUS_ERROR : STATUS_FAILED;
    err->code = 0;
    return options.command == COMMAND_SQL && options.exit_status && !row_count ? STATUS_NO_ROWS
                                                                               : STATUS_OK;
}

/* If one of them were closed, a file of the store would take its number and its output. */
static void open_standard_descriptors(void)
{
    int fd;

    while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

int main(int argc, char **argv)
{
    struct budget budget;
    struct arena arena;
    struct error err;

    open_standard_descriptors();
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, like any other */
    budget_init(&budget, NULL, SIZE_MAX);
    arena_init(&arena, &budget);
    int status = run(argc, argv, &arena, &err);
    if (err.code)
        sentence_print(&err, STDERR_FILENO, &budget);
    arena_fini(&arena);
    return status;
}
