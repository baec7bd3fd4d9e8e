#include "devices/cuda/library.h"

#include <dlfcn.h>
#include <stdio.h>

#include "core/context.h"

CudaLibrary cuda;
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

static const char *remedy(CUresult result) {
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) return "; update NVIDIA's driver";
    if (result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
        (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED))
        return "; a kernel has faulted, and CUDA refuses all further work on this GPU until the process ends. "
               "`cruller check` finds the line";
    return "";
}

enum { MESSAGE_BYTES = 2048 };

static void describe_failure(char message[MESSAGE_BYTES], CUresult result, const char *action) {
    snprintf(message, MESSAGE_BYTES, "%s failed: %s (CUDA error %d)%s", action, cuda_reason(result), result,
             remedy(result));
}

cl_int cuda_command_failure(cl_context context, CUresult result) {
    char message[MESSAGE_BYTES];
    describe_failure(message, result, "a command on the GPU");
    context_post_notice(context, message);
    return refuse(CL_OUT_OF_RESOURCES, "%s", message);
}

cl_int cuda_failure(cl_context context, CUresult result, const char *action) {
    char message[MESSAGE_BYTES];
    describe_failure(message, result, action);
    if (context->notice) context->notice(message, NULL, 0, context->notice_data);
    return refuse(CL_OUT_OF_RESOURCES, "%s", message);
}
