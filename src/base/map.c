/* Open addressing with linear probing, at most half full. */
#include "base/map.h"

#include <string.h>

typedef struct rf_map_slot {
    uint64_t key;
    uint32_t value;
    bool taken;
} slot;

static inline slot *find(const rf_map *map, uint64_t key)
{
    uint32_t at = (uint32_t)rf_hash_step(0, key ^ key >> 32) & (map->cap - 1);
    while (map->slots[at].taken && map->slots[at].key != key)
        at = (at + 1) & (map->cap - 1);
    return &map->slots[at];
}

uint32_t rf_map_get(const rf_map *map, uint64_t key)
{
    return map->cap ? find(map, key)->value : 0;
}

void rf_map_clear(rf_map *map)
{
    if (map->count)
        memset(map->slots, 0, map->cap * sizeof *map->slots);
    map->count = 0;
}

static void grow(rf_job *job, rf_map *map)
{
    rf_map grown = {.count = map->count, .cap = map->cap ? (map->cap < 256 ? 4 : 2) * map->cap : 16};
    grown.slots = RF_NEW(job, slot, grown.cap);
    for (uint32_t i = 0; i < map->cap; i++)
        if (map->slots[i].taken)
            *find(&grown, map->slots[i].key) = map->slots[i];
    *map = grown;
}

uint32_t *rf_map_slot(rf_job *job, rf_map *map, uint64_t key)
{
    if (2 * map->count >= map->cap)
        grow(job, map);
    slot *found = find(map, key);
    if (!found->taken) {
        *found = (slot){.key = key, .taken = true};
        map->count++;
    }
    return &found->value;
}

uint64_t rf_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, RF_MIN(size - at, (size_t)8));
        hash = rf_hash_step(hash, word);
    }
    return rf_hash_step(hash, size);
}

uint64_t rf_hash_string(uint64_t hash, const char *text)
{
    return rf_hash_bytes(hash, text, strlen(text));
}
