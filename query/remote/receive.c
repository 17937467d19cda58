#include "query/remote/receive.h"

#include "query/remote/decode.h"
#include "query/remote/spooled_rows.h"

/* A batch of long rows ends early. */
enum { BATCH_MAX_BYTES = 1 << 20 };

static int parse_into(struct type type, struct text text, void *values, size_t row,
                      struct arena *arena, struct error *err)
{
    struct value value;

    TRY(value_parse(type, text, ROUNDING_REFUSED, arena, &value, err));
    vector_store(type_lane(type), values, row, &value);
    return 0;
}

static void measure_numeric(struct incoming *column, struct text text)
{
    const char *point = memchr(text.data, '.', text.size), *end = text.data + text.size;
    size_t whole = (point ? point : end) - text.data - (*text.data == '-');

    column->whole_digits = MAX(column->whole_digits, is_digit(end[-1]) ? whole : SIZE_MAX / 2);
    column->scale = MAX(column->scale, point ? (size_t)(end - point - 1) : 0);
}

static int put_null(struct receiver *r, size_t index, struct error *err)
{
    struct vector *vector = &r->vectors[index];
    struct value zero = { .integer = 0 };

    if (!vector->nulls && !vector_create_nulls(vector, BATCH_ROWS, &r->arena))
        return error_memory(err);
    mask_set((uint64_t *)vector->nulls, r->row_count);
    if (vector->lane == LANE_TEXT)
        zero.text = text_empty;
    vector_store(vector->lane, r->columns[index].values, r->row_count, &zero);
    return 0;
}

static ALWAYS_INLINE int put_cell(struct receiver *r, size_t index, struct text cell,
                                  bool is_binary, struct error *err)
{
    struct incoming *column = &r->columns[index];
    int rc;

    if (is_binary)
        rc = decode_binary(column, cell, r->row_count, &r->arena, err);
    else if (!(rc = decode_plain_text(cell, &r->arena, &cell, err)))
        rc = parse_into(column->type, cell, column->values, r->row_count, &r->arena, err);
    if (rc == -EINVAL) {
        error_prefix(err, "column \"%s\"", r->schema.columns[index].name);
        error_hint(err, "cast it to text in a query");
    }
    if (!rc && column->is_lacking && column->oid == OID_NUMERIC)
        measure_numeric(column, ((const struct text *)column->values)[r->row_count]);
    return rc;
}

static int take_copied(struct receiver *r, const char *at, const char *end, struct error *err)
{
    if (!r->has_header) {
        if (end - at < COPY_HEADER_BYTES || memcmp(at, COPY_HEADER, COPY_HEADER_BYTES) != 0)
            return refuse_malformed(err);
        at += COPY_HEADER_BYTES;
        r->has_header = true;
    }
    if (at == end || (end - at == 2 && big_endian_load(at, 2) == UINT16_MAX))
        return 0;
    if (end - at < 2 || big_endian_load(at, 2) != r->schema.column_count)
        return refuse_malformed(err);
    r->size_bytes += end - at;
    at += 2;
    for (size_t i = 0; i < r->schema.column_count; i++) {
        int32_t size = end - at < 4 ? INT32_MAX : (int32_t)big_endian_load(at, 4);
        if (size > end - at - 4)
            return refuse_malformed(err);
        TRY(size < 0 ? put_null(r, i, err)
                     : put_cell(r, i, (struct text){ at + 4, size }, true, err));
        at += 4 + MAX(size, 0);
    }
    r->row_count++;
    return at == end ? 0 : refuse_malformed(err);
}

static int receive_copied(struct receiver *r, struct error *err)
{
    char *row;
    size_t size;

    TRY(link_copy_get(r->link, &row, &size, err));
    if ((r->is_done = !row))
        return 0;
    int rc = take_copied(r, row, row + size, err);
    PQfreemem(row);
    return rc;
}

static int take_single(struct receiver *r, const PGresult *row, struct error *err)
{
    if ((size_t)PQnfields(row) != r->schema.column_count)
        return refuse_malformed(err);
    for (int i = 0; i < PQnfields(row); i++) {
        struct text cell = { PQgetvalue(row, 0, i), PQgetlength(row, 0, i) };
        TRY(PQgetisnull(row, 0, i) ? put_null(r, i, err) : put_cell(r, i, cell, false, err));
        r->size_bytes += cell.size + 1;
    }
    r->row_count++;
    return 0;
}

static int receive_single(struct receiver *r, struct error *err)
{
    PGresult *row;

    TRY(link_next(r->link, &row, err));
    if ((r->is_done = PQresultStatus(row) != PGRES_SINGLE_TUPLE))
        return link_finish_from(r->link, row, err);
    int rc = take_single(r, row, err);
    PQclear(row);
    return rc;
}

static int receive_batch(struct receiver *r, struct error *err)
{
    arena_reset(&r->arena);
    r->row_count = r->size_bytes = 0;
    for (size_t i = 0; i < r->schema.column_count; i++)
        if (!(r->columns[i].values =
                  vector_create(&r->vectors[i], r->columns[i].lane, BATCH_ROWS, &r->arena)))
            return error_memory(err);
    while (!r->is_done && r->row_count < BATCH_ROWS && r->size_bytes < BATCH_MAX_BYTES)
        TRY(r->is_binary ? receive_copied(r, err) : receive_single(r, err));
    return 0;
}

static int receive_rows(struct receiver *r, size_t size_bytes, struct rows *rows, struct error *err)
{
    size_t total = 0;

    do {
        TRY(job_check(r->link->job, err));
        TRY(receive_batch(r, err));
        struct batch batch = { r->row_count, NULL, r->schema.column_count, r->vectors };
        if (batch.row_count)
            TRY(spooled_rows_add(rows, &batch, err));
        r->link->job->rows_done += batch.row_count;
        total += r->size_bytes;
    } while (!r->is_done && total < size_bytes);
    return 0;
}

