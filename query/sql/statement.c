#include "query/sql/statement.h"

#include <time.h>

#include "query/sql/bind_change.h"
#include "query/sql/bind_query.h"
#include "query/sql/bind_view.h"
#include "query/sql/refuse.h"
#include "query/sql/system.h"

#define SET_KIND(name) PG_QUERY__VARIABLE_SET_KIND__VAR_##name

static int bind_select(struct binder *b, const PgQuery__SelectStmt *select)
{
    b->statement->kind = STATEMENT_SELECT;
    return bind_status(b, b->statement->plan = bind_query(b, select, NULL));
}

static int name_columns(struct binder *b, const struct plan *plan)
{
    struct column *columns = ARENA_NEW(b->arena, struct column, plan->column_count);
    if (!columns)
        return error_memory(b->err);
    for (size_t i = 0; i < plan->column_count; i++)
        columns[i] =
            (struct column){ .name = plan->columns[i].name, .type = plan->columns[i].type };
    b->statement->schema = (struct schema){ plan->column_count, columns };
    return 0;
}

/* Every transaction sees one snapshot, which is all that the levels below SERIALIZABLE promise. */
static int bind_transaction(struct binder *b, const PgQuery__TransactionStmt *node)
{
    const struct source *source = &b->source;

    for (size_t i = 0; i < source->token_count; i++) {
        int location = source_location(source, i);
        if (source_is_word(source, i, "savepoint release to"))
            return refuse_feature(b, location, "SAVEPOINT");
        if (source_is_word(source, i, "prepare prepared"))
            return refuse_feature(b, location, "a prepared transaction");
        if (source_is_word(source, i, "serializable"))
            return refuse_feature(b, location, "SERIALIZABLE");
        if (source_is_word(source, i, "only"))
            return refuse_feature(b, location, "READ ONLY");
    }
    if (node->chain)
        return refuse_feature(b, -1, "AND CHAIN");
    b->statement->kind = source_is_word(source, 0, "begin start")  ? STATEMENT_BEGIN
                         : source_is_word(source, 0, "commit end") ? STATEMENT_COMMIT
                                                                   : STATEMENT_ROLLBACK;
    return 0;
}

static const char *setting_value(struct binder *b, const PgQuery__VariableSetStmt *set)
{
    const PgQuery__Node *arg = set->args[set->n_args - 1];
    if (set->n_args > 1 || arg->node_case != NODE_KIND(A_CONST))
        return bind_failure(b, tree_location(&arg->base), "SET %s takes one word, number or string",
                            set->name);

    const PgQuery__AConst *value = arg->a_const;
    const char *text = value->val_case == PG_QUERY__A__CONST__VAL_IVAL
                           ? arena_printf(b->arena, "%d", value->ival->ival)
                           : arena_strdup(b->arena, value->val_case == PG_QUERY__A__CONST__VAL_FVAL
                                                        ? value->fval->fval
                                                        : value->sval->sval);
    return text ? text : bind_no_memory(b);
}

static int bind_set(struct binder *b, const PgQuery__VariableSetStmt *set)
{
    struct statement *statement = b->statement;

    TRY(refuse_other_fields(b, &set->base, "kind name args"));
    if (set->kind == SET_KIND(RESET_ALL))
        return refuse_feature(b, -1, "RESET ALL");
    if (set->kind == SET_KIND(SET_CURRENT))
        return refuse_feature(b, -1, "SET FROM CURRENT");
    if (set->kind == SET_KIND(SET_MULTI))
        return refuse_feature(b, -1, "SET TRANSACTION");

    statement->kind = STATEMENT_SET;
    if (!(statement->set.key = arena_strdup(b->arena, set->name)))
        return error_memory(b->err);
    if (set->kind != SET_KIND(SET_VALUE))
        return 0;
    return bind_status(b, statement->set.value = setting_value(b, set));
}

static bool changes_data(const struct source *source, const PgQuery__Node *node)
{
    return node->node_case == NODE_KIND(INSERT_STMT) || node->node_case == NODE_KIND(UPDATE_STMT) ||
           node->node_case == NODE_KIND(DELETE_STMT) ||
           source_is_word(
               source, 0,
               "create alter drop truncate merge vacuum begin start commit end rollback abort");
}

