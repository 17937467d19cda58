#include "store/format/csv_scan_kernels.h"

#include "store/format/block_scan.h"

/* Text is scanned in stretches, so that the logic on masks runs on several blocks at once. */
enum { STRETCH_BLOCKS = 16, STRETCH_BYTES = STRETCH_BLOCKS * BLOCK_BYTES };

/* Bit i of a mask is for byte i of a block. */
typedef uint64_t stretch_masks[STRETCH_BLOCKS];

struct marks {
    size_t block_count;
    stretch_masks field_ends, row_ends; /* outside quotes */
    stretch_masks line_ends;
    stretch_masks odd_closers; /* closing quotes not seen to end their field */
    stretch_masks bare_quotes;
};

static inline bool ends_field(char c, char separator)
{
    return c == separator || c == '\n' || c == '\r';
}

/* Drops the quotes that are ordinary characters (K1). `starts` are the first bytes of fields. */
static uint64_t field_quotes(const char *text, char separator, struct csv_scan scan,
                             uint64_t quotes, uint64_t starts)
{
    uint64_t kept = 0;

    for (; quotes; quotes &= quotes - 1) {
        uint64_t bit = quotes & -quotes;
        if (!scan.quoted && !((starts | kept << 1) & bit)) {
            size_t at = scan.at + __builtin_ctzll(bit);
            while (at && text[at - 1] == ' ')
                at--;
            if (at && !ends_field(text[at - 1], separator))
                continue;
        }
        kept |= bit;
        scan.quoted = !scan.quoted;
    }
    return kept;
}

/* After a block, in which `edges` are the separators, line ends and quotes of fields. */
static ALWAYS_INLINE struct csv_scan scan_after(size_t at, uint64_t inside, uint64_t edges)
{
    return (struct csv_scan){ at, .quoted = inside >> 63, .in_field = !(edges >> 63) };
}

struct matches {
    stretch_masks quotes, separators, returns;
    uint64_t feeds[STRETCH_BLOCKS + 1]; /* and the byte after the stretch */
};

static ALWAYS_INLINE void match_block(const char *block, uint64_t valid, char separator, size_t i,
                                      struct matches *out)
{
    out->feeds[i] = block_match(block, '\n') & valid;
    out->returns[i] = block_match(block, '\r') & valid;
    out->quotes[i] = block_match(block, '"') & valid;
    out->separators[i] = block_match(block, separator) & valid;
}

static ALWAYS_INLINE void match_stretch(const char *text, size_t left, struct csv_syntax syntax,
                                        struct matches *out)
{
    if (left > STRETCH_BYTES) {
        for (size_t i = 0; i < STRETCH_BLOCKS; i++) {
            prefetch_line(text + 2 * STRETCH_BYTES + i * BLOCK_BYTES);
            match_block(text + i * BLOCK_BYTES, UINT64_MAX, syntax.separator, i, out);
        }
        out->feeds[STRETCH_BLOCKS] = text[STRETCH_BYTES] == '\n';
    } else {
        *out = (struct matches){ 0 };
        for (size_t at = 0; at < left; at += BLOCK_BYTES)
            match_block(text + at, block_valid(left - at), syntax.separator, at / BLOCK_BYTES, out);
    }
    if (!syntax.has_quotes)
        memset(out->quotes, 0, sizeof out->quotes);
}

/* Takes every quote for a field's, and says whether one that opens is out of place (K1). */
static ALWAYS_INLINE bool pair_quotes(struct csv_scan scan, const stretch_masks quotes,
                                      const stretch_masks borders, uint64_t *restrict inside)
{
    uint64_t edges[1 + STRETCH_BLOCKS], quoted = -(uint64_t)scan.quoted, misplaced = 0;

    edges[0] = -(uint64_t)!scan.in_field;
    for (size_t i = 0; i < STRETCH_BLOCKS; i++) {
        edges[i + 1] = borders[i] | quotes[i];
        inside[i] = block_between(quotes[i], false);
    }
    for (size_t i = 0; i < STRETCH_BLOCKS; i++) {
        inside[i] ^= quoted;
        quoted = (uint64_t)((int64_t)inside[i] >> 63);
    }
    for (size_t i = 0; i < STRETCH_BLOCKS; i++)
        misplaced |= quotes[i] & inside[i] & ~(edges[i + 1] << 1 | edges[i] >> 63);
    return misplaced;
}

static ALWAYS_INLINE void scan_stretch(struct text text, struct csv_syntax syntax,
                                       struct csv_scan *scan, struct marks *restrict out)
{
    const size_t last = STRETCH_BLOCKS - 1, left = text.size - scan->at;
    stretch_masks borders, quotes, inside;
    struct matches is;

