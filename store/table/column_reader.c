#include "store/table/column_reader.h"

#include "store/codec/runs.h"
#include "store/codec/screen.h"
#include "store/table/footer.h"

enum { PREFETCHED_PAGES = 8 };

void column_reader_open(struct column_reader *reader, const struct row_group *group, size_t column,
                        enum isa isa)
{
    reader->group = group;
    reader->chunk = &group->chunks[column];
    reader->codec = (struct chunk_reader){ .isa = isa };
    reader->pinned = reader->loaded = 0;

    /* Pinning is atomic, so it would wait for each of these lines in turn. */
    size_t page_count = MIN(reader->chunk->encoded_bytes / PAGE_TARGET_BYTES + 1, PREFETCHED_PAGES);
    size_t size_bytes = sizeof(struct chunk_pages) + page_count * sizeof(struct chunk_part);
    for (size_t at = 0; at < size_bytes; at += MEMORY_ALIGN)
        __builtin_prefetch((const char *)reader->chunk->pages + at, 1, 2);
}

void column_reader_close(struct column_reader *reader)
{
    if (reader->group && reader->codec.codebook) {
        struct chunk_pages *pages = reader->chunk->pages;
        FOR_EACH_BIT (i, reader->pinned)
            cache_unpin(&pages->pages[i].slot);
        cache_unpin(&pages->codebook.slot);
    }
    reader->group = NULL;
}

/* Has the codec check the bytes of a part, and makes them its value. */
static int interpret(const struct column_reader *reader, const struct chunk_part *part,
                     struct cache_entry *entry, union cache_value *value, struct error *err)
{
    if (part == &reader->chunk->pages->codebook)
        return codebook_open(type_lane(reader->chunk->type), entry->bytes, entry->size_bytes,
                             &entry->arena, &value->codebook, err);

    value->page =
        (struct page){ entry->bytes, entry->size_bytes, part->first_row, part->row_count };
    return page_check(reader->codec.codebook, &value->page, reader->codec.isa, err);
}

/* Threads that miss the same part at once each load it, so that none waits for another. */
static int load(struct column_reader *reader, struct chunk_part *part, struct error *err)
{
    struct segment_file *file = reader->chunk->pages->file;
    struct cache_entry *entry = cache_entry_create(&file->set->cache, part->extent.size_bytes);
    if (!entry)
        return error_memory(err);

    union cache_value value = { 0 };
    int rc = segment_file_read(file, &part->extent, entry->bytes, err);
    if (!rc)
        rc = segment_file_blame(file, &part->extent, interpret(reader, part, entry, &value, err),
                                err);
    if (rc) {
        cache_entry_destroy(entry);
        return rc;
    }
    cache_fill(&file->set->cache, &part->slot, entry, value);
    if (part != &reader->chunk->pages->codebook)
        reader->loaded |= block_bit(part - reader->chunk->pages->pages);
    return 0;
}

static ALWAYS_INLINE int pin(struct column_reader *reader, struct chunk_part *part,
                             struct error *err)
{
    if (__builtin_expect(cache_pin(&part->slot), true))
        return 0;
    int rc = load(reader, part, err);
    if (rc)
        cache_unpin(&part->slot);
    return rc;
}

static ALWAYS_INLINE int need_codebook(struct column_reader *reader, struct error *err)
{
    if (!reader->codec.codebook) {
        struct chunk_part *part = &reader->chunk->pages->codebook;
        TRY(pin(reader, part, err));
        reader->codec.codebook = part->slot.value.codebook;
    }
    return 0;
}

static void take_pinned(struct column_reader *reader, size_t index)
{
    const struct chunk_part *part = &reader->chunk->pages->pages[index];
    size_t last = (part->first_row + part->row_count - 1) / BATCH_ROWS;

    reader->pinned |= block_bit(index);
#pragma GCC unroll 8
    for (size_t i = part->first_row / BATCH_ROWS; i <= last; i++)
        reader->codec.pages[i] = &part->slot.value.page;
}

