/* ctl_protocol.h: how `colfs sql` uses a descriptor on ctl as its connection.
 *
 * It sends SQL with an ioctl rather than write(), which could carry neither the format nor the end
 * of the input, and which a read-only mount refuses. After each send it read()s until the end of
 * the file, which is the end of a result, if there is one. Failures are not printed on its
 * terminal, and a statement that it has not finished is never run.
 */
#pragma once

#include <sys/ioctl.h>

#include "store/base/error.h"

struct ctl_input {
    char format[16];  /* an extension, ended by a zero byte */
    uint32_t is_end;  /* there is no text: run the last statement, though it has no `;` */
    uint32_t size;    /* on return, how much was taken */
    char text[16000]; /* an ioctl carries less than 16 KB */
};

struct ctl_outcome {
    uint64_t row_count;   /* of all results so far */
    struct error failure; /* of the send or read that failed */
};

#define CTL_SEND _IOWR(0xCF, 1, struct ctl_input)
#define CTL_OUTCOME _IOR(0xCF, 2, struct ctl_outcome)
