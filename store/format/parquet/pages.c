#include "store/format/parquet/pages.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>

enum { READ_AHEAD_BYTES = 64 << 10, HEADER_USUAL_BYTES = 256, HEADER_MAX_BYTES = 16 << 20 };

struct page_header {
    uint32_t size, stored_size;
    bool has_checksum;
    uint32_t checksum;
    bool has_contents;
    /* Of a PAGE_DATA_V2. */
    uint32_t repetition_bytes, definition_bytes;
    bool is_raw;
};

void page_reader_init(struct page_reader *reader, struct parquet_file *file, struct budget *budget)
{
    *reader = (struct page_reader){ file };
    buffer_init(&reader->window, budget);
    buffer_init(&reader->inflated, budget);
}

void page_reader_fini(struct page_reader *reader)
{
    buffer_fini(&reader->window);
    buffer_fini(&reader->inflated);
}

void page_reader_seek(struct page_reader *reader, const struct column_chunk *chunk)
{
    reader->chunk = chunk;
    reader->page_offset = reader->next_offset = reader->window_offset = chunk->offset;
    reader->window.size = 0;
}

/* Gives `size` bytes from next_offset on, or as many as precede the footer. */
static int peek(struct page_reader *reader, size_t size, struct cursor *out, struct error *err)
{
    const struct column_chunk *chunk = reader->chunk;
    struct buffer *window = &reader->window;
    uint64_t offset = reader->next_offset, rest = reader->file->footer_offset - offset;

    size = MIN(size, rest);
    if (!window->size || offset + size > reader->window_offset + window->size) {
        uint64_t in_chunk = chunk->stored_bytes - MIN(offset - chunk->offset, chunk->stored_bytes);
        size_t wanted = MIN(MAX(size + HEADER_USUAL_BYTES, MIN(in_chunk, READ_AHEAD_BYTES)), rest);
        window->size = 0;
        if (!buffer_reserve(window, wanted))
            return error_memory(err);
        TRY(spool_read(reader->file->spool, window->data, wanted, offset, err));
        window->size = wanted;
        reader->window_offset = offset;
    }
    const char *at = window->data + (offset - reader->window_offset);
    *out = (struct cursor){ at, at + size };
    return 0;
}

static void read_contents(struct cursor *in, struct parquet_page *page, struct page_header *header)
{
    bool is_v2 = page->type == PAGE_DATA_V2;

    header->has_contents = true;
    THRIFT_FOR_EACH(field, in)
    {
        if (field.id == 1)
            page->value_count = thrift_get_integer(&field, 0, INT32_MAX);
        else if (field.id == (is_v2 ? 4 : 2))
            page->encoding = thrift_get_integer(&field, 0, INT32_MAX);
        else if (page->type == PAGE_DATA && field.id == 3)
            page->definition_encoding = thrift_get_integer(&field, 0, INT32_MAX);
        else if (page->type == PAGE_DATA && field.id == 4)
            page->repetition_encoding = thrift_get_integer(&field, 0, INT32_MAX);
        else if (is_v2 && field.id == 5)
            header->definition_bytes = thrift_get_integer(&field, 0, INT32_MAX);
        else if (is_v2 && field.id == 6)
            header->repetition_bytes = thrift_get_integer(&field, 0, INT32_MAX);
        else if (is_v2 && field.id == 7)
            header->is_raw = !thrift_get_boolean(&field);
    }
}

static bool is_wanted(enum page_type type)
{
    return type == PAGE_DATA || type == PAGE_DICTIONARY || type == PAGE_DATA_V2;
}

static bool parse_header(struct cursor *in, struct parquet_page *page, struct page_header *header)
{
    static const int contents_ids[] = {
        [PAGE_DATA] = 5, [PAGE_DICTIONARY] = 7, [PAGE_DATA_V2] = 8
    };

    *page = (struct parquet_page){ 0 };
    *header = (struct page_header){ 0 };
    THRIFT_FOR_EACH(field, in)
    {
        header->has_checksum |= field.id == 4;
        if (field.id == 1)
            page->type = thrift_get_integer(&field, 0, INT32_MAX);
        else if (field.id == 2)
            header->size = thrift_get_integer(&field, 0, INT32_MAX);
        else if (field.id == 3)
            header->stored_size = thrift_get_integer(&field, 0, INT32_MAX);
        else if (field.id == 4)
            header->checksum = thrift_get_integer(&field, INT32_MIN, UINT32_MAX);
        else if (is_wanted(page->type) && field.id == contents_ids[page->type])
            read_contents(thrift_get_struct(&field), page, header);
    }
    uint32_t level_bytes = header->repetition_bytes + header->definition_bytes;
    return wire_expect(in, (header->has_contents || !is_wanted(page->type)) &&
                               level_bytes <= MIN(header->size, header->stored_size));
}

