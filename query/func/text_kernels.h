/* text_kernels.h: loops over one text, a register at a time. They read its slack. */
#pragma once

#include "store/vector/vector.h"

struct text_kernels {
    /* The first place where `needle`, which is not empty, occurs; or NULL. */
    const char *(*find)(struct text text, struct text needle);
    size_t (*count_characters)(struct text text);
    /* Maps ASCII letters into `out`, which has room for MEMORY_SLACK more bytes. Says whether the
     * text was all ASCII. */
    bool (*change_ascii_case)(struct text text, bool upper, char *out);
};

DECLARE_KERNELS(text_kernels);
