/* sorter.h: a stable sort of tuples by their keys.
 *
 * The keys are read as a series of 64-bit words that order as the tuples do. Keys of fixed width
 * take as many bits as their ranges need, end to end, and text gives a word for each 7 bytes.
 * Tuples are radix-sorted by their first word, and only those that tie are visited for the next.
 */
#pragma once

#include "query/exec/tuple.h"

/* A sort key, and what has been seen of its values. */
struct sorter_key {
    size_t column; /* in the tuple */
    bool descending, nulls_first;
    bool has_null;
    bool is_wide;     /* an integer came in LANE_I128 */
    int64_t min, max; /* of the other integers */
    const uint32_t
        *ranks;         /* if set, what stands for each value of an integer, also in the bounds */
    struct text prefix; /* what all the texts begin with; no data before the first */
};

/* Adds what has been seen of the same key elsewhere. */
void sorter_key_widen(struct sorter_key *key, const struct sorter_key *other);

struct row_span {
    size_t first, end;
};

/* How a sorted row differs from the one before it. */
enum sort_mark {
    MARK_PEER, /* in no key */
    MARK_ORDER,
    MARK_PARTITION, /* in one of the keys that partition */
};

struct sorter {
    const struct tuple_layout *layout;
    size_t level_count;
    struct level *levels; /* each gives one word, or for text a series */
};

struct sort_entry {
    uint64_t word;
    char *tuple;
};

int sorter_init(struct sorter *sorter, const struct tuple_layout *layout,
                const struct sorter_key *keys, size_t key_count, size_t partition_count,
                struct arena *arena, struct error *err) MUST_CHECK;

/* Sets each entry's word to the first of its tuple. */
void sorter_first_words(const struct sorter *sorter, struct sort_entry *entries, size_t count);

/* The mark between two entries whose first words differ. */
enum sort_mark sorter_mark(const struct sorter *sorter, uint64_t first_word, uint64_t next_word);

/* Brings entries that have their first words only so far into order that sorting the returned span
 * puts the right one at `place`, with the right ones before it. `spare` has as much room. */
struct row_span sorter_narrow(struct sort_entry *entries, struct sort_entry *spare, size_t count,
                              size_t place);

/* Sorts entries that have their first words, and overwrites those. Sets all `marks` but the first,
 * if it is given them zeroed. */
int sorter_sort(const struct sorter *sorter, struct sort_entry *entries, size_t count,
                uint8_t *marks, struct job *job, struct budget *budget, struct error *err)
    MUST_CHECK;
