#include "fs/tree/late_work.h"

#include <string.h>

#include "fs/tree/state.h"

static bool is_pending(struct tree *tree, const char *table, uint64_t before)
{
    struct late_work *work;

    LIST_FOREACH (work, &tree->late_work, link)
        if (work->number < before && (!table || !work->table || strcmp(table, work->table) == 0))
            return true;
    return false;
}

static int await_before(struct call *call, const char *table, uint64_t before)
{
    while (is_pending(call->tree, table, before))
        TRY(call_wait(call));
    return 0;
}

void late_work_begin(struct call *call, struct late_work *work, const char *table)
{
    *work = (struct late_work){ .table = table, .number = call->tree->late_work_begun++ };
    LIST_INSERT_HEAD(&call->tree->late_work, work, link);

    int rc = await_before(call, table, work->number);
    assert(rc == 0); /* a release has no caller to interrupt it */
    (void)rc;
}

void late_work_end(struct call *call, struct late_work *work)
{
    LIST_REMOVE(work, link);
    calls_wake(call->tree);
}

int late_work_await(struct call *call, const char *table)
{
    return await_before(call, table, call->tree->late_work_begun);
}
