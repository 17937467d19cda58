/* record_read.c: the functions here stop at a failed cursor, which replay_apply() reports. */
#include "store/index/column_index.h"
#include "store/table/record.h"
#include "store/table/table_state.h"

int replay_init(struct replay *replay, struct file_set *set, struct error *err)
{
    *replay = (struct replay){ .set = set };
    arena_init(&replay->arena, set->budget);
    arena_init(&replay->scratch, set->budget);
    return state_create(set->budget, &replay->state, err);
}

void replay_fini(struct replay *replay)
{
    state_unref(replay->state);
    for (size_t i = 0; i < replay->files.count; i++)
        segment_file_unref(replay->files.files[i]);
    arena_fini(&replay->arena);
    arena_fini(&replay->scratch);
}

bool file_list_locate(const struct file_list *list, uint64_t number, size_t *index)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (list->files[middle]->number < number)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return low < list->count && list->files[low]->number == number;
}

static int get_schema(struct cursor *in, struct arena *arena, struct schema *out, struct error *err)
{
    size_t count = wire_get_count(in);
    struct column *columns = ARENA_NEW(arena, struct column, count);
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

static uint32_t get_column_id(struct cursor *in, const struct schema *schema)
{
    uint32_t id = wire_get_up_to(in, UINT32_MAX);
    wire_expect(in, schema_find_id(schema, id, 0) >= 0);
    return id;
}

static int get_indexes(struct cursor *in, struct arena *arena, struct table_contents *out,
                       struct error *err)
{
    out->index_count = wire_get_count(in);
    struct table_index *indexes = ARENA_NEW(arena, struct table_index, out->index_count);
    if (!(out->indexes = indexes))
        return error_memory(err);

    for (struct table_index *index = indexes; index < indexes + out->index_count; index++) {
        index->name = wire_get_string(in);
        index->kind = (enum index_kind)wire_get_up_to(in, INDEX_PLAIN);
        index->has_postings = wire_get_up_to(in, 1);
        index->column_count = wire_get_count(in);
        wire_expect(in, index->kind && index->column_count);
        uint32_t *ids = ARENA_NEW(arena, uint32_t, index->column_count);
        if (!(index->column_ids = ids))
            return error_memory(err);
        for (size_t i = 0; i < index->column_count; i++)
            ids[i] = get_column_id(in, &out->schema);
    }
    return 0;
}

static int get_definition(struct cursor *in, struct arena *arena, struct table_contents *out,
                          struct error *err)
{
    out->declared = wire_get_up_to(in, 1);
    out->last_column_id = wire_get_up_to(in, UINT32_MAX);
    TRY(get_schema(in, arena, &out->schema, err));

    out->note_count = wire_get_count(in);
    const char **notes = ARENA_NEW(arena, const char *, out->note_count);
    if (!(out->notes = notes))
        return error_memory(err);
    for (size_t i = 0; i < out->note_count; i++)
        notes[i] = wire_get_string(in);

    out->option_count = wire_get_count(in);
    struct table_option *options = ARENA_NEW(arena, struct table_option, out->option_count);
    if (!(out->options = options))
        return error_memory(err);
    for (size_t i = 0; i < out->option_count; i++) {
        options[i].key = wire_get_string(in);
        options[i].value = wire_get_string(in);
    }

    out->default_count = wire_get_count(in);
    struct table_default *defaults = ARENA_NEW(arena, struct table_default, out->default_count);
    if (!(out->defaults = defaults))
        return error_memory(err);
    for (size_t i = 0; i < out->default_count; i++) {
        defaults[i].column_id = get_column_id(in, &out->schema);
        defaults[i].sql = wire_get_string(in);
    }
    return get_indexes(in, arena, out, err);
}

static void get_group_deletes(struct cursor *in, struct deletes *deletes)
{
    for (size_t block; (block = wire_get_up_to(in, deletes->block_count));) {
        uint64_t *mask = deletes->mask + --block * MASK_WORDS;
        deletes->csv_bytes[block] = wire_get(in);
        for (size_t next = 0, step; (step = wire_get_up_to(in, BATCH_ROWS - next)); next += step) {
            size_t row = next + step - 1;
            mask[row / 64] ^= UINT64_C(1) << (row % 64);
            deletes->row_count += mask_test(mask, row) ? 1 : -1;
        }
    }
}

/* These two give a reference, or NULL if memory is exhausted or the cursor has failed. */
static struct segment_file *get_file(struct replay *replay, struct cursor *in)
{
    struct file_list *list = &replay->files;
    uint64_t number = wire_get(in);
    size_t index;
    if (!wire_expect(in, number > 0 && number < replay->set->next_number))
        return NULL;
    if (file_list_locate(list, number, &index))
        return segment_file_ref(list->files[index]);

    struct segment_file *file = segment_file_attach(replay->set, number);
    if (!file || !ARENA_PUSH(&replay->arena, list->files, list->count, file)) {
        segment_file_unref(file);
        return NULL;
    }
    memmove(&list->files[index + 1], &list->files[index], (list->count - 1 - index) * sizeof file);
    return list->files[index] = segment_file_ref(file);
}

static struct segment_file *get_inline_file(struct replay *replay, struct cursor *in)
{
    size_t size = wire_get_count(in);
    if (!wire_expect(in, size <= (size_t)(in->end - in->at)))
        return NULL;
    struct segment_file *file = segment_file_attach(replay->set, 0);
    if (!file)
        return NULL;
    buffer_append(&file->bytes, in->at, size);
    in->at += size;
    if (!file->bytes.failed)
        return file;
    segment_file_unref(file);
    return NULL;
}

/* A segment with no totals yet; NULL if the cursor has failed. */
static int get_body(struct replay *replay, struct cursor *in, enum entry entry,
                    struct segment **out, struct error *err)
{
    struct segment_file *file =
        entry == ENTRY_FILE ? get_file(replay, in) : get_inline_file(replay, in);
    *out = NULL;
    if (!file)
        return in->failed ? 0 : error_memory(err);
    struct extent footer_extent = wire_get_extent(in);
    *out = segment_create(file, &footer_extent, &(struct row_totals){ 0 });
    segment_file_unref(file);
    return *out ? 0 : error_memory(err);
}

static int get_column_indexes(struct replay *replay, struct cursor *in, struct segment *segment,
                              struct error *err)
{
    column_index_unref(segment->indexes);
    segment->indexes = NULL;
    for (size_t run_count; (run_count = wire_get_count(in));) {
        uint32_t id = wire_get_up_to(in, UINT32_MAX);
        enum index_part part = (enum index_part)wire_get_up_to(in, PART_COUNT - 1);
        enum entry entry = (enum entry)wire_get_up_to(in, ENTRY_INLINE);
        struct segment *own;
        wire_expect(in, entry >= ENTRY_FILE);
        TRY(get_body(replay, in, entry, &own, err));
        if (!own)
            break;
        struct column_index *index = column_index_push(&segment->indexes, id, part, own, run_count);
        segment_unref(own);
        if (!index)
            return error_memory(err);
        for (struct run_size *run = index->runs; run < index->runs + run_count; run++) {
            run->group_count = wire_get_up_to(in, INT32_MAX / CHUNK_MAX_ROWS);
            run->row_count = wire_get_up_to(in, (uint64_t)run->group_count * CHUNK_MAX_ROWS);
            run->null_count = wire_get_up_to(in, run->row_count);
            wire_expect(in, run->row_count > 0);
        }
    }
    return 0;
}

/* Adds to the list a segment with the body of `before`. */
static int get_view(struct replay *replay, struct cursor *in, const struct segment *before,
                    struct segment_list *list, struct error *err)
{
    struct row_totals totals;
    totals.row_count = wire_get(in);
    totals.block_count = wire_get_up_to(in, totals.row_count);
    totals.csv_bytes = wire_get(in);
    size_t group_count = wire_get_count(in);
    if (!wire_expect(in, totals.row_count > 0))
        return 0;

    struct segment *segment = segment_copy(before, group_count);
    if (!segment)
        return error_memory(err);
    segment->totals = totals;
    TRY(segment_list_add(list, segment, err));

    for (size_t group = 0; group < group_count; group++) {
        size_t block_count = wire_get_up_to(in, CHUNK_MAX_BLOCKS);
        struct deletes *deletes = segment->deletes[group];
        if (!block_count || !wire_expect(in, !deletes || deletes->block_count == block_count))
            continue;
        if (!(deletes = segment_own_deletes(segment, group, block_count)))
            return error_memory(err);
        get_group_deletes(in, deletes);
    }
    return wire_get_up_to(in, 1) ? get_column_indexes(replay, in, segment, err) : 0;
}

static int get_new_segment(struct replay *replay, struct cursor *in, enum entry entry,
                           struct segment_list *list, struct error *err)
{
    struct segment *whole;
    TRY(get_body(replay, in, entry, &whole, err));
    int rc = whole ? get_view(replay, in, whole, list, err) : 0;
    segment_unref(whole);
    return rc;
}

static int get_segments(struct replay *replay, struct cursor *in,
                        const struct table_contents *before, struct segment_list *list,
                        struct error *err)
{
    for (enum entry entry; (entry = (enum entry)wire_get_up_to(in, ENTRY_INLINE));) {
        if (entry == ENTRY_FILE || entry == ENTRY_INLINE) {
            TRY(get_new_segment(replay, in, entry, list, err));
            continue;
        }
        size_t at = wire_get(in);
        if (!wire_expect(in, at < before->segment_count))
            break;
        if (entry == ENTRY_EDITED)
            TRY(get_view(replay, in, before->segments[at], list, err));
        else
            TRY(segment_list_share(list, &before->segments[at],
                                   wire_get_up_to(in, before->segment_count - at), err));
    }
    return 0;
}

static int get_table(struct replay *replay, struct cursor *in, enum shelf shelf, const char *name,
                     struct segment_list *list, struct error *err)
{
    const struct table *before = state_find(replay->state, shelf, name);
    struct table_contents contents = before ? before->contents : (struct table_contents){ name };
    if (wire_get_up_to(in, 1))
        TRY(get_definition(in, list->arena, &contents, err));
    else
        wire_expect(in, before != NULL);
    TRY(get_segments(replay, in, &contents, list, err));
    if (in->failed)
        return 0;

    struct table *table;
    uint64_t version = replay->state->snapshot.version;
    contents = contents_with(&contents, list->segments, list->count);
    TRY(table_create(replay->set->budget, &contents, &table, err));
    table->id = wire_get_up_to(in, version);
    table->version = wire_get_up_to(in, version);
    table->origin = wire_get_up_to(in, version);
    table->modified.tv_sec = wire_get_signed(in);
    table->modified.tv_nsec = (long)wire_get_up_to(in, 999999999);
    return state_put(replay->state, shelf, table, err);
}

static int get_record(struct replay *replay, struct cursor *in, struct error *err)
{
    uint64_t record = wire_get(in);
    if (record == RECORD_COUNTERS) {
        replay->state->snapshot.version = wire_get(in);
        replay->set->next_number = wire_get(in);
        wire_expect(in, replay->set->next_number > 0);
        return 0;
    }
    enum shelf shelf = (enum shelf)wire_get_up_to(in, SHELF_COUNT - 1);
    const char *name = wire_get_string(in);
    if (!wire_expect(in, record == RECORD_TABLE || record == RECORD_REMOVAL))
        return 0;
    if (record == RECORD_REMOVAL) {
        state_remove(replay->state, shelf, name);
        return 0;
    }
    struct segment_list list = { &replay->scratch };
    arena_reset(&replay->scratch);
    int rc = get_table(replay, in, shelf, name, &list, err);
    segment_list_cut(&list, 0);
    return rc;
}

int replay_apply(struct replay *replay, struct cursor records, const char *file, struct error *err)
{
    while (wire_has_more(&records))
        TRY(get_record(replay, &records, err));
    return records.failed ? wire_damaged(err, file, "a record is malformed") : 0;
}
