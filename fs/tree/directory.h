/* directory.h: listings, and directories whose members are fixed. */
#pragma once

#include "fs/tree/node.h"

struct listing {
    struct arena arena;
    struct directory_entry *entries;
    size_t count;
    bool failed;
};

/* Copies the name. A failure is kept in the listing. */
void listing_add(struct listing *listing, const char *name, ino_t ino, mode_t mode);

int directory_open(struct call *call, struct node *node, int flags, struct handle **out) MUST_CHECK;
int directory_list(struct call *call, struct handle *handle, size_t first,
                   const struct directory_entry **entries, size_t *count) MUST_CHECK;

/* An array of these ends with a NULL name. A member shows the same subject as its directory. */
struct member {
    const char *name;
    const struct node_kind *kind;
    bool takes_format;     /* it answers to NAME.EXT for every format */
    const char *listed_as; /* the one such name that is listed, if any */
};

/* The lookup() and list() of a kind that has members. */
int members_lookup(struct call *call, struct node *directory, const char *name, struct node **out)
    MUST_CHECK;
int members_list(struct call *call, struct node *directory, struct listing *listing) MUST_CHECK;

/* The format of an extension, for a name that would exist if there were one; else ENOENT. */
int directory_find_format(struct call *call, const char *extension, const struct format **out)
    MUST_CHECK;
