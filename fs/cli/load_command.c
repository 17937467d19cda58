/* load_command.c: each file is one load, so a failure or Ctrl-C keeps only the files before it. */
#include "fs/cli/commands.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fs/cli/client.h"
#include "fs/cli/progress.h"
#include "fs/tree/file_name.h"
#include "fs/tree/sentence.h"

enum { READ_BYTES = 512 << 10 };

struct loading {
    const struct options *options;
    struct arena arena;
    struct client client;
    char *bytes;
    struct load_request *requests; /* one for each file */
};

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

static int make_request(struct loading *loading, size_t index, struct error *err)
{
    const struct options *options = loading->options;
    const char *path = options->files[index], *name = basename(path);
    struct load_request *request = &loading->requests[index];
    size_t stem_size = input_kind_of(name, &request->kind);
    struct file_name encoded;

    if (options->format || is_standard_input(path)) {
        const char *ending =
            arena_printf(&loading->arena, "x.%s", options->format ? options->format : "csv");
        if (!ending)
            return error_memory(err);
        if (input_kind_of(ending, &request->kind) != 1)
            return error_set(err, -EINVAL, "the format \"%s\" cannot be loaded", options->format);
        stem_size = stem_size ? stem_size : strcspn(name, ".");
    } else if (!stem_size) {
        return input_refuse_name(err);
    }
    if (!options->table && is_standard_input(path))
        return error_set(err, -EINVAL, "standard input needs --table");
    if (!is_standard_input(path) && access(path, R_OK))
        return error_system(err, "opening");

    const char *stem = arena_strndup(&loading->arena, name, stem_size);
    request->table = options->table ? options->table
                     : stem         ? arena_strdup(&loading->arena, file_name_decode(stem).text)
                                    : NULL;
    if (!request->table)
        return error_memory(err);
    if (!file_name_encode(request->table, &encoded))
        return error_set(err, -EINVAL, "the name of the table is empty or too long");
    request->mode = options->append || (options->table && index) ? LOAD_APPEND : LOAD_REPLACE;
    request->option_count = options->override_count;
    request->options = options->overrides;
    return 0;
}

static int send_bytes(struct loading *loading, int fd, struct progress *progress, struct error *err)
{
    struct client *client = &loading->client;
    uint64_t done_bytes = 0;
    ssize_t size;

    while ((size = read(fd, loading->bytes, READ_BYTES)) > 0) {
        TRY(client->ops->feed(client, (struct text){ loading->bytes, size }, err));
        progress_show(progress, done_bytes += size);
    }
    return size < 0 ? error_system(err, "reading") : 0;
}

static void tell_report(struct loading *loading, size_t index, const struct load_report *report)
{
    const char *path = loading->options->files[index];
    struct error line;

    for (size_t i = 0; i < report->note_count; i++) {
        error_format(&line, -EINVAL, "%s: note: %s", path, report->notes[i]);
        sentence_print(&line, STDERR_FILENO, loading->arena.budget);
    }
    error_format(&line, -EINVAL, "%s: %" PRIu64 " row%s into table \"%s\"", path, report->row_count,
                 report->row_count == 1 ? "" : "s", loading->requests[index].table);
    sentence_print(&line, isatty(STDERR_FILENO) ? STDERR_FILENO : -1, loading->arena.budget);
}

static int load_from(struct loading *loading, size_t index, int fd, struct error *err)
{
    struct client *client = &loading->client;
    struct load_report report;
    struct progress progress;
    struct stat stat;

    TRY(client->ops->load(client, &loading->requests[index], err));
    progress_begin(&progress, !fstat(fd, &stat) && S_ISREG(stat.st_mode) ? stat.st_size : 0);
    int rc = send_bytes(loading, fd, &progress, err);
    if (!rc)
        rc = client->ops->commit(client, &loading->arena, &report, err);
    progress_end(&progress);
    if (!rc)
        tell_report(loading, index, &report);
    return rc;
}

static int load_file(struct loading *loading, size_t index, struct error *err)
{
    const char *path = loading->options->files[index];

    if (is_standard_input(path))
        return load_from(loading, index, STDIN_FILENO, err);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, "opening");
    int rc = load_from(loading, index, fd, err);
    close(fd);
    return rc;
}

static int for_each_file(struct loading *loading,
                         int (*step)(struct loading *loading, size_t index, struct error *err),
                         struct error *err)
{
    for (size_t i = 0; i < loading->options->file_count; i++) {
        int rc = step(loading, i, err);
        if (rc)
            return error_wrap(err, rc, "%s", loading->options->files[i]);
    }
    return 0;
}

static int run(struct loading *loading, struct error *err)
{
    const struct options *options = loading->options;

    loading->bytes = arena_alloc(&loading->arena, READ_BYTES);
    loading->requests = ARENA_NEW(&loading->arena, struct load_request, options->file_count);
    if (!loading->bytes || !loading->requests)
        return error_memory(err);
    TRY(for_each_file(loading, make_request, err));
    TRY(client_open(&loading->client, options, "csv", loading->arena.budget, err));
    int rc = for_each_file(loading, load_file, err);
    client_close(&loading->client);
    return rc;
}

int command_load(const struct options *options, struct budget *budget, struct error *err)
{
    struct loading loading = { options };

    arena_init(&loading.arena, budget);
    int rc = run(&loading, err);
    arena_fini(&loading.arena);
    return rc;
}
