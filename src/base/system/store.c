/* An entry holds its key and a checksum, so a file that is damaged, or another's with the same hash, is just a miss.
 * Entries are written under a temporary name and renamed. There are BUCKETS possible names and an entry has a largest
 * size, which bounds the folder with no bookkeeping: a new entry replaces the one that it collides with. */
#include "base/system/store.h"

#include "base/map.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALL_ENTRY = 128 << 10, SMALL_BUCKETS = 2048, LARGE_ENTRY = 4 << 20, LARGE_BUCKETS = 64 };

/* The value follows, and then the key. */
typedef struct header {
    uint64_t checksum; /* of all that follows it */
    uint32_t value_size, key_size;
} header;

/* It holds code that we will run, so nobody else may be able to write there. */
const char *store_folder(rf_job *job)
{
    const char *folder = secure_getenv("REFRACT_CACHE"), *base = secure_getenv("XDG_CACHE_HOME"),
               *home = secure_getenv("HOME");
    if (!folder) {
        base = base && *base == '/' ? base : home ? rf_sprintf(job, "%s/.cache", home) : NULL;
        if (!base)
            return NULL;
        mkdir(base, 0700);
        folder = rf_sprintf(job, "%s/refract", base);
    }
    mkdir(folder, 0700);
    struct stat status;
    return !stat(folder, &status) && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)) ? folder
                                                                                                           : NULL;
}

static const char *entry_path(rf_job *job, const char *folder, const rf_text *key, bool large)
{
    uint64_t hash = rf_hash_bytes(0, key->at, key->count);
    return rf_sprintf(job, "%s/%s-%03x", folder, large ? "large" : "small",
                      (unsigned)(hash % (large ? LARGE_BUCKETS : SMALL_BUCKETS)));
}

static uint64_t checksum(const char *entry, size_t size)
{
    return rf_hash_bytes(1, entry + sizeof(uint64_t), size - sizeof(uint64_t));
}

static bool read_entry(rf_job *job, const char *path, const rf_text *key, rf_text *value)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || status.st_size > LARGE_ENTRY ||
        (size_t)status.st_size < sizeof(header))
        return false;
    const size_t size = (size_t)status.st_size;
    char *entry = rf_alloc(job, size);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool whole = read(file, entry, size) == (ssize_t)size;
    close(file);
    const header *h = (const void *)entry;
    if (!whole || h->checksum != checksum(entry, size) || h->key_size != key->count)
        return false;
    const uint64_t key_at = sizeof *h + (uint64_t)h->value_size;
    if (key_at + h->key_size != size || memcmp(entry + key_at, key->at, key->count) != 0)
        return false;
    entry[key_at] = 0; /* no key is empty */
    *value = (rf_text){.at = entry + sizeof *h, .count = h->value_size, .cap = h->value_size};
    return true;
}

bool store_read(rf_job *job, const char *folder, const rf_text *key, rf_text *value)
{
    return read_entry(job, entry_path(job, folder, key, false), key, value) ||
           read_entry(job, entry_path(job, folder, key, true), key, value);
}

void store_write(rf_job *job, const char *folder, const rf_text *key, const rf_text *value)
{
    const header h = {.value_size = value->count, .key_size = key->count};
    if (sizeof h + value->count + key->count > LARGE_ENTRY)
        return;
    rf_text entry = {0};
    rf_append(job, &entry, &h, sizeof h);
    rf_append(job, &entry, value->at, value->count);
    rf_append(job, &entry, key->at, key->count);
    ((header *)(void *)entry.at)->checksum = checksum(entry.at, entry.count);
    const char *path = entry_path(job, folder, key, entry.count > SMALL_ENTRY);
    char *temporary = rf_sprintf(job, "%s.XXXXXX", path);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return;
    bool whole = write(file, entry.at, entry.count) == (ssize_t)entry.count;
    if (close(file) || !whole || rename(temporary, path))
        unlink(temporary);
}
