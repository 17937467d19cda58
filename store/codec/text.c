/* text.c: text that seldom repeats. A key is the size of a row's stored bytes, and those follow one
 * another in the block's tail, plain or as FSST codes. The codebook is an FSST table, or empty. */
#include "store/codec/fsst.h"
#include "store/codec/scheme.h"
#include "store/vector/mask_kernels.h"

#define BLOCK_MAX_TEXT_BYTES ((size_t)INT32_MAX)
#define MAX_STORED_BYTES (2 * (uint64_t)TEXT_MAX_BYTES) /* a value of escapes only */

/* The tail of a block that has BLOCK_FSST. */
struct fsst_tail {
    uint32_t text_bytes;
    uint8_t codes[];
};

static struct text source_text(const struct source *source, size_t row)
{
    const struct text *texts = source->values->data;
    return vector_is_null(source->values, row) ? text_empty : texts[row];
}

static size_t total_bytes(const struct source *source)
{
    size_t size_bytes = 0;
    for (size_t block = 0; block < source->block_count; block++)
        size_bytes += source->text_bytes[block];
    return size_bytes;
}

static int text_plan(const struct source *source, struct choice *best, struct error *err)
{
    if (source->longest > TEXT_MAX_BYTES)
        return error_set(err, -EINVAL, "a value is longer than %d MB", TEXT_MAX_BYTES >> 20);
    for (size_t block = 0; block < source->block_count; block++)
        if (source->text_bytes[block] > BLOCK_MAX_TEXT_BYTES)
            return error_set(err, -EINVAL, "%d consecutive values of a column take 2 GB or more",
                             BATCH_ROWS);
    *best = (struct choice){ &scheme_text, total_bytes(source) };
    return 0;
}

/* `sizes` has been set for the block's rows. */
static void *add_block(struct page_writer *writer, uint64_t *sizes, unsigned flags,
                       size_t tail_bytes)
{
    uint64_t rows[MASK_WORDS];
    mask_fill(rows, source_block_rows(writer->source, writer->block_count));
    fill_gaps(sizes, rows);
    return page_writer_add_block(writer, sizes, flags, tail_bytes);
}

static bool write_plain(struct page_writer *writer, size_t block, size_t text_bytes)
{
    const struct source *source = writer->source;
    size_t first = block * BATCH_ROWS, row_count = source_block_rows(source, block);
    uint64_t sizes[BATCH_ROWS] LINE_ALIGNED;

    for (size_t row = 0; row < row_count; row++)
        sizes[row] = source_text(source, first + row).size;
    char *out = add_block(writer, sizes, 0, text_bytes);
    if (!out)
        return false;
    for (size_t row = 0; row < row_count; row++)
        out = mempcpy(out, source_text(source, first + row).data, sizes[row]);
    return true;
}

/* A block that the symbols do not shrink is written plain. */
static bool write_compressed(struct page_writer *writer, size_t block, size_t text_bytes,
                             const struct fsst_encoder *encoder, uint8_t *codes)
{
    const struct source *source = writer->source;
    size_t row_count = source_block_rows(source, block);
    struct text texts[BATCH_ROWS];
    uint64_t sizes[BATCH_ROWS] LINE_ALIGNED;

    for (size_t row = 0; row < row_count; row++)
        texts[row] = source_text(source, block * BATCH_ROWS + row);
    size_t code_bytes = fsst_compress(encoder, texts, row_count, codes, sizes);
    if (code_bytes >= text_bytes)
        return write_plain(writer, block, text_bytes);

    struct fsst_tail *tail = add_block(writer, sizes, BLOCK_FSST, sizeof *tail + code_bytes);
    if (!tail)
        return false;
    tail->text_bytes = text_bytes;
    memcpy(tail->codes, codes, code_bytes);
    return true;
}

