/* checksum_kernels.h: XXH3, which gives the same sum in every instruction set. */
#pragma once

#include "store/base/isa.h"

struct checksum_kernels {
    uint64_t (*sum)(const void *data, size_t size);
};

DECLARE_KERNELS(checksum_kernels);
