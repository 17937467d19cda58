#include "store/codec/fsst.h"

#include "store/codec/block.h"
#include "store/codec/fsst_wide.h"

enum { STREAMS = 4, WINDOW_CODES = 2048 };

/* A share of the values that are being compressed. None of them is empty. */
struct stream {
    const char *in;
    size_t left; /* of the current value */
    size_t at;   /* its index */
    uint8_t *out;
};

struct job {
    const struct fsst_encoder *encoder;
    struct text texts[BATCH_ROWS + 1];
    const uint8_t *ends[BATCH_ROWS]; /* of their codes */
};

static ALWAYS_INLINE void stream_advance(struct stream *stream, struct job *job, uint64_t word,
                                         size_t match, struct text next)
{
    stream->out[0] = match;
    stream->out[1] = word;
    stream->out += 1 + ((uint8_t)match == FSST_ESCAPE);
    job->ends[stream->at] = stream->out;

    /* Masks, as a branch would be mispredicted at the end of every value. */
    size_t left = stream->left - (match >> 8), done = -(size_t)(left == 0);
    stream->in = left ? stream->in + (match >> 8) : next.data;
    stream->left = left | (next.size & done);
    stream->at -= done;
}

/* Finding a symbol has to wait for the last one, so streams take turns until one ends. */
static ALWAYS_INLINE void run_streams(struct job *job, struct stream *streams, const size_t *ends,
                                      size_t count)
{
    for (;;) {
        uint64_t words[STREAMS];
        size_t matches[STREAMS];
        struct text nexts[STREAMS];
#pragma GCC unroll 4
        for (size_t s = 0; s < count; s++) {
            if (streams[s].at == ends[s])
                return;
            words[s] = word_load(streams[s].in);
            matches[s] = fsst_find(job->encoder, words[s], streams[s].left);
            nexts[s] = job->texts[streams[s].at + 1];
        }
#pragma GCC unroll 4
        for (size_t s = 0; s < count; s++)
            stream_advance(&streams[s], job, words[s], matches[s], nexts[s]);
    }
}

size_t fsst_compress(const struct fsst_encoder *encoder, const struct text *texts, size_t count,
                     uint8_t *codes, uint64_t *sizes)
{
    struct job job;
    uint16_t rows[BATCH_ROWS];
    size_t kept = 0;

    job.encoder = encoder;
    for (size_t row = 0; row < count; row++) {
        sizes[row] = 0;
        rows[kept] = row;
        job.texts[kept] = texts[row];
        kept += texts[row].size > 0;
    }
    job.texts[kept] = text_empty;

    struct stream streams[STREAMS];
    size_t ends[STREAMS];
    uint8_t *starts[STREAMS], *out = codes;
    for (size_t s = 0, i = 0; s < STREAMS; s++) {
        streams[s] = (struct stream){ job.texts[i].data, job.texts[i].size, i, starts[s] = out };
        for (ends[s] = kept * (s + 1) / STREAMS; i < ends[s]; i++)
            out += 2 * job.texts[i].size;
    }
    run_streams(&job, streams, ends, STREAMS);

    out = codes;
    for (size_t s = 0, i = 0; s < STREAMS; s++) {
        run_streams(&job, &streams[s], &ends[s], 1);
        for (const uint8_t *start = starts[s]; i < ends[s]; start = job.ends[i++])
            sizes[rows[i]] = job.ends[i] - start;
        memmove(out, starts[s], streams[s].out - starts[s]);
        out += streams[s].out - starts[s];
    }
    return out - codes;
}

/* Any byte but FSST_ESCAPE is followed by a code, so those at the end must pair up. */
bool fsst_is_whole(struct fsst_codes codes)
{
    size_t end = codes.size;
    while (end > 0 && codes.data[end - 1] == FSST_ESCAPE)
        end--;
    return (codes.size - end) % 2 == 0;
}

bool fsst_decoder_init(struct fsst_decoder *decoder, const struct fsst_table *table,
                       struct arena *arena)
{
    *decoder = (struct fsst_decoder){ table };
    if (!isa_shuffles_bytes(ISA_AVX512))
        return true;

    struct fsst_planes *planes = arena_alloc(arena, sizeof *planes);
    if (planes && fsst_planes_init(planes, table))
        decoder->planes = planes;
    return planes;
}

