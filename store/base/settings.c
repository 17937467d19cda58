#include "store/base/settings.h"

#include <ctype.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MEMORY_LIMIT_MIN_BYTES = 16 << 20 };

struct spelling {
    char text[32];
};

struct setting {
    const char *key;
    const char *expected;
    bool (*parse)(struct settings *settings, const char *value);
    struct spelling (*show)(const struct settings *settings);
};

static const char *const choice_names[] = { "auto", "on", "off", NULL };
static const char *const isa_names[] = { "portable", "avx2", "avx512", NULL };
static const char *const size_units[] = { "B", "KB", "MB", "GB", "TB", NULL };

static int find_name(const char *const *names, const char *value)
{
    for (int i = 0; names[i]; i++)
        if (strcasecmp(names[i], value) == 0)
            return i;
    return -1;
}

/* As in PostgreSQL and YAML, true and false stand for on and off. */
static int find_choice(const char *value)
{
    if (strcasecmp(value, "true") == 0)
        return CHOICE_ON;
    return strcasecmp(value, "false") == 0 ? CHOICE_OFF : find_name(choice_names, value);
}

static struct spelling spell(const char *name)
{
    struct spelling spelling;

    snprintf(spelling.text, sizeof spelling.text, "%s", name);
    return spelling;
}

static struct spelling spell_number(size_t number, const char *unit)
{
    struct spelling spelling;

    snprintf(spelling.text, sizeof spelling.text, "%zu%s", number, unit);
    return spelling;
}

static bool parse_implied_index(struct settings *settings, const char *value)
{
    int choice = find_choice(value);

    settings->implied_index = choice;
    return choice >= 0;
}

static struct spelling show_implied_index(const struct settings *settings)
{
    return spell(choice_names[settings->implied_index]);
}

static bool parse_early_join_filter(struct settings *settings, const char *value)
{
    int choice = find_choice(value);

    settings->early_join_filter = choice;
    return choice >= 0;
}

static struct spelling show_early_join_filter(const struct settings *settings)
{
    return spell(choice_names[settings->early_join_filter]);
}

static bool parse_spill(struct settings *settings, const char *value)
{
    int choice = find_choice(value);

    settings->spill = choice;
    return choice >= 0;
}

static struct spelling show_spill(const struct settings *settings)
{
    return spell(choice_names[settings->spill]);
}

static bool parse_multi_index(struct settings *settings, const char *value)
{
    int choice = find_choice(value);

    settings->multi_index = choice;
    return choice >= 0;
}

static struct spelling show_multi_index(const struct settings *settings)
{
    return spell(choice_names[settings->multi_index]);
}

static bool parse_scan_quota(struct settings *settings, const char *value)
{
    char *end;

    settings->scan_quota = strtoull(value, &end, 10);
    if (isdigit((unsigned char)*value))
        return !*end && settings->scan_quota <= INT64_MAX;
    settings->scan_quota = UINT64_MAX;
    return strcasecmp(value, "none") == 0;
}

static struct spelling show_scan_quota(const struct settings *settings)
{
    return settings->scan_quota == UINT64_MAX ? spell("none")
                                              : spell_number(settings->scan_quota, "");
}

static bool parse_join_filter_kind(struct settings *settings, const char *value)
{
    settings->bloom_only = strcasecmp(value, "bloom") == 0;
    return settings->bloom_only || strcasecmp(value, "auto") == 0;
}

static struct spelling show_join_filter_kind(const struct settings *settings)
{
    return spell(settings->bloom_only ? "bloom" : "auto");
}

static bool parse_switch(bool *on, const char *value)
{
    int choice = find_choice(value);

    *on = choice == CHOICE_ON;
    return choice == CHOICE_ON || choice == CHOICE_OFF;
}

static bool parse_optimizer(struct settings *settings, const char *value)
{
    return parse_switch(&settings->optimizer, value);
}

static struct spelling show_optimizer(const struct settings *settings)
{
    return spell(choice_names[settings->optimizer ? CHOICE_ON : CHOICE_OFF]);
}

static bool parse_pushdown(struct settings *settings, const char *value)
{
    return parse_switch(&settings->pushdown, value);
}

static struct spelling show_pushdown(const struct settings *settings)
{
    return spell(choice_names[settings->pushdown ? CHOICE_ON : CHOICE_OFF]);
}

