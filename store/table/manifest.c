#include "store/table/manifest.h"

#include <stdlib.h>

#include "store/table/segment_state.h"
#include "store/table/table_state.h"

#define MANIFEST_MAGIC "colfsMAN"

/* These numbers are stored on disk. */
enum record { RECORD_COUNTERS = 1, RECORD_FILE, RECORD_TABLE, RECORD_STAGE };

struct parser {
    struct cursor in;
    struct file_set *set;
    struct state *state;
    struct arena arena;
    struct file_list list; /* holds a reference to each file */
};

static int compare_number(const void *number, const void *file)
{
    uint64_t a = *(const uint64_t *)number, b = (*(struct segment_file *const *)file)->number;
    return (a > b) - (a < b);
}

static int compare_files(const void *a, const void *b)
{
    return compare_number(&(*(struct segment_file *const *)a)->number, b);
}

static int list_table_files(const struct table *table, struct arena *arena, struct file_list *list,
                            struct error *err)
{
    for (size_t i = 0; i < table->contents.segment_count; i++)
        if (!ARENA_PUSH(arena, list->files, list->count, table->contents.segments[i]->file))
            return error_memory(err);
    return 0;
}

int manifest_list_files(const struct state *state, struct arena *arena, struct file_list *out,
                        struct error *err)
{
    struct file_list all = { 0 };
    for (size_t i = 0; i < state->snapshot.table_count; i++)
        TRY(list_table_files(state->tables[i], arena, &all, err));
    for (size_t i = 0; i < state->stage_count; i++)
        TRY(list_table_files(state->stages[i].table, arena, &all, err));
    if (all.count)
        qsort(all.files, all.count, sizeof *all.files, compare_files);

    *out = (struct file_list){ .files = all.files };
    for (size_t i = 0; i < all.count; i++)
        if (i == 0 || all.files[i] != out->files[out->count - 1])
            out->files[out->count++] = all.files[i];
    return 0;
}

struct segment_file *manifest_find_file(const struct file_list *list, uint64_t number)
{
    if (list->count == 0)
        return NULL;
    struct segment_file **found =
        bsearch(&number, list->files, list->count, sizeof *list->files, compare_number);
    return found ? *found : NULL;
}

static int malformed(struct error *err)
{
    return wire_damaged(err, MANIFEST_NAME, "a record is malformed");
}

static void put_segment(struct buffer *out, const struct segment *segment)
{
    wire_put(out, segment->file->number);
    wire_put_extent(out, &segment->footer_extent);
    wire_put(out, segment->totals.row_count);
    wire_put(out, segment->totals.block_count);
    wire_put(out, segment->totals.csv_bytes);
}

static int get_segment(struct parser *parser, struct segment **out, struct error *err)
{
    struct cursor *in = &parser->in;
    struct segment_file *file = manifest_find_file(&parser->list, wire_get(in));
    struct extent footer_extent = wire_get_extent(in);
    struct row_totals totals;
    totals.row_count = wire_get(in);
    totals.block_count = wire_get_up_to(in, totals.row_count);
    totals.csv_bytes = wire_get(in);
    if (!file || in->failed)
        return malformed(err);
    *out = segment_create(file, &footer_extent, &totals);
    return *out ? 0 : error_memory(err);
}

static void put_schema(struct buffer *out, const struct schema *schema)
{
    wire_put(out, schema->column_count);
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        wire_put(out, column->id);
        wire_put_string(out, column->name);
        wire_put_type(out, column->type);
        wire_put(out, column->not_null);
    }
}

static int get_schema(struct parser *parser, struct schema *out, struct error *err)
{
    struct cursor *in = &parser->in;
    size_t count = wire_get_count(in);
    struct column *columns = ARENA_NEW(&parser->arena, struct column, count);
    if (!columns)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        columns[i].id = wire_get_up_to(in, UINT32_MAX);
        columns[i].name = wire_get_string(in);
        columns[i].type = wire_get_type(in);
        columns[i].not_null = wire_get_up_to(in, 1);
    }
    *out = (struct schema){ count, columns };
    return 0;
}

static void put_contents(struct buffer *out, const struct table_contents *contents)
{
    wire_put_string(out, contents->name);
    wire_put(out, contents->declared);
    put_schema(out, &contents->schema);
    wire_put(out, contents->note_count);
    for (size_t i = 0; i < contents->note_count; i++)
        wire_put_string(out, contents->notes[i]);
    wire_put(out, contents->option_count);
    for (size_t i = 0; i < contents->option_count; i++) {
        wire_put_string(out, contents->options[i].key);
        wire_put_string(out, contents->options[i].value);
    }
    wire_put(out, contents->segment_count);
    for (size_t i = 0; i < contents->segment_count; i++)
        put_segment(out, contents->segments[i]);
}

