#include "store/table/footer.h"

/* These numbers are stored on disk. */
enum record { RECORD_COLUMNS = 1, RECORD_ROW_GROUP };

static int check_cursor(const struct cursor *in, struct error *err)
{
    return in->failed ? error_set(err, -EIO, "a footer is malformed") : 0;
}

static void put_statistics(struct buffer *out, size_t row_count,
                           const struct statistics *statistics)
{
    wire_put(out, statistics->null_count);
    wire_put(out, statistics->sorted + statistics->rising);
    wire_put(out, (uint64_t)statistics->sum);
    wire_put_signed(out, (int64_t)(statistics->sum >> 64));
    for (size_t i = 0; i < divide_up(row_count, ZONE_ROWS); i++) {
        wire_put_signed(out, statistics->zones[i].min);
        wire_put_signed(out, statistics->zones[i].max);
    }
    for (size_t i = 0; i < divide_up(row_count, BATCH_ROWS); i++)
        wire_put(out, statistics->csv_bytes[i]);
}

static int get_statistics(struct cursor *in, size_t row_count, struct arena *arena,
                          struct chunk *chunk, uint64_t **own_csv_bytes, struct error *err)
{
    size_t zone_count = divide_up(row_count, ZONE_ROWS);
    struct zone *zones = ARENA_NEW(arena, struct zone, zone_count);
    uint64_t *own_bytes = *own_csv_bytes =
        ARENA_NEW(arena, uint64_t, divide_up(row_count, BATCH_ROWS));
    if (!zones || !own_bytes)
        return error_memory(err);

    enum lane lane = type_lane(chunk->type);
    chunk->null_count = wire_get_up_to(in, row_count);
    uint64_t order = wire_get_up_to(in, 2);
    chunk->sorted = order > 0;
    chunk->rising = order > 1;
    chunk->has_sum = lane == LANE_I32 || lane == LANE_I64;
    chunk->sum = wire_get(in);
    chunk->sum += wire_get_signed(in) * ((int128)1 << 64);

    chunk->zones = zones;
    chunk->bounds = ZONE_EMPTY;
    for (size_t i = 0; i < zone_count; i++) {
        zones[i].min = wire_get_signed(in);
        zones[i].max = wire_get_signed(in);
        chunk->bounds.min = MIN(chunk->bounds.min, zones[i].min);
        chunk->bounds.max = MAX(chunk->bounds.max, zones[i].max);
    }
    for (size_t i = 0; i < divide_up(row_count, BATCH_ROWS); i++)
        wire_expect(in, (own_bytes[i] = wire_get(in)) > 0);
    return 0;
}

static void put_parts(struct buffer *out, const struct encoded_chunk *encoded,
                      const struct extent *extents)
{
    wire_put(out, encoded->page_count);
    wire_put_extent(out, &extents[0]);
    for (size_t i = 0; i < encoded->page_count; i++) {
        wire_put(out, divide_up(encoded->pages[i].row_count, BATCH_ROWS));
        wire_put_extent(out, &extents[i + 1]);
    }
}

static int get_parts(struct cursor *in, struct segment_file *file, size_t row_count,
                     struct arena *arena, struct chunk *chunk, struct error *err)
{
    size_t block_count = divide_up(row_count, BATCH_ROWS);
    size_t page_count = wire_get_up_to(in, block_count);
    struct chunk_pages *pages =
        arena_zalloc(arena, sizeof *pages + page_count * sizeof(struct chunk_part));
    if (!pages)
        return error_memory(err);
    pages->file = file;
    pages->page_count = page_count;
    pages->codebook.extent = wire_get_extent(in);
    chunk->pages = pages;
    chunk->encoded_bytes = pages->codebook.extent.size_bytes;

    size_t block = 0;
    for (size_t i = 0; i < page_count; i++) {
        size_t blocks = wire_get_up_to(in, block_count - block);
        if (!wire_expect(in, blocks > 0))
            break;
        struct chunk_part *page = &pages->pages[i];
        page->extent = wire_get_extent(in);
        page->first_row = block * BATCH_ROWS;
        page->row_count = MIN(blocks * BATCH_ROWS, row_count - page->first_row);
        memset(&pages->page_of_block[block], (int)i, blocks);
        chunk->encoded_bytes += page->extent.size_bytes;
        block += blocks;
    }
    wire_expect(in, block == block_count);
    return 0;
}

void footer_put_chunk(struct buffer *out, size_t row_count, const struct statistics *statistics,
                      const struct encoded_chunk *encoded, const struct extent *extents)
{
    put_statistics(out, row_count, statistics);
    put_parts(out, encoded, extents);
}

