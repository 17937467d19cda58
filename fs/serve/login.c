/* From a connection's first byte to its session. */
#include "fs/serve/backend.h"

enum { AUTH_OK, AUTH_SASL = 10, AUTH_SASL_CONTINUE, AUTH_SASL_FINAL };

static const char only_user[] = "colfs";
static const char extension_prefix[] = "_pq_.";

/* A client may ask for GSS and then for SSL. */
static int read_startup(struct backend *backend, struct startup *out)
{
    struct error *err = &backend->err;

    for (int requests = 0; requests <= 2; requests++) {
        struct text body;
        TRY(channel_read(&backend->channel, LOGIN_MESSAGE_MAX_BYTES, NULL, &body, err));
        if (!(body.data = arena_strndup(&backend->arena, body.data, body.size)))
            return error_memory(err);
        TRY(startup_parse(body, &backend->arena, out, err));
        if (out->kind != STARTUP_ENCRYPTION)
            return 0;
        channel_put_number(&backend->channel, 'N', 1);
        TRY(channel_flush(&backend->channel, err));
    }
    return error_protocol(err, "encryption has been declined already");
}

static bool is_extension(const char *name)
{
    return strncmp(name, extension_prefix, strlen(extension_prefix)) == 0;
}

static void negotiate_version(struct channel *channel, const struct startup *startup)
{
    size_t count = 0;

    for (size_t i = 0; i < startup->option_count; i++)
        count += is_extension(startup->options[i].name);
    if (!count && !startup->minor_version)
        return;
    channel_begin(channel, 'v');
    channel_put_number(channel, 3 << 16, 4);
    channel_put_number(channel, count, 4);
    for (size_t i = 0; i < startup->option_count; i++)
        if (is_extension(startup->options[i].name))
            channel_put_string(channel, startup->options[i].name);
    channel_end(channel);
}

static void send_step(struct channel *channel, unsigned step, struct text data)
{
    channel_begin(channel, 'R');
    channel_put_number(channel, step, 4);
    buffer_append(&channel->out, data.data, data.size);
    channel_end(channel);
}

static int ask(struct backend *backend, unsigned step, struct text data, struct text *answer)
{
    char type;

    send_step(&backend->channel, step, data);
    TRY(channel_flush(&backend->channel, &backend->err));
    TRY(channel_read(&backend->channel, LOGIN_MESSAGE_MAX_BYTES, &type, answer, &backend->err));
    if (type == 'X')
        return error_set(&backend->err, -ECONNRESET, "the client has given up");
    return type == 'p' ? 0 : error_protocol(&backend->err, "expected a SASL message");
}

/* A wrong user gets the same steps and words as a wrong password. Its name is not repeated, as it
 * may be a password that was typed in the wrong place. */
static int authenticate(struct backend *backend, const struct startup *startup)
{
    static const char mechanisms[] = SCRAM_MECHANISM "\0";
    struct scram scram = { &backend->service->secret, &backend->arena };
    struct error *err = &backend->err;
    const char *mechanism, *ours, *user = "";
    struct text theirs;

    for (size_t i = 0; i < startup->option_count; i++)
        if (strcmp(startup->options[i].name, "user") == 0)
            user = startup->options[i].value;

    TRY(ask(backend, AUTH_SASL, (struct text){ mechanisms, sizeof mechanisms }, &theirs));
    TRY(sasl_parse(theirs, &mechanism, &theirs, err));
    if (strcmp(mechanism, SCRAM_MECHANISM) != 0)
        return error_protocol(err, "the only SASL mechanism is " SCRAM_MECHANISM);
    TRY(scram_challenge(&scram, theirs, &ours, err));
    TRY(ask(backend, AUTH_SASL_CONTINUE, (struct text){ ours, strlen(ours) }, &theirs));

    int rc = scram_verify(&scram, theirs, &ours, err);
    if (rc == -EACCES || (!rc && strcmp(user, only_user) != 0)) {
        error_format(err, -EACCES, "password authentication failed");
        error_hint(err, "the user is \"%s\"", only_user);
        return error_classify(err, STATE_INVALID_PASSWORD);
    }
    TRY(rc);
    send_step(&backend->channel, AUTH_SASL_FINAL, (struct text){ ours, strlen(ours) });
    send_step(&backend->channel, AUTH_OK, text_empty);
    return 0;
}

static int apply_setting(struct backend *backend, const char *name, const char *value)
{
    enum variable variable = variable_find(name);

    if (variable != VARIABLE_NONE)
        return backend_set(backend, variable, value);
    error_format(&backend->err, -EINVAL, "\"%s\" cannot be set when connecting", name);
    error_hint(&backend->err, "use SET for the settings of colfs");
    return error_classify(&backend->err, STATE_UNDEFINED_OBJECT);
}

/* The words of `options` are -c NAME=VALUE, -cNAME=VALUE or --NAME=VALUE. */
static int apply_switches(struct backend *backend, const char *switches)
{
    char *words = arena_strdup(&backend->arena, switches);
    if (!words)
        return error_memory(&backend->err);

    for (char *word, *rest; (word = strtok_r(words, " ", &rest)); words = NULL) {
        if (strncmp(word, "-c", 2) == 0 || strncmp(word, "--", 2) == 0)
            word += 2;
        const char *name = strsep(&word, "=");
        if (word)
            TRY(apply_setting(backend, name, word));
        else if (*name)
            return error_of_class(&backend->err, STATE_SYNTAX, "options takes -c NAME=VALUE");
    }
    return 0;
}

/* JDBC sends its machine's zone unasked. It is told that the zone is UTC, and goes by that. */
static bool is_setting(const char *name)
{
    return strcmp(name, "user") != 0 && strcmp(name, "database") != 0 &&
           strcmp(name, "TimeZone") != 0 && !is_extension(name);
}

static int apply_options(struct backend *backend, const struct startup *startup)
{
    variables_init(&backend->variables, backend->service->host.read_only);
    for (size_t i = 0; i < startup->option_count; i++) {
        const char *name = startup->options[i].name, *value = startup->options[i].value;
        if (strcmp(name, "options") == 0)
            TRY(apply_switches(backend, value));
        else if (is_setting(name))
            TRY(apply_setting(backend, name, value));
    }
    backend->initial = backend->committed = backend->variables;
    return 0;
}

int backend_log_in(struct backend *backend)
{
    struct service *service = backend->service;
    struct error *err = &backend->err;
    struct startup startup;

    TRY(read_startup(backend, &startup));
    if (startup.kind == STARTUP_CANCEL) {
        service->cancel(service, startup.backend_id, startup.secret);
        return 0;
    }
    negotiate_version(&backend->channel, &startup);
    TRY(authenticate(backend, &startup));
    backend->is_logged_in = true;
    if (++service->session_count > SESSIONS_MAX)
        return error_of_class(err, STATE_TOO_MANY_CONNECTIONS,
                              "there are already %d connections, which is the limit", SESSIONS_MAX);
    TRY(apply_options(backend, &startup));
    TRY(channel_move(&backend->channel, service->budget, err));
    TRY(backend->engine->ops->session_open(backend->engine, SCOPE_SESSION, &backend->session, err));

    channel_begin(&backend->channel, 'K');
    channel_put_number(&backend->channel, backend->id, 4);
    channel_put_number(&backend->channel, backend->secret, 4);
    channel_end(&backend->channel);
    return 0;
}
