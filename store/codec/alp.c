/* alp.c: doubles that were decimals, after Afroozeh et al., "ALP: Adaptive Lossless floating-Point
 * Compression". A value is a whole number times 10^up times 10^-down. One that does not come back
 * bit for bit, such as NaN or -0, is an exception and is kept in its block's tail. */
#include "store/codec/scheme.h"

enum {
    MAX_EXPONENT = 18,
    SAMPLE_ROWS = 256,
    EXCEPTION_BITS = 8 * (sizeof(uint16_t) + sizeof(double)),
};

/* The codebook. */
struct exponents {
    uint8_t up, down;
};

/* The tail: ascending rows, and from the next multiple of 8 bytes their values. */
struct exceptions {
    uint16_t count;
    uint16_t rows[];
};

static size_t values_offset(size_t count)
{
    return round_up(sizeof(struct exceptions) + count * sizeof(uint16_t), sizeof(double));
}

static size_t exceptions_bytes(size_t count)
{
    return values_offset(count) + count * sizeof(double);
}

static const double *exception_values(const struct exceptions *exceptions)
{
    return (const double *)((const char *)exceptions + values_offset(exceptions->count));
}

static const struct exceptions *exceptions_of(const struct block *block)
{
    static const struct exceptions none LINE_ALIGNED;
    return block->header->flags & BLOCK_EXCEPTIONS ? block_tail(block) : &none;
}

static struct alp_factors factors_of(unsigned up, unsigned down)
{
    return (struct alp_factors){ (double)power_of_ten(up), 1 / (double)power_of_ten(down) };
}

struct coder {
    struct alp_factors forth, back;
};

static struct coder coder_of(struct exponents exponents)
{
    return (struct coder){ .forth = factors_of(exponents.down, exponents.up),
                           .back = factors_of(exponents.up, exponents.down) };
}

/* Says whether the key gives the value back. */
static bool encode(const struct coder *coder, double real, uint64_t *key)
{
    *key = real_bits(real * coder->forth.up * coder->forth.down + ALP_BIAS) & ALP_TOP;
    return real_bits(alp_value(*key, coder->back)) == real_bits(real);
}

/* The first value in each of SAMPLE_ROWS stretches of the chunk. */
static size_t take_sample(const struct source *source, double *sample)
{
    size_t count = 0, stretch = divide_up(source->row_count, SAMPLE_ROWS) | 1;
    for (size_t row = 0; row < source->row_count; row++) {
        if (!vector_is_null(source->values, row)) {
            sample[count++] = ((const double *)source->values->data)[row];
            row += stretch - 1;
        }
    }
    return count;
}

static size_t sample_bits(const double *sample, size_t count, struct exponents exponents)
{
    struct coder coder = coder_of(exponents);
    uint64_t min = ALP_TOP, max = 0, key;
    size_t exception_count = 0;

    for (size_t i = 0; i < count; i++) {
        if (encode(&coder, sample[i], &key)) {
            min = MIN(min, key);
            max = MAX(max, key);
        } else {
            exception_count++;
        }
    }
    return count * bit_width(max - MIN(min, max)) + exception_count * EXCEPTION_BITS;
}

static int alp_plan(const struct source *source, struct choice *best, struct error *err)
{
    double sample[SAMPLE_ROWS];
    size_t count = take_sample(source, sample), least_bits = SIZE_MAX;
    struct exponents chosen = { 0 };

    for (unsigned down = 0; down <= MAX_EXPONENT; down++) {
        for (unsigned up = 0; up <= down; up++) {
            size_t bits = sample_bits(sample, count, (struct exponents){ up, down });
            if (bits < least_bits) {
                least_bits = bits;
                chosen = (struct exponents){ up, down };
            }
        }
    }
    /* Plain doubles are read in place, which is worth an eighth. */
    size_t size_bytes = least_bits * source->row_count / MAX(count, 1) / 8;
    if (size_bytes > best->size_bytes - best->size_bytes / 8)
        return 0;
    *best = (struct choice){ &scheme_alp, size_bytes,
                             arena_copy(source->arena, &chosen, sizeof chosen) };
    return best->state ? 0 : error_memory(err);
}

static bool write_block(struct page_writer *writer, const struct coder *coder, size_t block)
{
    const double *reals = (const double *)writer->source->values->data + block * BATCH_ROWS;
    uint64_t keys[BATCH_ROWS] LINE_ALIGNED, present[MASK_WORDS];
    uint16_t rows[BATCH_ROWS];
    size_t count = 0;

    source_present(writer->source, block, present);
    for (size_t row = 0; row < BATCH_ROWS; row++) {
        if (mask_test(present, row) && !encode(coder, reals[row], &keys[row])) {
            mask_clear(present, row);
            rows[count++] = row;
        }
    }
    fill_gaps(keys, present);
    if (count == 0)
        return page_writer_add_block(writer, keys, 0, 0) != NULL;

    struct exceptions *exceptions =
        page_writer_add_block(writer, keys, BLOCK_EXCEPTIONS, exceptions_bytes(count));
    if (!exceptions)
        return false;
    memset(exceptions, 0, values_offset(count));
    exceptions->count = count;
    double *values = (double *)exception_values(exceptions);
    for (size_t i = 0; i < count; i++) {
        exceptions->rows[i] = rows[i];
        values[i] = reals[rows[i]];
    }
    return true;
}

