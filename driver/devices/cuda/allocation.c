/* The memory of buffers and allocations. */
#include "core/thread.h"
#include "devices/cuda/gpu.h"

enum { RETRY_NANOSECONDS = 1000000 };

/* CUDA moves the pages of managed memory to whichever GPU uses them, and to the host. */
static bool is_managed(cl_context context, Storage storage) {
    if (storage == STORAGE_SHARED) return gpu_of(context->devices[0])->manages_memory;
    return storage != STORAGE_HOST && context->device_count > 1;
}

static Storage plain_storage(Storage storage) { return host_reaches(storage) ? STORAGE_HOST : STORAGE_DEVICE; }

/* CUDA would grant more than the card has, and then crawl. */
static CUresult allocate_managed(Attachment *attachment, void **address, size_t size) {
    size_t room, total, wanted = attachment->managed_bytes += size;
    CUresult result = CUDA(cuMemGetInfo(&room, &total));
    if (!result && (size > room || wanted > total)) result = CUDA_ERROR_OUT_OF_MEMORY;
    if (!result) result = CUDA(cuMemAllocManaged(address, size, CU_MEM_ATTACH_GLOBAL));
    if (result) attachment->managed_bytes -= size;
    return result;
}

static CUresult allocate_now(cl_context context, Storage storage, size_t size, void **address) {
    Attachment *attachment = first_attachment(context);
    ENTER_GPU(attachment);
    if (is_managed(context, storage)) return allocate_managed(attachment, address, size);
    return take_block(attachment, plain_storage(storage), size, address);
}

void *gpu_allocate(cl_context context, Storage storage, size_t size) {
    void *address;
    uint64_t submitted = streams_submitted();
    CUresult result = allocate_now(context, storage, size, &address);
    /* Commands that are under way may be all that keeps released buffers alive. */
    for (bool is_last_try = false; result == CUDA_ERROR_OUT_OF_MEMORY && !is_last_try;) {
        if (!(is_last_try = streams_have_ended(submitted))) futex_wait(&(uint32_t){0}, 0, RETRY_NANOSECONDS);
        free_spares(first_attachment(context));
        result = allocate_now(context, storage, size, &address);
    }
    return result ? (cuda_failure(context, result, "an allocation"), NULL) : address;
}

void gpu_free(cl_context context, Storage storage, void *address, size_t size) {
    Attachment *attachment = first_attachment(context);
    if (is_managed(context, storage))
        attachment->managed_bytes -= size;
    else if (storage != STORAGE_LENT)
        return give_block(attachment, (Block){address, size, plain_storage(storage)});
    ENTER_GPU(attachment);
    CUDA(cuMemFree(address)); /* it waits for other libraries' work too */
}
