#include "store/format/csv_scan_kernels.h"

#include "store/format/block_scan.h"

/* Bit i of each mask is for byte i of a block. */
struct marks {
    uint64_t separators, row_ends; /* outside quotes */
    uint64_t line_ends;
    uint64_t odd_closers; /* closing quotes not seen to end their field */
    uint64_t bare_quotes;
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

static ALWAYS_INLINE struct marks scan_block(struct text text, struct csv_syntax syntax,
                                             struct csv_scan *scan)
{
    const char *block = text.data + scan->at;
    size_t left = text.size - scan->at;
    uint64_t valid = block_valid(left);
    uint64_t feeds = block_match(block, '\n') & valid, returns = block_match(block, '\r') & valid;
    uint64_t quotes = block_match(block, '"') & valid & -(uint64_t)syntax.has_quotes;
    uint64_t separators = block_match(block, syntax.separator) & valid;
    uint64_t borders = separators | feeds | returns;
    uint64_t feed_next = left > BLOCK_BYTES && block[BLOCK_BYTES] == '\n';
    uint64_t line_ends = feeds | (returns & ~(feeds >> 1 | feed_next << 63));
    uint64_t inside = 0, all_quotes = quotes;

    if (quotes | scan->quoted) {
        uint64_t starts = borders << 1 | !scan->in_field;
        inside = block_between(quotes, scan->quoted);
        if (quotes & inside & ~(starts | quotes << 1)) {
            quotes = field_quotes(text.data, syntax.separator, *scan, quotes, starts);
            inside = block_between(quotes, scan->quoted);
        }
    }
    scan->at += BLOCK_BYTES;
    scan->quoted = inside >> 63;
    scan->in_field = !((borders | quotes) >> 63);
    return (struct marks){ .separators = separators & ~inside,
                           .row_ends = line_ends & ~inside,
                           .line_ends = line_ends,
                           .odd_closers = quotes & ~inside & ~(borders >> 1),
                           .bare_quotes = all_quotes ^ quotes };
}

static void split(struct text text, struct csv_syntax syntax, size_t max_rows,
                  struct text_split *out)
{
    struct text_split now = *out;

    /* Whether a CR ends a row depends on the byte after it. */
    text.size -= text.size && text.data[text.size - 1] == '\r';
    while (now.scan.at < text.size) {
        struct csv_scan scan = now.scan;
        struct marks marks = scan_block(text, syntax, &scan);
        size_t rows = now.scanned_rows + count_bits(marks.row_ends);
        for (; rows > max_rows; rows--)
            marks.row_ends ^= UINT64_C(1) << (63 - __builtin_clzll(marks.row_ends));

        /* Rows end at random, so this is written to need no branch. */
        unsigned last = 63 - __builtin_clzll(marks.row_ends | 1);
        size_t taken = -(size_t)(marks.row_ends != 0);
        size_t lines = now.scanned_lines + count_through(marks.line_ends, last);
        now.size_bytes = MAX(now.size_bytes, (now.scan.at + last + 1) & taken);
        now.line_count = MAX(now.line_count, lines & taken);
        now.row_count = rows;
        if (rows == max_rows || scan.at >= text.size)
            break;
        now.scan = scan;
        now.scanned_rows = rows;
        now.scanned_lines += count_bits(marks.line_ends);
    }
    *out = now;
}

static void inspect_closers(struct text text, char separator, size_t base, uint64_t closers,
                            struct csv_tokens *tokens)
{
    for (; closers; closers &= closers - 1) {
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
        struct marks marks = scan_block(text, syntax, &scan);
        uint64_t field_ends = marks.separators | marks.row_ends;
        if (marks.odd_closers)
            inspect_closers(text, syntax.separator, base, marks.odd_closers, tokens);
        if (marks.bare_quotes)
            tokens->bare_at = MIN(tokens->bare_at, base + __builtin_ctzll(marks.bare_quotes));
        list_bits(field_ends, base, ends + count + 1);
        /* The first turn needs no branch: if no row ends here, it is written over later. */
        uint64_t left = marks.row_ends;
        do {
            unsigned last = __builtin_ctzll(left | UINT64_C(1) << 63);
            tokens->row_firsts[rows + 1] = count + count_through(field_ends, last);
            tokens->row_lines[rows + 1] = lines + count_through(marks.line_ends, last);
            rows += left != 0;
            left &= left - 1;
        } while (left && rows < max_rows);
        count += count_bits(field_ends);
        lines += count_bits(marks.line_ends);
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
    enum { STRETCH_BYTES = 1024, LONGEST_TAIL = 3 };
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
