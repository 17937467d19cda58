#include "fs/tree/directory.h"

#include <string.h>

#include "fs/tree/file_name.h"
#include "store/format/render.h"

struct directory_handle {
    struct handle handle;
    struct listing listing;
};

void listing_add(struct listing *listing, const char *name, ino_t ino, mode_t mode)
{
    struct directory_entry entry = { arena_strdup(&listing->arena, name), ino, mode };

    if (!entry.name || !ARENA_PUSH(&listing->arena, listing->entries, listing->count, entry))
        listing->failed = true;
}

static int directory_fsync(struct call *call, struct handle *handle)
{
    return handle->node->kind->sync ? handle->node->kind->sync(call) : 0;
}

static void directory_release(struct call *call, struct handle *handle)
{
    (void)call;
    arena_fini(&((struct directory_handle *)handle)->listing.arena);
}

static const struct handle_ops directory_ops = {
    .fsync = directory_fsync,
    .release = directory_release,
};

int directory_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    struct directory_handle *open = handle_create(call, node, &directory_ops, sizeof *open);

    (void)flags;
    if (!open)
        return -ENOMEM;
    arena_init(&open->listing.arena, &call->tree->budget);
    *out = &open->handle;
    return 0;
}

/* An abandoned call may outlast its handle, so it lists apart. */
static int fill_listing(struct call *call, struct node *node, struct listing *out)
{
    struct listing listing = { 0 };

    arena_init(&listing.arena, &call->tree->budget);
    listing_add(&listing, ".", node->ino, S_IFDIR);
    listing_add(&listing, "..", (node->parent ? node->parent : node)->ino, S_IFDIR);
    int rc = node->kind->list(call, node, &listing);
    if (!rc)
        rc = call->abandoned ? -EINTR : listing.failed ? error_memory(&call->err) : 0;
    arena_fini(rc ? &listing.arena : &out->arena);
    if (!rc)
        *out = listing;
    return rc;
}

/* The kernel makes one such request at a time for each handle. */
int directory_list(struct call *call, struct handle *handle, size_t first,
                   const struct directory_entry **entries, size_t *count)
{
    struct listing *listing = &((struct directory_handle *)handle)->listing;

    if (first == 0 || !listing->count)
        TRY(fill_listing(call, handle->node, listing));
    first = MIN(first, listing->count);
    *entries = listing->entries + first;
    *count = listing->count - first;
    return 0;
}

int directory_find_format(struct call *call, const char *extension, const struct format **out)
{
    *out = format_find(extension);
    if (*out)
        return 0;
    return error_set(&call->err, -ENOENT, "the format \"%s\" is not supported", extension);
}

int members_lookup(struct call *call, struct node *directory, const char *name, struct node **out)
{
    struct file_name stem;
    const char *extension = file_name_split(name, &stem);

    for (const struct member *member = directory->kind->members; member->name; member++) {
        struct node_target target = { member->kind, directory->subject };
        if (member->takes_format ? !extension || strcmp(stem.text, member->name) != 0
                                 : strcmp(name, member->name) != 0)
            continue;
        if (member->takes_format)
            TRY(directory_find_format(call, extension, &target.format));
        if (member->takes_format && !member->kind->generate && format_is_spooled(target.format))
            return error_set(&call->err, -ENOENT, "only text formats can be streamed");
        return node_find(call, directory, name, target, out);
    }
    return -ENOENT;
}

int members_list(struct call *call, struct node *directory, struct listing *listing)
{
    (void)call;
    for (const struct member *member = directory->kind->members; member->name; member++) {
        const char *name = member->takes_format ? member->listed_as : member->name;
        if (name)
            listing_add(listing, name, node_ino(directory, name), member->kind->mode);
    }
    return 0;
}
