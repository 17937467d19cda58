#include "store/codec/scheme.h"
#include "store/codec/screen.h"
#include "store/codec/sieve.h"
#include "store/vector/mask_kernels.h"

enum { PAGE_START_BYTES = 4 << 10 };

static const struct scheme *const schemes[SCHEME_COUNT] = {
    [SCHEME_PLAIN] = &scheme_plain, [SCHEME_SCALED] = &scheme_scaled,
    [SCHEME_ALP] = &scheme_alp,     [SCHEME_NUMBER_DICTIONARY] = &scheme_number_dictionary,
    [SCHEME_TEXT] = &scheme_text,   [SCHEME_TEXT_DICTIONARY] = &scheme_text_dictionary,
};

int chunk_encode(enum lane lane, const struct vector *values, size_t row_count, size_t page_bytes,
                 enum isa isa, struct arena *arena, struct encoded_chunk *out, struct error *err)
{
    assert(values->form == FORM_FLAT && row_count >= 1 && row_count <= CHUNK_MAX_ROWS);
    assert(values->lane == lane || (lane_is_integer(lane) && values->lane < lane));

    struct source source;
    source_init(&source, lane, values, row_count, isa, arena);

    struct choice best = { .size_bytes = SIZE_MAX };
    enum scheme_id chosen = SCHEME_PLAIN;
    for (enum scheme_id id = 0; id < SCHEME_COUNT; id++) {
        if (schemes[id]->lanes & LANE_BIT(lane))
            TRY(schemes[id]->plan(&source, &best, err));
        if (best.scheme == schemes[id])
            chosen = id;
    }

    struct page_writer writer;
    page_writer_init(&writer, &source, page_bytes);
    int rc = schemes[chosen]->write(&writer, best.state, err);
    if (!rc)
        rc = page_writer_finish(&writer, chosen, out, err);
    page_writer_fini(&writer);
    return rc;
}

int codebook_open(enum lane lane, const void *data, size_t size_bytes, struct arena *arena,
                  const struct codebook **out, struct error *err)
{
    const struct codebook_header *header = data;
    if (size_bytes < sizeof *header || header->scheme >= SCHEME_COUNT ||
        !(schemes[header->scheme]->lanes & LANE_BIT(lane)))
        return error_codebook(err);

    struct codebook *codebook = arena_alloc(arena, sizeof *codebook);
    if (!codebook)
        return error_memory(err);
    *codebook = (struct codebook){ schemes[header->scheme], lane, header->top };
    TRY(codebook->scheme->open(codebook, header + 1, size_bytes - sizeof *header, arena, err));
    *out = codebook;
    return 0;
}

static bool nulls_are_rows(const struct block *block)
{
    const uint64_t *nulls = block_nulls(block);
    return !nulls || mask_next(nulls, block->row_count) == BATCH_ROWS;
}

static bool block_is_sound(const struct codebook *codebook, const struct page *page, size_t number,
                           enum isa isa)
{
    const struct block_header *header = page_header(page, number * BATCH_ROWS);
    size_t start = (size_t)header->codes_line * LINE_BYTES, end = start + encoding_bytes(header);
    if (start < block_lead_bytes(header->flags) || end > page->size_bytes)
        return false;

    struct block block = page_block(page, number, isa);
    const struct scheme *scheme = codebook->scheme;
    return nulls_are_rows(&block) && keys_check(&block, codebook->top) &&
           (!scheme->check || scheme->check(codebook, &block, page->size_bytes - end));
}

int page_check(const struct codebook *codebook, const struct page *page, enum isa isa,
               struct error *err)
{
    size_t first = page->first_row / BATCH_ROWS, count = divide_up(page->row_count, BATCH_ROWS);
    if (page->first_row % BATCH_ROWS || count == 0 || first + count > CHUNK_MAX_BLOCKS ||
        page->size_bytes < count * sizeof(struct block_header))
        return error_set(err, -EIO, "a page does not fit the rows that it should hold");

    for (size_t number = first; number < first + count; number++)
        if (!block_is_sound(codebook, page, number, isa))
            return error_set(err, -EIO, "block %zu of a column is malformed", number);
    return 0;
}

void page_prefetch_start(const struct page *page)
{
    for (size_t at = 0; at < MIN(page->size_bytes, PAGE_START_BYTES); at += LINE_BYTES)
        prefetch_line((const char *)page->data + at);
}

int chunk_decode(const struct chunk_reader *reader, size_t block, struct arena *arena,
                 struct vector *out, struct error *err)
{
    struct block found = streamed_block(reader, block, AHEAD_OF_DECODING);
    if (!reader->codebook->scheme->decode(reader->codebook, &found, arena, out))
        return error_memory(err);
    out->nulls = block_nulls(&found);
    return 0;
}

