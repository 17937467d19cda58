#include "store/table/state.h"

#include "store/table/table_state.h"

int state_create(struct budget *budget, struct state **out, struct error *err)
{
    struct state *state = memory_alloc(budget, sizeof *state);
    if (!state)
        return error_memory(err);
    *state = (struct state){ .references = 1, .budget = budget };
    *out = state;
    return 0;
}

struct state *state_ref(struct state *state)
{
    atomic_fetch_add(&state->references, 1);
    return state;
}

void state_unref(struct state *state)
{
    if (!state || atomic_fetch_sub(&state->references, 1) > 1)
        return;
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
        for (size_t i = 0; i < state->shelves[shelf].count; i++)
            table_unref(state->shelves[shelf].tables[i]);
        memory_free(state->shelves[shelf].tables);
    }
    memory_free(state);
}

void snapshot_unref(struct snapshot *snapshot)
{
    if (snapshot)
        state_unref(CONTAINER_OF(snapshot, struct state, snapshot));
}

static void show_shelves(struct state *state)
{
    state->snapshot.table_count = state->shelves[SHELF_TABLES].count;
    state->snapshot.tables = state->shelves[SHELF_TABLES].tables;
    state->snapshot.trash_count = state->shelves[SHELF_TRASH].count;
    state->snapshot.trash = state->shelves[SHELF_TRASH].tables;
}

static bool reserve(struct state *state, struct table_list *list, size_t count)
{
    if (count <= list->capacity)
        return true;
    count = MAX(count, 2 * list->capacity);
    struct table **tables = memory_resize(state->budget, list->tables, count * sizeof *tables);
    if (tables)
        *list = (struct table_list){ list->count, count, tables };
    return tables != NULL;
}

int state_copy(const struct state *state, struct state **out, struct error *err)
{
    struct state *draft;
    TRY(state_create(state->budget, &draft, err));
    draft->snapshot = state->snapshot;

    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
        const struct table_list *from = &state->shelves[shelf];
        struct table_list *to = &draft->shelves[shelf];
        if (!reserve(draft, to, from->count)) {
            state_unref(draft);
            return error_memory(err);
        }
        for (; to->count < from->count; to->count++)
            to->tables[to->count] = table_ref(from->tables[to->count]);
    }
    show_shelves(draft);
    *out = draft;
    return 0;
}

/* Says whether there is a table of this name, and where it is or would go. */
static bool locate(struct table *const *tables, size_t count, const char *name, size_t *index)
{
    size_t low = 0, high = count;
    while (low < high) {
        *index = (low + high) / 2;
        int order = strcmp(tables[*index]->contents.name, name);
        if (order == 0)
            return true;
        if (order < 0)
            low = *index + 1;
        else
            high = *index;
    }
    *index = low;
    return false;
}

static struct table *find(struct table *const *tables, size_t count, const char *name)
{
    size_t index;
    return locate(tables, count, name, &index) ? tables[index] : NULL;
}

struct table *snapshot_find(const struct snapshot *snapshot, const char *name)
{
    return find(snapshot->tables, snapshot->table_count, name);
}

struct table *snapshot_find_in_trash(const struct snapshot *snapshot, const char *name)
{
    return find(snapshot->trash, snapshot->trash_count, name);
}

struct table *state_find(const struct state *state, enum shelf shelf, const char *name)
{
    return find(state->shelves[shelf].tables, state->shelves[shelf].count, name);
}

int state_put(struct state *state, enum shelf shelf, struct table *table, struct error *err)
{
    struct table_list *list = &state->shelves[shelf];
    size_t index;

    if (locate(list->tables, list->count, table->contents.name, &index)) {
        table_unref(list->tables[index]);
    } else if (reserve(state, list, list->count + 1)) {
        memmove(&list->tables[index + 1], &list->tables[index],
                (list->count++ - index) * sizeof table);
    } else {
        table_unref(table);
        return error_memory(err);
    }
    list->tables[index] = table;
    show_shelves(state);
    return 0;
}

void state_remove(struct state *state, enum shelf shelf, const char *name)
{
    struct table_list *list = &state->shelves[shelf];
    size_t index;

    if (!locate(list->tables, list->count, name, &index))
        return;
    table_unref(list->tables[index]);
    memmove(&list->tables[index], &list->tables[index + 1],
            (--list->count - index) * sizeof *list->tables);
    show_shelves(state);
}

int state_compare(const struct state *before, const struct state *after, struct arena *arena,
                  struct change **changes, size_t *count, struct error *err)
{
    *changes = NULL;
    *count = 0;
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
        const struct table_list *old = &before->shelves[shelf], *new = &after->shelves[shelf];
        for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
            struct table *a = i < old->count ? old->tables[i] : NULL;
            struct table *b = j < new->count ? new->tables[j] : NULL;
            int order = a == b ? 0 : !a ? 1 : !b ? -1 : strcmp(a->contents.name, b->contents.name);
            i += order <= 0;
            j += order >= 0;
            if (a == b)
                continue;
            struct change change = { shelf, (order <= 0 ? a : b)->contents.name,
                                     order <= 0 ? a : NULL, order >= 0 ? b : NULL };
            if (!ARENA_PUSH(arena, *changes, *count, change))
                return error_memory(err);
        }
    }
    return 0;
}
