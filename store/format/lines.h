/* lines.h: a line for each row, for the formats that differ only in escapes and punctuation. */
#pragma once

#include "store/format/format.h"
#include "store/format/spell.h"

/* Replaces some of up to TILE_ROWS cells with escaped copies, passing over those in `nulls`. */
typedef int cell_escaper(struct text *cells, size_t count, uint64_t nulls, enum isa isa,
                         struct arena *arena, struct error *err);

struct line_style {
    cell_escaper *escape; /* for text */
    bool escapes_bytea;
    char separator; /* between cells, if the layout has no leads */

    /* Only with leads. */
    const struct text *null; /* if it is not empty */
    /* If set, gives the cells to put between double quotes. */
    uint64_t (*quoted)(enum type_id id, const struct text *cells, size_t count);
};

int lines_write(struct writer *writer, const struct line_style *style, const struct batch *batch,
                struct error *err) MUST_CHECK;

/* A column's name as an escaped cell, in the writer's tile arena. */
int lines_escape_name(struct writer *writer, cell_escaper *escape, const char *name,
                      struct text *out, struct error *err) MUST_CHECK;

/* The names as a line, with the style's separator. */
int lines_write_names(struct writer *writer, const struct line_style *style, struct error *err)
    MUST_CHECK;

/* Spells one byte of a cell at `out`, in at most ESCAPE_MAX_BYTES, and returns the end. */
typedef char *byte_escaper(char *out, uint8_t byte);
enum { ESCAPE_MAX_BYTES = 6 };

/* For a cell_escaper: rewrites the cells in `marked` a byte at a time. */
int lines_escape_bytes(struct text *cells, uint64_t marked, byte_escaper *escape,
                       struct arena *arena, struct error *err) MUST_CHECK;

/* A cell up to this long is copied with no test of its size. */
enum { COPY_BYTES = 2 * sizeof(uint128) };

/* Reads and scribbles on up to COPY_BYTES past the cell and its copy. */
static ALWAYS_INLINE char *copy_cell(char *out, struct text cell)
{
    size_t at = 0;

    do {
        /* Through a copy, as what follows the cell may be `out` itself. */
        uint128 low, high;
        memcpy(&low, cell.data + at, sizeof low);
        memcpy(&high, cell.data + at + sizeof low, sizeof high);
        memcpy(out + at, &low, sizeof low);
        memcpy(out + at + sizeof low, &high, sizeof high);
        at += COPY_BYTES;
    } while (at < cell.size);
    return out + cell.size;
}