static bool gather_nulls(const struct chunk_reader *reader, struct row_list list,
                         struct arena *arena, struct vector *out)
{
    static const uint64_t no_nulls;
    uint64_t *nulls = vector_create_nulls(out, list.count, arena);
    if (!nulls)
        return false;
    for (size_t first = 0; first < list.count; first += 64) {
        const uint64_t *words[64];
        size_t count = MIN(list.count - first, 64);
        uint64_t bits = 0;
        for (size_t i = 0; i < count; i++) {
            size_t row = list.rows[first + i];
            struct block block = reader_block(reader, row / BATCH_ROWS);
            const uint64_t *stored = block_nulls(&block);
            words[i] = stored ? stored + row % BATCH_ROWS / 64 : &no_nulls;
            prefetch_line(words[i]);
        }
        for (size_t i = 0; i < count; i++)
            bits |= (*words[i] >> list.rows[first + i] % 64 & 1) << i;
        nulls[first / 64] = bits;
    }
    if (!mask_any(nulls))
        out->nulls = NULL;
    return true;
}

int chunk_gather(const struct chunk_reader *reader, const uint32_t *rows, size_t row_count,
                 struct arena *arena, struct vector *out, struct error *err)
{
    assert(row_count >= 1 && row_count <= BATCH_ROWS);

    /* The codebook is often cold too, and can arrive while the keys do. */
    const struct codebook *codebook = reader->codebook;
    prefetch_line(codebook);

    uint64_t keys[BATCH_ROWS] LINE_ALIGNED;
    struct gathered gathered = { reader, { rows, row_count }, keys };
    bool has_nulls = keys_gather(reader, gathered.list, keys);
    if (!codebook->scheme->gather(codebook, &gathered, arena, out) ||
        (has_nulls && !gather_nulls(reader, gathered.list, arena, out)))
        return error_memory(err);
    return 0;
}

static const uint64_t *without_nulls(const struct block *block, const uint64_t *mask,
                                     uint64_t *room)
{
    if (!block_nulls(block))
        return mask;
    mask_copy(room, mask);
    mask_and_not(room, block_nulls(block));
    return room;
}

void chunk_sum(const struct chunk_reader *reader, size_t block, const uint64_t *mask,
               struct integer_sum *total)
{
    struct block found = streamed_block(reader, block, AHEAD_OF_LOOP);
    uint64_t present[MASK_WORDS];

    mask = without_nulls(&found, mask, present);
    size_t count = mask_count(reader->isa, mask);
    total->sum += reader->codebook->scheme->sum(reader->codebook, &found, mask, count);
    total->count += count;
}

bool chunk_sieve(const struct chunk_reader *reader, size_t block, const struct sieve *sieve,
                 const uint64_t *mask, struct sieved *out)
{
    const struct codebook *codebook = reader->codebook;
    struct block found = streamed_block(reader, block, AHEAD_OF_LOOP);
    int64_t min = (int64_t)codebook->scale.origin;
    uint64_t present[MASK_WORDS];

    if (codebook->scheme != &scheme_scaled || codebook->scale.step != 1 ||
        lane_holding(min, (int128)min + codebook->top) != LANE_I32 ||
        (found.header->flags & (BLOCK_ENCODING | BLOCK_WIDE)) != ENCODING_PACKED)
        return false;
    sieve_list_packed(sieve, PACKED_CODES(&found), min + found.header->base,
                      without_nulls(&found, mask, present), block * BATCH_ROWS, out);
    return true;
}

size_t codebook_values(const struct codebook *codebook, struct vector *out)
{
    if (codebook->scheme == &scheme_text_dictionary)
        *out = (struct vector){ LANE_TEXT, FORM_FLAT, codebook->dictionary.entries };
    else if (codebook->scheme == &scheme_number_dictionary && lane_is_integer(codebook->lane))
        *out = (struct vector){ LANE_I64, FORM_FLAT, codebook->words };
    else
        return 0;
    return codebook->top + 1;
}

int chunk_filter_create(const struct codebook *codebook, const struct range *range,
                        struct arena *arena, const struct chunk_filter **out, struct error *err)
{
    struct chunk_filter *filter = arena_alloc(arena, sizeof *filter);
    if (!filter)
        return error_memory(err);
    *filter = (struct chunk_filter){ .range = range };
    if (!codebook->scheme->translate(codebook, arena, filter))
        return error_memory(err);
    *out = filter;
    return 0;
}

int chunk_filter(const struct chunk_reader *reader, size_t block, const struct chunk_filter *filter,
                 uint64_t *mask, struct arena *scratch, struct error *err)
{
    const struct codebook *codebook = reader->codebook;
    struct block found = screened_block(reader, block);

    const uint64_t *nulls = block_nulls(&found);
    if (nulls)
        mask_and_not(mask, nulls);
    if (range_is_whole(filter->range))
        return 0;
    if (!codebook->scheme->filter)
        keys_filter(&found, &filter->keys, mask);
    else if (!codebook->scheme->filter(codebook, &found, filter, mask, scratch))
        return error_memory(err);
    return 0;
}

const char *codebook_encoding(const struct codebook *codebook)
{
    const struct scheme *scheme = codebook->scheme;

    if (scheme == &scheme_number_dictionary || scheme == &scheme_text_dictionary)
        return "dictionary";
    if (scheme == &scheme_text && codebook->symbols.table)
        return "fsst";
    return scheme == &scheme_scaled ? "packed" : scheme == &scheme_alp ? "alp" : "plain";
}
