/* stamp.h: when something that was read from the server is known to be current.
 *
 * A snapshot names the transactions that have ended. While the server gives the same one, no table
 * of its own has changed, whoever its clients are. What depends on anything else, such as a foreign
 * table, cannot be known to be current, and is trusted for two seconds.
 */
#pragma once

#include "query/remote/link.h"

struct stamp {
    char snapshot[33]; /* a digest */
    uint64_t changes;
    _Atomic int64_t expires_ns;
};

/* Runs `first`, which may be empty, in the same exchange. Take it before reading. */
int stamp_take(struct link *link, const char *first, struct stamp *out, struct error *err)
    MUST_CHECK;

/* After reading, and in its transaction: starts the two seconds, unless only the server's own
 * tables were read. Says whether any of the `words`, which have spaces between them, may stand for
 * the clock or a volatile function. */
int stamp_review(struct link *link, const char *words, struct stamp *stamp, bool *is_volatile,
                 struct error *err) MUST_CHECK;

bool stamp_holds(const struct stamp *then, const struct stamp *now);
