/* postings.c: a stable radix sort on keys. Values that no 64-bit key orders exactly are first
 * ranked as terms, which for dictionary text means one term an entry, not one a row. */
#include "store/index/postings.h"

#include <stdlib.h>

#include "store/codec/block.h"

enum { MAX_DIGIT_BITS = 12, CELL_BYTES = 16 };

#define SIGN_BIT (UINT64_C(1) << 63)

struct term {
    union {
        int128 integer;
        struct text text;
        struct interval interval;
    };
    int64_t order_key;
    uint32_t number;
};

static bool has_terms(enum lane lane)
{
    return lane == LANE_I128 || lane == LANE_TEXT || lane == LANE_INTERVAL;
}

size_t postings_row_bytes(enum lane lane)
{
    return 2 * (sizeof(uint64_t) + sizeof(uint32_t)) +
           (has_terms(lane) ? 2 * sizeof(struct term) : 0);
}

int postings_init(struct postings *p, enum lane lane, size_t row_count,
                  const struct runtime *runtime, struct error *err)
{
    *p = (struct postings){ lane, runtime->isa, row_count, .first_entry = SIZE_MAX };
    buffer_init(&p->terms, runtime->budget);
    arena_init(&p->text, runtime->budget);
    p->keys = memory_alloc(runtime->budget, row_count * sizeof *p->keys);
    p->rows = memory_alloc(runtime->budget, row_count * sizeof *p->rows);
    return p->keys && p->rows ? 0 : error_memory(err);
}

void postings_fini(struct postings *p)
{
    memory_free(p->keys);
    memory_free(p->rows);
    buffer_fini(&p->terms);
    arena_fini(&p->text);
}

static size_t term_count(const struct postings *p)
{
    return p->terms.size / sizeof(struct term);
}

static struct value term_value(const struct term *term)
{
    struct value value = { 0 };
    memcpy(&value.integer, &term->integer, CELL_BYTES);
    return value;
}

/* A failure is left in p->terms. */
static uint64_t add_term(struct postings *p, const void *cell)
{
    struct term term = { .number = term_count(p) };

    memcpy(&term.integer, cell, CELL_BYTES);
    if (p->lane == LANE_TEXT) {
        char *copy = arena_bytes(&p->text, term.text.size);
        p->terms.failed |= !copy;
        term.text.data = copy ? memcpy(copy, term.text.data, term.text.size) : term.text.data;
    }
    struct value value = term_value(&term);
    term.order_key = value_order_key(p->lane, &value);
    buffer_append(&p->terms, &term, sizeof term);
    return term.number;
}

static void add_dictionary(struct postings *p, const struct dictionary *dictionary)
{
    if (p->first_entry != SIZE_MAX && p->dictionary_id == dictionary->id)
        return;
    p->dictionary_id = dictionary->id;
    p->first_entry = term_count(p);
    for (size_t i = 0; i < dictionary->count; i++)
        add_term(p, &dictionary->entries[i]);
}

static ALWAYS_INLINE uint64_t key_at(struct postings *p, const struct vector *values, size_t row)
{
    if (values->form == FORM_DICTIONARY)
        return p->first_entry + ((const int32_t *)values->data)[row];
    if (has_terms(values->lane))
        return add_term(p, (const char *)values->data + row * CELL_BYTES);
    if (values->lane == LANE_F64)
        return real_order_key(((const double *)values->data)[row]) ^ SIGN_BIT;
    return (uint64_t)lane_load(values->lane, values->data, row) ^ SIGN_BIT;
}

int postings_add(struct postings *p, struct vector values, uint32_t first_row, size_t row_count,
                 struct arena *scratch, struct error *err)
{
    size_t count = p->value_count;

    assert(count + p->null_count + row_count <= p->capacity);
    if (values.form == FORM_DICTIONARY)
        add_dictionary(p, values.dictionary);
    else
        TRY(vector_flatten(&values, p->lane, row_count, p->isa, scratch, err));
    for (size_t row = 0; row < row_count; row++) {
        if (vector_is_null(&values, row)) {
            p->rows[p->capacity - ++p->null_count] = first_row + row;
        } else {
            p->keys[count] = key_at(p, &values, row);
            p->rows[count++] = first_row + row;
        }
    }
    p->value_count = count;
    return buffer_check(&p->terms, err);
}

static int compare_terms(const void *left, const void *right, void *lane)
{
    const struct term *a = left, *b = right;
    if (a->order_key != b->order_key)
        return a->order_key < b->order_key ? -1 : 1;

    struct value x = term_value(a), y = term_value(b);
    return value_compare(*(const enum lane *)lane, &x, &y);
}

