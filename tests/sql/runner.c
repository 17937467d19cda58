/* Runs SQL test files against the embedded engine and prints TAP: one test for each file under each
 * group of settings, on a new store. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/format/escape.h"
#include "tests/sql/generate.h"
#include "tests/sql/record.h"

enum { SHOWN_SQL_BYTES = 300, MAX_VARIANTS = 16 };

static const char usage[] = "usage: runner FILE...             under every group of settings\n"
                            "       runner --few FILE...       each way and simd level once\n"
                            "       runner --once FILE...      with the defaults only\n"
                            "       runner --csv ROWS SEED     print what `load` generates\n";

struct variant {
    char name[128];
    struct settings settings;
};

static struct budget budget;

static struct settings *add_variant(struct variant *variants, size_t *count, const char *first,
                                    const char *second)
{
    struct variant *variant = &variants[(*count)++];

    snprintf(variant->name, sizeof variant->name, "%s%s", first, second);
    settings_init(&variant->settings);
    /* Work is split even on a machine with one core. */
    variant->settings.threads = MAX(variant->settings.threads, 2);
    return &variant->settings;
}

/* The first has the default settings. Every way to scan meets every instruction set, and the ways
 * to filter joins go along with them. */
static size_t list_variants(struct variant *variants, bool few)
{
    static const char *const choices[] = {
        [CHOICE_AUTO] = "implied_index=auto early_join_filter=auto multi_index=auto",
        [CHOICE_ON] = "implied_index=on early_join_filter=on multi_index=on",
        [CHOICE_OFF] = "implied_index=off early_join_filter=off multi_index=off",
    };
    static const char *const levels[] = {
        [ISA_PORTABLE] = " simd=portable", [ISA_AVX2] = " simd=avx2", [ISA_AVX512] = " simd=avx512"
    };
    size_t count = 0;

    for (int isa = isa_best(); isa >= ISA_PORTABLE; isa--) {
        for (size_t choice = 0; choice < COUNT_OF(choices); choice++) {
            if (few && choice != (size_t)(isa_best() - isa))
                continue;
            struct settings *settings = add_variant(variants, &count, choices[choice], levels[isa]);
            settings->implied_index = settings->early_join_filter = settings->multi_index = choice;
            settings->simd = isa;
            settings->bloom_only = choice == CHOICE_ON && isa == ISA_AVX2;
        }
    }
    add_variant(variants, &count, "spill", "=on")->spill = CHOICE_ON;
    if (few)
        return count;
    struct settings *plain = add_variant(variants, &count, "pushdown=off", " threads=1");
    plain->pushdown = false;
    plain->threads = 1;
    add_variant(variants, &count, "optimizer", "=off")->optimizer = false;
    return count;
}

static void report(const char *path, const struct record *record, const struct error *err)
{
    struct buffer line;

    buffer_init(&line, &budget);
    buffer_printf(&line, "# %s:%u: ", path, record ? record->line : 0);
    escape_controls(&line, err->message, strlen(err->message));
    if (record) {
        buffer_puts(&line, "\n#     ");
        escape_controls(&line, record->sql, strnlen(record->sql, SHOWN_SQL_BYTES));
    }
    printf("%.*s\n", (int)line.size, line.data);
    buffer_fini(&line);
}

static int run_records(struct engine *engine, const char *path, const struct script *script,
                       const struct settings *settings, struct error *err)
{
    struct arena arena;
    struct connection connection = { .engine = engine, .arena = &arena };
    size_t failures = 0;

    TRY(engine->ops->session_open(engine, SCOPE_SESSION, &connection.session, err));
    arena_init(&arena, &budget);
    for (size_t i = 0; i < script->record_count; i++) {
        if (settings->spill == CHOICE_ON && strcmp(script->records[i].kind, "profile") == 0)
            continue; /* it describes a run in memory */
        if (record_run(&connection, &script->records[i], err)) {
            report(path, &script->records[i], err);
            failures++;
        }
        arena_reset(&arena);
    }
    arena_fini(&arena);
    engine->ops->session_close(connection.session);
    if (failures)
        return error_set(err, -EINVAL, "%zu of %zu records failed", failures, script->record_count);
    return 0;
}

static int remove_file(void *vfs, const char *name, struct error *err)
{
    return ((struct vfs *)vfs)->ops->remove(vfs, name, err);
}

static int run_in(const char *directory, const char *path, const struct script *script,
                  const struct settings *settings, struct error *err)
{
    struct vfs *vfs;
    struct engine *engine;

    TRY(vfs_open_directory(AT_FDCWD, directory, &vfs, err));
    int rc = engine_open_embedded(vfs, settings, false, &engine, err);
    if (!rc) {
        rc = run_records(engine, path, script, settings, err);
        engine->ops->close(engine);
    }
    int removed = vfs->ops->list(vfs, remove_file, vfs, err);
    vfs->ops->destroy(vfs);
    return rc ? rc : removed;
}

static int run_file(const char *path, const struct settings *settings, struct arena *arena,
                    struct error *err)
{
    const char *tmp = getenv("TMPDIR");
    char directory[PATH_MAX];
    struct script script;

    TRY(script_read(path, arena, &script, err));
    snprintf(directory, sizeof directory, "%s/colfs-sql-XXXXXX", tmp ? tmp : "/tmp");
    if (!mkdtemp(directory))
        return error_system(err, "making %s", directory);
    int rc = run_in(directory, path, &script, settings, err);
    rmdir(directory);
    return rc;
}

static bool run_files(char **paths, size_t path_count, bool few, bool once)
{
    struct variant variants[MAX_VARIANTS];
    size_t variant_count = list_variants(variants, few), number = 0;
    bool passed = true;

    if (once)
        variant_count = 1;
    printf("1..%zu\n", path_count * variant_count);
    for (size_t i = 0; i < path_count; i++) {
        for (const struct variant *v = variants; v < variants + variant_count; v++) {
            struct arena arena;
            struct error err;

            arena_init(&arena, &budget);
            int rc = run_file(paths[i], &v->settings, &arena, &err);
            arena_fini(&arena);
            if (rc)
                report(paths[i], NULL, &err);
            printf("%sok %zu - %s %s\n", rc ? "not " : "", ++number, basename(paths[i]), v->name);
            passed &= !rc;
        }
    }
    return passed;
}

static bool print_csv(uint64_t row_count, unsigned seed)
{
    struct buffer csv;

    buffer_init(&csv, &budget);
    generate_csv(&csv, row_count, seed);
    bool printed = !csv.failed && fwrite(csv.data, 1, csv.size, stdout) == csv.size;
    buffer_fini(&csv);
    return printed;
}

int main(int argc, char **argv)
{
    budget_init(&budget, NULL, SIZE_MAX);
    setlinebuf(stdout);
    if (argc == 4 && strcmp(argv[1], "--csv") == 0)
        return !print_csv(strtoull(argv[2], NULL, 10), strtoul(argv[3], NULL, 10));

    bool once = argc > 1 && strcmp(argv[1], "--once") == 0;
    bool few = argc > 1 && strcmp(argv[1], "--few") == 0;
    int first = 1 + (once || few);
    if (first == argc || argv[first][0] == '-') {
        fputs(usage, stderr);
        return 2;
    }
    return !run_files(argv + first, argc - first, few, once);
}
