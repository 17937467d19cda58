#include "query/sql/bind_view.h"

#include <limits.h>

#include "query/sql/bind_query.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/split.h"

struct bound_view {
    struct bound_view *next;
    const char *name;
    struct shared_plan *shared; /* NULL while it is being bound */
};

static int read_view(struct binder *b, struct name name, struct view *out)
{
    TRY(views_read(b->views, name.text, b->arena, out, b->err));
    if (out->version == VIEW_AMBIGUOUS)
        return sql_error(b->err, name.location, "view \"%s\" is ambiguous", name.text);
    return 0;
}

static struct bound_view *add_bound(struct binder *b, const char *name)
{
    struct bound_view *bound = ARENA_NEW(b->scratch, struct bound_view, 1);
    if (!bound)
        return bind_no_memory(b);

    *bound = (struct bound_view){ b->bound_views, name };
    return b->bound_views = bound;
}

/* Parses the file's statements up to its SELECT, which becomes b->source, from `*offset`. */
static int find_select(struct binder *b, struct text sql, size_t *offset, const PgQuery__Node **out)
{
    for (; *offset < sql.size; *offset += b->source.text.size) {
        struct text rest = { sql.data + *offset, sql.size - *offset };
        size_t size = sql_split(&(struct sql_splitter){ 0 }, rest);

        TRY(source_scan((struct text){ rest.data, size ? size : rest.size }, b->scratch, &b->source,
                        b->err));
        if (!b->source.token_count)
            continue;
        TRY(parse_statement(&b->source, b->scratch, out, b->err));
        if ((*out)->node_case == NODE_KIND(VARIABLE_SET_STMT))
            continue;
        if ((*out)->node_case != NODE_KIND(SELECT_STMT))
            break;
        /* This refuses a statement after it. */
        return size ? source_scan(rest, b->scratch, &b->source, b->err) : 0;
    }
    return error_set(b->err, -EINVAL, "its file is not a SELECT");
}

/* An error stands where the view is named, and says where in the innermost view it is. */
static struct plan *bind_text(struct binder *b, const struct view *view, int location)
{
    struct binder around = *b;
    const PgQuery__Node *node;
    size_t offset = 0;

    b->with = NULL;
    b->view_depth++;
    struct plan *plan = find_select(b, view->sql, &offset, &node)
                            ? NULL
                            : bind_inner_query(b, NULL, node->select_stmt);
    b->view_depth--;
    b->with = around.with;
    b->source = around.source;
    if (plan && !b->view_depth)
        relocate_since(b, around.last_node, location);
    if (plan || b->err->code != -EINVAL)
        return plan;

    if (!b->error_names_view) {
        b->err->position += b->err->position ? (int)offset : 0;
        sql_locate_error(view->sql, 1, b->err);
        error_prefix(b->err, "view \"%s\"", view->name);
    }
    b->error_names_view = true;
    b->err->position = location + 1;
    return NULL;
}

int bind_view(struct binder *b, struct name name, struct plan **out)
{
    struct statement *statement = b->statement;
    struct bound_view *bound = b->bound_views;
    struct view view;

    *out = NULL;
    TRY(read_view(b, name, &view));
    if (!view.name)
        return 0;
    if (!ARENA_PUSH(b->arena, statement->views, statement->view_count,
                    (struct view){ name.text, .version = view.version }))
        return error_memory(b->err);

    while (bound && strcmp(bound->name, view.name) != 0)
        bound = bound->next;
    if (bound && !bound->shared)
        return sql_error(b->err, name.location, "view \"%s\" is part of a cycle: it uses itself",
                         view.name);
    if (!bound) {
        TRY(bind_check_stack(b, name.location));
        TRY(bind_status(b, bound = add_bound(b, view.name)));
        TRY(bind_status(b, bound->shared =
                               make_shared(b, bind_text(b, &view, name.location), view.name)));
    }
    const struct plan *plan = bound->shared->plan;
    return bind_status(b, *out = make_reader(b, bound->shared, plan->columns, plan->column_count));
}

