/* Pipes. Kernels do all the work on them. */
#include "api/platform.h"
#include "device_side.h"

static cl_int create_pipe(cl_context context, cl_bitfield flags, cl_uint packet_bytes, cl_uint capacity,
                          const intptr_t *properties, cl_mem *created) {
    enum { FLAGS = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS };
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    REQUIRE(is_cpu(context->devices[0]), CL_INVALID_OPERATION, "the device has no pipes");
    REQUIRE(!(flags & ~(cl_bitfield)FLAGS), CL_INVALID_VALUE, "the flags 0x%lx do not suit a pipe", flags);
    REQUIRE(!properties || !*properties, CL_INVALID_VALUE, "pipes have no property 0x%lx", *properties);
    REQUIRE(capacity && packet_bytes && packet_bytes <= MAX_PACKET_BYTES, CL_INVALID_PIPE_SIZE,
            "a pipe has at least one packet, of 1 to %d bytes", MAX_PACKET_BYTES);
    size_t start = round_up(sizeof(PipeHead) + (size_t)capacity * sizeof(uint32_t), BUFFER_ALIGNMENT);
    size_t size = start + (size_t)capacity * packet_bytes;
    REQUIRE(size <= context->devices[0]->max_allocation, CL_MEM_OBJECT_ALLOCATION_FAILURE,
            "the pipe takes %zu bytes, more than the device allocates", size);
    TRY(memory_create(context, CL_MEM_OBJECT_PIPE, flags ?: FLAGS, size, NULL, created));
    PipeHead *head = memset((*created)->data, PACKET_STATE_EMPTY, start);
    *head = (PipeHead){.packets = start, .capacity = capacity, .packet_bytes = packet_bytes};
    (*created)->property_count = properties != NULL;
    return CL_SUCCESS;
}

cl_mem clCreatePipe(cl_context context, cl_bitfield flags, cl_uint packet_bytes, cl_uint capacity,
                    const intptr_t *properties, cl_int *error) {
    RETURN_CREATED(cl_mem, error, create_pipe, context, flags, packet_bytes, capacity, properties);
}

cl_int clGetPipeInfo(cl_mem pipe, cl_uint name, size_t capacity, void *value, size_t *size) {
    REQUIRE_HANDLE(pipe, CL_INVALID_MEM_OBJECT);
    REQUIRE(pipe->type == CL_MEM_OBJECT_PIPE, CL_INVALID_MEM_OBJECT, "the memory object is no pipe");
    const PipeHead *head = (const PipeHead *)pipe->data;
    Answer answer = {capacity, value, size};
    switch (name) {
    case CL_PIPE_PACKET_SIZE: return ANSWER(cl_uint, head->packet_bytes);
    case CL_PIPE_MAX_PACKETS: return ANSWER(cl_uint, head->capacity);
    case CL_PIPE_PROPERTIES: return ANSWER_ARRAY(pipe->properties, pipe->property_count);
    default: return UNKNOWN_QUERY(name);
    }
}
