/* The disk cache of compiled kernels.
 *
 * A key is this build's id, the plan and the whole lowered module. An entry holds its key and a checksum, so a file
 * that is damaged, or another's with the same hash, is just a miss. Entries are written under a temporary name and
 * renamed. There are BUCKETS possible names and an entry has a largest size, which bounds the folder with no
 * bookkeeping: a new entry replaces the one that it collides with. */
#include "base/map.h"
#include "targets/cpu/cpu.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALL_ENTRY = 128 << 10, SMALL_BUCKETS = 2048, LARGE_ENTRY = 4 << 20, LARGE_BUCKETS = 64 };

typedef struct header {
    uint64_t checksum; /* of all that follows it */
    uint32_t key_size, object_size, shared_size, frames_size;
} header;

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

static void append_function(rf_job *job, rf_text *key, const ir_function *fn)
{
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

static rf_text make_key(rf_job *job, const cpu_plan *plan, build_id build, const char *symbol)
{
    const ir_module *module = plan->module;
    const uint32_t *size = module->entries.at[0].info.group_size;
    rf_text key = {0};
    rf_append(job, &key, build.bytes, build.size);
    rf_appendf(job, &key, "%s %s ", plan->arch->name, symbol);
    APPEND_WORDS(job, &key, plan->width, plan->flush, plan->coherent, size[0], size[1], size[2],
                 module->entries.at[0].function, module->variables.count, module->functions.count);
    for (const rf_variable_desc *v = module->variables.at; v < module->variables.at + module->variables.count; v++) {
        APPEND_WORDS(job, &key, v->space, v->size, v->initial != NULL);
        rf_append(job, &key, v->initial, v->initial ? v->size : 0);
    }
    for (uint32_t f = 0; f < module->functions.count; f++)
        append_function(job, &key, &module->functions.at[f]);
    return key;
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

static bool read_entry(rf_job *job, const char *path, const rf_text *key, cpu_code *code)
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
    if (!whole || h->key_size != key->count || sizeof *h + (uint64_t)h->object_size + h->key_size != size ||
        h->checksum != checksum(entry, size) || memcmp(entry + sizeof *h + h->object_size, key->at, key->count) != 0)
        return false;
    *code = (cpu_code){{entry + sizeof *h, h->object_size, h->object_size}, h->shared_size, h->frames_size};
    return true;
}

static void write_entry(rf_job *job, const char *folder, const rf_text *key, const cpu_code *code)
{
    rf_text entry = {0};
    rf_append(job, &entry, &(header){0, key->count, code->object.count, code->shared_size, code->frames_size},
              sizeof(header));
    rf_append(job, &entry, code->object.at, code->object.count);
    rf_append(job, &entry, key->at, key->count);
    if (entry.count > LARGE_ENTRY)
        return;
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

cpu_code cpu_emit_cached(const cpu_plan *plan, const char *symbol)
{
    rf_job *job = plan->module->job;
    build_id build = {0};
    dl_iterate_phdr(find_build_id, &build);
    const char *folder = build.size ? cache_folder(job) : NULL;
    if (!folder)
        return cpu_emit(plan, symbol, false);
    const rf_text key = make_key(job, plan, build, symbol);
    cpu_code code;
    if (read_entry(job, entry_path(job, folder, &key, false), &key, &code) ||
        read_entry(job, entry_path(job, folder, &key, true), &key, &code))
        return code;
    code = cpu_emit(plan, symbol, false);
    write_entry(job, folder, &key, &code);
    return code;
}
