/* text_dictionary.c: text that repeats. The codebook has the sizes of the values in order and then
 * their bytes, and a key is a place in it. Keys are handed on as dictionary codes. */
#include "store/codec/distinct.h"
#include "store/codec/scheme.h"

enum {
    MIN_ROWS_A_VALUE = 3,
    MAX_ENTRY_BYTES = TEXT_MAX_BYTES, /* together; reading any one row loads them all */
};

static size_t entry_bytes(const struct distinct *distinct)
{
    size_t size_bytes = 0;
    for (size_t key = 0; key < distinct->count; key++)
        size_bytes += distinct->values[key].text.size;
    return size_bytes;
}

/* Codes are so much faster to filter and group than text that sizes are not compared. */
static int texts_plan(const struct source *source, struct choice *best, struct error *err)
{
    size_t value_count = 0;
    for (size_t word = 0; word < mask_words(source->row_count); word++)
        value_count += __builtin_popcountll(source_present_word(source, word));

    const struct distinct *distinct;
    TRY(distinct_find(source, MAX(value_count / MIN_ROWS_A_VALUE, 1), &distinct, err));
    if (distinct && entry_bytes(distinct) <= MAX_ENTRY_BYTES)
        *best = (struct choice){ .scheme = &scheme_text_dictionary, .state = distinct };
    return 0;
}

static int texts_write(struct page_writer *writer, const void *state, struct error *err)
{
    const struct distinct *distinct = state;
    size_t count = MAX(distinct->count, 1); /* NULL rows need an entry too */
    uint32_t *sizes =
        page_writer_add_codebook(writer, count - 1, count * sizeof *sizes + entry_bytes(distinct));
    struct dictionary *dictionary = arena_alloc(writer->source->arena, sizeof *dictionary);
    struct text *entries = arena_alloc(writer->source->arena, count * sizeof *entries);
    if (!sizes || !dictionary || !entries)
        return error_memory(err);

    char *bytes = (char *)(sizes + count);
    for (size_t key = 0; key < count; key++) {
        struct text text = distinct->count ? distinct->values[key].text : text_empty;
        sizes[key] = text.size;
        entries[key] = (struct text){ bytes, text.size };
        bytes = mempcpy(bytes, text.data, text.size);
    }
    *dictionary = (struct dictionary){ dictionary_new_id(), count, entries };
    writer->values.form = FORM_DICTIONARY;
    writer->values.data = distinct->ids;
    writer->values.dictionary = dictionary;
    return distinct_write_blocks(distinct, writer, err);
}

static int texts_open(struct codebook *codebook, const void *data, size_t size_bytes,
                      struct arena *arena, struct error *err)
{
    const uint32_t *sizes = data;
    size_t count = codebook->top + 1, offset = count * sizeof *sizes;
    if (codebook->top >= DISTINCT_MAX_COUNT || offset > size_bytes)
        return error_codebook(err);

    struct text *entries = arena_alloc(arena, count * sizeof *entries);
    if (!entries)
        return error_memory(err);
    for (size_t key = 0; key < count; offset += sizes[key++]) {
        if (sizes[key] > size_bytes - offset)
            return error_codebook(err);
        entries[key] = (struct text){ (const char *)data + offset, sizes[key] };
    }
    codebook->dictionary = (struct dictionary){ dictionary_new_id(), count, entries };
    return offset == size_bytes ? 0 : error_codebook(err);
}

/* Codes past `row_count`, up to a multiple of 64, are the caller's to fill too. */
static int32_t *codes_create(const struct codebook *codebook, size_t row_count, struct arena *arena,
                             struct vector *out)
{
    int32_t *codes = arena_alloc(arena, round_up(row_count, 64) * sizeof *codes);
    *out = (struct vector){ .lane = LANE_TEXT,
                            .form = FORM_DICTIONARY,
                            .data = codes,
                            .dictionary = &codebook->dictionary };
    return codes;
}

static bool texts_decode(const struct codebook *codebook, const struct block *block,
                         struct arena *arena, struct vector *out)
{
    int32_t *codes = codes_create(codebook, BATCH_ROWS, arena, out);
    if (codes)
        keys_decode(block, SCALE_NONE, LANE_I32, codes);
    return codes != NULL;
}

static bool texts_gather(const struct codebook *codebook, const struct gathered *gathered,
                         struct arena *arena, struct vector *out)
{
    size_t count = gathered->list.count;
    int32_t *codes = codes_create(codebook, count, arena, out);
    if (!codes)
        return false;
    key_kernels_for(gathered->reader->isa)
        ->scale_keys(gathered->keys, count, SCALE_NONE, LANE_I32, codes);
    memset(codes + count, 0, (round_up(count, 64) - count) * sizeof *codes);
    return true;
}

static struct value value_of(const struct codebook *codebook, uint64_t key)
{
    return (struct value){ .text = codebook->dictionary.entries[key] };
}

static bool texts_translate(const struct codebook *codebook, struct arena *arena,
                            struct chunk_filter *filter)
{
    (void)arena;
    filter->keys = key_range_by_search(codebook, filter->range, value_of);
    return true;
}

const struct scheme scheme_text_dictionary = {
    .lanes = LANE_BIT(LANE_TEXT),
    .plan = texts_plan,
    .write = texts_write,
    .open = texts_open,
    .decode = texts_decode,
    .gather = texts_gather,
    .translate = texts_translate,
};
