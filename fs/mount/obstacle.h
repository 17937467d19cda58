/* obstacle.h: why a mount failed, and what to do about it. libfuse tells only that it did. */
#pragma once

#include "store/base/error.h"

/* Fills `err` and returns its code. */
int obstacle_explain(const char *path, struct error *err) MUST_CHECK;
