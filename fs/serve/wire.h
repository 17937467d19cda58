/* wire.h: whole messages to and from one blocking socket. A lost peer is ECONNRESET. */
#pragma once

#include "fs/serve/message.h"
#include "store/base/buffer.h"

struct wire {
    int fd; /* borrowed */
    struct buffer in, out;
    size_t in_start;  /* what precedes it has been read */
    size_t out_start; /* of the message that is being written */
};

void wire_init(struct wire *wire, int fd, struct budget *budget);
void wire_fini(struct wire *wire);
/* Charges the buffers to another budget, and keeps room there to report that memory has run out. */
int wire_move(struct wire *wire, struct budget *budget, struct error *err) MUST_CHECK;

/* Waits for the next message, whose body is borrowed until the next call. `type` is NULL for a
 * startup message. Memory grows with what has come, not with what the header claims. */
int wire_read(struct wire *wire, size_t max_bytes, char *type, struct text *body, struct error *err)
    MUST_CHECK;
/* The type of the next message if that has begun to arrive, else 0. */
char wire_peek(const struct wire *wire);

/* A message is begun, filled and ended. A failure is remembered until the next flush. */
void wire_begin(struct wire *wire, char type);
void wire_put_number(struct wire *wire, uint64_t number, size_t size);
void wire_put_string(struct wire *wire, const char *string);
void wire_end(struct wire *wire);
/* A message with no body. */
void wire_signal(struct wire *wire, char type);

/* Adds finished messages, which may be none, and flushes if much is waiting. */
int wire_send(struct wire *wire, struct text messages, struct error *err) MUST_CHECK;
int wire_flush(struct wire *wire, struct error *err) MUST_CHECK;
