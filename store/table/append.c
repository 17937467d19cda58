#include "store/table/append.h"

#include "store/index/index_build.h"
#include "store/table/compaction.h"
#include "store/table/constraints.h"
#include "store/table/rewrite.h"
#include "store/table/segment_builder.h"
#include "store/table/store_state.h"
#include "store/table/table_state.h"

struct appender {
    struct store *store;
    const struct table_contents *old;
    const struct append *append;
    const struct runtime *runtime;
    struct job *job;
    struct arena arena;

    struct segment_list incoming; /* in the append's columns */
    struct table_contents contents;
    struct column *columns;         /* of `contents` */
    int *old_sources, *new_sources; /* of each of them, in the table and in the append, or -1 */
    bool changes_text;              /* of the header or the old rows */
    struct segment_list list;
};

static int seal_batches(struct store *store, const struct append *append,
                        const struct runtime *runtime, struct segment_list *out, struct error *err)
{
    TRY(segment_list_share(out, append->segments, append->segment_count, err));
    uint64_t row_count = 0;
    for (size_t i = 0; i < append->batch_count; i++)
        row_count += append->batches[i].row_count;

    struct segment_builder builder;
    struct segment *segment;
    segment_builder_init(&builder, store, &append->schema, row_count, runtime);
    int rc = 0;
    for (size_t i = 0; !rc && i < append->batch_count; i++)
        rc = segment_builder_add(&builder, &append->batches[i], err);
    if (!rc)
        rc = segment_builder_finish(&builder, &segment, err);
    segment_builder_fini(&builder);
    return rc ? rc : segment_list_add(out, segment, err);
}

static int is_all_null(struct segment *const *segments, size_t count, uint32_t id, bool *out,
                       struct error *err)
{
    *out = true;
    for (size_t i = 0; *out && i < count; i++) {
        const struct footer *footer;
        TRY(segment_footer(segments[i], &footer, err));
        int at = schema_find_id(&footer->schema, id, 0);
        for (size_t g = 0; at >= 0 && g < footer->group_count; g++)
            *out &= footer->groups[g].chunks[at].null_count == footer->groups[g].row_count;
    }
    return 0;
}

static int altered(const struct appender *appender, struct error *err)
{
    return error_set(err, -EAGAIN, "table \"%s\" was dropped or altered during the append",
                     appender->append->table->contents.name);
}

/* `then` is the column as the rows were read for it, or NULL. */
static int settle_type(struct appender *appender, struct column *column, const struct column *new,
                       const struct column *then, struct error *err)
{
    const struct table_contents *old = appender->old;
    struct type both;
    bool no_new_values, no_old_values = false;

    if (type_equal(column->type, new->type))
        return 0;
    TRY(is_all_null(appender->incoming.segments, appender->incoming.count, new->id, &no_new_values,
                    err));
    bool widens = type_widen(column->type, new->type, &both);
    if (no_new_values || (widens && type_equal(both, column->type)))
        return 0;
    if (!old->declared)
        TRY(is_all_null(old->segments, old->segment_count, column->id, &no_old_values, err));
    if (!old->declared && (widens || no_old_values)) {
        both = no_old_values ? new->type : both;
        appender->changes_text |= !no_old_values && !type_is_stored_alike(column->type, both);
        column->type = both;
        return 0;
    }
    if (old->declared && then && !type_equal(then->type, column->type))
        return altered(appender, err);
    return error_set(err, -EINVAL, "column \"%s\" of table \"%s\" is %s, and cannot take %s values",
                     column->name, old->name, type_name(column->type).text,
                     type_name(new->type).text);
}

static int add_column(struct appender *appender, const struct column *new, struct error *err)
{
    struct table_contents *contents = &appender->contents;
    if (contents->declared)
        return error_set(err, -EINVAL, "table \"%s\" has no column \"%s\"", contents->name,
                         new->name);
    if (contents->schema.column_count == SCHEMA_MAX_COLUMNS)
        return error_set(err, -EINVAL, "a table has at most %d columns", SCHEMA_MAX_COLUMNS);

    contents->last_column_id = MAX(contents->last_column_id + 1, new->id);
    appender->columns[contents->schema.column_count++] =
        (struct column){ new->name, new->type, .id = contents->last_column_id };
    appender->changes_text = true;
    return 0;
}

static size_t find_name(const struct schema *schema, const char *name, size_t guess)
{
    for (size_t i = 0; i < schema->column_count; i++)
        if (strcmp(schema->columns[(guess + i) % schema->column_count].name, name) == 0)
            return (guess + i) % schema->column_count;
    return schema->column_count;
}