static int fetch_page(struct column_reader *reader, size_t block, struct error *err)
{
    assert(block * BATCH_ROWS < reader->group->row_count);
    struct chunk_pages *pages = reader->chunk->pages;
    size_t index = pages->page_of_block[block];
    TRY(need_codebook(reader, err));
    TRY(pin(reader, &pages->pages[index], err));
    take_pinned(reader, index);
    return 0;
}

static ALWAYS_INLINE int need_block(struct column_reader *reader, size_t block, struct error *err)
{
    return reader->codec.pages[block] ? 0 : fetch_page(reader, block, err);
}

static void take_if_cached(struct column_reader *reader, size_t block)
{
    struct chunk_pages *pages = reader->chunk->pages;
    size_t index = pages->page_of_block[block];

    if (cache_pin(&pages->pages[index].slot)) {
        take_pinned(reader, index);
        page_prefetch_start(reader->codec.pages[block]);
    } else {
        cache_unpin(&pages->pages[index].slot);
    }
}

/* Also lets the codec prefetch from the page that is coming. */
static ALWAYS_INLINE int need_run(struct column_reader *reader, size_t block, struct error *err)
{
    size_t later = block + CHUNK_AHEAD_BLOCKS;

    if (!reader->codec.pages[block]) {
        TRY(fetch_page(reader, block, err));
        if (reader->codec.pages[block]->first_row == block * BATCH_ROWS)
            page_prefetch_start(reader->codec.pages[block]);
    }
    if (later * BATCH_ROWS < reader->group->row_count && !reader->codec.pages[later])
        take_if_cached(reader, later);
    return 0;
}

/* The index of the first of the ascending rows that is `row` or later. */
static size_t find_row(const uint32_t *rows, size_t row_count, uint32_t row)
{
    size_t low = 0;
    for (; row_count > 1; row_count -= row_count / 2)
        low += rows[low + row_count / 2 - 1] < row ? row_count / 2 : 0;
    return low;
}

/* Steps from page to page, since a loop over the rows could cost as much as gathering them. */
static int need_rows(struct column_reader *reader, const uint32_t *rows, size_t row_count,
                     struct error *err)
{
    for (size_t i = 0;;) {
        size_t block = rows[i] / BATCH_ROWS;
        TRY(need_block(reader, block, err));
        const struct page *page = reader->codec.pages[block];
        uint32_t end = page->first_row + page->row_count;
        if (rows[row_count - 1] < end)
            return 0;
        i += find_row(rows + i, row_count - i, end);
    }
}

int column_decode(struct column_reader *reader, size_t block, struct arena *arena,
                  struct vector *out, struct error *err)
{
    TRY(need_run(reader, block, err));
    return chunk_decode(&reader->codec, block, arena, out, err);
}

int column_gather(struct column_reader *reader, const uint32_t *rows, size_t row_count,
                  struct arena *arena, struct vector *out, struct error *err)
{
    assert(row_count > 0 && rows[row_count - 1] < reader->group->row_count);
    TRY(need_rows(reader, rows, row_count, err));
    return chunk_gather(&reader->codec, rows, row_count, arena, out, err);
}

int column_need_rows(struct column_reader *reader, const struct row_masks *masks, struct error *err)
{
    for (size_t i = 0; i < masks->block_count; i++)
        TRY(need_block(reader, masks->blocks[i].block, err));
    return 0;
}

int column_pick(struct column_reader *reader, const struct row_masks *masks, struct arena *arena,
                struct vector *out, struct error *err)
{
    TRY(column_need_rows(reader, masks, err));
    return chunk_pick(&reader->codec, masks, arena, out, err);
}

int column_sum(struct column_reader *reader, size_t block, const uint64_t *mask,
               struct integer_sum *total, struct error *err)
{
    TRY(need_run(reader, block, err));
    chunk_sum(&reader->codec, block, mask, total);
    return 0;
}

