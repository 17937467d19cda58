#include "query/sql/scope.h"

#include "query/sql/bind_expr.h"
#include "query/sql/refuse.h"
#include "query/sql/with.h"

int relation_add_column(struct binder *b, struct relation *relation, struct plan_column column)
{
    if (!name_list_add(&relation->names, b->scratch, column.name) ||
        !ARENA_PUSH(b->scratch, relation->columns, relation->count, column))
        return error_memory(b->err);
    return 0;
}

static int add_columns(struct binder *b, struct relation *relation,
                       const struct plan_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(relation_add_column(b, relation, columns[i]));
    return 0;
}

static int add_table(struct binder *b, struct scope *scope, struct name name, struct relation table)
{
    size_t count = scope->table_names.count;

    if (name_list_has_exactly(&scope->table_names, name.text)) {
        int rc =
            sql_error(b->err, name.location, "table name \"%s\" is used more than once", name.text);
        error_hint(b->err, "give one of them an alias");
        return rc;
    }
    if (!ARENA_PUSH(b->scratch, scope->tables, count, table) ||
        !name_list_add(&scope->table_names, b->scratch, name.text))
        return error_memory(b->err);
    return 0;
}

int scope_add(struct binder *b, struct scope *scope, struct name name,
              const struct plan_column *columns, size_t count)
{
    struct relation table = { 0 };

    TRY(add_columns(b, &scope->all, columns, count));
    if (!name.text)
        return 0;
    TRY(add_columns(b, &table, columns, count));
    return add_table(b, scope, name, table);
}

int scope_merge(struct binder *b, struct scope *scope, const struct scope *more, int location)
{
    for (size_t i = 0; i < more->table_names.count; i++)
        TRY(add_table(b, scope, (struct name){ more->table_names.names[i], location },
                      more->tables[i]));
    return add_columns(b, &scope->all, more->all.columns, more->all.count);
}

int rename_columns(struct binder *b, struct plan_column *columns, size_t count, struct name owner,
                   PgQuery__Node *const *names, size_t name_count)
{
    size_t token = source_token_at(&b->source, owner.location) + 2;

    if (name_count > count)
        return sql_error(b->err, owner.location, "\"%s\" has %zu columns but %zu are named",
                         owner.text, count, name_count);
    for (size_t i = 0; i < name_count; i++) {
        struct name name;
        TRY(spelling_read(b, token + 2 * i, names[i]->string->sval, &name));
        columns[i].name = name.text;
    }
    return 0;
}

void scope_note_read(struct binder *b, struct scope *scope)
{
    scope->last_read = ++b->read_count;
}

const struct clause *nearest_read(const struct clause *clause, uint64_t since)
{
    while (clause && clause->scope->last_read <= since)
        clause = clause->scope->outer;
    return clause;
}

static void offer_names(struct suggestion *suggestion, const struct name_list *names)
{
    for (size_t i = 0; i < names->count; i++)
        suggestion_offer(suggestion, names->names[i]);
}

