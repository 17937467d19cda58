#include "fs/tree/content.h"

#include "fs/tree/columns.h"
#include "fs/tree/run.h"
#include "fs/tree/shown.h"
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
    size_t column = ALL_COLUMNS;

    if (node->format == &format_column)
        TRY(columns_find(call, &rows->schema, node->name, &column));

    struct shown *old = content->shown;
    TRY(shown_open(call, rows, column, node->format, &content->shown));
    if (old)
        shown_close(old);
    return 0;
}

static void show_indexes(struct yaml_out *out, const struct table_view *view)
{
    const struct schema *schema = &view->rows->schema;

    yaml_out_open(out, "indexes", YAML_OUT_LIST);
    for (size_t i = 0; i < view->index_count; i++) {
        struct index_view index = view->index(view, i);
        yaml_out_open(out, NULL, YAML_OUT_INLINE_MAP);
        yaml_out_text(out, "name", index.name);
        yaml_out_open(out, "columns", YAML_OUT_LIST);
        for (size_t c = 0; c < index.column_count; c++)
            yaml_out_text(out, NULL,
                          schema->columns[schema_find_id(schema, index.column_ids[c], 0)].name);
        yaml_out_close(out);
        if (index.is_unique)
            yaml_out_boolean(out, index.is_primary ? "primary_key" : "unique", true);
        yaml_out_integer(out, "bytes", index.size_bytes);
        yaml_out_close(out);
    }
    yaml_out_close(out);
}

int content_show_schema(struct call *call, struct content *content, const struct table_view *view)
{
    const struct schema *schema = &view->rows->schema;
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
    if (view->index_count)
        show_indexes(&out, view);
    if (view->note_count) {
        yaml_out_open(&out, "notes", YAML_OUT_LIST);
        for (size_t i = 0; i < view->note_count; i++)
            yaml_out_text(&out, NULL, view->notes[i]);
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
    if (content->shown)
        shown_close(content->shown);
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
    *out = content;
    return 0;
}

/* The content may move on to other rows while the lock is dropped. */
static int content_size(struct call *call, struct node *node, struct content *content,
                        uint64_t *size_bytes)
{
    *size_bytes = content->text.size;
    if (!content->shown)
        return 0;
    if (content->follow && content == node->content)
        TRY(content->follow(call, node, content));

    struct shown *shown = shown_ref(content->shown);
    int rc = shown_size(call, shown, size_bytes);
    shown_close(shown);
    return rc;
}

int content_getattr(struct call *call, struct node *node, struct stat *stat)
{
    struct content *content;

    TRY(content_get(call, node, &content));
    uint64_t size_bytes;
    int rc = content_size(call, node, content, &size_bytes);
    /* To `tail -F`, a table that changed other than at its end is another file. */
    stat->st_ino += 4 * content->origin;
    stat->st_size = (off_t)size_bytes;
    stat->st_mtim = content->modified;
    if (size_bytes > LARGE_BLOCK_BYTES / 8)
        stat->st_blksize = LARGE_BLOCK_BYTES;
    content_unref(node, content);
    return rc;
}

static int read_rows(struct call *call, struct content *content, uint64_t offset, size_t size,
                     struct text *out)
{
    struct shown *shown = shown_ref(content->shown);
    int rc = shown_read(call, shown, offset, size, out);
    bool was_replaced = shown != content->shown;

    shown_close(shown);
    return rc || !was_replaced ? rc : read_rows(call, content, offset, size, out);
}

static int read_following(struct call *call, struct node *node, struct content *content,
                          uint64_t offset, size_t size, struct text *out)
{
    uint64_t version = content->version;

    TRY(read_rows(call, content, offset, size, out));
    if (out->size || !content->follow)
        return 0;
    TRY(content->follow(call, node, content));
    return content->version == version ? 0 : read_rows(call, content, offset, size, out);
}

static int content_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
                        struct text *out)
{
    struct content *content = handle->node->content;

    if (!content->shown) {
        *out = buffer_range(&content->text, offset, size);
        return 0;
    }

    /* An abandoned read may outlast its handle. */
    struct node *node = node_use(handle->node);
    int rc = read_following(call, node, content_ref(content), offset, size, out);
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
/* Readers of a spooled format may map it, which needs the page cache. */
static const struct handle_ops spool_ops = { .is_cached = true,
                                             .read = content_read,
                                             .release = content_release };

int content_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    struct content *content;

    TRY(node_check_read_only(call, flags));
    TRY(content_get(call, node, &content));

    /* Another open of this node may have got ahead. Both began after this caller's lookup, when
     * the node was idle, so its content is no older than this open. */
    if (!node->content)
        node->content = content;
    bool is_spooled = node->content->shown && format_is_spooled(node->format);
    *out = handle_create(call, node, is_spooled ? &spool_ops : &content_ops, sizeof **out);
    if (*out)
        content_ref(node->content);
    content_unref(node, content);
    return *out ? 0 : -ENOMEM;
}
