#include "store/table/segment_view.h"

#include "store/format/csv_write.h"
#include "store/table/column_reader.h"
#include "store/vector/mask_kernels.h"

/* For more rows of a block than this, it is cheaper to decode all of it. */
enum { GATHER_MAX_ROWS = BATCH_ROWS / 8 };

/* A column in each lane, in the order of enum lane. */
static const struct column null_columns[] = {
    { .type = { TYPE_INTEGER } }, { .type = { TYPE_BIGINT } }, { .type = { TYPE_NUMERIC, 38 } },
    { .type = { TYPE_DOUBLE } },  { .type = { TYPE_TEXT } },   { .type = { TYPE_INTERVAL } },
};

static int write_nulls(struct segment_writer *writer, enum lane lane, struct arena *arena,
                       struct segment **out, struct error *err)
{
    struct vector vector;
    void *values = vector_create(&vector, lane, CHUNK_MAX_ROWS, arena);
    uint64_t *nulls = values ? vector_create_nulls(&vector, CHUNK_MAX_ROWS, arena) : NULL;
    if (!nulls)
        return error_memory(err);
    memset(values, 0, CHUNK_MAX_ROWS * lane_size(lane));
    memset(nulls, 0xff, CHUNK_MAX_ROWS / 8);
    TRY(segment_writer_put(writer, 0, 0, null_columns[lane].type, &vector, CHUNK_MAX_ROWS,
                           isa_best(), arena, err));
    return segment_writer_seal(writer, &(struct schema){ 1, &null_columns[lane] }, 1, out, err);
}

/* One chunk of the greatest length stands in for every missing one in its lane. */
static int need_nulls(struct file_set *set, enum lane lane, struct error *err)
{
    struct segment_writer *writer;
    struct segment *segment, *none = NULL;
    struct arena arena;

    if (set->nulls[lane])
        return 0;
    TRY(segment_writer_create_inline(set, 1, &writer, err));
    arena_init(&arena, set->budget);
    int rc = write_nulls(writer, lane, &arena, &segment, err);
    arena_fini(&arena);
    segment_writer_destroy(writer);
    if (!rc && !atomic_compare_exchange_strong(&set->nulls[lane], &none, segment))
        segment_unref(segment); /* another thread was first */
    return rc;
}

bool schema_is_laid_out_alike(const struct schema *a, const struct schema *b)
{
    if (a->column_count != b->column_count)
        return false;
    for (size_t i = 0; i < a->column_count; i++)
        if (a->columns[i].id != b->columns[i].id ||
            !type_equal(a->columns[i].type, b->columns[i].type))
            return false;
    return true;
}

static int fit_columns(struct segment_file *file, const struct footer *footer,
                       const struct schema *schema, struct row_group *group, uint64_t *csv_bytes,
                       struct arena *arena, struct error *err)
{
    struct chunk *chunks = ARENA_NEW(arena, struct chunk, schema->column_count);
    if (!chunks)
        return error_memory(err);

    for (size_t i = 0, guess = 0; i < schema->column_count; i++) {
        struct type type = schema->columns[i].type;
        int at = schema_find_id(&footer->schema, schema->columns[i].id, guess);
        const struct chunk *own = at < 0 ? NULL : &group->chunks[guess = at];
        bool is_own = own && type_is_stored_alike(own->type, type);
        if (is_own) {
            chunks[i] = *own;
        } else if (!own || own->null_count == group->row_count) {
            TRY(need_nulls(file->set, type_lane(type), err));
            const struct segment *nulls = file->set->nulls[type_lane(type)];
            chunks[i] = nulls->body->footer->groups[0].chunks[0];
            chunks[i].type = type;
            chunks[i].null_count = group->row_count;
            chunks[i].encoded_bytes = 1;
        } else {
            return wire_damaged(err, file->name, "its columns are not those in the manifest");
        }
        for (size_t block = 0; block < row_group_blocks(group); block++)
            csv_bytes[block] +=
                is_own ? own->pages->csv_bytes[block] : row_group_block_rows(group, block);
    }
    group->chunks = chunks;
    return 0;
}

