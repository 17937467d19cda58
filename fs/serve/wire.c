#include "fs/serve/wire.h"

#include <sys/socket.h>

enum { READ_BYTES = 16 << 10, SEND_BYTES = 32 << 10, KEPT_MAX_BYTES = 1 << 20 };

void wire_init(struct wire *wire, int fd, struct budget *budget)
{
    *wire = (struct wire){ fd };
    buffer_init(&wire->in, budget);
    buffer_init(&wire->out, budget);
}

void wire_fini(struct wire *wire)
{
    buffer_fini(&wire->in);
    buffer_fini(&wire->out);
}

int wire_move(struct wire *wire, struct budget *budget, struct error *err)
{
    struct wire moved;

    wire_init(&moved, wire->fd, budget);
    if (!buffer_reserve(&moved.in, wire->in.size + READ_BYTES) ||
        !buffer_reserve(&moved.out, wire->out.size + 2 * (size_t)SEND_BYTES)) {
        wire_fini(&moved);
        return error_memory(err);
    }
    buffer_append(&moved.in, wire->in.data + wire->in_start, wire->in.size - wire->in_start);
    buffer_append(&moved.out, wire->out.data, wire->out.size);
    wire_fini(wire);
    *wire = moved;
    return 0;
}

static int report_lost(struct error *err)
{
    return error_set(err, -ECONNRESET, "the client has gone");
}

static int receive(struct wire *wire, size_t size, struct error *err)
{
    struct buffer *in = &wire->in;

    while (in->size - wire->in_start < size) {
        if (wire->in_start)
            buffer_consume(in, wire->in_start);
        wire->in_start = 0;
        if (!in->size && in->capacity > KEPT_MAX_BYTES)
            buffer_fini(in);
        if (in->size == in->capacity && !buffer_reserve(in, READ_BYTES))
            return error_memory(err);

        ssize_t count = recv(wire->fd, in->data + in->size, in->capacity - in->size, 0);
        if (count > 0)
            in->size += count;
        else if (!count || errno != EINTR)
            return report_lost(err);
    }
    return 0;
}

int wire_read(struct wire *wire, size_t max_bytes, char *type, struct text *body, struct error *err)
{
    size_t type_size = type != NULL;

    TRY(receive(wire, type_size + LENGTH_BYTES, err));
    size_t length = big_endian_load(wire->in.data + wire->in_start + type_size, LENGTH_BYTES);
    if (length < LENGTH_BYTES)
        return error_protocol(err, "a message is shorter than its header");
    if (length > max_bytes)
        return error_protocol(err, "a message is longer than the limit of %zu bytes", max_bytes);
    TRY(receive(wire, type_size + length, err));

    const char *message = wire->in.data + wire->in_start;
    if (type)
        *type = *message;
    *body = (struct text){ message + type_size + LENGTH_BYTES, length - LENGTH_BYTES };
    wire->in_start += type_size + length;
    return 0;
}

char wire_peek(const struct wire *wire)
{
    return wire->in_start < wire->in.size ? wire->in.data[wire->in_start] : '\0';
}

void wire_begin(struct wire *wire, char type)
{
    wire->out_start = wire->out.size;
    buffer_append(&wire->out, (char[HEADER_BYTES]){ type }, HEADER_BYTES);
}

void wire_put_number(struct wire *wire, uint64_t number, size_t size)
{
    char bytes[sizeof number];

    big_endian_store(bytes, number, size);
    buffer_append(&wire->out, bytes, size);
}

void wire_put_string(struct wire *wire, const char *string)
{
    buffer_append(&wire->out, string, strlen(string) + 1);
}

void wire_end(struct wire *wire)
{
    size_t start = wire->out_start + 1;

    if (!wire->out.failed)
        big_endian_store(wire->out.data + start, wire->out.size - start, LENGTH_BYTES);
}

void wire_signal(struct wire *wire, char type)
{
    wire_begin(wire, type);
    wire_end(wire);
}

static int send_all(int fd, struct text bytes, struct error *err)
{
    for (size_t sent = 0; sent < bytes.size;) {
        ssize_t count = send(fd, bytes.data + sent, bytes.size - sent, MSG_NOSIGNAL);
        if (count >= 0)
            sent += count;
        else if (errno != EINTR)
            return report_lost(err);
    }
    return 0;
}

int wire_flush(struct wire *wire, struct error *err)
{
    struct text waiting = { wire->out.data, wire->out.size };

    if (wire->out.failed) /* an answer is missing, so the rest would be misread */
        return report_lost(err);
    wire->out.size = 0;
    return send_all(wire->fd, waiting, err);
}

int wire_send(struct wire *wire, struct text messages, struct error *err)
{
    if (wire->out.size + messages.size < SEND_BYTES) {
        buffer_append(&wire->out, messages.data, messages.size);
        return 0;
    }
    TRY(wire_flush(wire, err));
    return send_all(wire->fd, messages, err);
}