int column_sieve(struct column_reader *reader, size_t block, const struct sieve *sieve,
                 const uint64_t *mask, struct sieved *out, bool *is_done, struct error *err)
{
    TRY(need_run(reader, block, err));
    *is_done = chunk_sieve(&reader->codec, block, sieve, mask, out);
    return 0;
}

int column_filter_create(struct column_reader *reader, const struct range *range,
                         struct arena *arena, const struct chunk_filter **out, struct error *err)
{
    TRY(need_codebook(reader, err));
    return chunk_filter_create(reader->codec.codebook, range, arena, out, err);
}

int column_screen(struct column_reader *reader, const struct chunk_filter *filter,
                  block_set *blocks, struct error *err)
{
    for (block_set rest = *blocks; rest;) {
        size_t block = block_set_first(rest);
        TRY(need_run(reader, block, err));
        const struct page *page = reader->codec.pages[block];
        rest &= ~block_set_below(divide_up(page->first_row + page->row_count, BATCH_ROWS));
    }
    *blocks = chunk_screen(&reader->codec, filter, *blocks);
    return 0;
}

int column_filter(struct column_reader *reader, size_t block, const struct chunk_filter *filter,
                  uint64_t *mask, struct arena *scratch, struct error *err)
{
    TRY(need_run(reader, block, err));
    return chunk_filter(&reader->codec, block, filter, mask, scratch, err);
}

int column_run_count(struct column_reader *reader, size_t block, size_t *out, struct error *err)
{
    TRY(need_block(reader, block, err));
    *out = chunk_run_count(&reader->codec, block);
    return 0;
}

int column_distinct(struct column_reader *reader, struct vector *out, size_t *count,
                    struct error *err)
{
    TRY(need_codebook(reader, err));
    bool has_values = reader->chunk->null_count < reader->group->row_count;
    *count = has_values ? codebook_values(reader->codec.codebook, out) : 0;
    return 0;
}

int column_encoding(struct column_reader *reader, const char **out, struct error *err)
{
    TRY(need_codebook(reader, err));
    *out = codebook_encoding(reader->codec.codebook);
    return 0;
}

bool column_reader_is_cold(const struct column_reader *reader)
{
    enum { COLD_SHARE = 3 };
    size_t count = block_set_count(reader->loaded);

    return reader->group && count && count * COLD_SHARE >= reader->chunk->pages->page_count;
}

size_t column_reader_loaded_bytes(const struct column_reader *reader)
{
    size_t size_bytes = 0;

    FOR_EACH_BIT (i, reader->loaded)
        size_bytes += reader->chunk->pages->pages[i].extent.size_bytes;
    return size_bytes;
}

void column_reader_spend(const struct column_reader *reader)
{
    struct chunk_pages *pages = reader->chunk->pages;

    FOR_EACH_BIT (i, reader->loaded)
        cache_spend(&pages->file->set->cache, &pages->pages[i].slot);
}

void chunk_read_ahead(const struct chunk *chunk)
{
    const struct chunk_pages *pages = chunk->pages;
    uint64_t start = 0, end = 0;

    for (size_t i = 0; i <= pages->page_count; i++) {
        const struct chunk_part *part = i ? &pages->pages[i - 1] : &pages->codebook;
        if (part->slot.state & CACHE_FILLED || !part->extent.stored_bytes)
            continue;
        if (end && part->extent.offset != end)
            segment_file_read_ahead(pages->file, end - start, start);
        start = part->extent.offset == end ? start : part->extent.offset;
        end = part->extent.offset + part->extent.stored_bytes;
    }
    if (end)
        segment_file_read_ahead(pages->file, end - start, start);
}

uint64_t chunk_stored_bytes(const struct chunk *chunk)
{
    uint64_t size_bytes = chunk->pages->codebook.extent.stored_bytes;

    for (size_t i = 0; i < chunk->pages->page_count; i++)
        size_bytes += chunk->pages->pages[i].extent.stored_bytes;
    return size_bytes;
}
