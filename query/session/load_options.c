/* load_options.c: the options of a load, and what a table remembers of them for later appends. */
#include <stdio.h>

#include "query/session/load_state.h"
#include "query/sql/statement.h"

static const char *recall(const struct table *table, const char *key)
{
    for (size_t i = 0; table && i < table->contents.option_count; i++)
        if (strcmp(table->contents.options[i].key, key) == 0)
            return table->contents.options[i].value;
    return NULL;
}

/* Words, and then perhaps numbers in parentheses. */
static bool could_name_type(const char *name)
{
    name += strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ");
    if (*name != '(')
        return !*name;
    return strcmp(name + 1 + strspn(name + 1, "0123456789, "), ")") == 0;
}

static int find_type(struct load *load, const char *name, struct type *out, struct error *err)
{
    struct statement statement;

    if (!could_name_type(name))
        return error_set(err, -EINVAL, "\"%s\" is no type", name);
    const char *sql = arena_printf(&load->option_arena, "select cast(null as %s)", name);
    if (!sql)
        return error_memory(err);
    struct snapshot *snapshot = store_snapshot(load->store);
    struct bind_options options = { .snapshot = snapshot, .isa = load->runtime.isa };
    int rc =
        sql_bind((struct text){ sql, strlen(sql) }, &options, &load->option_arena, &statement, err);
    snapshot_unref(snapshot);
    err->position = 0;
    if (!rc)
        *out = statement.schema.columns[0].type;
    return rc;
}

static int add_type(struct load *load, const char *assignment, struct error *err)
{
    struct read_options *options = &load->options;
    const char *equals = strrchr(assignment, '=');

    if (!equals)
        return error_set(err, -EINVAL, "--type takes COLUMN=TYPE, not \"%s\"", assignment);
    struct column column = { arena_strndup(&load->option_arena, assignment, equals - assignment) };
    int rc = find_type(load, equals + 1, &column.type, err);
    if (rc)
        return error_wrap(err, rc, "--type %s", assignment);
    if (!column.name)
        return error_memory(err);

    const struct schema *old = load->target ? &load->target->contents.schema : NULL;
    int found = old ? schema_find(old, column.name) : NAME_MISSING;
    if (found >= 0 && !type_equal(old->columns[found].type, column.type))
        return error_set(err, -EINVAL, "--type %s: table \"%s\" has that column as %s", assignment,
                         load->name, type_name(old->columns[found].type).text);
    return ARENA_PUSH(&load->option_arena, options->types, options->type_count, column)
               ? 0
               : error_memory(err);
}

static int take_given(struct load *load, const char *option, struct error *err)
{
    const char *equals = strchrnul(option, '='), *value = equals + (*equals != '\0');
    const char *key = arena_strndup(&load->option_arena, option, equals - option);

    if (!key)
        return error_memory(err);
    if (load->kind.format == INPUT_PARQUET)
        return error_set(err, -EINVAL, "--%s is only for text files", key);
    return strcmp(key, "type") == 0
               ? add_type(load, value, err)
               : read_options_set(&load->options, key, value, &load->option_arena, err);
}

/* The separator and the decimal mark are only preferred, so the table's own CSV can be appended. */
static int take_remembered(struct load *load, const struct table_contents *table, struct error *err)
{
    struct read_options *options = &load->options;

    for (size_t i = 0; i < table->option_count; i++)
        if (strcmp(table->options[i].key, LOAD_TYPED_KEY) != 0)
            TRY(read_options_set(options, table->options[i].key, table->options[i].value,
                                 &load->option_arena, err));
    options->usual_separator = options->separator;
    options->usual_decimal = options->decimal;
    options->separator = '\0';
    options->decimal = DECIMAL_GUESS;
    if (load->kind.format != INPUT_CSV && load->kind.format != INPUT_TSV)
        options->encoding = NULL;
    return 0;
}

int load_read_options(struct load *load, struct error *err)
{
    arena_reset(&load->option_arena);
    load->options = (struct read_options){ 0 };
    if (load_appends(load))
        TRY(take_remembered(load, &load->target->contents, err));
    for (size_t i = 0; i < load->given_count; i++)
        TRY(take_given(load, load->given[i], err));
    return 0;
}

bool load_column_is_fixed(const struct load *load, const struct column *column)
{
    const char *ids = recall(load->target, LOAD_TYPED_KEY);
    char id[16];

    return load->target->contents.declared ||
           (ids && snprintf(id, sizeof id, " %u ", column->id) && strstr(ids, id));
}

int load_column_is_open(const struct load *load, size_t column, bool *out, struct error *err)
{
    const struct row_group *groups;
    size_t count;

    *out = type_equal(load->target->contents.schema.columns[column].type, TYPE_OF(TYPE_TEXT));
    if (!*out)
        return 0;
    TRY(table_row_groups(load->target, &groups, &count, err));
    for (size_t i = 0; i < count && *out; i++)
        *out = groups[i].chunks[column].null_count == groups[i].row_count;
    return 0;
}

struct memory {
    struct arena *arena;
    size_t count;
    struct table_option *options;
    bool failed;
};

static void keep(struct memory *memory, const char *key, const char *value, size_t size)
{
    struct table_option option = { key, arena_strndup(memory->arena, value, size) };

    memory->failed |=
        !option.value || !ARENA_PUSH(memory->arena, memory->options, memory->count, option);
}

static void keep_choice(struct memory *memory, const char *key, const char *const *names,
                        unsigned choice)
{
    if (choice)
        keep(memory, key, names[choice], strlen(names[choice]));
}

static void keep_lists(struct memory *memory, const struct read_options *options,
                       const struct schema *schema)
{
    struct buffer list;

    buffer_init(&list, memory->arena->budget);
    for (size_t i = 0; i < options->null_count; i++)
        buffer_printf(&list, "%.*s\n", (int)options->nulls[i].size, options->nulls[i].data);
    if (list.size)
        keep(memory, "null", list.data, list.size - 1);
    list.size = 0;
    for (size_t i = 0; i < options->type_count; i++)
        buffer_printf(&list, " %u ",
                      schema->columns[schema_find(schema, options->types[i].name)].id);
    if (list.size)
        keep(memory, LOAD_TYPED_KEY, list.data, list.size);
    memory->failed |= list.failed;
    buffer_fini(&list);
}

int load_remember(const struct load *load, const struct read_options *found, struct arena *arena,
                  struct table_contents *out, struct error *err)
{
    struct memory memory = { arena };

    for (size_t i = 0; i < found->type_count; i++)
        if (schema_find(&out->schema, found->types[i].name) < 0)
            return error_set(err, -EINVAL, "--type names no column of the file: \"%s\"",
                             found->types[i].name);
    if (!load_appends(load) || !recall(load->target, "date-order"))
        keep_choice(&memory, "date-order", date_order_names, found->date_order);
    if (!load_appends(load)) {
        if (found->separator)
            keep(&memory, "delimiter", &found->separator, 1);
        if (found->encoding)
            keep(&memory, "encoding", found->encoding, strlen(found->encoding));
        keep_choice(&memory, "decimal", decimal_names, found->decimal);
        keep_choice(&memory, "quotes", read_choice_names, found->quotes);
        keep_choice(&memory, "escapes", read_choice_names, found->escapes);
        keep_lists(&memory, found, &out->schema);
    }
    out->option_count = memory.count;
    out->options = memory.options;
    return memory.failed ? error_memory(err) : 0;
}