    match_stretch(text.data + scan->at, left, syntax, &is);
    for (size_t i = 0; i < STRETCH_BLOCKS; i++) {
        borders[i] = is.separators[i] | is.feeds[i] | is.returns[i];
        quotes[i] = is.quotes[i];
    }
    if (pair_quotes(*scan, quotes, borders, inside)) {
        struct csv_scan block = *scan;
        for (size_t i = 0; i < STRETCH_BLOCKS; i++) {
            quotes[i] = field_quotes(text.data, syntax.separator, block, quotes[i],
                                     borders[i] << 1 | !block.in_field);
            inside[i] = block_between(quotes[i], block.quoted);
            block = scan_after(block.at + BLOCK_BYTES, inside[i], borders[i] | quotes[i]);
        }
    }
    for (size_t i = 0; i < STRETCH_BLOCKS; i++) {
        uint64_t before_feeds = is.feeds[i] >> 1 | is.feeds[i + 1] << 63;
        out->line_ends[i] = is.feeds[i] | (is.returns[i] & ~before_feeds);
        out->row_ends[i] = out->line_ends[i] & ~inside[i];
        out->field_ends[i] = (out->line_ends[i] | is.separators[i]) & ~inside[i];
        out->odd_closers[i] = quotes[i] & ~inside[i] & ~(borders[i] >> 1);
        out->bare_quotes[i] = is.quotes[i] ^ quotes[i];
    }
    out->block_count = MIN(divide_up(left, BLOCK_BYTES), STRETCH_BLOCKS);
    *scan = scan_after(scan->at + STRETCH_BYTES, inside[last], borders[last] | quotes[last]);
}

/* Ends the split with the last row of a stretch that it may have. The counts include the stretch.
 */
static ALWAYS_INLINE void end_split(const struct marks *marks, size_t rows, size_t lines,
                                    size_t max_rows, struct text_split *split)
{
    split->row_count = MIN(rows, max_rows);
    for (size_t i = STRETCH_BLOCKS; i--;) {
        lines -= count_bits(marks->line_ends[i]);
        for (uint64_t ends = marks->row_ends[i]; ends; rows--) {
            unsigned last = 63 - __builtin_clzll(ends);
            if (rows <= max_rows) {
                split->size_bytes = split->scan.at + i * BLOCK_BYTES + last + 1;
                split->line_count = lines + count_through(marks->line_ends[i], last);
                return;
            }
            ends ^= UINT64_C(1) << last;
        }
    }
}

static void split(struct text text, struct csv_syntax syntax, size_t max_rows,
                  struct text_split *out)
{
    /* Whether a CR ends a row depends on the byte after it. */
    text.size -= text.size && text.data[text.size - 1] == '\r';
    while (out->scan.at < text.size) {
        size_t rows = out->scanned_rows, lines = out->scanned_lines;
        struct csv_scan scan = out->scan;
        struct marks marks;

        scan_stretch(text, syntax, &scan, &marks);
        for (size_t i = 0; i < STRETCH_BLOCKS; i++) {
            rows += count_bits(marks.row_ends[i]);
            lines += count_bits(marks.line_ends[i]);
        }
        end_split(&marks, rows, lines, max_rows, out);
        if (rows >= max_rows || scan.at >= text.size)
            break;
        out->scan = scan;
        out->scanned_rows = rows;
        out->scanned_lines = lines;
    }
}

static void inspect_quotes(struct text text, char separator, size_t base, const struct marks *marks,
                           size_t block, struct csv_tokens *tokens)
{
    if (marks->bare_quotes[block])
        tokens->bare_at = MIN(tokens->bare_at, base + __builtin_ctzll(marks->bare_quotes[block]));
    for (uint64_t closers = marks->odd_closers[block]; closers; closers &= closers - 1) {
        size_t quote = base + __builtin_ctzll(closers), at = quote + 1;
        if (at < text.size && text.data[at] == '"') {
            tokens->has_doubled = true;
            continue;
        }
        while (at < text.size && text.data[at] == ' ')
            at++;
        if (at < text.size && !ends_field(text.data[at], separator))
            tokens->stray_at = MIN(tokens->stray_at, quote);
    }
}

/* Writes whole groups, so that the loop's end is easy to predict. */
static ALWAYS_INLINE void list_bits(uint64_t bits, uint32_t base, uint32_t *out)
{
    enum { GROUP = 12 };

    if (SIMD_BYTES == BLOCK_BYTES) {
        simd_list_word(bits, base, out);
        return;
    }
    do {
        for (int i = 0; i < GROUP; i++, bits &= bits - 1) {
            uint32_t offset = base + __builtin_ctzll(bits | UINT64_C(1) << 63);
            __asm__("" : "+r"(offset)); /* packing these into a vector is slower than storing */
            *out++ = offset;
        }
    } while (bits);
}

