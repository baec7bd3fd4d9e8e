#include "api/pointers.h"

static cl_int read_properties(const cl_properties *properties, size_t *count, bool *has_address) {
    TRY(count_properties(properties, CL_INVALID_PROPERTY, count));
    for (; properties && *properties; properties += 2) {
        REQUIRE(*properties == CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_INVALID_PROPERTY,
                "no buffer property has the number 0x%lx", *properties);
        *has_address = properties[1];
    }
    return CL_SUCCESS;
}

static cl_int create_buffer(cl_context context, const cl_properties *properties, cl_bitfield flags, size_t size,
                            void *host_pointer, cl_mem *buffer) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    size_t property_count;
    bool has_address = false;
    TRY(read_properties(properties, &property_count, &has_address));
    REQUIRE(!has_address || has_pointers(context->devices[0]), CL_INVALID_OPERATION, "the device shows no addresses");
    TRY(check_memory_flags(&flags, host_pointer, NULL));
    uint64_t limit = context->devices[0]->max_allocation;
    REQUIRE(size && size <= limit, CL_INVALID_BUFFER_SIZE, "the size %zu is not between 1 and %lu", size, limit);
    cl_mem around = NULL;
    if (flags & CL_MEM_USE_HOST_PTR) TRY(hold_range(context, host_pointer, size, CL_INVALID_BUFFER_SIZE, &around));
    object_drop(around);
    TRY(memory_create(context, CL_MEM_OBJECT_BUFFER, flags, size, host_pointer, buffer));
    if (properties) memcpy((*buffer)->properties, properties, property_count * sizeof *properties);
    (*buffer)->property_count = property_count;
    /* If that fails, pointers into it count as unknown, which is only slower. */
    if (has_address) memory_list(*buffer, ALLOCATION_BUFFER);
    return CL_SUCCESS;
}

cl_mem clCreateBuffer(cl_context context, cl_bitfield flags, size_t size, void *host_pointer, cl_int *error) {
    RETURN_CREATED(cl_mem, error, create_buffer, context, NULL, flags, size, host_pointer);
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_properties *properties, cl_bitfield flags, size_t size,
                                    void *host_pointer, cl_int *error) {
    RETURN_CREATED(cl_mem, error, create_buffer, context, properties, flags, size, host_pointer);
}

static cl_int check_range(cl_mem buffer, size_t offset, size_t size) {
    REQUIRE(fits(offset, size, buffer->size), CL_INVALID_VALUE, "%zu bytes at %zu pass the end of a buffer of %zu",
            size, offset, buffer->size);
    return CL_SUCCESS;
}

static cl_int create_sub_buffer(cl_mem buffer, cl_bitfield flags, cl_uint type, const cl_buffer_region *region,
                                cl_mem *created) {
    REQUIRE_HANDLE(buffer, CL_INVALID_MEM_OBJECT);
    REQUIRE(buffer->type == CL_MEM_OBJECT_BUFFER && !buffer->parent, CL_INVALID_MEM_OBJECT,
            "the parent is an image or a sub-buffer");
    TRY(check_memory_flags(&flags, NULL, buffer));
    REQUIRE(type == CL_BUFFER_CREATE_TYPE_REGION && region, CL_INVALID_VALUE, "a sub-buffer needs a region");
    REQUIRE(region->size, CL_INVALID_BUFFER_SIZE, "the region is empty");
    TRY(check_range(buffer, region->origin, region->size));
    REQUIRE(region->origin % BUFFER_ALIGNMENT == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET, "%zu is not a multiple of %d",
            region->origin, BUFFER_ALIGNMENT);
    return memory_create_view(buffer, CL_MEM_OBJECT_BUFFER, flags, region->origin, region->size, created);
}

cl_mem clCreateSubBuffer(cl_mem buffer, cl_bitfield flags, cl_uint type, const void *region, cl_int *error) {
    RETURN_CREATED(cl_mem, error, create_sub_buffer, buffer, flags, type, region);
}

static cl_int check_transfer(cl_command_queue queue, cl_mem buffer, size_t offset, size_t size, const void *pointer,
                             cl_bitfield access) {
    TRY(check_buffer(queue, buffer));
    TRY(check_range(buffer, offset, size));
    REQUIRE(pointer, CL_INVALID_VALUE, "the host pointer is null");
    return check_host_access(buffer, access);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                           void *pointer, WAIT_PARAMETERS) {
    TRY(check_transfer(queue, buffer, offset, size, pointer, CL_MAP_READ));
    Command *read = linear_copy_command(CL_COMMAND_READ_BUFFER, NULL, pointer, buffer, buffer->data + offset, size);
    return enqueue(queue, read, WAITS, blocking);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                            const void *pointer, WAIT_PARAMETERS) {
    TRY(check_transfer(queue, buffer, offset, size, pointer, CL_MAP_WRITE));
    Command *write = linear_copy_command(CL_COMMAND_WRITE_BUFFER, buffer, buffer->data + offset, NULL, pointer, size);
    return enqueue(queue, write, WAITS, blocking);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem destination, size_t source_offset,
                           size_t destination_offset, size_t size, WAIT_PARAMETERS) {
    TRY(check_buffer(queue, source));
    TRY(check_buffer(queue, destination));
    TRY(check_range(source, source_offset, size));
    TRY(check_range(destination, destination_offset, size));
    char *from = source->data + source_offset, *to = destination->data + destination_offset;
    REQUIRE(from + size <= to || to + size <= from, CL_MEM_COPY_OVERLAP, "source and destination overlap");
    return enqueue(queue, linear_copy_command(CL_COMMAND_COPY_BUFFER, destination, to, source, from, size), WAITS,
                   false);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                           size_t offset, size_t size, WAIT_PARAMETERS) {
    TRY(check_buffer(queue, buffer));
    TRY(check_range(buffer, offset, size));
    TRY(check_pattern(pattern, pattern_size, offset, size));
    Place place = {buffer->data + offset, size, size};
    Command *fill = fill_command(CL_COMMAND_FILL_BUFFER, buffer, place, (size_t[]){size, 1, 1}, pattern, pattern_size);
    return enqueue(queue, fill, WAITS, false);
}

static cl_int map_buffer(cl_command_queue queue, cl_mem buffer, bool blocking, cl_bitfield flags, size_t offset,
                         size_t size, Waits waits, void **pointer) {
    TRY(check_buffer(queue, buffer));
    TRY(check_range(buffer, offset, size));
    REQUIRE(size, CL_INVALID_VALUE, "the region is empty");
    return enqueue_map(queue, buffer, flags, offset, (size_t[]){size, 1, 1}, waits, blocking, pointer);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_bitfield flags, size_t offset,
                         size_t size, WAIT_PARAMETERS, cl_int *error) {
    RETURN_CREATED(void *, error, map_buffer, queue, buffer, blocking, flags, offset, size, WAITS);
}
