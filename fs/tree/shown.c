#include "fs/tree/shown.h"

#include "fs/tree/janitor.h"
#include "fs/tree/state.h"
#include "store/format/render.h"

#define KEPT_NS (5 * NANOS_PER_SECOND)
enum { KEPT_MAX_COUNT = 32 };

struct shown {
    struct tree *tree;
    struct rows *rows;
    size_t column;
    const struct format *format;
    struct rendering *rendering;
    size_t readers;
    bool busy; /* guards the rendering */
    bool has_size;
    uint64_t size_bytes;
    struct job job;
    int64_t due_ns;         /* while it has no readers */
    LIST_ENTRY(shown) link; /* the newest first */
};

static struct shown *find_shown(struct tree *tree, const struct rows *rows, size_t column,
                                const struct format *format)
{
    struct shown *shown;

    LIST_FOREACH (shown, &tree->shown, link)
        if (shown->rows == rows && shown->column == column && shown->format == format &&
            (!shown->readers || format_is_spooled(format)))
            return shown;
    return NULL;
}

static int render(struct call *call, struct shown *shown)
{
    struct runtime runtime = tree_engine_status(call->tree).runtime;
    struct rows *rows = shown->rows;

    if (shown->column == ALL_COLUMNS)
        rows_ref(rows);
    else
        TRY(rows_open_window(rows, (struct rows_window){ shown->column, 0, rows->batch_count },
                             runtime.budget, &rows, &call->err));
    int rc =
        rendering_create(rows, shown->format, WHOLE_FILE, &runtime, &shown->rendering, &call->err);
    rows_unref(rows);
    return rc;
}

static void shown_destroy(struct shown *shown)
{
    LIST_REMOVE(shown, link);
    rendering_destroy(shown->rendering);
    rows_unref(shown->rows);
    memory_free(shown);
}

int shown_open(struct call *call, struct rows *rows, size_t column, const struct format *format,
               struct shown **out)
{
    struct tree *tree = call->tree;
    struct shown *shown = find_shown(tree, rows, column, format);

    if (!shown) {
        if (!(shown = memory_alloc(&tree->budget, sizeof *shown)))
            return error_memory(&call->err);
        *shown = (struct shown){ tree, rows_ref(rows), column, format };
        LIST_INSERT_HEAD(&tree->shown, shown, link);
        int rc = render(call, shown);
        if (rc) {
            shown_destroy(shown);
            return rc;
        }
    }
    shown->readers++;
    *out = shown;
    return 0;
}

struct shown *shown_ref(struct shown *shown)
{
    shown->readers++;
    return shown;
}

void shown_close(struct shown *shown)
{
    if (--shown->readers)
        return;
    if (!shown->has_size || format_has_stored_sizes(shown->format)) {
        shown_destroy(shown);
        return;
    }
    int64_t now_ns = runtime_clock_ns();
    struct tree *tree = shown->tree;
    rendering_rest(shown->rendering);
    shown->due_ns = now_ns + KEPT_NS;
    janitor_wake(tree, shown_expire(tree, now_ns));
}

int64_t shown_expire(struct tree *tree, int64_t now_ns)
{
    int64_t next_ns = NEVER;
    size_t kept_count = 0;

    for (struct shown *shown = LIST_FIRST(&tree->shown), *next; shown; shown = next) {
        next = LIST_NEXT(shown, link);
        if (shown->readers)
            continue;
        if (shown->due_ns <= now_ns || ++kept_count > KEPT_MAX_COUNT)
            shown_destroy(shown);
        else
            next_ns = MIN(next_ns, shown->due_ns);
    }
    return next_ns;
}

static int measure(struct call *call, struct shown *shown)
{
    uint64_t size_bytes;

    TRY(call_claim(call, &shown->busy));
    shown->job.cancelled = call->tree->stopping;
    call_leave(call);
    int rc = rendering_size(shown->rendering, &shown->job, &size_bytes, &call->err);
    call_enter(call);
    call_unclaim(call, &shown->busy);
    TRY(rc);
    shown->size_bytes = size_bytes;
    shown->has_size = true;
    return 0;
}

int shown_size(struct call *call, struct shown *shown, uint64_t *size_bytes)
{
    call->job = &shown->job;
    int rc = shown->has_size ? 0 : measure(call, shown);
    call->job = NULL;
    *size_bytes = shown->size_bytes;
    return rc;
}

int shown_read(struct call *call, struct shown *shown, uint64_t offset, size_t size,
               struct text out[static 2])
{
    uint64_t size_bytes = UINT64_MAX;

    if (shown->has_size || !format_has_stored_sizes(shown->format))
        TRY(shown_size(call, shown, &size_bytes));
    out[0] = out[1] = text_empty;
    if (offset >= size_bytes)
        return 0;

    TRY(call_claim(call, &shown->busy));
    call_leave(call);
    int rc = rendering_read_parts(shown->rendering, offset, size, out, &call->err);
    call_enter(call);
    call_unclaim(call, &shown->busy);
    return rc;
}