int report_missing(struct binder *b, const char *what, struct name name, const char *nearest)
{
    (void)sql_error(b->err, name.location, "%s \"%s\" does not exist", what, name.text);
    if (nearest)
        error_hint(b->err, "did you mean \"%s\"?", nearest);
    return error_classify(b->err,
                          strcmp(what, "column") ? STATE_UNDEFINED_TABLE : STATE_UNDEFINED_COLUMN);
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

/* The table that stands before the dot of a reference. */
static const struct relation *find_qualifier(const struct clause **clause,
                                             const PgQuery__ColumnRef *ref)
{
    struct binder *b = (*clause)->binder;
    const struct name_list *nearest = &(*clause)->scope->table_names;
    struct name name;

    if (ref->n_fields > 2)
        return bind_failure(b, ref->location, "a schema name is not supported");
    if (read_field(b, ref, 0, &name))
        return NULL;
    for (const struct clause *at = *clause; at; at = at->scope->outer) {
        int found = name_list_find(&at->scope->table_names, name.text, NULL, NULL);
        if (found == NAME_MISSING)
            continue;
        if (found == NAME_AMBIGUOUS) {
            report_ambiguous(b, "table", name);
            return NULL;
        }
        *clause = at;
        scope_note_read(b, at->scope);
        return &at->scope->tables[found];
    }

    struct suggestion suggestion = { name.text };
    for (const struct clause *at = *clause; at; at = at->scope->outer)
        offer_names(&suggestion, &at->scope->table_names);
    (void)sql_error(b->err, name.location, "table \"%s\" is not in FROM", name.text);
    if (suggestion.best || nearest->count == 1)
        error_hint(b->err, "did you mean \"%s\"?", suggestion.best ?: nearest->names[0]);
    return NULL;
}

bool is_star(const PgQuery__Node *node)
{
    return node->node_case == NODE_KIND(COLUMN_REF) &&
           node->column_ref->fields[node->column_ref->n_fields - 1]->node_case == NODE_KIND(A_STAR);
}

const struct relation *scope_expand_star(const struct clause **clause,
                                         const PgQuery__ColumnRef *star)
{
    if (star->n_fields > 1)
        return find_qualifier(clause, star);
    if (!(*clause)->scope->all.count)
        return bind_failure((*clause)->binder, star->location, "SELECT * needs a FROM clause");
    return &(*clause)->scope->all;
}

static int report_missing_column(struct binder *b, struct name name, const char *nearest)
{
    int rc = report_missing(b, "column", name, nearest);
    if (name.quoted && !nearest)
        error_hint(b->err, "text goes in single quotes");
    return rc;
}

int find_column(struct binder *b, const struct name_list *names, struct name name)
{
    int found = name_list_find(names, name.text, NULL, NULL);
    if (found >= 0)
        return found;
    if (found == NAME_AMBIGUOUS)
        return report_ambiguous(b, "column", name);

    struct suggestion suggestion = { name.text };
    offer_names(&suggestion, names);
    return report_missing_column(b, name, suggestion.best);
}

/* The columns of the nearest scope that has the name. */
static const struct relation *find_unqualified(const struct clause **clause, struct name name)
{
    struct binder *b = (*clause)->binder;
    struct suggestion suggestion = { name.text };

    for (const struct clause *at = *clause; at; at = at->scope->outer) {
        if (name_list_find(&at->scope->all.names, name.text, NULL, NULL) != NAME_MISSING) {
            *clause = at;
            scope_note_read(b, at->scope);
            return &at->scope->all;
        }
    }
    for (const struct clause *at = *clause; at; at = at->scope->outer)
        offer_names(&suggestion, &at->scope->all.names);
    report_missing_column(b, name, suggestion.best);
    return NULL;
}

bool is_bare_name(const PgQuery__Node *node)
{
    return node->node_case == NODE_KIND(COLUMN_REF) && node->column_ref->n_fields == 1 &&
           !is_star(node);
}

int read_last_field(struct binder *b, const PgQuery__ColumnRef *ref, struct name *out)
{
    return read_field(b, ref, ref->n_fields - 1, out);
}

bool is_column_reference(const struct binder *b, const PgQuery__Node *node)
{
    if (node->node_case == NODE_KIND(PARAM_REF))
        return b->source.text.data[node->param_ref->location] == '#';
    return node->node_case == NODE_KIND(COLUMN_REF) && !is_star(node);
}

/* The parser wraps a number that is too large, so it is read from the text again. */
static const struct plan_column *resolve_number(struct binder *b, struct scope *scope, int location)
{
    struct text digits = source_token_text(&b->source, source_token_at(&b->source, location) + 1);
    size_t number = 0;

    for (size_t i = 0; i < digits.size && number <= scope->all.count; i++)
        number = 10 * number + (unsigned char)(digits.data[i] - '0');
    if (number < 1 || number > scope->all.count)
        return bind_failure(b, location, "column #%.*s does not exist: there are %zu columns",
                            (int)digits.size, digits.data, scope->all.count);
    scope_note_read(b, scope);
    return &scope->all.columns[number - 1];
}

const struct plan_column *scope_resolve(const struct clause **clause, const PgQuery__Node *node)
{
    struct binder *b = (*clause)->binder;
    struct name name;

    if (node->node_case == NODE_KIND(PARAM_REF))
        return resolve_number(b, (*clause)->scope, node->param_ref->location);

    const PgQuery__ColumnRef *ref = node->column_ref;
    if (read_last_field(b, ref, &name))
        return NULL;
    const struct relation *relation =
        ref->n_fields > 1 ? find_qualifier(clause, ref) : find_unqualified(clause, name);
    int found = relation ? find_column(b, &relation->names, name) : -1;
    return found < 0 ? NULL : &relation->columns[found];
}

int read_table_name(struct binder *b, const PgQuery__RangeVar *table, struct name *out)
{
    /* ONLY, which clears `inh`, changes nothing where no table inherits. */
    size_t is_public = strcmp(table->schemaname, "public") == 0;
    TRY(refuse_other_fields(b, &table->base,
                            is_public ? "schemaname relname inh relpersistence alias"
                                      : "relname inh relpersistence alias"));
    if (strcmp(table->relpersistence, "p") != 0)
        return refuse_feature(b, table->location, "a TEMPORARY or UNLOGGED table");
    return spelling_read(b, source_token_at(&b->source, table->location) + 2 * is_public,
                         table->relname, out);
}

/* The tree has no locations here. The names follow DROP WHAT [IF EXISTS], between commas. */
int read_dropped_name(struct binder *b, const PgQuery__DropStmt *drop, size_t number,
                      struct name *out)
{
    const PgQuery__List *parts = drop->objects[number]->list;
    size_t token = (drop->missing_ok ? 4 : 2) + 2 * number;

    if (parts->n_items > 1)
        return refuse_feature(b, source_location(&b->source, token), "a schema name");
    return spelling_read(b, token, parts->items[0]->string->sval, out);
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

    if (views_find(b->views, name.text) != VIEW_MISSING)
        return sql_error(b->err, name.location, "\"%s\" is a view, not a table", name.text);

    struct suggestion suggestion = { .wanted = name.text };
    for (size_t i = 0; i < snapshot->table_count; i++)
        suggestion_offer(&suggestion, snapshot->tables[i]->contents.name);
    with_offer_names(b, &suggestion);
    views_offer_names(b->views, b->scratch, &suggestion);
    return report_missing(b, "table", name, suggestion.best);
}
