/* Maps a self-contained x86-64 object without LLVM, so that a run from the cache never loads it. Anything else goes to
 * LLVM's JIT. The object is our own output; the cache has checked that it is whole. */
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

static void unmap(void *mapped)
{
    munmap(((mapping *)mapped)->memory, ((mapping *)mapped)->size);
}

static bool relocate(const object *o, const Elf64_Shdr *table, char *memory)
{
    const Elf64_Rela *entries = (const void *)(o->bytes + table->sh_offset);
    const Elf64_Sym *symbols = (const void *)(o->bytes + o->sections[table->sh_link].sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *entries; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
        uint32_t type = ELF64_R_TYPE(entries[i].r_info);
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= o->n_sections ||
            (type != R_X86_64_PC32 && type != R_X86_64_PLT32))
            return false;
        size_t at = o->placed[table->sh_info] + entries[i].r_offset;
        uint32_t distance = (uint32_t)(o->placed[symbol->st_shndx] + symbol->st_value + entries[i].r_addend - at);
        memcpy(memory + at, &distance, sizeof distance);
    }
    return true;
}

static void *find_symbol(const object *o, const Elf64_Shdr *table, char *memory, const char *name)
{
    const Elf64_Sym *symbols = (const void *)(o->bytes + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
        if (!strcmp(o->bytes + o->sections[table->sh_link].sh_offset + symbols[i].st_name, name))
            return memory + o->placed[symbols[i].st_shndx] + symbols[i].st_value;
    return NULL;
}

static void *map_directly(rf_job *job, rf_job *owner, const kernel_image *image)
{
    const Elf64_Ehdr *header = (const void *)image->code;
    if (header->e_machine != EM_X86_64)
        return NULL;
    object o = {image->code, (const void *)(image->code + header->e_shoff), header->e_shnum,
                RF_NEW(job, size_t, header->e_shnum)};
    mapping *mapped = RF_NEW(owner, mapping, 1);
    for (uint32_t i = 0; i < o.n_sections; i++)
        if (o.sections[i].sh_flags & SHF_ALLOC) {
            o.placed[i] = rf_align_up(mapped->size, RF_MAX(o.sections[i].sh_addralign, 1u));
            mapped->size = o.placed[i] + o.sections[i].sh_size;
        }
    mapped->memory = mmap(NULL, mapped->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped->memory == MAP_FAILED)
        rf_fail(job, RF_ERR_MEMORY, "cannot map %zu bytes of code", mapped->size);
    rf_defer(owner, unmap, mapped);
    for (uint32_t i = 0; i < o.n_sections; i++)
        if (o.sections[i].sh_flags & SHF_ALLOC && o.sections[i].sh_type != SHT_NOBITS)
            memcpy(mapped->memory + o.placed[i], o.bytes + o.sections[i].sh_offset, o.sections[i].sh_size);
    void *address = NULL;
    for (const Elf64_Shdr *section = o.sections; section < o.sections + o.n_sections; section++) {
        if (section->sh_type == SHT_RELA && !relocate(&o, section, mapped->memory))
            return NULL;
        if (section->sh_type == SHT_SYMTAB)
            address = find_symbol(&o, section, mapped->memory, image->symbol);
    }
    if (mprotect(mapped->memory, mapped->size, PROT_READ | PROT_EXEC))
        rf_fail(job, RF_ERR_DEVICE, "this system does not allow generated code to run");
    return address;
}

cpu_kernel *cpu_load(rf_job *job, rf_job *owner, const kernel_image *image)
{
    void *address = map_directly(job, owner, image);
    if (!address)
        address = llvm_jit(job, owner, &(rf_text){(char *)image->code, image->size}, image->symbol);
    cpu_kernel *kernel;
    memcpy(&kernel, &address, sizeof address);
    return kernel;
}
