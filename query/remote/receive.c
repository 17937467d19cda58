#include "query/remote/receive.h"

#include <endian.h>

#include "query/remote/spooled_rows.h"
#include "store/vector/value_text.h"

/* A batch of long rows ends early. */
enum { BATCH_MAX_BYTES = 1 << 20, UUID_BYTES = 16 };

struct incoming {
    struct type type;
    enum lane lane;
    unsigned oid;
    bool is_lacking; /* colfs has no such type, so it is text */
    size_t wire_bytes;
    int128 min, max;
    void *values;
    size_t whole_digits, scale; /* the most so far, of a lacking numeric */
};

static uint16_t get16(const char *at)
{
    uint16_t bits;

    memcpy(&bits, at, sizeof bits);
    return be16toh(bits);
}

static uint32_t get32(const char *at)
{
    uint32_t bits;

    memcpy(&bits, at, sizeof bits);
    return be32toh(bits);
}

static uint64_t get64(const char *at)
{
    return be64toh(word_load(at));
}

static int refuse_malformed(struct error *err)
{
    return error_set(err, -EPROTO, "the server sent a row that is not as it was described");
}

static int refuse_value(const struct incoming *column, struct error *err)
{
    return error_set(err, -EINVAL, "a value is outside what colfs's %s can hold",
                     type_name(column->type).text);
}

struct wire_numeric {
    int count, weight, sign, scale;
    const char *digits;
};

static bool read_numeric(struct text cell, struct wire_numeric *out)
{
    if (cell.size < NUMERIC_HEAD_BYTES)
        return false;
    *out = (struct wire_numeric){ get16(cell.data), (int16_t)get16(cell.data + 2),
                                  get16(cell.data + 4), get16(cell.data + 6),
                                  cell.data + NUMERIC_HEAD_BYTES };
    return cell.size == NUMERIC_HEAD_BYTES + 2 * (size_t)out->count;
}

static unsigned numeric_digit(const struct wire_numeric *number, int index)
{
    return index >= 0 && index < number->count ? get16(number->digits + 2 * (size_t)index) : 0;
}

static bool scale_numeric(const struct wire_numeric *number, int scale, int128 *out)
{
    static const unsigned powers[] = { 1, 10, 100, 1000 };
    int end = number->weight + 1 + scale / NUMERIC_BASE_DIGITS, rest = scale % NUMERIC_BASE_DIGITS;
    uint128 scaled = 0;

    if (number->sign & ~NUMERIC_NEGATIVE || number->scale > scale)
        return false;
    for (int i = 0; i < end; i++) {
        if (scaled > INT128_MAX / NUMERIC_BASE)
            return false;
        scaled = scaled * NUMERIC_BASE + numeric_digit(number, i);
    }
    if (rest && (__builtin_mul_overflow(scaled, powers[rest], &scaled) || scaled > INT128_MAX))
        return false;
    if (rest)
        scaled += numeric_digit(number, end) / powers[NUMERIC_BASE_DIGITS - rest];
    *out = (int128)(number->sign ? -scaled : scaled);
    return scaled <= INT128_MAX;
}

static char *print_base_digit(char *out, unsigned digit)
{
    for (int i = NUMERIC_BASE_DIGITS; i--; digit /= 10)
        out[i] = (char)('0' + digit % 10);
    return out + NUMERIC_BASE_DIGITS;
}

/* As the server spells it. */
static int spell_numeric(const struct wire_numeric *number, struct arena *arena, struct text *out,
                         struct error *err)
{
    if (number->sign & ~NUMERIC_NEGATIVE) {
        const char *word = number->sign == NUMERIC_NAN        ? "NaN"
                           : number->sign == NUMERIC_INFINITY ? "Infinity"
                                                              : "-Infinity";
        *out = (struct text){ arena_strdup(arena, word), strlen(word) };
        return out->data ? 0 : error_memory(err);
    }

    size_t whole_count = MAX(number->weight, 0) + 1;
    char *room = arena_bytes(arena, (whole_count + 2) * NUMERIC_BASE_DIGITS + number->scale);
    if (!room)
        return error_memory(err);
    char *start = room + 1, *point = start;
    for (int i = MIN(number->weight, 0); i <= number->weight; i++)
        point = print_base_digit(point, numeric_digit(number, i));
    while (start + 1 < point && *start == '0')
        start++;
    if (number->sign)
        *--start = '-';
    *point = '.';
    for (int i = 0; i * NUMERIC_BASE_DIGITS < number->scale; i++)
        print_base_digit(point + 1 + (size_t)i * NUMERIC_BASE_DIGITS,
                         numeric_digit(number, number->weight + 1 + i));
    *out = (struct text){ start, point - start + (number->scale ? 1 + number->scale : 0) };
    return 0;
}

static int spell_uuid(struct text cell, struct arena *arena, struct text *out, struct error *err)
{
    char *start = arena_bytes(arena, 2 * UUID_BYTES + 4), *at = start;

    if (!start)
        return error_memory(err);
    for (size_t i = 0; i < UUID_BYTES; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            *at++ = '-';
        *at++ = "0123456789abcdef"[(uint8_t)cell.data[i] >> 4];
        *at++ = "0123456789abcdef"[cell.data[i] & 15];
    }
    *out = (struct text){ start, at - start };
    return 0;
}

