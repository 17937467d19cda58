/* index_build.c: each run of each column is one task, which reads, sorts and writes it. */
#include "store/index/index_build.h"

#include "store/index/column_index.h"
#include "store/index/postings.h"
#include "store/index/totals.h"
#include "store/table/column_reader.h"
#include "store/table/table_state.h"

enum {
    /* A look-up searches every run, so they are as long as the memory for sorting them allows. */
    RUN_MAX_GROUPS = 96,
    RUN_MAX_BYTES = 320 << 20,
    MEMORY_SHARE = 3, /* the tasks together take one part in so many of the limit */
};

struct column_build {
    struct column columns[2]; /* of the index; the first is the indexed one */
    struct row_group *groups; /* of that column alone */
    const struct footer *indexed;
    struct schema totals;
    struct segment_writer *writers[PART_COUNT]; /* NULL for a part that is not tried */
    size_t first_task, task_count, written_groups;
};

struct run_task {
    const struct column_build *column;
    const struct row_group *groups;
    size_t number, first_written;
    struct run_size size;
    uint32_t list_count; /* if its totals were written */
};

/* The work on one segment. */
struct build {
    const struct indexing *indexing;
    struct arena arena;
    size_t column_count, task_count, task_bytes;
    struct column_build *columns;
    struct run_task *tasks;
    struct error *err;
};

static int collect_group(const struct row_group *group, uint32_t first_row,
                         struct postings *postings, struct arena *scratch, struct error *err)
{
    struct column_reader reader;
    int rc = 0;

    column_reader_open(&reader, group, 0, postings->isa);
    for (size_t block = 0; !rc && block < row_group_blocks(group); block++) {
        struct vector values;
        arena_reset(scratch);
        if (!(rc = column_decode(&reader, block, scratch, &values, err)))
            rc = postings_add(postings, values, first_row + block * BATCH_ROWS,
                              row_group_block_rows(group, block), scratch, err);
    }
    column_reader_close(&reader);
    return rc;
}

static int write_run(struct run_task *task, struct postings *postings, struct job *job,
                     struct arena *scratch, struct error *err)
{
    for (size_t i = 0; i < task->size.group_count; i++) {
        TRY(job_check(job, err));
        TRY(collect_group(&task->groups[i], i * CHUNK_MAX_ROWS, postings, scratch, err));
    }
    TRY(postings_sort(postings, job, err));
    task->size.null_count = postings->null_count;

    for (size_t first = 0; first < task->size.row_count; first += CHUNK_MAX_ROWS) {
        size_t count = MIN(task->size.row_count - first, CHUNK_MAX_ROWS);
        struct vector vectors[2];
        TRY(job_check(job, err));
        arena_reset(scratch);
        TRY(postings_read(postings, first, count, scratch, vectors, err));
        for (size_t i = 0; i < COUNT_OF(vectors); i++)
            TRY(segment_writer_put(
                task->column->writers[PART_POSTINGS], task->first_written + first / CHUNK_MAX_ROWS,
                i, task->column->columns[i].type, &vectors[i], count, postings->isa, scratch, err));
        job->rows_done += count;
    }
    return 0;
}

static int write_totals(struct run_task *task, const struct postings *postings,
                        const struct indexing *indexing, struct error *err)
{
    const struct column_build *column = task->column;
    struct totals_run run = { postings,
                              column->indexed,
                              task->groups - column->groups,
                              task->size.group_count,
                              &column->totals,
                              column->writers[PART_TOTALS],
                              task->number };

    return totals_write(&run, indexing->job, indexing->runtime->budget, &task->list_count, err);
}

static int run_task(void *context, size_t piece, struct error *err)
{
    struct build *build = context;
    const struct runtime *runtime = build->indexing->runtime;
    struct run_task *task = &build->tasks[piece];
    struct postings postings;
    struct arena scratch;

    arena_init(&scratch, runtime->budget);
    int rc = postings_init(&postings, type_lane(task->column->columns->type), task->size.row_count,
                           runtime, err);
    if (!rc)
        rc = write_run(task, &postings, build->indexing->job, &scratch, err);
    if (!rc && task->column->writers[PART_TOTALS])
        rc = write_totals(task, &postings, build->indexing, err);
    postings_fini(&postings);
    arena_fini(&scratch);
    return rc;
}

/* The CSV length is a bound on the text. */
static size_t sorting_bytes(const struct row_group *group)
{
    enum lane lane = type_lane(group->chunks->type);
    size_t size_bytes = group->row_count * postings_row_bytes(lane);

    for (size_t block = 0; lane == LANE_TEXT && block < row_group_blocks(group); block++)
        size_bytes += group->csv_bytes[block];
    return size_bytes;
}

static size_t memory_for_tasks(const struct runtime *runtime)
{
    return budget_limit(runtime->budget) / MEMORY_SHARE;
}

