/* sort_input.h: the rows that one worker has brought to a sort.
 *
 * For a sort that keeps only its first rows, the worker prunes to that many from time to time, and
 * from then on takes only rows that precede the last of them.
 */
#pragma once

#include "query/exec/pipeline.h"
#include "query/exec/sorter.h"

/* What the workers of one sort share. */
struct sort_shape {
    size_t column_count;
    const struct plan_column *columns; /* their ids are not used */
    size_t key_count;
    const struct sorter_key *keys;
    size_t partition_count;     /* of the first keys, for the marks */
    uint64_t keep;              /* only this many first rows are wanted; 0 for all */
    uint32_t *places;           /* 0, 1, 2 and so on */
    struct tuple_layout layout; /* if it keeps only its first rows, with 8 spare bytes at the end */
};

/* Consecutive tuples from one morsel. */
struct sort_run {
    struct batch_place place;
    char *tuples;
    size_t count;
};

enum { PREFIX_MAX_BYTES = 128 };

/* Zero it to begin. */
struct sort_input {
    struct arena arena; /* has the tuples and their text */
    char *next, *end;   /* the room for more tuples */
    struct buffer runs;
    size_t tuple_count;
    char (*prefixes)[PREFIX_MAX_BYTES];
    struct sorter_key *keys; /* NULL until a batch has come */
    struct program *bound;   /* selects the rows that can still be among the first */
};

int sort_input_add(struct sort_input *input, const struct sort_shape *shape, struct worker *worker,
                   const struct batch *batch) MUST_CHECK;
void sort_input_fini(struct sort_input *input);

/* Sets an entry, with its first word, for each of some consecutive tuples. */
void sort_entries_of(const struct sorter *sorter, char *tuples, size_t count,
                     struct sort_entry *entries);

/* Gives each listed row of a key that is not constant a number; a row with a lower one precedes. */
void sort_rank_rows(const struct sorter_key *key, const struct vector *vector, const uint32_t *rows,
                    size_t count, int64_t *ranks);
