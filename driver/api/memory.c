/* What buffers and images have in common. */
#include "api/entry.h"

enum {
    KERNEL_ACCESS = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
    HOST_ACCESS = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
    STORAGE = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    MAP_WRITES = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION,
};

DEFINE_RETAIN_AND_RELEASE(MemObject, cl_mem, CL_INVALID_MEM_OBJECT)

static cl_int inherit_flags(cl_bitfield *flags, cl_bitfield parent) {
    cl_bitfield kernel = *flags & KERNEL_ACCESS, host = *flags & HOST_ACCESS;
    REQUIRE(!(*flags & STORAGE), CL_INVALID_VALUE, "the flags for a host pointer come from the parent");
    REQUIRE(!kernel || !(parent & (CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY)) || parent & kernel, CL_INVALID_VALUE,
            "kernels would have more access than to the parent");
    REQUIRE(!host || host == CL_MEM_HOST_NO_ACCESS || !(parent & HOST_ACCESS) || parent & host, CL_INVALID_VALUE,
            "the host would have more access than to the parent");
    *flags |= parent & (STORAGE | (kernel ? 0 : KERNEL_ACCESS) | (host ? 0 : HOST_ACCESS));
    return CL_SUCCESS;
}

cl_int check_memory_flags(cl_bitfield *flags, const void *host_pointer, cl_mem parent) {
    REQUIRE(!(*flags & ~(cl_bitfield)(KERNEL_ACCESS | HOST_ACCESS | STORAGE)), CL_INVALID_VALUE,
            "0x%lx holds unknown flags", *flags);
    REQUIRE(__builtin_popcountl(*flags & KERNEL_ACCESS) <= 1 && __builtin_popcountl(*flags & HOST_ACCESS) <= 1 &&
                (!(*flags & CL_MEM_USE_HOST_PTR) || (*flags & STORAGE) == CL_MEM_USE_HOST_PTR),
            CL_INVALID_VALUE, "the flags 0x%lx exclude each other", *flags);
    bool wants_pointer = *flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    if (parent) TRY(inherit_flags(flags, parent->flags));
    REQUIRE(wants_pointer == (host_pointer != NULL), CL_INVALID_HOST_PTR,
            "a host pointer goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only with them");
    if (!*flags) *flags = CL_MEM_READ_WRITE;
    return CL_SUCCESS;
}

cl_int check_memory(cl_command_queue queue, cl_mem memory) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE_HANDLE(memory, CL_INVALID_MEM_OBJECT);
    REQUIRE(memory->context == queue->context, CL_INVALID_CONTEXT, "the memory object is another context's");
    return CL_SUCCESS;
}

cl_int check_buffer(cl_command_queue queue, cl_mem buffer) {
    TRY(check_memory(queue, buffer));
    REQUIRE(buffer->type == CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT, "an image or a pipe is given for a buffer");
    return CL_SUCCESS;
}

cl_int check_migration_flags(cl_bitfield flags) {
    REQUIRE(!(flags & ~(cl_bitfield)(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)),
            CL_INVALID_VALUE, "0x%lx holds unknown flags", flags);
    return CL_SUCCESS;
}

cl_int check_map_flags(cl_bitfield map_flags) {
    REQUIRE(!(map_flags & ~(cl_bitfield)(CL_MAP_READ | CL_MAP_WRITE)) || map_flags == CL_MAP_WRITE_INVALIDATE_REGION,
            CL_INVALID_VALUE, "0x%lx is no valid set of map flags", map_flags);
    return CL_SUCCESS;
}

cl_int check_host_access(cl_mem memory, cl_bitfield map_flags) {
    TRY(check_map_flags(map_flags));
    REQUIRE(!(map_flags & CL_MAP_READ && memory->flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)),
            CL_INVALID_OPERATION, "the memory object's flags forbid the host to read it");
    REQUIRE(!(map_flags & MAP_WRITES && memory->flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)),
            CL_INVALID_OPERATION, "the memory object's flags forbid the host to write it");
    return CL_SUCCESS;
}

cl_int check_pattern(const void *pattern, size_t pattern_size, size_t start, size_t size) {
    REQUIRE(pattern, CL_INVALID_VALUE, "the pattern is null");
    REQUIRE(__builtin_popcountl(pattern_size) == 1 && pattern_size <= MAX_PATTERN_BYTES, CL_INVALID_VALUE,
            "the pattern's size, %zu, is not a power of two up to %d", pattern_size, MAX_PATTERN_BYTES);
    REQUIRE(start % pattern_size == 0 && size % pattern_size == 0, CL_INVALID_VALUE,
            "start and size must be multiples of the pattern's %zu bytes", pattern_size);
    return CL_SUCCESS;
}

/* Where the device's memory is the host's, both sides are the same and nothing moves. */
static Command *mapping_command(cl_uint type, cl_mem memory, const Mapping *mapping, bool moves) {
    Place device = {memory->data + mapping->offset, memory->image.row_pitch, memory->image.slice_pitch};
    if (memory->type == CL_MEM_OBJECT_BUFFER) device.row_pitch = device.slice_pitch = mapping->size[0];
    Place host = {mapping->pointer, device.row_pitch, device.slice_pitch};
    Command *command = type == CL_COMMAND_UNMAP_MEM_OBJECT
                           ? copy_command(type, memory, device, mapping->window, host, mapping->size)
                           : copy_command(type, mapping->window, host, memory, device, mapping->size);
    if (command) command->mapping = mapping;
    if (command && !moves) ((CopyCommand *)command)->size[0] = 0;
    if (command && (!moves || host.address == device.address)) command->work = WORK_NONE;
    return command;
}

