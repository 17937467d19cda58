#include "fs/tree/result.h"

#include "fs/tree/columns.h"
#include "fs/tree/content.h"
#include "fs/tree/directory.h"
#include "fs/tree/file_name.h"
#include "fs/tree/query_directory.h"
#include "fs/tree/run.h"
#include "fs/tree/sentence.h"
#include "fs/tree/stream_file.h"

/* The files of a result's directory. */

static int open_run(struct call *call, const struct node *node, struct content *content)
{
    TRY(run_open(call, node->subject, &content->run));
    content->modified = content->run->finished;
    return 0;
}

static int open_successful_run(struct call *call, const struct node *node, struct content *content)
{
    TRY(open_run(call, node, content));
    return run_check(call, content->run);
}

static int data_generate(struct call *call, struct node *node, struct content *content)
{
    TRY(open_successful_run(call, node, content));
    return content_show_rows(call, content, node, content->run->rows);
}

static int schema_generate(struct call *call, struct node *node, struct content *content)
{
    TRY(open_successful_run(call, node, content));
    return content_show_schema(call, content, &(struct table_view){ content->run->rows });
}

static int profile_generate(struct call *call, struct node *node, struct content *content)
{
    TRY(open_successful_run(call, node, content));
    return call->tree->engine->ops->query_profile(content->run->query, &content->text, &call->err);
}

static int error_generate(struct call *call, struct node *node, struct content *content)
{
    TRY(open_run(call, node, content));
    if (content->run->failure.code)
        sentence_append(&content->run->failure, &content->text);
    return 0;
}

static int query_modified(struct call *call, const struct node *node, struct timespec *out)
{
    const struct query_file *file = query_directory_find_query(call->tree, node->subject);

    if (!file)
        return -ENOENT;
    *out = file->modified;
    return 0;
}

static int plan_generate(struct call *call, struct node *node, struct content *content)
{
    struct query *query;

    TRY(query_modified(call, node, &content->modified));
    TRY(run_plan(call, node->subject, &query));
    call_leave_if_remote(call);
    int rc = call->tree->engine->ops->query_explain(query, &content->text, &call->err);
    call_enter_if_remote(call);
    run_close_plan(call, query);
    return rc;
}

static int result_stream_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    struct query *query;

    TRY(node_check_read_only(call, flags));
    runs_make_room(call->tree);
    TRY(run_plan(call, node->subject, &query));
    return stream_file_open(call, node, (struct stream_source){ .query = query }, out);
}

static const struct node_kind data_kind = GENERATED_FILE(data_generate);
static const struct node_kind schema_kind = GENERATED_FILE(schema_generate);
static const struct node_kind profile_kind = GENERATED_FILE(profile_generate);
static const struct node_kind error_kind = GENERATED_FILE(error_generate);
static const struct node_kind plan_kind = GENERATED_FILE(plan_generate);
static const struct node_kind stream_kind = STREAM_FILE(result_stream_open);

/* results/NAME/columns/, whose names come from the plan, so that they run nothing. */

static int result_columns_lookup(struct call *call, struct node *directory, const char *name,
                                 struct node **out)
{
    struct query *query;

    TRY(run_plan(call, directory->subject, &query));
    int rc = columns_lookup(call, directory, name, &query->schema, &data_kind, out);
    run_close_plan(call, query);
    return rc;
}

static int result_columns_list(struct call *call, struct node *directory, struct listing *listing)
{
    struct query *query;

    TRY(run_plan(call, directory->subject, &query));
    int rc = columns_list(call, directory, &query->schema, listing);
    run_close_plan(call, query);
    return rc;
}

static const struct node_kind columns_kind = {
    .mode = S_IFDIR | 0755,
    .identity = NODE_SHARED,
    .lookup = result_columns_lookup,
    .list = result_columns_list,
    .open = directory_open,
};

/* results/NAME/ */

static const struct member members[] = {
    { "data", &data_kind, .takes_format = true, .listed_as = "data.csv" },
    { "stream", &stream_kind, .takes_format = true },
    { "error", &error_kind },
    { "plan", &plan_kind },
    { "profile.yaml", &profile_kind },
    { "schema.yaml", &schema_kind },
    { "columns", &columns_kind },
    { NULL },
};

static int result_getattr(struct call *call, struct node *node, struct stat *stat)
{
    return query_modified(call, node, &stat->st_mtim);
}

static const struct node_kind result_kind = {
    .mode = S_IFDIR | 0755,
    .identity = NODE_SHARED,
    .members = members,
    .lookup = members_lookup,
    .list = members_list,
    .getattr = result_getattr,
    .open = directory_open,
};

/* results/ */

static int results_lookup(struct call *call, struct node *directory, const char *name,
                          struct node **out)
{
    if (query_directory_find_query(call->tree, name))
        return node_find(call, directory, name, (struct node_target){ &result_kind, name }, out);

    struct file_name stem;
    struct node_target target = { &data_kind, stem.text };
    const char *extension = file_name_split(name, &stem);
    if (!extension || !query_directory_find_query(call->tree, stem.text))
        return -ENOENT;
    TRY(directory_find_format(call, extension, &target.format));
    return node_find(call, directory, name, target, out);
}

static int results_list(struct call *call, struct node *directory, struct listing *listing)
{
    query_directory_list_queries(call->tree, directory, listing);
    return 0;
}

const struct node_kind results_kind = {
    .mode = S_IFDIR | 0755,
    .identity = NODE_CACHED,
    .lookup = results_lookup,
    .list = results_list,
    .getattr = query_directory_getattr,
    .open = directory_open,
};
