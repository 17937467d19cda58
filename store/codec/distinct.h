/* distinct.h: the distinct values of a chunk of text or words, if they are few. */
#pragma once

#include "store/codec/page_writer.h"

struct distinct_value {
    uint64_t order; /* agrees with the order of values, and settles most comparisons */
    union {
        uint64_t word;
        struct text text;
    };
    uint32_t id;
};

struct distinct {
    size_t count;
    struct distinct_value *values; /* ascending; doubles that are equal but not alike stay apart */
    int32_t *ids;                  /* by row, for whole blocks; 0 for NULLs */
};

enum { DISTINCT_MAX_COUNT = UINT16_MAX };

/* Gives NULL if there are over `limit` values, or a sample says that few values repeat. Everything
 * goes in the source's arena. */
int distinct_find(const struct source *source, size_t limit, const struct distinct **out,
                  struct error *err) MUST_CHECK;

/* Adds every block, with the rank of its value as each row's key. The ids become those ranks. */
int distinct_write_blocks(const struct distinct *distinct, struct page_writer *writer,
                          struct error *err) MUST_CHECK;
