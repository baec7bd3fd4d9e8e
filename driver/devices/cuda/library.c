#include "devices/cuda/library.h"

#include <dlfcn.h>
#include <stdio.h>

#include "core/context.h"

CudaLibrary cuda;
_Thread_local bool cuda_context_is_gone;
static char start_failure[256];

#define FAIL(...) (void)snprintf(start_failure, sizeof start_failure, __VA_ARGS__)

/* Fills in `cuda`. NULL for a library that is missing or too old. */
static void *load(void) {
    static const struct {
        const char *symbol;
        void *slot;
    } functions[] = {
#define ENTRY(name, version, ...) {#name version, &cuda.name},
        CUDA_FUNCTIONS(ENTRY)};
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return FAIL("NVIDIA's driver library cannot be loaded: %s", dlerror()), NULL;
    for (size_t index = 0; index < COUNT(functions); index++) {
        if ((*(void **)functions[index].slot = dlsym(library, functions[index].symbol))) continue;
        dlclose(library);
        return FAIL("NVIDIA's driver library is too old to have %s", functions[index].symbol), NULL;
    }
    return library;
}

const char *cuda_find_library(void) {
    void *library = load();
    if (library) dlclose(library);
    return library ? NULL : start_failure;
}

static void load_and_initialize(void) {
    if (!load()) return;
    CUresult result = cuda.cuInit(0);
    if (result) FAIL("CUDA cannot start: %s", cuda_reason(result));
}

const char *cuda_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_and_initialize);
    return *start_failure ? start_failure : NULL;
}

const char *cuda_reason(CUresult result) {
    const char *reason = NULL;
    cuda.cuGetErrorString(result, &reason);
    return reason ? reason : "an unknown error";
}

static bool is_kernel_fault(CUresult result) {
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

bool cuda_is_sticky(CUresult result) {
    switch (result) {
    case CUDA_ERROR_NOT_INITIALIZED: /* in a forked child */
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_EXTERNAL_DEVICE: return true;
    default: return is_kernel_fault(result);
    }
}

static const char *remedy(CUresult result) {
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) return "; update NVIDIA's driver";
    if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED) return "; the program has reset the GPU, so make a new context";
    if (is_kernel_fault(result))
        return "; a kernel has faulted, and CUDA refuses all further work on this GPU until the process ends. "
               "`cruller check` finds the line";
    return "";
}

Failure cuda_describe(CUresult result, const char *action) {
    Failure failure;
    snprintf(failure.text, sizeof failure.text, "%s failed: %s (CUDA error %d)%s", action, cuda_reason(result), result,
             remedy(result));
    return failure;
}

cl_int cuda_failure(cl_context context, CUresult result, const char *action) {
    Failure failure = cuda_describe(result, action);
    if (context->notice) context->notice(failure.text, NULL, 0, context->notice_data);
    return refuse(CL_OUT_OF_RESOURCES, "%s", failure.text);
}
