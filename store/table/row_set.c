#include "store/table/row_set.h"

#include "store/table/table_state.h"

int row_set_init(struct row_set *set, struct table *table, struct budget *budget, struct error *err)
{
    *set = (struct row_set){ .table = table };
    arena_init(&set->arena, budget);
    TRY(table_row_groups(table, &set->groups, &set->group_count, err));
    set->masks = ARENA_NEW(&set->arena, uint64_t *, set->group_count);
    return set->masks ? 0 : error_memory(err);
}

void row_set_fini(struct row_set *set)
{
    arena_fini(&set->arena);
}

int row_set_add(struct row_set *set, uint64_t row_id, struct error *err)
{
    size_t group = row_id / CHUNK_MAX_ROWS, row = row_id % CHUNK_MAX_ROWS;
    assert(group < set->group_count && row < set->groups[group].row_count);

    if (!set->masks[group] &&
        !(set->masks[group] =
              ARENA_NEW(&set->arena, uint64_t, row_group_blocks(&set->groups[group]) * MASK_WORDS)))
        return error_memory(err);
    set->row_count += !mask_test(set->masks[group], row);
    mask_set(set->masks[group], row);
    return 0;
}

static int subtract(const struct row_set *set, const struct runtime *runtime,
                    struct segment_list *list, struct error *err)
{
    const struct table_contents *contents = &set->table->contents;

    for (size_t i = 0, first = 0; i < contents->segment_count; i++) {
        struct segment *segment = contents->segments[i];
        size_t group_count = segment->body->footer->group_count;
        bool is_touched = false;
        for (size_t group = first; group < first + group_count; group++)
            is_touched |= set->masks[group] != NULL;
        if (is_touched)
            TRY(segment_delete(segment, &contents->schema,
                               (const uint64_t *const *)set->masks + first, runtime, &segment,
                               err));
        TRY(segment_list_add(list, is_touched ? segment : segment_ref(segment), err));
        first += group_count;
    }
    return 0;
}

int row_set_subtract(const struct row_set *set, const struct runtime *runtime, struct table **out,
                     struct error *err)
{
    struct arena arena;
    struct segment_list list = { &arena };

    arena_init(&arena, runtime->budget);
    int rc = subtract(set, runtime, &list, err);
    struct table_contents contents =
        contents_with(&set->table->contents, list.segments, list.count);
    if (rc)
        error_prefix(err, "reading table \"%s\"", contents.name);
    else
        rc = table_derive(set->table, &contents, out, err);
    segment_list_cut(&list, 0);
    arena_fini(&arena);
    return rc;
}

static int add_first_rows(struct row_set *set, uint64_t row_count, struct error *err)
{
    for (const struct row_group *group = set->groups; set->row_count < row_count; group++)
        for (size_t row = 0; row < group->row_count && set->row_count < row_count; row++)
            if (!group->deleted || !mask_test(group->deleted, row))
                TRY(row_set_add(set, group->first_row_id + row, err));
    return 0;
}

int table_skip_rows(struct table *table, uint64_t row_count, const struct runtime *runtime,
                    struct table **out, struct error *err)
{
    assert(row_count <= table->rows.row_count);
    struct table_contents rest = table->contents;
    while (rest.segment_count && segment_row_count(*rest.segments) <= row_count) {
        row_count -= segment_row_count(*rest.segments++);
        rest.segment_count--;
    }

    struct table *from;
    struct row_set set;
    TRY(table_derive(table, &rest, &from, err));
    int rc = row_set_init(&set, from, runtime->budget, err);
    if (!rc)
        rc = add_first_rows(&set, row_count, err);
    if (!rc)
        rc = row_set_subtract(&set, runtime, out, err);
    row_set_fini(&set);
    table_unref(from);
    return rc;
}