static int apply_deletes(const struct deletes *deletes, size_t column_count,
                         struct row_group *group, uint64_t *csv_bytes, struct arena *arena,
                         struct error *err)
{
    if (deletes->block_count != row_group_blocks(group) || deletes->row_count > group->row_count)
        return wire_damaged(err, group->segment->body->file->name,
                            "its rows are not those in the manifest");
    struct chunk *chunks = arena_copy(arena, group->chunks, column_count * sizeof *chunks);
    if (!chunks)
        return error_memory(err);
    for (size_t i = 0; i < column_count; i++)
        chunks[i].has_sum = false;
    for (size_t block = 0; block < deletes->block_count; block++)
        csv_bytes[block] -= deletes->csv_bytes[block];
    group->chunks = chunks;
    group->deleted = deletes->mask;
    group->deleted_count = deletes->row_count;
    return 0;
}

static int view_group(struct segment *segment, const struct footer *footer, size_t index,
                      const struct schema *schema, bool fits, struct arena *arena,
                      struct row_group *group, struct error *err)
{
    const struct deletes *deletes = segment_deletes(segment, index);
    *group = footer->groups[index];
    group->segment = segment;
    if (fits && !deletes)
        return 0;

    uint64_t *csv_bytes = ARENA_NEW(arena, uint64_t, row_group_blocks(group));
    if (!csv_bytes)
        return error_memory(err);
    if (fits)
        memcpy(csv_bytes, group->csv_bytes, row_group_blocks(group) * sizeof *csv_bytes);
    else
        TRY(fit_columns(segment->body->file, footer, schema, group, csv_bytes, arena, err));
    group->csv_bytes = csv_bytes;
    return deletes ? apply_deletes(deletes, schema->column_count, group, csv_bytes, arena, err) : 0;
}

int segment_view(struct segment *segment, const struct schema *schema, struct arena *arena,
                 struct row_group *groups, struct row_totals *totals, struct error *err)
{
    const struct footer *footer;
    TRY(segment_footer(segment, &footer, err));
    bool fits = schema_is_laid_out_alike(&footer->schema, schema);

    *totals = (struct row_totals){ 0 };
    for (size_t i = 0; i < footer->group_count; i++) {
        struct row_group *group = &groups[i];
        TRY(view_group(segment, footer, i, schema, fits, arena, group, err));
        totals->row_count += group->row_count - group->deleted_count;
        for (size_t block = 0; block < row_group_blocks(group); block++) {
            totals->block_count += group->csv_bytes[block] != 0;
            totals->csv_bytes += group->csv_bytes[block];
        }
    }
    return 0;
}

/* One call of segment_delete(). Its row groups are shared out among threads. */
struct deletion {
    const struct schema *schema;
    const struct runtime *runtime;
    const uint64_t *const *masks;
    struct segment *segment; /* the new one */
    struct row_group *groups;
    struct arena arena;
};

static int measure_rows(const struct deletion *deletion, const struct row_group *group,
                        size_t block, const uint64_t *mask, struct arena *scratch,
                        uint64_t *csv_bytes, struct error *err)
{
    enum isa isa = deletion->runtime->isa;
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    bool gathers = mask_count(isa, mask) <= GATHER_MAX_ROWS;
    size_t count = mask_rows(isa, mask, gathers ? block * BATCH_ROWS : 0, rows);
    int rc = 0;

    for (size_t i = 0; !rc && i < deletion->schema->column_count; i++) {
        struct column_reader reader;
        struct vector values;

        arena_reset(scratch);
        column_reader_open(&reader, group, i, isa);
        if (gathers)
            rc = column_gather(&reader, rows, count, scratch, &values, err);
        else if (!(rc = column_decode(&reader, block, scratch, &values, err)))
            rc = vector_take(&values, rows, count, isa, scratch, err);
        if (!rc)
            *csv_bytes += csv_measure(deletion->schema->columns[i].type, &values, 0, count, isa);
        column_reader_close(&reader);
    }
    return rc;
}