static bool parse_simd(struct settings *settings, const char *value)
{
    int isa = strcasecmp(value, "auto") == 0 ? (int)isa_best() : find_name(isa_names, value);

    settings->simd = isa;
    return isa >= 0 && isa <= (int)isa_best();
}

static struct spelling show_simd(const struct settings *settings)
{
    return spell(isa_names[settings->simd]);
}

static bool parse_threads(struct settings *settings, const char *value)
{
    char *end;
    unsigned long threads = strtoul(value, &end, 10);

    settings->threads = threads;
    return isdigit((unsigned char)*value) && !*end && threads >= 1 &&
           threads <= SETTINGS_MAX_THREADS;
}

static struct spelling show_threads(const struct settings *settings)
{
    return spell_number(settings->threads, "");
}

static bool parse_memory_limit(struct settings *settings, const char *value)
{
    char *end;
    double number = strtod(value, &end);
    int unit = find_name(size_units, end + strspn(end, " "));
    if (!isdigit((unsigned char)*value) || unit < 0)
        return false;

    double bytes = number * (double)(UINT64_C(1) << (10 * unit));
    if (bytes < MEMORY_LIMIT_MIN_BYTES || bytes > 0x1p60)
        return false;
    settings->memory_limit = (size_t)bytes;
    return true;
}

static struct spelling show_memory_limit(const struct settings *settings)
{
    size_t number = settings->memory_limit, unit = 0;

    for (; number % 1024 == 0 && size_units[unit + 1]; unit++)
        number /= 1024;
    return spell_number(number, size_units[unit]);
}

static const char *const time_units[] = { "ms", "s", "min", "h", "d", NULL };
static const unsigned time_unit_ms[] = { 1, 1000, 60000, 3600000, 86400000 };

/* A number with no unit, other than 0, is taken only if `bare_unit` is one. */
static bool parse_duration(const char *value, int bare_unit, uint64_t *ms)
{
    char *end;
    unsigned long number = strtoul(value, &end, 10);
    int unit = *end ? find_name(time_units, end + strspn(end, " ")) : number ? bare_unit : 0;
    if (!isdigit((unsigned char)*value) || unit < 0 || number > UINT32_MAX)
        return false;
    *ms = (uint64_t)number * time_unit_ms[unit];
    return true;
}

static struct spelling spell_duration(uint64_t ms)
{
    size_t unit = COUNT_OF(time_unit_ms) - 1;

    while (ms % time_unit_ms[unit])
        unit--;
    return spell_number(ms / time_unit_ms[unit], time_units[unit]);
}

static bool parse_trash_retention(struct settings *settings, const char *value)
{
    uint64_t ms;

    if (!parse_duration(value, -1, &ms) || ms % 1000)
        return false;
    settings->trash_seconds = ms / 1000;
    return true;
}

static struct spelling show_trash_retention(const struct settings *settings)
{
    return spell_duration(settings->trash_seconds * 1000);
}

/* As in PostgreSQL, a bare number is of milliseconds, and is at most INT32_MAX of them. */
static bool parse_statement_timeout(struct settings *settings, const char *value)
{
    uint64_t ms = 0;

    if (strcasecmp(value, "none") != 0 && (!parse_duration(value, 0, &ms) || ms > INT32_MAX))
        return false;
    settings->timeout_ms = (int64_t)ms;
    return true;
}

static struct spelling show_statement_timeout(const struct settings *settings)
{
    return settings->timeout_ms ? spell_duration(settings->timeout_ms) : spell("none");
}

static const struct setting all_settings[] = {
    { "implied_index", "auto, on or off", parse_implied_index, show_implied_index },
    { "early_join_filter", "auto, on or off", parse_early_join_filter, show_early_join_filter },
    { "multi_index", "auto, on or off", parse_multi_index, show_multi_index },
    { "join_filter_kind", "auto or bloom", parse_join_filter_kind, show_join_filter_kind },
    { "optimizer", "on or off", parse_optimizer, show_optimizer },
    { "pushdown", "on or off", parse_pushdown, show_pushdown },
    { "simd", "auto, portable, or avx2 or avx512 if this CPU has it", parse_simd, show_simd },
    { "threads", "a number from 1 to 1024", parse_threads, show_threads },
    { "memory_limit", "a size of at least 16MB, such as '512MB' or '4GB'", parse_memory_limit,
      show_memory_limit },
    { "spill", "auto, on or off", parse_spill, show_spill },
    { "scan_quota", "a number of rows, or none", parse_scan_quota, show_scan_quota },
    { "statement_timeout", "none, or a whole number of ms, s, min or h, such as '30s', up to 24d",
      parse_statement_timeout, show_statement_timeout },
    { "trash_retention", "0, or a whole number of s, min, h or d, such as '7d'",
      parse_trash_retention, show_trash_retention },
};

