#include "store/format/input.h"

#include <string.h>

static const struct {
    const char *ending;
    enum input_format format;
} formats[] = {
    { ".csv", INPUT_CSV },         { ".txt", INPUT_CSV },          { ".tsv", INPUT_TSV },
    { ".json", INPUT_JSON },       { ".jsonl", INPUT_JSON_LINES }, { ".ndjson", INPUT_JSON_LINES },
    { ".parquet", INPUT_PARQUET },
};

/* If the first `*size` bytes of `name` end with `ending`, leaves that out of them. */
static bool take_ending(const char *name, size_t *size, const char *ending)
{
    size_t ending_size = strlen(ending);

    if (*size < ending_size || strncasecmp(name + *size - ending_size, ending, ending_size) != 0)
        return false;
    *size -= ending_size;
    return true;
}

size_t input_kind_of(const char *name, struct input_kind *out)
{
    size_t size = strlen(name);

    out->compression = take_ending(name, &size, ".gz")    ? INPUT_GZIP
                       : take_ending(name, &size, ".zst") ? INPUT_ZSTD
                                                          : INPUT_PLAIN;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!take_ending(name, &size, formats[i].ending))
            continue;
        out->format = formats[i].format;
        return out->format == INPUT_PARQUET && out->compression != INPUT_PLAIN ? 0 : size;
    }
    return 0;
}

int input_refuse_name(struct error *err)
{
    error_format(err, -EINVAL, "a file of this name cannot be loaded");
    error_hint(err, "use NAME.csv, .tsv, .txt, .json, .jsonl or .ndjson, each also with .gz or "
                    ".zst, or NAME.parquet");
    return -EINVAL;
}
