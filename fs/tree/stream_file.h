/* stream_file.h: stream.EXT, which has size 0, cannot seek, and stops its query when closed. */
#pragma once

#include "fs/tree/node.h"
#include "fs/tree/stream.h"

/* Takes over the source, whatever the outcome. */
int stream_file_open(struct call *call, struct node *node, struct stream_source source,
                     struct handle **out) MUST_CHECK;
int stream_file_getattr(struct call *call, struct node *node, struct stat *stat) MUST_CHECK;

/* Reads for a call that has claimed the stream. If the call is abandoned, the bytes stay for the
 * next one. */
int stream_read(struct call *call, struct stream *stream, size_t size, struct text *out) MUST_CHECK;

/* For a release: stops the read that was abandoned while it held `busy`, if there is one. */
void stream_stop_reader(struct call *call, struct job *job, bool *busy);

/* The kind of a stream file, whose open() ends in stream_file_open(). */
#define STREAM_FILE(opener)                                                                        \
    {                                                                                              \
        .mode = S_IFREG | 0644, .identity = NODE_SHARED, .getattr = stream_file_getattr,           \
        .open = (opener)                                                                           \
    }
