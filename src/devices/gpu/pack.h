/* Packs: kernels that were compiled ahead of time, as bytes that a program can ship. Packs can be concatenated. */
#ifndef RF_DEVICES_GPU_PACK_H
#define RF_DEVICES_GPU_PACK_H

#include "abi/binding_facts.h"
#include "base/map.h"
#include "devices/device.h"
#include "devices/stored_kernel.h"

/* One kernel's code for one architecture and one set of binding facts. */
typedef struct pack_entry {
    const struct pack_entry *next; /* whose key has the same hash */
    const char *arch, *key;
    uint32_t key_size;
    const binding_facts *facts; /* NULL if it serves any bindings */
    uint32_t facts_size;
    kernel_image image;
} pack_entry;

typedef struct kernel_pack {
    rf_job job;
    RF_ARRAY(const pack_entry *) chains;
    rf_map by_key;  /* one more than an index of `chains` */
    bool has_stale; /* it also held kernels of another release, which are left out */
    rf_text added;  /* the bytes of all that pack_add was given */
} kernel_pack;

/* Reads a copy of the bytes, of which there may be none; `name` may be NULL. The pack is freed with the job. */
kernel_pack *pack_open(rf_job *job, const void *bytes, size_t size, const char *name);

/* What a kernel is found by, whatever its architecture and bindings. */
rf_text pack_key(rf_job *job, const device_kernel *kernel);

/* The kernel's entries are among those of this chain. */
const pack_entry *pack_chain(const kernel_pack *pack, const rf_text *key);
bool pack_entry_is(const pack_entry *entry, const rf_text *key, const char *arch);
bool pack_entry_serves(const pack_entry *entry, const binding_facts *facts, size_t facts_size);

/* Whether it has one that is like this in all but the image. While a thread adds, no other may use the pack. */
bool pack_has(const kernel_pack *pack, const pack_entry *entry);
void pack_add(rf_job *job, kernel_pack *pack, const pack_entry *entry);

#endif
