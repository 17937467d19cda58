#include "query/func/entry_memo.h"

#include "query/func/compare_kernels.h"
#include "store/vector/entry_cache.h"

/* The bits of an entry's state. */
enum { ENTRY_KNOWN, ENTRY_NULL, ENTRY_TRUE };

struct entry_memo {
    struct entry_memo *next;
    struct program *program;
    struct type type;

    struct arena arena; /* for the rest, which is about one dictionary */
    uint64_t source_id; /* or for integers, the one whose code is 0 */
    uint32_t null_code; /* one more than the last real one */
    uint8_t *states;    /* NULL if nothing is remembered */
    void *values;       /* in the type's lane; not kept for a condition */
    struct bounds bounds;
    struct dictionary dictionary; /* of text `values`, with a new id whenever they change */
    bool any_null;
    size_t row_count; /* that it has served */
};

void entry_memo_fini_all(struct entry_memo *first)
{
    for (struct entry_memo *memo = first; memo; memo = memo->next) {
        program_destroy(memo->program);
        arena_fini(&memo->arena);
    }
}

static int create(struct program *program, struct node *node)
{
    struct budget *budget = program->arena.budget;
    struct entry_memo *memo = ARENA_NEW(&program->arena, struct entry_memo, 1);
    if (!memo)
        return error_memory(program->err);

    TRY(program_create(&node->entry.expr, 1, NULL, program->isa, budget, &memo->program,
                       program->err));
    memo->type = node->entry.expr->type;
    arena_init(&memo->arena, budget);
    memo->next = program->memos;
    program->memos = node->memo = memo;
    return 0;
}

static int start(struct entry_memo *memo, uint64_t source_id, uint32_t entry_count,
                 struct error *err)
{
    enum lane lane = type_lane(memo->type);
    size_t count = (size_t)entry_count + 1;

    arena_reset(&memo->arena);
    memo->values =
        arena_alloc(&memo->arena, memo->type.id == TYPE_BOOLEAN ? 0 : count * lane_size(lane));
    memo->states = memo->values ? arena_zalloc(&memo->arena, count) : NULL;
    if (!memo->states)
        return error_memory(err);

    for (size_t i = 0; lane == LANE_TEXT && i < count; i++)
        ((struct text *)memo->values)[i] = text_empty;
    memo->source_id = source_id;
    memo->null_code = entry_count;
    memo->bounds = BOUNDS_EMPTY;
    memo->dictionary = (struct dictionary){ .count = count, .entries = memo->values };
    memo->any_null = false;
    memo->row_count = 0;
    return 0;
}

/* Junk gets a valid code too. */
static void window_codes(const uint32_t *restrict values, uint32_t first, size_t word_count,
                         uint32_t *restrict codes)
{
    for (size_t w = 0; w < word_count; w++, values += 64, codes += 64)
        for (size_t i = 0; i < 64; i++)
            codes[i] = (values[i] - first) % MEMO_WINDOW;
}

/* The column's codes, with the extra entry's in the NULL rows. */
static const int32_t *codes_with_null(const struct entry_memo *memo, const struct vector *column,
                                      const struct call *call)
{
    size_t size = round_up(call->row_count, 64) * sizeof(int32_t);
    uint64_t nulls[MASK_WORDS];

    if (column->form == FORM_DICTIONARY && !column->nulls)
        return column->data;
    void *codes = arena_alloc(call->arena, size);
    if (!codes)
        return NULL;
    if (column->form == FORM_DICTIONARY)
        memcpy(codes, column->data, size);
    else
        window_codes(column->data, memo->source_id, mask_words(call->row_count), codes);
    if (column->nulls) {
        mask_copy(nulls, call->rows);
        mask_and(nulls, column->nulls);
        compare_kernels_for(call->isa)->blend(
            &(struct vector){ LANE_I32, FORM_CONSTANT, &memo->null_code }, nulls, codes);
    }
    return codes;
}

/* Computes the entries in `input`, which have these codes. */
static int remember(struct entry_memo *memo, struct vector input, const uint32_t *codes,
                    size_t count, const struct call *call)
{
    enum lane lane = type_lane(memo->type);
    struct vector output;

    TRY(program_run(memo->program, &(struct batch){ count, NULL, 1, &input }, &output, call->err));
    if (lane == LANE_TEXT) {
        struct batch copy;
        TRY(batch_copy(&(struct batch){ count, NULL, 1, &output }, call->isa, &memo->arena, &copy,
                       call->err));
        output = *copy.columns;
    }
    TRY(vector_flatten(&output, lane, count, call->isa, call->arena, call->err));

    uint8_t *states = memo->states;
    bool is_condition = memo->type.id == TYPE_BOOLEAN;
    for (size_t i = 0; i < count; i++) {
        if (vector_is_null(&output, i)) {
            states[codes[i]] = 1 << ENTRY_KNOWN | 1 << ENTRY_NULL;
            memo->any_null = true;
        } else if (is_condition) {
            states[codes[i]] = 1 << ENTRY_KNOWN | (((const int32_t *)output.data)[i] != 0)
                                                      << ENTRY_TRUE;
        } else {
            states[codes[i]] = 1 << ENTRY_KNOWN;
            if (lane == LANE_TEXT)
                ((struct text *)memo->values)[codes[i]] = vector_text(&output, i);
            else
                memcpy((char *)memo->values + codes[i] * lane_size(lane),
                       (const char *)output.data + i * lane_size(lane), lane_size(lane));
            if (lane_is_integer(lane))
                bounds_add(&memo->bounds, lane_load(lane, output.data, i));
        }
    }
    memo->dictionary.id = dictionary_new_id();
    return 0;
}

