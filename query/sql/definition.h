/* definition.h: a table's columns, defaults and keys, while CREATE or ALTER puts them together. */
#pragma once

#include "query/sql/bind_change.h"

/* All in the statement's arena. `contents` points to the three arrays. */
struct definition {
    struct binder *binder;
    struct table_contents contents;
    struct column *columns;
    struct table_default *defaults;
    struct table_index *indexes;
    struct name_list names; /* of the columns */
};

/* Starts from a copy of `contents`, and becomes the binder's target. */
int definition_init(struct definition *d, struct binder *b, const struct table_contents *contents)
    MUST_CHECK;

/* Fails if a column could be mistaken for one of this name. */
int definition_check_name(const struct definition *d, struct name name) MUST_CHECK;
/* Adds the column with its constraints. */
int definition_add_column(struct definition *d, const PgQuery__ColumnDef *node) MUST_CHECK;
/* Also drops its default, and the indexes that it is part of. */
int definition_drop_column(struct definition *d, size_t column) MUST_CHECK;

/* The expression starts at `token`, and ends before `end` or with its item of a list. */
int definition_set_default(struct definition *d, size_t column, size_t token, size_t end)
    MUST_CHECK;
void definition_drop_default(struct definition *d, size_t column);

/* A constraint of the table, rather than of one column. */
int definition_add_constraint(struct definition *d, const PgQuery__Constraint *constraint)
    MUST_CHECK;
/* Invents a name if it has none. */
int definition_add_index(struct definition *d, struct table_index index) MUST_CHECK;
/* The index of that name, or NAME_MISSING. */
int definition_find_index(const struct table_contents *contents, const char *name);
void definition_drop_index(struct definition *d, size_t index);

/* The token of the comma or bracket that ends the item of a list that `token` is in. */
size_t end_of_item(const struct source *source, size_t token);
