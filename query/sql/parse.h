/* parse.h: libpg_query's parse tree.
 *
 * Its versions differ in the fields of their nodes. Code that must see every field goes through the
 * tree's own descriptors, here, and so needs no list of them.
 */
#pragma once

#include <pg_query/pg_query.pb-c.h>

#include "query/sql/source.h"

#define NODE_KIND(name) PG_QUERY__NODE__NODE_##name

/* The tree of a source that has tokens, in `arena`. */
int parse_statement(const struct source *source, struct arena *arena, const PgQuery__Node **out,
                    struct error *err) MUST_CHECK;

/* The location of any part of the tree, else of the first thing inside it that has one, else -1. */
int tree_location(const ProtobufCMessage *message);

/* The name of the node's kind, such as "join_expr". */
const char *tree_kind_name(const PgQuery__Node *node);

/* The name of the first field that is set and is not among the space-separated `known`, or NULL.
 * Sets `*location` to that of the field's content, if it has one. */
const char *tree_other_field(const ProtobufCMessage *message, const char *known, int *location);
