/* text_kernels.h: loops over text, a register at a time. They read its slack. */
#pragma once

#include "store/vector/vector.h"

struct text_kernels {
    /* The first place where `needle`, which is not empty, occurs; or NULL. */
    const char *(*find)(struct text text, struct text needle);
    size_t (*count_characters)(struct text text);
    /* The same for each listed row. Returns the greatest. */
    size_t (*count_each)(const struct vector *texts, const uint32_t *rows, size_t count,
                         int32_t *out);
    /* Maps ASCII letters into `out`, which has room for MEMORY_SLACK more bytes. Says whether the
     * text was all ASCII. */
    bool (*change_ascii_case)(struct text text, bool upper, char *out);
};

DECLARE_KERNELS(text_kernels);
