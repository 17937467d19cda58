/* pages.h: the pages of a column chunk, one at a time, verified and decompressed. */
#pragma once

#include "store/format/parquet/file.h"
#include "store/format/parquet/thrift.h"

/* Its bytes are followed by MEMORY_SLACK, and last until the next page is read. */
struct parquet_page {
    enum page_type type;
    uint32_t value_count; /* NULLs included */
    enum page_encoding encoding, definition_encoding, repetition_encoding;
    struct cursor repetitions, definitions; /* in a PAGE_DATA, they start `values` instead */
    struct cursor values;
};

struct page_reader {
    struct parquet_file *file;
    const struct column_chunk *chunk;
    uint64_t page_offset; /* of the page last tried */
    uint64_t next_offset;
    uint64_t window_offset; /* in the file */
    struct buffer window, inflated;
};

void page_reader_init(struct page_reader *reader, struct parquet_file *file, struct budget *budget);
void page_reader_fini(struct page_reader *reader);

void page_reader_seek(struct page_reader *reader, const struct column_chunk *chunk);

/* The next data or dictionary page. The caller adds `page_offset` to an error. */
int page_reader_next(struct page_reader *reader, struct parquet_page *page, struct error *err)
    MUST_CHECK;
