/* xlsx_write.h: rows as a workbook of one sheet.
 *
 * Text is never a formula. A value that a spreadsheet's number or date would alter is written as
 * its text, and what does not fit a sheet or a cell is an error.
 */
#pragma once

#include "store/format/format.h"

/* Fails with EOPNOTSUPP in a build without libxlsxwriter. */
int xlsx_write(struct rows *rows, const struct runtime *runtime, struct job *job,
               struct spool *spool, struct error *err) MUST_CHECK;
