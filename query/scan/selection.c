#include "query/scan/selection.h"

int selection_init(struct selection *selection, size_t group_count, struct budget *budget,
                   struct error *err)
{
    struct group_selection *groups = memory_zalloc(budget, group_count * sizeof *groups);

    *selection = (struct selection){ budget, groups ? group_count : 0, groups };
    return groups ? 0 : error_memory(err);
}

void selection_fini(struct selection *selection)
{
    selection_clear(selection, 0, selection->group_count, KNOWN_NOTHING);
    memory_free(selection->groups);
    *selection = (struct selection){ 0 };
}

void selection_clear(struct selection *selection, size_t first_group, size_t group_count,
                     enum known known)
{
    for (size_t i = first_group; i < first_group + group_count; i++) {
        if (selection->groups[i].marks)
            memory_free(selection->groups[i].marks);
        selection->groups[i] = (struct group_selection){ NULL, true, known };
    }
}

int selection_mark(struct selection *selection, size_t first_group, const uint32_t *rows,
                   size_t count, struct error *err)
{
    struct group_selection *groups = selection->groups + first_group;

    for (size_t i = 0; i < count; i++) {
        struct row_marks *marks = groups[rows[i] / CHUNK_MAX_ROWS].marks;
        size_t block = rows[i] % CHUNK_MAX_ROWS / BATCH_ROWS;
        if (!marks) {
            if (!(marks = memory_alloc(selection->budget, sizeof *marks)))
                return error_memory(err);
            groups[rows[i] / CHUNK_MAX_ROWS].marks = marks;
            memset(marks->blocks, 0, sizeof marks->blocks);
        }
        if (!mask_test(marks->blocks, block)) {
            mask_set(marks->blocks, block);
            memset(marks->masks[block], 0, sizeof marks->masks[block]);
        }
        mask_set(marks->masks[block], rows[i] % BATCH_ROWS);
    }
    return 0;
}

static void intersect(struct row_marks *marks, const struct row_marks *other)
{
    for (size_t block = marks_next(marks, 0); block < CHUNK_MAX_BLOCKS;
         block = marks_next(marks, block + 1)) {
        bool is_shared = mask_test(other->blocks, block);
        if (is_shared)
            mask_and(marks->masks[block], other->masks[block]);
        if (!is_shared || !mask_any(marks->masks[block]))
            mask_clear(marks->blocks, block);
    }
}

static void unite(struct row_marks *marks, const struct row_marks *other)
{
    for (size_t block = marks_next(other, 0); block < CHUNK_MAX_BLOCKS;
         block = marks_next(other, block + 1)) {
        if (mask_test(marks->blocks, block))
            mask_or(marks->masks[block], other->masks[block]);
        else
            mask_copy(marks->masks[block], other->masks[block]);
        mask_set(marks->blocks, block);
    }
}

/* None, some or all of the rows. */
static int extent_of(const struct group_selection *group)
{
    return group->is_partial ? group->marks != NULL : 2;
}

void selection_combine(struct selection *selection, struct selection *other, bool unites)
{
    for (size_t i = 0; i < selection->group_count; i++) {
        struct group_selection mine = selection->groups[i], theirs = other->groups[i];
        if (mine.marks && theirs.marks) {
            (unites ? unite : intersect)(mine.marks, theirs.marks);
        } else if ((extent_of(&theirs) > extent_of(&mine)) == unites) {
            selection->groups[i] = theirs;
            other->groups[i] = mine;
        }
        selection->groups[i].known = MIN(mine.known, theirs.known);
    }
}
