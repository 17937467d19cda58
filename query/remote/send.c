#include "query/remote/send.h"

#include <inttypes.h>

#include "store/format/spell.h"
#include "store/vector/number_text.h"

/* About what a socket takes at once, so that the server works while the next is made. */
enum { CHUNK_BYTES = 64 << 10, CELL_MAX_BYTES = sizeof(uint32_t) + PG_VALUE_MAX_BYTES };

struct sender {
    struct link *link;
    const struct schema *schema;
    const struct server_type *types;
    struct runtime runtime;
    struct arena arena;
    struct buffer out;
    bool is_binary;
    uint64_t row_count; /* before this batch */
};

static char *put_value(char *out, struct type type, const struct vector *vector, size_t row)
{
    if (vector->lane != LANE_TEXT)
        return pg_value_write(out, type, vector, row);
    struct text text = ((const struct text *)vector->data)[row];
    return mempcpy(out, text.data, text.size);
}

static int flush(struct sender *s, size_t least_bytes, struct error *err)
{
    TRY(buffer_check(&s->out, err));
    if (s->out.size < least_bytes)
        return 0;
    TRY(link_copy_put(s->link, (struct text){ s->out.data, s->out.size }, err));
    s->out.size = 0;
    return 0;
}

static int write_binary_row(struct sender *s, const struct vector *vectors, size_t row,
                            struct error *err)
{
    size_t count = s->schema->column_count, most_bytes = (count + 1) * CELL_MAX_BYTES;

    for (size_t i = 0; i < count; i++)
        if (vectors[i].lane == LANE_TEXT && !vector_is_null(&vectors[i], row))
            most_bytes += ((const struct text *)vectors[i].data)[row].size;
    char *at = buffer_reserve(&s->out, most_bytes);
    if (!at)
        return error_memory(err);

    at = big_endian_store(at, count, 2);
    for (size_t i = 0; i < count; i++) {
        bool is_null = vector_is_null(&vectors[i], row);
        char *value = at + sizeof(uint32_t);
        char *end =
            is_null ? value : put_value(value, s->schema->columns[i].type, &vectors[i], row);
        big_endian_store(at, is_null ? UINT32_MAX : end - value, 4);
        at = end;
    }
    s->out.size = at - s->out.data;
    return flush(s, CHUNK_BYTES, err);
}

static int write_binary(struct sender *s, const struct batch *batch, struct error *err)
{
    struct vector *vectors =
        arena_copy(&s->arena, batch->columns, batch->column_count * sizeof *vectors);
    if (!vectors)
        return error_memory(err);

    for (size_t i = 0; i < batch->column_count; i++)
        TRY(vector_flatten(&vectors[i], vectors[i].lane, batch->row_count, s->runtime.isa,
                           &s->arena, err));
    for (size_t row = 0; row < batch->row_count; row++)
        TRY(write_binary_row(s, vectors, row, err));
    return 0;
}

/* Whether a number, or the seconds of a time, may have more than so many decimals. */
static bool has_more_decimals(struct text cell, int decimals)
{
    const char *end = cell.data + cell.size, *point = memchr(cell.data, '.', cell.size);
    struct number number;

    if (number_scan(cell.data + (*cell.data == '-'), end, &number) == end &&
        (memchr(cell.data, 'e', cell.size) || memchr(cell.data, 'E', cell.size)))
        return true;
    for (const char *at = point ? point + 1 : end; at < end && is_digit(*at); at++)
        if (at - point > decimals && *at != '0')
            return true;
    return false;
}

static int write_text_cell(struct sender *s, size_t column, struct text cell, size_t row,
                           struct error *err)
{
    int decimals = server_type_decimals(s->types[column]);

