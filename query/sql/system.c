#include "query/sql/system.h"

#include <stdlib.h>

#include "config.h"
#include "query/func/typing.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"

#define DATABASE_NAME "colfs"
#define SCHEMA_NAME "public"

const struct expr *bind_parameter(struct binder *b, const PgQuery__ParamRef *node)
{
    /* The parser wraps a number that is too large, so it is read from the text again. */
    unsigned long number = strtoul(b->source.parser_input + node->location + 1, NULL, 10);

    if (!number || number > b->parameter_count || b->view_depth) {
        (void)sql_error(b->err, node->location, "there is no parameter $%lu", number);
        error_classify(b->err, STATE_UNDEFINED_PARAMETER);
        return NULL;
    }
    struct parameter *parameter = &b->parameters[number - 1];
    if (!parameter->type && !parameter->text)
        return expr_placeholder(&b->exprs, &parameter->type);
    const struct expr *literal = expr_untyped(&b->exprs, parameter->text);
    return parameter->type ? expr_coerce(&b->exprs, literal, parameter->type) : literal;
}

const char *system_value(struct text name)
{
    if (word_is_among(name, "version"))
        return "PostgreSQL 15.0 (" PACKAGE_STRING ")";
    if (word_is_among(name, "current_database current_catalog current_user session_user"))
        return DATABASE_NAME;
    return word_is_among(name, "current_schema") ? SCHEMA_NAME : NULL;
}

const struct expr *bind_text_constant(struct binder *b, const char *text)
{
    return expr_coerce(&b->exprs, expr_untyped(&b->exprs, text), TYPE_TEXT);
}

/* The rows of a VALUES. A failure is remembered, and later cells are not added. */
struct cells {
    struct binder *binder;
    const struct expr **exprs;
    size_t count;
    bool failed;
};

static void add_cell(struct cells *cells, const struct expr *expr)
{
    if (expr && !ARENA_PUSH(cells->binder->arena, cells->exprs, cells->count, expr))
        expr = bind_no_memory(cells->binder);
    cells->failed |= !expr;
}

static void add_text(struct cells *cells, const char *text)
{
    add_cell(cells, bind_text_constant(cells->binder, text));
}

/* NULL if it is negative. */
static void add_number(struct cells *cells, int64_t number)
{
    add_cell(cells, expr_constant(&cells->binder->exprs, TYPE_OF(TYPE_INTEGER),
                                  (struct value){ .integer = number, .is_null = number < 0 }));
}

static struct plan *make_rows(struct cells *cells, const char *const *names, size_t width)
{
    struct plan *plan = cells->failed
                            ? NULL
                            : make_values(cells->binder, cells->exprs, cells->count / width, width);

    for (size_t i = 0; plan && i < width; i++)
        plan->columns[i].name = names[i];
    return plan;
}

struct shown {
    struct cells cells;
    const char *key;
};

static void show_setting(void *context, const char *key, const char *value)
{
    struct shown *shown = context;

    if (strcmp(key, shown->key) == 0)
        add_text(&shown->cells, value);
}

struct plan *bind_show(struct binder *b, const PgQuery__VariableShowStmt *show)
{
    struct shown shown = { { b }, arena_strdup(b->arena, show->name) };
    if (!shown.key)
        return bind_no_memory(b);

    if (b->settings)
        settings_each(b->settings, show_setting, &shown);
    if (shown.cells.count || shown.cells.failed)
        return make_rows(&shown.cells, &shown.key, 1);
    (void)sql_error(b->err, source_location(&b->source, 1), "unknown setting \"%s\"", shown.key);
    if (strcmp(shown.key, "tables") == 0)
        error_hint(b->err, "list tables/, or select from information_schema.tables");
    error_classify(b->err, STATE_UNDEFINED_OBJECT);
    return NULL;
}

static void add_table_name(struct cells *cells, const char *name)
{
    add_text(cells, DATABASE_NAME);
    add_text(cells, SCHEMA_NAME);
    add_text(cells, name);
}