/* A header does not say how long it is. */
static int read_header(struct page_reader *reader, struct parquet_page *page,
                       struct page_header *header, struct error *err)
{
    for (size_t size = HEADER_USUAL_BYTES; size <= HEADER_MAX_BYTES; size *= 4) {
        struct cursor in;
        TRY(peek(reader, size, &in, err));
        const char *start = in.at;
        if (parse_header(&in, page, header)) {
            reader->next_offset += in.at - start;
            return 0;
        }
        if (in.end - start < (ptrdiff_t)size)
            break;
    }
    return error_set(err, -EINVAL, "a page's header is damaged");
}

/* A page may hold several gzip members. */
static bool inflate_gzip(struct text in, char *out, size_t size)
{
    enum { ANY_HEADER = MAX_WBITS + 32 };
    z_stream stream = { (const Bytef *)in.data, in.size, .next_out = (Bytef *)out,
                        .avail_out = size };
    int outcome;

    if (inflateInit2(&stream, ANY_HEADER) != Z_OK)
        return false;
    while ((outcome = inflate(&stream, Z_FINISH)) == Z_STREAM_END && stream.avail_in)
        inflateReset(&stream);
    inflateEnd(&stream);
    return outcome == Z_STREAM_END && !stream.avail_out;
}

static bool inflate_lz4(struct text in, char *out, size_t size)
{
    return LZ4_decompress_safe(in.data, out, (int)in.size, (int)size) == (int)size;
}

/* Each block has its two sizes before it, big-endian. */
static bool inflate_hadoop_lz4(struct text in, char *out, size_t size)
{
    for (uint32_t sizes[2]; in.size >= sizeof sizes;) {
        memcpy(sizes, in.data, sizeof sizes);
        size_t block_size = __builtin_bswap32(sizes[0]);
        struct text block = { in.data + sizeof sizes, __builtin_bswap32(sizes[1]) };
        if (block_size > size || block.size > in.size - sizeof sizes ||
            !inflate_lz4(block, out, block_size))
            return false;
        in = (struct text){ block.data + block.size, in.size - sizeof sizes - block.size };
        out += block_size;
        size -= block_size;
    }
    return !in.size && !size;
}

static int decompress(struct page_reader *reader, struct text in, char *out, size_t size,
                      struct error *err)
{
    size_t made = size;
    bool is_whole;

    switch (reader->chunk->codec) {
    case CODEC_SNAPPY:
        is_whole = snappy_uncompress(in.data, in.size, out, &made) == SNAPPY_OK;
        break;
    case CODEC_GZIP:
        is_whole = inflate_gzip(in, out, size);
        break;
    case CODEC_BROTLI:
        is_whole = BrotliDecoderDecompress(in.size, (const uint8_t *)in.data, &made,
                                           (uint8_t *)out) == BROTLI_DECODER_RESULT_SUCCESS;
        break;
    case CODEC_LZ4:
        is_whole = inflate_hadoop_lz4(in, out, size) || inflate_lz4(in, out, size);
        break;
    case CODEC_LZ4_RAW:
        is_whole = inflate_lz4(in, out, size);
        break;
    case CODEC_ZSTD:
        is_whole = !compressor_unpack(&reader->file->compressor, in.data, in.size, out, size, err);
        if (!is_whole && err->code == -ENOMEM)
            return -ENOMEM;
        break;
    case CODEC_LZO:
        return error_set(err, -EINVAL, "LZO compression is not supported");
    default:
        return error_set(err, -EINVAL, "compression number %d is not supported",
                         reader->chunk->codec);
    }
    if (is_whole && made == size)
        return 0;
    return error_set(err, -EINVAL, "a page does not decompress to its %zu bytes", size);
}

static int open_body(struct page_reader *reader, struct cursor body,
                     const struct page_header *header, struct parquet_page *page, struct error *err)
{
    if (header->has_checksum &&
        crc32_z(0, (const Bytef *)body.at, header->stored_size) != header->checksum)
        return error_set(err, -EINVAL, "a page's checksum is wrong");

    const char *definitions = body.at + header->repetition_bytes;
    const char *values = definitions + header->definition_bytes;
    size_t size = header->size - (values - body.at);
    page->repetitions = (struct cursor){ body.at, definitions };
    page->definitions = (struct cursor){ definitions, values };
    page->values = (struct cursor){ values, body.end };
    if (reader->chunk->codec == CODEC_NONE || header->is_raw || values == body.end)
        return 0;

    TRY(parquet_spend(reader->file, size, err));
    char *out = buffer_reserve(&reader->inflated, size);
    if (!out)
        return error_memory(err);
    page->values = (struct cursor){ out, out + size };
    return decompress(reader, (struct text){ values, body.end - values }, out, size, err);
}

int page_reader_next(struct page_reader *reader, struct parquet_page *page, struct error *err)
{
    struct page_header header;
    struct cursor body;

    do {
        reader->page_offset = reader->next_offset;
        TRY(read_header(reader, page, &header, err));
        if (header.stored_size > reader->file->footer_offset - reader->next_offset)
            return error_set(err, -EINVAL, "a page runs into the footer");
        TRY(parquet_spend(reader->file, HEADER_USUAL_BYTES + header.stored_size, err));
        TRY(peek(reader, header.stored_size, &body, err));
        reader->next_offset += header.stored_size;
    } while (!is_wanted(page->type));
    return open_body(reader, body, &header, page, err);
}
