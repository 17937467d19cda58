/* load_body.c: the full row groups of a load, each typed alone and converted later if need be. */
#include "query/session/load_text.h"
#include "store/format/sparse_chunk.h"

/* Each seal describes all of a part's groups again, so a part that has been sealed ends here. */
enum { RESEALED_MAX_GROUPS = 32 };

/* A chunk that has been put, with its spellings in the spill file. */
struct body_chunk {
    struct type type; /* has no id if the group's rows lack the column */
    enum cell_reading reading;
    uint8_t shape;
    bool has_shapes, rounded, is_sparse;
    uint64_t spill_offset, literal_bytes;
};

struct body_group {
    struct body_part *part;
    size_t index; /* in the part */
    size_t row_count, chunk_count;
    struct body_chunk *chunks;
};

struct piece {
    struct task task;
    struct text_load *load;
    struct piece *next_idle;
    struct buffer bytes;
    struct text_span span;
    uint64_t number;
    struct body_group *group; /* NULL if every line is skipped */
};

static int spill(struct text_load *load, const struct cell_spellings *spellings, uint64_t *offset,
                 struct error *err)
{
    struct load_body *body = &load->body;
    struct vfs *vfs = load->base.vfs;
    struct text shapes = spellings->shapes, literals = spellings->literals;

    if (!shapes.size && !literals.size)
        return 0;
    pthread_mutex_lock(&load->base.lock);
    int rc = body->spill ? 0 : vfs->ops->open(vfs, "spellings", VFS_TEMPORARY, &body->spill, err);
    struct vfs_file *file = body->spill;
    *offset = body->spill_bytes;
    body->spill_bytes += shapes.size + literals.size;
    pthread_mutex_unlock(&load->base.lock);

    if (!rc && shapes.size)
        rc = vfs->ops->write(vfs, file, shapes.data, shapes.size, *offset, err);
    if (!rc && literals.size)
        rc = vfs->ops->write(vfs, file, literals.data, literals.size, *offset + shapes.size, err);
    return rc;
}

static int put_chunk(struct text_load *load, struct body_group *group, size_t column,
                     const struct cell_chunk *chunk, struct arena *scratch, struct error *err)
{
    struct body_chunk *kept = &group->chunks[column];
    struct vector values;

    *kept = (struct body_chunk){ .type = chunk->type,
                                 .reading = chunk->reading,
                                 .shape = chunk->spellings.shape,
                                 .has_shapes = chunk->spellings.shapes.size > 0,
                                 .rounded = chunk->rounded,
                                 .is_sparse = chunk->sparse.is_set,
                                 .literal_bytes = chunk->spellings.literals.size };
    TRY(job_check(load->base.job, err));
    TRY(spill(load, &chunk->spellings, &kept->spill_offset, err));
    arena_reset(scratch);
    TRY(sparse_chunk_spread(chunk, group->row_count, scratch, &values, err));
    return segment_writer_put(group->part->writer, group->index, column, chunk->type, &values,
                              group->row_count, load->base.runtime.isa, scratch, err);
}

static int get_chunk(struct text_load *load, const struct body_group *group, size_t column,
                     struct arena *arena, struct cell_chunk *out, struct error *err)
{
    const struct body_chunk *kept = &group->chunks[column];
    struct cell_spellings *spellings = &out->spellings;

    *out = (struct cell_chunk){ .type = kept->type, .spellings.shape = kept->shape };
    if (!kept->type.id)
        return 0;
    TRY(segment_writer_get(group->part->writer, group->index, column, load->base.runtime.isa, arena,
                           &out->values, err));
    if (kept->is_sparse)
        TRY(sparse_chunk_gather(out, group->row_count, arena, err));

    size_t cell_count = kept->is_sparse ? out->sparse.count : group->row_count;
    size_t shape_bytes = kept->has_shapes ? cell_count : 0;
    size_t size = shape_bytes + kept->literal_bytes;
    char *bytes = arena_bytes(arena, size);
    if (!bytes)
        return error_memory(err);
    spellings->shapes = (struct text){ bytes, shape_bytes };
    spellings->literals = (struct text){ bytes + shape_bytes, kept->literal_bytes };
    return size ? load->base.vfs->ops->read(load->base.vfs, load->body.spill, bytes, size,
                                            kept->spill_offset, err)
                : 0;
}

/* The lock is held, or no task is running. */
static int widen_group(struct load_body *body, struct body_group *group, size_t count,
                       struct error *err)
{
    if (count <= group->chunk_count)
        return 0;
    struct body_chunk *chunks = ARENA_NEW(&body->shared_arena, struct body_chunk, count);
    if (!chunks)
        return error_memory(err);
    for (size_t i = 0; i < group->chunk_count; i++)
        chunks[i] = group->chunks[i];
    group->chunks = chunks;
    group->chunk_count = count;
    return 0;
}

/* Every piece comes here, with `rows` if it has read them. Where rows add columns, pieces take
 * turns, so that the columns are in the order of the file. The one before has always started. */
