#include "store/table/compaction.h"

#include "store/index/index_build.h"
#include "store/table/rewrite.h"
#include "store/table/store_state.h"
#include "store/table/table_state.h"

enum {
    BUSY_RUN_SEGMENTS = 8,
    /* Below this, the cost of writing a segment is not in its rows. */
    TINY_ROWS = 64,
    /* A merge makes no more than this, which bounds its time and the disk space that it borrows. */
    MERGE_MAX_ROWS = 8 << 20,
    MERGE_MAX_CSV_BYTES = 1 << 30,
    /* A segment is written again once one row in so many is deleted. */
    DELETED_SHARE = 10,
};

/* The run that ends before `end`, and takes in each segment no larger than all that follow it. */
static struct run run_before(struct segment *const *segments, size_t end, enum effort effort)
{
    uint64_t rows = 0, csv_bytes = 0, largest = 0;
    uint64_t tiny = effort == EFFORT_BUSY ? TINY_ROWS : BATCH_ROWS;
    size_t first = end;

    for (; first > 0; first--) {
        const struct row_totals *next = &segments[first - 1]->totals;
        if (first < end &&
            (next->row_count > MAX(rows, tiny) || rows + next->row_count > MERGE_MAX_ROWS ||
             csv_bytes + next->csv_bytes > MERGE_MAX_CSV_BYTES))
            break;
        rows += next->row_count;
        csv_bytes += next->csv_bytes;
        largest = MAX(largest, next->row_count);
    }
    bool pays = end - first >= (effort == EFFORT_BUSY ? BUSY_RUN_SEGMENTS : 2) &&
                (3 * largest <= 2 * rows || largest <= tiny);
    return (struct run){ first, pays ? end - first : 0 };
}

struct run compaction_pick(struct segment *const *segments, size_t count, enum effort effort)
{
    for (size_t end = count; end > 0; end--) {
        struct run run = run_before(segments, end, effort);
        if (run.count)
            return run;

        const struct segment *last = segments[end - 1];
        uint64_t deleted = segment_deleted_count(last);
        if (deleted && (effort == EFFORT_THOROUGH ||
                        deleted * DELETED_SHARE >= deleted + last->totals.row_count))
            return (struct run){ end - 1, 1 };
    }
    return (struct run){ 0 };
}

/* Finds the bodies of the run that was merged, still side by side and in the same columns. */
static bool find_run(const struct table_contents *now, const struct table_contents *merged,
                     size_t *first)
{
    for (*first = 0; *first < now->segment_count; ++*first)
        if (now->segments[*first]->body == merged->segments[0]->body)
            break;
    if (*first + merged->segment_count > now->segment_count)
        return false;
    for (size_t i = 0; i < merged->segment_count; i++)
        if (now->segments[*first + i]->body != merged->segments[i]->body)
            return false;
    return schema_is_laid_out_alike(&now->schema, &merged->schema);
}

/* Walks the rows of the old segments and of the merged one in step. */
struct catching_up {
    struct row_set *lost;
    const struct row_group *group; /* where the next row of the merged segment is */
    size_t row;
    bool is_obsolete; /* a row has come back, as when an older version is restored */
};

static int catch_up_group(struct catching_up *at, size_t row_count, const struct deletes *then,
                          const struct deletes *now, struct error *err)
{
    for (size_t row = 0; row < row_count; row++) {
        bool is_deleted = now && mask_test(now->mask, row);
        if (then && mask_test(then->mask, row)) {
            at->is_obsolete |= !is_deleted;
            continue;
        }
        if (at->row == at->group->row_count)
            at->group++, at->row = 0;
        if (is_deleted)
            TRY(row_set_add(at->lost, at->group->first_row_id + at->row, err));
        at->row++;
    }
    return 0;
}

/* A table of the merged segment, less the rows deleted during the merge; or NULL if it is useless.
 */
