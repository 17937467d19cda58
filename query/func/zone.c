#include "query/func/zone.h"

#include <ctype.h>
#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include "store/vector/calendar.h"
#include "store/vector/number_text.h"

#define ZONE_DIRECTORY "/usr/share/zoneinfo"
#define DAY INT64_C(86400)
#define CYCLE (CALENDAR_CYCLE_DAYS * DAY)

enum { HOUR = 3600, NAME_BYTES = 64, FILE_BYTES = 1 << 16, RULE_YEARS = 403, BUCKETS = 256 };

int32_t zone_offset(const struct zone *zone, int64_t utc)
{
    if (utc > zone->last && zone->cycles)
        utc = zone->last - CYCLE + (utc - zone->last) % CYCLE;

    size_t i =
        zone->slots[(MIN(MAX(utc, zone->first), zone->last) - zone->first) >> ZONE_SLOT_SHIFT];
    while (zone->changes[i] <= utc)
        i++;
    return zone->offsets[i];
}

/* No zone changes twice within two days, nor is a day away from UTC. */
int32_t zone_local_offset(const struct zone *zone, int64_t local)
{
    int32_t before = zone_offset(zone, local - DAY), after = zone_offset(zone, local + DAY);

    return before == after || zone_offset(zone, local - after) == after ? after : before;
}

/* POSIX's spelling of zones, such as CET-1CEST,M3.5.0,M10.5.0/3, which also ends a TZif file. */

static const char *skip_abbreviation(const char *at)
{
    if (*at == '<' && strchr(at, '>'))
        return strchr(at, '>') + 1;
    while (isalpha((uint8_t)*at))
        at++;
    return at;
}

/* Reads a number of up to three digits if `before` and one come next. */
static bool scan_part(const char **at, const char *before, int *out)
{
    if (strncmp(*at, before, strlen(before)) != 0 || !is_digit((*at)[strlen(before)]))
        return false;
    *at += strlen(before);
    for (*out = 0; is_digit(**at) && *out < 100; ++*at)
        *out = 10 * *out + (**at - '0');
    return true;
}

static bool scan_clock(const char **at, int32_t *seconds)
{
    int sign = **at == '-' ? -1 : 1, hour, minute = 0, second = 0;

    *at += **at == '-' || **at == '+';
    if (!scan_part(at, "", &hour))
        return false;
    if (scan_part(at, ":", &minute))
        scan_part(at, ":", &second);
    *seconds = sign * (hour * HOUR + minute * 60 + second);
    return hour < 7 * 24 && minute < 60 && second < 60;
}

/* A yearly change: on a weekday of a month's week, the fifth being the last. */
struct rule {
    int month, week, weekday;
    int32_t time, offset_before;
};

static bool scan_rule(const char **at, struct rule *rule)
{
    rule->time = 2 * HOUR;
    if (!scan_part(at, ",M", &rule->month) || !scan_part(at, ".", &rule->week) ||
        !scan_part(at, ".", &rule->weekday) || rule->month < 1 || rule->month > 12)
        return false;
    return **at != '/' || (++*at, scan_clock(at, &rule->time));
}

static bool scan_rules(const char *at, struct rule *rules)
{
    int32_t west;

    at = skip_abbreviation(at);
    if (!scan_clock(&at, &west))
        return false;
    rules[0].offset_before = -west;
    at = skip_abbreviation(at);
    west -= HOUR;
    if (*at != ',' && !scan_clock(&at, &west))
        return false;
    rules[1].offset_before = -west;
    return scan_rule(&at, &rules[0]) && scan_rule(&at, &rules[1]);
}

static int64_t rule_time(const struct rule *rule, int year)
{
    int32_t first = calendar_days((struct civil_date){ year, rule->month, 1 });
    int day = (rule->weekday + 7 - (first - DATE_MIN_DAYS + 1) % 7) % 7 + 7 * (rule->week - 1);

    if (day >= calendar_month_length(year, rule->month))
        day -= 7;
    return (first + day) * DAY + rule->time - rule->offset_before;
}

/* Continues the changes for a whole cycle of the calendar, and returns their new count. */
static size_t apply_rules(const struct rule *rules, int64_t *changes, int32_t *offsets,
                          size_t count)
{
    int first_year = count ? calendar_date(changes[count - 1] / DAY).year : 1970;

    for (int year = first_year; year < first_year + RULE_YEARS; year++) {
        for (int half = 0; half < 2; half++) {
            int which = half ^ (rules[0].month > rules[1].month);
            changes[count] = rule_time(&rules[which], year);
            offsets[count + 1] = rules[!which].offset_before;
            count += !count || changes[count] > changes[count - 1];
        }
    }
    return count;
}

