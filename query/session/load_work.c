/* load_work.c: the memory and the threads that a load works with. */
#include "query/session/load_state.h"

int workspace_take(struct load *load, struct workspace **out, struct error *err)
{
    pthread_mutex_lock(&load->lock);
    struct workspace *workspace = load->idle_workspaces;
    if (workspace)
        load->idle_workspaces = workspace->next;
    pthread_mutex_unlock(&load->lock);

    if (!workspace) {
        if (!(workspace = memory_alloc(load->runtime.budget, sizeof *workspace)))
            return error_memory(err);
        arena_init(&workspace->arena, load->runtime.budget);
        arena_init(&workspace->scratch, load->runtime.budget);
    }
    arena_reset(&workspace->arena);
    arena_reset(&workspace->scratch);
    *out = workspace;
    return 0;
}

void workspace_return(struct load *load, struct workspace *workspace)
{
    pthread_mutex_lock(&load->lock);
    workspace->next = load->idle_workspaces;
    load->idle_workspaces = workspace;
    pthread_mutex_unlock(&load->lock);
}

void workspaces_free(struct load *load)
{
    while (load->idle_workspaces) {
        struct workspace *workspace = load->idle_workspaces;
        load->idle_workspaces = workspace->next;
        arena_fini(&workspace->arena);
        arena_fini(&workspace->scratch);
        memory_free(workspace);
    }
}

struct steps {
    struct load *load;
    load_step *step;
    void *context;
    atomic_bool failed;
    struct error *err;
};

static int take_step(struct steps *steps, size_t index, struct error *err)
{
    struct workspace *workspace;

    TRY(job_check(steps->load->job, err));
    TRY(workspace_take(steps->load, &workspace, err));
    int rc = steps->step(steps->load, steps->context, index, workspace, err);
    workspace_return(steps->load, workspace);
    return rc;
}

static void try_step(void *context, unsigned worker, size_t index)
{
    struct steps *steps = context;
    struct error err;

    (void)worker;
    if (!steps->failed && take_step(steps, index, &err) && !atomic_exchange(&steps->failed, true))
        *steps->err = err;
}

int load_for_each(struct load *load, size_t count, unsigned width, load_step *step, void *context,
                  struct error *err)
{
    struct steps steps = { load, step, context, .err = err };
    struct runtime runtime = load->runtime;

    runtime.threads = width;
    runtime_spread(&runtime, count, try_step, &steps);
    return steps.failed ? error_code(err->code) : 0;
}
