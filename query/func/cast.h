/* cast.h: the evaluation of an EXPR_CAST. typing.h says which casts exist. */
#pragma once

#include "query/func/function.h"

/* Whether its argument's vector serves as its result. */
bool cast_is_free(const struct expr *cast);
bool cast_can_fail(const struct expr *cast);
/* For one that is not free. */
const struct function *cast_function(const struct expr *cast);
