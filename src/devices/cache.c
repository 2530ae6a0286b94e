/* A key is this build's id, the device, its settings, the binding facts and the whole module. An entry holds its key
 * and a checksum, so a file that is damaged, or another's with the same hash, is just a miss. Entries are written under
 * a temporary name and renamed. There are BUCKETS possible names and an entry has a largest size, which bounds the
 * folder with no bookkeeping: a new entry replaces the one that it collides with. */
#include "devices/cache.h"

#include "base/map.h"
#include "ir/text/syntax.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALL_ENTRY = 128 << 10, SMALL_BUCKETS = 2048, LARGE_ENTRY = 4 << 20, LARGE_BUCKETS = 64 };

/* The code and the symbol follow, each with its zero byte, and then the key. */
typedef struct header {
    uint64_t checksum; /* of all that follows it */
    uint32_t code_size, symbol_size, key_size;
    kernel_layout layout;
} header;

/* ---- Keys ---- */

typedef struct build_id {
    const void *bytes;
    size_t size;
} build_id;

static bool holds_this_code(const struct dl_phdr_info *file)
{
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && (uintptr_t)holds_this_code - (file->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return true;
    return false;
}

static int find_build_id(struct dl_phdr_info *file, size_t size, void *found)
{
    (void)size;
    if (!holds_this_code(file))
        return 0;
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum; part++)
        for (size_t at = 0; part->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= part->p_memsz;) {
            const ElfW(Nhdr) *note = (const void *)(file->dlpi_addr + part->p_vaddr + at);
            size_t name_size = rf_align_up(note->n_namesz, 4);
            if (note->n_type == NT_GNU_BUILD_ID)
                *(build_id *)found = (build_id){(const char *)(note + 1) + name_size, note->n_descsz};
            at += sizeof *note + name_size + rf_align_up(note->n_descsz, 4);
        }
    return 1;
}

#define APPEND_WORDS(job, key, ...) \
    rf_append(job, key, (const uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

static void append_string(rf_job *job, rf_text *key, const char *text)
{
    rf_append(job, key, text, strlen(text) + 1);
}

/* IR text has to keep all that a declaration says, so its tables of fields are the ones to ask. */
static void append_fields(rf_job *job, rf_text *key, const ir_field *fields, const void *owner)
{
    ir_print_fields(job, key, fields, owner);
    append_string(job, key, "");
}

static void append_function(rf_job *job, rf_text *key, const ir_function *fn)
{
    append_fields(job, key, ir_function_fields, fn);
    APPEND_WORDS(job, key, fn->n_insts, fn->desc.param_count, fn->desc.result_count);
    rf_append(job, key, fn->desc.params, fn->desc.param_count * sizeof(rf_type));
    rf_append(job, key, fn->desc.results, fn->desc.result_count * sizeof(rf_type));
    for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
        rf_append(job, key, in, offsetof(ir_inst, src));
        if (in->op == RF_OP_constant)
            rf_append(job, key, &in->bits, sizeof in->bits);
        else
            rf_append(job, key, in->src, (in->n_src + (size_t)__builtin_popcount(ir_ops[in->op].attrs)) * 4);
    }
}

/* Source lines and the names of all but the entry reach only messages, and are left out. */
static void append_module(rf_job *job, rf_text *key, const ir_module *module)
{
    const ir_entry *entry = &module->entries.at[0];
    append_string(job, key, entry->info.name);
    append_fields(job, key, ir_entry_fields, entry);
    APPEND_WORDS(job, key, entry->function, module->marks_unknown_ids, module->free_gradients, module->bindings.count,
                 module->variables.count, module->tables.count, module->functions.count);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        append_fields(job, key, ir_binding_fields, &module->bindings.at[i]);
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const rf_variable_desc *variable = &module->variables.at[i];
        append_fields(job, key, ir_variable_fields, variable);
        APPEND_WORDS(job, key, variable->initial != NULL);
        rf_append(job, key, variable->initial, variable->initial ? variable->size : 0);
    }
    for (uint32_t i = 0; i < module->tables.count; i++) {
        const ir_table *table = &module->tables.at[i];
        APPEND_WORDS(job, key, table->count);
        rf_append(job, key, table->functions, table->count * sizeof *table->functions);
    }
    for (uint32_t i = 0; i < module->functions.count; i++)
        append_function(job, key, &module->functions.at[i]);
}

/* Makes the folder if need be. It holds code that we will run, so nobody else may be able to write there. */
static const char *cache_folder(rf_job *job)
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

cache_place cache_locate(rf_job *job, const rf_device *device, const ir_module *module, const binding_facts *facts,
                         const char *settings)
{
    build_id build = {0};
    if (!device->desc.no_cache)
        dl_iterate_phdr(find_build_id, &build);
    cache_place place = {.folder = build.size ? cache_folder(job) : NULL};
    if (!place.folder)
        return place;
    rf_append(job, &place.key, build.bytes, build.size);
    append_string(job, &place.key, device->info.name);
    append_string(job, &place.key, settings);
    append_module(job, &place.key, module);
    rf_append(job, &place.key, facts, facts ? module->bindings.count * sizeof *facts : 0);
    return place;
}

/* ---- Entries ---- */

static const char *entry_path(rf_job *job, const cache_place *place, bool large)
{
    uint64_t hash = rf_hash_bytes(0, place->key.at, place->key.count);
    return rf_sprintf(job, "%s/%s-%03x", place->folder, large ? "large" : "small",
                      (unsigned)(hash % (large ? LARGE_BUCKETS : SMALL_BUCKETS)));
}

static uint64_t checksum(const char *entry, size_t size)
{
    return rf_hash_bytes(1, entry + sizeof(uint64_t), size - sizeof(uint64_t));
}

static bool read_entry(rf_job *job, const char *path, const rf_text *key, kernel_image *image)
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
    const uint64_t symbol_at = sizeof *h + (uint64_t)h->code_size + 1;
    const uint64_t key_at = symbol_at + h->symbol_size + 1;
    if (key_at + h->key_size != size || memcmp(entry + key_at, key->at, key->count) != 0)
        return false;
    *image = (kernel_image){
        .code = entry + sizeof *h, .size = h->code_size, .symbol = entry + symbol_at, .layout = h->layout};
    return true;
}

bool cache_read(rf_job *job, const cache_place *place, kernel_image *image)
{
    return place->folder && (read_entry(job, entry_path(job, place, false), &place->key, image) ||
                             read_entry(job, entry_path(job, place, true), &place->key, image));
}

void cache_write(rf_job *job, const cache_place *place, const kernel_image *image)
{
    if (!place->folder)
        return;
    const header h = {
        .code_size = image->size,
        .symbol_size = (uint32_t)strlen(image->symbol),
        .key_size = place->key.count,
        .layout = image->layout,
    };
    rf_text entry = {0};
    rf_append(job, &entry, &h, sizeof h);
    rf_append(job, &entry, image->code, image->size + (size_t)1);
    append_string(job, &entry, image->symbol);
    rf_append(job, &entry, place->key.at, place->key.count);
    if (entry.count > LARGE_ENTRY)
        return;
    ((header *)(void *)entry.at)->checksum = checksum(entry.at, entry.count);
    const char *path = entry_path(job, place, entry.count > SMALL_ENTRY);
    char *temporary = rf_sprintf(job, "%s.XXXXXX", path);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return;
    bool whole = write(file, entry.at, entry.count) == (ssize_t)entry.count;
    if (close(file) || !whole || rename(temporary, path))
        unlink(temporary);
}
