#include "query/sql/scope.h"

#include "query/func/suggest.h"
#include "query/sql/refuse.h"

int scope_add_relation(struct binder *b, struct scope *scope, const char *name)
{
    struct relation relation = { .name = name, .first = scope->column_count };

    if (!ARENA_PUSH(b->scratch, scope->relations, scope->relation_count, relation))
        return error_memory(b->err);
    return 0;
}

int scope_add_column(struct binder *b, struct scope *scope, struct plan_column column)
{
    if (!name_list_add(&scope->names, b->scratch, column.name) ||
        !ARENA_PUSH(b->scratch, scope->columns, scope->column_count, column))
        return error_memory(b->err);
    scope->relations[scope->relation_count - 1].count++;
    return 0;
}

static int report_missing(struct binder *b, const char *what, struct name name, const char *nearest)
{
    int rc = sql_error(b->err, name.location, "%s \"%s\" does not exist", what, name.text);
    if (nearest)
        error_hint(b->err, "did you mean \"%s\"?", nearest);
    return rc;
}

static int report_ambiguous(struct binder *b, const char *what, struct name name)
{
    return sql_error(b->err, name.location, "%s \"%s\" is ambiguous", what, name.text);
}

static int read_field(struct binder *b, const PgQuery__ColumnRef *ref, size_t field,
                      struct name *out)
{
    size_t token = source_token_at(&b->source, ref->location) + 2 * field;
    return spelling_read(b, token, ref->fields[field]->string->sval, out);
}

/* The columns that a reference can mean, going by what stands before its last dot. */
static int find_qualified(struct binder *b, const struct scope *scope,
                          const PgQuery__ColumnRef *ref, struct relation *out)
{
    *out = (struct relation){ .count = scope->column_count };
    if (ref->n_fields == 1)
        return 0;
    if (ref->n_fields > 2)
        return refuse_feature(b, ref->location, "a schema name");

    struct name name;
    TRY(read_field(b, ref, 0, &name));
    for (size_t i = 0; i < scope->relation_count; i++) {
        *out = scope->relations[i];
        if (out->name && name_matches(out->name, name.text))
            return 0;
    }
    int rc = sql_error(b->err, name.location, "table \"%s\" is not in FROM", name.text);
    if (out->name)
        error_hint(b->err, "did you mean \"%s\"?", out->name);
    return rc;
}

bool is_star(const PgQuery__Node *node)
{
    return node->node_case == NODE_KIND(COLUMN_REF) &&
           node->column_ref->fields[node->column_ref->n_fields - 1]->node_case == NODE_KIND(A_STAR);
}

int scope_expand_star(struct binder *b, const struct scope *scope, const PgQuery__ColumnRef *star,
                      struct relation *out)
{
    if (!scope->relation_count)
        return sql_error(b->err, star->location, "SELECT * needs a FROM clause");
    return find_qualified(b, scope, star, out);
}

int find_column(struct binder *b, const struct name_list *names, struct name name)
{
    int found = name_list_find(names, name.text, NULL, NULL);
    if (found >= 0)
        return found;
    if (found == NAME_AMBIGUOUS)
        return report_ambiguous(b, "column", name);

    struct suggestion suggestion = { .wanted = name.text };
    for (size_t i = 0; i < names->count; i++)
        suggestion_offer(&suggestion, names->names[i]);
    int rc = report_missing(b, "column", name, suggestion.best);
    if (name.quoted && !suggestion.best)
        error_hint(b->err, "text goes in single quotes");
    return rc;
}

bool is_column_reference(const struct binder *b, const PgQuery__Node *node)
{
    if (node->node_case == NODE_KIND(PARAM_REF))
        return b->source.text.data[node->param_ref->location] == '#';
    return node->node_case == NODE_KIND(COLUMN_REF) && !is_star(node);
}

/* The parser wraps a number that is too large, so it is read from the text again. */
static const struct plan_column *resolve_number(struct binder *b, const struct scope *scope,
                                                int location)
{
    struct text digits = source_token_text(&b->source, source_token_at(&b->source, location) + 1);
    size_t number = 0;

    for (size_t i = 0; i < digits.size && number <= scope->column_count; i++)
        number = 10 * number + (unsigned char)(digits.data[i] - '0');
    if (number < 1 || number > scope->column_count)
        return bind_failure(b, location, "column #%.*s does not exist: there are %zu columns",
                            (int)digits.size, digits.data, scope->column_count);
    return &scope->columns[number - 1];
}

const struct plan_column *scope_resolve(struct binder *b, const struct scope *scope,
                                        const PgQuery__Node *node)
{
    if (node->node_case == NODE_KIND(PARAM_REF))
        return resolve_number(b, scope, node->param_ref->location);

    const PgQuery__ColumnRef *ref = node->column_ref;
    struct relation relation;
    struct name name;
    if (find_qualified(b, scope, ref, &relation) || read_field(b, ref, ref->n_fields - 1, &name))
        return NULL;

    assert(relation.count == scope->column_count); /* FROM has one item */
    int found = find_column(b, &scope->names, name);
    return found < 0 ? NULL : &scope->columns[found];
}

int read_table_name(struct binder *b, const PgQuery__RangeVar *table, struct name *out)
{
    /* ONLY, which clears `inh`, changes nothing where no table inherits. */
    TRY(refuse_other_fields(b, &table->base, "relname inh relpersistence alias"));
    if (strcmp(table->relpersistence, "p") != 0)
        return refuse_feature(b, table->location, "a TEMPORARY or UNLOGGED table");
    return spelling_read(b, source_token_at(&b->source, table->location), table->relname, out);
}

int find_table(struct binder *b, struct name name, bool must_exist, struct table **out)
{
    const struct snapshot *snapshot = b->snapshot;

    if ((*out = snapshot_find(snapshot, name.text)))
        return 0;
    for (size_t i = 0; i < snapshot->table_count; i++) {
        if (!name_matches(snapshot->tables[i]->contents.name, name.text))
            continue;
        if (*out)
            return report_ambiguous(b, "table", name);
        *out = snapshot->tables[i];
    }
    if (*out || !must_exist)
        return 0;

    struct suggestion suggestion = { .wanted = name.text };
    for (size_t i = 0; i < snapshot->table_count; i++)
        suggestion_offer(&suggestion, snapshot->tables[i]->contents.name);
    return report_missing(b, "table", name, suggestion.best);
}
