#include "query/scan/index_test.h"

#include <stdlib.h>

#include "query/func/function.h"

static const struct expr *without_not(const struct expr *expr)
{
    return expr->kind == EXPR_NOT ? expr->args[0] : expr;
}

/* A pattern's text before its first wildcard, and what follows that. */
struct like_shape {
    size_t literal_size; /* with its escapes */
    bool is_whole, is_prefix;
};

static struct like_shape shape_of(struct text pattern)
{
    size_t size = 0, end;

    while (size < pattern.size && pattern.data[size] != '%' && pattern.data[size] != '_')
        size += 1 + (pattern.data[size] == '\\');
    for (end = size; end < pattern.size && pattern.data[end] == '%';)
        end++;
    return (struct like_shape){ size, size == pattern.size, end == pattern.size };
}

static bool is_constant_like(const struct expr *expr)
{
    return expr->kind == EXPR_CALL && strcmp(expr->function->name, "~~") == 0 && !expr->can_fail &&
           expr->args[1]->kind == EXPR_CONSTANT && !expr->args[1]->constant.is_null;
}

bool index_can_answer(const struct predicate *leaf)
{
    const struct expr *test = without_not(leaf->expr);

    if (leaf->kind == PREDICATE_RANGE)
        return true;
    if (!test->arg_count || test->args[0]->kind != EXPR_COLUMN)
        return false;
    if (!is_constant_like(test))
        return test->kind == EXPR_IS_NULL || test->kind == EXPR_IN;

    struct like_shape shape = shape_of(test->args[1]->constant.text);
    return shape.is_prefix || (shape.literal_size && test == leaf->expr);
}

/* UTF-8 has no byte 0xff, so the last byte of a prefix can always be raised. */
static int request_like(struct text pattern, struct range *range, struct arena *arena,
                        struct index_request *out, struct error *err)
{
    struct like_shape shape = shape_of(pattern);
    char *low = arena_bytes(arena, pattern.size), *high = arena_bytes(arena, pattern.size);
    size_t size = 0;
    if (!low || !high)
        return error_memory(err);

    for (size_t i = 0; i < shape.literal_size; i++, size++) {
        i += pattern.data[i] == '\\';
        low[size] = high[size] = pattern.data[i];
    }
    *range = (struct range){ { .text = { low, size } }, { .text = { high, size } } };
    if (!shape.is_whole && size)
        high[size - 1]++;
    range->high.is_null = !shape.is_whole && !size;
    range->high_open = !shape.is_whole;
    out->is_exact = shape.is_prefix;
    return 0;
}

static void request_list(const struct expr *in, struct range *ranges, struct index_request *out)
{
    out->range_count = 0;
    for (size_t i = 1; i < in->arg_count; i++)
        if (!in->args[i]->constant.is_null)
            ranges[out->range_count++] =
                (struct range){ in->args[i]->constant, in->args[i]->constant };
    /* NOT IN is never true of a list that has a NULL. */
    if (out->is_negated && out->range_count < in->arg_count - 1)
        *out = (struct index_request){ .is_exact = true };
}

int index_request_of(const struct predicate *leaf, struct arena *arena, struct index_request *out,
                     struct error *err)
{
    const struct expr *test = without_not(leaf->expr);

    if (leaf->kind == PREDICATE_RANGE) {
        *out = (struct index_request){ 1, &leaf->range, leaf->range.negated, .is_exact = true };
        return 0;
    }
    if (test->kind == EXPR_IS_NULL) {
        *out = (struct index_request){ .wants_null = true, .is_exact = true };
        return 0;
    }
    struct range *ranges = ARENA_NEW(arena, struct range, test->arg_count - 1);
    if (!ranges)
        return error_memory(err);
    *out = (struct index_request){ 1, ranges, test != leaf->expr, .is_exact = true };
    if (test->kind != EXPR_IN)
        return request_like(test->args[1]->constant.text, ranges, arena, out, err);
    request_list(test, ranges, out);
    return 0;
}

int scan_open_index(struct scan_spec *spec, size_t place, struct arena *arena, struct error *err)
{
    struct scan_column *column = &spec->columns[place];

    column->wants_index = true;
    if (!spec->may_use_indexes || column->runs || !scan_column_is_indexed(spec, place))
        return 0;
    int rc = table_index_runs(spec->table, column->source, arena, &column->runs, &column->run_count,
                              err);
    if (rc)
        return error_wrap(err, rc, "reading an index of table \"%s\"", spec->table->contents.name);
    for (size_t i = 0; i < column->run_count; i++)
        column->indexed_rows += column->runs[i].row_count;
    return 0;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return (a->first > b->first) - (a->first < b->first);
}