static int learn_all(struct entry_memo *memo, const struct dictionary *dictionary,
                     const struct call *call)
{
    struct text entries[BATCH_ROWS];
    uint32_t codes[BATCH_ROWS];

    for (size_t first = 0; first < dictionary->count; first += BATCH_ROWS) {
        size_t count = MIN(dictionary->count - first, BATCH_ROWS);
        for (size_t i = 0; i < count; i++)
            entries[i] = dictionary->entries[codes[i] = first + i];
        TRY(remember(memo, (struct vector){ LANE_TEXT, FORM_FLAT, entries }, codes, count, call));
    }
    return 0;
}

/* Starts again unless the memo is about this dictionary, or its window holds these integers. */
static int follow(struct entry_memo *memo, const struct vector *column, const struct call *call)
{
    const struct dictionary *dictionary = column->dictionary;

    if (column->form != FORM_DICTIONARY) {
        if (memo->states && column->min - memo->source_id < MEMO_WINDOW &&
            column->max - memo->source_id < MEMO_WINDOW)
            return 0;
        return start(memo, (column->min + column->max - MEMO_WINDOW) / 2, MEMO_WINDOW, call->err);
    }
    if (memo->states && memo->source_id == dictionary->id)
        return 0;

    /* An entry that no row uses must raise no error (R1), so a failure is only a false start. */
    bool is_whole = entries_pay_whole(dictionary, memo->row_count);
    TRY(start(memo, dictionary->id, dictionary->count, call->err));
    struct error ignored;
    struct call trial = *call;
    trial.err = &ignored;
    if (is_whole && learn_all(memo, dictionary, &trial))
        return start(memo, dictionary->id, dictionary->count, call->err);
    return 0;
}

/* Computes the entries that the `missing` rows use. */
static int learn(struct entry_memo *memo, const struct vector *column, const int32_t *codes,
                 const uint64_t *missing, const struct call *call)
{
    uint64_t nulls[MASK_WORDS] = { 0 };
    struct vector input;
    void *entries = vector_create(&input, column->lane, call->row_count, call->arena);
    uint32_t *learnt = arena_alloc(call->arena, call->row_count * sizeof *learnt);
    size_t count = 0;

    if (!entries || !learnt)
        return error_memory(call->err);
    MASK_FOR_EACH (row, missing) {
        uint32_t code = codes[row];
        if (memo->states[code])
            continue;
        memo->states[code] = 1 << ENTRY_KNOWN;
        if (code == memo->null_code) {
            mask_set(nulls, count);
            input.nulls = nulls;
        } else if (column->lane == LANE_TEXT) {
            ((struct text *)entries)[count] = vector_text(column, row);
            prefetch_line(vector_text(column, row).data);
        } else {
            ((int32_t *)entries)[count] = ((const int32_t *)column->data)[row];
        }
        learnt[count++] = code;
    }
    return remember(memo, input, learnt, count, call);
}

static int give_values(struct entry_memo *memo, const int32_t *codes, bool unsettled,
                       const struct call *call, struct vector *out)
{
    struct dictionary *dictionary = &memo->dictionary;

    *out = (struct vector){ .lane = type_lane(memo->type), .data = memo->values };
    if (out->lane == LANE_TEXT) {
        /* Each new id costs the reader work for every entry, so a long dictionary is not handed
         * on from a batch that added to it, nor from a window, which is mostly empty. */
        if (!unsettled || dictionary->count <= BATCH_ROWS) {
            *out = (struct vector){ LANE_TEXT, FORM_DICTIONARY, codes, .dictionary = dictionary };
            return 0;
        }
    }
    TRY(vector_take(out, (const uint32_t *)codes, call->row_count, call->isa, call->arena,
                    call->err));
    return lane_is_integer(out->lane) ? call_fit(call, memo->bounds, out) : 0;
}

int entry_memo_evaluate(struct program *program, struct node *node, const struct call *call,
                        struct result *out)
{
    const struct vector *column = &program->batch->columns[node->column->slot];
    const struct compare_kernels *kernels = compare_kernels_for(call->isa);

    if (!node->memo)
        TRY(create(program, node));
    struct entry_memo *memo = node->memo;
    TRY(follow(memo, column, call));
    memo->row_count += mask_count(call->isa, call->rows);

    const int32_t *codes = codes_with_null(memo, column, call);
    uint64_t(*states)[MASK_WORDS] = arena_alloc(call->arena, LOOKUP_BITS * sizeof *states);
    if (!codes || !states)
        return error_memory(call->err);
    kernels->look_up(codes, memo->states, call->rows, states);

    uint64_t missing[MASK_WORDS];
    mask_copy(missing, call->rows);
    mask_and_not(missing, states[ENTRY_KNOWN]);
    bool grew = mask_any(missing);
    if (grew) {
        int rc = learn(memo, column, codes, missing, call);
        if (rc) {
            memo->states = NULL;
            return rc;
        }
        kernels->look_up(codes, memo->states, call->rows, states);
    }

    *out = (struct result){ 0 };
    if (memo->type.id == TYPE_BOOLEAN)
        out->truth = states[ENTRY_TRUE];
    else
        TRY(give_values(memo, codes, grew || column->lane != LANE_TEXT, call, &out->vector));
    out->vector.nulls = memo->any_null ? states[ENTRY_NULL] : NULL;
    return 0;
}
