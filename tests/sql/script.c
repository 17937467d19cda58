#include "tests/sql/script.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/base/buffer.h"

int lines_add(struct lines *lines, struct arena *arena, char *line, struct error *err)
{
    return line && ARENA_PUSH(arena, lines->items, lines->count, line) ? 0 : error_memory(err);
}

static int read_lines(const char *path, struct arena *arena, struct lines *out, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_system(err, "opening %s", path);

    char *line = NULL;
    size_t capacity = 0;
    int rc = 0;
    while (!rc && getline(&line, &capacity, file) >= 0)
        rc = lines_add(out, arena, arena_strndup(arena, line, strcspn(line, "\r\n")), err);
    if (!rc && ferror(file))
        rc = error_system(err, "reading %s", path);
    free(line);
    fclose(file);
    return rc;
}

/* {{3|a@ }} becomes "a1 a2 a3 ". */
static void append_expanded(struct buffer *out, const char *line)
{
    const char *open, *close;

    while ((open = strstr(line, "{{")) && (close = strstr(open, "}}"))) {
        char *bar;
        unsigned long count = strtoul(open + 2, &bar, 10);

        buffer_append(out, line, open - line);
        for (unsigned long i = 1; i <= count; i++) {
            for (const char *c = bar + 1; c < close; c++) {
                if (*c == '@')
                    buffer_printf(out, "%lu", i);
                else
                    buffer_append(out, c, 1);
            }
        }
        line = close + 2;
    }
    buffer_puts(out, line);
}

static const char *join_sql(char *const *lines, size_t count, struct arena *arena)
{
    struct buffer sql;

    buffer_init(&sql, arena->budget);
    for (size_t i = 0; i < count; i++) {
        append_expanded(&sql, lines[i]);
        buffer_puts(&sql, i + 1 < count ? "\n" : "");
    }
    buffer_append(&sql, "", 1);
    const char *text = sql.failed ? NULL : arena_strdup(arena, sql.data);
    buffer_fini(&sql);
    return text;
}

/* Cuts `text` after its first word, and returns the rest. */
static char *cut_word(char *text)
{
    char *rest = strchrnul(text, ' ');

    if (*rest)
        *rest++ = '\0';
    return rest;
}

static bool is_our_name(char *text)
{
    cut_word(text);
    return strcmp(text, "colfs") == 0 || strcmp(text, "postgresql") == 0;
}

/* Reads the lines from `first` up to `end`. Leaves out->kind NULL if they hold nothing to run. */
static int read_record(char **lines, size_t first, size_t end, struct arena *arena,
                       struct record *out, struct error *err)
{
    for (; first < end && !out->kind; first++) {
        char *word = lines[first], *rest = cut_word(word);
        bool is_only = strcmp(word, "onlyif") == 0;

        if (is_only || strcmp(word, "skipif") == 0) {
            if (is_our_name(rest) != is_only)
                return 0;
        } else if (word[0] != '#' && strcmp(word, "hash-threshold") != 0) {
            *out = (struct record){ .line = first + 1, .kind = word, .arguments = rest };
        }
    }

    size_t rule = first;
    while (rule < end && strcmp(lines[rule], "----") != 0)
        rule++;
    if (rule < end)
        out->expected = (struct lines){ end - rule - 1, lines + rule + 1 };
    out->sql = join_sql(lines + first, rule - first, arena);
    return out->sql ? 0 : error_memory(err);
}

int script_read(const char *path, struct arena *arena, struct script *out, struct error *err)
{
    struct lines file = { 0 };

    TRY(read_lines(path, arena, &file, err));
    *out = (struct script){ 0 };
    for (size_t first = 0, end; first < file.count; first = end + 1) {
        struct record record = { 0 };

        for (end = first; end < file.count && file.items[end][0];)
            end++;
        TRY(read_record(file.items, first, end, arena, &record, err));
        if (record.kind && !ARENA_PUSH(arena, out->records, out->record_count, record))
            return error_memory(err);
    }
    return out->record_count ? 0 : error_set(err, -EINVAL, "%s has no records", path);
}
