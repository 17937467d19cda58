#include "query/scan/summary.h"

#include "query/scan/index_lookup.h"
#include "query/scan/zones.h"
#include "store/index/totals.h"

static const struct chunk *chunk_at(const struct scan_spec *spec, const struct row_group *group,
                                    size_t place)
{
    return &group->chunks[spec->columns[place].source];
}

/* Whether an order key of the chunk stands for one value. Among floats, 0 may also be -0. */
static bool names_value(const struct chunk *chunk, int64_t key)
{
    enum lane lane = type_lane(chunk->type);

    if (lane == LANE_F64)
        return key != 0;
    return lane_is_integer(lane) && (lane < LANE_I128 || (key > INT64_MIN && key < INT64_MAX));
}

static struct value bound_value(const struct chunk *chunk, int64_t key)
{
    if (chunk->bounds.min > chunk->bounds.max)
        return (struct value){ .is_null = true };
    if (type_lane(chunk->type) == LANE_F64)
        return (struct value){ .real = real_of_order_key(key) };
    return (struct value){ .integer = key };
}

/* Deleted rows count in the statistics, so those hold only of a column whose rows are all alike. */
static bool has_result(const struct scan_spec *spec, const struct summary_call *call,
                       const struct row_group *group)
{
    if (call->function == SUMMARY_ROWS)
        return true;

    const struct chunk *chunk = chunk_at(spec, group, call->place);
    if (chunk->null_count == group->row_count)
        return true;
    switch (call->function) {
    case SUMMARY_COUNT:
        return !group->deleted || !chunk->null_count;
    case SUMMARY_SUM:
        return chunk->has_sum;
    default:
        return !group->deleted &&
               names_value(chunk,
                           call->function == SUMMARY_MIN ? chunk->bounds.min : chunk->bounds.max);
    }
}

struct value summary_group_result(const struct scan_spec *spec, const struct summary_call *call,
                                  const struct row_group *group)
{
    uint32_t row_count = group->row_count - group->deleted_count;
    if (call->function == SUMMARY_ROWS)
        return (struct value){ .integer = row_count };

    const struct chunk *chunk = chunk_at(spec, group, call->place);
    switch (call->function) {
    case SUMMARY_COUNT:
        return (struct value){ .integer = row_count - MIN(chunk->null_count, row_count) };
    case SUMMARY_SUM:
        return (struct value){ .integer = chunk->sum,
                               .is_null = chunk->null_count == group->row_count };
    default:
        return bound_value(chunk,
                           call->function == SUMMARY_MIN ? chunk->bounds.min : chunk->bounds.max);
    }
}

struct value summary_group_key(const struct scan_spec *spec, const struct scan_summary *summary,
                               const struct row_group *group)
{
    const struct chunk *chunk = chunk_at(spec, group, summary->key);

    return bound_value(chunk, chunk->bounds.min);
}

static bool has_statistics(const struct scan_spec *spec, const struct scan_summary *summary,
                           const struct row_group *group)
{
    if (summary->key != NO_PLACE) {
        const struct chunk *key = chunk_at(spec, group, summary->key);
        bool has_one_value = !key->null_count && key->bounds.min == key->bounds.max &&
                             names_value(key, key->bounds.min);
        if (group->deleted_count == group->row_count ||
            (!has_one_value && key->null_count < group->row_count))
            return false;
    }
    for (size_t i = 0; i < summary->call_count; i++)
        if (!has_result(spec, &summary->calls[i], group))
            return false;
    return true;
}

static bool calls_only(const struct scan_summary *summary, unsigned functions)
{
    for (size_t i = 0; i < summary->call_count; i++)
        if (!(functions >> summary->calls[i].function & 1))
            return false;
    return true;
}

bool summary_skips_postings(const struct scan_summary *summary)
{
    return summary->key == NO_PLACE && calls_only(summary, ~(1U << SUMMARY_SUM));
}

/* Whether the calls read only columns of the kind that an index has totals of. */
static bool reads_exact_numbers(const struct scan_spec *spec, const struct scan_summary *summary)
{
    for (size_t i = 0; i < summary->call_count; i++)
        if (summary->calls[i].place != NO_PLACE &&
            type_lane(scan_column_type(spec, summary->calls[i].place)) > LANE_I64)
            return false;
    return true;
}

