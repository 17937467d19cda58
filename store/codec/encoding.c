#include "store/codec/encoding.h"

static unsigned packed_width(const struct code_survey *survey)
{
    return bit_width(survey->max);
}

static void packed_write(const uint32_t *codes, const struct code_survey *survey, enum isa isa,
                         void *out)
{
    packed_kernels_for(isa)->pack(codes, packed_width(survey), out);
}

static void packed_expand(const struct block *block, uint32_t offset, uint32_t *codes)
{
    packed_kernels_for(block->isa)->unpack(PACKED_CODES(block), offset, codes);
}

static unsigned runs_count(const struct code_survey *survey)
{
    return survey->run_count;
}

static void runs_write(const uint32_t *codes, const struct code_survey *survey, enum isa isa,
                       void *out)
{
    (void)isa;
    uint32_t *run_codes = out;
    uint16_t *run_ends = (uint16_t *)(run_codes + survey->run_count);

    for (size_t row = 0, run = 0; row < BATCH_ROWS; row++) {
        run += row > 0 && codes[row] != codes[row - 1];
        run_codes[run] = codes[row];
        run_ends[run] = row + 1;
    }
}

static bool runs_check(const struct block *block)
{
    const uint16_t *ends = block_runs(block).ends;
    size_t row = 0;
    for (size_t run = 0; run < block->header->parameter; row = ends[run++])
        if (ends[run] <= row)
            return false;
    return row == BATCH_ROWS;
}

static void runs_expand(const struct block *block, uint32_t offset, uint32_t *codes)
{
    runs_prefetch_later(block);
    key_kernels_for(block->isa)->repeat(block_runs(block), offset, codes);
}

static uint32_t runs_pick(const struct block *block, size_t row)
{
    struct code_runs runs = block_runs(block);

    return runs.codes[runs_find(runs, row)];
}

/* Deltas are taken within a lane and not between neighbours. That costs two or three bits, and
 * makes decoding one vector addition a step, with the rows in order. */
struct delta_start {
    uint32_t seeds[PACKED_LANES]; /* the codes of an imagined step before the first */
    uint32_t min_delta;
    char padding[LINE_BYTES - sizeof(uint32_t)];
};

static unsigned delta_width(const struct code_survey *survey)
{
    return bit_width((uint32_t)survey->max_delta - (uint32_t)survey->min_delta);
}

static void delta_write(const uint32_t *codes, const struct code_survey *survey, enum isa isa,
                        void *out)
{
    struct delta_start *start = out;
    uint32_t min_delta = survey->min_delta;
    uint32_t deltas[BATCH_ROWS];

    start->min_delta = min_delta;
    for (size_t i = 0; i < PACKED_LANES; i++) {
        start->seeds[i] = codes[i] - min_delta;
        deltas[i] = 0;
    }
    for (size_t i = PACKED_LANES; i < BATCH_ROWS; i++)
        deltas[i] = codes[i] - codes[i - PACKED_LANES] - min_delta;
    packed_kernels_for(isa)->pack(deltas, delta_width(survey), start + 1);
}

static void delta_expand(const struct block *block, uint32_t offset, uint32_t *codes)
{
    const struct delta_start *start = (const struct delta_start *)block->codes;
    unsigned width = block->header->parameter;
    packed_kernels_for(block->isa)
        ->unpack(&(struct packed){ start + 1, width, block->ahead }, start->min_delta, codes);
    key_kernels_for(block->isa)->accumulate(codes, start->seeds, offset);
}

/* Where all deltas are equal, as those of a key that counts up. */
static uint32_t even_delta_pick(const struct block *block, size_t row)
{
    const struct delta_start *start = (const struct delta_start *)block->codes;

    return start->seeds[row % PACKED_LANES] + (uint32_t)(row / PACKED_LANES + 1) * start->min_delta;
}

const struct encoding encodings[] = {
    [ENCODING_CONSTANT] = { .parameter = packed_width, .expand = packed_expand },
    [ENCODING_PACKED] = { .parameter = packed_width,
                          .max_parameter = PACKED_MAX_WIDTH,
                          .unit_bytes = BATCH_ROWS / 8,
                          .weight = 100,
                          .write = packed_write,
                          .expand = packed_expand },
    [ENCODING_RUNS] = { .parameter = runs_count,
                        .max_parameter = RUNS_MAX,
                        .unit_bytes = sizeof(uint32_t) + sizeof(uint16_t),
                        .weight = 200,
                        .write = runs_write,
                        .check = runs_check,
                        .expand = runs_expand,
                        .pick = runs_pick,
                        .max_picked_parameter = RUNS_MAX },
    [ENCODING_DELTA] = { .parameter = delta_width,
                         .max_parameter = PACKED_MAX_WIDTH,
                         .fixed_bytes = sizeof(struct delta_start),
                         .unit_bytes = BATCH_ROWS / 8,
                         .weight = 133,
                         .write = delta_write,
                         .expand = delta_expand,
                         .pick = even_delta_pick,
                         .max_picked_parameter = 0 },
};

void encoding_choose(const struct code_survey *survey, struct block_header *header)
{
    struct block_header best = { 0 };
    size_t best_cost = SIZE_MAX;

    for (size_t id = 0; id < COUNT_OF(encodings); id++) {
        unsigned parameter = encodings[id].parameter(survey);
        if (parameter > encodings[id].max_parameter)
            continue;
        struct block_header candidate = { .flags = id, .parameter = parameter };
        size_t cost = encoding_bytes(&candidate) * encodings[id].weight;
        if (cost < best_cost) {
            best = candidate;
            best_cost = cost;
        }
    }
    header->flags |= best.flags;
    header->parameter = best.parameter;
    header->span = survey->max;
}
