/* A hash map from 64-bit keys to 32-bit values, in a job's arena. Zero is empty. */
#ifndef RF_BASE_MAP_H
#define RF_BASE_MAP_H

#include "base/job.h"

typedef struct rf_map {
    struct rf_map_slot *slots;
    uint32_t count, cap;
} rf_map;

/* The key's value, or 0 if it has none. */
uint32_t rf_map_get(const rf_map *map, uint64_t key);

/* Where the key's value is, 0 at first. Valid until the next insertion. */
uint32_t *rf_map_slot(rf_job *job, rf_map *map, uint64_t key);

/* Removes every key, and keeps the memory. */
void rf_map_clear(rf_map *map);

static inline uint64_t rf_hash_step(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 32;
}

uint64_t rf_hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t rf_hash_string(uint64_t hash, const char *text);

#endif
