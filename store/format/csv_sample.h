/* csv_sample.h: the first rows of a file as one separator would read them, and the guesses that
 * follow: which row heads the table, and how well the rest agree with it. */
#pragma once

#include "store/format/text_head.h"

enum { CSV_SAMPLE_ROWS = 128 };

/* In order of preference, after the usual one. */
#define CSV_SEPARATORS ",;\t|"

struct csv_sample_row {
    struct csv_row row;
    size_t index;                    /* in the lexer's batch */
    size_t filled_count, used_count; /* fields with text, and those up to the last of them */
    bool after_gap;                  /* an empty row came just before */
};

struct csv_sample {
    const struct text_head *head; /* for its plan and styles */
    struct csv_lexer lexer;
    bool is_complete; /* more text could not change it */
    size_t row_count; /* empty rows are left out */
    struct csv_sample_row rows[CSV_SAMPLE_ROWS];

    size_t top;         /* the header or the first row of data; those before it are titles */
    size_t field_count; /* that the rows below should have */
    size_t agreeing, disagreeing; /* of the rows below */
    bool names_columns;           /* every name in the top row is a column of the target */
};

/* The sample borrows `head` and `text`, and lives in `arena`. */
int csv_sample_take(struct csv_sample *sample, const struct text_head *head, struct text text,
                    uint64_t first_line, struct csv_syntax syntax, enum isa isa,
                    struct arena *arena, struct error *err) MUST_CHECK;

/* Whether `sample` is a better reading of the file than `other`. */
bool csv_sample_is_better(const struct csv_sample *sample, const struct csv_sample *other);

/* Whether its quotes are unlike those of a writer that quotes fields. */
bool csv_sample_doubts_quotes(const struct csv_sample *sample);

/* Whether rows that are still to come could show these to be titles, or to have another shape. */
bool csv_sample_may_change(const struct csv_sample *sample);

/* Whether no cell of a row is a number, other than a year, or a date. */
bool csv_sample_holds_only_names(const struct csv_sample *sample, size_t row);

/* The only style in which the cells of a field are of `type`, from row `first` on, if they are not
 * as they are written. */
enum cell_reading csv_sample_reading(const struct csv_sample *sample, size_t first, size_t field,
                                     struct type type, struct arena *arena);

enum csv_points { CSV_NO_POINTS, CSV_DOUBTFUL_POINTS, CSV_DECIMAL_POINTS };

/* Whether the cells of a field have points, and whether each could set off thousands. */
enum csv_points csv_sample_points(const struct csv_sample *sample, size_t first, size_t field);

/* How the top row compares with the columns of numbers and dates below it. */
struct csv_likeness {
    size_t column_count; /* of numbers or dates */
    size_t alike_count;  /* where the top row has one too */
    size_t year_count;   /* where that is a year, unlike some below */
    size_t word_count;   /* where the top row has text */
};
struct csv_likeness csv_sample_likeness(const struct csv_sample *sample, size_t top);

/* The column of the target that a field of a row names, NAME_MISSING or NAME_AMBIGUOUS. */
int csv_sample_find_column(const struct csv_sample *sample, size_t row, size_t field);

/* A field as a terminated name; false if it is too long for one. */
bool csv_sample_name(const struct csv_sample *sample, size_t row, size_t field, bool trims,
                     char name[NAME_MAX_BYTES + 1]);
