#include "store/codec/fsst.h"

#include "store/codec/block.h"

enum { WINDOW_CODES = 2048 };

size_t fsst_compress(const struct fsst_encoder *encoder, struct text text, uint8_t *codes)
{
    uint8_t *out = codes;
    for (size_t at = 0; at < text.size;) {
        uint64_t word = load_word(text.data + at);
        unsigned match = fsst_find(encoder, word, text.size - at);
        out[0] = match;
        out[1] = word;
        out += 1 + ((uint8_t)match == FSST_ESCAPE);
        at += match >> 8;
    }
    return out - codes;
}

/* Any byte but FSST_ESCAPE is followed by a code, so those at the end must pair up. */
bool fsst_is_whole(struct fsst_codes codes)
{
    size_t end = codes.size;
    while (end > 0 && codes.data[end - 1] == FSST_ESCAPE)
        end--;
    return (codes.size - end) % 2 == 0;
}

size_t fsst_decoded_size(const struct fsst_table *table, struct fsst_codes codes)
{
    size_t size = 0;
    for (size_t at = 0; at < codes.size; at++) {
        if (__builtin_expect(codes.data[at] == FSST_ESCAPE, 0)) {
            size++;
            at++;
        } else {
            size += table->sizes[codes.data[at]];
        }
    }
    return size;
}

static ALWAYS_INLINE size_t put_symbol(const struct fsst_table *table, size_t code, char *out)
{
    memcpy(out, &table->symbols[code], FSST_SYMBOL_BYTES);
    return table->sizes[code];
}

size_t fsst_decode(const struct fsst_table *table, struct fsst_codes codes, size_t enough,
                   char *out)
{
    size_t size = 0;
    for (size_t at = 0; at < codes.size && size < enough; at++) {
        if (codes.data[at] == FSST_ESCAPE)
            out[size++] = (char)codes.data[++at];
        else
            size += put_symbol(table, codes.data[at], out + size);
    }
    return size;
}

static bool has_escape(uint64_t codes)
{
    return ((codes & 0x7f7f7f7f7f7f7f7f) + 0x0101010101010101) & codes & 0x8080808080808080;
}

/* Notes where the text of each code starts, and where the last ends. */
static void decode_window(const struct fsst_table *restrict table, const uint8_t *restrict codes,
                          size_t code_count, char *restrict out, uint16_t *restrict starts)
{
    size_t at = 0, size = 0;
    while (at < code_count) {
        if (at + 8 <= code_count && !has_escape(load_word(codes + at))) {
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; i++) {
                starts[at + i] = size;
                size += put_symbol(table, codes[at + i], out + size);
            }
            at += 8;
            continue;
        }
        for (; at < code_count && codes[at] != FSST_ESCAPE; at++) {
            starts[at] = size;
            size += put_symbol(table, codes[at], out + size);
        }
        if (at < code_count) {
            starts[at] = size;
            out[size++] = (char)codes[at + 1];
            at += 2;
        }
    }
    starts[code_count] = size;
}

/* A loop for each value would mispredict its end. So many are decoded as one, and cut apart after.
 */
void fsst_decode_all(const struct fsst_table *table, const uint8_t *codes, const uint32_t *sizes,
                     size_t count, char *out, struct text *texts)
{
    uint16_t starts[WINDOW_CODES + 1];

    for (size_t row = 0; row < count;) {
        if (sizes[row] > WINDOW_CODES) {
            size_t size =
                fsst_decode(table, (struct fsst_codes){ codes, sizes[row] }, SIZE_MAX, out);
            texts[row] = (struct text){ out, size };
            out += size;
            codes += sizes[row++];
            continue;
        }
        size_t end = row, code_count = 0;
        while (end < count && code_count + sizes[end] <= WINDOW_CODES)
            code_count += sizes[end++];
        decode_window(table, codes, code_count, out, starts);

        size_t start = 0;
        for (size_t at = 0; row < end; row++) {
            at += sizes[row];
            texts[row] = (struct text){ out + start, starts[at] - start };
            start = starts[at];
        }
        out += start;
        codes += code_count;
    }
}
