/* Device and pinned memory. CUDA's own free waits for all work on the GPU, so a little is kept for reuse. */
#include <string.h>

#include "core/thread.h"
#include "devices/cuda/gpu.h"

enum { MOST_SPARE_BYTES = 256 << 20, RETRY_NANOSECONDS = 1000000 };

/* With the lock. */
static void *remove_spare(Spares *spares, size_t index) {
    void *address = spares->blocks[index].address;
    spares->bytes -= spares->blocks[index].size;
    memmove(spares->blocks + index, spares->blocks + index + 1, (--spares->count - index) * sizeof *spares->blocks);
    return address;
}

static void *take_spare(Spares *spares, size_t size) {
    void *address = NULL;
    pthread_mutex_lock(&spares->lock);
    for (size_t index = spares->count; !address && index--;)
        if (spares->blocks[index].size == size) address = remove_spare(spares, index);
    pthread_mutex_unlock(&spares->lock);
    return address;
}

static void free_now(Gpu *gpu, void *address) {
    gpu_enter(gpu);
    cuda.cuMemFree(address);
    gpu_leave();
}

/* With the lock, which is let go during each free. */
static void trim_spares(Gpu *gpu, size_t count, size_t bytes) {
    for (Spares *spares = &gpu->spares; spares->count > count || spares->bytes > bytes;) {
        void *address = remove_spare(spares, 0);
        pthread_mutex_unlock(&spares->lock);
        free_now(gpu, address);
        pthread_mutex_lock(&spares->lock);
    }
}

void gpu_free_spares(cl_context context) {
    Gpu *gpu = first_gpu(context);
    pthread_mutex_lock(&gpu->spares.lock);
    trim_spares(gpu, 0, 0);
    pthread_mutex_unlock(&gpu->spares.lock);
}

/* Memory that several GPUs share is managed: CUDA moves its pages to whichever uses them. */
static bool is_managed(cl_context context) { return context->device_count > 1; }

void gpu_free(cl_context context, void *address, size_t size) {
    Gpu *gpu = first_gpu(context);
    if (is_managed(context) || size > MOST_SPARE_BYTES) return free_now(gpu, address);
    Spares *spares = &gpu->spares;
    pthread_mutex_lock(&spares->lock);
    trim_spares(gpu, MOST_SPARES - 1, MOST_SPARE_BYTES - size);
    spares->blocks[spares->count].address = address;
    spares->blocks[spares->count++].size = size;
    spares->bytes += size;
    pthread_mutex_unlock(&spares->lock);
}

static CUresult allocate_now(cl_context context, void **address, size_t size) {
    gpu_enter(first_gpu(context));
    CUresult result = is_managed(context) ? cuda.cuMemAllocManaged(address, size, CU_MEM_ATTACH_GLOBAL)
                                          : cuda.cuMemAlloc(address, size);
    gpu_leave();
    return result;
}

static void *checked(cl_context context, CUresult result, void *address) {
    if (result) cuda_failure(context, result, "an allocation");
    return result ? NULL : address;
}

void *gpu_allocate(cl_context context, size_t size) {
    void *address = is_managed(context) ? NULL : take_spare(&first_gpu(context)->spares, size);
    if (address) return address;
    uint64_t submitted = streams_submitted();
    CUresult result = allocate_now(context, &address, size);
    /* Commands that are under way may be all that keeps released buffers alive. */
    for (bool is_last_try = false; result == CUDA_ERROR_OUT_OF_MEMORY && !is_last_try;) {
        if (!(is_last_try = streams_have_ended(submitted))) futex_wait(&(uint32_t){0}, 0, RETRY_NANOSECONDS);
        gpu_free_spares(context);
        result = allocate_now(context, &address, size);
    }
    return checked(context, result, address);
}

void *gpu_allocate_staging(cl_context context, size_t size) {
    void *address = NULL;
    gpu_enter(first_gpu(context));
    CUresult result = cuda.cuMemHostAlloc(&address, size, CU_MEMHOSTALLOC_PORTABLE);
    gpu_leave();
    return checked(context, result, address);
}

void gpu_free_staging(cl_context context, void *address, size_t size) {
    gpu_enter(first_gpu(context));
    cuda.cuMemFreeHost(address);
    gpu_leave();
}
