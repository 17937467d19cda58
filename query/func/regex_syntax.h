/* regex_syntax.h: PostgreSQL's regular expressions, rewritten in PCRE2's syntax.
 *
 * Every construct is read and written anew, so nothing that only PCRE2 knows can get through.
 */
#pragma once

#include "store/base/buffer.h"
#include "store/vector/value.h"

enum { REGEX_MAX_GROUPS = 99, REGEX_MAX_BYTES = 1 << 16 };

/* Whether a part of a pattern would rather match much or little. */
enum appetite { APPETITE_NONE, APPETITE_GREEDY, APPETITE_LAZY };

struct regex_group {
    enum appetite before, own; /* of what leads up to it, and of itself */
    bool repeats;              /* it can match more than once in one match */
};

struct regex_shape {
    bool any_case, global;
    /* It is a sequence of single characters, all repeated greedily or all lazily, and of optional
     * groups of them that can start at one place only. Then, of two matches, the further place of
     * each part makes a match too. So the first that backtracking finds is the longest, or likewise
     * the shortest. */
    bool first_is_best;
    size_t group_count;
    struct regex_group groups[REGEX_MAX_GROUPS + 1]; /* 0 is the whole pattern */
};

/* Appends the translation, which is for PCRE2_UTF and PCRE2_DOTALL. */
int regex_translate(struct text pattern, struct text flags, struct buffer *out,
                    struct regex_shape *shape, struct error *err) MUST_CHECK;
