#include "query/sql/type_names.h"

#include "query/func/suggest.h"
#include "query/sql/refuse.h"

enum { VARCHAR_MAX_LENGTH = 10 << 20, SECOND_DECIMALS = 6 };

/* The parser turns the standard's spellings into PostgreSQL's own; both are here for suggestions.
 */
static const struct {
    const char *name;
    enum type_id id;
} types[] = {
    { "boolean", TYPE_BOOLEAN },
    { "bool", TYPE_BOOLEAN },
    { "smallint", TYPE_SMALLINT },
    { "int2", TYPE_SMALLINT },
    { "integer", TYPE_INTEGER },
    { "int", TYPE_INTEGER },
    { "int4", TYPE_INTEGER },
    { "bigint", TYPE_BIGINT },
    { "int8", TYPE_BIGINT },
    { "numeric", TYPE_NUMERIC },
    { "decimal", TYPE_NUMERIC },
    { "real", TYPE_REAL },
    { "float4", TYPE_REAL },
    { "double", TYPE_DOUBLE },
    { "float8", TYPE_DOUBLE },
    { "text", TYPE_TEXT },
    { "varchar", TYPE_TEXT },
    { "bpchar", TYPE_TEXT },
    { "json", TYPE_TEXT },
    { "jsonb", TYPE_TEXT },
    { "bytea", TYPE_BYTEA },
    { "date", TYPE_DATE },
    { "time", TYPE_TIME },
    { "timestamp", TYPE_TIMESTAMP },
    { "timestamptz", TYPE_TIMESTAMPTZ },
    { "interval", TYPE_INTERVAL },
};

const char *bind_builtin_name(struct binder *b, PgQuery__Node *const *parts, size_t count,
                              int location)
{
    if (count > 2 || (count == 2 && strcmp(parts[0]->string->sval, "pg_catalog") != 0)) {
        refuse_feature(b, location, "a schema name");
        return NULL;
    }
    char *name = arena_strdup(b->arena, parts[count - 1]->string->sval);
    if (!name)
        return bind_no_memory(b);
    for (char *c = name; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c += 'a' - 'A';
    return name;
}

struct type type_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(types[i].name, name) == 0)
            return types[i].id == TYPE_NUMERIC
                       ? TYPE_NUMERIC_OF(NUMERIC_MAX_DIGITS, NUMERIC_DEFAULT_SCALE)
                       : TYPE_OF(types[i].id);
    return (struct type){ 0 };
}

bool names_json(const char *name)
{
    return strcasecmp(name, "json") == 0 || strcasecmp(name, "jsonb") == 0;
}

static int refuse_type(struct binder *b, const char *name, int location)
{
    struct suggestion suggestion = { .wanted = name };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        suggestion_offer(&suggestion, types[i].name);

    (void)sql_error(b->err, location, "type \"%s\" is not supported", name);
    int rc = error_classify(b->err, STATE_NOT_SUPPORTED);
    if (suggestion.best)
        error_hint(b->err, "did you mean \"%s\"?", suggestion.best);
    return rc;
}

/* The modifier at `index`, or -1 if it is not a whole number. */
static int modifier(const PgQuery__TypeName *name, size_t index)
{
    const PgQuery__Node *node = name->typmods[index];

    if (node->node_case != NODE_KIND(A_CONST) ||
        node->a_const->val_case != PG_QUERY__A__CONST__VAL_IVAL)
        return -1;
    return node->a_const->ival->ival;
}

static int modify_numeric(struct binder *b, const PgQuery__TypeName *name, struct type *type)
{
    int precision = modifier(name, 0), scale = name->n_typmods > 1 ? modifier(name, 1) : 0;

    if (precision < 1 || precision > NUMERIC_MAX_DIGITS)
        return sql_error(b->err, name->location, "the precision of numeric must be from 1 to %d",
                         NUMERIC_MAX_DIGITS);
    if (scale < 0 || scale > precision)
        return sql_error(b->err, name->location,
                         "the scale of numeric must be from 0 to its precision");
    *type = TYPE_NUMERIC_OF(precision, scale);
    return 0;
}

static int apply_modifiers(struct binder *b, const PgQuery__TypeName *name, const char *word,
                           struct type *type)
{
    bool has_seconds =
        type->id == TYPE_TIME || type->id == TYPE_TIMESTAMP || type->id == TYPE_TIMESTAMPTZ;
    int first = modifier(name, 0);

    if (type->id == TYPE_NUMERIC && name->n_typmods <= 2)
        return modify_numeric(b, name, type);
    if (type->id == TYPE_INTERVAL)
        return refuse_feature(b, name->location, "an interval type with fields or a precision");
    if (has_seconds && name->n_typmods == 1)
        return first == SECOND_DECIMALS
                   ? 0
                   : refuse_feature(b, name->location, "a precision of seconds other than 6");
    if (type->id != TYPE_TEXT || strcmp(word, "text") == 0 || names_json(word) ||
        name->n_typmods > 1)
        return sql_error(b->err, name->location, "invalid modifier for type \"%s\"", word);
    if (first < 1 || first > VARCHAR_MAX_LENGTH)
        return sql_error(b->err, name->location, "the length of varchar must be from 1 to %d",
                         VARCHAR_MAX_LENGTH);
    type->length = first;
    return 0;
}

int bind_type(struct binder *b, const PgQuery__TypeName *name, struct type *out)
{
    TRY(refuse_other_fields(b, &name->base, "names typmods typemod"));
    const char *word = bind_builtin_name(b, name->names, name->n_names, name->location);
    TRY(bind_status(b, word));

    *out = type_named(word);
    if (!out->id)
        return refuse_type(b, word, name->location);
    return name->n_typmods ? apply_modifiers(b, name, word, out) : 0;
}
