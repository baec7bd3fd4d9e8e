/* A libvulkan.so.1 that passes each call on to the real one, REAL_LOADER, unless it is told to fail it. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

char failing_function[64];
_Atomic int failing_error, submissions, allocations, pipelines;

/* As with NVIDIA's driver, no call survives the exit handlers. */
static _Atomic int is_gone;
static void take_apart(void) { is_gone = 1; }

static long pass_on(const char *name, long a[10]) {
    if (is_gone) abort();
    if (!strcmp(name, "vkCreateDevice")) atexit(take_apart);
    if (!strcmp(name, failing_function)) return failing_error;
    submissions += !strcmp(name, "vkQueueSubmit");
    allocations += !strcmp(name, "vkAllocateMemory") - (!strcmp(name, "vkFreeMemory") && a[1]);
    pipelines += !strcmp(name, "vkCreateComputePipelines") - !strcmp(name, "vkDestroyPipeline");
    long (*real)() = (long (*)())dlsym(dlopen(REAL_LOADER, RTLD_NOW), name);
    return real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]);
}

#define PASS_ON(name)                                                                           \
    long name(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) { \
        return pass_on(#name, (long[]){a, b, c, d, e, f, g, h, i, j});                          \
    }

ALL_FUNCTIONS
