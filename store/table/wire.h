/* wire.h: the fields that manifests and footers are made of; docs/format.md has their bytes.
 *
 * Both directions remember a failure, so a caller checks once, before it uses what it got.
 */
#pragma once

#include "store/base/buffer.h"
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

struct cursor {
    const char *at, *end;
    bool failed; /* something was missing or out of range; every field from then on is 0 */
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

/* Fails the cursor unless `condition` holds, and says whether it is still sound. */
static inline bool wire_expect(struct cursor *in, bool condition)
{
    in->failed |= !condition;
    return !in->failed;
}

static inline bool wire_has_more(const struct cursor *in)
{
    return !in->failed && in->at < in->end;
}

void wire_put(struct buffer *out, uint64_t number);
uint64_t wire_get(struct cursor *in);
uint64_t wire_get_up_to(struct cursor *in, uint64_t max);
/* The length of a list that follows, which cannot exceed the bytes that are left. */
size_t wire_get_count(struct cursor *in);

void wire_put_signed(struct buffer *out, int64_t number);
int64_t wire_get_signed(struct cursor *in);

void wire_put_fixed(struct buffer *out, uint64_t number);
uint64_t wire_get_fixed(struct cursor *in);

void wire_put_string(struct buffer *out, const char *text);
/* Borrowed from the cursor's bytes; never NULL. */
const char *wire_get_string(struct cursor *in);

void wire_put_type(struct buffer *out, struct type type);
struct type wire_get_type(struct cursor *in);

void wire_put_extent(struct buffer *out, const struct extent *extent);
struct extent wire_get_extent(struct cursor *in);
