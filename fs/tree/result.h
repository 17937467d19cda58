/* result.h: results/, each query's directory there, and the files that show its run. */
#pragma once

#include "fs/tree/node.h"

extern const struct node_kind results_kind;
