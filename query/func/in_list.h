/* in_list.h: whether values are among a list of constants. */
#pragma once

#include "query/func/function.h"

/* Hashes the list of an unfinished EXPR_IN, once for all the programs that will run it. */
int in_list_prepare(struct expr *in, struct arena *arena, struct error *err) MUST_CHECK;

extern const struct function in_list_function;
