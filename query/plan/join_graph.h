/* join_graph.h: adjacent joins taken apart, so that they can be put together in another order.
 *
 * G1. The inputs of inner joins are free relations. The right side of any other join is attached:
 *     it is joined alone, by its own condition, to any set that has the relations which it reads.
 *     That holds for left, semi, anti, single and mark joins, each of which treats a left row
 *     without regard to the others.
 * G2. Values that the inner joins make equal form a class, and any two of them may be a key.
 * G3. Every other conjunct is tested at the lowest join that has all its relations, and after that
 *     join if it attaches a relation.
 *
 * A join that may not move is a graph of its own, with its right side attached.
 */
#pragma once

#include "query/plan/conjunct.h"
#include "query/plan/early_filter.h"

/* A bit for each relation. */
typedef uint64_t relation_set;

enum { GRAPH_MAX_RELATIONS = 64 };

static inline relation_set relation_bit(size_t index)
{
    return UINT64_C(1) << index;
}

static inline bool relation_alone(relation_set set)
{
    return !(set & (set - 1));
}

/* One side of the keys between two sets of relations. */
struct link_side {
    double distinct;      /* at most */
    double span;          /* of the values of a lone integer key; else infinite */
    relation_set reached; /* where an early filter on just these keys would find a scan */
};

/* One key, or several taken together. */
struct link_key {
    double cost;  /* of hashing and comparing, for a row */
    double match; /* the chance that a row from each side has the same */
    struct link_side sides[2];
};

enum { LINK_MAX_KEYS = 4 };

/* What the keys between two sets of relations come to. */
struct link {
    size_t key_count;
    struct link_key all, keys[LINK_MAX_KEYS]; /* of the latter, a lone one has no `match` */
    double condition_cost;                    /* of the other conjuncts, for a pair that matches */
};

/* The classes that a relation shares with earlier ones, if they are several. */
struct composite_key {
    relation_set others;
    uint64_t classes; /* a bit for each, modulo 64 */
    double dependence;
};

struct relation {
    struct plan *plan;
    relation_set neighbours;
    struct exposure exposure; /* the greatest among its keys */
    size_t composite_count;
    struct composite_key *composites;
    size_t sorted_keys; /* its members of classes whose values are stored in order */

    /* Of an attached one. */
    const struct plan *join; /* as it was written */
    relation_set needs;
    size_t key_count;
    struct join_key *keys;
    struct conjuncts conditions;
    struct link link;
    double growth; /* the rows that it gives for each left row */
};

struct class_member {
    const struct expr *expr;
    relation_set relation;
    struct column_estimate estimate;
    bool reached; /* by an early filter */
};

struct equal_class {
    relation_set relations;
    bool nulls_match; /* then it has two members */
    size_t member_count;
    struct class_member *members;
};

struct graph_conjunct {
    const struct expr *expr;
    relation_set needs;
    relation_set sides[2]; /* of an equality, what each side reads; else 0 */
    double selectivity, cost;
};

struct join_graph {
    struct planner *planner;
    bool fixed; /* two relations, on the sides where they were written */
    size_t relation_count, class_count, conjunct_count;
    struct relation *relations;
    relation_set attached;
    struct equal_class *classes;
    struct graph_conjunct *conjuncts;
};

/* Whether the operator is a join, or a filter that belongs with the joins under it. */
bool join_graph_starts_at(const struct planner *planner, const struct plan *plan);

/* Takes the joins apart and plans their relations. Its neighbours make the graph connected. */
int join_graph_build(struct planner *planner, struct plan *top, struct join_graph *out) MUST_CHECK;

/* The relations whose columns it reads; `expr` may be NULL. */
relation_set join_graph_relations(const struct join_graph *graph, const struct expr *expr);

/* The one relation in which an early filter on `key` would reach a scan, or none. */
relation_set join_graph_reach(struct join_graph *graph, const struct expr *key);

/* Whether G3 puts the conjunct at the join of these two sets, and whether it is a key there. */
bool join_graph_tests(const struct graph_conjunct *conjunct, relation_set a, relation_set b);
bool join_graph_splits(const struct graph_conjunct *conjunct, relation_set a, relation_set b);
