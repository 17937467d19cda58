/* leaf_reader.h: the levels and values of one leaf, over some consecutive row groups.
 *
 * It holds one page at a time, and the dictionaries that it has met.
 */
#pragma once

#include "store/base/isa.h"
#include "store/format/parquet/decode.h"

struct leaf_reader {
    const struct leaf *leaf;
    size_t index; /* of the leaf */
    enum isa isa;
    size_t next_group, end_group;
    uint64_t chunk_left; /* entries, without those of the page */
    struct page_reader pages;
    struct arena page_arena, dictionary_arena;

    const void *dictionary; /* NULL if the chunk has none */
    uint32_t dictionary_count;

    size_t page_left;
    struct hybrid repetitions, definitions;
    bool has_codes;
    struct hybrid codes;
    struct decoder decoder;
};

/* Up to BATCH_ROWS entries. Each is a value, or a NULL or an empty list at some depth. */
struct leaf_run {
    size_t count, value_count;
    uint32_t *definitions; /* not filled if every entry is a value */
    uint32_t *repetitions; /* not filled if the leaf never repeats */
    void *values;          /* side by side, in the lane of the leaf's type */
};

void leaf_reader_init(struct leaf_reader *reader, struct parquet_file *file, size_t leaf,
                      size_t first_group, size_t end_group, enum isa isa, struct budget *budget);
void leaf_reader_fini(struct leaf_reader *reader);

/* Fills the run's arrays with up to run->count entries, none only at the end. Text lies in `arena`,
 * or lasts as long as the reader. A value that does not fit is ERANGE if the leaf has a fallback.
 */
int leaf_reader_get(struct leaf_reader *reader, struct leaf_run *run, struct arena *arena,
                    struct error *err) MUST_CHECK;

/* Says in `err` where the reader is, and returns the code. */
int leaf_reader_blame(const struct leaf_reader *reader, struct error *err) MUST_CHECK;
