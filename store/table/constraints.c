#include "store/table/constraints.h"

#include "store/base/sqlstate.h"
#include "store/table/column_reader.h"
#include "store/table/duplicates.h"
#include "store/table/table_state.h"
#include "store/vector/value_text.h"

enum { SHOWN_VALUE_BYTES = 80 };

struct check {
    struct table *table;
    const struct row_group *groups;
    size_t first_group, group_count;
    const struct table_index *index;
    enum isa isa;
    struct arena arena;
};

static int find_live_null(struct check *check, const struct row_group *group, size_t column,
                          bool *found, struct error *err)
{
    *found = group->chunks[column].null_count > 0;
    if (!*found || !group->deleted)
        return 0;

    struct column_reader reader;
    int rc = 0;
    *found = false;
    column_reader_open(&reader, group, column, check->isa);
    for (size_t block = 0; !rc && !*found && block < row_group_blocks(group); block++) {
        uint64_t live[MASK_WORDS];
        struct vector values;
        arena_reset(&check->arena);
        row_group_live(group, block, live);
        if (!(rc = column_decode(&reader, block, &check->arena, &values, err)) && values.nulls) {
            mask_and(live, values.nulls);
            *found = mask_any(live);
        }
    }
    column_reader_close(&reader);
    return rc;
}

static int check_not_null(struct check *check, size_t column, struct error *err)
{
    const struct table_contents *contents = &check->table->contents;
    for (size_t i = check->first_group; i < check->group_count; i++) {
        bool found;
        TRY(find_live_null(check, &check->groups[i], column, &found, err));
        if (found)
            return error_of_class(err, STATE_NOT_NULL,
                                  "a row has no value for column \"%s\", which is NOT NULL",
                                  contents->schema.columns[column].name);
    }
    return 0;
}

static int describe_value(struct check *check, uint64_t row_id, size_t column, struct buffer *out,
                          struct error *err)
{
    const struct column *about = &check->table->contents.schema.columns[column];
    struct column_reader reader;
    struct value value;
    struct text text;

    int rc =
        row_fetch(&reader, check->groups, row_id, column, check->isa, &check->arena, &value, err);
    if (!rc && !(rc = value_format(about->type, &value, &check->arena, &text, err)))
        buffer_printf(out, "%s%s = %.*s", out->size ? ", " : "", about->name,
                      (int)MIN(text.size, SHOWN_VALUE_BYTES), text.data);
    column_reader_close(&reader);
    return rc;
}

static int refuse_duplicate(void *context, uint64_t row_id, uint64_t earlier_id, struct error *err)
{
    (void)earlier_id;
    struct check *check = context;
    const struct table_contents *contents = &check->table->contents;
    struct buffer key;
    int rc = 0;

    buffer_init(&key, check->arena.budget);
    for (size_t i = 0; !rc && i < check->index->column_count; i++)
        rc = describe_value(check, row_id,
                            schema_find_id(&contents->schema, check->index->column_ids[i], 0), &key,
                            err);
    if (!rc && !(rc = buffer_check(&key, err)))
        rc = error_of_class(err, STATE_UNIQUE,
                            "duplicate key in table \"%s\": two rows have %.*s, against "
                            "%s \"%s\"",
                            contents->name, (int)key.size, key.data,
                            check->index->kind == INDEX_PRIMARY_KEY ? "PRIMARY KEY" : "UNIQUE",
                            check->index->name);
    buffer_fini(&key);
    return rc;
}

static bool has_key(const struct table_contents *contents, const struct table_index *key)
{
    for (size_t i = 0; contents && i < contents->index_count; i++) {
        const struct table_index *index = &contents->indexes[i];
        if (index->kind != INDEX_PLAIN && index->column_count == key->column_count &&
            !memcmp(index->column_ids, key->column_ids, key->column_count * sizeof(uint32_t)))
            return true;
    }
    return false;
}

static bool has_not_null(const struct table_contents *contents, uint32_t id, size_t guess)
{
    int at = contents ? schema_find_id(&contents->schema, id, guess) : NAME_MISSING;
    return at >= 0 && contents->schema.columns[at].not_null;
}

/* Finds the row groups on first use, since most tables have no constraint. */
static int need_groups(struct check *check, size_t first_segment, struct error *err)
{
    if (check->groups)
        return 0;
    TRY(table_row_groups(check->table, &check->groups, &check->group_count, err));
    for (size_t i = 0; i < first_segment; i++)
        check->first_group += check->table->contents.segments[i]->body->footer->group_count;
    return 0;
}

static int check_all(struct check *check, size_t first_segment, const struct table_contents *met,
                     const struct runtime *runtime, struct job *job, struct error *err)
{
    const struct table_contents *contents = &check->table->contents;
    for (size_t i = 0; i < contents->schema.column_count; i++) {
        const struct column *column = &contents->schema.columns[i];
        if (!column->not_null || has_not_null(met, column->id, i))
            continue;
        TRY(need_groups(check, first_segment, err));
        TRY(check_not_null(check, i, err));
    }
    for (size_t i = 0; i < contents->index_count; i++) {
        check->index = &contents->indexes[i];
        if (check->index->kind == INDEX_PLAIN || has_key(met, check->index))
            continue;
        TRY(need_groups(check, first_segment, err));
        TRY(table_find_duplicates(check->table, check->index, check->first_group, runtime, job,
                                  refuse_duplicate, check, err));
    }
    return 0;
}

int constraints_check(struct table *table, size_t first_segment, const struct table_contents *met,
                      const struct runtime *runtime, struct job *job, struct error *err)
{
    struct check check = { .table = table, .isa = runtime->isa };
    if (first_segment == table->contents.segment_count)
        return 0;
    arena_init(&check.arena, runtime->budget);
    int rc = check_all(&check, first_segment, met, runtime, job ? job : &(struct job){ 0 }, err);
    arena_fini(&check.arena);
    return rc;
}

/* Turns the id of a column of `old` into that of its namesake, and says whether there is one. */
static bool translate(const struct schema *old, const struct schema *heir, uint32_t *id)
{
    int at = schema_find(heir, old->columns[schema_find_id(old, *id, 0)].name);
    if (at >= 0)
        *id = heir->columns[at].id;
    return at >= 0;
}

int constraints_inherit(const struct table_contents *old, struct table_contents *heir,
                        struct arena *arena, struct error *err)
{
    struct table_default *defaults = NULL;
    struct table_index *indexes = NULL;
    if (heir->default_count || heir->index_count)
        return 0;

    for (size_t i = 0; i < old->default_count; i++) {
        struct table_default copy = old->defaults[i];
        if (translate(&old->schema, &heir->schema, &copy.column_id) &&
            !ARENA_PUSH(arena, defaults, heir->default_count, copy))
            return error_memory(err);
    }
    for (size_t i = 0; i < old->index_count; i++) {
        struct table_index copy = old->indexes[i];
        uint32_t *ids = arena_copy(arena, copy.column_ids, copy.column_count * sizeof *ids);
        if (!(copy.column_ids = ids))
            return error_memory(err);
        size_t found = 0;
        while (found < copy.column_count && translate(&old->schema, &heir->schema, &ids[found]))
            found++;
        if (found == copy.column_count && !ARENA_PUSH(arena, indexes, heir->index_count, copy))
            return error_memory(err);
    }
    heir->defaults = defaults;
    heir->indexes = indexes;
    return 0;
}
