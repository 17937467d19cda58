/* memory_disk.h: a directory in memory that knows what a power cut would leave, and can fail.
 *
 * As on Linux, a failed sync forgets that the bytes it should have written are unwritten.
 */
#pragma once

#include "store/base/vfs.h"

enum { DISK_MAX_NAMES = 64 };

enum fault {
    FAULT_ONCE,     /* one call fails */
    FAULT_AFTER,    /* one call does its work, and then reports a failure */
    FAULT_FOR_GOOD, /* so do all later ones; reading and removing still work */
    FAULT_COUNT
};

struct disk_name {
    char text[32];
    struct vfs_file *file, *durable; /* NULL if there is none */
};

/* For one thread. A call is a creation, write, sync or rename. */
struct disk {
    struct vfs vfs;
    enum fault fault;
    long calls_left;                        /* before the failure; negative once it has come */
    void (*before_call)(struct disk *disk); /* may be NULL; also comes before a removal */
    size_t write_count, sync_count;
    uint64_t written_bytes;

    struct disk_name names[DISK_MAX_NAMES];
    struct vfs_file *files;
};

struct disk *disk_create(void);
void disk_destroy(struct disk *disk);

enum cut {
    CUT_PROCESS, /* only the process dies, so nothing is lost, and nothing becomes durable */
    CUT_DROPPED, /* all that was not synced is lost */
    CUT_TORN,    /* the seed says which names and which 512-byte sectors are */
};

/* What a restart would find. */
struct disk *disk_after(const struct disk *disk, enum cut cut, uint64_t seed);

/* The bytes of a file, to damage. */
char *disk_bytes(struct disk *disk, const char *name, size_t *size);
