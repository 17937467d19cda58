#include "fs/tree/sentence.h"

#include <string.h>
#include <unistd.h>

#include "store/format/escape.h"

void sentence_append(const struct error *err, struct buffer *out)
{
    escape_controls(out, err->message, strlen(err->message));
    if (*err->hint) {
        buffer_puts(out, " (");
        escape_controls(out, err->hint, strlen(err->hint));
        buffer_puts(out, ")");
    }
    buffer_puts(out, "\n");
}

void sentence_print(const struct error *err, int fd, struct budget *budget)
{
    struct buffer line;

    if (fd < 0)
        return;
    buffer_init(&line, budget);
    buffer_puts(&line, "colfs: ");
    sentence_append(err, &line);

    ssize_t written = line.failed ? 0 : write(fd, line.data, line.size);
    (void)written;
    buffer_fini(&line);
}
