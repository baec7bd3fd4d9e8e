/* Shared virtual memory. It is always coherent, so mapping and migrating only move it ahead of need. */
#include "api/pointers.h"

static cl_int allocate(cl_context context, cl_bitfield flags, size_t size, cl_uint alignment, void **address) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    cl_device_id device = context->devices[0];
    bool fine = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER, atomic = flags & CL_MEM_SVM_ATOMICS;
    cl_bitfield access = flags & ~(cl_bitfield)(CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
    REQUIRE((access <= CL_MEM_WRITE_ONLY || access == CL_MEM_READ_ONLY) && (fine || !atomic), CL_INVALID_VALUE,
            "0x%lx is no valid set of flags", flags);
    cl_bitfield needed = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | (fine ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER : 0) |
                         (atomic ? CL_DEVICE_SVM_ATOMICS : 0);
    REQUIRE(!(needed & ~device->svm_capabilities), CL_INVALID_OPERATION, "no device has this kind of shared memory");
    cl_mem allocation;
    TRY(allocation_create(context, ALLOCATION_SVM, access, size, alignment, &allocation));
    *address = allocation->data;
    return CL_SUCCESS;
}

void *clSVMAlloc(cl_context context, cl_bitfield flags, size_t size, cl_uint alignment) {
    void *address = NULL;
    allocate(context, flags, size, alignment, &address);
    return address;
}

void clSVMFree(cl_context context, void *address) { allocation_free(context, address, true, false); }

static cl_int check_address(cl_command_queue queue, const void *address) {
    TRY(check_pointer_queue(queue));
    REQUIRE(address, CL_INVALID_VALUE, "a pointer is null");
    return CL_SUCCESS;
}

typedef struct {
    ApplicationCommand head;
    SvmFreeCallback callback;
    void *data;
    cl_uint count;
    void *addresses[];
} FreeCommand;

static cl_int run_free(Command *command) {
    FreeCommand *self = (FreeCommand *)command;
    for (cl_uint index = 0; index < self->count; index++) clSVMFree(command->event.context, self->addresses[index]);
    return CL_COMPLETE;
}

static cl_int call_back(Command *command) {
    FreeCommand *self = (FreeCommand *)command;
    self->callback(command->event.queue, self->count, self->addresses, self->data);
    return CL_COMPLETE;
}

cl_int clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void **addresses, SvmFreeCallback callback, void *data,
                        WAIT_PARAMETERS) {
    TRY(check_pointer_queue(queue));
    REQUIRE(!count == !addresses, CL_INVALID_VALUE, "the list of pointers and its length disagree");
    FreeCommand *self = command_create(CL_COMMAND_SVM_FREE, WORK_HOST, sizeof *self + count * sizeof *addresses);
    REQUIRE_ALLOCATED(self);
    Command *command = &self->head.command;
    command->call = callback ? call_back : run_free;
    command->calls_application = callback != NULL;
    self->callback = callback;
    self->data = data;
    self->count = count;
    if (count) memcpy(self->addresses, addresses, count * sizeof *addresses);
    return enqueue(queue, command, WAITS, false);
}

cl_int clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void *destination, const void *source, size_t size,
                          WAIT_PARAMETERS) {
    TRY(check_pointer_queue(queue));
    return enqueue_pointer_copy(queue, CL_COMMAND_SVM_MEMCPY, destination, source, size, WAITS, blocking);
}

cl_int clEnqueueSVMMemFill(cl_command_queue queue, void *address, const void *pattern, size_t pattern_size, size_t size,
                           WAIT_PARAMETERS) {
    TRY(check_pointer_queue(queue));
    return enqueue_pointer_fill(queue, CL_COMMAND_SVM_MEMFILL, address, pattern, pattern_size, size, WAITS);
}

cl_int clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking, cl_bitfield flags, void *address, size_t size,
                       WAIT_PARAMETERS) {
    TRY(check_address(queue, address));
    REQUIRE(size, CL_INVALID_VALUE, "the region is empty");
    TRY(check_map_flags(flags));
    Command *map =
        migration_command(queue, CL_COMMAND_SVM_MAP, 1, &(const void *){address}, &size, CL_MIGRATE_MEM_OBJECT_HOST);
    return enqueue(queue, map, WAITS, blocking);
}

cl_int clEnqueueSVMUnmap(cl_command_queue queue, void *address, WAIT_PARAMETERS) {
    TRY(check_address(queue, address));
    Command *unmap = migration_command(queue, CL_COMMAND_SVM_UNMAP, 1, &(const void *){address}, NULL, 0);
    return enqueue(queue, unmap, WAITS, false);
}

cl_int clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count, const void **addresses, const size_t *sizes,
                              cl_bitfield flags, WAIT_PARAMETERS) {
    TRY(check_pointer_queue(queue));
    REQUIRE(count && addresses, CL_INVALID_VALUE, "the list is empty");
    TRY(check_migration_flags(flags));
    for (cl_uint index = 0; sizes && index < count; index++) {
        cl_mem allocation;
        TRY(hold_range(queue->context, addresses[index], sizes[index], CL_INVALID_VALUE, &allocation));
        object_drop(allocation);
        REQUIRE(allocation || !sizes[index], CL_INVALID_VALUE, "range %u does not lie in an allocation", index);
    }
    return enqueue(queue, migration_command(queue, CL_COMMAND_SVM_MIGRATE_MEM, count, addresses, sizes, flags), WAITS,
                   false);
}
