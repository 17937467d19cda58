#include "fs/serve/variables.h"

#include "store/base/sqlstate.h"

enum {
    REPORTED = 1, /* to the client, whenever it changes */
    KEPT = 2,     /* otherwise every accepted value means the same, and the first is shown */
    FREE = 4,     /* any value will do */
};

#define WEAKER_LEVELS "|read committed|read uncommitted"

static const struct {
    const char *name;
    const char *values; /* between bars; the first is the default */
    unsigned flags;
} definitions[] = {
    [VARIABLE_MESSAGES] = { "client_min_messages", "notice|warning|error", KEPT },
    [VARIABLE_DEFAULT_READ_ONLY] = { "default_transaction_read_only", "off|on", REPORTED | KEPT },
    [VARIABLE_READ_ONLY] = { "transaction_read_only", "off|on", KEPT },
    { "application_name", "", REPORTED | KEPT | FREE },
    { "bytea_output", "hex" },
    { "client_encoding", "UTF8|utf-8|unicode|sql_ascii", REPORTED },
    { "DateStyle", "ISO, MDY|iso|iso,mdy", REPORTED },
    { "default_transaction_isolation", "repeatable read" WEAKER_LEVELS },
    { "extra_float_digits", "1|2|3", KEPT },
    { "integer_datetimes", "on", REPORTED },
    { "IntervalStyle", "postgres", REPORTED },
    { "is_superuser", "off", REPORTED },
    { "search_path", "public|$user, public|\"$user\", public" },
    { "server_encoding", "UTF8", REPORTED },
    { "server_version", "15.0", REPORTED },
    { "server_version_num", "150000" },
    { "session_authorization", "colfs", REPORTED },
    { "standard_conforming_strings", "on|true", REPORTED },
    { "TimeZone", "UTC|etc/utc|gmt|etc/gmt|gmt+00:00|gmt-00:00|+00:00|0", REPORTED },
    { "transaction_isolation", "repeatable read" WEAKER_LEVELS },
};
static_assert(COUNT_OF(definitions) == VARIABLE_COUNT, "every variable has a definition");

/* As in PostgreSQL, only printable ASCII is kept. */
static void store(struct variables *variables, enum variable variable, const char *value,
                  size_t size)
{
    char *out = variables->values[variable];

    size = MIN(size, sizeof variables->values[0] - 1);
    for (size_t i = 0; i < size; i++)
        out[i] = value[i] >= ' ' && value[i] <= '~' ? value[i] : '?';
    out[size] = '\0';
}

void variables_init(struct variables *variables, bool read_only)
{
    for (enum variable i = 0; i < VARIABLE_COUNT; i++)
        store(variables, i, definitions[i].values, strcspn(definitions[i].values, "|"));
    for (enum variable i = VARIABLE_DEFAULT_READ_ONLY; read_only && i <= VARIABLE_READ_ONLY; i++)
        store(variables, i, "on", strlen("on"));
}

enum variable variable_find(const char *name)
{
    for (enum variable i = 0; name && i < VARIABLE_COUNT; i++)
        if (strcasecmp(definitions[i].name, name) == 0)
            return i;
    return VARIABLE_NONE;
}

const char *variable_name(enum variable variable)
{
    return definitions[variable].name;
}

int variables_set(struct variables *variables, enum variable variable, const char *value,
                  struct error *err)
{
    const char *values = definitions[variable].values, *name = definitions[variable].name;
    unsigned flags = definitions[variable].flags;
    size_t size = strlen(value);

    for (const char *at = values, *end = at; *end; at = end + 1) {
        end = strchrnul(at, '|');
        if ((size_t)(end - at) == size && strncasecmp(at, value, size) == 0) {
            if (flags & KEPT)
                store(variables, variable, at, size);
            return 0;
        }
    }
    if (flags & FREE) {
        store(variables, variable, value, size);
        return 0;
    }
    error_format(err, -EINVAL, "%s = \"%s\" is not supported", name, value);
    error_hint(err, "use %.*s", (int)(flags & KEPT ? strlen(values) : strcspn(values, "|")),
               values);
    return error_classify(err, STATE_NOT_SUPPORTED);
}

void variables_report(const struct variables *variables, struct variables *known,
                      struct channel *channel)
{
    for (enum variable i = 0; i < VARIABLE_COUNT; i++) {
        if (!(definitions[i].flags & REPORTED) || !strcmp(variables->values[i], known->values[i]))
            continue;
        channel_begin(channel, 'S');
        channel_put_string(channel, definitions[i].name);
        channel_put_string(channel, variables->values[i]);
        channel_end(channel);
        memcpy(known->values[i], variables->values[i], sizeof known->values[i]);
    }
}
