/* sql_command.c: but at the prompt, Ctrl-C simply ends this process. A mount then cancels the
 * statement, and a store of our own loses only what was not committed. */
#include "fs/cli/commands.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fs/cli/prompt.h"

enum { INPUT_BYTES = 64 << 10 };

static int run_standard_input(struct client *client, struct error *err)
{
    char input[INPUT_BYTES];
    ssize_t size;

    while ((size = read(STDIN_FILENO, input, sizeof input)) > 0)
        TRY(client_run(client, (struct text){ input, size }, err));
    return size < 0 ? error_system(err, "reading standard input") : 0;
}

static int run(struct client *client, const char *sql, uint64_t *row_count, struct error *err)
{
    TRY(sql ? client_run(client, (struct text){ sql, strlen(sql) }, err)
            : run_standard_input(client, err));
    TRY(client_send(client, NULL, err));
    TRY(client_print_result(client, err));
    return client->ops->count_rows(client, row_count, err);
}

int command_sql(const struct options *options, struct budget *budget, uint64_t *row_count,
                struct error *err)
{
    const char *format = options->format ? options->format : isatty(STDOUT_FILENO) ? "txt" : "csv";
    struct client client;

    if (!format_find(format))
        return error_set(err, -EINVAL, "the format \"%s\" is not supported", format);
    if (format_is_spooled(format_find(format)) && isatty(STDOUT_FILENO))
        return error_set(err, -EINVAL, "%s is not text; send it to a file or a pipe", format);
    if (!options->sql && isatty(STDIN_FILENO))
        return prompt_run(options, format, budget, row_count, err);
    TRY(client_open(&client, options, format, budget, err));
    int rc = run(&client, options->sql, row_count, err);
    client_close(&client);
    return rc;
}
