/* Buffers, images and samplers. */
#pragma once

#include "core/addresses.h"
#include "core/device.h"

/* What the application has a pointer to. All but the first two are buffers whose handle it never sees. */
typedef enum {
    ALLOCATION_NONE,
    ALLOCATION_BUFFER, /* with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT */
    ALLOCATION_SVM,
    ALLOCATION_HOST, /* this and the rest are USM */
    ALLOCATION_DEVICE,
    ALLOCATION_SHARED,
} AllocationKind;

struct _cl_mem {
    Object object;
    cl_context context; /* held */
    cl_uint type;       /* a CL_MEM_OBJECT_ value */
    cl_bitfield flags;
    size_t size;
    char *data; /* the address that kernels and commands use */
    _Atomic Storage storage;
    void *host_pointer; /* under CL_MEM_USE_HOST_PTR */
    cl_mem parent;      /* held: the object whose storage this one shares */
    size_t offset;      /* in the parent */
    cl_properties properties[3];
    size_t property_count;
    cl_mem around; /* held: the allocation that the host pointer lies in, or NULL */
    Image image;   /* as kernels see it; zeros for a buffer */

    struct {
        AllocationKind kind;
        AddressRange range;
        cl_device_id device; /* held: that of USM, or NULL */
        cl_bitfield flags;   /* of USM */
    } allocation;

    pthread_mutex_t lock; /* guards the rest */
    cl_mem window;        /* while it is mapped: the latest in which it is, or NULL */
    size_t window_offset; /* of its first byte, in this object */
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
/* A buffer in the storage that this kind of allocation has. It is not listed yet. */
cl_int memory_allocate(cl_context context, AllocationKind kind, cl_bitfield flags, size_t size, cl_mem *memory);
/* A buffer on device memory that is somebody else's. */
cl_int memory_borrow(cl_context context, void *address, size_t size, cl_mem *memory);
/* A sub-buffer, or an image on a buffer or on another image. */
cl_int memory_create_view(cl_mem parent, cl_uint type, cl_bitfield flags, size_t offset, size_t size, cl_mem *memory);

/* From now on pointers into it lead to it. False for want of memory, or if such memory overlaps it. */
bool memory_list(cl_mem memory, AllocationKind kind);
/* False if it was not listed. */
bool memory_unlist(cl_mem memory);
/* Whether a pointer into it can lead nowhere else. The application's own memory may go on at either side. */
static inline bool bounds_pointers(cl_mem memory) { return !memory->host_pointer; }
/* The listed memory that has this byte and bounds pointers, with a hold, or NULL. */
cl_mem hold_allocation(cl_context context, const void *address);

struct Mapping {
    Mapping *next;
    void *pointer;
    cl_mem window; /* held: host memory that stands in for the mapped part of a device's, or NULL */
    size_t offset;
    size_t size[3];
    bool written;
};

/* Sets the mapping's `pointer` and `window`. `span` counts the bytes from its first to its last. */
cl_int memory_place_mapping(cl_mem memory, Mapping *mapping, size_t span);
void mapping_free(Mapping *mapping);
void memory_add_mapping(cl_mem memory, Mapping *mapping);
/* Removes and returns a mapping at that address, if there is one. */
Mapping *memory_take_mapping(cl_mem memory, const void *pointer);
