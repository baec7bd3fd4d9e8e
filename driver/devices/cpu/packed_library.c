/* Loads a kernel's library without the dynamic linker, which takes mappings for each and gets slower with their number.
 * These images are anonymous and have one protection, so the system joins neighbours into one mapping. */
#include <elf.h>
#include <string.h>
#include <sys/mman.h>

#include "devices/cpu/cpu.h"

#ifdef __x86_64__
enum { RELATIVE = R_X86_64_RELATIVE };
#else
enum { RELATIVE = R_AARCH64_RELATIVE };
#endif

static const void *import(const char *name) {
    if (strcmp(name, "memcpy") == 0) return memcpy;
    if (strcmp(name, "memmove") == 0) return memmove;
    return strcmp(name, "memset") == 0 ? memset : NULL;
}

static const void *symbol_address(const char *base, const Elf64_Sym *symbol, const char *names) {
    return symbol->st_shndx == SHN_UNDEF ? import(names + symbol->st_name) : base + symbol->st_value;
}

static bool relocate(char *base, const Elf64_Shdr *sections, const Elf64_Shdr *table) {
    const Elf64_Rela *entries = (const Elf64_Rela *)(base + table->sh_addr);
    const Elf64_Sym *symbols = (const Elf64_Sym *)(base + sections[table->sh_link].sh_addr);
    const char *names = base + sections[sections[table->sh_link].sh_link].sh_addr;
    for (const Elf64_Rela *entry = entries; entry < entries + table->sh_size / sizeof *entry; entry++) {
        bool is_relative = ELF64_R_TYPE(entry->r_info) == RELATIVE;
        const char *value = is_relative ? base : symbol_address(base, &symbols[ELF64_R_SYM(entry->r_info)], names);
        if (!value) return false;
        value += entry->r_addend;
        memcpy(base + entry->r_offset, &value, sizeof value);
    }
    return true;
}

static Entry find_entry(const char *base, const Elf64_Shdr *sections, const Elf64_Shdr *table) {
    const Elf64_Sym *symbols = (const Elf64_Sym *)(base + table->sh_addr);
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; symbol++)
        if (strcmp(base + sections[table->sh_link].sh_addr + symbol->st_name, ENTRY_SYMBOL) == 0)
            return (Entry)(base + symbol->st_value);
    return NULL;
}

static Entry link_image(char *base, const char *file, const Elf64_Shdr *sections, size_t count) {
    for (const Elf64_Shdr *section = sections; section < sections + count; section++)
        if (section->sh_flags & SHF_ALLOC && section->sh_type != SHT_NOBITS)
            memcpy(base + section->sh_addr, file + section->sh_offset, section->sh_size);
    Entry entry = NULL;
    for (const Elf64_Shdr *section = sections; section < sections + count; section++) {
        if (section->sh_type == SHT_RELA && !relocate(base, sections, section)) return NULL;
        if (section->sh_type == SHT_DYNSYM) entry = find_entry(base, sections, section);
    }
    return entry;
}

bool packed_open(Bytes image, Executable *executable) {
    Elf64_Ehdr header;
    memcpy(&header, image.data, sizeof header);
    Elf64_Shdr sections[header.e_shnum];
    memcpy(sections, (const char *)image.data + header.e_shoff, sizeof sections);
    size_t size = 0;
    for (size_t index = 0; index < header.e_shnum; index++)
        if (sections[index].sh_flags & SHF_ALLOC) size = MAX(size, sections[index].sh_addr + sections[index].sh_size);

    char *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED) return false;
    Entry entry = link_image(base, image.data, sections, header.e_shnum);
    __builtin___clear_cache(base, base + size);
    if (!entry || mprotect(base, size, PROT_READ | PROT_EXEC) != 0) {
        munmap(base, size);
        return false;
    }
    *executable = (Executable){entry, base, size};
    return true;
}

void packed_close(const Executable *executable) { munmap(executable->library, executable->packed_bytes); }
