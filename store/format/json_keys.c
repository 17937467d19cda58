#include "store/format/json_keys.h"

#include <inttypes.h>
#include <xxhash.h>

enum { FIRST_CAPACITY = 32 };

/* The key's entry, or the empty one where it would be. */
static struct json_key *find_entry(const struct json_keys *keys, struct text key)
{
    for (size_t at = XXH3_64bits(key.data, key.size);; at++) {
        struct json_key *entry = &keys->entries[at & (keys->capacity - 1)];
        if (!entry->text.data || text_equal(entry->text, key))
            return entry;
    }
}

static int grow(struct json_keys *keys, struct error *err)
{
    struct json_keys old = *keys;

    keys->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
    if (!(keys->entries = ARENA_NEW(keys->piece->arena, struct json_key, keys->capacity)))
        return error_memory(err);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].text.data)
            *find_entry(keys, old.entries[i].text) = old.entries[i];
    return 0;
}

static int insert(struct json_keys *keys, struct text key, size_t column, struct error *err)
{
    if (2 * ++keys->count > keys->capacity)
        TRY(grow(keys, err));
    *find_entry(keys, key) = (struct json_key){ key, column };
    return 0;
}

int json_keys_init(struct json_keys *keys, struct text_piece *piece, struct error *err)
{
    *keys = (struct json_keys){ piece };
    TRY(grow(keys, err));
    for (size_t i = 0; i < piece->column_count; i++)
        TRY(insert(keys, (struct text){ piece->columns[i].name, strlen(piece->columns[i].name) }, i,
                   err));
    return 0;
}

/* A key matches a column of the target in any letter case. */
static int admit(struct text_piece *piece, const char *name, uint64_t line, size_t *column,
                 struct error *err)
{
    const struct read_plan *plan = &piece->head->plan;
    int found = plan->target ? schema_find(plan->target, name) : NAME_MISSING;

    if (found >= 0) {
        *column = found;
        return 0;
    }
    if (plan->declared || found == NAME_AMBIGUOUS)
        return error_set(err, -EINVAL, "line %" PRIu64 ": the key \"%s\" %s", line, name,
                         found == NAME_MISSING ? "is no column of the declared table"
                                               : "could be more than one column");
    if (piece->column_count == SCHEMA_MAX_COLUMNS)
        return text_refuse_columns(line, err);
    *column = piece->column_count;
    TRY(text_piece_add_column(piece, name, err));
    piece->columns[*column].first_line = line;
    return 0;
}

int json_keys_find(struct json_keys *keys, struct text key, uint64_t line, size_t *column,
                   struct error *err)
{
    const struct json_key *entry = find_entry(keys, key);

    if (entry->text.data) {
        *column = entry->column;
        return 0;
    }
    if (key.size > NAME_MAX_BYTES)
        return error_set(err, -EINVAL, "line %" PRIu64 ": a key is longer than %d bytes", line,
                         NAME_MAX_BYTES);
    const char *name = arena_strndup(keys->piece->arena, key.data, key.size);
    if (!name)
        return error_memory(err);
    TRY(admit(keys->piece, name, line, column, err));
    return insert(keys, key, *column, err);
}
