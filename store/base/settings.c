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
    size_t offset; /* of its field in struct settings */
    bool (*parse)(void *field, const char *value);
    struct spelling (*show)(const void *field);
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

static bool parse_choice(void *field, const char *value)
{
    int choice = find_choice(value);

    *(enum choice *)field = choice;
    return choice >= 0;
}

static struct spelling show_choice(const void *field)
{
    return spell(choice_names[*(const enum choice *)field]);
}

static bool parse_scan_quota(void *field, const char *value)
{
    uint64_t *rows = field;
    char *end;

    *rows = strtoull(value, &end, 10);
    if (isdigit((unsigned char)*value))
        return !*end && *rows <= INT64_MAX;
    *rows = UINT64_MAX;
    return strcasecmp(value, "none") == 0;
}

static struct spelling show_scan_quota(const void *field)
{
    const uint64_t *rows = field;

    return *rows == UINT64_MAX ? spell("none") : spell_number(*rows, "");
}

static bool parse_join_filter_kind(void *field, const char *value)
{
    bool *bloom_only = field;

    *bloom_only = strcasecmp(value, "bloom") == 0;
    return *bloom_only || strcasecmp(value, "auto") == 0;
}

static struct spelling show_join_filter_kind(const void *field)
{
    return spell(*(const bool *)field ? "bloom" : "auto");
}

static bool parse_switch(void *field, const char *value)
{
    int choice = find_choice(value);

    *(bool *)field = choice == CHOICE_ON;
    return choice == CHOICE_ON || choice == CHOICE_OFF;
}

static struct spelling show_switch(const void *field)
{
    return spell(choice_names[*(const bool *)field ? CHOICE_ON : CHOICE_OFF]);
}

static bool parse_simd(void *field, const char *value)
{
    int isa = strcasecmp(value, "auto") == 0 ? (int)isa_best() : find_name(isa_names, value);

    *(enum isa *)field = isa;
    return isa >= 0 && isa <= (int)isa_best();
}

static struct spelling show_simd(const void *field)
{
    return spell(isa_names[*(const enum isa *)field]);
}

static bool parse_threads(void *field, const char *value)
{
    char *end;
    unsigned long threads = strtoul(value, &end, 10);

    *(unsigned *)field = threads;
    return isdigit((unsigned char)*value) && !*end && threads >= 1 &&
           threads <= SETTINGS_MAX_THREADS;
}

static struct spelling show_threads(const void *field)
{
    return spell_number(*(const unsigned *)field, "");
}

static bool parse_memory_limit(void *field, const char *value)
{
    char *end;
    double number = strtod(value, &end);
    int unit = find_name(size_units, end + strspn(end, " "));
    if (!isdigit((unsigned char)*value) || unit < 0)
        return false;

    double bytes = number * (double)(UINT64_C(1) << (10 * unit));
    if (bytes < MEMORY_LIMIT_MIN_BYTES || bytes > 0x1p60)
        return false;
    *(size_t *)field = (size_t)bytes;
    return true;
}

static struct spelling show_memory_limit(const void *field)
{
    size_t number = *(const size_t *)field, unit = 0;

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

static bool parse_trash_retention(void *field, const char *value)
{
    uint64_t ms;

    if (!parse_duration(value, -1, &ms) || ms % 1000)
        return false;
    *(uint64_t *)field = ms / 1000;
    return true;
}

static struct spelling show_trash_retention(const void *field)
{
    return spell_duration(*(const uint64_t *)field * 1000);
}

/* As in PostgreSQL, a bare number is of milliseconds, and is at most INT32_MAX of them. */
static bool parse_statement_timeout(void *field, const char *value)
{
    uint64_t ms = 0;

    if (strcasecmp(value, "none") != 0 && (!parse_duration(value, 0, &ms) || ms > INT32_MAX))
        return false;
    *(int64_t *)field = (int64_t)ms;
    return true;
}

static struct spelling show_statement_timeout(const void *field)
{
    const int64_t *timeout_ms = field;

    return *timeout_ms ? spell_duration(*timeout_ms) : spell("none");
}

#define AT(field) offsetof(struct settings, field)

static const struct setting all_settings[] = {
    { "implied_index", "auto, on or off", AT(implied_index), parse_choice, show_choice },
    { "early_join_filter", "auto, on or off", AT(early_join_filter), parse_choice, show_choice },
    { "multi_index", "auto, on or off", AT(multi_index), parse_choice, show_choice },
    { "join_filter_kind", "auto or bloom", AT(bloom_only), parse_join_filter_kind,
      show_join_filter_kind },
    { "optimizer", "on or off", AT(optimizer), parse_switch, show_switch },
    { "pushdown", "on or off", AT(pushdown), parse_switch, show_switch },
    { "simd", "auto, portable, or avx2 or avx512 if this CPU has it", AT(simd), parse_simd,
      show_simd },
    { "threads", "a number from 1 to 1024", AT(threads), parse_threads, show_threads },
    { "memory_limit", "a size of at least 16MB, such as '512MB' or '4GB'", AT(memory_limit),
      parse_memory_limit, show_memory_limit },
    { "spill", "auto, on or off", AT(spill), parse_choice, show_choice },
    { "scan_quota", "a number of rows, or none", AT(scan_quota), parse_scan_quota,
      show_scan_quota },
    { "statement_timeout", "none, or a whole number of ms, s, min or h, such as '30s', up to 24d",
      AT(timeout_ms), parse_statement_timeout, show_statement_timeout },
    { "trash_retention", "0, or a whole number of s, min, h or d, such as '7d'", AT(trash_seconds),
      parse_trash_retention, show_trash_retention },
};

static struct spelling show(const struct setting *setting, const struct settings *settings)
{
    return setting->show((const char *)settings + setting->offset);
}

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
    if (!setting->parse((char *)&changed + setting->offset, value))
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
    return settings_set(settings, key, show(setting, defaults).text, err);
}

int settings_check_within(const struct settings *settings, const struct settings *ceiling,
                          struct error *err)
{
    if (settings->trash_seconds != ceiling->trash_seconds)
        error_format(err, -EINVAL, "trash_retention can only be set for the whole database");
    else if (ceiling->timeout_ms &&
             (!settings->timeout_ms || settings->timeout_ms > ceiling->timeout_ms))
        error_format(err, -EINVAL, "a query cannot raise statement_timeout above %s",
                     show_statement_timeout(&ceiling->timeout_ms).text);
    else if (settings->memory_limit > ceiling->memory_limit)
        error_format(err, -EINVAL, "a query cannot raise memory_limit above %s",
                     show_memory_limit(&ceiling->memory_limit).text);
    else if (settings->scan_quota > ceiling->scan_quota)
        error_format(err, -EINVAL, "a query cannot raise scan_quota above %s",
                     show_scan_quota(&ceiling->scan_quota).text);
    else
        return 0;
    error_hint(err, "write the SET statement to ctl");
    return -EINVAL;
}

void settings_each(const struct settings *settings,
                   void (*visit)(void *context, const char *key, const char *value), void *context)
{
    for (size_t i = 0; i < COUNT_OF(all_settings); i++)
        visit(context, all_settings[i].key, show(&all_settings[i], settings).text);
}