/* The key, or else a column that is looked up and may have totals, or else one that a call reads.
 */
static size_t leading_place(const struct scan_spec *spec, const struct scan_summary *summary)
{
    size_t place = summary->key;

    if (place == NO_PLACE && spec->lookup && spec->lookup->test &&
        reads_exact_numbers(spec, summary))
        place = spec->lookup->test->place;
    for (size_t i = 0; place == NO_PLACE && i < summary->call_count; i++)
        place = summary->calls[i].place;
    return place;
}

/* Whether the calls read that column alone, and its sorted values can stand for it. They cannot
 * where equal values may differ, as 0 and -0 do, or where a sum of many may overflow on the way. */
static bool values_do(const struct scan_spec *spec, const struct scan_summary *summary)
{
    for (size_t i = 0; i < summary->call_count; i++)
        if (summary->calls[i].place != NO_PLACE && summary->calls[i].place != summary->place)
            return false;
    if (summary->place == NO_PLACE)
        return false;

    enum lane lane = type_lane(scan_column_type(spec, summary->place));
    if (lane == LANE_F64 || lane == LANE_INTERVAL)
        return summary->key == NO_PLACE &&
               calls_only(summary, 1U << SUMMARY_ROWS | 1U << SUMMARY_COUNT);
    return lane != LANE_I128 || calls_only(summary, ~(1U << SUMMARY_SUM));
}

static int has_dictionary(const struct scan_spec *spec, size_t place, const struct row_group *group,
                          enum isa isa, bool *out, struct error *err)
{
    struct column_reader reader;
    struct vector values;
    size_t count = 0;

    column_reader_open(&reader, group, spec->columns[place].source, isa);
    int rc = column_distinct(&reader, &values, &count, err);
    column_reader_close(&reader);
    *out = count > 0;
    return rc;
}

/* Answers the groups that the filter wholly accepts, among those that are still to be scanned. */
static int use_metadata(const struct scan_spec *spec, struct scan_summary *summary,
                        bool tries_dictionaries, enum isa isa, struct error *err)
{
    summary->rows_to_scan = 0;
    for (size_t i = 0; i < spec->group_count; i++) {
        const struct row_group *group = &spec->groups[i];
        if (summary->answers[i] != ANSWER_SCAN)
            continue;
        enum verdict verdict =
            spec->predicate ? zones_judge(spec, spec->predicate, group, ZONE_WHOLE) : VERDICT_ALL;
        bool is_whole = verdict == VERDICT_ALL && spec->skip_blocks, is_listed = false;
        if (is_whole && has_statistics(spec, summary, group)) {
            summary->answers[i] = ANSWER_STATISTICS;
            continue;
        }
        if (is_whole && tries_dictionaries && !group->deleted)
            TRY(has_dictionary(spec, summary->place, group, isa, &is_listed, err));
        if (is_listed)
            summary->answers[i] = ANSWER_DICTIONARY;
        else if (verdict != VERDICT_NONE)
            summary->rows_to_scan += group->row_count;
    }
    return 0;
}

size_t summary_totals_column(const struct scan_spec *spec, const struct summary_call *call,
                             const struct index_run *run)
{
    static const enum total totals[] = { [SUMMARY_COUNT] = TOTAL_COUNT,
                                         [SUMMARY_SUM] = TOTAL_SUM,
                                         [SUMMARY_MIN] = TOTAL_MIN,
                                         [SUMMARY_MAX] = TOTAL_MAX };
    if (call->function == SUMMARY_ROWS)
        return TOTALS_ROWS;

    const struct column *columns = spec->table->contents.schema.columns;
    size_t first = totals_find(run->totals_schema, &columns[spec->columns[call->place].source]);
    return first ? first + totals[call->function] : 0;
}

/* How the index can answer for one run. */
static enum group_answer run_answer(const struct scan_spec *spec,
                                    const struct scan_summary *summary, const struct index_run *run,
                                    bool has_values)
{
    bool has_totals = run->totals && !run_has_deletes(spec, run) &&
                      !(has_values && summary_skips_postings(summary));

    for (size_t i = 0; has_totals && i < summary->call_count; i++)
        has_totals = summary_totals_column(spec, &summary->calls[i], run);
    return has_totals ? ANSWER_TOTALS : has_values ? ANSWER_INDEX : ANSWER_SCAN;
}