static int check_new_name(struct binder *b, const PgQuery__ViewStmt *create, struct name *name)
{
    struct table *table;
    struct view old;

    if (*name->text == '.' || strchr(name->text, '/') ||
        strlen(name->text) > NAME_MAX - strlen(".sql"))
        return sql_error(b->err, name->location,
                         "a view is saved as NAME.sql, and \"%s\" cannot name such a file",
                         name->text);
    TRY(find_table(b, *name, false, &table));
    TRY(read_view(b, *name, &old));
    if (table || (old.name && !create->replace))
        return sql_error(b->err, name->location, "%s \"%s\" already exists",
                         table ? "table" : "view", table ? table->contents.name : old.name);
    name->text = old.name ? old.name : name->text;
    return 0;
}

/* The query as it was written. A list of columns becomes an alias, as a file has no other place for
 * it. */
static const char *file_text(struct binder *b, const PgQuery__ViewStmt *create, struct name name)
{
    const struct source *source = &b->source;
    const struct token *tokens = source->tokens;
    size_t head = source_token_at(source, name.location);
    size_t last = create->n_aliases ? head + 1 + 2 * create->n_aliases : head;
    int start = source_location(source, last + 2);
    int size = (int)tokens[source->token_count - 1].end - start;
    const char *query = source->text.data + start;

    const char *text = last == head
                           ? arena_printf(b->arena, "%.*s\n", size, query)
                           : arena_printf(b->arena, "select * from (\n%.*s\n) as %.*s\n", size,
                                          query, (int)tokens[last].end - name.location,
                                          source->text.data + name.location);
    return text ? text : bind_no_memory(b);
}

int bind_create_view(struct binder *b, const PgQuery__ViewStmt *create)
{
    struct statement *statement = b->statement;
    struct name name;

    if (source_is_word(&b->source, source_token_at(&b->source, create->view->location) - 2,
                       "recursive"))
        return refuse_feature(b, -1, "CREATE RECURSIVE VIEW");
    TRY(refuse_other_fields(b, &create->base, "view aliases query replace"));
    TRY(read_table_name(b, create->view, &name));
    b->parameter_count = 0; /* its text outlives them */
    TRY(check_new_name(b, create, &name));

    TRY(bind_status(b, add_bound(b, name.text)));
    struct plan *plan = bind_query(b, create->query->select_stmt, NULL);
    TRY(bind_status(b, plan));
    TRY(rename_columns(b, plan->columns, plan->column_count, name, create->aliases,
                       create->n_aliases));

    statement->kind = STATEMENT_SET_VIEWS;
    if (!ARENA_PUSH(b->arena, statement->set_views.names, statement->set_views.count, name.text))
        return error_memory(b->err);
    return bind_status(b, statement->set_views.sql = file_text(b, create, name));
}

int bind_drop_view(struct binder *b, const PgQuery__DropStmt *drop)
{
    struct statement *statement = b->statement;

    TRY(refuse_other_fields(b, &drop->base, "objects remove_type missing_ok behavior"));
    if (drop->behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE)
        return refuse_feature(b, -1, "DROP VIEW ... CASCADE");

    statement->kind = STATEMENT_SET_VIEWS;
    for (size_t i = 0; i < drop->n_objects; i++) {
        struct name name;
        struct view view;

        TRY(read_dropped_name(b, drop, i, &name));
        TRY(read_view(b, name, &view));
        if (!view.name && !drop->missing_ok) {
            struct suggestion suggestion = { name.text };
            views_offer_names(b->views, b->scratch, &suggestion);
            return report_missing(b, "view", name, suggestion.best);
        }
        if (view.name && !ARENA_PUSH(b->arena, statement->set_views.names,
                                     statement->set_views.count, view.name))
            return error_memory(b->err);
    }
    return 0;
}
