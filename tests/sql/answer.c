#include "tests/sql/answer.h"

#include <openssl/evp.h>
#include <stdlib.h>

#include "store/format/escape.h"
#include "store/vector/value_text.h"

/* Small, so that larger results arrive in several parts. */
enum { FETCH_BYTES = 1 << 20 };

struct reader {
    const struct schema *schema;
    const char *letters; /* a type letter for each column; NULL for exact text */
    struct arena *arena;
    struct lines rows; /* with tabs between the values */
    struct buffer row;
};

static void append_lettered(struct buffer *out, char letter, const char *text)
{
    if (letter == 'I') {
        bool is_plain = !strpbrk(text, "eE");
        buffer_printf(out, "%lld",
                      is_plain ? strtoll(text, NULL, 10) : (long long)strtod(text, NULL));
    } else if (letter == 'R') {
        buffer_printf(out, "%.3f", strtod(text, NULL));
    } else {
        for (const char *c = text; *c; c++)
            buffer_append(out, *c >= ' ' && *c <= '~' ? c : "@", 1);
    }
}

static int append_value(struct reader *reader, size_t column, struct value value, struct error *err)
{
    struct type type = reader->schema->columns[column].type;
    char letter = reader->letters ? reader->letters[column] : 'T';
    struct text text = { "NULL", strlen("NULL") };

    if (type.id == TYPE_BOOLEAN && letter != 'T')
        type = TYPE_OF(TYPE_INTEGER);
    if (!value.is_null)
        TRY(value_format(type, &value, reader->arena, &text, err));
    if (!text.size && letter == 'T')
        text = (struct text){ "(empty)", strlen("(empty)") };

    if (!reader->letters || value.is_null) {
        escape_controls(&reader->row, text.data, text.size);
        return 0;
    }
    const char *terminated = arena_strndup(reader->arena, text.data, text.size);
    if (!terminated)
        return error_memory(err);
    append_lettered(&reader->row, letter, terminated);
    return 0;
}

/* Every value has been followed by a tab. */
static int end_row(struct reader *reader, struct error *err)
{
    TRY(buffer_check(&reader->row, err));
    char *row = arena_strndup(reader->arena, reader->row.data, reader->row.size - 1);
    reader->row.size = 0;
    return lines_add(&reader->rows, reader->arena, row, err);
}

static int read_batch(void *context, const struct batch *batch, struct error *err)
{
    struct reader *reader = context;

    for (size_t row = 0; row < batch->row_count; row++) {
        for (size_t column = 0; column < batch->column_count; column++) {
            TRY(append_value(reader, column, vector_value(&batch->columns[column], row), err));
            buffer_puts(&reader->row, "\t");
        }
        TRY(end_row(reader, err));
    }
    return 0;
}

static int read_rows(struct reader *reader, struct engine *engine, struct query *query,
                     struct error *err)
{
    struct engine_status status;
    struct job job = { 0 };

    engine->ops->status(engine, &status);
    for (bool done = false; !done;) {
        struct rows *rows;
        TRY(engine->ops->query_fetch(query, FETCH_BYTES, &job, &rows, &done, err));
        int rc =
            rows->ops->read(rows, 0, rows->batch_count, &status.runtime, read_batch, reader, err);
        rows_unref(rows);
        TRY(rc);
    }
    return 0;
}

static int read_header(struct reader *reader, bool as_types, struct error *err)
{
    for (size_t i = 0; i < reader->schema->column_count; i++) {
        const struct column *column = &reader->schema->columns[i];
        buffer_printf(&reader->row, "%s\t", as_types ? type_name(column->type).text : column->name);
    }
    return end_row(reader, err);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void sort_lines(struct lines lines, size_t first)
{
    if (lines.count > first)
        qsort(lines.items + first, lines.count - first, sizeof *lines.items, compare_lines);
}

static int split_values(struct lines rows, struct arena *arena, struct lines *out,
                        struct error *err)
{
    for (size_t i = 0; i < rows.count; i++)
        for (char *rest = rows.items[i]; rest;)
            TRY(lines_add(out, arena, strsep(&rest, "\t"), err));
    return 0;
}

static int read_answer(struct reader *reader, struct engine *engine, struct query *query,
                       const char *arguments, struct lines *out, struct error *err)
{
    if (strstr(arguments, " names"))
        TRY(read_header(reader, false, err));
    if (strstr(arguments, " types"))
        TRY(read_header(reader, true, err));
    size_t header_count = reader->rows.count;
    TRY(read_rows(reader, engine, query, err));

    /* A tab sorts before every character of a value, so rows sort as their values do. */
    if (strstr(arguments, " rowsort"))
        sort_lines(reader->rows, header_count);
    *out = reader->letters ? (struct lines){ 0 } : reader->rows;
    if (reader->letters)
        TRY(split_values(reader->rows, reader->arena, out, err));
    if (strstr(arguments, " valuesort"))
        sort_lines(*out, 0);
    return 0;
}

int answer_read(struct engine *engine, struct query *query, const char *arguments,
                struct arena *arena, struct lines *out, struct error *err)
{
    struct reader reader = { .schema = &query->schema, .arena = arena };

    if (strncmp(arguments, "exact", strlen("exact")) != 0) {
        reader.letters = arguments;
        if (strspn(arguments, "IRT") != query->schema.column_count)
            return error_set(err, -EINVAL, "the result has %zu columns",
                             query->schema.column_count);
    }
    buffer_init(&reader.row, arena->budget);
    int rc = read_answer(&reader, engine, query, arguments, out, err);
    buffer_fini(&reader.row);
    return rc;
}

static char *describe_by_hash(struct lines lines, struct arena *arena)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    struct buffer text;

    buffer_init(&text, arena->budget);
    for (size_t i = 0; i < lines.count; i++)
        buffer_printf(&text, "%s\n", lines.items[i]);
    bool hashed = EVP_Digest(text.data, text.size, digest, &size, EVP_md5(), NULL);

    text.size = 0;
    buffer_printf(&text, "%zu values hashing to ", lines.count);
    for (unsigned i = 0; i < size; i++)
        buffer_printf(&text, "%02x", digest[i]);
    char *line = hashed && !text.failed ? arena_strndup(arena, text.data, text.size) : NULL;
    buffer_fini(&text);
    return line;
}

int answer_check(struct lines answer, struct lines expected, struct arena *arena, struct error *err)
{
    if (expected.count == 1 && strstr(expected.items[0], " values hashing to ")) {
        struct lines hashed = { 0 };
        TRY(lines_add(&hashed, arena, describe_by_hash(answer, arena), err));
        answer = hashed;
    }
    for (size_t i = 0; i < MAX(answer.count, expected.count); i++) {
        const char *got = i < answer.count ? answer.items[i] : "(no more)";
        const char *wanted = i < expected.count ? expected.items[i] : "(no more)";
        if (strcmp(got, wanted) != 0)
            return error_set(err, -EINVAL, "answer line %zu is <%s>, not <%s>", i + 1, got, wanted);
    }
    return 0;
}