struct tzif_counts {
    uint32_t utc_flags, standard_flags, leaps, changes, types, characters;
};

enum { TZIF_HEADER_BYTES = 44, TZIF_COUNTS_AT = 20, TZIF_TYPE_BYTES = 6 };

static uint32_t big_endian(const char *at)
{
    return be32toh((uint32_t)word_load(at));
}

/* Takes a header and its block off `file`, and returns the block; or NULL. */
static const char *take_block(struct text *file, size_t time_bytes, struct tzif_counts *n)
{
    if (file->size < TZIF_HEADER_BYTES || memcmp(file->data, "TZif", 4) != 0)
        return NULL;

    const char *at = file->data + TZIF_COUNTS_AT, *block = file->data + TZIF_HEADER_BYTES;
    *n = (struct tzif_counts){ big_endian(at),      big_endian(at + 4),  big_endian(at + 8),
                               big_endian(at + 12), big_endian(at + 16), big_endian(at + 20) };
    size_t size = TZIF_HEADER_BYTES + n->changes * (time_bytes + 1) +
                  (size_t)n->types * TZIF_TYPE_BYTES + n->characters + n->leaps * (time_bytes + 4) +
                  n->standard_flags + n->utc_flags;
    if (size >= file->size || n->leaps || !n->types)
        return NULL;
    *file = text_slice(*file, size, file->size);
    return block;
}

static int index_changes(struct zone *zone, size_t count, struct arena *arena)
{
    zone->first = count ? zone->changes[0] : 0;
    zone->last = count ? zone->changes[count - 1] : 0;

    size_t slot_count = ((zone->last - zone->first) >> ZONE_SLOT_SHIFT) + 1;
    uint32_t *slots = ARENA_NEW(arena, uint32_t, slot_count);
    if (!slots)
        return -ENOMEM;
    for (size_t slot = 0, i = 0; slot < slot_count; slots[slot++] = i)
        while (zone->changes[i] < zone->first + (int64_t)(slot << ZONE_SLOT_SHIFT))
            i++;
    zone->slots = slots;
    return 0;
}

/* `file` is terminated. ENOENT if it is no zone, or one that counts leap seconds. */
static int parse_tzif(struct text file, struct arena *arena, struct zone *zone)
{
    struct tzif_counts n;
    struct rule rules[2];
    const char *times = take_block(&file, 4, &n) ? take_block(&file, 8, &n) : NULL;
    if (!times)
        return -ENOENT;

    const char *kinds = times + 8 * (size_t)n.changes, *types = kinds + n.changes;
    size_t count = 0, room = n.changes + 2 * RULE_YEARS + 1;
    int64_t *changes = ARENA_NEW(arena, int64_t, room);
    int32_t *offsets = ARENA_NEW(arena, int32_t, room);
    if (!changes || !offsets)
        return -ENOMEM;

    offsets[0] = (int32_t)big_endian(types);
    for (size_t i = 0; i < n.changes; i++) {
        size_t kind = (uint8_t)kinds[i];
        changes[count] = (int64_t)be64toh(word_load(times + 8 * i));
        if (kind >= n.types || changes[count] > DATE_MAX_DAYS * DAY ||
            (count && changes[count] <= changes[count - 1]))
            return -ENOENT;
        count += changes[count] >= DATE_MIN_DAYS * DAY;
        offsets[count] = (int32_t)big_endian(types + kind * TZIF_TYPE_BYTES);
    }
    *zone = (struct zone){ changes, offsets, .cycles = strchr(file.data, ',') };
    if (zone->cycles && !scan_rules(file.data + 1, rules))
        return -ENOENT;
    if (zone->cycles)
        count = apply_rules(rules, changes, offsets, count);
    changes[count] = INT64_MAX;
    return index_changes(zone, count, arena);
}

/* Opens the entry with that name in any letter case, and closes the directory. Only a listed entry
 * that does not start with a dot is opened, so no name leads out of the zone data. */
static int open_entry(int directory, struct text name)
{
    DIR *listing = fdopendir(directory);
    int fd = -1;

    if (!listing) {
        close(directory);
        return -1;
    }
    for (const struct dirent *entry; fd < 0 && (entry = readdir(listing));)
        if (*entry->d_name != '.' && text_is_word(name, entry->d_name) &&
            !text_is_word(name, "localtime"))
            fd = openat(directory, entry->d_name, O_RDONLY | O_CLOEXEC);
    closedir(listing);
    return fd;
}

