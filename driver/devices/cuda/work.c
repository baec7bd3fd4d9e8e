/* What each kind of command puts in a stream. */
#include "devices/cuda/gpu.h"

enum { STAGED_BYTES = 64 << 10 }; /* CUDA takes this much pageable memory without waiting for the stream */

/* The one command of WORK_BACKEND. */
typedef struct {
    Command command;
    Attachment *attachment;
    CUevent event; /* in another library's stream */
} ForeignWait;

/* A copy of pageable memory, or within the host's, would hold up the application until the stream is empty. */
bool needs_host(const Command *command) {
    if (command->work == WORK_LAUNCH) return ((const LaunchCommand *)command)->code->info.flags & CODE_FLAG_PRINTS;
    if (command->work != WORK_COPY) return command->work == WORK_HOST;
    const CopyCommand *copy = (const CopyCommand *)command;
    MemoryKind to = kind_of_memory(copy->destination.address);
    if (to == MEMORY_PAGEABLE) return true;
    if (to == MEMORY_PINNED) return kind_of_memory(copy->source.address) != MEMORY_ON_GPU;
    return copied_bytes(copy) > STAGED_BYTES && kind_of_memory(copy->source.address) == MEMORY_PAGEABLE;
}

CUresult issue_work(Channel *channel, Command *command) {
    if (command->work == WORK_NONE) return CUDA_SUCCESS;
    if (command->work == WORK_LAUNCH)
        return issue_launch(channel, (LaunchCommand *)command, ((LaunchCommand *)command)->code, NULL);
    const Gpu *gpu = channel->attachment->gpu;
    CopyCommand *copy = (CopyCommand *)command;
    channel->follows_kernel = false;
    switch (command->work) {
    case WORK_COPY: return issue_copy(gpu, channel->handle, copy->destination, copy->source, copy->size);
    case WORK_FILL: return issue_fill(gpu, channel->handle, (FillCommand *)command);
    case WORK_MIGRATE: return issue_migration(gpu, channel->handle, (MigrationCommand *)command), CUDA_SUCCESS;
    default: return CUDA(cuStreamWaitEvent(channel->handle, ((ForeignWait *)command)->event, 0));
    }
}

static void destroy_event(Command *command) {
    ForeignWait *wait = (ForeignWait *)command;
    ENTER_GPU(wait->attachment);
    if (wait->event) CUDA(cuEventDestroy(wait->event));
}

static CUresult mark_foreign(ForeignWait *wait, CUstream stream) {
    ENTER_GPU(wait->attachment);
    CUDA_TRY(CUDA(cuEventCreate(&wait->event, CU_EVENT_DISABLE_TIMING)));
    return CUDA(cuEventRecord(wait->event, stream));
}

cl_int barrier_after_stream(cl_command_queue queue, void *stream, Command **barrier) {
    ForeignWait *wait = command_create(CL_COMMAND_BARRIER, WORK_BACKEND, sizeof *wait);
    REQUIRE_ALLOCATED(wait);
    wait->attachment = attachment_of(queue->context, queue->device);
    wait->command.dispose = destroy_event;
    CUresult result = mark_foreign(wait, stream);
    if (result) return command_discard(&wait->command), cuda_failure(queue->context, result, "waiting for a stream");
    *barrier = &wait->command;
    return CL_SUCCESS;
}
