/* The parts of the CPU backend. */
#pragma once

#include "core/launch.h"

extern const Backend cpu_backend;

typedef struct {
    KernelEntry *entry;
    void *library;       /* a handle from dlopen, or the address of a packed image */
    size_t packed_bytes; /* 0 for the former */
} Executable;

bool packed_open(Bytes image, Executable *executable);
void packed_close(const Executable *executable);

cl_int cpu_load(cl_context context, cl_device_id device, const CompiledCode *code, const char *kernel,
                void **executable, char **log);
void cpu_unload(cl_context context, void *executable);

void *cpu_allocate(cl_context context, Storage storage, size_t size);
void cpu_free(cl_context context, Storage storage, void *address, size_t size);

void cpu_choose_local_size(cl_device_id device, const CodeInfo *info, bool divides, uint64_t estimate, Launch *launch);

/* In nanoseconds of one thread. */
uint64_t cpu_transfer_estimate(const size_t size[3]);
void cpu_copy(const CopyCommand *copy);
void cpu_fill(const FillCommand *fill);
void cpu_copy_now(cl_device_id device, void *destination, const void *source, size_t size);

cl_int cpu_check_launch(cl_device_id device, const LaunchCommand *launch);
cl_int cpu_launch(LaunchCommand *launch);
