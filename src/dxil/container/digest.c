/* A container's digest: the rounds of MD5 (RFC 1321), with a last block of its own. */
#include "dxil/container/digest.h"

#include "base/array.h"

#include <math.h>
#include <string.h>

typedef struct md5 {
    uint32_t state[4], sines[64];
} md5;

static void add_block(md5 *hash, const void *bytes)
{
    static const uint8_t shifts[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const uint8_t steps[4] = {1, 5, 3, 7}, starts[4] = {0, 1, 5, 0};
    uint32_t words[16], a = hash->state[0], b = hash->state[1], c = hash->state[2], d = hash->state[3];
    memcpy(words, bytes, sizeof words);
#pragma GCC unroll 64
    for (int i = 0; i < 64; i++) {
        int round = i / 16, shift = shifts[round][i % 4];
        const uint32_t mixes[4] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
        uint32_t sum = a + hash->sines[i] + words[(steps[round] * i + starts[round]) % 16] + mixes[round];
        a = d;
        d = c;
        c = b;
        b += sum << shift | sum >> (32 - shift);
    }
    hash->state[0] += a;
    hash->state[1] += b;
    hash->state[2] += c;
    hash->state[3] += d;
}

static void compute_digest(const uint8_t *bytes, size_t size, uint8_t digest[16])
{
    md5 hash = {{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476}};
    for (int i = 0; i < 64; i++)
        hash.sines[i] = (uint32_t)(fabs(sin(i + 1)) * 0x1p32);
    size_t tail = size % 64;
    for (size_t at = 0; at < size - tail; at += 64)
        add_block(&hash, bytes + at);

    /* The last block starts and ends with the length. The tail goes between if it fits, or else before. */
    uint32_t last[2][16] = {0};
    bool fits = tail < 56;
    uint8_t *padded = fits ? (uint8_t *)last[1] + 4 : (uint8_t *)last[0];
    memcpy(padded, bytes + size - tail, tail);
    padded[tail] = 0x80;
    last[1][0] = (uint32_t)size * 8;
    last[1][15] = (uint32_t)size * 2 | 1;
    if (!fits)
        add_block(&hash, last[0]);
    add_block(&hash, last[1]);
    memcpy(digest, hash.state, sizeof hash.state);
}

bool dxil_digest_mismatch(const void *container)
{
    enum { DIGEST_AT = 4, DIGEST_SIZE = 16, SIGNED_AT = DIGEST_AT + DIGEST_SIZE, SIZE_AT = 24 };
    const uint8_t *bytes = container, *stated = bytes + DIGEST_AT;
    /* Sixteen equal bytes are no digest: zeros when unsigned, and ones or twos when the signature is bypassed. */
    if (stated[0] <= 2 && !memcmp(stated, stated + 1, DIGEST_SIZE - 1))
        return false;
    uint32_t size;
    memcpy(&size, bytes + SIZE_AT, sizeof size);
    uint8_t digest[DIGEST_SIZE];
    compute_digest(bytes + SIGNED_AT, size - SIGNED_AT, digest);
    return memcmp(digest, stated, DIGEST_SIZE) != 0;
}
