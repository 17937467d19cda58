/* nesting.h: bounds the depth of a parse tree from the tokens alone.
 *
 * The parser's library recurses over its tree with no check, so this must come first. Each bracket,
 * CASE, SELECT, join, set operation and operator in a chain is a level. Lists, AND and OR are flat.
 */
#pragma once

#include "query/sql/source.h"

enum { SQL_MAX_NESTING = 500 };

/* A bracket or a CASE that is open. It holds items, parted by commas, AND, OR and the like. An
 * operator may stand above all that came before it in its item, so a chain's length is added to the
 * depth of the item's deepest group. Joins and set operations stand above every item. */
struct nesting_group {
    bool is_case;
    unsigned outside;  /* levels known to be above this group */
    unsigned clauses;  /* SELECT, joins and set operations */
    unsigned earlier;  /* the depth of the deepest finished item */
    unsigned chain;    /* operators in this item */
    unsigned inner;    /* the depth of the deepest group in this item */
    unsigned betweens; /* that still wait for their AND */
};

struct nesting {
    struct nesting_group groups[SQL_MAX_NESTING + 2];
    struct nesting_group *top;
    size_t token_count; /* counted so far */
};

void nesting_init(struct nesting *nesting);

/* Counts on up to token `end`, so that a statement is refused before the rest of it is read. */
int nesting_check(struct nesting *nesting, const struct source *source, size_t end,
                  struct error *err) MUST_CHECK;
