/* load dlopen|packed LIBRARY: prints the numbers that the library's entry leaves, up to the first 0. */
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>

#include "devices/cpu/packed_library.c"

typedef void LinkedEntry(long *numbers, long (*callback)(void));

/* Exported, under a name that a library also defines. */
long shared_function(void) { return -1; }

static long frames_above(void) {
    void *frames[32];
    return backtrace(frames, 32);
}

int main(int count, char **arguments) {
    static char image[1 << 22];
    Executable executable = {0};
    if (strcmp(arguments[1], "packed") == 0) {
        packed_open((Bytes){image, fread(image, 1, sizeof image, fopen(arguments[2], "r"))}, &executable);
    } else {
        void *library = dlopen(arguments[2], RTLD_NOW);
        if (!library) return fputs(dlerror(), stderr), 1;
        executable.entry = (KernelEntry *)dlsym(library, ENTRY_SYMBOL);
    }
    if (!executable.entry) return 2;
    long numbers[64] = {0};
    ((LinkedEntry *)executable.entry)(numbers, frames_above);
    for (long *number = numbers; *number; number++) printf("%ld\n", *number);
}
