/* fsst_train.c: choosing symbols. Each round compresses a sample with the last round's symbols, and
 * keeps those symbols, and pairs of them joined, that covered the most bytes. */
#include <stdlib.h>

#include "store/codec/block.h"
#include "store/codec/fsst.h"

enum {
    MIN_TEXT_BYTES = 16 << 10, /* below this the table costs much of what it saves */
    SAMPLE_BYTES = 24 << 10,
    MIN_PIECE_BYTES = 8, /* a shorter piece counts as this much of the sample */
    MAX_PIECE_BYTES = 256,
    MAX_PIECES = SAMPLE_BYTES / MIN_PIECE_BYTES,
    ROUNDS = 6,
    TALLY_BITS = 13,
    TALLY_PROBES = 4,
    MIN_USES = 3,
    MAX_SIZE_PERCENT = 80,
};

struct candidate {
    uint64_t symbol;
    uint32_t size; /* 0 in a free place */
    uint32_t uses;
};

struct trainer {
    struct fsst_encoder encoder;
    struct text pieces[MAX_PIECES];
    size_t piece_count;
    struct candidate tally[1 << TALLY_BITS];
};

/* Takes pieces at even distances through all the bytes, so that long values count for more. */
static void take_sample(struct trainer *trainer, const struct vector *values, size_t row_count,
                        size_t size_bytes)
{
    const struct text *texts = values->data;
    size_t spacing = divide_up(size_bytes, SAMPLE_BYTES), at = 0;

    trainer->piece_count = 0;
    for (size_t row = 0; row < row_count; row++) {
        if (vector_is_null(values, row))
            continue;
        struct text text = texts[row];
        while (at < text.size && trainer->piece_count < MAX_PIECES) {
            size_t start = at - at % MAX_PIECE_BYTES,
                   size = MIN(text.size - start, MAX_PIECE_BYTES);
            trainer->pieces[trainer->piece_count++] = (struct text){ text.data + start, size };
            at += MAX(size, MIN_PIECE_BYTES) * spacing;
        }
        at -= MIN(at, text.size);
    }
}

/* A crowded tally forgets newcomers, which are likely to be rare. */
static ALWAYS_INLINE void count_use(struct trainer *trainer, uint64_t word, size_t size)
{
    uint64_t symbol = word & UINT64_MAX >> (64 - 8 * size);
    size_t place = (symbol + size) * 0x9e3779b97f4a7c15 >> (64 - TALLY_BITS);

    for (size_t probe = 0; probe < TALLY_PROBES; probe++) {
        struct candidate *candidate = &trainer->tally[place ^ probe];
        if (candidate->size == 0 || (candidate->symbol == symbol && candidate->size == size)) {
            *candidate = (struct candidate){ symbol, size, candidate->uses + 1 };
            return;
        }
    }
}

static void count_piece(struct trainer *trainer, struct text piece, bool join)
{
    uint64_t last_word = 0;
    size_t last_size = FSST_SYMBOL_BYTES;

    for (size_t at = 0; at < piece.size; at += last_size) {
        uint64_t word = word_load(piece.data + at);
        size_t size = fsst_find(&trainer->encoder, word, piece.size - at) >> 8;
        count_use(trainer, word, size);
        if (size > 1)
            count_use(trainer, word, 1);
        if (join && last_size < FSST_SYMBOL_BYTES)
            count_use(trainer, last_word, MIN(last_size + size, FSST_SYMBOL_BYTES));
        last_word = word;
        last_size = size;
    }
}

/* A single byte is worth more than it covers: without it come escapes, which are slow to decode. */
static size_t gain(const struct candidate *candidate)
{
    return (size_t)candidate->uses * (candidate->size == 1 ? 8 : candidate->size);
}

static int compare_gains(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (gain(a) != gain(b))
        return gain(a) > gain(b) ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return (a->symbol > b->symbol) - (a->symbol < b->symbol);
}

