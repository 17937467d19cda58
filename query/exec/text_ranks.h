/* text_ranks.h: lets a sort order numbered text as the text would be ordered. */
#pragma once

#include "query/exec/sink_exprs.h"
#include "query/exec/sort.h"

/* For a sort of these columns, once it has all its rows and before it is closed. */
int text_ranks_set(struct sort *sort, const struct sink_exprs *columns, struct error *err)
    MUST_CHECK;
