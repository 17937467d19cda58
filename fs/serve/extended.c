/* The extended query protocol: prepared statements, and the portals that are bound from them.
 *
 * A statement is kept as a portal that never runs. Each portal is planned anew, with its
 * parameters as constants, so it is as fast as the same query with literals.
 */
#include "fs/serve/pg_types.h"
#include "fs/serve/portal.h"

struct stored {
    struct portal portal;
    struct schema schema; /* as the statement was described */
    uint32_t *oids;       /* of a statement's parameters */
};

static void destroy(struct stored *stored)
{
    portal_fini(&stored->portal);
    memory_free(stored);
}

static void close_one(struct name_map *map, const char *name)
{
    struct stored *stored = name_map_get(map, name);

    if (stored) {
        name_map_remove(map, name);
        destroy(stored);
    }
}

static void close_all(struct name_map *map)
{
    for (size_t i = 0; i < map->count; i++)
        destroy(map->slots[i].value);
    name_map_fini(map);
    *map = (struct name_map){ 0 };
}

void extended_close_statements(struct backend *backend)
{
    close_all(&backend->statements);
}

void extended_close_portals(struct backend *backend)
{
    close_all(&backend->portals);
}

static int find(struct backend *backend, struct name_map *map, const char *name,
                struct stored **out)
{
    bool is_portal = map == &backend->portals;

    if ((*out = name_map_get(map, name)))
        return 0;
    return error_of_class(
        &backend->err, is_portal ? STATE_UNDEFINED_PORTAL : STATE_UNDEFINED_STATEMENT,
        "%s \"%s\" does not exist", is_portal ? "portal" : "prepared statement", name);
}

int extended_deallocate(struct backend *backend, const char *name)
{
    struct stored *statement;

    if (!name) {
        extended_close_statements(backend);
        return 0;
    }
    TRY(find(backend, &backend->statements, name, &statement));
    close_one(&backend->statements, name);
    return 0;
}

typedef int stored_filler(struct backend *backend, const struct message *message,
                          struct stored *stored);

/* The unnamed one is replaced. */
static int create(struct backend *backend, const struct message *message, struct text sql,
                  stored_filler *fill)
{
    bool is_portal = message->portal != NULL;
    struct name_map *map = is_portal ? &backend->portals : &backend->statements;
    const char *name = is_portal ? message->portal : message->statement;
    struct budget *budget = backend->service->budget;

    if (*name && name_map_get(map, name))
        return error_of_class(
            &backend->err, is_portal ? STATE_DUPLICATE_PORTAL : STATE_DUPLICATE_STATEMENT,
            "%s \"%s\" already exists", is_portal ? "portal" : "prepared statement", name);
    close_one(map, name);

    struct stored *stored = memory_zalloc(budget, sizeof *stored);
    if (!stored)
        return error_memory(&backend->err);
    struct portal *portal = &stored->portal;
    int rc = portal_init(portal, backend, sql);
    if (!rc)
        rc = fill(backend, message, stored);
    if (!rc && (!(portal->name = arena_strdup(&portal->arena, name)) ||
                !name_map_put(map, budget, portal->name, stored)))
        rc = error_memory(&backend->err);
    if (rc)
        destroy(stored);
    else
        channel_signal(&backend->channel, is_portal ? '2' : '1');
    return locate_error(backend, sql, 0, rc);
}

static int fill_statement(struct backend *backend, const struct message *parse,
                          struct stored *stored)
{
    struct portal *portal = &stored->portal;
    size_t count = MAX(parse->parameter_count, verb_count_parameters(portal->request.sql));
    struct parameter *parameters = ARENA_NEW(&portal->arena, struct parameter, count);

    struct text first = next_statement(parse->text, 0);
    if (next_statement(parse->text, first.data + first.size - parse->text.data).size)
        return error_of_class(&backend->err, STATE_SYNTAX,
                              "only one statement can be prepared at a time");
    if (!parameters || !(stored->oids = ARENA_NEW(&portal->arena, uint32_t, count)))
        return error_memory(&backend->err);
    for (size_t i = 0; i < parse->parameter_count; i++) {
        TRY(pg_type_find(big_endian_load(parse->oids + 4 * i, 4), &parameters[i].type,
                         &backend->err));
        stored->oids[i] = parameters[i].type ? big_endian_load(parse->oids + 4 * i, 4) : 0;
    }
    portal->request.parameter_count = count;
    portal->request.parameters = parameters;
    TRY(portal_describe(portal, backend, &stored->schema));

    for (size_t i = 0; i < count; i++) {
        if (!parameters[i].type)
            parameters[i].type = TYPE_TEXT;
        if (!stored->oids[i])
            stored->oids[i] = pg_type_of(TYPE_OF(parameters[i].type)).oid;
    }
    return 0;
}

