/* root.h: the top directory and its README.md. */
#pragma once

#include "fs/tree/node.h"

extern const struct node_kind root_kind;