/* Sorts the terms and drops the repeats, so that the keys order as the values do. */
static int rank_terms(struct postings *p, struct error *err)
{
    struct term *terms = (struct term *)p->terms.data;
    size_t count = term_count(p), kept = 0;
    uint32_t *ranks = memory_alloc(p->terms.budget, count * sizeof *ranks);
    if (!ranks)
        return error_memory(err);

    qsort_r(terms, count, sizeof *terms, compare_terms, &p->lane);
    for (size_t i = 0; i < count; i++) {
        kept += compare_terms(&terms[kept], &terms[i], &p->lane) != 0;
        ranks[terms[i].number] = kept;
        terms[kept] = terms[i];
    }
    for (size_t i = 0; i < p->value_count; i++)
        p->keys[i] = ranks[p->keys[i]];
    memory_free(ranks);
    return 0;
}

static int sort_by_digit(struct postings *p, uint64_t least, unsigned shift, unsigned bits,
                         struct error *err)
{
    uint64_t *keys = memory_alloc(p->terms.budget, p->value_count * sizeof *keys);
    uint32_t *rows = memory_alloc(p->terms.budget, p->capacity * sizeof *rows);
    uint32_t places[1 << MAX_DIGIT_BITS], mask = (1U << bits) - 1;
    if (!keys || !rows) {
        memory_free(keys);
        memory_free(rows);
        return error_memory(err);
    }

    memset(places, 0, (mask + 1) * sizeof *places);
    for (size_t i = 0; i < p->value_count; i++)
        places[(p->keys[i] - least) >> shift & mask]++;
    for (uint32_t digit = 0, next = 0; digit <= mask; digit++) {
        next += places[digit];
        places[digit] = next - places[digit];
    }
    for (size_t i = 0, count = p->value_count; i < count; i++) {
        uint64_t key = p->keys[i];
        uint32_t to = places[(key - least) >> shift & mask]++;
        keys[to] = key;
        rows[to] = p->rows[i];
    }
    memcpy(rows + p->value_count, p->rows + p->value_count, p->null_count * sizeof *rows);
    memory_free(p->keys);
    memory_free(p->rows);
    p->keys = keys;
    p->rows = rows;
    return 0;
}

int postings_sort(struct postings *p, struct job *job, struct error *err)
{
    uint64_t least = UINT64_MAX, greatest = 0;
    bool is_sorted = true;

    assert(p->value_count + p->null_count == p->capacity);
    for (size_t low = p->value_count, high = p->capacity; low + 1 < high; low++) {
        uint32_t row = p->rows[low];
        p->rows[low] = p->rows[--high];
        p->rows[high] = row;
    }
    if (p->value_count && has_terms(p->lane))
        TRY(rank_terms(p, err));
    for (size_t i = 0; i < p->value_count; i++) {
        is_sorted &= p->keys[i] >= greatest;
        least = MIN(least, p->keys[i]);
        greatest = MAX(greatest, p->keys[i]);
    }
    if (is_sorted)
        return 0;

    unsigned width = bit_width(greatest - least);
    unsigned bits = divide_up(width, MAX(divide_up(width, MAX_DIGIT_BITS), 1));
    for (unsigned shift = 0; shift < width; shift += bits) {
        TRY(job_check(job, err));
        TRY(sort_by_digit(p, least, shift, bits, err));
    }
    return 0;
}

static ALWAYS_INLINE void store_value(const struct postings *p, uint64_t key, void *values,
                                      size_t i)
{
    if (has_terms(p->lane))
        memcpy((char *)values + i * CELL_BYTES, (const struct term *)p->terms.data + key,
               CELL_BYTES);
    else if (p->lane == LANE_F64)
        ((double *)values)[i] = real_of_order_key((int64_t)(key ^ SIGN_BIT));
    else
        lane_store(p->lane, values, i, (int64_t)(key ^ SIGN_BIT));
}

int postings_read_values(const struct postings *p, const uint32_t *listed, size_t first,
                         size_t count, struct arena *arena, struct vector *out, struct error *err)
{
    char *values = vector_create(out, p->lane, count, arena);
    size_t i = 0;
    if (!values)
        return error_memory(err);

    for (size_t posting; i < count && (posting = listed ? listed[i] : first + i) < p->value_count;
         i++)
        store_value(p, p->keys[posting], values, i);
    if (i == count)
        return 0;

    uint64_t *nulls = vector_create_nulls(out, count, arena);
    if (!nulls)
        return error_memory(err);
    memset(values + i * lane_size(p->lane), 0, (count - i) * lane_size(p->lane));
    for (; i < count; i++)
        mask_set(nulls, i);
    return 0;
}

int postings_read(const struct postings *p, size_t first, size_t count, struct arena *arena,
                  struct vector out[2], struct error *err)
{
    uint32_t *rows = vector_create(&out[1], LANE_I32, count, arena);
    if (!rows)
        return error_memory(err);

    memcpy(rows, p->rows + first, count * sizeof *rows);
    return postings_read_values(p, NULL, first, count, arena, &out[0], err);
}
