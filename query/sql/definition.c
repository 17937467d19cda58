#include "query/sql/definition.h"

#include "query/sql/bind_expr.h"
#include "query/sql/bind_query.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/type_names.h"

#define CONSTRAINT_KIND(name) PG_QUERY__CONSTR_TYPE__CONSTR_##name

int list_column_names(struct binder *b, const struct schema *schema, struct name_list *out)
{
    *out = (struct name_list){ 0 };
    for (size_t i = 0; i < schema->column_count; i++)
        if (!name_list_add(out, b->scratch, schema->columns[i].name))
            return error_memory(b->err);
    return 0;
}

static int find_default(const struct table_contents *contents, uint32_t id)
{
    for (size_t i = 0; i < contents->default_count; i++)
        if (contents->defaults[i].column_id == id)
            return (int)i;
    return NAME_MISSING;
}

/* Binds the kept text as a statement of its own, with b->source set aside. */
static const struct expr *bind_text(struct binder *b, const char *sql, const struct column *column)
{
    const char *select = arena_printf(b->scratch, "SELECT %s", sql);
    const PgQuery__Node *node;

    if (!select)
        return bind_no_memory(b);
    if (source_scan((struct text){ select, strlen(select) }, b->scratch, &b->source, b->err) ||
        parse_statement(&b->source, b->scratch, &node, b->err))
        return NULL;
    struct clause clause = { b, "DEFAULT", &(struct scope){ 0 } };
    return assign_to_column(
        b, bind_expr(&clause, node->select_stmt->target_list[0]->res_target->val), column);
}

const struct expr *bind_default(struct binder *b, const struct column *column)
{
    int at = b->target ? find_default(b->target, column->id) : NAME_MISSING;
    if (at < 0)
        return expr_constant(&b->exprs, column->type, (struct value){ .is_null = true });

    struct source source = b->source;
    int position = b->exprs.position;
    const struct expr *expr = bind_text(b, b->target->defaults[at].sql, column);
    b->source = source;
    b->exprs.position = position;
    if (!expr)
        b->err->position = position;
    return expr;
}

static int push_column(struct definition *d, struct column column)
{
    struct binder *b = d->binder;
    if (!ARENA_PUSH(b->arena, d->columns, d->contents.schema.column_count, column) ||
        !name_list_add(&d->names, b->scratch, column.name))
        return error_memory(b->err);
    d->contents.schema.columns = d->columns;
    return 0;
}

static int push_default(struct definition *d, struct table_default value)
{
    if (!ARENA_PUSH(d->binder->arena, d->defaults, d->contents.default_count, value))
        return error_memory(d->binder->err);
    d->contents.defaults = d->defaults;
    return 0;
}

static int push_index(struct definition *d, struct table_index index)
{
    if (!ARENA_PUSH(d->binder->arena, d->indexes, d->contents.index_count, index))
        return error_memory(d->binder->err);
    d->contents.indexes = d->indexes;
    return 0;
}

int definition_init(struct definition *d, struct binder *b, const struct table_contents *contents)
{
    *d = (struct definition){ b, *contents };
    d->contents.schema.column_count = d->contents.default_count = d->contents.index_count = 0;
    b->target = &d->contents;

    for (size_t i = 0; i < contents->schema.column_count; i++)
        TRY(push_column(d, contents->schema.columns[i]));
    for (size_t i = 0; i < contents->default_count; i++)
        TRY(push_default(d, contents->defaults[i]));
    for (size_t i = 0; i < contents->index_count; i++)
        TRY(push_index(d, contents->indexes[i]));
    return 0;
}

size_t end_of_item(const struct source *source, size_t token)
{
    for (int depth = 0; token < source->token_count; token++) {
        char symbol = source_symbol(source, token);
        depth += (symbol == '(' || symbol == '[') - (symbol == ')' || symbol == ']');
        if (depth < 0 || (depth == 0 && symbol == ','))
            break;
    }
    return token;
}

#define REMOVE_AT(array, count, at)                                                                \
    memmove(&(array)[at], &(array)[(at) + 1], (--(count) - (at)) * sizeof *(array))

void definition_drop_default(struct definition *d, size_t column)
{
    int at = find_default(&d->contents, d->columns[column].id);
    if (at >= 0)
        REMOVE_AT(d->defaults, d->contents.default_count, at);
}

