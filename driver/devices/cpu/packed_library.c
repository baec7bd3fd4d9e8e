/* Loads a kernel's library without the dynamic linker, which takes mappings for each and gets slower with their number.
 * These images are anonymous and have one protection, so the system joins neighbours into one mapping.
 * Whatever the dynamic linker refuses comes here too, so no offset is trusted. */
#include <elf.h>
#include <string.h>
#include <sys/mman.h>

#include "devices/cpu/cpu.h"

#ifdef __x86_64__
enum { RELATIVE = R_X86_64_RELATIVE };
#else
enum { RELATIVE = R_AARCH64_RELATIVE };
#endif

typedef struct {
    Bytes file;
    Elf64_Ehdr header;
    char *base;
    size_t size;
} Library;

static bool read_record(Bytes bytes, size_t offset, void *record, size_t size) {
    return fits(offset, size, bytes.size) && memcpy(record, (const char *)bytes.data + offset, size);
}

/* Zeros where there is none. */
static Elf64_Shdr section_at(const Library *library, size_t index) {
    Elf64_Shdr section = {0};
    if (index < library->header.e_shnum)
        read_record(library->file, library->header.e_shoff + index * sizeof section, &section, sizeof section);
    return section;
}

/* Empty where the file does not hold it. */
static Bytes contents(const Library *library, Elf64_Shdr section) {
    if (!fits(section.sh_offset, section.sh_size, library->file.size)) return (Bytes){library->file.data, 0};
    return (Bytes){(const char *)library->file.data + section.sh_offset, section.sh_size};
}

static const void *import(const char *name) {
    if (strcmp(name, "memcpy") == 0) return memcpy;
    if (strcmp(name, "memmove") == 0) return memmove;
    return strcmp(name, "memset") == 0 ? memset : NULL;
}

/* NULL for a symbol that is missing, damaged or unknown, or that has another name than one that is wanted. */
static const void *symbol_address(const Library *library, Elf64_Shdr table, size_t index, const char *wanted) {
    Bytes names = contents(library, section_at(library, table.sh_link));
    Elf64_Sym symbol;
    if (!read_record(contents(library, table), index * sizeof symbol, &symbol, sizeof symbol)) return NULL;
    if (symbol.st_name >= names.size) return NULL;
    const char *name = (const char *)names.data + symbol.st_name;
    if (!memchr(name, 0, names.size - symbol.st_name) || (wanted && strcmp(name, wanted) != 0)) return NULL;
    if (symbol.st_shndx == SHN_UNDEF) return import(name);
    return symbol.st_value <= library->size ? library->base + symbol.st_value : NULL;
}

static bool relocate(const Library *library, Elf64_Shdr table) {
    Elf64_Rela entry;
    for (size_t at = 0; read_record(contents(library, table), at, &entry, sizeof entry); at += sizeof entry) {
        const void *target = library->base;
        if (ELF64_R_TYPE(entry.r_info) != RELATIVE)
            target = symbol_address(library, section_at(library, table.sh_link), ELF64_R_SYM(entry.r_info), NULL);
        uintptr_t value = (uintptr_t)target + entry.r_addend;
        if (!target || !fits(entry.r_offset, sizeof value, library->size)) return false;
        memcpy(library->base + entry.r_offset, &value, sizeof value);
    }
    return true;
}

static KernelEntry *link_image(const Library *library) {
    for (size_t index = 0; index < library->header.e_shnum; index++) {
        Elf64_Shdr section = section_at(library, index);
        if (!(section.sh_flags & SHF_ALLOC) || section.sh_type == SHT_NOBITS) continue;
        if (!read_record(library->file, section.sh_offset, library->base + section.sh_addr, section.sh_size))
            return NULL;
    }
    KernelEntry *entry = NULL;
    for (size_t index = 0; index < library->header.e_shnum; index++) {
        Elf64_Shdr section = section_at(library, index);
        if (section.sh_type == SHT_RELA && !relocate(library, section)) return NULL;
        size_t symbols = section.sh_type == SHT_DYNSYM ? contents(library, section).size / sizeof(Elf64_Sym) : 0;
        while (!entry && symbols--) entry = (KernelEntry *)symbol_address(library, section, symbols, ENTRY_SYMBOL);
    }
    return entry;
}

static bool measure(Library *library) {
    Elf64_Ehdr *header = &library->header;
    if (!read_record(library->file, 0, header, sizeof *header) ||
        !fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), library->file.size))
        return false;
    for (size_t index = 0; index < header->e_shnum; index++) {
        Elf64_Shdr section = section_at(library, index);
        if (!(section.sh_flags & SHF_ALLOC)) continue;
        if (!fits(section.sh_addr, section.sh_size, UINT32_MAX)) return false;
        library->size = MAX(library->size, section.sh_addr + section.sh_size);
    }
    return true;
}

bool packed_open(Bytes image, Executable *executable) {
    Library library = {.file = image};
    if (!measure(&library)) return false;
    library.base = mmap(NULL, library.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (library.base == MAP_FAILED) return false;
    KernelEntry *entry = link_image(&library);
    __builtin___clear_cache(library.base, library.base + library.size);
    if (!entry || mprotect(library.base, library.size, PROT_READ | PROT_EXEC) != 0) {
        munmap(library.base, library.size);
        return false;
    }
    *executable = (Executable){entry, library.base, library.size};
    return true;
}

void packed_close(const Executable *executable) { munmap(executable->library, executable->packed_bytes); }
