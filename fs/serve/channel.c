#include "fs/serve/channel.h"

#include <sys/socket.h>

enum { READ_BYTES = 16 << 10, SEND_BYTES = 32 << 10, KEPT_MAX_BYTES = 1 << 20 };

void channel_init(struct channel *channel, int fd, struct budget *budget)
{
    *channel = (struct channel){ fd };
    buffer_init(&channel->in, budget);
    buffer_init(&channel->out, budget);
}

void channel_fini(struct channel *channel)
{
    buffer_fini(&channel->in);
    buffer_fini(&channel->out);
}

int channel_move(struct channel *channel, struct budget *budget, struct error *err)
{
    struct channel moved;

    channel_init(&moved, channel->fd, budget);
    if (!buffer_reserve(&moved.in, channel->in.size + READ_BYTES) ||
        !buffer_reserve(&moved.out, channel->out.size + 2 * (size_t)SEND_BYTES)) {
        channel_fini(&moved);
        return error_memory(err);
    }
    buffer_append(&moved.in, channel->in.data + channel->in_start,
                  channel->in.size - channel->in_start);
    buffer_append(&moved.out, channel->out.data, channel->out.size);
    channel_fini(channel);
    *channel = moved;
    return 0;
}

static int report_lost(struct error *err)
{
    return error_set(err, -ECONNRESET, "the client has gone");
}

static int receive(struct channel *channel, size_t size, struct error *err)
{
    struct buffer *in = &channel->in;

    while (in->size - channel->in_start < size) {
        if (channel->in_start)
            buffer_consume(in, channel->in_start);
        channel->in_start = 0;
        if (!in->size && in->capacity > KEPT_MAX_BYTES)
            buffer_fini(in);
        if (in->size == in->capacity && !buffer_reserve(in, READ_BYTES))
            return error_memory(err);

        ssize_t count = recv(channel->fd, in->data + in->size, in->capacity - in->size, 0);
        if (count > 0)
            in->size += count;
        else if (!count || errno != EINTR)
            return report_lost(err);
    }
    return 0;
}

int channel_read(struct channel *channel, size_t max_bytes, char *type, struct text *body,
                 struct error *err)
{
    size_t type_size = type != NULL;

    TRY(receive(channel, type_size + LENGTH_BYTES, err));
    size_t length = big_endian_load(channel->in.data + channel->in_start + type_size, LENGTH_BYTES);
    if (length < LENGTH_BYTES)
        return error_protocol(err, "a message is shorter than its header");
    if (length > max_bytes)
        return error_protocol(err, "a message is longer than the limit of %zu bytes", max_bytes);
    TRY(receive(channel, type_size + length, err));

    const char *message = channel->in.data + channel->in_start;
    if (type)
        *type = *message;
    *body = (struct text){ message + type_size + LENGTH_BYTES, length - LENGTH_BYTES };
    channel->in_start += type_size + length;
    return 0;
}

char channel_peek(const struct channel *channel)
{
    return channel->in_start < channel->in.size ? channel->in.data[channel->in_start] : '\0';
}

void channel_begin(struct channel *channel, char type)
{
    channel->out_start = channel->out.size;
    buffer_append(&channel->out, (char[HEADER_BYTES]){ type }, HEADER_BYTES);
}

void channel_put_number(struct channel *channel, uint64_t number, size_t size)
{
    char bytes[sizeof number];

    big_endian_store(bytes, number, size);
    buffer_append(&channel->out, bytes, size);
}

void channel_put_string(struct channel *channel, const char *string)
{
    buffer_append(&channel->out, string, strlen(string) + 1);
}

void channel_end(struct channel *channel)
{
    size_t start = channel->out_start + 1;

    if (!channel->out.failed)
        big_endian_store(channel->out.data + start, channel->out.size - start, LENGTH_BYTES);
}

void channel_signal(struct channel *channel, char type)
{
    channel_begin(channel, type);
    channel_end(channel);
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

int channel_flush(struct channel *channel, struct error *err)
{
    struct text waiting = { channel->out.data, channel->out.size };

    if (channel->out.failed) /* an answer is missing, so the rest would be misread */
        return report_lost(err);
    channel->out.size = 0;
    return send_all(channel->fd, waiting, err);
}

int channel_send(struct channel *channel, struct text messages, struct error *err)
{
    if (channel->out.size + messages.size < SEND_BYTES) {
        buffer_append(&channel->out, messages.data, messages.size);
        return 0;
    }
    TRY(channel_flush(channel, err));
    return send_all(channel->fd, messages, err);
}
