#include "fs/tree/content.h"

#include "fs/tree/run.h"
#include "store/base/yaml_out.h"
#include "store/format/render.h"

struct text buffer_range(const struct buffer *buffer, uint64_t offset, size_t size)
{
    if (offset >= buffer->size)
        return text_empty;
    return (struct text){ buffer->data + offset, MIN(size, buffer->size - offset) };
}

int content_show_rows(struct call *call, struct content *content, const struct node *node,
                      struct rows *rows)
{
    struct runtime runtime = tree_engine_status(call->tree).runtime;

    return rendering_create(rows, node->format, true, &runtime, &content->rendering, &call->err);
}

int content_show_schema(struct call *call, struct content *content, const struct schema *schema,
                        const char *const *notes, size_t note_count)
{
    struct yaml_out out;

    yaml_out_start(&out, &content->text);
    yaml_out_open(&out, "columns", YAML_OUT_LIST);
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        yaml_out_open(&out, NULL, YAML_OUT_INLINE_MAP);
        yaml_out_text(&out, "name", column->name);
        yaml_out_text(&out, "type", type_name(column->type).text);
        if (column->not_null)
            yaml_out_boolean(&out, "not_null", true);
        yaml_out_close(&out);
    }
    yaml_out_close(&out);
    if (note_count) {
        yaml_out_open(&out, "notes", YAML_OUT_LIST);
        for (size_t i = 0; i < note_count; i++)
            yaml_out_text(&out, NULL, notes[i]);
        yaml_out_close(&out);
    }
    return yaml_out_finish(&out, &call->err);
}

static void content_unref(struct node *node, struct content *content)
{
    if (--content->references)
        return;
    if (node->content == content)
        node->content = NULL;
    if (content->rendering)
        rendering_destroy(content->rendering);
    if (content->run)
        run_close(content->run);
    buffer_fini(&content->text);
    memory_free(content);
}

static struct content *content_ref(struct content *content)
{
    content->references++;
    return content;
}

/* What the node shows: the content that it is open with, or else a new one. */
static int content_get(struct call *call, struct node *node, struct content **out)
{
    if (node->content) {
        *out = content_ref(node->content);
        return 0;
    }

    struct content *content = memory_alloc(&call->tree->budget, sizeof *content);
    if (!content)
        return error_memory(&call->err);
    *content = (struct content){ .references = 1, .modified = call->tree->mounted };
    buffer_init(&content->text, &call->tree->budget);

    int rc = node->kind->generate(call, node, content);
    if (!rc)
        rc = buffer_check(&content->text, &call->err);
    if (rc) {
        content_unref(node, content);
        return rc;
    }
    content->has_size = !content->rendering;
    content->size_bytes = content->text.size;
    *out = content;
    return 0;
}

static int content_measure(struct call *call, struct content *content)
{
    uint64_t size_bytes;

    if (content->has_size)
        return 0;
    TRY(call_claim(call, &content->busy));
    call_leave(call);
    int rc = rendering_size(content->rendering, &size_bytes, &call->err);
    call_enter(call);
    call_unclaim(call, &content->busy);
    TRY(rc);
    content->size_bytes = size_bytes;
    content->has_size = true;
    return 0;
}

int content_getattr(struct call *call, struct node *node, struct stat *stat)
{
    struct content *content;

    TRY(content_get(call, node, &content));
    int rc = content_measure(call, content);
    stat->st_size = (off_t)content->size_bytes;
    stat->st_mtim = content->modified;
    if (content->size_bytes > LARGE_BLOCK_BYTES / 8)
        stat->st_blksize = LARGE_BLOCK_BYTES;
    content_unref(node, content);
    return rc;
}

static int read_rendering(struct call *call, struct content *content, uint64_t offset, size_t size,
                          struct text *out)
{
    TRY(call_claim(call, &content->busy));
    call_leave(call);
    int rc = rendering_read(content->rendering, offset, size, out, &call->err);
    call_enter(call);
    call_unclaim(call, &content->busy);
    return rc;
}

static int content_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
                        struct text *out)
{
    struct content *content = handle->node->content;

    if (!content->rendering || (content->has_size && offset >= content->size_bytes)) {
        *out = buffer_range(&content->text, offset, size);
        return 0;
    }

    /* An abandoned read may outlast its handle. */
    struct node *node = node_use(handle->node);
    int rc = read_rendering(call, content_ref(content), offset, size, out);
    content_unref(node, content);
    node_unuse(node);
    return rc;
}

static void content_release(struct call *call, struct handle *handle)
{
    (void)call;
    content_unref(handle->node, handle->node->content);
}

static const struct handle_ops content_ops = { .read = content_read, .release = content_release };

int content_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    struct content *content;

    TRY(node_check_read_only(call, flags));
    TRY(content_get(call, node, &content));

    /* Another open of this node may have got ahead. Both began after this caller's lookup, when
     * the node was idle, so its content is no older than this open. */
    if (!node->content)
        node->content = content;
    *out = handle_create(call, node, &content_ops, sizeof **out);
    if (*out)
        content_ref(node->content);
    content_unref(node, content);
    return *out ? 0 : -ENOMEM;
}