int receiver_fetch(struct receiver *r, size_t size_bytes, const struct runtime *runtime,
                   struct rows **out, struct error *err)
{
    struct rows *rows;

    TRY(spooled_rows_create(&r->schema, runtime, &rows, err));
    int rc = receive_rows(r, size_bytes, rows, err);
    if (rc)
        rows_unref(rows);
    else
        *out = rows;
    return rc;
}

struct settlement {
    const struct schema *from;
    struct rows *rows;
    struct arena arena;
};

static int settle_column(struct vector *vector, struct type type, size_t count, struct arena *arena,
                         struct error *err)
{
    struct vector texts = *vector;
    void *values = vector_create(vector, type_lane(type), count, arena);
    if (!values)
        return error_memory(err);

    memset(values, 0, count * lane_size(vector->lane));
    vector->nulls = texts.nulls;
    for (size_t row = 0; row < count; row++)
        if (!vector_is_null(&texts, row))
            TRY(parse_into(type, vector_text(&texts, row), values, row, arena, err));
    return 0;
}

static int settle_batch(void *context, const struct batch *batch, struct error *err)
{
    struct settlement *s = context;

    arena_reset(&s->arena);
    struct vector *vectors =
        arena_copy(&s->arena, batch->columns, batch->column_count * sizeof *vectors);
    if (!vectors)
        return error_memory(err);
    for (size_t i = 0; i < batch->column_count; i++) {
        struct type type = s->rows->schema.columns[i].type;
        if (type.id != s->from->columns[i].type.id)
            TRY(settle_column(&vectors[i], type, batch->row_count, &s->arena, err));
    }
    return spooled_rows_add(
        s->rows, &(struct batch){ batch->row_count, NULL, batch->column_count, vectors }, err);
}

static int settle(const struct receiver *r, const struct runtime *runtime, struct rows *rows,
                  struct settlement *s, struct error *err)
{
    size_t count = r->schema.column_count;
    struct column *columns = arena_copy(&s->arena, r->schema.columns, count * sizeof *columns);
    bool changes = false;
    if (!columns)
        return error_memory(err);

    for (size_t i = 0; i < count; i++) {
        const struct incoming *column = &r->columns[i];
        if (column->is_lacking && column->oid == OID_NUMERIC &&
            column->whole_digits + column->scale <= NUMERIC_MAX_DIGITS) {
            columns[i].type = TYPE_NUMERIC_OF(NUMERIC_MAX_DIGITS, column->scale);
            changes = true;
        }
    }
    if (!changes)
        return 0;
    TRY(spooled_rows_create(&(struct schema){ count, columns }, runtime, &s->rows, err));
    return rows->ops->read(rows, 0, rows->batch_count, runtime, settle_batch, s, err);
}

int receiver_settle(const struct receiver *r, const struct runtime *runtime, struct rows **rows,
                    struct error *err)
{
    struct settlement s = { &r->schema };

    arena_init(&s.arena, runtime->budget);
    int rc = settle(r, runtime, *rows, &s, err);
    arena_fini(&s.arena);
    if (rc || !s.rows) {
        rows_unref(s.rows);
        return rc;
    }
    rows_unref(*rows);
    *rows = s.rows;
    return 0;
}

int receiver_init(struct receiver *r, struct link *link, struct arena *arena, struct error *err)
{
    int count = PQnfields(link->result);
    struct column *columns = ARENA_NEW(arena, struct column, count);

    *r = (struct receiver){ link, { count, columns }, ARENA_NEW(arena, struct incoming, count) };
    arena_init(&r->arena, arena->budget);
    if (!columns || !r->columns || !(r->vectors = ARENA_NEW(arena, struct vector, count)))
        return error_memory(err);
    for (int i = 0; i < count; i++) {
        struct incoming *column = &r->columns[i];
        struct server_type server = { PQftype(link->result, i), PQfmod(link->result, i) };

        column->oid = server.oid;
        column->is_lacking = !type_from_server(server, &column->type);
        column->lane = type_lane(column->type);
        if (lane_is_integer(column->lane))
            type_limits(column->type, &column->min, &column->max);
        columns[i] = (struct column){ arena_strdup(arena, PQfname(link->result, i)), column->type };
        if (!columns[i].name)
            return error_memory(err);
    }
    return 0;
}

void receiver_fini(struct receiver *r)
{
    arena_fini(&r->arena);
}

/* A session may have changed these, and its values would then be misread. */
static int check_setting(const struct link *link, const char *name, const char *start,
                         struct error *err)
{
    const char *value = PQparameterStatus(link->conn, name);

    if (value && strncmp(value, start, strlen(start)) == 0)
        return 0;
    return error_set(err, -EINVAL, "rows can only be read while %s is %s", name, start);
}

int receiver_start(struct receiver *r, const struct translation *statement, struct error *err)
{
    struct link *link = r->link;

    TRY(check_setting(link, "client_encoding", "UTF8", err));
    r->is_binary = translation_is_query(statement) && !statement->parameter_count;
    for (size_t i = 0; i < r->schema.column_count; i++)
        r->is_binary &= decode_is_possible(&r->columns[i]);
    if (r->is_binary)
        return link_run(link, err, "copy (%s) to stdout (format binary)", statement->sql);

    TRY(check_setting(link, "DateStyle", "ISO", err));
    TRY(check_setting(link, "IntervalStyle", "postgres", err));
    if (!translation_send(statement, link))
        return link_finish(link, false, err);
    PQsetSingleRowMode(link->conn);
    return 0;
}
