/* The host may use CUDA itself, so a thread that calls CUDA for us gets back all that it had. */
#include "devices/cuda/gpu.h"

static _Thread_local Attachment *entered;

static bool was_reset(const Attachment *attachment) {
    if (!attachment->witness_id) return false;
    unsigned long long id;
    CUresult result = cuda.cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, attachment->witness);
    if (result == CUDA_SUCCESS) return id != attachment->witness_id;
    return result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_INVALID_CONTEXT ||
           result == CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

Visit gpu_enter(Attachment *attachment) {
    if (entered == attachment) return (Visit){.is_nested = true};
    /* While any thread captures a graph in the usual mode, CUDA fails many calls of all threads, and the capture with
     * them. None of ours touches a stream that the host captures. */
    Visit visit = {entered, CU_STREAM_CAPTURE_MODE_RELAXED, .was_gone = cuda_context_is_gone};
    cuda.cuThreadExchangeStreamCaptureMode(&visit.capture_mode);
    visit.has_pushed = !attachment->is_gone && cuda.cuCtxPushCurrent(attachment->context) == CUDA_SUCCESS;
    if (!attachment->is_gone && was_reset(attachment)) attachment->is_gone = true;
    cuda_context_is_gone = attachment->is_gone;
    entered = attachment;
    return visit;
}

void gpu_leave(Visit *visit) {
    if (visit->is_nested) return;
    if (visit->has_pushed) cuda.cuCtxPopCurrent(&(CUcontext){NULL});
    cuda.cuThreadExchangeStreamCaptureMode(&visit->capture_mode);
    cuda_context_is_gone = visit->was_gone;
    entered = visit->outer;
}