static int text_write(struct page_writer *writer, const void *state, struct error *err)
{
    const struct source *source = writer->source;
    (void)state;
    const struct fsst_encoder *encoder;
    TRY(fsst_train(source->values, source->row_count, total_bytes(source), source->arena, &encoder,
                   err));

    struct fsst_table *table =
        page_writer_add_codebook(writer, MAX_STORED_BYTES, encoder ? sizeof *table : 0);
    if (!table)
        return error_memory(err);

    uint8_t *codes = NULL;
    if (encoder) {
        *table = encoder->table;
        size_t most_bytes = 0;
        for (size_t block = 0; block < source->block_count; block++)
            most_bytes = MAX(most_bytes, source->text_bytes[block]);
        if (!(codes = arena_alloc(source->arena, 2 * most_bytes)))
            return error_memory(err);
    }
    for (size_t block = 0; block < source->block_count; block++) {
        size_t text_bytes = source->text_bytes[block];
        if (encoder ? !write_compressed(writer, block, text_bytes, encoder, codes)
                    : !write_plain(writer, block, text_bytes))
            return error_memory(err);
    }
    return 0;
}

static int text_open(struct codebook *codebook, const void *data, size_t size_bytes,
                     struct arena *arena, struct error *err)
{
    const struct fsst_table *table = size_bytes ? data : NULL;
    if (codebook->top != MAX_STORED_BYTES || (table && size_bytes != sizeof *table))
        return error_codebook(err);
    for (size_t code = 0; table && code < COUNT_OF(table->sizes); code++)
        if (table->sizes[code] > FSST_SYMBOL_BYTES)
            return error_codebook(err);
    codebook->symbols = (struct fsst_decoder){ 0 };
    return !table || fsst_decoder_init(&codebook->symbols, table, arena) ? 0 : error_memory(err);
}

/* A block's stored values. */
struct stored {
    uint32_t sizes[BATCH_ROWS] LINE_ALIGNED;
    const uint8_t *bytes;
    const struct fsst_table *symbols; /* NULL if they are plain */
};

static void stored_init(struct stored *stored, const struct codebook *codebook,
                        const struct block *block)
{
    bool is_fsst = block->header->flags & BLOCK_FSST;
    keys_decode(block, SCALE_NONE, LANE_I32, stored->sizes);
    stored->bytes = (const uint8_t *)block_tail(block) + (is_fsst ? sizeof(struct fsst_tail) : 0);
    stored->symbols = is_fsst ? codebook->symbols.table : NULL;
}

static bool text_check(const struct codebook *codebook, const struct block *block,
                       size_t room_bytes)
{
    const struct fsst_tail *tail = block_tail(block);
    if (block->header->flags & BLOCK_FSST) {
        if (!codebook->symbols.table || room_bytes < sizeof *tail)
            return false;
        room_bytes -= sizeof *tail;
    }
    room_bytes = MIN(room_bytes, BLOCK_MAX_TEXT_BYTES);

    struct stored stored;
    stored_init(&stored, codebook, block);
    size_t offset = 0;
    for (size_t row = 0; row < block->row_count; offset += stored.sizes[row++]) {
        struct fsst_codes codes = { stored.bytes + offset, stored.sizes[row] };
        if (codes.size > room_bytes - offset || (stored.symbols && !fsst_is_whole(codes)))
            return false;
    }
    struct fsst_codes all = { stored.bytes, offset };
    return !stored.symbols || fsst_decoded_size(fsst_decoder_for(codebook->symbols, block->isa),
                                                all) == tail->text_bytes;
}

static bool text_decode(const struct codebook *codebook, const struct block *block,
                        struct arena *arena, struct vector *out)
{
    struct text *texts = vector_create(out, LANE_TEXT, block->row_count, arena);
    if (!texts)
        return false;

    struct stored stored;
    stored_init(&stored, codebook, block);
    if (!stored.symbols) {
        const char *bytes = (const char *)stored.bytes;
        for (size_t row = 0; row < block->row_count; bytes += stored.sizes[row++])
            texts[row] = (struct text){ bytes, stored.sizes[row] };
        return true;
    }
    const struct fsst_tail *tail = block_tail(block);
    char *bytes = arena_bytes(arena, (size_t)tail->text_bytes + FSST_SLACK);
    if (!bytes)
        return false;
    fsst_decode_all(fsst_decoder_for(codebook->symbols, block->isa), stored.bytes, stored.sizes,
                    block->row_count, bytes, texts);
    return true;
}

static struct fsst_codes as_codes(struct text stored)
{
    return (struct fsst_codes){ (const uint8_t *)stored.data, stored.size };
}

