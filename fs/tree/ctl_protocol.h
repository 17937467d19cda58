/* ctl_protocol.h: how `colfs sql` and `colfs load` use a descriptor on ctl as its connection.
 *
 * It sends SQL with an ioctl rather than write(), which could carry neither the format nor the end
 * of the input, and which a read-only mount refuses. After each send it read()s until the end of
 * the file, which is the end of a result, if there is one. Failures are not printed on its
 * terminal, and a statement that it has not finished is never run.
 *
 * After CTL_LOAD, write() takes the bytes of a file, until CTL_COMMIT. A load that is left open
 * changes nothing.
 *
 * After CTL_BACKUP, read() gives a copy of the database as records. The client writes the files, so
 * the daemon never opens a path for anyone.
 */
#pragma once

#include <limits.h>
#include <sys/ioctl.h>

#include "query/engine.h"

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

enum { CTL_MAX_OPTIONS = 1024 };

struct ctl_load {
    struct input_kind kind;
    uint32_t appends, option_count;
    char words[16000]; /* the table and then the options, each ended by a zero byte */
};

/* Of the last load that was committed. */
struct ctl_report {
    uint64_t row_count;
    uint32_t note_count, index; /* the caller says which note it wants */
    char note[NAME_MAX_BYTES + 256];
};

/* Of the statement that is running. It is answered at once, so another thread may ask. */
struct ctl_progress {
    uint64_t rows_done, rows_total;
};

/* A query file, or a call on the vfs of the tables. `size_bytes` of data follow it. */
struct ctl_record {
    enum {
        RECORD_QUERY,
        RECORD_CREATE,
        RECORD_WRITE,
        RECORD_SYNC,
        RECORD_RENAME, /* the data is the new name, with its zero byte */
        RECORD_SYNC_DIRECTORY,
        RECORD_END
    } kind;
    uint32_t mode;
    uint64_t offset, size_bytes;
    struct timespec modified;
    char name[NAME_MAX + 1];
};

#define CTL_SEND _IOWR(0xCF, 1, struct ctl_input)
#define CTL_OUTCOME _IOR(0xCF, 2, struct ctl_outcome)
#define CTL_LOAD _IOW(0xCF, 3, struct ctl_load)
#define CTL_COMMIT _IO(0xCF, 4)
#define CTL_REPORT _IOWR(0xCF, 5, struct ctl_report)
#define CTL_PROGRESS _IOR(0xCF, 6, struct ctl_progress)
#define CTL_BACKUP _IO(0xCF, 7)
