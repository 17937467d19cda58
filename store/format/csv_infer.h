/* csv_infer.h: what a cell is, and which type holds all the cells of a column.
 *
 * I1. Evidence merges in any order and grouping to the same type and the same notes, so the parts
 *     of a file can be read apart.
 */
#pragma once

#include "store/format/csv_respell.h"
#include "store/format/csv_value_kernels.h"
#include "store/vector/number_text.h"
#include "store/vector/time_text.h"
#include "store/vector/value.h"

/* How often something was met, and where first. Zero it to begin. */
struct csv_sighting {
    uint64_t count, first_line;
};

static inline void csv_sighting_merge(struct csv_sighting *sighting, struct csv_sighting other)
{
    if (other.count && (!sighting->count || other.first_line < sighting->first_line))
        sighting->first_line = other.first_line;
    sighting->count += other.count;
}

static inline void csv_sight(struct csv_sighting *sighting, uint64_t line)
{
    csv_sighting_merge(sighting, (struct csv_sighting){ 1, line });
}

/* Values of one kind can share a column. The last two are NULL beside some kinds. */
enum csv_kind {
    CSV_NUMBER,
    CSV_DATE,  /* with or without a time */
    CSV_ZONED, /* a timestamp with an offset */
    CSV_TIME,
    CSV_BOOLEAN,
    CSV_TEXT,
    CSV_NULL_WORD,
    CSV_EMPTY, /* "" */
    CSV_KIND_COUNT
};

struct csv_value {
    enum csv_kind kind;
    union {
        struct number number;
        struct moment moment;
        bool truth;
    };
};

void csv_classify(struct text cell, struct csv_value *out);

/* NA, N/A, NULL, \N or #N/A, in any letter case. Has no branch, and reads the slack. */
static inline bool csv_is_null_word(struct text cell)
{
    uint32_t word = word_load(cell.data), letters = word | 0x20202020;
    uint32_t second_folded = word | 0x2000, ends_folded = word | 0x200020;

    return ((cell.size == 2) & (((uint16_t)letters == ('n' | 'a' << 8)) |
                                ((uint16_t)second_folded == ('\\' | 'n' << 8)))) |
           ((cell.size == 3) & ((ends_folded & 0xffffff) == ('n' | '/' << 8 | 'a' << 16))) |
           ((cell.size == 4) & ((letters == ('n' | 'u' << 8 | 'l' << 16 | 'l' << 24)) |
                                ((word | 0x20002000) == ('#' | 'n' << 8 | '/' << 16 | 'a' << 24))));
}

enum { CSV_STYLE_COUNT = 2 };

/* The ways in which a file might spell its values: a decimal point and the day first, or a decimal
 * comma and the month first. Where an option has decided, both are alike. */
struct csv_styles {
    struct csv_style ways[CSV_STYLE_COUNT];
    bool doubts_points; /* `1.044` could be a thousand even where nothing else suggests it */
};

/* What a type must hold. */
struct csv_extent {
    struct csv_digits most; /* once exponents are applied */
    bool has_exponent, beyond_bigint, beyond_double;
    bool has_time; /* after some date */
};

/* What the cells of a column have shown. Zero it to begin. */
struct csv_evidence {
    /* Once csv_evidence_is_plain_text(), only the first null word is still looked for. */
    struct csv_sighting kinds[CSV_KIND_COUNT];
    struct csv_extent extent;
    struct csv_sighting plus_signs, escapes;
    bool has_doubtful_point, has_sure_point; /* `1.044`, which could be a thousand, and `1.5` */

    /* The cells that are text as written, as each style reads them. */
    struct {
        struct csv_sighting kinds[CSV_TEXT + 1];
        struct csv_extent extent;
    } ways[CSV_STYLE_COUNT];
    bool styles_differ, has_short_year;
};

/* A column has "a few" cells of another kind up to this many. */
enum { CSV_FEW_CELLS = 100 };

void csv_evidence_add(struct csv_evidence *evidence, const struct csv_value *value, uint64_t line);
/* For a cell that is text as written. A JSON string may be a moment, but no number. */
void csv_evidence_add_text(struct csv_evidence *evidence, struct text cell, bool is_string,
                           const struct csv_styles *styles, uint64_t line);
void csv_evidence_merge(struct csv_evidence *evidence, const struct csv_evidence *other);

/* The kind of all the values, CSV_TEXT if they differ, or CSV_EMPTY if there is none yet. */
enum csv_kind csv_evidence_kind(const struct csv_evidence *evidence);

/* The evidence that there would be if every cell had been respelled in one style. */
struct csv_evidence csv_evidence_in_style(const struct csv_evidence *evidence,
                                          const struct csv_styles *styles, size_t way);

/* The values that are not of `kind`, in the reading that has the fewest. */
struct csv_sighting csv_evidence_misfits(const struct csv_evidence *evidence,
                                         const struct csv_styles *styles, enum csv_kind kind);

/* Whether more than a few cells misfit every kind but text, so that no others can matter. */
bool csv_evidence_is_plain_text(const struct csv_evidence *evidence);

/* Whether the point of digits / 10^decimals could as well set off thousands. */
static inline bool csv_point_is_doubtful(uint64_t digits, size_t decimals)
{
    return decimals == 3 && digits >= 1000 && digits < 1000000;
}