int footer_get_chunk(struct cursor *in, struct segment_file *file, struct type type,
                     size_t row_count, struct arena *arena, struct chunk *out, uint64_t *csv_bytes,
                     struct error *err)
{
    *out = (struct chunk){ .type = type };
    uint64_t *own_bytes;
    TRY(get_statistics(in, row_count, arena, out, &own_bytes, err));
    TRY(get_parts(in, file, row_count, arena, out, err));
    out->pages->csv_bytes = own_bytes;
    for (size_t i = 0; i < divide_up(row_count, BATCH_ROWS); i++)
        csv_bytes[i] += own_bytes[i];
    return check_cursor(in, err);
}

void footer_put_columns(struct buffer *out, size_t column_count)
{
    wire_put(out, RECORD_COLUMNS);
    wire_put(out, column_count);
}

void footer_put_column(struct buffer *out, const struct column *column, const struct sketch *sketch)
{
    wire_put(out, column->id);
    wire_put_type(out, column->type);
    sketch_put(out, sketch);
}

/* Checks a sketch and keeps it as it is stored, which is its smallest form. */
static int get_sketch(struct cursor *in, struct arena *arena, struct cursor *out, struct error *err)
{
    const char *start = in->at;
    sketch_merge(in, &(struct sketch){ 0 });
    TRY(check_cursor(in, err));

    size_t size = in->at - start;
    char *copy = arena_bytes(arena, size);
    if (!copy)
        return error_memory(err);
    *out = (struct cursor){ memcpy(copy, start, size), copy + size };
    return 0;
}

static int get_columns(struct cursor *in, struct footer *footer, struct error *err)
{
    wire_expect(in, wire_get(in) == RECORD_COLUMNS);
    size_t count = wire_get_count(in);
    struct column *columns = ARENA_NEW(&footer->arena, struct column, count);
    footer->sketches = ARENA_NEW(&footer->arena, struct cursor, count);
    if (!columns || !footer->sketches)
        return error_memory(err);

    for (size_t i = 0; i < count; i++) {
        columns[i].id = wire_get_up_to(in, UINT32_MAX);
        columns[i].type = wire_get_type(in);
        TRY(get_sketch(in, &footer->arena, &footer->sketches[i], err));
    }
    footer->schema = (struct schema){ count, columns };
    return check_cursor(in, err);
}

void footer_put_group(struct buffer *out, size_t row_count)
{
    wire_put(out, RECORD_ROW_GROUP);
    wire_put(out, row_count);
}

static int get_group(struct cursor *in, struct segment_file *file, struct footer *footer,
                     struct error *err)
{
    wire_expect(in, wire_get(in) == RECORD_ROW_GROUP);
    size_t row_count = wire_get_up_to(in, CHUNK_MAX_ROWS);
    wire_expect(in, row_count > 0);
    TRY(check_cursor(in, err));

    struct arena *arena = &footer->arena;
    size_t block_count = divide_up(row_count, BATCH_ROWS);
    struct chunk *chunks = ARENA_NEW(arena, struct chunk, footer->schema.column_count);
    uint64_t *csv_bytes = ARENA_NEW(arena, uint64_t, block_count);
    if (!chunks || !csv_bytes)
        return error_memory(err);
    for (size_t i = 0; i < footer->schema.column_count; i++)
        TRY(footer_get_chunk(in, file, footer->schema.columns[i].type, row_count, arena, &chunks[i],
                             csv_bytes, err));

    footer->totals.row_count += row_count;
    footer->totals.block_count += block_count;
    for (size_t i = 0; i < block_count; i++)
        footer->totals.csv_bytes += csv_bytes[i];
    struct row_group group = { .row_count = row_count, .chunks = chunks, .csv_bytes = csv_bytes };
    return ARENA_PUSH(arena, footer->groups, footer->group_count, group) ? 0 : error_memory(err);
}

int footer_parse(struct segment_file *file, const void *data, size_t size, struct footer **out,
                 struct error *err)
{
    struct footer *footer = memory_zalloc(file->set->budget, sizeof *footer);
    if (!footer)
        return error_memory(err);
    arena_init(&footer->arena, file->set->budget);

    struct cursor in = { data, (const char *)data + size };
    int rc = get_columns(&in, footer, err);
    while (!rc && wire_has_more(&in))
        rc = get_group(&in, file, footer, err);
    if (rc)
        footer_destroy(footer);
    else
        *out = footer;
    return rc;
}

void footer_forget_chunk(const struct chunk *chunk)
{
    struct chunk_pages *pages = chunk->pages;
    struct cache *cache = &pages->file->set->cache;
    cache_forget(cache, &pages->codebook.slot);
    for (size_t i = 0; i < pages->page_count; i++)
        cache_forget(cache, &pages->pages[i].slot);
}

void footer_destroy(struct footer *footer)
{
    if (!footer)
        return;
    for (size_t group = 0; group < footer->group_count; group++)
        for (size_t column = 0; column < footer->schema.column_count; column++)
            footer_forget_chunk(&footer->groups[group].chunks[column]);
    arena_fini(&footer->arena);
    memory_free(footer);
}
