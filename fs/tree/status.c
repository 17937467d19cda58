#include "fs/tree/status.h"

#include "config.h"
#include "fs/tree/content.h"

static void show_setting(void *out, const char *key, const char *value)
{
    if (strspn(value, "0123456789") == strlen(value))
        yaml_out_number(out, key, value);
    else
        yaml_out_text(out, key, value);
}

static int status_generate(struct call *call, struct node *node, struct content *content)
{
    struct engine_status status = tree_engine_status(call->tree);
    struct yaml_out out;

    (void)node;
    content->modified = time_of_day();
    yaml_out_start(&out, &content->text);
    yaml_out_text(&out, "version", PACKAGE_VERSION);
    yaml_out_boolean(&out, "read_only", call->tree->read_only);

    yaml_out_open(&out, "settings", YAML_OUT_MAP);
    settings_each(&status.settings, show_setting, &out);
    yaml_out_close(&out);

    yaml_out_open(&out, "memory", YAML_OUT_MAP);
    yaml_out_integer(&out, "limit_bytes", status.settings.memory_limit);
    yaml_out_integer(&out, "used_bytes", status.runtime.budget->used_bytes);
    yaml_out_integer(&out, "cache_bytes", status.cache_bytes);
    yaml_out_integer(&out, "tree_bytes", call->tree->budget.used_bytes);
    yaml_out_close(&out);

    yaml_out_open(&out, "running", YAML_OUT_LIST);
    work_describe(&call->tree->work, &out);
    yaml_out_close(&out);
    return yaml_out_finish(&out, &call->err);
}

const struct node_kind status_kind = {
    .mode = S_IFREG | 0444,
    .identity = NODE_WHEN_IDLE,
    .getattr = content_getattr,
    .open = content_open,
    .generate = status_generate,
};
