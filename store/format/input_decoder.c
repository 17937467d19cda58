#include "store/format/input_decoder.h"

#define ZLIB_CONST
#include <iconv.h>
#include <inttypes.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "store/base/buffer.h"

enum { OUTPUT_BYTES = 128 << 10, GZIP_WINDOW_BITS = MAX_WBITS + 16 };

struct input_decoder {
    input_sink *sink;
    void *context;

    enum input_compression compression;
    z_stream gzip;
    ZSTD_DCtx *zstd;
    void *zstd_share; /* never touched: it holds the budget for what zstd allocates */
    size_t zstd_bytes;
    bool is_in_member;
    uint64_t compressed_bytes, expanded_bytes;
    char expanded[OUTPUT_BYTES];

    char encoding[64]; /* empty for UTF-8 */
    iconv_t converter;
    struct buffer unconverted; /* between writes, the start of a character */
    uint64_t line;
    char converted[OUTPUT_BYTES];
};

static int open_converter(struct input_decoder *decoder, const char *encoding, struct error *err)
{
    if (strlen(encoding) >= sizeof decoder->encoding ||
        (intptr_t)(decoder->converter = iconv_open("UTF-8", encoding)) == -1) {
        error_format(err, -EINVAL, "unknown encoding \"%s\"", encoding);
        error_hint(err, "iconv -l lists them");
        return -EINVAL;
    }
    stpcpy(decoder->encoding, encoding);
    return 0;
}

int input_decoder_create(enum input_compression compression, const char *encoding, input_sink *sink,
                         void *context, struct budget *budget, struct input_decoder **out,
                         struct error *err)
{
    struct input_decoder *decoder = memory_zalloc(budget, sizeof *decoder);
    if (!decoder)
        return error_memory(err);

    decoder->sink = sink;
    decoder->context = context;
    decoder->compression = compression;
    decoder->line = 1;
    buffer_init(&decoder->unconverted, budget);
    int rc = encoding ? open_converter(decoder, encoding, err) : 0;
    if (!rc && compression == INPUT_GZIP && inflateInit2(&decoder->gzip, GZIP_WINDOW_BITS) != Z_OK)
        rc = error_memory(err);
    if (!rc && compression == INPUT_ZSTD && !(decoder->zstd = ZSTD_createDCtx()))
        rc = error_memory(err);
    if (rc)
        input_decoder_destroy(decoder);
    else
        *out = decoder;
    return rc;
}

void input_decoder_destroy(struct input_decoder *decoder)
{
    if (!decoder)
        return;
    if (*decoder->encoding)
        iconv_close(decoder->converter);
    inflateEnd(&decoder->gzip);
    ZSTD_freeDCtx(decoder->zstd);
    memory_free(decoder->zstd_share);
    buffer_fini(&decoder->unconverted);
    memory_free(decoder);
}

static int refuse_character(const struct input_decoder *decoder, struct error *err)
{
    return error_set(err, -EINVAL, "line %" PRIu64 ": not valid %s", decoder->line,
                     decoder->encoding);
}

static int convert(struct input_decoder *decoder, const char *data, size_t size, struct error *err)
{
    struct buffer *unconverted = &decoder->unconverted;

    if (!*decoder->encoding || !size)
        return size ? decoder->sink(decoder->context, data, size, err) : 0;
    buffer_append(unconverted, data, size);
    TRY(buffer_check(unconverted, err));

    char *in = unconverted->data;
    size_t left = unconverted->size;
    int cause;
    do {
        char *out = decoder->converted;
        size_t room = sizeof decoder->converted;
        cause = iconv(decoder->converter, &in, &left, &out, &room) == (size_t)-1 ? errno : 0;
        for (const char *at = decoder->converted; at < out; at++)
            decoder->line += *at == '\n';
        TRY(decoder->sink(decoder->context, decoder->converted, out - decoder->converted, err));
    } while (cause == E2BIG);
    buffer_consume(unconverted, unconverted->size - left);
    return cause == EILSEQ ? refuse_character(decoder, err) : 0;
}

static const char *compression_name(const struct input_decoder *decoder)
{
    return decoder->compression == INPUT_GZIP ? "gzip" : "zstd";
}

static int refuse_damage(const struct input_decoder *decoder, const char *cause, struct error *err)
{
    return error_set(err, -EINVAL, "damaged, or not %s, after %" PRIu64 " bytes of text: %s",
                     compression_name(decoder), decoder->expanded_bytes, cause);
}

