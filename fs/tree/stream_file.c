#include "fs/tree/stream_file.h"

#include "fs/tree/content.h"
#include "fs/tree/log.h"

struct stream_file {
    struct handle handle;
    struct stream stream;
    struct job job;
    struct work work;
    bool busy; /* guards the stream */
    int failure;
};

int stream_read(struct call *call, struct stream *stream, size_t size, struct text *out)
{
    call_leave(call);
    int rc = stream_peek(stream, size, call->job, out, &call->err);
    call_enter(call);
    if (!rc && !call->abandoned)
        stream_advance(stream, out->size);
    return rc;
}

void stream_stop_reader(struct call *call, struct job *job, bool *busy)
{
    if (!*busy)
        return;
    job->cancelled = true;

    int rc = call_claim(call, busy);
    assert(rc == 0); /* a release has no caller to interrupt it */
    (void)rc;
}

static int stream_file_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
                            struct text *out)
{
    struct stream_file *file = (struct stream_file *)handle;

    (void)offset;
    call->purpose = CALL_STREAMS;
    TRY(call_claim(call, &file->busy));
    call->job = &file->job;
    if (!file->failure)
        file->failure = stream_read(call, &file->stream, size, out);
    call_unclaim(call, &file->busy);
    return file->failure;
}

static void stream_file_release(struct call *call, struct handle *handle)
{
    struct stream_file *file = (struct stream_file *)handle;

    stream_stop_reader(call, &file->job, &file->busy);
    work_end(&file->work);
    call_leave(call);
    stream_fini(&file->stream);
    call_enter(call);
}

static const struct handle_ops stream_file_ops = {
    .is_stream = true,
    .read = stream_file_read,
    .release = stream_file_release,
};

int stream_file_open(struct call *call, struct node *node, struct stream_source source,
                     struct handle **out)
{
    struct stream_file *file = handle_create(call, node, &stream_file_ops, sizeof *file);
    struct stream stream;

    stream_init(&stream, call->tree->engine, source, node->format);
    if (!file) {
        stream_fini(&stream);
        return -ENOMEM;
    }
    char path[sizeof file->work.subject];
    node_path(node, path, sizeof path);
    work_begin(&file->work, &call->tree->work, &file->job, call->uid, "stream", string_text(path));
    file->stream = stream;
    *out = &file->handle;
    return 0;
}

int stream_file_getattr(struct call *call, struct node *node, struct stat *stat)
{
    (void)call, (void)node;
    stat->st_blksize = LARGE_BLOCK_BYTES;
    return 0;
}
