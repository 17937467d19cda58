/* nesting.h: bounds the depth of a parse tree from the tokens alone.
 *
 * The parser's library recurses over its tree with no check, so this must come first. Each bracket,
 * CASE, SELECT, join, set operation and operator in a chain is a level. Lists, AND and OR are flat.
 */
#pragma once

#include "query/sql/source.h"

enum { SQL_MAX_NESTING = 500 };

int nesting_check(const struct source *source, struct error *err) MUST_CHECK;
