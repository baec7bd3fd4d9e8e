/* Kernels are shared libraries, so that debuggers and profilers know them by name. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/errands.h"
#include "core/thread.h"
#include "devices/cpu/cached_library.h"
#include "devices/cpu/cpu.h"

/* Past this number they are packed, and nameless. */
enum { MAX_LIBRARIES = 2048 };
static atomic_uint open_libraries;

/* A child that is forked in the middle of a dlopen finds the dynamic linker's lists broken. */
static pthread_rwlock_t fork_guard = PTHREAD_RWLOCK_INITIALIZER;

static void before_fork(void) { pthread_rwlock_wrlock(&fork_guard); }
static void in_parent(void) { pthread_rwlock_unlock(&fork_guard); }
static void in_child(void) { fork_guard = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER; }
__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(before_fork, in_parent, in_child); }

/* For where there is no cache, or it may not hold code. */
static void *open_from_memory(Bytes image, const char *name) {
    static _Atomic uint64_t serial;
    /* By number and not as "self", which would be a debugger's own. */
    char path[256] = "/proc/";
    if (readlink("/proc/self", path + strlen(path), 20) < 0) return NULL;
    int file = memfd_create(name, MFD_CLOEXEC);
    if (file < 0) return NULL;
    /* dlopen answers a path that it knows with the old library, so each is spelled differently. */
    char *end = stpcpy(path + strlen(path), "/fd/");
    for (uint64_t bits = ++serial; bits; bits >>= 1) end = stpcpy(end, bits & 1 ? "./" : "/");
    sprintf(end, "%d", file);
    void *library =
        write(file, image.data, image.size) == (ssize_t)image.size ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!debugger) close(file); /* gdb reads it again later */
    return library;
}

static void close_library(void *library) {
    if (library) dlclose(library);
    open_libraries--;
}

static bool open_library(const CompiledCode *code, const char *kernel, Executable *executable) {
    char name[200]; /* of its mappings */
    snprintf(name, sizeof name, "cruller-%s", kernel);
    pthread_rwlock_rdlock(&fork_guard);
    void *library = NULL;
    if (++open_libraries <= MAX_LIBRARIES)
        library = (code->path ? cached_library_open(code->path, code->image, name) : NULL)
                      ?: open_from_memory(code->image, name);
    *executable = (Executable){library ? (KernelEntry *)dlsym(library, ENTRY_SYMBOL) : NULL, library, 0};
    if (!executable->entry) close_library(library);
    pthread_rwlock_unlock(&fork_guard);
    return executable->entry;
}

static void close_guarded(void *library) {
    pthread_rwlock_rdlock(&fork_guard);
    close_library(library);
    pthread_rwlock_unlock(&fork_guard);
}

/* An application may wait for a kernel in a library's constructor, and so with the dynamic linker's lock. The driver's
 * own threads therefore have another thread call dlopen, and give up on it after a while. */
enum { LINKER_PATIENCE = 200000000 }; /* nanoseconds */
typedef enum { OPENING, OPENED, ABANDONED } OpeningState;

typedef struct {
    Errand errand;
    _Atomic OpeningState state;
    atomic_uint owners;
    Executable executable;
    CompiledCode code;
    char *kernel;
    char texts[];
} Opening;

static void disown(Opening *opening) {
    if (--opening->owners == 0) free(opening);
}

static void open_for_another(Errand *errand) {
    Opening *opening = (Opening *)errand;
    bool is_open = opening->state == OPENING && open_library(&opening->code, opening->kernel, &opening->executable);
    if (atomic_exchange(&opening->state, OPENED) == ABANDONED && is_open) close_guarded(opening->executable.library);
    futex_wake(&opening->state, 1);
    disown(opening);
}

static bool open_with_patience(const CompiledCode *code, const char *kernel, Executable *executable) {
    static Errands linker = {.name = "cruller-linker"};
    const char *path = code->path ?: "";
    Opening *opening = malloc(sizeof *opening + code->image.size + strlen(kernel) + strlen(path) + 2);
    if (!opening) return false;
    *opening = (Opening){{.run = open_for_another}, OPENING, 2, .code.image = {opening->texts, code->image.size}};
    opening->kernel = strcpy(mempcpy(opening->texts, code->image.data, code->image.size), kernel);
    if (code->path) opening->code.path = strcpy(strchr(opening->kernel, 0) + 1, path);
    if (!errands_add(&linker, &opening->errand)) return free(opening), false;
    for (uint64_t time, deadline = now() + LINKER_PATIENCE; opening->state == OPENING && (time = now()) < deadline;)
        futex_wait(&opening->state, OPENING, deadline - time);
    bool is_open = atomic_exchange(&opening->state, ABANDONED) == OPENED && opening->executable.entry;
    if (is_open) *executable = opening->executable;
    disown(opening);
    return is_open;
}

cl_int cpu_load(cl_context context, cl_device_id device, const CompiledCode *code, const char *kernel, void **result,
                char **log) {
    Executable *executable = malloc(sizeof *executable);
    REQUIRE_ALLOCATED(executable);
    /* A debugger knows only of libraries, and stops all threads for as long as it likes. */
    bool is_applications_thread = current_call || debugger;
    if (!(is_applications_thread ? open_library : open_with_patience)(code, kernel, executable) &&
        !packed_open(code->image, executable)) {
        free(executable);
        return refuse(CL_OUT_OF_RESOURCES, "kernel '%s' has a damaged library, or gets no executable memory", kernel);
    }
    *result = executable;
    return CL_SUCCESS;
}

void cpu_unload(cl_context context, void *handle) {
    Executable *executable = handle;
    if (executable->packed_bytes)
        packed_close(executable);
    else
        close_guarded(executable->library);
    free(executable);
}
