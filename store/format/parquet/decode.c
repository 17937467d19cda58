#include "store/format/parquet/decode.h"

static int refuse_values(struct error *err)
{
    return error_set(err, -EINVAL, "a page's values are damaged");
}

/* 0 for a boolean or a value with a length. */
static size_t stored_size(const struct annotation *stored)
{
    static const size_t sizes[PHYSICAL_FIXED_BYTES] = {
        [PHYSICAL_INT32] = 4, [PHYSICAL_INT64] = 8, [PHYSICAL_FLOAT] = 4, [PHYSICAL_DOUBLE] = 8
    };
    bool is_fixed = stored->physical == PHYSICAL_FIXED_BYTES || stored->physical == PHYSICAL_INT96;

    return is_fixed ? stored->fixed_bytes : sizes[stored->physical];
}

static size_t bytes_left(const struct cursor *in)
{
    return in->end - in->at;
}

struct cursor take_sized_bytes(struct cursor *in)
{
    uint32_t size = word_load(in->at);

    if (!wire_expect(in, sizeof size + size <= bytes_left(in)))
        return *in;
    in->at += sizeof size + size;
    return (struct cursor){ in->at - size, in->at };
}

static int allocate(struct decoder *decoder, size_t size, struct arena *arena, void *pointer,
                    struct error *err)
{
    TRY(parquet_spend(decoder->file, size, err));
    return (*(void **)pointer = arena_alloc(arena, size)) ? 0 : error_memory(err);
}

/* Sums wrap, so those of 32-bit values are right in their low half. */
static ALWAYS_INLINE void add_deltas(const char *packed, unsigned width, uint64_t min,
                                     enum lane lane, void *values, size_t first, size_t end)
{
    uint64_t value = (uint64_t)lane_load(lane, values, first - 1);

    for (size_t i = first, bit = 0; i < end; i++, bit += width) {
        value += min + bits_load(packed, bit, width);
        lane_store(lane, values, i, (int64_t)value);
    }
}

static void read_delta_blocks(struct cursor *in, size_t miniblock_count, size_t miniblock_values,
                              enum lane lane, void *values, size_t count)
{
    for (size_t done = 1; done < count;) {
        uint64_t min = wire_get_signed(in);
        const uint8_t *widths = (const uint8_t *)in->at;
        if (!wire_expect(in, miniblock_count <= bytes_left(in)))
            return;
        in->at += miniblock_count;

        for (size_t m = 0; m < miniblock_count && done < count; m++) {
            size_t end = MIN(count, done + miniblock_values);
            if (!wire_expect(in, widths[m] <= 64 &&
                                     divide_up((end - done) * widths[m], 8) <= bytes_left(in)))
                return;
            if (lane == LANE_I32)
                add_deltas(in->at, widths[m], min, LANE_I32, values, done, end);
            else
                add_deltas(in->at, widths[m], min, LANE_I64, values, done, end);
            in->at += MIN(miniblock_values / 8 * widths[m], bytes_left(in));
            done = end;
        }
    }
}

/* `*count` comes as the most that there may be. */
static int read_deltas(struct decoder *decoder, enum lane lane, struct arena *arena, void *pointer,
                       size_t *count, struct error *err)
{
    struct cursor *in = &decoder->in;
    size_t block_values = wire_get_up_to(in, INT32_MAX);
    size_t miniblock_count = wire_get_up_to(in, block_values);

    *count = wire_get_up_to(in, *count);
    int64_t first = wire_get_signed(in);
    if (!wire_expect(in, miniblock_count && block_values % (8 * miniblock_count) == 0))
        return refuse_values(err);
    TRY(allocate(decoder, (*count + 1) * lane_size(lane), arena, pointer, err));

    void *values = *(void **)pointer;
    lane_store(lane, values, 0, first);
    read_delta_blocks(in, miniblock_count, block_values / miniblock_count, lane, values, *count);
    return in->failed ? refuse_values(err) : 0;
}

static int open_deltas(struct decoder *decoder, size_t count, struct arena *arena,
                       struct error *err)
{
    enum lane lane = decoder->stored->physical == PHYSICAL_INT32 ? LANE_I32 : LANE_I64;
    void *values;

    TRY(read_deltas(decoder, lane, arena, &values, &count, err));
    decoder->in = (struct cursor){ values, (char *)values + count * lane_size(lane) };
    return 0;
}

static int open_delta_lengths(struct decoder *decoder, size_t count, struct arena *arena,
                              struct error *err)
{
    struct cursor *in = &decoder->in;
    void *sizes, *texts;

    TRY(read_deltas(decoder, LANE_I32, arena, &sizes, &count, err));
    TRY(allocate(decoder, count * sizeof(struct text), arena, &texts, err));
    for (size_t i = 0; i < count; i++) {
        uint32_t size = ((const uint32_t *)sizes)[i];
        if (size > bytes_left(in))
            return refuse_values(err);
        ((struct text *)texts)[i] = (struct text){ in->at, size };
        in->at += size;
    }
    decoder->texts = texts;
    decoder->text_count = count;
    return 0;
}

static int open_delta_prefixes(struct decoder *decoder, size_t count, struct arena *arena,
                               struct error *err)
{
    void *prefix_room, *room;
    size_t total = 0, previous = 0;