/* Divides the groups into runs of like length. */
static int add_tasks(struct build *build, struct column_build *column, size_t group_count)
{
    const struct runtime *runtime = build->indexing->runtime;
    size_t room = MIN(memory_for_tasks(runtime) / MIN(runtime->threads, 2), RUN_MAX_BYTES);
    size_t group_bytes = 1;

    for (size_t i = 0; i < group_count; i++)
        group_bytes = MAX(group_bytes, sorting_bytes(&column->groups[i]));
    size_t longest = MIN(MAX(room / group_bytes, 1), RUN_MAX_GROUPS);
    size_t length = divide_up(group_count, MAX(divide_up(group_count, longest), 1));
    build->task_bytes = MAX(build->task_bytes, length * group_bytes);

    column->first_task = build->task_count;
    for (size_t first = 0; first < group_count; first += length, column->task_count++) {
        struct run_task task = { column,
                                 column->groups + first,
                                 column->task_count,
                                 column->written_groups,
                                 { MIN(length, group_count - first) } };
        for (size_t i = 0; i < task.size.group_count; i++)
            task.size.row_count += task.groups[i].row_count;
        column->written_groups += divide_up(task.size.row_count, CHUNK_MAX_ROWS);
        if (!ARENA_PUSH(&build->arena, build->tasks, build->task_count, task))
            return error_memory(build->err);
    }
    return 0;
}

static int add_column(struct build *build, const struct segment *segment,
                      const struct column *indexed)
{
    struct column_build *column = &build->columns[build->column_count++];
    struct segment whole = { .body = segment->body };
    struct error *err = build->err;
    const struct footer *footer;
    struct row_totals totals;

    column->columns[INDEX_VALUES] = (struct column){ .type = indexed->type, .id = indexed->id };
    column->columns[INDEX_ROWS] =
        (struct column){ .type = TYPE_OF(TYPE_INTEGER), .id = ~indexed->id };
    TRY(segment_footer(segment, &footer, err));
    if (!(column->groups = ARENA_NEW(&build->arena, struct row_group, footer->group_count)))
        return error_memory(err);
    TRY(segment_view(&whole, &(struct schema){ 1, indexed }, &build->arena, column->groups, &totals,
                     err));
    build->indexing->job->rows_total += totals.row_count;
    TRY(add_tasks(build, column, footer->group_count));
    if (segment_is_inline(segment) && column->task_count == 1)
        return segment_writer_create_inline(segment->body->file->set, 2,
                                            &column->writers[PART_POSTINGS], err);
    TRY(segment_writer_create(build->indexing->store, 2, &column->writers[PART_POSTINGS], err));

    column->indexed = footer;
    if (totals.row_count >= TOTALS_MIN_ROWS)
        TRY(totals_schema(indexed->type, &footer->schema, &build->arena, &column->totals, err));
    if (!column->totals.column_count)
        return 0;
    return segment_writer_create(build->indexing->store, column->totals.column_count,
                                 &column->writers[PART_TOTALS], err);
}

static int finish_part(const struct build *build, const struct column_build *column,
                       enum index_part part, struct column_index **list)
{
    const struct run_task *tasks = build->tasks + column->first_task;
    bool is_totals = part == PART_TOTALS;
    struct segment *segment;

    TRY(segment_writer_seal(
        column->writers[part], is_totals ? &column->totals : &(struct schema){ 2, column->columns },
        is_totals ? column->task_count : column->written_groups, &segment, build->err));
    struct column_index *index =
        column_index_push(list, column->columns->id, part, segment, column->task_count);
    segment_unref(segment);
    for (size_t i = 0; index && i < column->task_count; i++)
        index->runs[i] = is_totals
                             ? (struct run_size){ tasks[i].size.group_count, tasks[i].list_count }
                             : tasks[i].size;
    return index ? 0 : error_memory(build->err);
}

/* Totals are kept if every run has them. */
static int finish_column(const struct build *build, const struct column_build *column,
                         struct column_index **list)
{
    TRY(finish_part(build, column, PART_POSTINGS, list));
    for (size_t i = 0; i < column->task_count; i++)
        if (!build->tasks[column->first_task + i].list_count)
            return 0;
    return finish_part(build, column, PART_TOTALS, list);
}

/* Does the tasks, and adds their columns to `list`. */
static int finish_columns(struct build *build, struct column_index **list)
{
    struct runtime runtime = *build->indexing->runtime;

    if (!build->task_count)
        return 0;
    runtime.threads = MIN(runtime.threads, MAX(memory_for_tasks(&runtime) / build->task_bytes, 1));
    TRY(runtime_try_each(&runtime, build->task_count, run_task, build, build->err));
    for (size_t i = 0; i < build->column_count; i++)
        TRY(finish_column(build, &build->columns[i], list));
    return 0;
}

