#include "store/table/fields.h"

#include <string.h>

#include "store/table/checksum_kernels.h"

/* Far past any real file, and low enough that sums of offsets and sizes cannot wrap. */
#define EXTENT_MAX_BYTES (UINT64_C(1) << 56)

uint64_t wire_checksum(const void *data, size_t size)
{
    return checksum_kernels_for(isa_best())->sum(data, size);
}

static uint32_t header_checksum(const struct file_header *header)
{
    return (uint32_t)wire_checksum(header, offsetof(struct file_header, checksum));
}

struct file_header wire_header(const char *magic)
{
    struct file_header header = { .version = FORMAT_VERSION };
    memcpy(header.magic, magic, MAGIC_BYTES);
    header.checksum = header_checksum(&header);
    return header;
}

int wire_check_header(const struct file_header *header, const char *magic, const char *file,
                      struct error *err)
{
    if (memcmp(header->magic, magic, MAGIC_BYTES) != 0 ||
        header->checksum != header_checksum(header))
        return wire_damaged(err, file, "its header is wrong");
    if (header->version == FORMAT_VERSION)
        return 0;

    error_format(err, -ENOTSUP, "the store's file \"%s\" has format %u, and this colfs reads %d",
                 file, header->version, FORMAT_VERSION);
    error_hint(err, "use the version of colfs that wrote it, or a later one");
    return -ENOTSUP;
}

void wire_put_type(struct buffer *out, struct type type)
{
    wire_put(out, type.id);
    wire_put(out, type.precision);
    wire_put(out, type.scale);
    wire_put(out, type.length);
}

struct type wire_get_type(struct cursor *in)
{
    struct type type;
    type.id = (enum type_id)wire_get_up_to(in, TYPE_INTERVAL);
    type.precision = wire_get_up_to(in, NUMERIC_MAX_DIGITS);
    type.scale = wire_get_up_to(in, NUMERIC_MAX_DIGITS);
    type.length = wire_get_up_to(in, UINT32_MAX);
    return wire_expect(in, type.id >= TYPE_BOOLEAN) ? type : TYPE_OF(TYPE_BOOLEAN);
}

void wire_put_extent(struct buffer *out, const struct extent *extent)
{
    wire_put(out, extent->offset);
    wire_put(out, extent->size_bytes);
    wire_put(out, extent->stored_bytes);
    wire_put_fixed(out, extent->checksum);
}

struct extent wire_get_extent(struct cursor *in)
{
    struct extent extent;
    extent.offset = wire_get_up_to(in, EXTENT_MAX_BYTES);
    extent.size_bytes = wire_get_up_to(in, EXTENT_MAX_BYTES);
    extent.stored_bytes = wire_get_up_to(in, extent.size_bytes);
    extent.checksum = wire_get_fixed(in);
    return extent;
}