static void tokenize(struct text text, struct csv_syntax syntax, size_t at, size_t max_rows,
                     struct csv_tokens *tokens)
{
    struct csv_scan scan = { .at = at };
    uint32_t *ends = tokens->ends;
    size_t capacity = tokens->capacity, count = 0, rows = 0, lines = 0;

    ends[0] = at - 1;
    tokens->row_firsts[0] = tokens->row_lines[0] = 0;
    tokens->stray_at = tokens->bare_at = SIZE_MAX;
    tokens->has_doubled = false;
    while (scan.at < text.size && rows < max_rows && count <= capacity) {
        size_t base = scan.at;
        struct marks marks;
        scan_stretch(text, syntax, &scan, &marks);
        for (size_t i = 0; i < marks.block_count; i++, base += BLOCK_BYTES) {
            if (rows == max_rows || count > capacity) {
                scan.at = base;
                break;
            }
            uint64_t field_ends = marks.field_ends[i], line_ends = marks.line_ends[i];
            uint64_t left = marks.row_ends[i];
            if (marks.odd_closers[i] | marks.bare_quotes[i])
                inspect_quotes(text, syntax.separator, base, &marks, i, tokens);
            list_bits(field_ends, base, ends + count + 1);
            /* The first turn needs no branch: if no row ends here, it is written over later. */
            do {
                unsigned last = __builtin_ctzll(left | UINT64_C(1) << 63);
                tokens->row_firsts[rows + 1] = count + count_through(field_ends, last);
                tokens->row_lines[rows + 1] = lines + count_through(line_ends, last);
                rows += left != 0;
                left &= left - 1;
            } while (left && rows < max_rows);
            count += count_bits(field_ends);
            lines += count_bits(line_ends);
        }
    }
    if (scan.at >= text.size && rows < max_rows && !scan.quoted &&
        (uint32_t)(ends[tokens->row_firsts[rows]] + 1) < text.size) {
        ends[++count] = text.size;
        tokens->row_firsts[++rows] = count;
        tokens->row_lines[rows] = lines;
    }
    tokens->row_count = rows;
    tokens->overflowed = count > capacity;
}

/* Whether `byte` may not come after the three before it, of which `last` is the nearest. */
static ALWAYS_INLINE uint8_t is_bad_byte(uint8_t third, uint8_t second, uint8_t last, uint8_t byte)
{
    uint8_t must_continue = (last >= 0xc0) | (second >= 0xe0) | (third >= 0xf0);
    uint8_t overlong = ((byte & 0xfe) == 0xc0) | ((last == 0xe0) & (byte < 0xa0)) |
                       ((last == 0xf0) & (byte < 0x90));
    uint8_t no_character =
        (byte > 0xf4) | ((last == 0xed) & (byte > 0x9f)) | ((last == 0xf4) & (byte > 0x8f));
    return (must_continue ^ ((byte & 0xc0) == 0x80)) | overlong | no_character | (byte == 0);
}

/* The three bytes before the stretch are readable. */
static ALWAYS_INLINE bool stretch_is_good(const uint8_t *bytes, ptrdiff_t size)
{
    int8_t least = INT8_MAX;
    uint8_t bad = 0;

    for (ptrdiff_t i = 0; i < size; i++)
        least = MIN(least, (int8_t)bytes[i]);
    if (least > 0 && bytes[-1] < 0x80)
        return true;
    for (ptrdiff_t i = 0; i < size; i++)
        bad |= is_bad_byte(bytes[i - 3], bytes[i - 2], bytes[i - 1], bytes[i]);
    return !bad;
}

static size_t find_bad_byte(struct text text)
{
    enum { LONGEST_TAIL = 3 };
    const uint8_t *bytes = (const uint8_t *)text.data;

    for (size_t at = 0; at <= text.size; at++) {
        while (at >= LONGEST_TAIL && at < text.size) {
            size_t size = MIN(text.size - at, STRETCH_BYTES);
            if (!stretch_is_good(bytes + at, size))
                break;
            at += size;
        }
        if (is_bad_byte(at > 2 ? bytes[at - 3] : 0, at > 1 ? bytes[at - 2] : 0,
                        at > 0 ? bytes[at - 1] : 0, at < text.size ? bytes[at] : '\n'))
            return at;
    }
    return SIZE_MAX;
}

const struct csv_scan_kernels WITH_ISA(csv_scan_kernels) = {
    .split = split,
    .tokenize = tokenize,
    .find_bad_byte = find_bad_byte,
};