static int delete_in_block(const struct deletion *deletion, size_t index, size_t block,
                           struct arena *scratch, struct error *err)
{
    const struct row_group *group = &deletion->groups[index];
    struct deletes *deletes = deletion->segment->deletes[index];
    enum isa isa = deletion->runtime->isa;
    uint64_t mask[MASK_WORDS];

    row_group_live(group, block, mask);
    size_t live_count = mask_count(isa, mask);
    mask_and(mask, deletion->masks[index] + block * MASK_WORDS);
    size_t count = mask_count(isa, mask);
    mask_or(deletes->mask + block * MASK_WORDS, mask);
    deletes->row_count += count;
    if (count == live_count)
        deletes->csv_bytes[block] += group->csv_bytes[block];
    else if (count)
        TRY(measure_rows(deletion, group, block, mask, scratch, &deletes->csv_bytes[block], err));
    return 0;
}

static int delete_in_group(void *context, size_t index, struct error *err)
{
    const struct deletion *deletion = context;
    size_t block_count = row_group_blocks(&deletion->groups[index]);
    struct arena scratch;
    int rc = 0;

    if (!deletion->masks[index])
        return 0;
    if (!segment_own_deletes(deletion->segment, index, block_count))
        return error_memory(err);
    arena_init(&scratch, deletion->runtime->budget);
    for (size_t block = 0; !rc && block < block_count; block++)
        rc = delete_in_block(deletion, index, block, &scratch, err);
    arena_fini(&scratch);
    return rc;
}

static int delete_rows(struct deletion *deletion, struct segment *old, struct error *err)
{
    const struct footer *footer;
    struct row_totals before;

    TRY(segment_footer(old, &footer, err));
    deletion->groups = ARENA_NEW(&deletion->arena, struct row_group, footer->group_count);
    if (!deletion->groups || !(deletion->segment = segment_copy(old, footer->group_count)))
        return error_memory(err);
    TRY(segment_view(old, deletion->schema, &deletion->arena, deletion->groups, &before, err));

    struct runtime runtime = *deletion->runtime;
    size_t touched = 0;
    for (size_t i = 0; i < footer->group_count; i++)
        touched += deletion->masks[i] != NULL;
    runtime.threads = MIN(runtime.threads, MAX(touched, 1));
    TRY(runtime_try_each(&runtime, footer->group_count, delete_in_group, deletion, err));
    return segment_view(deletion->segment, deletion->schema, &deletion->arena, deletion->groups,
                        &deletion->segment->totals, err);
}

int segment_delete(struct segment *segment, const struct schema *schema,
                   const uint64_t *const *masks, const struct runtime *runtime,
                   struct segment **out, struct error *err)
{
    struct deletion deletion = { schema, runtime, masks };
    arena_init(&deletion.arena, runtime->budget);
    int rc = delete_rows(&deletion, segment, err);
    arena_fini(&deletion.arena);
    if (rc)
        segment_unref(deletion.segment);
    else
        *out = deletion.segment;
    return rc;
}

/* Starts from the whole body and deletes the same rows again, which measures them anew. */
int segment_refit(struct segment *segment, const struct schema *schema,
                  const struct runtime *runtime, struct segment **out, struct error *err)
{
    const struct footer *footer;
    TRY(segment_footer(segment, &footer, err));
    const uint64_t **masks = memory_alloc(runtime->budget, footer->group_count * sizeof *masks);
    if (!masks)
        return error_memory(err);
    for (size_t i = 0; i < footer->group_count; i++)
        masks[i] = segment_deletes(segment, i) ? segment->deletes[i]->mask : NULL;

    struct segment whole = { .body = segment->body, .indexes = segment->indexes };
    int rc = segment_delete(&whole, schema, masks, runtime, out, err);
    memory_free(masks);
    return rc;
}
