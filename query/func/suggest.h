/* suggest.h: the name that a misspelt one was most likely meant to be.
 *
 *     struct suggestion s = { .wanted = name };
 *     for (each known name)
 *         suggestion_offer(&s, known);
 *     if (s.best)
 *         error_hint(err, "did you mean \"%s\"?", s.best);
 */
#pragma once

#include <stddef.h>

struct suggestion {
    const char *wanted;
    const char *best; /* borrowed; NULL until a candidate is near enough to be of help */
    size_t distance;  /* of `best`, in edits; ASCII letter case is ignored */
};

/* Of equally near candidates, the first stays. */
void suggestion_offer(struct suggestion *suggestion, const char *candidate);
