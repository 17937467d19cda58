#include "query/sql/views.h"

#include "store/vector/schema.h"

struct saved_view {
    struct saved_view *next;
    struct view view;
    char bytes[]; /* the name, then the text */
};

void views_init(struct views *views)
{
    *views = (struct views){ .version = VIEW_FIRST_VERSION, .lock = PTHREAD_MUTEX_INITIALIZER };
    budget_init(&views->budget, NULL, SIZE_MAX);
}

static void remove_view(struct saved_view **link)
{
    struct saved_view *saved = *link;

    *link = saved->next;
    memory_free(saved);
}

void views_fini(struct views *views)
{
    while (views->first)
        remove_view(&views->first);
}

static struct saved_view *copy_view(struct views *views, const char *name, struct text sql)
{
    size_t name_bytes = strlen(name) + 1;
    struct saved_view *saved = memory_alloc(&views->budget, sizeof *saved + name_bytes + sql.size);
    if (!saved)
        return NULL;

    saved->view.name = memcpy(saved->bytes, name, name_bytes);
    saved->view.sql = (struct text){ saved->bytes + name_bytes, sql.size };
    if (sql.size)
        memcpy(saved->bytes + name_bytes, sql.data, sql.size);
    return saved;
}

int views_set(struct views *views, const char *name, const struct text *sql, struct error *err)
{
    struct saved_view *saved = sql ? copy_view(views, name, *sql) : NULL, **link = &views->first;

    pthread_mutex_lock(&views->lock);
    while (*link && strcmp((*link)->view.name, name) != 0)
        link = &(*link)->next;
    views->version += *link || saved;
    if (*link)
        remove_view(link);
    if (saved) {
        saved->view.version = views->version;
        saved->next = views->first;
        views->first = saved;
    }
    pthread_mutex_unlock(&views->lock);
    return sql && !saved ? error_memory(err) : 0;
}

static struct view find_view(const struct views *views, const char *name)
{
    struct view found = { .version = VIEW_MISSING };

    for (const struct saved_view *saved = views->first; saved; saved = saved->next) {
        if (strcmp(saved->view.name, name) == 0)
            return saved->view;
        if (name_matches(saved->view.name, name))
            found = found.version ? (struct view){ .version = VIEW_AMBIGUOUS } : saved->view;
    }
    return found;
}

uint64_t views_find(struct views *views, const char *name)
{
    pthread_mutex_lock(&views->lock);
    uint64_t version = find_view(views, name).version;
    pthread_mutex_unlock(&views->lock);
    return version;
}

int views_read(struct views *views, const char *name, struct arena *arena, struct view *out,
               struct error *err)
{
    pthread_mutex_lock(&views->lock);
    *out = find_view(views, name);
    bool copied =
        !out->name || ((out->name = arena_strdup(arena, out->name)) &&
                       (out->sql.data = arena_strndup(arena, out->sql.data, out->sql.size)));
    pthread_mutex_unlock(&views->lock);
    return copied ? 0 : error_memory(err);
}

void views_offer_names(struct views *views, struct arena *arena, struct suggestion *suggestion)
{
    const char *best = suggestion->best;

    pthread_mutex_lock(&views->lock);
    for (const struct saved_view *saved = views->first; saved; saved = saved->next)
        suggestion_offer(suggestion, saved->view.name);
    if (suggestion->best != best)
        suggestion->best = arena_strdup(arena, suggestion->best);
    pthread_mutex_unlock(&views->lock);
}
