/* entry_memo.h: an expression of one dictionary column, computed once for each entry (R3).
 *
 * The entries that are new in a batch go through a program of their own as flat text. A NULL row
 * counts as one more entry. Rows then only look their answers up by code.
 *
 * Dates, and integers that repeat within narrow bounds, are their own codes. That pays only for an
 * expression with a part that works a row at a time.
 */
#pragma once

#include "query/func/node.h"

/* How many consecutive integers a memo covers: 44 years of dates. */
enum { MEMO_WINDOW = 1 << 14 };

static inline bool entry_memo_applies(const struct program *program, const struct node *node)
{
    const struct expr *expr = node->entry.expr;

    /* A CASE of labels has fewer codes than its column; its conditions get the memos. */
    if (!node->column || expr->is_volatile || node->labels)
        return false;

    const struct vector *column = &program->batch->columns[node->column->slot];
    if (column->form == FORM_DICTIONARY)
        return !(expr->kind == EXPR_IS_NULL && node->args[0] == node->column);

    bool is_date = node->column->entry.expr->type.id == TYPE_DATE;
    return node->by_row && column->lane == LANE_I32 && column->form == FORM_FLAT &&
           program->batch->row_count >= BATCH_ROWS / 4 &&
           (uint64_t)column->max - column->min <
               (is_date ? MEMO_WINDOW / 2 : program->batch->row_count / 8);
}

int entry_memo_evaluate(struct program *program, struct node *node, const struct call *call,
                        struct result *out) MUST_CHECK;

/* Ends all the memos of a program, given the first or NULL. */
void entry_memo_fini_all(struct entry_memo *first);