/* Each of these two fills `out` from `in`, and stops at the end of a member. */

static int expand_gzip(struct input_decoder *decoder, ZSTD_inBuffer *in, ZSTD_outBuffer *out,
                       struct error *err)
{
    z_stream *gzip = &decoder->gzip;
    const uint8_t *bytes = in->src;

    /* Tapes and some uploads pad a file with zeros. */
    while (!decoder->is_in_member && decoder->compressed_bytes && in->pos < in->size &&
           !bytes[in->pos])
        in->pos++;
    if (!decoder->is_in_member && in->pos == in->size)
        return 0;
    gzip->next_in = bytes + in->pos;
    gzip->avail_in = MIN(in->size - in->pos, UINT_MAX);
    gzip->next_out = out->dst;
    gzip->avail_out = out->size;
    int status = inflate(gzip, Z_NO_FLUSH);
    in->pos = gzip->next_in - bytes;
    out->pos = out->size - gzip->avail_out;
    decoder->is_in_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        status = inflateReset(gzip);
    if (status == Z_MEM_ERROR)
        return error_memory(err);
    if (status != Z_OK && status != Z_BUF_ERROR)
        return refuse_damage(decoder, gzip->msg ? gzip->msg : "bad data", err);
    return 0;
}

static int expand_zstd(struct input_decoder *decoder, ZSTD_inBuffer *in, ZSTD_outBuffer *out,
                       struct error *err)
{
    size_t status = ZSTD_decompressStream(decoder->zstd, out, in);

    decoder->is_in_member = status != 0;
    if (ZSTD_isError(status))
        return refuse_damage(decoder, ZSTD_getErrorName(status), err);
    if (ZSTD_sizeof_DCtx(decoder->zstd) <= decoder->zstd_bytes)
        return 0;

    /* A frame's header chooses its window, which may be 128 MB. */
    memory_free(decoder->zstd_share);
    decoder->zstd_bytes = ZSTD_sizeof_DCtx(decoder->zstd);
    decoder->zstd_share = memory_alloc(decoder->unconverted.budget, decoder->zstd_bytes);
    return decoder->zstd_share ? 0 : error_memory(err);
}

static int check_expansion(const struct input_decoder *decoder, struct error *err)
{
    if (decoder->expanded_bytes <=
        INPUT_FREE_EXPANSION_BYTES + INPUT_MAX_EXPANSION * decoder->compressed_bytes)
        return 0;
    error_format(err, -EINVAL, "the file expands to more than %d MB and %d times its size",
                 INPUT_FREE_EXPANSION_BYTES >> 20, INPUT_MAX_EXPANSION);
    error_hint(err, "if that is meant, decompress it in a pipe");
    return -EINVAL;
}

int input_decoder_write(struct input_decoder *decoder, const char *data, size_t size,
                        struct error *err)
{
    ZSTD_inBuffer in = { data, size };

    if (decoder->compression == INPUT_PLAIN)
        return convert(decoder, data, size, err);
    for (bool has_more = size > 0; has_more;) {
        ZSTD_outBuffer out = { decoder->expanded, sizeof decoder->expanded };
        size_t before = in.pos;
        TRY(decoder->compression == INPUT_GZIP ? expand_gzip(decoder, &in, &out, err)
                                               : expand_zstd(decoder, &in, &out, err));
        decoder->compressed_bytes += in.pos - before;
        decoder->expanded_bytes += out.pos;
        TRY(check_expansion(decoder, err));
        TRY(convert(decoder, decoder->expanded, out.pos, err));
        has_more = in.pos < size || (decoder->is_in_member && out.pos == out.size);
    }
    return 0;
}

int input_decoder_flush(struct input_decoder *decoder, struct error *err)
{
    char *out = decoder->converted;
    size_t room = sizeof decoder->converted;

    if (*decoder->encoding)
        iconv(decoder->converter, NULL, NULL, &out, &room);
    size_t size = out - decoder->converted;
    return size ? decoder->sink(decoder->context, decoder->converted, size, err) : 0;
}

int input_decoder_check_end(const struct input_decoder *decoder, struct error *err)
{
    if (decoder->is_in_member)
        return error_set(err, -EINVAL, "the %s data is cut short after %" PRIu64 " bytes",
                         compression_name(decoder), decoder->compressed_bytes);
    return decoder->unconverted.size ? refuse_character(decoder, err) : 0;
}