/* The caller releases the segments in `out`, even after a failure. */
static int get_contents(struct parser *parser, struct table_contents *out, struct error *err)
{
    struct cursor *in = &parser->in;
    out->name = wire_get_string(in);
    out->declared = wire_get_up_to(in, 1);
    TRY(get_schema(parser, &out->schema, err));

    out->note_count = wire_get_count(in);
    const char **notes = ARENA_NEW(&parser->arena, const char *, out->note_count);
    if (!(out->notes = notes))
        return error_memory(err);
    for (size_t i = 0; i < out->note_count; i++)
        notes[i] = wire_get_string(in);

    out->option_count = wire_get_count(in);
    struct table_option *options =
        ARENA_NEW(&parser->arena, struct table_option, out->option_count);
    if (!(out->options = options))
        return error_memory(err);
    for (size_t i = 0; i < out->option_count; i++) {
        options[i].key = wire_get_string(in);
        options[i].value = wire_get_string(in);
    }

    size_t count = wire_get_count(in);
    struct segment **segments = ARENA_NEW(&parser->arena, struct segment *, count);
    if (!(out->segments = segments))
        return error_memory(err);
    for (; out->segment_count < count; out->segment_count++)
        TRY(get_segment(parser, &segments[out->segment_count], err));
    return in->failed ? malformed(err) : 0;
}

static int get_as_table(struct parser *parser, struct table **out, struct error *err)
{
    struct table_contents contents = { 0 };
    int rc = get_contents(parser, &contents, err);
    if (!rc)
        rc = table_create(parser->set->budget, &contents, out, err);
    for (size_t i = 0; i < contents.segment_count; i++)
        segment_unref(contents.segments[i]);
    return rc;
}

static void put_table(struct buffer *out, const struct table *table)
{
    wire_put(out, RECORD_TABLE);
    put_contents(out, &table->contents);
    wire_put(out, table->id);
    wire_put(out, table->version);
    wire_put_signed(out, table->modified.tv_sec);
    wire_put(out, table->modified.tv_nsec);
}

static int get_table(struct parser *parser, struct error *err)
{
    struct table *table;
    TRY(get_as_table(parser, &table, err));
    table->id = wire_get_up_to(&parser->in, parser->state->last_table_id);
    table->version = wire_get_up_to(&parser->in, parser->state->snapshot.version);
    table->modified.tv_sec = wire_get_signed(&parser->in);
    table->modified.tv_nsec = (long)wire_get_up_to(&parser->in, 999999999);
    return state_add_table(parser->state, table, err);
}

static void put_stage(struct buffer *out, const struct stage *stage)
{
    wire_put(out, RECORD_STAGE);
    put_contents(out, &stage->table->contents);
}

static int get_stage(struct parser *parser, struct error *err)
{
    struct table *table;
    TRY(get_as_table(parser, &table, err));
    return state_add_stage(parser->state, parser->state->stage_count + 1, table, err);
}

static int put_files(struct buffer *out, const struct state *state, struct error *err)
{
    struct arena arena;
    struct file_list list;
    arena_init(&arena, out->budget);
    int rc = manifest_list_files(state, &arena, &list, err);
    for (size_t i = 0; !rc && i < list.count; i++) {
        wire_put(out, RECORD_FILE);
        wire_put(out, list.files[i]->number);
    }
    arena_fini(&arena);
    return rc;
}

static int get_file(struct parser *parser, struct error *err)
{
    struct file_list *list = &parser->list;
    uint64_t number = wire_get(&parser->in);
    uint64_t previous = list->count ? list->files[list->count - 1]->number : 0;
    if (number <= previous || number >= parser->set->next_number)
        return malformed(err);

    struct segment_file *file = segment_file_attach(parser->set, number);
    if (file && ARENA_PUSH(&parser->arena, list->files, list->count, file))
        return 0;
    segment_file_unref(file);
    return error_memory(err);
}

static void put_counters(struct buffer *out, const struct file_set *set, const struct state *state)
{
    wire_put(out, RECORD_COUNTERS);
    wire_put(out, state->snapshot.version);
    wire_put(out, state->last_table_id);
    wire_put(out, set->next_number);
}

