/* chunk_pages.c: the pages, statistics and description of a gathered chunk. */
#include <zlib.h>
#include <zstd.h>

#include "store/format/parquet/chunk_writer.h"
#include "store/format/parquet/delta.h"
#include "store/format/parquet/hybrid.h"

enum { PAGE_MAX_VALUES = 1 << 17, PAGE_TEXT_BYTES = 1 << 20 };

static void set_bounds(struct chunk_writer *writer, const void *min, size_t min_size,
                       const void *max, size_t max_size)
{
    if (min_size > BOUND_MAX_BYTES || max_size > BOUND_MAX_BYTES)
        return;
    writer->has_bounds = true;
    memcpy(writer->min.bytes, min, writer->min.size = min_size);
    memcpy(writer->max.bytes, max, writer->max.size = max_size);
}

static ALWAYS_INLINE void bound_integers(struct chunk_writer *writer, enum lane lane, size_t count)
{
    int64_t min = INT64_MAX, max = INT64_MIN;

    for (size_t i = 0; i < count; i++) {
        int64_t value = (int64_t)lane_load(lane, writer->plain.data, i);
        min = MIN(min, value);
        max = MAX(max, value);
    }
    set_bounds(writer, &min, lane_size(lane), &max, lane_size(lane));
}

/* Readers disagree on where NaN sorts, so a chunk with one has no bounds. */
static void bound_floats(struct chunk_writer *writer, size_t count)
{
    bool is_narrow = writer->physical == PHYSICAL_FLOAT;
    const void *values = writer->plain.data;
    double min = INFINITY, max = -INFINITY;

    for (size_t i = 0; i < count; i++) {
        double value = is_narrow ? ((const float *)values)[i] : ((const double *)values)[i];
        if (isnan(value))
            return;
        min = MIN(min, value);
        max = MAX(max, value);
    }
    min = min == 0 ? -0.0 : min;
    max = max == 0 ? 0.0 : max;
    if (is_narrow)
        set_bounds(writer, &(float){ (float)min }, sizeof(float), &(float){ (float)max },
                   sizeof(float));
    else
        set_bounds(writer, &min, sizeof min, &max, sizeof max);
}

/* Text orders by bytes, and so do decimals once their sign is flipped. */
static void bound_bytes(struct chunk_writer *writer, size_t count)
{
    size_t size = chunk_value_size(writer);
    uint64_t sign = size ? UINT64_C(1) << 63 : 0, min_key = UINT64_MAX, max_key = 0;
    struct text value = { writer->plain.data, 0 }, min = value, max = value;

    for (size_t i = 0; i < count; i++) {
        const char *next = value.data + value.size;
        value = size ? (struct text){ next, size } : plain_text_at(next);
        uint64_t key = text_prefix(value) ^ sign;
        if (!i || key < min_key || (key == min_key && text_compare(value, min) < 0))
            min = value, min_key = key;
        if (!i || key > max_key || (key == max_key && text_compare(value, max) > 0))
            max = value, max_key = key;
    }
    set_bounds(writer, min.data, min.size, max.data, max.size);
}

static void bound_booleans(struct chunk_writer *writer, size_t count)
{
    bool all = true, any = false;

    for (size_t i = 0; i < count; i++) {
        all &= ((const uint16_t *)writer->plain.data)[i];
        any |= ((const uint16_t *)writer->plain.data)[i];
    }
    set_bounds(writer, &all, 1, &any, 1);
}

static void find_bounds(struct chunk_writer *writer)
{
    size_t count = writer->has_dictionary ? writer->entry_count : writer->value_count;

    writer->has_bounds = false;
    /* The order of an interval's text is not its own. */
    if (!count || writer->type.id == TYPE_INTERVAL)
        return;
    if (writer->physical == PHYSICAL_BOOLEAN)
        bound_booleans(writer, count);
    else if (writer->physical == PHYSICAL_INT32)
        bound_integers(writer, LANE_I32, count);
    else if (writer->physical == PHYSICAL_INT64)
        bound_integers(writer, LANE_I64, count);
    else if (writer->physical == PHYSICAL_FLOAT || writer->physical == PHYSICAL_DOUBLE)
        bound_floats(writer, count);
    else
        bound_bytes(writer, count);
}

