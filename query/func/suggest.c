#include "query/func/suggest.h"

#include <ctype.h>
#include <string.h>

#include "store/base/common.h"

/* Longer names get no suggestion, which bounds the quadratic comparison. */
enum { SUGGEST_MAX_BYTES = 128, SUGGEST_MAX_EDITS = 3 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    uint8_t rows[3][SUGGEST_MAX_BYTES + 1] = { 0 };

    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        uint8_t *row = rows[i % 3];
        const uint8_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            int edits = MIN(above[j], row[j - 1]) + 1;
            edits = MIN(edits, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                edits = MIN(edits, two_above[j - 2] + 1);
            row[j] = edits;
        }
    }
    return rows[a_size % 3][b_size];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t wanted_size = strnlen(suggestion->wanted, SUGGEST_MAX_BYTES + 1);
    size_t size = strnlen(candidate, SUGGEST_MAX_BYTES + 1);
    if (MAX(size, wanted_size) > SUGGEST_MAX_BYTES)
        return;

    size_t distance = edit_distance(suggestion->wanted, wanted_size, candidate, size);
    if (distance > MIN(wanted_size / 2, SUGGEST_MAX_EDITS))
        return;
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
