/* node.h: a program from the inside. Each distinct subexpression is one node.
 *
 * A node is evaluated for a set of rows. One that has a single user is never asked for a row twice
 * in a run; a shared one remembers its result, and computes only the rows that it lacks.
 */
#pragma once

#include "query/func/expr_map.h"
#include "query/func/function.h"
#include "query/func/program.h"

struct node {
    struct expr_entry entry;
    const struct function *function; /* of a call, a cast, a comparison or an IN */
    size_t arg_count;
    struct node **args;
    struct vector *arg_vectors; /* room for the function's arguments */
    uint32_t slot;              /* of a column */
    struct node *column;        /* the only column that it reads, if there is exactly one */
    bool many_columns, shared;
    bool by_row;               /* it, or a part of it, works a row at a time */
    struct entry_memo *memo;   /* made when `column` first comes as a dictionary */
    struct dictionary *labels; /* of a CASE whose results are all constant text */
    struct call_memory memory;

    struct result result; /* of a constant, or of a shared node in run `run` */
    uint64_t run;
    uint64_t *done; /* the rows that `result` has, unless it is whole */
};

struct program {
    struct arena arena;   /* holds the program itself */
    struct arena scratch; /* is reset for each run */
    enum isa isa;
    size_t root_count;
    struct node **roots;
    struct entry_memo *memos;
    struct call_memory *memories;

    uint64_t run;
    const struct batch *batch;
    struct error *err;
};

/* Computes `rows`, which are live, of the program's batch. Here `whole` means all live rows. */
int node_evaluate(struct program *program, struct node *node, const uint64_t *rows,
                  struct result *out) MUST_CHECK;

/* The same, but `out->vector` is always set. */
int node_vector(struct program *program, struct node *node, const uint64_t *rows,
                struct result *out) MUST_CHECK;

/* Narrows `rows` to those where the condition is true. */
int node_select(struct program *program, struct node *node, uint64_t *rows) MUST_CHECK;
