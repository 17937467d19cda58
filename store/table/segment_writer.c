/* segment_writer.c: appends chunks to a segment file as they come, and footers when it is sealed.
 */
#include "store/table/column_reader.h"
#include "store/table/segment_state.h"
#include "store/table/store_state.h"

enum {
    /* zstd must save this fraction of the bytes to be worth undoing on each cold read. */
    SAVING_DIVISOR = 5,
    TEXT_SAVING_DIVISOR = 10,
    PACK_MIN_BYTES = 128,
    /* If none of a chunk's first pages shrinks, the rest are not tried. */
    TRIAL_PAGES = 2,
    /* Writing after a seal starts on a new sector, so that a torn write spares what is sealed. */
    SECTOR_BYTES = 4096,
};

/* A chunk that has been put. */
struct written_chunk {
    struct type type;
    size_t row_count;
    struct buffer description; /* its part of the footer, then its sketch */
    size_t sketch_offset;
};

struct segment_writer {
    struct segment_file *file;
    atomic_uint_fast64_t end; /* of the space given out in the file */
    size_t page_bytes;
    bool is_linked;          /* the file's directory entry is durable */
    struct error sync_error; /* kept, since a second sync may succeed with the bytes lost */

    pthread_mutex_t lock;         /* over what follows */
    size_t column_count;          /* that a group has room for */
    struct written_chunk *chunks; /* group by group; zero where none has been put */
    size_t chunk_capacity;
};

/* Extents packed side by side, for one write. */
struct parcel {
    char *bytes; /* has room for all of them uncompressed */
    size_t size_bytes;
    struct extent *extents; /* their offsets are within the parcel until it is sent */
    size_t extent_count;
};

int segment_writer_create(struct store *store, size_t column_count, struct segment_writer **out,
                          struct error *err)
{
    assert(column_count > 0);
    TRY(store_check_writable(store, err));
    struct segment_writer *writer = memory_alloc(store->files.budget, sizeof *writer);
    if (!writer)
        return error_memory(err);
    *writer = (struct segment_writer){ .column_count = column_count,
                                       .page_bytes = page_target_bytes(column_count),
                                       .end = sizeof(struct file_header),
                                       .lock = PTHREAD_MUTEX_INITIALIZER };

    int rc = segment_file_create(&store->files, &writer->file, err);
    if (rc)
        memory_free(writer);
    else
        *out = writer;
    return rc;
}

int segment_writer_create_inline(struct file_set *set, size_t column_count,
                                 struct segment_writer **out, struct error *err)
{
    struct segment_writer *writer = memory_alloc(set->budget, sizeof *writer);
    struct segment_file *file = writer ? segment_file_attach(set, 0) : NULL;
    if (!file) {
        memory_free(writer);
        return error_memory(err);
    }
    *writer = (struct segment_writer){ file, .column_count = column_count,
                                       .page_bytes = page_target_bytes(column_count),
                                       .lock = PTHREAD_MUTEX_INITIALIZER };
    *out = writer;
    return 0;
}

void segment_writer_destroy(struct segment_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < writer->chunk_capacity; i++)
        buffer_fini(&writer->chunks[i].description);
    memory_free(writer->chunks);
    if (!segment_file_is_inline(writer->file))
        segment_file_release(writer->file);
    segment_file_unref(writer->file);
    memory_free(writer);
}

/* Adds an extent, in zstd if that saves size / divisor bytes. A divisor of 0 does not try. */
static int parcel_add(struct segment_writer *writer, struct parcel *parcel, const void *data,
                      size_t size, size_t divisor, struct error *err)
{
    char *stored = parcel->bytes + parcel->size_bytes;
    size_t stored_bytes = 0;
    if (divisor && size >= PACK_MIN_BYTES && !segment_file_is_inline(writer->file))
        TRY(compressor_pack(&writer->file->set->compressor, data, size, stored,
                            size - size / divisor, &stored_bytes, err));
    if (stored_bytes == 0 && size > 0) {
        memcpy(stored, data, size);
        stored_bytes = size;
    }
    parcel->extents[parcel->extent_count++] =
        (struct extent){ .offset = parcel->size_bytes,
                         .stored_bytes = stored_bytes,
                         .size_bytes = size,
                         .checksum = wire_checksum(stored, stored_bytes) };
    parcel->size_bytes += stored_bytes;
    return 0;
}