static int catch_up(const struct table_contents *merged, struct segment *const *now,
                    struct table *result, const struct runtime *runtime, struct table **out,
                    struct error *err)
{
    if (memcmp(merged->segments, now, merged->segment_count * sizeof *now) == 0) {
        *out = table_ref(result);
        return 0;
    }
    struct row_set lost;
    int rc = row_set_init(&lost, result, runtime->budget, err);
    struct catching_up at = { &lost, lost.groups };
    for (size_t i = 0; !rc && i < merged->segment_count; i++) {
        const struct footer *footer = now[i]->body->footer;
        for (size_t g = 0; !rc && g < footer->group_count; g++)
            rc = catch_up_group(&at, footer->groups[g].row_count,
                                segment_deletes(merged->segments[i], g), segment_deletes(now[i], g),
                                err);
    }
    if (!rc && !at.is_obsolete)
        rc = row_set_subtract(&lost, runtime, out, err);
    row_set_fini(&lost);
    return rc;
}

static int splice(struct transaction *transaction, const struct table *now, struct run run,
                  const struct table_contents *middle, const struct runtime *runtime,
                  struct error *err)
{
    const struct table_contents *old = &now->contents;
    struct segment_list list = { &transaction->arena };
    size_t end = run.first + run.count;
    struct table *table;
    int rc;

    if (!(rc = segment_list_share(&list, old->segments, run.first, err)) &&
        !(rc = segment_list_share(&list, middle->segments, middle->segment_count, err)) &&
        !(rc = segment_list_share(&list, old->segments + end, old->segment_count - end, err))) {
        struct table_contents contents = contents_with(old, list.segments, list.count);
        rc = table_derive(now, &contents, &table, err);
    }
    segment_list_cut(&list, 0);
    TRY(rc);
    /* An index may have been created or dropped during the merge. */
    struct indexing indexing = { transaction->store, runtime, &(struct job){ 0 },
                                 INDEX_MIN_APPENDED_ROWS };
    TRY(table_reindex(&table, &indexing, err));
    return transaction_substitute(transaction, table, err);
}

static int substitute(struct transaction *transaction, const struct table_contents *merged,
                      struct table *result, const struct runtime *runtime, struct error *err)
{
    const struct table *now = transaction_table(transaction, merged->name);
    struct run run = { .count = merged->segment_count };
    if (!now || !find_run(&now->contents, merged, &run.first))
        return 0;

    struct table *rest = NULL;
    TRY(catch_up(merged, now->contents.segments + run.first, result, runtime, &rest, err));
    int rc = rest ? splice(transaction, now, run, &rest->contents, runtime, err) : 0;
    table_unref(rest);
    return rc;
}

static int merge_run(struct store *store, const struct table *table, struct run run,
                     const struct runtime *runtime, struct job *job, struct error *err)
{
    const struct table_contents *contents = &table->contents;
    struct rewrite rewrite = { contents_with(contents, contents->segments + run.first, run.count),
                               &contents->schema };
    struct segment *segment;
    struct table *result;
    struct transaction *transaction;

    TRY(rewrite_segments(store, &rewrite, runtime, job, &segment, err));
    struct table_contents alone = contents_with(contents, &segment, 1);
    int rc = table_derive(table, &alone, &result, err);
    segment_unref(segment);
    TRY(rc);
    TRY(table_reindex(&result, &(struct indexing){ store, runtime, job }, err));
    if (!(rc = transaction_begin_with(store, &contents->name, 1, job, &transaction, err)))
        rc = transaction_end(transaction,
                             substitute(transaction, &rewrite.from, result, runtime, err), err);
    table_unref(result);
    return rc;
}

int compaction_run(struct store *store, const char *name, enum effort effort,
                   const struct runtime *runtime, struct job *job, struct error *err)
{
    /* Each segment needs at most two turns. What writers add meanwhile is left for another time. */
    for (size_t turn = 0, turns = SIZE_MAX; turn < turns; turn++) {
        struct snapshot *snapshot = store_snapshot(store);
        struct table *table = table_ref(snapshot_find(snapshot, name));
        snapshot_unref(snapshot);
        if (!table)
            break;

        const struct table_contents *contents = &table->contents;
        struct run run = compaction_pick(contents->segments, contents->segment_count, effort);
        if (turn == 0)
            turns = 2 * contents->segment_count;
        int rc = run.count ? merge_run(store, table, run, runtime, job, err) : 0;
        table_unref(table);
        if (rc || !run.count)
            return rc;
    }
    return 0;
}

int store_compact(struct store *store, const char *name, const struct runtime *runtime,
                  struct job *job, struct error *err)
{
    TRY(store_check_writable(store, err));
    return compaction_run(store, name, EFFORT_THOROUGH, runtime, job, err);
}
