#include "fs/tree/stats.h"

#include "fs/tree/content.h"
#include "fs/tree/log.h"
#include "fs/tree/slice.h"
#include "fs/tree/table.h"
#include "query/sql/quote.h"
#include "store/vector/value_text.h"

/* A node's state. */
struct kept {
    uint64_t table_id, version;
    struct buffer text;
};

/* The columns of each query, in order. */
enum { ROWS, VALUES, MIN_VALUE, MAX_VALUE, DISTINCT_VALUES };

struct survey {
    struct engine *engine;
    struct runtime runtime;
    struct session *session;
    struct job job;
    struct table_view view;
    struct column_storage *storage; /* of each column; NULL if the engine cannot tell */
    struct buffer source, sql;
    struct arena arena;
    struct yaml_out out;
    size_t column;
};

static void append_aggregate(struct buffer *sql, const char *start, const struct column *column)
{
    buffer_printf(sql, ", %s", start);
    sql_quote_name(sql, column->name);
    buffer_puts(sql, ")");
}

static void make_query(struct survey *survey, const struct column *column)
{
    struct buffer *sql = &survey->sql;
    bool is_boolean = column->type.id == TYPE_BOOLEAN;

    sql->size = 0;
    buffer_puts(sql, "select count(*)");
    append_aggregate(sql, "count(", column);
    if (column->type.id == TYPE_BYTEA) {
        buffer_puts(sql, ", null, null");
    } else {
        append_aggregate(sql, is_boolean ? "bool_and(" : "min(", column);
        append_aggregate(sql, is_boolean ? "bool_or(" : "max(", column);
    }
    if (!survey->storage)
        append_aggregate(sql, "count(distinct ", column);
    buffer_append(sql, survey->source.data, survey->source.size);
}

static int show_bound(struct survey *survey, const char *key, const struct vector *vector,
                      struct error *err)
{
    struct type type = survey->view.rows->schema.columns[survey->column].type;
    struct value value = vector_value(vector, 0);
    struct text text;

    if (value.is_null)
        return 0;
    TRY(value_format(type, &value, &survey->arena, &text, err));
    const char *spelling = arena_strndup(&survey->arena, text.data, text.size);
    if (!spelling)
        return error_memory(err);
    if (type.id == TYPE_BOOLEAN)
        yaml_out_boolean(&survey->out, key, *spelling == 't');
    else if (type.id >= TYPE_SMALLINT && type.id <= TYPE_DOUBLE &&
             strspn(spelling, "-0123456789.") == text.size)
        yaml_out_number(&survey->out, key, spelling);
    else
        yaml_out_text(&survey->out, key, spelling);
    return 0;
}

static uint64_t count_in(const struct batch *batch, size_t column)
{
    return (uint64_t)vector_value(&batch->columns[column], 0).integer;
}

static void show_totals(struct survey *survey, uint64_t row_count)
{
    uint64_t size_bytes = 0;

    yaml_out_integer(&survey->out, "rows", row_count);
    for (size_t i = 0; survey->storage && i < survey->view.rows->schema.column_count; i++)
        size_bytes += survey->storage[i].size_bytes;
    if (survey->storage)
        yaml_out_integer(&survey->out, "bytes", size_bytes);
    yaml_out_open(&survey->out, "columns", YAML_OUT_LIST);
}

static int show_column(void *context, const struct batch *batch, struct error *err)
{
    struct survey *survey = context;
    struct yaml_out *out = &survey->out;

    if (survey->column == 0)
        show_totals(survey, count_in(batch, ROWS));
    yaml_out_open(out, NULL, YAML_OUT_MAP);
    yaml_out_text(out, "name", survey->view.rows->schema.columns[survey->column].name);
    yaml_out_integer(out, "nulls", count_in(batch, ROWS) - count_in(batch, VALUES));
    TRY(show_bound(survey, "min", &batch->columns[MIN_VALUE], err));
    TRY(show_bound(survey, "max", &batch->columns[MAX_VALUE], err));
    if (survey->storage) {
        const struct column_storage *storage = &survey->storage[survey->column];
        yaml_out_integer(out, "distinct", MIN(storage->distinct, count_in(batch, VALUES)));
        yaml_out_text(out, "encoding", storage->encoding);
        yaml_out_integer(out, "bytes", storage->size_bytes);
    } else {
        yaml_out_integer(out, "distinct", count_in(batch, DISTINCT_VALUES));
    }
    yaml_out_close(out);
    return 0;
}