static enum page_encoding value_encoding(const struct chunk_writer *writer)
{
    bool is_integer = writer->physical == PHYSICAL_INT32 || writer->physical == PHYSICAL_INT64;

    if (writer->has_dictionary)
        return PARQUET_RLE_DICTIONARY;
    return is_integer && writer->value_count ? PARQUET_DELTA_BINARY_PACKED : PARQUET_PLAIN;
}

static int put_page(struct chunk_writer *writer, enum page_type type, size_t count,
                    const struct buffer *page, struct chunk_output *output, struct error *err)
{
    size_t capacity = ZSTD_compressBound(page->size), frame_bytes;
    char *frame = buffer_reserve(&output->frame, capacity);
    size_t start = output->bytes.size;

    if (!frame || page->failed)
        return error_memory(err);
    TRY(compressor_pack(output->compressor, page->data, page->size, frame, capacity, &frame_bytes,
                        err));

    struct thrift_struct header = { &output->bytes };
    bool is_data = type == PAGE_DATA;
    thrift_put_integer(&header, 1, THRIFT_I32, type);
    thrift_put_integer(&header, 2, THRIFT_I32, (int64_t)page->size);
    thrift_put_integer(&header, 3, THRIFT_I32, (int64_t)frame_bytes);
    thrift_put_integer(&header, 4, THRIFT_I32, (int32_t)crc32_z(0, (Bytef *)frame, frame_bytes));
    struct thrift_struct contents = thrift_put_struct(&header, is_data ? 5 : 7);
    thrift_put_integer(&contents, 1, THRIFT_I32, (int64_t)count);
    thrift_put_integer(&contents, 2, THRIFT_I32, is_data ? value_encoding(writer) : PARQUET_PLAIN);
    for (int levels = 3; is_data && levels <= 4; levels++)
        thrift_put_integer(&contents, levels, THRIFT_I32, PARQUET_RLE);
    thrift_end(contents);
    thrift_end(header);

    writer->uncompressed_bytes += output->bytes.size - start + page->size;
    buffer_append(&output->bytes, frame, frame_bytes);
    return buffer_check(&output->bytes, err);
}

/* A place in a chunk. */
struct mark {
    size_t row, value, plain_byte;
};

static struct mark end_of_page(const struct chunk_writer *writer, struct mark start)
{
    const uint16_t *levels = (const uint16_t *)writer->levels.data;
    size_t last_value = MIN(writer->value_count, start.value + PAGE_MAX_VALUES);
    size_t size = chunk_value_size(writer);
    struct mark end = start;

    if (size || writer->has_dictionary) {
        end.value = last_value;
        end.plain_byte = last_value * size;
    }
    for (; end.value < last_value && end.plain_byte - start.plain_byte < PAGE_TEXT_BYTES;
         end.value++)
        end.plain_byte +=
            sizeof(uint32_t) + plain_text_at(writer->plain.data + end.plain_byte).size;

    if (end.value == writer->value_count)
        end.row = writer->row_count;
    else if (!writer->levels.size)
        end.row = end.value;
    else
        for (size_t value = start.value; value < end.value;)
            value += levels[end.row++];
    return end;
}

static void put_levels(const struct chunk_writer *writer, size_t first, size_t count,
                       struct buffer *page)
{
    uint32_t size = 0;

    buffer_append(page, &size, sizeof size);
    if (writer->levels.size) {
        hybrid_put(page, (const uint16_t *)writer->levels.data + first, count, 1);
    } else {
        wire_put(page, 2 * count);
        buffer_puts(page, "\1");
    }
    size = page->size - sizeof size;
    if (!page->failed)
        memcpy(page->data, &size, sizeof size);
}

static void put_values(const struct chunk_writer *writer, struct mark start, struct mark end,
                       struct buffer *page)
{
    size_t count = end.value - start.value;

