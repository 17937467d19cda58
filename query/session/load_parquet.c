/* load_parquet.c: loads a Parquet file, which is spooled because its footer comes last.
 *
 * The file's row groups are joined or cut into those of the store. A thread takes one column of a
 * stretch of them and encodes it a chunk at a time, so memory does not grow with a row group.
 */
#include "query/session/load_fit.h"
#include "store/format/parquet/convert.h"
#include "store/format/parquet/read.h"
#include "store/format/text_notes.h"

enum { SEGMENT_MAX_GROUPS = 256 };

struct parquet_load {
    struct load load;
    struct spool spool;
    /* The rest is what the last seal made, of so many bytes. */
    uint64_t sealed_bytes;
    struct arena arena;
    struct table_contents contents;
};

/* Some row groups of the file that make one of the store's, or one that makes several. */
struct stretch {
    size_t first_group, end_group;
    uint64_t first_row, row_count;
    size_t first_chunk, chunk_rows; /* in the store */
};

struct conversion {
    struct parquet_file file;
    struct text_notes notes;
    struct schema schema;
    struct column *columns;      /* of that, if it is a target's */
    const struct field **fields; /* for each column; NULL if the file lacks it */
    size_t stretch_count, chunk_count;
    struct stretch *stretches;
    struct segment_writer **writers;
};

static struct parquet_load *parquet_load_of(struct load *load)
{
    return CONTAINER_OF(load, struct parquet_load, load);
}

static int name_columns(struct conversion *work, struct arena *arena, struct error *err)
{
    const struct field *root = &work->file.root;
    struct column *columns = ARENA_NEW(arena, struct column, root->child_count);

    if (!columns || !(work->fields = ARENA_NEW(arena, const struct field *, root->child_count)))
        return error_memory(err);
    for (size_t i = 0; i < root->child_count; i++) {
        const struct field *field = work->fields[i] = &root->children[i];
        const char *name = *field->name ? field->name : arena_printf(arena, "c%zu", i + 1);
        if (!name)
            return error_memory(err);
        columns[i] = (struct column){ name, parquet_field_type(&work->file, field), .id = i + 1 };
    }
    TRY(schema_with_unique_names(&(struct schema){ root->child_count, columns }, arena,
                                 &work->schema, err));

    for (size_t i = 0; i < root->child_count; i++) {
        const struct field *field = work->fields[i];
        const char *name = work->schema.columns[i].name;
        const char *note = field_is_nested(field)
                               ? "is nested, so it is JSON text"
                               : leaf_note(&work->file.leaves[field->first_leaf]);
        if (strlen(name) > NAME_MAX_BYTES)
            return error_set(err, -EINVAL, "column %zu repeats a name that is too long to number",
                             i + 1);
        if (name != field->name)
            text_note(&work->notes, "named column %zu \"%s\", as its name is empty or repeated",
                      i + 1, name);
        if (note)
            text_note(&work->notes, "column \"%s\" %s", name, note);
    }
    return 0;
}

static int match_columns(struct conversion *work, const struct schema *target, struct arena *arena,
                         struct error *err)
{
    const struct field **fields = ARENA_NEW(arena, const struct field *, target->column_count);

    work->columns =
        arena_copy(arena, target->columns, target->column_count * sizeof *work->columns);
    if (!fields || !work->columns)
        return error_memory(err);
    for (size_t i = 0; i < work->schema.column_count; i++) {
        const char *name = work->schema.columns[i].name;
        int column = schema_find(target, name);
        if (column < 0 || fields[column])
            return error_set(err, -EINVAL, "the file's column \"%s\" matches %s", name,
                             column == NAME_MISSING ? "no column of the table" : "no column alone");
        fields[column] = work->fields[i];

        /* Bytes that were only guessed to be text must not be read as a spelling of bytea. */
        struct leaf *leaf = &work->file.leaves[fields[column]->first_leaf];
        if (!field_is_nested(fields[column]) && leaf->fallback == target->columns[column].type.id)
            leaf->type = TYPE_OF(leaf->fallback);
    }
    for (size_t i = 0; i < target->column_count; i++)
        if (!fields[i])
            text_note(&work->notes, "column \"%s\" is not in the file, so it is NULL",
                      target->columns[i].name);
    work->schema = (struct schema){ target->column_count, work->columns };
    work->fields = fields;
    return 0;
}

static int fit_column(struct load *load, void *context, size_t index, struct workspace *workspace,
                      struct error *err)
{
    struct conversion *work = context;

    if (!work->fields[index])
        return 0;
    return fit_type(load, index, &work->file, work->fields[index], &workspace->scratch,
                    &work->columns[index].type, err);
}

