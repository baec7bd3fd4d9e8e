/* Loads PTX, which NVIDIA's driver turns into machine code. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/exit.h"
#include "devices/cuda/gpu.h"

static const char LINE_DIRECTIVE[] = "\t.loc\t";

static int attribute(const Executable *loaded, int name) {
    int value = 0;
    CUDA(cuFuncGetAttribute(&value, name, loaded->function));
    return value;
}

static CUresult link_and_load(CUlinkState linker, Bytes ptx, const char *kernel, CUmodule *module) {
    void *binary;
    CUDA_TRY(CUDA(cuLinkAddData(linker, CU_JIT_INPUT_PTX, ptx.data, ptx.size, kernel, 0, NULL, NULL)));
    CUDA_TRY(CUDA(cuLinkComplete(linker, &binary, &(size_t){0})));
    return CUDA(cuModuleLoadData(module, binary));
}

/* Loading PTX itself would compile it under a lock that all other loads wait for, and every launch. */
static CUresult load_module(Executable *loaded, const char *kernel, Bytes ptx, char *log, size_t log_size) {
    ENTER_GPU(loaded->attachment);
    int options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_GENERATE_LINE_INFO};
    size_t has_lines = memmem(ptx.data, ptx.size, LINE_DIRECTIVE, strlen(LINE_DIRECTIVE)) != NULL;
    void *values[] = {log, (void *)log_size, (void *)has_lines};
    CUlinkState linker;
    CUDA_TRY(CUDA(cuLinkCreate(COUNT(options), options, values, &linker)));
    CUresult result = link_and_load(linker, ptx, kernel, &loaded->module);
    CUDA(cuLinkDestroy(linker));
    CUDA_TRY(result);
    CUDA_TRY(CUDA(cuModuleGetFunction(&loaded->function, loaded->module, ENTRY_SYMBOL)));
    loaded->static_bytes = attribute(loaded, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    log_message("kernel '%s': %d registers and %d bytes of stack for each thread", kernel,
                attribute(loaded, CU_FUNC_ATTRIBUTE_NUM_REGS), attribute(loaded, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
    return CUDA(cuFuncSetAttribute(loaded->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                   loaded->attachment->gpu->max_shared_bytes - loaded->static_bytes));
}

cl_int gpu_load(cl_context context, cl_device_id device, const CompiledCode *code, const char *kernel,
                void **executable, char **log) {
    Executable *loaded = calloc(1, sizeof *loaded);
    REQUIRE_ALLOCATED(loaded);
    loaded->attachment = attachment_of(context, device);
    char errors[1024] = "", action[1536];
    if (!exit_enter(EXIT_BEGUN)) return free(loaded), refuse(CL_OUT_OF_RESOURCES, "the process is ending");
    CUresult result = load_module(loaded, kernel, code->image, errors, sizeof errors);
    exit_watch_beginning();
    exit_leave(EXIT_BEGUN);
    if (result == CUDA_SUCCESS) return *executable = loaded, CL_SUCCESS;
    gpu_unload(context, loaded);
    snprintf(action, sizeof action, *errors ? "loading kernel '%.256s' (%s)" : "loading kernel '%.256s'%s", kernel,
             errors);
    Failure failure = cuda_describe(result, action);
    if (asprintf(log, "error: %s\n", failure.text) < 0) *log = NULL;
    return refuse(CL_OUT_OF_RESOURCES, "%s", failure.text);
}

void gpu_unload(cl_context context, void *executable) {
    Executable *loaded = executable;
    ENTER_GPU(loaded->attachment);
    if (loaded->module) CUDA(cuModuleUnload(loaded->module));
    free(loaded);
}

cl_int gpu_check_launch(cl_device_id device, const LaunchCommand *launch) {
    uint64_t wanted = launch->launch.local_bytes + ((Executable *)launch->code->executable)->static_bytes;
    REQUIRE(wanted <= (uint64_t)gpu_of(device)->max_shared_bytes, CL_OUT_OF_RESOURCES,
            "kernel '%s' needs %lu bytes of local memory once each part is aligned to %d, and the GPU has %d",
            launch->signature->name, wanted, ARENA_ALIGNMENT, gpu_of(device)->max_shared_bytes);
    return CL_SUCCESS;
}
