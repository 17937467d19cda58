#include "store/table/upsert.h"

#include "store/table/duplicates.h"
#include "store/table/row_set.h"
#include "store/table/table_state.h"

/* What is known of the new rows under one key. They are numbered by their ids in a table of their
 * own, and the first with each value stands for that value. */
struct key_state {
    struct splitter *splitter;
    uint64_t *firsts; /* for each row, 1 + the first with its value, or 0 if that is itself */
    uint64_t *taken;  /* a mask of the values that the table has */
};

struct splitter {
    uint64_t first_id; /* of the new rows, once they follow the old */
    bool has_repeats;
    size_t key_count;
    struct key_state *keys;
    struct table *both, *new;
    struct row_set admitted, rejected;
    struct arena arena;
};

static int note_duplicate(void *context, uint64_t row_id, uint64_t earlier_id, struct error *err)
{
    (void)err;
    struct key_state *key = context;
    uint64_t first_id = key->splitter->first_id;

    if (earlier_id < first_id) {
        mask_set(key->taken, row_id - first_id);
    } else {
        key->firsts[row_id - first_id] = 1 + earlier_id - first_id;
        key->splitter->has_repeats = true;
    }
    return 0;
}

static int make_tables(struct splitter *splitter, struct table *table, struct segment *segment,
                       struct error *err)
{
    size_t count = table->contents.segment_count;
    struct segment **segments = ARENA_NEW(&splitter->arena, struct segment *, count + 1);
    if (!segments)
        return error_memory(err);
    memcpy(segments, table->contents.segments, count * sizeof *segments);
    segments[count] = segment;

    struct table_contents both = contents_with(&table->contents, segments, count + 1);
    struct table_contents new = contents_with(&table->contents, &segment, 1);
    TRY(table_derive(table, &both, &splitter->both, err));
    TRY(table_derive(table, &new, &splitter->new, err));
    TRY(row_set_init(&splitter->admitted, splitter->new, splitter->arena.budget, err));
    return row_set_init(&splitter->rejected, splitter->new, splitter->arena.budget, err);
}

static int match_keys(struct splitter *splitter, const bool *arbiters,
                      const struct runtime *runtime, struct job *job, struct error *err)
{
    const struct table_contents *contents = &splitter->both->contents;
    const struct row_group *groups;
    size_t group_count;
    TRY(table_row_groups(splitter->both, &groups, &group_count, err));
    size_t first_group = group_count - splitter->admitted.group_count;
    splitter->first_id = groups[first_group].first_row_id;
    const struct row_group *last = &groups[group_count - 1];
    size_t id_count = last->first_row_id + last->row_count - splitter->first_id;

    if (!(splitter->keys = ARENA_NEW(&splitter->arena, struct key_state, contents->index_count)))
        return error_memory(err);
    for (size_t i = 0; i < contents->index_count; i++) {
        if (!arbiters[i])
            continue;
        struct key_state *key = &splitter->keys[splitter->key_count++];
        *key = (struct key_state){ splitter, ARENA_NEW(&splitter->arena, uint64_t, id_count),
                                   ARENA_NEW(&splitter->arena, uint64_t, mask_words(id_count)) };
        if (!key->firsts || !key->taken)
            return error_memory(err);
        TRY(table_find_duplicates(splitter->both, &contents->indexes[i], first_group, runtime, job,
                                  note_duplicate, key, err));
    }
    return 0;
}

static uint64_t value_of(const struct key_state *key, uint64_t id)
{
    return key->firsts[id] ? key->firsts[id] - 1 : id;
}

/* In order, since a row that one key rejects takes no value of another. */
static int judge_row(struct splitter *splitter, uint64_t id, struct error *err)
{
    const struct key_state *end = splitter->keys + splitter->key_count;
    for (const struct key_state *key = splitter->keys; key < end; key++)
        if (mask_test(key->taken, value_of(key, id)))
            return row_set_add(&splitter->rejected, id, err);
    for (const struct key_state *key = splitter->keys; key < end; key++)
        mask_set(key->taken, value_of(key, id));
    return row_set_add(&splitter->admitted, id, err);
}

static int split(struct splitter *splitter, const struct runtime *runtime, struct upsert *out,
                 struct error *err)
{
    for (size_t g = 0; g < splitter->admitted.group_count; g++) {
        const struct row_group *group = &splitter->admitted.groups[g];
        for (size_t row = 0; row < group->row_count; row++)
            TRY(judge_row(splitter, group->first_row_id + row, err));
    }
    out->has_repeats = splitter->has_repeats;
    TRY(row_set_subtract(&splitter->rejected, runtime, &out->admitted, err));
    int rc = row_set_subtract(&splitter->admitted, runtime, &out->rejected, err);
    if (rc)
        table_unref(out->admitted);
    return rc;
}

int upsert_split(struct table *table, struct segment *segment, const bool *arbiters,
                 const struct runtime *runtime, struct job *job, struct upsert *out,
                 struct error *err)
{
    struct splitter splitter = { 0 };

    arena_init(&splitter.arena, runtime->budget);
    int rc = make_tables(&splitter, table, segment, err);
    if (!rc)
        rc = match_keys(&splitter, arbiters, runtime, job, err);
    if (!rc)
        rc = split(&splitter, runtime, out, err);
    row_set_fini(&splitter.admitted);
    row_set_fini(&splitter.rejected);
    table_unref(splitter.both);
    table_unref(splitter.new);
    arena_fini(&splitter.arena);
    return rc;
}