/* Goes by names, since another append may have added a column under another id. */
static int match_columns(struct appender *appender, struct error *err)
{
    const struct schema *old = &appender->old->schema, *new = &appender->append->schema;
    const struct schema *then = &appender->append->table->contents.schema;
    size_t most = old->column_count + new->column_count;
    appender->columns = ARENA_NEW(&appender->arena, struct column, most);
    appender->old_sources = ARENA_NEW(&appender->arena, int, most);
    appender->new_sources = ARENA_NEW(&appender->arena, int, most);
    if (!appender->columns || !appender->old_sources || !appender->new_sources)
        return error_memory(err);

    appender->contents.schema.columns =
        memcpy(appender->columns, old->columns, old->column_count * sizeof *old->columns);
    for (size_t i = 0; i < most; i++) {
        appender->old_sources[i] = i < old->column_count ? (int)i : -1;
        appender->new_sources[i] = -1;
    }
    for (size_t i = 0; i < new->column_count; i++) {
        int known = schema_find_id(then, new->columns[i].id, i);
        const struct column *was = known < 0 ? NULL : &then->columns[known];
        size_t at = find_name(&appender->contents.schema, (was ? was : &new->columns[i])->name, i);
        if (at < appender->contents.schema.column_count)
            TRY(settle_type(appender, &appender->columns[at], &new->columns[i], was, err));
        else
            TRY(was ? altered(appender, err) : add_column(appender, &new->columns[i], err));
        appender->new_sources[at] = (int)i;
    }
    return 0;
}

/* Whether the segment can be read in the new columns as it is stored. */
static int can_keep(const struct appender *appender, struct segment *segment,
                    const struct schema *from, const int *sources, bool *out, struct error *err)
{
    const struct schema *to = &appender->contents.schema;
    *out = true;
    for (size_t i = 0; *out && i < to->column_count; i++) {
        const struct column *source = sources[i] < 0 ? NULL : &from->columns[sources[i]];
        if (source && source->id != to->columns[i].id)
            *out = false;
        else if (!source || !type_is_stored_alike(source->type, to->columns[i].type))
            TRY(is_all_null(&segment, 1, to->columns[i].id, out, err));
    }
    return 0;
}

static int add_segments(struct appender *appender, const struct table_contents *from,
                        const int *sources, struct error *err)
{
    const struct schema *to = &appender->contents.schema;
    bool is_alike = schema_is_laid_out_alike(&from->schema, to);
    for (size_t i = 0; is_alike && i < to->column_count; i++)
        is_alike = sources[i] == (int)i;
    if (is_alike)
        return segment_list_share(&appender->list, from->segments, from->segment_count, err);

    for (size_t i = 0; i < from->segment_count; i++) {
        struct rewrite rewrite = { contents_with(from, &from->segments[i], 1), to, sources };
        struct segment *segment = from->segments[i];
        bool keeps;
        TRY(can_keep(appender, segment, &from->schema, sources, &keeps, err));
        TRY(keeps ? segment_refit(segment, to, appender->runtime, &segment, err)
                  : rewrite_segments(appender->store, &rewrite, appender->runtime, appender->job,
                                     &segment, err));
        TRY(segment_list_add(&appender->list, segment, err));
    }
    return 0;
}

static int add_notes_and_options(struct appender *appender, struct error *err)
{
    const struct table_contents *old = appender->old;
    const struct append *append = appender->append;
    struct table_contents *contents = &appender->contents;
    const char **notes =
        ARENA_NEW(&appender->arena, const char *, old->note_count + append->note_count);
    struct table_option *options =
        ARENA_NEW(&appender->arena, struct table_option, old->option_count + append->option_count);
    if (!notes || !options)
        return error_memory(err);

    contents->notes = memcpy(notes, old->notes, old->note_count * sizeof *notes);
    for (size_t i = 0; i < append->note_count && contents->note_count < APPEND_MAX_NOTES; i++) {
        size_t at = 0;
        while (at < contents->note_count && strcmp(notes[at], append->notes[i]) != 0)
            at++;
        notes[at] = append->notes[i];
        contents->note_count += at == contents->note_count;
    }
    contents->options = memcpy(options, old->options, old->option_count * sizeof *options);
    for (size_t i = 0; i < append->option_count; i++) {
        size_t at = 0;
        while (at < contents->option_count && strcmp(options[at].key, append->options[i].key) != 0)
            at++;
        options[at] = append->options[i];
        contents->option_count += at == contents->option_count;
    }
    return 0;
}

/* Merges the inline segments at the end, so that a commit's cost does not depend on how far the
 * thread that compacts has got. Says whether it did. */
