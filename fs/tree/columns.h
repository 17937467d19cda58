/* columns.h: the columns/ of a table or a result. Repeated names are numbered. */
#pragma once

#include "fs/tree/directory.h"

/* The column that a file name stands for, else ENOENT. */
int columns_find(struct call *call, const struct schema *schema, const char *name, size_t *column)
    MUST_CHECK;

/* For lookup(). `kind` is that of data.csv, which shows a single column by its node's name. */
int columns_lookup(struct call *call, struct node *directory, const char *name,
                   const struct schema *schema, const struct node_kind *kind, struct node **out)
    MUST_CHECK;

int columns_list(struct call *call, struct node *directory, const struct schema *schema,
                 struct listing *listing) MUST_CHECK;
