/* Contexts, and the backend's table. */
#include <stdlib.h>

#include "core/exit.h"
#include "devices/cuda/gpu.h"

static void empty(Attachment *attachment) {
    ENTER_GPU(attachment);
    free_spares(attachment);
    close_lanes(attachment);
    if (attachment->stream) CUDA(cuStreamDestroy(attachment->stream));
    if (attachment->witness) CUDA(cuMemFree(attachment->witness));
}

/* With the GPU's lock. */
static void detach(Attachment *attachment) {
    if (--attachment->contexts) return;
    if (attachment->gpu->attachment == attachment) attachment->gpu->attachment = NULL;
    empty(attachment);
    cuda.cuDevicePrimaryCtxRelease(attachment->gpu->handle);
    free(attachment);
}

static CUresult furnish(Attachment *attachment) {
    ENTER_GPU(attachment);
    CUDA_TRY(CUDA(cuStreamCreate(&attachment->stream, CU_STREAM_NON_BLOCKING)));
    CUDA_TRY(CUDA(cuMemAlloc(&attachment->witness, 1)));
    return CUDA(cuPointerGetAttribute(&attachment->witness_id, CU_POINTER_ATTRIBUTE_BUFFER_ID, attachment->witness));
}

static bool is_usable(Attachment *attachment) {
    ENTER_GPU(attachment);
    return !cuda_context_is_gone;
}

/* With the GPU's lock. */
static CUresult attach(Gpu *gpu) {
    if (gpu->attachment && is_usable(gpu->attachment)) return gpu->attachment->contexts++, CUDA_SUCCESS;
    Attachment *attachment = calloc(1, sizeof *attachment);
    if (!attachment) return CUDA_ERROR_OUT_OF_MEMORY;
    attachment->gpu = gpu, attachment->contexts = 1;
    CUresult result = cuda.cuDevicePrimaryCtxRetain(&attachment->context, gpu->handle);
    if (result) return free(attachment), result;
    if ((result = furnish(gpu->attachment = attachment))) detach(attachment);
    return result;
}

static void close_context(cl_context context) {
    Attachment **attachments = context->backend;
    if (!exit_enter(EXIT_BEGUN)) return;
    for (cl_uint index = 0; index < context->device_count && attachments[index]; index++) {
        Gpu *gpu = attachments[index]->gpu;
        free_spares(attachments[index]);
        pthread_mutex_lock(&gpu->lock);
        detach(attachments[index]);
        pthread_mutex_unlock(&gpu->lock);
    }
    exit_leave(EXIT_BEGUN);
    free(attachments);
}

static cl_int attach_all(cl_context context, Attachment **attachments) {
    for (cl_uint index = 0; index < context->device_count; index++) {
        Gpu *gpu = gpu_of(context->devices[index]);
        REQUIRE(!gpu->description.obstacle, CL_DEVICE_NOT_AVAILABLE, "%s", gpu->description.obstacle);
        pthread_mutex_lock(&gpu->lock);
        CUresult result = attach(gpu);
        if (!result) attachments[index] = gpu->attachment;
        pthread_mutex_unlock(&gpu->lock);
        if (result) return cuda_failure(context, result, "opening the GPU"), CL_DEVICE_NOT_AVAILABLE;
    }
    return CL_SUCCESS;
}

static cl_int open_context(cl_context context) {
    context->backend = calloc(context->device_count, sizeof(Attachment *));
    REQUIRE_ALLOCATED(context->backend);
    cl_int error = attach_all(context, context->backend);
    exit_watch_beginning();
    if (error != CL_SUCCESS) close_context(context);
    return error;
}

static CUresult copy_in(Attachment *attachment, void *destination, const void *source, size_t size) {
    ENTER_GPU(attachment);
    return copy_and_wait(attachment, destination, source, size);
}

static cl_int copy_now(cl_context context, void *destination, const void *source, size_t size) {
    CUresult result = copy_in(first_attachment(context), destination, source, size);
    return result ? cuda_failure(context, result, "a copy") : CL_SUCCESS;
}

const Backend cuda_backend = {
    .open_context = open_context,
    .close_context = close_context,
    .open_queue = stream_open,
    .close_queue = stream_close,
    .allocate = gpu_allocate,
    .free = gpu_free,
    .has_own_memory = true,
    .copy_now = copy_now,
    .load = gpu_load,
    .unload = gpu_unload,
    .choose_local_size = gpu_choose_local_size,
    .check_launch = gpu_check_launch,
    .submit = stream_submit,
    .assist = stream_assist,
    .expect = stream_expect,
    .forget_plan = forget_graph,
    .barrier_after_stream = barrier_after_stream,
    .hold_stream = stream_hold_other,
};
