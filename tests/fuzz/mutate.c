/* Mutations that suit our formats. libFuzzer's own move bytes, which ends a container at its sizes and bitcode at the
 * next record; these change one field of the bitcode, or one word of a text. */
#include "fuzz.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static void change_bits(uint8_t *data, size_t size, unsigned *seed)
{
    size_t start = 0;
    for (uint8_t *at = data; (at = memmem(at, size - (size_t)(at - data), "BC\xc0\xde", 4)); at++)
        start = (size_t)(at - data); /* the program is the last module */
    if (rand_r(seed) % 4 == 0)
        start = 0;
    size_t bit = 8 * start + (size_t)rand_r(seed) % (8 * (size - start));
    for (int pattern = rand_r(seed) % (1 << rand_r(seed) % 5) * 2 + 1; pattern && bit < 8 * size; pattern >>= 1, bit++)
        data[bit / 8] ^= (uint8_t)((pattern & 1) << bit % 8);
    memset(data + 4, 0, 16); /* unsigned, so that the digest is not what refuses it */
}

static bool in_word(uint8_t c)
{
    return isalnum(c) || c == '_' || c == '.';
}

static size_t pick_word(const uint8_t *data, size_t size, unsigned *seed, size_t *length)
{
    size_t start = (size_t)rand_r(seed) % size;
    while (start + 1 < size && !in_word(data[start]))
        start++;
    while (start && in_word(data[start - 1]))
        start--;
    for (*length = 0; start + *length < size && in_word(data[start + *length]);)
        ++*length;
    return start;
}

/* A number becomes an edge case or another of the text's numbers, and a name another of its names. */
static size_t change_word(uint8_t *data, size_t size, size_t room, unsigned *seed)
{
    static const char *const edges[] = {"0", "1", "2", "3", "5", "33", "1025", "65536", "2147483648", "4294967295"};
    char word[64];
    size_t old_length, length = 0, at = pick_word(data, size, seed, &old_length), from = 0;
    for (int tries = 0; tries < 16 && (!length || !isdigit(data[from]) != !isdigit(data[at])); tries++)
        from = pick_word(data, size, seed, &length);
    const void *source = data + from;
    if (isdigit(data[at]) && rand_r(seed) % 2)
        length = strlen(source = edges[(size_t)rand_r(seed) % (sizeof edges / sizeof *edges)]);
    if (length > sizeof word || size - old_length + length > room)
        return size;
    memcpy(word, source, length);
    memmove(data + at + length, data + at + old_length, size - at - old_length);
    memcpy(data + at, word, length);
    return size - old_length + length;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    const bool container = size > 32 && !memcmp(data, "DXBC", 4);
    if (rand_r(&seed) % 4 == 0 || !size || (!container && memchr(data, 0, size)))
        return LLVMFuzzerMutate(data, size, room);
    if (!container)
        return change_word(data, size, room, &seed);
    change_bits(data, size, &seed);
    return size;
}
