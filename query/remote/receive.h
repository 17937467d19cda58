/* receive.h: a statement's rows, from the server into batches.
 *
 * They come by binary COPY, which costs the server least, where that is possible. Otherwise they
 * come as text, one at a time.
 */
#pragma once

#include "query/remote/translate.h"
#include "query/remote/types.h"

struct receiver {
    struct link *link;
    struct schema schema;
    struct incoming *columns;
    struct arena arena; /* has the batch being filled */
    struct vector *vectors;
    size_t row_count, size_bytes; /* of that batch */
    bool is_binary, has_header, is_done;
};

/* Takes the columns from the description in link->result, into `arena`. */
int receiver_init(struct receiver *receiver, struct link *link, struct arena *arena,
                  struct error *err) MUST_CHECK;
/* Accepts a zeroed receiver. */
void receiver_fini(struct receiver *receiver);

/* Sends the statement that was described. */
int receiver_start(struct receiver *receiver, const struct translation *statement,
                   struct error *err) MUST_CHECK;

/* Spools rows until about `size_bytes` have come, or the last. */
int receiver_fetch(struct receiver *receiver, size_t size_bytes, const struct runtime *runtime,
                   struct rows **out, struct error *err) MUST_CHECK;

/* A numeric with no declared scale comes as text. Given a whole result, this makes each such column
 * a numeric of its largest scale, if every value fits. */
int receiver_settle(const struct receiver *receiver, const struct runtime *runtime,
                    struct rows **rows, struct error *err) MUST_CHECK;
