/* status.h: status.yaml, which waits for nothing. */
#pragma once

#include "fs/tree/node.h"

extern const struct node_kind status_kind;
