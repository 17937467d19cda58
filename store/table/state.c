#include "store/table/state.h"

#include "store/table/table_state.h"

int state_create(struct budget *budget, struct state **out, struct error *err)
{
    struct state *state = memory_alloc(budget, sizeof *state);
    if (!state)
        return error_memory(err);
    *state = (struct state){ .references = 1 };
    arena_init(&state->arena, budget);
    *out = state;
    return 0;
}

void state_unref(struct state *state)
{
    if (!state || atomic_fetch_sub(&state->references, 1) > 1)
        return;
    for (size_t i = 0; i < state->snapshot.table_count; i++)
        table_unref(state->tables[i]);
    for (size_t i = 0; i < state->stage_count; i++)
        table_unref(state->stages[i].table);
    arena_fini(&state->arena);
    memory_free(state);
}

void snapshot_unref(struct snapshot *snapshot)
{
    if (snapshot)
        state_unref(CONTAINER_OF(snapshot, struct state, snapshot));
}

static struct table *table_ref(struct table *table)
{
    rows_ref(&table->rows);
    return table;
}

int state_follow(const struct state *state, struct state **out, struct error *err)
{
    struct state *draft;
    TRY(state_create(state->arena.budget, &draft, err));
    draft->snapshot.version = state->snapshot.version + 1;
    draft->last_table_id = state->last_table_id;

    int rc = 0;
    for (size_t i = 0; !rc && i < state->snapshot.table_count; i++)
        rc = state_add_table(draft, table_ref(state->tables[i]), err);
    for (size_t i = 0; !rc && i < state->stage_count; i++) {
        const struct stage *stage = &state->stages[i];
        if (!stage->withdrawn)
            rc = state_add_stage(draft, stage->number, table_ref(stage->table), err);
    }
    if (rc)
        state_unref(draft);
    else
        *out = draft;
    return rc;
}

/* Says whether there is a table of this name, and where it is or would go. */
static bool locate(const struct snapshot *snapshot, const char *name, size_t *index)
{
    size_t low = 0, high = snapshot->table_count;
    while (low < high) {
        *index = (low + high) / 2;
        int order = strcmp(snapshot->tables[*index]->contents.name, name);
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

struct table *snapshot_find(const struct snapshot *snapshot, const char *name)
{
    size_t index;
    return locate(snapshot, name, &index) ? snapshot->tables[index] : NULL;
}

int state_add_table(struct state *state, struct table *table, struct error *err)
{
    size_t index, count = state->snapshot.table_count;
    if (locate(&state->snapshot, table->contents.name, &index)) {
        table_unref(state->tables[index]);
    } else if (ARENA_PUSH(&state->arena, state->tables, state->snapshot.table_count, table)) {
        state->snapshot.tables = state->tables;
        memmove(&state->tables[index + 1], &state->tables[index], (count - index) * sizeof table);
    } else {
        table_unref(table);
        return error_memory(err);
    }
    state->tables[index] = table;
    return 0;
}

int state_put(struct state *state, const struct table_contents *contents, struct error *err)
{
    struct table *table;
    TRY(table_create(state->arena.budget, contents, &table, err));
    const struct table *old = snapshot_find(&state->snapshot, contents->name);
    table->id = old ? old->id : ++state->last_table_id;
    table->version = state->snapshot.version;
    clock_gettime(CLOCK_REALTIME, &table->modified);
    return state_add_table(state, table, err);
}

int state_drop(struct state *state, const char *name, struct error *err)
{
    size_t index;
    if (!locate(&state->snapshot, name, &index))
        return error_set(err, -ENOENT, "table \"%s\" does not exist", name);

    table_unref(state->tables[index]);
    size_t count = --state->snapshot.table_count;
    memmove(&state->tables[index], &state->tables[index + 1],
            (count - index) * sizeof *state->tables);
    return 0;
}

struct stage *state_find_stage(const struct state *state, uint64_t number)
{
    for (size_t i = 0; i < state->stage_count; i++)
        if (state->stages[i].number == number)
            return &state->stages[i];
    return NULL;
}

void state_remove_stage(struct state *state, uint64_t number)
{
    struct stage *stage = state_find_stage(state, number);
    if (!stage)
        return;
    table_unref(stage->table);
    const struct stage *last = &state->stages[--state->stage_count];
    memmove(stage, stage + 1, (last - stage) * sizeof *stage);
}

int state_add_stage(struct state *state, uint64_t number, struct table *table, struct error *err)
{
    bool replaces = state_find_stage(state, number);
    struct stage stage = { .number = number, .table = table };
    if (!ARENA_PUSH(&state->arena, state->stages, state->stage_count, stage)) {
        table_unref(table);
        return error_memory(err);
    }
    if (replaces)
        state_remove_stage(state, number); /* the older comes first */
    return 0;
}