static int alp_write(struct page_writer *writer, const void *state, struct error *err)
{
    struct exponents *exponents = page_writer_add_codebook(writer, ALP_TOP, sizeof *exponents);
    if (!exponents)
        return error_memory(err);
    *exponents = *(const struct exponents *)state;

    struct coder coder = coder_of(*exponents);
    for (size_t block = 0; block < writer->source->block_count; block++)
        if (!write_block(writer, &coder, block))
            return error_memory(err);
    return 0;
}

static int alp_open(struct codebook *codebook, const void *data, size_t size_bytes,
                    struct arena *arena, struct error *err)
{
    (void)arena;
    const struct exponents *exponents = data;
    if (size_bytes != sizeof *exponents || codebook->top != ALP_TOP ||
        MAX(exponents->up, exponents->down) > MAX_EXPONENT)
        return error_codebook(err);
    codebook->factors = factors_of(exponents->up, exponents->down);
    return 0;
}

static bool alp_check(const struct codebook *codebook, const struct block *block, size_t room_bytes)
{
    (void)codebook;
    if (!(block->header->flags & BLOCK_EXCEPTIONS))
        return true;

    const struct exceptions *exceptions = block_tail(block);
    if (room_bytes < sizeof *exceptions || room_bytes < exceptions_bytes(exceptions->count))
        return false;
    for (size_t i = 0; i < exceptions->count; i++) {
        size_t limit = i + 1 < exceptions->count ? exceptions->rows[i + 1] : block->row_count;
        if (exceptions->rows[i] >= limit)
            return false;
    }
    return true;
}

static struct value value_of(const struct codebook *codebook, uint64_t key)
{
    return (struct value){ .real = alp_value(key, codebook->factors) };
}

static bool alp_decode(const struct codebook *codebook, const struct block *block,
                       struct arena *arena, struct vector *out)
{
    double *reals = vector_create(out, LANE_F64, block->row_count, arena);
    if (!reals)
        return false;

    uint64_t keys[BATCH_ROWS] LINE_ALIGNED;
    keys_decode(block, SCALE_NONE, LANE_I64, keys);
    key_kernels_for(block->isa)->alp_decode(keys, block->row_count, codebook->factors, reals);

    const struct exceptions *exceptions = exceptions_of(block);
    for (size_t i = 0; i < exceptions->count; i++)
        reals[exceptions->rows[i]] = exception_values(exceptions)[i];
    return true;
}

static bool alp_gather(const struct codebook *codebook, const struct gathered *gathered,
                       struct arena *arena, struct vector *out)
{
    const struct chunk_reader *reader = gathered->reader;
    struct row_list list = gathered->list;
    double *reals = vector_create(out, LANE_F64, list.count, arena);
    if (!reals)
        return false;
    key_kernels_for(reader->isa)->alp_decode(gathered->keys, list.count, codebook->factors, reals);

    for (size_t first = 0, end; first < list.count; first = end) {
        end = row_list_block_end(list, first);
        struct block block = reader_block(reader, list.rows[first] / BATCH_ROWS);
        const struct exceptions *exceptions = exceptions_of(&block);
        for (size_t i = first, e = 0; i < end && e < exceptions->count;) {
            size_t row = list.rows[i] % BATCH_ROWS;
            if (exceptions->rows[e] == row)
                reals[i] = exception_values(exceptions)[e];
            if (exceptions->rows[e] < row)
                e++;
            else
                i++;
        }
    }
    return true;
}

/* Multiplying by a positive number keeps the order, however it rounds. */
static bool alp_translate(const struct codebook *codebook, struct arena *arena,
                          struct chunk_filter *filter)
{
    (void)arena;
    filter->keys = key_range_by_search(codebook, filter->range, value_of);
    return true;
}

static bool alp_filter(const struct codebook *codebook, const struct block *block,
                       const struct chunk_filter *filter, uint64_t *mask, struct arena *scratch)
{
    (void)codebook, (void)scratch;
    uint64_t wanted[MASK_WORDS];
    mask_copy(wanted, mask);
    keys_filter(block, &filter->keys, mask);

    const struct exceptions *exceptions = exceptions_of(block);
    for (size_t i = 0; i < exceptions->count; i++) {
        size_t row = exceptions->rows[i];
        struct value value = { .real = exception_values(exceptions)[i] };
        if (mask_test(wanted, row) && range_contains(filter->range, LANE_F64, &value))
            mask_set(mask, row);
        else
            mask_clear(mask, row);
    }
    return true;
}

const struct scheme scheme_alp = {
    .lanes = LANE_BIT(LANE_F64),
    .plan = alp_plan,
    .write = alp_write,
    .open = alp_open,
    .check = alp_check,
    .decode = alp_decode,
    .gather = alp_gather,
    .translate = alp_translate,
    .filter = alp_filter,
};
