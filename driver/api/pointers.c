#include "api/pointers.h"

#include "core/pointer_users.h"

cl_int check_pointer_queue(cl_command_queue queue) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE(has_pointers(queue->device), CL_INVALID_OPERATION, "the device has only buffers");
    return CL_SUCCESS;
}

cl_int allocation_create(cl_context context, AllocationKind kind, cl_bitfield flags, size_t size, cl_uint alignment,
                         cl_mem *allocation) {
    REQUIRE(has_pointers(context->devices[0]), CL_INVALID_OPERATION, "the device has only buffers");
    uint64_t limit = context->devices[0]->max_allocation;
    REQUIRE(size && size <= limit, CL_INVALID_BUFFER_SIZE, "the size %zu is not between 1 and %lu", size, limit);
    REQUIRE(__builtin_popcount(alignment) <= 1 && alignment <= BUFFER_ALIGNMENT, CL_INVALID_VALUE,
            "the alignment %u is not a power of two up to %d", alignment, BUFFER_ALIGNMENT);
    TRY(memory_allocate(context, kind, flags, size, allocation));
    if (memory_list(*allocation, kind)) return CL_SUCCESS;
    object_release(*allocation);
    return refuse(CL_OUT_OF_HOST_MEMORY, "no memory for the list of allocations");
}

static cl_int free_held(cl_mem allocation, void *address, bool is_svm, bool waits) {
    AllocationKind kind = allocation && allocation->data == address ? allocation->allocation.kind : ALLOCATION_NONE;
    bool suits = is_svm ? kind == ALLOCATION_SVM : kind >= ALLOCATION_HOST;
    if (suits && waits) TRY(pointer_users_await(allocation));
    REQUIRE(suits && memory_unlist(allocation), CL_INVALID_VALUE,
            "%p is not the start of this context's %s, or is freed already", address, is_svm ? "SVM" : "USM");
    return object_release(allocation);
}

cl_int allocation_free(cl_context context, void *address, bool is_svm, bool waits) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    if (!address) return CL_SUCCESS;
    cl_mem allocation = addresses_hold(context, address);
    cl_int error = free_held(allocation, address, is_svm, waits);
    object_drop(allocation);
    return error;
}

cl_int hold_range(cl_context context, const void *address, size_t size, cl_int invalid, cl_mem *allocation) {
    cl_mem found = *allocation = hold_allocation(context, address);
    if (!found) return CL_SUCCESS;
    size_t offset = (const char *)address - found->data, limit = found->size;
    if (fits(offset, size, limit)) return CL_SUCCESS;
    object_drop(found);
    *allocation = NULL;
    return refuse(invalid, "%zu bytes at %zu pass the end of an allocation of %zu", size, offset, limit);
}

/* It gives up the caller's holds on the allocations. */
static cl_int enqueue_user(cl_command_queue queue, Command *command, cl_mem written, cl_mem read, Waits waits,
                           bool blocking) {
    if (command && (written || read))
        command->pointers = (PointerUse){.named = command->memory, .named_count = COUNT(command->memory)};
    object_drop(written);
    object_drop(read);
    return enqueue(queue, command, waits, blocking);
}

cl_int enqueue_pointer_copy(cl_command_queue queue, cl_uint type, void *destination, const void *source, size_t size,
                            Waits waits, bool blocking) {
    REQUIRE(destination && source, CL_INVALID_VALUE, "a pointer is null");
    uintptr_t to = (uintptr_t)destination, from = (uintptr_t)source;
    REQUIRE(MAX(to, from) - MIN(to, from) >= size, CL_MEM_COPY_OVERLAP, "source and destination overlap");
    cl_mem written, read;
    TRY(hold_range(queue->context, destination, size, CL_INVALID_VALUE, &written));
    cl_int error = hold_range(queue->context, source, size, CL_INVALID_VALUE, &read);
    if (error != CL_SUCCESS) return object_drop(written), error;
    Command *copy = linear_copy_command(type, written, destination, read, source, size);
    return enqueue_user(queue, copy, written, read, waits, blocking);
}

cl_int enqueue_pointer_fill(cl_command_queue queue, cl_uint type, void *address, const void *pattern,
                            size_t pattern_size, size_t size, Waits waits) {
    REQUIRE(address, CL_INVALID_VALUE, "the pointer is null");
    TRY(check_pattern(pattern, pattern_size, (uintptr_t)address, size));
    cl_mem written;
    TRY(hold_range(queue->context, address, size, CL_INVALID_VALUE, &written));
    Command *fill =
        fill_command(type, written, (Place){address, size, size}, (size_t[]){size, 1, 1}, pattern, pattern_size);
    return enqueue_user(queue, fill, written, NULL, waits, false);
}

Command *migration_command(cl_command_queue queue, cl_uint type, cl_uint count, const void *const *addresses,
                           const size_t *sizes, cl_bitfield flags) {
    if (!queue->context->operations->has_own_memory || flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)
        return empty_command(type);
    MigrationCommand *self = command_create(type, WORK_MIGRATE, sizeof *self + count * sizeof *self->ranges);
    if (!self) return NULL;
    self->to_host = flags & CL_MIGRATE_MEM_OBJECT_HOST;
    for (cl_uint index = 0; index < count; index++) {
        cl_mem found = hold_allocation(queue->context, addresses[index]);
        if (found && found->storage == STORAGE_SHARED) {
            size_t size = sizes ? sizes[index] : 0, left = found->data + found->size - (const char *)addresses[index];
            self->ranges[self->count++] =
                size ? (Bytes){addresses[index], MIN(size, left)} : (Bytes){found->data, found->size};
        }
        object_drop(found);
    }
    return &self->command;
}