static int add_findings(struct piece *piece, struct text_piece *rows, struct error *err)
{
    struct text_load *load = piece->load;
    struct load_body *body = &load->body;
    int rc = 0;

    pthread_mutex_lock(&load->base.lock);
    while (load->reader->adds_columns && body->added_count < piece->number)
        pthread_cond_wait(&body->added, &load->base.lock);
    if (rows)
        rc = text_findings_add(&body->findings, rows, &body->shared_arena, err);
    if (rows && !rc && piece->group)
        rc = widen_group(body, piece->group, body->findings.column_count, err);
    body->added_count++;
    pthread_cond_broadcast(&body->added);
    pthread_mutex_unlock(&load->base.lock);
    return rc;
}

static int read_piece(struct piece *piece, struct workspace *workspace, struct text_piece *rows,
                      struct error *err)
{
    struct text_load *load = piece->load;
    struct text_findings known;

    pthread_mutex_lock(&load->base.lock);
    int rc = text_findings_copy(&load->body.findings, &workspace->arena, &known, err);
    pthread_mutex_unlock(&load->base.lock);
    TRY(rc);
    return text_piece_read(load->reader->read_rows, &load->head, &piece->span, &known,
                           load->base.runtime.isa, &workspace->arena, rows, err);
}

static int store_piece(struct piece *piece, struct workspace *workspace,
                       const struct text_piece *rows, struct error *err)
{
    if (!piece->group)
        return 0;
    piece->group->row_count = rows->row_count;
    for (size_t i = 0; i < rows->column_count; i++)
        TRY(put_chunk(piece->load, piece->group, rows->places[i], &rows->chunks[i],
                      &workspace->scratch, err));
    piece->load->base.job->rows_done += rows->row_count;
    return 0;
}

static void run_piece(struct task *task)
{
    struct piece *piece = CONTAINER_OF(task, struct piece, task);
    struct text_load *load = piece->load;
    struct load_body *body = &load->body;
    struct workspace *workspace = NULL;
    struct text_piece rows = { 0 };
    struct error err;

    int rc = workspace_take(&load->base, &workspace, &err);
    if (!rc)
        rc = read_piece(piece, workspace, &rows, &err);
    int added = add_findings(piece, rc ? NULL : &rows, &err);
    if (!rc && !(rc = added))
        rc = store_piece(piece, workspace, &rows, &err);
    text_piece_fini(&rows);
    if (workspace)
        workspace_return(&load->base, workspace);

    pthread_mutex_lock(&load->base.lock);
    if (rc && (!body->failure.code || piece->number < body->failed_piece)) {
        body->failure = err;
        body->failed_piece = piece->number;
    }
    piece->next_idle = body->idle_pieces;
    body->idle_pieces = piece;
    pthread_mutex_unlock(&load->base.lock);
}

static void unseal(struct body_part *part)
{
    segment_unref(part->segment);
    part->segment = NULL;
}

static int add_group(struct text_load *load, struct body_group **out, struct error *err)
{
    struct load_body *body = &load->body;
    size_t column_count = MAX(load->head.schema.column_count, 1);
    struct body_part *part = body->part_count ? body->parts[body->part_count - 1] : NULL;

    if (!part || (part->was_sealed && part->group_count >= RESEALED_MAX_GROUPS)) {
        part = ARENA_NEW(&body->arena, struct body_part, 1);
        if (!part || !ARENA_PUSH(&body->arena, body->parts, body->part_count, part))
            return error_memory(err);
        TRY(segment_writer_create(load->base.store, column_count, &part->writer, err));
    }
    struct body_group *group = ARENA_NEW(&body->arena, struct body_group, 1);
    if (!group || !ARENA_PUSH(&body->arena, body->groups, body->group_count, group))
        return error_memory(err);
    group->part = part;
    group->index = part->group_count++;
    unseal(part);
    *out = group;
    return 0;
}

static struct piece *take_piece(struct text_load *load)
{
    pthread_mutex_lock(&load->base.lock);
    struct piece *piece = load->body.idle_pieces;
    if (piece)
        load->body.idle_pieces = piece->next_idle;
    pthread_mutex_unlock(&load->base.lock);

    if (!piece && (piece = ARENA_NEW(&load->body.arena, struct piece, 1))) {
        *piece = (struct piece){ .task.run = run_piece, .load = load };
        buffer_init(&piece->bytes, load->base.runtime.budget);
    }
    return piece;
}

int body_submit(struct text_load *load, struct buffer *bytes, struct text_span span,
                struct error *err)
{
    struct body_group *group = NULL;
    struct arena scratch;

    /* A group is never empty, and is numbered now. */
    arena_init(&scratch, load->base.runtime.budget);
    bool is_skipped =
        load->reader->is_skipped &&
        load->reader->is_skipped(&load->head, &span, load->base.runtime.isa, &scratch);
    arena_fini(&scratch);
    if (!is_skipped)
        TRY(add_group(load, &group, err));
    struct piece *piece = take_piece(load);
    if (!piece)
        return error_memory(err);

