/* settings.h: the options of etc/colfs.yaml, --set and SET. A plain value: copy it freely. */
#pragma once

#include "store/base/error.h"
#include "store/base/isa.h"

enum choice { CHOICE_AUTO, CHOICE_ON, CHOICE_OFF };

enum { SETTINGS_MAX_THREADS = 1024 };

struct settings {
    enum choice implied_index;
    enum choice early_join_filter;
    enum choice multi_index;
    bool bloom_only; /* join_filter_kind */
    bool optimizer;  /* off leaves only the rewrites that a plan needs to run at all */
    bool pushdown;
    enum isa simd;
    unsigned threads;
    size_t memory_limit;
    enum choice spill;      /* on spills whatever can be, for tests */
    uint64_t scan_quota;    /* UINT64_MAX for none */
    uint64_t trash_seconds; /* trash_retention */
    int64_t timeout_ms;     /* statement_timeout; 0 for none */
};

void settings_init(struct settings *settings);

/* Fails with EINVAL, naming the key or value, and then changes nothing. */
int settings_set(struct settings *settings, const char *key, const char *value, struct error *err)
    MUST_CHECK;

/* Gives one setting the value that it has in `defaults`. */
int settings_reset(struct settings *settings, const char *key, const struct settings *defaults,
                   struct error *err) MUST_CHECK;

/* Fails if `settings` has a higher limit than `ceiling`: a query may only lower them. */
int settings_check_within(const struct settings *settings, const struct settings *ceiling,
                          struct error *err) MUST_CHECK;

/* Calls `visit` with each key and its value, spelled as settings_set() reads it. */
void settings_each(const struct settings *settings,
                   void (*visit)(void *context, const char *key, const char *value), void *context);
