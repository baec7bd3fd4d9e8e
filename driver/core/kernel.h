/* Kernels, their arguments, and the making of a launch from them. */
#pragma once

#include "core/program.h"

typedef struct {
    bool is_set;
    cl_mem memory; /* watched, since a kernel may not keep its arguments alive */
    size_t local_bytes;
} Argument;

/* Pointers that a kernel may find in memory. A list never changes. */
typedef struct {
    Object object;
    size_t count;
    const void *pointers[];
} PointerList;

typedef enum { LIST_OF_USM, LIST_OF_BUFFERS, LIST_COUNT } ListName;

typedef struct {
    Argument *list;
    char *block;                    /* complete but for the offsets of local arguments */
    uint32_t indirect_kinds;        /* a bit for each AllocationKind that it may reach through pointers in memory */
    LaunchCommand *first_ancestor;  /* of a block: the launch that the host enqueued */
    PointerList *lists[LIST_COUNT]; /* held, or NULL */
} Arguments;

struct _cl_kernel {
    Object object;
    cl_program program; /* held */
    const KernelSignature *signature;
    bool has_argument_info;
    Arguments arguments;
    KernelCode *codes[]; /* for each part of the program: NULL, or one whose build is held */
};

/* With the program's lock. */
cl_int kernel_create(cl_program program, const char *name, cl_kernel *kernel);
/* With the same arguments. It takes the program's lock. */
cl_int kernel_clone(cl_kernel kernel, cl_kernel *clone);
/* Replaces that list with a copy of the pointers. */
cl_int kernel_set_list(cl_kernel kernel, ListName name, const void *pointers, size_t count);
/* The number of its parameters if all are set. */
uint32_t first_unset_argument(cl_kernel kernel);
/* NULL where the kernel has no executable for that device. */
KernelCode *kernel_code(cl_kernel kernel, cl_device_id device);
size_t kernel_group_limit(const KernelSignature *signature, cl_device_id device);
/* The kernel's own, and its arguments'. */
uint64_t kernel_local_bytes(const KernelSignature *signature, const Arguments *arguments);

/* `range` has valid sizes, offsets and dimensions, and a local size of zeros for the driver's choice. */
cl_int launch_create(cl_uint type, cl_device_id device, KernelCode *code, const Arguments *arguments,
                     const Launch *range, Command **command);