    if (decimals >= 0 && cell.size && has_more_decimals(cell, decimals))
        return error_set(err, -EINVAL,
                         "row %" PRIu64 ": column \"%s\" would round \"%.*s\" to %d decimals",
                         s->row_count + row + 1, s->schema->columns[column].name,
                         (int)MIN(cell.size, 100), cell.data, decimals);
    char *at = buffer_reserve(&s->out, 2 * cell.size + 1);
    if (!at)
        return error_memory(err);
    for (size_t i = 0; i < cell.size; i++) {
        char c = cell.data[i];
        char escape = c == '\n' ? 'n' : c == '\r' ? 'r' : c == '\t' ? 't' : c == '\\' ? c : 0;
        if (escape)
            *at++ = '\\';
        *at++ = escape ? escape : c;
    }
    s->out.size = at - s->out.data;
    return 0;
}

static int write_text_tile(struct sender *s, const struct batch *batch, size_t first,
                           struct error *err)
{
    size_t count = MIN(batch->row_count - first, TILE_ROWS), width = batch->column_count;
    struct text *cells = arena_alloc(&s->arena, width * TILE_ROWS * sizeof *cells);
    if (!cells)
        return error_memory(err);

    for (size_t i = 0; i < width; i++)
        TRY(spell_tile(s->schema->columns[i].type, &batch->columns[i], first, count, s->runtime.isa,
                       &s->arena, cells + i * TILE_ROWS, err));
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < width; i++) {
            if (vector_is_null(&batch->columns[i], first + row))
                buffer_puts(&s->out, "\\N");
            else
                TRY(write_text_cell(s, i, cells[i * TILE_ROWS + row], first + row, err));
            buffer_append(&s->out, i + 1 < width ? "\t" : "\n", 1);
        }
        TRY(flush(s, CHUNK_BYTES, err));
    }
    return 0;
}

static int send_batch(void *context, const struct batch *batch, struct error *err)
{
    struct sender *s = context;

    arena_reset(&s->arena);
    if (s->is_binary)
        TRY(write_binary(s, batch, err));
    for (size_t first = 0; !s->is_binary && first < batch->row_count; first += TILE_ROWS) {
        TRY(write_text_tile(s, batch, first, err));
        arena_reset(&s->arena);
    }
    s->row_count += batch->row_count;
    return 0;
}

/* The binary form needs the very type, and text lets a rounding be seen. */
static bool takes_binary(struct server_type server, struct type type)
{
    struct type same;

    if (!type_from_server(server, &same))
        return server.oid == OID_CHAR_N && type.id == TYPE_TEXT;
    return type_equal(same, type) && (type.id == TYPE_NUMERIC || server_type_decimals(server) < 0);
}

static int start(struct sender *s, const struct send_target *target, struct error *err)
{
    for (size_t i = 0; i < s->schema->column_count; i++) {
        const struct column *column = &s->schema->columns[i];
        TRY(sql_append(&s->out, err, i ? ", %I" : "%I", column->name));
        s->is_binary &= !s->types || takes_binary(s->types[i], column->type);
    }
    bool freezes = target->is_new && s->link->remote->kind == SERVER_POSTGRESQL;
    TRY(link_run(s->link, err, "copy %s (%s) from stdin (format %s%s)", target->sql_name,
                 s->out.data, s->is_binary ? "binary" : "text", freezes ? ", freeze" : ""));
    s->out.size = 0;
    if (s->is_binary)
        buffer_append(&s->out, COPY_HEADER, COPY_HEADER_BYTES);
    return 0;
}

static int send_all(struct sender *s, struct rows *rows, const struct send_target *target,
                    struct error *err)
{
    TRY(start(s, target, err));
    TRY(rows->ops->read(rows, 0, rows->batch_count, &s->runtime, send_batch, s, err));
    if (s->is_binary)
        buffer_puts(&s->out, "\377\377");
    TRY(flush(s, 1, err));
    return link_finish(s->link, PQputCopyEnd(s->link->conn, NULL), err);
}

int send_rows(struct link *link, struct rows *rows, const struct send_target *target,
              struct error *err)
{
    struct sender s = { link, &rows->schema, target->types, remote_runtime(link->remote),
                        .is_binary = true };

    arena_init(&s.arena, s.runtime.budget);
    buffer_init(&s.out, s.runtime.budget);
    int rc = send_all(&s, rows, target, err);
    buffer_fini(&s.out);
    arena_fini(&s.arena);
    return rc;
}
