/* sink_exprs.h: the expressions that a sink needs of each batch, gathered as it is set up. */
#pragma once

#include "query/exec/text_numbering.h"

struct sink_exprs {
    struct execution *execution;
    const struct plan *input;
    const uint32_t *places; /* of the input's columns */
    size_t count;
    const struct expr **exprs;
    struct plan_column *columns; /* their types */
    struct dictionary *labels;   /* of one entry for each that is constant text, else of none */
    struct program **programs;   /* for each worker */
    struct text_numbering **numberings; /* for each expression; NULL until one has any */
};

int sink_exprs_init(struct sink_exprs *list, struct execution *execution, const struct plan *input,
                    struct error *err) MUST_CHECK;
/* Accepts a zeroed list. */
void sink_exprs_fini(struct sink_exprs *list);

/* With a `filter`, the expression cannot fail on the rows that this rejects. */
int sink_exprs_add(struct sink_exprs *list, const struct expr *expr, const struct expr *filter,
                   struct error *err) MUST_CHECK;
int sink_exprs_add_columns(struct sink_exprs *list, const struct plan_column *columns, size_t count,
                           struct error *err) MUST_CHECK;
/* Gives its place, and adds it unless it is there. */
int sink_exprs_find(struct sink_exprs *list, const struct expr *expr, const struct expr *filter,
                    size_t *place, struct error *err) MUST_CHECK;

/* After the last is added: if this is text that repeats, it will be given as numbers (see
 * text_numbering.h). Its column becomes an integer. */
int sink_exprs_number(struct sink_exprs *list, size_t place, struct error *err) MUST_CHECK;

static inline const struct text_numbering *sink_exprs_numbering(const struct sink_exprs *list,
                                                                size_t place)
{
    return list->numberings ? list->numberings[place] : NULL;
}

/* Turns a column back into text, if it came from `place` as numbers. */
static inline void sink_exprs_restore(const struct sink_exprs *list, size_t place,
                                      struct vector *column, size_t row_count)
{
    if (sink_exprs_numbering(list, place))
        text_numbering_decode(list->numberings[place], column, row_count);
}

/* Gives a column for each expression, none of them constant, in the worker's sink_scratch. */
int sink_exprs_run(struct sink_exprs *list, struct worker *worker, const struct batch *batch,
                   struct batch *out) MUST_CHECK;