    struct buffer rest = piece->bytes;
    const char *end = span.text.data + span.text.size;
    rest.size = 0;
    buffer_append(&rest, end, bytes->data + bytes->size - end);
    piece->bytes = *bytes;
    piece->span = span;
    piece->number = load->body.submitted_count++;
    piece->group = group;
    *bytes = rest;
    pool_submit(load->base.runtime.pool, &load->body.tasks, &piece->task);
    return buffer_check(bytes, err);
}

int body_wait(struct text_load *load, size_t unfinished, struct error *err)
{
    struct load_body *body = &load->body;

    pool_wait(load->base.runtime.pool, &body->tasks, unfinished);
    pthread_mutex_lock(&load->base.lock);
    bool failed = body->failure.code;
    pthread_mutex_unlock(&load->base.lock);
    if (!failed)
        return 0;
    pool_wait(load->base.runtime.pool, &body->tasks, 0);
    *err = body->failure;
    return error_code(err->code);
}

struct conversion {
    const struct text_findings *findings;
    size_t count;
    struct chunk_place {
        struct body_group *group;
        size_t column;
    } * places;
};

static int convert_chunk(struct load *base, void *context, size_t index,
                         struct workspace *workspace, struct error *err)
{
    struct text_load *load = text_load_of(base);
    const struct conversion *conversion = context;
    struct chunk_place place = conversion->places[index];
    struct cell_column column;
    struct cell_chunk chunk;

    TRY(get_chunk(load, place.group, place.column, &workspace->arena, &chunk, err));
    int rc =
        cell_chunk_retype(&chunk, place.group->row_count, &load->head, conversion->findings,
                          place.column, load->base.runtime.isa, &workspace->arena, &column, err);
    if (!rc)
        rc = put_chunk(load, place.group, place.column, &chunk, &workspace->scratch, err);
    cell_column_fini(&column);
    return rc;
}

static int convert_chunks(struct text_load *load, const struct text_findings *findings,
                          const struct schema *schema, struct arena *scratch, struct error *err)
{
    struct conversion conversion = { findings };

    for (size_t i = 0; i < load->body.group_count; i++)
        TRY(widen_group(&load->body, load->body.groups[i], schema->column_count, err));
    for (size_t column = 0; load->body.group_count && column < schema->column_count; column++) {
        struct cell_verdict verdict = text_findings_verdict(&load->head, findings, column);
        for (size_t i = 0; i < load->body.group_count; i++) {
            struct body_group *group = load->body.groups[i];
            if (type_equal(group->chunks[column].type, verdict.type) &&
                group->chunks[column].reading == verdict.reading)
                continue;
            unseal(group->part);
            if (!ARENA_PUSH(scratch, conversion.places, conversion.count,
                            (struct chunk_place){ group, column }))
                return error_memory(err);
        }
    }
    return load_for_each(&load->base, conversion.count, load->base.width, convert_chunk,
                         &conversion, err);
}

int body_seal(struct text_load *load, const struct text_findings *findings,
              const struct schema *schema, struct error *err)
{
    struct load_body *body = &load->body;
    struct arena scratch;

    arena_init(&scratch, load->base.runtime.budget);
    int rc = convert_chunks(load, findings, schema, &scratch, err);
    arena_fini(&scratch);
    for (size_t i = 0; i < body->part_count && !rc; i++) {
        struct body_part *part = body->parts[i];
        if (schema->column_count != body->sealed_column_count)
            unseal(part);
        if (!part->segment)
            rc = segment_writer_seal(part->writer, schema, part->group_count, &part->segment, err);
        part->was_sealed = true;
    }
    body->sealed_column_count = schema->column_count;
    return rc;
}

bool body_is_rounded(const struct load_body *body, size_t column)
{
    for (size_t i = 0; i < body->group_count; i++)
        if (body->groups[i]->chunks[column].rounded)
            return true;
    return false;
}

void body_init(struct text_load *load)
{
    load->body = (struct load_body){ .added = PTHREAD_COND_INITIALIZER };
    arena_init(&load->body.arena, load->base.runtime.budget);
    arena_init(&load->body.shared_arena, load->base.runtime.budget);
}

void body_fini(struct text_load *load)
{
    struct load_body *body = &load->body;

    pool_wait(load->base.runtime.pool, &body->tasks, 0);
    for (struct piece *piece = body->idle_pieces; piece; piece = piece->next_idle)
        buffer_fini(&piece->bytes);
    for (size_t i = 0; i < body->part_count; i++) {
        unseal(body->parts[i]);
        segment_writer_destroy(body->parts[i]->writer);
    }
    if (body->spill)
        load->base.vfs->ops->close(load->base.vfs, body->spill);
    pthread_cond_destroy(&body->added);
    arena_fini(&body->shared_arena);
    arena_fini(&body->arena);
}
