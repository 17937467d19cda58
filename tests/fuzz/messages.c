/* What a client may send to the listener. The first byte is a message's type, and the rest its
 * body, which is also tried as a startup message, as SCRAM's messages, as SQL and as a value. */
#include <stdlib.h>

#include "fs/serve/message.h"
#include "fs/serve/pg_types.h"
#include "fs/serve/scram.h"
#include "fs/serve/verb.h"
#include "store/vector/value_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_inside(struct text body, const char *data, size_t size)
{
    if (data && (data < body.data || data + size > body.data + body.size))
        abort();
}

static void try_message(char type, struct text body, struct arena *arena)
{
    struct message message;
    struct error err;

    if (message_parse(type, body, arena, &message, &err))
        return;
    check_inside(body, message.statement, message.statement ? strlen(message.statement) + 1 : 0);
    check_inside(body, message.portal, message.portal ? strlen(message.portal) + 1 : 0);
    check_inside(body, message.text.data, message.text.size);
    check_inside(body, message.oids, 4 * message.parameter_count);
    check_inside(body, message.result_formats.codes, 2 * message.result_formats.count);
    for (size_t i = 0; message.values && i < message.parameter_count; i++) {
        check_inside(body, message.values[i].data, message.values[i].size);
        (void)formats_is_binary(message.value_formats, i);
    }
}

/* No password has the keys of a zeroed secret, so no proof may hold. */
static void try_login(struct text body, struct arena *arena)
{
    static const struct scram_secret secret;
    struct scram scram = { &secret, arena, "transcript", "c=," };
    struct startup startup;
    struct error err;
    struct text data;
    const char *text;

    if (!startup_parse(body, arena, &startup, &err))
        for (size_t i = 0; i < startup.option_count; i++)
            check_inside(body, startup.options[i].value, strlen(startup.options[i].value) + 1);
    if (!sasl_parse(body, &text, &data, &err))
        check_inside(body, data.data, data.size);
    if (!scram_verify(&scram, body, &text, &err))
        abort();
    if (!scram_challenge(&scram, body, &text, &err) && strncmp(text, "r=", 2) != 0)
        abort();
}

/* A binary value that is accepted must reach the engine as text that it can read. */
static void try_value(enum type_id id, struct text body, struct arena *arena)
{
    struct error err;
    struct value value;
    const char *text;

    if (!pg_type_read(id, body, true, arena, &text, &err) && id != TYPE_NUMERIC &&
        id != TYPE_INTERVAL &&
        value_parse(TYPE_OF(id), (struct text){ text, strlen(text) }, ROUNDING_REFUSED, arena,
                    &value, &err))
        abort();
}

static void try_sql(struct text body, struct arena *arena)
{
    char *sql = strndup(body.data, body.size);
    struct text text = { sql, strlen(sql) };
    struct verb verb;
    struct error err;

    if (!verb_read(text, arena, &verb, &err) && verb_count_parameters(text) > PARAMETERS_MAX)
        abort();
    free(sql);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct budget budget;
    struct arena arena;

    if (!size)
        return 0;
    struct text body = { (const char *)data + 1, size - 1 };
    budget_init(&budget, NULL, 64 << 20);
    arena_init(&arena, &budget);
    try_message((char)data[0], body, &arena);
    try_login(body, &arena);
    try_value(TYPE_BOOLEAN + data[0] % TYPE_INTERVAL, body, &arena);
    try_sql(body, &arena);
    arena_fini(&arena);
    return 0;
}
