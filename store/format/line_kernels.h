/* line_kernels.h: the cells of a tile, joined into lines. */
#pragma once

#include "store/format/lines.h"

struct tile_cells {
    _Alignas(MEMORY_ALIGN) struct text cells[TILE_ROWS];
    uint64_t quoted; /* those to put between double quotes; only with leads */
};

/* The joins return the end of the text, and scribble on up to COPY_BYTES after it. */
struct line_kernels {
    size_t (*measure)(const struct text *cells, size_t count);
    char *(*separated)(char *out, const struct tile_cells *columns, size_t column_count,
                       size_t row_count, char separator);
    /* `leads` is as in struct layout. */
    char *(*led)(char *out, const struct tile_cells *columns, size_t column_count, size_t row_count,
                 const struct text *leads);
};

DECLARE_KERNELS(line_kernels);
