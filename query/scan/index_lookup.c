#include "query/scan/index_lookup.h"

#include <stdlib.h>

/* An AND merges no more tests of one column, which keeps a very long one linear. */
enum { MAX_MERGED_CONJUNCTS = 64 };

struct builder {
    struct scan_spec *spec;
    const struct runtime *runtime;
    struct arena *arena;
    struct error *err;
    double rows;
    double allowance; /* the cost that may still go on searching */
};

static int build(struct builder *b, struct predicate *predicate, struct index_lookup **out);

static int stand_for(struct builder *b, struct index_lookup *node, struct predicate *predicate)
{
    bool added = ARENA_PUSH(b->arena, node->predicates, node->predicate_count, predicate);
    return added ? 0 : error_memory(b->err);
}

static void measure_leaf(struct index_lookup *leaf)
{
    index_test_tidy(leaf->test);
    leaf->rows = leaf->postings = (double)index_test_postings(leaf->test);
}

static int build_leaf(struct builder *b, struct predicate *leaf, struct index_lookup **out)
{
    struct index_request request;

    if (!index_can_answer(leaf))
        return 0;
    const struct scan_column *column = &b->spec->columns[leaf->places[0]];
    TRY(scan_open_index(b->spec, leaf->places[0], b->arena, b->err));
    if (!column->run_count)
        return 0;
    TRY(index_request_of(leaf, b->arena, &request, b->err));
    double cost = COST_INDEX_SEARCH * (double)(request.range_count * column->run_count);
    if (cost > b->allowance)
        return 0;

    b->allowance -= cost;
    if (!(*out = ARENA_NEW(b->arena, struct index_lookup, 1)))
        return error_memory(b->err);
    TRY(index_test_create(b->spec, leaf->places[0], &request, b->runtime, b->arena, &(*out)->test,
                          b->err));
    (*out)->is_exact = request.is_exact;
    measure_leaf(*out);
    leaf->selectivity = MAX((*out)->rows, 0.5) / (double)column->indexed_rows;
    return 0;
}

/* A test joins an earlier one of its column, so that no posting is read twice. */
static int add_child(struct builder *b, struct index_lookup *node, struct index_lookup *child,
                     struct predicate *predicate)
{
    for (size_t i = node->child_count; child->test && i-- > 0;) {
        struct index_lookup *other = node->children[i];
        if (!other->test || other->test->place != child->test->place)
            continue;
        if (!node->unites && other->predicate_count == MAX_MERGED_CONJUNCTS)
            break;
        other->is_exact &= child->is_exact;
        TRY(index_test_merge(other->test, child->test, node->unites, b->arena, b->err));
        return stand_for(b, other, predicate);
    }
    if (!ARENA_PUSH(b->arena, node->children, node->child_count, child))
        return error_memory(b->err);
    return 0;
}

static int compare_rows(const void *left, const void *right)
{
    const struct index_lookup *a = *(struct index_lookup *const *)left;
    const struct index_lookup *b = *(struct index_lookup *const *)right;

    return (a->rows > b->rows) - (a->rows < b->rows);
}

/* Takes the most selective first, and then those whose postings cost less than testing the rows
 * that are left. */
static void choose_conjuncts(const struct builder *b, struct index_lookup *all)
{
    size_t kept = 0;

    qsort(all->children, all->child_count, sizeof *all->children, compare_rows);
    all->rows = b->rows;
    for (size_t i = 0; i < all->child_count; i++) {
        struct index_lookup *child = all->children[i];
        if (kept && !b->spec->forces_indexes &&
            child->postings * COST_POSTING > all->rows * COST_SPARSE_TEST)
            continue;
        all->rows *= MIN(child->rows / b->rows, 1);
        all->children[kept++] = child;
    }
    all->child_count = kept;
}

/* Gives the node with all its children, even if it has just one. */
static int build_logic(struct builder *b, struct predicate *predicate, struct index_lookup **out)
{
    struct index_lookup *node = ARENA_NEW(b->arena, struct index_lookup, 1);
    size_t answered = 0;
    bool lacks_child = false;
    if (!node)
        return error_memory(b->err);

    node->unites = predicate->kind == PREDICATE_ANY;
    for (size_t i = 0; i < predicate->child_count; i++) {
        struct index_lookup *child;
        TRY(build(b, predicate->children[i], &child));
        lacks_child |= !child;
        if (child)
            TRY(add_child(b, node, child, predicate->children[i]));
    }
    if (!node->child_count || (node->unites && lacks_child))
        return 0;

    for (size_t i = 0; i < node->child_count; i++)
        if (node->children[i]->test)
            measure_leaf(node->children[i]);
    if (!node->unites)
        choose_conjuncts(b, node);
    for (size_t i = 0; i < node->child_count; i++) {
        const struct index_lookup *child = node->children[i];
        node->postings += child->postings;
        node->rows = node->unites ? MIN(node->rows + child->rows, b->rows) : node->rows;
        answered += child->is_exact ? child->predicate_count : 0;
    }
    node->is_exact = answered == predicate->child_count;
    *out = node;
    return 0;
}

/* A node with one child is that child. */
static int simplify(struct builder *b, struct predicate *predicate, struct index_lookup *node)
{
    if (node->child_count == 1) {
        bool is_exact = node->is_exact;
        *node = *node->children[0];
        node->is_exact = is_exact;
    }
    node->predicates = NULL;
    node->predicate_count = 0;
    return stand_for(b, node, predicate);
}

static int build(struct builder *b, struct predicate *predicate, struct index_lookup **out)
{
    *out = NULL;
    predicate->selectivity = SELECTIVITY_GUESS;
    TRY(predicate->child_count ? build_logic(b, predicate, out) : build_leaf(b, predicate, out));
    return *out ? simplify(b, predicate, *out) : 0;
}

/* Marks what the lookup's rows need not be tested for. */
static void mark_answered(const struct index_lookup *node)
{
    for (size_t i = 0; node->is_exact && i < node->predicate_count; i++)
        node->predicates[i]->is_looked_up = true;
}

int index_lookup_plan(struct scan_spec *spec, const struct runtime *runtime, struct arena *arena,
                      struct error *err)
{
    struct predicate *root = spec->predicate;
    double rows = MAX((double)spec->table->rows.row_count, 1);
    struct builder b = { spec, runtime, arena,
                         err,  rows,    spec->forces_indexes ? INFINITY : rows * COST_SCAN_GUESS };
    struct index_lookup *lookup = NULL;

    TRY(root->kind == PREDICATE_ALL ? build_logic(&b, root, &lookup) : build(&b, root, &lookup));
    if (!lookup)
        return 0;
    for (size_t i = 0; root->kind == PREDICATE_ALL && i < lookup->child_count; i++)
        mark_answered(lookup->children[i]);
    root->is_looked_up = lookup->is_exact;
    spec->lookup = lookup->child_count == 1 ? lookup->children[0] : lookup;
    return 0;
}

const struct index_test *index_lookup_sole_test(const struct scan_spec *spec, size_t place)
{
    const struct index_test *test = spec->lookup ? spec->lookup->test : NULL;

    return test && spec->predicate->is_looked_up && test->place == place ? test : NULL;
}