int definition_set_default(struct definition *d, size_t column, size_t token, size_t end)
{
    struct binder *b = d->binder;
    const struct source *source = &b->source;
    size_t start = source->tokens[token].start;
    size_t size = source->tokens[MIN(end, end_of_item(source, token)) - 1].end - start;
    const char *sql = arena_strndup(b->arena, source->text.data + start, size);
    if (!sql)
        return error_memory(b->err);

    definition_drop_default(d, column);
    TRY(push_default(d, (struct table_default){ d->columns[column].id, sql }));
    b->exprs.position = (int)start + 1;
    return bind_status(b, bind_default(b, &d->columns[column]));
}

int definition_find_index(const struct table_contents *contents, const char *name)
{
    for (size_t i = 0; i < contents->index_count; i++)
        if (name_matches(contents->indexes[i].name, name))
            return (int)i;
    return NAME_MISSING;
}

void definition_drop_index(struct definition *d, size_t index)
{
    REMOVE_AT(d->indexes, d->contents.index_count, index);
}

/* As PostgreSQL would name it: t_pkey, t_a_b_key or t_a_b_idx, with a number if that is taken. */
static const char *invent_name(const struct definition *d, const struct table_index *key)
{
    struct arena *arena = d->binder->arena;
    const char *stem = d->contents.name;
    for (size_t i = 0; stem && key->kind != INDEX_PRIMARY_KEY && i < key->column_count; i++)
        stem = arena_printf(
            arena, "%.200s_%s", stem,
            d->columns[schema_find_id(&d->contents.schema, key->column_ids[i], 0)].name);

    const char *ending = key->has_postings ? "idx" : key->kind == INDEX_UNIQUE ? "key" : "pkey";
    const char *name = stem ? arena_printf(arena, "%s_%s", stem, ending) : NULL;
    for (size_t n = 1; name && definition_find_index(&d->contents, name) >= 0; n++)
        name = arena_printf(arena, "%s_%s%zu", stem, ending, n);
    return name;
}

int definition_add_index(struct definition *d, struct table_index index)
{
    if (!index.name && !(index.name = invent_name(d, &index)))
        return error_memory(d->binder->err);
    return push_index(d, index);
}

/* `ids` is in the statement's arena. */
static int add_key(struct definition *d, const PgQuery__Constraint *constraint, const uint32_t *ids,
                   size_t count)
{
    struct binder *b = d->binder;
    bool is_primary = constraint->contype == CONSTRAINT_KIND(PRIMARY);
    struct table_index key = { NULL, is_primary ? INDEX_PRIMARY_KEY : INDEX_UNIQUE, count, ids };

    if (constraint->deferrable || constraint->initdeferred)
        return refuse_feature(b, constraint->location, "DEFERRABLE");
    if (constraint->nulls_not_distinct)
        return refuse_feature(b, constraint->location, "NULLS NOT DISTINCT");
    TRY(refuse_other_fields(b, &constraint->base, "contype conname keys"));
    for (size_t i = 0; is_primary && i < d->contents.index_count; i++)
        if (d->indexes[i].kind == INDEX_PRIMARY_KEY)
            return sql_error(b->err, constraint->location, "table \"%s\" has a primary key already",
                             d->contents.name);
    for (size_t i = 0; is_primary && i < count; i++)
        d->columns[schema_find_id(&d->contents.schema, ids[i], 0)].not_null = true;

    if (*constraint->conname) {
        struct name name;
        TRY(spelling_read(b, source_token_at(&b->source, constraint->location) + 1,
                          constraint->conname, &name));
        if (definition_find_index(&d->contents, key.name = name.text) >= 0)
            return sql_error(b->err, name.location, "constraint \"%s\" already exists", name.text);
    }
    return definition_add_index(d, key);
}

static bool is_key(const PgQuery__Constraint *constraint)
{
    return constraint->contype == CONSTRAINT_KIND(PRIMARY) ||
           constraint->contype == CONSTRAINT_KIND(UNIQUE);
}

static int refuse_constraint(struct binder *b, const PgQuery__Constraint *constraint)
{
    static const char *const names[] = {
        [CONSTRAINT_KIND(IDENTITY)] = "IDENTITY",     [CONSTRAINT_KIND(GENERATED)] = "GENERATED",
        [CONSTRAINT_KIND(CHECK)] = "CHECK",           [CONSTRAINT_KIND(EXCLUSION)] = "EXCLUDE",
        [CONSTRAINT_KIND(FOREIGN)] = "a foreign key",
    };
    size_t kind = constraint->contype;

    return refuse_feature(b, constraint->location,
                          kind < COUNT_OF(names) && names[kind] ? names[kind] : "DEFERRABLE");
}

