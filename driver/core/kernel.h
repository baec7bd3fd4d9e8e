/* Kernels, their arguments, and the making of a launch from them. */
#pragma once

#include "core/program.h"

typedef struct {
    bool is_set;
    cl_mem memory; /* watched, since a kernel may not keep its arguments alive */
    size_t local_bytes;
} Argument;

typedef struct {
    Argument *list;
    char *block;      /* complete but for the offsets of local arguments */
    uint32_t indirect_kinds; /* a bit for each AllocationKind that it may reach through pointers in memory */
    bool lists_pointers;     /* it has been given a list of such pointers */
} Arguments;

struct _cl_kernel {
    Object object;
    cl_program program; /* held */
    const KernelSignature *signature;
    bool has_argument_info;
    Arguments arguments;
    KernelCode *codes[]; /* for each part of the program: NULL, or one whose build is held */
};

/* `to` has the room, and watches nothing yet. */
void arguments_copy(Arguments *to, const Arguments *from, const KernelSignature *signature);

/* With the program's lock. */
cl_int kernel_create(cl_program program, const char *name, cl_kernel *kernel);
/* NULL where the kernel has no executable for that device. */
KernelCode *kernel_code(cl_kernel kernel, cl_device_id device);
size_t kernel_group_limit(const KernelSignature *signature, cl_device_id device);
/* The kernel's own, and its arguments'. */
uint64_t kernel_local_bytes(const KernelSignature *signature, const Arguments *arguments);

/* `range` has valid sizes, offsets and dimensions, and a local size of zeros for the driver's choice. */
cl_int launch_create(cl_uint type, cl_device_id device, KernelCode *code, const Arguments *arguments,
                     const Launch *range, Command **command);
