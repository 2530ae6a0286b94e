/* The log of a group's changes, and travel along it. */
#include "observers/debug/run.h"

#include <string.h>

enum { MOST_BYTES = 64 << 20 };

void history_clear(history *h)
{
    h->changes.count = h->bytes.count = h->moments.count = h->now = 0;
}

static bool is_small(size_t size)
{
    return size <= sizeof(uint64_t);
}

void history_save(history *h, void *address, size_t size, uint32_t thread)
{
    if (!h->moments.count) /* there is nowhere to go back to */
        return;
    RF_RESERVE(h->job, &h->changes, 1);
    change *c = &h->changes.at[h->changes.count++];
    *c = (change){address, (uint32_t)size, thread, h->bytes.count};
    if (is_small(size)) {
        memcpy(&c->kept, address, size);
        return;
    }
    RF_RESERVE(h->job, &h->bytes, size);
    memcpy(h->bytes.at + h->bytes.count, address, size);
    h->bytes.count += (uint32_t)size;
}

#define DROP_FIRST(array, dropped) \
    ((array).count -= (dropped), memmove((array).at, (array).at + (dropped), (array).count * sizeof *(array).at))

static void forget_older_half(history *h)
{
    const uint32_t moments = h->moments.count / 2, changes = h->moments.at[moments].changes;
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < changes; i++)
        bytes += is_small(h->changes.at[i].size) ? 0 : h->changes.at[i].size;
    DROP_FIRST(h->moments, moments);
    DROP_FIRST(h->changes, changes);
    DROP_FIRST(h->bytes, bytes);
    for (uint32_t i = 0; i < h->moments.count; i++)
        h->moments.at[i].changes -= changes;
    for (uint32_t i = 0; i < h->changes.count; i++)
        h->changes.at[i].kept -= is_small(h->changes.at[i].size) ? 0 : bytes;
}

void history_add(history *h, const moment *next)
{
    if (h->bytes.count + h->changes.count * sizeof(change) + h->moments.count * sizeof(moment) > MOST_BYTES)
        forget_older_half(h);
    h->now = RF_PUSH(h->job, &h->moments, *next);
    h->moments.at[h->now].changes = h->changes.count;
}

static uint8_t *other_bytes(const history *h, const change *c)
{
    return is_small(c->size) ? (uint8_t *)&c->kept : h->bytes.at + c->kept;
}

static void swap(const history *h, const change *c)
{
    uint8_t *other = other_bytes(h, c);
    for (uint32_t i = 0; i < c->size; i++) {
        const uint8_t byte = other[i];
        other[i] = c->address[i];
        c->address[i] = byte;
    }
}

void history_go(history *h, uint32_t neighbour)
{
    const uint32_t from = h->moments.at[h->now].changes, to = h->moments.at[neighbour].changes;
    for (uint32_t i = from; i < to; i++)
        swap(h, &h->changes.at[i]);
    for (uint32_t i = from; i > to; i--)
        swap(h, &h->changes.at[i - 1]);
    h->now = neighbour;
}

bool change_alters(const history *h, const change *c, debug_span span)
{
    const uintptr_t own = (uintptr_t)c->address, start = RF_MAX(own, (uintptr_t)span.start);
    const uintptr_t end = RF_MIN(own + c->size, (uintptr_t)span.start + span.size);
    return start < end && memcmp(c->address + (start - own), other_bytes(h, c) + (start - own), end - start) != 0;
}
