/* edit.h: what the logical passes build plans with.
 *
 * As with expression builders, what returns a pointer returns NULL with the optimiser's error
 * filled, and given a NULL plan or expression returns NULL.
 */
#pragma once

#include "query/plan/conjunct.h"
#include "query/plan/optimize.h"

/* Some column ids. Those made after the set are not in it. */
struct id_set {
    size_t id_count;
    uint64_t bits[];
};

static inline bool id_set_has(const struct id_set *set, column_id id)
{
    return id < set->id_count && mask_test(set->bits, id);
}

struct id_set *id_set_of(struct optimizer *o, const struct plan_column *columns, size_t count);

static inline struct id_set *id_set_given_by(struct optimizer *o, const struct plan *plan)
{
    return id_set_of(o, plan->columns, plan->column_count);
}

/* Whether it reads a column in the set; whether it reads no other. `expr` may be NULL. */
bool expr_reads_any(const struct expr *expr, const struct id_set *set);
bool expr_reads_only(const struct expr *expr, const struct id_set *set);
/* The first of these, for one operator's expressions and for those of a whole tree. */
bool operator_reads_any(struct plan *plan, const struct id_set *set);
bool tree_reads_any(struct plan *plan, const struct id_set *set);
bool operator_reads_only(struct plan *plan, const struct id_set *set);

/* Expressions to stand for columns. */
struct substitution {
    struct optimizer *o;
    size_t id_count;
    const struct expr **by_id; /* NULL for a column that stays */
};

int substitution_init(struct substitution *s, struct optimizer *o) MUST_CHECK;
/* Makes `from` read as column `id`. */
int substitution_rename(struct substitution *s, const struct plan_column *from, column_id id)
    MUST_CHECK;
const struct expr *substitute(struct substitution *s, const struct expr *expr);
int substitute_operator(struct substitution *s, struct plan *plan) MUST_CHECK;
int substitute_tree(struct substitution *s, struct plan *plan) MUST_CHECK;
/* The same for the columns that an operator names by a bare id; each must stand for a column. */
void substitute_ids(struct substitution *s, struct plan *plan);

static inline int edit_failure(const struct optimizer *o)
{
    return error_code(o->exprs.err->code);
}

/* Sets `*link` to `plan`, or fails if that is NULL. */
static inline int edit_place(const struct optimizer *o, struct plan **link, struct plan *plan)
{
    if (!plan)
        return edit_failure(o);
    *link = plan;
    return 0;
}

/* Zeroed. */
void *edit_alloc(struct optimizer *o, size_t size);
#define EDIT_NEW(o, type, count) ((type *)edit_alloc(o, sizeof(type) * (count)))

/* A new array of `first`'s elements, then `second`'s. */
void *edit_concat(struct optimizer *o, const void *first, size_t first_count, const void *second,
                  size_t second_count, size_t element_size);

const struct expr *edit_column(struct optimizer *o, const struct plan_column *column);
const struct expr *edit_integer(struct optimizer *o, enum type_id type, int128 number);
/* The same columns under new ids. */
struct plan_column *edit_renumber(struct optimizer *o, const struct plan_column *columns,
                                  size_t count);

/* An operator that has its input's columns, if it has an input. */
struct plan *edit_operator(struct optimizer *o, enum plan_kind kind, struct plan *input);
/* `input` itself if there are no conjuncts. */
struct plan *edit_filter(struct optimizer *o, struct plan *input, const struct conjuncts *list);
struct plan *edit_join(struct optimizer *o, enum join_kind kind, struct plan *left,
                       struct plan *right, const struct conjuncts *list);
/* A projection of `columns`, each read from `input` under its own id. */
struct plan *edit_project(struct optimizer *o, struct plan *input,
                          const struct plan_column *columns, size_t count);
/* A projection that gives the columns of `like`, from those of `input` that `sources` name. */
struct plan *edit_rename(struct optimizer *o, struct plan *input, const column_id *sources,
                         const struct plan *like);
/* A reader that gives the target's `sources` as `columns`. */
struct plan *edit_reader(struct optimizer *o, struct shared_plan *target,
                         const struct plan_column *sources, struct plan_column *columns,
                         size_t count);
/* Makes a projection also hand on these columns, where it does not already. */
int edit_hand_on(struct optimizer *o, struct plan *project, const struct plan_column *columns,
                 size_t count) MUST_CHECK;
/* The result of the aggregate's call that equals `call`, which is added if there is none. */
const struct expr *edit_add_call(struct optimizer *o, struct plan *aggregate,
                                 const struct aggregate_call *call);

/* Sets the columns of an operator that gives its inputs' columns, after those have changed. */
int edit_refresh(struct optimizer *o, struct plan *plan) MUST_CHECK;

/* Whether it is a projection of bare columns. */
bool plan_only_renames(const struct plan *plan);
