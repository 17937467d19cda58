#include "tests/sql/generate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "store/vector/calendar.h"

enum { FIRST_DAY = 18262 /* 2020-01-01 */, SECONDS_PER_DAY = 86400 };

/* POSIX fixes this sequence, so the file is the same everywhere. */
static long below(unsigned short state[3], long limit)
{
    return (nrand48(state) >> 4) % limit;
}

static void append_date(struct buffer *out, int32_t days)
{
    struct civil_date date = calendar_date(FIRST_DAY + days);
    buffer_printf(out, "%04d-%02d-%02d", date.year, date.month, date.day);
}

static void append_numbers(struct buffer *out, unsigned short state[3])
{
    if (below(state, 10))
        buffer_printf(out, "%ld", below(state, 100));
    int64_t high = below(state, 1 << 21) - (1 << 20), low = below(state, 1 << 20);
    long cents = below(state, 100000);
    buffer_printf(out, ",%" PRId64 ",%ld.%02ld,%.6f,", high * (1 << 20) + low, cents / 100,
                  cents % 100, (double)below(state, 6400) / 64 - 50);
}

static void append_words(struct buffer *out, unsigned short state[3])
{
    static const char *const cities[] = { "Oslo",  "Lima",  "Zürich", "Cairo",
                                          "Perth", "Quito", "Osaka",  "\"Paris, TX\"" };
    static const char *const words[] = {
        "parcel", "left",  "with",    "the",   "neighbour", "late",
        "urgent", "again", "fragile", "naïve", "100%",      "a_b"
    };

    if (below(state, 5))
        buffer_puts(out, below(state, 2) ? "true" : "false");
    buffer_printf(out, ",%s,", below(state, 20) ? cities[below(state, COUNT_OF(cities))] : "");
    for (long left = 3 + below(state, 10); left > 0; left--) {
        buffer_puts(out, words[below(state, COUNT_OF(words))]);
        buffer_puts(out, " ");
    }
    buffer_printf(out, "no. %ld,", below(state, 1000000));
}

void generate_csv(struct buffer *out, uint64_t row_count, unsigned seed)
{
    unsigned short state[3] = { 1, seed, seed >> 16 };

    buffer_puts(out, "id,day,small,wide,price,ratio,flag,city,note,seen,late,one\n");
    for (uint64_t row = 0; row < row_count; row++) {
        buffer_printf(out, "%" PRIu64 ",", row + 1);
        append_date(out, row / 1000);
        buffer_puts(out, ",");
        append_numbers(out, state);
        append_words(out, state);

        uint64_t second = 7 * row + below(state, 60);
        unsigned time = second % SECONDS_PER_DAY;
        append_date(out, second / SECONDS_PER_DAY);
        buffer_printf(out, " %02u:%02u:%02u,", time / 3600, time / 60 % 60, time % 60);
        if (row >= row_count / 2)
            buffer_printf(out, "%ld", below(state, 1000));
        buffer_puts(out, ",1\n");
    }
}
