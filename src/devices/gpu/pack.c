/* A pack is a row of records, each of which stands alone. The first four fields of a record's header are the same in
 * every release, so that any release can step over the records of another. */
#include "devices/gpu/pack.h"

#include <string.h>

#define MAGIC "RFKERNEL"

enum { ARCH_BYTES = 16, ALIGNMENT = 8 };

/* The image, the facts and the key follow, each padded to ALIGNMENT. */
typedef struct header {
    char magic[sizeof MAGIC - 1];
    uint64_t checksum; /* of the rest of the record */
    uint64_t size;     /* of the whole record */
    char source[STORED_DIGEST_BYTES];

    char arch[ARCH_BYTES];
    uint32_t image_size, facts_size, key_size;
    uint32_t has_facts;
} header;

static uint64_t checksum(const header *h)
{
    return rf_hash_bytes(1, &h->size, (size_t)h->size - offsetof(header, size));
}

/* ---- Finding ---- */

rf_text pack_key(rf_job *job, const device_kernel *kernel)
{
    rf_text key = {0};
    rf_append(job, &key, &kernel->wave_size, sizeof kernel->wave_size);
    stored_append_module(job, &key, kernel->shader.module);
    return key;
}

const pack_entry *pack_chain(const kernel_pack *pack, const rf_text *key)
{
    const uint32_t found = rf_map_get(&pack->by_key, rf_hash_bytes(0, key->at, key->count));
    return found ? pack->chains.at[found - 1] : NULL;
}

static bool same_bytes(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return a_size == b_size && (!a_size || !memcmp(a, b, a_size));
}

bool pack_entry_is(const pack_entry *entry, const rf_text *key, const char *arch)
{
    return !strcmp(entry->arch, arch) && same_bytes(entry->key, entry->key_size, key->at, key->count);
}

bool pack_entry_serves(const pack_entry *entry, const binding_facts *facts, size_t facts_size)
{
    return !entry->facts == !facts && same_bytes(entry->facts, entry->facts_size, facts, facts_size);
}

bool pack_has(const kernel_pack *pack, const pack_entry *entry)
{
    const rf_text key = {.at = (char *)entry->key, .count = entry->key_size};
    for (const pack_entry *other = pack_chain(pack, &key); other; other = other->next)
        if (pack_entry_is(other, &key, entry->arch) && pack_entry_serves(other, entry->facts, entry->facts_size))
            return true;
    return false;
}

/* ---- Reading ---- */

/* Returns whether the record, which lives as long as the pack, is well formed. */
static bool index_record(kernel_pack *pack, const header *h)
{
    if (h->size < sizeof *h)
        return false;
    const uint64_t facts_at = sizeof *h + rf_align_up(h->image_size, ALIGNMENT);
    const uint64_t key_at = facts_at + rf_align_up(h->facts_size, ALIGNMENT);
    if (key_at + rf_align_up(h->key_size, ALIGNMENT) != h->size || h->arch[ARCH_BYTES - 1])
        return false;
    const char *bytes = (const char *)h;
    pack_entry *entry = RF_NEW(&pack->job, pack_entry, 1);
    *entry = (pack_entry){.arch = h->arch, .key = bytes + key_at, .key_size = h->key_size, .facts_size = h->facts_size};
    if (h->has_facts)
        entry->facts = (const void *)(bytes + facts_at);
    if (!stored_read_image(bytes + sizeof *h, h->image_size, &entry->image))
        return false;

    uint32_t *slot = rf_map_slot(&pack->job, &pack->by_key, rf_hash_bytes(0, entry->key, entry->key_size));
    if (!*slot)
        *slot = RF_PUSH(&pack->job, &pack->chains, NULL) + 1;
    entry->next = pack->chains.at[*slot - 1];
    pack->chains.at[*slot - 1] = entry;
    return true;
}

typedef struct reading {
    kernel_pack *pack;
    const void *bytes;
    size_t size;
} reading;

static void read_records(rf_job *job, void *arg)
{
    const reading *r = arg;
    const char *bytes = rf_memdup(job, r->bytes, r->size);
    for (size_t at = 0; at < r->size;) {
        const header *h = (const void *)(bytes + at);
        const size_t left = r->size - at, fixed_part = offsetof(header, arch);
        if (memcmp(h->magic, MAGIC, RF_MIN(left, sizeof h->magic)) != 0)
            rf_fail(job, RF_ERR_MALFORMED, "byte %zu of the precompiled kernels does not start a kernel", at);
        if (left < fixed_part || h->size > left)
            rf_fail(job, RF_ERR_MALFORMED, "the precompiled kernel at byte %zu is cut short", at);
        const bool is_whole = h->size >= fixed_part && h->size % ALIGNMENT == 0 && h->checksum == checksum(h);
        const bool is_ours = !memcmp(h->source, stored_source_digest, sizeof h->source);
        if (!is_whole || (is_ours && !index_record(r->pack, h)))
            rf_fail(job, RF_ERR_MALFORMED, "the precompiled kernel at byte %zu is damaged", at);
        r->pack->has_stale |= !is_ours;
        at += (size_t)h->size;
    }
}

static void free_pack(void *pack)
{
    rf_job_free(&((kernel_pack *)pack)->job);
}

kernel_pack *pack_open(rf_job *job, const void *bytes, size_t size, const char *name)
{
    kernel_pack *pack = RF_NEW(job, kernel_pack, 1);
    rf_defer(job, free_pack, pack);
    rf_error error;
    pack->job.file = name ? rf_strdup(job, name) : NULL;
    if (size)
        rf_check(job, rf_try(&pack->job, &error, read_records, &(reading){pack, bytes, size}), &error);
    return pack;
}

/* ---- Writing ---- */

static void append_padded(rf_job *job, rf_text *record, const void *bytes, size_t size)
{
    rf_append(job, record, bytes, size);
    rf_append(job, record, (char[ALIGNMENT]){0}, rf_align_up(size, ALIGNMENT) - size);
}

static rf_text make_record(rf_job *job, const pack_entry *entry)
{
    rf_text image = {0}, record = {0};
    stored_append_image(job, &image, &entry->image);
    header h = {MAGIC, .image_size = image.count, .facts_size = entry->facts_size, .key_size = entry->key_size,
                .has_facts = entry->facts != NULL};
    memcpy(h.source, stored_source_digest, sizeof h.source);
    strncpy(h.arch, entry->arch, sizeof h.arch - 1);
    rf_append(job, &record, &h, sizeof h);
    append_padded(job, &record, image.at, image.count);
    append_padded(job, &record, entry->facts, entry->facts_size);
    append_padded(job, &record, entry->key, entry->key_size);

    header *whole = (void *)record.at;
    whole->size = record.count;
    whole->checksum = checksum(whole);
    return record;
}

static void keep_record(rf_job *job, void *arg)
{
    const reading *r = arg;
    RF_RESERVE(job, &r->pack->added, r->size + 1); /* so that a failure leaves no entry without its bytes */
    index_record(r->pack, rf_memdup(job, r->bytes, r->size));
    rf_append(job, &r->pack->added, r->bytes, r->size);
}

void pack_add(rf_job *job, kernel_pack *pack, const pack_entry *entry)
{
    const rf_text record = make_record(job, entry);
    rf_error error;
    rf_check(job, rf_try(&pack->job, &error, keep_record, &(reading){pack, record.at, record.count}), &error);
}
