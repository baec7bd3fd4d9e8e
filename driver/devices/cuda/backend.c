/* Contexts, and the backend's table. */
#include <string.h>

#include "devices/cuda/gpu.h"

static CUresult make_signals(Gpu *gpu) {
    enum { APART = 128, SIZE = SIGNAL_COUNT * APART };
    Signal *first = gpu->signals;
    if (!first->counter) CUDA_TRY(cuda.cuMemAlloc((void **)&first->counter, SIZE));
    if (!first->signal) CUDA_TRY(cuda.cuMemHostAlloc((void **)&first->signal, SIZE, CU_MEMHOSTALLOC_DEVICEMAP));
    memset((void *)first->signal, 0, SIZE);
    for (int index = 1; index < SIGNAL_COUNT; index++) {
        first[index].counter = first->counter + index * APART / sizeof(uint32_t);
        first[index].signal = first->signal + index * APART / sizeof(uint32_t);
    }
    return copy_and_wait(gpu, first->counter, (void *)first->signal, SIZE);
}

static CUresult open_gpu(Gpu *gpu) {
    if (!gpu->context) CUDA_TRY(cuda.cuDevicePrimaryCtxRetain(&gpu->context, gpu->handle));
    if (gpu->is_open) return CUDA_SUCCESS;
    gpu_enter(gpu);
    CUresult result = gpu->stream ? CUDA_SUCCESS : cuda.cuStreamCreate(&gpu->stream, CU_STREAM_NON_BLOCKING);
    if (!result) result = make_signals(gpu);
    gpu_leave();
    gpu->is_open = !result;
    return result;
}

static cl_int open_context(cl_context context) {
    for (cl_uint index = 0; index < context->device_count; index++) {
        Gpu *gpu = gpu_of(context->devices[index]);
        gpu->device.platform->describe_devices();
        REQUIRE(!gpu->description.obstacle, CL_DEVICE_NOT_AVAILABLE, "%s", gpu->description.obstacle);
        pthread_mutex_lock(&gpu->lock);
        CUresult result = open_gpu(gpu);
        pthread_mutex_unlock(&gpu->lock);
        if (result) return cuda_failure(context, result, "opening the GPU"), CL_DEVICE_NOT_AVAILABLE;
    }
    return CL_SUCCESS;
}

static cl_int copy_now(cl_context context, void *destination, const void *source, size_t size) {
    gpu_enter(first_gpu(context));
    CUresult result = copy_and_wait(first_gpu(context), destination, source, size);
    gpu_leave();
    return result ? cuda_failure(context, result, "a copy") : CL_SUCCESS;
}

const Backend cuda_backend = {
    .open_context = open_context,
    .close_context = gpu_free_spares,
    .open_queue = stream_open,
    .close_queue = stream_close,
    .allocate = gpu_allocate,
    .free = gpu_free,
    .allocate_staging = gpu_allocate_staging,
    .free_staging = gpu_free_staging,
    .copy_now = copy_now,
    .load = gpu_load,
    .unload = gpu_unload,
    .choose_local_size = gpu_choose_local_size,
    .submit = stream_submit,
    .assist = stream_assist,
    .expect = stream_expect,
};