static int copy_text(struct text cell, struct arena *arena, struct text *out, struct error *err)
{
    if (cell.size > TEXT_MAX_BYTES)
        return error_set(err, -EINVAL, "a value is longer than %d MB", TEXT_MAX_BYTES >> 20);
    char *copy = arena_bytes(arena, cell.size);
    if (!copy)
        return error_memory(err);
    *out = (struct text){ memcpy(copy, cell.data, cell.size), cell.size };
    return 0;
}

static bool can_decode(const struct incoming *column)
{
    return !column->is_lacking || column->oid == OID_NAME || column->oid == OID_CHAR_N ||
           column->oid == OID_JSON || column->oid == OID_JSONB || column->oid == OID_NUMERIC ||
           column->oid == OID_UUID;
}

static int decode_text(const struct incoming *column, struct text cell, struct arena *arena,
                       struct text *out, struct error *err)
{
    struct wire_numeric number;

    switch (column->oid) {
    case OID_NUMERIC:
        return read_numeric(cell, &number) ? spell_numeric(&number, arena, out, err)
                                           : refuse_malformed(err);
    case OID_UUID:
        return cell.size == UUID_BYTES ? spell_uuid(cell, arena, out, err) : refuse_malformed(err);
    case OID_JSONB: /* its text follows a version number */
        return cell.size && *cell.data == 1
                   ? copy_text((struct text){ cell.data + 1, cell.size - 1 }, arena, out, err)
                   : refuse_malformed(err);
    default:
        return copy_text(cell, arena, out, err);
    }
}

static ALWAYS_INLINE int decode_binary(const struct incoming *column, struct text cell, size_t row,
                                       struct arena *arena, struct error *err)
{
    struct wire_numeric number;
    int128 integer;

    if (column->wire_bytes && cell.size != column->wire_bytes)
        return refuse_malformed(err);
    switch (column->type.id) {
    case TYPE_TEXT:
    case TYPE_BYTEA:
        return decode_text(column, cell, arena, (struct text *)column->values + row, err);
    case TYPE_REAL: {
        float real;
        memcpy(&real, &(uint32_t){ get32(cell.data) }, sizeof real);
        ((double *)column->values)[row] = real;
        return 0;
    }
    case TYPE_DOUBLE:
        memcpy((double *)column->values + row, &(uint64_t){ get64(cell.data) }, sizeof(double));
        return 0;
    case TYPE_INTERVAL: {
        struct interval *interval = (struct interval *)column->values + row;
        *interval = (struct interval){ (int64_t)get64(cell.data), (int32_t)get32(cell.data + 8),
                                       (int32_t)get32(cell.data + 12) };
        /* These stand for the infinities. */
        bool is_extreme = interval->micros == INT64_MIN || interval->micros == INT64_MAX;
        return is_extreme ? refuse_value(column, err) : 0;
    }
    case TYPE_NUMERIC:
        if (!read_numeric(cell, &number))
            return refuse_malformed(err);
        if (!scale_numeric(&number, column->type.scale, &integer))
            return refuse_value(column, err);
        break;
    case TYPE_BOOLEAN:
        integer = *cell.data != 0;
        break;
    case TYPE_SMALLINT:
        integer = (int16_t)get16(cell.data);
        break;
    case TYPE_INTEGER:
        integer = (int32_t)get32(cell.data);
        break;
    case TYPE_DATE:
        integer = (int128)(int32_t)get32(cell.data) + SERVER_EPOCH_DAYS;
        break;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        integer = (int128)(int64_t)get64(cell.data) + (int128)SERVER_EPOCH_DAYS * MICROS_PER_DAY;
        break;
    default:
        integer = (int64_t)get64(cell.data);
    }
    lane_store(column->lane, column->values, row, integer);
    return integer < column->min || integer > column->max ? refuse_value(column, err) : 0;
}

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
    else if (!(rc = copy_text(cell, &r->arena, &cell, err)))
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
    if (at == end || (end - at == 2 && get16(at) == UINT16_MAX))
        return 0;
    if (end - at < 2 || get16(at) != r->schema.column_count)
        return refuse_malformed(err);
    r->size_bytes += end - at;
    at += 2;
    for (size_t i = 0; i < r->schema.column_count; i++) {
        int32_t size = end - at < 4 ? INT32_MAX : (int32_t)get32(at);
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
        column->wire_bytes = type_wire_bytes(column->type.id);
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
        r->is_binary &= can_decode(&r->columns[i]);
    if (r->is_binary)
        return link_run(link, err, "copy (%s) to stdout (format binary)", statement->sql);

    TRY(check_setting(link, "DateStyle", "ISO", err));
    TRY(check_setting(link, "IntervalStyle", "postgres", err));
    if (!translation_send(statement, link))
        return link_finish(link, false, err);
    PQsetSingleRowMode(link->conn);
    return 0;
}
