#include "store/format/json_kernels.h"

#include "store/format/block_scan.h"

/* The bytes that a backslash escapes. Leaves in `*carry` whether the one after the block is. */
static ALWAYS_INLINE uint64_t find_escaped(uint64_t backslashes, size_t size, bool *carry)
{
    uint64_t escaped = *carry, last = UINT64_C(1) << (size - 1);

    *carry = false;
    while ((backslashes &= ~escaped)) {
        uint64_t bit = backslashes & -backslashes;
        escaped |= bit << 1;
        backslashes ^= bit;
        *carry = bit == last;
    }
    return escaped;
}

static void split(struct text text, size_t max_rows, struct text_split *out)
{
    struct text_split now = *out;

    while (now.scan.at < text.size && now.row_count < max_rows) {
        const char *block = text.data + now.scan.at;
        size_t size = MIN(text.size - now.scan.at, BLOCK_BYTES);
        uint64_t valid = block_valid(size), feeds = block_match(block, '\n') & valid;
        uint64_t escaped = find_escaped(block_match(block, '\\') & valid, size, &now.escaped);
        uint64_t inside =
            block_between(block_match(block, '"') & valid & ~escaped, now.scan.quoted);
        uint64_t openers = block_match(block, '{');

        for (uint64_t braces = (openers | block_match(block, '}')) & valid & ~inside;
             braces && now.row_count < max_rows; braces &= braces - 1) {
            unsigned at = __builtin_ctzll(braces);
            if (openers >> at & 1) {
                now.depth++;
            } else if (!now.depth || !--now.depth) {
                now.row_count++;
                now.size_bytes = now.scan.at + at + 1;
                now.line_count = now.scanned_lines + count_through(feeds, at);
            }
        }
        now.scan.at += size;
        now.scan.quoted = inside >> 63;
        now.scanned_lines += count_bits(feeds);
    }
    *out = now;
}

static size_t count_lines(struct text text)
{
    size_t count = 0;

    for (size_t at = 0; at < text.size; at += BLOCK_BYTES)
        count += count_bits(block_match(text.data + at, '\n') & block_valid(text.size - at));
    return count;
}

const struct json_kernels WITH_ISA(json_kernels) = { .split = split, .count_lines = count_lines };
