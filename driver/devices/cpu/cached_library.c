#include "devices/cpu/cached_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/object.h"

/* Makes whoever truncates or writes the file wait, where the system has leases. False if somebody is at it already. */
static bool hold_off_writers(int file) {
    /* A writer would signal the lease's owner. It gets none, and until then a signal that is ignored by default. */
    fcntl(file, F_SETSIG, SIGURG);
    bool is_being_written = fcntl(file, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    fcntl(file, F_SETOWN, 0);
    return !is_being_written;
}

static bool starts_with(int file, Bytes image) {
    void *contents = malloc(image.size);
    bool is_same = contents && read(file, contents, image.size) == (ssize_t)image.size &&
                   memcmp(contents, image.data, image.size) == 0;
    free(contents);
    return is_same;
}

/* The copy is of what is in memory, with its relocations and a debugger's breakpoints. It is moved into place in one
 * step, of which perf does not hear, so samples there still count as the cache file's. */
static bool replace_by_copy(char *base, const Elf64_Phdr *segment, int memory_file) {
    size_t page = getpagesize(), start = segment->p_vaddr / page * page;
    size_t size = round_up(segment->p_vaddr + segment->p_filesz, page) - start;
    int protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (pwrite(memory_file, base + start, size, start) != (ssize_t)size) return false;
    void *copy = mmap(NULL, size, protection, MAP_PRIVATE, memory_file, start);
    if (copy == MAP_FAILED) return false;
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, base + start) != MAP_FAILED) return true;
    munmap(copy, size);
    return false;
}

/* The inaccessible gap between the segments stays the file's. That keeps the file's inode number from being given to
 * another, which dlopen would take for this library. */
static bool detach_from_file(void *library, const char *name) {
    struct link_map *loaded;
    if (dlinfo(library, RTLD_DI_LINKMAP, &loaded) != 0) return false;
    char *base = (char *)loaded->l_addr;
    const Elf64_Ehdr *header = (const void *)base;
    const Elf64_Phdr *segments = (const void *)(base + header->e_phoff);
    int memory_file = memfd_create(name, MFD_CLOEXEC);
    if (memory_file < 0) return false;
    /* Two threads may have opened the same library. Callers hold forks off. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool is_detached = true;
    for (const Elf64_Phdr *segment = segments; is_detached && segment < segments + header->e_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_filesz) is_detached = replace_by_copy(base, segment, memory_file);
    pthread_mutex_unlock(&lock);
    close(memory_file);
    return is_detached;
}

void *cached_library_open(const char *path, Bytes image, const char *name) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) return NULL;
    void *library = hold_off_writers(file) && starts_with(file, image) ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (library && !detach_from_file(library, name)) {
        dlclose(library);
        library = NULL;
    }
    close(file); /* and with it the lease */
    return library;
}