/* A segment with the same body that has an index of the column, or NULL. */
static const struct segment *find_built(const struct indexing *indexing,
                                        const struct segment *segment, uint32_t column_id)
{
    if (segment_find_index(segment, column_id, PART_POSTINGS))
        return segment;
    for (size_t d = 0; d < indexing->donor_count; d++) {
        const struct table_contents *donor = &indexing->donors[d]->contents;
        for (size_t i = 0; i < donor->segment_count; i++)
            if (donor->segments[i]->body == segment->body &&
                segment_find_index(donor->segments[i], column_id, PART_POSTINGS))
                return donor->segments[i];
    }
    return NULL;
}

static int take_over(const struct segment *built, uint32_t column_id, struct column_index **list,
                     struct error *err)
{
    for (const struct column_index *index = built->indexes; index; index = index->next) {
        if (index->column_id != column_id)
            continue;
        if (!column_index_push(list, column_id, index->part, index->segment, index->run_count))
            return error_memory(err);
        memcpy((*list)->runs, index->runs, index->run_count * sizeof *index->runs);
    }
    return 0;
}

static int list_indexes(struct build *build, const struct schema *listed,
                        const struct segment *segment, struct column_index **list)
{
    if (!(build->columns = ARENA_NEW(&build->arena, struct column_build, listed->column_count)))
        return error_memory(build->err);

    for (size_t i = 0; i < listed->column_count; i++) {
        const struct column *column = &listed->columns[i];
        const struct segment *built = find_built(build->indexing, segment, column->id);
        if (built)
            TRY(take_over(built, column->id, list, build->err));
        else if (segment_row_count(segment) >= build->indexing->min_rows)
            TRY(add_column(build, segment, column));
    }
    return finish_columns(build, list);
}

static bool is_current(const struct segment *segment, const struct schema *listed,
                       uint64_t min_rows)
{
    size_t count = 0;

    for (const struct column_index *index = segment->indexes; index; index = index->next) {
        if (schema_find_id(listed, index->column_id, 0) < 0)
            return false;
        count += index->part == PART_POSTINGS;
    }
    return count == listed->column_count || segment_row_count(segment) < min_rows;
}

static int add_indexed(const struct segment *segment, const struct schema *listed,
                       const struct indexing *indexing, struct segment_list *list,
                       struct error *err)
{
    struct build build = { indexing, .err = err };
    struct segment *copy = segment_copy(segment, 0);
    if (!copy)
        return error_memory(err);

    column_index_unref(copy->indexes);
    copy->indexes = NULL;
    arena_init(&build.arena, indexing->runtime->budget);
    int rc = list_indexes(&build, listed, segment, &copy->indexes);
    for (size_t i = 0; i < build.column_count; i++)
        for (enum index_part part = 0; part < PART_COUNT; part++)
            segment_writer_destroy(build.columns[i].writers[part]);
    arena_fini(&build.arena);
    if (!rc)
        return segment_list_add(list, copy, err);
    segment_unref(copy);
    return rc;
}

/* Leaves `*out` alone if nothing is to change. */
static int reindex(const struct table *table, const struct indexing *indexing,
                   struct segment_list *list, struct table **out, struct error *err)
{
    const struct table_contents *contents = &table->contents;
    struct column *columns = NULL;
    size_t count = 0, first = 0;

    for (size_t i = 0; contents->index_count && i < contents->schema.column_count; i++)
        if (table_lists_column(contents, contents->schema.columns[i].id) &&
            !ARENA_PUSH(list->arena, columns, count, contents->schema.columns[i]))
            return error_memory(err);

    const struct schema listed = { count, columns };
    while (first < contents->segment_count &&
           is_current(contents->segments[first], &listed, indexing->min_rows))
        first++;
    if (first == contents->segment_count)
        return 0;
    for (size_t i = 0; i < contents->segment_count; i++)
        TRY(is_current(contents->segments[i], &listed, indexing->min_rows)
                ? segment_list_share(list, &contents->segments[i], 1, err)
                : add_indexed(contents->segments[i], &listed, indexing, list, err));

    struct table_contents indexed = contents_with(contents, list->segments, list->count);
    return table_derive(table, &indexed, out, err);
}

int table_reindex(struct table **table, const struct indexing *indexing, struct error *err)
{
    struct arena arena;
    struct segment_list list = { &arena };
    struct table *indexed = NULL;

    arena_init(&arena, indexing->runtime->budget);
    int rc = reindex(*table, indexing, &list, &indexed, err);
    segment_list_cut(&list, 0);
    arena_fini(&arena);
    if (rc)
        error_prefix(err, "indexing table \"%s\"", (*table)->contents.name);
    if (rc || indexed) {
        table_unref(*table);
        *table = indexed;
    }
    return rc;
}