static int parcel_send(struct segment_writer *writer, struct parcel *parcel, struct error *err)
{
    uint64_t offset = atomic_fetch_add(&writer->end, parcel->size_bytes);
    for (size_t i = 0; i < parcel->extent_count; i++)
        parcel->extents[i].offset += offset;

    if (segment_file_is_inline(writer->file)) {
        buffer_append(&writer->file->bytes, parcel->bytes, parcel->size_bytes);
        return buffer_check(&writer->file->bytes, err);
    }
    struct vfs *vfs = writer->file->set->vfs;
    return vfs->ops->write(vfs, writer->file->handle, parcel->bytes, parcel->size_bytes, offset,
                           err);
}

static int write_chunk(struct segment_writer *writer, enum lane lane,
                       const struct encoded_chunk *encoded, struct extent *extents,
                       struct arena *scratch, struct error *err)
{
    size_t size_bytes = encoded->codebook_bytes;
    for (size_t i = 0; i < encoded->page_count; i++)
        size_bytes += encoded->pages[i].size_bytes;
    struct parcel parcel = { .bytes = arena_bytes(scratch, size_bytes), .extents = extents };
    if (!parcel.bytes)
        return error_memory(err);

    size_t divisor = lane == LANE_TEXT ? TEXT_SAVING_DIVISOR : SAVING_DIVISOR;
    TRY(parcel_add(writer, &parcel, encoded->codebook, encoded->codebook_bytes, divisor, err));
    bool shrinks = false;
    for (size_t i = 0; i < encoded->page_count; i++) {
        const struct page *page = &encoded->pages[i];
        TRY(parcel_add(writer, &parcel, page->data, page->size_bytes,
                       shrinks || i < TRIAL_PAGES ? divisor : 0, err));
        shrinks |= extents[i + 1].stored_bytes < page->size_bytes;
    }
    return parcel_send(writer, &parcel, err);
}

static int reserve_chunks(struct segment_writer *writer, size_t count, struct error *err)
{
    size_t old_count = writer->chunk_capacity;
    if (count <= old_count)
        return 0;
    count = MAX(count, 2 * old_count);
    struct written_chunk *chunks =
        memory_resize(writer->file->set->budget, writer->chunks, count * sizeof *chunks);
    if (!chunks)
        return error_memory(err);
    memset(chunks + old_count, 0, (count - old_count) * sizeof *chunks);
    writer->chunks = chunks;
    writer->chunk_capacity = count;
    return 0;
}

static int add_columns(struct segment_writer *writer, size_t column_count, struct error *err)
{
    size_t old_count = writer->column_count, group_count = writer->chunk_capacity / old_count;

    column_count = MAX(column_count, 2 * old_count);
    TRY(reserve_chunks(writer, group_count * column_count, err));
    for (size_t group = group_count; group--;) {
        struct written_chunk *chunks = writer->chunks + group * column_count;
        memmove(chunks, writer->chunks + group * old_count, old_count * sizeof *chunks);
        memset(chunks + old_count, 0, (column_count - old_count) * sizeof *chunks);
    }
    writer->column_count = column_count;
    return 0;
}

/* Swaps `chunk` with what was kept in its place. */
static int keep_chunk(struct segment_writer *writer, size_t group, size_t column,
                      struct written_chunk *chunk, struct error *err)
{
    TRY(buffer_check(&chunk->description, err));
    pthread_mutex_lock(&writer->lock);
    int rc = column < writer->column_count ? 0 : add_columns(writer, column + 1, err);
    if (!rc)
        rc = reserve_chunks(writer, (group + 1) * writer->column_count, err);
    if (!rc) {
        struct written_chunk *place = &writer->chunks[group * writer->column_count + column];
        struct written_chunk old = *place;
        *place = *chunk;
        *chunk = old;
    }
    pthread_mutex_unlock(&writer->lock);
    return rc;
}

