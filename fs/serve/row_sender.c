#include "fs/serve/row_sender.h"

#include "fs/serve/pg_types.h"
#include "fs/tree/stream.h"
#include "store/format/csv_write.h"
#include "store/format/lines.h"

enum { FETCH_FIRST_BYTES = 64 << 10, PIECE_BATCHES = 2 };

/* The messages of up to PIECE_BATCHES batches. */
struct encoded_piece {
    const struct row_sender *sender;
    struct buffer messages, lines;
    struct layout layout;
    struct writer writer;
    uint64_t row_count; /* not yet sent */
    int rc;
    struct error err;
};

struct tile_column {
    struct vector vector;
    bool is_binary;
    uint64_t nulls;
    struct text cells[TILE_ROWS];
};

void row_sender_init(struct row_sender *sender, struct engine *engine, struct query *query,
                     struct row_style style)
{
    struct engine_status status;

    engine->ops->status(engine, &status);
    *sender = (struct row_sender){ engine, query, style, status.runtime, FETCH_FIRST_BYTES };
}

void row_sender_fini(struct row_sender *sender)
{
    for (size_t i = 0; sender->pieces && i < sender->runtime.threads; i++) {
        writer_fini(&sender->pieces[i].writer);
        buffer_fini(&sender->pieces[i].messages);
        buffer_fini(&sender->pieces[i].lines);
    }
    memory_free(sender->pieces);
    if (sender->part)
        rows_unref(sender->part);
    if (sender->query)
        sender->engine->ops->query_close(sender->query);
    *sender = (struct row_sender){ 0 };
}

static int fill_cells(struct tile_column *column, struct type type, size_t first, size_t count,
                      enum isa isa, struct arena *arena, struct error *err)
{
    column->nulls = tile_nulls(&column->vector, first);
    if (column->is_binary && column->vector.lane == LANE_TEXT)
        type = TYPE_OF(TYPE_TEXT);
    else if (column->is_binary)
        return pg_type_pack(type, &column->vector, first, count, arena, column->cells, err);
    TRY(spell_tile(type, &column->vector, first, count, isa, arena, column->cells, err));
    for (size_t row = 0; type.id == TYPE_BOOLEAN && row < count; row++)
        column->cells[row].size = MIN(column->cells[row].size, 1); /* t and f */
    return 0;
}

static int encode_tile(struct encoded_piece *piece, struct tile_column *columns, size_t first,
                       size_t count, struct error *err)
{
    const struct schema *schema = piece->layout.schema;
    size_t width = schema->column_count, size = count * (HEADER_BYTES + 2 + width * LENGTH_BYTES);

    arena_reset(&piece->writer.tile_arena);
    for (size_t c = 0; c < width; c++) {
        TRY(fill_cells(&columns[c], schema->columns[c].type, first, count, piece->layout.isa,
                       &piece->writer.tile_arena, err));
        for (size_t row = 0; row < count; row++)
            size += columns[c].cells[row].size;
    }
    char *out = buffer_reserve(&piece->messages, size);
    if (!out)
        return error_memory(err);

    for (size_t row = 0; row < count; row++) {
        char *start = out;
        out = big_endian_store(out + HEADER_BYTES, width, 2);
        for (size_t c = 0; c < width; c++) {
            struct text cell = columns[c].cells[row];
            out = big_endian_store(out, cell.size - (columns[c].nulls >> row & 1), LENGTH_BYTES);
            out = copy_cell(out, cell);
        }
        if (out - start > INT32_MAX)
            return error_set(err, -EFBIG, "a row is longer than the protocol's limit of 2 GB");
        *start = 'D';
        big_endian_store(start + 1, out - start - 1, LENGTH_BYTES);
    }
    piece->messages.size += size;
    return 0;
}

static int encode_data_rows(struct encoded_piece *piece, const struct batch *batch,
                            struct error *err)
{
    struct arena *arena = &piece->writer.batch_arena;

    arena_reset(arena);
    struct tile_column *columns = arena_alloc(arena, batch->column_count * sizeof *columns);
    if (!columns)
        return error_memory(err);
    for (size_t c = 0; c < batch->column_count; c++) {
        struct vector *vector = &columns[c].vector;
        *vector = batch->columns[c];
        columns[c].is_binary = formats_is_binary(piece->sender->style.formats, c);
        if (columns[c].is_binary && vector->lane != LANE_TEXT)
            TRY(vector_flatten(vector, vector->lane, batch->row_count, piece->layout.isa, arena,
                               err));
    }
    for (size_t first = 0; first < batch->row_count; first += TILE_ROWS)
        TRY(encode_tile(piece, columns, first, MIN(batch->row_count - first, TILE_ROWS), err));
    return 0;
}