    if (!count)
        return;
    if (writer->has_dictionary) {
        uint8_t width = bits_for(MAX(writer->entry_count - 1, 1));
        buffer_append(page, &width, 1);
        hybrid_put(page, (const uint16_t *)writer->codes.data + start.value, count, width);
    } else if (value_encoding(writer) == PARQUET_DELTA_BINARY_PACKED) {
        delta_put(page, type_lane(writer->type), writer->plain.data + start.plain_byte, count);
    } else if (writer->physical == PHYSICAL_BOOLEAN) {
        bits_put(page, (const uint16_t *)writer->plain.data + start.value, count, 1);
    } else {
        buffer_append(page, writer->plain.data + start.plain_byte,
                      end.plain_byte - start.plain_byte);
    }
}

int chunk_writer_finish(struct chunk_writer *writer, struct chunk_output *output, struct error *err)
{
    writer->has_dictionary &= writer->value_count > 0;
    find_bounds(writer);
    writer->uncompressed_bytes = 0;
    writer->start = output->bytes.size;
    if (writer->has_dictionary)
        TRY(put_page(writer, PAGE_DICTIONARY, writer->entry_count, &writer->plain, output, err));

    writer->data_start = output->bytes.size;
    for (struct mark start = { 0 }, end; start.row < writer->row_count; start = end) {
        end = end_of_page(writer, start);
        output->page.size = 0;
        put_levels(writer, start.row, end.row - start.row, &output->page);
        put_values(writer, start, end, &output->page);
        TRY(put_page(writer, PAGE_DATA, end.row - start.row, &output->page, output, err));
    }
    writer->end = output->bytes.size;
    return 0;
}

void chunk_writer_describe(const struct chunk_writer *writer, const char *name, uint64_t offset,
                           struct buffer *out)
{
    const enum page_encoding encodings[] = { PARQUET_RLE, value_encoding(writer), PARQUET_PLAIN };
    size_t encoding_count = COUNT_OF(encodings) - !writer->has_dictionary;
    struct thrift_struct chunk = { out };

    thrift_put_integer(&chunk, 2, THRIFT_I64, 0); /* file_offset, required but deprecated */
    struct thrift_struct meta = thrift_put_struct(&chunk, 3);
    thrift_put_integer(&meta, 1, THRIFT_I32, writer->physical);
    thrift_put_list(&meta, 2, THRIFT_I32, encoding_count);
    for (size_t i = 0; i < encoding_count; i++)
        wire_put_signed(out, encodings[i]);
    thrift_put_list(&meta, 3, THRIFT_BINARY, 1); /* path_in_schema */
    wire_put(out, strlen(name));
    buffer_puts(out, name);
    thrift_put_integer(&meta, 4, THRIFT_I32, CODEC_ZSTD);
    thrift_put_integer(&meta, 5, THRIFT_I64, (int64_t)writer->row_count);
    thrift_put_integer(&meta, 6, THRIFT_I64, (int64_t)writer->uncompressed_bytes);
    thrift_put_integer(&meta, 7, THRIFT_I64, (int64_t)(writer->end - writer->start));
    thrift_put_integer(&meta, 9, THRIFT_I64, (int64_t)(offset + writer->data_start));
    if (writer->has_dictionary)
        thrift_put_integer(&meta, 11, THRIFT_I64, (int64_t)(offset + writer->start));

    struct thrift_struct statistics = thrift_put_struct(&meta, 12);
    thrift_put_integer(&statistics, 3, THRIFT_I64,
                       (int64_t)(writer->row_count - writer->value_count));
    if (writer->has_bounds) {
        thrift_put_binary(&statistics, 5, writer->max.bytes, writer->max.size);
        thrift_put_binary(&statistics, 6, writer->min.bytes, writer->min.size);
        thrift_put_boolean(&statistics, 7, true); /* both are exact */
        thrift_put_boolean(&statistics, 8, true);
    }
    thrift_end(statistics);
    thrift_end(meta);
    thrift_end(chunk);
}
