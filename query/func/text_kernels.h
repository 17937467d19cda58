/* text_kernels.h: loops over text, a register at a time. They read its slack. */
#pragma once

#include "store/vector/vector.h"

/* How many places a caller of find_all() asks for at a time. */
enum { TEXT_PLACES = 64 };

struct text_kernels {
    /* The first place where `needle`, which is not empty, occurs; or NULL. */
    const char *(*find)(struct text text, struct text needle);
    /* Lists up to `most` occurrences that do not overlap, and returns how many; none of "". */
    size_t (*find_all)(struct text text, struct text needle, uint32_t *places, size_t most);
    size_t (*count_characters)(struct text text);
    /* The same for each listed row. Returns the greatest. */
    size_t (*count_each)(const struct vector *texts, const uint32_t *rows, size_t count,
                         int32_t *out);
    /* Maps ASCII letters into `out`, which has room for MEMORY_SLACK more bytes. Says whether the
     * text was all ASCII. */
    bool (*change_ascii_case)(struct text text, bool upper, char *out);
};

DECLARE_KERNELS(text_kernels);