static void tidy(struct span_list *list)
{
    size_t kept = 0;

    if (list->count < 2)
        return;
    qsort(list->spans, list->count, sizeof *list->spans, compare_spans);
    for (size_t i = 1; i < list->count; i++) {
        if (list->spans[i].first <= list->spans[kept].end)
            list->spans[kept].end = MAX(list->spans[kept].end, list->spans[i].end);
        else
            list->spans[++kept] = list->spans[i];
    }
    list->count = kept + 1;
}

static int add_span(struct span_list *list, struct span span, struct arena *arena,
                    struct error *err)
{
    bool added = span.first >= span.end || ARENA_PUSH(arena, list->spans, list->count, span);
    return added ? 0 : error_memory(err);
}

/* Leaves the postings below `end` that the list lacks. */
static int complement(struct span_list *list, uint32_t end, struct arena *arena, struct error *err)
{
    struct span_list old = *list;
    uint32_t next = 0;

    tidy(&old);
    *list = (struct span_list){ 0 };
    for (size_t i = 0; i < old.count; next = old.spans[i++].end)
        TRY(add_span(list, (struct span){ next, old.spans[i].first }, arena, err));
    return add_span(list, (struct span){ next, end }, arena, err);
}

static int search_run(struct index_cursor *cursor, const struct index_request *request,
                      struct span_list *list, struct arena *arena, struct error *err)
{
    const struct index_run *run = cursor->run;

    for (size_t i = 0; i < request->range_count; i++) {
        struct span span;
        TRY(index_cursor_find(cursor, &request->ranges[i], &span, err));
        TRY(add_span(list, span, arena, err));
    }
    if (request->is_negated)
        TRY(complement(list, run->value_count, arena, err));
    if (request->wants_null)
        TRY(add_span(list, (struct span){ run->value_count, run->row_count }, arena, err));
    tidy(list);
    return 0;
}

static bool is_one_value(const struct index_request *request, enum lane lane)
{
    const struct range *range = request->ranges;

    if (request->is_negated || request->range_count + request->wants_null != 1)
        return false;
    return request->wants_null || (!range->low.is_null && !range->high.is_null &&
                                   value_compare(lane, &range->low, &range->high) == 0);
}

int index_test_create(const struct scan_spec *spec, size_t place,
                      const struct index_request *request, const struct runtime *runtime,
                      struct arena *arena, struct index_test **out, struct error *err)
{
    static const struct index_request everything = { .is_negated = true, .wants_null = true };
    const struct scan_column *column = &spec->columns[place];
    struct span_list *lists = ARENA_NEW(arena, struct span_list, column->run_count);
    struct index_cursor cursor;
    int rc = 0;
    if (!lists || !(*out = ARENA_NEW(arena, struct index_test, 1)))
        return error_memory(err);

    request = request ? request : &everything;
    **out = (struct index_test){ place, column, lists,
                                 is_one_value(request, type_lane(scan_column_type(spec, place))) };
    index_cursor_init(&cursor, runtime);
    for (size_t i = 0; !rc && i < column->run_count; i++) {
        index_cursor_move(&cursor, &column->runs[i]);
        rc = search_run(&cursor, request, &lists[i], arena, err);
    }
    index_cursor_fini(&cursor);
    return rc;
}

/* An intersection is what the union of the complements lacks. */
int index_test_merge(struct index_test *test, struct index_test *other, bool unites,
                     struct arena *arena, struct error *err)
{
    test->is_one_value = !unites && (test->is_one_value || other->is_one_value);
    for (size_t i = 0; i < test->column->run_count; i++) {
        struct span_list *list = &test->lists[i], *more = &other->lists[i];
        uint32_t end = test->column->runs[i].row_count;
        if (!unites) {
            TRY(complement(list, end, arena, err));
            TRY(complement(more, end, arena, err));
        }
        for (size_t s = 0; s < more->count; s++)
            TRY(add_span(list, more->spans[s], arena, err));
        if (!unites)
            TRY(complement(list, end, arena, err));
    }
    return 0;
}

void index_test_tidy(struct index_test *test)
{
    for (size_t i = 0; i < test->column->run_count; i++)
        tidy(&test->lists[i]);
}

uint64_t index_test_postings(const struct index_test *test)
{
    uint64_t count = 0;

    for (size_t i = 0; i < test->column->run_count; i++)
        for (size_t s = 0; s < test->lists[i].count; s++)
            count += test->lists[i].spans[s].end - test->lists[i].spans[s].first;
    return count;
}

bool run_has_deletes(const struct scan_spec *spec, const struct index_run *run)
{
    for (size_t i = 0; i < run->group_count; i++)
        if (spec->groups[run->first_group + i].deleted)
            return true;
    return false;
}