int definition_add_constraint(struct definition *d, const PgQuery__Constraint *constraint)
{
    struct binder *b = d->binder;
    if (!is_key(constraint))
        return refuse_constraint(b, constraint);
    if (!constraint->n_keys)
        return refuse_feature(b, constraint->location, "USING INDEX");

    uint32_t *ids = ARENA_NEW(b->arena, uint32_t, constraint->n_keys);
    if (!ids)
        return error_memory(b->err);
    size_t token =
        source_closing_bracket(&b->source, constraint->location) + 1 - 2 * constraint->n_keys;
    for (size_t i = 0; i < constraint->n_keys; i++, token += 2) {
        struct name name;
        TRY(spelling_read(b, token, constraint->keys[i]->string->sval, &name));
        int column = find_column(b, &d->names, name);
        if (column < 0)
            return column;
        ids[i] = d->columns[column].id;
        if (index_has_column(&(struct table_index){ .column_count = i, ids }, ids[i]))
            return sql_error(b->err, name.location, "column \"%s\" is named more than once",
                             name.text);
    }
    return add_key(d, constraint, ids, constraint->n_keys);
}

/* The column's constraint number `at`. */
static int add_column_constraint(struct definition *d, const PgQuery__ColumnDef *node, size_t at,
                                 bool *says_null)
{
    struct binder *b = d->binder;
    const PgQuery__Constraint *constraint = node->constraints[at]->constraint;
    size_t index = d->contents.schema.column_count - 1;
    struct column *column = &d->columns[index];

    if (is_key(constraint)) {
        uint32_t *id = arena_copy(b->arena, &column->id, sizeof *id);
        return id ? add_key(d, constraint, id, 1) : error_memory(b->err);
    }
    if (constraint->contype == CONSTRAINT_KIND(DEFAULT)) {
        if (find_default(&d->contents, column->id) >= 0)
            return sql_error(b->err, constraint->location, "column \"%s\" has two defaults",
                             column->name);
        size_t token = source_token_at(&b->source, constraint->location);
        size_t end =
            at + 1 < node->n_constraints
                ? source_token_at(&b->source, node->constraints[at + 1]->constraint->location)
                : SIZE_MAX;
        return definition_set_default(d, index, token + (*constraint->conname ? 3 : 1), end);
    }
    if (constraint->contype == CONSTRAINT_KIND(NOTNULL))
        column->not_null = true;
    else if (constraint->contype == CONSTRAINT_KIND(NULL))
        *says_null = true;
    else
        return refuse_constraint(b, constraint);
    /* PostgreSQL does not keep the name of such a constraint either. */
    return refuse_other_fields(b, &constraint->base, "contype conname");
}

/* Only in quotes can a name differ from another by its letter case alone. */
int definition_check_name(const struct definition *d, struct name name)
{
    if (name.quoted ? name_list_has_exactly(&d->names, name.text)
                    : name_list_find(&d->names, name.text, NULL, NULL) != NAME_MISSING)
        return sql_error(d->binder->err, name.location, "column \"%s\" is named more than once",
                         name.text);
    return 0;
}

int definition_add_column(struct definition *d, const PgQuery__ColumnDef *node)
{
    struct binder *b = d->binder;
    struct name name;
    struct type type;

    TRY(refuse_other_fields(b, &node->base, "colname type_name is_local constraints"));
    TRY(spelling_read(b, source_token_at(&b->source, node->location), node->colname, &name));
    TRY(definition_check_name(d, name));
    TRY(check_column_count(b, d->names.count + 1, name.location));
    TRY(bind_type(b, node->type_name, &type));
    TRY(push_column(d, (struct column){ name.text, type, .id = ++d->contents.last_column_id }));

    bool says_null = false;
    for (size_t i = 0; i < node->n_constraints; i++) {
        TRY(add_column_constraint(d, node, i, &says_null));
        if (says_null && d->columns[d->names.count - 1].not_null)
            return sql_error(b->err, node->constraints[i]->constraint->location,
                             "column \"%s\" is declared both NULL and NOT NULL", name.text);
    }
    return 0;
}

int definition_drop_column(struct definition *d, size_t column)
{
    definition_drop_default(d, column);
    for (size_t i = d->contents.index_count; i-- > 0;)
        if (index_has_column(&d->indexes[i], d->columns[column].id))
            definition_drop_index(d, i);
    REMOVE_AT(d->columns, d->contents.schema.column_count, column);
    return list_column_names(d->binder, &d->contents.schema, &d->names);
}
