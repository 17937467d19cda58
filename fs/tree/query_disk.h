/* query_disk.h: the copy of queries/ in the store: plain files, each replaced in one step.
 *
 * One thread at a time may use it.
 */
#pragma once

#include <sys/stat.h>

#include "fs/tree/file_name.h"
#include "query/engine.h"

struct query_disk {
    int store_fd;     /* borrowed */
    int directory_fd; /* -1 if there is none */
};

/* What is kept of one file. */
struct query_record {
    const char *name;
    struct text text;
    mode_t mode;
    struct timespec modified;
};

typedef int query_visitor(void *context, const struct query_record *record);

int query_disk_open(struct query_disk *disk, int store_fd, bool read_only, struct error *err)
    MUST_CHECK;
void query_disk_close(struct query_disk *disk);

/* Calls `visit` with each file, which lasts for the call, and stops at its first failure. */
int query_disk_read(struct query_disk *disk, struct budget *budget, query_visitor *visit,
                    void *context, struct error *err) MUST_CHECK;

/* These two are durable after query_disk_sync(). */
int query_disk_write(struct query_disk *disk, const struct query_record *record, struct error *err)
    MUST_CHECK;
int query_disk_remove(struct query_disk *disk, const char *name, struct error *err) MUST_CHECK;
int query_disk_sync(struct query_disk *disk, struct error *err) MUST_CHECK;

/* Tells the engine of a file's text, or with NULL of its removal, if its name is that of a view. */
int query_disk_publish(struct engine *engine, const char *file_name, const struct text *text,
                       struct error *err) MUST_CHECK;

/* The file of a view that SQL has made. */
enum { VIEW_FILE_MODE = 0644 };
struct file_name query_disk_name(const char *view);