/* Makes a message of each line of CSV. A line end between quotes is part of a value. */
static int frame_lines(struct buffer *lines, struct buffer *out, struct error *err)
{
    TRY(buffer_check(lines, err));
    for (size_t start = 0, end = 0; start < lines->size; start = end) {
        char header[HEADER_BYTES] = { 'd' };
        for (bool quoted = false; end == start || quoted;) {
            const char *at = lines->data + end, *stop = rawmemchr(at, '\n');
            for (; (at = memchr(at, '"', stop - at)); at++)
                quoted = !quoted;
            end = stop + 1 - lines->data;
        }
        big_endian_store(header + 1, LENGTH_BYTES + end - start, LENGTH_BYTES);
        buffer_append(out, header, sizeof header);
        buffer_append(out, lines->data + start, end - start);
    }
    lines->size = 0;
    return buffer_check(out, err);
}

static int encode_batch(void *context, const struct batch *batch, struct error *err)
{
    struct encoded_piece *piece = context;

    piece->row_count += batch->row_count;
    if (!piece->sender->style.is_csv)
        return encode_data_rows(piece, batch, err);
    TRY(csv_write_batch(&piece->writer, batch, err));
    return frame_lines(&piece->lines, &piece->messages, err);
}

static void encode_piece(void *context, unsigned worker, size_t number)
{
    const struct row_sender *sender = context;
    struct encoded_piece *piece = &sender->pieces[number];
    size_t first = sender->next_batch + number * PIECE_BATCHES;

    (void)worker;
    piece->messages.size = 0;
    piece->rc = sender->part->ops->read(sender->part, first,
                                        MIN(sender->part->batch_count - first, PIECE_BATCHES),
                                        &sender->runtime, encode_batch, piece, &piece->err);
}

static int create_pieces(struct row_sender *sender, struct error *err)
{
    const struct runtime *runtime = &sender->runtime;

    if (sender->pieces)
        return 0;
    if (!(sender->pieces =
              memory_alloc(runtime->budget, runtime->threads * sizeof *sender->pieces)))
        return error_memory(err);
    for (struct encoded_piece *piece = sender->pieces; piece < sender->pieces + runtime->threads;
         piece++) {
        piece->sender = sender;
        piece->row_count = 0;
        piece->layout = (struct layout){ &sender->query->schema, runtime->isa };
        buffer_init(&piece->messages, runtime->budget);
        buffer_init(&piece->lines, runtime->budget);
        writer_init(&piece->writer, &piece->layout, &piece->lines);
    }
    return 0;
}

static int fetch_part(struct row_sender *sender, struct job *job, struct error *err)
{
    size_t size_bytes = stream_pace(&sender->fetch_bytes, sender->runtime.budget);
    struct rows *part;

    if (sender->part)
        rows_unref(sender->part);
    sender->part = NULL;
    sender->next_batch = 0;
    TRY(sender->engine->ops->query_fetch(sender->query, size_bytes, job, &part,
                                         &sender->is_last_part, err));
    sender->part = part;
    return 0;
}

/* Leaves no pieces only at the end of the result. */
static int encode_more(struct row_sender *sender, struct job *job, struct error *err)
{
    sender->piece = sender->piece_count = 0;
    while (!sender->part || sender->next_batch >= sender->part->batch_count) {
        if (sender->is_last_part)
            return 0;
        TRY(fetch_part(sender, job, err));
    }
    TRY(job_check(job, err));
    TRY(create_pieces(sender, err));
    sender->piece_count =
        MIN(divide_up(sender->part->batch_count - sender->next_batch, PIECE_BATCHES),
            sender->runtime.threads);
    runtime_spread(&sender->runtime, sender->piece_count, encode_piece, sender);
    sender->next_batch += sender->piece_count * PIECE_BATCHES;
    for (size_t i = 0; i < sender->piece_count; i++) {
        if (sender->pieces[i].rc) {
            *err = sender->pieces[i].err;
            return sender->pieces[i].rc;
        }
    }
    return 0;
}

int row_sender_send(struct row_sender *sender, uint64_t limit, struct job *job,
                    struct channel *channel, uint64_t *count, struct error *err)
{
    for (*count = 0; *count < limit;) {
        if (sender->piece == sender->piece_count)
            TRY(encode_more(sender, job, err));
        if (!sender->piece_count)
            break;

        struct encoded_piece *piece = &sender->pieces[sender->piece];
        uint64_t rows = MIN(piece->row_count, limit - *count);
        size_t start = sender->offset, end = piece->messages.size;
        if (rows < piece->row_count) {
            end = start;
            for (uint64_t row = 0; row < rows; row++)
                end += 1 + big_endian_load(piece->messages.data + end + 1, LENGTH_BYTES);
        }
        TRY(channel_send(channel, (struct text){ piece->messages.data + start, end - start }, err));
        *count += rows;
        piece->row_count -= rows;
        sender->offset = piece->row_count ? end : 0;
        sender->piece += !piece->row_count;
    }
    return 0;
}

int row_sender_send_header(struct row_sender *sender, struct channel *channel, struct error *err)
{
    TRY(create_pieces(sender, err));
    struct encoded_piece *piece = sender->pieces;
    TRY(csv_write_header(&piece->writer, &piece->layout, err));
    TRY(frame_lines(&piece->lines, &piece->messages, err));
    return channel_send(channel, (struct text){ piece->messages.data, piece->messages.size }, err);
}