/* The bytes of the group's largest field, as far as the footer tells. */
static double widest_field_bytes(const struct parquet_file *file, const struct parquet_group *group)
{
    double widest = 1;

    for (size_t f = 0; f < file->root.child_count; f++) {
        const struct field *field = &file->root.children[f];
        double size = 0;
        for (size_t i = field->first_leaf; i < field->first_leaf + field->leaf_count; i++)
            size += (double)group->chunks[i].uncompressed_bytes +
                    (double)group->chunks[i].value_count * sizeof(int128);
        widest = MAX(widest, size);
    }
    return widest;
}

static int plan_stretches(struct conversion *work, double max_bytes, struct arena *arena,
                          struct error *err)
{
    const struct parquet_file *file = &work->file;

    for (struct stretch stretch = { 0 }; stretch.end_group < file->group_count;) {
        stretch = (struct stretch){ stretch.end_group, stretch.end_group,
                                    stretch.first_row + stretch.row_count,
                                    .first_chunk = work->chunk_count };
        double size = 0;
        for (; stretch.end_group < file->group_count; stretch.end_group++) {
            const struct parquet_group *group = &file->groups[stretch.end_group];
            double group_size = widest_field_bytes(file, group);
            if (stretch.row_count && (stretch.row_count + group->row_count > CHUNK_MAX_ROWS ||
                                      size + group_size > max_bytes))
                break;
            stretch.row_count += group->row_count;
            size += group_size;
        }
        double affordable = MAX((double)stretch.row_count * max_bytes / size, 1);
        size_t count = divide_up(stretch.row_count, (size_t)MIN(affordable, CHUNK_MAX_ROWS));
        size_t rows = divide_up(stretch.row_count, count);
        stretch.chunk_rows = rows > BATCH_ROWS ? round_up(rows, BATCH_ROWS) : rows;
        work->chunk_count += divide_up(stretch.row_count, stretch.chunk_rows);
        if (!ARENA_PUSH(arena, work->stretches, work->stretch_count, stretch))
            return error_memory(err);
    }
    return 0;
}

static int make_nulls(struct type type, size_t row_count, struct arena *arena, struct vector *out,
                      struct error *err)
{
    uint64_t *nulls = vector_create(out, type_lane(type), row_count, arena)
                          ? vector_create_nulls(out, row_count, arena)
                          : NULL;

    if (!nulls)
        return error_memory(err);
    for (size_t row = 0; row < row_count; row++)
        mask_set(nulls, row);
    return 0;
}

static int read_chunk(const struct load *load, const struct conversion *work, size_t index,
                      struct field_reader *reader, uint64_t first_row, size_t row_count,
                      struct arena *arena, struct vector *out, struct error *err)
{
    const struct column *column = &work->schema.columns[index];
    struct type type = reader ? parquet_field_type(&work->file, work->fields[index]) : column->type;
    uint64_t row = first_row + 1;

    TRY(reader ? field_reader_get(reader, row_count, arena, out, err)
               : make_nulls(type, row_count, arena, out, err));
    for (size_t i = 0; column->not_null && out->nulls && i < row_count; i++)
        if (mask_test(out->nulls, i))
            return error_set(err, -EINVAL,
                             "row %" PRIu64 " has no value for column \"%s\", which is NOT NULL",
                             row + i, column->name);
    if (!type_equal(type, column->type) &&
        fit_vector(out, type, column->type, !load->target || load_column_is_fixed(load, column),
                   &row, row_count, arena, err))
        return error_wrap(err, error_code(err->code), "row %" PRIu64 ", column \"%s\"", row,
                          column->name);
    return 0;
}

static int put_chunks(struct load *load, const struct conversion *work,
                      const struct stretch *stretch, size_t column, struct field_reader *reader,
                      struct workspace *workspace, struct error *err)
{
    size_t chunk = stretch->first_chunk;

    for (uint64_t row = 0; row < stretch->row_count; row += stretch->chunk_rows, chunk++) {
        size_t count = MIN(stretch->row_count - row, stretch->chunk_rows);
        struct vector vector;
        arena_reset(&workspace->arena);
        arena_reset(&workspace->scratch);
        TRY(job_check(load->job, err));
        TRY(read_chunk(load, work, column, reader, stretch->first_row + row, count,
                       &workspace->arena, &vector, err));
        TRY(segment_writer_put(work->writers[chunk / SEGMENT_MAX_GROUPS],
                               chunk % SEGMENT_MAX_GROUPS, column,
                               work->schema.columns[column].type, &vector, count, load->runtime.isa,
                               &workspace->scratch, err));
        load->job->rows_done += column ? 0 : count;
    }
    return 0;
}

static int convert_column(struct load *load, void *context, size_t index,
                          struct workspace *workspace, struct error *err)
{
    struct conversion *work = context;
    const struct stretch *stretch = &work->stretches[index / work->schema.column_count];
    size_t column = index % work->schema.column_count;
    struct field_reader *reader = NULL;

