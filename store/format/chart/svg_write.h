/* svg_write.h: rows as a picture of their chart. Users' text is only ever the content of an
 * element, and the picture refers to nothing outside itself. */
#pragma once

#include "store/format/format.h"

int svg_write(struct rows *rows, const struct runtime *runtime, struct job *job,
              struct spool *spool, struct error *err) MUST_CHECK;
