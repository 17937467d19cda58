/* md5_kernels.h: MD5 (RFC 1321) of many texts at once, one in each lane of a register. */
#pragma once

#include "store/vector/vector.h"

enum { MD5_DIGITS = 32 };

struct md5_kernels {
    /* Writes each text's digest as MD5_DIGITS hexadecimal digits, one after the other. */
    void (*digest)(const struct text *texts, size_t count, char *out);
};

DECLARE_KERNELS(md5_kernels);