    if (work->fields[column])
        TRY(field_reader_create(&work->file, work->fields[column], stretch->first_group,
                                stretch->end_group, &load->runtime, &reader, err));
    int rc = put_chunks(load, work, stretch, column, reader, workspace, err);
    field_reader_destroy(reader);
    return rc;
}

static int fill_segments(struct parquet_load *self, struct conversion *work, size_t count,
                         struct segment **segments, struct error *err)
{
    struct load *load = &self->load;

    for (size_t i = 0; i < count; i++)
        TRY(segment_writer_create(load->store, work->schema.column_count, &work->writers[i], err));
    load->job->rows_total = work->file.row_count;
    TRY(load_for_each(load, work->stretch_count * work->schema.column_count, load->width,
                      convert_column, work, err));
    for (size_t i = 0; i < count; i++) {
        size_t group_count = MIN(work->chunk_count - i * SEGMENT_MAX_GROUPS, SEGMENT_MAX_GROUPS);
        TRY(segment_writer_seal(work->writers[i], &work->schema, group_count, &segments[i], err));
        self->contents.segment_count++;
    }
    return 0;
}

static int convert(struct parquet_load *self, struct conversion *work, struct error *err)
{
    struct load *load = &self->load;
    struct arena *arena = &self->arena;

    TRY(parquet_settle(&work->file, &load->runtime, load->job, err));
    TRY(name_columns(work, arena, err));
    if (load->target) {
        TRY(match_columns(work, &load->target->contents.schema, arena, err));
        TRY(load_for_each(load, work->schema.column_count, load->width, fit_column, work, err));
    }
    TRY(text_notes_finish(&work->notes, err));
    TRY(plan_stretches(work, (double)load->piece_bytes, arena, err));

    size_t count = divide_up(work->chunk_count, SEGMENT_MAX_GROUPS);
    struct segment **segments = ARENA_NEW(arena, struct segment *, count);
    if (!segments || !(work->writers = ARENA_NEW(arena, struct segment_writer *, count)))
        return error_memory(err);
    self->contents = (struct table_contents){ .schema = work->schema,
                                              .note_count = work->notes.count,
                                              .notes = work->notes.sentences,
                                              .segments = segments };
    int rc = fill_segments(self, work, count, segments, err);
    for (size_t i = 0; i < count && work->writers[i]; i++)
        segment_writer_destroy(work->writers[i]);
    return rc;
}

static void unseal(struct parquet_load *self)
{
    for (size_t i = 0; i < self->contents.segment_count; i++)
        segment_unref(self->contents.segments[i]);
    self->contents = (struct table_contents){ 0 };
    self->sealed_bytes = 0;
    arena_fini(&self->arena);
}

static int parquet_seal(struct load *load, bool is_last, struct arena *arena,
                        struct table_contents *out, bool *unfinished, struct error *err)
{
    struct parquet_load *self = parquet_load_of(load);

    (void)is_last, (void)arena;
    if (!self->sealed_bytes || self->sealed_bytes != spool_size(&self->spool)) {
        unseal(self);
        struct conversion *work = ARENA_NEW(&self->arena, struct conversion, 1);
        if (!work)
            return error_memory(err);
        work->notes.arena = &self->arena;
        int rc = parquet_open(&work->file, &self->spool, &self->arena, unfinished, err);
        if (!rc)
            rc = convert(self, work, err);
        parquet_close(&work->file);
        TRY(rc);
        self->sealed_bytes = spool_size(&self->spool);
    }
    *out = self->contents;
    return 0;
}

static int parquet_take(struct load *load, const char *data, size_t size, struct error *err)
{
    struct spool *spool = &parquet_load_of(load)->spool;
    bool had_start = spool_size(spool) >= PARQUET_MAGIC_BYTES;
    char start[PARQUET_MAGIC_BYTES];

    TRY(job_check(load->job, err));
    TRY(spool_append(spool, data, size, err));
    if (had_start || spool_size(spool) < sizeof start)
        return 0;
    TRY(spool_read(spool, start, sizeof start, 0, err));
    return parquet_check_start(start, err);
}

static int parquet_init(struct load *load, struct error *err)
{
    (void)err;
    spool_init(&parquet_load_of(load)->spool, load->vfs, load->runtime.budget);
    arena_init(&parquet_load_of(load)->arena, load->runtime.budget);
    return 0;
}

static void parquet_fini(struct load *load)
{
    unseal(parquet_load_of(load));
    spool_fini(&parquet_load_of(load)->spool);
}

const struct loader parquet_loader = { sizeof(struct parquet_load), parquet_init, parquet_take,
                                       parquet_seal, parquet_fini };
