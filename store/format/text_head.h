/* text_head.h: what the start of a text file says about the rest: its dialect and its columns. */
#pragma once

#include "store/format/input.h"
#include "store/format/text_notes.h"

/* What is known before the file is read. All of it is borrowed. */
struct read_plan {
    enum input_format format;
    const struct read_options *options;
    char usual_separator;          /* wins where the file leaves a choice */
    const struct schema *target;   /* the columns that the rows must fit, or NULL */
    const struct cell_rule *rules; /* for those */
    bool declared, appends;        /* of the target */
};

struct text_head {
    struct read_plan plan;
    struct csv_dialect dialect;
    struct cell_styles styles;
    size_t size_bytes;   /* before the rows of data */
    uint64_t first_line; /* of those */

    struct schema schema; /* the target's, or the file's names; JSON's rows may add to it */
    const struct cell_rule *rules;
    const int *fields;  /* for each column its field, or CSV_NO_FIELD */
    size_t named_count; /* later columns, if all NULL, come only of trailing separators */
    bool may_be_sparse; /* a row may leave out any columns, at no cost in bytes */
    bool in_array;      /* of JSON */
    struct text_notes notes;

    /* These are set even if the head is bad. */
    bool is_settled;    /* enough was seen that the outcome should stand whatever follows */
    bool has_first_row; /* it is whole, if the text ends with a line end */
    bool may_change;    /* more rows could show these to be titles, or to have another shape */
};

enum { CSV_NO_FIELD = -1 };

/* Reads `text` as if the file ended there. Unless the head is settled, fewer than TEXT_BATCH_ROWS
 * rows follow it. It lives in `arena`. */
int csv_head_read(struct text text, const struct read_plan *plan, enum isa isa, struct arena *arena,
                  struct text_head *out, struct error *err) MUST_CHECK;

/* The first step of that, which JSON shares: starts the head, and passes over a byte-order mark and
 * the lines to be skipped. */
int text_head_begin(struct text text, const struct read_plan *plan, struct arena *arena,
                    struct text_head *out, struct error *err) MUST_CHECK;

/* The rule for a column that the target lacks. */
struct cell_rule text_head_new_rule(const struct text_head *head, const char *name);
