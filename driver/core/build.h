/* What a build, a compilation or a link made for one device. Kernels and launches hold it, so it may outlive its
 * program's interest in it. */
#pragma once

#include "core/context.h"
#include "core/variants.h"

struct Build {
    Object object;
    cl_context context; /* held */
    cl_device_id device;
    CompiledProgram *compiled;
    KernelCode *kernels; /* one for each of `compiled->kernels` */
    void *variables;
    bool was_launched; /* under `variants_lock` */
    unsigned saved_in; /* the profiler's recording that has its binary, and its name there */
    uint64_t saved_as;
    _Atomic(char *) code_log; /* why code for a kernel could not be made */
};

/* Owns `compiled` in every case, and initialises the program's variables. */
cl_int build_create(cl_context context, cl_device_id device, CompiledProgram *compiled, Build **build);