/* Points `texts` at the stored bytes of rows of one block, and says whether those are codes. */
static bool locate_rows(const struct codebook *codebook, const struct block *block,
                        struct row_list list, struct text *texts)
{
    struct stored stored;
    stored_init(&stored, codebook, block);
    const struct key_kernels *kernels = key_kernels_for(block->isa);
    const char *bytes = (const char *)stored.bytes;

    for (size_t i = 0, last = 0; i < list.count; i++) {
        size_t row = list.rows[i] % BATCH_ROWS;
        bytes += kernels->sum(stored.sizes + last, row - last);
        prefetch_line(bytes);
        texts[i] = (struct text){ bytes, stored.sizes[row] };
        last = row;
    }
    return stored.symbols != NULL;
}

/* The codes are first put side by side, since many values are decoded faster as one. */
static bool decode_gathered(struct fsst_decoder decoder, const uint32_t *places, size_t count,
                            struct arena *arena, struct text *texts)
{
    struct text decoded[BATCH_ROWS];
    uint32_t sizes[BATCH_ROWS];
    size_t code_bytes = 0;

    for (size_t i = 0; i < count; i++)
        code_bytes += sizes[i] = texts[places[i]].size;
    char *codes = arena_bytes(arena, code_bytes + MEMORY_SLACK), *end = codes;
    if (!codes)
        return false;
    for (size_t i = 0; i < count; i++)
        end = text_put(end, texts[places[i]]);

    struct fsst_codes all = { (const uint8_t *)codes, code_bytes };
    char *bytes = arena_bytes(arena, fsst_decoded_size(decoder, all) + FSST_SLACK);
    if (!bytes)
        return false;
    fsst_decode_all(decoder, all.data, sizes, count, bytes, decoded);
    for (size_t i = 0; i < count; i++)
        texts[places[i]] = decoded[i];
    return true;
}

static bool text_gather(const struct codebook *codebook, const struct gathered *gathered,
                        struct arena *arena, struct vector *out)
{
    struct row_list list = gathered->list;
    struct text *texts = vector_create(out, LANE_TEXT, list.count, arena);
    if (!texts)
        return false;

    /* All rows are found before any is decoded, so that their bytes arrive meanwhile. */
    uint32_t compressed[BATCH_ROWS];
    size_t count = 0;
    for (size_t first = 0, end; first < list.count; first = end) {
        end = row_list_block_end(list, first);
        struct block block = reader_block(gathered->reader, list.rows[first] / BATCH_ROWS);
        struct row_list part = { list.rows + first, end - first };
        if (locate_rows(codebook, &block, part, texts + first))
            for (size_t i = first; i < end; i++)
                compressed[count++] = i;
    }
    return !count || decode_gathered(fsst_decoder_for(codebook->symbols, gathered->reader->isa),
                                     compressed, count, arena, texts);
}

enum verdict { VERDICT_OUT, VERDICT_IN, VERDICT_OPEN };

/* Most values are judged by their first stored byte alone. */
struct text_filter {
    uint8_t by_byte[256], by_code[256];
    size_t enough; /* a value compares with the bounds as this many of its bytes do */
    bool is_one_value;
};

static bool contains(const struct range *range, struct text text)
{
    return range_contains(range, LANE_TEXT, &(struct value){ .text = text });
}

static bool bound_starts_with(const struct value *bound, struct text start)
{
    return !bound->is_null && bound->text.size >= start.size &&
           memcmp(bound->text.data, start.data, start.size) == 0;
}

static enum verdict judge_start(const struct range *range, uint64_t symbol, size_t size)
{
    char bytes[FSST_SYMBOL_BYTES + MEMORY_SLACK] = { 0 };
    memcpy(bytes, &symbol, sizeof symbol);
    struct text start = { bytes, size };
    if (bound_starts_with(&range->low, start) || bound_starts_with(&range->high, start))
        return VERDICT_OPEN;
    return contains(range, start) ? VERDICT_IN : VERDICT_OUT;
}

static bool text_translate(const struct codebook *codebook, struct arena *arena,
                           struct chunk_filter *filter)
{
    const struct range *range = filter->range;
    const struct fsst_table *table = codebook->symbols.table;
    struct text_filter *text = arena_alloc(arena, sizeof *text);
    if (!text)
        return false;