size_t fsst_decoded_size(struct fsst_decoder decoder, struct fsst_codes codes)
{
    size_t size;

    if (decoder.planes && fsst_wide_size(decoder.planes, codes, &size))
        return size;
    size = 0;
    for (size_t at = 0; at < codes.size; at++) {
        if (__builtin_expect(codes.data[at] == FSST_ESCAPE, 0)) {
            size++;
            at++;
        } else {
            size += decoder.table->sizes[codes.data[at]];
        }
    }
    return size;
}

static ALWAYS_INLINE size_t put_symbol(const struct fsst_table *table, size_t code, char *out)
{
    memcpy(out, &table->symbols[code], FSST_SYMBOL_BYTES);
    return table->sizes[code];
}

size_t fsst_decode(const struct fsst_table *table, struct fsst_codes codes, size_t enough,
                   char *out)
{
    size_t size = 0;
    for (size_t at = 0; at < codes.size && size < enough; at++) {
        if (codes.data[at] == FSST_ESCAPE)
            out[size++] = (char)codes.data[++at];
        else
            size += put_symbol(table, codes.data[at], out + size);
    }
    return size;
}

static bool has_escape(uint64_t codes)
{
    return ((codes & 0x7f7f7f7f7f7f7f7f) + 0x0101010101010101) & codes & 0x8080808080808080;
}

/* Every load comes before the text is stored. Where loads may not pass stores whose addresses are
 * unknown, as in many virtual machines, each symbol would else wait for the size of the last. */
static ALWAYS_INLINE size_t put_eight(const struct fsst_table *table, const uint8_t *codes,
                                      char *out, size_t size, uint16_t *starts)
{
    /* A vector type keeps the symbols out of the general registers, which the offsets fill. */
    typedef char symbol __attribute__((vector_size(FSST_SYMBOL_BYTES), aligned(1), may_alias));
    symbol symbols[8];
    size_t offsets[8];
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++) {
        size_t code = codes[i];
        symbols[i] = *(const symbol *)&table->symbols[code];
        starts[i] = offsets[i] = size;
        size += table->sizes[code];
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
        *(symbol *)(out + offsets[i]) = symbols[i];
    return size;
}

/* Notes where the text of each code starts, and where the last ends. */
static void decode_window(const struct fsst_table *table, const uint8_t *codes, size_t code_count,
                          char *out, uint16_t *starts)
{
    size_t at = 0, size = 0;
    while (at < code_count) {
        if (at + 8 <= code_count && !has_escape(word_load(codes + at))) {
            size = put_eight(table, codes + at, out, size, starts + at);
            at += 8;
            continue;
        }
        for (; at < code_count && codes[at] != FSST_ESCAPE; at++) {
            starts[at] = size;
            size += put_symbol(table, codes[at], out + size);
        }
        if (at < code_count) {
            starts[at] = size;
            out[size++] = (char)codes[at + 1];
            at += 2;
        }
    }
    starts[code_count] = size;
}

/* A loop for each value would mispredict its end. So many are decoded as one, and cut apart after.
 */
void fsst_decode_all(struct fsst_decoder decoder, const uint8_t *codes, const uint32_t *sizes,
                     size_t count, char *out, struct text *texts)
{
    uint16_t starts[WINDOW_CODES + 1 + FSST_SLACK];

    for (size_t row = 0; row < count;) {
        if (sizes[row] > WINDOW_CODES) {
            size_t size =
                fsst_decode(decoder.table, (struct fsst_codes){ codes, sizes[row] }, SIZE_MAX, out);
            texts[row] = (struct text){ out, size };
            out += size;
            codes += sizes[row++];
            continue;
        }
        size_t end = row, code_count = 0;
        while (end < count && code_count + sizes[end] <= WINDOW_CODES)
            code_count += sizes[end++];
        if (!decoder.planes ||
            !fsst_wide_decode(decoder.planes, (struct fsst_codes){ codes, code_count }, out,
                              starts))
            decode_window(decoder.table, codes, code_count, out, starts);

        size_t start = 0;
        for (size_t at = 0; row < end; row++) {
            at += sizes[row];
            texts[row] = (struct text){ out + start, starts[at] - start };
            start = starts[at];
        }
        out += start;
        codes += code_count;
    }
}
