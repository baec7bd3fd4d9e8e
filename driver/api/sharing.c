/* Memory and order, shared with other libraries that use CUDA. A GPU is named by its ordinal, a stream by its handle.
 */
#include "api/entry.h"
#include "core/event.h"

static cl_int check_sharing(cl_context context) {
    REQUIRE(context->devices[0]->description->nvidia, CL_INVALID_OPERATION, "the device is not one of CUDA's");
    return CL_SUCCESS;
}

typedef struct {
    ReleaseFunction release;
    void *data;
} Loan;

static void end_loan(void *memory, void *argument) {
    Loan loan = *(Loan *)argument;
    free(argument);
    loan.release(loan.data);
}

static cl_int borrow(cl_context context, cl_int ordinal, void *address, size_t size, ReleaseFunction release,
                     void *data, cl_mem *buffer) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    TRY(check_sharing(context));
    REQUIRE(context->device_count == 1 && context->devices[0]->description->nvidia->ordinal == (cl_uint)ordinal,
            CL_INVALID_DEVICE, "the memory is that of GPU %d, which is not the context's one device", ordinal);
    REQUIRE(address && size, CL_INVALID_VALUE, "the memory is empty");
    cl_mem memory;
    TRY(memory_borrow(context, address, size, &memory));
    Loan *loan = release ? malloc(sizeof *loan) : NULL;
    if (loan) *loan = (Loan){release, data};
    if (release && (!loan || object_add_destructor(memory, context, end_loan, loan) != CL_SUCCESS)) {
        free(loan), object_release(memory);
        return refuse(CL_OUT_OF_HOST_MEMORY, "no memory for a callback");
    }
    *buffer = memory;
    return CL_SUCCESS;
}

/* `release` is called once the buffer is released and its commands have ended, unless this fails. */
cl_mem clBorrowMemoryCRULLER(cl_context context, cl_int ordinal, void *address, size_t size, ReleaseFunction release,
                             void *data, cl_int *error) {
    RETURN_CREATED(cl_mem, error, borrow, context, ordinal, address, size, release, data);
}

cl_int clLendMemoryCRULLER(cl_mem buffer, void **address, cl_int *ordinal) {
    REQUIRE_HANDLE(buffer, CL_INVALID_MEM_OBJECT);
    TRY(check_sharing(buffer->context));
    REQUIRE(buffer->type == CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT, "an image is given for a buffer");
    REQUIRE(address && ordinal, CL_INVALID_VALUE, "a pointer is null");
    cl_mem whole = buffer->around ?: buffer->parent ?: buffer;
    atomic_compare_exchange_strong(&whole->storage, &(Storage){STORAGE_DEVICE}, STORAGE_LENT);
    *address = buffer->data;
    *ordinal = buffer->context->devices[0]->description->nvidia->ordinal;
    return CL_SUCCESS;
}

cl_int clWaitForStreamCRULLER(cl_command_queue queue, void *stream) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    TRY(check_sharing(queue->context));
    Command *barrier;
    TRY(queue->context->operations->barrier_after_stream(queue, stream, &barrier));
    return enqueue(queue, barrier, (Waits){0}, false);
}

/* A stream can wait only for work that another has. So while the queue holds some back, the host waits. */
cl_int clMakeStreamWaitCRULLER(cl_command_queue queue, void *stream) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    TRY(check_sharing(queue->context));
    cl_event marker;
    TRY(enqueue(queue, empty_command(CL_COMMAND_MARKER), (Waits){.event = &marker}, false));
    cl_int error = is_issued((Command *)marker) ? queue->context->operations->hold_stream(stream, (Command *)marker)
                                                : event_wait(marker);
    object_release(marker);
    return error;
}
