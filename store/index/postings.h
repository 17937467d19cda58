/* postings.h: the rows of one column, put in the order of their values.
 *
 * Equal values keep the order in which they came, and NULLs follow all values.
 */
#pragma once

#include "store/base/buffer.h"
#include "store/base/runtime.h"
#include "store/vector/vector.h"

struct postings {
    enum lane lane;
    enum isa isa;
    size_t capacity, value_count, null_count;
    uint64_t *keys; /* order keys; where those are not exact, numbers of terms */
    uint32_t *rows; /* until they are sorted, those of the NULLs stand at the end, last first */
    struct buffer terms;
    uint64_t dictionary_id; /* of the last dictionary whose entries became terms */
    size_t first_entry;
    struct arena text;
};

/* The most memory that sorting takes for a row, its text aside. */
size_t postings_row_bytes(enum lane lane);

/* Exactly `row_count` rows are to be added. It is to be finished even if this fails. */
int postings_init(struct postings *postings, enum lane lane, size_t row_count,
                  const struct runtime *runtime, struct error *err) MUST_CHECK;
void postings_fini(struct postings *postings);

/* Adds a batch's values, as the rows numbered from `first_row`. */
int postings_add(struct postings *postings, struct vector values, uint32_t first_row,
                 size_t row_count, struct arena *scratch, struct error *err) MUST_CHECK;

int postings_sort(struct postings *postings, struct job *job, struct error *err) MUST_CHECK;

/* Gives some of the sorted postings as two flat vectors: the values, and the rows. */
int postings_read(const struct postings *postings, size_t first, size_t count, struct arena *arena,
                  struct vector out[2], struct error *err) MUST_CHECK;
/* The values alone, of the ascending postings that are `listed` or, with NULL, of those from
 * `first`. */
int postings_read_values(const struct postings *postings, const uint32_t *listed, size_t first,
                         size_t count, struct arena *arena, struct vector *out, struct error *err)
    MUST_CHECK;
