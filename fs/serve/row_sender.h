/* row_sender.h: a query's rows as messages, one a row, in bounded memory.
 *
 * The result is fetched in parts, and each thread encodes a few batches of a part at a time.
 */
#pragma once

#include "fs/serve/channel.h"
#include "query/engine.h"

struct row_style {
    struct formats formats;
    bool is_csv; /* CopyData instead of DataRow */
};

/* Zero it to begin. */
struct row_sender {
    struct engine *engine;
    struct query *query;
    struct row_style style;
    struct runtime runtime;
    size_t fetch_bytes;
    struct rows *part;
    bool is_last_part;
    size_t next_batch;
    struct encoded_piece *pieces; /* one for each thread */
    size_t piece_count, piece, offset;
};

/* Takes over the query, and borrows the formats. */
void row_sender_init(struct row_sender *sender, struct engine *engine, struct query *query,
                     struct row_style style);
void row_sender_fini(struct row_sender *sender);

/* Sends `limit` more rows, or fewer at the end. After a failure the sender can only be ended. */
int row_sender_send(struct row_sender *sender, uint64_t limit, struct job *job,
                    struct channel *channel, uint64_t *count, struct error *err) MUST_CHECK;

/* The names of the columns as a line of CSV. */
int row_sender_send_header(struct row_sender *sender, struct channel *channel, struct error *err)
    MUST_CHECK;
