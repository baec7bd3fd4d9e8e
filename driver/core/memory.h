/* Buffers, images and samplers. */
#pragma once

#include "core/context.h"

typedef struct Mapping Mapping;

struct _cl_mem {
    Object object;
    cl_context context; /* held */
    cl_uint type;       /* a CL_MEM_OBJECT_ value */
    cl_bitfield flags;
    size_t size;
    char *data;          /* the address that kernels and commands use */
    void *host_pointer;  /* under CL_MEM_USE_HOST_PTR */
    cl_mem parent;       /* held: the object whose storage this one shares */
    size_t offset;       /* in the parent */
    bool has_properties; /* created with a list of properties, which can only be empty */
    bool is_svm;         /* it lies in memory from clSVMAlloc, so pointers that are stored anywhere may reach it */
    Image image;         /* as kernels see it; zeros for a buffer */

    pthread_mutex_t lock; /* guards the rest */
    char *staging;
    Mapping *mappings;
    atomic_uint map_count;
};

struct _cl_sampler {
    Object object;
    cl_context context; /* held */
    uint32_t bits;      /* as kernels see it */
    cl_bool normalized;
    cl_uint addressing;
    cl_uint filter;
    cl_properties properties[7];
    size_t property_count;
};

/* An object with storage of its own, or under CL_MEM_USE_HOST_PTR the host's. Under CL_MEM_COPY_HOST_PTR it copies
 * `size` bytes, unless `host_pointer` is NULL. The flags are checked already. */
cl_int memory_create(cl_context context, cl_uint type, cl_bitfield flags, size_t size, void *host_pointer,
                     cl_mem *memory);
/* A sub-buffer, or an image on a buffer or on another image. */
cl_int memory_create_view(cl_mem parent, cl_uint type, cl_bitfield flags, size_t offset, size_t size, cl_mem *memory);

/* Where the host sees the object's first byte when it is mapped, or NULL for want of memory. */
char *memory_host_view(cl_mem memory);

struct Mapping {
    Mapping *next;
    void *pointer;
    size_t offset;
    size_t size[3];
    bool written;
};

void memory_add_mapping(cl_mem memory, Mapping *mapping);
/* Removes and returns a mapping at that address, if there is one. */
Mapping *memory_take_mapping(cl_mem memory, const void *pointer);
