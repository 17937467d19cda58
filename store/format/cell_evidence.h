/* cell_evidence.h: what a cell is, and which type holds all the cells of a column.
 *
 * I1. Evidence merges in any order and grouping to the same type and the same notes, so the parts
 *     of a file can be read apart.
 */
#pragma once

#include "store/format/cell_kernels.h"
#include "store/format/cell_respell.h"
#include "store/vector/number_text.h"
#include "store/vector/time_text.h"
#include "store/vector/value.h"

/* How often something was met, and where first. Zero it to begin. */
struct cell_sighting {
    uint64_t count, first_line;
};

static inline void cell_sighting_merge(struct cell_sighting *sighting, struct cell_sighting other)
{
    if (other.count && (!sighting->count || other.first_line < sighting->first_line))
        sighting->first_line = other.first_line;
    sighting->count += other.count;
}

static inline void cell_sight(struct cell_sighting *sighting, uint64_t line)
{
    cell_sighting_merge(sighting, (struct cell_sighting){ 1, line });
}

/* Values of one kind can share a column. The last two are NULL beside some kinds. */
enum cell_kind {
    CELL_NUMBER,
    CELL_DATE,  /* with or without a time */
    CELL_ZONED, /* a timestamp with an offset */
    CELL_TIME,
    CELL_BOOLEAN,
    CELL_TEXT,
    CELL_NULL_WORD,
    CELL_EMPTY, /* "" */
    CELL_KIND_COUNT
};

struct cell_content {
    enum cell_kind kind;
    union {
        struct number number;
        struct moment moment;
        bool truth;
    };
};

void cell_classify(struct text cell, struct cell_content *out);

/* NA, N/A, NULL, \N or #N/A, in any letter case. Has no branch, and reads the slack. */
static inline bool cell_is_null_word(struct text cell)
{
    uint32_t word = word_load(cell.data), letters = word | 0x20202020;
    uint32_t second_folded = word | 0x2000, ends_folded = word | 0x200020;

    return ((cell.size == 2) & (((uint16_t)letters == ('n' | 'a' << 8)) |
                                ((uint16_t)second_folded == ('\\' | 'n' << 8)))) |
           ((cell.size == 3) & ((ends_folded & 0xffffff) == ('n' | '/' << 8 | 'a' << 16))) |
           ((cell.size == 4) & ((letters == ('n' | 'u' << 8 | 'l' << 16 | 'l' << 24)) |
                                ((word | 0x20002000) == ('#' | 'n' << 8 | '/' << 16 | 'a' << 24))));
}

enum { CELL_STYLE_COUNT = 2 };

/* The ways in which a file might spell its values: a decimal point and the day first, or a decimal
 * comma and the month first. Where an option has decided, both are alike. */
struct cell_styles {
    struct cell_style ways[CELL_STYLE_COUNT];
    bool doubts_points; /* `1.044` could be a thousand even where nothing else suggests it */
};

/* What a type must hold. */
struct cell_extent {
    struct cell_digits most; /* once exponents are applied */
    bool has_exponent, beyond_bigint, beyond_double;
    bool has_time; /* after some date */
};

/* What the cells of a column have shown. Zero it to begin. */
struct cell_evidence {
    /* Once cell_evidence_is_plain_text(), only the first null word is still looked for. */
    struct cell_sighting kinds[CELL_KIND_COUNT];
    struct cell_extent extent;
    struct cell_sighting plus_signs, escapes;
    bool has_doubtful_point, has_sure_point; /* `1.044`, which could be a thousand, and `1.5` */

    /* The cells that are text as written, as each style reads them. */
    struct {
        struct cell_sighting kinds[CELL_TEXT + 1];
        struct cell_extent extent;
    } ways[CELL_STYLE_COUNT];
    bool styles_differ, has_short_year;
};

/* A column has "a few" cells of another kind up to this many. */
enum { FEW_CELLS = 100 };

void cell_evidence_add(struct cell_evidence *evidence, const struct cell_content *value,
                       uint64_t line);
/* For a cell that is text as written. A JSON string may be a moment, but no number. */
void cell_evidence_add_text(struct cell_evidence *evidence, struct text cell, bool is_string,
                            const struct cell_styles *styles, uint64_t line);
void cell_evidence_merge(struct cell_evidence *evidence, const struct cell_evidence *other);

/* The kind of all the values, CELL_TEXT if they differ, or CELL_EMPTY if there is none yet. */
enum cell_kind cell_evidence_kind(const struct cell_evidence *evidence);

/* The evidence that there would be if every cell had been respelled in one style. */
struct cell_evidence cell_evidence_in_style(const struct cell_evidence *evidence,
                                            const struct cell_styles *styles, size_t way);

/* The values that are not of `kind`, in the reading that has the fewest. */
struct cell_sighting cell_evidence_misfits(const struct cell_evidence *evidence,
                                           const struct cell_styles *styles, enum cell_kind kind);

/* Whether more than a few cells misfit every kind but text, so that no others can matter. */
bool cell_evidence_is_plain_text(const struct cell_evidence *evidence);

/* Whether the point of digits / 10^decimals could as well set off thousands. */
static inline bool cell_point_is_doubtful(uint64_t digits, size_t decimals)
{
    return decimals == 3 && digits >= 1000 && digits < 1000000;
}
