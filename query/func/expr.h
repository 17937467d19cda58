/* expr.h: typed scalar expressions.
 *
 * X1. An expression lives in its query's arena and never changes once built, so it may be shared.
 * X2. The builders apply PostgreSQL's typing rules and add the casts; they fold what is constant
 *     unless that fails, which is left for the rows that reach it.
 * X3. Both sides of a comparison have the same representation: the same kind of lane and, for
 *     numerics, the same scale. Where a constant can be moved to the other side's representation
 *     with the same answers, it is, so that `column < constant` reaches the scan in that shape.
 *     An integer constant is then within the other side's type: `n = 2.5` becomes `n > greatest`.
 * X4. The same pointer has one value on a row, even if it is volatile.
 */
#pragma once

#include "store/base/buffer.h"
#include "store/vector/vector.h"

/* Names a column everywhere in one query's plan. Ids are dense, from 0. */
typedef uint32_t column_id;

enum expr_kind {
    EXPR_CONSTANT,
    EXPR_COLUMN,
    EXPR_CALL,
    EXPR_CAST,
    EXPR_COMPARE,
    EXPR_AND, /* two or more arguments */
    EXPR_OR,  /* two or more arguments */
    EXPR_NOT,
    EXPR_IS_NULL,
    EXPR_IN,       /* a value, then the constants of the list; one may be NULL */
    EXPR_CASE,     /* pairs of condition and result, then the ELSE */
    EXPR_COALESCE, /* the first argument that is not NULL */
};

enum comparison {
    COMPARE_EQUAL,
    COMPARE_NOT_EQUAL,
    COMPARE_LESS,
    COMPARE_LESS_EQUAL,
    COMPARE_GREATER,
    COMPARE_GREATER_EQUAL,
};

enum cast_context {
    CAST_IMPLICIT,
    CAST_ASSIGNMENT, /* into a column */
    CAST_EXPLICIT,
    CAST_TRY, /* explicit, but NULL for a value that does not convert */
};

/* The deepest and the largest expression; code may recurse over one, and ignore sharing. */
enum { EXPR_MAX_DEPTH = 1000, EXPR_MAX_SIZE = 1 << 22 };

struct expr {
    enum expr_kind kind;
    struct type type;
    bool untyped;     /* a quoted literal or NULL: text until its context gives it a type */
    bool is_volatile; /* may differ between two evaluations on one row */
    bool can_fail;    /* some row might raise an error */
    int position;     /* as in struct error */
    unsigned depth;
    uint32_t size;         /* in nodes, counting a shared one each time that it is used */
    uint32_t hash;         /* the same for equal expressions */
    const void *prepared;  /* what evaluation needs of the constant arguments, worked out once */
    enum type_id *settled; /* of a placeholder */
    size_t arg_count;
    const struct expr *const *args;
    union {
        struct value constant;
        struct {
            column_id id;
            const char *name; /* for showing */
        } column;
        const struct function *function;
        enum comparison comparison;
        enum cast_context cast;
    };
};

/* Each builder returns the expression, or NULL with `err` filled. Given a NULL argument it returns
 * NULL and leaves `err` alone, so that calls nest and are checked once. */
struct expr_builder {
    struct arena *arena;
    struct error *err;
    enum isa isa;
    int position;       /* given to what is built next, and to its errors */
    int64_t now_micros; /* the statement's time */
    bool used_volatile; /* set when the clock or random numbers are called for */
};

/* Text is copied. */
const struct expr *expr_constant(struct expr_builder *b, struct type type, struct value value);
/* A quoted literal, or NULL if `text` is NULL. */
const struct expr *expr_untyped(struct expr_builder *b, const char *text);
/* An untyped NULL that notes the first type which its context gives it, if `*settled` is 0. */
const struct expr *expr_placeholder(struct expr_builder *b, enum type_id *settled);
const struct expr *expr_column(struct expr_builder *b, column_id id, const char *name,
                               struct type type);
/* A function or an operator, such as "lower", "+", "||" or "~~" (LIKE). */
const struct expr *expr_call(struct expr_builder *b, const char *name,
                             const struct expr *const *args, size_t arg_count);
const struct expr *expr_cast(struct expr_builder *b, const struct expr *arg, struct type type,
                             enum cast_context context);
const struct expr *expr_compare(struct expr_builder *b, enum comparison comparison,
                                const struct expr *left, const struct expr *right);
/* EXPR_AND or EXPR_OR of one or more conditions; nested ones of the same kind are merged. */
const struct expr *expr_logic(struct expr_builder *b, enum expr_kind kind,
                              const struct expr *const *args, size_t arg_count);
/* Moves the NOT inward where it can: through AND and OR, and into comparisons. */
const struct expr *expr_not(struct expr_builder *b, const struct expr *arg);
const struct expr *expr_is_null(struct expr_builder *b, const struct expr *arg);
/* args[0] IN (the rest), which need not be constants. */
const struct expr *expr_in(struct expr_builder *b, const struct expr *const *args,
                           size_t arg_count);
const struct expr *expr_case(struct expr_builder *b, const struct expr *const *args,
                             size_t arg_count);
const struct expr *expr_coalesce(struct expr_builder *b, const struct expr *const *args,
                                 size_t arg_count);
/* Casts each of `exprs`, in place, to their common type. `construct` names it in the message. */
int expr_unify(struct expr_builder *b, const char *construct, const struct expr **exprs,
               size_t count) MUST_CHECK;

/* Rebuilds `expr` from the top down. Where `replace` sets `*with`, that stands for the whole
 * subtree, and has its type; elsewhere the arguments are visited, but for the constants of an IN
 * list or a pattern. A shared subtree is visited once, and stays shared. */
typedef int expr_replacer(void *context, const struct expr *expr, const struct expr **with);
const struct expr *expr_rewrite(struct expr_builder *b, const struct expr *expr,
                                expr_replacer *replace, void *context);

/* Whether they have the same structure; positions and shown names aside. */
bool expr_equal(const struct expr *a, const struct expr *b);
/* Sets used[id] for each column that it reads. */
void expr_mark_columns(const struct expr *expr, bool *used);
/* Appends it as SQL on one line, with control characters escaped and long lists cut. */
void expr_print(const struct expr *expr, struct buffer *out);
/* The value of an expression that reads no column; its text goes in the builder's arena. */
int expr_evaluate(struct expr_builder *b, const struct expr *expr, struct value *out) MUST_CHECK;
