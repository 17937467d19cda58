/* slice.h: tables/NAME/COL=VALUE/, the rows that match, which are a query's result.
 *
 * The SQL is made of quoted names and quoted values only. An empty VALUE matches what a column's
 * file shows as an empty line: NULL, and empty text.
 */
#pragma once

#include "fs/tree/node.h"

/* ENOENT unless the name is of a column and a value of its type. */
int slice_lookup(struct call *call, struct node *directory, const char *name,
                 const struct schema *schema, struct node **out) MUST_CHECK;
void slice_destroy(struct node *node);

/* For the data files and the streams within a slice. */
int slice_generate(struct call *call, struct node *node, struct content *content) MUST_CHECK;
int slice_open_stream(struct call *call, struct node *node, struct handle **out) MUST_CHECK;

/* Appends the FROM and WHERE that give the rows of a table's or a slice's directory. */
void slice_append_source(struct buffer *sql, const struct node *directory);