static int fold(struct appender *appender, bool *folded, struct error *err)
{
    struct segment_list *list = &appender->list;
    size_t first = list->count;
    while (first > 0 && segment_is_inline(list->segments[first - 1]))
        first--;
    struct run run = { 0 };
    if (first < list->count)
        run = compaction_pick(list->segments + first, list->count - first, EFFORT_BUSY);
    first += run.first;
    if (!(*folded = run.count > 1 && first + run.count == list->count))
        return 0;

    struct rewrite rewrite = { contents_with(&appender->contents, list->segments + first,
                                             run.count),
                               &appender->contents.schema };
    struct segment *segment;
    TRY(rewrite_segments(appender->store, &rewrite, appender->runtime, appender->job, &segment,
                         err));
    segment_list_cut(list, first);
    return segment_list_add(list, segment, err);
}

static int derive(const struct appender *appender, const struct table *table, struct table **out,
                  struct error *err)
{
    struct table_contents contents =
        contents_with(&appender->contents, appender->list.segments, appender->list.count);
    TRY(table_derive(table, &contents, out, err));
    if (appender->changes_text)
        (*out)->origin = 0;
    return 0;
}

static int extend(struct appender *appender, struct table *table, struct table **out,
                  struct error *err)
{
    TRY(seal_batches(appender->store, appender->append, appender->runtime, &appender->incoming,
                     err));
    struct table_contents incoming = { table->contents.name, appender->append->schema };
    incoming = contents_with(&incoming, appender->incoming.segments, appender->incoming.count);

    TRY(match_columns(appender, err));
    TRY(add_notes_and_options(appender, err));
    TRY(add_segments(appender, appender->old, appender->old_sources, err));
    size_t first_new = appender->list.count;
    TRY(add_segments(appender, &incoming, appender->new_sources, err));

    bool folded = false;
    TRY(derive(appender, table, out, err));
    int rc = constraints_check(*out, first_new, NULL, appender->runtime, appender->job, err);
    if (!rc)
        rc = fold(appender, &folded, err);
    if (!rc && !folded)
        return 0;
    table_unref(*out);
    return rc ? rc : derive(appender, table, out, err);
}

int table_append(struct store *store, struct table *table, const struct append *append,
                 const struct runtime *runtime, struct job *job, struct table **out,
                 struct error *err)
{
    struct appender appender = { store, .append = append, .runtime = runtime, .job = job };
    if (!table || table->id != append->table->id)
        return altered(&appender, err);

    appender.old = &table->contents;
    appender.contents = table->contents;
    appender.incoming.arena = appender.list.arena = &appender.arena;
    arena_init(&appender.arena, runtime->budget);
    int rc = extend(&appender, table, out, err);
    segment_list_cut(&appender.incoming, 0);
    segment_list_cut(&appender.list, 0);
    arena_fini(&appender.arena);
    TRY(rc);
    return table_reindex(out, &(struct indexing){ store, runtime, job, INDEX_MIN_APPENDED_ROWS },
                         err);
}

int transaction_append(struct transaction *transaction, const struct append *append,
                       const struct runtime *runtime, struct job *job, struct error *err)
{
    struct table *old = transaction_table(transaction, append->table->contents.name), *table;
    TRY(table_append(transaction->store, old, append, runtime, job, &table, err));
    return transaction_install(transaction, table, table->origin == old->origin, err);
}

static int commit_append(struct store *store, const struct append *append,
                         const struct runtime *runtime, struct job *job, struct table **out,
                         struct error *err)
{
    const char *name = append->table->contents.name;
    struct transaction *transaction;

    TRY(transaction_begin_with(store, &name, 1, job, &transaction, err));
    int rc = transaction_append(transaction, append, runtime, job, err);
    struct table *table = rc || !out ? NULL : table_ref(transaction_table(transaction, name));
    if ((rc = transaction_end(transaction, rc, err)))
        table_unref(table);
    else if (out)
        *out = table;
    return rc;
}

/* Encodes before it claims the table, so that appenders do that side by side. */
int store_append(struct store *store, const struct append *append, const struct runtime *runtime,
                 struct job *job, struct table **out, struct error *err)
{
    struct arena arena;
    struct segment_list list = { &arena };

    TRY(job_check(job, err));
    arena_init(&arena, runtime->budget);
    int rc = seal_batches(store, append, runtime, &list, err);
    struct append sealed = *append;
    sealed.segments = list.segments;
    sealed.segment_count = list.count;
    sealed.batch_count = 0;
    if (!rc)
        rc = commit_append(store, &sealed, runtime, job, out, err);
    segment_list_cut(&list, 0);
    arena_fini(&arena);
    return rc;
}