static int survey_column(struct survey *survey, struct error *err)
{
    const struct engine_ops *engine = survey->engine->ops;
    struct query *query;
    struct rows *rows;
    bool done;

    make_query(survey, &survey->view.rows->schema.columns[survey->column]);
    TRY(buffer_check(&survey->sql, err));
    TRY(engine->session_execute(survey->session, buffer_range(&survey->sql, 0, SIZE_MAX), 1,
                                &survey->job, &query, err));
    int rc = engine->query_fetch(query, FETCH_ALL, &survey->job, &rows, &done, err);
    engine->query_close(query);
    TRY(rc);
    rc = rows->ops->read(rows, 0, rows->batch_count, &survey->runtime, show_column, survey, err);
    rows_unref(rows);
    return rc;
}

static int survey_table(struct survey *survey, bool is_whole, struct error *err)
{
    const struct engine_ops *engine = survey->engine->ops;
    size_t column_count = survey->view.rows->schema.column_count;
    struct query *none;

    TRY(buffer_check(&survey->source, err));
    TRY(engine->session_open(survey->engine, SCOPE_SESSION, &survey->session, err));
    int rc =
        engine->session_execute(survey->session, string_text("begin"), 1, &survey->job, &none, err);
    TRY(rc == -EROFS ? 0 : rc); /* a read-only --engine has no transactions */
    if (is_whole && engine->table_storage) {
        if (!(survey->storage = ARENA_NEW(&survey->arena, struct column_storage, column_count)))
            return error_memory(err);
        TRY(engine->table_storage(survey->engine, &survey->view, survey->storage, err));
    }
    for (; survey->column < column_count; survey->column++)
        TRY(survey_column(survey, err));
    if (column_count)
        yaml_out_close(&survey->out);
    return 0;
}

static int write_stats(struct call *call, const struct node *node, struct table_view view,
                       struct buffer *text)
{
    struct tree *tree = call->tree;
    struct survey survey = { tree->engine, tree_engine_status(tree).runtime, .view = view };
    struct work work = { 0 };
    char path[sizeof work.subject];
    struct error later;

    buffer_init(&survey.source, &tree->budget);
    buffer_init(&survey.sql, &tree->budget);
    arena_init(&survey.arena, &tree->budget);
    yaml_out_start(&survey.out, text);
    slice_append_source(&survey.source, node->parent);
    node_path(node, path, sizeof path);

    call->job = &survey.job;
    call_leave(call);
    work_begin(&work, &tree->work, &survey.job, call->uid, "query", string_text(path));
    int rc = survey_table(&survey, node->parent->kind == &table_kind, &call->err);
    work_end(&work);
    if (survey.session)
        tree->engine->ops->session_close(survey.session);
    call_enter(call);
    call->job = NULL;

    int finish_rc = yaml_out_finish(&survey.out, rc ? &later : &call->err);
    arena_fini(&survey.arena);
    buffer_fini(&survey.sql);
    buffer_fini(&survey.source);
    return rc ? rc : finish_rc;
}

static void stats_destroy(struct node *node)
{
    struct kept *kept = node->state;

    if (kept)
        buffer_fini(&kept->text);
    memory_free(kept);
    node->state = NULL;
}

/* Without memory for it, it is only not kept. */
static void keep(struct tree *tree, struct node *node, const struct table_view *view,
                 const struct buffer *text)
{
    stats_destroy(node);

    struct kept *kept = node->state = memory_alloc(&tree->budget, sizeof *kept);
    if (!kept)
        return;
    *kept = (struct kept){ view->id, view->version };
    buffer_init(&kept->text, &tree->budget);
    buffer_append(&kept->text, text->data, text->size);
    if (kept->text.failed)
        stats_destroy(node);
}

static int stats_generate(struct call *call, struct node *node, struct content *content)
{
    struct table_view view;
    int rc = 0;

    TRY(table_open_view(call, node, &view));
    content->modified = view.modified;

    const struct kept *kept = node->state;
    if (kept && kept->table_id == view.id && kept->version == view.version)
        buffer_append(&content->text, kept->text.data, kept->text.size);
    else if (!(rc = write_stats(call, node, view, &content->text)))
        keep(call->tree, node, &view, &content->text);
    rows_unref(view.rows);
    return rc;
}

const struct node_kind stats_kind = {
    .mode = S_IFREG | 0644,
    .identity = NODE_WHEN_IDLE,
    .getattr = content_getattr,
    .open = content_open,
    .generate = stats_generate,
    .destroy = stats_destroy,
};
