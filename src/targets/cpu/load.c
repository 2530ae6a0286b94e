/* Links and maps self-contained x86-64 objects without LLVM, so that a run from the cache never loads it. Anything else
 * goes to LLVM's JIT. The objects are our own output; the cache has checked that they are whole. */
#include "base/map.h"
#include "targets/cpu/cpu.h"
#include "targets/llvm/unit.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>

typedef struct mapping {
    char *memory;
    size_t size;
} mapping;

typedef struct object {
    const char *bytes;
    const Elf64_Shdr *sections;
    uint32_t n_sections;
    size_t *placed; /* each section's offset in the mapping */
} object;

typedef struct linker {
    rf_job *job;
    object objects[CPU_MOST_OBJECTS];
    uint32_t count;
    mapping *mapped;
    rf_map globals; /* from the hash of a name to 1 + its offset in the mapping */
} linker;

static void unmap(void *mapped)
{
    munmap(((mapping *)mapped)->memory, ((mapping *)mapped)->size);
}

static uint64_t hash_of(const char *name)
{
    return rf_hash_string(0, name);
}

static const char *name_of(const object *o, const Elf64_Shdr *table, const Elf64_Sym *symbol)
{
    return o->bytes + o->sections[table->sh_link].sh_offset + symbol->st_name;
}

/* 1 + a symbol's offset in the mapping, or 0 if this object does not define it. */
static size_t own_place(const object *o, const Elf64_Sym *symbol)
{
    const bool is_defined = symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < o->n_sections;
    return is_defined ? 1 + o->placed[symbol->st_shndx] + symbol->st_value : 0;
}

static void note_globals(linker *l, const object *o, const Elf64_Shdr *table)
{
    const Elf64_Sym *symbols = (const void *)(o->bytes + table->sh_offset);
    for (size_t i = table->sh_info; i < table->sh_size / sizeof *symbols; i++)
        if (own_place(o, &symbols[i]))
            *rf_map_slot(l->job, &l->globals, hash_of(name_of(o, table, &symbols[i]))) =
                (uint32_t)own_place(o, &symbols[i]);
}

static void add_object(linker *l, const char *bytes)
{
    const Elf64_Ehdr *header = (const void *)bytes;
    object *o = &l->objects[l->count++];
    *o = (object){bytes, (const void *)(bytes + header->e_shoff), header->e_shnum,
                  RF_NEW(l->job, size_t, header->e_shnum)};
    for (uint32_t i = 0; i < o->n_sections; i++)
        if (o->sections[i].sh_flags & SHF_ALLOC) {
            o->placed[i] = rf_align_up(l->mapped->size, RF_MAX(o->sections[i].sh_addralign, 1u));
            l->mapped->size = o->placed[i] + o->sections[i].sh_size;
        }
    for (uint32_t i = 0; i < o->n_sections; i++)
        if (o->sections[i].sh_type == SHT_SYMTAB)
            note_globals(l, o, &o->sections[i]);
}

static bool relocate(const linker *l, const object *o, const Elf64_Shdr *table)
{
    const Elf64_Rela *entries = (const void *)(o->bytes + table->sh_offset);
    const Elf64_Shdr *symbol_table = &o->sections[table->sh_link];
    const Elf64_Sym *symbols = (const void *)(o->bytes + symbol_table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *entries; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
        const uint32_t type = ELF64_R_TYPE(entries[i].r_info);
        size_t place = own_place(o, symbol);
        if (!place)
            place = rf_map_get(&l->globals, hash_of(name_of(o, symbol_table, symbol)));
        if (!place || (type != R_X86_64_PC32 && type != R_X86_64_PLT32))
            return false;
        const size_t at = o->placed[table->sh_info] + entries[i].r_offset;
        const uint32_t distance = (uint32_t)(place - 1 + entries[i].r_addend - at);
        memcpy(l->mapped->memory + at, &distance, sizeof distance);
    }
    return true;
}

static bool copy_object(const linker *l, const object *o)
{
    for (uint32_t i = 0; i < o->n_sections; i++)
        if (o->sections[i].sh_flags & SHF_ALLOC && o->sections[i].sh_type != SHT_NOBITS)
            memcpy(l->mapped->memory + o->placed[i], o->bytes + o->sections[i].sh_offset, o->sections[i].sh_size);
    for (const Elf64_Shdr *section = o->sections; section < o->sections + o->n_sections; section++)
        if (section->sh_type == SHT_RELA && !relocate(l, o, section))
            return false;
    return true;
}

static void *map_directly(rf_job *job, rf_job *owner, const rf_text *objects, uint32_t count, const char *symbol)
{
    if (((const Elf64_Ehdr *)(const void *)objects->at)->e_machine != EM_X86_64)
        return NULL;
    mapping *mapped = RF_NEW(owner, mapping, 1);
    linker l = {.job = job, .mapped = mapped};
    for (uint32_t i = 0; i < count; i++)
        add_object(&l, objects[i].at);
    mapped->memory = mmap(NULL, mapped->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped->memory == MAP_FAILED)
        rf_fail(job, RF_ERR_MEMORY, "cannot map %zu bytes of code", mapped->size);
    rf_defer(owner, unmap, mapped);
    for (uint32_t i = 0; i < count; i++)
        if (!copy_object(&l, &l.objects[i]))
            return NULL;
    if (mprotect(mapped->memory, mapped->size, PROT_READ | PROT_EXEC))
        rf_fail(job, RF_ERR_DEVICE, "this system does not allow generated code to run");
    const uint32_t place = rf_map_get(&l.globals, hash_of(symbol));
    return place ? mapped->memory + place - 1 : NULL;
}

static uint32_t find_objects(const kernel_image *image, rf_text objects[CPU_MOST_OBJECTS])
{
    uint32_t count = 0;
    for (size_t at = 0; at < image->size && count < CPU_MOST_OBJECTS; count++) {
        const Elf64_Ehdr *header = (const void *)(image->code + at);
        const size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
        objects[count] = (rf_text){.at = (char *)image->code + at, .count = (uint32_t)size};
        at += rf_align_up(size, CPU_OBJECT_ALIGNMENT);
    }
    return count;
}

cpu_kernel *cpu_load(rf_job *job, rf_job *owner, const kernel_image *image)
{
    rf_text objects[CPU_MOST_OBJECTS] = {0};
    const uint32_t count = find_objects(image, objects);
    void *address = map_directly(job, owner, objects, count, image->symbol);
    if (!address)
        address = llvm_jit(job, owner, objects, count, image->symbol);
    cpu_kernel *kernel;
    memcpy(&kernel, &address, sizeof address);
    return kernel;
}
