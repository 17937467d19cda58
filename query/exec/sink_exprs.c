#include "query/exec/sink_exprs.h"

#include "query/exec/column_source.h"
#include "query/func/build.h"
#include "query/func/program.h"

int sink_exprs_init(struct sink_exprs *list, struct execution *execution, const struct plan *input,
                    struct error *err)
{
    *list = (struct sink_exprs){ execution, input, plan_places(input, &execution->arena),
                                 .programs = ARENA_NEW(&execution->arena, struct program *,
                                                       execution->runtime.threads) };
    return list->places && list->programs ? 0 : error_memory(err);
}

void sink_exprs_fini(struct sink_exprs *list)
{
    for (unsigned i = 0; list->programs && i < list->execution->runtime.threads; i++)
        program_destroy(list->programs[i]);
    for (size_t i = 0; list->numberings && i < list->count; i++)
        text_numbering_destroy(list->numberings[i]);
}

static struct expr_builder builder_of(const struct sink_exprs *list, struct error *err)
{
    return (struct expr_builder){ &list->execution->arena, err, list->execution->runtime.isa };
}

int sink_exprs_add(struct sink_exprs *list, const struct expr *expr, const struct expr *filter,
                   struct error *err)
{
    struct expr_builder b = builder_of(list, err);
    size_t column_count = list->count, label_count = list->count;

    if (expr && filter && expr->can_fail)
        expr =
            expr_case(&b, (const struct expr *[]){ filter, expr, build_null(&b, expr->type) }, 3);
    if (!expr)
        return error_code(err->code);

    struct dictionary label = { 0 };
    if (expr_is_constant(expr) && type_lane(expr->type) == LANE_TEXT && !expr->constant.is_null)
        label = (struct dictionary){ dictionary_new_id(), 1, &expr->constant.text };
    if (!ARENA_PUSH(b.arena, list->labels, label_count, label) ||
        !ARENA_PUSH(b.arena, list->columns, column_count,
                    (struct plan_column){ .type = expr->type }) ||
        !ARENA_PUSH(b.arena, list->exprs, list->count, expr))
        return error_memory(err);
    return 0;
}

int sink_exprs_add_columns(struct sink_exprs *list, const struct plan_column *columns, size_t count,
                           struct error *err)
{
    struct expr_builder b = builder_of(list, err);

    for (size_t i = 0; i < count; i++)
        TRY(sink_exprs_add(list, expr_column(&b, columns[i].id, columns[i].name, columns[i].type),
                           NULL, err));
    return 0;
}

int sink_exprs_find(struct sink_exprs *list, const struct expr *expr, const struct expr *filter,
                    size_t *place, struct error *err)
{
    for (*place = 0; *place < list->count; ++*place)
        if (!expr->is_volatile && expr_equal(list->exprs[*place], expr))
            return 0;
    return sink_exprs_add(list, expr, filter, err);
}

int sink_exprs_number(struct sink_exprs *list, size_t place, struct error *err)
{
    size_t count = column_source_repeating(list->exprs[place], list->input);

    if (!count)
        return 0;
    if (!list->numberings && !(list->numberings = ARENA_NEW(&list->execution->arena,
                                                            struct text_numbering *, list->count)))
        return error_memory(err);
    list->columns[place].type = TYPE_OF(TYPE_INTEGER);
    return text_numbering_create(list->execution, count, &list->numberings[place], err);
}

int sink_exprs_run(struct sink_exprs *list, struct worker *worker, const struct batch *batch,
                   struct batch *out)
{
    const struct runtime *runtime = &worker->execution->runtime;
    struct program **program = &list->programs[worker->index];
    struct vector *values = arena_alloc(&worker->sink_scratch, list->count * sizeof *values);
    if (!values)
        return error_memory(&worker->err);

    if (!*program)
        TRY(program_create(list->exprs, list->count, list->places, runtime->isa, runtime->budget,
                           program, &worker->err));
    TRY(program_run(*program, batch, values, &worker->err));
    for (size_t i = 0; i < list->count; i++) {
        static const int32_t first_codes[BATCH_ROWS + MEMORY_SLACK];
        if (list->labels[i].count)
            values[i] = (struct vector){ LANE_TEXT, FORM_DICTIONARY, first_codes,
                                         .dictionary = &list->labels[i] };
        if (values[i].form == FORM_CONSTANT)
            TRY(vector_flatten(&values[i], values[i].lane, batch->row_count, runtime->isa,
                               &worker->sink_scratch, &worker->err));
        if (sink_exprs_numbering(list, i))
            TRY(text_numbering_encode(list->numberings[i], worker, batch, &values[i]));
    }
    *out = (struct batch){ batch->row_count, batch->live, list->count, values };
    return 0;
}
