#include "query/exec/join_mark.h"

#include <pthread.h>

/* Beyond these, the pairs are tried instead. */
enum { MAX_PARTIAL_INDEXES = 30, MAX_NULLABLE_KEYS = 6 };

/* A set of the test's keys has bit i for the one that follows the plan's keys by i. */
struct join_marks {
    struct join_index whole;
    size_t first_key;
    uint64_t all, nullable;

    /* Indexes on some of the keys are built when a left row first needs them. */
    pthread_mutex_t lock;
    struct arena arena;
    size_t partial_count;
    struct partial_index {
        uint64_t keys;
        struct join_index index;
    } partials[MAX_PARTIAL_INDEXES];
};

int join_marks_create(struct join *join, const struct build_keys *keys, struct job *job,
                      struct error *err)
{
    struct join_marks *marks = join->marks = ARENA_NEW(&join->arena, struct join_marks, 1);
    if (!marks)
        return error_memory(err);

    pthread_mutex_init(&marks->lock, NULL);
    arena_init(&marks->arena, join->runtime->budget);
    marks->first_key = join->plan->join.key_count;
    for (size_t i = 0; marks->first_key + i < keys->count; i++) {
        marks->all |= UINT64_C(1) << i;
        marks->nullable |= (uint64_t)(keys->vectors[marks->first_key + i].nulls != NULL) << i;
    }
    return join_index_build(&marks->whole, keys, INDEX_PRESENCE, join->runtime, job, &marks->arena,
                            err);
}

void join_marks_destroy(struct join_marks *marks)
{
    if (!marks)
        return;

    arena_fini(&marks->arena);
    pthread_mutex_destroy(&marks->lock);
}

/* Copies the plan's keys and those of the test that are in `kept`, and returns how many. Those that
 * are also in `nulled` become NULL. */
static size_t choose_keys(const struct join_marks *marks, const struct vector *vectors,
                          uint64_t kept, uint64_t nulled, struct vector *out)
{
    size_t count = marks->first_key;

    memcpy(out, vectors, count * sizeof *out);
    for (; kept; kept &= kept - 1, count++) {
        out[count] = vectors[marks->first_key + __builtin_ctzll(kept)];
        if (nulled & kept & -kept)
            out[count].nulls = mask_full;
    }
    return count;
}

/* Under the lock. Leaves `*out` alone if there are too many. */
static int find_partial(const struct prober *p, uint64_t kept, const struct join_index **out)
{
    struct join_marks *marks = p->join->marks;
    struct partial_index *partial = marks->partials, *end = partial + marks->partial_count;

    while (partial < end && partial->keys != kept)
        partial++;
    if (partial == marks->partials + MAX_PARTIAL_INDEXES)
        return 0;
    if (partial == end) {
        struct runtime alone = *p->join->runtime;
        struct build_keys keys = marks->whole.keys;
        struct vector *vectors = ARENA_NEW(&marks->arena, struct vector, keys.count);
        if (!vectors)
            return error_memory(&p->worker->err);
        alone.threads = 1;
        keys.count = choose_keys(marks, keys.vectors, kept, 0, vectors);
        keys.vectors = vectors;
        TRY(join_index_build(&partial->index, &keys, INDEX_PRESENCE, &alone,
                             p->worker->execution->job, &marks->arena, &p->worker->err));
        partial->keys = kept;
        marks->partial_count++;
    }
    *out = &partial->index;
    return 0;
}

/* For rows that are not true and have values in just the keys of `kept`. Clears those of `open`
 * that it settles. */
static int find_unknown(struct prober *p, uint64_t kept, const uint64_t *rows, uint64_t *open)
{
    struct join_marks *marks = p->join->marks;
    const struct join_index *index = kept == marks->all ? &marks->whole : NULL;
    uint64_t nullable = kept & marks->nullable, found[MASK_WORDS];
    struct vector *keys = ARENA_NEW(&p->scratch, struct vector, p->join->key_count);
    struct index_cursor cursor = { 0 };
    if (!keys)
        return error_memory(&p->worker->err);

    if (__builtin_popcountll(nullable) > MAX_NULLABLE_KEYS)
        return 0;
    if (!index) {
        pthread_mutex_lock(&marks->lock);
        int rc = find_partial(p, kept, &index);
        pthread_mutex_unlock(&marks->lock);
        if (rc || !index)
            return rc;
    }
    for (uint64_t nulled = nullable; nulled || kept != marks->all;
         nulled = (nulled - 1) & nullable) {
        choose_keys(marks, p->key_vectors, kept, nulled, keys);
        mask_copy(found, rows);
        join_index_find(index, keys, p->batch->row_count, p->join->runtime, found, &cursor);
        mask_or(p->unknown, found);
        if (!nulled)
            break;
    }
    mask_and_not(open, rows);
    return 0;
}

/* Narrows `rows` to those whose NULLs are in the same keys as the first's; returns the other keys.
 */
static uint64_t keep_like_first(const struct prober *p, uint64_t *rows)
{
    size_t first_key = p->join->marks->first_key, row = mask_next(rows, 0);
    uint64_t kept = 0;

    for (size_t i = 0; first_key + i < p->join->key_count; i++) {
        const struct vector *key = &p->key_vectors[first_key + i];
        kept |= (uint64_t)!vector_is_null(key, row) << i;
        if (vector_is_null(key, row))
            mask_and(rows, key->nulls);
        else if (key->nulls)
            mask_and_not(rows, key->nulls);
    }
    return kept;
}

int join_marks_look_up(struct prober *p, uint64_t *open)
{
    const struct join *join = p->join;
    uint64_t rest[MASK_WORDS], alike[MASK_WORDS];

    mask_copy(p->matched, open);
    for (size_t k = join->marks->first_key; k < join->key_count; k++)
        if (p->key_vectors[k].nulls)
            mask_and_not(p->matched, p->key_vectors[k].nulls);
    join_index_find(&join->marks->whole, p->key_vectors, p->batch->row_count, join->runtime,
                    p->matched, &p->cursor);
    mask_and_not(open, p->matched);

    for (mask_copy(rest, open); mask_any(rest); mask_and_not(rest, alike)) {
        arena_reset(&p->scratch);
        mask_copy(alike, rest);
        TRY(find_unknown(p, keep_like_first(p, alike), alike, open));
    }
    return 0;
}
