#include "query/func/md5_kernels.h"

#include "store/base/simd.h"

enum { BLOCK_BYTES = 64, BLOCK_WORDS = 16, STEPS = 64, STATE_WORDS = 4 };

/* 2^32 |sin(i + 1)|. */
static const uint32_t sines[STEPS] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
};

/* A text is followed by 0x80, zeros, and in the last word of a block its size in bits. */
static size_t block_count(struct text text)
{
    return (text.size + sizeof(uint64_t)) / BLOCK_BYTES + 1;
}

static ALWAYS_INLINE void fill_block(struct text text, size_t block, uint8_t *restrict out)
{
    static const uint8_t kept[2 * BLOCK_BYTES + 1] = { [0 ... BLOCK_BYTES - 1] = 0xff };
    static const uint8_t marker[2 * BLOCK_BYTES + 1] = { [BLOCK_BYTES] = 0x80 };
    size_t at = MIN(block * BLOCK_BYTES, text.size);
    size_t skip = BLOCK_BYTES - MIN(text.size - at, BLOCK_BYTES);
    uint64_t bit_count = 8 * text.size;

    skip += at < block * BLOCK_BYTES; /* the marker was in the block before */
    for (size_t i = 0; i < BLOCK_BYTES; i++)
        out[i] = (text.data[at + i] & kept[skip + i]) | marker[skip + i];
    if (block + 1 == block_count(text))
        memcpy(out + BLOCK_BYTES - sizeof bit_count, &bit_count, sizeof bit_count);
}

/* Leaves the state of the lanes that are not `active` as it is. */
static ALWAYS_INLINE void add_blocks(simd_u32 *state, const simd_u32 *words, simd_u32 active)
{
    static const uint8_t turns[4][4] = {
        { 7, 12, 17, 22 }, { 5, 9, 14, 20 }, { 4, 11, 16, 23 }, { 6, 10, 15, 21 }
    };
    static const uint8_t first_words[4] = { 0, 1, 5, 0 }, word_steps[4] = { 1, 5, 3, 7 };
    simd_u32 a = state[0], b = state[1], c = state[2], d = state[3];

#pragma GCC unroll 64
    for (int i = 0; i < STEPS; i++) {
        int round = i / BLOCK_WORDS, turn = turns[round][i % 4];
        simd_u32 mixed = round == 0   ? (b & c) | (~b & d)
                         : round == 1 ? (d & b) | (~d & c)
                         : round == 2 ? b ^ c ^ d
                                      : c ^ (b | ~d);
        mixed += a + sines[i] + words[(first_words[round] + i * word_steps[round]) % BLOCK_WORDS];
        a = d;
        d = c;
        c = b;
        b += mixed << turn | mixed >> (32 - turn);
    }
    state[0] += a & active;
    state[1] += b & active;
    state[2] += c & active;
    state[3] += d & active;
}

static void digest_lanes(const struct text *texts, size_t count, uint8_t *digests)
{
    static const uint32_t seeds[STATE_WORDS] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476 };
    uint32_t blocks[SIMD_LANES32][BLOCK_WORDS] = { 0 }, lengths[SIMD_LANES32] = { 0 }, longest = 0;
    uint32_t words[BLOCK_WORDS][SIMD_LANES32];
    simd_u32 state[STATE_WORDS];

    for (size_t lane = 0; lane < count; lane++) {
        lengths[lane] = block_count(texts[lane]);
        longest = MAX(longest, lengths[lane]);
    }
    for (size_t i = 0; i < STATE_WORDS; i++)
        state[i] = (simd_u32){ 0 } + seeds[i];
    for (uint32_t block = 0; block < longest; block++) {
        for (size_t lane = 0; lane < count; lane++)
            fill_block(texts[lane], block, (uint8_t *)blocks[lane]);
        for (size_t lane = 0; lane < SIMD_LANES32; lane++)
            for (size_t i = 0; i < BLOCK_WORDS; i++)
                words[i][lane] = blocks[lane][i];
        add_blocks(state, (const simd_u32 *)words, (simd_u32)(*(const simd_u32 *)lengths > block));
    }
    for (size_t lane = 0; lane < count; lane++)
        for (size_t i = 0; i < STATE_WORDS; i++)
            memcpy(digests + sizeof seeds * lane + sizeof *seeds * i, &(uint32_t){ state[i][lane] },
                   sizeof *seeds);
}

static ALWAYS_INLINE char hex_digit(uint8_t value)
{
    return (char)(value + (value < 10 ? '0' : 'a' - 10));
}

static void digest(const struct text *texts, size_t count, char *out)
{
    uint8_t digests[SIMD_LANES32 * MD5_DIGITS / 2];

    for (size_t first = 0; first < count; first += SIMD_LANES32) {
        size_t lane_count = MIN(count - first, SIMD_LANES32);
        digest_lanes(texts + first, lane_count, digests);
        for (size_t i = 0; i < lane_count * MD5_DIGITS / 2; i++) {
            *out++ = hex_digit(digests[i] >> 4);
            *out++ = hex_digit(digests[i] & 15);
        }
    }
}

const struct md5_kernels WITH_ISA(md5_kernels) = { digest };