static struct written_chunk find_chunk(struct segment_writer *writer, size_t group, size_t column)
{
    pthread_mutex_lock(&writer->lock);
    size_t index = group * writer->column_count + column;
    assert(column < writer->column_count && index < writer->chunk_capacity);
    struct written_chunk chunk = writer->chunks[index];
    pthread_mutex_unlock(&writer->lock);
    assert(chunk.row_count > 0);
    return chunk;
}

int segment_writer_put(struct segment_writer *writer, size_t group, size_t column, struct type type,
                       const struct vector *values, size_t row_count, enum isa isa,
                       struct arena *scratch, struct error *err)
{
    assert(row_count > 0 && row_count <= CHUNK_MAX_ROWS);
    enum lane lane = type_lane(type);
    struct statistics statistics;
    struct encoded_chunk encoded;
    struct extent extents[1 + CHUNK_MAX_BLOCKS];
    TRY(chunk_encode(lane, values, row_count, writer->page_bytes, isa, scratch, &encoded, err));
    statistics_compute(type, &encoded.values, row_count, isa, &statistics);
    TRY(write_chunk(writer, lane, &encoded, extents, scratch, err));

    struct written_chunk chunk = { .type = type, .row_count = row_count };
    buffer_init(&chunk.description, writer->file->set->budget);
    footer_put_chunk(&chunk.description, row_count, &statistics, &encoded, extents);
    chunk.sketch_offset = chunk.description.size;
    sketch_put(&chunk.description, &statistics.sketch);
    int rc = keep_chunk(writer, group, column, &chunk, err);
    buffer_fini(&chunk.description);
    return rc;
}

/* Makes the text of a flat block independent of the pages that it came from. */
static int own_text(const struct vector *block, size_t row_count, struct text *texts,
                    struct arena *arena, struct error *err)
{
    for (size_t row = 0; row < row_count; row++) {
        struct text text = vector_is_null(block, row) ? text_empty : texts[row];
        char *copy = arena_bytes(arena, text.size);
        if (!copy)
            return error_memory(err);
        texts[row] = (struct text){ memcpy(copy, text.data, text.size), text.size };
    }
    return 0;
}

static int read_chunk(struct column_reader *reader, struct arena *scratch, struct arena *arena,
                      struct vector *out, struct error *err)
{
    enum lane lane = type_lane(reader->chunk->type);
    size_t row_count = reader->group->row_count;
    bool has_nulls = reader->chunk->null_count > 0;
    char *values = vector_create(out, lane, row_count, arena);
    uint64_t *nulls = values && has_nulls ? vector_create_nulls(out, row_count, arena) : NULL;
    if (!values || (has_nulls && !nulls))
        return error_memory(err);

    for (size_t first = 0; first < row_count; first += BATCH_ROWS) {
        size_t count = MIN(BATCH_ROWS, row_count - first);
        struct vector block;
        arena_reset(scratch);
        TRY(column_decode(reader, first / BATCH_ROWS, scratch, &block, err));
        TRY(vector_flatten(&block, lane, count, reader->codec.isa, scratch, err));

        void *copy = memcpy(values + first * lane_size(lane), block.data, count * lane_size(lane));
        if (nulls && block.nulls)
            memcpy(nulls + first / 64, block.nulls, mask_words(count) * sizeof *nulls);
        if (lane == LANE_TEXT)
            TRY(own_text(&block, count, copy, arena, err));
    }
    return 0;
}

int segment_writer_get(struct segment_writer *writer, size_t group, size_t column, enum isa isa,
                       struct arena *arena, struct vector *out, struct error *err)
{
    struct written_chunk written = find_chunk(writer, group, column);
    struct cursor in = { written.description.data,
                         written.description.data + written.description.size };
    struct chunk chunk;
    uint64_t csv_bytes[CHUNK_MAX_BLOCKS] = { 0 };
    TRY(footer_get_chunk(&in, writer->file, written.type, written.row_count, arena, &chunk,
                         csv_bytes, err));

