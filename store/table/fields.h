/* fields.h: the parts that the store's files have in common; docs/format.md has their bytes. */
#pragma once

#include "store/base/wire.h"
#include "store/vector/type.h"

enum { FORMAT_VERSION = 1, MAGIC_BYTES = 8 };

/* The start of every file, in every version of the format. */
struct file_header {
    char magic[MAGIC_BYTES];
    uint32_t version;
    uint32_t checksum; /* tells a damaged version from a newer one */
};

/* Some bytes of a segment file. */
struct extent {
    uint64_t offset;
    uint64_t stored_bytes; /* less than size_bytes if they are a zstd frame */
    uint64_t size_bytes;
    uint64_t checksum; /* of the stored bytes */
};

uint64_t wire_checksum(const void *data, size_t size);

/* Starts the EIO of a damaged file. */
static inline int wire_damaged(struct error *err, const char *file, const char *reason)
{
    return error_set(err, -EIO, "the store's file \"%s\" is damaged: %s", file, reason);
}

struct file_header wire_header(const char *magic);
/* Damage is EIO, and another version of the format ENOTSUP. */
int wire_check_header(const struct file_header *header, const char *magic, const char *file,
                      struct error *err) MUST_CHECK;

void wire_put_type(struct buffer *out, struct type type);
struct type wire_get_type(struct cursor *in);

void wire_put_extent(struct buffer *out, const struct extent *extent);
struct extent wire_get_extent(struct cursor *in);
