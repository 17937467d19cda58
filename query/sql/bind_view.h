/* bind_view.h: saved queries in FROM, and the statements that save and remove them.
 *
 * A view is bound once in a statement, to a shared plan. The SET lines of its file are ignored.
 */
#pragma once

#include "query/sql/spelling.h"

/* The rows of the view that a name means. Leaves `*out` NULL if there is none. */
int bind_view(struct binder *b, struct name name, struct plan **out) MUST_CHECK;

int bind_create_view(struct binder *b, const PgQuery__ViewStmt *create) MUST_CHECK;
int bind_drop_view(struct binder *b, const PgQuery__DropStmt *drop) MUST_CHECK;
