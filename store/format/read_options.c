#include "store/format/read_options.h"

#include <stdlib.h>

const char *const read_choice_names[] = { "guess", "yes", "no", NULL };
const char *const date_order_names[] = { "guess", "dmy", "mdy", "ymd", NULL };
const char *const decimal_names[] = { "guess", "point", "comma", NULL };

static int refuse(const char *key, const char *value, const char *wanted, struct error *err)
{
    return error_set(err, -EINVAL, "--%s cannot be \"%s\": it takes %s", key, value, wanted);
}

static int choose(const char *key, const char *value, const char *const *names, unsigned *out,
                  struct error *err)
{
    for (unsigned i = 0; names[i]; i++) {
        if (strcasecmp(value, names[i]) == 0) {
            *out = i;
            return 0;
        }
    }
    return refuse(key, value,
                  names == date_order_names ? "dmy, mdy or ymd"
                  : names == decimal_names  ? "point or comma"
                                            : "yes or no",
                  err);
}

static int set_separator(struct read_options *options, const char *value, struct error *err)
{
    if (strcasecmp(value, "tab") == 0 || strcmp(value, "\\t") == 0)
        value = "\t";
    if (strlen(value) != 1 || (uint8_t)*value > '~' || strchr("\"\r\n", *value))
        return refuse("delimiter", value, "one ASCII character other than a quote, or tab", err);
    options->separator = *value;
    return 0;
}

static int set_skip(struct read_options *options, const char *value, struct error *err)
{
    if (!*value || value[strspn(value, "0123456789")])
        return refuse("skip", value, "a number of lines", err);
    options->skips = true;
    options->skipped_lines = strtoull(value, NULL, 10);
    return 0;
}

static int add_nulls(struct read_options *options, const char *words, struct arena *arena,
                     struct error *err)
{
    for (const char *end;; words = end + 1) {
        end = strchrnul(words, '\n');
        if (!ARENA_PUSH(arena, options->nulls, options->null_count,
                        (struct text){ words, end - words }))
            return error_memory(err);
        if (!*end)
            return 0;
    }
}

int read_options_set(struct read_options *options, const char *key, const char *value,
                     struct arena *arena, struct error *err)
{
    if (!(value = arena_strdup(arena, value)))
        return error_memory(err);
    if (strcmp(key, "delimiter") == 0)
        return set_separator(options, value, err);
    if (strcmp(key, "header") == 0)
        return choose(key, value, read_choice_names, &options->header, err);
    if (strcmp(key, "quotes") == 0)
        return choose(key, value, read_choice_names, &options->quotes, err);
    if (strcmp(key, "escapes") == 0)
        return choose(key, value, read_choice_names, &options->escapes, err);
    if (strcmp(key, "skip") == 0)
        return set_skip(options, value, err);
    if (strcmp(key, "null") == 0)
        return add_nulls(options, value, arena, err);
    if (strcmp(key, "date-order") == 0)
        return choose(key, value, date_order_names, &options->date_order, err);
    if (strcmp(key, "decimal") == 0)
        return choose(key, value, decimal_names, &options->decimal, err);
    if (strcmp(key, "encoding") != 0)
        return error_set(err, -EINVAL, "unknown load option \"%s\"", key);
    /* After a slash, iconv takes orders to drop or change characters. */
    if (!*value || strchr(value, '/'))
        return refuse(key, value, "the name of an encoding", err);
    options->encoding = value;
    return 0;
}