static void get_counters(struct parser *parser)
{
    wire_expect(&parser->in, wire_get(&parser->in) == RECORD_COUNTERS);
    parser->state->snapshot.version = wire_get(&parser->in);
    parser->state->last_table_id = wire_get(&parser->in);
    parser->set->next_number = wire_get(&parser->in);
}

static int put_manifest(struct buffer *out, const struct file_set *set, const struct state *state,
                        struct error *err)
{
    struct file_header header = wire_header(MANIFEST_MAGIC);
    buffer_append(out, &header, sizeof header);
    put_counters(out, set, state);
    TRY(put_files(out, state, err));
    for (size_t i = 0; i < state->snapshot.table_count; i++)
        put_table(out, state->tables[i]);
    for (size_t i = 0; i < state->stage_count; i++)
        put_stage(out, &state->stages[i]);
    wire_put_fixed(out, wire_checksum(out->data, out->size));
    return buffer_check(out, err);
}

static int get_record(struct parser *parser, struct error *err)
{
    switch (wire_get(&parser->in)) {
    case RECORD_FILE:
        return get_file(parser, err);
    case RECORD_TABLE:
        return get_table(parser, err);
    case RECORD_STAGE:
        return get_stage(parser, err);
    default:
        return malformed(err);
    }
}

static int get_manifest(struct parser *parser, const char *data, size_t size, struct error *err)
{
    struct file_header header;
    uint64_t checksum;
    if (size < sizeof header)
        return wire_damaged(err, MANIFEST_NAME, "it is too short");
    memcpy(&header, data, sizeof header);
    TRY(wire_check_header(&header, MANIFEST_MAGIC, MANIFEST_NAME, err));

    size -= sizeof checksum;
    memcpy(&checksum, data + size, sizeof checksum);
    if (size < sizeof header || checksum != wire_checksum(data, size))
        return wire_damaged(err, MANIFEST_NAME, "its checksum does not match");

    parser->in = (struct cursor){ data + sizeof header, data + size };
    get_counters(parser);
    while (wire_has_more(&parser->in))
        TRY(get_record(parser, err));
    return parser->in.failed ? malformed(err) : 0;
}

static int read_file(struct parser *parser, struct vfs_file *file, struct error *err)
{
    struct vfs *vfs = parser->set->vfs;
    struct stat st;
    TRY(vfs->ops->stat(vfs, file, &st, err));
    char *data = arena_bytes(&parser->arena, st.st_size);
    if (!data)
        return error_memory(err);
    TRY(vfs->ops->read(vfs, file, data, st.st_size, 0, err));
    TRY(state_create(parser->set->budget, &parser->state, err));
    return get_manifest(parser, data, st.st_size, err);
}

int manifest_read(struct file_set *set, struct state **out, struct error *err)
{
    struct vfs_file *file;
    TRY(set->vfs->ops->open(set->vfs, MANIFEST_NAME, VFS_READ, &file, err));

    struct parser parser = { .set = set };
    arena_init(&parser.arena, set->budget);
    int rc = read_file(&parser, file, err);
    set->vfs->ops->close(set->vfs, file);
    for (size_t i = 0; i < parser.list.count; i++)
        segment_file_unref(parser.list.files[i]);
    arena_fini(&parser.arena);

    if (rc)
        state_unref(parser.state);
    else
        *out = parser.state;
    return rc;
}

static int write_draft(struct vfs *vfs, const struct buffer *bytes, struct error *err)
{
    struct vfs_file *file;
    TRY(vfs->ops->open(vfs, MANIFEST_DRAFT_NAME, VFS_CREATE, &file, err));
    int rc = vfs->ops->write(vfs, file, bytes->data, bytes->size, 0, err);
    if (!rc)
        rc = vfs->ops->sync(vfs, file, err);
    vfs->ops->close(vfs, file);
    return rc;
}

int manifest_write(struct file_set *set, const struct state *state, bool *in_doubt,
                   struct error *err)
{
    struct vfs *vfs = set->vfs;
    struct buffer bytes;
    buffer_init(&bytes, set->budget);
    int rc = put_manifest(&bytes, set, state, err);
    if (!rc)
        rc = write_draft(vfs, &bytes, err);
    buffer_fini(&bytes);

    /* Even a rename that reports a failure may have happened. */
    *in_doubt = !rc;
    if (!rc)
        rc = vfs->ops->rename(vfs, MANIFEST_DRAFT_NAME, MANIFEST_NAME, err);
    return rc ? rc : vfs->ops->sync_directory(vfs, err);
}
