/* csv_kernels.h: the sizes and escapes of fields. Each call takes up to BATCH_ROWS values, none
 * NULL. */
#pragma once

#include "store/base/isa.h"
#include "store/vector/value.h"

struct csv_kernels {
    /* The total size of the decimals. */
    size_t (*decimals32)(const int32_t *values, size_t count, unsigned scale);
    size_t (*decimals64)(const int64_t *values, size_t count, unsigned scale);
    /* The size of each text as a field. It is the text's own unless that needs quotes. */
    void (*field_sizes)(const struct text *texts, size_t count, uint32_t *sizes);
    /* Of up to 64 texts, those with a backslash, `special` or a byte below the space. */
    uint64_t (*find_escapes)(const struct text *texts, size_t count, char special);
};

DECLARE_KERNELS(csv_kernels);
