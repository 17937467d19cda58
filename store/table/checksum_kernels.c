#include "store/table/checksum_kernels.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t sum(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

const struct checksum_kernels WITH_ISA(checksum_kernels) = { sum };
