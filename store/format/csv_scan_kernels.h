/* csv_scan_kernels.h: finds the rows and fields of CSV text, 64 bytes at a time.
 *
 * K1. A quote opens a field only if nothing but spaces comes before it in that field. Any other
 *     quote outside a quoted field is an ordinary character.
 * K2. A line ends with LF, or with a CR that no LF follows. So the CR of a CRLF is the last byte
 *     of the row's last field.
 *
 * Text is shorter than 4 GB and is followed by MEMORY_SLACK.
 */
#pragma once

#include "store/base/isa.h"
#include "store/vector/value.h"

enum { CSV_TOKEN_SLACK = 128, TEXT_BATCH_ROWS = 256 };

struct csv_syntax {
    char separator;
    bool has_quotes; /* otherwise they are ordinary characters */
};

/* A place in the text. Zeroed but for `at`, it is the start of a row. */
struct csv_scan {
    size_t at;
    bool quoted;   /* inside quotes */
    bool in_field; /* after neither a separator, a line end nor a field's quote */
};

/* The whole rows at the start of a text that is still growing. Zero it to begin. */
struct text_split {
    size_t row_count, size_bytes, line_count;
    /* The last block may still change, so the next call resumes before it. */
    struct csv_scan scan;
    size_t scanned_rows, scanned_lines;
    size_t depth; /* in JSON, of braces */
    bool escaped; /* in JSON, by a backslash just before */
};

/* Where the fields of some consecutive rows end. */
struct csv_tokens {
    /* Each field lies between two neighbouring offsets. The caller provides the array, with
     * CSV_TOKEN_SLACK entries more than `capacity`. */
    uint32_t *ends;
    size_t capacity;
    size_t row_count;
    /* Entry r is for the start of row r: its place in `ends`, and the lines ended before it. */
    uint32_t row_firsts[TEXT_BATCH_ROWS + 1], row_lines[TEXT_BATCH_ROWS + 1];
    size_t stray_at;  /* the first closing quote that does not end its field, or SIZE_MAX */
    size_t bare_at;   /* the first quote that is an ordinary character, or SIZE_MAX */
    bool has_doubled; /* some field may hold "" */
    bool overflowed;  /* it stopped for lack of capacity */
};

struct csv_scan_kernels {
    /* Extends `split` over `text`, up to `max_rows` rows in all. */
    void (*split)(struct text text, struct csv_syntax syntax, size_t max_rows,
                  struct text_split *split);
    /* Lists up to `max_rows` rows from the one that starts `at`. The last needs no line end, but
     * is left out if its quote is never closed. */
    void (*tokenize)(struct text text, struct csv_syntax syntax, size_t at, size_t max_rows,
                     struct csv_tokens *tokens);
    /* The offset of the first byte that is NUL or shows the text not to be UTF-8: its size if the
     * last character is cut short, and SIZE_MAX if all is well. */
    size_t (*find_bad_byte)(struct text text);
};

DECLARE_KERNELS(csv_scan_kernels);
