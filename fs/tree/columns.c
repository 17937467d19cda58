#include "fs/tree/columns.h"

#include "fs/tree/file_name.h"
#include "store/format/render.h"

static int find_exactly(const struct schema *schema, const char *name, size_t *column)
{
    for (*column = 0; *column < schema->column_count; ++*column)
        if (strcmp(schema->columns[*column].name, name) == 0)
            return 0;
    return -ENOENT;
}

int columns_find(struct call *call, const struct schema *schema, const char *name, size_t *column)
{
    struct file_name decoded = file_name_decode(name);
    struct schema unique;
    struct arena arena;

    if (find_exactly(schema, decoded.text, column) == 0)
        return 0;
    arena_init(&arena, &call->tree->budget);
    int rc = schema_with_unique_names(schema, &arena, &unique, &call->err);
    if (!rc)
        rc = find_exactly(&unique, decoded.text, column);
    arena_fini(&arena);
    return rc;
}

int columns_lookup(struct call *call, struct node *directory, const char *name,
                   const struct schema *schema, const struct node_kind *kind, struct node **out)
{
    size_t column;

    TRY(columns_find(call, schema, name, &column));
    return node_find(call, directory, name,
                     (struct node_target){ kind, directory->subject, &format_column }, out);
}

int columns_list(struct call *call, struct node *directory, const struct schema *schema,
                 struct listing *listing)
{
    struct schema unique;

    TRY(schema_with_unique_names(schema, &listing->arena, &unique, &call->err));
    for (size_t i = 0; i < unique.column_count; i++) {
        struct file_name name;
        if (file_name_encode(unique.columns[i].name, &name))
            listing_add(listing, name.text, node_ino(directory, name.text), S_IFREG);
    }
    return 0;
}
