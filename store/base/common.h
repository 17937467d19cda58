/* common.h: the compiler attributes and one-line helpers that every layer uses. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */

#define MUST_CHECK __attribute__((warn_unused_result))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

typedef __int128 int128;
typedef unsigned __int128 uint128;
typedef int128 packed_int128 __attribute__((aligned(8)));

#define INT128_MAX ((int128)(~(uint128)0 >> 1))
#define INT128_MIN (-INT128_MAX - 1)

static inline size_t divide_up(size_t n, size_t unit)
{
    return (n + unit - 1) / unit;
}

static inline size_t round_up(size_t n, size_t unit)
{
    return divide_up(n, unit) * unit;
}

/* Into the first-level cache: on Zen 5 a stream that is asked only into the second is slower. */
static ALWAYS_INLINE void prefetch_line(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile(""); /* or GCC drops the calls of a function that does nothing else */
}

/* Eight bytes at any address. */
static inline uint64_t word_load(const void *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static inline void word_store(void *out, uint64_t word)
{
    memcpy(out, &word, sizeof word);
}
