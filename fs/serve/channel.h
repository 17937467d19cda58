/* channel.h: whole messages to and from one blocking socket. A lost peer is ECONNRESET. */
#pragma once

#include "fs/serve/message.h"
#include "store/base/buffer.h"

struct channel {
    int fd; /* borrowed */
    struct buffer in, out;
    size_t in_start;  /* what precedes it has been read */
    size_t out_start; /* of the message that is being written */
};

void channel_init(struct channel *channel, int fd, struct budget *budget);
void channel_fini(struct channel *channel);
/* Charges the buffers to another budget, and keeps room there to report that memory has run out. */
int channel_move(struct channel *channel, struct budget *budget, struct error *err) MUST_CHECK;

/* Waits for the next message, whose body is borrowed until the next call. `type` is NULL for a
 * startup message. Memory grows with what has come, not with what the header claims. */
int channel_read(struct channel *channel, size_t max_bytes, char *type, struct text *body,
                 struct error *err) MUST_CHECK;
/* The type of the next message if that has begun to arrive, else 0. */
char channel_peek(const struct channel *channel);

/* A message is begun, filled and ended. A failure is remembered until the next flush. */
void channel_begin(struct channel *channel, char type);
void channel_put_number(struct channel *channel, uint64_t number, size_t size);
void channel_put_string(struct channel *channel, const char *string);
void channel_end(struct channel *channel);
/* A message with no body. */
void channel_signal(struct channel *channel, char type);

/* Adds finished messages, which may be none, and flushes if much is waiting. */
int channel_send(struct channel *channel, struct text messages, struct error *err) MUST_CHECK;
int channel_flush(struct channel *channel, struct error *err) MUST_CHECK;