static int bind_parameters(struct backend *backend, const struct message *bind,
                           const struct sql_call *statement, struct portal *portal)
{
    size_t count = statement->parameter_count;

    if (bind->parameter_count != count)
        return error_of_class(&backend->err, STATE_PROTOCOL_VIOLATION,
                              "Bind gives %zu parameters, but the statement has %zu",
                              bind->parameter_count, count);
    struct parameter *parameters =
        arena_copy(&portal->arena, statement->parameters, count * sizeof *parameters);
    if (!parameters)
        return error_memory(&backend->err);
    for (size_t i = 0; i < count; i++) {
        int rc = bind->values[i].data
                     ? pg_type_read(parameters[i].type, bind->values[i],
                                    formats_is_binary(bind->value_formats, i), &portal->arena,
                                    &parameters[i].text, &backend->err)
                     : 0;
        if (rc)
            return error_wrap(&backend->err, rc, "parameter $%zu", i + 1);
    }
    portal->request.parameter_count = count;
    portal->request.parameters = parameters;
    return 0;
}

/* A client may read the rows by the statement's description, which a table may have outlived. */
static int check_columns(struct backend *backend, const struct stored *stored)
{
    const struct query *query = stored->portal.rows.query;
    bool same = !query || query->schema.column_count == stored->schema.column_count;

    for (size_t i = 0; query && same && i < query->schema.column_count; i++)
        same = query->schema.columns[i].type.id == stored->schema.columns[i].type.id;
    if (same)
        return 0;
    error_format(&backend->err, -EINVAL, STALE_STATEMENT);
    error_hint(&backend->err, "prepare it again");
    return error_classify(&backend->err, STATE_NOT_SUPPORTED);
}

static int fill_portal(struct backend *backend, const struct message *bind, struct stored *stored)
{
    const struct stored *statement = name_map_get(&backend->statements, bind->statement);
    struct portal *portal = &stored->portal;
    struct formats formats = bind->result_formats;

    TRY(bind_parameters(backend, bind, &statement->portal.request, portal));
    if (formats.count > 1 && formats.count != statement->schema.column_count)
        return error_of_class(&backend->err, STATE_PROTOCOL_VIOLATION,
                              "Bind gives %zu formats, but the result has %zu columns",
                              formats.count, statement->schema.column_count);
    if (!(formats.codes = arena_copy(&portal->arena, formats.codes, 2 * formats.count)))
        return error_memory(&backend->err);
    portal->formats = formats;
    if (statement->schema.columns)
        TRY(schema_copy(&statement->schema, &portal->arena, &stored->schema, &backend->err));

    /* A query sees the data as it is when it is bound. */
    if (portal->verb.kind == VERB_QUERY)
        TRY(portal_run(portal, backend, false));
    return check_columns(backend, stored);
}

static int describe(struct backend *backend, const struct message *message)
{
    struct channel *channel = &backend->channel;
    struct stored *stored;

    if (message->portal) {
        TRY(find(backend, &backend->portals, message->portal, &stored));
    } else {
        TRY(find(backend, &backend->statements, message->statement, &stored));
        channel_begin(channel, 't');
        channel_put_number(channel, stored->portal.request.parameter_count, 2);
        for (size_t i = 0; i < stored->portal.request.parameter_count; i++)
            channel_put_number(channel, stored->oids[i], 4);
        channel_end(channel);
    }
    const struct query *query = stored->portal.rows.query;
    send_columns(channel, query ? &query->schema : &stored->schema, stored->portal.formats);
    return 0;
}

static int execute(struct backend *backend, const struct message *message, struct stored *stored)
{
    struct portal *portal = &stored->portal;
    uint64_t limit = message->row_limit;

    TRY(backend_check_usable(backend, &portal->verb));
    if (!portal->has_run) {
        TRY(portal_run(portal, backend, channel_peek(&backend->channel) == 'S'));
        TRY(check_columns(backend, stored));
    } else if (!portal->rows.query && portal->verb.kind != VERB_EMPTY) {
        return error_of_class(&backend->err, STATE_PORTAL_HAS_RUN, "portal \"%s\" has already run",
                              portal->name);
    }
    return portal_answer(portal, backend, limit);
}

int extended_handle(struct backend *backend, const struct message *message)
{
    struct stored *stored;

    switch (message->type) {
    case 'P':
        return create(backend, message, message->text, fill_statement);
    case 'B':
        TRY(find(backend, &backend->statements, message->statement, &stored));
        return create(backend, message, stored->portal.request.sql, fill_portal);
    case 'D':
        return describe(backend, message);
    case 'E':
        TRY(find(backend, &backend->portals, message->portal, &stored));
        TRY(locate_error(backend, stored->portal.request.sql, 0,
                         execute(backend, message, stored)));
        if (stored->portal.verb.kind == VERB_COMMIT || stored->portal.verb.kind == VERB_ROLLBACK)
            extended_close_portals(backend);
        return 0;
    default:
        close_one(message->portal ? &backend->portals : &backend->statements,
                  message->portal ? message->portal : message->statement);
        channel_signal(&backend->channel, '3');
        return 0;
    }
}
