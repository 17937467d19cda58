/* string_join.h: texts one after the other. */
#pragma once

#include "query/func/call.h"

/* The kernel of a function that gives its arguments in turn, without those that are NULL. */
int string_join(const struct call *call, struct result *out) MUST_CHECK;