    for (size_t byte = 0; byte < 256; byte++)
        text->by_byte[byte] = judge_start(range, byte, 1);
    for (size_t code = 0; table && code < FSST_ESCAPE; code++)
        text->by_code[code] = judge_start(range, table->symbols[code], table->sizes[code]);
    text->by_code[FSST_ESCAPE] = VERDICT_OPEN;
    text->enough = 1 + MAX(range->low.is_null ? 0 : range->low.text.size,
                           range->high.is_null ? 0 : range->high.text.size);
    text->is_one_value = !range->low.is_null && !range->high.is_null && !range->low_open &&
                         !range->high_open && text_equal(range->low.text, range->high.text);
    filter->text = text;
    return true;
}

static ALWAYS_INLINE bool passes(const struct chunk_filter *filter, struct text text)
{
    const struct range *range = filter->range;

    return filter->text->is_one_value ? text_equal(text, range->low.text) != range->negated
                                      : contains(range, text);
}

/* Decides the rows of `mask` that it can, and moves the others to `open`. */
static void judge_starts(const struct stored *stored, const uint32_t *offsets,
                         const struct text_filter *filter, uint64_t *mask, uint64_t *open)
{
    const uint8_t *verdicts = stored->symbols ? filter->by_code : filter->by_byte;

    for (size_t w = 0; w < MASK_WORDS; w++) {
        uint64_t kept = 0, undecided = 0;
        for (uint64_t rest = mask[w]; rest; rest &= rest - 1) {
            size_t bit = __builtin_ctzll(rest), row = w * 64 + bit;
            enum verdict verdict =
                stored->sizes[row] ? verdicts[stored->bytes[offsets[row]]] : VERDICT_OPEN;
            kept |= (uint64_t)(verdict == VERDICT_IN) << bit;
            undecided |= (uint64_t)(verdict == VERDICT_OPEN) << bit;
        }
        mask[w] = kept;
        open[w] = undecided;
    }
}

/* Whether to decode a whole block for so many open rows, as there are where all start alike. */
static bool decoding_pays(const struct block *block, size_t row_count, size_t enough)
{
    enum { MIN_ROWS = BATCH_ROWS / 6, SPARE_BYTES = 256 };
    const struct fsst_tail *tail = block_tail(block);

    return row_count > MIN_ROWS && tail->text_bytes <= row_count * (enough + SPARE_BYTES);
}

static bool text_filter(const struct codebook *codebook, const struct block *block,
                        const struct chunk_filter *filter, uint64_t *mask, struct arena *scratch)
{
    struct stored stored;
    uint32_t offsets[BATCH_ROWS], rows[BATCH_ROWS + MASK_ROWS_SLACK];
    uint64_t open[MASK_WORDS];
    stored_init(&stored, codebook, block);
    for (uint32_t row = 0, offset = 0; row < block->row_count; offset += stored.sizes[row++])
        offsets[row] = offset;
    judge_starts(&stored, offsets, filter->text, mask, open);

    size_t count = mask_rows(block->isa, open, 0, rows), enough = filter->text->enough;
    struct vector whole = { 0 };
    char *start = NULL;
    if (stored.symbols && decoding_pays(block, count, enough)) {
        if (!text_decode(codebook, block, scratch, &whole))
            return false;
    } else if (stored.symbols && !(start = arena_bytes(scratch, enough + FSST_SYMBOL_BYTES))) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        size_t row = rows[i];
        struct text text = { (const char *)stored.bytes + offsets[row], stored.sizes[row] };
        if (whole.data)
            text = ((const struct text *)whole.data)[row];
        else if (start)
            text =
                (struct text){ start, fsst_decode(stored.symbols, as_codes(text), enough, start) };
        if (passes(filter, text))
            mask_set(mask, row);
    }
    return true;
}

const struct scheme scheme_text = {
    .lanes = LANE_BIT(LANE_TEXT),
    .plan = text_plan,
    .write = text_write,
    .open = text_open,
    .check = text_check,
    .decode = text_decode,
    .gather = text_gather,
    .translate = text_translate,
    .filter = text_filter,
};