static unsigned usable_cores(void)
{
    cpu_set_t cores;

    if (sched_getaffinity(0, sizeof cores, &cores))
        return SETTINGS_MAX_THREADS; /* more cores than the set holds */
    return MIN(CPU_COUNT(&cores), SETTINGS_MAX_THREADS);
}

/* The first line of a file, or "" if it cannot be read. */
static void read_line(const char *path, char *line, int capacity)
{
    FILE *file = fopen(path, "re");

    if (!file || !fgets(line, capacity, file))
        line[0] = '\0';
    line[strcspn(line, "\n")] = '\0';
    if (file)
        fclose(file);
}

/* RAM, or the lowest limit of this process's cgroup (version 2) and those above it. */
static size_t usable_memory(void)
{
    size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    char line[PATH_MAX], path[PATH_MAX + 32], limit[32];

    read_line("/proc/self/cgroup", line, sizeof line);
    if (strncmp(line, "0::", 3) != 0)
        return bytes;
    for (char *group = line + 3, *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
        read_line(path, limit, sizeof limit);
        if (isdigit((unsigned char)limit[0]))
            bytes = MIN(bytes, strtoull(limit, NULL, 10));
    }
    return bytes;
}

void settings_init(struct settings *settings)
{
    *settings = (struct settings){
        .implied_index = CHOICE_AUTO,
        .optimizer = true,
        .pushdown = true,
        .scan_quota = UINT64_MAX,
        .simd = isa_best(),
        .threads = usable_cores(),
        .trash_seconds = UINT64_C(7) * 86400,
        .memory_limit = MAX(usable_memory() / 2 >> 20 << 20, MEMORY_LIMIT_MIN_BYTES),
    };
}

static int find_setting(const char *key, const struct setting **out, struct error *err)
{
    char keys[sizeof err->hint] = "";

    for (size_t i = 0, used = 0; i < COUNT_OF(all_settings); i++) {
        *out = &all_settings[i];
        if (strcasecmp((*out)->key, key) == 0)
            return 0;
        used += snprintf(keys + used, sizeof keys - used, "%s%s", i ? ", " : "", (*out)->key);
    }
    error_format(err, -EINVAL, "unknown setting \"%.100s\"", key);
    error_hint(err, "the settings are %s", keys);
    return -EINVAL;
}

int settings_set(struct settings *settings, const char *key, const char *value, struct error *err)
{
    const struct setting *setting;
    struct settings changed = *settings;

    TRY(find_setting(key, &setting, err));
    if (!setting->parse(&changed, value))
        return error_set(err, -EINVAL, "%s cannot be \"%.100s\": it takes %s", setting->key, value,
                         setting->expected);
    *settings = changed;
    return 0;
}

int settings_reset(struct settings *settings, const char *key, const struct settings *defaults,
                   struct error *err)
{
    const struct setting *setting;

    TRY(find_setting(key, &setting, err));
    return settings_set(settings, key, setting->show(defaults).text, err);
}

int settings_check_within(const struct settings *settings, const struct settings *ceiling,
                          struct error *err)
{
    if (settings->trash_seconds != ceiling->trash_seconds)
        error_format(err, -EINVAL, "trash_retention can only be set for the whole database");
    else if (ceiling->timeout_ms &&
             (!settings->timeout_ms || settings->timeout_ms > ceiling->timeout_ms))
        error_format(err, -EINVAL, "a query cannot raise statement_timeout above %s",
                     show_statement_timeout(ceiling).text);
    else if (settings->memory_limit > ceiling->memory_limit)
        error_format(err, -EINVAL, "a query cannot raise memory_limit above %s",
                     show_memory_limit(ceiling).text);
    else if (settings->scan_quota > ceiling->scan_quota)
        error_format(err, -EINVAL, "a query cannot raise scan_quota above %s",
                     show_scan_quota(ceiling).text);
    else
        return 0;
    error_hint(err, "write the SET statement to ctl");
    return -EINVAL;
}

void settings_each(const struct settings *settings,
                   void (*visit)(void *context, const char *key, const char *value), void *context)
{
    for (size_t i = 0; i < COUNT_OF(all_settings); i++)
        visit(context, all_settings[i].key, all_settings[i].show(settings).text);
}
