/* Unified shared memory, which SYCL is built on. */
#include "api/pointers.h"

enum { PLACEMENTS = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL };

static cl_int read_flags(const cl_properties *properties, AllocationKind kind, cl_bitfield *flags) {
    size_t count;
    TRY(count_properties(properties, CL_INVALID_PROPERTY, &count));
    for (; properties && *properties; properties += 2) {
        REQUIRE(*properties == CL_MEM_ALLOC_FLAGS_INTEL, CL_INVALID_PROPERTY,
                "no property of an allocation has the number 0x%lx", *properties);
        *flags = properties[1];
    }
    cl_bitfield allowed = CL_MEM_ALLOC_WRITE_COMBINED_INTEL | (kind == ALLOCATION_SHARED ? PLACEMENTS : 0);
    REQUIRE(!(*flags & ~allowed) && (*flags & PLACEMENTS) != PLACEMENTS, CL_INVALID_PROPERTY,
            "the flags 0x%lx do not suit this kind of allocation", *flags);
    return CL_SUCCESS;
}

/* SYCL allocates for a sub-device in the context of its parent. */
static bool belongs_to(cl_context context, cl_device_id device) {
    while (device && context_device_index(context, device) < 0) device = device->parent;
    return device;
}

static cl_int allocate(cl_context context, AllocationKind kind, cl_device_id device, const cl_properties *properties,
                       size_t size, cl_uint alignment, void **address) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    if (device || kind == ALLOCATION_DEVICE) {
        REQUIRE_HANDLE(device, CL_INVALID_DEVICE);
        REQUIRE(belongs_to(context, device), CL_INVALID_DEVICE, "the device is not the context's");
    }
    cl_bitfield flags = 0;
    TRY(read_flags(properties, kind, &flags));
    cl_mem created;
    cl_int error = allocation_create(context, kind, CL_MEM_READ_WRITE, size, alignment, &created);
    if (error != CL_SUCCESS) return error == CL_MEM_OBJECT_ALLOCATION_FAILURE ? CL_OUT_OF_RESOURCES : error;
    created->allocation.device = object_hold(device);
    created->allocation.flags = flags;
    *address = created->data;
    return CL_SUCCESS;
}

void *clHostMemAllocINTEL(cl_context context, const cl_properties *properties, size_t size, cl_uint alignment,
                          cl_int *error) {
    RETURN_CREATED(void *, error, allocate, context, ALLOCATION_HOST, NULL, properties, size, alignment);
}

void *clDeviceMemAllocINTEL(cl_context context, cl_device_id device, const cl_properties *properties, size_t size,
                            cl_uint alignment, cl_int *error) {
    RETURN_CREATED(void *, error, allocate, context, ALLOCATION_DEVICE, device, properties, size, alignment);
}

void *clSharedMemAllocINTEL(cl_context context, cl_device_id device, const cl_properties *properties, size_t size,
                            cl_uint alignment, cl_int *error) {
    RETURN_CREATED(void *, error, allocate, context, ALLOCATION_SHARED, device, properties, size, alignment);
}

cl_int clMemFreeINTEL(cl_context context, void *address) { return allocation_free(context, address, false, false); }

cl_int clMemBlockingFreeINTEL(cl_context context, void *address) {
    return allocation_free(context, address, false, true);
}

static cl_int describe(cl_mem memory, cl_uint name, Answer answer) {
    static const struct _cl_mem unknown;
    const struct _cl_mem *found = memory && memory->allocation.kind >= ALLOCATION_HOST ? memory : &unknown;
    switch (name) {
    case CL_MEM_ALLOC_TYPE_INTEL:
        if (found == &unknown) return ANSWER(cl_uint, CL_MEM_TYPE_UNKNOWN_INTEL);
        return ANSWER(cl_uint, CL_MEM_TYPE_HOST_INTEL + found->allocation.kind - ALLOCATION_HOST);
    case CL_MEM_ALLOC_BASE_PTR_INTEL: return ANSWER(void *, found->data);
    case CL_MEM_ALLOC_SIZE_INTEL: return ANSWER(size_t, found->size);
    case CL_MEM_ALLOC_DEVICE_INTEL: return ANSWER(cl_device_id, found->allocation.device);
    case CL_MEM_ALLOC_FLAGS_INTEL: return ANSWER(cl_bitfield, found->allocation.flags);
    default: return UNKNOWN_QUERY(name);
    }
}

cl_int clGetMemAllocInfoINTEL(cl_context context, const void *address, cl_uint name, size_t capacity, void *value,
                              size_t *size) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    cl_mem memory = addresses_hold(context, address);
    cl_int error = describe(memory, name, (Answer){capacity, value, size});
    object_drop(memory);
    return error;
}

cl_int clEnqueueMemFillINTEL(cl_command_queue queue, void *address, const void *pattern, size_t pattern_size,
                             size_t size, WAIT_PARAMETERS) {
    TRY(check_pointer_queue(queue));
    return enqueue_pointer_fill(queue, CL_COMMAND_MEMFILL_INTEL, address, pattern, pattern_size, size, WAITS);
}

cl_int clEnqueueMemsetINTEL(cl_command_queue queue, void *address, cl_int value, size_t size, WAIT_PARAMETERS) {
    return clEnqueueMemFillINTEL(queue, address, &(char){value}, 1, size, wait_count, wait_list, event);
}

cl_int clEnqueueMemcpyINTEL(cl_command_queue queue, cl_bool blocking, void *destination, const void *source,
                            size_t size, WAIT_PARAMETERS) {
    TRY(check_pointer_queue(queue));
    return enqueue_pointer_copy(queue, CL_COMMAND_MEMCPY_INTEL, destination, source, size, WAITS, blocking);
}

cl_int clEnqueueMigrateMemINTEL(cl_command_queue queue, const void *address, size_t size, cl_bitfield flags,
                                WAIT_PARAMETERS) {
    TRY(check_pointer_queue(queue));
    TRY(check_migration_flags(flags));
    return enqueue(queue, migration_command(queue, CL_COMMAND_MIGRATEMEM_INTEL, size != 0, &address, &size, flags),
                   WAITS, false);
}

cl_int clEnqueueMemAdviseINTEL(cl_command_queue queue, const void *address, size_t size, cl_uint advice,
                               WAIT_PARAMETERS) {
    TRY(check_pointer_queue(queue));
    return enqueue(queue, empty_command(CL_COMMAND_MEMADVISE_INTEL), WAITS, false);
}
