/* A key is this build's id, the device, its settings, the binding facts and the whole module. */
#include "devices/cache.h"

#include "base/system/store.h"
#include "ir/text/syntax.h"

#include <elf.h>
#include <link.h>
#include <string.h>

/* The code and the symbol follow, each with its zero byte. */
typedef struct header {
    uint32_t code_size;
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

/* IR text has to keep all that a declaration says, so its tables of fields are the ones to ask. */
static void append_fields(rf_job *job, rf_text *key, const ir_field *fields, const void *owner)
{
    ir_print_fields(job, key, fields, owner);
    rf_append_string(job, key, "");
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
    rf_append_string(job, key, entry->info.name);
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

cache_place cache_locate(rf_job *job, const rf_device *device, const ir_module *module, const binding_facts *facts,
                         const char *settings)
{
    build_id build = {0};
    if (!device->desc.no_cache)
        dl_iterate_phdr(find_build_id, &build);
    cache_place place = {.folder = build.size ? store_folder(job) : NULL};
    if (!place.folder)
        return place;
    rf_append(job, &place.key, build.bytes, build.size);
    rf_append_string(job, &place.key, device->info.name);
    rf_append_string(job, &place.key, settings);
    append_module(job, &place.key, module);
    rf_append(job, &place.key, facts, facts ? module->bindings.count * sizeof *facts : 0);
    return place;
}

/* ---- Entries ---- */

bool cache_read(rf_job *job, const cache_place *place, kernel_image *image)
{
    rf_text entry;
    if (!place->folder || !store_read(job, place->folder, &place->key, &entry) || entry.count < sizeof(header))
        return false;
    const header *h = (const void *)entry.at;
    if (h->code_size >= entry.count - sizeof *h)
        return false;
    const char *code = entry.at + sizeof *h;
    *image = (kernel_image){.code = code, .size = h->code_size, .symbol = code + h->code_size + 1, .layout = h->layout};
    return true;
}

void cache_write(rf_job *job, const cache_place *place, const kernel_image *image)
{
    if (!place->folder)
        return;
    const header h = {.code_size = image->size, .layout = image->layout};
    rf_text entry = {0};
    rf_append(job, &entry, &h, sizeof h);
    rf_append(job, &entry, image->code, image->size + (size_t)1);
    rf_append_string(job, &entry, image->symbol);
    store_write(job, place->folder, &place->key, &entry);
}
