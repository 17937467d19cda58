/* content.h: generated files, which have an exact size and can be read at any offset.
 *
 * A kind's generate() gives what the file holds now: a short text, or rows that are rendered for
 * the range being read. An open file keeps that, but for rows appended to its table; a stat of a
 * closed one keeps nothing.
 */
#pragma once

#include "fs/tree/node.h"

struct content {
    struct buffer text;
    struct shown *shown; /* instead of the text */
    struct run *run;     /* held with run_open(), if it shows a result */
    struct timespec modified;
    /* Of a table's rows: the version shown, and how to see whether it has grown since. */
    uint64_t table_id, origin, version;
    int (*follow)(struct call *call, const struct node *node, struct content *content);
    size_t references;
};

/* For generate(): shows `rows` in the node's format, or the column that it is named for. */
int content_show_rows(struct call *call, struct content *content, const struct node *node,
                      struct rows *rows) MUST_CHECK;
/* For generate(): shows schema.yaml. */
int content_show_schema(struct call *call, struct content *content, const struct table_view *view)
    MUST_CHECK;

/* A kind's getattr() and open(). */
int content_getattr(struct call *call, struct node *node, struct stat *stat) MUST_CHECK;
int content_open(struct call *call, struct node *node, int flags, struct handle **out) MUST_CHECK;

/* The kind of a generated file that can only be read. */
#define GENERATED_FILE(generator)                                                                  \
    {                                                                                              \
        .mode = S_IFREG | 0644, .identity = NODE_WHEN_IDLE, .getattr = content_getattr,            \
        .open = content_open, .generate = (generator)                                              \
    }

/* The st_blksize of files through which much passes. Others keep a small one, because the kernel
 * pins a reader's whole buffer however little there is to read. */
enum { LARGE_BLOCK_BYTES = 1 << 20 };

/* The part of `buffer` that a read asks for. */
struct text buffer_range(const struct buffer *buffer, uint64_t offset, size_t size);
