/* entry_memo.h: an expression of one dictionary column, computed once for each entry (R3).
 *
 * The entries that are new in a batch go through a program of their own as flat text. A NULL row
 * counts as one more entry. Rows then only look their answers up by code.
 */
#pragma once

#include "query/func/node.h"

static inline bool entry_memo_applies(const struct program *program, const struct node *node)
{
    const struct expr *expr = node->entry.expr;

    return node->column && program->batch->columns[node->column->slot].form == FORM_DICTIONARY &&
           !expr->is_volatile && !(expr->kind == EXPR_IS_NULL && node->args[0] == node->column);
}

int entry_memo_evaluate(struct program *program, struct node *node, const struct call *call,
                        struct result *out) MUST_CHECK;

/* Ends all the memos of a program, given the first or NULL. */
void entry_memo_fini_all(struct entry_memo *first);
