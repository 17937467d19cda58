#include "fs/cli/configuration.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <yaml.h>

static int apply_pair(yaml_document_t *document, const yaml_node_pair_t *pair,
                      struct settings *settings, struct error *err)
{
    const yaml_node_t *key = yaml_document_get_node(document, pair->key);
    const yaml_node_t *value = yaml_document_get_node(document, pair->value);
    int rc;

    if (key->type != YAML_SCALAR_NODE)
        rc = error_set(err, -EINVAL, "expected the name of a setting");
    else if (value->type != YAML_SCALAR_NODE)
        rc = error_set(err, -EINVAL, "\"%s\" takes a single value", key->data.scalar.value);
    else
        rc = settings_set(settings, (const char *)key->data.scalar.value,
                          (const char *)value->data.scalar.value, err);
    return rc ? error_wrap(err, rc, "line %zu", key->start_mark.line + 1) : 0;
}

static int apply_document(yaml_document_t *document, const yaml_node_t *root,
                          struct settings *settings, struct error *err)
{
    if (root->type == YAML_SCALAR_NODE && !root->data.scalar.length)
        return 0;
    if (root->type != YAML_MAPPING_NODE)
        return error_set(err, -EINVAL, "line %zu: expected \"key: value\"",
                         root->start_mark.line + 1);
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         pair < root->data.mapping.pairs.top; pair++)
        TRY(apply_pair(document, pair, settings, err));
    return 0;
}

static int apply_documents(yaml_parser_t *parser, struct settings *settings, struct error *err)
{
    for (;;) {
        yaml_document_t document;
        if (!yaml_parser_load(parser, &document))
            return error_set(err, -EINVAL, "line %zu: %s", parser->problem_mark.line + 1,
                             parser->problem ? parser->problem : "out of memory");

        const yaml_node_t *root = yaml_document_get_root_node(&document);
        bool is_end = !root;
        int rc = is_end ? 0 : apply_document(&document, root, settings, err);
        yaml_document_delete(&document);
        if (rc || is_end)
            return rc;
    }
}

static int apply_file(const char *path, struct settings *settings, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_system(err, "%s", path);

    yaml_parser_t parser;
    int rc = yaml_parser_initialize(&parser) ? 0 : error_memory(err);
    if (!rc) {
        yaml_parser_set_input_file(&parser, file);
        rc = apply_documents(&parser, settings, err);
        yaml_parser_delete(&parser);
    }
    fclose(file);
    return rc ? error_wrap(err, rc, "%s", path) : 0;
}

static int apply_default_file(struct settings *settings, struct error *err)
{
    static const char system_path[] = SYSCONFDIR "/colfs.yaml";
    const char *base = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    char path[PATH_MAX] = "";

    if (base && *base)
        snprintf(path, sizeof path, "%s/colfs/colfs.yaml", base);
    else if (home)
        snprintf(path, sizeof path, "%s/.config/colfs/colfs.yaml", home);

    if (access(path, F_OK) == 0)
        return apply_file(path, settings, err);
    return access(system_path, F_OK) == 0 ? apply_file(system_path, settings, err) : 0;
}

static int apply_assignment(const char *assignment, struct settings *settings, struct error *err)
{
    const char *equals = strchr(assignment, '=');
    char key[sizeof err->hint];

    if (!equals)
        return error_set(err, -EINVAL, "--set takes KEY=VALUE, not \"%s\"", assignment);
    snprintf(key, sizeof key, "%.*s", (int)(equals - assignment), assignment);
    return settings_set(settings, key, equals + 1, err);
}

int configuration_read(const struct options *options, struct settings *out, struct error *err)
{
    settings_init(out);
    TRY(options->config ? apply_file(options->config, out, err) : apply_default_file(out, err));
    for (size_t i = 0; i < options->assignment_count; i++)
        TRY(apply_assignment(options->assignments[i], out, err));
    return 0;
}