static int bind_statement(struct binder *b, const PgQuery__Node *node)
{
    bool alters_table = source_is_word(&b->source, 1, "table");

    switch (node->node_case) {
    case NODE_KIND(SELECT_STMT):
        return bind_select(b, node->select_stmt);
    case NODE_KIND(VARIABLE_SET_STMT):
        return bind_set(b, node->variable_set_stmt);
    case NODE_KIND(VARIABLE_SHOW_STMT):
        b->statement->kind = STATEMENT_SELECT;
        return bind_status(b, b->statement->plan = bind_show(b, node->variable_show_stmt));
    case NODE_KIND(CREATE_STMT):
        return bind_create_table(b, node->create_stmt);
    case NODE_KIND(CREATE_TABLE_AS_STMT):
        return bind_create_table_as(b, node->create_table_as_stmt);
    case NODE_KIND(INDEX_STMT):
        return bind_create_index(b, node->index_stmt);
    case NODE_KIND(INSERT_STMT):
        return bind_insert(b, node->insert_stmt);
    case NODE_KIND(UPDATE_STMT):
        return bind_update(b, node->update_stmt);
    case NODE_KIND(DELETE_STMT):
        return bind_delete(b, node->delete_stmt);
    case NODE_KIND(TRUNCATE_STMT):
        return bind_truncate(b, node->truncate_stmt);
    case NODE_KIND(TRANSACTION_STMT):
        return bind_transaction(b, node->transaction_stmt);
    case NODE_KIND(VACUUM_STMT):
        return node->vacuum_stmt->is_vacuumcmd ? bind_vacuum(b, node->vacuum_stmt)
                                               : refuse_statement(b, node);
    case NODE_KIND(ALTER_TABLE_STMT):
        return alters_table ? bind_alter_table(b, node->alter_table_stmt)
                            : refuse_statement(b, node);
    case NODE_KIND(RENAME_STMT):
        return alters_table ? bind_rename(b, node->rename_stmt) : refuse_statement(b, node);
    case NODE_KIND(VIEW_STMT):
        return bind_create_view(b, node->view_stmt);
    case NODE_KIND(DROP_STMT):
        if (node->drop_stmt->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW)
            return bind_drop_view(b, node->drop_stmt);
        if (node->drop_stmt->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_TABLE)
            return bind_drop_table(b, node->drop_stmt);
        if (node->drop_stmt->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_INDEX)
            return bind_drop_index(b, node->drop_stmt);
        return refuse_statement(b, node);
    case NODE_KIND(EXPLAIN_STMT): {
        int rc = refuse_statement(b, node);
        error_hint(b->err, "save the query as queries/NAME.sql and read results/NAME/plan");
        return rc;
    }
    default:
        return refuse_statement(b, node);
    }
}

static int bind_text(struct binder *b, struct text sql, bool query_file)
{
    const PgQuery__Node *node;

    int rc = source_scan(sql, b->scratch, &b->source, b->err);
    if (rc)
        return rc == -EINVAL ? error_classify(b->err, STATE_SYNTAX) : rc;
    if (!b->source.token_count)
        return 0;
    TRY(parse_statement(&b->source, b->scratch, &node, b->err));
    if (query_file && changes_data(&b->source, node))
        return sql_error(b->err, source_location(&b->source, 0),
                         "a query file cannot change data; write this statement to ctl");
    TRY(bind_statement(b, node));
    return b->statement->plan ? name_columns(b, b->statement->plan) : 0;
}

static int64_t now_micros(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * MICROS_PER_SECOND + now.tv_nsec / 1000;
}

int sql_bind(struct text sql, const struct bind_options *options, struct arena *arena,
             struct statement *out, struct error *err)
{
    struct arena scratch;
    struct binder binder = {
        .arena = arena,
        .scratch = &scratch,
        .err = err,
        .snapshot = options->snapshot,
        .views = options->views,
        .excluded = options->excluded,
        .settings = options->settings,
        .parameter_count = options->parameter_count,
        .parameters = options->parameters,
        .statement = out,
        .stack_top = (uintptr_t)__builtin_frame_address(0),
        .exprs = { .arena = arena, .err = err, .isa = options->isa, .now_micros = now_micros() },
    };

    memset(out, 0, sizeof *out);
    arena_init(&scratch, arena->budget);
    int rc = bind_text(&binder, sql, options->query_file);
    arena_fini(&scratch);
    out->is_volatile = binder.exprs.used_volatile;
    return rc == -EINVAL ? error_classify(err, STATE_INVALID_STATEMENT) : rc;
}

void sql_locate_error(struct text sql, unsigned first_line, struct error *err)
{
    if (err->position <= 0 || !first_line)
        return;

    size_t end = MIN((size_t)err->position - 1, sql.size), at = 0;
    unsigned line = first_line, column = 1;
    if (end >= BYTE_ORDER_MARK_BYTES &&
        memcmp(sql.data, BYTE_ORDER_MARK, BYTE_ORDER_MARK_BYTES) == 0)
        at = BYTE_ORDER_MARK_BYTES;
    for (; at < end; at++) {
        line += sql.data[at] == '\n';
        column = sql.data[at] == '\n' ? 1 : column + ((sql.data[at] & 0xC0) != 0x80);
    }
    error_prefix(err, "line %u, column %u", line, column);
    err->position = 0;
}