static const char *standard_name(struct type type, struct type_name *room)
{
    static const char *const names[TYPE_INTERVAL + 1] = {
        [TYPE_NUMERIC] = "numeric",
        [TYPE_TIME] = "time without time zone",
        [TYPE_TIMESTAMP] = "timestamp without time zone",
        [TYPE_TIMESTAMPTZ] = "timestamp with time zone",
    };

    *room = type_name(type);
    return type.length ? "character varying" : names[type.id] ? names[type.id] : room->text;
}

static void add_column(struct cells *cells, const char *table, const struct column *column,
                       size_t index)
{
    static const int bits[TYPE_INTERVAL + 1] = {
        [TYPE_SMALLINT] = 16, [TYPE_INTEGER] = 32, [TYPE_BIGINT] = 64,
        [TYPE_REAL] = 24,     [TYPE_DOUBLE] = 53,
    };
    struct type type = column->type;
    struct type_name room;

    add_table_name(cells, table);
    add_text(cells, column->name);
    add_number(cells, (int64_t)index + 1);
    add_text(cells, column->not_null ? "NO" : "YES");
    add_text(cells, standard_name(type, &room));
    add_number(cells, type.length ? (int64_t)type.length : -1);
    add_number(cells, type_is_number(type.id) ? bits[type.id] + type.precision : -1);
    add_number(cells, type_is_exact(type.id) ? type.scale : -1);
}

/* These start with a row that gives the types, as VALUES cannot be empty. */
static struct plan *list_tables(struct cells *cells)
{
    static const char *const names[] = { "table_catalog", "table_schema", "table_name",
                                         "table_type" };
    const struct snapshot *snapshot = cells->binder->snapshot;

    for (size_t t = 0; t <= snapshot->table_count; t++) {
        add_table_name(cells, t ? snapshot->tables[t - 1]->contents.name : "");
        add_text(cells, "BASE TABLE");
    }
    return make_rows(cells, names, COUNT_OF(names));
}

static struct plan *list_columns(struct cells *cells)
{
    static const char *const names[] = {
        "table_catalog",     "table_schema",  "table_name", "column_name",
        "ordinal_position",  "is_nullable",   "data_type",  "character_maximum_length",
        "numeric_precision", "numeric_scale",
    };
    const struct snapshot *snapshot = cells->binder->snapshot;

    add_column(cells, "", &(struct column){ "", TYPE_OF(TYPE_TEXT) }, 0);
    for (size_t t = 0; t < snapshot->table_count; t++) {
        const struct table_contents *table = &snapshot->tables[t]->contents;
        for (size_t c = 0; c < table->schema.column_count; c++)
            add_column(cells, table->name, &table->schema.columns[c], c);
    }
    return make_rows(cells, names, COUNT_OF(names));
}

struct plan *bind_information_schema(struct binder *b, const PgQuery__RangeVar *node,
                                     struct name *name)
{
    enum { TABLE_NAME_COLUMN = 2 };
    bool is_tables = strcmp(node->relname, "tables") == 0;
    struct cells cells = { b };

    if (refuse_other_fields(b, &node->base, "schemaname relname inh relpersistence alias"))
        return NULL;
    if (!is_tables && strcmp(node->relname, "columns") != 0) {
        refuse_feature(b, node->location, "information_schema, but for tables and columns,");
        return NULL;
    }
    *name = (struct name){ is_tables ? "tables" : "columns", node->location };
    b->statement->reads_catalogue = true;

    struct plan *rows = is_tables ? list_tables(&cells) : list_columns(&cells);
    if (!rows)
        return NULL;
    return make_filter(b, rows,
                       expr_compare(&b->exprs, COMPARE_NOT_EQUAL,
                                    read_column(b, &rows->columns[TABLE_NAME_COLUMN]),
                                    bind_text_constant(b, "")));
}