static double run_cost(const struct scan_spec *spec, const struct index_run *run,
                       enum group_answer answer, double postings, double distinct)
{
    double lists = MIN(distinct, postings);

    if (answer == ANSWER_TOTALS)
        return COST_INDEX_SEARCH + run->totals->row_count * COST_TOTALS_ROW;
    return lists * COST_POSTING_LIST +
           (run_has_deletes(spec, run) ? postings * COST_POSTING
                                       : MIN(lists, postings / BATCH_ROWS) * COST_INDEX_SEARCH);
}

/* Takes the runs that the index answers for less than their share of `cost`, which is that of
 * scanning the rows that are left. It takes over what metadata would have answered in them. */
static int use_index(const struct scan_spec *spec, struct scan_summary *summary,
                     const struct index_test *test, bool has_values, double cost, struct error *err)
{
    const struct scan_column *column = test->column;
    double share = (double)index_test_postings(test) / (double)column->indexed_rows;
    struct column_summary values = { .distinct = 1 };

    if (has_values && !summary_skips_postings(summary))
        TRY(table_summarise(spec->table, column->source, &values, err));
    for (const struct index_run *run = column->runs; run < column->runs + column->run_count;
         run++) {
        enum group_answer answer = run_answer(spec, summary, run, has_values);
        if (answer == ANSWER_SCAN ||
            (!spec->forces_indexes &&
             run_cost(spec, run, answer, share * run->row_count, values.distinct) >=
                 cost * run->row_count / (double)column->indexed_rows))
            continue;
        summary->test = test;
        summary->rows_to_scan -= MIN(summary->rows_to_scan, run->row_count);
        memset(summary->answers + run->first_group, answer, run->group_count);
    }
    return 0;
}

/* The postings that are the rows which pass, if there are such. */
static int find_test(struct scan_spec *spec, size_t place, const struct runtime *runtime,
                     struct arena *arena, const struct index_test **out, struct error *err)
{
    struct index_test *all = NULL;

    *out = index_lookup_sole_test(spec, place);
    if (spec->condition)
        return 0;
    TRY(scan_open_index(spec, place, arena, err));
    if (spec->columns[place].run_count)
        TRY(index_test_create(spec, place, NULL, runtime, arena, &all, err));
    *out = all;
    return 0;
}

int summary_plan(struct scan_spec *spec, struct scan_summary *summary, double cost,
                 const struct runtime *runtime, struct arena *arena, struct error *err)
{
    summary->place = leading_place(spec, summary);
    bool has_values = values_do(spec, summary);
    bool ignores_repeats = calls_only(summary, 1U << SUMMARY_MIN | 1U << SUMMARY_MAX);
    const struct index_test *test = NULL;

    if (!(summary->answers = ARENA_NEW(arena, uint8_t, spec->group_count)))
        return error_memory(err);
    summary->rows_to_scan = spec->candidate_rows;
    if (!spec->is_pinpointed)
        TRY(use_metadata(spec, summary, has_values && ignores_repeats, runtime->isa, err));
    bool may_have_totals = summary->place != NO_PLACE &&
                           (summary->key != NO_PLACE || spec->lookup) &&
                           reads_exact_numbers(spec, summary);
    if ((has_values || may_have_totals) && summary->rows_to_scan)
        TRY(find_test(spec, summary->place, runtime, arena, &test, err));

    cost *= (double)summary->rows_to_scan / MAX((double)spec->candidate_rows, 1);
    if (test)
        TRY(use_index(spec, summary, test, has_values, cost, err));
    for (size_t i = 0; i < spec->group_count; i++)
        summary->group_counts[summary->answers[i]]++;
    return 0;
}

const char *scan_path_name(const struct scan_spec *spec)
{
    const struct scan_summary *summary = spec->summary;

    if (scan_selects_by_index(spec) || (summary && summary->test))
        return "MultiIndexScan";
    if (summary)
        return "MetadataScan";
    return spec->path == SCAN_PROJECTION ? "ProjectionScan" : "ImpliedIndexScan";
}
