/* sql_command.c: Ctrl-C simply ends this process. A mount then cancels the statement, and a store
 * of our own loses only what was not committed. */
#include "fs/cli/commands.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fs/cli/client.h"

enum { INPUT_BYTES = 64 << 10 };

static int print_result(struct client *client, struct error *err)
{
    for (struct text text;;) {
        TRY(client->ops->receive(client, &text, err));
        if (!text.size)
            return 0;
        if (fwrite(text.data, 1, text.size, stdout) != text.size || fflush(stdout))
            return error_system(err, "writing the result");
    }
}

static int run_text(struct client *client, struct text sql, struct error *err)
{
    while (sql.size) {
        struct text taken = sql;
        TRY(client->ops->send(client, &taken, err));
        TRY(print_result(client, err));
        sql = (struct text){ sql.data + taken.size, sql.size - taken.size };
    }
    return 0;
}

static int run_standard_input(struct client *client, struct error *err)
{
    char input[INPUT_BYTES];
    ssize_t size;

    while ((size = read(STDIN_FILENO, input, sizeof input)) > 0)
        TRY(run_text(client, (struct text){ input, size }, err));
    return size < 0 ? error_system(err, "reading standard input") : 0;
}

static int run(struct client *client, const char *sql, uint64_t *row_count, struct error *err)
{
    TRY(sql ? run_text(client, (struct text){ sql, strlen(sql) }, err)
            : run_standard_input(client, err));
    TRY(client->ops->send(client, NULL, err));
    TRY(print_result(client, err));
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
    if (!options->sql && isatty(STDIN_FILENO)) {
        error_format(err, -EOPNOTSUPP, "a prompt is not supported");
        error_hint(err, "give the SQL as an argument, or in a pipe or a file");
        return -EOPNOTSUPP;
    }
    TRY(client_open(&client, options, format, budget, err));
    int rc = run(&client, options->sql, row_count, err);
    client.ops->close(&client);
    return rc;
}
