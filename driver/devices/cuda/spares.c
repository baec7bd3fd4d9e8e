/* Device and pinned memory. CUDA's own free waits for all work on the GPU, so a little is kept for reuse. */
#include <string.h>

#include "devices/cuda/gpu.h"

enum { MOST_SPARE_BYTES = 256 << 20 };

/* With the lock. */
static Block remove_spare(Spares *spares, size_t index) {
    Block block = spares->blocks[index];
    spares->bytes -= block.size;
    memmove(spares->blocks + index, spares->blocks + index + 1, (--spares->count - index) * sizeof block);
    return block;
}

CUresult take_block(Attachment *attachment, Storage storage, size_t size, void **address) {
    Spares *spares = &attachment->spares;
    *address = NULL;
    pthread_mutex_lock(&spares->lock);
    for (size_t index = spares->count; !*address && !cuda_context_is_gone && index--;)
        if (spares->blocks[index].size == size && spares->blocks[index].storage == storage)
            *address = remove_spare(spares, index).address;
    pthread_mutex_unlock(&spares->lock);
    if (*address) return CUDA_SUCCESS;
    if (storage == STORAGE_DEVICE) return CUDA(cuMemAlloc(address, size));
    return CUDA(cuMemHostAlloc(address, size, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
}

static void free_now(Attachment *attachment, Block block) {
    ENTER_GPU(attachment);
    block.storage == STORAGE_DEVICE ? CUDA(cuMemFree(block.address)) : CUDA(cuMemFreeHost(block.address));
}

/* With the lock, which is let go during each free. */
static void trim_spares(Attachment *attachment, size_t count, size_t bytes) {
    for (Spares *spares = &attachment->spares; spares->count > count || spares->bytes > bytes;) {
        Block block = remove_spare(spares, 0);
        pthread_mutex_unlock(&spares->lock);
        free_now(attachment, block);
        pthread_mutex_lock(&spares->lock);
    }
}

void free_spares(Attachment *attachment) {
    pthread_mutex_lock(&attachment->spares.lock);
    trim_spares(attachment, 0, 0);
    pthread_mutex_unlock(&attachment->spares.lock);
}

void give_block(Attachment *attachment, Block block) {
    if (!block.address) return;
    if (block.size > MOST_SPARE_BYTES) return free_now(attachment, block);
    Spares *spares = &attachment->spares;
    pthread_mutex_lock(&spares->lock);
    trim_spares(attachment, MOST_SPARES - 1, MOST_SPARE_BYTES - block.size);
    spares->blocks[spares->count++] = block;
    spares->bytes += block.size;
    pthread_mutex_unlock(&spares->lock);
}

CUresult take_counters(Attachment *attachment, CUstream stream, Counters **counters) {
    CUDA_TRY(take_block(attachment, STORAGE_DEVICE, sizeof **counters, (void **)counters));
    CUDA_TRY(CUDA(cuMemsetD8Async(*counters, 0, sizeof **counters, stream)));
    return CUDA(cuStreamSynchronize(stream));
}

void give_counters(Attachment *attachment, Counters *counters) {
    give_block(attachment, (Block){counters, sizeof *counters, STORAGE_DEVICE});
}