    TRY(read_deltas(decoder, LANE_I32, arena, &prefix_room, &count, err));
    TRY(open_delta_lengths(decoder, count, arena, err));
    if (decoder->text_count != count)
        return refuse_values(err);

    const uint32_t *prefixes = prefix_room;
    struct text *texts = (struct text *)decoder->texts;
    bool is_fixed = decoder->stored->physical == PHYSICAL_FIXED_BYTES;
    for (size_t i = 0; i < count; i++) {
        if (prefixes[i] > previous ||
            (is_fixed && prefixes[i] + texts[i].size != decoder->stored->fixed_bytes))
            return refuse_values(err);
        total += previous = prefixes[i] + texts[i].size;
    }
    TRY(allocate(decoder, total, arena, &room, err));

    char *out = room;
    for (size_t i = 0; i < count; out += texts[i++].size) {
        if (i)
            memcpy(out, texts[i - 1].data, prefixes[i]);
        memcpy(out + prefixes[i], texts[i].data, texts[i].size);
        texts[i] = (struct text){ out, prefixes[i] + texts[i].size };
    }
    return 0;
}

static int open_split_streams(struct decoder *decoder, struct arena *arena, struct error *err)
{
    size_t size = stored_size(decoder->stored), count = bytes_left(&decoder->in) / size;
    const char *streams = decoder->in.at;
    void *room;

    if (bytes_left(&decoder->in) % size)
        return refuse_values(err);
    TRY(allocate(decoder, count * size, arena, &room, err));

    char *values = room;
    for (size_t first = 0; first < count; first += BATCH_ROWS)
        for (size_t byte = 0, end = MIN(count, first + BATCH_ROWS); byte < size; byte++)
            for (size_t i = first; i < end; i++)
                values[i * size + byte] = streams[byte * count + i];
    decoder->in = (struct cursor){ values, values + count * size };
    return 0;
}

int decoder_open(struct decoder *decoder, struct parquet_file *file,
                 const struct annotation *stored, const struct parquet_page *page,
                 struct arena *arena, struct error *err)
{
    enum physical_type physical = stored->physical;
    enum page_encoding encoding = page->encoding;

    *decoder = (struct decoder){ file, stored, page->values, hybrid_of_bits(page->values, 1) };
    /* A page of NULLs may have no bytes at all. */
    if (encoding == PARQUET_PLAIN || encoding == PARQUET_PLAIN_DICTIONARY ||
        !bytes_left(&decoder->in))
        return 0;
    if (encoding == PARQUET_RLE && physical == PHYSICAL_BOOLEAN) {
        decoder->booleans = (struct hybrid){ take_sized_bytes(&decoder->in), 1 };
        return 0;
    }
    if (encoding == PARQUET_DELTA_BINARY_PACKED &&
        (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64))
        return open_deltas(decoder, page->value_count, arena, err);
    if (encoding == PARQUET_DELTA_LENGTH_BYTE_ARRAY && physical == PHYSICAL_BYTE_ARRAY)
        return open_delta_lengths(decoder, page->value_count, arena, err);
    if (encoding == PARQUET_DELTA_BYTE_ARRAY && physical >= PHYSICAL_BYTE_ARRAY)
        return open_delta_prefixes(decoder, page->value_count, arena, err);
    if (encoding == PARQUET_BYTE_STREAM_SPLIT && stored_size(stored))
        return open_split_streams(decoder, arena, err);
    return error_set(err, -EINVAL, "encoding number %d is not supported for this type", encoding);
}

static bool get_sized_texts(struct cursor *in, struct text *texts, size_t count)
{
    const char *at = in->at, *end = in->end;

    for (size_t i = 0; i < count; i++) {
        uint32_t size = word_load(at);
        if (sizeof size + size > (size_t)(end - at))
            return false;
        texts[i] = (struct text){ at + sizeof size, size };
        at += sizeof size + size;
    }
    in->at = at;
    return true;
}

static bool get_values(struct decoder *decoder, void *values, size_t count)
{
    enum physical_type physical = decoder->stored->physical;
    size_t size = stored_size(decoder->stored);
    struct cursor *in = &decoder->in;

    if (physical == PHYSICAL_BOOLEAN)
        return hybrid_get(&decoder->booleans, values, count, 1);
    if (decoder->texts) {
        if (count > decoder->text_count)
            return false;
        memcpy(values, decoder->texts, count * sizeof *decoder->texts);
        decoder->texts += count;
        decoder->text_count -= count;
        return true;
    }
    if (physical == PHYSICAL_BYTE_ARRAY)
        return get_sized_texts(in, values, count);
    if (count * size > bytes_left(in))
        return false;
    if (physical == PHYSICAL_FIXED_BYTES || physical == PHYSICAL_INT96)
        for (size_t i = 0; i < count; i++)
            ((struct text *)values)[i] = (struct text){ in->at + i * size, size };
    else
        memcpy(values, in->at, count * size);
    in->at += count * size;
    return true;
}

int decoder_get(struct decoder *decoder, void *values, size_t count, struct error *err)
{
    return get_values(decoder, values, count) ? 0 : refuse_values(err);
}