cl_int enqueue_map(cl_command_queue queue, cl_mem memory, cl_bitfield map_flags, size_t offset, const size_t size[3],
                   Waits waits, bool blocking, void **pointer) {
    TRY(check_host_access(memory, map_flags));
    Mapping *mapping = malloc(sizeof *mapping);
    REQUIRE_ALLOCATED(mapping);
    *mapping = (Mapping){.offset = offset, .size = {size[0], size[1], size[2]}, .written = map_flags != CL_MAP_READ};
    size_t span = size[0] + (size[1] - 1) * memory->image.row_pitch + (size[2] - 1) * memory->image.slice_pitch;
    cl_int error = memory_place_mapping(memory, mapping, span);
    if (error != CL_SUCCESS) return mapping_free(mapping), error;

    cl_uint type = memory->type == CL_MEM_OBJECT_BUFFER ? CL_COMMAND_MAP_BUFFER : CL_COMMAND_MAP_IMAGE;
    Command *command = mapping_command(type, memory, mapping, map_flags != CL_MAP_WRITE_INVALIDATE_REGION);
    error = enqueue(queue, command, waits, blocking);
    if (error != CL_SUCCESS) return mapping_free(mapping), error;
    *pointer = mapping->pointer;
    memory_add_mapping(memory, mapping);
    return CL_SUCCESS;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *pointer, WAIT_PARAMETERS) {
    TRY(check_memory(queue, memory));
    Mapping *mapping = memory_take_mapping(memory, pointer);
    REQUIRE(mapping, CL_INVALID_VALUE, "the memory object is not mapped at %p", pointer);
    Command *command = mapping_command(CL_COMMAND_UNMAP_MEM_OBJECT, memory, mapping, mapping->written);
    cl_int error = enqueue(queue, command, WAITS, false);
    if (error == CL_SUCCESS)
        mapping_free(mapping);
    else
        memory_add_mapping(memory, mapping);
    return error;
}

/* A memory object has one home, which all of its context's devices reach. */
cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_bitfield flags,
                                  WAIT_PARAMETERS) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE(count && objects, CL_INVALID_VALUE, "the list is empty");
    for (cl_uint index = 0; index < count; index++) TRY(check_memory(queue, objects[index]));
    TRY(check_migration_flags(flags));
    return enqueue(queue, empty_command(CL_COMMAND_MIGRATE_MEM_OBJECTS), WAITS, false);
}

cl_int clSetMemObjectDestructorCallback(cl_mem memory, MemoryCallback callback, void *data) {
    REQUIRE_HANDLE(memory, CL_INVALID_MEM_OBJECT);
    return object_add_destructor(memory, memory->context, (void (*)(void *, void *))callback, data);
}

/* It has the same on each device. */
static cl_int answer_addresses(Answer answer, cl_mem memory) {
    cl_mem whole = memory->parent ?: memory;
    REQUIRE(memory->type == CL_MEM_OBJECT_BUFFER && whole->allocation.kind, CL_INVALID_OPERATION,
            "the buffer was created without CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT");
    cl_ulong addresses[memory->context->device_count];
    for (size_t index = 0; index < COUNT(addresses); index++) addresses[index] = (uintptr_t)memory->data;
    return ANSWER_ARRAY(addresses, COUNT(addresses));
}

cl_int clGetMemObjectInfo(cl_mem memory, cl_uint name, size_t capacity, void *value, size_t *size) {
    REQUIRE_HANDLE(memory, CL_INVALID_MEM_OBJECT);
    Answer answer = {capacity, value, size};
    switch (name) {
    case CL_MEM_TYPE: return ANSWER(cl_uint, memory->type);
    case CL_MEM_FLAGS: return ANSWER(cl_bitfield, memory->flags);
    case CL_MEM_SIZE: return ANSWER(size_t, is_checking() ? checker->size_of(memory) : memory->size);
    case CL_MEM_HOST_PTR: return ANSWER(void *, memory->host_pointer);
    case CL_MEM_MAP_COUNT: return ANSWER(cl_uint, memory->map_count);
    case CL_MEM_REFERENCE_COUNT: return ANSWER(cl_uint, object_references(memory));
    case CL_MEM_CONTEXT: return ANSWER(cl_context, memory->context);
    case CL_MEM_ASSOCIATED_MEMOBJECT: return ANSWER(cl_mem, memory->parent);
    case CL_MEM_OFFSET: return ANSWER(size_t, memory->offset);
    case CL_MEM_USES_SVM_POINTER:
        return ANSWER(cl_bool, memory->around && memory->around->allocation.kind == ALLOCATION_SVM);
    case CL_MEM_PROPERTIES: return ANSWER_ARRAY(memory->properties, memory->property_count);
    case CL_MEM_DEVICE_ADDRESS_EXT: return answer_addresses(answer, memory);
    default: return UNKNOWN_QUERY(name);
    }
}