static int read_zone(const char *name, struct arena *arena, struct zone *zone)
{
    int fd = open(ZONE_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    for (const char *end = name; fd >= 0 && *end; name = end + 1) {
        end = strchrnul(name, '/');
        fd = open_entry(fd, (struct text){ name, end - name });
    }
    if (fd < 0)
        return -ENOENT;

    char *data = memory_zalloc(arena->budget, FILE_BYTES + 1);
    ssize_t size = data ? read(fd, data, FILE_BYTES) : 0;
    int rc = data ? parse_tzif((struct text){ data, MAX(size, 0) }, arena, zone) : -ENOMEM;
    memory_free(data);
    close(fd);
    return rc;
}

/* An abbreviation is a fixed offset, even where a zone with summer time has the same name. */
static bool abbreviation_offset(const char *name, int32_t *offset)
{
    static const struct {
        const char *name;
        int hours;
    } abbreviations[] = {
        { "utc", 0 },   { "gmt", 0 },  { "z", 0 },     { "wet", 0 },   { "bst", 1 },
        { "cet", 1 },   { "cest", 2 }, { "met", 1 },   { "eet", 2 },   { "eest", 3 },
        { "jst", 9 },   { "kst", 9 },  { "aest", 10 }, { "aedt", 11 }, { "nzst", 12 },
        { "nzdt", 13 }, { "est", -5 }, { "edt", -4 },  { "cst", -6 },  { "cdt", -5 },
        { "mst", -7 },  { "mdt", -6 }, { "pst", -8 },  { "pdt", -7 },  { "hst", -10 },
    };

    for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
        *offset = abbreviations[i].hours * HOUR;
        if (strcmp(name, abbreviations[i].name) == 0)
            return true;
    }
    return false;
}

/* As in POSIX, UTC+3 and +03 are west of Greenwich. */
static bool fixed_offset(const char *name, int32_t *offset)
{
    const char *at = skip_abbreviation(name);

    if (!scan_clock(&at, offset) || *at)
        return abbreviation_offset(name, offset);
    *offset = -*offset;
    return true;
}

struct loaded_zone {
    struct loaded_zone *next;
    const char *name; /* in lower case */
    struct zone zone;
};

struct zones {
    const struct zone *latest;
    char latest_name[NAME_BYTES];
    size_t latest_size;
    struct zone fixed;
    int32_t fixed_offset;
    struct loaded_zone *buckets[BUCKETS];
};

static int look_up(struct zones *zones, struct text written, struct arena *arena,
                   const struct zone **out)
{
    static const int64_t never = INT64_MAX;
    static const uint32_t first_slot;
    char name[NAME_BYTES] = "";
    unsigned hash = 0;

    if (!written.size || written.size >= NAME_BYTES || memchr(written.data, 0, written.size))
        return -ENOENT;
    for (size_t i = 0; i < written.size; i++) {
        name[i] = (char)tolower((uint8_t)written.data[i]);
        hash = 31 * hash + name[i];
    }

    struct loaded_zone **bucket = &zones->buckets[hash % BUCKETS], *loaded = *bucket;
    while (loaded && strcmp(loaded->name, name) != 0)
        loaded = loaded->next;
    if (!loaded && fixed_offset(name, &zones->fixed_offset)) {
        zones->fixed = (struct zone){ &never, &zones->fixed_offset, .slots = &first_slot };
        *out = &zones->fixed;
        return 0;
    }
    if (!loaded) {
        if (!(loaded = ARENA_NEW(arena, struct loaded_zone, 1)) ||
            !(loaded->name = arena_strdup(arena, name)))
            return -ENOMEM;
        TRY(read_zone(name, arena, &loaded->zone));
        loaded->next = *bucket;
        *bucket = loaded;
    }
    *out = &loaded->zone;
    return 0;
}

int call_zone(const struct call *call, struct text name, const struct zone **out)
{
    struct zones *zones = call_state(call, sizeof *zones);

    if (!zones)
        return -ENOMEM;
    if (!zones->latest ||
        !text_equal(name, (struct text){ zones->latest_name, zones->latest_size })) {
        zones->latest = NULL;
        int rc = look_up(zones, name, call->memory->arena, &zones->latest);
        if (rc == -ENOMEM)
            return error_memory(call->err);
        if (rc)
            return call_fail(call, "time zone \"%.*s\" not recognized", TEXT_SHOWN(name));
        memcpy(zones->latest_name, name.data, zones->latest_size = name.size);
    }
    *out = zones->latest;
    return 0;
}