    struct row_group alone = { .row_count = written.row_count, .chunks = &chunk };
    struct column_reader reader;
    struct arena scratch;
    arena_init(&scratch, arena->budget);
    column_reader_open(&reader, &alone, 0, isa);
    int rc = read_chunk(&reader, &scratch, arena, out, err);
    column_reader_close(&reader);
    footer_forget_chunk(&chunk);
    arena_fini(&scratch);
    return rc;
}

static void describe_column(struct segment_writer *writer, const struct schema *schema,
                            size_t column, size_t group_count, struct buffer *out)
{
    struct sketch sketch = { 0 };
    for (size_t group = 0; group < group_count; group++) {
        struct written_chunk chunk = find_chunk(writer, group, column);
        struct cursor in = { chunk.description.data + chunk.sketch_offset,
                             chunk.description.data + chunk.description.size };
        sketch_merge(&in, &sketch);
    }
    footer_put_column(out, &schema->columns[column], &sketch);
}

static void describe(struct segment_writer *writer, const struct schema *schema, size_t group_count,
                     struct buffer *out)
{
    footer_put_columns(out, schema->column_count);
    for (size_t column = 0; column < schema->column_count; column++)
        describe_column(writer, schema, column, group_count, out);
    for (size_t group = 0; group < group_count; group++) {
        size_t row_count = find_chunk(writer, group, 0).row_count;
        footer_put_group(out, row_count);
        for (size_t column = 0; column < schema->column_count; column++) {
            struct written_chunk chunk = find_chunk(writer, group, column);
            assert(chunk.row_count == row_count);
            assert(type_equal(chunk.type, schema->columns[column].type));
            buffer_append(out, chunk.description.data, chunk.sketch_offset);
        }
    }
}

static int write_footer(struct segment_writer *writer, const struct buffer *footer,
                        struct extent *extent, struct error *err)
{
    struct parcel parcel = { .bytes = memory_alloc(footer->budget, footer->size),
                             .extents = extent };
    if (!parcel.bytes)
        return error_memory(err);
    int rc = parcel_add(writer, &parcel, footer->data, footer->size, SAVING_DIVISOR, err);
    if (!rc)
        rc = parcel_send(writer, &parcel, err);
    memory_free(parcel.bytes);
    return rc;
}

static int make_durable(struct segment_writer *writer, struct error *err)
{
    uint64_t end = writer->end;
    while (!atomic_compare_exchange_weak(&writer->end, &end, round_up(end, SECTOR_BYTES)))
        continue;

    struct vfs *vfs = writer->file->set->vfs;
    struct error *failure = &writer->sync_error;
    if (!failure->code && vfs->ops->sync(vfs, writer->file->handle, failure) == 0)
        writer->is_linked = writer->is_linked || vfs->ops->sync_directory(vfs, failure) == 0;
    if (failure->code)
        *err = *failure;
    return failure->code;
}

static int seal(struct segment_writer *writer, const struct buffer *bytes, struct segment **out,
                struct error *err)
{
    struct extent extent;
    struct footer *footer;
    TRY(buffer_check(bytes, err));
    TRY(write_footer(writer, bytes, &extent, err));
    if (!segment_file_is_inline(writer->file))
        TRY(make_durable(writer, err));
    TRY(footer_parse(writer->file, bytes->data, bytes->size, &footer, err));

    struct segment *segment = segment_create(writer->file, &extent, &footer->totals);
    if (!segment) {
        footer_destroy(footer);
        return error_memory(err);
    }
    segment->body->footer = footer;
    *out = segment;
    return 0;
}

int segment_writer_seal(struct segment_writer *writer, const struct schema *schema,
                        size_t group_count, struct segment **out, struct error *err)
{
    assert(schema->column_count <= writer->column_count && group_count > 0);
    struct buffer bytes;
    buffer_init(&bytes, writer->file->set->budget);
    describe(writer, schema, group_count, &bytes);
    int rc = seal(writer, &bytes, out, err);
    buffer_fini(&bytes);
    return rc;
}