/* Does nothing if a longer symbol's slot is taken. */
static void add_symbol(struct fsst_encoder *encoder, const struct candidate *candidate)
{
    size_t code = encoder->symbol_count;
    if (candidate->size > 2) {
        struct fsst_slot *slot = &encoder->slots[fsst_slot_of(candidate->symbol)];
        if (slot->match != FSST_NO_MATCH)
            return;
        *slot = (struct fsst_slot){ candidate->symbol, 64 - 8 * candidate->size,
                                    candidate->size << 8 | code };
    }
    encoder->table.symbols[code] = candidate->symbol;
    encoder->table.sizes[code] = candidate->size;
    encoder->symbol_count++;
}

static void index_short_symbols(struct fsst_encoder *encoder)
{
    const struct fsst_table *table = &encoder->table;
    fsst_match *singles = encoder->shorts + (1 << 16);

    for (size_t byte = 0; byte < 256; byte++)
        singles[byte] = 1 << 8 | FSST_ESCAPE;
    for (size_t code = 0; code < encoder->symbol_count; code++)
        if (table->sizes[code] == 1)
            singles[table->symbols[code]] = 1 << 8 | code;
    for (size_t second = 0; second < 256; second++)
        memcpy(encoder->shorts + (second << 8), singles, 256 * sizeof *singles);
    for (size_t code = 0; code < encoder->symbol_count; code++)
        if (table->sizes[code] == 2)
            encoder->shorts[table->symbols[code]] = 2 << 8 | code;
}

/* Makes the encoder from the tally, and empties that. */
static void choose_symbols(struct trainer *trainer)
{
    struct fsst_encoder *encoder = &trainer->encoder;
    struct candidate *tally = trainer->tally;
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(trainer->tally); i++) {
        tally[count] = tally[i];
        count += tally[i].uses >= MIN_USES;
    }
    qsort(tally, count, sizeof *tally, compare_gains);

    encoder->table = (struct fsst_table){ 0 };
    encoder->symbol_count = 0;
    for (size_t i = 0; i < COUNT_OF(encoder->slots); i++)
        encoder->slots[i] = (struct fsst_slot){ .match = FSST_NO_MATCH };
    for (size_t i = 0; i < count && encoder->symbol_count < FSST_ESCAPE; i++)
        add_symbol(encoder, &tally[i]);
    index_short_symbols(encoder);
    memset(trainer->tally, 0, sizeof trainer->tally);
}

static bool saves_enough(const struct trainer *trainer)
{
    size_t before = 0, after = 0;
    for (size_t i = 0; i < trainer->piece_count; i++) {
        uint8_t codes[2 * MAX_PIECE_BYTES];
        uint64_t size;
        before += trainer->pieces[i].size;
        after += fsst_compress(&trainer->encoder, &trainer->pieces[i], 1, codes, &size);
    }
    return after * 100 <= before * MAX_SIZE_PERCENT;
}

int fsst_train(const struct vector *values, size_t row_count, size_t size_bytes,
               struct arena *arena, const struct fsst_encoder **out, struct error *err)
{
    *out = NULL;
    if (size_bytes < MIN_TEXT_BYTES)
        return 0;
    struct trainer *trainer = ARENA_NEW(arena, struct trainer, 1);
    if (!trainer)
        return error_memory(err);

    take_sample(trainer, values, row_count, size_bytes);
    choose_symbols(trainer);
    for (size_t round = 1; round <= ROUNDS; round++) {
        /* Short symbols show in little text. The last round only weeds out. */
        size_t stride = round <= ROUNDS / 2 ? ROUNDS / 2 : 1;
        for (size_t i = round % stride; i < trainer->piece_count; i += stride)
            count_piece(trainer, trainer->pieces[i], round < ROUNDS);
        choose_symbols(trainer);
    }
    if (saves_enough(trainer))
        *out = &trainer->encoder;
    return 0;
}
