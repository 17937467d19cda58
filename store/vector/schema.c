#include "store/vector/schema.h"

#include <string.h>
#include <utf8proc.h>
#include <xxhash.h>

int schema_copy(const struct schema *schema, struct arena *arena, struct schema *out,
                struct error *err)
{
    struct column *columns =
        arena_copy(arena, schema->columns, schema->column_count * sizeof *columns);
    if (!columns)
        return error_memory(err);

    for (size_t i = 0; i < schema->column_count; i++)
        if (!(columns[i].name = arena_strdup(arena, columns[i].name)))
            return error_memory(err);
    *out = (struct schema){ schema->column_count, columns };
    return 0;
}

bool schema_equal(const struct schema *a, const struct schema *b)
{
    if (a->column_count != b->column_count)
        return false;
    for (size_t i = 0; i < a->column_count; i++) {
        const struct column *one = &a->columns[i], *other = &b->columns[i];
        if (one->id != other->id || one->not_null != other->not_null ||
            !type_equal(one->type, other->type) || strcmp(one->name, other->name) != 0)
            return false;
    }
    return true;
}

/* Steps over one character and returns it in lower case. A stray byte matches only itself. */
static int32_t next_folded(const char **name)
{
    unsigned char byte = **name;
    utf8proc_int32_t character;

    if (byte < 0x80) {
        ++*name;
        return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
    }
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)*name, -1, &character);
    *name += MAX(size, 1);
    return size < 0 ? -byte : utf8proc_tolower(character);
}

bool name_matches(const char *a, const char *b)
{
    while (*a && *b)
        if (next_folded(&a) != next_folded(&b))
            return false;
    return *a == *b;
}

uint64_t name_hash(const char *name)
{
    uint64_t hash = 0;

    while (*name)
        hash = hash * 131 + next_folded(&name);
    return hash;
}

int schema_find(const struct schema *schema, const char *name)
{
    int found = NAME_MISSING;

    for (size_t i = 0; i < schema->column_count; i++) {
        if (strcmp(schema->columns[i].name, name) == 0)
            return (int)i;
        if (name_matches(schema->columns[i].name, name))
            found = found == NAME_MISSING ? (int)i : NAME_AMBIGUOUS;
    }
    return found;
}

int schema_find_id(const struct schema *schema, uint32_t id, size_t guess)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        size_t at = (guess + i) % schema->column_count;
        if (schema->columns[at].id == id)
            return (int)at;
    }
    return NAME_MISSING;
}

struct name_slot {
    const char *name;
    size_t last_suffix; /* 0 until a column has been given the name */
};

static struct name_slot *find_slot(struct name_slot *slots, size_t slot_count, const char *name)
{
    size_t at = XXH3_64bits(name, strlen(name)) % slot_count;

    while (slots[at].name && strcmp(slots[at].name, name) != 0)
        at = (at + 1) % slot_count;
    return &slots[at];
}

int schema_with_unique_names(const struct schema *schema, struct arena *arena, struct schema *out,
                             struct error *err)
{
    size_t count = schema->column_count, slot_count = 2 * count + 1;
    struct column *columns = arena_copy(arena, schema->columns, count * sizeof *columns);
    struct name_slot *slots = ARENA_NEW(arena, struct name_slot, slot_count);
    if (!columns || !slots)
        return error_memory(err);

    for (size_t i = 0; i < count; i++)
        find_slot(slots, slot_count, columns[i].name)->name = columns[i].name;
    for (size_t i = 0; i < count; i++) {
        struct name_slot *first = find_slot(slots, slot_count, columns[i].name), *slot = first;
        if (!first->last_suffix) {
            first->last_suffix = 1;
            continue;
        }
        while (slot->name) {
            columns[i].name = arena_printf(arena, "%s_%zu", first->name, ++first->last_suffix);
            if (!columns[i].name)
                return error_memory(err);
            slot = find_slot(slots, slot_count, columns[i].name);
        }
        slot->name = columns[i].name;
    }
    *out = (struct schema){ count, columns };
    return 0;
}
